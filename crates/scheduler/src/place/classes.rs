//! What Nomad remembers of each computed class during an evaluation. In practice a class is one node.
//!
//! It decides only wording (`computed class ineligible`) and which changes wake a blocked evaluation.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::{Id, NodeId, State};

use crate::sparse::Sparse;

#[derive(Clone, Copy, Default)]
struct Flags {
    failed_job: bool,
    failed_some_group: bool,
    passed_some_group: bool,
}

#[derive(Default)]
pub(crate) struct ClassMemory {
    /// By node index.
    flags: Sparse<Flags>,
    /// By slot, then node index.
    failed_group: BTreeMap<u32, Sparse<bool>>,
    pub has_escaped: bool,
}

impl ClassMemory {
    #[inline]
    pub fn pass(&mut self, node: NodeId) {
        self.flags[node.index()].passed_some_group = true;
    }

    /// Returns whether the node had failed the job before.
    #[inline]
    pub fn fail_job(&mut self, node: NodeId) -> bool {
        std::mem::replace(&mut self.flags[node.index()].failed_job, true)
    }

    /// Returns whether the node had failed the group before.
    #[inline]
    pub fn fail_group(&mut self, node: NodeId, slot: u32) -> bool {
        self.flags[node.index()].failed_some_group = true;
        let failed = self.failed_group.entry(slot).or_default();
        std::mem::replace(&mut failed[node.index()], true)
    }

    /// Sorted. `None` if a constraint has escaped.
    pub fn ineligible(&self, state: &State) -> Option<Arc<[u32]>> {
        let is_ineligible = |flags: &Flags| flags.failed_job || flags.failed_some_group && !flags.passed_some_group;
        let nodes = self.flags.iter().filter(|(_, flags)| is_ineligible(flags));
        let mut classes: Vec<u32> = nodes.map(|(index, _)| state.node(NodeId::from_index(index)).class).collect();
        classes.sort();
        (!self.has_escaped).then(|| classes.into())
    }
}
