//! Counts refused nodes by cause. Each cause is worded once, and from then on is a number.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::metrics::{Cause, Refusals, Stage};
use sandtable_model::node::Node;

use crate::Rejection;

/// A cause's number. The lowest are kept for verdicts that are not refusals, so that one word can hold either.
pub(crate) type Verdict = u32;
pub(crate) const UNKNOWN: Verdict = 0;
pub(crate) const PASSES: Verdict = 1;

#[derive(Default)]
pub(crate) struct Tally {
    causes: Vec<Arc<Cause>>,
    by_reason: BTreeMap<String, Vec<Verdict>>,
    counts: Vec<u32>,
    charged: Vec<Verdict>,
}

impl Tally {
    pub fn cause_of(&mut self, rejection: &Rejection, node: &Node) -> Verdict {
        let (stage, reason) = rejection.in_nomad(&node.id).unwrap_or((Stage::Filtered, "".into()));
        self.cause(stage, &reason, &node.class)
    }

    pub fn cause(&mut self, stage: Stage, reason: &str, node_class: &str) -> Verdict {
        let is_same = |verdict: &&Verdict| {
            let cause = &self.causes[**verdict as usize - 2];
            cause.stage == stage && cause.node_class == node_class
        };
        if let Some(&known) = self.by_reason.get(reason).and_then(|verdicts| verdicts.iter().find(is_same)) {
            return known;
        }
        self.causes.push(Arc::new(Cause { stage, reason: reason.to_owned(), node_class: node_class.to_owned() }));
        let verdict = self.causes.len() as Verdict + 1;
        self.by_reason.entry(reason.to_owned()).or_default().push(verdict);
        self.counts.resize(verdict as usize + 1, 0);
        verdict
    }

    pub fn stage(&self, verdict: Verdict) -> Stage {
        self.causes[verdict as usize - 2].stage
    }

    #[inline]
    pub fn charge(&mut self, verdict: Verdict) {
        self.charge_many(verdict, 1);
    }

    #[inline]
    pub fn charge_many(&mut self, verdict: Verdict, nodes: u32) {
        if nodes == 0 {
            return;
        }
        if self.counts[verdict as usize] == 0 {
            self.charged.push(verdict);
        }
        self.counts[verdict as usize] += nodes;
    }

    /// What has been charged since the last call.
    pub fn take(&mut self) -> Box<[Refusals]> {
        let refusals = self.charged.drain(..).map(|verdict| Refusals {
            cause: self.causes[verdict as usize - 2].clone(),
            count: std::mem::take(&mut self.counts[verdict as usize]),
        });
        refusals.collect()
    }
}
