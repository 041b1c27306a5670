//! Deployments.

use sandtable_cluster::Refusal;
use sandtable_model::deployment::{Deployment, Revert};
use sandtable_model::{DeploymentId, EvalId, api};
use serde_json::json;

use super::READ_JOB;
use crate::body::Body;
use crate::call::{Answer, Call, bad_request, by_uuid, check_prefix, check_uuid, failed, reply};
use crate::last_indexes::Kind;

pub(super) const PROMOTE: &[&str] = &["submit-job", "promote-deployment"];
pub(super) const FAIL: &[&str] = &["submit-job", "fail-deployment"];
pub(super) const UNBLOCK: &[&str] = &["submit-job", "unblock-deployment"];
pub(super) const PAUSE: &[&str] = &["submit-job", "pause-deployment"];
pub(super) const SET_HEALTH: &[&str] = &["submit-job", "set-alloc-health-deployment"];

fn lookup<'a>(call: &'a Call, capabilities: &[&str]) -> Result<Option<&'a Deployment>, Refusal> {
    check_uuid("deployment", call.name)?;
    let state = call.state();
    let found = by_uuid(state, state.deployments(), call.name).map(|deployment| &**deployment);
    found.map_or(Ok(()), |it| call.require(&state.job_entry(it.job).namespace, capabilities)).map(|()| found)
}

fn named(call: &Call, capabilities: &[&str]) -> Result<DeploymentId, Refusal> {
    lookup(call, capabilities)?.map(|deployment| deployment.id).ok_or_else(|| Refusal::failed("deployment not found"))
}

/// A body that names the same deployment as the path.
fn body(call: &Call) -> Result<Body, Refusal> {
    let body = call.body()?;
    match body.fields().text("DeploymentID")? {
        "" => Err(Refusal::bad_request("DeploymentID must be specified")),
        id if id != call.name => Err(Refusal::bad_request("Deployment ID does not match")),
        _ => Ok(body),
    }
}

fn list_of<'a>(call: &'a Call, deployments: impl Iterator<Item = &'a Deployment>) -> Answer {
    call.at_last(Kind::Deployments)?;
    let state = call.state();
    call.list(deployments.map(|it| ((it.stamp.create_index, state.uuid(it.id)), it)), |it| api::deployment(state, it))
}

pub(super) fn list(call: &mut Call) -> Answer {
    let (state, prefix, sees) = (call.state(), call.request.text("prefix"), call.sees(READ_JOB));
    check_prefix("deployment", prefix)?;
    let found = state.find(state.deployments(), prefix).into_iter().map(|deployment| &**deployment);
    list_of(call, found.filter(|deployment| sees(&state.job_entry(deployment.job).namespace)))
}

pub(super) fn of_job(call: &mut Call) -> Answer {
    list_of(call, call.job_id().into_iter().flat_map(|id| call.state().deployments_of(id)))
}

pub(super) fn latest(call: &mut Call) -> Answer {
    let latest = call.job_id().and_then(|id| call.state().latest_deployment(id));
    call.at(latest.map_or(call.world.last_indexes.last(Kind::Deployments), |latest| latest.stamp.modify_index))?;
    reply(&latest.map(|latest| api::deployment(call.state(), latest)))
}

pub(super) fn read(call: &mut Call) -> Answer {
    let found = lookup(call, READ_JOB)?.map(|deployment| (deployment, deployment.stamp.modify_index));
    reply(&api::deployment(call.state(), call.found(found, Kind::Deployments, "deployment not found")?))
}

fn updated(call: &Call, id: DeploymentId, eval: Option<EvalId>) -> Answer {
    let reverted = match call.state().deployments().get(id).and_then(|deployment| deployment.revert) {
        Some(Revert::To(version)) => Some(version),
        _ => None,
    };
    let index = call.written();
    reply(&json!({
        "EvalID": call.uuid_or_empty(eval),
        "EvalCreateIndex": eval.map_or(0, |_| index),
        "DeploymentModifyIndex": index,
        "RevertedJobVersion": reverted,
        "Index": index,
    }))
}

pub(super) fn promote(call: &mut Call) -> Answer {
    let (body, id) = (body(call)?, named(call, PROMOTE)?);
    let groups = match (body.fields().get("All")?, body.fields().get::<Vec<String>>("Groups")?) {
        (true, _) => Vec::new(),
        (false, groups) if groups.is_empty() => return bad_request("set All, or name the Groups to promote"),
        (false, groups) => groups,
    };
    let eval = call.write().promote_deployment(id, &groups)?;
    updated(call, id, Some(eval))
}

pub(super) fn fail(call: &mut Call) -> Answer {
    Body::parse_or_empty(&call.request.body)?;
    let id = named(call, FAIL)?;
    let eval = call.write().fail_deployment(id)?;
    updated(call, id, Some(eval))
}

pub(super) fn pause(call: &mut Call) -> Answer {
    let (is_paused, id) = (body(call)?.fields().get("Pause")?, named(call, PAUSE)?);
    let eval = call.write().pause_deployment(id, is_paused)?;
    updated(call, id, eval)
}

pub(super) fn unblock(call: &mut Call) -> Answer {
    Body::parse_or_empty(&call.request.body)?;
    let id = named(call, UNBLOCK)?;
    call.cluster().unblock_deployment(id)?;
    updated(call, id, None)
}

pub(super) fn set_health(call: &mut Call) -> Answer {
    let (body, id) = (body(call)?, named(call, SET_HEALTH)?);
    let mut verdicts = Vec::new();
    for (key, is_healthy) in [("HealthyAllocationIDs", true), ("UnhealthyAllocationIDs", false)] {
        for uuid in body.fields().get::<Vec<&str>>(key)? {
            let Some(alloc) = by_uuid(call.state(), call.state().allocs(), uuid) else {
                return failed(format!("unknown alloc {uuid:?}"));
            };
            verdicts.push((alloc.id, is_healthy));
        }
    }
    let eval = call.write().set_alloc_health(id, &verdicts)?;
    updated(call, id, Some(eval))
}
