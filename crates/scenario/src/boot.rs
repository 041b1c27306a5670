//! From a layout to a cluster whose machines are up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sandtable_cluster::{Cluster, Settings};
use sandtable_fingerprint::{AgentConfig, Fingerprinter, Identity, StartupError, parse_ip_addr};
use sandtable_model::node::{CsiNodePlugin, Node};
use sandtable_model::spec::{Capability, CsiVolumeSpec, HostVolumeSpec, Namespace, NodePool};
use sandtable_model::{Release, ServerConfig, SimTime};
use sandtable_syntax::{Diagnostic, did_you_mean};

use crate::inventory::configs_at;
use crate::layout::{Agent, Layout, Located, Machine};
use crate::setup::{Setup, unreadable};
use crate::{Code, Finding, Severity};

/// The plugin behind a `csi_volume` block.
const CSI_PLUGIN: &str = "assumed";
const HOST_MODES: [&str; 4] =
    ["single-node-writer", "single-node-reader-only", "single-node-single-writer", "single-node-multi-writer"];
const CSI_MODES: [&str; 5] = [
    "single-node-writer",
    "single-node-reader-only",
    "multi-node-reader-only",
    "multi-node-single-writer",
    "multi-node-multi-writer",
];

/// What became of the agents: the server's, and that of each `machine` block in order.
#[derive(Debug, Default)]
pub struct Agents {
    pub server: Started,
    pub clients: Vec<Started>,
}

#[derive(Debug, Default)]
pub struct Started {
    pub config: Arc<AgentConfig>,
    pub error: Option<StartupError>,
}

pub(crate) fn boot(setup: &Setup) -> Result<(Cluster, Agents), Vec<Finding>> {
    let mut configs = Configs::new(setup);
    let (server, started) = server(setup, &mut configs);
    let mut agents = Agents { server: started, clients: Vec::new() };
    let workloads = setup.layout.workloads.iter().map(|(workload, _)| workload.clone()).collect();
    let start = setup.options.start.unwrap_or(SimTime::START);
    let settings = Settings { release: setup.release, seed: setup.seed, server, workloads, start };
    let mut cluster = new_cluster(setup, settings).map_err(|error| vec![unreadable(&error)])?;
    let refused = |what: &str, refusal: &dyn std::fmt::Display| {
        Finding::new(
            Severity::Error,
            Code::Unreadable,
            format!("{} cannot make {what}: {refusal}", setup.cluster_name()),
        )
    };
    for name in &setup.layout.namespaces {
        let made = cluster.put_namespace(Namespace { name: name.clone(), ..Namespace::default() });
        configs.errors.extend(made.err().map(|refusal| refused("a namespace", &refusal)));
    }
    for name in &setup.layout.node_pools {
        let made = cluster.put_node_pool(NodePool { name: name.clone(), ..NodePool::default() });
        configs.errors.extend(made.err().map(|refusal| refused("a node pool", &refusal)));
    }
    let ids: BTreeSet<&str> = setup.layout.machines.iter().filter_map(|machine| machine.id.as_deref()).collect();
    let mut last_ordinal = cluster.machines().count().max(setup.ordinals.len()) as u32;
    let (mut attributes, mut drivers) = (Recent(Vec::new()), Recent(Vec::new()));
    for machine in &setup.layout.machines {
        let (config, fingerprinter) = configs.client(machine);
        let mut error = None;
        for hostname in machine.names() {
            let ordinal = setup.ordinals.get(&hostname).copied().unwrap_or_else(|| {
                last_ordinal += 1;
                last_ordinal
            });
            let identity =
                Identity { id: machine.id.clone().unwrap_or_else(|| usual_id(ordinal, &ids)), hostname, ordinal };
            let node = fingerprinter.as_ref().map_err(Clone::clone).and_then(|it| it.node(&identity));
            let node = node.map_err(|failure| error.insert(failure).to_string()).map(|mut node| {
                node.csi_plugins.extend(csi_plugins(machine));
                attributes.share(&mut node.attributes.shared);
                drivers.share(&mut node.drivers);
                node
            });
            let added = cluster.add_machine(&identity.hostname, node, machine.started).map_err(|it| it.to_string());
            if let Err(refusal) = added.and_then(|_| provide_volumes(&mut cluster, machine, &identity.hostname)) {
                configs.errors.push(refused(&identity.hostname, &refusal).at(Some(machine.place.clone())));
                break;
            }
        }
        agents.clients.push(Started { config, error });
    }
    configs.errors.extend(crate::stores::fill(&mut cluster, setup, &agents));
    if configs.errors.is_empty() { Ok((cluster, agents)) } else { Err(configs.errors) }
}

