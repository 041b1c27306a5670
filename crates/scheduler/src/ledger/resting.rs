//! The sums that stand for a group's resting allocations.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::AllocId;

/// What an allocation counts as.
#[derive(Clone, Copy, Default)]
pub(crate) struct Role {
    /// It keeps a slot of the group, or a system job's place on its node.
    pub holds: bool,
    /// It holds and is not `unknown`, so it counts toward a surplus.
    pub is_known: bool,
    /// It needs no update.
    pub is_ignored: bool,
    /// It is of the job's current version.
    pub is_current: bool,
    /// It holds, and the deployment waits for its verdict.
    pub is_unjudged: bool,
    /// It holds, and the deployment has found it unhealthy.
    pub is_unhealthy: bool,
    pub is_canary: bool,
    /// The number in its name, if it holds a slot.
    pub name: Option<u32>,
    /// Its place in the queue for destructive updates.
    pub turn: Option<u32>,
}

/// How many there are of each number. Those with none are left out.
#[derive(Clone, Default)]
pub(crate) struct Counts(pub BTreeMap<u32, u32>);

impl Counts {
    #[inline]
    pub fn of(&self, number: u32) -> u32 {
        if self.0.is_empty() { 0 } else { self.0.get(&number).copied().unwrap_or(0) }
    }

    pub fn add(&mut self, number: u32, change: i32) {
        match self.of(number).wrapping_add_signed(change) {
            0 => self.0.remove(&number),
            count => self.0.insert(number, count),
        };
    }
}

/// Each count is of the allocations whose [`Role`] says so.
#[derive(Clone)]
pub(crate) struct Resting {
    pub holders: u32,
    pub known: u32,
    pub ignored: u32,
    pub current: u32,
    pub unjudged: u32,
    pub unhealthy: u32,
    pub canaries: u32,
    pub names: Counts,
    /// Names that none holds, and among them each that follows a held one.
    gaps: BTreeMap<u32, ()>,
    /// By turn.
    pub outdated: BTreeSet<(u32, AllocId)>,
    /// The live ones, by node index.
    pub(super) copies: Counts,
}

impl Resting {
    pub const NONE: Resting = Resting {
        holders: 0,
        known: 0,
        ignored: 0,
        current: 0,
        unjudged: 0,
        unhealthy: 0,
        canaries: 0,
        names: Counts(BTreeMap::new()),
        gaps: BTreeMap::new(),
        outdated: BTreeSet::new(),
        copies: Counts(BTreeMap::new()),
    };

    /// The lowest name from `name` up that none holds.
    pub fn free_name_from(&self, name: u32) -> u32 {
        match self.names.of(name) {
            0 => name,
            _ => self.gaps.range(name..).next().map_or(u32::MAX, |(&gap, ())| gap),
        }
    }

    pub(super) fn count(&mut self, id: AllocId, role: Role, change: i32) {
        for (sum, applies) in [
            (&mut self.holders, role.holds),
            (&mut self.known, role.is_known),
            (&mut self.ignored, role.is_ignored),
            (&mut self.current, role.is_current),
            (&mut self.unjudged, role.is_unjudged),
            (&mut self.unhealthy, role.is_unhealthy),
            (&mut self.canaries, role.is_canary),
        ] {
            *sum = sum.wrapping_add_signed(change * i32::from(applies));
        }
        if let Some(name) = role.name {
            self.names.add(name, change);
            for name in [name, name.saturating_add(1)] {
                match self.names.of(name) {
                    0 => self.gaps.insert(name, ()),
                    _ => self.gaps.remove(&name),
                };
            }
        }
        match role.turn {
            Some(turn) if change > 0 => _ = self.outdated.insert((turn, id)),
            Some(turn) => _ = self.outdated.remove(&(turn, id)),
            None => {}
        }
    }
}
