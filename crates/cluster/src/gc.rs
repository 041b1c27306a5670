//! Garbage collection. A pass runs on the collector's tick only if something has changed or come of age.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::job::{Job, JobStatus, JobType};
use sandtable_model::state::NodeStatus;
use sandtable_model::{AllocId, DeploymentId, Dur, EvalId, Id, JobId, NodeId, Quirk, SimTime};

use crate::Cluster;

/// `job_gc_interval` paces only the collection of jobs. All else is collected this often.
const OTHER_INTERVAL: Dur = Dur::minutes(5);

#[derive(Clone, Default)]
pub(crate) struct Collector {
    jobs: LastPass,
    others: LastPass,
}

#[derive(Clone, Default)]
struct LastPass {
    /// The state's index after the last pass.
    seen_index: u64,
    /// The earliest moment at which something that the last pass spared as too young is old enough.
    ripe_at: Option<SimTime>,
}

/// Judges ages for one pass.
struct Ages {
    now: SimTime,
    is_forced: bool,
    ripe_at: Option<SimTime>,
}

impl Ages {
    fn is_old(&mut self, since: SimTime, threshold: Dur) -> bool {
        let ripe_at = since + threshold;
        let is_old = self.is_forced || ripe_at <= self.now;
        if !is_old {
            self.ripe_at = Some(self.ripe_at.map_or(ripe_at, |other| other.min(ripe_at)));
        }
        is_old
    }

    fn may_collect(&mut self, alloc: &Alloc, job: Option<&Job>, threshold: Dur) -> bool {
        if !alloc.is_terminal()
            || alloc.client == ClientStatus::Running
            || !self.is_old(alloc.stamp.modify_time, threshold)
        {
            return false;
        }
        let is_wanted = job.is_some_and(|job| !job.stop && job.status != JobStatus::Dead);
        let may_be_replaced =
            is_wanted && alloc.client == ClientStatus::Failed && !alloc.is_stopped() && alloc.next.is_none();
        if !may_be_replaced {
            return true;
        }
        let Some(policy) = alloc.reschedule_policy() else { return true };
        !policy.unlimited
            && alloc.disruptions().reschedules.last().is_some_and(|last| self.now - last.at > policy.interval)
    }
}

/// What a batch job's current version has done stays, so that it is not done again.
fn remembers_work(job: &Job) -> bool {
    job.kind == JobType::Batch && !(job.stop && job.status == JobStatus::Dead)
}

impl Cluster {
    pub(crate) fn next_collection(&self) -> Option<SimTime> {
        self.next_passes().into_iter().flatten().min()
    }

    /// For jobs, and for all else.
    fn next_passes(&self) -> [Option<SimTime>; 2] {
        let next = |last: &LastPass, interval: Dur| {
            let has_changed = last.seen_index != self.state.index();
            let earliest = if has_changed { self.now() } else { last.ripe_at?.max(self.now()) };
            let (start, tick) = (self.clock.started_at, interval.max(Dur::secs(1)).0 as u64);
            Some(SimTime(start.0.saturating_add(((earliest.0 - start.0) / tick + 1).saturating_mul(tick))))
        };
        [next(&self.collector.jobs, self.server.job_gc_interval), next(&self.collector.others, OTHER_INTERVAL)]
    }

    /// Sets the clock, and makes the passes that are due by then.
    pub(crate) fn move_to(&mut self, due: SimTime) {
        let [are_jobs_due, are_others_due] = self.next_passes().map(|next| next.is_some_and(|at| at <= due));
        self.state.set_now(due.max(self.now()));
        if are_jobs_due {
            self.collect_jobs(false);
        }
        if are_others_due {
            self.collect_others(false);
        }
    }

    /// Collects now, with every threshold at zero, as `system gc` does.
    pub fn collect_garbage(&mut self) {
        self.collect_jobs(true);
        self.collect_others(true);
        self.run_evals();
    }

    fn collect_jobs(&mut self, is_forced: bool) {
        let mut ages = Ages { now: self.now(), is_forced, ripe_at: None };
        self.clock.events += 1;
        self.clock.charge_scan(self.state.job_count());
        for id in self.old_jobs(&mut ages) {
            self.state.begin("JobBatchDeregistered");
            self.note_collected(id, &self.state.job_entry(id).allocs.clone());
            self.purge_job(id);
            self.state.remove_evals(id, &self.state.job_entry(id).evals.clone());
        }
        self.collector.jobs = LastPass { seen_index: self.state.index(), ripe_at: ages.ripe_at };
    }

