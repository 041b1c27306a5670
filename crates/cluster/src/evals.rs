//! Evaluations: the queue, what becomes of each, and the blocked ones that wait for room.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::eval::{Eval, EvalStatus, Trigger};
use sandtable_model::state::EasedMark;
use sandtable_model::{Dur, EvalId, JobId, NodeId, SimTime};
use sandtable_scheduler::{Blocked, Plan};

use crate::timers::Timer;
use crate::{Cluster, Halt, MAX_ALLOCS};

/// Three deliveries, with the pauses between them.
const DELIVERY_TIME: Dur = Dur::secs(21);
const RETRY_INTERVAL: Dur = Dur::minutes(1);
const EVENTS_PER_EVAL: u64 = 4;

#[derive(Clone, Default)]
pub(crate) struct Broker {
    /// Highest priority first, then oldest.
    ready: BTreeSet<(Reverse<i32>, EvalId)>,
    /// Each job's newest entry in `ready`.
    newest: BTreeMap<JobId, EvalId>,
    /// Those that are asleep. A job has one at most.
    blocked: BTreeMap<JobId, EvalId>,
    /// By job: when its last evaluation left one blocked for reasons that lie in each node.
    refused_at: BTreeMap<JobId, EasedMark>,
    is_run_set: bool,
}

impl Cluster {
    pub(crate) fn new_eval(&self, job: JobId, trigger: Trigger) -> Eval {
        Eval::new(&self.state, job, trigger)
    }

    pub(crate) fn evaluate_job(&mut self, job: JobId, trigger: Trigger) -> EvalId {
        self.submit(self.new_eval(job, trigger))
    }

    /// Stores a pending evaluation and queues it, now or at its `wait_until`.
    pub(crate) fn submit(&mut self, eval: Eval) -> EvalId {
        let (id, job, wait_until) = (eval.id, eval.job, eval.wait_until);
        let is_awaited = !matches!(eval.trigger, Trigger::MaxDisconnectTimeout | Trigger::FailedFollowUp);
        self.state.add_eval(eval);
        self.state.refresh_job_status(job);
        match wait_until {
            Some(due) => self.timers.set(due, Timer::EvalDue { eval: id, is_awaited }),
            None => self.enqueue(id),
        }
        id
    }

    pub(crate) fn release_delayed(&mut self, id: EvalId) {
        if let Some(eval) = self.state.evals().get(id).filter(|eval| eval.status.is_open()) {
            if self.broker.blocked.get(&eval.job) == Some(&id) {
                self.broker.blocked.remove(&eval.job);
            }
            self.enqueue(id);
        }
    }

    /// Of a job's evaluations that wait together, only the newest runs.
    fn enqueue(&mut self, id: EvalId) {
        let (job, priority) = (self.state.evals()[id].job, self.state.evals()[id].priority);
        self.broker.ready.insert((Reverse(priority), id));
        let older = self.broker.newest.insert(job, id).filter(|&older| older < id);
        if let Some(older) =
            older.filter(|&older| self.state.evals().get(older).is_some_and(|eval| eval.wait_until.is_none()))
        {
            self.cancel_eval(older, "canceled after more recent eval was processed".to_owned());
        }
        self.request_run();
    }

    pub(crate) fn request_run(&mut self) {
        if !std::mem::replace(&mut self.broker.is_run_set, true) {
            self.after(Dur::ZERO, Timer::RunEvals);
        }
    }

    pub(crate) fn cancel_eval(&mut self, id: EvalId, reason: String) {
        self.state.update_eval(id, |eval| (eval.status, eval.description) = (EvalStatus::Canceled, reason));
        let job = self.state.evals()[id].job;
        if self.broker.blocked.get(&job) == Some(&id) {
            self.broker.blocked.remove(&job);
        }
    }

    /// Wakes the blocked evaluations that a change on this node could help.
    pub(crate) fn unblock(&mut self, node: NodeId) {
        if self.broker.blocked.is_empty() {
            return;
        }
        let class = self.state.node(node).class;
        let could_help = |id: &EvalId| {
            self.state.evals()[*id]
                .ineligible_classes
                .as_ref()
                .is_none_or(|classes| classes.binary_search(&class).is_err())
        };
        let woken: Vec<EvalId> = self.broker.blocked.values().copied().filter(could_help).collect();
        for id in woken {
            self.release_delayed(id);
        }
    }

