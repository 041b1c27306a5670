//! Routes that take a whole job: parse, validate, plan and register. And the source that came with it.

use sandtable_cluster::{DryRun, Refusal, RefusalCause, RegisterOptions};
use sandtable_model::eval::{Eval, EvalStatus, Trigger};
use sandtable_model::written::{self, Written};
use sandtable_model::{JobId, SimTime, api, diff};
use serde::Serialize;
use serde_json::{Value, json};

use super::READ_JOB;
use super::job_writes::{check_accepting, registered};
use crate::body::Fields;
use crate::call::{Answer, Call, bad_request, reply};
use crate::last_indexes::Kind;
use crate::request::denied;
use crate::stored::Submission;

pub(super) const REGISTER: &[&str] = &["submit-job", "register-job"];
pub(super) const PLAN: &[&str] = &["submit-job", "plan-job"];
const MOST_SOURCE_BYTES: usize = 1_000_000;

/// The request's job, in the namespace that the query, the request or the job names, in that order.
fn job_of(call: &Call, fields: Fields, capabilities: &[&str]) -> Result<written::Job, Refusal> {
    let json = fields.raw("Job").ok_or_else(|| Refusal::bad_request("Job must be specified"))?;
    let mut job = <written::Job as Written>::from_json(json)
        .map_err(|mismatch| Refusal::bad_request(format!("json: cannot unmarshal Job: {mismatch}")))?;
    let named = [call.request.text("namespace"), fields.text("Namespace")?, job.namespace.as_deref().unwrap_or("")];
    let namespace = named.into_iter().find(|name| !name.is_empty()).unwrap_or("default").to_owned();
    call.require(&namespace, capabilities)?;
    job.namespace = Some(namespace);
    Ok(job)
}

/// Overriding Sentinel needs a right of its own, even where there is no Sentinel.
fn check_override(call: &Call, fields: Fields, namespace: &str) -> Result<(), Refusal> {
    if fields.get("PolicyOverride")? { call.require(namespace, &["sentinel-override"]) } else { Ok(()) }
}

/// Volumes and plugins need rights of their own.
pub(super) fn check_mounts(call: &Call, job: &written::Job) -> Result<(), Refusal> {
    let (rights, namespace) = (&call.caller.rights, job.namespace.as_deref().unwrap_or_default());
    let may_mount = |volume: &written::Volume| match (volume.kind.as_str(), volume.read_only) {
        ("host", true) => rights.on_host_volume(&volume.source, &["mount-readonly", "mount-readwrite"]),
        ("host", false) => rights.on_host_volume(&volume.source, &["mount-readwrite"]),
        _ => rights.in_namespace(namespace, &["csi-mount-volume"]) && super::csi::may_read_plugins(call),
    };
    let runs_plugin = job.groups.iter().flat_map(|group| &group.tasks).any(|task| task.csi_plugin.is_some());
    let is_allowed = job.groups.iter().flat_map(|group| group.volumes.values()).all(may_mount)
        && (!runs_plugin || rights.in_namespace(namespace, &["csi-register-plugin"]));
    if is_allowed { Ok(()) } else { Err(denied()) }
}

pub(super) fn parse(call: &mut Call) -> Answer {
    let body = call.body()?;
    let (fields, release) = (body.fields(), call.state().release);
    let (text, variables) = (fields.text("JobHCL")?, fields.text("Variables")?);
    if text.is_empty() {
        return bad_request("Job spec is empty");
    }
    let var_files = (!variables.is_empty()).then(|| ("input.vars.hcl".to_owned(), variables.to_owned()));
    let options =
        sandtable_jobspec::Options { var_files: var_files.into_iter().collect(), release, ..Default::default() };
    let parsed = sandtable_jobspec::parse_job("input.hcl", text, &options).map_err(|errors| {
        let lines: Vec<String> = errors.iter().map(|error| error.one_line()).collect();
        Refusal::bad_request(format!("Failed to parse job: {}", lines.join("\n")))
    })?;
    if fields.get("Canonicalize")? {
        reply(&sandtable_admission::with_defaults(&parsed.job, release))
    } else {
        reply(&parsed.job)
    }
}

