//! Why a node cannot take an allocation, as data. Nomad's wording is one rendering of it.

use std::borrow::Cow;
use std::net::IpAddr;

use sandtable_model::job::Constraint;
use sandtable_model::metrics::Stage;
use sandtable_model::state::NodeStatus;
use sandtable_model::volume::VolumeState;
use sandtable_model::{AllocId, ClaimId};

/// Where a constraint stands in the job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstraintAt {
    pub level: Level,
    /// In that level's stored list, where implied constraints follow the written ones.
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Level {
    Job,
    Group,
    Task(String),
}

/// One thing that is asked of a node.
#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    Ready,
    Pool,
    Datacenter,
    /// `distinct_hosts` and `distinct_property` too.
    Constraint(ConstraintAt, Constraint),
    Drivers,
    Devices,
    Network,
    Secrets,
    /// The `volume` block with this label.
    Volume(String),
    Ports,
    Cores,
    AllocLimit,
    Cpu,
    Memory,
    Disk,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    NotReady(NodeStatus),
    Draining,
    Ineligible,
    WrongPool,
    WrongDatacenter,
    /// `found` is the node's value for the left side, if it has one.
    Constraint {
        at: ConstraintAt,
        constraint: Constraint,
        found: Option<String>,
    },
    MissingDriver {
        task: String,
        driver: String,
    },
    /// The node has too few healthy instances that match, in use or not.
    MissingDevices {
        task: String,
        device: String,
        wanted: u64,
        found: u64,
    },
    MissingNetworkMode {
        mode: String,
    },
    MissingHostNetwork {
        port: String,
        network: String,
    },
    /// The host network's name is a target that the node does not have.
    UnsetHostNetwork {
        port: String,
        target: String,
    },
    MissingSecretsProvider {
        provider: String,
    },
    /// `volume` is the block's label, and `source` the name asked for.
    Volume {
        volume: String,
        source: String,
        problem: VolumeProblem,
    },
    DistinctHosts {
        at: ConstraintAt,
        constraint: Constraint,
    },
    /// `value` is the node's value for the property, if it has one.
    DistinctProperty {
        at: ConstraintAt,
        constraint: Constraint,
        value: Option<String>,
        used_by: u32,
    },
    /// `taken` has each address that was tried, with what holds the port there.
    PortCollision {
        label: String,
        port: u16,
        network: String,
        taken: Vec<(IpAddr, Holder)>,
    },
    /// An evicted allocation and its evictor both hold this port. The node takes nothing until the first has ended.
    PortHeldTwice {
        port: u16,
    },
    NoDynamicPort {
        label: String,
        network: String,
    },
    NoAddress {
        label: String,
        network: String,
    },
    /// For a `network` block inside a task.
    Bandwidth {
        task: String,
        needed: i64,
        free: i64,
    },
    NoDefaultNetwork {
        task: String,
    },
    /// No single group of devices has enough free instances. `free` is the most that one has.
    DevicesTaken {
        task: String,
        device: String,
        wanted: u64,
        free: u64,
        node_has_devices: bool,
    },
    Cores {
        task: String,
        needed: i64,
        free: i64,
    },
    AllocLimit {
        limit: u32,
    },
    Cpu {
        needed: i64,
        free: i64,
    },
    Memory {
        needed: i64,
        free: i64,
    },
    Disk {
        needed: i64,
        free: i64,
    },
}

/// What has a port on an address.
#[derive(Clone, Debug, PartialEq)]
pub enum Holder {
    Alloc(AllocId),
    /// The client's `reserved { reserved_ports }`.
    Client,
    /// The `reserved_ports` of this host network.
    HostNetwork(String),
    /// Another port of the same allocation, or of one placed just before it.
    Planned,
}

#[derive(Clone, Debug, PartialEq)]
pub enum VolumeProblem {
    Absent,
    /// A read-only volume, or access mode, for a request that writes.
    ReadOnly,
    OtherNamespace(String),
    NotReady(VolumeState),
    /// The volume lacks this pair of modes.
    NoCapability {
        access_mode: String,
        attachment_mode: String,
    },
    /// The access mode is for writing, and the request is read-only.
    WriterModeReadOnly,
    HasWriter(AllocId),
    /// The group must return to the volumes of these claims.
    Claimed(Vec<ClaimId>),
    StickyOnStatic,
    Csi(CsiProblem),
}

#[derive(Clone, Debug, PartialEq)]
pub enum CsiProblem {
    Absent,
    PluginMissing(String),
    PluginUnhealthy(String),
    PluginFull(String),
    Topology,
    NoController { plugin: String, is_reader: bool },
    ReadOnly,
    HasWriter(AllocId),
}

