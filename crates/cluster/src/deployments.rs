//! The deployment watcher, and what operators ask of deployments.

use sandtable_model::alloc::{Alloc, Health, HealthCause};
use sandtable_model::deployment::{Deployment, DeploymentStatus, GroupRollout, Progress, Revert};
use sandtable_model::eval::{Eval, Trigger};
use sandtable_model::{AllocId, DeploymentId, Dur, EvalId, Quirk, SimTime};

use crate::timers::Timer;
use crate::{Cluster, Refusal};

/// From a health verdict to the evaluation that it causes.
const WATCHER_LATENCY: Dur = Dur::millis(1250);

/// What is kept for an active deployment.
#[derive(Clone, Default)]
pub(crate) struct Watcher {
    is_eval_set: bool,
    /// Unhealthy allocations that get the `Reschedule` mark with that evaluation.
    to_reschedule: Vec<AllocId>,
    /// When its progress timer fires.
    deadline: Option<SimTime>,
    /// A deadline has passed while healthy canaries waited. Any later failure is then blamed on it.
    has_outlived_deadline: bool,
}

/// The earliest progress deadline among the groups that are not done.
fn next_deadline(deployment: &Deployment) -> Option<SimTime> {
    deployment.groups.iter().filter(|group| !group.is_complete()).filter_map(|group| group.require_progress_by).min()
}

impl Cluster {
    fn active_deployment(&self, id: DeploymentId) -> Option<&Deployment> {
        self.state.deployments().get(id).map(|deployment| &**deployment).filter(|deployment| deployment.is_active())
    }

    /// Some running deployment will fail unless it progresses.
    pub(crate) fn has_open_deadline(&self) -> bool {
        let armed = self.watchers.iter().filter(|(_, watcher)| watcher.deadline.is_some());
        armed.filter_map(|(&id, _)| self.active_deployment(id)).any(|deployment| {
            deployment.status() == DeploymentStatus::Running
                && deployment.groups.iter().any(GroupRollout::is_short_of_healthy)
        })
    }

    pub(crate) fn end_deployment(&mut self, id: DeploymentId, progress: Progress) {
        self.watchers.remove(&id);
        self.state.update_deployment(id, |deployment| deployment.progress = progress);
        let deployment = &self.state.deployments()[id];
        if progress == Progress::Successful {
            self.state.update_version(deployment.job, deployment.job_version, |job| job.stable = true);
        }
    }

    /// Makes sure that a timer is set for the next progress deadline.
    pub(crate) fn watch_progress(&mut self, id: DeploymentId) {
        let Some(due) = self.active_deployment(id).and_then(next_deadline).filter(|&due| due > self.now()) else {
            return;
        };
        let watcher = self.watchers.entry(id).or_default();
        if watcher.deadline.is_none_or(|set| due < set) {
            watcher.deadline = Some(due);
            self.timers.set(due, Timer::ProgressDeadline(id));
        }
    }

    pub(crate) fn check_progress(&mut self, id: DeploymentId) {
        let now = self.now();
        let Some(watcher) = self.watchers.get_mut(&id).filter(|watcher| watcher.deadline == Some(now)) else { return };
        watcher.deadline = None;
        let Some(deployment) = self.active_deployment(id).filter(|d| next_deadline(d).is_some_and(|due| due <= now))
        else {
            return self.watch_progress(id);
        };
        let (job, is_paused) = (deployment.job, deployment.status() == DeploymentStatus::Paused);
        match deployment.groups.iter().filter(|group| group.is_short_of_healthy()).map(|group| group.auto_revert).max()
        {
            Some(_) if is_paused && !self.meets(Quirk::PausedDeploymentFails, job) => {}
            Some(reverts) => drop(self.fail(id, Progress::DeadlinePassed, reverts)),
            None => self.watchers.entry(id).or_default().has_outlived_deadline = true,
        }
    }

    /// A group that is done is not watched. Once a replacement joins it, it is again, with the deadline that it had.
    pub(crate) fn reopen_deadline(&mut self, replacement: &Alloc) {
        let Some(deployment) = replacement.deployment.and_then(|id| self.active_deployment(id)) else { return };
        let is_overdue = |group: &GroupRollout| {
            group.is_complete() && group.require_progress_by.is_some_and(|due| due <= self.now())
        };
        if deployment.status() == DeploymentStatus::Running
            && deployment.group(replacement.slot).is_some_and(is_overdue)
        {
            self.after(Dur::ZERO, Timer::Overdue(deployment.id));
        }
    }

    /// One group's old deadline fails the deployment for any group that is short of healthy allocations.
    pub(crate) fn fail_if_short(&mut self, id: DeploymentId) {
        let groups = self.active_deployment(id).into_iter().flat_map(|deployment| &deployment.groups);
        if let Some(reverts) = groups.filter(|group| group.is_short_of_healthy()).map(|group| group.auto_revert).max() {
            self.fail(id, Progress::DeadlinePassed, reverts);
        }
    }

