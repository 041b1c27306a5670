//! The check that the servers make of a plan, node by node, before they store it.
//!
//! With one evaluation at a time it fails only where the scheduler's own reckoning is known to be wrong.

use sandtable_model::job::Job;
use sandtable_model::{NodeId, Quirk};

use crate::draft::Draft;
use crate::filter::volume::has_contested_volume;
use crate::fit::ports::{collides_with_itself, has_overlapping_reservations};

/// Takes the share of each node that refuses out of the plan.
pub(crate) fn check(job: &Job, draft: &mut Draft) {
    let state = draft.state;
    let receivers = draft.touched().iter().filter(|node| !node.placed.is_empty());
    let mut refusing: Vec<NodeId> = receivers.map(|node| node.node).filter(|&node| refuses(node, draft)).collect();
    refusing.sort_unstable();
    let plan = &mut draft.plan;
    if !refusing.is_empty() {
        let accepts = |node| !job.all_at_once && refusing.binary_search(&node).is_err();
        let is_accepted = |id| accepts(state.allocs()[id].node);
        let offered = plan.placements.len();
        plan.placements.retain(|alloc| accepts(alloc.node));
        plan.stops.retain(|stop| is_accepted(stop.alloc));
        plan.updates.retain(|update| is_accepted(update.alloc));
        plan.evictions.retain(|eviction| is_accepted(eviction.victim));
        plan.rejected = offered - plan.placements.len();
    }
    // A claim cannot name a static volume.
    plan.is_unstorable = plan.placements.iter().any(|alloc| {
        let mut sticky = alloc.group().volumes.values().filter(|request| request.sticky && request.is_host());
        sticky.any(|request| !state.node(alloc.node).volumes.contains_key(&request.source))
    });
}

fn refuses(node: NodeId, draft: &Draft) -> bool {
    let view = draft.view(node);
    let entry = view.entry;
    !entry.capacity.covers(view.used())
        || entry.max_allocs > 0 && view.occupant_count() > entry.max_allocs
        || has_contested_volume(&view)
        || view.placements().any(collides_with_itself)
        || entry.reserves_per_network && has_overlapping_reservations(&view) && draft.meets(Quirk::ReservedPortsOverlap)
}
