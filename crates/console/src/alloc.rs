//! `nomad alloc`.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use sandtable_cluster::RestartScope;
use sandtable_model::alloc::{Alloc, TaskGrant};
use sandtable_model::job::Hook;
use sandtable_model::metrics::Stage;
use sandtable_model::task_state::TaskState;
use sandtable_model::{CheckOutcome, api};

use crate::Command;
use crate::call::{Call, Done, OrRefused, json, json_list};
use crate::text::{self, Row, row};

pub(crate) const COMMANDS: &[Command] = &[
    Command::new(
        "alloc status",
        "[<allocation>]",
        "json short",
        status,
        "Show an allocation, its tasks and their events",
    ),
    Command::new("alloc checks", "<allocation>", "", checks, "Show the results of its Nomad service checks"),
    Command::new("alloc stop", "<allocation>", "detach no-shutdown-delay", stop, "Have an allocation replaced"),
    Command::new("alloc restart", "<allocation> [<task>]", "all-tasks task=", restart, "Restart its tasks in place"),
    Command::new(
        "alloc signal",
        "<allocation> [<task>]",
        "s= task=",
        signal,
        "Record a signal, to which no task reacts",
    ),
];

pub(crate) fn listing<'a>(call: &Call, allocs: impl Iterator<Item = &'a Alloc>) -> String {
    let rows = allocs.map(|alloc| {
        let node = &call.state().node(alloc.node).node;
        let ids = if call.is_verbose() {
            row![call.id(alloc.id), call.id(alloc.eval), node.id, node.name]
        } else {
            row![call.id(alloc.id), call.shorten(&node.id)]
        };
        let (created, modified) = (call.age(alloc.stamp.create_time), call.age(alloc.stamp.modify_time));
        [ids, row![alloc.group().name, alloc.job.version, alloc.desired, alloc.client, created, modified]].concat()
    });
    let ids = if call.is_verbose() { "ID|Eval ID|Node ID|Node Name" } else { "ID|Node ID" };
    text::listing_or(
        &format!("{ids}|Task Group|Version|Desired|Status|Created|Modified"),
        rows,
        "No allocations placed",
    )
}

fn status(call: &mut Call) -> Done {
    let state = call.state();
    let Some(word) = call.operand(0) else {
        let all = state.allocs().iter().filter(|alloc| call.sees(&alloc.job.namespace));
        return if call.wants_json() {
            call.finish(json_list(all.map(|alloc| api::alloc_stub(state, alloc, false))))
        } else {
            Err("This command takes one of the following argument conditions:\n * A single <allocation>\n * No arguments, with output format specified".into())
        };
    };
    let alloc = &state.allocs()[call.alloc(word)?];
    if call.wants_json() {
        return call.finish(json(api::alloc(state, alloc)));
    }
    let mut tasks: Vec<(&TaskGrant, &TaskState)> = alloc.resources.tasks.iter().zip(alloc.tasks.iter()).collect();
    tasks.sort_by_key(|(task, _)| (task.hook != Some(Hook::Prestart), task.hook, &task.name));
    if call.flags.is_on("short") {
        return call.finish(short_status(call, alloc, &tasks));
    }
    let mut sections = vec![text::pairs(overview(call, alloc))];
    sections.extend(addresses(alloc));
    sections.extend(tasks.iter().map(|(task, state)| describe_task(alloc, task, state)));
    sections.extend(call.is_verbose().then(|| placement_metrics(call, alloc)));
    call.finish(sections.join("\n\n"))
}

fn lifecycle(task: &TaskGrant) -> String {
    task.hook.map_or("main".to_owned(), |hook| format!("{hook}{}", if task.is_sidecar { " sidecar" } else { "" }))
}

fn short_status(call: &Call, alloc: &Alloc, tasks: &[(&TaskGrant, &TaskState)]) -> String {
    let (created, modified) = (call.age(alloc.stamp.create_time), call.age(alloc.stamp.modify_time));
    let head = text::pairs([
        row!["ID", call.state().uuid(alloc.id)],
        row!["Name", alloc.name()],
        row!["Created", created],
        row!["Modified", modified],
    ]);
    let rows = tasks.iter().map(|(task, state)| {
        let last = state.events.last();
        row![
            task.name,
            state.phase,
            last.map_or("", |event| event.kind.name()),
            text::time(last.map(|event| event.at)),
            lifecycle(task)
        ]
    });
    format!("{head}\n\nTasks\n{}", text::listing("Name|State|Last Event|Time|Lifecycle", rows))
}

