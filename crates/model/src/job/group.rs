//! A task group and its policies.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Affinity, Constraint, Meta, Opaque, Service, Spread, Task, Update, or_null};
use crate::Dur;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Group {
    pub name: String,
    pub count: u32,
    pub tasks: Vec<Task>,
    #[serde(serialize_with = "or_null")]
    pub constraints: Vec<Constraint>,
    #[serde(serialize_with = "or_null")]
    pub affinities: Vec<Affinity>,
    #[serde(serialize_with = "or_null")]
    pub spreads: Vec<Spread>,
    #[serde(serialize_with = "or_null")]
    pub networks: Vec<Network>,
    #[serde(serialize_with = "or_null")]
    pub services: Vec<Service>,
    #[serde(serialize_with = "or_null")]
    pub volumes: BTreeMap<String, VolumeRequest>,
    pub ephemeral_disk: EphemeralDisk,
    pub restart_policy: RestartPolicy,
    pub reschedule_policy: Option<ReschedulePolicy>,
    pub update: Option<Update>,
    pub migrate: Option<Migrate>,
    /// On releases where the three older fields below work, admission also folds them into this.
    pub disconnect: Option<Disconnect>,
    pub max_client_disconnect: Option<Dur>,
    pub stop_after_client_disconnect: Option<Dur>,
    pub prevent_reschedule_on_lost: bool,
    pub shutdown_delay: Option<Dur>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_run_duration: Option<Dur>,
    pub scaling: Option<Scaling>,
    pub consul: Opaque,
    #[serde(serialize_with = "or_null")]
    pub meta: Meta,
}

impl Group {
    pub fn task(&self, name: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.name == name)
    }

    /// The update policy, if it calls for deployments.
    pub fn rolling_update(&self) -> Option<&Update> {
        self.update.as_ref().filter(|update| update.max_parallel > 0)
    }

    /// How long an allocation may be `unknown`, if at all.
    pub fn lost_after(&self) -> Option<Dur> {
        self.disconnect.as_ref().map(|disconnect| disconnect.lost_after).filter(|after| after.is_positive())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct EphemeralDisk {
    #[serde(rename = "SizeMB")]
    pub size_mb: i64,
    pub sticky: bool,
    pub migrate: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct RestartPolicy {
    pub attempts: i64,
    pub interval: Dur,
    pub delay: Dur,
    /// `fail` or `delay`.
    pub mode: String,
    pub render_templates: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ReschedulePolicy {
    pub attempts: i64,
    pub interval: Dur,
    pub delay: Dur,
    /// `constant`, `exponential` or `fibonacci`.
    pub delay_function: String,
    pub max_delay: Dur,
    pub unlimited: bool,
}

impl ReschedulePolicy {
    pub fn is_enabled(&self) -> bool {
        self.unlimited || self.attempts > 0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Migrate {
    pub max_parallel: u32,
    /// `checks` or `task_states`.
    pub health_check: String,
    pub min_healthy_time: Dur,
    pub healthy_deadline: Dur,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Disconnect {
    pub lost_after: Dur,
    pub stop_on_client_after: Option<Dur>,
    pub replace: bool,
    /// `best_score`, `longest_running`, `keep_original` or `keep_replacement`.
    pub reconcile: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Scaling {
    pub enabled: bool,
    pub min: i64,
    pub max: i64,
    #[serde(rename = "Type")]
    pub kind: String,
    pub target: Meta,
    pub policy: Opaque,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Network {
    /// Empty acts as `host`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub mode: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub hostname: String,
    #[serde(rename = "MBits", skip_serializing_if = "is_zero")]
    pub mbits: i64,
    #[serde(rename = "DNS", skip_serializing_if = "Opaque::is_null")]
    pub dns: Opaque,
    #[serde(rename = "CNI", skip_serializing_if = "Opaque::is_null")]
    pub cni: Opaque,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reserved_ports: Vec<Port>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dynamic_ports: Vec<Port>,
}

impl Network {
    pub fn mode(&self) -> &str {
        if self.mode.is_empty() { "host" } else { &self.mode }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Port {
    pub label: String,
    /// The static number; 0 for a dynamic port.
    #[serde(skip_serializing_if = "is_zero")]
    pub value: u16,
    #[serde(skip_serializing_if = "is_zero")]
    pub to: i32,
    pub host_network: String,
    #[serde(skip_serializing_if = "is_zero")]
    pub ignore_collision: bool,
}

fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct VolumeRequest {
    pub name: String,
    /// `host` or `csi`.
    #[serde(rename = "Type")]
    pub kind: String,
    pub source: String,
    pub read_only: bool,
    pub sticky: bool,
    pub per_alloc: bool,
    pub access_mode: String,
    pub attachment_mode: String,
    pub mount_options: Opaque,
}

impl VolumeRequest {
    pub fn is_host(&self) -> bool {
        self.kind == "host"
    }

    /// The volume that the allocation with this index asks for.
    pub fn source_for(&self, index: u32) -> std::borrow::Cow<'_, str> {
        if self.per_alloc { format!("{}[{index}]", self.source).into() } else { self.source.as_str().into() }
    }
}
