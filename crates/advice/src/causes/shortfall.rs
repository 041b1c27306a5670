//! A group that lacks allocations, and the nodes that come nearest to taking one.
//!
//! Most nodes that turn an allocation away are meant to: they are in another datacenter, or lack a label. So the causes are
//! taken from the nodes that come nearest to fitting.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::metrics::Failure;
use sandtable_model::state::NodeEntry;
use sandtable_scenario::Code;
use sandtable_scheduler::{Check, Explanation, NodeVerdict, Rejection, VolumeProblem};

use super::wording::{cause, occupants};
use crate::edit::Idea;
use crate::site::Site;

/// One check, and the nearest nodes that fail it in one way.
pub(crate) struct Cause<'a> {
    pub check: &'a Check,
    pub nodes: Vec<(&'a NodeEntry, &'a Rejection)>,
}

impl Cause<'_> {
    /// Each static port that collides on the first node, by label.
    pub fn colliding_ports(&self) -> Vec<(&str, u16)> {
        let on_first = self.nodes.iter().take_while(|(entry, _)| entry.id == self.nodes[0].0.id);
        let ports = on_first.filter_map(|(_, rejection)| match rejection {
            Rejection::PortCollision { label, port, .. } => Some((label.as_str(), *port)),
            _ => None,
        });
        ports.collect()
    }
}

/// A group that lacks allocations.
pub(crate) struct Shortfall<'a> {
    pub site: Site<'a>,
    pub unplaced: u32,
    pub failure: Option<&'a Failure>,
    pub explanation: &'a Explanation,
    /// The ideas of new machines for the group and for its job, which are the same for every cause.
    pub made_for_group: OnceCell<Option<Idea>>,
    pub made_for_job: OnceCell<Option<Idea>>,
}

pub fn nomad_words(failure: &Failure) -> String {
    let lines = failure.metrics.lines().into_iter().map(|line| format!("\n  * {line}"));
    [failure.heading()].into_iter().chain(lines).collect()
}

/// Whether a rejection says that the node is of the wrong kind, as opposed to busy.
pub fn is_selective(rejection: &Rejection) -> bool {
    use Rejection as R;
    match rejection {
        R::Volume { problem, .. } => *problem == VolumeProblem::Absent,
        R::WrongPool
        | R::WrongDatacenter
        | R::Constraint { .. }
        | R::MissingDriver { .. }
        | R::MissingDevices { .. } => true,
        R::MissingNetworkMode { .. } | R::MissingHostNetwork { .. } | R::UnsetHostNetwork { .. } => true,
        R::MissingSecretsProvider { .. } => true,
        _ => false,
    }
}

pub(crate) fn is_unavailable(rejection: &Rejection) -> bool {
    matches!(rejection, Rejection::NotReady(_) | Rejection::Draining | Rejection::Ineligible)
}

/// How far a node is from taking an allocation. What the job asks for by name counts before what a node happens to lack.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Distance {
    /// Of its datacenter and its pool, how many are not the job's.
    elsewhere: usize,
    unmet_constraints: usize,
    pub selective: usize,
    is_unavailable: bool,
    rejections: usize,
}

pub(crate) fn distance(verdict: &NodeVerdict) -> Distance {
    let count = |is_it: fn(&Rejection) -> bool| verdict.rejections.iter().filter(|(_, it)| is_it(it)).count();
    Distance {
        elsewhere: count(|it| matches!(it, Rejection::WrongDatacenter | Rejection::WrongPool)),
        unmet_constraints: count(
            |it| matches!(it, Rejection::Constraint { constraint, .. } if constraint.implied_by.0.is_none()),
        ),
        selective: count(is_selective),
        is_unavailable: count(is_unavailable) > 0,
        rejections: verdict.rejections.len(),
    }
}

impl<'a> Shortfall<'a> {
    pub fn new(site: Site<'a>, unplaced: u32, failure: Option<&'a Failure>, explanation: &'a Explanation) -> Self {
        Shortfall {
            site,
            unplaced,
            failure,
            explanation,
            made_for_group: OnceCell::new(),
            made_for_job: OnceCell::new(),
        }
    }

    /// For a job that runs on every node, those that have their allocation are not in question.
    pub fn verdicts(&self) -> impl Iterator<Item = &'a NodeVerdict> + use<'a> {
        let site = self.site;
        let has_alloc = move |verdict: &NodeVerdict| {
            occupants(site, site.state().node(verdict.node)).any(|alloc| site.owns(alloc) && !alloc.is_stopped())
        };
        self.explanation.nodes.iter().filter(move |verdict| !site.job.kind.is_per_node() || !has_alloc(verdict))
    }

    pub fn causes(&self) -> Vec<Cause<'a>> {
        // Nodes that are ruled out only by the allocations that they hold are no news, while there are others to speak of.
        let is_taken = |it: &&NodeVerdict| matches!(it.rejections[..], [(_, Rejection::DistinctHosts { .. })]);
        let nearest = self.verdicts().map(distance).min();
        let near: Vec<&NodeVerdict> = self.verdicts().filter(|verdict| Some(distance(verdict)) == nearest).collect();
        let are_all_taken = near.iter().all(is_taken);
        let mut causes: BTreeMap<(usize, Code), Cause> = BTreeMap::new();
        for verdict in near.into_iter().filter(|verdict| are_all_taken || !is_taken(verdict)) {
            for (position, rejection) in &verdict.rejections {
                let (check, code) = (&self.explanation.checks[*position], cause(self.site, rejection).0);
                let cause = causes.entry((*position, code)).or_insert_with(|| Cause { check, nodes: Vec::new() });
                cause.nodes.push((self.site.state().node(verdict.node), rejection));
            }
        }
        // One block can imply several constraints, such as one for each CNI plugin.
        let mut reasons = BTreeSet::new();
        let is_news = |cause: &Cause| match cause.check {
            Check::Constraint(_, constraint) => {
                constraint.implied_by.0.as_ref().is_none_or(|it| reasons.insert(it.reason))
            }
            _ => true,
        };
        causes.into_values().filter(is_news).collect()
    }

    /// Nodes of the wrong kind in one respect only, when the causes are about nodes of the right kind.
    pub fn near_misses(&self) -> Vec<(&'a NodeEntry, &'a Rejection)> {
        let has_right_kind = self.verdicts().any(|verdict| distance(verdict).selective == 0);
        self.failing_once(|rejection| has_right_kind && is_selective(rejection))
    }

    fn failing_once(&self, keep: impl Fn(&Rejection) -> bool) -> Vec<(&'a NodeEntry, &'a Rejection)> {
        let kept = self.verdicts().filter(|verdict| matches!(&verdict.rejections[..], [(_, only)] if keep(only)));
        kept.map(|verdict| (self.site.state().node(verdict.node), &verdict.rejections[0].1)).collect()
    }

    /// Nodes that nothing but their status keeps out.
    pub fn unavailable(&self) -> Vec<(&'a NodeEntry, &'a Rejection)> {
        self.failing_once(is_unavailable)
    }

    /// Whether the allocations that lack a place are canaries.
    pub fn is_of_canaries(&self) -> bool {
        let deployment = self.site.state().latest_deployment(self.site.id).filter(|it| it.is_active());
        deployment.and_then(|it| it.group(self.site.slot())).is_some_and(|rollout| rollout.awaits_promotion())
    }
}
