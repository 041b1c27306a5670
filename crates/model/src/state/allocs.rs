//! Allocations, and the counters that follow them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{HeldPort, Object, State, unlist};
use crate::alloc::{Alloc, ClientStatus};
use crate::node::Amount;
use crate::{AllocId, DeploymentId, EvalId, JobId, NodeId, Quirk, Table};

/// All that other objects count of an allocation.
#[derive(Clone, Copy, PartialEq)]
struct Footprint {
    room: Option<Amount>,
    is_stopping: bool,
    is_live: bool,
    is_staying: bool,
    eval: EvalId,
    client: ClientStatus,
    deployment: Option<DeploymentId>,
    health: Option<bool>,
}

impl State {
    pub fn allocs(&self) -> &Table<AllocId, Alloc> {
        &self.allocs
    }

    /// Oldest first.
    pub fn allocs_of(&self, job: JobId) -> impl DoubleEndedIterator<Item = &Alloc> + Clone {
        self.job_entry(job).allocs.iter().map(|&id| &self.allocs[id])
    }

    /// Oldest first.
    pub fn allocs_on(&self, node: NodeId) -> impl DoubleEndedIterator<Item = &Alloc> + Clone {
        self.node(node).allocs.iter().map(|&id| &self.allocs[id])
    }

    pub fn terminal_allocs(&self) -> &BTreeSet<AllocId> {
        &self.terminal_allocs
    }

    /// Whether the allocation holds its resources and ports.
    #[inline]
    pub fn occupies(&self, alloc: &Alloc) -> bool {
        !(alloc.is_finished() || alloc.is_stopped() && self.release.has(Quirk::StoppingAllocsFree))
    }

    fn footprint(&self, alloc: &Alloc) -> Footprint {
        Footprint {
            room: self.occupies(alloc).then_some(alloc.resources.demand),
            is_stopping: alloc.is_stopped() && !alloc.is_finished(),
            is_live: !alloc.is_terminal(),
            is_staying: alloc.is_staying(),
            eval: alloc.eval,
            client: alloc.client,
            deployment: alloc.deployment,
            health: alloc.is_healthy(),
        }
    }

    pub fn add_alloc(&mut self, mut alloc: Alloc) {
        alloc.stamp = self.note(Object::Alloc(alloc.id));
        alloc.alloc_modify_index = self.index;
        let (id, footprint) = (alloc.id, self.footprint(&alloc));
        self.nodes[alloc.node].allocs.push(id);
        self.job_entry_mut(alloc.job_id).allocs.push(id);
        self.allocs.insert(id, alloc);
        self.tell_watcher(id);
        self.recount(id, None, Some(footprint));
    }

    /// Stores what the client reported. The allocation's node and ports must not change.
    pub fn report_alloc(&mut self, id: AllocId, change: impl FnOnce(&mut Alloc)) {
        let now = self.note(Object::Alloc(id));
        self.tell_watcher(id);
        let before = self.footprint(&self.allocs[id]);
        let alloc = &mut self.allocs[id];
        change(alloc);
        alloc.stamp.touch(now);
        let after = self.footprint(&self.allocs[id]);
        if before != after {
            self.recount(id, Some(before), Some(after));
        }
    }

    /// Stores a change that the servers made. The allocation's node and ports must not change.
    pub fn update_alloc(&mut self, id: AllocId, change: impl FnOnce(&mut Alloc)) {
        let index = self.index;
        self.report_alloc(id, |alloc| {
            change(alloc);
            alloc.alloc_modify_index = index;
        });
    }

    /// Removes allocations of one job. `ids` is sorted.
    pub fn remove_allocs(&mut self, job: JobId, ids: &[AllocId]) {
        let mut by_node = BTreeMap::<NodeId, Vec<AllocId>>::new();
        for &id in ids {
            self.note(Object::Alloc(id));
            self.tell_watcher(id);
            self.recount(id, Some(self.footprint(&self.allocs[id])), None);
            by_node.entry(self.allocs[id].node).or_default().push(id);
            self.allocs.remove(id);
        }
        for (&node, ids) in &by_node {
            unlist(&mut self.nodes[node].allocs, ids);
        }
        unlist(&mut self.job_entry_mut(job).allocs, ids);
    }

    fn recount(&mut self, id: AllocId, before: Option<Footprint>, after: Option<Footprint>) {
        let on_node = |footprint: Option<Footprint>| footprint.map_or((None, false), |f| (f.room, f.is_stopping));
        if on_node(before) != on_node(after) {
            self.recount_node(id, on_node(before), on_node(after));
        }
        let in_job = |footprint: Option<Footprint>| footprint.map(|f| (f.client, f.is_live));
        if in_job(before) != in_job(after) {
            self.recount_job(id, in_job(before), in_job(after));
        }
        let judged =
            |footprint: Option<Footprint>| u32::from(footprint.is_some_and(|f| f.is_staying && f.health.is_some()));
        if judged(before) != judged(after) {
            let (job, slot) = (self.allocs[id].job_id, self.allocs[id].slot);
            let group = &mut self.job_entry_mut(job).groups[slot as usize];
            group.judged = group.judged + judged(after) - judged(before);
        }
        let is_terminal = |footprint: Option<Footprint>| footprint.is_some_and(|f| !f.is_live);
        match (is_terminal(before), is_terminal(after)) {
            (false, true) => drop(self.terminal_allocs.insert(id)),
            (true, false) => drop(self.terminal_allocs.remove(&id)),
            _ => {}
        }
        let in_eval = |footprint: Option<Footprint>| footprint.filter(|f| f.is_live).map(|f| f.eval);
        if in_eval(before) != in_eval(after) {
            self.recount_eval(in_eval(before), -1);
            self.recount_eval(in_eval(after), 1);
        }
        if let Some(after) = after {
            self.recount_deployment(id, before, after);
        }
    }

