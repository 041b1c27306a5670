//! Volume, node pool and namespace specs. They hold only constants, in HCL1 or JSON.

use sandtable_model::job::{Constraint, Meta};
use sandtable_model::spec::{Capability, CsiVolumeSpec, HostVolumeSpec, Namespace, NodePool, VolumeSpec};
use sandtable_syntax::hcl::Number;
use sandtable_syntax::hcl1::{self, Key, Kind, Value};
use sandtable_syntax::{Diagnostic, Source, Span, paste};

use crate::suggestion;

/// A spec for `volume create` or `volume register`.
pub fn parse_volume(file: &str, text: &str) -> Result<VolumeSpec, Vec<Diagnostic>> {
    read(file, text, |spec| match spec.text("type")?.to_ascii_lowercase().as_str() {
        "host" => host_volume(spec).map(VolumeSpec::Host),
        "csi" => csi_volume(spec).map(VolumeSpec::Csi),
        other => {
            let span = spec.named("type").next().map(|entry| entry.value.span).unwrap_or_default();
            Err(spec
                .source
                .error(span, format!("Error unknown volume type: {other}"))
                .with_help("type is \"host\" or \"csi\""))
        }
    })
}

/// Nomad passes over a key that it does not know at the top of a volume spec.
pub fn volume_warnings(file: &str, text: &str) -> Vec<Diagnostic> {
    const BOTH: &str = "type id name namespace plugin_id capability capacity capacity_min capacity_max parameters";
    const HOST: &str = "node_id node_pool constraint host_path";
    const CSI: &str = "external_id snapshot_id clone_id mount_options topology_request secrets context";
    let warnings = |spec: &Table| {
        let own = if spec.text("type")?.eq_ignore_ascii_case("host") { HOST } else { CSI };
        let names: Vec<&str> = BOTH.split(' ').chain(own.split(' ')).collect();
        let words = |key: &Key| format!("Nomad ignores the key {:?}.{}", key.text, suggestion(&key.text, &names));
        // What `volume status -json` prints has many more, in capitals.
        let keys = spec.unknown(&names).filter(|key| !key.text.starts_with(char::is_uppercase));
        Ok(keys.take(crate::MOST_ERRORS).map(|key| spec.source.warning(key.span, words(key))).collect())
    };
    read(file, text, warnings).unwrap_or_default()
}

pub fn parse_node_pool(file: &str, text: &str) -> Result<NodePool, Vec<Diagnostic>> {
    read(file, text, |spec| {
        let mut blocks = spec.named("node_pool");
        let (name, pool) = match (blocks.next(), blocks.next()) {
            (Some(Entry { keys: [_, label, rest @ ..], value }), None) => {
                (label.text.to_string(), spec.inside(rest, value)?)
            }
            (Some(entry), second) => {
                let span = second.unwrap_or(entry).keys[0].span;
                return Err(spec.source.error(
                    span,
                    "Invalid node pool; The file must hold one node_pool block, labelled with its name.",
                ));
            }
            (None, _) if hcl1::is_json(spec.source.text()) => (spec.text("name")?, spec.clone()),
            (None, _) => {
                return Err(Diagnostic::error(file, "Missing node_pool block; A node_pool block is required."));
            }
        };
        if spec.named("node_pool").next().is_some() {
            pool.allow_only(&["description", "meta", "node_identity_ttl", "scheduler_config"])?;
        }
        let has_scheduler_config =
            pool.named("scheduler_config").chain(pool.named("scheduler_configuration")).next().is_some();
        Ok(NodePool {
            name,
            description: pool.text("description")?,
            meta: pool.map("meta")?,
            has_scheduler_config,
            ..NodePool::default()
        })
    })
}

pub fn parse_namespace(file: &str, text: &str) -> Result<Namespace, Vec<Diagnostic>> {
    read(file, text, |spec| {
        let capabilities = spec.blocks("capabilities")?.into_iter().next();
        let list = |name| capabilities.as_ref().map_or(Ok(Vec::new()), |block| block.list(name));
        Ok(Namespace {
            name: spec.text("name")?,
            description: spec.text("description")?,
            meta: spec.map("meta")?,
            enabled_task_drivers: list("enabled_task_drivers")?,
            disabled_task_drivers: list("disabled_task_drivers")?,
            enabled_network_modes: list("enabled_network_modes")?,
            disabled_network_modes: list("disabled_network_modes")?,
            ..Namespace::default()
        })
    })
}

