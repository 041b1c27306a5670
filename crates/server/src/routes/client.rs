//! What Nomad passes on to a node's own agent. Nothing runs, so nothing is measured as used.

use std::collections::BTreeMap;

use sandtable_cluster::{Refusal, RestartScope};
use sandtable_model::{CheckOutcome, NodeId};
use serde_json::{Map, Value, json};

use super::READ_JOB;
use super::allocs::{LIFECYCLE, named};
use crate::body::Body;
use crate::call::{Answer, Call, bad_request, reply};

const MEGABYTE: i64 = 1 << 20;

fn node_id(call: &Call, in_body: &str) -> Result<NodeId, Refusal> {
    let uuid = [call.request.text("node_id"), in_body].into_iter().find(|uuid| !uuid.is_empty());
    let uuid = uuid.ok_or_else(|| Refusal::bad_request("No local Node and node_id not provided"))?;
    call.state().node_by_uuid(uuid).map(|entry| entry.id).ok_or_else(|| Refusal::not_found("node not found"))
}

pub(super) fn host_stats(call: &mut Call) -> Answer {
    let entry = call.state().node(node_id(call, "")?);
    call.cluster().reach_client(entry.id)?;
    let (node, now) = (&entry.node, call.cluster().now());
    let [memory, disk] = [node.total.memory, node.total.disk].map(|size| size.saturating_mul(MEGABYTE));
    let device = node.attributes.get("unique.storage.volume").unwrap_or_default();
    let disk =
        json!({ "Device": device, "Mountpoint": "/", "Size": disk, "Available": disk, "Used": 0, "UsedPercent": 0 });
    let cores =
        node.cores.iter().map(|core| json!({ "CPU": format!("cpu{}", core.id), "User": 0, "System": 0, "Idle": 100 }));
    reply(&json!({
        "Memory": { "Total": memory, "Available": memory, "Free": memory, "Used": 0 },
        "CPU": cores.collect::<Vec<_>>(),
        "CPUTicksConsumed": 0,
        "DiskStats": [disk],
        "AllocDirStats": disk,
        "DeviceStats": null,
        "Uptime": (now.unix_secs() - entry.status_updated_at.unix_secs()).max(0),
        "Timestamp": now,
    }))
}

pub(super) fn alloc_stats(call: &mut Call) -> Answer {
    let (alloc, now) = (named(call, READ_JOB)?, call.cluster().now());
    call.cluster().reach_client(alloc.node)?;
    let usage = json!({
        "CpuStats": { "Measured": null, "Percent": 0, "SystemMode": 0, "UserMode": 0, "TotalTicks": 0 },
        "MemoryStats": { "Measured": null, "RSS": 0, "Cache": 0, "Swap": 0, "Usage": 0, "MaxUsage": 0 },
        "DeviceStats": [],
    });
    let of_task = json!({ "ResourceUsage": usage, "Timestamp": now, "Pids": null });
    let tasks: BTreeMap<&str, &Value> = alloc.task_states().map(|(name, _)| (name, &of_task)).collect();
    reply(&json!({ "ResourceUsage": usage, "Tasks": tasks, "Timestamp": now }))
}

pub(super) fn checks(call: &mut Call) -> Answer {
    let alloc = named(call, READ_JOB)?;
    call.cluster().reach_client(alloc.node)?;
    let statuses = call.cluster().check_statuses(alloc.id).into_iter().filter(|check| check.is_nomad);
    let results = statuses.zip(0..).map(|(check, position)| {
        let id = format!("{:032x}", call.state().uuid(alloc.id).0.rotate_left(64) ^ position << 96);
        let status = match check.outcome {
            None => "pending",
            Some(CheckOutcome::Passing) => "success",
            Some(_) => "failure",
        };
        let result = json!({
            "ID": id,
            "Check": check.name,
            "Service": check.service,
            "Group": alloc.name(),
            "Task": check.task,
            "Mode": "healthiness",
            "Status": status,
            "Output": check.fault.as_deref().unwrap_or("sandtable: simulated"),
            "Timestamp": call.cluster().now().unix_secs(),
        });
        (id, result)
    });
    reply(&Some(results.collect::<Map<_, _>>()).filter(|results| !results.is_empty()))
}

pub(super) fn restart(call: &mut Call) -> Answer {
    let (body, id) = (Body::parse_or_empty(&call.request.body)?, named(call, LIFECYCLE)?.id);
    let scope = match (body.fields().text("TaskName")?, body.fields().get("AllTasks")?) {
        ("", false) => RestartScope::Running,
        ("", true) => RestartScope::All,
        (task, false) => RestartScope::Task(task),
        (_, true) => return bad_request("task name cannot be set when restarting all tasks"),
    };
    call.write().restart_alloc(id, scope)?;
    reply(&json!({ "Index": 0 }))
}

pub(super) fn signal(call: &mut Call) -> Answer {
    let (body, id) = (call.body()?, named(call, LIFECYCLE)?.id);
    call.write().signal_alloc(id, body.fields().text("Task")?, body.fields().text("Signal")?)?;
    reply(&json!({ "Index": 0 }))
}

fn meta_of(call: &Call, node: NodeId) -> Answer {
    let meta =
        call.cluster().reach_client(node)?.node.as_ref().map(|described| &*described.meta).cloned().unwrap_or_default();
    let (fixed, dynamic) = call.world.node_meta.get(&node).cloned().unwrap_or((meta.clone(), BTreeMap::new()));
    reply(&json!({ "Meta": meta, "Static": fixed, "Dynamic": dynamic }))
}

pub(super) fn meta(call: &mut Call) -> Answer {
    meta_of(call, node_id(call, "")?)
}

pub(super) fn apply_meta(call: &mut Call) -> Answer {
    let body = call.body()?;
    let (node, changes) = (node_id(call, body.fields().text("NodeID")?)?, body.fields().get::<BTreeMap<_, _>>("Meta")?);
    let fixed = (*call.state().node(node).node.meta).clone();
    call.write().apply_node_meta(node, &changes)?;
    call.world.node_meta.entry(node).or_insert((fixed, BTreeMap::new())).1.extend(changes);
    meta_of(call, node)
}
