//! Places a system or sysbatch group: which outdated allocations are replaced now, and which of those are canaries.
//!
//! An allocation that is chosen is stopped before its node is asked, and stays stopped if the node refuses. The status
//! of the deployment plays no part, so neither a pause nor a failure holds an update back. Only canaries do.

use sandtable_model::alloc::{Alloc, StopReason};
use sandtable_model::deployment::{Deployment, GroupRollout};
use sandtable_model::eval::Trigger;
use sandtable_model::job::{JobType, Update};
use sandtable_model::{AllocId, DeploymentId, Id, Quirk};

use super::group::PerNode;
use super::outcome::Outcome;
use crate::draft::Draft;
use crate::place::Placer;
use crate::plan::Followup;

/// A group's canaries, where their number holds the update back.
struct Canaries {
    desired: u32,
    placed: Vec<AllocId>,
}

impl<'a> PerNode<'a> {
    /// Attempts the placements, and rewrites the group's entry in the latest deployment. New allocations join `joined`.
    pub fn place(
        &mut self,
        deployment: Option<&mut Deployment>,
        joined: Option<DeploymentId>,
        placer: &mut Placer<'a>,
    ) {
        let allowance = self.allowance(deployment.as_deref(), &mut placer.draft);
        let mut rollout = deployment.and_then(|deployment| deployment.group_mut(self.slot));
        let is_promoted = rollout.as_deref().is_some_and(GroupRollout::is_promoted);
        if !self.outdated.is_empty() || !self.vacant.is_empty() {
            placer.aim(self.target);
        }
        let mut outcome = Outcome::new(joined);
        let canaries = match self.policy(&placer.draft) {
            Some(update) if update.canary > 0 && !is_promoted => {
                self.place_with_canaries(update, allowance > 0, &mut outcome, placer)
            }
            _ => {
                for &old in self.outdated.iter().take(allowance as usize) {
                    replace(old, false, &mut outcome, placer);
                }
                self.fill_vacancies(&mut outcome, placer);
                None
            }
        };

        let total = (self.kept.len() + self.outdated.len() + self.vacant.len()) as u32 - outcome.failed;
        self.decisions.is_complete = true;
        if let Some(rollout) = &mut rollout
            && total > 0
        {
            rollout.desired_total = total;
            self.decisions.is_complete = canaries.is_none() && !rollout.awaits_promotion() && rollout.healthy >= total;
            if let Some(Canaries { desired, placed }) = canaries {
                (rollout.desired_canaries, rollout.placed_canaries) = (desired, placed);
            }
        }
        let exhausted = outcome.exhausted.as_ref().map_or(0, |(_, failure)| failure.unplaced);
        let place = if self.target.job.kind == JobType::System { total } else { outcome.placed + exhausted };
        let plan = &mut placer.draft.plan;
        plan.annotations.updates.entry(self.group.name.clone()).or_default().place = place;
        if outcome.taken_back > 0 {
            plan.taken_back.push((self.group.name.clone(), outcome.taken_back));
        }
        outcome.report(!self.kept.is_empty() || self.decisions.counts.ignore > 0, placer);
    }

    /// How many destructive updates may start now.
    fn allowance(&self, deployment: Option<&Deployment>, draft: &mut Draft) -> u32 {
        let job = self.target.job;
        let Some(update) = self.policy(draft) else {
            let limit = if job.update.max_parallel > 0 { job.update.max_parallel } else { u32::MAX };
            if self.outdated.len() as u32 > limit && draft.meets(Quirk::SystemNoDeployment) {
                let at = draft.state.now() + job.update.stagger;
                draft.plan.followups.push(Followup { at, trigger: Trigger::RollingUpdate, allocs: Vec::new() });
            }
            return limit;
        };
        let is_unjudged = |alloc: &&&Alloc| {
            deployment.is_some_and(|deployment| alloc.deployment == Some(deployment.id)) && alloc.health.is_none()
        };
        let unjudged = self.kept.iter().filter(is_unjudged).count() as u32;
        if unjudged > 0 && !self.outdated.is_empty() && draft.meets(Quirk::SystemUpdateOutrunsHealth) {
            return update.max_parallel;
        }
        update.max_parallel.saturating_sub(unjudged)
    }

    /// Returns how many of the nodes that refused have had an allocation of the group before.
    fn fill_vacancies(&self, outcome: &mut Outcome, placer: &mut Placer<'a>) -> u32 {
        let mut given_up = 0;
        for &node in &self.vacant {
            let (rng, previous) = (placer.draft.rng.clone(), self.ended[node.index()]);
            if outcome.attempt(node, previous, false, placer).is_none() && previous.is_some() {
                given_up += 1;
            }
            // A node that is filtered out has no effect on what the others get.
            if placer.has_refused(node) {
                placer.draft.rng = rng;
            }
        }
        given_up
    }

    /// Every outdated allocation is attempted as a canary, and the successes beyond the wanted number are taken back.
    /// The stops on nodes that refused are not, and neither is any preemption.
    fn place_with_canaries(
        &self,
        update: &Update,
        may_update: bool,
        outcome: &mut Outcome,
        placer: &mut Placer<'a>,
    ) -> Option<Canaries> {
        let mut fitting = Vec::new();
        let chosen = if may_update { &self.outdated[..] } else { &[] };
        for &old in chosen {
            placer.draft.release(old);
            let choice = placer.choose_on(old.node).0;
            placer.draft.restore(old);
            match choice {
                Some(choice) => fitting.push((old, choice.victims)),
                None => drop(replace(old, true, outcome, placer)),
            }
        }
        let (refused, first_new) = (outcome.failed, placer.draft.plan.placements.len());
        let given_up = refused + self.fill_vacancies(outcome, placer);
        let waiting = (self.outdated.len() as u32).saturating_sub(given_up);
        if waiting == 0 || self.target.job.version == 0 {
            for (old, _) in fitting {
                replace(old, true, outcome, placer);
            }
            return None;
        }

        let mut placed: Vec<AllocId> = self.kept.iter().filter(|alloc| alloc.canary).map(|alloc| alloc.id).collect();
        let desired = (update.canary * (waiting + placed.len() as u32)).div_ceil(100).min(update.max_parallel);
        let follows_canary = |alloc: &&Alloc| self.ended[alloc.node.index()].is_some_and(|previous| previous.canary);
        let successors = placer.draft.plan.placements[first_new..].iter().filter(follows_canary).count();
        let room = (desired as usize).saturating_sub(placed.len() + successors);
        // A node that has a canary of an older version gets the next one, even past the number.
        let room = room.max(fitting.iter().filter(|(old, _)| old.canary).count());
        fitting.sort_by_key(|(old, _)| !old.canary);
        for (old, victims) in fitting.split_off(room.min(fitting.len())) {
            outcome.taken_back += 1;
            // The allocation that evicts them is never stored, so the one that it was to replace is named.
            placer.draft.evict(&victims, old.id);
        }
        for (old, _) in fitting {
            let canary = replace(old, true, outcome, placer);
            // The state lists those that join the deployment.
            if outcome.deployment.is_none() {
                placed.extend(canary);
            }
        }
        Some(Canaries { desired, placed })
    }
}

fn replace(old: &Alloc, is_canary: bool, outcome: &mut Outcome, placer: &mut Placer) -> Option<AllocId> {
    placer.draft.stop(old, StopReason::Updating);
    outcome.attempt(old.node, Some(old), is_canary, placer)
}
