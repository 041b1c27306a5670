//! Questions about the cluster that Nomad has no answer to: what is unplaced, why, and how much more would fit.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::alloc::Alloc;
use sandtable_model::eval::{Eval, EvalStatus, Trigger};
use sandtable_model::metrics::Failure;
use sandtable_model::{JobId, NodeId, State};
use sandtable_scheduler::{Explanation, Veto, explain, schedule};

use crate::{Cluster, MAX_ALLOCS};

/// A group that has allocations with nowhere to go.
#[derive(Clone, Debug)]
pub struct Unplaced {
    pub job: JobId,
    pub group: String,
    pub count: u32,
    /// What Nomad shows for it.
    pub failure: Failure,
}

#[derive(Clone, Debug)]
pub struct Headroom {
    /// How many more than now would be placed.
    pub count: u32,
    /// Where they would go.
    pub by_node: BTreeMap<NodeId, u32>,
    /// What stops each node once they are.
    pub explanation: Explanation,
}

impl Cluster {
    /// Each job's latest placement failures, while it is blocked or they are its last word.
    pub fn unplaced(&self) -> Vec<Unplaced> {
        self.state.jobs().flat_map(|(entry, _)| self.unplaced_of(entry.id)).collect()
    }

    /// In order of the groups' names.
    pub fn unplaced_of(&self, job: JobId) -> Vec<Unplaced> {
        let entry = self.state.job_entry(job);
        let is_per_node = entry.job().is_some_and(|job| job.kind.is_per_node());
        if !is_per_node && entry.groups.iter().all(|group| group.summary.queued == 0) {
            return Vec::new();
        }
        let blocked = entry
            .open_evals
            .iter()
            .map(|&id| &*self.state.evals()[id])
            .rfind(|eval| eval.status == EvalStatus::Blocked);
        let last = self.state.evals_of(job).rfind(|eval| eval.status == EvalStatus::Complete);
        // A system job's blocked evaluation has only the first of its failures.
        let failures = [blocked, last].into_iter().flatten().flat_map(|eval| &eval.failures);
        let (mut found, mut groups) = (Vec::<Unplaced>::new(), BTreeSet::new());
        for failure in failures {
            let queued = entry.slot(&failure.group).map_or(0, |slot| entry.groups[slot as usize].summary.queued);
            let runs_nowhere = failure.metrics.candidates.is_none();
            if (queued > 0 || runs_nowhere) && groups.insert(&failure.group) {
                found.push(Unplaced {
                    job,
                    group: failure.group.clone(),
                    count: queued.max(1),
                    failure: failure.clone(),
                });
            }
        }
        found.sort_by(|a, b| a.group.cmp(&b.group));
        found
    }

    /// The allocations that an evaluation of the job would place now.
    pub fn would_place(&self, job: JobId) -> Vec<Alloc> {
        schedule(&self.state, &Eval::new(&self.state, job, Trigger::JobRegister), 0).placements
    }

    /// The placements of the job's latest plan that the servers refused. Nomad reports no failure for them.
    pub fn vetoes(&self, job: JobId) -> &[Veto] {
        self.vetoes.get(&job).map_or(&[], |vetoes| vetoes)
    }

    /// Every node against every check, for the allocation that the group is waiting to place, or else for one more.
    pub fn explain(&self, job: JobId, group: &str) -> Option<Explanation> {
        explain_next(&self.state, job, group)
    }

    /// How many more allocations of a group would be placed, without preemption.
    pub fn headroom(&self, id: JobId, group: &str) -> Option<Headroom> {
        let (filled, count, index) =
            sandtable_scheduler::fill(&self.state, id, group, MAX_ALLOCS as u32, self.rng.clone().next_u64())?;
        let mut by_node = BTreeMap::new();
        for alloc in filled.allocs_of(id).rev().take(count as usize) {
            *by_node.entry(alloc.node).or_default() += 1;
        }
        Some(Headroom { count, by_node, explanation: explain(&filled, id, group, index, None)? })
    }
}

/// Explains the placement that a fresh evaluation would fail on.
fn explain_next(state: &State, job: JobId, group: &str) -> Option<Explanation> {
    let plan = schedule(state, &Eval::new(state, job, Trigger::JobRegister), 0);
    let Some(failure) = plan.failures.iter().find(|failure| failure.group == group) else {
        return explain(state, job, group, state.job(job)?.group(group)?.count.saturating_sub(1), None);
    };
    let index = failure.index;
    let replaced = failure.replaces.and_then(|id| state.allocs().get(id));
    // What that evaluation would place first, as a dry run has not, is in the way too.
    let mut after = state.clone();
    for stop in &plan.stops {
        after.update_alloc(stop.alloc, |alloc| alloc.client = sandtable_model::alloc::ClientStatus::Complete);
    }
    for alloc in plan.placements {
        after.add_alloc(Alloc { deployment: None, ..alloc });
    }
    explain(&after, job, group, index, replaced)
}
