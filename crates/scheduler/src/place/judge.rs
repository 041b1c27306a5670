//! Judges nodes for one group, remembering each verdict until the plan changes that node.

use std::collections::BTreeMap;

use sandtable_model::alloc::Alloc;
use sandtable_model::metrics::{ScoreKind, Scored, Stage};
use sandtable_model::{Id, NodeId, Quirk};

use super::classes::ClassMemory;
use super::tally::{PASSES, Tally, UNKNOWN, Verdict};
use crate::ask::Ask;
use crate::draft::{Draft, Move};
use crate::filter::distinct::Distinct;
use crate::filter::volume::Volumes;
use crate::filter::{group_rejections, job_rejections};
use crate::fit::{Fitting, Purpose, plain_fit, preempt};
use crate::score::binpack::Packer;
use crate::score::spread::{SpreadMemory, Spreader};
use crate::score::{affinity, anti_affinity};
use crate::sparse::Sparse;

/// What the judges of all groups in an evaluation share.
pub(crate) struct Shared {
    pub tally: Tally,
    pub classes: ClassMemory,
    pub spread: SpreadMemory,
    packer: Packer,
    /// By slot: the positions of the group's moves in the draft's journal, as far as `sorted_moves`.
    moves: BTreeMap<u32, Vec<usize>>,
    sorted_moves: usize,
}

impl Shared {
    pub fn new(draft: &Draft) -> Shared {
        let packer = Packer::new(draft.state.scheduler_config().scheduler_algorithm);
        let (tally, classes, spread, moves) = Default::default();
        Shared { tally, classes, spread, packer, moves, sorted_moves: 0 }
    }

    fn moves_of(&mut self, slot: u32, draft: &Draft) -> &[usize] {
        for (position, change) in draft.journal.iter().enumerate().skip(self.sorted_moves) {
            if let Some(slot) = change.slot {
                self.moves.entry(slot).or_default().push(position);
            }
        }
        self.sorted_moves = draft.journal.len();
        self.moves.get(&slot).map_or(&[], Vec::as_slice)
    }
}

/// What the filters on a node's description found.
#[derive(Clone, Copy, Default)]
struct Described {
    verdict: Verdict,
    /// What Nomad charges from the second visit on.
    repeat: Verdict,
    is_of_job: bool,
}

#[derive(Clone, Copy, Default)]
struct Room {
    verdict: Verdict,
    binpack: f64,
    /// NaN where the score does not count.
    devices: f64,
}

pub(crate) struct Judge<'a> {
    pub ask: &'a Ask<'a>,
    /// By node index.
    filters: Sparse<Verdict>,
    rooms: Sparse<Room>,
    /// The same after evictions, with the `preemption` score.
    cleared_rooms: Sparse<(Room, f64)>,
    affinities: Sparse<Option<f64>>,
    by_profile: Sparse<Described>,
    /// By profile: the verdict on a node that `distinct_hosts` rules out.
    crowded: Sparse<Verdict>,
    pub distinct: Distinct<'a>,
    spreads: Vec<Spreader<'a>>,
    pub volumes: Option<Volumes<'a>>,
    /// How much of the draft's journal has been applied.
    cursor: usize,
}

impl<'a> Judge<'a> {
    pub fn new(ask: &'a Ask<'a>, allocs: &[Vec<&'a Alloc>], shared: &mut Shared, draft: &Draft<'a>) -> Judge<'a> {
        shared.classes.has_escaped |= ask.job_escapes || ask.group_escapes;
        let mut judge = Judge {
            ask,
            filters: Sparse::default(),
            rooms: Sparse::default(),
            cleared_rooms: Sparse::default(),
            affinities: Sparse::default(),
            by_profile: Sparse::default(),
            crowded: Sparse::default(),
            distinct: Distinct::new(ask, allocs, draft),
            spreads: Spreader::all(ask, allocs, draft),
            volumes: None,
            cursor: 0,
        };
        // Nothing is remembered yet, so the moves of other groups need not be gone through, as a rule.
        if !judge.distinct.is_job_wide() {
            for &position in shared.moves_of(ask.slot, draft).iter() {
                judge.count(&draft.journal[position]);
            }
            judge.cursor = draft.journal.len();
        }
        judge
    }

    fn count(&mut self, change: &Move) {
        self.distinct.apply(change);
        for spread in &mut self.spreads {
            spread.apply(change);
        }
    }

