//! Allocations, and every list of them.

use sandtable_cluster::Refusal;
use sandtable_model::alloc::Alloc;
use sandtable_model::{State, Uuid, api};
use serde_json::json;

use super::READ_JOB;
use crate::call::{Answer, Call, by_uuid, check_prefix, check_uuid, reply};
use crate::last_indexes::Kind;
use crate::list::{merged, to_value};

pub(super) const LIFECYCLE: &[&str] = &["alloc-lifecycle"];

/// The allocation that the path names, if the caller has one of the capabilities in its namespace.
fn lookup<'a>(call: &'a Call, capabilities: &[&str]) -> Result<Option<&'a Alloc>, Refusal> {
    check_uuid("alloc", call.name)?;
    let alloc = by_uuid(call.state(), call.state().allocs(), call.name);
    alloc.map_or(Ok(()), |alloc| call.require(&alloc.job.namespace, capabilities)).map(|()| alloc)
}

pub(super) fn named<'a>(call: &'a Call, capabilities: &[&str]) -> Result<&'a Alloc, Refusal> {
    lookup(call, capabilities)?.ok_or_else(|| Refusal::not_found("alloc not found"))
}

fn keyed<'a>(state: &State, alloc: &'a Alloc) -> ((u64, Uuid), &'a Alloc) {
    ((alloc.stamp.create_index, state.uuid(alloc.id)), alloc)
}

/// The short forms of those that the caller may see.
fn stubs<'a>(call: &'a Call, allocs: impl Iterator<Item = &'a Alloc>) -> Answer {
    let (state, has_resources) = (call.state(), call.request.flag("resources")?);
    let allocs = allocs.filter(|alloc| call.caller.rights.in_namespace(&alloc.job.namespace, READ_JOB));
    let (allocs, whole) = (allocs.map(|alloc| keyed(state, alloc)), |alloc| to_value(api::alloc(state, alloc)));
    let stub = |alloc| api::alloc_stub(state, alloc, has_resources);
    match call.request.switch("task_states")? {
        Some(false) => call.list_short(allocs, whole, |alloc| merged(stub(alloc), json!({ "TaskStates": null }))),
        _ => call.list_short(allocs, whole, stub),
    }
}

pub(super) fn list(call: &mut Call) -> Answer {
    let (state, prefix, sees) = (call.state(), call.request.text("prefix"), call.sees(READ_JOB));
    check_prefix("alloc", prefix)?;
    call.at_last(Kind::Allocs)?;
    stubs(call, state.find(state.allocs(), prefix).into_iter().filter(|alloc| sees(&alloc.job.namespace)))
}

pub(super) fn of_job(call: &mut Call) -> Answer {
    call.at_last(Kind::Allocs)?;
    stubs(call, call.job_id().into_iter().flat_map(|id| call.state().allocs_of(id)))
}

pub(super) fn of_eval(call: &mut Call) -> Answer {
    call.at_last(Kind::Allocs)?;
    let state = call.state();
    let eval = by_uuid(state, state.evals(), call.name).into_iter();
    stubs(call, eval.flat_map(|eval| state.allocs_of(eval.job).filter(|alloc| alloc.eval == eval.id)))
}

pub(super) fn of_deployment(call: &mut Call) -> Answer {
    call.at_last(Kind::Allocs)?;
    let state = call.state();
    let deployment = by_uuid(state, state.deployments(), call.name).into_iter();
    stubs(call, deployment.flat_map(|it| state.allocs_of(it.job).filter(|alloc| alloc.deployment == Some(it.id))))
}

pub(super) fn of_node(call: &mut Call) -> Answer {
    call.at_last(Kind::Allocs)?;
    let state = call.state();
    let allocs = state.node_by_uuid(call.name).into_iter().flat_map(|entry| state.allocs_on(entry.id));
    let allocs = allocs.filter(|alloc| call.caller.rights.in_namespace(&alloc.job.namespace, READ_JOB));
    call.list(allocs.map(|alloc| keyed(state, alloc)), |alloc| api::alloc(state, alloc))
}

pub(super) fn read(call: &mut Call) -> Answer {
    let found = lookup(call, READ_JOB)?.map(|alloc| (alloc, alloc.stamp.modify_index));
    reply(&api::alloc(call.state(), call.found(found, Kind::Allocs, "alloc not found")?))
}

pub(super) fn stop(call: &mut Call) -> Answer {
    let (id, request) = (named(call, LIFECYCLE)?.id, call.request);
    let (skips_delay, reschedules) = (request.flag("no_shutdown_delay")?, request.flag("reschedule")?);
    let eval = call.write().stop_alloc(id, skips_delay, reschedules)?;
    reply(&json!({ "EvalID": call.state().uuid(eval), "Index": call.written() }))
}
