//! How many allocations of each group were up at each moment, as their machines knew it.

use std::sync::Arc;

use sandtable_model::{JobId, SimTime, Table};

/// The counts from `at` until the next sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    pub at: SimTime,
    /// Allocations whose main tasks all run.
    pub running: u32,
    /// Those of them whose checks would pass, and that are not shutting down.
    pub serving: u32,
}

/// By job, then slot.
#[derive(Clone, Default)]
pub(crate) struct Availability(Table<JobId, Arc<Vec<Vec<Sample>>>>);

impl Availability {
    pub fn add(&mut self, job: JobId, slot: u32, at: SimTime, running: i32, serving: i32) {
        if self.0.get(job).is_none() {
            self.0.insert(job, Arc::default());
        }
        let groups = Arc::make_mut(&mut self.0[job]);
        if groups.len() <= slot as usize {
            groups.resize(slot as usize + 1, Vec::new());
        }
        let samples = &mut groups[slot as usize];
        let last = samples.pop_if(|last| last.at == at).or(samples.last().copied()).unwrap_or_default();
        let (running, serving) =
            (last.running.saturating_add_signed(running), last.serving.saturating_add_signed(serving));
        samples.push(Sample { at, running, serving });
    }

    pub fn of(&self, job: JobId, slot: u32) -> &[Sample] {
        self.0.get(job).and_then(|groups| groups.get(slot as usize)).map_or(&[], Vec::as_slice)
    }

    pub fn forget(&mut self, job: JobId) {
        self.0.remove(job);
    }
}
