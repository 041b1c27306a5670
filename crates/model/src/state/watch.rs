//! Which allocations of a node have changed since a reader last asked. A node has one reader at a time.

use std::collections::BTreeSet;

use super::State;
use crate::{AllocId, NodeId};

impl State {
    /// Those added, changed or removed since the last call. Nothing is kept before the first.
    pub fn take_changed_allocs(&mut self, node: NodeId) -> BTreeSet<AllocId> {
        self.watched_nodes.insert(node, BTreeSet::new()).unwrap_or_default()
    }

    pub fn changed_allocs(&self, node: NodeId) -> impl Iterator<Item = AllocId> {
        self.watched_nodes.get(&node).into_iter().flatten().copied()
    }

    pub fn stop_watching(&mut self, node: NodeId) {
        self.watched_nodes.remove(&node);
    }

    pub(super) fn tell_watcher(&mut self, id: AllocId) {
        if let Some(changed) = self.watched_nodes.get_mut(&self.allocs[id].node) {
            changed.insert(id);
        }
    }
}
