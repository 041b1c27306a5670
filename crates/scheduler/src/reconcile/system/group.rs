//! Reconciles one group of a system or sysbatch job, node by node.

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::deployment::{Deployment, DeploymentStatus, GroupRollout};
use sandtable_model::eval::Trigger;
use sandtable_model::job::{Group, JobType, Update};
use sandtable_model::metrics::Stage;
use sandtable_model::{DeploymentId, Id, NodeId, Quirk};

use super::outcome::Outcome;
use crate::draft::Draft;
use crate::place::{Placer, Target};
use crate::plan::Followup;
use crate::reconcile::Decisions;
use crate::reconcile::change::{Change, Comparer};
use crate::reconcile::standing::{Standing, standing};
use crate::sparse::Sparse;

pub(super) struct PerNode<'a> {
    target: Target<'a>,
    pub group: &'a Group,
    slot: u32,
    pub decisions: Decisions<'a>,
    comparer: Comparer<'a>,
    /// Allocations that stay, updated in place or not.
    kept: Vec<&'a Alloc>,
    /// In random order.
    outdated: Vec<&'a Alloc>,
    /// Candidates without an allocation, in random order.
    vacant: Vec<NodeId>,
    /// By node index: the latest terminal allocation.
    ended: Sparse<Option<&'a Alloc>>,
}

