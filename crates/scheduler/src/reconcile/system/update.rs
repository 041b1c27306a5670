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

/// A group's part in one evaluation.
pub(super) struct Round<'a> {
    outcome: Outcome,
    /// How many of the outdated allocations are chosen.
    chosen: usize,
    /// The policy, if those are canaries.
    canarying: Option<&'a Update>,
    /// The vacant nodes that refused, and have had an allocation of the group before.
    given_up: u32,
    /// The vacant nodes that were filled, and whose last allocation was a canary.
    successors: usize,
}

impl<'a> PerNode<'a> {
    /// Frees the room of the allocations that are to be replaced now. New allocations will join `joined`.
    pub fn choose_updates(
        &self,
        deployment: Option<&Deployment>,
        joined: Option<DeploymentId>,
        draft: &mut Draft,
    ) -> Round<'a> {
        let allowance = self.allowance(deployment, draft) as usize;
        let is_promoted = deployment.and_then(|it| it.group(self.slot)).is_some_and(GroupRollout::is_promoted);
        let canarying = self.policy(draft).filter(|update| update.canary > 0 && !is_promoted);
        let chosen =
            if canarying.is_some() && allowance > 0 { self.outdated.len() } else { allowance.min(self.outdated.len()) };
        self.outdated[..chosen].iter().for_each(|old| draft.release(old));
        Round { outcome: Outcome::new(joined), chosen, canarying, given_up: 0, successors: 0 }
    }

    pub fn fill_vacancies(&self, round: &mut Round, placer: &mut Placer<'a>) {
        for &node in &self.vacant {
            placer.aim(self.target);
            let (rng, previous) = (placer.draft.rng.clone(), self.ended[node.index()]);
            match (round.outcome.attempt(node, previous, false, placer), previous) {
                (None, Some(_)) => round.given_up += 1,
                (Some(_), Some(previous)) if previous.canary => round.successors += 1,
                _ => {}
            }
            // A node that is filtered out has no effect on what the others get.
            if placer.has_refused(node) {
                placer.draft.rng = rng;
            }
        }
    }

    /// Attempts the chosen updates, and rewrites the group's entry in the latest deployment.
    pub fn update(&mut self, mut round: Round, deployment: Option<&mut Deployment>, placer: &mut Placer<'a>) {
        let mut rollout = deployment.and_then(|deployment| deployment.group_mut(self.slot));
        if !self.outdated.is_empty() || !self.vacant.is_empty() {
            placer.aim(self.target);
        }
        let chosen = &self.outdated[..round.chosen];
        chosen.iter().for_each(|old| placer.draft.restore(old));
        let mut canaries = None;
        if let Some(update) = round.canarying {
            canaries = self.update_with_canaries(update, &mut round, placer);
        } else {
            for old in chosen {
                self.replace(old, false, &mut round.outcome, placer);
            }
        }

        let outcome = round.outcome;
        let total = (self.kept.len() + self.outdated.len() + self.vacant.len()) as u32 - outcome.failed;
        self.decisions.is_complete = !rollout.as_deref().is_some_and(GroupRollout::awaits_promotion);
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

    /// Every outdated allocation is attempted as a canary, and the successes beyond the wanted number are taken back.
    /// The stops on nodes that refused are not, and neither is any preemption.
    fn update_with_canaries(&self, update: &Update, round: &mut Round, placer: &mut Placer<'a>) -> Option<Canaries> {
        let (outcome, mut fitting) = (&mut round.outcome, Vec::new());
        for &old in &self.outdated[..round.chosen] {
            placer.draft.release(old);
            let choice = placer.choose_on(old.node).0;
            placer.draft.restore(old);
            match choice {
                Some(choice) => fitting.push((old, choice.victims)),
                None => drop(self.replace(old, true, outcome, placer)),
            }
        }
        let given_up = round.given_up + (round.chosen - fitting.len()) as u32;
        let waiting = (self.outdated.len() as u32).saturating_sub(given_up);
        if waiting == 0 || self.target.job.version == 0 {
            for (old, _) in fitting {
                self.replace(old, true, outcome, placer);
            }
            return None;
        }

        let mut placed: Vec<AllocId> = self.kept.iter().filter(|alloc| alloc.canary).map(|alloc| alloc.id).collect();
        let desired = (update.canary * (waiting + placed.len() as u32)).div_ceil(100).min(update.max_parallel);
        let room = (desired as usize).saturating_sub(placed.len() + round.successors);
        // A node that has a canary of an older version gets the next one, even past the number.
        let room = room.max(fitting.iter().filter(|(old, _)| old.canary).count());
        fitting.sort_by_key(|(old, _)| !old.canary);
        for (old, victims) in fitting.split_off(room.min(fitting.len())) {
            outcome.taken_back += 1;
            // The allocation that evicts them is never stored, so the one that it was to replace is named.
            placer.draft.evict(&victims, old.id);
        }
        for (old, _) in fitting {
            let canary = self.replace(old, true, outcome, placer);
            // The state lists those that join the deployment.
            if outcome.deployment.is_none() {
                placed.extend(canary);
            }
        }
        Some(Canaries { desired, placed })
    }

    fn replace(&self, old: &Alloc, is_canary: bool, outcome: &mut Outcome, placer: &mut Placer<'a>) -> Option<AllocId> {
        placer.draft.stop(old, StopReason::Updating);
        // Its node may have reconnected and not be ready yet. That of finished work may be no candidate at all.
        if !placer.is_candidate(self.target.job, old.node) {
            return None;
        }
        outcome.attempt(old.node, Some(old), is_canary, placer)
    }
}
