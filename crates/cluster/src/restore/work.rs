//! Jobs, evaluations and deployments.

use std::sync::Arc;

use sandtable_admission::Context;
use sandtable_model::deployment::{Deployment, GroupRollout, Progress, Revert};
use sandtable_model::eval::{Eval, EvalStatus, Trigger};
use sandtable_model::job::{Job, VersionTag};
use sandtable_model::spec::{Namespace, NodePool};
use sandtable_model::{DeploymentId, Dur, JobId, Release, ServerConfig, written};
use serde_json::Value;

use super::document::{Item, RestoreError};
use super::{Restorer, time, word};
use crate::json::Fields;
use crate::timers::Timer;
use crate::{Refusal, digests};

impl Restorer {
    /// Parents come before their children, and old versions before new.
    pub(super) fn add_jobs(&mut self, items: &[Item]) -> Result<(), RestoreError> {
        let mut jobs = Vec::new();
        for item in items {
            let mut json = item.value()?;
            digests::restore_numbers(&mut json);
            let job = self.stored(&json).map_err(|refusal| item.error(refusal.message.trim_end()))?;
            jobs.push((job, digests::within(&mut json)));
        }
        jobs.sort_by_key(|(job, _)| (!job.parent_id.is_empty(), job.version));
        for (job, digests) in jobs {
            let (cluster, version) = (&mut self.cluster, job.version);
            let known = cluster.state.job_id(&job.namespace, &job.id);
            if known.is_some_and(|id| self.versions.contains_key(&(id, version))) {
                continue;
            }
            cluster.state.begin("");
            if !cluster.state.namespaces().contains_key(&job.namespace) {
                cluster.state.put_namespace(Namespace { name: job.namespace.clone(), ..Namespace::default() });
            }
            if !cluster.state.node_pools().contains_key(&job.node_pool) {
                cluster.state.put_node_pool(NodePool { name: job.node_pool.clone(), ..NodePool::default() });
            }
            let server = Arc::make_mut(&mut cluster.server);
            server.job_max_priority = server.job_max_priority.max(job.priority);
            server.vault_enabled |=
                job.task_groups.iter().flat_map(|group| &group.tasks).any(|task| !task.vault.is_null());
            let id = cluster.store_job(job);
            self.versions.extend(cluster.state.job(id).map(|job| ((id, version), job.clone())));
            if !digests.is_empty() {
                Arc::make_mut(&mut cluster.digests).entry(id).or_default().extend(digests);
            }
        }
        Ok(())
    }

    /// The real servers have admitted it, so only what no server would take is refused.
    fn stored(&self, json: &Value) -> Result<Job, Refusal> {
        let fields = Fields::of("it", json)?;
        let mut written =
            written::Job::from_json(json).map_err(|mismatch| Refusal::bad_request(mismatch.to_string()))?;
        // The servers fill these in, and admission here does not.
        let tasks = written.groups.iter_mut().flat_map(|group| &mut group.tasks);
        for policy in tasks.flat_map(|task| &mut task.scaling_policies) {
            policy.target = None;
        }
        let region = self.cluster.server.region.clone();
        let context = Context {
            release: self.cluster.state.release,
            server: &ServerConfig {
                region,
                vault_enabled: true,
                job_max_priority: 32_766,
                job_max_count: 0,
                ..Default::default()
            },
            memory_oversubscription: true,
            namespace: &|_| Some(Namespace::default()),
            has_node_pool: &|_| true,
        };
        // Servers keep what they admitted before they were upgraded.
        let as_of = |release| sandtable_admission::admit(&written, &Context { release, ..context });
        let earlier = || {
            Release::all().filter(|it| it.number() < context.release.number()).filter_map(|it| as_of(it).ok()).last()
        };
        let admitted = as_of(context.release).or_else(|rejection| earlier().ok_or(rejection)).map_err(|rejection| {
            Refusal::bad_request(format!(
                "job {:?} is not valid: {rejection}",
                written.id.as_deref().unwrap_or_default()
            ))
        })?;
        let tag = fields.object("VersionTag")?;
        let tagged_time = time(tag, "TaggedTime")?.unwrap_or_default();
        let version_tag = VersionTag { name: tag.get("Name")?, description: tag.get("Description")?, tagged_time };
        Ok(Job {
            version: fields.get::<u32>("Version")?.into(),
            stable: fields.get("Stable")?,
            submit_time: time(fields, "SubmitTime")?.unwrap_or(self.cluster.now()),
            version_tag: tag.is_given().then_some(version_tag),
            ..admitted.job
        })
    }

