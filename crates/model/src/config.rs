//! The servers' settings.

use serde::{Deserialize, Serialize};

use crate::Dur;

/// What a server's agent config says about scheduling.
#[derive(Clone, Debug, PartialEq)]
pub struct ServerConfig {
    pub region: String,
    pub vault_enabled: bool,
    pub scheduler: SchedulerConfig,
    pub job_default_priority: i32,
    pub job_max_priority: i32,
    /// 0 is no limit.
    pub job_max_count: i64,
    pub job_tracked_versions: u32,
    pub min_heartbeat_ttl: Dur,
    pub heartbeat_grace: Dur,
    pub max_heartbeats_per_second: f64,
    pub node_gc_threshold: Dur,
    pub job_gc_threshold: Dur,
    pub job_gc_interval: Dur,
    pub eval_gc_threshold: Dur,
    pub batch_eval_gc_threshold: Dur,
    pub deployment_gc_threshold: Dur,
    /// The job types whose evaluations are processed: `None` for all, empty with `num_schedulers = 0`.
    pub enabled_schedulers: Option<Vec<String>>,
}

impl Default for ServerConfig {
    fn default() -> ServerConfig {
        ServerConfig {
            region: "global".to_owned(),
            vault_enabled: false,
            scheduler: SchedulerConfig::default(),
            job_default_priority: 50,
            job_max_priority: 100,
            job_max_count: 50_000,
            job_tracked_versions: 6,
            min_heartbeat_ttl: Dur::secs(10),
            heartbeat_grace: Dur::secs(10),
            max_heartbeats_per_second: 50.0,
            node_gc_threshold: Dur::hours(24),
            job_gc_threshold: Dur::hours(4),
            job_gc_interval: Dur::minutes(5),
            eval_gc_threshold: Dur::hours(1),
            batch_eval_gc_threshold: Dur::hours(24),
            deployment_gc_threshold: Dur::hours(1),
            enabled_schedulers: None,
        }
    }
}

/// What `operator scheduler set-config` changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct SchedulerConfig {
    pub scheduler_algorithm: Algorithm,
    pub preemption_config: Preemption,
    pub memory_oversubscription_enabled: bool,
    pub reject_job_registration: bool,
    pub pause_eval_broker: bool,
    /// The sample's size under an affinity or a spread; 0 means 100.
    #[serde(skip_serializing_if = "is_unset")]
    pub node_limit_for_feasibility_checks: u32,
    pub create_index: u64,
    pub modify_index: u64,
}

fn is_unset(limit: &u32) -> bool {
    *limit == 0
}

impl Default for SchedulerConfig {
    fn default() -> SchedulerConfig {
        SchedulerConfig {
            scheduler_algorithm: Algorithm::Binpack,
            preemption_config: Preemption { system_scheduler_enabled: true, ..Preemption::default() },
            memory_oversubscription_enabled: false,
            reject_job_registration: false,
            pause_eval_broker: false,
            node_limit_for_feasibility_checks: 0,
            create_index: 0,
            modify_index: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    #[serde(alias = "")]
    Binpack,
    Spread,
}

/// Which job types may preempt. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Preemption {
    pub system_scheduler_enabled: bool,
    pub sys_batch_scheduler_enabled: bool,
    pub batch_scheduler_enabled: bool,
    pub service_scheduler_enabled: bool,
}
