//! A client takes up an allocation that was under way when its cluster was imported.

use sandtable_model::task_state::TaskPhase;
use sandtable_model::{AllocId, SimTime};

use super::runner::{Runner, Stage};
use super::script::DEFAULT_RUN;
use super::task::Step;
use crate::Cluster;

impl Cluster {
    /// One with no running task begins anew.
    pub(crate) fn resume_alloc(&mut self, id: AllocId) {
        let alloc = &self.state.allocs()[id];
        if alloc.is_finished() {
            return;
        } else if alloc.tasks.iter().all(|task| task.phase != TaskPhase::Running) {
            return self.notify_client(id);
        }
        let (machine, now) = (self.fleet.of_node(alloc.node), self.now());
        let script = self.script_for(id, machine);
        let alloc = &self.state.allocs()[id];
        let mut runner =
            Runner::new(alloc, script.clone(), machine, self.state.node(alloc.node).node.max_kill_timeout, now);
        (runner.stage, runner.tasks, runner.reported) = (Stage::Running, alloc.tasks.clone(), alloc.client);
        for (position, (task, script)) in alloc.tasks.iter().zip(&script.tasks).enumerate() {
            let started_at = task.started_at.unwrap_or(now);
            runner.services_since = runner.services_since.min(started_at);
            let ends_at = match script.run_for {
                // Batch work of unknown length that has outlasted the usual guess keeps its room.
                Some(DEFAULT_RUN) if script.hook.is_none() && started_at + DEFAULT_RUN < now => SimTime::NEVER,
                run_for => run_for.map_or(SimTime::NEVER, |run_for| (started_at + run_for).max(now)),
            };
            match task.phase {
                TaskPhase::Running => runner.enter(position, Step::Running, ends_at),
                TaskPhase::Dead => runner.enter(position, Step::Dead, SimTime::NEVER),
                TaskPhase::Pending => {}
            }
        }
        let awaits_verdict = alloc.health.is_none() && !alloc.is_stopped();
        self.runners.insert(id, runner);
        self.drive(id, |runner, env| {
            if awaits_verdict {
                runner.begin_watch(env);
            }
        });
        self.sync(id);
    }
}