pub(super) fn validate(call: &mut Call) -> Answer {
    let job = job_of(call, call.body()?.fields(), READ_JOB)?;
    let (warnings, error, errors) = match call.cluster().admit(&job) {
        Ok(admitted) => (admitted.warnings.to_string(), String::new(), None),
        Err(Refusal { cause: RefusalCause::InvalidJob(rejection), message, .. }) => {
            (String::new(), message, Some(rejection.entries()))
        }
        Err(Refusal { message, .. }) => (String::new(), message.clone(), Some(vec![message])),
    };
    reply(&json!({ "DriverConfigValidated": true, "Error": error, "ValidationErrors": errors, "Warnings": warnings }))
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Planned<A, F, E> {
    annotations: A,
    #[serde(rename = "FailedTGAllocs")]
    failures: F,
    created_evals: Option<[E; 1]>,
    diff: Option<diff::Diff>,
    job_modify_index: u64,
    index: u64,
    next_periodic_launch: Option<String>,
    warnings: String,
}

pub(super) fn plan(call: &mut Call) -> Answer {
    let body = call.body()?;
    let (job, wants_diff) = (job_of(call, body.fields(), PLAN)?, body.fields().get::<bool>("Diff")?);
    match job.id.as_deref() {
        None => return bad_request("Job must have a valid ID"),
        Some(id) if id != call.name => return bad_request("Job ID does not match"),
        Some(_) => {}
    }
    check_override(call, body.fields(), job.namespace.as_deref().unwrap_or_default())?;
    let DryRun { old, new, annotations, failures, warnings, next_launch, state, job: id } =
        call.cluster().plan(&job)?;
    let blocked = (!failures.is_empty() && !new.kind.is_per_node()).then(|| Eval {
        status: EvalStatus::Blocked,
        description: "created to place remaining allocations".to_owned(),
        failures: failures.clone(),
        ..Eval::new(&state, id, Trigger::QueuedAllocs)
    });
    let index = old.as_ref().map_or(0, |old| old.job_modify_index);
    call.index.set(Some(index));
    reply(&Planned {
        annotations: api::annotations(&state, &annotations),
        failures: api::failures(&state, &failures),
        created_evals: blocked.as_ref().map(|eval| [api::eval(&state, eval)]),
        diff: wants_diff.then(|| diff::diff(old.as_deref(), &new, Some(&annotations))),
        job_modify_index: index,
        index,
        next_periodic_launch: next_launch.map(SimTime::to_rfc3339),
        warnings: warnings.to_string(),
    })
}

pub(super) fn register(call: &mut Call) -> Answer {
    let body = call.body()?;
    let fields = body.fields();
    let job = job_of(call, fields, REGISTER)?;
    match job.id.as_deref() {
        None => return bad_request("Job ID hasn't been provided"),
        Some(id) if !call.name.is_empty() && id != call.name => return bad_request("Job ID does not match name"),
        Some(_) => {}
    }
    check_mounts(call, &job)?;
    check_override(call, fields, job.namespace.as_deref().unwrap_or_default())?;
    check_accepting(call)?;
    let options = RegisterOptions {
        check_index: fields.get::<bool>("EnforceIndex")?.then_some(fields.get("JobModifyIndex")?),
        preserve_counts: fields.get("PreserveCounts")?,
        preserve_resources: fields.get("PreserveResources")?,
        eval_priority: fields.get("EvalPriority")?,
    };
    let source = source_of(fields.object("Submission")?)?;
    let done = call.write().register(&job, &options)?;
    let kept = source.map_or(Ok(()), |source| keep(call, done.job, source));
    let warnings = [done.warnings.to_string(), kept.err().unwrap_or_default()].join("\n");
    reply(&registered(call, done.job, done.eval, warnings.trim()))
}

fn source_of(submission: Fields) -> Result<Option<Value>, Refusal> {
    let source = json!({
        "Source": submission.text("Source")?,
        "Format": submission.text("Format")?,
        "VariableFlags": submission.get::<Option<sandtable_model::job::Meta>>("VariableFlags")?,
        "Variables": submission.text("Variables")?,
    });
    Ok(submission.is_given().then_some(source))
}

/// The error is a warning for the submitter.
fn keep(call: &mut Call, id: JobId, fields: Value) -> Result<(), String> {
    let size: usize = ["Source", "Variables"].iter().filter_map(|key| fields[key].as_str()).map(str::len).sum();
    if size > MOST_SOURCE_BYTES {
        return Err("job source size exceeds maximum of 1.0 MB and will be discarded".to_owned());
    }
    let Some(job) = call.state().job(id).cloned() else { return Ok(()) };
    let tracked = call.state().job_entry(id).versions.len();
    let known = call.world.submissions.entry(id).or_default();
    known.retain(|other| other.job.version != job.version);
    known.drain(..known.len().saturating_sub(tracked));
    known.push(Submission { job, fields });
    Ok(())
}

/// A version that came without a source has that of its like, as after a revert, or else that of the one before.
pub(super) fn submission(call: &mut Call) -> Answer {
    let Ok(Some(version)) = call.request.number::<u64>("version") else {
        return bad_request("Unable to parse job submission version parameter");
    };
    let found = call.job_id().and_then(|id| {
        let job = call.state().job_entry(id).version(version)?;
        let mut earlier = call.world.submissions.get(&id)?.iter().filter(|known| known.job.version <= version);
        let source = earlier.clone().rfind(|known| known.job.has_same_spec(job)).or(earlier.next_back())?;
        Some(((job, source), job.job_modify_index))
    });
    let (job, source) = call.found(found, Kind::Jobs, "job source not found")?;
    let own = json!({ "JobID": job.id, "Namespace": job.namespace, "Version": version, "JobModifyIndex": job.job_modify_index });
    reply(&crate::list::merged(&source.fields, own))
}
