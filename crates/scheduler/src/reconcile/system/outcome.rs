//! What came of a system group's attempts.

use std::sync::Arc;

use sandtable_model::alloc::Alloc;
use sandtable_model::metrics::{Failure, Metrics, Stage};
use sandtable_model::{AllocId, DeploymentId, NodeId, Quirk};

use crate::place::Placer;
use crate::plan::Blocked;

#[derive(Default)]
pub(super) struct Outcome {
    /// The deployment that new allocations join.
    pub deployment: Option<DeploymentId>,
    pub placed: u32,
    pub failed: u32,
    /// Canaries that found room, and were more than are wanted.
    pub taken_back: u32,
    /// The first node without room, and its failure.
    pub exhausted: Option<(NodeId, Failure)>,
    /// That node was the last to be attempted.
    was_exhausted_last: bool,
    /// The sum over the nodes that were filtered.
    filtered: Metrics,
}

impl Outcome {
    pub fn new(deployment: Option<DeploymentId>) -> Outcome {
        Outcome { deployment, ..Outcome::default() }
    }

    /// Returns the new allocation, if the node takes it.
    pub fn attempt(
        &mut self,
        node: NodeId,
        previous: Option<&Alloc>,
        is_canary: bool,
        placer: &mut Placer,
    ) -> Option<AllocId> {
        self.was_exhausted_last = false;
        match (placer.choose_on(node), &mut self.exhausted) {
            ((Some(choice), metrics), _) => {
                let id = placer.draft.next_alloc_id();
                self.placed += 1;
                placer.place(choice, metrics, |alloc| {
                    (alloc.previous, alloc.deployment, alloc.canary) =
                        (previous.map(|previous| previous.id), self.deployment, is_canary);
                });
                return Some(id);
            }
            ((None, metrics), _) if metrics.count(Stage::Filtered) > 0 => self.add_filtered(metrics),
            ((None, _), Some((_, failure))) => failure.unplaced += 1,
            ((None, metrics), None) => {
                self.exhausted = Some((node, placer.failure(metrics, 0)));
                self.was_exhausted_last = true;
            }
        }
        self.failed += 1;
        None
    }

    fn add_filtered(&mut self, metrics: Metrics) {
        self.filtered.evaluated += 1;
        for refusals in metrics.refusals {
            match self.filtered.refusals.iter_mut().find(|known| Arc::ptr_eq(&known.cause, &refusals.cause)) {
                Some(known) => known.count += refusals.count,
                None => self.filtered.refusals = [&self.filtered.refusals[..], &[refusals]].concat().into(),
            }
        }
    }

    /// Filtered nodes are passed over in silence, unless the group neither gets an allocation nor `keeps_any`.
    pub fn report(self, keeps_any: bool, placer: &mut Placer) {
        if let Some((node, failure)) = self.exhausted {
            let ineligible_classes = placer.ineligible_classes();
            let plan = &mut placer.draft.plan;
            // Each group blocks at its first failure, with those of the groups before it. The last to do so stands.
            // Nomad goes node by node, so a group that every node filters out is known to fail only at the last one.
            let is_known = |failure: &&Failure| self.was_exhausted_last || failure.metrics.count(Stage::Filtered) == 0;
            let mut failures: Vec<Failure> = plan.failures.iter().filter(is_known).cloned().collect();
            failures.push(Failure { unplaced: 1, ..failure.clone() });
            plan.blocked = Some(Blocked { node: Some(node), failures, ineligible_classes, is_local: false });
            plan.failures.push(failure);
        } else if self.filtered.evaluated > 0
            && self.placed + self.taken_back == 0
            && (!keeps_any || placer.draft.meets(Quirk::SystemConstraintFailure))
        {
            let failure = placer.failure(self.filtered, 0);
            placer.draft.plan.failures.push(failure);
        }
    }
}