    pub(crate) fn react_to_verdict(&mut self, alloc_id: AllocId) {
        let alloc = &self.state.allocs()[alloc_id];
        let Some(deployment) = alloc.deployment.and_then(|id| self.active_deployment(id)) else { return };
        let (id, job, group) = (deployment.id, deployment.job, deployment.group(alloc.slot));
        let due = group.and_then(|group| group.require_progress_by);
        let may_promote = alloc.canary && deployment.running_progress() == Progress::AwaitingAutoPromotion;
        if let (Some(false), Some(group)) = (alloc.is_healthy(), group) {
            let (has_deadline, reverts) = (group.progress_deadline.is_positive(), group.auto_revert);
            let has_attempts = alloc.has_attempts_left(self.now());
            if !has_deadline || !has_attempts && !self.meets(Quirk::DeploymentFailsLate, job) {
                let is_late = self.watchers.get(&id).is_some_and(|watcher| watcher.has_outlived_deadline);
                self.fail(id, if is_late { Progress::DeadlinePassed } else { Progress::Unhealthy }, reverts);
                return;
            }
            self.watchers.entry(id).or_default().to_reschedule.push(alloc_id);
        } else if may_promote && self.is_ripe_for_promotion(deployment) {
            // Too few healthy canaries is no fault here. The next verdict tries again.
            self.try_promote(id, &[]).ok();
        }
        if !std::mem::replace(&mut self.watchers.entry(id).or_default().is_eval_set, true) {
            self.after(WATCHER_LATENCY, Timer::WatcherEval(id));
        }
        // Only this group's deadline has moved.
        let set = self.watchers.get(&id).and_then(|watcher| watcher.deadline);
        if due.is_some_and(|due| set.is_none_or(|set| due < set)) {
            self.watch_progress(id);
        }
    }

    /// `auto_promote` wants exactly as many healthy canaries as are desired, and counts those that have stopped. So it
    /// never comes once a healthy canary has been replaced.
    fn is_ripe_for_promotion(&self, deployment: &Deployment) -> bool {
        let is_healthy = |id: &&AllocId| self.state.allocs().get(**id).is_some_and(|it| it.is_healthy() == Some(true));
        deployment.groups.iter().filter(|group| group.awaits_promotion()).all(|group| {
            !group.is_short_of_healthy()
                && group.placed_canaries.iter().filter(is_healthy).count() == group.desired_canaries as usize
        })
    }

    pub(crate) fn evaluate_for_watcher(&mut self, id: DeploymentId) {
        let Some(watcher) = self.watchers.get_mut(&id) else { return };
        watcher.is_eval_set = false;
        self.state.begin("AllocationUpdateDesiredStatus");
        for alloc in std::mem::take(&mut watcher.to_reschedule) {
            if self.state.allocs().get(alloc).is_some() {
                self.state.update_alloc(alloc, |alloc| alloc.marks.reschedule = true);
            }
        }
        self.evaluate_deployment(id);
    }

    fn evaluate_deployment(&mut self, id: DeploymentId) -> EvalId {
        let job = self.state.deployments()[id].job;
        self.submit(Eval { deployment: Some(id), ..self.new_eval(job, Trigger::DeploymentWatcher) })
    }

    /// With `reverts`, the newest stable version is registered anew.
    fn fail(&mut self, id: DeploymentId, progress: Progress, reverts: bool) -> EvalId {
        self.note_abandoned(id);
        self.state.begin("DeploymentStatusUpdate");
        self.end_deployment(id, progress);
        let entry = self.state.job_entry(self.state.deployments()[id].job);
        let stable = entry.versions.iter().find(|job| job.stable).cloned();
        let revert = match stable {
            _ if !reverts => None,
            None => Some(Revert::NoStableVersion),
            Some(stable) if entry.job().is_some_and(|job| job.has_same_spec(&stable)) => {
                Some(Revert::SameSpecAs(stable.version))
            }
            Some(stable) => {
                self.add_version((*stable).clone());
                Some(Revert::To(stable.version))
            }
        };
        self.state.update_deployment(id, |deployment| deployment.revert = revert);
        self.evaluate_deployment(id)
    }

    fn require_active(&self, id: DeploymentId, verb: &str) -> Result<&Deployment, Refusal> {
        self.state.deployments().get(id).ok_or_else(|| Refusal::not_found("deployment not found"))?;
        self.active_deployment(id).ok_or_else(|| Refusal::failed(format!("can't {verb} terminal deployment")))
    }

    /// Promotes the canaries of these groups, or of all if none is named.
    pub fn promote_deployment(&mut self, id: DeploymentId, groups: &[String]) -> Result<EvalId, Refusal> {
        self.try_promote(id, groups).inspect(|_| self.run_evals())
    }