    fn recount_eval(&mut self, id: Option<EvalId>, change: i32) {
        let Some(eval) = id.and_then(|id| self.evals.get_mut(id)).map(Arc::make_mut) else { return };
        if eval.live_allocs == 0 {
            self.spent_evals.remove(&eval.id);
        }
        eval.live_allocs = eval.live_allocs.saturating_add_signed(change);
        if eval.live_allocs == 0 {
            self.spent_evals.insert(eval.id);
        }
    }

    fn recount_node(&mut self, id: AllocId, before: (Option<Amount>, bool), after: (Option<Amount>, bool)) {
        let alloc = &self.allocs[id];
        if before.0.is_some() {
            self.eased.push(alloc.node);
        }
        let usage = &mut self.nodes[alloc.node].usage;
        usage.amount = usage.amount - before.0.unwrap_or_default() + after.0.unwrap_or_default();
        usage.occupants = usage.occupants + u32::from(after.0.is_some()) - u32::from(before.0.is_some());
        usage.stopping = usage.stopping + u32::from(after.1) - u32::from(before.1);
        if before.0.is_some() == after.0.is_some() {
            return;
        }
        for port in &alloc.resources.ports {
            let held = HeldPort { value: port.value, address: port.address, holder: id };
            match (usage.ports.binary_search(&held), after.0) {
                (Err(position), Some(_)) => usage.ports.insert(position, held),
                (Ok(position), None) => drop(usage.ports.remove(position)),
                _ => {}
            }
        }
        // A pending allocation has yet to claim its volumes.
        let is_user = after.0.is_some() && alloc.client != ClientStatus::Pending;
        self.recount_csi_users(id, is_user);
    }

    fn recount_job(&mut self, id: AllocId, before: Option<(ClientStatus, bool)>, after: Option<(ClientStatus, bool)>) {
        let (job, slot, index) = (self.allocs[id].job_id, self.allocs[id].slot, self.index);
        let entry = self.job_entry_mut(job);
        let is_live = |side: Option<(ClientStatus, bool)>| u32::from(side.is_some_and(|(_, is_live)| is_live));
        entry.live_allocs = entry.live_allocs + is_live(after) - is_live(before);
        let (before, after) = (before.map(|(status, _)| status), after.map(|(status, _)| status));
        if before == after {
            return;
        }
        entry.summary_index = index;
        let summary = &mut entry.groups[slot as usize].summary;
        // The counts of finished allocations outlive them, unless a returning client overwrites `lost`.
        if let Some(status) = before.filter(|&s| !s.is_finished() || s == ClientStatus::Lost && after.is_some()) {
            *summary.counter(status) -= 1;
        }
        if let Some(status) = after {
            *summary.counter(status) += 1;
        }
    }

    fn recount_deployment(&mut self, id: AllocId, before: Option<Footprint>, after: Footprint) {
        let Some(deployment) = after.deployment else { return };
        let before = before.filter(|before| before.deployment == after.deployment);
        let (has_joined, health_before) = (before.is_none(), before.and_then(|before| before.health));
        if !has_joined && health_before == after.health {
            return;
        }
        let alloc = &self.allocs[id];
        let (slot, is_canary, now) = (alloc.slot, alloc.canary, self.now);
        let is_per_node = alloc.job.kind.is_per_node();
        let judged_at = alloc.health.as_ref().map_or(now, |health| health.at);
        self.update_deployment(deployment, |deployment| {
            let Some(group) = deployment.group_mut(slot) else { return };
            group.placed += u32::from(has_joined);
            // A system job's evaluation drops canaries from the list, and a late verdict puts one back.
            if is_canary && (has_joined || is_per_node && !group.placed_canaries.contains(&id)) {
                group.placed_canaries.push(id);
            }
            for (counter, verdict) in [(&mut group.healthy, true), (&mut group.unhealthy, false)] {
                *counter = (*counter + u32::from(after.health == Some(verdict)))
                    .saturating_sub(u32::from(health_before == Some(verdict)));
            }
            if group.progress_deadline.is_positive() {
                let due = group.require_progress_by.get_or_insert(now + group.progress_deadline);
                if after.health == Some(true) {
                    *due = (*due).max(judged_at + group.progress_deadline);
                }
            }
        });
    }
}
