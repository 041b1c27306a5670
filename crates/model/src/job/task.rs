//! A task and what it asks for.

use serde::Serialize;

use super::{Affinity, Constraint, Meta, Network, Opaque, RestartPolicy, Service, or_null};
use crate::Dur;
use crate::words::words;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Task {
    pub name: String,
    pub driver: String,
    pub user: String,
    pub kind: String,
    pub config: Opaque,
    #[serde(serialize_with = "or_null")]
    pub env: Meta,
    #[serde(serialize_with = "or_null")]
    pub meta: Meta,
    pub resources: Resources,
    #[serde(serialize_with = "or_null")]
    pub constraints: Vec<Constraint>,
    #[serde(serialize_with = "or_null")]
    pub affinities: Vec<Affinity>,
    #[serde(serialize_with = "or_null")]
    pub services: Vec<Service>,
    pub restart_policy: RestartPolicy,
    pub lifecycle: Option<Lifecycle>,
    pub leader: bool,
    pub kill_timeout: Dur,
    pub kill_signal: String,
    pub shutdown_delay: Dur,
    pub log_config: LogConfig,
    #[serde(rename = "CSIPluginConfig")]
    pub csi_plugin_config: Option<CsiPluginConfig>,
    #[serde(serialize_with = "or_null")]
    pub secrets: Vec<Secret>,
    pub templates: Opaque,
    pub artifacts: Opaque,
    pub volume_mounts: Opaque,
    pub dispatch_payload: Opaque,
    pub vault: Opaque,
    pub consul: Opaque,
    pub identity: Opaque,
    pub identities: Opaque,
    pub actions: Opaque,
    pub scaling_policies: Opaque,
    pub schedule: Opaque,
}

impl Task {
    /// `mock_driver` cannot be told to run for ever. A `run_for` of this or more, with a clean exit, stands for that.
    pub const MOCK_FOR_EVER: Dur = Dur::hours(1);

    /// `None` for a main task.
    pub fn hook(&self) -> Option<Hook> {
        self.lifecycle.as_ref().map(|lifecycle| lifecycle.hook)
    }

    pub fn is_sidecar(&self) -> bool {
        self.lifecycle.as_ref().is_some_and(|lifecycle| lifecycle.sidecar)
    }
}

words! {
    Hook { Prestart = "prestart", Poststart = "poststart", Poststop = "poststop" }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Lifecycle {
    pub hook: Hook,
    pub sidecar: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Resources {
    #[serde(rename = "CPU")]
    pub cpu: i64,
    pub cores: i64,
    #[serde(rename = "MemoryMB")]
    pub memory_mb: i64,
    #[serde(rename = "MemoryMaxMB")]
    pub memory_max_mb: i64,
    #[serde(rename = "SecretsMB")]
    pub secrets_mb: i64,
    #[serde(rename = "DiskMB")]
    pub disk_mb: i64,
    #[serde(rename = "IOPS")]
    pub iops: i64,
    #[serde(serialize_with = "or_null")]
    pub networks: Vec<Network>,
    #[serde(serialize_with = "or_null")]
    pub devices: Vec<DeviceRequest>,
    #[serde(rename = "NUMA")]
    pub numa: Opaque,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct DeviceRequest {
    /// `type`, `vendor/type` or `vendor/type/model`.
    pub name: String,
    pub count: u64,
    #[serde(serialize_with = "or_null")]
    pub constraints: Vec<Constraint>,
    #[serde(serialize_with = "or_null")]
    pub affinities: Vec<Affinity>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct LogConfig {
    pub max_files: i64,
    #[serde(rename = "MaxFileSizeMB")]
    pub max_file_size_mb: i64,
    pub disabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct CsiPluginConfig {
    #[serde(rename = "ID")]
    pub id: String,
    /// `node`, `controller` or `monolith`.
    #[serde(rename = "Type")]
    pub kind: String,
    pub mount_dir: String,
    pub stage_publish_base_dir: String,
    pub health_timeout: Dur,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Secret {
    pub name: String,
    pub provider: String,
    pub path: String,
    pub config: Opaque,
    #[serde(serialize_with = "or_null")]
    pub env: Meta,
}
