//! An evaluation: a request to compare one job with the cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::job::JobType;
use crate::metrics::Failure;
use crate::words::words;
use crate::{AllocId, DeploymentId, EvalId, JobId, NodeId, SimTime, Stamp, State};

words! {
    EvalStatus {
        Pending = "pending",
        Blocked = "blocked",
        Complete = "complete",
        Failed = "failed",
        Canceled = "canceled",
    }
}

impl EvalStatus {
    pub fn is_open(self) -> bool {
        matches!(self, EvalStatus::Pending | EvalStatus::Blocked)
    }
}

words! {
    Trigger {
        JobRegister = "job-register",
        JobDeregister = "job-deregister",
        JobScaling = "job-scaling",
        PeriodicJob = "periodic-job",
        DeploymentWatcher = "deployment-watcher",
        AllocFailure = "alloc-failure",
        AllocReschedule = "alloc-reschedule",
        AllocStop = "alloc-stop",
        NodeDrain = "node-drain",
        NodeUpdate = "node-update",
        Reconnect = "reconnect",
        MaxDisconnectTimeout = "max-disconnect-timeout",
        QueuedAllocs = "queued-allocs",
        Preemption = "preemption",
        MaxPlanAttempts = "max-plan-attempts",
        FailedFollowUp = "failed-follow-up",
        RollingUpdate = "rolling-update",
    }
}

#[derive(Clone, Debug)]
pub struct Eval {
    pub id: EvalId,
    pub job: JobId,
    pub job_modify_index: u64,
    pub kind: JobType,
    pub priority: i32,
    pub trigger: Trigger,
    pub status: EvalStatus,
    pub description: String,
    pub wait_until: Option<SimTime>,
    pub node: Option<NodeId>,
    pub deployment: Option<DeploymentId>,
    pub previous: Option<EvalId>,
    pub next: Option<EvalId>,
    pub blocked: Option<EvalId>,
    pub failures: Vec<Failure>,
    /// By group, how many placements it could not make.
    pub queued: BTreeMap<String, u32>,
    pub annotations: Option<Arc<Annotations>>,
    /// For a blocked evaluation: the computed classes whose changes do not wake it, sorted.
    /// `None` if a constraint escapes, so that every change does.
    pub ineligible_classes: Option<Arc<[u32]>>,
    /// How many allocations name it and are not terminal. The state keeps count.
    pub live_allocs: u32,
    pub stamp: Stamp,
}

impl Eval {
    /// A pending evaluation that has yet to be stored, under the next id.
    pub fn new(state: &State, job_id: JobId, trigger: Trigger) -> Eval {
        let job = state.job(job_id);
        Eval {
            id: state.evals().next_id(),
            job: job_id,
            job_modify_index: job.map_or(0, |job| job.job_modify_index),
            kind: job.map_or(JobType::Service, |job| job.kind),
            priority: job.map_or(50, |job| job.priority),
            trigger,
            status: EvalStatus::Pending,
            description: String::new(),
            wait_until: None,
            node: None,
            deployment: None,
            previous: None,
            next: None,
            blocked: None,
            failures: Vec::new(),
            queued: BTreeMap::new(),
            annotations: None,
            ineligible_classes: None,
            live_allocs: 0,
            stamp: Stamp::default(),
        }
    }
}

/// What a plan does, in numbers.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    pub updates: BTreeMap<String, DesiredUpdates>,
    pub preempted: Vec<AllocId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct DesiredUpdates {
    pub ignore: u32,
    pub place: u32,
    pub migrate: u32,
    pub stop: u32,
    pub in_place_update: u32,
    pub destructive_update: u32,
    pub canary: u32,
    pub preemptions: u32,
    pub disconnect: u32,
    pub reconnect: u32,
    pub reschedule_now: u32,
    pub reschedule_later: u32,
}
