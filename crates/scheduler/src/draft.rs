//! The plan so far, laid over the state, so that each attempt sees the decisions before it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::net::IpAddr;

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::node::Amount;
use sandtable_model::state::{EasedMark, NodeEntry};
use sandtable_model::{AllocId, Id, JobId, NodeId, Quirk, Rng, State};

use crate::plan::{Eviction, InPlace, Plan, Stop};
use crate::sparse::Sparse;

/// Filing a name in a map costs about as much as looking at so many allocations.
pub(crate) const READS_PER_NAME: usize = 12;

pub(crate) struct Draft<'a> {
    pub state: &'a State,
    pub job_id: JobId,
    pub plan: Plan,
    /// Only the nodes that have eased since then are candidates.
    pub eased_since: Option<EasedMark>,
    pub rng: RefCell<Rng>,
    /// Every change of occupancy, in order, for memos to catch up with.
    pub journal: Vec<Move>,
    /// How many allocations of each job and slot this plan evicts.
    pub evicted_by_group: BTreeMap<(JobId, u32), u32>,
    /// By node index: one more than its position in `nodes`, or 0.
    positions: Sparse<u32>,
    nodes: Vec<NodeDraft>,
    met: Cell<u128>,
    reads: Cell<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub node: NodeId,
    /// The group, if the allocation is of the job being evaluated.
    pub slot: Option<u32>,
    pub occupants: i32,
    pub placed: i32,
    pub stopped: i32,
}

pub(crate) struct NodeDraft {
    pub node: NodeId,
    pub amount: Amount,
    pub occupants: i32,
    /// Stored allocations that this plan stops or evicts.
    pub released: Vec<AllocId>,
    /// Positions in the plan's placements.
    pub placed: Vec<u32>,
    /// The ports of those placements, sorted.
    pub ports: Vec<(u16, IpAddr)>,
}

impl<'a> Draft<'a> {
    pub fn new(state: &'a State, job_id: JobId, seed: u64) -> Draft<'a> {
        Draft {
            state,
            job_id,
            plan: Plan::default(),
            eased_since: None,
            rng: RefCell::new(Rng::new(seed)),
            journal: Vec::new(),
            evicted_by_group: BTreeMap::new(),
            positions: Sparse::default(),
            nodes: Vec::new(),
            met: Cell::new(0),
            reads: Cell::new(0),
        }
    }

    /// Whether a row of the version table applies. Ask only where its two behaviours differ.
    #[inline]
    pub fn meets(&self, quirk: Quirk) -> bool {
        self.met.set(self.met.get() | 1 << quirk as u32);
        self.state.release.has(quirk)
    }

    /// For each pass whose length grows with the cluster or the job.
    pub fn count_reads(&self, objects: usize) {
        self.reads.set(self.reads.get().saturating_add(objects));
    }

    /// The job's allocations, by slot, oldest first.
    pub fn allocs_by_group(&self) -> Vec<Vec<&'a Alloc>> {
        let entry = self.state.job_entry(self.job_id);
        let mut allocs = vec![Vec::new(); entry.groups.len()];
        for alloc in self.state.allocs_of(self.job_id) {
            allocs[alloc.slot as usize].push(alloc);
        }
        self.count_reads(entry.allocs.len());
        allocs
    }

    pub fn into_plan(self) -> Plan {
        let met = Quirk::ALL.iter().copied().filter(|&quirk| self.met.get() & 1 << quirk as u32 != 0);
        Plan { met: met.collect(), reads: self.reads.get(), ..self.plan }
    }

    pub fn touched(&self) -> &[NodeDraft] {
        &self.nodes
    }

