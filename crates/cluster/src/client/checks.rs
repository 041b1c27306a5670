//! Service checks. Their results are worked out from the tasks' start times, so that no probe is an event.

use sandtable_model::task_state::TaskPhase;
use sandtable_model::{CheckOutcome, Dur, Quirk, SimTime};

use super::runner::{Env, Runner};
use super::script::CheckScript;

/// What a check finds while the tasks stay as they are: critical, then passing from `from`, then `finally` from `until`.
#[derive(Clone, Copy)]
pub(super) struct Course {
    pub from: SimTime,
    pub until: SimTime,
    pub finally: CheckOutcome,
}

impl Course {
    pub fn at(&self, time: SimTime) -> CheckOutcome {
        match time {
            _ if time >= self.until => self.finally,
            _ if time >= self.from => CheckOutcome::Passing,
            _ => CheckOutcome::Critical,
        }
    }
}

impl Runner {
    /// What a probe would find at each moment.
    pub(super) fn course(&self, check: &CheckScript) -> Course {
        let mut course = Course { from: SimTime(0), until: SimTime::NEVER, finally: CheckOutcome::Critical };
        let scripts = || check.covers.iter().map(|&task| &self.script.tasks[task]);
        let is_unheard = check.fault.is_some() || scripts().all(|script| script.is_mock && script.checks.is_none());
        for (&task, script) in check.covers.iter().zip(scripts()) {
            let state = &self.tasks[task];
            let running_since = if state.phase == TaskPhase::Running && !is_unheard { state.started_at } else { None };
            let Some(started_at) = running_since else {
                return Course { from: SimTime::NEVER, until: SimTime::NEVER, finally: CheckOutcome::Critical };
            };
            let turn = started_at + script.checks_after;
            match script.checks.unwrap_or(CheckOutcome::Passing) {
                CheckOutcome::Passing => course.from = course.from.max(turn),
                outcome if turn < course.until => {
                    course = Course { from: course.from.max(started_at), until: turn, finally: outcome }
                }
                _ => course.from = course.from.max(started_at),
            }
        }
        course
    }

    fn registered_at(&self, check: &CheckScript) -> SimTime {
        let Some(task) = check.owner else { return self.services_since };
        match (self.tasks[task].phase, self.tasks[task].started_at) {
            (TaskPhase::Running, Some(started_at)) => started_at,
            _ => SimTime::NEVER,
        }
    }

    /// The first probe at or after `time`. Probes begin half an interval after registration.
    pub(super) fn probe_after(&self, check: &CheckScript, time: SimTime) -> SimTime {
        let interval = check.check.interval.max(Dur::secs(1));
        let first = self.registered_at(check) + Dur(interval.0 / 2);
        let waited = time.0.saturating_sub(first.0).div_ceil(interval.0 as u64);
        SimTime(first.0.saturating_add(waited.saturating_mul(interval.0 as u64)))
    }

    /// The course as the probes report it.
    pub(super) fn observed(&self, check: &CheckScript) -> Course {
        let course = self.course(check);
        let extra = |probes: i64| check.check.interval.times((probes - 1).max(0));
        let from = self.probe_after(check, course.from) + extra(check.check.success_before_passing);
        let until = self.probe_after(check, course.until);
        let until = if from < until { until + extra(check.check.failures_before_critical) } else { until };
        Course { from, until, ..course }
    }

    /// From when until when the check counts as passing for the allocation's health.
    pub(super) fn accepted(&self, check: &CheckScript, env: &mut Env) -> (SimTime, SimTime) {
        let Course { from, until, finally } = self.observed(check);
        let is_missing = finally == CheckOutcome::Missing;
        let first_result = if check.is_nomad { self.probe_after(check, SimTime(0)) } else { self.registered_at(check) };
        match check.check.on_update.as_str() {
            _ if is_missing && !check.is_nomad && env.meets(Quirk::MissingCheckPasses) => {
                (self.registered_at(check), SimTime::NEVER)
            }
            "ignore" => (first_result, if is_missing { until } else { SimTime::NEVER }),
            "ignore_warnings" if finally == CheckOutcome::Warning => (from.min(until), SimTime::NEVER),
            _ => (from, until),
        }
    }

    /// When `check_restart` will fire for this check, if the tasks stay as they are.
    pub(super) fn restart_due(&self, check: &CheckScript, env: &mut Env) -> SimTime {
        let Some(policy) = check.check.check_restart.as_ref().filter(|policy| policy.limit > 0) else {
            return SimTime::NEVER;
        };
        let Course { from, until, finally } = self.observed(check);
        let watched_from = self.registered_at(check) + policy.grace.max(Dur::millis(500));
        let patience = check.check.interval.times(policy.limit - 1);
        let ends_well = finally == CheckOutcome::Missing && !check.is_nomad
            || finally == CheckOutcome::Warning && policy.ignore_warnings;
        let due = match watched_from + patience {
            _ if ends_well && until <= from => SimTime::NEVER,
            early if early < from || until <= from => early,
            _ if ends_well => SimTime::NEVER,
            _ => until.max(watched_from) + patience,
        };
        let is_broken =
            due != SimTime::NEVER && check.is_nomad && check.owner.is_some() && env.meets(Quirk::TaskCheckRestart);
        if is_broken { SimTime::NEVER } else { due }
    }
}
