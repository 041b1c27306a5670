//! What came of a system group's attempts.

use std::sync::Arc;

use sandtable_model::alloc::Alloc;
use sandtable_model::metrics::{Failure, Metrics, Stage};
use sandtable_model::{DeploymentId, NodeId};

use crate::place::Placer;
use crate::plan::Blocked;

#[derive(Default)]
pub(super) struct Outcome {
    pub placed: u32,
    /// The first node without room, and its failure.
    pub exhausted: Option<(NodeId, Failure)>,
    /// The sum over the nodes that were filtered.
    filtered: Metrics,
}

impl Outcome {
    pub fn attempt(
        &mut self,
        node: NodeId,
        previous: Option<&Alloc>,
        deployment: Option<DeploymentId>,
        is_canary: bool,
        placer: &mut Placer,
    ) {
        match (placer.choose_on(node), &mut self.exhausted) {
            ((Some(choice), metrics), _) => {
                self.placed += 1;
                placer.place(choice, metrics, |alloc| {
                    (alloc.previous, alloc.deployment, alloc.canary) =
                        (previous.map(|previous| previous.id), deployment, is_canary);
                });
            }
            ((None, metrics), _) if metrics.count(Stage::Filtered) > 0 => self.add_filtered(metrics),
            ((None, _), Some((_, failure))) => failure.unplaced += 1,
            ((None, metrics), None) => self.exhausted = Some((node, placer.failure(metrics, 0))),
        }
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

    /// Filtered nodes are passed over in silence, unless they leave the group with nothing.
    pub fn report(self, runs_nowhere: bool, placer: &mut Placer) {
        if let Some((node, failure)) = self.exhausted {
            let ineligible_classes = placer.ineligible_classes();
            let plan = &mut placer.draft.plan;
            let failures = vec![Failure { unplaced: 1, ..failure.clone() }];
            plan.blocked.get_or_insert(Blocked { node: Some(node), failures, ineligible_classes });
            plan.failures.push(failure);
        } else if runs_nowhere && self.filtered.evaluated > 0 {
            let failure = placer.failure(self.filtered, 0);
            placer.draft.plan.failures.push(failure);
        }
    }
}
