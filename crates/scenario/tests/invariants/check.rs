//! What must hold of the state after every event. Each is worked out anew from the allocations.

use std::collections::BTreeSet;

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::job::JobStatus;
use sandtable_model::node::Amount;
use sandtable_model::state::{JobEntry, NodeEntry};
use sandtable_model::{Quirk, State};

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

pub fn invariants(state: &State) -> Result<(), String> {
    state.nodes().try_for_each(|entry| node(state, entry))?;
    state.jobs().try_for_each(|(entry, _)| job(state, entry))?;
    indexes(state)?;
    state.allocs().iter().filter(|alloc| !alloc.is_terminal()).try_for_each(|alloc| constraints(state, alloc))
}

fn indexes(state: &State) -> Result<(), String> {
    let (terminal, live): (Vec<&Alloc>, Vec<&Alloc>) = state.allocs().iter().partition(|alloc| alloc.is_terminal());
    require!(terminal.iter().map(|alloc| &alloc.id).eq(state.terminal_allocs()), "the wrong allocations are terminal");
    let named: BTreeSet<_> = live.iter().map(|alloc| alloc.eval).collect();
    let spent = state.evals().iter().map(|eval| &eval.id).filter(|id| !named.contains(id));
    require!(spent.eq(state.spent_evals()), "the wrong evaluations are spent");
    for (number, each) in state.pool_datacenters().iter().enumerate() {
        let ready = state.nodes().filter(|entry| entry.is_ready() && entry.node.datacenter == each.datacenter);
        require!(ready.map(|entry| &entry.id).eq(state.ready_in(number as u32)), "the wrong nodes are ready");
    }
    Ok(())
}

fn total<'a>(allocs: impl Iterator<Item = &'a Alloc>) -> Amount {
    allocs.fold(Amount::default(), |sum, alloc| sum + alloc.resources.demand)
}

fn node(state: &State, entry: &NodeEntry) -> Result<(), String> {
    let name = &entry.node.name;
    let here = state.allocs().iter().filter(|alloc| alloc.node == entry.id);
    require!(here.clone().map(|alloc| alloc.id).eq(entry.allocs.iter().copied()), "{name} lists the wrong allocations");
    let occupants = here.filter(|alloc| !alloc.is_finished());
    require!(total(occupants.clone()) == entry.usage.amount, "the usage of {name} is not its occupants'");
    require!(occupants.clone().count() == entry.usage.occupants as usize, "{name} miscounts its occupants");
    let ports: usize = occupants.clone().map(|alloc| alloc.resources.ports.len()).sum();
    require!(ports == entry.usage.ports.len(), "{name} miscounts its ports");

    // Nomad hands out the room of an allocation in the same plan that stops it, so only those meant to run are added up.
    let wanted = occupants.filter(|alloc| !alloc.is_stopped());
    require!(entry.capacity.covers(total(wanted.clone())), "{name} is oversubscribed");
    let (mut ports, mut cores, mut devices) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for port in wanted.clone().flat_map(|alloc| &alloc.resources.ports) {
        require!(ports.insert((port.address, port.value)), "{name} gives {}:{} twice", port.address, port.value);
        require!(!entry.node.reserved_ports.contains(port.value), "{name} gives the reserved port {}", port.value);
    }
    for task in wanted.flat_map(|alloc| alloc.resources.tasks.iter()) {
        require!(task.cores.iter().all(|core| cores.insert(core)), "{name} gives a core twice");
        require!(
            task.devices.iter().flat_map(|grant| &grant.ids).all(|id| devices.insert(id)),
            "{name} gives a device twice"
        );
    }
    Ok(())
}

