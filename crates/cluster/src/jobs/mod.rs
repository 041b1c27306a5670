//! What operators ask of jobs: register, stop, scale, revert and evaluate.

mod children;
mod dry_run;

use sandtable_admission::{Admitted, Context, Warnings};
use sandtable_model::alloc::ClientStatus;
use sandtable_model::eval::{Eval, Trigger};
use sandtable_model::job::{Job, JobType, Opaque, VersionTag};
use sandtable_model::state::JobEntry;
use sandtable_model::state::ScalingEvent;
use sandtable_model::{AllocId, EvalId, JobId, Quirk, written};

pub use self::children::{DispatchRequest, Dispatched};
pub use self::dry_run::DryRun;
use crate::{Cluster, MAX_ALLOCS, Refusal, RefusalCause};

#[derive(Clone, Debug, Default)]
pub struct RegisterOptions {
    /// The job's modify index must be this, or 0 for a job that must not exist.
    pub check_index: Option<u64>,
    pub preserve_counts: bool,
    pub preserve_resources: bool,
    pub eval_priority: Option<i32>,
}

#[derive(Debug)]
pub struct Registered {
    pub job: JobId,
    /// `None` for a periodic or parameterized job.
    pub eval: Option<EvalId>,
    pub warnings: Warnings,
}

#[derive(Clone, Debug, Default)]
pub struct StopOptions {
    pub purge: bool,
    pub no_shutdown_delay: bool,
    pub eval_priority: Option<i32>,
}

#[derive(Clone, Debug, Default)]
pub struct ScaleRequest {
    pub group: String,
    /// Without one, only the event is recorded.
    pub count: Option<u32>,
    pub message: String,
    pub is_error: bool,
    pub meta: Opaque,
    /// The job's modify index must be this, unless it is 0.
    pub check_index: Option<u64>,
}

impl Cluster {
    /// Applies defaults and validation, against this cluster's namespaces, pools and settings.
    pub fn admit(&self, job: &written::Job) -> Result<Admitted, Refusal> {
        if job
            .region
            .as_ref()
            .is_some_and(|region| ![self.server.region.as_str(), "global", ""].contains(&region.as_str()))
        {
            return Err(Refusal::failed("No path to region"));
        }
        let context = Context {
            release: self.state.release,
            server: &self.server,
            memory_oversubscription: self.state.scheduler_config().memory_oversubscription_enabled,
            namespace: &|name| self.state.namespaces().get(name).cloned(),
            has_node_pool: &|name| self.state.node_pools().contains_key(name),
        };
        let mut admitted = sandtable_admission::admit(job, &context)?;
        if let Some(concealed) = self.with_known_digests(&admitted.job) {
            admitted.job = sandtable_admission::admit(&concealed, &context)?.job;
        }
        self.check_wanted(&admitted.job)?;
        Ok(admitted)
    }

    pub(crate) fn wanted_allocs(&self, job: &Job) -> u64 {
        let count: u64 = job.task_groups.iter().map(|group| u64::from(group.count)).sum();
        if job.kind.is_per_node() {
            return count.saturating_mul(self.state.listings().len() as u64);
        }
        let updates = job.task_groups.iter().filter_map(|group| group.rolling_update());
        count + updates.map(|update| u64::from(update.canary)).sum::<u64>()
    }

