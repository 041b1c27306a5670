//! Periodic launches and dispatches.

use base64::Engine;
use sandtable_model::eval::Trigger;
use sandtable_model::job::{Job, JobStatus, Meta, Parameterized};
use sandtable_model::{EvalId, JobId, SimTime};

use super::RegisterOptions;
use crate::timers::Timer;
use crate::{Cluster, Refusal};

const MOST_PAYLOAD_BYTES: usize = 16_384;

#[derive(Clone, Debug, Default)]
pub struct DispatchRequest {
    pub payload: Vec<u8>,
    pub meta: Meta,
    pub id_prefix: String,
    pub idempotency_token: String,
    pub priority: Option<i32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Dispatched {
    pub job: JobId,
    /// `None` for a child that is periodic, or that the token had made already.
    pub eval: Option<EvalId>,
}

impl Cluster {
    /// When a periodic job will next launch a child.
    pub fn next_launch(&self, job: &Job) -> Option<SimTime> {
        let periodic =
            job.periodic.as_ref().filter(|periodic| periodic.enabled && !job.stop && !job.is_parameterized())?;
        sandtable_admission::next_launch(periodic, self.now().unix_secs()).map(SimTime::from_unix_secs)
    }

    pub(super) fn plan_launch(&mut self, job: JobId, is_first: bool) {
        match self.state.job(job).and_then(|parent| self.next_launch(parent)).filter(|&due| due > self.now()) {
            Some(due) if self.launches.insert(job, due) != Some(due) => {
                self.timers.set(due, Timer::Launch { job, is_first })
            }
            Some(_) => {}
            None => drop(self.launches.remove(&job)),
        }
    }

    /// With `prohibit_overlap`, a launch is skipped, not postponed.
    pub(crate) fn launch_when_due(&mut self, id: JobId) {
        if self.launches.get(&id) != Some(&self.now()) {
            return;
        }
        let entry = self.state.job_entry(id);
        let prohibits_overlap =
            entry.job().and_then(|job| job.periodic.as_ref()).is_some_and(|periodic| periodic.prohibit_overlap);
        let is_busy = entry.children[JobStatus::Pending as usize] + entry.children[JobStatus::Running as usize] > 0;
        if !(prohibits_overlap && is_busy) {
            // A child can be refused only if an operator has registered another kind of job under its id.
            self.launch(id).ok();
        }
        self.plan_launch(id, false);
    }

    fn launch(&mut self, id: JobId) -> Result<Option<EvalId>, Refusal> {
        let parent = self.existing_job(id)?;
        let name = format!("{}/periodic-{}", parent.id, self.now().unix_secs());
        let child = Job { id: name.clone(), name, parent_id: parent.id.clone(), periodic: None, ..parent };
        self.clock.events += 16;
        Ok(self.register_stored(child, &RegisterOptions::default(), Trigger::PeriodicJob)?.1)
    }

    pub fn force_periodic(&mut self, id: JobId) -> Result<Option<EvalId>, Refusal> {
        let job = self.existing_job(id)?;
        let Some(periodic) = &job.periodic else { return Err(Refusal::failed("can't force launch non-periodic job")) };
        if !periodic.enabled || job.stop || job.is_parameterized() {
            let cause = format!("can't force run non-tracked job {:?} ({})", job.id, job.namespace);
            return Err(Refusal::failed(format!("force launch for job {:?} failed: {cause}", job.id)));
        }
        self.launch(id).inspect(|_| self.run_evals())
    }

    pub fn dispatch(&mut self, id: JobId, request: DispatchRequest) -> Result<Dispatched, Refusal> {
        let most = self.server.job_max_priority;
        if request.priority.is_some_and(|priority| !(0..=most).contains(&priority)) {
            return Err(Refusal::bad_request(format!("priority must be between 1 and {most}")));
        }
        let parent = self.existing_job(id).map_err(|_| Refusal::failed("parameterized job not found"))?;
        let (Some(parameters), false) = (&parent.parameterized_job, parent.dispatched) else {
            return Err(Refusal::failed(format!("Specified job {:?} is not a parameterized job", parent.id)));
        };
        if parent.stop {
            return Err(Refusal::failed(format!("Specified job {:?} is stopped", parent.id)));
        }
        check_dispatch(&request, parameters).map_err(Refusal::failed)?;
        let stem = format!("{}/dispatch-", parent.id);
        if !request.idempotency_token.is_empty() {
            let mut siblings = self.state.jobs_by_prefix(&parent.namespace, &stem);
            if let Some((entry, _)) =
                siblings.find(|(_, job)| job.dispatch_idempotency_token == request.idempotency_token)
            {
                return Ok(Dispatched { job: entry.id, eval: None });
            }
        }
        let prefix = if request.id_prefix.is_empty() { String::new() } else { format!("{}-", request.id_prefix) };
        let name = format!("{stem}{prefix}{}-{:08x}", self.now().unix_secs(), self.rng.next_u64() as u32);
        let child = Job {
            id: name.clone(),
            name,
            parent_id: parent.id.clone(),
            dispatched: true,
            dispatch_idempotency_token: request.idempotency_token,
            payload: (!request.payload.is_empty()).then(|| base64::prelude::BASE64_STANDARD.encode(&request.payload)),
            priority: request.priority.filter(|&priority| priority > 0).unwrap_or(parent.priority),
            meta: parent.meta.clone().into_iter().chain(request.meta).collect(),
            ..parent
        };
        let (job, eval) = self.register_stored(child, &RegisterOptions::default(), Trigger::JobRegister)?;
        self.run_evals();
        Ok(Dispatched { job, eval })
    }
}

fn check_dispatch(request: &DispatchRequest, parameters: &Parameterized) -> Result<(), String> {
    let is_permitted = |key: &String| parameters.meta_required.contains(key) || parameters.meta_optional.contains(key);
    let unpermitted: Vec<&str> = request.meta.keys().filter(|key| !is_permitted(key)).map(String::as_str).collect();
    let missing: Vec<&str> =
        parameters.meta_required.iter().filter(|key| !request.meta.contains_key(*key)).map(String::as_str).collect();
    Err(match (parameters.payload.as_str(), request.payload.len()) {
        ("required", 0) => "Payload is not provided but required by parameterized job".to_owned(),
        ("forbidden", 1..) => "Payload provided but forbidden by parameterized job".to_owned(),
        (_, size) if size > MOST_PAYLOAD_BYTES => {
            format!("Payload exceeds maximum size; {size} > {MOST_PAYLOAD_BYTES}")
        }
        _ if !unpermitted.is_empty() => {
            format!("Dispatch request included unpermitted metadata keys: [{}]", unpermitted.join(" "))
        }
        _ if !missing.is_empty() => format!("Dispatch did not provide required meta keys: [{}]", missing.join(" ")),
        _ => return Ok(()),
    })
}