fn host_volume(spec: &Table) -> Result<HostVolumeSpec, Diagnostic> {
    let constraint = |block: &Table| {
        let shorthands = ["version", "semver", "regexp", "set_contains", "distinct_hosts", "distinct_property"];
        block.allow_only(&[&["attribute", "operator", "value"][..], &shorthands].concat())?;
        let (operator, value) = match shorthands.into_iter().rfind(|name| block.named(name).next().is_some()) {
            Some(name) => (name.to_owned(), block.text(name)?),
            None => (block.text("operator")?, block.text("value")?),
        };
        Ok(Constraint::new(&block.text("attribute")?, if operator.is_empty() { "=" } else { &operator }, &value))
    };
    Ok(HostVolumeSpec {
        id: spec.text("id")?,
        name: spec.text("name")?,
        namespace: spec.text("namespace")?,
        plugin_id: spec.text("plugin_id")?,
        node_id: spec.text("node_id")?,
        node_pool: spec.text("node_pool")?,
        constraints: spec.blocks("constraint")?.iter().map(constraint).collect::<Result<_, Diagnostic>>()?,
        capabilities: capabilities(spec)?,
        capacity_min_bytes: spec.bytes("capacity_min")?,
        capacity_max_bytes: spec.bytes("capacity_max")?,
        capacity_bytes: spec.bytes("capacity")?,
        host_path: spec.text("host_path")?,
        parameters: spec.map("parameters")?,
    })
}

fn csi_volume(spec: &Table) -> Result<CsiVolumeSpec, Diagnostic> {
    let mut tables = vec![spec.clone()];
    for name in ["topology_request", "required", "topology"] {
        tables = tables.iter().map(|table| table.blocks(name)).collect::<Result<Vec<_>, _>>()?.concat();
    }
    Ok(CsiVolumeSpec {
        id: spec.text("id")?,
        name: spec.text("name")?,
        namespace: spec.text("namespace")?,
        plugin_id: spec.text("plugin_id")?,
        external_id: spec.text("external_id")?,
        capabilities: capabilities(spec)?,
        capacity_min_bytes: spec.bytes("capacity_min")?,
        capacity_max_bytes: spec.bytes("capacity_max")?,
        topologies: tables.iter().map(|topology| topology.map("segments")).collect::<Result<_, _>>()?,
        secrets: spec.map("secrets")?,
        parameters: spec.map("parameters")?,
        context: spec.map("context")?,
    })
}

fn capabilities(spec: &Table) -> Result<Vec<Capability>, Diagnostic> {
    let capability = |block: &Table| {
        block.allow_only(&["access_mode", "attachment_mode"])?;
        Ok(Capability { access_mode: block.text("access_mode")?, attachment_mode: block.text("attachment_mode")? })
    };
    spec.blocks("capability")?.iter().map(capability).collect()
}

fn read<T>(file: &str, text: &str, decode: impl FnOnce(&Table) -> Result<T, Diagnostic>) -> Result<T, Vec<Diagnostic>> {
    let source = Source::new(file, &paste::clean(text));
    let object = hcl1::parse(source.text()).map_err(|error| {
        let mut diagnostic = source.error(error.span, error.message);
        diagnostic.help = error.help;
        vec![sandtable_syntax::hcl::name_the_tool(&source, diagnostic)]
    })?;
    if let Some(dropped) = object.dropped {
        return Err(vec![source.error(dropped, "Invalid syntax; Nomad would drop this text without a word.")]);
    }
    decode(&Table::of(&source, &object)).map_err(|error| vec![error])
}

/// An item, less the keys that led to it. At least one is left.
#[derive(Clone, Copy)]
struct Entry<'a> {
    keys: &'a [Key],
    value: &'a Value,
}

#[derive(Clone)]
struct Table<'a> {
    source: &'a Source,
    entries: Vec<Entry<'a>>,
}

/// `plugin_id` in HCL is `PluginID` in the API's JSON.
fn is_spelling(written: &str, name: &str) -> bool {
    written == name
        || (written.starts_with(char::is_uppercase)
            && written.replace('_', "").eq_ignore_ascii_case(&name.replace('_', "")))
}

