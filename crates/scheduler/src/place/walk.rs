//! A job's candidate nodes, shuffled once for an evaluation and only as far as they are visited.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::job::Job;
use sandtable_model::metrics::Candidates;
use sandtable_model::state::Listing;
use sandtable_model::{Id, NodeId, Rng};

use crate::draft::Draft;
use crate::filter::{is_in_datacenters, is_in_pool};

pub(crate) struct Walk {
    nodes: Vec<NodeId>,
    shuffled: usize,
    offset: usize,
    rng: Rng,
    /// By site.
    is_covered: Vec<bool>,
    pub summary: Arc<Candidates>,
}

impl Walk {
    pub fn new(job: &Job, draft: &Draft) -> Walk {
        let sites = draft.state.sites();
        let is_covered: Vec<bool> = sites
            .iter()
            .map(|site| is_in_pool(job, &site.pool) && is_in_datacenters(job, &site.datacenter, draft))
            .collect();
        let mut counts = vec![0u32; sites.len()];
        let mut nodes = Vec::with_capacity(draft.state.listings().len());
        for (index, listing) in draft.state.listings().iter().enumerate() {
            if listing.is_ready && is_covered[listing.site as usize] {
                counts[listing.site as usize] += 1;
                nodes.push(NodeId::from_index(index));
            }
        }
        let mut by_datacenter = BTreeMap::new();
        for (site, count) in sites.iter().zip(counts).filter(|(_, count)| *count > 0) {
            *by_datacenter.entry(site.datacenter.clone()).or_default() += count;
        }
        let summary = Arc::new(Candidates { pool: job.node_pool.clone(), by_datacenter });
        Walk { nodes, shuffled: 0, offset: 0, rng: Rng::new(draft.rng.borrow_mut().next_u64()), is_covered, summary }
    }

    /// Whether the node is in the job's pool and datacenters, ready or not.
    pub fn covers(&self, listing: Listing) -> bool {
        self.is_covered[listing.site as usize]
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The next node, wrapping around. There must be at least one.
    #[inline]
    pub fn step(&mut self) -> NodeId {
        if self.offset == self.shuffled {
            if self.offset == self.nodes.len() {
                self.offset = 0;
            } else {
                let drawn = self.offset + self.rng.below((self.nodes.len() - self.offset) as u32) as usize;
                self.nodes.swap(self.offset, drawn);
                self.shuffled += 1;
            }
        }
        self.offset += 1;
        self.nodes[self.offset - 1]
    }

    pub fn rewind(&mut self) {
        self.offset = 0;
    }
}
