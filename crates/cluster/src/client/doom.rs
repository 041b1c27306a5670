//! Scripted failures that a run must see before it has settled.

use sandtable_model::job::Task;
use sandtable_model::task_state::{EventKind, TaskEvent};
use sandtable_model::{CheckOutcome, SimTime};

use super::runner::{Runner, Stage};
use super::script::Exit;
use super::task::Step;
use crate::LATEST_AWAITED_FAILURE;

impl Runner {
    /// Whether a task is going to fail in a way that shows something new.
    pub(super) fn is_doomed(&self, now: SimTime) -> bool {
        let will_turn_bad = |check| {
            let course = self.observed(check);
            course.finally != CheckOutcome::Passing
                && now < course.until
                && course.until <= now + LATEST_AWAITED_FAILURE
        };
        self.stage == Stage::Running
            && !self.is_endless_retry
            && ((0..self.runs.len()).any(|task| self.will_fail(task)) || self.script.checks.iter().any(will_turn_bad))
    }

    fn will_fail(&self, task: usize) -> bool {
        let (script, restarts) = (&self.script.tasks[task], i64::from(self.tasks[task].restarts));
        let Some(run_for) = script.run_for else { return false };
        let is_clean = script.exit == Exit::default();
        let is_harmless = is_clean && (script.may_end || script.is_mock && run_for >= Task::MOCK_FOR_EVER);
        if is_harmless || run_for > LATEST_AWAITED_FAILURE || matches!(self.runs[task].step, Step::Waiting | Step::Dead)
        {
            return false;
        }
        // A task that cannot use up its attempts goes round the same loop for ever, so one turn shows it all.
        let policy = &self.task_as_received(task).restart_policy;
        let can_use_up_attempts = (run_for + policy.delay).times(policy.attempts) < policy.interval;
        let is_over_limit = |event: &TaskEvent| matches!(event.kind, EventKind::Restarting { is_over_limit: true, .. });
        if self.tasks[task].events.iter().any(is_over_limit) {
            return false;
        }
        // The first interval begins with the task and the next with an exit, so it may take the second to use them up.
        let enough = if can_use_up_attempts { 2 * policy.attempts + 1 } else { 1 };
        restarts < enough || restarts == enough && self.runs[task].step != Step::Running
    }
}
