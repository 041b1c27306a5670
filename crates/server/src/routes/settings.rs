//! Namespaces, node pools, the scheduler's configuration and housekeeping.

use sandtable_cluster::Refusal;
use sandtable_model::api;
use serde_json::json;

use crate::body::Fields;
use crate::call::{Answer, Call, reply};
use crate::last_indexes::Kind;
use crate::request::{Reply, denied};

/// The body's `Name`, which must be the path's if that has one.
pub(super) fn name(call: &Call, fields: Fields, noun: &str) -> Result<String, Refusal> {
    match fields.text("Name")? {
        name if call.name.is_empty() || name == call.name => Ok(name.to_owned()),
        _ => Err(Refusal::bad_request(format!("{noun} name does not match request path"))),
    }
}

pub(super) fn namespaces(call: &mut Call) -> Answer {
    call.at_last(Kind::Namespaces)?;
    let is_shown = |name: &str| name.starts_with(call.request.text("prefix")) && call.require(name, &[]).is_ok();
    let shown = call.state().namespaces().values().filter(|namespace| is_shown(&namespace.name));
    call.list(shown.map(|namespace| (namespace.name.clone(), namespace)), api::namespace)
}

pub(super) fn namespace(call: &mut Call) -> Answer {
    call.require(call.name, &[])?;
    let found = call.state().namespaces().get(call.name).map(|namespace| (namespace, namespace.modify_index));
    reply(&api::namespace(call.found(found, Kind::Namespaces, "Namespace not found")?))
}

pub(super) fn put_namespace(call: &mut Call) -> Answer {
    let body = call.body()?;
    name(call, body.fields(), "Namespace")?;
    let namespace = sandtable_cluster::json::namespace(body.fields())?;
    call.write().put_namespace(namespace)?;
    Ok(Reply::empty())
}

pub(super) fn delete_namespace(call: &mut Call) -> Answer {
    let name = call.name;
    call.write().delete_namespace(name)?;
    Ok(Reply::empty())
}

pub(super) fn pools(call: &mut Call) -> Answer {
    call.at_last(Kind::NodePools)?;
    let is_shown =
        |name: &str| name.starts_with(call.request.text("prefix")) && call.caller.rights.on_node_pool(name, "read");
    let shown = call.state().node_pools().values().filter(|pool| is_shown(&pool.name));
    call.list(shown.map(|pool| (pool.name.clone(), pool)), api::node_pool)
}

pub(super) fn pool(call: &mut Call) -> Answer {
    let found = call.state().node_pools().get(call.name).map(|pool| (pool, pool.modify_index));
    reply(&api::node_pool(call.found(found, Kind::NodePools, "node pool not found")?))
}

pub(super) fn put_pool(call: &mut Call) -> Answer {
    let body = call.body()?;
    name(call, body.fields(), "Node pool")?;
    let pool = sandtable_cluster::json::node_pool(body.fields())?;
    if !call.caller.rights.on_node_pool(&pool.name, "write") {
        return Err(denied().into());
    }
    call.write().put_node_pool(pool)?;
    Ok(Reply::empty())
}

pub(super) fn delete_pool(call: &mut Call) -> Answer {
    let name = call.name;
    call.write().delete_node_pool(name)?;
    Ok(Reply::empty())
}

pub(super) fn scheduler(call: &mut Call) -> Answer {
    let config = call.state().scheduler_config();
    call.at(config.modify_index)?;
    reply(&json!({ "SchedulerConfig": config, "Index": config.modify_index, "KnownLeader": true, "LastContact": 0 }))
}

pub(super) fn set_scheduler(call: &mut Call) -> Answer {
    let config = sandtable_cluster::json::scheduler_config(call.body()?.fields())?;
    let current = call.state().scheduler_config().modify_index;
    let is_updated = call.request.number::<u64>("cas")?.is_none_or(|expected| expected == current);
    let cluster = call.write();
    if is_updated {
        cluster.set_scheduler_config(config);
    }
    reply(&json!({ "Updated": is_updated, "Index": call.written() }))
}

pub(super) fn collect_garbage(call: &mut Call) -> Answer {
    call.write().collect_garbage();
    Ok(Reply::empty())
}

/// Summaries here never drift from their allocations.
pub(super) fn reconcile_summaries(_: &mut Call) -> Answer {
    Ok(Reply::empty())
}
