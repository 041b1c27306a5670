//! How much running again a search may do.

use sandtable_model::Release;
use sandtable_scenario::{Files, Variation};

use crate::Session;

/// Bounds the work spent on running a scenario again. It counts simulated events rather than time, so that the same
/// files get the same fixes everywhere.
pub struct Allowance {
    work: u64,
    runs: u32,
}

impl Allowance {
    pub fn for_fixes() -> Allowance {
        Allowance { work: 1_500_000, runs: 160 }
    }

    pub fn for_versions(has_problem: bool) -> Allowance {
        Allowance { work: if has_problem { 600_000 } else { 60_000 }, runs: 60 }
    }

    pub fn unbounded() -> Allowance {
        Allowance { work: u64::MAX, runs: u32::MAX }
    }

    pub fn can_afford(&self, session: &Session) -> bool {
        self.runs > 0 && session.work() <= self.work
    }

    pub fn replay(&mut self, session: &Session, files: Files, release: Option<Release>) -> Option<Session> {
        self.vary(session, files, release, None)
    }

    pub fn vary(
        &mut self,
        session: &Session,
        files: Files,
        release: Option<Release>,
        seed: Option<u64>,
    ) -> Option<Session> {
        if !self.can_afford(session) {
            return None;
        }
        let most_events = Some(session.work().saturating_mul(4) + 200_000);
        let trial = session.replay(files, &Variation { release, seed, most_events, ..Variation::default() });
        (self.work, self.runs) = (self.work.saturating_sub(trial.work()), self.runs - 1);
        Some(trial)
    }
}