fn job(state: &State, entry: &JobEntry) -> Result<(), String> {
    let name = &entry.name;
    let allocs = state.allocs().iter().filter(|alloc| alloc.job_id == entry.id);
    let live = allocs.clone().filter(|alloc| !alloc.is_terminal()).count();
    require!(live == entry.live_allocs as usize, "{name} miscounts its live allocations");
    require!(
        live == 0 || entry.versions[0].status == JobStatus::Running || entry.versions[0].stop,
        "{name} has live allocations and is not running"
    );
    for (slot, group) in entry.groups.iter().enumerate() {
        let count = |status| {
            allocs.clone().filter(|alloc| alloc.slot as usize == slot && alloc.client == status).count() as u32
        };
        let (summary, now) =
            (group.summary, [ClientStatus::Pending, ClientStatus::Running, ClientStatus::Unknown].map(count));
        require!(
            [summary.starting, summary.running, summary.unknown] == now,
            "the summary of {name}.{} is off",
            group.name
        );
        let judged = allocs.clone().filter(|it| it.slot as usize == slot && it.is_staying() && it.health.is_some());
        require!(judged.count() == group.judged as usize, "{name}.{} miscounts its verdicts", group.name);
        require!(
            summary.complete >= count(ClientStatus::Complete) && summary.failed >= count(ClientStatus::Failed),
            "{name} forgot an end"
        );
    }
    require!(
        state.deployments_of(entry.id).filter(|deployment| deployment.is_active()).count() <= 1,
        "{name} has two active deployments"
    );
    // As on Nomad, an allocation that joins before its group is listed is never counted, which takes a second group.
    if entry.groups.len() > 1 {
        return Ok(());
    }
    for deployment in state.deployments_of(entry.id) {
        for group in &deployment.groups {
            // Allocations leave a deployment when they are collected or updated in place, and its counters stay.
            let members =
                allocs.clone().filter(|alloc| alloc.deployment == Some(deployment.id) && alloc.slot == group.slot);
            let judged = |verdict| members.clone().filter(|alloc| alloc.is_healthy() == Some(verdict)).count() as u32;
            let agrees = group.placed >= members.clone().count() as u32
                && group.healthy >= judged(true)
                && group.unhealthy >= judged(false);
            // A system allocation's verdict can be dropped and then counted again.
            let may_count_twice = entry.versions.iter().any(|job| job.kind.is_per_node());
            require!(
                agrees && (may_count_twice || group.healthy + group.unhealthy <= group.placed),
                "the deployment of {name}.{} miscounts",
                group.name
            );
        }
    }
    Ok(())
}

/// The constraints that the generator writes, as the allocation's own version has them.
fn constraints(state: &State, alloc: &Alloc) -> Result<(), String> {
    let (name, node, group) = (alloc.name(), &state.node(alloc.node).node, alloc.group());
    require!(alloc.stop_reason == StopReason::Unstated, "{name} runs with a reason to stop");
    let may_stray = group.ephemeral_disk.sticky && state.release.has(Quirk::StickyDiskOtherPool);
    require!(
        may_stray || alloc.job.datacenters.iter().any(|it| it == "*" || *it == node.datacenter),
        "{name} is outside its datacenters"
    );
    require!(
        group.volumes.values().all(|request| node.host_volumes.contains_key(&request.source)),
        "{name} lacks its volume"
    );
    let siblings = state.allocs_of(alloc.job_id).filter(|other| {
        other.slot == alloc.slot && other.job.job_modify_index == alloc.job.job_modify_index && !other.is_terminal()
    });
    for constraint in &group.constraints {
        let on_node = siblings.clone().filter(|other| other.node == alloc.node).count();
        let on_rack =
            siblings.clone().filter(|other| state.node(other.node).node.meta["rack"] == node.meta["rack"]).count();
        let holds = match constraint.operand.as_str() {
            "!=" => node.meta["rack"] != constraint.r_target,
            "distinct_hosts" => on_node == 1,
            "distinct_property" => on_rack <= 2,
            _ => true,
        };
        require!(holds, "{name} breaks its constraint {constraint}");
    }
    Ok(())
}
