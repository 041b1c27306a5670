//! The job as stored: every default filled in, and valid. It serialises as Nomad's API JSON.
//!
//! Blocks that the simulator only compares and shows are kept as [`Opaque`] JSON.

mod group;
mod service;
mod task;

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

pub use group::*;
pub use service::*;
pub use task::*;

use crate::words::words;
use crate::{Dur, SimTime};

/// Part of a job in Nomad's API JSON. `Null` when absent.
pub type Opaque = serde_json::Value;

pub type Meta = BTreeMap<String, String>;

/// What begins the digest that `import` puts in place of a value. 32 hexadecimal digits follow.
pub const DIGEST_MARK: &str = "digest:";

pub fn holds_digest(text: &str) -> bool {
    let is_hash = |rest: &str| rest.as_bytes().get(..32).is_some_and(|hash| hash.iter().all(u8::is_ascii_hexdigit));
    text.split(DIGEST_MARK).skip(1).any(is_hash)
}

/// Nomad writes an empty list or map as `null`.
pub(crate) fn or_null<T: Serialize + Default + PartialEq, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    if *value == T::default() { to.serialize_none() } else { value.serialize(to) }
}

words! {
    #[derive(Default)]
    JobType { #[default] Service = "service", Batch = "batch", System = "system", Sysbatch = "sysbatch" }
}

impl JobType {
    /// Its main tasks are meant to end.
    pub fn is_batch(self) -> bool {
        matches!(self, JobType::Batch | JobType::Sysbatch)
    }

    /// It runs once on every node.
    pub fn is_per_node(self) -> bool {
        matches!(self, JobType::System | JobType::Sysbatch)
    }
}

words! {
    #[derive(Default)]
    JobStatus { #[default] Pending = "pending", Running = "running", Dead = "dead" }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Job {
    #[serde(rename = "ID")]
    pub id: String,
    pub name: String,
    pub namespace: String,
    pub region: String,
    #[serde(rename = "ParentID")]
    pub parent_id: String,
    #[serde(rename = "Type")]
    pub kind: JobType,
    pub priority: i32,
    pub all_at_once: bool,
    pub datacenters: Vec<String>,
    pub node_pool: String,
    #[serde(serialize_with = "or_null")]
    pub constraints: Vec<Constraint>,
    #[serde(serialize_with = "or_null")]
    pub affinities: Vec<Affinity>,
    #[serde(serialize_with = "or_null")]
    pub spreads: Vec<Spread>,
    pub task_groups: Vec<Group>,
    /// Only `stagger` and `max_parallel` are kept at this level.
    pub update: Update,
    pub periodic: Option<Periodic>,
    pub parameterized_job: Option<Parameterized>,
    pub multiregion: Opaque,
    #[serde(serialize_with = "or_null")]
    pub meta: Meta,
    #[serde(rename = "UI")]
    pub ui: Opaque,
    pub consul_namespace: String,
    pub vault_namespace: String,
    pub dispatched: bool,
    pub dispatch_idempotency_token: String,
    /// In base64.
    pub payload: Option<String>,
    pub stop: bool,

    // The servers set the rest. None of it is part of the specification.
    #[serde(rename = "NomadTokenID")]
    pub nomad_token_id: String,
    pub status: JobStatus,
    pub status_description: String,
    pub stable: bool,
    pub version: u64,
    pub version_tag: Option<VersionTag>,
    pub submit_time: SimTime,
    pub create_index: u64,
    pub modify_index: u64,
    pub job_modify_index: u64,
}

impl Job {
    pub fn group(&self, name: &str) -> Option<&Group> {
        self.task_groups.iter().find(|group| group.name == name)
    }

    pub fn is_parameterized(&self) -> bool {
        self.parameterized_job.is_some() && !self.dispatched
    }

    /// It launches other jobs and is never scheduled itself.
    pub fn is_parent(&self) -> bool {
        self.periodic.is_some() || self.is_parameterized()
    }

    /// Whether registering `other` over this job would make no new version.
    pub fn has_same_spec(&self, other: &Job) -> bool {
        let aligned = Job {
            nomad_token_id: self.nomad_token_id.clone(),
            status: self.status,
            status_description: self.status_description.clone(),
            stable: self.stable,
            version: self.version,
            version_tag: self.version_tag.clone(),
            submit_time: self.submit_time,
            create_index: self.create_index,
            modify_index: self.modify_index,
            job_modify_index: self.job_modify_index,
            ..other.clone()
        };
        *self == aligned
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct VersionTag {
    pub name: String,
    pub description: String,
    pub tagged_time: SimTime,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Constraint {
    pub l_target: String,
    pub r_target: String,
    pub operand: String,
    #[serde(skip)]
    pub implied_by: ImpliedBy,
}

impl Constraint {
    pub fn new(l_target: &str, operand: &str, r_target: &str) -> Constraint {
        let (l_target, operand, r_target) = (l_target.to_owned(), operand.to_owned(), r_target.to_owned());
        Constraint { l_target, r_target, operand, implied_by: ImpliedBy(None) }
    }
}

/// Why admission added a constraint, if it did. It is no part of the specification, so any two are equal.
#[derive(Clone, Debug, Default)]
pub struct ImpliedBy(pub Option<std::sync::Arc<Implication>>);

impl PartialEq for ImpliedBy {
    fn eq(&self, _: &ImpliedBy) -> bool {
        true
    }
}

#[derive(Debug)]
pub struct Implication {
    /// The block or attribute that called for the constraint.
    pub path: crate::path::Path,
    /// A clause, such as "a service whose provider is consul needs Consul on the node".
    pub reason: &'static str,
}

impl std::fmt::Display for Constraint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} {}", self.l_target, self.operand, self.r_target)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Affinity {
    pub l_target: String,
    pub r_target: String,
    pub operand: String,
    pub weight: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Spread {
    pub attribute: String,
    pub weight: i32,
    #[serde(serialize_with = "or_null")]
    pub spread_target: Vec<SpreadTarget>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct SpreadTarget {
    pub value: String,
    pub percent: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Update {
    pub stagger: Dur,
    pub max_parallel: u32,
    /// `checks`, `task_states` or `manual`.
    pub health_check: String,
    pub min_healthy_time: Dur,
    pub healthy_deadline: Dur,
    pub progress_deadline: Dur,
    pub auto_revert: bool,
    pub auto_promote: bool,
    pub canary: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Periodic {
    pub enabled: bool,
    pub spec: String,
    #[serde(serialize_with = "or_null")]
    pub specs: Vec<String>,
    pub spec_type: String,
    pub prohibit_overlap: bool,
    pub time_zone: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Parameterized {
    /// `optional`, `required` or `forbidden`.
    pub payload: String,
    #[serde(serialize_with = "or_null")]
    pub meta_required: Vec<String>,
    #[serde(serialize_with = "or_null")]
    pub meta_optional: Vec<String>,
}