    fn check_wanted(&self, job: &Job) -> Result<(), Refusal> {
        match self.wanted_allocs(job) {
            wanted if wanted > MAX_ALLOCS => Err(Refusal::past_limit(format!(
                "the job wants {wanted} allocations, past the limit of {MAX_ALLOCS} allocations"
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) fn existing_job(&self, id: JobId) -> Result<Job, Refusal> {
        self.state.job(id).map(|job| (**job).clone()).ok_or_else(|| Refusal::not_found("job not found"))
    }

    fn stored_namesake(&self, job: &Job) -> Option<(JobId, &Job)> {
        let id = self.state.job_id(&job.namespace, &job.id)?;
        Some((id, self.state.job(id)?))
    }

    pub fn register(&mut self, job: &written::Job, options: &RegisterOptions) -> Result<Registered, Refusal> {
        self.check_eval_priority(options.eval_priority)?;
        let Admitted { job, warnings } = self.admit(job)?;
        let (job, eval) = self.register_stored(job, options, Trigger::JobRegister)?;
        self.run_evals();
        Ok(Registered { job, eval, warnings })
    }

    /// 0 stands for the job's own.
    pub fn check_eval_priority(&self, priority: Option<i32>) -> Result<(), Refusal> {
        let most = self.server.job_max_priority;
        if priority.is_some_and(|priority| !(0..=most).contains(&priority)) {
            return Err(Refusal::bad_request(format!("Eval priority must be between 1 and {most} inclusively")));
        }
        Ok(())
    }

    /// An unchanged job makes no new version, and is evaluated all the same.
    fn register_stored(
        &mut self,
        mut job: Job,
        options: &RegisterOptions,
        trigger: Trigger,
    ) -> Result<(JobId, Option<EvalId>), Refusal> {
        let existing = self.stored_namesake(&job);
        enforce_index(options.check_index, existing.map(|(_, old)| old))?;
        if let Some((id, old)) = existing {
            sandtable_admission::check_update(old, &job).map_err(Refusal::failed)?;
            preserve(&mut job, self.state.job_entry(id), old, options);
        }
        let unchanged = existing.filter(|(_, old)| old.has_same_spec(&job)).map(|(id, _)| id);
        let is_parent = job.is_parent();
        self.state.begin("JobRegistered");
        let id = unchanged.unwrap_or_else(|| self.add_version(Job { stable: false, ..job }));
        Ok((id, (!is_parent).then(|| self.evaluate_at(id, trigger, options.eval_priority))))
    }

    fn evaluate_at(&mut self, job: JobId, trigger: Trigger, priority: Option<i32>) -> EvalId {
        let eval = self.new_eval(job, trigger);
        self.submit(Eval { priority: priority.filter(|&priority| priority > 0).unwrap_or(eval.priority), ..eval })
    }

    /// Stores `job` under the next version number. A child begins with that of its parent.
    pub(crate) fn add_version(&mut self, job: Job) -> JobId {
        let first = if job.parent_id.is_empty() { 0 } else { job.version };
        let version = self.stored_namesake(&job).map_or(first, |(_, old)| old.version + 1);
        self.store_job(Job { version, version_tag: None, submit_time: self.now(), ..job })
    }

    pub(crate) fn store_job(&mut self, job: Job) -> JobId {
        let (is_active_system, is_parent) = (job.kind == JobType::System && !job.stop, job.is_parent());
        let is_new = self.stored_namesake(&job).is_none();
        let id = self.state.put_job(job, self.server.job_tracked_versions as usize);
        if is_new {
            self.collected.forget(id);
        }
        if is_active_system {
            self.system_jobs.insert(id);
        } else {
            self.system_jobs.remove(&id);
        }
        if is_parent {
            self.state.refresh_job_status(id);
            self.plan_launch(id, true);
        }
        id
    }

    pub fn stop_job(&mut self, id: JobId, options: &StopOptions) -> Result<Option<EvalId>, Refusal> {
        self.check_eval_priority(options.eval_priority)?;
        let job = self.existing_job(id)?;
        let (is_parent, priority) =
            (job.is_parent(), options.eval_priority.filter(|&priority| priority > 0).unwrap_or(job.priority));
        self.state.begin("JobDeregistered");
        if options.purge {
            self.collected.forget(id);
            self.purge_job(id);
        } else {
            self.add_version(Job { stop: true, ..job });
        }
        if options.no_shutdown_delay {
            for alloc in self.state.job_entry(id).allocs.clone() {
                self.state.update_alloc(alloc, |alloc| alloc.marks.no_shutdown_delay = true);
            }
        }
        let eval = (!is_parent).then(|| {
            self.submit(Eval { kind: JobType::Service, priority, ..self.new_eval(id, Trigger::JobDeregister) })
        });
        self.run_evals();
        Ok(eval)
    }

    pub(crate) fn purge_job(&mut self, id: JobId) {
        let entry = self.state.job_entry(id).clone();
        self.forget_allocs(&entry.allocs);
        let freed: Vec<_> =
            self.state.allocs_of(id).filter(|alloc| !alloc.is_finished()).map(|alloc| alloc.node).collect();
        for node in freed {
            self.unblock(node);
        }
        for deployment in &entry.deployments {
            self.watchers.remove(deployment);
        }
        self.system_jobs.remove(&id);
        self.launches.remove(&id);
        self.availability.forget(id);
        self.state.purge_job(id);
        self.request_drain_step();
    }

    /// Before allocations leave the state.
    pub(crate) fn forget_allocs(&mut self, ids: &[AllocId]) {
        for &id in ids {
            self.drop_runner(id);
            self.release_successors(id);
        }
    }

    /// Registers a stopped job's specification again.
    pub fn start_job(&mut self, id: JobId) -> Result<Option<EvalId>, Refusal> {
        let job = Job { stop: false, ..self.existing_job(id)? };
        let (_, eval) = self.register_stored(job, &RegisterOptions::default(), Trigger::JobRegister)?;
        self.run_evals();
        Ok(eval)
    }

    pub fn scale(&mut self, id: JobId, request: ScaleRequest) -> Result<Option<EvalId>, Refusal> {
        let mut job = self.existing_job(id)?;
        let ScaleRequest { group: name, count, message, is_error, meta, check_index } = request;
        if name.is_empty() {
            return Err(Refusal::bad_request("missing task group name for scaling action"));
        }
        if is_error && count.is_some() {
            return Err(Refusal::bad_request("scaling action should not contain count if error is true"));
        }
        if job.kind == JobType::System && self.meets(Quirk::SystemScaleRefused, id) {
            return Err(Refusal::bad_request("cannot scale jobs of type \"system\""));
        }
        if job.kind == JobType::System && count.is_some_and(|count| count > 1) {
            return Err(Refusal::bad_request("jobs of type \"system\" can only be scaled between 0 and 1"));
        }
        enforce_index(check_index.filter(|&index| index > 0), Some(&job))?;
        let Some(group) = job.task_groups.iter_mut().find(|group| group.name == name) else {
            return Err(Refusal::bad_request(format!(
                "task group {name:?} specified for scaling does not exist in job"
            )));
        };
        let previous_count = std::mem::replace(&mut group.count, count.unwrap_or_default());
        let mut eval = None;
        if let Some(count) = count {
            let bounds = group.scaling.as_ref().map(|policy| (policy.min, policy.max));
            self.check_scale(id, &job, count.into(), bounds)?;
            let is_parent = job.is_parent();
            self.state.begin("JobRegistered");
            self.add_version(job);
            eval = (!is_parent).then(|| self.evaluate_job(id, Trigger::JobScaling));
        }
        self.state.add_scaling_event(
            id,
            ScalingEvent { at: self.now(), group: name, previous_count, count, message, is_error, meta, eval },
        );
        self.run_evals();
        Ok(eval)
    }

    fn check_scale(&self, id: JobId, scaled: &Job, count: i64, bounds: Option<(i64, i64)>) -> Result<(), Refusal> {
        let (total, most) =
            (scaled.task_groups.iter().map(|group| i64::from(group.count)).sum::<i64>(), self.server.job_max_count);
        let refusal = match bounds {
            Some((min, _)) if count < min => {
                format!("group count was less than scaling policy minimum: {count} < {min}")
            }
            Some((_, max)) if count > max => {
                format!("group count was greater than scaling policy maximum: {count} > {max}")
            }
            _ if most > 0 && total > most => {
                format!("total count was greater than configured job_max_count: {total} > {most}")
            }
            _ if self.state.latest_deployment(id).is_some_and(|latest| latest.is_active()) => {
                "job scaling blocked due to active deployment".to_owned()
            }
            _ => return self.check_wanted(scaled),
        };
        Err(Refusal::bad_request(refusal))
    }

    fn existing_version(&self, id: JobId, version: u64) -> Result<Job, Refusal> {
        let entry = self.state.job_entry(id);
        let missing = || {
            Refusal::failed(format!(
                "job {:?} in namespace {:?} at version {version} not found",
                entry.name, entry.namespace
            ))
        };
        entry.version(version).map(|job| (**job).clone()).ok_or_else(missing)
    }

    /// Registers an older version's specification as a new version. The job must be at `prior_version`, if given.
    pub fn revert(&mut self, id: JobId, version: u64, prior_version: Option<u64>) -> Result<Option<EvalId>, Refusal> {
        let current = self.existing_job(id)?.version;
        if current == version {
            return Err(Refusal::failed("can't revert to current version"));
        }
        let older = self.existing_version(id, version)?;
        if let Some(prior) = prior_version.filter(|&prior| prior != current) {
            return Err(Refusal::failed(format!("Current job has version {current}; enforcing version {prior}")));
        }
        let (_, eval) = self.register_stored(older, &RegisterOptions::default(), Trigger::JobRegister)?;
        self.run_evals();
        Ok(eval)
    }

    pub fn set_stable(&mut self, id: JobId, version: u64, is_stable: bool) -> Result<(), Refusal> {
        self.existing_version(id, version)?;
        self.state.begin("JobRegistered");
        self.state.update_version(id, version, |job| job.stable = is_stable);
        Ok(())
    }

    /// A tagged version is never dropped.
    pub fn tag_version(&mut self, id: JobId, version: u64, tag: VersionTag) -> Result<(), Refusal> {
        if tag.name.is_empty() {
            return Err(Refusal::bad_request("A version tag name is required"));
        }
        self.existing_version(id, version)?;
        if self.tagged_version(id, &tag.name).is_some_and(|tagged| tagged != version) {
            let (name, job) = (&tag.name, &self.state.job_entry(id).name);
            return Err(Refusal::failed(format!("tag {name:?} already exists on a different version of job {job:?}")));
        }
        let tag = VersionTag { tagged_time: self.now(), ..tag };
        self.state.begin("JobRegistered");
        self.state.update_version(id, version, |job| job.version_tag = Some(tag));
        Ok(())
    }

    pub fn untag_version(&mut self, id: JobId, name: &str) -> Result<(), Refusal> {
        let Some(version) = self.tagged_version(id, name) else {
            return Err(Refusal::failed(format!("tag {name:?} not found on job {:?}", self.state.job_entry(id).name)));
        };
        self.state.begin("JobRegistered");
        self.state.update_version(id, version, |job| job.version_tag = None);
        Ok(())
    }

    pub fn tagged_version(&self, id: JobId, name: &str) -> Option<u64> {
        let mut versions = self.state.job_entry(id).versions.iter();
        versions.find(|job| job.version_tag.as_ref().is_some_and(|tag| tag.name == name)).map(|job| job.version)
    }

    /// With `force_reschedule`, failed allocations are replaced now, whatever their delay and attempts.
    pub fn evaluate(&mut self, id: JobId, force_reschedule: bool) -> Result<EvalId, Refusal> {
        let job = self.existing_job(id)?;
        if job.is_parent() {
            let kind = if job.periodic.is_some() { "periodic" } else { "parameterized" };
            return Err(Refusal::failed(format!("can't evaluate {kind} job")));
        }
        let failed = self
            .state
            .allocs_of(id)
            .filter(|alloc| force_reschedule && alloc.client == ClientStatus::Failed && alloc.next.is_none());
        let failed: Vec<AllocId> = failed.map(|alloc| alloc.id).collect();
        self.state.begin("AllocationUpdateDesiredStatus");
        for alloc in failed {
            self.state.update_alloc(alloc, |alloc| alloc.marks.force_reschedule = true);
        }
        let eval = self.evaluate_job(id, Trigger::JobRegister);
        self.run_evals();
        Ok(eval)
    }
}

fn enforce_index(wanted: Option<u64>, existing: Option<&Job>) -> Result<(), Refusal> {
    let cause = match (wanted, existing.map(|job| job.job_modify_index)) {
        (Some(0), Some(_)) => "job already exists".to_owned(),
        (Some(wanted), Some(index)) if wanted != index => {
            format!("job exists with conflicting job modify index: {index}")
        }
        (Some(1..), None) => "job does not exist".to_owned(),
        _ => return Ok(()),
    };
    let message = format!("Enforcing job modify index {}: {cause}", wanted.unwrap_or_default());
    Err(Refusal { cause: RefusalCause::IndexConflict, ..Refusal::failed(message) })
}

fn preserve(job: &mut Job, entry: &JobEntry, old: &Job, options: &RegisterOptions) {
    for group in &mut job.task_groups {
        let Some(old) = entry.group_in(old, &group.name) else { continue };
        if options.preserve_counts {
            group.count = old.count;
        }
        if options.preserve_resources {
            for task in &mut group.tasks {
                if let Some(old) = old.task(&task.name) {
                    task.resources = old.resources.clone();
                }
            }
        }
    }
}
