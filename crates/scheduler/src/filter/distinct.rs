//! `distinct_hosts` and `distinct_property`, and the allocations of a group on each node.

use sandtable_model::alloc::Alloc;
use sandtable_model::{Id, NodeId, Quirk, parse_go_bool};

use super::of_slot;
use super::property::PropertyCounts;
use crate::ask::{Ask, Requirement};
use crate::draft::{Draft, Move};
use crate::sparse::Sparse;
use crate::{Level, Rejection};

pub(crate) struct Distinct<'a> {
    slot: u32,
    group_allocs: Sparse<i32>,
    /// Only if the job has `distinct_hosts`.
    job_allocs: Option<Sparse<i32>>,
    /// Sorted: the nodes where a job of the same id in another namespace counts as this one.
    namesakes: Vec<NodeId>,
    hosts: Vec<&'a Requirement<'a>>,
    properties: Vec<(&'a Requirement<'a>, u32, PropertyCounts<'a>)>,
}

/// By node index: how many allocations of a group, or of the whole job, hold room there.
fn count_by_node(slot: Option<u32>, allocs: &[Vec<&Alloc>], draft: &Draft) -> Sparse<i32> {
    let mut counts = Sparse::default();
    for alloc in of_slot(allocs, slot).filter(|alloc| draft.state.occupies(alloc)) {
        counts[alloc.node.index()] += 1;
    }
    counts
}

impl<'a> Distinct<'a> {
    /// `allocs` are the job's allocations, by slot.
    pub fn new(ask: &'a Ask<'a>, allocs: &[Vec<&'a Alloc>], draft: &Draft<'a>) -> Distinct<'a> {
        let is_on = |requirement: &&Requirement| {
            parse_go_bool(&requirement.constraint.r_target) != Some(false) || draft.meets(Quirk::DistinctHostsFalse)
        };
        let hosts: Vec<_> = ask.distinct_hosts.iter().filter(is_on).collect();
        let is_job_wide = hosts.iter().any(|requirement| requirement.at.level == Level::Job);
        let properties = ask.distinct_properties.iter().map(|requirement| {
            let slot = (requirement.at.level != Level::Job).then_some(ask.slot);
            let counts = PropertyCounts::new(requirement.comparison.left, slot, allocs, draft);
            (requirement, requirement.constraint.r_target.parse().unwrap_or(1), counts)
        });
        Distinct {
            slot: ask.slot,
            group_allocs: count_by_node(Some(ask.slot), allocs, draft),
            job_allocs: is_job_wide.then(|| count_by_node(None, allocs, draft)),
            namesakes: if hosts.is_empty() { Vec::new() } else { namesakes(ask, is_job_wide, draft) },
            properties: properties.collect(),
            hosts,
        }
    }

    /// Whether the allocations of the job's other groups count.
    pub fn is_job_wide(&self) -> bool {
        self.job_allocs.is_some() || self.properties.iter().any(|(requirement, ..)| requirement.at.level == Level::Job)
    }

    pub fn apply(&mut self, change: &Move) {
        if change.slot == Some(self.slot) {
            self.group_allocs[change.node.index()] += change.occupants;
        }
        if let (Some(_), Some(counts)) = (change.slot, &mut self.job_allocs) {
            counts[change.node.index()] += change.occupants;
        }
        for (_, _, counts) in &mut self.properties {
            counts.apply(change);
        }
    }

    #[inline]
    pub fn allocs_on(&self, node: NodeId) -> i32 {
        self.group_allocs[node.index()]
    }

    #[inline]
    pub fn has_properties(&self) -> bool {
        !self.properties.is_empty()
    }

    /// The `distinct_hosts` constraints that the node fails.
    #[inline]
    pub fn failed_hosts(&self, node: NodeId) -> impl Iterator<Item = &'a Requirement<'a>> {
        self.hosts.iter().copied().filter(move |requirement| {
            let counts = match &self.job_allocs {
                Some(of_job) if requirement.at.level == Level::Job => of_job,
                _ => &self.group_allocs,
            };
            counts[node.index()] > 0 || self.namesakes.binary_search(&node).is_ok()
        })
    }

    pub fn property_rejections(&mut self, node: NodeId) -> impl Iterator<Item = Rejection> {
        self.properties.iter_mut().filter_map(move |(requirement, limit, counts)| {
            let value = counts.position(node).map(|position| &counts.values[position]);
            value.is_none_or(|value| value.count() >= *limit).then(|| Rejection::DistinctProperty {
                at: requirement.at.clone(),
                constraint: requirement.constraint.clone(),
                value: value.map(|value| value.text.to_owned()),
                used_by: value.map_or(0, |value| value.count()),
            })
        })
    }
}

fn namesakes(ask: &Ask, is_job_wide: bool, draft: &Draft) -> Vec<NodeId> {
    let state = draft.state;
    let others = state.namespaces().keys().filter(|namespace| **namespace != ask.job.namespace);
    let allocs =
        others.filter_map(|namespace| state.job_id(namespace, &ask.job.id)).flat_map(|job| state.allocs_of(job));
    let counted = allocs.filter(|alloc| state.occupies(alloc) && (is_job_wide || alloc.group().name == ask.group.name));
    let mut nodes: Vec<NodeId> = counted.map(|alloc| alloc.node).collect();
    if nodes.is_empty() || !draft.meets(Quirk::DistinctHostsNamespace) {
        return Vec::new();
    }
    nodes.sort();
    nodes
}
