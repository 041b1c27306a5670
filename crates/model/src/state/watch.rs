//! Which allocations of a job or a node have changed since a reader last asked.

use std::collections::BTreeSet;

use super::State;
use crate::{AllocId, JobId, NodeId};

/// Each has one reader at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Watched {
    Job(JobId),
    Node(NodeId),
}

#[derive(Clone, Debug, Default)]
pub struct Touched {
    /// Added, changed or removed, or on a node whose status, readiness or description has changed.
    pub allocs: BTreeSet<AllocId>,
    /// All such nodes, for a job that runs on every node.
    pub nodes: BTreeSet<NodeId>,
}

impl State {
    /// What has changed since the last call. Nothing is kept before the first.
    pub fn take_touched(&mut self, watched: Watched) -> Touched {
        if let Watched::Job(job) = watched
            && self.job(job).is_some_and(|job| job.kind.is_per_node())
        {
            self.node_watchers.insert(job);
        }
        self.touched.insert(watched, Touched::default()).unwrap_or_default()
    }

    pub fn touched(&self, watched: Watched) -> Option<&Touched> {
        self.touched.get(&watched)
    }

    pub fn stop_watching(&mut self, watched: Watched) {
        if let (Some(_), Watched::Job(job)) = (self.touched.remove(&watched), watched) {
            self.node_watchers.remove(&job);
        }
    }

    #[inline]
    pub(super) fn touch_alloc(&mut self, id: AllocId) {
        if self.touched.is_empty() {
            return;
        }
        for watched in [Watched::Job(self.allocs[id].job_id), Watched::Node(self.allocs[id].node)] {
            if let Some(touched) = self.touched.get_mut(&watched) {
                touched.allocs.insert(id);
            }
        }
    }

    pub(super) fn touch_node(&mut self, id: NodeId) {
        if self.touched.is_empty() {
            return;
        }
        for &job in &self.node_watchers {
            if let Some(touched) = self.touched.get_mut(&Watched::Job(job)) {
                touched.nodes.insert(id);
            }
        }
        for position in 0..self.nodes[id].allocs.len() {
            self.touch_alloc(self.nodes[id].allocs[position]);
        }
    }
}