impl<'a> PerNode<'a> {
    pub fn survey(target: Target<'a>, slot: u32, allocs: &[&'a Alloc], placer: &mut Placer<'a>) -> Self {
        let group = &target.job.task_groups[target.position as usize];
        let comparer = Comparer::new(target);
        let (decisions, kept, outdated, vacant, ended) = Default::default();
        let mut survey = PerNode { target, group, slot, decisions, comparer, kept, outdated, vacant, ended };
        let (state, occasion) = (placer.draft.state, placer.draft.rng.borrow_mut().next_u64());
        let mut is_taken = Sparse::default();
        for &alloc in allocs {
            if alloc.is_terminal() {
                survey.ended[alloc.node.index()] = Some(alloc);
            } else if std::mem::replace(&mut is_taken[alloc.node.index()], true) {
                survey.decisions.stop(alloc, StopReason::NotNeeded);
            } else {
                survey.sort(alloc, placer);
            }
        }
        placer.draft.count_reads(state.listings().len());
        for (index, &listing) in state.listings().iter().enumerate() {
            let node = NodeId::from_index(index);
            if placer.walk(target.job).covers(listing) && listing.is_ready && !is_taken[node.index()] {
                survey.consider(node, placer);
            }
        }
        survey.vacant.sort_by_cached_key(|&node| (state.uuids.lot(node, occasion), node));
        // Each is updated once for a version, so one order for all its evaluations is as random as one for each.
        survey.outdated.sort_by_cached_key(|alloc| (state.uuids.lot(alloc.id, target.job.job_modify_index), alloc.id));
        survey.decisions.counts.destructive_update = survey.outdated.len() as u32;
        survey
    }

    /// For a candidate without a live allocation.
    fn consider(&mut self, node: NodeId, placer: &mut Placer<'a>) {
        let (JobType::Sysbatch, Some(done)) = (self.target.job.kind, self.ended[node.index()]) else {
            return self.vacant.push(node);
        };
        // Work that has run on a node, well or not, runs again only for a destructive change.
        if let Change::Destructive = self.comparer.change_for(done, placer) {
            self.outdated.push(done);
        } else {
            self.decisions.counts.ignore += 1;
        }
    }

    fn sort(&mut self, alloc: &'a Alloc, placer: &mut Placer<'a>) {
        let listing = placer.draft.state.listings()[alloc.node.index()];
        let is_covered = placer.walk(self.target.job).covers(listing);
        let draft = &placer.draft;
        let comparer = &mut self.comparer;
        let is_left_behind = !listing.is_ready && !comparer.is_current(alloc);
        let change = match standing(alloc, draft) {
            Standing::Migrating => return self.decisions.stop(alloc, StopReason::NodeTainted),
            Standing::Lost => return self.decisions.stop(alloc, StopReason::Lost),
            Standing::Disconnecting => return self.decisions.disconnect(alloc, draft.state.now()),
            Standing::Disconnected | Standing::Stopped => return,
            Standing::Reconnecting if alloc.client == ClientStatus::Unknown => return,
            Standing::Reconnecting if comparer.is_current(alloc) => {
                self.decisions.reconnects.push(alloc.id);
                Change::InPlace(comparer.in_place(alloc, placer))
            }
            _ if is_left_behind && draft.meets(Quirk::SystemKeptOnIneligible) => Change::None,
            _ if !is_covered || is_left_behind => return self.decisions.stop(alloc, StopReason::NotNeeded),
            Standing::Reconnecting => {
                self.decisions.reconnects.push(alloc.id);
                comparer.change_for(alloc, placer)
            }
            Standing::Settled => comparer.change_for(alloc, placer),
        };
        match change {
            Change::Destructive => return self.outdated.push(alloc),
            Change::None => self.decisions.counts.ignore += 1,
            Change::InPlace(update) => {
                self.decisions.updates.push(update);
                self.decisions.counts.in_place_update += 1;
            }
        }
        self.kept.push(alloc);
    }

    fn policy(&self, draft: &Draft) -> Option<&'a Update> {
        let update = self.group.rolling_update()?;
        if self.target.job.kind != JobType::System || draft.meets(Quirk::SystemNoDeployment) {
            return None;
        }
        Some(update)
    }

    /// Its entry in a new deployment, if this version has anything to do on any node.
    pub fn fresh_rollout(&self, draft: &Draft) -> Option<GroupRollout> {
        let (update, counts) = (self.policy(draft)?, self.decisions.counts);
        let is_first = counts.ignore == 0 && (!self.vacant.is_empty() || counts.stop > 0);
        let desired_canaries = (update.canary * counts.destructive_update).div_ceil(100).min(update.max_parallel);
        let rollout = GroupRollout { desired_canaries, ..GroupRollout::new(&self.group.name, self.slot, update) };
        (is_first || counts.in_place_update + counts.destructive_update > 0).then_some(rollout)
    }

    /// How many destructive updates may start now, and whether they are canaries.
    fn allowance(&self, deployment: Option<&Deployment>, draft: &mut Draft) -> (u32, bool) {
        let job = self.target.job;
        let Some(update) = self.policy(draft) else {
            let limit = if job.update.max_parallel > 0 { job.update.max_parallel } else { u32::MAX };
            if self.outdated.len() as u32 > limit && draft.meets(Quirk::SystemNoDeployment) {
                let at = draft.state.now() + job.update.stagger;
                draft.plan.followups.push(Followup { at, trigger: Trigger::RollingUpdate, allocs: Vec::new() });
            }
            return (limit, false);
        };
        let active = deployment.filter(|deployment| deployment.is_active());
        let is_waiting =
            |alloc: &&&Alloc| active.is_some_and(|d| alloc.deployment == Some(d.id)) && alloc.health.is_none();
        let canaries = self.kept.iter().filter(|alloc| alloc.canary).count() as u32;
        let waiting = self.kept.iter().filter(is_waiting).count() as u32;
        match active.map(|deployment| (deployment.status(), deployment.group(self.slot))) {
            Some((DeploymentStatus::Paused, _)) => (0, false),
            Some((_, Some(rollout))) if rollout.awaits_promotion() => {
                (rollout.desired_canaries.saturating_sub(canaries), true)
            }
            _ => (update.max_parallel.saturating_sub(waiting), false),
        }
    }

    /// Attempts the placements, and rewrites the deployment's total.
    pub fn place(
        &mut self,
        deployment: Option<&mut Deployment>,
        joined: Option<DeploymentId>,
        placer: &mut Placer<'a>,
    ) {
        let (mut allowance, is_canary) = self.allowance(deployment.as_deref(), &mut placer.draft);
        let mut outcome = Outcome::default();
        let mut waiting = self.outdated.len() as u32;
        if waiting > 0 || !self.vacant.is_empty() {
            placer.aim(self.target);
        }
        for &old in &self.outdated {
            // One that its node would filter out is stopped whatever the pace, and uses up none of it.
            let is_feasible = placer.refusal_in_place(old) != Some(Stage::Filtered);
            if is_feasible && allowance == 0 {
                continue;
            }
            waiting -= 1;
            allowance -= u32::from(is_feasible);
            placer.draft.stop(old, StopReason::Updating);
            outcome.attempt(old.node, Some(old), joined, is_canary, placer);
        }
        for &node in &self.vacant {
            let rng = placer.draft.rng.clone();
            outcome.attempt(node, self.ended[node.index()], joined, false, placer);
            // A node that is filtered out has no effect on what the others get.
            if placer.has_refused(node) {
                placer.draft.rng = rng;
            }
        }

        let total = self.kept.len() as u32 + waiting + outcome.placed;
        if let Some(rollout) = deployment.and_then(|deployment| deployment.group_mut(self.slot))
            && total > 0
        {
            rollout.desired_total = total;
        }
        self.decisions.is_complete = waiting + outcome.placed + self.decisions.counts.in_place_update == 0;
        let exhausted = outcome.exhausted.as_ref().map_or(0, |(_, failure)| failure.unplaced);
        let place = if self.target.job.kind == JobType::System { total } else { outcome.placed + exhausted };
        placer.draft.plan.annotations.updates.entry(self.group.name.clone()).or_default().place = place;
        outcome.report(total == 0, placer);
    }
}
