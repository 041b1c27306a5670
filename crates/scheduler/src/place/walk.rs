//! A job's candidate nodes, shuffled once for an evaluation and only as far as they are visited.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::Arc;

use sandtable_model::job::Job;
use sandtable_model::metrics::Candidates;
use sandtable_model::state::Listing;
use sandtable_model::{Id, NodeId, Rng, State};

use crate::draft::{Draft, READS_PER_NAME};
use crate::filter::{is_in_datacenters, is_in_pool};

/// How many nodes are drawn together.
const BATCH: usize = 32;

pub(crate) struct Walk<'a> {
    state: &'a State,
    pub job: &'a Job,
    by_pool_datacenter: Vec<&'a [NodeId]>,
    len: usize,
    /// Those of `by_pool_datacenter` are added when the first is drawn.
    nodes: Vec<NodeId>,
    shuffled: usize,
    offset: usize,
    rng: Rng,
    /// By pool and datacenter.
    is_covered: Vec<bool>,
    pub summary: Arc<Candidates>,
}

impl<'a> Walk<'a> {
    pub fn new(job: &'a Job, draft: &Draft<'a>) -> Walk<'a> {
        let pool_datacenters = draft.state.pool_datacenters();
        let is_covered: Vec<bool> = pool_datacenters
            .iter()
            .map(|pool_datacenter| {
                is_in_pool(job, &pool_datacenter.pool) && is_in_datacenters(job, &pool_datacenter.datacenter, draft)
            })
            .collect();
        let (mut by_pool_datacenter, mut by_datacenter, mut nodes) = (Vec::new(), BTreeMap::new(), Vec::new());
        if let Some(eased) = draft.eased_since.and_then(|mark| draft.state.eased().since(mark)) {
            let is_candidate = |listing: Listing| listing.is_ready && is_covered[listing.pool_datacenter as usize];
            nodes.extend(eased.filter(|node| is_candidate(draft.state.listings()[node.index()])));
        } else {
            for (number, pool_datacenter) in
                pool_datacenters.iter().enumerate().filter(|&(number, _)| is_covered[number])
            {
                let ready = draft.state.ready_in(number as u32);
                if !ready.is_empty() {
                    by_pool_datacenter.push(ready);
                    *by_datacenter.entry(pool_datacenter.datacenter.clone()).or_default() += ready.len() as u32;
                }
            }
        }
        let len = nodes.len() + by_pool_datacenter.iter().map(|ready| ready.len()).sum::<usize>();
        // Listing the candidates is a block copy.
        draft.count_reads(READS_PER_NAME * pool_datacenters.len() + len / 128);
        let summary = Arc::new(Candidates { pool: job.node_pool.clone(), by_datacenter });
        let rng = Rng::new(draft.rng.borrow_mut().next_u64());
        Walk {
            state: draft.state,
            job,
            by_pool_datacenter,
            len,
            nodes,
            shuffled: 0,
            offset: 0,
            rng,
            is_covered,
            summary,
        }
    }

    /// Whether the node is in the job's pool and datacenters, ready or not.
    pub fn covers(&self, listing: Listing) -> bool {
        self.is_covered[listing.pool_datacenter as usize]
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The next node, wrapping around. There must be at least one.
    #[inline]
    pub fn step(&mut self) -> NodeId {
        let node = self.ahead()[0];
        self.skip(1);
        node
    }

    /// Some of the nodes that come next, without passing them.
    #[inline]
    pub fn ahead(&mut self) -> &[NodeId] {
        if self.offset == self.len {
            self.offset = 0;
        }
        if self.offset == self.shuffled {
            self.draw();
        }
        &self.nodes[self.offset..self.shuffled]
    }

    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.offset += count;
    }

    fn draw(&mut self) {
        if self.nodes.is_empty() {
            self.nodes = self.by_pool_datacenter.concat();
        }
        let batch = self.shuffled..self.nodes.len().min(self.shuffled + BATCH);
        for position in batch.clone() {
            let drawn = position + self.rng.below((self.nodes.len() - position) as u32) as usize;
            self.nodes.swap(position, drawn);
        }
        self.shuffled = batch.end;
        // Judging a node is mostly waiting for its entry to come from memory. Read together, the waits overlap.
        for entry in self.nodes[batch].iter().map(|&node| self.state.node(node)) {
            black_box((entry.profile, entry.dynamic_ports));
        }
    }

    pub fn rewind(&mut self) {
        self.offset = 0;
    }
}
