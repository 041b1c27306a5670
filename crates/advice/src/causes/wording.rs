//! Our words for why a node cannot take an allocation, with the amounts and the holders that Nomad leaves out.

use std::collections::BTreeSet;
use std::net::IpAddr;

use sandtable_model::alloc::Alloc;
use sandtable_model::job::{Constraint, Hook};
use sandtable_model::node::Amount;
use sandtable_model::state::NodeEntry;
use sandtable_model::task_state::TaskPhase;
use sandtable_model::{AllocId, ClaimId};
use sandtable_scenario::words::{choice, count, list};
use sandtable_scenario::{Code, Place, Run};
use sandtable_scheduler::{Check, CsiProblem, Holder, Rejection, VolumeProblem};

use crate::site::{Site, job_name};

pub fn check_label(check: &Check) -> String {
    let label = match check {
        Check::Constraint(_, constraint) => return constraint_label(constraint),
        Check::Volume(label) => return format!("volume {label:?}"),
        Check::Ready => "ready",
        Check::Pool => "node pool",
        Check::Datacenter => "datacenter",
        Check::Drivers => "drivers",
        Check::Devices => "devices",
        Check::Network => "network",
        Check::Secrets => "secrets",
        Check::Ports => "ports",
        Check::Cores => "cores",
        Check::AllocLimit => "node_max_allocs",
        Check::Cpu => "CPU",
        Check::Memory => "memory",
        Check::Disk => "disk",
    };
    label.to_owned()
}

fn constraint_label(constraint: &Constraint) -> String {
    match constraint.operand.as_str() {
        "distinct_hosts" => constraint.operand.clone(),
        "distinct_property" => format!("distinct_property {}", constraint.l_target),
        _ => constraint.to_string().trim().to_owned(),
    }
}

/// The finding's code, and the cause as its title gives it.
pub(crate) fn cause(site: Site, rejection: &Rejection) -> (Code, String) {
    use Rejection as R;
    match rejection {
        R::NotReady(_) | R::Draining | R::Ineligible => (Code::NodeUnavailable, "no suitable node is ready".into()),
        R::WrongPool => (Code::NodePool, format!("no suitable node is in the pool {:?}", site.job.node_pool)),
        R::WrongDatacenter => {
            let names = site.job.datacenters.iter().map(|name| format!("{name:?}"));
            (Code::Datacenter, format!("no suitable node is in the datacenter {}", choice(names, 4)))
        }
        R::Constraint { constraint, .. } => match &constraint.implied_by.0 {
            Some(implication) => (Code::Constraint, implication.reason.to_owned()),
            None => (Code::Constraint, format!("no suitable node meets {}", constraint_label(constraint))),
        },
        R::MissingSecretsProvider { provider } => {
            (Code::Constraint, format!("the secrets provider {provider} is missing"))
        }
        R::MissingDriver { driver, .. } => (Code::MissingDriver, format!("the driver {driver} is missing")),
        R::MissingDevices { device, .. } => (Code::MissingDevice, format!("no node has enough of the device {device}")),
        R::MissingNetworkMode { mode } => (Code::MissingNetwork, format!("the network mode {mode} is missing")),
        R::MissingHostNetwork { network, .. }
        | R::NoAddress { network, .. }
        | R::UnsetHostNetwork { target: network, .. } => {
            (Code::MissingNetwork, format!("the host network {network:?} is missing"))
        }
        R::NoDefaultNetwork { .. } => (Code::MissingNetwork, "there is no default network".into()),
        R::Volume { source, problem, .. } => match problem {
            VolumeProblem::Absent | VolumeProblem::Csi(CsiProblem::Absent) => {
                (Code::MissingVolume, format!("the volume {source:?} is missing"))
            }
            VolumeProblem::ReadOnly | VolumeProblem::Csi(CsiProblem::ReadOnly) => {
                (Code::VolumeReadOnly, format!("the volume {source:?} is read-only"))
            }
            VolumeProblem::Claimed(_) => {
                (Code::VolumeClaimed, format!("a sticky claim ties it to another {source:?} volume"))
            }
            VolumeProblem::HasWriter(_) | VolumeProblem::Csi(CsiProblem::HasWriter(_)) => {
                (Code::VolumeUnusable, format!("the volume {source:?} already has its one writer"))
            }
            _ => (Code::VolumeUnusable, format!("the volume {source:?} cannot be used")),
        },
        R::DistinctHosts { .. } => (Code::DistinctHosts, "distinct_hosts allows one allocation on a node".into()),
        R::DistinctProperty { constraint, .. } => {
            (Code::DistinctProperty, format!("distinct_property has no value of {} left", constraint.l_target))
        }
        R::PortHeldTwice { port } => (Code::PortCollision, format!("port {port} is changing hands")),
        R::PortCollision { port, taken, .. } => {
            let is_reserved = taken.iter().all(|(_, holder)| matches!(holder, Holder::Client | Holder::HostNetwork(_)));
            (Code::PortCollision, format!("port {port} is {}", if is_reserved { "reserved" } else { "taken" }))
        }
        R::NoDynamicPort { .. } => (Code::PortsExhausted, "no dynamic port is free".into()),
        R::Bandwidth { .. } => (Code::PortsExhausted, "not enough bandwidth".into()),
        R::DevicesTaken { device, .. } => (Code::DevicesExhausted, format!("the {device} devices are in use")),
        R::Cores { .. } => (Code::CpuExhausted, "not enough free cores".into()),
        R::AllocLimit { .. } => (Code::AllocationsExhausted, "node_max_allocs is reached".into()),
        R::Cpu { needed, .. } => (Code::CpuExhausted, format!("not enough CPU for {needed} MHz")),
        R::Memory { needed, .. } => (Code::MemoryExhausted, format!("not enough memory for {needed} MB")),
        R::Disk { needed, .. } => (Code::DiskExhausted, format!("not enough disk for {needed} MB")),
    }
}

