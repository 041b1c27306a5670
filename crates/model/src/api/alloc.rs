//! Allocations and their metrics.

use std::collections::BTreeMap;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::json::{Entries, List, Map, NULL, OrEmpty, list, map, object};
use crate::alloc::{Alloc, GrantedPort, TaskGrant};
use crate::job::Network;
use crate::metrics::{Failure, Metrics, Scored, Stage};
use crate::task_state::{EventKind, TaskEvent, TaskState};
use crate::{Quirk, SimTime, State};

/// What every form of an allocation has, followed by `more`.
fn common<'a>(state: &'a State, alloc: &'a Alloc, more: impl Entries + 'a) -> impl Entries + 'a {
    let (node, disruptions, marks) = (&state.node(alloc.node).node, alloc.disruptions(), alloc.marks);
    let mark = |is_set: bool| is_set.then_some(true);
    let health = (alloc.canary || alloc.health.is_some()).then(|| {
        object! {
            "Healthy": alloc.is_healthy(),
            "Canary": alloc.canary,
            "Timestamp": super::json::timestamp(alloc.health.as_ref().map(|health| health.at)),
            "ModifyIndex": alloc.stamp.modify_index,
        }
    });
    let reschedules = disruptions.reschedules.iter().map(|event| {
        object! {
            "RescheduleTime": event.at,
            "PrevAllocID": state.uuid(event.previous),
            "PrevNodeID": &state.node(event.previous_node).node.id,
            "Delay": event.delay,
        }
    });
    // Only releases that stop it while it waits clear the mark when it is replaced after all.
    let is_cleared = alloc.next.is_some() && state.release.has(Quirk::StoppedWhenRescheduleDue);
    let tracker = (disruptions.found_no_replacement || !disruptions.reschedules.is_empty()).then(|| {
        object! {
            "Events": list(reschedules),
            "LastReschedule": if disruptions.found_no_replacement && !is_cleared { "no placement" } else { "ok" },
        }
    });
    object! {
        "ID": state.uuid(alloc.id),
        "Name": alloc.name(),
        "Namespace": &alloc.job.namespace,
        "EvalID": state.uuid(alloc.eval),
        "NodeID": &node.id,
        "NodeName": &node.name,
        "JobID": &alloc.job.id,
        "JobType": alloc.job.kind,
        "JobVersion": alloc.job.version,
        "TaskGroup": &alloc.group().name,
        "DesiredStatus": alloc.desired,
        "DesiredDescription": alloc.desired_description(state),
        "DesiredTransition": object! {
            "Migrate": mark(marks.migrate),
            "Reschedule": mark(marks.reschedule),
            "ForceReschedule": mark(marks.force_reschedule),
            "NoShutdownDelay": mark(marks.no_shutdown_delay),
            "MigrateDisablePlacement": mark(marks.migrate_disable_placement),
        },
        "ClientStatus": alloc.client,
        "ClientDescription": alloc.client_description(),
        "TaskStates": map(alloc.task_states().map(|(name, task)| (name, task_state(task)))),
        "DeploymentID": OrEmpty(alloc.deployment.map(|id| state.uuid(id))),
        "DeploymentStatus": health,
        "PreviousAllocation": OrEmpty(alloc.previous.map(|id| state.uuid(id))),
        "NextAllocation": OrEmpty(alloc.next.map(|id| state.uuid(id))),
        "FollowupEvalID": OrEmpty(disruptions.followup_eval.map(|id| state.uuid(id))),
        "RescheduleTracker": tracker,
        "PreemptedAllocations": list(disruptions.preempted.iter().map(|&id| state.uuid(id))),
        "PreemptedByAllocation": OrEmpty(disruptions.preempted_by.map(|id| state.uuid(id))),
        "AllocModifyIndex": alloc.alloc_modify_index,
        "CreateIndex": alloc.stamp.create_index,
        "ModifyIndex": alloc.stamp.modify_index,
        "CreateTime": alloc.stamp.create_time,
        "ModifyTime": alloc.stamp.modify_time,
        ..more
    }
}

