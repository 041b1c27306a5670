//! A client's report on an allocation, and what the servers do about it.

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::eval::Trigger;
use sandtable_model::node::CsiNodePlugin;
use sandtable_model::task_state::EventKind;
use sandtable_model::{AllocId, Dur, SimTime, State};

use super::runner::{Runner, Stage};
use crate::Cluster;
use crate::timers::{Timer, Timers};

/// Half the client's tick, and the servers' batching: for a change of status, and for anything else.
const STATUS_LATENCY: Dur = Dur::millis(150);
const DETAIL_LATENCY: Dur = Dur::millis(550);
/// What a report loses by just missing one of the servers' batches.
const MISSED_BATCH: Dur = Dur::millis(50);

/// A toss of a coin for one of the races. Allocations that one plan put on one node share it, as they share a report.
fn is_lucky(state: &State, id: AllocId, race: u64) -> bool {
    let alloc = &state.allocs()[id];
    state.uuids.lot(alloc.node, 2 * alloc.stamp.create_index + race).is_multiple_of(2)
}

impl Runner {
    pub(super) fn plan_report(&mut self, id: AllocId, state: &State, timers: &mut Timers) {
        if !self.is_dirty || self.is_absorbed() || self.stage == Stage::Queued {
            return;
        }
        let latency = match self.status() {
            status if status == self.reported => DETAIL_LATENCY,
            // Of allocations that fail together, the servers may act on one node's before they hear of the next.
            ClientStatus::Failed if is_lucky(state, id, 0) => STATUS_LATENCY + MISSED_BATCH,
            _ => STATUS_LATENCY,
        };
        let due = state.now().max(self.silent_until) + latency;
        if due < self.report_at {
            self.report_at = due;
            timers.set(due, Timer::Report(id));
        }
    }
}

impl Cluster {
    pub(crate) fn report_when_due(&mut self, id: AllocId) {
        let now = self.now();
        let Some(runner) = self.runners.get_mut(id).filter(|runner| runner.report_at == now) else { return };
        runner.report_at = SimTime::NEVER;
        if runner.is_absorbed() || now < runner.silent_until {
            runner.plan_report(id, &self.state, &mut self.timers);
        } else if self.fleet[runner.machine].is_in_touch {
            self.report(id);
        }
    }

    /// After a silence, the client owes a report on whatever the servers have wrong.
    pub(crate) fn report_after_silence(&mut self, id: AllocId, is_prompt: bool) {
        let Some(held) = self.state.allocs().get(id).map(|alloc| alloc.client) else { return };
        self.drive(id, |runner, env| {
            runner.is_dirty |= held != runner.reported;
            if held == ClientStatus::Unknown {
                for task in 0..runner.tasks.len() {
                    runner.record(task, EventKind::Reconnected, env.now);
                }
            }
        });
        if is_prompt && held == ClientStatus::Unknown && self.runners.get(id).is_some() {
            self.report(id);
        }
    }

    /// The servers drop a verdict, which stays in its deployment's count. The client's next report brings it back.
    pub(crate) fn forget_health(&mut self, id: AllocId) {
        let Alloc { deployment, slot, ref health, .. } = self.state.allocs()[id];
        let Some(health) = health.clone() else { return };
        self.state.update_alloc(id, |alloc| alloc.health = None);
        if let Some(deployment) = deployment {
            self.state.update_deployment(deployment, |deployment| {
                let Some(group) = deployment.group_mut(slot) else { return };
                *if health.is_healthy { &mut group.healthy } else { &mut group.unhealthy } += 1;
            });
        }
        if let Some(runner) = self.runners.get_mut(id) {
            runner.unreported_health = Some(Box::new(health));
            if !runner.is_dirty {
                runner.report_at = SimTime::NEVER;
            }
        }
    }

    fn report(&mut self, id: AllocId) {
        let runner = &mut self.runners[id];
        let (status, tasks, health) = (runner.status(), runner.tasks.clone(), runner.unreported_health.take());
        (runner.reported, runner.is_dirty) = (status, false);
        let (judged_for, is_over) = (runner.deployment, runner.is_over());
        let alloc = &self.state.allocs()[id];
        let (before, job) = (alloc.client, alloc.job_id);
        let health = if alloc.deployment == judged_for && alloc.health.is_none() { health } else { None };
        let has_verdict = health.is_some();
        self.state.begin("AllocationUpdated");
        self.state.report_alloc(id, |alloc| {
            (alloc.client, alloc.tasks) = (status, tasks);
            alloc.health = health.map(|health| *health).or(alloc.health.take());
        });
        if is_over {
            self.drop_runner(id);
        }
        if status != before {
            self.react_to_status(id, before);
            self.state.refresh_job_status(job);
        }
        if has_verdict {
            // The evaluations that a failure wakes race the deployment's watcher, and may place before it fails.
            if status == ClientStatus::Failed && is_lucky(&self.state, id, 1) {
                self.run_evals();
            }
            self.react_to_verdict(id);
        }
        self.follow_services(id);
        self.request_drain_step();
    }

    fn react_to_status(&mut self, id: AllocId, before: ClientStatus) {
        self.track_csi_plugins(id);
        let alloc = &self.state.allocs()[id];
        let (job, node, is_finished) = (alloc.job_id, alloc.node, alloc.is_finished());
        let may_reschedule = alloc.client == ClientStatus::Failed
            && !alloc.is_stopped()
            && alloc.next.is_none()
            && alloc.disruptions().followup_eval.is_none()
            && alloc.has_attempts_left(self.now());
        if before == ClientStatus::Unknown {
            self.evaluate_job(job, Trigger::Reconnect);
        } else if may_reschedule {
            self.evaluate_job(job, Trigger::AllocFailure);
        }
        if is_finished {
            self.unblock(node);
            self.note_departure(id);
            self.release_successors(id);
        }
    }

    /// A node has a CSI node plugin for as long as a task there runs one.
    fn track_csi_plugins(&mut self, id: AllocId) {
        let alloc = &self.state.allocs()[id];
        let configs = alloc.group().tasks.iter().filter_map(|task| task.csi_plugin_config.as_ref());
        let plugins: Vec<String> =
            configs.filter(|config| config.kind != "controller").map(|config| config.id.clone()).collect();
        let node = alloc.node;
        for plugin in plugins {
            let runs_it = |alloc: &Alloc| {
                let mut configs = alloc.group().tasks.iter().filter_map(|task| task.csi_plugin_config.as_ref());
                alloc.client == ClientStatus::Running
                    && configs.any(|config| config.id == plugin && config.kind != "controller")
            };
            let healthy = self.state.allocs_on(node).any(runs_it);
            self.state.update_node(node, |entry| match entry.node.csi_plugins.get(&plugin) {
                Some(_) => {}
                None if healthy => {
                    drop(entry.csi_plugins.insert(plugin, CsiNodePlugin { healthy, ..CsiNodePlugin::default() }))
                }
                None => drop(entry.csi_plugins.remove(&plugin)),
            });
            self.unblock(node);
        }
    }
}
