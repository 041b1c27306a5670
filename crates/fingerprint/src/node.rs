//! Puts a node together.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use sandtable_model::node::{Amount, Core, Node, NodeNetwork};
use sandtable_model::{ClientSettings, Provenance, Quirk, Release};

use crate::attributes::Survey;
use crate::config::{Settings, check_datacenter, check_meta_key, check_pool};
use crate::network::NetworkRules;
use crate::{AgentConfig, Host, Identity, Invalid, StartupError, cloud};

const ENVOY_IMAGE: &str = "envoyproxy/envoy:v${NOMAD_envoy_version}";
const DEFAULT_META: [(&str, &str); 6] = [
    ("connect.gateway_image", ENVOY_IMAGE),
    ("connect.sidecar_image", ENVOY_IMAGE),
    ("connect.log_level", "info"),
    ("connect.proxy_concurrency", "1"),
    ("connect.transparent_proxy.default_uid", "101"),
    ("connect.transparent_proxy.default_outbound_port", "15001"),
];
const MAX_CORES: i64 = 4096;

/// The node that an agent with this config makes of this machine.
pub fn fingerprint(
    config: &AgentConfig,
    host: &Host,
    identity: &Identity,
    release: &Release,
) -> Result<Node, StartupError> {
    Fingerprinter::new(config, host, release)?.node(identity)
}

/// Makes the nodes of alike machines. They share their attributes, meta, drivers, cores and devices.
#[derive(Clone, Debug)]
pub struct Fingerprinter {
    /// Its name is empty unless the config gives one.
    template: Node,
    host: Host,
    network: NetworkRules,
    has_network: bool,
    /// Attributes whose values name facts of the machine, such as `{host}`.
    varying: Vec<(String, String)>,
}

impl Fingerprinter {
    pub fn new(config: &AgentConfig, host: &Host, release: &Release) -> Result<Self, StartupError> {
        let client = config.settings.block("client");
        let mut template = configured(config, host)?;
        let mut survey = Survey { config, host, release, found: Default::default() };
        cloud::check_retries(client)?;
        let from_cloud = cloud::attributes(host.cloud, client, |name| survey.runs(name), release)?;

        measure(&mut template, &survey);
        survey.system();
        survey.consul_and_vault(&template.datacenter);
        survey.resources(template.total, template.reserved, &template.cores);
        survey.found.extend(from_cloud.into_iter().map(|(key, value)| (key, value.to_owned())));
        template.drivers = Arc::new(survey.drivers());
        if release.has(Quirk::ReservedCpuTwice) && client.integer("cpu_total_compute").is_none() {
            template.total.cpu = template.total.cpu.saturating_sub(reserved(client, "cpu"));
        }
        let bridge = survey.runs("bridge").then(|| "bridge".to_owned());
        let cni_networks = if survey.runs("cni") { &host.cni_networks[..] } else { &[] };
        let cni = cni_networks.iter().map(|name| format!("cni/{name}"));
        template.networks =
            bridge.into_iter().chain(cni).map(|mode| NodeNetwork { mode, ..Default::default() }).collect();

        let has_network = survey.runs("network");
        let kept = survey.found.into_iter().filter(|(key, _)| !host.attributes.contains_key(key));
        let is_own = |key: &str| key.starts_with("unique.") || key == "nomad.advertise.address";
        let (varying, fixed): (Vec<_>, Vec<_>) = kept.partition(|(key, value)| is_own(key) && value.contains('{'));
        for (key, value) in fixed.into_iter().chain(host.attributes.clone()).filter(|(_, value)| !value.is_empty()) {
            template.attributes.insert(key, value);
        }
        let network = NetworkRules::new(client, &template.host_networks, release);
        Ok(Self { template, host: host.clone(), network, has_network, varying })
    }

    pub fn node(&self, identity: &Identity) -> Result<Node, StartupError> {
        let (interfaces, route) = self.host.wiring(identity.ordinal);
        let default = self.network.default_interface(&interfaces, route)?;
        let mut node = self.template.clone();
        node.id.clone_from(&identity.id);
        if node.name.is_empty() {
            node.name.clone_from(&identity.hostname);
        }
        if self.has_network {
            node.networks.extend(self.network.networks(&interfaces, route, default));
        }
        let ip = self.network.first_address(default).map(|address| address.ip);
        for (key, pattern) in &self.varying {
            let Some((before, (fact, after))) =
                pattern.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
            else {
                continue;
            };
            let [a, b, c, d] = identity.ordinal.to_be_bytes();
            let value = match (fact, ip) {
                ("host", _) => identity.hostname.clone(),
                ("serial", _) => format!("{:08}", identity.ordinal),
                ("mac", _) if default.mac.is_empty() => format!("02:00:{a:02x}:{b:02x}:{c:02x}:{d:02x}"),
                ("mac", _) => default.mac.clone(),
                ("bracketed_ip", Some(ip)) if ip.is_ipv6() => format!("[{ip}]"),
                (_, Some(ip)) => ip.to_string(),
                (_, None) => continue,
            };
            node.attributes.unique.insert(key.clone(), [before, &value, after].concat());
        }
        Ok(node)
    }
}