/// What is the matter with this node.
pub fn describe(site: Site, entry: &NodeEntry, rejection: &Rejection) -> String {
    use Rejection as R;
    let node = &entry.node;
    match rejection {
        R::NotReady(status) => format!("is {status}"),
        R::Draining => "is draining".into(),
        R::Ineligible if entry.last_drain.is_some() => "is still ineligible after its drain".into(),
        R::Ineligible => "is marked ineligible".into(),
        R::WrongPool => format!("is in the pool {:?}", node.pool),
        R::WrongDatacenter => format!("is in the datacenter {:?}", node.datacenter),
        R::Constraint { constraint, found, .. } => has_value(&constraint.l_target, found.as_deref()),
        R::MissingDriver { task, driver } => {
            let usable = node.drivers.iter().filter(|(_, it)| it.detected && it.healthy).map(|(name, _)| name);
            let hint = if driver == "raw_exec" { ", which is off unless the client's config enables it" } else { "" };
            format!("task {task:?} needs {driver}{hint}; the node has {}", or_none(list(usable, 8)))
        }
        R::MissingDevices { device, wanted, found, .. } => {
            let groups =
                node.devices.iter().map(|it| format!("{} {}/{}/{}", it.instances.len(), it.vendor, it.kind, it.model));
            format!("needs {wanted} of {device}; {found} match; the node has {}", or_none(list(groups, 4)))
        }
        R::MissingNetworkMode { mode } => format!("has no network mode {mode}"),
        R::MissingHostNetwork { network, .. } | R::NoAddress { network, .. } => missing_network(entry, network),
        R::UnsetHostNetwork { target, .. } => has_value(target, None),
        R::MissingSecretsProvider { provider } => format!("has no secrets plugin {provider}"),
        R::Volume { source, problem, .. } => volume(site, entry, source, problem),
        R::DistinctHosts { .. } => {
            let own =
                occupants(site, entry).filter(|alloc| alloc.job.id == site.job.id).map(|it| holder_name(site, it));
            format!("already has {}", list(own, 3))
        }
        R::DistinctProperty { constraint, value: None, .. } => has_value(&constraint.l_target, None),
        R::DistinctProperty { constraint, value, used_by, .. } => {
            format!(
                "{}, which has {}",
                has_value(&constraint.l_target, value.as_deref()),
                count(*used_by, "allocation")
            )
        }
        R::PortHeldTwice { port } => format!("takes nothing until an evicted allocation has given up port {port}"),
        R::PortCollision { port, network, taken, .. } => {
            let held = |(address, holder): &(IpAddr, Holder)| held_port(site, entry, network, *address, *port, holder);
            taken.iter().take(4).map(held).collect::<Vec<_>>().join("; ")
        }
        R::NoDynamicPort { .. } => {
            format!("has no free port from {} to {}", node.min_dynamic_port, node.max_dynamic_port)
        }
        R::Bandwidth { needed, free, .. } => format!("needs {needed} Mbit/s; {free} free"),
        R::NoDefaultNetwork { .. } => "has no default network for a task's own network block".into(),
        R::DevicesTaken { device, wanted, free, .. } => {
            let users =
                occupants(site, entry).filter(|it| it.resources.tasks.iter().any(|task| !task.devices.is_empty()));
            format!(
                "needs {wanted} of {device}; {free} free; devices are held by {}",
                or_none(list(users.map(|it| holder_name(site, it)), 3))
            )
        }
        R::Cores { needed, free, .. } => format!("needs {}; {free} free", count(*needed, "core")),
        R::AllocLimit { limit } => format!("has its node_max_allocs of {limit}"),
        R::Cpu { needed, free } => shortage(site, entry, (*needed, *free), "MHz", |amount| amount.cpu),
        R::Memory { needed, free } => shortage(site, entry, (*needed, *free), "MB", |amount| amount.memory),
        R::Disk { needed, free } => shortage(site, entry, (*needed, *free), "MB", |amount| amount.disk),
    }
}

