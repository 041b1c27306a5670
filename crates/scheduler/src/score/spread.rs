//! The `allocation-spread` score: the sum of one term for each `spread` block.

use sandtable_model::alloc::Alloc;
use sandtable_model::job::Spread;
use sandtable_model::{NodeId, Quirk};

use crate::ask::Ask;
use crate::draft::{Draft, Move};
use crate::filter::property::PropertyCounts;

/// What the spread scores of all groups in an evaluation share.
pub(crate) struct SpreadMemory {
    /// Nomad adds the weights of each group that it attempts, and never takes them off.
    pub total_weight: i32,
    /// What a value with a target of 0% scores.
    lowest_term: f64,
}

impl Default for SpreadMemory {
    fn default() -> SpreadMemory {
        SpreadMemory { total_weight: 0, lowest_term: -1.0 }
    }
}

pub(crate) struct Spreader<'a> {
    block: &'a Spread,
    group_count: f64,
    counts: PropertyCounts<'a>,
    /// With targets: the allocations on values that have none.
    untargeted: u32,
    /// Without targets: the lowest and highest count, unless the group has no allocations.
    extremes: Option<(u32, u32)>,
}

impl<'a> Spreader<'a> {
    pub fn all(ask: &Ask<'a>, allocs: &[Vec<&'a Alloc>], draft: &Draft<'a>) -> Vec<Spreader<'a>> {
        let blocks = ask.group.spreads.iter().chain(&ask.job.spreads);
        let spreader = |own: &'a Spread| Spreader {
            block: blocks.clone().rfind(|other| other.attribute == own.attribute).unwrap_or(own),
            group_count: ask.group.count.into(),
            counts: PropertyCounts::new(&own.attribute, Some(ask.slot), allocs, draft),
            untargeted: 0,
            extremes: None,
        };
        blocks.clone().map(spreader).collect()
    }

    pub fn apply(&mut self, change: &Move) {
        self.counts.apply(change);
    }

    /// Takes stock before an attempt.
    pub fn prepare(&mut self, draft: &Draft) {
        let in_use = self.counts.values.iter().filter(|value| value.is_in_use());
        if !self.block.spread_target.is_empty() {
            self.untargeted =
                in_use.filter(|value| self.percent_for(value.text).is_none()).map(|value| value.count()).sum();
            return;
        }
        let counts = in_use.map(|value| value.count());
        self.extremes = counts.clone().min().zip(counts.clone().max());
        if let Some((lowest @ 0, _)) = &mut self.extremes {
            // With a value whose allocations are all being stopped, Nomad finds the least of a random few, or 0.
            let mut counts: Vec<u32> = counts.collect();
            // The values come in another order when allocations rest, which must not change the draw.
            counts.sort();
            draft.rng.borrow_mut().shuffle(&mut counts);
            *lowest = counts.into_iter().take_while(|&count| count > 0).min().unwrap_or(0);
        }
    }

    fn percent_for(&self, value: &str) -> Option<u32> {
        self.block.spread_target.iter().find(|target| target.value == value).map(|target| target.percent)
    }

    #[inline]
    pub fn term(&mut self, node: NodeId, memory: &mut SpreadMemory, draft: &Draft) -> f64 {
        let Some(position) = self.counts.position(node) else { return -1.0 };
        let value = &self.counts.values[position];
        if self.block.spread_target.is_empty() {
            return self.extremes.map_or(0.0, |(lowest, highest)| even_term(value.count(), lowest, highest));
        }
        let (percent, used) = match self.percent_for(value.text) {
            Some(percent) => (percent, value.count()),
            None => {
                let given: u32 = self.block.spread_target.iter().map(|target| target.percent).sum();
                if !(1..100).contains(&given) {
                    return -1.0;
                }
                let is_alone = self.untargeted != value.count() && draft.meets(Quirk::SpreadImplicitTargets);
                (100 - given, if is_alone { value.count() } else { self.untargeted })
            }
        };
        let desired = f64::from(percent) / 100.0 * self.group_count;
        if desired == 0.0 {
            return memory.lowest_term;
        }
        let weight = f64::from(self.block.weight) / f64::from(memory.total_weight.max(1));
        let term = (desired - f64::from(used + 1)) / desired * weight;
        memory.lowest_term = memory.lowest_term.min(term);
        term
    }
}

#[inline]
fn even_term(used: u32, lowest: u32, highest: u32) -> f64 {
    match (used == lowest, lowest) {
        (true, _) if lowest == highest => -1.0,
        (true, 0) => 1.0,
        (false, 0) => -1.0,
        (true, _) => f64::from(highest - lowest) / f64::from(lowest),
        (false, _) => (f64::from(lowest) - f64::from(used)) / f64::from(lowest),
    }
}
