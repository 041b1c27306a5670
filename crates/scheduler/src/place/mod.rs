//! Placement: turns "this group needs one more allocation" into a node or a failure.

mod classes;
pub(crate) mod judge;
mod sample;
mod tally;
pub(crate) mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;

use sandtable_model::alloc::{Alloc, ClientStatus, DesiredStatus, Granted, Marks, StopReason};
use sandtable_model::eval::Eval;
use sandtable_model::job::{Job, JobType, Network};
use sandtable_model::metrics::{Failure, Metrics, Stage};
use sandtable_model::{AllocId, Id, NodeId, Quirk, Stamp};
use typed_arena::Arena;

use self::judge::{Judge, Shared};
use self::sample::Sample;
use self::tally::PASSES;
use self::walk::Walk;
use crate::ask::{Ask, demand};
use crate::draft::Draft;
use crate::filter::has_same_pool_and_datacenters;
use crate::fit::{Fitting, Purpose};

/// The sample's size under an affinity or a spread, unless the count or the scheduler's configuration says otherwise.
const LARGE_SAMPLE: u32 = 100;

/// A group in one version of the job.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub job: &'a Arc<Job>,
    pub position: u32,
}

/// What steers one placement.
#[derive(Default)]
pub(crate) struct Hints {
    /// The number in the allocation's name.
    pub index: u32,
    pub penalised: Vec<NodeId>,
    /// Tried alone first, for a sticky disk.
    pub preferred: Option<NodeId>,
}

/// A node that will take the allocation.
pub(crate) struct Choice {
    pub node: NodeId,
    pub resources: Granted,
    pub victims: Vec<AllocId>,
}

pub(crate) struct Placer<'a> {
    pub draft: Draft<'a>,
    eval: &'a Eval,
    /// The job's stored allocations, by slot.
    allocs: &'a [Vec<&'a Alloc>],
    asks: &'a Arena<Ask<'a>>,
    shared: Shared,
    /// Only the judge of the latest group is kept, since each is as large as the cluster.
    judge: Option<Judge<'a>>,
    walk: Option<Walk<'a>>,
    pub sample: Sample,
    /// Once a group has needed the large sample, it stays in force.
    large_sample: Option<u32>,
    last_network: Option<&'a Network>,
    weighed_slots: BTreeSet<u32>,
    no_tasks: Arc<[sandtable_model::task_state::TaskState]>,
}