    /// Catches up with the plan, before an attempt for the allocation with this index.
    pub fn prepare(&mut self, index: u32, draft: &Draft<'a>) {
        for change in &draft.journal[self.cursor..] {
            self.rooms[change.node.index()] = Room::default();
            if self.cleared_rooms[change.node.index()].0.verdict != UNKNOWN {
                self.cleared_rooms[change.node.index()] = Default::default();
            }
            self.count(change);
        }
        self.cursor = draft.journal.len();
        for spread in &mut self.spreads {
            spread.prepare(draft);
        }
        self.volumes = (!self.ask.group.volumes.is_empty()).then(|| Volumes::new(self.ask, index, draft));
    }

    /// Charges the leading nodes that are known to be refused, and returns how many they are.
    /// In a cluster that is nearly full, or of which little suits the group, that is most of an attempt's work.
    #[inline]
    pub fn charge_known(&self, nodes: &[NodeId], may_preempt: bool, shared: &mut Shared) -> usize {
        let is_room_next = !may_preempt
            && self.volumes.is_none()
            && self.ask.distinct_hosts.is_empty()
            && !self.distinct.has_properties();
        let (mut cause, mut run, mut total) = (UNKNOWN, 0, 0);
        for node in nodes {
            let verdict = match self.filters[node.index()] {
                PASSES if is_room_next => self.rooms[node.index()].verdict,
                verdict => verdict,
            };
            if verdict <= PASSES {
                break;
            }
            if verdict != cause {
                shared.tally.charge_many(cause, run);
                (cause, run) = (verdict, 0);
            }
            run += 1;
            total += 1;
        }
        shared.tally.charge_many(cause, run);
        total
    }

    pub fn has_refused(&self, node: NodeId) -> bool {
        self.filters[node.index()] > PASSES
    }

    /// The first filter that the node fails, or `PASSES`.
    #[inline]
    pub fn filter(&mut self, node: NodeId, shared: &mut Shared, draft: &Draft) -> Verdict {
        let verdict = match self.filters[node.index()] {
            UNKNOWN => self.filter_description(node, shared, draft),
            known => known,
        };
        if verdict != PASSES {
            return verdict;
        }
        let is_crowded = self.distinct.failed_hosts(node).next().is_some();
        if self.volumes.is_none() && !is_crowded && !self.distinct.has_properties() {
            return PASSES;
        }
        self.filter_by_plan(node, is_crowded, shared, draft)
    }

    fn filter_by_plan(&mut self, id: NodeId, is_crowded: bool, shared: &mut Shared, draft: &Draft) -> Verdict {
        let entry = draft.state.node(id);
        let node = &entry.node;
        if let Some(rejection) = self.volumes.as_mut().and_then(|volumes| volumes.check(&draft.view(id))) {
            shared.tally.cause_of(&rejection, node)
        } else if is_crowded {
            let known = &mut self.crowded[entry.profile as usize];
            if *known == UNKNOWN {
                *known = shared.tally.cause(Stage::Filtered, "distinct_hosts", &node.class);
            }
            *known
        } else {
            self.distinct
                .property_rejections(id)
                .next()
                .map_or(PASSES, |rejection| shared.tally.cause_of(&rejection, node))
        }
    }

    /// The verdict of this first visit. What later visits get is stored.
    fn filter_description(&mut self, node: NodeId, shared: &mut Shared, draft: &Draft) -> Verdict {
        let (ask, entry) = (self.ask, draft.state.node(node));
        let described = &mut self.by_profile[entry.profile as usize];
        if described.verdict == UNKNOWN || ask.reads_unique {
            let of_job = job_rejections(ask, &entry.node, draft).next();
            let is_of_job = of_job.is_some();
            let rejection = of_job.or_else(|| group_rejections(ask, &entry.node, draft).next());
            let verdict = rejection.map_or(PASSES, |rejection| shared.tally.cause_of(&rejection, &entry.node));
            let escapes = if is_of_job { ask.job_escapes } else { ask.group_escapes };
            let repeat = if verdict == PASSES || escapes || ask.job.kind.is_per_node() {
                verdict
            } else {
                shared.tally.cause(Stage::Filtered, sandtable_model::metrics::CLASS_INELIGIBLE, &entry.node.class)
            };
            *described = Described { verdict, repeat, is_of_job };
        }
        self.filters[node.index()] = described.repeat;
        let has_failed_before = match (described.verdict, described.is_of_job) {
            (PASSES, _) => {
                shared.classes.pass(node);
                false
            }
            (_, true) => shared.classes.fail_job(node),
            (_, false) => shared.classes.fail_group(node, ask.slot),
        };
        if has_failed_before { described.repeat } else { described.verdict }
    }

