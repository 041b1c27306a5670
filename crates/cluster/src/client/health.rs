//! An allocation's health, which its client judges once for each deployment.

use std::sync::Arc;

use sandtable_model::alloc::{Health, HealthCause};
use sandtable_model::job::{Hook, JobType};
use sandtable_model::task_state::{EventKind, TaskPhase};
use sandtable_model::{Dur, Quirk, SimTime};

use super::runner::{Env, Runner};

/// Check results are read twice a second.
const CHECK_READING_LAG: Dur = Dur::millis(250);

/// A verdict in the making.
#[derive(Clone, Copy, Debug)]
pub(super) struct Watch {
    since: SimTime,
    /// The latest start among the tasks when the count last began, and when that was.
    count: Option<(SimTime, SimTime)>,
}

#[derive(Clone, Copy)]
struct Policy<'a> {
    kind: &'a str,
    min_healthy_time: Dur,
    deadline: Dur,
}

impl Runner {
    /// Begins the watch anew, timers and deadline included.
    pub(super) fn begin_watch(&mut self, env: &mut Env) {
        let is_judged = match self.job.kind {
            JobType::Service => true,
            JobType::System => !env.meets(Quirk::SystemNoDeployment),
            JobType::Batch | JobType::Sysbatch => false,
        };
        let has_no_policy = self.deployment.is_some() && self.group().rolling_update().is_none();
        self.watch = (is_judged && !has_no_policy).then_some(Watch { since: env.now, count: None });
    }