    pub(crate) fn unblock_all(&mut self) {
        for id in self.broker.blocked.clone().into_values() {
            self.release_delayed(id);
        }
    }

    /// Works through the queue. Scheduling takes no virtual time, and every request ends with this.
    pub(crate) fn run_evals(&mut self) {
        self.run_evals_until(u64::MAX);
    }

    /// What is left once the count of events has passed `last_event` waits for the next step.
    pub(crate) fn run_evals_until(&mut self, last_event: u64) {
        self.broker.is_run_set = false;
        while !self.state.scheduler_config().pause_eval_broker
            && self.clock.overflow.is_none()
            && let Some((_, id)) = self.broker.ready.pop_first()
        {
            let Some(eval) = self.state.evals().get(id).cloned() else { continue };
            if self.broker.newest.get(&eval.job) == Some(&id) {
                self.broker.newest.remove(&eval.job);
            }
            let has_scheduler = self
                .server
                .enabled_schedulers
                .as_ref()
                .is_none_or(|kinds| kinds.iter().any(|kind| kind == eval.kind.as_str()));
            if eval.status.is_open() && has_scheduler {
                self.process(&eval);
                self.state.refresh_job_status(eval.job);
            }
            if self.clock.events > last_event {
                return self.request_run();
            }
        }
    }

    fn process(&mut self, eval: &Eval) {
        let most_rounds = if eval.kind.is_batch() { 2 } else { 5 };
        let (mut fruitless_rounds, mut failures) = (0, Vec::new());
        while fruitless_rounds < most_rounds {
            if let Err(halt) = self.check_size(eval.job) {
                return self.clock.overflow = Some(halt);
            }
            let (seed, mark) = (self.rng.next_u64(), self.state.eased().mark());
            if let Some(before) = self.broker.refused_at.remove(&eval.job)
                && eval.status == EvalStatus::Blocked
                && sandtable_scheduler::is_futile(&self.state, eval, seed, before)
            {
                debug_assert!(sandtable_scheduler::schedule(&self.state, eval, seed).placements.is_empty());
                self.clock.events += EVENTS_PER_EVAL;
                self.broker.refused_at.insert(eval.job, mark);
                return self.put_to_sleep(eval.job, eval.id);
            }
            let mut plan = sandtable_scheduler::schedule(&self.state, eval, seed);
            self.clock.events +=
                EVENTS_PER_EVAL + (10 * plan.vetoes.len() + plan.annotations.updates.len().saturating_sub(1)) as u64;
            let is_whole = plan.vetoes.is_empty();
            if is_whole {
                self.vetoes.remove(&eval.job)
            } else {
                self.vetoes.insert(eval.job, std::mem::take(&mut plan.vetoes).into())
            };
            self.clock.charge_scan(plan.reads);
            for &quirk in &plan.met {
                self.meets(quirk, eval.job);
            }
            if plan.is_unstorable {
                return self.after(DELIVERY_TIME, Timer::DeliveriesSpent(eval.id));
            }
            fruitless_rounds = if plan.placements.is_empty() { fruitless_rounds + 1 } else { 0 };
            let blocked = if is_whole { self.block_anew(eval, &plan) } else { None };
            let deployment = self.apply(&mut plan, eval);
            if is_whole {
                self.state.begin("EvaluationUpdated");
                self.state.update_eval(eval.id, |stored| stored.deployment = deployment.or(stored.deployment));
                if plan.blocked.as_ref().is_some_and(|blocked| blocked.is_local) {
                    self.broker.refused_at.insert(eval.job, mark);
                }
                return self.conclude(eval, plan, blocked);
            }
            failures = plan.failures;
        }
        self.state.begin("EvaluationUpdated");
        let reason = format!("maximum attempts reached ({most_rounds})");
        self.state.update_eval(eval.id, |stored| (stored.status, stored.description) = (EvalStatus::Failed, reason));
        if !eval.kind.is_per_node() {
            let blocked = Blocked { node: None, failures, ineligible_classes: None, is_local: false };
            let retry = self.block(eval, blocked, Trigger::MaxPlanAttempts, "created due to placement conflicts");
            self.after(RETRY_INTERVAL, Timer::EvalDue { eval: retry, is_awaited: false });
        }
    }

