//! What one attempt to place an allocation saw, in Nomad's terms.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::words::words;
use crate::{AllocId, NodeId};

#[derive(Clone, Debug, Default)]
pub struct Metrics {
    pub candidates: Option<Arc<Candidates>>,
    pub evaluated: u32,
    pub refusals: Box<[Refusals]>,
    /// The five best, best first.
    pub scores: Box<[Scored]>,
}

/// The reason recorded for a node of a class that has failed a filter earlier in the evaluation.
pub const CLASS_INELIGIBLE: &str = "computed class ineligible";

impl Metrics {
    pub fn has_ineligible_class(&self) -> bool {
        self.at(Stage::Filtered).any(|refusals| &*refusals.cause.reason == CLASS_INELIGIBLE)
    }

    pub fn count(&self, stage: Stage) -> u32 {
        self.at(stage).map(|refusals| refusals.count).sum()
    }

    /// `ConstraintFiltered` or `DimensionExhausted`.
    pub fn by_reason(&self, stage: Stage) -> BTreeMap<&str, u32> {
        tally(self.at(stage).map(|refusals| (&*refusals.cause.reason, refusals.count)))
    }

    /// `ClassFiltered` or `ClassExhausted`.
    pub fn by_class(&self, stage: Stage) -> BTreeMap<&str, u32> {
        let classes = self.at(stage).map(|refusals| (&*refusals.cause.node_class, refusals.count));
        tally(classes.filter(|(class, _)| !class.is_empty()))
    }

    fn at(&self, stage: Stage) -> impl Iterator<Item = &Refusals> {
        self.refusals.iter().filter(move |refusals| refusals.cause.stage == stage)
    }

    /// The lines under a placement failure in the CLI, without their bullets.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.evaluated == 0 {
            lines.push("No nodes were eligible for evaluation".to_owned());
        }
        let filtered = |what, (key, n)| format!("{what} {key:?}: {n} nodes excluded by filter");
        lines.extend(self.by_class(Stage::Filtered).into_iter().map(|entry| filtered("Class", entry)));
        lines.extend(self.by_reason(Stage::Filtered).into_iter().map(|entry| filtered("Constraint", entry)));
        if self.count(Stage::Exhausted) > 0 {
            lines.push(format!("Resources exhausted on {} nodes", self.count(Stage::Exhausted)));
        }
        let exhausted = |what, (key, n)| format!("{what} {key:?} exhausted on {n} nodes");
        lines.extend(self.by_class(Stage::Exhausted).into_iter().map(|entry| exhausted("Class", entry)));
        lines.extend(self.by_reason(Stage::Exhausted).into_iter().map(|entry| exhausted("Dimension", entry)));
        lines
    }
}

fn tally<'a>(counts: impl Iterator<Item = (&'a str, u32)>) -> BTreeMap<&'a str, u32> {
    let mut totals = BTreeMap::new();
    for (key, count) in counts {
        *totals.entry(key).or_default() += count;
    }
    totals
}

/// The ready nodes of a job's pool and datacenters.
#[derive(Clone, Debug, Default)]
pub struct Candidates {
    pub pool: String,
    pub by_datacenter: BTreeMap<String, u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The node is of the wrong kind.
    Filtered,
    /// The node has no room.
    Exhausted,
}

/// The nodes of one class that were refused for one reason.
#[derive(Clone, Debug)]
pub struct Refusals {
    pub cause: Arc<Cause>,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub stage: Stage,
    pub reason: String,
    pub node_class: String,
}

words! {
    /// In alphabetical order.
    ScoreKind {
        Spread = "allocation-spread",
        Binpack = "binpack",
        Devices = "devices",
        AntiAffinity = "job-anti-affinity",
        Affinity = "node-affinity",
        Penalty = "node-reschedule-penalty",
        Preemption = "preemption",
    }
}

/// A node's scores.
#[derive(Clone, Copy, Debug)]
pub struct Scored {
    pub node: NodeId,
    listed: u8,
    counted: u8,
    values: [f64; 7],
}

impl Scored {
    #[inline(always)]
    pub fn new(node: NodeId) -> Scored {
        Scored { node, listed: 0, counted: 0, values: [0.0; 7] }
    }

    /// Adds a score to the mean.
    #[inline]
    pub fn count(&mut self, kind: ScoreKind, value: f64) {
        self.values[kind as usize] = value;
        self.listed |= 1 << kind as u8;
        self.counted += 1;
    }

    /// Shows a score as 0 without adding it to the mean.
    #[inline]
    pub fn list(&mut self, kind: ScoreKind) {
        self.listed |= 1 << kind as u8;
    }

    /// The final score.
    #[inline]
    pub fn mean(&self) -> f64 {
        let [spread, binpack, devices, anti_affinity, affinity, penalty, preemption] = self.values;
        (binpack + devices + anti_affinity + penalty + affinity + spread + preemption) / f64::from(self.counted.max(1))
    }

    pub fn parts(&self) -> impl ExactSizeIterator<Item = (ScoreKind, f64)> + '_ {
        use ScoreKind::*;
        const KINDS: [ScoreKind; 7] = [Spread, Binpack, Devices, AntiAffinity, Affinity, Penalty, Preemption];
        let mut rest = self.listed;
        (0..rest.count_ones()).map(move |_| {
            let lowest = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            (KINDS[lowest], self.values[lowest])
        })
    }
}

/// A group's first failed attempt in an evaluation.
#[derive(Clone, Debug, Default)]
pub struct Failure {
    pub group: String,
    pub metrics: Metrics,
    /// This attempt and those given up after it.
    pub unplaced: u32,
    /// The index in the name of the allocation that was attempted.
    pub index: u32,
    /// The allocation that it was to take the room of.
    pub replaces: Option<AllocId>,
    /// Each task's name, CPU and memory, for one allocation.
    pub requests: Vec<(String, i64, i64)>,
}

impl Failure {
    /// `Task Group "web" (failed to place 2 allocations):`
    pub fn heading(&self) -> String {
        let noun = if self.unplaced == 1 { "allocation" } else { "allocations" };
        format!("Task Group {:?} (failed to place {} {noun}):", self.group, self.unplaced)
    }
}