impl<'a> Table<'a> {
    fn of(source: &'a Source, object: &'a hcl1::Object) -> Table<'a> {
        let items = object.items.iter().filter(|item| item.value.kind != Kind::Null);
        Table { source, entries: items.map(|item| Entry { keys: &item.keys, value: &item.value }).collect() }
    }

    fn named(&self, name: &str) -> impl Iterator<Item = Entry<'a>> {
        self.entries.iter().copied().filter(move |entry| is_spelling(&entry.keys[0].text, name))
    }

    fn unsuitable(&self, span: Span, wanted: &str) -> Diagnostic {
        self.source.error(span, format!("Unsuitable value type; {wanted} is required here."))
    }

    fn unknown(&self, names: &[&str]) -> impl Iterator<Item = &'a Key> {
        let keys = self.entries.iter().map(|entry| &entry.keys[0]);
        keys.filter(|key| !names.iter().any(|name| is_spelling(&key.text, name)))
    }

    fn allow_only(&self, names: &[&str]) -> Result<(), Diagnostic> {
        self.unknown(names).next().map_or(Ok(()), |key| {
            Err(self.source.error(key.span, format!("invalid key: {}.{}", key.text, suggestion(&key.text, names))))
        })
    }

    fn scalar(&self, value: &Value) -> Result<String, Diagnostic> {
        match &value.kind {
            Kind::Text(text) | Kind::Integer(text) | Kind::Fraction(text) => Ok(text.clone()),
            Kind::Bool(truth) => Ok(truth.to_string()),
            _ => Err(self.unsuitable(value.span, "A string")),
        }
    }

    fn text(&self, name: &str) -> Result<String, Diagnostic> {
        self.named(name).last().map_or(Ok(String::new()), |entry| self.scalar(entry.value))
    }

    fn list(&self, name: &str) -> Result<Vec<String>, Diagnostic> {
        let items = self.named(name).flat_map(|entry| {
            if let Kind::List(items) = &entry.value.kind { items } else { std::slice::from_ref(entry.value) }
        });
        items.map(|item| self.scalar(item)).collect()
    }

    fn inside(&self, keys: &'a [Key], value: &'a Value) -> Result<Table<'a>, Diagnostic> {
        match &value.kind {
            _ if !keys.is_empty() => Ok(Table { source: self.source, entries: vec![Entry { keys, value }] }),
            Kind::Object(object) => Ok(Table::of(self.source, object)),
            _ => Err(self.unsuitable(value.span, "A block")),
        }
    }

    fn blocks(&self, name: &str) -> Result<Vec<Table<'a>>, Diagnostic> {
        let mut tables = Vec::new();
        for Entry { keys, value } in self.named(name) {
            let values = if let (Kind::List(items), 1) = (&value.kind, keys.len()) {
                items
            } else {
                std::slice::from_ref(value)
            };
            for value in values {
                tables.push(self.inside(&keys[1..], value)?);
            }
        }
        Ok(tables)
    }

    fn map(&self, name: &str) -> Result<Meta, Diagnostic> {
        let entries = self.blocks(name)?.into_iter().flat_map(|table| table.entries);
        entries.map(|entry| Ok((entry.keys[0].text.to_string(), self.scalar(entry.value)?))).collect()
    }

    fn bytes(&self, name: &str) -> Result<u64, Diagnostic> {
        let Some(entry) = self.named(name).last() else { return Ok(0) };
        byte_count(&self.scalar(entry.value)?)
            .ok_or_else(|| self.unsuitable(entry.value.span, "A size such as \"10GiB\" or \"500MB\""))
    }
}

/// `10GiB` counts in powers of 1024, and `10GB` or `10G` in powers of 1000.
fn byte_count(text: &str) -> Option<u64> {
    let text = text.replace(',', "").to_ascii_lowercase();
    let (amount, unit) =
        text.split_at(text.find(|next: char| !next.is_ascii_digit() && next != '.').unwrap_or(text.len()));
    let unit = unit.trim();
    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000_u64), |prefix| (prefix, 1024));
    let power = ["", "k", "m", "g", "t", "p", "e"].iter().position(|known| *known == prefix)?;
    let bytes = Number::parse(amount)?.as_f64() * base.pow(power as u32) as f64;
    (bytes < u64::MAX as f64).then_some(bytes as u64)
}
