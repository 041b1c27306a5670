//! Allocations that ended badly and were then collected.
//!
//! Nomad forgets them within hours, and then shows a dead job with no cause.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::alloc::{Alloc, ClientStatus, Seat};
use sandtable_model::{AllocId, JobId};

use crate::Cluster;

/// By job, the last allocation of each seat, if it ended badly.
#[derive(Clone, Default)]
pub(crate) struct Collected(Arc<BTreeMap<JobId, BTreeMap<Seat, Arc<Alloc>>>>);

impl Collected {
    pub fn forget(&mut self, job: JobId) {
        if self.0.contains_key(&job) {
            Arc::make_mut(&mut self.0).remove(&job);
        }
    }
}

impl Cluster {
    /// The job's collected allocations that failed or were killed, and in whose seat none has run since.
    pub fn collected(&self, job: JobId) -> Vec<&Alloc> {
        let Some(kept) = self.collected.0.get(&job) else { return Vec::new() };
        let mut last: BTreeMap<Seat, &Alloc> = kept.iter().map(|(seat, alloc)| (*seat, &**alloc)).collect();
        for alloc in self.state.allocs_of(job) {
            if last.get(&alloc.seat()).is_some_and(|kept| kept.id < alloc.id) {
                last.remove(&alloc.seat());
            }
        }
        last.into_values().collect()
    }

    /// The jobs that have such allocations. The job itself may have been collected too.
    pub fn jobs_with_collected(&self) -> impl Iterator<Item = JobId> {
        self.collected.0.keys().copied()
    }

    /// Before the collector removes these allocations of a job.
    pub(crate) fn note_collected(&mut self, job: JobId, ids: &[AllocId]) {
        let is_stopped = self.state.job(job).is_none_or(|job| job.stop);
        for &id in ids {
            let alloc = &self.state.allocs()[id];
            let has_ended_badly = alloc.client == ClientStatus::Failed || alloc.is_killed_work();
            let is_kept = has_ended_badly && alloc.next.is_none() && !is_stopped;
            let known = self.collected.0.get(&job).and_then(|kept| kept.get(&alloc.seat()));
            if known.map_or(!is_kept, |known| known.id > id) {
                continue;
            }
            let kept = Arc::make_mut(&mut self.collected.0).entry(job).or_default();
            if is_kept {
                kept.insert(alloc.seat(), Arc::new(alloc.clone()));
            } else {
                kept.remove(&alloc.seat());
            }
        }
    }
}