    fn try_promote(&mut self, id: DeploymentId, names: &[String]) -> Result<EvalId, Refusal> {
        let deployment = self.require_active(id, "promote")?;
        let is_chosen = |group: &GroupRollout| names.is_empty() || names.contains(&group.name);
        let is_fit = |id: &&AllocId| {
            self.state.allocs().get(**id).is_some_and(|alloc| !alloc.is_terminal() && alloc.is_healthy() == Some(true))
        };
        let (mut canaries, mut errors) = (Vec::<AllocId>::new(), Vec::new());
        for group in deployment.groups.iter().filter(|group| is_chosen(group)) {
            let healthy = group.placed_canaries.iter().filter(is_fit);
            if (healthy.clone().count() as u32) < group.desired_canaries {
                let (name, have, need) = (&group.name, healthy.clone().count(), group.desired_canaries);
                errors.push(format!("Task group {name:?} has {have}/{need} healthy allocations"));
            }
            canaries.extend(healthy);
        }
        Refusal::unless_empty(errors)?;
        let now = self.now();
        self.state.begin("DeploymentPromotion");
        self.state.update_deployment(id, |deployment| {
            for group in deployment.groups.iter_mut().filter(|group| is_chosen(group)) {
                group.promoted_at.get_or_insert(now);
                group.require_progress_by = group.require_progress_by.map(|_| now + group.progress_deadline);
            }
            if deployment.status() == DeploymentStatus::Running && deployment.running_progress() == Progress::Running {
                deployment.progress = Progress::Running;
            }
        });
        for canary in canaries {
            self.state.update_alloc(canary, |alloc| alloc.canary = false);
        }
        self.watch_progress(id);
        Ok(self.evaluate_deployment(id))
    }

    pub fn fail_deployment(&mut self, id: DeploymentId) -> Result<EvalId, Refusal> {
        let reverts = self.require_active(id, "fail")?.groups.iter().any(|group| group.auto_revert);
        let eval = self.fail(id, Progress::FailedByOperator, reverts);
        self.run_evals();
        Ok(eval)
    }

    /// Pauses or resumes. Only resuming evaluates.
    pub fn pause_deployment(&mut self, id: DeploymentId, is_paused: bool) -> Result<Option<EvalId>, Refusal> {
        self.require_active(id, if is_paused { "pause" } else { "resume" })?;
        self.state.begin("DeploymentStatusUpdate");
        let (now, keeps_deadline) = (self.now(), self.state.release.has(Quirk::PausedDeploymentFails));
        self.state.update_deployment(id, |deployment| {
            deployment.progress = if is_paused { Progress::Paused } else { Progress::Running };
            if !keeps_deadline {
                for group in &mut deployment.groups {
                    group.require_progress_by = group.require_progress_by.map(|_| now + group.progress_deadline);
                }
            }
        });
        let eval = (!is_paused).then(|| self.evaluate_deployment(id));
        self.run_evals();
        Ok(eval)
    }

    /// Only a multiregion deployment is ever blocked, so this changes nothing.
    pub fn unblock_deployment(&self, id: DeploymentId) -> Result<(), Refusal> {
        self.require_active(id, "unblock").map(drop)
    }

    /// Gives verdicts, as `health_check = "manual"` needs. Any unhealthy one fails the deployment.
    pub fn set_alloc_health(&mut self, id: DeploymentId, verdicts: &[(AllocId, bool)]) -> Result<EvalId, Refusal> {
        if verdicts.is_empty() {
            return Err(Refusal::failed("must specify at least one healthy/unhealthy allocation ID"));
        }
        let deployment = self.require_active(id, "set health of allocations for a")?;
        let mut reverts = None;
        for &(alloc_id, is_healthy) in verdicts {
            let Some(alloc) = self.state.allocs().get(alloc_id).filter(|alloc| alloc.deployment == Some(id)) else {
                let (alloc, deployment) = (self.state.uuid(alloc_id), self.state.uuid(id));
                return Err(Refusal::failed(format!("alloc \"{alloc}\" is not part of deployment \"{deployment}\"")));
            };
            reverts =
                reverts.max((!is_healthy).then(|| deployment.group(alloc.slot).is_some_and(|group| group.auto_revert)));
        }
        let (at, may_promote) = (self.now(), deployment.running_progress() == Progress::AwaitingAutoPromotion);
        self.state.begin("DeploymentAllocHealth");
        for &(alloc, is_healthy) in verdicts {
            self.change_alloc(alloc, |alloc| alloc.health = Some(Health { is_healthy, at, cause: HealthCause::Given }));
        }
        let eval = match reverts {
            Some(reverts) => self.fail(id, Progress::Unhealthy, reverts),
            None => may_promote
                .then(|| self.try_promote(id, &[]).ok())
                .flatten()
                .unwrap_or_else(|| self.evaluate_deployment(id)),
        };
        self.run_evals();
        Ok(eval)
    }
}
