//! Stores a plan, and tells the clients.

use std::collections::BTreeSet;

use sandtable_model::alloc::{Alloc, ClientStatus, DesiredStatus, StopReason};
use sandtable_model::eval::{Eval, Trigger};
use sandtable_model::volume::Claim;
use sandtable_model::{AllocId, DeploymentId, Quirk, Stamp};
use sandtable_scheduler::{Eviction, Followup, InPlace, Plan, Stop};

use crate::Cluster;

impl Cluster {
    /// Takes the changes out of `plan`. Returns the job's latest deployment, ended or not, which the evaluation names.
    pub(crate) fn apply(&mut self, plan: &mut Plan, eval: &Eval) -> Option<DeploymentId> {
        self.state.begin("PlanResult");
        if let Some(deployment) = plan.deployment.take() {
            self.state.put_deployment(deployment);
        }
        let latest = self.state.latest_deployment(eval.job).map(|latest| latest.id);
        for (id, progress) in plan.endings.drain(..) {
            self.end_deployment(id, progress);
        }
        for stop in plan.stops.drain(..) {
            self.stop(stop);
        }
        for id in plan.disconnects.drain(..) {
            self.disconnect(id);
        }
        self.reconnect(&plan.reconnects, eval);
        for followup in plan.followups.drain(..) {
            self.follow_up(followup, eval);
        }
        let version = self.state.job(eval.job).map(|job| job.version);
        for id in plan.unreplaced.drain(..) {
            self.state.update_alloc(id, |alloc| {
                let disruptions = alloc.disruptions_mut();
                (disruptions.found_no_replacement, disruptions.unreplaced_at_version) = (true, version);
            });
        }
        for update in plan.updates.drain(..) {
            self.update_in_place(update, eval);
        }
        for alloc in std::mem::take(&mut plan.placements) {
            self.place(alloc);
        }
        self.evict(&plan.evictions);
        self.state.refresh_job_status(eval.job);
        if let Some(id) = latest {
            self.watch_progress(id);
        }
        self.request_drain_step();
        latest
    }

    fn stop(&mut self, stop: Stop) {
        self.change_alloc(stop.alloc, |alloc| {
            (alloc.desired, alloc.stop_reason) = (DesiredStatus::Stop, stop.reason);
            alloc.client = stop.client.unwrap_or(alloc.client);
        });
        if stop.client.is_some() || self.state.release.has(Quirk::DrainEndsAtStop) {
            self.note_departure(stop.alloc);
        }
        self.release_successors(stop.alloc);
    }

    fn disconnect(&mut self, id: AllocId) {
        let now = self.now();
        self.state.update_alloc(id, |alloc| {
            alloc.client = ClientStatus::Unknown;
            let disruptions = alloc.disruptions_mut();
            (disruptions.disconnected_at, disruptions.followup_eval) = (Some(now), None);
        });
        self.release_successors(id);
    }

    fn reconnect(&mut self, ids: &[AllocId], eval: &Eval) {
        for &id in ids {
            self.state.update_alloc(id, |alloc| {
                alloc.next = None;
                let disruptions = alloc.disruptions_mut();
                (disruptions.disconnected_at, disruptions.followup_eval, disruptions.found_no_replacement) =
                    (None, None, false);
            });
        }
        let is_disconnected = |alloc: &Alloc| alloc.disruptions().disconnected_at.is_some() && !alloc.is_terminal();
        if ids.is_empty() || self.state.allocs_of(eval.job).any(is_disconnected) {
            return;
        }
        for id in self.state.job_entry(eval.job).open_evals.clone() {
            if id != eval.id && self.state.evals()[id].trigger == Trigger::MaxDisconnectTimeout {
                self.cancel_eval(id, "allocs reconnected".to_owned());
            }
        }
    }

    fn follow_up(&mut self, followup: Followup, eval: &Eval) {
        let description = match followup.trigger {
            Trigger::MaxDisconnectTimeout => "created for delayed disconnect timeout",
            Trigger::RollingUpdate => "",
            _ => "created for delayed rescheduling",
        };
        let id = self.submit(Eval {
            wait_until: Some(followup.at),
            previous: Some(eval.id),
            description: description.to_owned(),
            ..self.new_eval(eval.job, followup.trigger)
        });
        for alloc in followup.allocs {
            self.state.update_alloc(alloc, |alloc| alloc.disruptions_mut().followup_eval = Some(id));
        }
    }

    fn update_in_place(&mut self, update: InPlace, eval: &Eval) {
        let Some(job) = self.state.job(eval.job).cloned() else { return };
        let alloc = &self.state.allocs()[update.alloc];
        // Only a system allocation that reconnects is updated to the version that it has.
        if alloc.job.job_modify_index == job.job_modify_index && update.deployment.is_none() {
            return self.forget_health(update.alloc);
        }
        let stays_in_deployment =
            job.kind.is_per_node() && alloc.deployment.is_some() && alloc.deployment == update.deployment;
        self.change_alloc(update.alloc, |alloc| {
            (alloc.job, alloc.group_position, alloc.eval) = (job, update.group_position, eval.id);
            alloc.resources = update.resources;
            if alloc.deployment != update.deployment {
                (alloc.deployment, alloc.health, alloc.canary) = (update.deployment, None, false);
            }
        });
        if stays_in_deployment {
            self.forget_health(update.alloc);
        }
    }

    fn place(&mut self, alloc: Alloc) {
        let id = alloc.id;
        if let Some(previous) = alloc.previous {
            self.state.update_alloc(previous, |previous| previous.next = Some(id));
            self.reopen_deadline(&alloc);
        }
        self.claim_volumes(&alloc);
        self.state.add_alloc(alloc);
        self.notify_client(id);
    }

    /// A group has one claim on each sticky volume, and its newest allocation there takes it over.
    fn claim_volumes(&mut self, alloc: &Alloc) {
        for request in alloc.group().volumes.values().filter(|request| request.sticky && request.is_host()) {
            let Some(&volume) = self.state.node(alloc.node).volumes.get(&request.source) else { continue };
            let existing = self.state.claim_on(alloc.job_id, alloc.slot, volume);
            self.state.put_claim(Claim {
                id: existing.unwrap_or(self.state.claims().next_id()),
                job: alloc.job_id,
                slot: alloc.slot,
                volume,
                volume_name: request.source.clone(),
                node: alloc.node,
                alloc: alloc.id,
                stamp: Stamp::default(),
            });
        }
    }

    fn evict(&mut self, evictions: &[Eviction]) {
        let mut jobs = BTreeSet::new();
        for eviction in evictions {
            self.change_alloc(eviction.victim, |victim| {
                (victim.desired, victim.stop_reason) = (DesiredStatus::Evict, StopReason::Preempted);
                victim.disruptions_mut().preempted_by = Some(eviction.by);
                jobs.insert(victim.job_id);
            });
        }
        for job in jobs {
            self.evaluate_job(job, Trigger::Preemption);
        }
    }
}
