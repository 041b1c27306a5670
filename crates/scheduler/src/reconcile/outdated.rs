//! The queue of a group's allocations that need a destructive update.

use sandtable_model::AllocId;
use sandtable_model::alloc::Alloc;

use crate::draft::Draft;
use crate::ledger::Resting;

pub(super) struct Outdated<'a> {
    /// Each with its turn. The lowest goes first.
    restless: Vec<(u32, AllocId)>,
    resting: &'a Resting,
}

impl<'a> Outdated<'a> {
    pub fn new(resting: &'a Resting) -> Outdated<'a> {
        Outdated { restless: Vec::new(), resting }
    }

    pub fn push(&mut self, turn: u32, alloc: &Alloc) {
        self.restless.push((turn, alloc.id));
    }

    pub fn len(&self) -> u32 {
        (self.restless.len() + self.resting.outdated.len()) as u32
    }

    /// In order: the first `count` at least, and all that are restless.
    pub fn head(&self, count: u32, draft: &Draft<'a>) -> Vec<&'a Alloc> {
        let mut head = self.restless.clone();
        self.resting.outdated.iter().take(count as usize).for_each(|&entry| head.push(entry));
        draft.count_reads(head.len() - self.restless.len());
        head.sort();
        head.iter().map(|&(_, id)| &draft.state.allocs()[id]).collect()
    }
}
