//! Agent configs: reading one, merging several, and what they say.

mod decode;
mod schema;
mod server;
mod settings;
mod validate;

use std::collections::BTreeMap;

use sandtable_model::Release;
use sandtable_model::node::{HostNetwork, StaticVolume};
use sandtable_syntax::hcl1::{self, Item, Key};
use sandtable_syntax::{Diagnostic, Source, paste};

use decode::Decoder;
pub(crate) use schema::lists;
use schema::{CLIENT, Kind, ROOT};
pub use settings::Place;
pub(crate) use settings::Settings;
pub use validate::Invalid;
pub(crate) use validate::{check_datacenter, check_meta_key, check_pool};

/// One config file, or several merged. The default is a config that says nothing.
#[derive(Clone, Debug, Default)]
pub struct AgentConfig {
    pub(crate) settings: Settings,
    warnings: Vec<Diagnostic>,
    is_fragment: bool,
}

/// Why Nomad would not load a file.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{nomad}")]
pub struct ConfigError {
    /// What follows `Error loading FILE: ` in Nomad's message.
    pub nomad: String,
    pub diagnostic: Box<Diagnostic>,
}

/// The parts of `client` that a machine must suit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClientConfig {
    pub node_class: Option<String>,
    pub node_pool: Option<String>,
    pub network_interface: Option<String>,
    pub meta: BTreeMap<String, String>,
    pub host_networks: Vec<HostNetwork>,
    pub host_volumes: BTreeMap<String, StaticVolume>,
}

impl AgentConfig {
    /// Reads a config as people paste it: a fragment such as a bare `host_network` block is read as if inside
    /// `client { }`.
    pub fn parse(file: &str, text: &str, release: &Release) -> Result<Self, ConfigError> {
        Self::read(file, text, release, true)
    }

    /// Reads a config as Nomad does, for which a fragment's keys are unexpected.
    pub fn parse_whole(file: &str, text: &str, release: &Release) -> Result<Self, ConfigError> {
        Self::read(file, text, release, false)
    }

    fn read(file: &str, text: &str, release: &Release, allow_fragment: bool) -> Result<Self, ConfigError> {
        let source = Source::new(file, &paste::clean(text));
        let decode = || {
            let mut root = hcl1::parse(source.text())
                .map_err(|error| ConfigError::undecodable(&source, error.span, true, error.message, error.help))?;
            let is_fragment = allow_fragment && move_into_client(&mut root.items);
            let (settings, mut warnings) = Decoder::new(&source, release).file(&root.items)?;
            if let Some(dropped) = root.dropped {
                let help =
                    if hcl1::is_json(source.text()) { "a comma is missing before it" } else { "it has no value" };
                let message = "Nomad ignores the file from here on, without a word";
                warnings.push(source.warning(dropped, message).with_help(help));
            }
            Ok(Self { settings, warnings, is_fragment })
        };
        decode().map_err(|error| blame_placeholder(error, &source))
    }

    /// Lays a later file over this one, as a further `-config` does.
    pub fn merge(&mut self, later: &Self) {
        self.settings.merge(&later.settings, &ROOT);
        self.warnings.extend_from_slice(&later.warnings);
        self.is_fragment |= later.is_fragment;
    }

