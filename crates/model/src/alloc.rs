//! An allocation, as the servers hold it.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;

use crate::job::{Group, Hook, Job};
use crate::metrics::Metrics;
use crate::node::Amount;
use crate::task_state::{EventKind, TaskPhase, TaskState};
use crate::words::words;
use crate::{AllocId, DeploymentId, Dur, EvalId, JobId, NodeId, SimTime, Stamp, State};

words! {
    DesiredStatus { Run = "run", Stop = "stop", Evict = "evict" }
}

words! {
    ClientStatus {
        Pending = "pending",
        Running = "running",
        Complete = "complete",
        Failed = "failed",
        Lost = "lost",
        Unknown = "unknown",
    }
}

impl ClientStatus {
    pub fn is_finished(self) -> bool {
        matches!(self, ClientStatus::Complete | ClientStatus::Failed | ClientStatus::Lost)
    }
}

words! {
    /// An allocation's `DesiredDescription`.
    StopReason {
        Unstated = "",
        NotNeeded = "alloc not needed due to job update",
        Updating = "alloc is being updated due to job update",
        Migrating = "alloc is being migrated",
        NodeTainted = "alloc not needed as node is tainted",
        Lost = "alloc is lost since its node is down",
        Rescheduled = "alloc was rescheduled because it failed",
        Reconnected = "alloc not needed due to disconnected client reconnect",
        Preempted = "Preempted by alloc ID",
    }
}

#[derive(Clone, Debug)]
pub struct Alloc {
    pub id: AllocId,
    pub job_id: JobId,
    /// The version of the job that it runs.
    pub job: Arc<Job>,
    /// Its group's position in that version.
    pub group_position: u32,
    /// Its group's position in [`JobEntry::groups`](crate::state::JobEntry), which is the same in every version.
    pub slot: u32,
    /// The number in its name.
    pub index: u32,
    pub node: NodeId,
    pub eval: EvalId,
    pub deployment: Option<DeploymentId>,
    pub previous: Option<AllocId>,
    pub next: Option<AllocId>,
    pub desired: DesiredStatus,
    pub stop_reason: StopReason,
    pub marks: Marks,
    pub client: ClientStatus,
    pub canary: bool,
    pub health: Option<Health>,
    /// In the order of `resources.tasks`. Empty until the client reports.
    pub tasks: Arc<[TaskState]>,
    pub resources: Granted,
    pub metrics: Metrics,
    pub disruptions: Option<Box<Disruptions>>,
    pub stamp: Stamp,
    /// The last change that the servers made, as opposed to one that the client reported.
    pub alloc_modify_index: u64,
}

/// What an allocation has in common with those that replace it: its group, and its index or its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seat(u32, u32, Option<NodeId>);

impl Alloc {
    pub fn seat(&self) -> Seat {
        Seat(self.slot, self.index, self.job.kind.is_per_node().then_some(self.node))
    }

    /// It is batch work that was stopped or lost before it was done. Nomad calls stopped work `complete` too.
    pub fn is_killed_work(&self) -> bool {
        let was_cut_short = |(grant, task): (&TaskGrant, &TaskState)| {
            let has = |is_it: fn(&EventKind) -> bool| task.events.iter().any(|event| is_it(&event.kind));
            grant.hook.is_none()
                && has(|kind| matches!(kind, EventKind::Killing(_)))
                && !has(|kind| matches!(kind, EventKind::LeaderDead))
        };
        match self.client {
            _ if !self.job.kind.is_batch() => false,
            ClientStatus::Failed => false,
            ClientStatus::Lost => true,
            ClientStatus::Complete => self.resources.tasks.iter().zip(self.tasks.iter()).any(was_cut_short),
            ClientStatus::Pending | ClientStatus::Running | ClientStatus::Unknown => self.is_stopped(),
        }
    }

    pub fn group(&self) -> &Group {
        &self.job.task_groups[self.group_position as usize]
    }

    /// `web.app[0]`.
    pub fn name(&self) -> String {
        let job = if self.job.kind.is_per_node() { &self.job.name } else { &self.job.id };
        format!("{job}.{}[{}]", self.group().name, self.index)
    }

    /// The number in such a name.
    pub fn index_in(name: &str) -> Option<u32> {
        name.strip_suffix(']')?.rsplit_once('[')?.1.parse().ok()
    }