    /// Refuses to schedule what could not be held.
    fn check_size(&self, job: JobId) -> Result<(), Halt> {
        let wanted = self.state.job(job).map_or(0, |job| self.wanted_allocs(job));
        if wanted.max(self.state.allocs().len() as u64) > MAX_ALLOCS {
            return Err(Halt::Limit(format!("the cluster passed the limit of {MAX_ALLOCS} allocations")));
        }
        Ok(())
    }

    /// The evaluation that waits for what found no room. It is made before the plan is stored and its follow-ups are.
    /// A blocked evaluation needs none, since it goes back to sleep, but a system job's completes and a new one waits.
    fn block_anew(&mut self, eval: &Eval, plan: &Plan) -> Option<EvalId> {
        if eval.status == EvalStatus::Blocked && !eval.kind.is_per_node() {
            return None;
        }
        let blocked = plan.blocked.clone()?;
        self.state.begin("EvaluationUpdated");
        Some(self.block(eval, blocked, Trigger::QueuedAllocs, "created to place remaining allocations"))
    }

    fn conclude(&mut self, eval: &Eval, plan: Plan, blocked: Option<EvalId>) {
        let mut queued: BTreeMap<String, u32> =
            plan.annotations.updates.keys().map(|group| (group.clone(), 0)).collect();
        let is_queued = |failure: &&sandtable_model::metrics::Failure| plan.blocked.is_some() && failure.unplaced > 0;
        queued.extend(plan.failures.iter().filter(is_queued).map(|failure| (failure.group.clone(), failure.unplaced)));
        for (group, count) in plan.taken_back {
            *queued.entry(group).or_default() += count;
        }
        self.state.set_queued(eval.job, &queued);
        if let (Some(again), None) = (plan.blocked, blocked) {
            // It goes back to sleep under its own id, with the failures that it was created with.
            self.state.update_eval(eval.id, |stored| stored.ineligible_classes = again.ineligible_classes);
            return self.put_to_sleep(eval.job, eval.id);
        }
        if let Some(&stale) = self.broker.blocked.get(&eval.job)
            && plan.failures.is_empty()
        {
            self.cancel_eval(stale, format!("evaluation \"{}\" successful", self.state.uuid(eval.id)));
        }
        self.state.update_eval(eval.id, |stored| {
            (stored.status, stored.failures, stored.queued) = (EvalStatus::Complete, plan.failures, queued);
            stored.description.clear();
            stored.annotations = Some(plan.annotations.into());
            stored.blocked = if eval.kind.is_per_node() { None } else { blocked };
        });
    }

    fn block(&mut self, eval: &Eval, blocked: Blocked, trigger: Trigger, description: &str) -> EvalId {
        let waiting = Eval {
            status: EvalStatus::Blocked,
            description: description.to_owned(),
            priority: eval.priority,
            previous: Some(eval.id),
            node: blocked.node,
            failures: blocked.failures,
            ineligible_classes: blocked.ineligible_classes,
            ..self.new_eval(eval.job, trigger)
        };
        let id = waiting.id;
        self.state.add_eval(waiting);
        self.put_to_sleep(eval.job, id);
        id
    }

    fn put_to_sleep(&mut self, job: JobId, id: EvalId) {
        let other = self.broker.blocked.get(&job).copied();
        self.broker.blocked.insert(job, other.map_or(id, |other| other.max(id)));
        if let Some(other) = other {
            let reason = format!("existing blocked evaluation exists for job {:?}", self.state.job_entry(job).name);
            self.cancel_eval(other.min(id), reason);
        }
    }

    pub(crate) fn give_up_eval(&mut self, id: EvalId) {
        let Some(job) = self.state.evals().get(id).filter(|eval| eval.status.is_open()).map(|eval| eval.job) else {
            return;
        };
        self.state.begin("EvaluationUpdated");
        let wait: SimTime = self.now() + RETRY_INTERVAL.scaled(1.0 + 5.0 * self.rng.fraction());
        let followup =
            Eval { wait_until: Some(wait), previous: Some(id), ..self.new_eval(job, Trigger::FailedFollowUp) };
        let next = self.submit(followup);
        self.state.update_eval(id, |eval| {
            (eval.status, eval.next) = (EvalStatus::Failed, Some(next));
            "evaluation reached delivery limit (3)".clone_into(&mut eval.description);
        });
    }
}