/// The short form, as in lists.
pub fn alloc_stub<'a>(state: &'a State, alloc: &'a Alloc, has_resources: bool) -> impl Serialize + 'a {
    common(state, alloc, object! { "AllocatedResources": has_resources.then(|| allocated(alloc)) })
}

pub(super) fn in_snapshot<'a>(state: &'a State, alloc: &'a Alloc) -> impl Serialize + 'a {
    common(
        state,
        alloc,
        object! { "AllocatedResources": allocated(alloc), "Metrics": metrics(state, &alloc.metrics, None) },
    )
}

/// The full form, with the job and the older resource fields that the CLI cannot do without.
pub fn alloc<'a>(state: &'a State, alloc: &'a Alloc) -> impl Serialize + 'a {
    let tasks = &alloc.resources.tasks;
    let old_form = |cpu: i64, memory: i64, memory_max: i64, disk: i64, networks| {
        object! {
            "CPU": cpu, "Cores": 0, "MemoryMB": memory, "MemoryMaxMB": memory_max, "DiskMB": disk, "Networks": networks,
        }
    };
    let sum = |amount: fn(&TaskGrant) -> i64| tasks.iter().map(amount).fold(0, i64::saturating_add);
    let (disk, memory_max) = (alloc.resources.demand.disk, sum(|task| task.memory_max_mb.max(task.memory_mb)));
    let by_task = tasks.iter().zip(0..).map(move |(task, position)| {
        (&task.name, old_form(task.cpu, task.memory_mb, task.memory_max_mb, 0, networks(alloc, Some(position))))
    });
    common(
        state,
        alloc,
        object! {
            "Job": &alloc.job,
            "AllocatedResources": allocated(alloc),
            "Resources": old_form(sum(|task| task.cpu), sum(|task| task.memory_mb), memory_max, disk, networks(alloc, None)),
            "SharedResources": old_form(0, 0, 0, disk, networks(alloc, None)),
            "TaskResources": Map(by_task),
            "Metrics": metrics(state, &alloc.metrics, None),
        },
    )
}

fn allocated(alloc: &Alloc) -> impl Serialize + '_ {
    let granted = &alloc.resources;
    let tasks = granted.tasks.iter().zip(0..).map(|(task, position)| {
        let devices = task.devices.iter().map(|device| {
            object! {
                "Vendor": &device.vendor, "Type": &device.kind, "Name": &device.model, "DeviceIDs": &device.ids,
            }
        });
        (
            &task.name,
            object! {
                "Cpu": object! { "CpuShares": task.cpu, "ReservedCores": list(task.cores.iter()) },
                "Memory": object! { "MemoryMB": task.memory_mb, "MemoryMaxMB": task.memory_max_mb },
                "Networks": networks(alloc, Some(position)),
                "Devices": list(devices),
            },
        )
    });
    let lifecycles = granted
        .tasks
        .iter()
        .map(|task| (&task.name, task.hook.map(|hook| object! { "Hook": hook, "Sidecar": task.is_sidecar })));
    let ports = granted.ports.iter().filter(|port| port.task.is_none()).map(|port| {
        object! {
            "Label": &port.label, "Value": port.value, "To": port.to, "HostIP": port.address,
        }
    });
    object! {
        "Tasks": Map(tasks),
        "TaskLifecycles": Map(lifecycles),
        "Shared": object! { "DiskMB": granted.demand.disk, "Networks": networks(alloc, None), "Ports": list(ports) },
    }
}

/// The network block of the group, or of the task at this position, with its ports filled in.
fn networks(alloc: &Alloc, task: Option<u16>) -> Option<impl Serialize + '_> {
    let of_task = |position: u16| alloc.group().task(&alloc.resources.tasks[usize::from(position)].name);
    let network: &Network =
        task.map_or(alloc.group().networks.first(), |position| of_task(position)?.resources.networks.first())?;
    let ports = alloc.resources.ports.iter().filter(move |port| port.task == task);
    let of_kind = |is_static: bool| {
        list(ports.clone().filter(move |port| port.is_static == is_static).map(move |port: &GrantedPort| {
            let asked = network.reserved_ports.iter().chain(&network.dynamic_ports).find(|asked| asked.label == *port.label);
            object! { "Label": &port.label, "Value": port.value, "To": port.to, "HostNetwork": asked.map(|asked| &asked.host_network) }
        }))
    };
    Some([object! {
        "Mode": &network.mode,
        "IP": OrEmpty(ports.clone().next().map(|port| port.address)),
        "MBits": network.mbits,
        "ReservedPorts": of_kind(true),
        "DynamicPorts": of_kind(false),
    }])
}

