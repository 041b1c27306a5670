//! The nodes that may have gained room, or come to suit more jobs. Any other still refuses what it has refused.

use std::collections::VecDeque;

use crate::NodeId;

const MOST_KEPT: usize = 4096;

/// A place in the log.
#[derive(Clone, Copy, Debug, Default)]
pub struct EasedMark(u64);

#[derive(Clone, Debug, Default)]
pub struct Eased {
    latest: VecDeque<NodeId>,
    dropped: u64,
}

impl Eased {
    pub fn mark(&self) -> EasedMark {
        EasedMark(self.dropped + self.latest.len() as u64)
    }

    /// With repeats. `None` if it may be any node.
    pub fn since(&self, mark: EasedMark) -> Option<impl Iterator<Item = NodeId>> {
        Some(self.latest.range(mark.0.checked_sub(self.dropped)? as usize..).copied())
    }

    pub(super) fn push(&mut self, node: NodeId) {
        if self.latest.len() == MOST_KEPT {
            self.latest.pop_front();
            self.dropped += 1;
        }
        self.latest.push_back(node);
    }

    pub(super) fn push_all(&mut self) {
        self.dropped = self.mark().0 + 1;
        self.latest.clear();
    }
}