    /// Reasons for failures cannot be read back, so an evaluation that is its job's last word on one is run again.
    pub(super) fn add_eval(&mut self, fields: Fields) -> Result<(), Refusal> {
        let Some(job) = self.job_of(fields)? else { return Ok(()) };
        let status = word(fields, "Status", "complete", EvalStatus::from_word)?;
        let trigger = Trigger::from_word(fields.text("TriggeredBy")?).unwrap_or(Trigger::JobRegister);
        let usual = self.cluster.new_eval(job, trigger);
        let eval = Eval {
            id: self.own_id(fields)?,
            priority: Some(fields.get("Priority")?).filter(|&priority| priority > 0).unwrap_or(usual.priority),
            status: if status.is_open() { EvalStatus::Pending } else { status },
            description: fields.get("StatusDescription")?,
            wait_until: time(fields, "WaitUntil")?,
            node: self.node_of(fields, "NodeID")?,
            deployment: self.link(fields, "DeploymentID")?,
            previous: self.link(fields, "PreviousEval")?,
            next: self.link(fields, "NextEval")?,
            blocked: self.link(fields, "BlockedEval")?,
            ..usual
        };
        let (id, has_failures) = (eval.id, !fields.entries("FailedTGAllocs")?.is_empty());
        self.failing.remove(&job);
        self.failing.extend((has_failures && status == EvalStatus::Complete).then_some(job));
        self.backdate(fields, "CreateTime")?;
        self.cluster.state.add_eval(eval);
        self.backdate(fields, "ModifyTime")?;
        self.cluster.state.update_eval(id, |_| {});
        Ok(())
    }

    pub(super) fn add_deployment(&mut self, fields: Fields) -> Result<(), Refusal> {
        let Some(job_id) = self.job_of(fields)? else { return Ok(()) };
        let job_version = fields.get("JobVersion")?;
        let Some(job) = self.versions.get(&(job_id, job_version)).or(self.cluster.state.job(job_id)) else {
            return Ok(());
        };
        let (progress, revert) = progress(fields)?;
        let deployment =
            Deployment { job_version, progress, revert, ..Deployment::new(self.own_id(fields)?, job_id, job) };
        self.backdate(fields, "CreateTime")?;
        self.cluster.state.put_deployment(deployment);
        Ok(())
    }

    /// Its groups come after its allocations, which would count themselves a second time.
    pub(super) fn recount_deployment(&mut self, fields: Fields) -> Result<(), Refusal> {
        let id: DeploymentId = self.own_id(fields)?;
        self.backdate(fields, "ModifyTime")?;
        let (job, now) = (self.cluster.state.deployments()[id].job, self.cluster.now());
        for (name, group) in fields.entries("TaskGroups")? {
            let Some(slot) = self.cluster.state.job_entry(job).slot(name) else { continue };
            let count = |key| group.get::<i32>(key).map(|count| count.max(0).unsigned_abs());
            let rollout = GroupRollout {
                name: name.clone(),
                slot,
                auto_revert: group.get("AutoRevert")?,
                auto_promote: group.get("AutoPromote")?,
                progress_deadline: Dur(group.get("ProgressDeadline")?),
                require_progress_by: time(group, "RequireProgressBy")?,
                promoted_at: group.get::<bool>("Promoted")?.then_some(now),
                desired_total: count("DesiredTotal")?,
                desired_canaries: count("DesiredCanaries")?,
                placed_canaries: group
                    .get::<Vec<&str>>("PlacedCanaries")?
                    .into_iter()
                    .filter_map(|it| self.id(it))
                    .collect(),
                placed: count("PlacedAllocs")?,
                healthy: count("HealthyAllocs")?,
                unhealthy: count("UnhealthyAllocs")?,
            };
            self.cluster.state.update_deployment(id, |deployment| deployment.add_group(rollout));
        }
        Ok(())
    }

    /// Sets going again all that was under way.
    pub(super) fn take_up_work(&mut self) {
        let (now, cluster) = (self.cluster.now(), &mut self.cluster);
        let jobs: Vec<JobId> = cluster.state.jobs().map(|(entry, _)| entry.id).collect();
        for job in jobs {
            cluster.state.begin("");
            for eval in cluster.state.job_entry(job).open_evals.clone() {
                let due = cluster.state.evals()[eval].wait_until.filter(|&due| due > now);
                match due {
                    Some(due) => cluster.timers.set(due, Timer::EvalDue { eval, is_awaited: false }),
                    None => cluster.release_delayed(eval),
                }
            }
            let active =
                cluster.state.latest_deployment(job).filter(|latest| latest.is_active()).map(|latest| latest.id);
            if let Some(id) = active {
                cluster.watch_progress(id);
            }
            // The deployment watcher may have been about to ask for the next batch.
            if self.failing.contains(&job) || active.is_some() && cluster.state.job_entry(job).open_evals.is_empty() {
                cluster.evaluate_job(
                    job,
                    if active.is_some() { Trigger::DeploymentWatcher } else { Trigger::JobRegister },
                );
            }
            cluster.state.refresh_job_status(job);
        }
        cluster.run_evals();
    }
}

fn progress(deployment: Fields) -> Result<(Progress, Option<Revert>), Refusal> {
    let description = deployment.text("StatusDescription")?;
    let (progress, revert) = description.split_once(" - ").unwrap_or((description, ""));
    let by_status = match deployment.text("Status")? {
        "successful" => Progress::Successful,
        "failed" => Progress::FailedByOperator,
        "cancelled" => Progress::Superseded,
        "paused" => Progress::Paused,
        _ => Progress::Running,
    };
    let revert = match revert.split(' ').find_map(|word| word.parse().ok()) {
        Some(version) if revert.starts_with("not") => Some(Revert::SameSpecAs(version)),
        Some(version) => Some(Revert::To(version)),
        None => (!revert.is_empty()).then_some(Revert::NoStableVersion),
    };
    Ok((Progress::from_word(progress).unwrap_or(by_status), revert))
}
