//! Reconciles one group of a system or sysbatch job, node by node.

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::deployment::{Deployment, DeploymentStatus, GroupRollout};
use sandtable_model::eval::Trigger;
use sandtable_model::job::{Group, JobType, Update};
use sandtable_model::metrics::Stage;
use sandtable_model::{DeploymentId, Id, NodeId, Quirk, SimTime};

use super::outcome::Outcome;
use crate::draft::Draft;
use crate::ledger::{Resting, Role};
use crate::place::{Placer, Target};
use crate::plan::Followup;
use crate::reconcile::change::{Change, Comparer};
use crate::reconcile::outdated::Outdated;
use crate::reconcile::standing::{Standing, rest_while_steady, standing};
use crate::reconcile::{Context, Decisions};
use crate::sparse::Sparse;

pub(super) struct PerNode<'a> {
    target: Target<'a>,
    pub group: &'a Group,
    slot: u32,
    pub decisions: Decisions<'a>,
    comparer: Comparer<'a>,
    resting: &'a Resting,
    /// Restless allocations that stay, updated in place or not.
    kept: Vec<&'a Alloc>,
    /// In random order.
    outdated: Outdated<'a>,
    /// Candidates without an allocation, in random order.
    vacant: Vec<NodeId>,
    /// By node index: the latest terminal allocation.
    ended: Sparse<Option<&'a Alloc>>,
}