/// For each block of a layout, its config and the node of its first machine, if that starts.
pub fn nodes(setup: &Setup, layout: &Layout) -> Vec<(Arc<AgentConfig>, Option<Node>)> {
    let mut configs = Configs::new(setup);
    let node = |(machine, ordinal): (&Machine, u32)| {
        let (config, fingerprinter) = configs.client(machine);
        let identity = Identity { id: String::new(), hostname: machine.name.clone(), ordinal };
        (config, fingerprinter.and_then(|it| it.node(&identity)).ok())
    };
    layout.machines.iter().zip(1..).map(node).collect()
}

/// Lets machines of different blocks share what they have in common.
struct Recent<T>(Vec<Arc<T>>);

impl<T: PartialEq> Recent<T> {
    fn share(&mut self, value: &mut Arc<T>) {
        match self.0.iter().rev().take(16).find(|known| Arc::ptr_eq(known, value) || **known == *value) {
            Some(known) => *value = known.clone(),
            None => self.0.push(value.clone()),
        }
    }
}

/// The cluster before any machine of the layout joins it: empty, or as `state.json` has it.
fn new_cluster(setup: &Setup, settings: Settings) -> Result<Cluster, Diagnostic> {
    if setup.state_files.is_empty() { Ok(Cluster::new(settings)) } else { crate::assume::restore(setup, settings) }
}

/// Ids rise with the machines' order, which decides where a dynamic volume without a `node_id` goes.
fn usual_id(ordinal: u32, taken: &BTreeSet<&str>) -> String {
    let mut ids = (0_u32..).map(|variant| format!("{ordinal:08x}-0000-4000-8000-{variant:012x}"));
    ids.find(|id| !taken.contains(id.as_str())).unwrap_or_default()
}

/// Servers without a config of their own have that of the first machine that is a server too. They use Vault if any
/// machine has one.
fn server(setup: &Setup, configs: &mut Configs) -> (ServerConfig, Started) {
    let agent = setup.layout.server.clone().unwrap_or_default();
    let mut base = AgentConfig::default();
    if agent.config.is_empty() {
        let machines =
            setup.layout.machines.iter().filter(|it| !it.agent.config.is_empty() || it.agent.extra_config.is_some());
        let mut own = machines.map(|machine| configs.merged(&machine.agent, AgentConfig::default()));
        base = own.find(AgentConfig::has_server).unwrap_or_default();
    }
    let config = Arc::new(configs.merged(&agent, base));
    let (mut server, error) = (config.server(), config.check_server().err());
    let has_vault = |machine: &Machine| machine.names_vault || agent.config.is_empty() && machine.host.vault.is_some();
    server.vault_enabled |= setup.layout.machines.iter().any(has_vault);
    (server, Started { config, error })
}

/// The config that turns on what a `machine` block says is there.
pub(crate) fn switches(raw_exec: bool, vault: bool, release: &Release) -> AgentConfig {
    let raw_exec = if raw_exec { "plugin \"raw_exec\" { config { enabled = true } }\n" } else { "" };
    let vault = if vault { "vault { enabled = true }\n" } else { "" };
    AgentConfig::parse("", &[raw_exec, vault].concat(), release).unwrap_or_default()
}

fn csi_plugins(machine: &Machine) -> impl Iterator<Item = (String, CsiNodePlugin)> {
    let own = machine.volumes.iter().any(|volume| volume.is_csi).then(|| CSI_PLUGIN.to_owned());
    let healthy = CsiNodePlugin { healthy: true, ..CsiNodePlugin::default() };
    machine.csi_plugins.iter().cloned().chain(own).map(move |name| (name, healthy.clone()))
}

