//! The few nodes that an attempt compares.

use sandtable_model::NodeId;
use sandtable_model::metrics::Scored;

/// How many nodes that score 0 or less are set aside rather than counted.
const SET_ASIDE: usize = 3;
/// How many scores an allocation's metrics keep.
const KEPT: usize = 5;

#[derive(Default)]
pub(crate) struct Sample {
    room: u32,
    winner: Option<(f64, NodeId)>,
    set_aside: Vec<(f64, NodeId)>,
    /// Best first, set aside or not.
    best: Vec<(f64, Scored)>,
}

impl Sample {
    pub fn reset(&mut self, size: u32) {
        (self.room, self.winner) = (size, None);
        self.set_aside.clear();
        self.best.clear();
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    #[inline]
    pub fn offer(&mut self, scored: &Scored) {
        let mean = scored.mean();
        if self.best.len() < KEPT || mean > self.best[KEPT - 1].0 {
            self.best.truncate(KEPT - 1);
            self.best.insert(self.best.partition_point(|(other, _)| *other >= mean), (mean, *scored));
        }
        if mean <= 0.0 && self.set_aside.len() < SET_ASIDE {
            self.set_aside.push((mean, scored.node));
        } else {
            self.admit(mean, scored.node);
        }
    }

    #[inline]
    fn admit(&mut self, mean: f64, node: NodeId) {
        self.room -= 1;
        if self.winner.is_none_or(|(best, _)| mean > best) {
            self.winner = Some((mean, node));
        }
    }

    /// The winner and the best scores. Nodes that were set aside fill what room is left.
    pub fn finish(&mut self) -> (Option<NodeId>, Box<[Scored]>) {
        for position in 0..self.set_aside.len().min(self.room as usize) {
            let (mean, node) = self.set_aside[position];
            self.admit(mean, node);
        }
        (self.winner.map(|(_, node)| node), self.best.iter().map(|(_, scored)| *scored).collect())
    }
}