impl<'a> Placer<'a> {
    pub fn new(draft: Draft<'a>, eval: &'a Eval, allocs: &'a [Vec<&'a Alloc>], asks: &'a Arena<Ask<'a>>) -> Placer<'a> {
        let shared = Shared::new(&draft);
        let (judge, walk, sample, large_sample, last_network, weighed_slots, no_tasks) = Default::default();
        Placer {
            draft,
            eval,
            allocs,
            asks,
            shared,
            judge,
            walk,
            sample,
            large_sample,
            last_network,
            weighed_slots,
            no_tasks,
        }
    }

    pub fn ineligible_classes(&self) -> Option<Arc<[u32]>> {
        self.shared.classes.ineligible(self.draft.state)
    }

    /// The candidates of this version of the job.
    pub fn walk(&mut self, mut job: &'a Job) -> &mut Walk<'a> {
        if self.walk.as_ref().is_none_or(|walk| !std::ptr::eq(walk.job, job)) {
            let latest = self.draft.state.job(self.draft.job_id).map_or(job, |latest| latest);
            if !has_same_pool_and_datacenters(job, latest) && self.draft.meets(Quirk::ReplacedInNewDatacenters) {
                job = latest;
            }
            self.walk.take_if(|walk| !has_same_pool_and_datacenters(walk.job, job));
        }
        self.walk.get_or_insert_with(|| Walk::new(job, &self.draft))
    }

    /// Whether the node is ready, and in the job's pool and datacenters.
    pub fn is_candidate(&mut self, job: &'a Job, node: NodeId) -> bool {
        let listing = self.draft.state.listings()[node.index()];
        self.walk(job).covers(listing) && listing.is_ready
    }

    /// Makes `target` the group that the following attempts are for.
    pub fn aim(&mut self, target: Target<'a>) {
        let is_same = |ask: &Ask| Arc::ptr_eq(ask.job, target.job) && ask.position == target.position;
        if self.judge.as_ref().is_some_and(|judge| is_same(judge.ask)) {
            return;
        }
        let ask = &*self.asks.alloc(Ask::new(target.job, target.position, self.last_network, &self.draft));
        self.last_network = ask.filtered_network;
        if self.weighed_slots.insert(ask.slot) {
            let spreads = ask.group.spreads.iter().chain(&ask.job.spreads);
            self.shared.spread.total_weight += spreads.map(|spread| spread.weight).sum::<i32>();
        }
        self.judge = Some(Judge::new(ask, self.allocs, &mut self.shared, &self.draft));
    }

    fn ask(&self) -> &'a Ask<'a> {
        self.judge.as_ref().expect("an attempt follows `aim`").ask
    }

    fn may_preempt(&self) -> bool {
        let config = self.draft.state.scheduler_config().preemption_config;
        match self.ask().job.kind {
            JobType::Service => config.service_scheduler_enabled,
            JobType::Batch => config.batch_scheduler_enabled,
            JobType::System => config.system_scheduler_enabled,
            JobType::Sysbatch => config.sys_batch_scheduler_enabled,
        }
    }

    /// Whether a node's answer to the current group hangs on that node alone.
    pub fn is_local(&self) -> bool {
        let ask = self.ask();
        let has_own_network = !ask.group.networks.is_empty() || ask.filtered_network.is_none();
        ask.group.volumes.is_empty() && ask.distinct_properties.is_empty() && has_own_network && !self.may_preempt()
    }

    /// Finds a node for a service or batch allocation. It evicts only if no node fits as it is.
    pub fn choose(&mut self, hints: &Hints) -> (Option<Choice>, Metrics) {
        let attempt = |placer: &mut Placer, may_preempt| {
            if let Some(node) = hints.preferred {
                let outcome = placer.attempt(Some(node), hints, may_preempt);
                placer.walk(placer.ask().job).rewind();
                placer.large_sample = None;
                if outcome.0.is_some() {
                    return outcome;
                }
            }
            placer.attempt(None, hints, may_preempt)
        };
        match attempt(self, false) {
            (None, _) if self.may_preempt() => attempt(self, true),
            outcome => outcome,
        }
    }

    /// Tries a system or sysbatch allocation on its node.
    pub fn choose_on(&mut self, node: NodeId) -> (Option<Choice>, Metrics) {
        self.attempt(Some(node), &Hints::default(), self.may_preempt())
    }

    fn sample_size(&mut self) -> u32 {
        let ask = self.ask();
        if ask.has_spread() || !ask.affinities.is_empty() {
            let configured = self.draft.state.scheduler_config().node_limit_for_feasibility_checks;
            self.large_sample = Some(ask.group.count.max(if configured > 0 { configured } else { LARGE_SAMPLE }));
        }
        let log2 = self.walk(ask.job).len().next_power_of_two().ilog2();
        self.large_sample.unwrap_or(if ask.job.kind == JobType::Batch { 2 } else { log2.max(2) })
    }

    /// Looks at `only` that node, or else walks the candidates until the sample is full.
    fn attempt(&mut self, only: Option<NodeId>, hints: &Hints, may_preempt: bool) -> (Option<Choice>, Metrics) {
        let size = self.sample_size();
        let Placer { draft, shared, sample, judge: Some(judge), walk: Some(walk), .. } = self else {
            return (None, Metrics::default());
        };
        judge.prepare(hints.index, draft);
        sample.reset(size);
        let (limit, is_ranked) =
            (if only.is_some() { 1 } else { walk.len() as u32 }, !judge.ask.job.kind.is_per_node());
        let mut evaluated = 0;
        while evaluated < limit && !sample.is_full() {
            if only.is_none() {
                let ahead = walk.ahead();
                let known =
                    judge.charge_known(&ahead[..ahead.len().min((limit - evaluated) as usize)], may_preempt, shared);
                if known > 0 {
                    walk.skip(known);
                    evaluated += known as u32;
                    continue;
                }
            }
            evaluated += 1;
            let node = only.unwrap_or_else(|| walk.step());
            let refusal = judge.filter(node, shared, draft);
            if refusal != PASSES {
                shared.tally.charge(refusal);
                continue;
            }
            match judge.fit(node, may_preempt, shared, draft) {
                Ok(mut scored) => {
                    if is_ranked {
                        judge.rank(&mut scored, hints.penalised.contains(&node), shared, draft);
                    }
                    sample.offer(&scored);
                }
                Err(refusal) => shared.tally.charge(refusal),
            }
        }
        let (winner, scores) = sample.finish();
        let metrics =
            Metrics { candidates: Some(walk.summary.clone()), evaluated, refusals: shared.tally.take(), scores };
        let choice = winner.and_then(|node| {
            let mut fitting = Fitting::new(judge.ask, draft.view(node), Purpose::Grant, may_preempt);
            fitting.run().ok()?;
            let victims = fitting.view.evicted.iter().map(|victim| victim.id).collect();
            Some(Choice { node, resources: fitting.into_granted(), victims })
        });
        (choice, metrics)
    }

    /// Whether the filters have refused the node for its description.
    pub fn has_refused(&self, node: NodeId) -> bool {
        self.judge.as_ref().is_some_and(|judge| judge.has_refused(node))
    }

    /// Why the allocation's node would not take it anew, with its own room counted as free.
    pub fn refusal_in_place(&mut self, alloc: &Alloc) -> Option<Stage> {
        self.draft.release(alloc);
        let Placer { draft, shared, judge: Some(judge), .. } = self else { return None };
        judge.prepare(alloc.index, draft);
        let refusal = match judge.filter(alloc.node, shared, draft) {
            PASSES => judge.fit(alloc.node, false, shared, draft).err(),
            refusal => Some(refusal),
        };
        draft.restore(alloc);
        refusal.map(|refusal| shared.tally.stage(refusal))
    }

    /// What an allocation holds once it is updated in place. Its ports, cores and devices stay.
    pub fn regrant(&self, alloc: &Alloc) -> Granted {
        let ask = self.ask();
        let old = &alloc.resources;
        let renewed = old.tasks.iter().map(|old| match ask.tasks.iter().find(|new| new.name == old.name) {
            Some(new) => (new.hook, new.is_sidecar, new.memory_max_mb),
            None => (old.hook, old.is_sidecar, old.memory_max_mb),
        });
        let mut tasks = old.tasks.clone();
        for (position, renewed) in renewed.enumerate() {
            if renewed != (tasks[position].hook, tasks[position].is_sidecar, tasks[position].memory_max_mb) {
                let task = &mut Arc::make_mut(&mut tasks)[position];
                (task.hook, task.is_sidecar, task.memory_max_mb) = renewed;
            }
        }
        Granted { demand: demand(&tasks, old.demand.disk, &self.draft), tasks, ports: old.ports.clone() }
    }

    /// Adds an allocation of the current group to the plan. `finish` sets what depends on why it is placed.
    pub fn place(&mut self, choice: Choice, metrics: Metrics, finish: impl FnOnce(&mut Alloc)) {
        let ask = self.ask();
        let mut alloc = Alloc {
            id: self.draft.next_alloc_id(),
            job_id: self.draft.job_id,
            job: ask.job.clone(),
            group_position: ask.position,
            slot: ask.slot,
            index: 0,
            node: choice.node,
            eval: self.eval.id,
            deployment: None,
            previous: None,
            next: None,
            desired: DesiredStatus::Run,
            stop_reason: StopReason::Unstated,
            marks: Marks::default(),
            client: ClientStatus::Pending,
            canary: false,
            health: None,
            tasks: self.no_tasks.clone(),
            resources: choice.resources,
            metrics,
            disruptions: None,
            stamp: Stamp::default(),
            alloc_modify_index: 0,
        };
        finish(&mut alloc);
        if !choice.victims.is_empty() {
            let annotations = &mut self.draft.plan.annotations;
            annotations.preempted.extend(&choice.victims);
            annotations.updates.entry(ask.group.name.clone()).or_default().preemptions += choice.victims.len() as u32;
        }
        self.draft.place(alloc, choice.victims);
    }

    /// The report of a failed attempt for the current group.
    pub fn failure(&self, metrics: Metrics, index: u32) -> Failure {
        let group = self.ask().group;
        let requests = group.tasks.iter().map(|task| (task.name.clone(), task.resources.cpu, task.resources.memory_mb));
        Failure { group: group.name.clone(), metrics, unplaced: 1, index, replaces: None, requests: requests.collect() }
    }
}
