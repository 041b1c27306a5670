//! The numbers in allocation names, `web.app[N]`.

use std::collections::{BTreeMap, VecDeque};

use crate::sparse::Sparse;

pub(crate) struct Names {
    count: u32,
    /// How many allocations have each index below the count.
    below_count: Sparse<u32>,
    /// The same for the other indexes.
    beyond: BTreeMap<u32, u32>,
    /// No index below this one is free.
    cursor: u32,
    /// How many are free, and not promised.
    free: u32,
    /// The promised ones are first these, and then the `undrawn` lowest that nothing holds.
    drawn: VecDeque<u32>,
    undrawn: u32,
}

impl Names {
    pub fn new(count: u32, held: impl Iterator<Item = u32>) -> Names {
        let (below_count, beyond, cursor, drawn, undrawn) = Default::default();
        let mut names = Names { count, below_count, beyond, cursor, free: count, drawn, undrawn };
        for index in held {
            if index < count {
                names.free -= u32::from(names.holders(index) == 0);
                names.below_count[index as usize] += 1;
            } else {
                *names.beyond.entry(index).or_default() += 1;
            }
        }
        names
    }

    fn holders(&self, index: u32) -> u32 {
        if index < self.count {
            self.below_count[index as usize]
        } else {
            self.beyond.get(&index).copied().unwrap_or(0)
        }
    }

    /// Takes the lowest index that nothing holds. There must be one below the count.
    fn draw(&mut self) -> u32 {
        while self.holders(self.cursor) > 0 {
            self.cursor += 1;
        }
        self.below_count[self.cursor as usize] = 1;
        self.cursor
    }

    /// Sets aside up to `wanted` of the lowest free indexes, and returns how many.
    /// Which they are is worked out only as they are used, since a full cluster takes few of them.
    pub fn promise(&mut self, wanted: u32) -> u32 {
        let promised = wanted.min(self.free);
        (self.free, self.undrawn) = (self.free - promised, self.undrawn + promised);
        promised
    }

    pub fn take_promised(&mut self) -> u32 {
        self.drawn.pop_front().unwrap_or_else(|| {
            self.undrawn -= 1;
            self.draw()
        })
    }

    /// The lowest index below the count that is neither held nor promised.
    fn take_free(&mut self) -> Option<u32> {
        self.free = self.free.checked_sub(1)?;
        for _ in 0..std::mem::take(&mut self.undrawn) {
            let index = self.draw();
            self.drawn.push_back(index);
        }
        Some(self.draw())
    }

    /// The index for a replacement: its predecessor's, unless two hold that. Then it is a free one, or else 0.
    pub fn inherit(&mut self, index: u32) -> u32 {
        if self.holders(index) > 1 { self.take_free().unwrap_or(0) } else { index }
    }

    /// Indexes for `wanted` more canaries: those of allocations awaiting a destructive update (sorted),
    /// then free ones, then those from the count up.
    pub fn for_canaries(&mut self, wanted: u32, outdated: &[u32], canaries: &[u32]) -> Vec<u32> {
        let count = self.count;
        let outdated = outdated.chunk_by(|a, b| a == b).map(|same| same[0]).filter(|&index| index < count);
        let candidates = outdated.chain(std::iter::from_fn(|| self.take_free()));
        let mut indexes: Vec<u32> =
            candidates.filter(|index| !canaries.contains(index)).take(wanted as usize).collect();
        indexes.extend((count..).take(wanted as usize - indexes.len()));
        indexes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn canaries_take_outdated_names_then_free_ones_then_new_ones() {
        assert_eq!(Names::new(3, [0, 2].into_iter()).for_canaries(3, &[0, 2], &[0]), [2, 1, 3]);
    }

    #[test]
    fn a_shared_name_is_given_up_for_a_free_one() {
        let mut names = Names::new(3, [0, 0, 1].into_iter());
        assert_eq!([names.inherit(1), names.inherit(0), names.inherit(0)], [1, 2, 0]);
        assert_eq!(names.take_free(), None);
    }

    #[test]
    fn promised_names_come_before_those_taken_later() {
        let mut names = Names::new(5, [1, 1, 9].into_iter());
        assert_eq!([names.promise(2), names.inherit(1), names.promise(7)], [2, 3, 1]);
        assert_eq!([(); 3].map(|()| names.take_promised()), [0, 2, 4]);
    }
}
