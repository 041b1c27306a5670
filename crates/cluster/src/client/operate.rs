//! What an operator asks of one allocation.

use std::sync::Arc;

use sandtable_model::eval::Trigger;
use sandtable_model::job::{Hook, JobType};
use sandtable_model::task_state::{EventKind, RestartReason};
use sandtable_model::{AllocId, CheckOutcome, EvalId, SimTime};

use super::runner::{Runner, Stage};
use super::task::Step;
use crate::{Cluster, Refusal};

#[derive(Clone, Copy, Debug)]
pub enum RestartScope<'a> {
    Running,
    /// The start order is replayed, finished hooks included.
    All,
    Task(&'a str),
}

/// What a check last reported.
#[derive(Clone, Debug)]
pub struct CheckStatus {
    pub name: String,
    pub service: String,
    /// Empty for a group's service.
    pub task: String,
    pub is_nomad: bool,
    /// `None` before its first probe.
    pub outcome: Option<CheckOutcome>,
    /// Why it has no address to probe, and so fails.
    pub fault: Option<String>,
}

impl Cluster {
    /// Has an allocation replaced. With `reschedule`, a batch allocation's replacement follows its reschedule policy.
    pub fn stop_alloc(&mut self, id: AllocId, no_shutdown_delay: bool, reschedule: bool) -> Result<EvalId, Refusal> {
        let job = self.state.allocs().get(id).ok_or_else(|| Refusal::not_found("alloc not found"))?.job_id;
        let now = self.now();
        self.state.begin("AllocationUpdateDesiredStatus");
        self.change_alloc(id, |alloc| {
            alloc.marks.migrate = true;
            alloc.marks.no_shutdown_delay |= no_shutdown_delay;
            if reschedule && alloc.job.kind == JobType::Batch && !alloc.is_terminal() {
                alloc.marks.reschedule = true;
                alloc.disruptions_mut().stopped_at = Some(now);
            }
        });
        let eval = self.evaluate_job(job, Trigger::AllocStop);
        self.run_evals();
        Ok(eval)
    }

    fn reachable_runner(&self, id: AllocId) -> Result<&Runner, Refusal> {
        let alloc = self.state.allocs().get(id).ok_or_else(|| Refusal::not_found("alloc not found"))?;
        if !self.fleet[self.fleet.of_node(alloc.node)].is_in_touch {
            return Err(Refusal::not_found("No path to node"));
        }
        self.runners
            .get(id)
            .filter(|runner| runner.stage == Stage::Running)
            .ok_or_else(|| Refusal::failed("Task not running"))
    }

    /// The named task, or for an empty name all that are running.
    fn running_tasks(&self, id: AllocId, name: &str) -> Result<Vec<usize>, Refusal> {
        let runner = self.reachable_runner(id)?;
        let mut tasks = 0..runner.runs.len();
        let is_running = |task: &usize| runner.runs[*task].step == Step::Running;
        if name.is_empty() {
            return Ok(tasks.filter(is_running).collect());
        }
        let task = tasks.find(|&task| runner.task(task).name == name);
        let task = task.ok_or_else(|| Refusal::failed(format!("Could not find task runner for task: {name}")))?;
        if is_running(&task) { Ok(vec![task]) } else { Err(Refusal::failed("Task not running")) }
    }

    /// Restarts tasks without delay, and without using up an attempt.
    pub fn restart_alloc(&mut self, id: AllocId, scope: RestartScope) -> Result<(), Refusal> {
        let (tasks, which) = match scope {
            RestartScope::Running => (self.running_tasks(id, "")?, "running tasks"),
            RestartScope::Task(name) => (self.running_tasks(id, name)?, "task"),
            RestartScope::All => {
                let scripts = self.reachable_runner(id)?.script.tasks.iter().enumerate();
                (
                    scripts.filter(|(_, script)| script.hook != Some(Hook::Poststop)).map(|(task, _)| task).collect(),
                    "all tasks",
                )
            }
        };
        let reason = Arc::new(RestartReason::Other(format!("User requested {which} to restart")));
        self.drive(id, |runner, env| {
            for task in tasks {
                runner.restart(task, &reason, false, env);
                if matches!(scope, RestartScope::All) {
                    runner.enter(task, Step::Waiting, SimTime::NEVER);
                }
            }
        });
        Ok(())
    }

    /// Records the signal, `SIGKILL` if it is empty, for the task, or if that is empty for all that run.
    /// No simulated task reacts to one.
    pub fn signal_alloc(&mut self, id: AllocId, task: &str, signal: &str) -> Result<(), Refusal> {
        let tasks = self.running_tasks(id, task)?;
        let signal = Arc::new(if signal.is_empty() { "SIGKILL" } else { signal }.to_owned());
        self.drive(id, |runner, env| {
            for task in tasks {
                runner.record(task, EventKind::Signaling(signal.clone()), env.now);
            }
        });
        Ok(())
    }

    /// Empty unless the allocation is running.
    pub fn check_statuses(&self, id: AllocId) -> Vec<CheckStatus> {
        let Some(runner) = self.runners.get(id).filter(|runner| runner.stage == Stage::Running) else {
            return Vec::new();
        };
        let now = self.now();
        let statuses = runner.script.checks.iter().map(|check| CheckStatus {
            name: check.check.name.clone(),
            service: check.service.clone(),
            task: check.owner.map(|task| runner.task(task).name.clone()).unwrap_or_default(),
            is_nomad: check.is_nomad,
            fault: check.fault.as_ref().map(|mistake| mistake.message.clone()),
            outcome: (now >= runner.probe_after(check, SimTime(0))).then(|| runner.observed(check).at(now)),
        });
        statuses.collect()
    }
}
