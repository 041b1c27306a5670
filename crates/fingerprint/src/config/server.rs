//! What a config says about the servers' scheduling.

use sandtable_model::{Algorithm, Dur, Preemption, SchedulerConfig, ServerConfig};

use super::{AgentConfig, Invalid, Settings};
use crate::StartupError;

/// Durations that load as any text, and that only a starting server reads.
const LATE_DURATIONS: &str = "node_gc_threshold job_gc_interval job_gc_threshold eval_gc_threshold batch_eval_gc_threshold deployment_gc_threshold";

impl AgentConfig {
    /// A setting that [`check_server`](Self::check_server) refuses keeps its default.
    pub fn server(&self) -> ServerConfig {
        let server = self.settings.block("server");
        let default = ServerConfig::default();
        let duration = |name, default| {
            server.text(name).and_then(|text| text.parse::<Dur>().ok()).filter(|d| d.is_positive()).unwrap_or(default)
        };
        let number = |name| server.integer(name).and_then(|value| i32::try_from(value).ok()).filter(|&value| value > 0);
        let heartbeats = server.text("max_heartbeats_per_second").and_then(|text| text.parse::<f64>().ok());
        ServerConfig {
            region: self.region().map_or(default.region, String::from),
            vault_enabled: self.settings.block("vault").flag("enabled"),
            scheduler: if server.has("default_scheduler_config") {
                scheduler(server.block("default_scheduler_config"))
            } else {
                default.scheduler
            },
            job_default_priority: number("job_default_priority").unwrap_or(default.job_default_priority),
            job_max_priority: number("job_max_priority").unwrap_or(default.job_max_priority),
            job_max_count: server.count("job_max_count").unwrap_or(default.job_max_count),
            job_tracked_versions: number("job_tracked_versions")
                .map_or(default.job_tracked_versions, i32::unsigned_abs),
            min_heartbeat_ttl: duration("min_heartbeat_ttl", default.min_heartbeat_ttl),
            heartbeat_grace: duration("heartbeat_grace", default.heartbeat_grace),
            max_heartbeats_per_second: heartbeats
                .filter(|&rate| rate > 0.0)
                .unwrap_or(default.max_heartbeats_per_second),
            node_gc_threshold: duration("node_gc_threshold", default.node_gc_threshold),
            job_gc_threshold: duration("job_gc_threshold", default.job_gc_threshold),
            job_gc_interval: duration("job_gc_interval", default.job_gc_interval),
            eval_gc_threshold: duration("eval_gc_threshold", default.eval_gc_threshold),
            batch_eval_gc_threshold: duration("batch_eval_gc_threshold", default.batch_eval_gc_threshold),
            deployment_gc_threshold: duration("deployment_gc_threshold", default.deployment_gc_threshold),
            enabled_schedulers: match server.count("num_schedulers") {
                Some(0) => Some(Vec::new()),
                _ => server.list("enabled_schedulers").filter(|list| !list.is_empty()).map(<[_]>::to_vec),
            },
        }
    }

    /// Whether a server would start on this config.
    pub fn check_server(&self) -> Result<(), StartupError> {
        self.validate_settings()?;
        let server = self.settings.block("server");
        let refuse = |name, message| Err(StartupError::Server(Invalid::new(format!("server.{name}"), message)));
        let max = server.count("job_max_priority").unwrap_or(100);
        for (name, low, high) in [("job_max_priority", 100, 32_766), ("job_default_priority", 50, max)] {
            if let Some(value) = server.count(name).filter(|value| !(low..=high).contains(value)) {
                return refuse(name, format!("{name} cannot be {value}. Must be between {low} and {high}"));
            }
        }
        for name in LATE_DURATIONS.split(' ') {
            if let Some(Err(error)) = server.text(name).map(str::parse::<Dur>) {
                return refuse(name, error.to_string());
            }
        }
        Ok(())
    }
}

/// The block replaces the built-in config whole, so what it leaves out is off.
fn scheduler(block: &Settings) -> SchedulerConfig {
    let preemption = block.block("preemption_config");
    let limit = block.integer("node_limit_for_feasibility_checks").and_then(|limit| u32::try_from(limit).ok());
    SchedulerConfig {
        scheduler_algorithm: match block.text("scheduler_algorithm") {
            Some("spread") => Algorithm::Spread,
            _ => Algorithm::Binpack,
        },
        preemption_config: Preemption {
            system_scheduler_enabled: preemption.flag("system_scheduler_enabled"),
            sys_batch_scheduler_enabled: preemption.flag("sysbatch_scheduler_enabled"),
            batch_scheduler_enabled: preemption.flag("batch_scheduler_enabled"),
            service_scheduler_enabled: preemption.flag("service_scheduler_enabled"),
        },
        memory_oversubscription_enabled: block.flag("memory_oversubscription_enabled"),
        reject_job_registration: block.flag("reject_job_registration"),
        pause_eval_broker: block.flag("pause_eval_broker"),
        node_limit_for_feasibility_checks: limit.unwrap_or(0),
        ..SchedulerConfig::default()
    }
}
