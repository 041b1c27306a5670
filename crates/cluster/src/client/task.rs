//! One task's life: starting, ending, restarting and being killed.

use std::sync::Arc;

use sandtable_model::task_state::{EventKind, RestartReason, TaskPhase, TaskState};
use sandtable_model::{Dur, Quirk, SimTime};

use super::runner::{Env, Runner};
use super::script::Exit;
use super::start::{Gathered, StartHook};

/// How long a task takes to die.
const KILL_TIME: Dur = Dur::millis(10);
/// After a task fails without ever starting, its client waits this long for the log collection to close.
const LOG_CLOSING_TIME: Dur = Dur::secs(4);

#[derive(Clone, Debug)]
pub(super) struct TaskRun {
    pub step: Step,
    /// When the step ends by itself.
    pub until: SimTime,
    attempts: u32,
    interval_start: SimTime,
    pub has_directory: bool,
    pub has_artifacts: bool,
    pub gathered: Option<Arc<Gathered>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    /// For its turn in the start order.
    Waiting,
    /// In a hook that comes before its driver has it.
    Preparing(StartHook),
    Starting,
    Running,
    /// For its restart delay.
    BackingOff,
    Dying,
    Dead,
}

impl TaskRun {
    pub fn new(received_at: SimTime) -> TaskRun {
        TaskRun {
            step: Step::Waiting,
            until: SimTime::NEVER,
            attempts: 0,
            interval_start: received_at,
            has_directory: false,
            has_artifacts: false,
            gathered: None,
        }
    }
}

impl Runner {
    fn state_mut(&mut self, task: usize) -> &mut TaskState {
        self.is_dirty = true;
        &mut Arc::make_mut(&mut self.tasks)[task]
    }

    pub(super) fn record(&mut self, task: usize, kind: EventKind, now: SimTime) {
        self.state_mut(task).record(now, kind);
    }

    pub(super) fn enter(&mut self, task: usize, step: Step, until: SimTime) {
        (self.runs[task].step, self.runs[task].until) = (step, until);
        let phase = match step {
            Step::Running => TaskPhase::Running,
            Step::Dead => TaskPhase::Dead,
            _ => TaskPhase::Pending,
        };
        if self.tasks[task].phase != phase {
            self.state_mut(task).phase = phase;
        }
    }

    /// Ends the step whose time is up.
    pub(super) fn finish_step(&mut self, task: usize, env: &mut Env) {
        let (now, group_script) = (env.now, self.script.clone());
        let script = &group_script.tasks[task];
        let failure = self.runs[task].gathered.as_mut().and_then(|gathered| Arc::make_mut(gathered).failure.take());
        match (self.runs[task].step, failure.as_ref().or(script.start_error.as_ref())) {
            (Step::Preparing(hook), _) => self.prepare(task, hook, env),
            (Step::Starting, Some(error)) => {
                self.record(task, error.event.clone(), now);
                self.count_attempt(task, error.is_recoverable, env);
            }
            (Step::Starting, None) => {
                self.record(task, EventKind::Started, now);
                self.state_mut(task).started_at = Some(now);
                if let Some(failure) = &script.service_failure {
                    self.record(task, EventKind::HookFailed(failure.clone()), now);
                }
                if self.tasks[task].restarts > 0 {
                    self.services_since = now;
                }
                self.enter(task, Step::Running, script.run_for.map_or(SimTime::NEVER, |run_for| now + run_for));
            }
            (Step::Running, _) => {
                self.record(task, script.exit.event(), now);
                let has_succeeded = script.may_end && script.exit == Exit::default();
                if has_succeeded { self.die(task, false, now) } else { self.count_attempt(task, true, env) }
            }
            (Step::BackingOff, _) => self.prepare(task, StartHook::FIRST, env),
            (Step::Dying, _) => {
                self.record(task, self.exit_when_killed(task), now);
                self.record(task, EventKind::Killed, now);
                self.die(task, false, now);
            }
            (Step::Waiting | Step::Dead, _) => {}
        }
    }

    pub(super) fn exit_when_killed(&self, task: usize) -> EventKind {
        let script = &self.script.tasks[task];
        if script.is_mock { script.exit.event() } else { Exit::default().event() }
    }

