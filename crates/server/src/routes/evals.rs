//! Evaluations.

use std::collections::BTreeSet;

use sandtable_model::eval::Eval;
use sandtable_model::{State, Uuid, api};
use serde_json::json;

use super::READ_JOB;
use crate::call::{Answer, Call, Stop, bad_request, by_uuid, check_prefix, check_uuid, reply};
use crate::last_indexes::Kind;
use crate::list::{merged, to_value};

fn keyed<'a>(state: &State, eval: &'a Eval) -> ((u64, Uuid), &'a Eval) {
    ((eval.stamp.create_index, state.uuid(eval.id)), eval)
}

fn listed<'a>(call: &'a Call) -> Result<impl Iterator<Item = ((u64, Uuid), &'a Eval)>, Stop> {
    let [prefix, job, status, filter] = ["prefix", "job", "status", "filter"].map(|name| call.request.text(name));
    if !filter.is_empty() && (job, status) != ("", "") {
        return bad_request("Filter expression cannot be used with other filter parameters");
    }
    check_prefix("eval", prefix)?;
    call.at_last(Kind::Evals)?;
    let (state, sees) = (call.state(), call.sees(READ_JOB));
    let evals = state.find(state.evals(), prefix).into_iter().filter(move |eval| {
        let entry = state.job_entry(eval.job);
        sees(&entry.namespace) && ["", &entry.name].contains(&job) && ["", eval.status.as_str()].contains(&status)
    });
    Ok(evals.map(|eval| keyed(state, eval)))
}

pub(super) fn list(call: &mut Call) -> Answer {
    call.list(listed(call)?, |eval| api::eval(call.state(), eval))
}

pub(super) fn count(call: &mut Call) -> Answer {
    let (evals, _) = call.page(listed(call)?, |eval| to_value(api::eval(call.state(), eval)), None)?;
    reply(&json!({ "Count": evals.len(), "Index": call.index.get() }))
}

pub(super) fn of_job(call: &mut Call) -> Answer {
    call.at_last(Kind::Evals)?;
    let state = call.state();
    let evals = call.job_id().into_iter().flat_map(|id| state.evals_of(id));
    let view = |eval| api::eval(state, eval);
    call.list_unpaged(evals.map(|eval| keyed(state, eval)), |eval| to_value(view(eval)), view)
}

pub(super) fn read(call: &mut Call) -> Answer {
    check_uuid("eval", call.name)?;
    let state = call.state();
    let eval = by_uuid(state, state.evals(), call.name);
    eval.map_or(Ok(()), |eval| call.require(&state.job_entry(eval.job).namespace, READ_JOB))?;
    let eval = call.found(eval.map(|eval| (eval, eval.stamp.modify_index)), Kind::Evals, "eval not found")?;
    let related = if call.request.flag("related")? { related(state, eval) } else { Vec::new() };
    let related: Vec<_> = related.into_iter().map(|other| api::eval(state, other)).collect();
    reply(&merged(
        api::eval(state, eval),
        if related.is_empty() { json!({}) } else { json!({ "RelatedEvals": related }) },
    ))
}

/// All that can be reached by the links between evaluations, nearest first.
fn related<'a>(state: &'a State, eval: &'a Eval) -> Vec<&'a Eval> {
    let (mut found, mut seen, mut next) = (vec![eval], BTreeSet::from([eval.id]), 0);
    while let Some(&Eval { previous, next: later, blocked, .. }) = found.get(next).copied() {
        let links = [previous, later, blocked].into_iter().flatten().filter(|&id| seen.insert(id));
        found.extend(links.filter_map(|id| state.evals().get(id)).map(|eval| &**eval));
        next += 1;
    }
    found.split_off(1)
}