fn task_state(task: &TaskState) -> impl Serialize + '_ {
    object! {
        "State": task.phase,
        "Failed": task.failed,
        "Restarts": task.restarts,
        "StartedAt": task.started_at.map(SimTime::to_rfc3339_millis),
        "FinishedAt": task.finished_at.map(SimTime::to_rfc3339_millis),
        "LastRestart": task.last_restart.map(SimTime::to_rfc3339_millis),
        "Events": List(task.events.iter().map(event)),
    }
}

fn event(event: &TaskEvent) -> impl Serialize + '_ {
    let exit = match &event.kind {
        EventKind::Terminated { exit_code, signal, .. } => Some(object! {
            "ExitCode": exit_code, "Signal": signal, "Details": object! { "exit_code": exit_code.to_string(), "signal": signal.to_string() },
        }),
        _ => None,
    };
    object! {
        "Type": event.kind.name(),
        "Time": event.at,
        "DisplayMessage": event.kind.message(),
        "FailsTask": matches!(event.kind, EventKind::NotRestarting(_)),
        ..exit
    }
}

/// A struct and not a map, because JavaScript builds those faster, and an allocation has five.
struct Scores<'a>(&'a Scored);

impl Serialize for Scores<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut scores = serializer.serialize_struct("Scores", self.0.parts().len())?;
        for (kind, score) in self.0.parts() {
            scores.serialize_field(kind.as_str(), &score)?;
        }
        scores.end()
    }
}

/// The metrics of a placement, or of `failure`.
pub fn metrics<'a>(state: &'a State, metrics: &'a Metrics, failure: Option<&'a Failure>) -> impl Serialize + 'a {
    let or_null = |counts: BTreeMap<&'a str, u32>| (!counts.is_empty()).then_some(counts);
    let candidates = metrics.candidates.as_deref();
    let scores = metrics.scores.iter().map(|scored| {
        object! {
            "NodeID": &state.node(scored.node).node.id, "Scores": Scores(scored), "NormScore": scored.mean(),
        }
    });
    let dimensions = metrics.by_reason(Stage::Exhausted);
    let (lacks_cpu, lacks_memory) = (dimensions.contains_key("cpu"), dimensions.contains_key("memory"));
    let for_lack_of_room = if dimensions.is_empty() { None } else { failure };
    let exhausted = for_lack_of_room.map(|failure| {
        let total =
            |amount: i64, is_lacking: bool| if is_lacking { amount.saturating_mul(failure.unplaced.into()) } else { 0 };
        Map(failure.requests.iter().map(move |(task, cpu, memory)| {
            (task, object! { "CPU": total(*cpu, lacks_cpu), "MemoryMB": total(*memory, lacks_memory) })
        }))
    });
    object! {
        "NodesEvaluated": metrics.evaluated,
        "NodesInPool": candidates.map_or(0, |candidates| candidates.by_datacenter.values().sum::<u32>()),
        "NodePool": OrEmpty(candidates.map(|candidates| &candidates.pool)),
        "NodesAvailable": candidates.map(|candidates| &candidates.by_datacenter),
        "NodesFiltered": metrics.count(Stage::Filtered),
        "ConstraintFiltered": or_null(metrics.by_reason(Stage::Filtered)),
        "ClassFiltered": or_null(metrics.by_class(Stage::Filtered)),
        "NodesExhausted": metrics.count(Stage::Exhausted),
        "DimensionExhausted": or_null(dimensions),
        "ClassExhausted": or_null(metrics.by_class(Stage::Exhausted)),
        "ResourcesExhausted": exhausted,
        "QuotaExhausted": NULL,
        "ScoreMetaData": list(scores),
        "AllocationTime": 0,
        "CoalescedFailures": failure.map_or(0, |failure| failure.unplaced - 1),
    }
}