impl<'a> PerNode<'a> {
    pub fn survey(
        target: Target<'a>,
        slot: u32,
        allocs: &[&'a Alloc],
        context: &Context,
        placer: &mut Placer<'a>,
    ) -> Self {
        let (group, resting) = (&target.job.task_groups[target.position as usize], placer.draft.resting(slot));
        let (comparer, outdated) = (Comparer::new(target), Outdated::new(resting));
        let (decisions, kept, vacant, ended) = Default::default();
        let mut survey = PerNode { target, group, slot, decisions, comparer, resting, kept, outdated, vacant, ended };
        survey.decisions.counts.ignore = resting.ignored;
        let (state, occasion) = (placer.draft.state, placer.draft.rng.borrow_mut().next_u64());
        let mut is_taken = Sparse::default();
        for &alloc in allocs {
            if alloc.is_terminal() {
                survey.ended[alloc.node.index()] = Some(alloc);
                placer.draft.retire(alloc);
            } else if std::mem::replace(&mut is_taken[alloc.node.index()], true) {
                survey.decisions.stop(alloc, StopReason::NotNeeded);
            } else {
                survey.sort(alloc, context, placer);
            }
        }
        for node in placer.draft.open_nodes() {
            let listing = state.listings()[node.index()];
            if placer.walk(target.job).covers(listing) && listing.is_ready && !is_taken[node.index()] {
                survey.consider(node, placer);
            }
        }
        // Each draws its own lot, so their order does not depend on which other nodes are open.
        let mut lots: Vec<_> = survey.vacant.iter().map(|&node| (state.uuids.lot(node, occasion), node)).collect();
        lots.sort();
        survey.vacant = lots.iter().map(|&(_, node)| node).collect();
        survey.decisions.counts.destructive_update = survey.outdated.len();
        survey
    }

    /// For a candidate without a live allocation.
    fn consider(&mut self, node: NodeId, placer: &mut Placer<'a>) {
        let Some(done) = self.ended[node.index()].filter(|_| self.target.job.kind == JobType::Sysbatch) else {
            return self.vacant.push(node);
        };
        // Work that has run on a node, well or not, runs again only for a destructive change.
        if let Change::Destructive = self.comparer.change_for(done, placer) {
            self.outdated.push(self.turn_of(done, &placer.draft), done);
            placer.draft.note_attempt(node, false);
        } else {
            self.decisions.counts.ignore += 1;
            placer.draft.rest(done, Role { is_ignored: true, ..Role::default() }, SimTime::NEVER);
        }
    }

    fn sort(&mut self, alloc: &'a Alloc, context: &Context, placer: &mut Placer<'a>) {
        let listing = placer.draft.state.listings()[alloc.node.index()];
        let is_covered = placer.walk(self.target.job).covers(listing);
        let draft = &placer.draft;
        let comparer = &mut self.comparer;
        let is_left_behind = !listing.is_ready && !comparer.is_current(alloc);
        let change = match standing(alloc, draft) {
            Standing::Migrating => return self.decisions.stop(alloc, StopReason::NodeTainted),
            Standing::Lost => return self.decisions.stop(alloc, StopReason::Lost),
            Standing::Disconnecting => return self.decisions.disconnect(alloc, draft.state.now()),
            Standing::Disconnected | Standing::Stopped => {
                return rest_while_steady(alloc, Role::default(), draft);
            }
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
            Change::Destructive => return self.outdated.push(self.turn_of(alloc, &placer.draft), alloc),
            Change::None => {
                self.decisions.counts.ignore += 1;
                let is_unjudged = context.has_joined(alloc) && alloc.health.is_none();
                let role =
                    Role { holds: true, is_unjudged, is_canary: alloc.canary, is_ignored: true, ..Role::default() };
                rest_while_steady(alloc, role, &placer.draft);
            }
            Change::InPlace(update) => {
                self.decisions.updates.push(update);
                self.decisions.counts.in_place_update += 1;
            }
        }
        self.kept.push(alloc);
    }

    /// Each is updated once for a version, so one order for all its evaluations is as random as one for each.
    fn turn_of(&self, alloc: &Alloc, draft: &Draft) -> u32 {
        draft.state.uuids.lot(alloc.id, self.target.job.job_modify_index)
    }

    fn policy(&self, draft: &Draft) -> Option<&'a Update> {
        let is_system = self.target.job.kind == JobType::System;
        self.group.rolling_update().filter(|_| is_system && !draft.meets(Quirk::SystemNoDeployment))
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
            if self.outdated.len() > limit && draft.meets(Quirk::SystemNoDeployment) {
                let at = draft.state.now() + job.update.stagger;
                draft.plan.followups.push(Followup { at, trigger: Trigger::RollingUpdate, allocs: Vec::new() });
            }
            return (limit, false);
        };
        let active = deployment.filter(|deployment| deployment.is_active());
        let is_waiting =
            |alloc: &&&Alloc| active.is_some_and(|d| alloc.deployment == Some(d.id)) && alloc.health.is_none();
        let canaries = self.kept.iter().filter(|alloc| alloc.canary).count() as u32 + self.resting.canaries;
        let waiting = self.kept.iter().filter(is_waiting).count() as u32 + active.map_or(0, |_| self.resting.unjudged);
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
        are_filters_steady: bool,
        placer: &mut Placer<'a>,
    ) {
        let (mut allowance, is_canary) = self.allowance(deployment.as_deref(), &mut placer.draft);
        let mut outcome = Outcome::default();
        let mut waiting = self.outdated.len();
        if waiting > 0 || !self.vacant.is_empty() {
            placer.aim(self.target);
        }
        for old in self.outdated.head(allowance, &placer.draft) {
            // One that its node would filter out is stopped whatever the pace, and uses up none of it.
            let is_feasible = placer.refusal_in_place(old) != Some(Stage::Filtered);
            if is_feasible && allowance == 0 {
                if are_filters_steady && placer.filters_by_description() && self.comparer.needs_new_tasks(old) {
                    self.let_wait(old, &placer.draft);
                }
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
            // What the other nodes get must not depend on whether a refused one is tried again.
            let is_refused = placer.has_refused(node);
            if is_refused {
                placer.draft.rng = rng;
            }
            placer.draft.note_attempt(node, are_filters_steady && is_refused);
        }

        let total = self.kept.len() as u32 + self.resting.holders + waiting + outcome.placed;
        if let Some(rollout) = deployment.and_then(|deployment| deployment.group_mut(self.slot)).filter(|_| total > 0) {
            rollout.desired_total = total;
        }
        self.decisions.is_complete = waiting + outcome.placed + self.decisions.counts.in_place_update == 0;
        let exhausted = outcome.exhausted.as_ref().map_or(0, |(_, failure)| failure.unplaced);
        let place = if self.target.job.kind == JobType::System { total } else { outcome.placed + exhausted };
        placer.draft.plan.annotations.updates.entry(self.group.name.clone()).or_default().place = place;
        // The refused nodes matter to a failure's report, and to whether this is the version's first evaluation.
        if exhausted > 0 || total == 0 || self.decisions.counts.ignore == 0 {
            placer.draft.notes.get_mut().needs_all |= placer.draft.has_resting_refusals();
        }
        outcome.report(total == 0, placer);
    }

    fn let_wait(&self, old: &Alloc, draft: &Draft) {
        if !old.is_terminal() {
            rest_while_steady(old, Role { turn: Some(self.turn_of(old, draft)), ..Role::default() }, draft);
        }
    }
}