fn overview(call: &Call, alloc: &Alloc) -> Vec<Row> {
    let (state, node) = (call.state(), &call.state().node(alloc.node).node);
    let mut rows = vec![
        row!["ID", state.uuid(alloc.id)],
        row!["Eval ID", call.id(alloc.eval)],
        row!["Name", alloc.name()],
        row!["Node ID", call.shorten(&node.id)],
        row!["Node Name", node.name],
        row!["Job ID", alloc.job.id],
        row!["Job Version", alloc.job.version],
        row!["Client Status", alloc.client],
        row!["Client Description", alloc.client_description()],
        row!["Desired Status", alloc.desired],
        row!["Desired Description", alloc.desired_description(state)],
        row!["Created", call.age(alloc.stamp.create_time)],
        row!["Modified", call.age(alloc.stamp.modify_time)],
    ];
    if let Some(deployment) = alloc.deployment {
        let health = alloc.is_healthy().map_or("unset", |is_healthy| if is_healthy { "healthy" } else { "unhealthy" });
        rows.extend([row!["Deployment ID", call.id(deployment)], row!["Deployment Health", health]]);
        rows.extend(alloc.canary.then(|| row!["Canary", true]));
    }
    let (disruptions, policy) = (alloc.disruptions(), alloc.reschedule_policy().filter(|policy| !policy.unlimited));
    if let Some(policy) = policy
        && !disruptions.reschedules.is_empty()
    {
        rows.push(row!["Reschedule Attempts", format!("{}/{}", disruptions.reschedules.len(), policy.attempts)]);
    }
    rows.extend(alloc.next.map(|next| row!["Replacement Alloc ID", call.id(next)]));
    let due =
        disruptions.followup_eval.and_then(|eval| state.evals().get(eval)?.wait_until).filter(|&due| due > state.now());
    rows.extend(due.map(|due| row!["Reschedule Eligibility", text::ago(due - state.now()).replace("ago", "from now")]));
    if call.is_verbose() {
        let metrics = &alloc.metrics;
        rows.extend([
            row!["Evaluated Nodes", metrics.evaluated],
            row!["Filtered Nodes", metrics.count(Stage::Filtered)],
        ]);
        rows.push(row!["Exhausted Nodes", metrics.count(Stage::Exhausted)]);
    }
    rows
}

fn addresses(alloc: &Alloc) -> Option<String> {
    let mode = alloc.group().networks.first().map(|network| network.mode.as_str()).filter(|mode| !mode.is_empty());
    let ports = alloc.resources.ports.iter().filter(|port| port.task.is_none());
    let rows = ports.clone().map(|port| {
        let mapped = if port.to > 0 { format!(" -> {}", port.to) } else { String::new() };
        row![format!("*{}", port.label), "yes", format!("{}{mapped}", SocketAddr::new(port.address, port.value))]
    });
    let mode = mode.map(|mode| format!(" (mode = {mode:?})")).unwrap_or_default();
    (ports.count() > 0)
        .then(|| format!("Allocation Addresses{mode}:\n{}", text::listing("Label|Dynamic|Address", rows)))
}

