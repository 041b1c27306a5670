//! Nodes, as the servers see them.

use sandtable_cluster::{DrainRequest, Refusal};
use sandtable_model::state::NodeEntry;
use sandtable_model::{Dur, EvalId, NodeId, api};
use serde_json::json;

use crate::acl::{Area, Level};
use crate::call::{Answer, Call, check_prefix, check_uuid, failed, reply};
use crate::last_indexes::Kind;
use crate::list::{merged, to_value};
use crate::request::denied;

fn list_where(call: &Call, is_wanted: impl Fn(&&NodeEntry) -> bool) -> Answer {
    let (state, prefix, has_resources) = (call.state(), call.request.text("prefix"), call.request.flag("resources")?);
    check_prefix("node", prefix)?;
    call.at_last(Kind::Nodes)?;
    let digits = |id: &str| id.replace('-', "").to_ascii_lowercase();
    let prefix = digits(prefix);
    let nodes = state.nodes_by_uuid(&prefix[..prefix.len().min(8)]).filter(is_wanted);
    let nodes = nodes.filter(|entry| prefix.len() <= 8 || digits(&entry.node.id).starts_with(&prefix));
    call.list_short(
        nodes.map(|entry| (entry.node.id.clone(), entry)),
        |entry| to_value(api::node(state, entry)),
        |entry| api::node_stub(entry, has_resources),
    )
}

pub(super) fn list(call: &mut Call) -> Answer {
    list_where(call, |_| true)
}

pub(super) fn of_pool(call: &mut Call) -> Answer {
    if !call.caller.rights.has(Area::Node, Level::Read) {
        return Err(denied().into());
    }
    list_where(call, |entry| call.name == "all" || entry.node.pool == call.name)
}

pub(super) fn read(call: &mut Call) -> Answer {
    check_uuid("node", call.name)?;
    let found = call.state().node_by_uuid(call.name).map(|entry| (entry, entry.stamp.modify_index));
    let node = api::node(call.state(), call.found(found, Kind::Nodes, "node not found")?);
    // For logs and exec the CLI first calls this address, with its token. A simulated one may be a real host's.
    let own = Some(call.world.address).filter(|own| !own.ip().is_unspecified()).map(|own| own.to_string());
    reply(&merged(node, json!({ "HTTPAddr": own.unwrap_or_default(), "TLSEnabled": call.world.is_secure })))
}

fn named(call: &Call) -> Result<NodeId, Refusal> {
    check_uuid("node", call.name)?;
    call.state().node_by_uuid(call.name).map(|entry| entry.id).ok_or_else(|| Refusal::failed("node not found"))
}

fn updated(call: &Call, evals: &[EvalId]) -> Answer {
    let (ids, index) = (evals.iter().map(|&id| call.state().uuid(id)).collect::<Vec<_>>(), call.written());
    reply(&json!({
        "EvalCreateIndex": if ids.is_empty() { 0 } else { index },
        "EvalIDs": Some(ids).filter(|ids| !ids.is_empty()),
        "NodeModifyIndex": index,
        "Index": index,
    }))
}

pub(super) fn drain(call: &mut Call) -> Answer {
    let (body, node) = (call.body()?, named(call)?);
    let (fields, spec) = (body.fields(), body.fields().object("DrainSpec")?);
    let request = DrainRequest {
        deadline: Dur(spec.get("Deadline")?),
        ignore_system_jobs: spec.get("IgnoreSystemJobs")?,
        meta: fields.get("Meta")?,
    };
    let evals = match (spec.is_given(), fields.get("MarkEligible")?) {
        (true, _) => call.write().drain(node, request).map(|()| Vec::new())?,
        (false, marks_eligible) => call.write().cancel_drain(node, marks_eligible)?,
    };
    updated(call, &evals)
}

pub(super) fn set_eligibility(call: &mut Call) -> Answer {
    let (body, node) = (call.body()?, named(call)?);
    let evals = match body.fields().text("Eligibility")? {
        word @ ("eligible" | "ineligible") => call.write().set_eligibility(node, word == "eligible")?,
        other => return failed(format!("invalid scheduling eligibility {other:?}")),
    };
    updated(call, &evals)
}

pub(super) fn evaluate(call: &mut Call) -> Answer {
    let node = named(call)?;
    let evals = call.write().reevaluate_node(node)?;
    updated(call, &evals)
}

pub(super) fn purge(call: &mut Call) -> Answer {
    let node = named(call)?;
    let evals = call.write().purge_node(node)?;
    updated(call, &evals)
}
