//! `nomad node status`.

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::api;
use sandtable_model::state::NodeEntry;

use crate::alloc;
use crate::call::{Call, Done, json};
use crate::text::{self, Row, row};

pub(super) fn running_allocs<'c>(call: &'c Call, entry: &NodeEntry) -> impl Iterator<Item = &'c Alloc> + Clone {
    call.state().allocs_on(entry.id).filter(|alloc| alloc.client == ClientStatus::Running)
}

pub(super) fn status(call: &mut Call) -> Done {
    let state = call.state();
    let Some(word) = call.operand(0) else {
        let nodes = state.nodes_by_uuid("");
        return call.finish(if call.flags.is_on("quiet") {
            nodes.map(|entry| entry.node.id.as_str()).collect::<Vec<_>>().join("\n")
        } else {
            super::listing(call, nodes, true)
        });
    };
    let entry = state.node(call.node(word)?);
    if call.wants_json() {
        return call.finish(json(api::node(state, entry)));
    }
    let mut sections = vec![text::pairs(overview(entry))];
    if !call.flags.is_on("short") {
        let events = entry.events.iter().rev().map(|event| row![event.at.to_rfc3339(), event.subsystem, event.message]);
        sections.push(format!("Node Events\n{}", text::listing("Time|Subsystem|Message", events)));
        sections.push(format!("Allocated Resources\n{}", allocated(call, entry)));
    }
    sections.push(format!("Allocations\n{}", alloc::listing(call, state.allocs_on(entry.id).rev())));
    if call.is_verbose() {
        let sorted = |mut rows: Vec<Row>| {
            rows.sort();
            text::pairs(rows)
        };
        sections.push(format!(
            "Attributes\n{}",
            sorted(entry.node.attributes.iter().map(|(key, value)| row![key, value]).collect())
        ));
        sections
            .push(format!("Meta\n{}", sorted(entry.node.meta.iter().map(|(key, value)| row![key, value]).collect())));
    }
    call.finish(sections.join("\n\n"))
}

fn overview(entry: &NodeEntry) -> Vec<Row> {
    let node = &entry.node;
    let joined = |names: &mut dyn Iterator<Item = &String>| names.map(String::as_str).collect::<Vec<_>>().join(",");
    let drain = entry.drain.as_ref().map_or("false".to_owned(), |drain| {
        let deadline = match drain.force_at {
            _ if drain.deadline.0 < 0 => "force drain".to_owned(),
            Some(at) => format!("{} deadline", at.to_rfc3339()),
            None => "no deadline".to_owned(),
        };
        format!("true; {deadline}{}", if drain.ignore_system_jobs { "; ignoring system jobs" } else { "" })
    });
    vec![
        row!["ID", node.id],
        row!["Name", node.name],
        row!["Node Pool", node.pool],
        row!["Class", node.class],
        row!["DC", node.datacenter],
        row!["Drain", drain],
        row!["Eligibility", entry.eligibility()],
        row!["Status", entry.status],
        row!["CSI Controllers", ""],
        row!["CSI Drivers", joined(&mut entry.csi_plugins.keys())],
        row!["Host Volumes", joined(&mut node.host_volumes.keys().chain(entry.volumes.keys()))],
        row!["Host Networks", joined(&mut node.host_networks.iter().map(|network| &network.name))],
        row![
            "Driver Status",
            joined(&mut node.drivers.iter().filter(|(_, driver)| driver.detected).map(|(name, _)| name))
        ],
    ]
}

/// As the CLI does, it adds up all tasks, even those that never run together. So it can show more than the node has.
fn allocated(call: &Call, entry: &NodeEntry) -> String {
    let running = running_allocs(call, entry);
    let tasks = running.clone().flat_map(|alloc| alloc.resources.tasks.iter());
    let (cpu, memory): (i64, i64) = (tasks.clone().map(|task| task.cpu).sum(), tasks.map(|task| task.memory_mb).sum());
    let disk = running.clone().map(|alloc| alloc.resources.demand.disk).sum();
    let share = |used, capacity| format!("{}/{}", text::megabytes(used), text::megabytes(capacity));
    let limit = if entry.max_allocs > 0 { format!("/{}", entry.max_allocs) } else { String::new() };
    let (capacity, count) = (entry.capacity, format!("{}{limit}", running.count()));
    let cells =
        row![format!("{cpu}/{} MHz", capacity.cpu), share(memory, capacity.memory), share(disk, capacity.disk), count];
    text::listing("CPU|Memory|Disk|Alloc Count", [cells])
}
