//! The few nodes that an attempt compares.

use sandtable_model::NodeId;
use sandtable_model::metrics::Scored;

/// How many nodes that score 0 or less are set aside rather than counted.
const SET_ASIDE: usize = 3;
/// How many scores an allocation's metrics keep.
const KEPT: usize = 5;

#[derive(Default)]
pub(crate) struct Sample {
    pub keeps_scores: bool,
    room: u32,
    winner: Option<(f64, NodeId)>,
    set_aside: Vec<(f64, NodeId)>,
    /// The nodes that have been among the best, set aside or not.
    contenders: Vec<Scored>,
    /// The means and positions of those that still are, best first.
    best: [(f64, usize); KEPT],
}

impl Sample {
    pub fn reset(&mut self, size: u32) {
        (self.room, self.winner) = (size, None);
        self.set_aside.clear();
        self.contenders.clear();
        self.best = [(f64::NEG_INFINITY, 0); KEPT];
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    #[inline]
    pub fn offer(&mut self, scored: &Scored) {
        let mean = scored.mean();
        if self.keeps_scores && mean > self.best[KEPT - 1].0 {
            let mut place = KEPT - 1;
            while place > 0 && mean > self.best[place - 1].0 {
                self.best[place] = self.best[place - 1];
                place -= 1;
            }
            self.best[place] = (mean, self.contenders.len());
            self.contenders.push(*scored);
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
        let best = &self.best[..KEPT.min(self.contenders.len())];
        (self.winner.map(|(_, node)| node), best.iter().map(|&(_, position)| self.contenders[position]).collect())
    }
}
