//! The commands that change a job which exists.

use sandtable_cluster::{DispatchRequest, ScaleRequest, StopOptions};
use sandtable_model::JobId;
use sandtable_model::job::{Job, VersionTag};

use crate::call::{Call, Done, Exit, OrRefused};
use crate::deployment::{evaluation_id, promote_by_id};
use crate::text::{self, row};

pub(super) fn stop(call: &mut Call) -> Done {
    let (purge, no_shutdown_delay) = (call.flags.is_on("purge"), call.flags.is_on("no-shutdown-delay"));
    let options = StopOptions { purge, no_shutdown_delay, eval_priority: call.parsed("eval-priority")? };
    let jobs: Vec<JobId> = call.flags.operands.iter().map(|word| call.job(word)).collect::<Result<_, _>>()?;
    let evals: Result<Vec<_>, _> = jobs.into_iter().map(|job| call.cluster.stop_job(job, &options)).collect();
    let ends: Vec<Done> =
        evals.or_refused("Error deregistering job")?.into_iter().map(|eval| call.follow(eval, |id| id)).collect();
    ends.into_iter().collect()
}

pub(super) fn start(call: &mut Call) -> Done {
    let id = call.job(call.subject())?;
    if let Some(job) = call.state().job(id).filter(|job| !job.stop) {
        return Err(format!("Job {:?} has not been stopped", job.id).into());
    }
    let eval = call.cluster.start_job(id).or_refused("Error submitting job")?;
    call.follow(eval, evaluation_id)
}

pub(super) fn scale(call: &mut Call) -> Done {
    let id = call.job(call.subject())?;
    let groups = call.state().job(id).map_or(&[][..], |job| &job.task_groups);
    let (group, count) = match (&call.flags.operands[1..], groups) {
        ([count], [only]) => (&only.name, count),
        ([group, count], _) if groups.iter().any(|known| known.name == *group) => (group, count),
        ([group, _], _) => return Err(format!("Group {group} not found within job").into()),
        _ => return Err("Group name required".into()),
    };
    let count =
        count.parse().map_err(|_| format!("Failed to convert count string to int: {count:?} is not a count"))?;
    let message = "submitted using the Nomad CLI".to_owned();
    let request = ScaleRequest {
        group: group.clone(),
        count: Some(count),
        message,
        check_index: call.parsed("check-index")?,
        ..Default::default()
    };
    let eval = call.cluster.scale(id, request).or_refused("Error submitting scaling request")?;
    call.follow(eval, evaluation_id)
}

fn tagged_version(call: &Call, job: JobId, name: &str) -> Result<u64, Exit> {
    call.cluster
        .tagged_version(job, name)
        .ok_or_else(|| format!("version tag {name} not found for job {}", call.subject()).into())
}

pub(super) fn revert(call: &mut Call) -> Done {
    let (id, word) = (call.job(call.subject())?, call.operand(1).unwrap_or_default());
    let version = word.parse().or_else(|_| tagged_version(call, id, word))?;
    let eval = call.cluster.revert(id, version, None).or_refused("Error retrieving job versions")?;
    call.follow(eval, evaluation_id)
}

pub(super) fn promote(call: &mut Call) -> Done {
    let latest = call.state().latest_deployment(call.job(call.subject())?);
    promote_by_id(call, latest.ok_or_else(|| format!("Job {:?} has no deployment to promote", call.subject()))?.id)
}

pub(super) fn evaluate(call: &mut Call) -> Done {
    let id = call.job(call.subject())?;
    let eval = call.cluster.evaluate(id, call.flags.is_on("force-reschedule")).or_refused("Error evaluating job")?;
    if call.flags.is_on("detach") {
        call.finish(format!("Created eval ID: {:?} ", call.id(eval)))
    } else {
        call.monitor(eval)
    }
}

pub(super) fn dispatch(call: &mut Call) -> Done {
    let id = call.job_where(call.subject(), "parameterized job(s)", Job::is_parameterized)?;
    let text = |flag| call.flags.value(flag).unwrap_or_default().to_owned();
    let request = DispatchRequest {
        payload: call
            .operand(1)
            .map(|path| call.read(path))
            .transpose()?
            .map(|(_, text)| text.into())
            .unwrap_or_default(),
        meta: call.meta()?,
        id_prefix: text("id-prefix-template"),
        idempotency_token: text("idempotency-token"),
        priority: call.parsed("priority")?,
    };
    let child = call.cluster.dispatch(id, request).or_refused("Failed to dispatch job")?;
    let rows = [row!["Dispatched Job ID", call.state().job_entry(child.job).name]];
    call.say(text::pairs(rows.into_iter().chain(child.eval.map(|eval| row!["Evaluation ID", call.id(eval)]))));
    if call.flags.is_on("detach") {
        return Ok(());
    }
    let Some(eval) = child.eval else { return Ok(()) };
    call.say("");
    call.monitor(eval)
}

pub(super) fn force_periodic(call: &mut Call) -> Done {
    let id = call.job_where(call.subject(), "periodic job(s)", |job| job.periodic.is_some())?;
    let eval = call.cluster.force_periodic(id).or_refused("Error forcing periodic job")?;
    call.follow(eval, |id| format!("Force periodic successful\nEvaluation ID: {id}"))
}

pub(super) fn tag(call: &mut Call) -> Done {
    let (id, name) = (call.job(call.subject())?, call.flags.value("name").unwrap_or_default());
    let version = call.parsed("version")?.or(call.state().job(id).map(|job| job.version)).unwrap_or_default();
    let tag = VersionTag {
        name: name.to_owned(),
        description: call.flags.value("description").unwrap_or_default().to_owned(),
        ..Default::default()
    };
    call.cluster.tag_version(id, version, tag).or_refused("Error tagging job version")?;
    call.finish(format!("Job version {version} tagged with name {name:?}"))
}

pub(super) fn untag(call: &mut Call) -> Done {
    let (id, name) = (call.job(call.subject())?, call.flags.value("name").unwrap_or_default());
    call.cluster.untag_version(id, name).or_refused("Error tagging job version")?;
    call.finish(format!("Tag {name:?} removed from job {:?}", call.state().job_entry(id).name))
}
