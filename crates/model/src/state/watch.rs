//! Which of a job's allocations and nodes have changed since a reader last asked.

use sandtable_sorted::SortedSet;

use super::State;
use crate::{AllocId, JobId, NodeId};

#[derive(Clone, Debug, Default)]
pub struct Touched {
    /// Added, changed or removed, or on a node whose status, readiness or description has changed.
    pub allocs: SortedSet<AllocId>,
    /// All such nodes, for a job that runs on every node.
    pub nodes: SortedSet<NodeId>,
}

impl State {
    /// What has changed since the last call for this job. Nothing is kept before the first.
    pub fn take_touched(&mut self, job: JobId) -> Touched {
        if self.job(job).is_some_and(|job| job.kind.is_per_node()) {
            self.node_watchers.insert(job);
        }
        self.touched.insert(job, Touched::default()).unwrap_or_default()
    }

    pub fn stop_watching(&mut self, job: JobId) {
        self.touched.remove(&job);
        self.node_watchers.remove(&job);
    }

    #[inline]
    pub(super) fn touch_alloc(&mut self, id: AllocId) {
        if !self.touched.is_empty()
            && let Some(touched) = self.touched.get_mut(&self.allocs[id].job_id)
        {
            touched.allocs.insert(id);
        }
    }

    pub(super) fn touch_node(&mut self, id: NodeId) {
        if self.touched.is_empty() {
            return;
        }
        for job in &self.node_watchers {
            self.touched.get_mut(job).into_iter().for_each(|touched| _ = touched.nodes.insert(id));
        }
        for position in 0..self.nodes[id].allocs.len() {
            self.touch_alloc(self.nodes[id].allocs[position]);
        }
    }
}
