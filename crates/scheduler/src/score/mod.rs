//! Scores. A node's final score is the mean of those that count for it.

pub(crate) mod binpack;
pub(crate) mod spread;

use sandtable_model::node::Node;

use crate::ask::Ask;
use crate::draft::Draft;

/// The `node-affinity` score: the weights that the node meets, over all the weights.
pub(crate) fn affinity(ask: &Ask, node: &Node, draft: &Draft) -> f64 {
    let total: i32 = ask.affinities.iter().map(|(_, weight)| weight.abs()).sum();
    let met = ask.affinities.iter().filter(|(comparison, _)| comparison.holds_on(node, draft));
    f64::from(met.map(|(_, weight)| weight).sum::<i32>()) / f64::from(total.max(1))
}

/// The `job-anti-affinity` score of a node that already has `allocs` of the group.
#[inline]
pub(crate) fn anti_affinity(allocs: i32, group_count: u32) -> f64 {
    -f64::from(allocs + 1) / f64::from(group_count.max(1))
}