    /// Outside a deployment, health is judged for drains, by the `migrate` block.
    fn policy(&self) -> Policy<'_> {
        let group = self.group();
        match (&group.update, &group.migrate) {
            (Some(u), _) if self.deployment.is_some() => {
                Policy { kind: &u.health_check, min_healthy_time: u.min_healthy_time, deadline: u.healthy_deadline }
            }
            (_, Some(m)) => {
                Policy { kind: &m.health_check, min_healthy_time: m.min_healthy_time, deadline: m.healthy_deadline }
            }
            (_, None) => Policy { kind: "checks", min_healthy_time: Dur::secs(10), deadline: Dur::minutes(5) },
        }
    }

    pub(super) fn awaits_verdict(&self) -> bool {
        self.watch.is_some() && self.policy().kind != "manual"
    }

    /// Gives the verdict if it is due. Otherwise returns when to look again.
    pub(super) fn judge(&mut self, env: &mut Env) -> SimTime {
        let Some(mut watch) = self.watch else { return SimTime::NEVER };
        let is_manual = self.policy().kind == "manual";
        if let Some(cause) =
            self.fatal_cause(env).filter(|cause| !is_manual || matches!(cause, HealthCause::TaskFailed { .. }))
        {
            if (self.is_stopped || self.deployment.is_none()) && env.release.has(Quirk::EndsWithoutVerdict) {
                self.watch = None;
                return SimTime::NEVER;
            }
            return self.give_verdict(false, cause, env);
        }
        if is_manual {
            return SimTime::NEVER;
        }
        let (last_task, latest_start) = self.latest_start(env);
        watch.count =
            latest_start.map(|start| watch.count.filter(|count| count.0 == start).unwrap_or((start, env.now)));
        self.watch = Some(watch);
        let policy = self.policy();
        let tasks_due = watch.count.map_or(SimTime::NEVER, |(_, since)| since + policy.min_healthy_time);
        let (due, last_check) =
            if policy.kind == "checks" { self.checks_due(tasks_due, watch, env) } else { (tasks_due, None) };
        let deadline = watch.since + policy.deadline;
        let task = last_task as u32;
        match last_check {
            Some(_) if env.now >= due => self.give_verdict(true, HealthCause::ChecksPassed, env),
            None if env.now >= due => self.give_verdict(true, HealthCause::TasksRan { task }, env),
            _ if env.now < deadline => due.min(deadline),
            Some(check) if env.now >= tasks_due => {
                let check = Arc::new(self.script.checks[check].check.name.clone());
                self.give_verdict(false, HealthCause::CheckNotPassing { check }, env)
            }
            _ => self.give_verdict(false, HealthCause::TaskNotReady { task }, env),
        }
    }

    /// A task that has failed for good, or has ended when it should not.
    fn fatal_cause(&self, env: &mut Env) -> Option<HealthCause> {
        let judged = || (0..self.tasks.len()).filter(|&task| self.script.tasks[task].hook != Some(Hook::Poststop));
        if let Some(task) = judged().find(|&task| self.tasks[task].failed) {
            return Some(HealthCause::TaskFailed { task: task as u32 });
        }
        let task = judged().filter(|&task| self.tasks[task].phase == TaskPhase::Dead).find(|&task| {
            let script = &self.script.tasks[task];
            !script.may_end
                || script.hook == Some(Hook::Poststart) && !self.is_stopped && env.meets(Quirk::PoststartUnhealthy)
        })?;
        Some(if self.is_stopped { HealthCause::Stopped } else { HealthCause::TaskEnded { task: task as u32 } })
    }

    /// The task that holds the count back, or else the one that started last and when.
    fn latest_start(&self, env: &mut Env) -> (usize, Option<SimTime>) {
        let mut latest = (0, None);
        for (task, (state, script)) in self.tasks.iter().zip(&self.script.tasks).enumerate() {
            match (script.hook, state.phase) {
                (Some(Hook::Poststop), _)
                    if !self.is_marked_sidecar(task) && !env.meets(Quirk::PoststopBlocksHealth) => {}
                (Some(Hook::Poststart), TaskPhase::Dead) => {}
                (_, TaskPhase::Pending) => return (self.blocker().unwrap_or(task), None),
                _ if state.started_at > latest.1 => latest = (task, state.started_at),
                _ => {}
            }
        }
        latest
    }

    /// `sidecar = true` means nothing else on a poststop task, but has it judged like a main task.
    fn is_marked_sidecar(&self, task: usize) -> bool {
        self.task(task).lifecycle.as_ref().is_some_and(|lifecycle| lifecycle.sidecar)
    }

    /// When the checks will have passed for long enough, and the one that decides it. That count must end after the tasks'.
    fn checks_due(&self, tasks_due: SimTime, watch: Watch, env: &mut Env) -> (SimTime, Option<usize>) {
        let windows: Vec<_> = self.script.checks.iter().map(|check| self.accepted(check, env)).collect();
        let last_to_pass = (0..windows.len()).max_by_key(|&check| windows[check].0);
        let first_to_fail = (0..windows.len()).min_by_key(|&check| windows[check].1);
        let (Some(last_to_pass), Some(first_to_fail)) = (last_to_pass, first_to_fail) else { return (tasks_due, None) };
        let round = self.policy().min_healthy_time.0.max(1) as u64;
        let first_end = windows[last_to_pass].0.max(watch.since) + CHECK_READING_LAG + Dur(round as i64);
        let rounds = tasks_due.0.saturating_sub(first_end.0).div_ceil(round);
        match SimTime(first_end.0.saturating_add(rounds.saturating_mul(round))) {
            due if due < windows[first_to_fail].1 || due == SimTime::NEVER => (due, Some(last_to_pass)),
            _ => (SimTime::NEVER, Some(first_to_fail)),
        }
    }

    fn give_verdict(&mut self, is_healthy: bool, cause: HealthCause, env: &Env) -> SimTime {
        if !is_healthy && self.deployment.is_some() && !self.is_stopped && self.policy().kind != "manual" {
            for task in 0..self.tasks.len() {
                if let Some(message) = self.complaint(task, env) {
                    self.record(task, EventKind::Unhealthy(message.into()), env.now);
                }
            }
        }
        (self.watch, self.is_dirty) = (None, true);
        self.unreported_health = Some(Box::new(Health { is_healthy, at: env.now, cause }));
        SimTime::NEVER
    }

    fn complaint(&self, task: usize, env: &Env) -> Option<String> {
        let Policy { min_healthy_time, deadline, .. } = self.policy();
        // The releases with that fault are also those that do not name the deadline.
        let deadline = if env.release.has(Quirk::PoststartUnhealthy) {
            "deadline".to_owned()
        } else {
            format!("healthy_deadline of {deadline}")
        };
        match self.tasks[task].phase {
            _ if self.tasks[task].failed => Some("Unhealthy because of failed task".to_owned()),
            TaskPhase::Pending => Some(format!("Task not running by {deadline}")),
            TaskPhase::Dead => (!self.script.tasks[task].may_end).then(|| "Unhealthy because of dead task".to_owned()),
            TaskPhase::Running => {
                Some(format!("Task not running for min_healthy_time of {min_healthy_time} by {deadline}"))
            }
        }
    }
}
