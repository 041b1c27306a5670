//! The check that the servers make of a plan, node by node, before they store it.
//!
//! With one evaluation at a time it fails only where the scheduler's own reckoning is known to be wrong.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::alloc::{Alloc, GrantedPort};
use sandtable_model::job::Job;
use sandtable_model::{NodeId, Quirk};

use crate::draft::Draft;
use crate::filter::volume::contested_volume;
use crate::fit::ports::{has_overlapping_reservations, repeated_port};

/// A placement that the scheduler made and the servers would not store.
#[derive(Clone, Debug)]
pub struct Veto {
    pub slot: u32,
    pub node: NodeId,
    pub fault: PlanFault,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PlanFault {
    /// Preemption chose too few victims, or a system group took what a canary that was taken back had given up.
    Overfull,
    /// This single-writer volume has a second user on the node.
    ContestedVolume(String),
    /// Two ports of one allocation have the number and address of this one.
    PortTwice(GrantedPort),
    OverlappingReservations,
    /// The request with this label is sticky, and a claim cannot name a static volume. No part of the plan is stored.
    StickyOnStatic(String),
}

/// Takes the share of each node that refuses out of the plan.
pub(crate) fn check(job: &Job, draft: &mut Draft) {
    let state = draft.state;
    let receivers = draft.touched().iter().filter(|node| !node.placed.is_empty());
    let faults: BTreeMap<_, _> = receivers.filter_map(|it| Some((it.node, fault(it.node, draft)?))).collect();
    let plan = &mut draft.plan;
    let veto = |alloc: &Alloc, fault| Veto { slot: alloc.slot, node: alloc.node, fault };
    if !faults.is_empty() {
        let vetoes = plan.placements.iter().filter_map(|alloc| Some(veto(alloc, faults.get(&alloc.node)?.clone())));
        plan.vetoes = vetoes.collect();
        let accepts = |node| !job.all_at_once && !faults.contains_key(&node);
        let is_accepted = |id| accepts(state.allocs()[id].node);
        plan.placements.retain(|alloc| accepts(alloc.node));
        plan.stops.retain(|stop| is_accepted(stop.alloc));
        plan.updates.retain(|update| is_accepted(update.alloc));
        plan.evictions.retain(|eviction| is_accepted(eviction.victim));
    }
    for alloc in &plan.placements {
        let mut sticky = alloc.group().volumes.values().filter(|request| request.sticky && request.is_host());
        if let Some(request) = sticky.find(|request| !state.node(alloc.node).volumes.contains_key(&request.source)) {
            plan.vetoes.push(veto(alloc, PlanFault::StickyOnStatic(request.name.clone())));
            plan.is_unstorable = true;
        }
    }
}

fn fault(node: NodeId, draft: &Draft) -> Option<PlanFault> {
    let view = draft.view(node);
    let entry = view.entry;
    let is_crowded = entry.max_allocs > 0 && view.occupant_count() > entry.max_allocs;
    let has_clash = !draft.plan.taken_back.is_empty()
        && view.placements().any(|new| view.stored_occupants().any(|old| old.job_id == new.job_id && clash(new, old)));
    if !entry.capacity.covers(view.used()) || is_crowded || has_clash {
        Some(PlanFault::Overfull)
    } else if let Some(source) = contested_volume(&view) {
        Some(PlanFault::ContestedVolume(source.to_owned()))
    } else if let Some(port) = view.placements().find_map(repeated_port) {
        Some(PlanFault::PortTwice(port.clone()))
    } else {
        let overlaps = entry.reserves_per_network && has_overlapping_reservations(&view);
        (overlaps && draft.meets(Quirk::ReservedPortsOverlap)).then_some(PlanFault::OverlappingReservations)
    }
}

/// Whether the two have a port, a core or a device in common.
fn clash(one: &Alloc, other: &Alloc) -> bool {
    let ports =
        |alloc: &Alloc| BTreeSet::from_iter(alloc.resources.ports.iter().map(|port| (port.address, port.value)));
    let cores = |alloc: &Alloc| BTreeSet::from_iter(alloc.resources.tasks.iter().flat_map(|task| task.cores.clone()));
    let devices = |alloc: &Alloc| {
        let grants = alloc.resources.tasks.iter().flat_map(|task| &task.devices);
        BTreeSet::from_iter(grants.flat_map(|grant| grant.ids.clone()))
    };
    !(ports(one).is_disjoint(&ports(other))
        && cores(one).is_disjoint(&cores(other))
        && devices(one).is_disjoint(&devices(other)))
}
