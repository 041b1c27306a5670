//! `job plan`: the whole scheduler on a copy of the state.

use std::sync::Arc;

use sandtable_admission::{Admitted, Warnings};
use sandtable_model::eval::{Annotations, Eval, Trigger};
use sandtable_model::job::Job;
use sandtable_model::metrics::Failure;
use sandtable_model::{JobId, SimTime, State, written};

use crate::{Cluster, Refusal};

#[derive(Debug)]
pub struct DryRun {
    /// The stored job, if there is one, and the job as it would be stored.
    pub old: Option<Arc<Job>>,
    pub new: Arc<Job>,
    pub annotations: Annotations,
    /// Sorted by group.
    pub failures: Vec<Failure>,
    pub warnings: Warnings,
    pub next_launch: Option<SimTime>,
    /// The copy, with the job registered and nothing placed, and the job's id in it.
    pub state: State,
    pub job: JobId,
}

impl Cluster {
    /// Changes nothing, not even the source of chance.
    pub fn plan(&self, job: &written::Job) -> Result<DryRun, Refusal> {
        let Admitted { job, warnings } = self.admit(job)?;
        let mut state = self.state.clone();
        state.begin("JobRegistered");
        let existing = state.job_id(&job.namespace, &job.id).and_then(|id| Some((id, state.job(id)?.clone())));
        let next_launch = self.next_launch(&job);
        let id = match &existing {
            Some((id, old)) if old.has_same_spec(&job) => *id,
            _ => state
                .put_job(Job { version: existing.as_ref().map_or(0, |(_, old)| old.version + 1), ..job }, usize::MAX),
        };
        let new = state.job(id).cloned().ok_or_else(|| Refusal::not_found("job not found"))?;
        let eval = Eval::new(&state, id, Trigger::JobRegister);
        let mut plan = sandtable_scheduler::schedule_dry_run(&state, &eval, self.rng.clone().next_u64());
        plan.failures.sort_by(|a, b| a.group.cmp(&b.group));
        let old = existing.map(|(_, old)| old);
        Ok(DryRun {
            old,
            new,
            annotations: plan.annotations,
            failures: plan.failures,
            warnings,
            next_launch,
            state,
            job: id,
        })
    }
}