    /// The scores that come of fitting the node, or why it has no room.
    #[inline]
    pub fn fit(
        &mut self,
        node: NodeId,
        may_preempt: bool,
        shared: &mut Shared,
        draft: &Draft,
    ) -> Result<Scored, Verdict> {
        let mut room = self.rooms[node.index()];
        if room.verdict == UNKNOWN {
            room = self.measure(node, shared, draft);
            self.rooms[node.index()] = room;
        }
        match room.verdict {
            PASSES => Ok(room.scored(node)),
            _ if may_preempt => self.fit_by_evicting(node, shared, draft),
            refusal => Err(refusal),
        }
    }

    fn measure(&self, node: NodeId, shared: &mut Shared, draft: &Draft) -> Room {
        let view = draft.view(node);
        match plain_fit(self.ask, &view) {
            Some(used) => {
                Room { verdict: PASSES, binpack: shared.packer.score(used, view.entry.capacity), devices: f64::NAN }
            }
            None => self.probe(node, false, shared, draft).0,
        }
    }

    #[cold]
    fn fit_by_evicting(&mut self, node: NodeId, shared: &mut Shared, draft: &Draft) -> Result<Scored, Verdict> {
        if self.cleared_rooms[node.index()].0.verdict == UNKNOWN {
            self.cleared_rooms[node.index()] = self.probe(node, true, shared, draft);
        }
        let (room, preemption) = self.cleared_rooms[node.index()];
        if room.verdict != PASSES {
            return Err(room.verdict);
        }
        let mut scored = room.scored(node);
        if !self.ask.job.kind.is_per_node() {
            scored.count(ScoreKind::Preemption, preemption);
        }
        Ok(scored)
    }

    /// With the `preemption` score, if there are victims.
    fn probe(&self, node: NodeId, may_preempt: bool, shared: &mut Shared, draft: &Draft) -> (Room, f64) {
        let mut fitting = Fitting::new(self.ask, draft.view(node), Purpose::Probe, may_preempt);
        let entry = fitting.view.entry;
        if let Err(rejection) = fitting.run() {
            return (Room { verdict: shared.tally.cause_of(&rejection, &entry.node), ..Room::default() }, 0.0);
        }
        let binpack = shared.packer.score(fitting.used, entry.capacity);
        let devices = fitting.device_score().unwrap_or(f64::NAN);
        let preemption = if may_preempt { preempt::score(&fitting.view.evicted) } else { 0.0 };
        (Room { verdict: PASSES, binpack, devices }, preemption)
    }

    /// Adds the scores that only service and batch jobs have.
    #[inline]
    pub fn rank(&mut self, scored: &mut Scored, is_penalised: bool, shared: &mut Shared, draft: &Draft) {
        let (ask, node) = (self.ask, scored.node);
        scored.list(ScoreKind::AntiAffinity);
        scored.list(ScoreKind::Penalty);
        scored.list(ScoreKind::Affinity);
        let allocs = self.distinct.allocs_on(node);
        if allocs > 0 {
            scored.count(ScoreKind::AntiAffinity, anti_affinity(allocs, ask.group.count));
        }
        if is_penalised {
            scored.count(ScoreKind::Penalty, -1.0);
        }
        if !ask.affinities.is_empty() {
            let known = &mut self.affinities[node.index()];
            let score = *known.get_or_insert_with(|| affinity(ask, &draft.state.node(node).node, draft));
            if score != 0.0 || !draft.meets(Quirk::ZeroAffinityUnscored) {
                scored.count(ScoreKind::Affinity, score);
            }
        }
        let spread: f64 = self.spreads.iter_mut().map(|spread| spread.term(node, &mut shared.spread, draft)).sum();
        if spread != 0.0 {
            scored.count(ScoreKind::Spread, spread);
        }
    }
}

impl Room {
    #[inline]
    fn scored(&self, node: NodeId) -> Scored {
        let mut scored = Scored::new(node);
        scored.count(ScoreKind::Binpack, self.binpack);
        if !self.devices.is_nan() {
            scored.count(ScoreKind::Devices, self.devices);
        }
        scored
    }
}
