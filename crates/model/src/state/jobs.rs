//! Jobs with their versions and summaries, and their evaluations and deployments.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Object, State, unlist};
use crate::alloc::{Alloc, ClientStatus};
use crate::deployment::Deployment;
use crate::eval::Eval;
use crate::job::{Group, Job, JobStatus, JobType, Opaque};
use crate::{AllocId, ClaimId, DeploymentId, EvalId, JobId, Quirk, SimTime, Table};

#[derive(Clone, Debug)]
pub struct JobEntry {
    pub id: JobId,
    pub namespace: String,
    pub name: String,
    /// Newest first. Empty once the job is purged.
    pub versions: Vec<Arc<Job>>,
    /// Every group that any version has had. A group's position here is its *slot*, which no new version changes.
    pub groups: Vec<GroupEntry>,
    slots: BTreeMap<String, u32>,
    /// Each of these lists is oldest first.
    pub allocs: Vec<AllocId>,
    pub evals: Vec<EvalId>,
    pub deployments: Vec<DeploymentId>,
    pub claims: Vec<ClaimId>,
    pub scaling_events: Vec<ScalingEvent>,
    pub parent: Option<JobId>,
    /// How many of its children are pending, running and dead. Collection does not lower the last.
    pub children: [u32; 3],
    pub live_allocs: u32,
    /// Evaluations that are pending or blocked.
    pub open_evals: Vec<EvalId>,
    /// The last write to its summary.
    pub summary_index: u64,
}

#[derive(Clone, Debug)]
pub struct GroupEntry {
    pub name: String,
    pub summary: Summary,
    /// Its allocations that are staying and have a health verdict, of either kind. They set the pace of a drain.
    pub judged: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Summary {
    pub queued: u32,
    pub starting: u32,
    pub running: u32,
    pub failed: u32,
    pub complete: u32,
    pub lost: u32,
    pub unknown: u32,
}

impl Summary {
    pub(super) fn counter(&mut self, status: ClientStatus) -> &mut u32 {
        match status {
            ClientStatus::Pending => &mut self.starting,
            ClientStatus::Running => &mut self.running,
            ClientStatus::Complete => &mut self.complete,
            ClientStatus::Failed => &mut self.failed,
            ClientStatus::Lost => &mut self.lost,
            ClientStatus::Unknown => &mut self.unknown,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ScalingEvent {
    pub at: SimTime,
    pub group: String,
    pub previous_count: u32,
    pub count: Option<u32>,
    pub message: String,
    pub is_error: bool,
    pub meta: Opaque,
    pub eval: Option<EvalId>,
}

impl JobEntry {
    /// The job as it is now, unless it is purged.
    pub fn job(&self) -> Option<&Arc<Job>> {
        self.versions.first()
    }

    pub fn version(&self, version: u64) -> Option<&Arc<Job>> {
        self.versions.iter().find(|job| job.version == version)
    }

    pub fn slot(&self, group: &str) -> Option<u32> {
        self.slots.get(group).copied()
    }

    /// As `job.group(name)`, and quick while the groups keep the order in which they first came.
    pub fn group_in<'a>(&self, job: &'a Job, name: &str) -> Option<&'a Group> {
        job.task_groups.get(self.slot(name)? as usize).filter(|group| group.name == name).or_else(|| job.group(name))
    }

    fn add_groups(&mut self, job: &Job) {
        for group in &job.task_groups {
            if !self.slots.contains_key(&group.name) {
                self.slots.insert(group.name.clone(), self.groups.len() as u32);
                self.groups.push(GroupEntry { name: group.name.clone(), summary: Summary::default(), judged: 0 });
            }
        }
    }
}

impl State {
    /// The jobs that exist, by namespace and then id.
    pub fn jobs(&self) -> impl Iterator<Item = (&JobEntry, &Arc<Job>)> + Clone {
        self.job_index.values().filter_map(|&id| Some((self.job_entry(id), self.job(id)?)))
    }

    /// Purged jobs count too.
    pub fn job_count(&self) -> usize {
        self.jobs.len()
    }

    /// The jobs of a namespace whose id starts with `prefix`, in order.
    pub fn jobs_by_prefix<'a>(
        &'a self,
        namespace: &'a str,
        prefix: &'a str,
    ) -> impl Iterator<Item = (&'a JobEntry, &'a Arc<Job>)> {
        let from = self.job_index.range((namespace.to_owned(), prefix.to_owned())..);
        let matches = from.take_while(move |((within, name), _)| within == namespace && name.starts_with(prefix));
        matches.filter_map(|(_, &id)| Some((self.job_entry(id), self.job(id)?)))
    }

