//! Allocations, and every list of them.

use sandtable_cluster::Refusal;
use sandtable_model::alloc::Alloc;
use sandtable_model::{State, Uuid, api};
use serde_json::json;

use super::READ_JOB;
use crate::call::{Answer, Call, by_uuid, check_prefix, check_uuid, reply};
use crate::last_indexes::Kind;
use crate::list::{merged, to_value};
use crate::request::Reply;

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

/// The short forms of those that the caller may see, and the token of the next page if `size` leaves any out.
fn page_of_stubs<'a>(call: &'a Call, allocs: impl Iterator<Item = &'a Alloc>, size: Option<usize>) -> Answer {
    let (state, has_resources) = (call.state(), call.request.flag("resources")?);
    let allocs = allocs.filter(|alloc| call.caller.rights.in_namespace(&alloc.job.namespace, READ_JOB));
    let whole = |alloc| to_value(api::alloc(state, alloc));
    let (page, next_token) = call.page(allocs.map(|alloc| keyed(state, alloc)), whole, size)?;
    let stubs = page.into_iter().map(|alloc| api::alloc_stub(state, alloc, has_resources));
    let reply = match call.request.switch("task_states")? {
        Some(false) => Reply::json(&stubs.map(|stub| merged(stub, json!({ "TaskStates": null }))).collect::<Vec<_>>()),
        _ => Reply::json(&stubs.collect::<Vec<_>>()),
    };
    Ok(Reply { next_token, ..reply })
}

/// Only the list of all allocations has pages.
fn stubs<'a>(call: &'a Call, allocs: impl Iterator<Item = &'a Alloc>) -> Answer {
    page_of_stubs(call, allocs, None)
}

pub(super) fn list(call: &mut Call) -> Answer {
    let (state, prefix, sees) = (call.state(), call.request.text("prefix"), call.sees(READ_JOB));
    check_prefix("alloc", prefix)?;
    call.at_last(Kind::Allocs)?;
    let allocs = state.find(state.allocs(), prefix).into_iter().filter(|alloc| sees(&alloc.job.namespace));
    page_of_stubs(call, allocs, call.request.number("per_page")?)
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
    let state = call.state();
    let allocs = state.node_by_uuid(call.name).into_iter().flat_map(|entry| state.allocs_on(entry.id));
    let allocs = allocs.filter(|alloc| call.caller.rights.in_namespace(&alloc.job.namespace, READ_JOB));
    // So a blocking query sleeps through changes on other nodes.
    match allocs.clone().map(|alloc| alloc.stamp.modify_index).max() {
        Some(index) => call.at(index)?,
        None => call.at_last(Kind::Allocs)?,
    }
    let view = |alloc| api::alloc(state, alloc);
    call.list_unpaged(allocs.map(|alloc| keyed(state, alloc)), |alloc| to_value(view(alloc)), view)
}

pub(super) fn read(call: &mut Call) -> Answer {
    check_uuid("alloc", call.name)?;
    let found = by_uuid(call.state(), call.state().allocs(), call.name);
    // Nomad does not tell a caller without the right that the allocation exists.
    if found.is_some_and(|alloc| !call.caller.rights.in_namespace(&alloc.job.namespace, READ_JOB)) {
        return Err(Refusal::failed(format!("Unknown allocation {:?}", call.name)).into());
    }
    let found = found.map(|alloc| (alloc, alloc.stamp.modify_index));
    reply(&api::alloc(call.state(), call.found(found, Kind::Allocs, "alloc not found")?))
}

pub(super) fn stop(call: &mut Call) -> Answer {
    let (id, request) = (named(call, LIFECYCLE)?.id, call.request);
    let (skips_delay, reschedules) = (request.flag("no_shutdown_delay")?, request.flag("reschedule")?);
    let eval = call.write().stop_alloc(id, skips_delay, reschedules)?;
    reply(&json!({ "EvalID": call.state().uuid(eval), "Index": call.written() }))
}
