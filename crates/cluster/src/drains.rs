//! Drains: services move in steps, batch work is left to finish, and system jobs go last.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::alloc::Alloc;
use sandtable_model::eval::Trigger;
use sandtable_model::job::{Job, JobType, Meta};
use sandtable_model::state::{Drain, DrainStatus, LastDrain, NodeEntry};
use sandtable_model::{AllocId, Dur, EvalId, JobId, NodeId, Quirk, SimTime, State, Uuid};

use crate::timers::Timer;
use crate::{Cluster, Refusal};

/// The drainer gathers its decisions for this long.
const BATCHING: Dur = Dur::secs(1);

#[derive(Clone, Debug)]
pub struct DrainRequest {
    /// 0 for none, negative to force.
    pub deadline: Dur,
    pub ignore_system_jobs: bool,
    pub meta: Meta,
}

impl Default for DrainRequest {
    fn default() -> DrainRequest {
        DrainRequest { deadline: Dur::hours(1), ignore_system_jobs: false, meta: Meta::new() }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Drainer {
    /// The nodes that drain, each with the jobs that had a live allocation there when it began. The drainer looks again
    /// only when an allocation of those ends, so it misses the end of one that was stopping already or is purged.
    nodes: BTreeMap<NodeId, BTreeSet<JobId>>,
    /// Those of them that may have nothing left to wait for.
    maybe_empty: BTreeSet<NodeId>,
    /// By job and slot: the service allocations that wait to move, in the order of their UUIDs. No more can arrive
    /// on a node that drains. Those that have stopped waiting leave when they come first.
    queues: BTreeMap<(JobId, u32), BTreeSet<(Uuid, AllocId)>>,
    is_step_set: bool,
}

fn end_drain(entry: &mut NodeEntry, status: DrainStatus, now: SimTime) {
    if entry.drain.take().is_some() {
        entry.record(
            now,
            "Drain",
            if status == DrainStatus::Complete { "Node drain complete" } else { "Node drain disabled" },
        );
        if let Some(last) = &mut entry.last_drain {
            (last.status, last.updated_at) = (status, now);
        }
    }
}

impl Cluster {
    /// Starts a drain, or changes the terms of one under way. The node becomes ineligible.
    pub fn drain(&mut self, node: NodeId, request: DrainRequest) -> Result<(), Refusal> {
        let now = self.now();
        let force_at = (request.deadline != Dur::ZERO).then(|| now + request.deadline.max(Dur::ZERO));
        let started_at = self.listed_node(node)?.drain.as_ref().map(|drain| drain.started_at);
        let message = if started_at.is_some() { "Node drain strategy updated" } else { "Node drain strategy set" };
        let (DrainRequest { deadline, ignore_system_jobs, meta }, started_at) = (request, started_at.unwrap_or(now));
        self.state.begin("NodeDrain");
        self.state.update_node(node, |entry| {
            entry.is_eligible = false;
            entry.drain = Some(Box::new(Drain { deadline, ignore_system_jobs, started_at, force_at }));
            entry.last_drain =
                Some(Box::new(LastDrain { status: DrainStatus::Draining, started_at, updated_at: now, meta }));
            entry.record(now, "Drain", message);
        });
        self.resume_drain(node);
        Ok(())
    }

    /// Takes up the drain that the state shows on a node.
    pub(crate) fn resume_drain(&mut self, node: NodeId) {
        if let Some(at) = self.state.node(node).drain.as_ref().and_then(|drain| drain.force_at) {
            self.timers.set(at.max(self.now()) + BATCHING, Timer::DrainDeadline(node));
        }
        for alloc in others(&self.state, node).filter(|alloc| alloc.job.kind == JobType::Service && alloc.is_staying())
        {
            self.drainer
                .queues
                .entry((alloc.job_id, alloc.slot))
                .or_default()
                .insert((self.state.uuid(alloc.id), alloc.id));
        }
        let live = others(&self.state, node).filter(|alloc| !alloc.is_terminal());
        self.drainer.nodes.entry(node).or_default().extend(live.map(|alloc| alloc.job_id));
        self.drainer.maybe_empty.insert(node);
        self.request_drain_step();
    }

    /// Allocations that are marked already still move.
    pub fn cancel_drain(&mut self, node: NodeId, marks_eligible: bool) -> Result<Vec<EvalId>, Refusal> {
        let (now, was_eligible) = (self.now(), self.listed_node(node)?.is_eligible);
        self.forget_drain(node);
        self.state.begin("NodeDrain");
        self.state.update_node(node, |entry| {
            end_drain(entry, DrainStatus::Canceled, now);
            entry.is_eligible |= marks_eligible;
        });
        let evals = if marks_eligible && !was_eligible { self.offer_node(node) } else { Vec::new() };
        self.run_evals();
        Ok(evals)
    }

    pub(crate) fn has_drain_deadline(&self) -> bool {
        self.drainer
            .nodes
            .keys()
            .any(|&node| self.state.node(node).drain.as_ref().is_some_and(|drain| drain.force_at.is_some()))
    }

    /// For an allocation that has finished.
    pub(crate) fn note_departure(&mut self, id: AllocId) {
        let Alloc { node, job_id, .. } = self.state.allocs()[id];
        if self.drainer.nodes.get(&node).is_some_and(|jobs| jobs.contains(&job_id)) {
            self.drainer.maybe_empty.insert(node);
        }
    }

    pub(crate) fn forget_drain(&mut self, node: NodeId) {
        self.drainer.nodes.remove(&node);
    }

    /// Has the drainer look again, after a change to any allocation.
    pub(crate) fn request_drain_step(&mut self) {
        if !self.drainer.nodes.is_empty() && !std::mem::replace(&mut self.drainer.is_step_set, true) {
            self.after(BATCHING, Timer::DrainStep);
        }
    }

    pub(crate) fn step_drains(&mut self) {
        self.drainer.is_step_set = false;
        let state = &self.state;
        self.clock.charge_scan(self.drainer.maybe_empty.len() + self.drainer.queues.len());
        let has_left = if state.release.has(Quirk::DrainEndsAtStop) { Alloc::is_terminal } else { Alloc::is_finished };
        self.drainer
            .maybe_empty
            .retain(|node| self.drainer.nodes.contains_key(node) && others(state, *node).all(has_left));
        let emptied: Vec<NodeId> =
            self.drainer.maybe_empty.iter().copied().filter(|&node| is_end_seen(state, node)).collect();
        let is_movable = |id| {
            state.allocs().get(id).is_some_and(|alloc| alloc.is_staying() && state.node(alloc.node).drain.is_some())
        };
        let mut marked = Vec::new();
        self.drainer.queues.retain(|&(job, slot), queue| {
            let most = marked.len() as u64 + migration_allowance(state, job, slot);
            while let Some(&(_, id)) = queue.iter().next() {
                if is_movable(id) {
                    if marked.len() as u64 >= most {
                        break;
                    }
                    marked.push(id);
                }
                queue.pop_first();
            }
            !queue.is_empty()
        });
        self.mark_for_migration(&marked);
        for node in emptied {
            self.complete_drain(node);
        }
    }

    pub(crate) fn force_drain(&mut self, node: NodeId) {
        let force_at = self.state.node(node).drain.as_ref().and_then(|drain| drain.force_at);
        if force_at.is_some_and(|at| at + BATCHING <= self.now()) {
            self.complete_drain(node);
        }
    }

    /// Marks all that is left.
    fn complete_drain(&mut self, node: NodeId) {
        let spares_system = self.state.node(node).drain.as_ref().is_some_and(|drain| drain.ignore_system_jobs);
        let left = self
            .state
            .allocs_on(node)
            .filter(|alloc| alloc.is_staying() && !(spares_system && alloc.job.kind == JobType::System));
        self.mark_for_migration(&left.map(|alloc| alloc.id).collect::<Vec<_>>());
        let now = self.now();
        self.forget_drain(node);
        self.state.begin("NodeDrain");
        self.state.update_node(node, |entry| end_drain(entry, DrainStatus::Complete, now));
    }

    fn mark_for_migration(&mut self, allocs: &[AllocId]) {
        if allocs.is_empty() {
            return;
        }
        self.state.begin("AllocationUpdateDesiredStatus");
        let mut jobs = BTreeSet::new();
        for &id in allocs {
            self.state.update_alloc(id, |alloc| {
                (alloc.marks.migrate, alloc.marks.migrate_disable_placement) = (true, alloc.job.kind.is_batch());
                jobs.insert(alloc.job_id);
            });
        }
        for job in jobs {
            self.evaluate_job(job, Trigger::NodeDrain);
        }
    }
}

/// What a drain waits for: all but system jobs and those that run a CSI plugin, which go last.
fn others(state: &State, node: NodeId) -> impl Iterator<Item = &Alloc> {
    state.allocs_on(node).filter(|alloc| alloc.job.kind != JobType::System && !runs_csi_plugin(&alloc.job))
}

fn runs_csi_plugin(job: &Job) -> bool {
    job.task_groups.iter().flat_map(|group| &group.tasks).any(|task| task.csi_plugin_config.is_some())
}

/// The drainer does not notice when the last to end is sysbatch work.
fn is_end_seen(state: &State, node: NodeId) -> bool {
    let began = state.node(node).last_drain.as_ref().map(|drain| drain.updated_at);
    let is_unseen = |last: &Alloc| last.job.kind == JobType::Sysbatch && Some(last.stamp.modify_time) > began;
    !others(state, node).max_by_key(|alloc| alloc.stamp.modify_index).is_some_and(is_unseen)
}

/// How many more of a group may be moving at once.
fn migration_allowance(state: &State, job: JobId, slot: u32) -> u64 {
    let entry = state.job_entry(job);
    let allowance = || {
        let own = entry.groups.get(slot as usize)?;
        let group = entry.group_in(entry.job().filter(|job| !job.stop)?, &own.name)?;
        Some(
            (u64::from(own.judged) + u64::from(group.migrate.as_ref()?.max_parallel))
                .saturating_sub(group.count.into()),
        )
    };
    allowance().unwrap_or(0)
}
