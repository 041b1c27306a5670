//! What is asked of a job that exists: stop, revert, dispatch and the like.

use base64::Engine;
use sandtable_cluster::{DispatchRequest, Refusal, StopOptions};
use sandtable_model::job::VersionTag;
use sandtable_model::{EvalId, JobId};
use serde_json::{Value, json};

use crate::body::{Body, Fields};
use crate::call::{Answer, Call, bad_request, reply};
use crate::list::merged;
use crate::request::refusal;

/// What most writes to a job answer.
pub(super) fn registered(call: &Call, job: JobId, eval: Option<EvalId>, warnings: &str) -> Value {
    let index = call.written();
    json!({
        "EvalID": call.uuid_or_empty(eval),
        "EvalCreateIndex": eval.and_then(|id| call.state().evals().get(id)).map_or(0, |eval| eval.stamp.create_index),
        "JobModifyIndex": call.state().job(job).map_or(index, |job| job.job_modify_index),
        "Warnings": warnings,
        "Index": index,
        "KnownLeader": false,
        "LastContact": 0,
        "NextToken": "",
    })
}

/// `reject_job_registration` spares management tokens, and so everyone when ACLs are off.
pub(super) fn check_accepting(call: &Call) -> Result<(), Refusal> {
    if call.state().scheduler_config().reject_job_registration && !call.caller.rights.is_management() {
        Err(refusal(403, "Job registration, dispatch, and scale are disabled by the scheduler configuration"))
    } else {
        Ok(())
    }
}

/// A body that names a job must name the path's.
pub(super) fn check_job_id(call: &Call, fields: Fields, is_required: bool) -> Result<(), Refusal> {
    match fields.text("JobID")? {
        "" if is_required => Err(Refusal::bad_request("JobID must be specified")),
        id if !id.is_empty() && id != call.name => Err(Refusal::bad_request("Job ID does not match")),
        _ => Ok(()),
    }
}

fn existing(call: &Call, missing: &str) -> Result<JobId, Refusal> {
    call.live_job_id().ok_or_else(|| Refusal::failed(missing))
}

pub(super) fn stop(call: &mut Call) -> Answer {
    let request = call.request;
    let options = StopOptions {
        purge: request.flag("purge")?,
        no_shutdown_delay: request.flag("no_shutdown_delay")?,
        eval_priority: request.number("eval_priority")?,
    };
    if options.purge {
        call.require(request.namespace(), &["submit-job", "purge-job"])?;
    }
    let Some(id) = call.live_job_id() else {
        call.cluster().check_eval_priority(options.eval_priority)?;
        call.index.set(Some(0));
        return reply(&json!({ "EvalID": "", "EvalCreateIndex": 0, "JobModifyIndex": 0, "Index": 0 }));
    };
    let eval = call.write().stop_job(id, &options)?;
    reply(&registered(call, id, eval, ""))
}

pub(super) fn revert(call: &mut Call) -> Answer {
    let body = call.body()?;
    let fields = body.fields();
    check_job_id(call, fields, true)?;
    let (version, prior) = (fields.get("JobVersion")?, fields.get("EnforcePriorVersion")?);
    let id = existing(call, &format!("job {:?} not found", call.name))?;
    if let Some(older) = call.state().job_entry(id).version(version)
        && !call.caller.rights.is_management()
    {
        let written = sandtable_model::written::Job::from_json(&crate::list::to_value(older)).unwrap_or_default();
        super::submit::check_mounts(call, &written)?;
    }
    check_accepting(call)?;
    let eval = call.write().revert(id, version, prior)?;
    reply(&registered(call, id, eval, ""))
}

pub(super) fn set_stable(call: &mut Call) -> Answer {
    let body = call.body()?;
    check_job_id(call, body.fields(), true)?;
    let (version, is_stable) = (body.fields().get("JobVersion")?, body.fields().get("Stable")?);
    let id = existing(call, "job not found")?;
    call.write().set_stable(id, version, is_stable)?;
    reply(&json!({ "Index": call.written() }))
}

pub(super) fn evaluate(call: &mut Call) -> Answer {
    let body = Body::parse_or_empty(&call.request.body)?;
    check_job_id(call, body.fields(), false)?;
    let is_forced = body.fields().object("EvalOptions")?.get("ForceReschedule")?;
    let id = existing(call, "job not found")?;
    let eval = call.write().evaluate(id, is_forced)?;
    reply(&registered(call, id, Some(eval), ""))
}

pub(super) fn force(call: &mut Call) -> Answer {
    let id = existing(call, "job not found")?;
    let eval = call.write().force_periodic(id)?;
    reply(&registered(call, id, eval, ""))
}

pub(super) fn dispatch(call: &mut Call) -> Answer {
    let body = call.body()?;
    let fields = body.fields();
    check_job_id(call, fields, false)?;
    let Ok(payload) = base64::prelude::BASE64_STANDARD.decode(fields.text("Payload")?) else {
        return bad_request("json: cannot unmarshal Payload: illegal base64 data");
    };
    let (meta, id_prefix, priority) = (fields.get("Meta")?, fields.get("IdPrefixTemplate")?, fields.get("Priority")?);
    dispatch_with(call, DispatchRequest { payload, meta, id_prefix, priority, ..Default::default() })
}

pub(super) fn dispatch_payload(call: &mut Call) -> Answer {
    dispatch_with(call, DispatchRequest { payload: call.request.body.clone(), ..Default::default() })
}

fn dispatch_with(call: &mut Call, request: DispatchRequest) -> Answer {
    check_accepting(call)?;
    let parent = existing(call, "parameterized job not found")?;
    let idempotency_token = call.request.text("idempotency_token").to_owned();
    let done = call.write().dispatch(parent, DispatchRequest { idempotency_token, ..request })?;
    let child = call.state().job_entry(done.job);
    let more = json!({ "DispatchedJobID": child.name, "JobCreateIndex": child.job().map(|job| job.create_index) });
    reply(&merged(registered(call, done.job, done.eval, ""), more))
}

/// The job and the tag's name in `job/ID/versions/NAME/tag`.
fn tagged<'a>(call: &Call<'a>) -> Result<(JobId, &'a str), Refusal> {
    let (job, tag) = call.name.rsplit_once("/versions/").ok_or_else(|| Refusal::not_found(""))?;
    let id = call.state().job_id(call.request.namespace(), job).filter(|&id| call.state().job(id).is_some());
    Ok((id.ok_or_else(|| Refusal::failed(format!("job {job:?} not found")))?, tag))
}

pub(super) fn tag(call: &mut Call) -> Answer {
    let (body, (id, name)) = (call.body()?, tagged(call)?);
    let latest = call.state().job(id).map_or(0, |job| job.version);
    let version = body.fields().get::<Option<u64>>("Version")?.unwrap_or(latest);
    let description = body.fields().get("Description")?;
    let tag = VersionTag { name: name.to_owned(), description, tagged_time: call.cluster().now() };
    call.write().tag_version(id, version, tag.clone())?;
    reply(&merged(tag, json!({ "Index": call.written() })))
}

pub(super) fn untag(call: &mut Call) -> Answer {
    let (id, name) = tagged(call)?;
    call.write().untag_version(id, name)?;
    reply(&json!({ "Index": call.written() }))
}
