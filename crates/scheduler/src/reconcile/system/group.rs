//! Sorts the allocations and nodes of one group of a system or sysbatch job.

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::deployment::GroupRollout;
use sandtable_model::job::{Group, JobType, Update};
use sandtable_model::state::NodeStatus;
use sandtable_model::{Id, NodeId, Quirk};

use crate::draft::Draft;
use crate::place::{Placer, Target};
use crate::reconcile::Decisions;
use crate::reconcile::change::{Change, Comparer};
use crate::reconcile::standing::has_expired;
use crate::sparse::Sparse;

pub(super) struct PerNode<'a> {
    pub target: Target<'a>,
    pub group: &'a Group,
    pub slot: u32,
    pub decisions: Decisions<'a>,
    comparer: Comparer<'a>,
    /// Allocations that stay, updated in place or not.
    pub kept: Vec<&'a Alloc>,
    /// They wait for a destructive update. In random order.
    pub outdated: Vec<&'a Alloc>,
    /// Candidates without an allocation, in random order.
    pub vacant: Vec<NodeId>,
    /// By node index: the latest terminal allocation.
    pub ended: Sparse<Option<&'a Alloc>>,
}

impl<'a> PerNode<'a> {
    pub fn survey(target: Target<'a>, slot: u32, allocs: &[&'a Alloc], placer: &mut Placer<'a>) -> Self {
        let group = &target.job.task_groups[target.position as usize];
        let comparer = Comparer::new(target);
        let (decisions, kept, outdated, vacant, ended) = Default::default();
        let mut survey = PerNode { target, group, slot, decisions, comparer, kept, outdated, vacant, ended };
        let (state, occasion) = (placer.draft.state, placer.draft.rng.borrow_mut().next_u64());
        let mut is_taken = Sparse::default();
        for &alloc in allocs {
            // The job's name is part of its allocations' names, and one with another name fills no node.
            let is_wanted = alloc.job.name == target.job.name;
            if alloc.is_terminal() {
                if is_wanted {
                    survey.ended[alloc.node.index()] = Some(alloc);
                }
            } else if !is_wanted || std::mem::replace(&mut is_taken[alloc.node.index()], true) {
                survey.decisions.stop(alloc, StopReason::NotNeeded);
            } else {
                survey.sort(alloc, placer);
            }
        }
        placer.draft.count_reads(state.listings().len());
        for node in (0..state.listings().len()).map(NodeId::from_index) {
            let is_candidate = placer.is_candidate(target.job, node);
            if !is_taken[node.index()] && (is_candidate || survey.has_finished_beside_live(node, &placer.draft)) {
                survey.consider(node, placer);
            }
        }
        survey.vacant.sort_by_cached_key(|&node| (state.uuids.lot(node, occasion), node));
        // Each is updated once for a version, so one order for all its evaluations is as random as one for each.
        survey.outdated.sort_by_cached_key(|alloc| (state.uuids.lot(alloc.id, target.job.job_modify_index), alloc.id));
        survey.decisions.counts.destructive_update = survey.outdated.len() as u32;
        survey
    }

    /// While another group runs on a node, a sysbatch job's finished work there is looked at, candidate or not.
    fn has_finished_beside_live(&self, node: NodeId, draft: &Draft) -> bool {
        self.target.job.kind == JobType::Sysbatch
            && self.ended[node.index()].is_some()
            && draft.state.allocs_on(node).any(|alloc| alloc.job_id == draft.job_id && !alloc.is_terminal())
    }

    /// For a node without a live allocation of the group.
    fn consider(&mut self, node: NodeId, placer: &mut Placer<'a>) {
        let (JobType::Sysbatch, Some(done)) = (self.target.job.kind, self.ended[node.index()]) else {
            return self.vacant.push(node);
        };
        // Work that has run on a node, well or not, runs again only for a destructive change.
        if let Change::Destructive = self.comparer.change_for(done, placer) {
            self.outdated.push(done);
        } else {
            self.decisions.counts.ignore += 1;
        }
    }

    /// For a live allocation. The first rule that fits decides.
    fn sort(&mut self, alloc: &'a Alloc, placer: &mut Placer<'a>) {
        let state = placer.draft.state;
        let (node, listing) = (state.node(alloc.node), state.listings()[alloc.node.index()]);
        let is_covered = placer.walk(self.target.job).covers(listing);
        let is_current = self.comparer.is_current(alloc);
        let is_silent =
            node.status == NodeStatus::Disconnected || node.is_down() && alloc.group().prevent_reschedule_on_lost;
        let is_back = alloc.disruptions().disconnected_at.is_some() && node.drain.is_none() && is_covered;
        let change = match alloc.client {
            _ if alloc.marks.migrate => return self.decisions.stop(alloc, StopReason::NodeTainted),
            ClientStatus::Unknown if has_expired(alloc, state.now()) || node.is_gone => {
                return self.decisions.stop(alloc, StopReason::Lost);
            }
            ClientStatus::Unknown => Change::None,
            // No evaluation is set for the end of its `lost_after`. Only later evaluations count it in the total.
            ClientStatus::Running if is_silent => return self.decisions.disconnect(alloc),
            _ if node.is_down() => return self.decisions.stop(alloc, StopReason::Lost),
            _ if node.drain.is_some() || is_silent => Change::None,
            _ if is_back => {
                self.decisions.reconnects.push(alloc.id);
                if is_current {
                    Change::InPlace(self.comparer.in_place(alloc, placer))
                } else {
                    self.comparer.change_for(alloc, placer)
                }
            }
            _ if !listing.is_ready && (is_current || placer.draft.meets(Quirk::SystemKeptOnIneligible)) => Change::None,
            _ if !listing.is_ready || !is_covered => return self.decisions.stop(alloc, StopReason::NotNeeded),
            _ => self.comparer.change_for(alloc, placer),
        };
        match change {
            Change::Destructive => return self.outdated.push(alloc),
            Change::None => self.decisions.counts.ignore += 1,
            Change::InPlace(update) => {
                self.decisions.updates.push(update);
                self.decisions.counts.in_place_update += 1;
            }
        }
        self.kept.push(alloc);
    }

    /// The update policy, if it calls for deployments.
    pub fn policy(&self, draft: &Draft) -> Option<&'a Update> {
        let update = self.group.rolling_update()?;
        if self.target.job.kind != JobType::System || draft.meets(Quirk::SystemNoDeployment) {
            return None;
        }
        Some(update)
    }

    /// Its entry in a new deployment, if this version has anything to do on any node.
    pub fn fresh_rollout(&self, draft: &Draft) -> Option<GroupRollout> {
        let (update, counts) = (self.policy(draft)?, self.decisions.counts);
        let has_current = self.kept.iter().any(|alloc| self.comparer.is_current(alloc));
        let is_first = !has_current && (!self.vacant.is_empty() || counts.stop > 0);
        let has_work = is_first || counts.in_place_update + counts.destructive_update > 0;
        has_work.then(|| GroupRollout::new(&self.group.name, self.slot, update))
    }
}
