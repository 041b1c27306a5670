//! What earlier evaluations of a job have left alone, so that the next looks only at what has changed.
//!
//! A rolling update or an outage causes as many evaluations as it has steps or nodes. Nomad goes through all of the
//! job's allocations in each. Here the reconciler notes each allocation that it finds nothing to do about, and what it
//! counted as. The allocation then *rests*, as a share of a few sums, until it or its node changes or its time is up.
//! The plan is the same either way.

mod resting;

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::alloc::Alloc;
use sandtable_model::eval::Eval;
use sandtable_model::state::Touched;
use sandtable_model::{AllocId, Id, JobId, NodeId, SimTime, State};

pub(crate) use self::resting::{Counts, Resting, Role};
use crate::draft::Draft;
use crate::plan::Plan;

/// It holds for one version of the job, and one status of its latest deployment.
#[derive(Clone, Default)]
pub struct Ledger {
    restless: BTreeSet<AllocId>,
    entries: BTreeMap<AllocId, Entry>,
    /// When a rest ends by itself. One that is out of date only costs a look.
    alarms: BTreeSet<(SimTime, AllocId)>,
    /// By slot.
    groups: Vec<Resting>,
    /// The live allocations of all groups, by node.
    job_copies: Counts,
    /// A system job rests node by node. On these nodes, none of it does.
    open_nodes: BTreeSet<NodeId>,
    /// Some node is closed because the filters refuse it.
    has_refusals: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    slot: u32,
    node: NodeId,
    is_live: bool,
    role: Role,
    until: SimTime,
}

/// What one evaluation has for the ledger.
#[derive(Default)]
pub(crate) struct Notes {
    rests: BTreeMap<AllocId, Entry>,
    /// Nodes that a system job must try again.
    open_nodes: BTreeSet<NodeId>,
    has_refusals: bool,
    /// It met a case that the sums cannot decide.
    pub needs_all: bool,
}

impl Ledger {
    /// Nothing rests yet.
    pub fn new(state: &State, job: JobId) -> Ledger {
        let entry = state.job_entry(job);
        let nodes = if entry.job().is_some_and(|job| job.kind.is_per_node()) { state.listings().len() } else { 0 };
        Ledger {
            restless: entry.allocs.iter().copied().collect(),
            groups: vec![Resting::NONE; entry.groups.len()],
            open_nodes: (0..nodes).map(NodeId::from_index).collect(),
            ..Ledger::default()
        }
    }

    /// The plan of [`schedule`](crate::schedule), given all that was `touched` since the last call.
    /// `None` if it takes a look at every allocation. The ledger is then of no more use.
    pub fn schedule(&mut self, state: &State, touched: Touched, eval: &Eval, seed: u64) -> Option<Plan> {
        let is_per_node = state.job(eval.job)?.kind.is_per_node();
        self.catch_up(state, eval.job, is_per_node, touched);
        let mut draft = Draft::new(state, eval.job, seed);
        draft.ledger = Some(self);
        let (plan, notes) = crate::evaluate(draft, eval, true);
        (!notes.needs_all).then(|| {
            self.file(state, is_per_node, notes);
            plan
        })
    }

    /// How many allocations and nodes the next evaluation will look at, at the least.
    pub fn unrest(&self) -> usize {
        self.restless.len() + self.open_nodes.len()
    }

    fn catch_up(&mut self, state: &State, job: JobId, is_per_node: bool, mut touched: Touched) {
        while let Some(&(_, id)) = self.alarms.iter().next().filter(|(until, _)| *until <= state.now()) {
            self.alarms.pop_first();
            touched.allocs.insert(id);
        }
        for &id in &touched.allocs {
            let node = self.rouse(id).or(state.allocs().get(id).map(|alloc| alloc.node));
            touched.nodes.extend(node.filter(|_| is_per_node));
            if state.allocs().get(id).is_none() {
                self.restless.remove(&id);
            }
        }
        for &node in &touched.nodes {
            if self.open_nodes.insert(node) {
                state.allocs_on(node).filter(|alloc| alloc.job_id == job).for_each(|alloc| _ = self.rouse(alloc.id));
            }
        }
    }