    /// Mistakes that Nomad passes over in silence.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub fn is_fragment(&self) -> bool {
        self.is_fragment
    }

    /// There is a `client` block, and it does not say `enabled = false`.
    pub fn has_client(&self) -> bool {
        self.has_role("client")
    }

    /// There is a `server` block, and it does not say `enabled = false`.
    pub fn has_server(&self) -> bool {
        self.has_role("server")
    }

    fn has_role(&self, role: &str) -> bool {
        self.settings.has(role) && self.settings.block(role).switch("enabled") != Some(false)
    }

    pub fn name(&self) -> Option<&str> {
        self.settings.text("name")
    }

    pub fn region(&self) -> Option<&str> {
        self.settings.text("region")
    }

    pub fn datacenter(&self) -> Option<&str> {
        self.settings.text("datacenter")
    }

    pub fn acl_enabled(&self) -> bool {
        self.settings.block("acl").flag("enabled")
    }

    /// The labels of the `plugin` blocks, such as `docker` or `nomad-driver-podman`.
    pub fn plugins(&self) -> impl Iterator<Item = &str> {
        self.settings.block("plugin").0.keys().map(String::as_str)
    }

    pub fn client(&self) -> ClientConfig {
        let client = self.settings.block("client");
        let network = |(name, block, _): (&str, &Settings, _)| HostNetwork {
            name: name.to_owned(),
            cidr: block.string("cidr"),
            interface: block.string("interface"),
            reserved_ports: block.string("reserved_ports"),
        };
        let volume = |(name, block, _): (&str, &Settings, _)| {
            (name.to_owned(), StaticVolume { path: block.string("path"), read_only: block.flag("read_only") })
        };
        ClientConfig {
            node_class: client.text("node_class").map(String::from),
            node_pool: client.text("node_pool").map(String::from),
            network_interface: client.text("network_interface").map(String::from),
            meta: client.block("meta").texts().map(|(key, value)| (key.into(), value.into())).collect(),
            host_networks: client.block("host_network").labelled().map(network).collect(),
            host_volumes: client.block("host_volume").labelled().map(volume).collect(),
        }
    }

    /// Where a setting or a block was written, by a path such as `client.host_network.public.cidr` or
    /// `client.options.fingerprint.denylist`.
    pub fn place(&self, path: &str) -> Option<Place> {
        self.settings.find(path).map(|setting| setting.place.clone())
    }

    /// Whether the setting at a path is `true`.
    pub fn flag(&self, path: &str) -> bool {
        self.settings.find(path).is_some_and(|setting| matches!(setting.value, settings::Value::Bool(true)))
    }

    /// The text of the setting at a path.
    pub fn text(&self, path: &str) -> Option<&str> {
        match &self.settings.find(path)?.value {
            settings::Value::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// Returns whether the items were a fragment of a `client` block.
fn move_into_client(items: &mut [Item]) -> bool {
    let belongs = |item: &Item| ROOT.field(&item.keys[0].text).is_none() && CLIENT.field(&item.keys[0].text).is_some();
    let is_role = |item: &Item| lists("client server", &item.keys[0].text);
    if items.iter().any(is_role) || !items.iter().any(belongs) {
        return false;
    }
    for item in items.iter_mut().filter(|item| belongs(item)) {
        let key = Key { text: "client".into(), span: item.keys[0].span };
        let span = key.span.to(item.value.span);
        let kind = hcl1::Kind::Object(hcl1::Object { items: vec![item.clone()], dropped: None });
        *item = Item { keys: vec![key], value: hcl1::Value { kind, span } };
    }
    true
}

fn blame_placeholder(mut error: ConfigError, source: &Source) -> ConfigError {
    let text = source.text();
    let line = error.diagnostic.line().and_then(|line| text.lines().nth(line as usize - 1)).unwrap_or_default();
    // Placeholders inside quotes load well, so only the line at fault counts.
    let tool = paste::placeholder(line).map(|(_, tool)| tool);
    if let Some(tool) =
        tool.or_else(|| ["${", "{{", "{%", "<%"].iter().any(|mark| line.contains(mark)).then_some("a template"))
        && !line.contains("\"{{")
    {
        error.diagnostic.help =
            Some(format!("this line still holds a placeholder for {tool}; paste the rendered file"));
    }
    error
}

/// Goes by the keys that open lines, so that a broken file is recognised too.
pub fn looks_like_agent_config(text: &str) -> bool {
    const BLOCKS: &str = "client server plugin host_network host_volume reserved options consul vault tls acl \
                          telemetry advertise addresses ports server_join autopilot";
    const SETTINGS: &str = "data_dir bind_addr network_interface cpu_total_compute memory_total_mb node_class";
    const OF_OTHER_FILES: &str =
        "job group task variable locals machine workload nomad_version plugin_id ID TaskGroups";
    let text = paste::clean(text);
    if let Ok(root) = hcl1::parse(&text) {
        let has = |names, as_block: bool| {
            let is_block = |item: &Item| matches!(item.value.kind, hcl1::Kind::Object(_));
            root.items.iter().any(|item| lists(names, &item.keys[0].text) && (is_block(item) || !as_block))
        };
        let known = |item: &Item| ROOT.field(&item.keys[0].text).or(CLIENT.field(&item.keys[0].text)).is_some();
        return !has(OF_OTHER_FILES, false)
            && (has("client server host_network host_volume plugin", true)
                || (root.items.iter().all(known) && (has(BLOCKS, true) || has(SETTINGS, false))));
    }
    let openings = || {
        let starts = text.lines().map(|line| line.trim_start_matches([' ', '\t', '{', '"']));
        starts.map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default())
    };
    let decides = |word: &&str| [BLOCKS, SETTINGS, OF_OTHER_FILES].iter().any(|names| lists(names, word));
    openings().find(decides).is_some_and(|word| !lists(OF_OTHER_FILES, word))
        && !openings().any(|word| lists("machine workload", word))
}

/// The keys of the block that `blocks` leads to, for an editor: each with what it takes, such as `text` or `block`.
pub fn keys_at(blocks: &[&str]) -> Vec<(&'static str, &'static str)> {
    let schema = blocks.iter().try_fold(&ROOT, |schema, name| match schema.field(name).or(CLIENT.field(name))?.1 {
        Kind::Block(inner) | Kind::WholeBlock(inner) | Kind::Labelled(inner) => Some(inner),
        _ => None,
    });
    let takes = |kind| match kind {
        Kind::Text | Kind::Ignored => "text",
        Kind::Integer | Kind::Count => "number",
        Kind::Flag | Kind::Switch => "boolean",
        Kind::Duration => "duration",
        Kind::List => "list",
        Kind::Map | Kind::Free | Kind::Block(_) | Kind::WholeBlock(_) => "block",
        Kind::Labelled(_) => "labelled block",
    };
    schema.into_iter().flat_map(|schema| schema.fields()).map(|(name, kind)| (name, takes(kind))).collect()
}
