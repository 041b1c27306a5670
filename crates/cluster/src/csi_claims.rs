//! A client claims an allocation's CSI volumes before any task starts, and may be refused where the scheduler was not.

use sandtable_model::alloc::Alloc;
use sandtable_model::volume::CsiConflict;
use sandtable_model::{AllocId, Dur};

use crate::Cluster;
use crate::timers::Timer;

/// A refused client asks again at intervals that double, from the first to the longest.
const FIRST_WAIT: Dur = Dur::secs(1);
const LONGEST_WAIT: Dur = Dur::minutes(1);

#[derive(Clone)]
pub(crate) struct Refused {
    conflict: CsiConflict,
    wait: Dur,
}

impl Cluster {
    /// Returns whether the allocation has all its CSI volumes, and so may start.
    pub(crate) fn claim_csi_volumes(&mut self, id: AllocId) -> bool {
        let Some(conflict) = self.state.csi_conflict(&self.state.allocs()[id]) else {
            self.refused_claims.remove(&id);
            self.state.claim_csi_volumes(id);
            return true;
        };
        if let Some(refused) = self.refused_claims.get_mut(&id) {
            refused.conflict = conflict;
        } else {
            self.refused_claims.insert(id, Refused { conflict, wait: FIRST_WAIT });
            self.after(FIRST_WAIT, Timer::ClaimAgain(id));
        }
        false
    }

    pub(crate) fn claim_again(&mut self, id: AllocId) {
        let is_live = self.state.allocs().get(id).is_some_and(|alloc| !alloc.is_terminal());
        if is_live && let Some(refused) = self.refused_claims.get_mut(&id) {
            let wait = refused.wait.times(2).min(LONGEST_WAIT);
            refused.wait = wait;
            self.after(wait, Timer::ClaimAgain(id));
            self.sync(id);
        }
    }

    /// Some allocation will get its volumes when it next asks.
    pub(crate) fn has_grantable_claim(&self) -> bool {
        self.refused_claims().any(|(alloc, _)| !alloc.is_terminal() && self.state.csi_conflict(alloc).is_none())
    }

    /// The allocations that wait for a CSI volume, or were stopped while they did, each with its last refusal.
    pub fn refused_claims(&self) -> impl Iterator<Item = (&Alloc, &CsiConflict)> {
        self.refused_claims.iter().filter_map(|(&id, refused)| Some((self.state.allocs().get(id)?, &refused.conflict)))
    }
}