/// Makes the volumes of a machine that is up, if it lacks them. They allow every access mode.
pub(crate) fn provide_volumes(cluster: &mut Cluster, block: &Machine, name: &str) -> Result<(), String> {
    if block.volumes.is_empty() {
        return Ok(());
    }
    let Some(node) = cluster.machine(name).and_then(|machine| machine.node_id) else { return Ok(()) };
    let capabilities = |modes: &[&str]| {
        let pairs =
            modes.iter().flat_map(|access| ["file-system", "block-device"].map(|attachment| (access, attachment)));
        pairs
            .map(|(access, attachment)| Capability {
                access_mode: (*access).into(),
                attachment_mode: attachment.into(),
            })
            .collect()
    };
    for volume in &block.volumes {
        let (name, namespace) = (volume.name.clone(), volume.namespace.clone());
        let made = if volume.is_csi && cluster.state().csi_volume(&namespace, &name).is_none() {
            let (id, plugin_id, capabilities) = (name.clone(), CSI_PLUGIN.to_owned(), capabilities(&CSI_MODES));
            let spec = CsiVolumeSpec { id, name, namespace, plugin_id, capabilities, ..CsiVolumeSpec::default() };
            cluster.put_csi_volume(spec).map(drop)
        } else if !volume.is_csi && !cluster.state().node(node).volumes.contains_key(&name) {
            let (node_id, plugin_id) = (cluster.state().node(node).node.id.clone(), "mkdir".to_owned());
            let capabilities = capabilities(&HOST_MODES);
            let spec =
                HostVolumeSpec { name, namespace, node_id, plugin_id, capabilities, ..HostVolumeSpec::default() };
            cluster.provide_host_volume(spec).map(drop)
        } else {
            Ok(())
        };
        made.map_err(|refusal| refusal.to_string())?;
    }
    Ok(())
}

/// Reads each config once, however many machines use it.
struct Configs<'a> {
    setup: &'a Setup,
    parsed: BTreeMap<&'a str, AgentConfig>,
    /// Merged configs, by all that goes into them.
    whole: BTreeMap<String, Arc<AgentConfig>>,
    errors: Vec<Finding>,
}

impl<'a> Configs<'a> {
    fn new(setup: &'a Setup) -> Self {
        Configs { setup, parsed: BTreeMap::new(), whole: BTreeMap::new(), errors: Vec::new() }
    }

    fn client(&mut self, machine: &Machine) -> (Arc<AgentConfig>, Result<Fingerprinter, StartupError>) {
        let Setup { release, files, .. } = self.setup;
        let has_no_config = machine.agent.config.is_empty();
        let raw_exec = machine.host.drivers.iter().any(|driver| driver == "raw_exec");
        let vault = has_no_config || machine.names_vault;
        let paths: Vec<&str> = machine.agent.config.iter().map(|path| path.text.as_str()).collect();
        let key = format!("{raw_exec} {vault} {paths:?} {:?}", machine.agent.extra_config);
        let config = match self.whole.get(&key) {
            Some(config) => config.clone(),
            None => Arc::new(self.merged(&machine.agent, switches(raw_exec, vault, release))),
        };
        self.whole.insert(key, config.clone());
        let mut host = machine.host.clone();
        if let Some(path) = &machine.ip_addr {
            match files.resolve(&path.place.file, &path.text).map(|(name, text)| parse_ip_addr(name, text)) {
                Some(Ok(listing)) => host = host.with_listing(listing),
                Some(Err(error)) => self.fail(unreadable(&error)),
                None => self.fail(self.missing(path)),
            }
        }
        let fingerprinter = Fingerprinter::new(&config, &host, release);
        (config, fingerprinter)
    }

    fn merged(&mut self, agent: &Agent, mut config: AgentConfig) -> AgentConfig {
        let setup = self.setup;
        for path in &agent.config {
            let names = configs_at(&setup.files, &path.place.file, &path.text);
            if names.is_empty() {
                self.fail(self.missing(path));
            }
            for name in names {
                if !self.parsed.contains_key(name) {
                    let parsed = self.parse(name, setup.text(name));
                    self.parsed.insert(name, parsed);
                }
                config.merge(&self.parsed[name]);
            }
        }
        if let Some(Located { text, place }) = &agent.extra_config {
            // Blank lines bring a heredoc's text to where it stands in cluster.hcl, so that errors name the right line.
            let above = place.line - u32::from(place.end_line == place.line);
            config.merge(&self.parse(&place.file, &("\n".repeat(above as usize) + text)));
        }
        config
    }

    fn parse(&mut self, name: &str, text: &str) -> AgentConfig {
        let parsed = AgentConfig::parse(name, text, &self.setup.release);
        parsed.map_err(|error| self.fail(unreadable(&error.diagnostic).nomad_says(&error.nomad))).unwrap_or_default()
    }

    fn missing(&self, path: &Located) -> Finding {
        let title = format!("the scenario has no file named {}", path.text);
        let near = did_you_mean(&path.text, self.setup.files.names()).map(|near| format!("did you mean {near}?"));
        Finding::new(Severity::Error, Code::Unreadable, title).details(near).at(Some(path.place.clone()))
    }

    fn fail(&mut self, error: Finding) {
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }
}