    /// The id of a job that exists or once did.
    pub fn job_id(&self, namespace: &str, name: &str) -> Option<JobId> {
        self.job_index.get(&(namespace.to_owned(), name.to_owned())).copied()
    }

    #[inline]
    pub fn job_entry(&self, id: JobId) -> &JobEntry {
        &self.jobs[id]
    }

    pub fn job(&self, id: JobId) -> Option<&Arc<Job>> {
        self.job_entry(id).job()
    }

    pub(super) fn job_entry_mut(&mut self, id: JobId) -> &mut JobEntry {
        Arc::make_mut(&mut self.jobs[id])
    }

    /// Stores `job` as the newest version, under the number that it carries.
    /// At most `tracked` untagged versions are kept, the newest stable one among them.
    pub fn put_job(&mut self, mut job: Job, tracked: usize) -> JobId {
        let id = self.job_id(&job.namespace, &job.id).unwrap_or_else(|| self.add_job_entry(&job));
        let now = self.note(Object::Job(id));
        let before = self.job(id).map(|old| (old.create_index, old.status));
        (job.create_index, job.status) = before.unwrap_or((now.create_index, JobStatus::Pending));
        (job.modify_index, job.job_modify_index) = (now.modify_index, now.modify_index);
        let entry = self.job_entry_mut(id);
        entry.add_groups(&job);
        entry.summary_index = now.modify_index;
        entry.versions.insert(0, Arc::new(job));
        let untagged: Vec<usize> =
            (0..entry.versions.len()).filter(|&n| entry.versions[n].version_tag.is_none()).collect();
        if let [.., kept, oldest] = untagged[..]
            && untagged.len() > tracked.max(1)
        {
            let is_newest_stable = entry.versions.iter().position(|job| job.stable) == Some(oldest);
            entry.versions.remove(if is_newest_stable && kept > 0 { kept } else { oldest });
        }
        if let (None, Some(parent)) = (before, entry.parent) {
            self.job_entry_mut(parent).children[JobStatus::Pending as usize] += 1;
        }
        id
    }

    fn add_job_entry(&mut self, job: &Job) -> JobId {
        let id = self.jobs.next_id();
        let entry = JobEntry {
            id,
            namespace: job.namespace.clone(),
            name: job.id.clone(),
            versions: Vec::new(),
            groups: Vec::new(),
            slots: BTreeMap::new(),
            allocs: Vec::new(),
            evals: Vec::new(),
            deployments: Vec::new(),
            claims: Vec::new(),
            scaling_events: Vec::new(),
            parent: self.job_id(&job.namespace, &job.parent_id),
            children: [0; 3],
            live_allocs: 0,
            open_evals: Vec::new(),
            summary_index: 0,
        };
        self.jobs.insert(id, Arc::new(entry));
        Arc::make_mut(&mut self.job_index).insert((job.namespace.clone(), job.id.clone()), id);
        id
    }

    /// Changes what is not part of a version's specification, such as its stability.
    pub fn update_version(&mut self, id: JobId, version: u64, change: impl FnOnce(&mut Job)) {
        let now = self.note(Object::Job(id));
        if let Some(job) = self.job_entry_mut(id).versions.iter_mut().find(|job| job.version == version) {
            let job = Arc::make_mut(job);
            change(job);
            job.modify_index = now.modify_index;
        }
    }

    /// Removes a job with its versions, allocations, deployments and claims. Its evaluations stay.
    pub fn purge_job(&mut self, id: JobId) {
        self.note(Object::Job(id));
        self.set_job_status(id, JobStatus::Dead);
        let entry = self.job_entry(id).clone();
        self.remove_allocs(id, &entry.allocs);
        for &deployment in &entry.deployments {
            self.remove_deployment(deployment);
        }
        for &claim in &entry.claims {
            self.remove_claim(claim);
        }
        let entry = self.job_entry_mut(id);
        (entry.versions, entry.groups, entry.slots, entry.scaling_events, entry.children) = Default::default();
    }

    pub fn set_queued(&mut self, id: JobId, queued: &BTreeMap<String, u32>) {
        let wanted = |group: &GroupEntry| queued.get(&group.name).copied().unwrap_or(0);
        if self.job_entry(id).groups.iter().any(|group| group.summary.queued != wanted(group)) {
            let index = self.index;
            let entry = self.job_entry_mut(id);
            for group in &mut entry.groups {
                group.summary.queued = wanted(group);
            }
            entry.summary_index = index;
        }
    }

    pub fn add_scaling_event(&mut self, id: JobId, event: ScalingEvent) {
        let events = &mut self.job_entry_mut(id).scaling_events;
        if events.len() == 20 {
            events.remove(0);
        }
        events.push(event);
    }

