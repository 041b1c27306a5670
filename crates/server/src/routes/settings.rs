//! Namespaces, node pools, the scheduler's configuration and housekeeping.

use sandtable_cluster::Refusal;
use sandtable_model::spec::{Namespace, NodePool};
use sandtable_model::{Algorithm, Preemption, SchedulerConfig, api};
use serde_json::json;

use crate::body::Fields;
use crate::call::{Answer, Call, bad_request, reply};
use crate::ledger::Kind;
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
    let (fields, capabilities) = (body.fields(), body.fields().object("Capabilities")?);
    let namespace = Namespace {
        name: name(call, fields, "Namespace")?,
        description: fields.get("Description")?,
        meta: fields.get("Meta")?,
        enabled_task_drivers: capabilities.get("EnabledTaskDrivers")?,
        disabled_task_drivers: capabilities.get("DisabledTaskDrivers")?,
        enabled_network_modes: capabilities.get("EnabledNetworkModes")?,
        disabled_network_modes: capabilities.get("DisabledNetworkModes")?,
        ..Namespace::default()
    };
    call.write().put_namespace(namespace)?;
    Ok(Reply::empty())
}

pub(super) fn delete_namespace(call: &mut Call) -> Answer {
    let name = call.name;
    if call.world.variables.keys().any(|(namespace, _)| namespace == name && name != "default") {
        return Err(Refusal::failed(format!("namespace {name:?} has variables")).into());
    }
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
    let fields = body.fields();
    let pool = NodePool {
        name: name(call, fields, "Node pool")?,
        description: fields.get("Description")?,
        meta: fields.get("Meta")?,
        has_scheduler_config: fields.object("SchedulerConfiguration")?.is_given(),
        ..NodePool::default()
    };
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
    let body = call.body()?;
    let (fields, preemption) = (body.fields(), body.fields().object("PreemptionConfig")?);
    let config = SchedulerConfig {
        scheduler_algorithm: match fields.text("SchedulerAlgorithm")? {
            "" | "binpack" => Algorithm::Binpack,
            "spread" => Algorithm::Spread,
            other => return bad_request(format!("invalid scheduler algorithm: {other}")),
        },
        preemption_config: Preemption {
            system_scheduler_enabled: preemption.get("SystemSchedulerEnabled")?,
            sys_batch_scheduler_enabled: preemption.get("SysBatchSchedulerEnabled")?,
            batch_scheduler_enabled: preemption.get("BatchSchedulerEnabled")?,
            service_scheduler_enabled: preemption.get("ServiceSchedulerEnabled")?,
        },
        memory_oversubscription_enabled: fields.get("MemoryOversubscriptionEnabled")?,
        reject_job_registration: fields.get("RejectJobRegistration")?,
        pause_eval_broker: fields.get("PauseEvalBroker")?,
        node_limit_for_feasibility_checks: fields.get("NodeLimitForFeasibilityChecks")?,
        ..SchedulerConfig::default()
    };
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