    #[inline]
    pub fn view(&self, node: NodeId) -> NodeView<'_> {
        let position = self.positions[node.index()].checked_sub(1);
        let planned = position.map(|position| &self.nodes[position as usize]);
        NodeView { draft: self, entry: self.state.node(node), planned, evicted: Vec::new() }
    }

    fn node_mut(&mut self, node: NodeId) -> &mut NodeDraft {
        if self.positions[node.index()] == 0 {
            let (released, placed, ports) = Default::default();
            self.nodes.push(NodeDraft { node, amount: Amount::default(), occupants: 0, released, placed, ports });
            self.positions[node.index()] = self.nodes.len() as u32;
        }
        &mut self.nodes[self.positions[node.index()] as usize - 1]
    }

    /// Frees an allocation's room for the attempts that follow. One that is released twice frees it once.
    pub fn release(&mut self, alloc: &Alloc) {
        let released = &mut self.node_mut(alloc.node).released;
        let is_first = !released.contains(&alloc.id);
        released.push(alloc.id);
        if is_first {
            self.shift(alloc, -1);
        }
    }

    /// Undoes a `release`.
    pub fn restore(&mut self, alloc: &Alloc) {
        let released = &mut self.node_mut(alloc.node).released;
        if let Some(position) = released.iter().rposition(|id| *id == alloc.id) {
            released.remove(position);
        }
        if !released.contains(&alloc.id) {
            self.shift(alloc, 1);
        }
    }

    fn shift(&mut self, alloc: &Alloc, sign: i32) {
        let occupants = if self.state.occupies(alloc) { sign } else { 0 };
        let node = self.node_mut(alloc.node);
        node.occupants += occupants;
        match occupants {
            1 => node.amount += alloc.resources.demand,
            -1 => node.amount -= alloc.resources.demand,
            _ => {}
        }
        let slot = (alloc.job_id == self.job_id).then_some(alloc.slot);
        let stopped = if alloc.is_terminal() { 0 } else { -sign };
        self.journal.push(Move { node: alloc.node, slot, occupants, placed: 0, stopped });
    }

    pub fn stop(&mut self, alloc: &Alloc, reason: StopReason) {
        self.release(alloc);
        let client = (reason == StopReason::Lost).then_some(ClientStatus::Lost);
        self.plan.stops.push(Stop { alloc: alloc.id, reason, client });
    }

    pub fn update_in_place(&mut self, update: InPlace) {
        let alloc = &self.state.allocs()[update.alloc];
        self.node_mut(alloc.node).amount += update.resources.demand - alloc.resources.demand;
        // Nomad counts it both as stored and as placed, for `distinct_property` and `spread`.
        self.journal.push(Move { node: alloc.node, slot: Some(alloc.slot), occupants: 0, placed: 1, stopped: 0 });
        self.plan.updates.push(update);
    }

    pub fn next_alloc_id(&self) -> AllocId {
        AllocId::from_index(self.state.allocs().next_id().index() + self.plan.placements.len())
    }

    pub fn evict(&mut self, victims: &[AllocId], by: AllocId) {
        let state = self.state;
        for &victim in victims {
            let evicted = &state.allocs()[victim];
            self.release(evicted);
            *self.evicted_by_group.entry((evicted.job_id, evicted.slot)).or_default() += 1;
            self.plan.evictions.push(Eviction { victim, by });
        }
    }

    pub fn place(&mut self, mut alloc: Alloc, victims: Vec<AllocId>) {
        self.evict(&victims, alloc.id);
        if !victims.is_empty() {
            alloc.disruptions_mut().preempted = victims;
        }
        let position = self.plan.placements.len() as u32;
        let node = self.node_mut(alloc.node);
        node.amount += alloc.resources.demand;
        node.occupants += 1;
        node.placed.push(position);
        for port in &alloc.resources.ports {
            let key = (port.value, port.address);
            node.ports.insert(node.ports.partition_point(|other| *other < key), key);
        }
        self.journal.push(Move { node: alloc.node, slot: Some(alloc.slot), occupants: 1, placed: 1, stopped: 0 });
        self.plan.placements.push(alloc);
    }
}

/// One node as an attempt sees it.
pub(crate) struct NodeView<'d> {
    pub draft: &'d Draft<'d>,
    pub entry: &'d NodeEntry,
    pub planned: Option<&'d NodeDraft>,
    /// The victims that this attempt has chosen so far.
    pub evicted: Vec<&'d Alloc>,
}

impl<'d> NodeView<'d> {
    #[inline]
    pub fn used(&self) -> Amount {
        let used = self.planned.map_or(self.entry.usage.amount, |planned| self.entry.usage.amount + planned.amount);
        self.evicted.iter().fold(used, |used, victim| used - victim.resources.demand)
    }

    #[inline]
    pub fn occupant_count(&self) -> u32 {
        let change = self.planned.map_or(0, |planned| planned.occupants) - self.evicted.len() as i32;
        self.entry.usage.occupants.saturating_add_signed(change)
    }

    pub fn is_released(&self, id: AllocId) -> bool {
        self.planned.is_some_and(|planned| planned.released.contains(&id))
            || self.evicted.iter().any(|victim| victim.id == id)
    }

    /// The stored allocations that still hold room.
    pub fn stored_occupants(&self) -> impl Iterator<Item = &'d Alloc> + Clone {
        let state = self.draft.state;
        state.allocs_on(self.entry.id).filter(move |alloc| state.occupies(alloc) && !self.is_released(alloc.id))
    }

    pub fn occupants(&self) -> impl Iterator<Item = &'d Alloc> + Clone {
        self.stored_occupants().chain(self.placements())
    }

    /// What this plan has placed here.
    pub fn placements(&self) -> impl Iterator<Item = &'d Alloc> + Clone {
        let placements = &self.draft.plan.placements;
        let planned = self.planned.iter().flat_map(|planned| &planned.placed);
        planned.map(move |&position| &placements[position as usize])
    }
}
