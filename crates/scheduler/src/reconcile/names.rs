//! The numbers in allocation names, `web.app[N]`.

use sandtable_sorted::SortedMap;

pub(crate) struct Names {
    /// How many slot holders have each index below the count.
    below_count: Vec<u32>,
    beyond: SortedMap<u32, u32>,
    /// No index below this one is free.
    cursor: u32,
}

impl Names {
    pub fn new(count: u32, held: impl Iterator<Item = u32>) -> Names {
        let mut names = Names { below_count: vec![0; count as usize], beyond: SortedMap::new(), cursor: 0 };
        held.for_each(|index| *names.holders(index) += 1);
        names
    }

    fn holders(&mut self, index: u32) -> &mut u32 {
        self.below_count.get_mut(index as usize).unwrap_or_else(|| self.beyond.entry(index).or_default())
    }

    /// The lowest index below the count that nothing holds.
    pub fn take_free(&mut self) -> Option<u32> {
        while *self.below_count.get(self.cursor as usize)? > 0 {
            self.cursor += 1;
        }
        self.below_count[self.cursor as usize] = 1;
        Some(self.cursor)
    }

    /// The index for a replacement: its predecessor's, unless two hold that. Then it is a free one, or else 0.
    pub fn inherit(&mut self, index: u32) -> u32 {
        if *self.holders(index) > 1 { self.take_free().unwrap_or(0) } else { index }
    }

    /// Indexes for `wanted` more canaries: those of allocations awaiting a destructive update (sorted),
    /// then free ones, then those from the count up.
    /// Of the last kind Nomad gives only half of what is missing, rounded up, and the next evaluation starts there again.
    pub fn for_canaries(&mut self, wanted: u32, outdated: &[u32], canaries: &[u32]) -> Vec<u32> {
        let count = self.below_count.len() as u32;
        let outdated = outdated.chunk_by(|a, b| a == b).map(|same| same[0]).filter(|&index| index < count);
        let candidates = outdated.chain(std::iter::from_fn(|| self.take_free()));
        let mut indexes: Vec<u32> =
            candidates.filter(|index| !canaries.contains(index)).take(wanted as usize).collect();
        indexes.extend((count..).take((wanted as usize - indexes.len()).div_ceil(2)));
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
}