    /// Derives a job's status from its allocations and evaluations. Call it at the end of a write that changed them.
    pub fn refresh_job_status(&mut self, id: JobId) {
        let entry = self.job_entry(id);
        let Some(job) = entry.job() else { return };
        let status = if job.kind == JobType::System || job.is_parent() {
            if job.stop { JobStatus::Dead } else { JobStatus::Running }
        } else if entry.live_allocs > 0 {
            JobStatus::Running
        } else if !entry.open_evals.is_empty()
            || !job.stop
                && !self.release.has(Quirk::DeadWhileRescheduling)
                && self.allocs_of(id).any(Alloc::awaits_reschedule)
        {
            JobStatus::Pending
        } else {
            JobStatus::Dead
        };
        self.set_job_status(id, status);
    }

    fn set_job_status(&mut self, id: JobId, status: JobStatus) {
        let Some((before, version)) = self.job(id).map(|job| (job.status, job.version)) else { return };
        if before == status {
            return;
        }
        self.update_version(id, version, |job| job.status = status);
        if let Some(parent) = self.job_entry(id).parent {
            let index = self.index;
            let parent = self.job_entry_mut(parent);
            parent.children[before as usize] = parent.children[before as usize].saturating_sub(1);
            parent.children[status as usize] += 1;
            parent.summary_index = index;
        }
    }

    pub fn evals(&self) -> &Table<EvalId, Arc<Eval>> {
        &self.evals
    }

    pub fn evals_of(&self, job: JobId) -> impl DoubleEndedIterator<Item = &Eval> + Clone {
        self.job_entry(job).evals.iter().map(|&id| &*self.evals[id])
    }

    /// The evaluations that no live allocation names.
    pub fn spent_evals(&self) -> &BTreeSet<EvalId> {
        &self.spent_evals
    }

    /// Stores an evaluation whose id is the table's next.
    pub fn add_eval(&mut self, mut eval: Eval) {
        eval.stamp = self.note(Object::Eval(eval.id));
        let entry = self.job_entry_mut(eval.job);
        entry.evals.push(eval.id);
        if eval.status.is_open() {
            entry.open_evals.push(eval.id);
        }
        self.spent_evals.insert(eval.id);
        self.evals.insert(eval.id, Arc::new(eval));
    }

    pub fn update_eval(&mut self, id: EvalId, change: impl FnOnce(&mut Eval)) {
        let now = self.note(Object::Eval(id));
        let eval = Arc::make_mut(&mut self.evals[id]);
        change(eval);
        eval.stamp.touch(now);
        if !eval.status.is_open() {
            let job = eval.job;
            unlist(&mut self.job_entry_mut(job).open_evals, &[id]);
        }
    }

    /// Removes evaluations of one job. `ids` is sorted.
    pub fn remove_evals(&mut self, job: JobId, ids: &[EvalId]) {
        for &id in ids {
            self.note(Object::Eval(id));
            self.evals.remove(id);
            self.spent_evals.remove(&id);
        }
        let entry = self.job_entry_mut(job);
        unlist(&mut entry.evals, ids);
        unlist(&mut entry.open_evals, ids);
    }

    pub fn deployments(&self) -> &Table<DeploymentId, Arc<Deployment>> {
        &self.deployments
    }

    pub fn deployments_of(&self, job: JobId) -> impl DoubleEndedIterator<Item = &Deployment> + Clone {
        self.job_entry(job).deployments.iter().map(|&id| &*self.deployments[id])
    }

    pub fn latest_deployment(&self, job: JobId) -> Option<&Deployment> {
        self.deployments_of(job).next_back()
    }

    /// Stores a new deployment, or replaces the one with its id.
    pub fn put_deployment(&mut self, deployment: Deployment) {
        let id = deployment.id;
        if self.deployments.get(id).is_some() {
            return self.update_deployment(id, |stored| *stored = deployment);
        }
        let stamp = self.note(Object::Deployment(id));
        self.job_entry_mut(deployment.job).deployments.push(id);
        let history = vec![(self.now, deployment.progress)];
        self.deployments.insert(id, Arc::new(Deployment { stamp, history, ..deployment }));
    }

    pub fn update_deployment(&mut self, id: DeploymentId, change: impl FnOnce(&mut Deployment)) {
        let now = self.note(Object::Deployment(id));
        let Some(deployment) = self.deployments.get_mut(id).map(Arc::make_mut) else { return };
        let before = deployment.progress;
        change(deployment);
        deployment.stamp.touch(now);
        if deployment.progress != before {
            deployment.history.push((self.now, deployment.progress));
        }
    }

    pub fn remove_deployment(&mut self, id: DeploymentId) {
        self.note(Object::Deployment(id));
        if let Some(deployment) = self.deployments.remove(id) {
            self.job_entry_mut(deployment.job).deployments.retain(|&other| other != id);
        }
    }
}