    fn collect_others(&mut self, is_forced: bool) {
        let mut ages = Ages { now: self.now(), is_forced, ripe_at: None };
        self.clock.events += 1;
        self.clock.charge_scan(self.state.terminal_allocs().len() + self.state.spent_evals().len());
        for (job, (evals, allocs)) in self.old_evals(&mut ages) {
            self.state.begin("EvaluationDeleted");
            self.note_collected(job, &allocs);
            self.forget_allocs(&allocs);
            self.state.remove_allocs(job, &allocs);
            self.state.remove_evals(job, &evals);
        }
        for id in self.old_deployments(&mut ages) {
            self.state.begin("DeploymentDeleted");
            self.state.remove_deployment(id);
        }
        for node in self.old_nodes(&mut ages) {
            self.remove_node(node);
        }
        self.collector.others = LastPass { seen_index: self.state.index(), ripe_at: ages.ripe_at };
    }

    fn old_jobs(&self, ages: &mut Ages) -> Vec<JobId> {
        let threshold = self.server.job_gc_threshold;
        let jobs = self.state.jobs().filter(|(entry, job)| {
            job.status == JobStatus::Dead
                && (job.stop || job.kind.is_batch())
                && entry.versions.iter().all(|version| version.version_tag.is_none())
                && ages.is_old(job.submit_time, threshold)
                && self
                    .state
                    .evals_of(entry.id)
                    .all(|eval| !eval.status.is_open() && ages.is_old(eval.stamp.modify_time, threshold))
                && self.state.allocs_of(entry.id).all(|alloc| ages.may_collect(alloc, Some(job), threshold))
        });
        jobs.map(|(entry, _)| entry.id).collect()
    }

    /// Allocations go through their evaluation, even if the evaluation itself has to stay.
    fn old_evals(&mut self, ages: &mut Ages) -> BTreeMap<JobId, (Vec<EvalId>, Vec<AllocId>)> {
        let mut found: BTreeMap<JobId, (Vec<EvalId>, Vec<AllocId>)> = BTreeMap::new();
        let mut needed = BTreeSet::new();
        for id in self.state.terminal_allocs().clone() {
            let Some(threshold) = self.threshold_passed(self.state.allocs()[id].eval, ages) else { continue };
            let alloc = &self.state.allocs()[id];
            let job = self.state.job(alloc.job_id).map(|job| &**job);
            let is_current =
                job.is_some_and(|job| remembers_work(job) && alloc.stamp.create_index >= job.job_modify_index);
            if !is_current && ages.may_collect(alloc, job, threshold) {
                found.entry(alloc.job_id).or_default().1.push(id);
            } else {
                needed.insert(alloc.eval);
            }
        }
        for id in self.state.spent_evals().clone() {
            if !needed.contains(&id) && self.threshold_passed(id, ages).is_some() {
                found.entry(self.state.evals()[id].job).or_default().0.push(id);
            }
        }
        found
    }

    /// The age at which an evaluation and its allocations are collected, if the evaluation has reached it.
    fn threshold_passed(&mut self, id: EvalId, ages: &mut Ages) -> Option<Dur> {
        let eval = self.state.evals().get(id).filter(|eval| !eval.status.is_open())?;
        let (job, is_batch) = (eval.job, eval.kind == JobType::Batch);
        let threshold = if is_batch { self.server.batch_eval_gc_threshold } else { self.server.eval_gc_threshold };
        if !ages.is_old(eval.stamp.modify_time, threshold) {
            return None;
        }
        let may_be_kept = is_batch && self.state.job(job).is_some_and(|job| remembers_work(job));
        (!(may_be_kept && self.meets(Quirk::BatchEvalsKept, job))).then_some(threshold)
    }

    fn old_deployments(&mut self, ages: &mut Ages) -> Vec<DeploymentId> {
        let mut reads = self.state.deployments().len();
        let deployments = self.state.deployments().iter().filter(|deployment| {
            !deployment.is_active()
                && ages.is_old(deployment.stamp.modify_time, self.server.deployment_gc_threshold)
                && !self.state.allocs_of(deployment.job).any(|alloc| {
                    reads += 1;
                    alloc.deployment == Some(deployment.id) && !alloc.is_terminal()
                })
        });
        let found = deployments.map(|deployment| deployment.id).collect();
        self.clock.charge_scan(reads);
        found
    }

    fn old_nodes(&mut self, ages: &mut Ages) -> Vec<NodeId> {
        if self.state.unready_count() == 0 {
            return Vec::new();
        }
        self.clock.charge_scan(self.state.unready_count() + self.state.listings().len() / 32);
        let listings = self.state.listings().iter().enumerate();
        let unready = listings.filter(|(_, listing)| !listing.is_ready).map(|(index, _)| NodeId::from_index(index));
        let nodes = unready.map(|id| self.state.node(id)).filter(|entry| {
            !entry.is_gone
                && entry.status == NodeStatus::Down
                && ages.is_old(entry.status_updated_at, self.server.node_gc_threshold)
                && self.state.allocs_on(entry.id).all(Alloc::is_terminal)
        });
        nodes.map(|entry| entry.id).collect()
    }
}
