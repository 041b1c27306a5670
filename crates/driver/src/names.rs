//! The variables that a task has wherever it runs, and where the value of each comes from.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use sandtable_model::job::{Group, Job, Network, Opaque, Port, Task};

use crate::{Placement, STAND_IN};

/// A task's variables, without those of its `env` block. They are the same for every allocation of the task, and are
/// worked out when the first one asks.
#[derive(Debug, Default)]
pub struct Names(OnceLock<Table>);

#[derive(Debug, Default)]
struct Table(BTreeMap<String, Origin>);

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Fixed(String),
    /// A `meta` value, which may itself hold names.
    Meta(String),
    AllocDir,
    /// A folder in the task's own.
    TaskDir(&'static str),
    ApiSocket,
    AllocId,
    ShortAllocId,
    AllocName,
    AllocIndex,
    Datacenter,
    CpuLimit,
    CpuCores,
    MemoryLimit,
    MemoryMaxLimit,
    /// `task` is the one whose own `network` block has the port.
    Port {
        label: String,
        task: Option<String>,
        side: Side,
    },
}

/// What a variable tells of a port.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Side {
    /// Its `to`, or else the host's number.
    Inner,
    Host,
    HostIp,
    HostAddress,
    /// The address inside the allocation's own network.
    InnerAddress,
}

/// An allocation's address on a bridge or CNI network. Those are not handed out here, so all have this one.
pub(crate) const BRIDGE_IP: &str = "172.26.64.2";

/// After these, a dash becomes an underscore.
const UNDASHED: [&str; 5] = ["NOMAD_PORT_", "NOMAD_HOST_PORT_", "NOMAD_IP_", "NOMAD_ADDR_", "NOMAD_META_"];

pub(crate) fn ports(network: &Network) -> impl Iterator<Item = &Port> {
    network.reserved_ports.iter().chain(&network.dynamic_ports)
}

pub(crate) fn items(list: &Opaque) -> &[Opaque] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn text(value: &Opaque) -> &str {
    value.as_str().unwrap_or_default()
}

/// The group has a network of its own: `bridge` or `cni/NAME`.
pub(crate) fn has_own_network(group: &Group) -> bool {
    group.networks.first().is_some_and(|network| network.mode == "bridge" || network.mode.starts_with("cni/"))
}

impl Names {
    pub(crate) fn origins(&self, placement: &Placement) -> &BTreeMap<String, Origin> {
        &self.0.get_or_init(|| Table::of(placement.job, placement.group, placement.task)).0
    }
}

impl Table {
    fn of(job: &Job, group: &Group, task: &Task) -> Table {
        let mut names = Table::default();
        names.add_basics(job, group, task);
        names.add_tokens(group, task);
        names.add_group_ports(group);
        names.add_task_ports(group, task);
        names.add_upstreams(group);
        names.add_meta(job, group, task);
        names
    }

    fn add(&mut self, name: impl Into<String>, origin: Origin) {
        let name = name.into();
        let is_undashed = UNDASHED.iter().any(|prefix| name.starts_with(prefix));
        self.0.insert(if is_undashed { name.replace('-', "_") } else { name }, origin);
    }

    fn fix(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.add(name, Origin::Fixed(value.into()));
    }

    fn add_basics(&mut self, job: &Job, group: &Group, task: &Task) {
        for (name, origin) in [
            ("NOMAD_ALLOC_DIR", Origin::AllocDir),
            ("NOMAD_TASK_DIR", Origin::TaskDir("local")),
            ("NOMAD_SECRETS_DIR", Origin::TaskDir("secrets")),
            ("NOMAD_ALLOC_ID", Origin::AllocId),
            ("NOMAD_SHORT_ALLOC_ID", Origin::ShortAllocId),
            ("NOMAD_ALLOC_NAME", Origin::AllocName),
            ("NOMAD_ALLOC_INDEX", Origin::AllocIndex),
            ("NOMAD_DC", Origin::Datacenter),
            ("NOMAD_CPU_LIMIT", Origin::CpuLimit),
            ("NOMAD_CPU_CORES", Origin::CpuCores),
            ("NOMAD_MEMORY_LIMIT", Origin::MemoryLimit),
            ("NOMAD_MEMORY_MAX_LIMIT", Origin::MemoryMaxLimit),
        ] {
            self.add(name, origin);
        }
        self.fix("NOMAD_TASK_NAME", &task.name);
        self.fix("NOMAD_GROUP_NAME", &group.name);
        self.fix("NOMAD_JOB_ID", &job.id);
        self.fix("NOMAD_JOB_NAME", &job.name);
        self.fix("NOMAD_NAMESPACE", &job.namespace);
        self.fix("NOMAD_REGION", &job.region);
        self.fix("NOMAD_PARENT_CGROUP", "nomad.slice");
        if !job.parent_id.is_empty() {
            self.fix("NOMAD_JOB_PARENT_ID", &job.parent_id);
        }
        if let Some(plugin) = &task.csi_plugin_config {
            self.fix("CSI_ENDPOINT", format!("unix://{}/csi.sock", plugin.mount_dir));
        }
        if task.kind.starts_with("connect-") && !task.kind.starts_with("connect-native:") {
            self.fix("NOMAD_envoy_version", STAND_IN);
        }
    }