fn or_none(text: String) -> String {
    if text.is_empty() { "none".into() } else { text }
}

fn has_value(target: &str, value: Option<&str>) -> String {
    match value {
        _ if !target.starts_with("${") => format!("{target:?} is compared as plain text"),
        None | Some("") => format!("{target} is not set"),
        Some(value) => format!("{target} is {value:?}"),
    }
}

pub fn occupants<'a>(site: Site<'a>, entry: &NodeEntry) -> impl Iterator<Item = &'a Alloc> + use<'a> {
    site.state().allocs_on(entry.id).filter(move |alloc| site.state().occupies(alloc))
}

/// An explanation counts in what the same evaluation would place first, which the state does not have yet.
fn alloc_name(site: Site, id: AllocId) -> String {
    let planned = || format!("another allocation of {}, placed just before", job_name(site.job));
    site.state().allocs().get(id).map_or_else(planned, |alloc| holder_name(site, alloc))
}

/// With whatever tells it from a namesake.
fn holder_name(site: Site, alloc: &Alloc) -> String {
    let namespace = &alloc.job.namespace;
    let prefix =
        if namespace == "default" && site.job.namespace == "default" { String::new() } else { format!("{namespace}:") };
    let suffix = if alloc.is_stopped() { " (stopping)" } else { "" };
    format!("{prefix}{}{suffix}", alloc.name())
}

/// A prestart task that has ended, and accounts for most of what its allocation holds.
pub(crate) fn ended_hook(alloc: &Alloc, of: fn(Amount) -> i64) -> Option<&str> {
    let ended = alloc.resources.tasks.iter().zip(alloc.tasks.iter()).find(|(task, state)| {
        let size = of(Amount { cpu: task.cpu, memory: task.memory_mb, disk: 0 });
        task.hook == Some(Hook::Prestart) && state.phase == TaskPhase::Dead && size * 2 > of(alloc.resources.demand)
    });
    ended.map(|(task, _)| task.name.as_str())
}

fn shortage(site: Site, entry: &NodeEntry, (needed, free): (i64, i64), unit: &str, of: fn(Amount) -> i64) -> String {
    let mut parts = vec![format!("needs {needed} {unit}"), format!("{} free", free.max(0))];
    let mut holders: Vec<&Alloc> = occupants(site, entry).collect();
    holders.sort_by_key(|alloc| std::cmp::Reverse(of(alloc.resources.demand)));
    for alloc in holders.iter().take(2) {
        let held = of(alloc.resources.demand);
        let why = ended_hook(alloc, of).map(|task| format!(" for its prestart task {task:?}, although that has ended"));
        parts.push(format!("{} holds {held}{}", holder_name(site, alloc), why.unwrap_or_default()));
    }
    if let Some(rest) = holders.get(2..).filter(|rest| !rest.is_empty()) {
        parts.push(format!("{} more: {}", rest.len(), rest.iter().map(|it| of(it.resources.demand)).sum::<i64>()));
    }
    if of(entry.node.reserved) > 0 {
        parts.push(format!("the client reserves {} of {}", of(entry.node.reserved), of(entry.node.total)));
    }
    parts.join("; ")
}

fn missing_network(entry: &NodeEntry, network: &str) -> String {
    let Some(block) = entry.node.host_networks.iter().find(|block| block.name == network) else {
        let names: BTreeSet<&str> = entry.node.addresses().map(|it| it.alias.as_str()).collect();
        return format!("has no host network {network:?}; it has {}", or_none(list(names, 6)));
    };
    let terms = [("interface", &block.interface), ("cidr", &block.cidr)].into_iter().filter(|(_, it)| !it.is_empty());
    format!(
        "has no address that matches host_network {network:?} ({}); it uses {}",
        list(terms.map(|(key, it)| format!("{key} {it}")), 2),
        or_none(list(entry.node.addresses().map(|it| format!("{} as {}", it.address, it.alias)), 4))
    )
}