    pub fn desired_description(&self, state: &State) -> Cow<'static, str> {
        match self.disruptions().preempted_by {
            Some(by) if self.stop_reason == StopReason::Preempted => {
                format!("{} {}", self.stop_reason, state.uuid(by)).into()
            }
            _ => self.stop_reason.as_str().into(),
        }
    }

    pub fn client_description(&self) -> &'static str {
        let has = |phase| self.tasks.iter().any(|task| task.phase == phase);
        match self.client {
            ClientStatus::Unknown => "alloc is unknown since its node is disconnected",
            _ if self.tasks.is_empty() => "",
            _ if self.tasks.iter().any(|task| task.failed) => "Failed tasks",
            _ if has(TaskPhase::Running) => "Tasks are running",
            _ if has(TaskPhase::Pending) => "No tasks have started",
            _ => "All tasks have completed",
        }
    }

    /// The servers want it gone.
    pub fn is_stopped(&self) -> bool {
        self.desired != DesiredStatus::Run
    }

    pub fn is_finished(&self) -> bool {
        self.client.is_finished()
    }

    pub fn is_terminal(&self) -> bool {
        self.is_stopped() || self.is_finished()
    }

    /// It is live, and no drain or operator has marked it to move.
    pub fn is_staying(&self) -> bool {
        !self.is_terminal() && !self.marks.migrate
    }

    /// It was found unhealthy because time ran out, rather than for a task that failed or was restarted.
    pub fn missed_healthy_deadline(&self) -> bool {
        match self.health.as_ref().map(|health| &health.cause) {
            Some(HealthCause::CheckNotPassing { .. }) => true,
            Some(&HealthCause::TaskNotReady { task }) => {
                self.tasks.get(task as usize).is_some_and(|state| !state.failed && state.restarts == 0)
            }
            _ => false,
        }
    }

    pub fn is_healthy(&self) -> Option<bool> {
        self.health.as_ref().map(|health| health.is_healthy)
    }

    /// Each task's name and last reported state.
    pub fn task_states(&self) -> impl Iterator<Item = (&str, &TaskState)> + Clone {
        self.resources.tasks.iter().map(|task| &*task.name).zip(self.tasks.iter())
    }

    pub fn disruptions(&self) -> &Disruptions {
        static NONE: Disruptions = Disruptions::NONE;
        self.disruptions.as_deref().unwrap_or(&NONE)
    }

    pub fn disruptions_mut(&mut self) -> &mut Disruptions {
        self.disruptions.get_or_insert_with(|| Box::new(Disruptions::NONE))
    }
}

/// The `DesiredTransition`. A mark stays once set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub migrate: bool,
    pub reschedule: bool,
    pub force_reschedule: bool,
    pub no_shutdown_delay: bool,
    pub migrate_disable_placement: bool,
}

/// What only some allocations meet: rescheduling, preemption and disconnection.
#[derive(Clone, Debug)]
pub struct Disruptions {
    /// The reschedules that led to this allocation, oldest first.
    pub reschedules: Vec<Reschedule>,
    /// Its replacement was due and found no node.
    pub found_no_replacement: bool,
    /// The version that the job had then. Nomad rewrites the allocation as of that version, so no update is owed to it.
    pub unreplaced_at_version: Option<u64>,
    pub followup_eval: Option<EvalId>,
    pub preempted: Vec<AllocId>,
    pub preempted_by: Option<AllocId>,
    /// Set while it is `unknown`, and until an evaluation has seen it reconnect.
    pub disconnected_at: Option<SimTime>,
    /// When an operator stopped a batch allocation, which counts as its failure.
    pub stopped_at: Option<SimTime>,
}

impl Disruptions {
    const NONE: Disruptions = Disruptions {
        reschedules: Vec::new(),
        found_no_replacement: false,
        unreplaced_at_version: None,
        followup_eval: None,
        preempted: Vec::new(),
        preempted_by: None,
        disconnected_at: None,
        stopped_at: None,
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Reschedule {
    pub at: SimTime,
    pub previous: AllocId,
    pub previous_node: NodeId,
    pub delay: Dur,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub is_healthy: bool,
    pub at: SimTime,
    pub cause: HealthCause,
}

/// What decided a health verdict. A task is named by its position in `resources.tasks`.
#[derive(Clone, Debug, PartialEq)]
pub enum HealthCause {
    /// Every task ran for `min_healthy_time`. This one started last.
    TasksRan {
        task: u32,
    },
    /// The tasks ran, and then the checks had passed for `min_healthy_time` too.
    ChecksPassed,
    TaskFailed {
        task: u32,
    },
    /// A task that must keep running ended.
    TaskEnded {
        task: u32,
    },
    /// The allocation was stopped before its verdict.
    Stopped,
    /// At `healthy_deadline` this task was not running, or had not run for long enough.
    TaskNotReady {
        task: u32,
    },
    /// At `healthy_deadline` this check was not passing, or had not passed for long enough.
    CheckNotPassing {
        check: Arc<String>,
    },
    /// It was set through the API, or imported.
    Given,
}

/// What an allocation holds on its node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Granted {
    /// What counts against the node, which is less than the sum of tasks that never run together.
    pub demand: Amount,
    pub tasks: Arc<[TaskGrant]>,
    pub ports: Box<[GrantedPort]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskGrant {
    pub name: String,
    pub hook: Option<Hook>,
    pub is_sidecar: bool,
    pub cpu: i64,
    pub memory_mb: i64,
    pub memory_max_mb: i64,
    pub cores: Vec<u16>,
    pub devices: Vec<DeviceGrant>,
    /// The bandwidth of a `network` block inside the task.
    pub mbits: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeviceGrant {
    pub vendor: String,
    pub kind: String,
    pub model: String,
    pub ids: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GrantedPort {
    pub label: Arc<str>,
    pub address: IpAddr,
    pub value: u16,
    pub to: i32,
    pub is_static: bool,
    /// The position of the task whose own `network` block asked for it.
    pub task: Option<u16>,
}