    fn add_tokens(&mut self, group: &Group, task: &Task) {
        if task.identity["Env"] == true {
            self.fix("NOMAD_TOKEN", STAND_IN);
            self.add("NOMAD_UNIX_ADDR", Origin::ApiSocket);
        }
        for identity in items(&task.identities).iter().filter(|identity| identity["Env"] == true) {
            self.fix(format!("NOMAD_TOKEN_{}", text(&identity["Name"])), STAND_IN);
        }
        if task.vault["Env"] == true {
            self.fix("VAULT_TOKEN", STAND_IN);
            if !text(&task.vault["Namespace"]).is_empty() {
                self.fix("VAULT_NAMESPACE", text(&task.vault["Namespace"]));
            }
        }
        if !task.consul.is_null() || !group.consul.is_null() {
            self.fix("CONSUL_TOKEN", STAND_IN);
            self.fix("CONSUL_HTTP_TOKEN", STAND_IN);
        }
    }

    fn add_group_ports(&mut self, group: &Group) {
        for Port { label, .. } in group.networks.iter().flat_map(ports) {
            let port = |side| Origin::Port { label: label.clone(), task: None, side };
            for (family, side) in [
                ("PORT", Side::Inner),
                ("ALLOC_PORT", Side::Inner),
                ("HOST_PORT", Side::Host),
                ("IP", Side::HostIp),
                ("HOST_IP", Side::HostIp),
                ("ADDR", Side::HostAddress),
                ("HOST_ADDR", Side::HostAddress),
            ] {
                self.add(format!("NOMAD_{family}_{label}"), port(side));
            }
            if has_own_network(group) {
                self.fix(format!("NOMAD_ALLOC_IP_{label}"), BRIDGE_IP);
                self.fix(format!("NOMAD_ALLOC_INTERFACE_{label}"), "eth0");
                self.add(format!("NOMAD_ALLOC_ADDR_{label}"), port(Side::InnerAddress));
            }
        }
    }

    /// The ports of `network` blocks inside tasks.
    fn add_task_ports(&mut self, group: &Group, own: &Task) {
        for task in &group.tasks {
            for Port { label, .. } in task.resources.networks.iter().flat_map(ports) {
                let port = |side| Origin::Port { label: label.clone(), task: Some(task.name.clone()), side };
                let is_own = task.name == own.name;
                let suffix = if is_own { label.clone() } else { format!("{}_{label}", task.name) };
                for (family, side) in [("PORT", Side::Host), ("IP", Side::HostIp), ("ADDR", Side::HostAddress)] {
                    self.add(format!("NOMAD_{family}_{suffix}"), port(side));
                }
                if is_own {
                    self.add(format!("NOMAD_HOST_PORT_{label}"), port(Side::Host));
                    self.add(format!("NOMAD_IPv4_{label}"), port(Side::HostIp));
                }
            }
        }
    }

    fn add_upstreams(&mut self, group: &Group) {
        let proxies = group.services.iter().map(|service| &service.connect["SidecarService"]["Proxy"]);
        for upstream in proxies.flat_map(|proxy| items(&proxy["Upstreams"])) {
            let (name, port) = (text(&upstream["DestinationName"]), upstream["LocalBindPort"].as_i64().unwrap_or(0));
            let plain = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "_");
            for name in [name, &plain] {
                self.fix(format!("NOMAD_UPSTREAM_IP_{name}"), "127.0.0.1");
                self.fix(format!("NOMAD_UPSTREAM_PORT_{name}"), port.to_string());
                self.fix(format!("NOMAD_UPSTREAM_ADDR_{name}"), format!("127.0.0.1:{port}"));
            }
        }
    }

    fn add_meta(&mut self, job: &Job, group: &Group, task: &Task) {
        let optional = job.parameterized_job.iter().flat_map(|parameters| &parameters.meta_optional);
        let not_given = optional.map(|key| (key, ""));
        let given = [&job.meta, &group.meta, &task.meta].into_iter().flatten().map(|(key, value)| (key, &**value));
        for (key, value) in not_given.chain(given) {
            self.add(format!("NOMAD_META_{}", key.to_uppercase()), Origin::Meta(value.to_owned()));
            self.add(format!("NOMAD_META_{key}"), Origin::Meta(value.to_owned()));
        }
    }
}