    pub(super) fn die(&mut self, task: usize, has_failed: bool, now: SimTime) {
        let state = self.state_mut(task);
        (state.failed, state.finished_at) = (has_failed, Some(now));
        self.enter(task, Step::Dead, SimTime::NEVER);
    }

    /// Up to a quarter. Tasks that clients receive in the same second get the same series, and so restart together.
    fn jitter(&self, task: usize, env: &Env) -> f64 {
        let occasion = (self.received_at.unix_secs() as u64) << 24 ^ u64::from(self.tasks[task].restarts);
        f64::from(env.host.state.uuids.lot(self.job_id, occasion)) / f64::from(u32::MAX) / 4.0
    }

    /// Applies the restart policy to a failure.
    fn count_attempt(&mut self, task: usize, is_recoverable: bool, env: &mut Env) {
        let (now, policy) = (env.now, self.task_as_received(task).restart_policy.clone());
        let jitter = self.jitter(task, env);
        let run = &mut self.runs[task];
        if now > run.interval_start + policy.interval {
            (run.attempts, run.interval_start) = (0, now);
        }
        run.attempts = run.attempts.saturating_add(1);
        let is_over_limit = i64::from(run.attempts) > policy.attempts;
        let refusal = if policy.attempts == 0 {
            "Policy allows no restarts".to_owned()
        } else if !is_recoverable {
            "Error was unrecoverable".to_owned()
        } else if is_over_limit && policy.mode == "fail" {
            format!(
                "Exceeded allowed attempts {} in interval {} and mode is \"fail\"",
                policy.attempts, policy.interval
            )
        } else {
            let jittered = policy.delay.scaled(1.0 + jitter).truncated(Dur::millis(1));
            let delay = if is_over_limit { run.interval_start + policy.interval - now } else { jittered };
            return self.back_off(task, delay, is_over_limit, now);
        };
        self.record(task, EventKind::NotRestarting(refusal.into()), now);
        if self.tasks[task].started_at.is_none() {
            self.silent_until = now + LOG_CLOSING_TIME;
        }
        self.die(task, true, now);
    }

    fn back_off(&mut self, task: usize, delay: Dur, is_over_limit: bool, now: SimTime) {
        self.record(task, EventKind::Restarting { delay, is_over_limit }, now);
        let state = self.state_mut(task);
        (state.restarts, state.last_restart, state.finished_at) = (state.restarts.saturating_add(1), Some(now), None);
        self.enter(task, Step::BackingOff, now + delay.max(Dur::ZERO));
    }

    /// Restarts a task on a signal. One from a failing check counts as an attempt.
    pub(super) fn restart(&mut self, task: usize, reason: &Arc<RestartReason>, is_failure: bool, env: &mut Env) {
        self.record(task, EventKind::RestartSignaled(reason.clone()), env.now);
        if self.runs[task].step == Step::Running {
            self.record(task, self.exit_when_killed(task), env.now);
        }
        if is_failure { self.count_attempt(task, true, env) } else { self.back_off(task, Dur::ZERO, false, env.now) }
    }

    pub(super) fn kill(&mut self, task: usize, env: &Env) {
        let now = env.now;
        let (timeout, delay) =
            (self.task(task).kill_timeout.min(self.max_kill_timeout), self.task(task).shutdown_delay);
        self.record(task, EventKind::Killing(timeout), now);
        if self.runs[task].step != Step::Running {
            return self.die(task, false, now);
        }
        if delay.is_positive() && self.skips_delays && !env.release.has(Quirk::RunsThroughShutdownDelay) {
            self.record(task, EventKind::SkippingDelay(delay), now);
        }
        let delay = if self.skips_delays { Dur::ZERO } else { delay };
        if delay.is_positive() && !env.release.has(Quirk::RunsThroughShutdownDelay) {
            self.record(task, EventKind::ShutdownDelay(delay), now);
            self.enter(task, Step::Dying, now + delay + KILL_TIME);
        } else {
            (self.runs[task].step, self.runs[task].until) = (Step::Dying, now + delay + KILL_TIME);
        }
    }
}
