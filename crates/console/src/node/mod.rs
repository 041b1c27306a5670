//! `nomad node`.

mod drain;
mod pool;
mod status;

use std::collections::BTreeMap;

use sandtable_model::{NodeId, api};

use crate::Command;
use crate::call::{Call, Done, Exit, OrRefused, json};
use crate::text::{self, row};

pub(crate) const COMMANDS: &[Command] = &[
    Command::new("node status", "[<node>]", "json short allocs quiet", status::status, "Show a node, or list them all"),
    Command::new(
        "node drain",
        "<node>",
        "enable disable deadline= no-deadline force ignore-system keep-ineligible detach monitor m= meta= yes",
        drain::drain,
        "Move a node's allocations elsewhere",
    ),
    Command::new(
        "node eligibility",
        "<node>",
        "enable disable",
        eligibility,
        "Open or close a node to new allocations",
    ),
    Command::new("node meta apply", "[<key=value>...]", "node-id= unset=", apply_meta, "Change a node's meta"),
    Command::new("node meta read", "", "node-id= json", read_meta, "Show a node's meta"),
    Command::new("node pool apply", "<path>", "json", pool::apply, "Create or update a node pool"),
    Command::new("node pool delete", "<pool>", "", pool::delete, "Delete a node pool"),
    Command::new("node pool list", "", "json", pool::list, "List node pools"),
    Command::new("node pool info", "<pool>", "json", pool::info, "Show a node pool"),
    Command::new("node pool nodes", "<pool>", "json", pool::nodes, "List a pool's nodes"),
    Command::new("node pool jobs", "<pool>", "json", pool::jobs, "List a pool's jobs"),
];

fn eligibility(call: &mut Call) -> Done {
    let is_eligible = call.flags.is_on("enable");
    if is_eligible == call.flags.is_on("disable") {
        return Err("Either the '-enable' or '-disable' flag must be set".into());
    }
    let id = call.node(call.subject())?;
    call.cluster.set_eligibility(id, is_eligible).or_refused("Error updating scheduling eligibility")?;
    let entry = call.state().node(id);
    call.finish(format!("Node {:?} scheduling eligibility set: {} for scheduling", entry.node.id, entry.eligibility()))
}

fn meta_target(call: &Call) -> Result<NodeId, Exit> {
    call.node(call.flags.value("node-id").ok_or("There is no local node here. Name one with -node-id.")?)
}

fn apply_meta(call: &mut Call) -> Done {
    let id = meta_target(call)?;
    let set = call.flags.operands.iter().map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let unset = call.flags.values("unset").flat_map(|keys| keys.split(',')).map(|key| (key.to_owned(), None));
    let changes: BTreeMap<_, _> =
        set.map(|(key, value)| (key.to_owned(), Some(value.to_owned()))).chain(unset).collect();
    if changes.is_empty() {
        return Err("Must specify -unset or at least 1 key=value pair".into());
    }
    call.cluster.apply_node_meta(id, &changes).or_refused("Error applying dynamic node metadata")
}

fn read_meta(call: &mut Call) -> Done {
    let id = meta_target(call)?;
    let machine = call.cluster.reach_client(id).or_refused("Error reading dynamic node metadata")?;
    let node = machine.node.as_ref().unwrap_or(&call.state().node(id).node);
    if call.wants_json() {
        return call.finish(json(BTreeMap::from([("Meta", &node.meta)])));
    }
    call.finish(format!("All Meta\n{}", text::pairs(node.meta.iter().map(|(key, value)| row![key, value]))))
}

fn listing<'a>(
    call: &Call,
    nodes: impl Iterator<Item = &'a sandtable_model::state::NodeEntry>,
    names_pool: bool,
) -> String {
    if call.wants_json() {
        return crate::call::json_list(nodes.map(|entry| api::node_stub(entry, false)));
    }
    let is_shown = [
        true,
        names_pool,
        true,
        true,
        true,
        call.is_verbose(),
        call.is_verbose(),
        true,
        true,
        true,
        call.flags.is_on("allocs"),
    ];
    let header = row![
        "ID",
        "Node Pool",
        "DC",
        "Name",
        "Class",
        "Address",
        "Version",
        "Drain",
        "Eligibility",
        "Status",
        "Running Allocs"
    ];
    let rows = nodes.map(|entry| {
        let (node, running) = (&entry.node, status::running_allocs(call, entry).count());
        let (address, version) = (
            node.attributes.get("unique.network.ip-address").unwrap_or(""),
            node.attributes.get("nomad.version").unwrap_or(""),
        );
        let (id, is_draining) = (call.shorten(&node.id), entry.drain.is_some());
        row![
            id,
            node.pool,
            node.datacenter,
            node.name,
            node.class,
            address,
            version,
            is_draining,
            entry.eligibility(),
            entry.status,
            running
        ]
    });
    let rows: Vec<_> = [header].into_iter().chain(rows).map(|row| text::only(row, &is_shown)).collect();
    if rows.len() == 1 { "No nodes registered".to_owned() } else { text::table(rows) }
}