fn describe_task(alloc: &Alloc, task: &TaskGrant, state: &TaskState) -> String {
    let kind = task.hook.map(|_| format!(" ({})", lifecycle(task))).unwrap_or_default();
    let is_own = |position: u16| alloc.resources.tasks[usize::from(position)].name == task.name;
    let ports = alloc.resources.ports.iter().filter(|port| port.task.is_some_and(is_own));
    let ports: Vec<String> =
        ports.map(|port| format!("{}: {}", port.label, SocketAddr::new(port.address, port.value))).collect();
    let (memory, disk) = (text::megabytes(task.memory_mb), text::megabytes(alloc.resources.demand.disk));
    let resources = text::listing(
        "CPU|Memory|Disk|Addresses",
        [row![format!("{} MHz", task.cpu), memory, disk, ports.join(", ") + " "]],
    );
    let times = text::pairs([
        row!["Started At", text::time(state.started_at)],
        row!["Finished At", text::time(state.finished_at)],
        row!["Total Restarts", state.restarts],
        row!["Last Restart", text::time(state.last_restart)],
    ]);
    let events = state
        .events
        .iter()
        .rev()
        .map(|event| row![event.at.to_rfc3339(), event.kind.name(), event.kind.message().trim_end()]);
    let events = text::listing("Time|Type|Description", events);
    format!(
        "Task {:?}{kind} is \"{}\"\nTask Resources:\n{resources}\n\nTask Events:\n{times}\n\nRecent Events:\n{events}",
        task.name, state.phase
    )
}

fn placement_metrics(call: &Call, alloc: &Alloc) -> String {
    let scores = &alloc.metrics.scores;
    let kinds: BTreeSet<_> = scores.iter().flat_map(|scored| scored.parts()).map(|(kind, _)| kind).collect();
    let header: String = kinds.iter().map(|kind| format!("{kind}|")).collect();
    let rows = scores.iter().map(|scored| {
        let value = |wanted| scored.parts().find(|(kind, _)| kind == wanted).map_or(0.0, |(_, value)| value);
        let cells = kinds.iter().map(value).chain([scored.mean()]).map(text::score);
        [call.state().node(scored.node).node.id.clone()].into_iter().chain(cells).collect()
    });
    let reasons: String = if alloc.metrics.evaluated > 0 {
        alloc.metrics.lines().iter().map(|line| format!("  * {line}\n")).collect()
    } else {
        String::new()
    };
    format!("Placement Metrics\n{reasons}{}", text::listing(&format!("Node|{header}final score"), rows))
}

fn checks(call: &mut Call) -> Done {
    let node = call.state().allocs()[call.alloc(call.subject())?].node;
    call.cluster.reach_client(node).or_refused("Error querying allocation checks")?;
    let id = call.alloc(call.subject())?;
    let statuses: Vec<_> = call.cluster.check_statuses(id).into_iter().filter(|check| check.is_nomad).collect();
    call.say(format!("Status of {} Nomad Service Checks\n", statuses.len()));
    for check in statuses {
        let status = match check.outcome {
            None | Some(CheckOutcome::Missing) => "pending",
            Some(CheckOutcome::Passing) => "success",
            Some(_) => "failure",
        };
        let task = if check.task.is_empty() { "(group)" } else { &check.task };
        call.say(
            text::pairs(
                [row!["Name", check.name], row!["Task", task], row!["Service", check.service], row!["Status", status]]
                    .into_iter()
                    .chain(check.fault.as_ref().map(|fault| row!["Output", fault])),
            ) + "\n",
        );
    }
    Ok(())
}

fn stop(call: &mut Call) -> Done {
    let id = call.alloc(call.subject())?;
    let eval = call
        .cluster
        .stop_alloc(id, call.flags.is_on("no-shutdown-delay"), true)
        .or_refused("Error stopping allocation")?;
    call.follow(Some(eval), |id| id)
}

fn restart(call: &mut Call) -> Done {
    let id = call.alloc(call.subject())?;
    let scope = match (call.flags.value("task").or(call.operand(1)), call.flags.is_on("all-tasks")) {
        (Some(_), true) => return Err("The -all-tasks option is not allowed when restarting a specific task.".into()),
        (Some(task), false) => RestartScope::Task(task),
        (None, true) => RestartScope::All,
        (None, false) => RestartScope::Running,
    };
    call.cluster.restart_alloc(id, scope).or_refused("Failed to restart allocation")
}

fn signal(call: &mut Call) -> Done {
    let (id, task) = (call.alloc(call.subject())?, call.flags.value("task").or(call.operand(1)));
    call.cluster
        .signal_alloc(id, task.unwrap_or_default(), call.flags.value("s").unwrap_or_default())
        .or_refused("Error signalling allocation")
}