/// The setting that reserves ports on a node, as a path in its config.
pub fn reservation_place(run: &Run, entry: &NodeEntry, network: Option<&str>) -> Option<Place> {
    let block = network.map_or_else(|| "reserved".to_owned(), |name| format!("host_network.{name}"));
    let place = run.config_of(entry.id)?.place(&format!("client.{block}.reserved_ports"))?;
    Some(Place::line(&place.file, place.line)).filter(|place| !place.file.is_empty())
}

fn held_port(site: Site, entry: &NodeEntry, wanted: &str, address: IpAddr, port: u16, holder: &Holder) -> String {
    let line = |network| {
        reservation_place(site.run, entry, network).map(|it| format!(" ({}:{})", it.file, it.line)).unwrap_or_default()
    };
    let by = match holder {
        Holder::Alloc(id) => format!("is held by {}", alloc_name(site, *id)),
        Holder::Planned => "is taken by another port of the same allocation".into(),
        Holder::Client => format!("is closed by the client's reserved_ports{}", line(None)),
        Holder::HostNetwork(name) => {
            let shared = if name == wanted { "" } else { ", which has the same address" };
            format!("is closed by the reserved_ports of host_network {name:?}{}{shared}", line(Some(name)))
        }
    };
    format!("port {port} on {address} {by}")
}

fn volume(site: Site, entry: &NodeEntry, source: &str, problem: &VolumeProblem) -> String {
    match problem {
        VolumeProblem::Absent => {
            let names = list(entry.node.host_volumes.keys().chain(entry.volumes.keys()), 6);
            format!("has no host volume {source:?}; it has {}", or_none(names))
        }
        VolumeProblem::ReadOnly => format!("has {source:?} read-only, and the group does not say read_only = true"),
        VolumeProblem::OtherNamespace(namespace) => format!("has {source:?} in the namespace {namespace}"),
        VolumeProblem::NotReady(state) => format!("has {source:?}, which is {state}"),
        VolumeProblem::NoCapability { access_mode, attachment_mode } => {
            format!("has {source:?} without a capability for {access_mode} and {attachment_mode}")
        }
        VolumeProblem::WriterModeReadOnly => "the request is read-only, and its access_mode is for writing".into(),
        VolumeProblem::HasWriter(id) | VolumeProblem::Csi(CsiProblem::HasWriter(id)) => {
            format!("{source:?} allows one writer, and {} is writing to it", alloc_name(site, *id))
        }
        VolumeProblem::Claimed(claims) => {
            format!(
                "has {source:?}, but the group must return to its volume on {}",
                list(stale_first(site, claims).into_iter().map(|id| claim(site, id)), 3)
            )
        }
        VolumeProblem::StickyOnStatic => format!("has {source:?} as a static volume, and sticky needs a dynamic one"),
        VolumeProblem::Csi(CsiProblem::Absent) => {
            format!("no CSI volume {source:?} is registered in the job's namespace")
        }
        VolumeProblem::Csi(CsiProblem::NoController { plugin, .. }) => {
            format!("cannot attach it, since no controller of the CSI plugin {plugin} is running")
        }
        VolumeProblem::Csi(CsiProblem::PluginMissing(plugin)) => format!("does not run the CSI plugin {plugin}"),
        VolumeProblem::Csi(CsiProblem::PluginUnhealthy(plugin)) => format!("its CSI plugin {plugin} is unhealthy"),
        VolumeProblem::Csi(CsiProblem::PluginFull(plugin)) => format!("has the most volumes that {plugin} allows"),
        VolumeProblem::Csi(CsiProblem::Topology) => format!("is outside the topology of {source:?}"),
        VolumeProblem::Csi(CsiProblem::ReadOnly) => format!("{source:?} cannot be written to"),
    }
}

/// A claim on a node that is out of service is the likeliest to be in the way.
pub(crate) fn stale_first(site: Site, claims: &[ClaimId]) -> Vec<ClaimId> {
    let (state, mut claims) = (site.state(), claims.to_vec());
    claims.sort_by_key(|id| state.claims().get(*id).is_some_and(|claim| state.node(claim.node).is_ready()));
    claims
}

fn claim(site: Site, id: ClaimId) -> String {
    let state = site.state();
    let node = state.claims().get(id).map_or("a node", |claim| &state.node(claim.node).node.name);
    format!("{node} (claim {})", state.uuid(id).short())
}