    /// Returns its node, if it was resting.
    fn rouse(&mut self, id: AllocId) -> Option<NodeId> {
        self.restless.insert(id);
        let entry = self.entries.remove(&id)?;
        self.count(id, entry, -1);
        Some(entry.node)
    }

    fn file(&mut self, state: &State, is_per_node: bool, mut notes: Notes) {
        for &id in self.restless.iter().filter(|id| is_per_node && !notes.rests.contains_key(id)) {
            notes.open_nodes.insert(state.allocs()[id].node);
        }
        for (&id, &entry) in &notes.rests {
            if !notes.open_nodes.contains(&entry.node) && self.restless.remove(&id) {
                self.entries.insert(id, entry);
                self.alarms.extend((entry.until != SimTime::NEVER).then_some((entry.until, id)));
                self.count(id, entry, 1);
            }
        }
        self.open_nodes = notes.open_nodes;
        self.has_refusals |= notes.has_refusals;
    }

    fn count(&mut self, id: AllocId, entry: Entry, change: i32) {
        let group = &mut self.groups[entry.slot as usize];
        group.count(id, entry.role, change);
        if entry.is_live {
            group.copies.add(entry.node.index() as u32, change);
            self.job_copies.add(entry.node.index() as u32, change);
        }
    }
}

impl<'a> Draft<'a> {
    /// By slot, oldest first: the job's allocations that the evaluation must look at.
    pub(crate) fn restless(&self) -> Vec<Vec<&'a Alloc>> {
        let (state, entry) = (self.state, self.state.job_entry(self.job_id));
        let mut allocs = vec![Vec::new(); entry.groups.len()];
        let mut add = |&id: &AllocId| {
            let alloc = &state.allocs()[id];
            allocs[alloc.slot as usize].push(alloc);
        };
        match self.ledger {
            Some(ledger) => ledger.restless.iter().for_each(&mut add),
            None => entry.allocs.iter().for_each(&mut add),
        }
        self.count_reads(self.ledger.map_or(entry.allocs.len(), |ledger| ledger.restless.len()));
        allocs
    }

    /// The nodes that a system job must look at.
    pub(crate) fn open_nodes(&self) -> Vec<NodeId> {
        let nodes: Vec<NodeId> = match self.ledger {
            Some(ledger) => ledger.open_nodes.iter().copied().collect(),
            None => (0..self.state.listings().len()).map(NodeId::from_index).collect(),
        };
        self.count_reads(nodes.len());
        nodes
    }

    pub(crate) fn resting(&self, slot: u32) -> &'a Resting {
        static NONE: Resting = Resting::NONE;
        self.ledger.map_or(&NONE, |ledger| &ledger.groups[slot as usize])
    }

    /// By node index: the live allocations that rest, of a group or of the whole job.
    pub(crate) fn resting_copies(&self, slot: Option<u32>) -> &'a Counts {
        match (slot, self.ledger) {
            (None, Some(ledger)) => &ledger.job_copies,
            _ => &self.resting(slot.unwrap_or(0)).copies,
        }
    }

    pub(crate) fn has_resting_refusals(&self) -> bool {
        self.ledger.is_some_and(|ledger| ledger.has_refusals)
    }

    /// Notes that the reconciler will count the allocation in this `role`, and leave it alone, `until` that time.
    pub(crate) fn rest(&self, alloc: &Alloc, role: Role, until: SimTime) {
        // One that is still stopping holds room without being live, which the sums have no place for.
        let is_live = !alloc.is_terminal();
        if self.ledger.is_some() && until > self.state.now() && (is_live || alloc.is_finished()) {
            let entry = Entry { slot: alloc.slot, node: alloc.node, is_live, role, until };
            self.notes.borrow_mut().rests.insert(alloc.id, entry);
        }
    }

    /// A node where a system job wants an allocation stays open, unless it is refused until it changes.
    pub(crate) fn note_attempt(&self, node: NodeId, is_refused: bool) {
        let mut notes = self.notes.borrow_mut();
        notes.has_refusals |= is_refused;
        if self.ledger.is_some() && !is_refused {
            notes.open_nodes.insert(node);
        }
    }

    /// For an allocation that is over, and counts for nothing.
    pub(crate) fn retire(&self, alloc: &Alloc) {
        self.rest(alloc, Role::default(), SimTime::NEVER);
    }
}