/// The parts of a node that come from its config, and from the machine's settings that win over it.
fn configured(config: &AgentConfig, host: &Host) -> Result<Node, StartupError> {
    config.validate_settings()?;
    check_datacenter(host.datacenter.as_deref())?;
    check_pool(host.node_pool.as_deref())?;
    host.meta.keys().try_for_each(|key| check_meta_key(key))?;

    let (settings, client) = (config.settings.block("client"), config.client());
    let default = Node::default();
    let port = |name, default| settings.integer(name).map_or(default, |port| u16::try_from(port).unwrap_or(u16::MAX));
    let max_kill_timeout = settings.text("max_kill_timeout").map(str::parse).transpose().map_err(|error| {
        StartupError::Client(Invalid::new(
            "client.max_kill_timeout",
            format!("Error parsing max kill timeout: {error}"),
        ))
    })?;
    let default_meta = DEFAULT_META.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned()));
    Ok(Node {
        name: config.name().unwrap_or_default().to_owned(),
        datacenter: host.datacenter.as_deref().or(config.datacenter()).unwrap_or(&default.datacenter).to_owned(),
        class: host.node_class.clone().or(client.node_class).unwrap_or_default(),
        pool: host.node_pool.clone().or(client.node_pool).unwrap_or_else(|| default.pool.clone()),
        meta: Arc::new(default_meta.chain(client.meta).chain(host.meta.clone()).collect()),
        reserved_ports: settings.block("reserved").string("reserved_ports").parse().unwrap_or_default(),
        host_networks: client.host_networks,
        min_dynamic_port: port("min_dynamic_port", default.min_dynamic_port),
        max_dynamic_port: port("max_dynamic_port", default.max_dynamic_port),
        host_volumes: client.host_volumes,
        devices: host.devices.as_slice().into(),
        max_allocs: settings.integer("node_max_allocs").and_then(|max| u32::try_from(max).ok()).unwrap_or(0),
        max_kill_timeout: max_kill_timeout.unwrap_or(default.max_kill_timeout),
        gc_volumes_on_node_gc: settings.flag("gc_volumes_on_node_gc"),
        starts_ineligible: settings.flag("default_ineligible"),
        client: Arc::new(client_settings(config, host)),
        ..default
    })
}

fn client_settings(config: &AgentConfig, host: &Host) -> ClientSettings {
    let (client, usual) = (config.settings.block("client"), ClientSettings::default());
    let in_data_dir = config.settings.text("data_dir").map(|folder| format!("{}/alloc", folder.trim_end_matches('/')));
    let configured = config.settings.block("plugin").labelled().filter(|(_, plugin, _)| plugin.has("config"));
    let chroot: Vec<String> = client.block("chroot_env").texts().map(|(_, inside)| inside.to_owned()).collect();
    ClientSettings {
        alloc_dir: client.text("alloc_dir").map(str::to_owned).or(in_data_dir).unwrap_or(usual.alloc_dir),
        options: client.block("options").texts().map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        plugins: configured.map(|(label, plugin, _)| (label.to_owned(), plugin.block("config").to_json())).collect(),
        programs: host.programs.clone().map(BTreeSet::from_iter),
        users: host.users.clone().map(BTreeSet::from_iter),
        chroot: if chroot.is_empty() { None } else { Some(chroot) },
        template: client.block("template").to_json(),
        provenance: if host.is_permissive { Provenance::Assumed } else { Provenance::Described },
    }
}

fn reserved(client: &Settings, resource: &str) -> i64 {
    client.block("reserved").integer(resource).unwrap_or(0)
}

/// Sets the node's resources. A fingerprinter that does not run leaves its own at zero.
fn measure(node: &mut Node, survey: &Survey) {
    let (host, client) = (survey.host, survey.config.settings.block("client"));
    let found = |fingerprinter, key, detected| {
        if survey.runs(fingerprinter) { client.integer(key).unwrap_or(detected) } else { 0 }
    };
    let uses_free_space = survey.release.has(Quirk::DiskIsFreeSpace) && client.integer("disk_free_mb").is_some();
    node.total = Amount {
        cpu: found("cpu", "cpu_total_compute", host.cpu_mhz),
        memory: found("memory", "memory_total_mb", host.memory_mb),
        disk: found("storage", if uses_free_space { "disk_free_mb" } else { "disk_total_mb" }, host.disk_mb),
    };
    node.reserved =
        Amount { cpu: reserved(client, "cpu"), memory: reserved(client, "memory"), disk: reserved(client, "disk") };
    if !survey.runs("cpu") {
        return;
    }
    let count = host.cores.map_or(node.total.cpu / 2000, i64::from).clamp(1, MAX_CORES);
    // Without a stated count the cores are ours to choose, and they add up to the total that the config gives.
    let mhz = if host.cores.is_some() { host.cpu_mhz } else { node.total.cpu } / count;
    let reservable = core_set(client.text("reservable_cores"));
    let withheld = if reservable.is_empty() { core_set(client.block("reserved").text("cores")) } else { Vec::new() };
    let within = |set: &[RangeInclusive<u16>], id| set.iter().any(|range| range.contains(&id));
    let usable = |id| (reservable.is_empty() || within(&reservable, id)) && !within(&withheld, id);
    node.cores = (0..count as u16).map(|id| Core { id, mhz, usable: usable(id) }).collect();
    let withheld_count = node.cores.iter().filter(|core| within(&withheld, core.id)).count() as i64;
    node.reserved.cpu = node.reserved.cpu.saturating_add(withheld_count * mhz);
}

/// Reads core ids such as `0-3,6`. Nomad passes over a part that is not one.
fn core_set(text: Option<&str>) -> Vec<RangeInclusive<u16>> {
    let range = |part: &str| {
        let (low, high) = part.split_once('-').unwrap_or((part, part));
        Some(low.trim().parse().ok()?..=high.trim().parse().ok()?)
    };
    text.unwrap_or_default().split(',').filter_map(range).collect()
}
