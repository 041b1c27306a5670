//! What an operator applies beside jobs: volumes, node pools and namespaces.

use std::collections::BTreeMap;

use crate::job::{Constraint, Meta};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capability {
    pub access_mode: String,
    pub attachment_mode: String,
}

/// A dynamic host volume, for `volume create` or `volume register`. Unset text is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostVolumeSpec {
    /// Set to update an existing volume.
    pub id: String,
    pub name: String,
    pub namespace: String,
    pub plugin_id: String,
    pub node_id: String,
    pub node_pool: String,
    pub constraints: Vec<Constraint>,
    pub capabilities: Vec<Capability>,
    pub capacity_min_bytes: u64,
    pub capacity_max_bytes: u64,
    pub capacity_bytes: u64,
    pub host_path: String,
    pub parameters: Meta,
}

/// A CSI volume. Unset text is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CsiVolumeSpec {
    pub id: String,
    pub name: String,
    pub namespace: String,
    pub plugin_id: String,
    pub external_id: String,
    pub capabilities: Vec<Capability>,
    pub capacity_min_bytes: u64,
    pub capacity_max_bytes: u64,
    /// The segments of each required topology.
    pub topologies: Vec<BTreeMap<String, String>>,
    pub secrets: Meta,
    pub parameters: Meta,
    pub context: Meta,
}

#[derive(Clone, Debug, PartialEq)]
pub enum VolumeSpec {
    Host(HostVolumeSpec),
    Csi(CsiVolumeSpec),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodePool {
    pub name: String,
    pub description: String,
    pub meta: Meta,
    /// It has a `scheduler_config` block, which needs Nomad Enterprise.
    pub has_scheduler_config: bool,
    pub create_index: u64,
    pub modify_index: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Namespace {
    pub name: String,
    pub description: String,
    pub meta: Meta,
    pub enabled_task_drivers: Vec<String>,
    pub disabled_task_drivers: Vec<String>,
    pub enabled_network_modes: Vec<String>,
    pub disabled_network_modes: Vec<String>,
    pub create_index: u64,
    pub modify_index: u64,
}
