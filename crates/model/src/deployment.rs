//! A deployment: the rollout of one version of a job.

use crate::job::{Job, Update};
use crate::words::words;
use crate::{AllocId, DeploymentId, Dur, JobId, SimTime, Stamp};

words! {
    DeploymentStatus {
        Running = "running",
        Paused = "paused",
        Successful = "successful",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

words! {
    /// A deployment's `StatusDescription`, which also fixes its status.
    Progress {
        Running = "Deployment is running",
        AwaitingPromotion = "Deployment is running but requires manual promotion",
        AwaitingAutoPromotion = "Deployment is running pending automatic promotion",
        Paused = "Deployment is paused",
        Successful = "Deployment completed successfully",
        JobStopped = "Cancelled because job is stopped",
        Superseded = "Cancelled due to newer version of job",
        Unhealthy = "Failed due to unhealthy allocations",
        DeadlinePassed = "Failed due to progress deadline",
        FailedByOperator = "Deployment marked as failed",
    }
}

/// What `auto_revert` did about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revert {
    To(u64),
    NoStableVersion,
    SameSpecAs(u64),
}

#[derive(Clone, Debug)]
pub struct Deployment {
    pub id: DeploymentId,
    pub job: JobId,
    pub job_version: u64,
    pub job_create_index: u64,
    pub job_modify_index: u64,
    pub priority: i32,
    pub progress: Progress,
    pub revert: Option<Revert>,
    /// Sorted by slot.
    pub groups: Vec<GroupRollout>,
    /// Every value that `progress` has taken, and when.
    pub history: Vec<(SimTime, Progress)>,
    pub stamp: Stamp,
}

impl Deployment {
    pub fn new(id: DeploymentId, job_id: JobId, job: &Job) -> Deployment {
        Deployment {
            id,
            job: job_id,
            job_version: job.version,
            job_create_index: job.create_index,
            job_modify_index: job.job_modify_index,
            priority: job.priority,
            progress: Progress::Running,
            revert: None,
            groups: Vec::new(),
            history: Vec::new(),
            stamp: Stamp::default(),
        }
    }

    pub fn status(&self) -> DeploymentStatus {
        match self.progress {
            Progress::Running | Progress::AwaitingPromotion | Progress::AwaitingAutoPromotion => {
                DeploymentStatus::Running
            }
            Progress::Paused => DeploymentStatus::Paused,
            Progress::Successful => DeploymentStatus::Successful,
            Progress::JobStopped | Progress::Superseded => DeploymentStatus::Cancelled,
            Progress::Unhealthy | Progress::DeadlinePassed | Progress::FailedByOperator => DeploymentStatus::Failed,
        }
    }

    pub fn is_active(&self) -> bool {
        matches!(self.status(), DeploymentStatus::Running | DeploymentStatus::Paused)
    }

    pub fn ended_at(&self) -> Option<SimTime> {
        if self.is_active() { None } else { self.history.last().map(|(at, _)| *at) }
    }

    pub fn has_failed(&self) -> bool {
        self.status() == DeploymentStatus::Failed
    }

    pub fn description(&self) -> String {
        let progress = self.progress;
        match self.revert {
            None => progress.to_string(),
            Some(Revert::To(version)) => format!("{progress} - rolling back to job version {version}"),
            Some(Revert::NoStableVersion) => format!("{progress} - no stable job version to auto revert to"),
            Some(Revert::SameSpecAs(version)) => format!(
                "{progress} - not rolling back to stable job version {version} as current job has same specification"
            ),
        }
    }

    pub fn is_of(&self, job: &Job) -> bool {
        self.job_version == job.version && self.job_create_index == job.create_index
    }

    pub fn group(&self, slot: u32) -> Option<&GroupRollout> {
        self.groups.binary_search_by_key(&slot, |group| group.slot).ok().map(|position| &self.groups[position])
    }

    pub fn group_mut(&mut self, slot: u32) -> Option<&mut GroupRollout> {
        self.groups.binary_search_by_key(&slot, |group| group.slot).ok().map(|position| &mut self.groups[position])
    }

    pub fn add_group(&mut self, group: GroupRollout) {
        self.groups.insert(self.groups.partition_point(|other| other.slot < group.slot), group);
    }

    /// The description of a running deployment with these groups.
    pub fn running_progress(&self) -> Progress {
        let with_canaries = || self.groups.iter().filter(|group| group.desired_canaries > 0);
        if !self.groups.iter().any(GroupRollout::awaits_promotion) {
            Progress::Running
        } else if with_canaries().all(|group| group.auto_promote) {
            Progress::AwaitingAutoPromotion
        } else {
            Progress::AwaitingPromotion
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct GroupRollout {
    pub name: String,
    pub slot: u32,
    pub auto_revert: bool,
    pub auto_promote: bool,
    pub progress_deadline: Dur,
    pub require_progress_by: Option<SimTime>,
    pub promoted_at: Option<SimTime>,
    pub desired_total: u32,
    pub desired_canaries: u32,
    pub placed_canaries: Vec<AllocId>,
    pub placed: u32,
    pub healthy: u32,
    pub unhealthy: u32,
}

impl GroupRollout {
    pub fn new(name: &str, slot: u32, update: &Update) -> GroupRollout {
        GroupRollout {
            name: name.to_owned(),
            slot,
            auto_revert: update.auto_revert,
            auto_promote: update.auto_promote,
            progress_deadline: update.progress_deadline,
            ..GroupRollout::default()
        }
    }

    pub fn is_promoted(&self) -> bool {
        self.promoted_at.is_some()
    }

    pub fn awaits_promotion(&self) -> bool {
        self.desired_canaries > 0 && !self.is_promoted()
    }

    /// It has fewer healthy allocations than its progress deadline asks for.
    pub fn is_short_of_healthy(&self) -> bool {
        self.healthy < if self.awaits_promotion() { self.desired_canaries } else { self.desired_total }
    }

    /// Its counters allow the deployment to succeed.
    pub fn is_complete(&self) -> bool {
        !self.awaits_promotion() && self.healthy >= self.desired_total.max(self.desired_canaries)
    }
}