impl Rejection {
    /// The check that it fails.
    pub fn check(&self) -> Check {
        use Rejection::*;
        match self {
            NotReady(_) | Draining | Ineligible => Check::Ready,
            WrongPool => Check::Pool,
            WrongDatacenter => Check::Datacenter,
            Constraint { at, constraint, .. }
            | DistinctHosts { at, constraint }
            | DistinctProperty { at, constraint, .. } => Check::Constraint(at.clone(), constraint.clone()),
            MissingDriver { .. } => Check::Drivers,
            MissingDevices { .. } | DevicesTaken { .. } => Check::Devices,
            MissingNetworkMode { .. } | MissingHostNetwork { .. } | UnsetHostNetwork { .. } => Check::Network,
            Bandwidth { .. } | NoDefaultNetwork { .. } => Check::Network,
            MissingSecretsProvider { .. } => Check::Secrets,
            Volume { volume, .. } => Check::Volume(volume.clone()),
            PortCollision { .. } | PortHeldTwice { .. } | NoDynamicPort { .. } | NoAddress { .. } => Check::Ports,
            Cores { .. } => Check::Cores,
            AllocLimit { .. } => Check::AllocLimit,
            Cpu { .. } => Check::Cpu,
            Memory { .. } => Check::Memory,
            Disk { .. } => Check::Disk,
        }
    }

    /// How Nomad counts and words it on the node with this UUID. `None` for a node that is no candidate,
    /// of which Nomad says nothing.
    pub fn in_nomad(&self, node_id: &str) -> Option<(Stage, Cow<'static, str>)> {
        use Rejection::*;
        let filtered = |reason| Some((Stage::Filtered, reason));
        let exhausted = |reason| Some((Stage::Exhausted, reason));
        match self {
            NotReady(_) | Draining | Ineligible | WrongPool | WrongDatacenter => None,
            Constraint { constraint, .. } => filtered(constraint.to_string().into()),
            MissingDriver { .. } => filtered("missing drivers".into()),
            MissingDevices { .. } => filtered("missing devices".into()),
            MissingNetworkMode { .. } => filtered("missing network".into()),
            MissingHostNetwork { port, network } => {
                filtered(format!("missing host network {network:?} for port {port:?}").into())
            }
            UnsetHostNetwork { port, target } => {
                filtered(format!("invalid host network {target:?} template for port {port:?}").into())
            }
            MissingSecretsProvider { .. } => filtered("missing secrets provider".into()),
            Volume { source, problem: VolumeProblem::Csi(problem), .. } => {
                filtered(problem.in_nomad(source, node_id).into())
            }
            Volume { .. } => filtered("missing compatible host volumes".into()),
            DistinctHosts { .. } => filtered("distinct_hosts".into()),
            DistinctProperty { constraint, value: None, .. } => {
                filtered(format!("missing property {:?}", constraint.l_target).into())
            }
            DistinctProperty { constraint, value: Some(value), used_by, .. } => {
                filtered(format!("distinct_property: {}={value} used by {used_by} allocs", constraint.l_target).into())
            }
            PortCollision { label, port, .. } => {
                exhausted(format!("network: reserved port collision {label}={port}").into())
            }
            PortHeldTwice { .. } => exhausted("network: port collision".into()),
            NoDynamicPort { .. } => exhausted("network: dynamic port selection failed".into()),
            NoAddress { network, .. } => {
                exhausted(format!("network: no addresses available for {network} network").into())
            }
            Bandwidth { .. } => exhausted("network: bandwidth exceeded".into()),
            NoDefaultNetwork { .. } => exhausted("network: no networks available".into()),
            DevicesTaken { node_has_devices: true, .. } => exhausted("devices: no devices match request".into()),
            DevicesTaken { .. } => exhausted("devices: no devices available".into()),
            Cores { .. } => exhausted("cores".into()),
            AllocLimit { .. } => exhausted("max allocation exceeded".into()),
            Cpu { .. } => exhausted("cpu".into()),
            Memory { .. } => exhausted("memory".into()),
            Disk { .. } => exhausted("disk".into()),
        }
    }
}

impl CsiProblem {
    fn in_nomad(&self, volume: &str, node: &str) -> String {
        match self {
            CsiProblem::Absent => format!("missing CSI Volume {volume}"),
            CsiProblem::PluginMissing(plugin) => format!("CSI plugin {plugin} is missing from client {node}"),
            CsiProblem::PluginUnhealthy(plugin) => format!("CSI plugin {plugin} is unhealthy on client {node}"),
            CsiProblem::PluginFull(plugin) => {
                format!("CSI plugin {plugin} has the maximum number of volumes on client {node}")
            }
            CsiProblem::Topology => "did not meet topology requirement".to_owned(),
            CsiProblem::NoController { is_reader: true, .. } => {
                format!("CSI volume {volume} is unschedulable or has exhausted its available reader claims")
            }
            CsiProblem::ReadOnly | CsiProblem::NoController { .. } => {
                format!("CSI volume {volume} is unschedulable or is read-only")
            }
            CsiProblem::HasWriter(_) => format!("CSI volume {volume} has exhausted its available writer claims"),
        }
    }
}
