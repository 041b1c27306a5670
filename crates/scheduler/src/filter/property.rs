//! Counts of allocations by the value of a node property, for `distinct_property` and `spread`.

use std::collections::BTreeMap;

use sandtable_model::alloc::Alloc;
use sandtable_model::{Id, NodeId, State};

use crate::draft::{Draft, Move, READS_PER_NAME};
use crate::sparse::Sparse;

const UNSEEN: u32 = 0;
const UNSET: u32 = 1;

pub(crate) struct PropertyCounts<'a> {
    state: &'a State,
    pub target: &'a str,
    /// The group whose allocations count, or `None` for the whole job.
    slot: Option<u32>,
    /// By node index: `UNSEEN`, `UNSET`, or two more than the position of the node's value.
    positions: Sparse<u32>,
    by_text: BTreeMap<&'a str, u32>,
    pub values: Vec<ValueCount<'a>>,
}

pub(crate) struct ValueCount<'a> {
    pub text: &'a str,
    stored: i32,
    placed: i32,
    stopped: i32,
}

impl ValueCount<'_> {
    #[inline]
    pub fn count(&self) -> u32 {
        // Where a value has both placements and several stops, Nomad discounts one stop fewer.
        let stopped = self.stopped - i32::from(self.placed > 0 && self.stopped > 1);
        (self.stored + self.placed - stopped).max(0) as u32
    }

    /// It has allocations, or had until this evaluation stopped them.
    pub fn is_in_use(&self) -> bool {
        self.stored + self.placed > 0
    }
}

impl<'a> PropertyCounts<'a> {
    /// `allocs` are the job's allocations, by slot.
    pub fn new(target: &'a str, slot: Option<u32>, allocs: &[Vec<&Alloc>], draft: &Draft<'a>) -> Self {
        let (positions, by_text, values) = Default::default();
        let mut counts = PropertyCounts { state: draft.state, target, slot, positions, by_text, values };
        for alloc in super::of_slot(allocs, slot).filter(|alloc| !alloc.is_terminal()) {
            if let Some(position) = counts.position(alloc.node) {
                counts.values[position].stored += 1;
            }
        }
        draft.count_reads(READS_PER_NAME * counts.values.len());
        counts
    }

    /// The position in `values` of the node's value, if it has one.
    #[inline]
    pub fn position(&mut self, node: NodeId) -> Option<usize> {
        if self.positions[node.index()] == UNSEEN {
            self.positions[node.index()] = self.look_up(node);
        }
        self.positions[node.index()].checked_sub(2).map(|position| position as usize)
    }

    fn look_up(&mut self, node: NodeId) -> u32 {
        let Some(text) = self.state.node(node).node.resolve(self.target) else { return UNSET };
        *self.by_text.entry(text).or_insert_with(|| {
            self.values.push(ValueCount { text, stored: 0, placed: 0, stopped: 0 });
            self.values.len() as u32 + 1
        })
    }

    pub fn apply(&mut self, change: &Move) {
        let counts = change.slot.is_some_and(|slot| self.slot.is_none_or(|own| own == slot));
        if counts && let Some(position) = self.position(change.node) {
            self.values[position].placed += change.placed;
            self.values[position].stopped += change.stopped;
        }
    }
}
