//! Machines, the allocations on them, and the groups that those belong to.

use std::collections::BTreeMap;

use sandtable_advice::diagnose::health;
use sandtable_advice::site::group_name;
use sandtable_advice::tally::{amount, groups};
use sandtable_cluster::Machine;
use sandtable_model::alloc::{Alloc, TaskGrant};
use sandtable_model::job::Service;
use sandtable_model::node::Amount;
use sandtable_model::state::NodeEntry;
use sandtable_scenario::Run;
use sandtable_scenario::steps::quote;

use super::{
    Action, AllocDetail, AllocSummary, Datacenter, Mark, Meter, NodeDetail, NodeSummary, Picture, Replacement,
    ServiceDetail, TaskDetail,
};

pub fn picture(run: &Run) -> Picture {
    let mut datacenters: BTreeMap<String, Vec<NodeSummary>> = BTreeMap::new();
    for machine in run.cluster.machines() {
        datacenters.entry(datacenter(run, machine)).or_default().push(node_summary(run, machine));
    }
    let datacenters = datacenters.into_iter().map(|(name, nodes)| Datacenter { name, nodes }).collect();
    Picture { time_ms: run.now_ms(), datacenters, groups: groups(run) }
}

fn entry<'a>(run: &'a Run, machine: &Machine) -> Option<&'a NodeEntry> {
    machine.node_id.map(|id| run.cluster.state().node(id))
}

fn datacenter(run: &Run, machine: &Machine) -> String {
    let declared = || run.setup.layout.machine_of(&machine.name)?.host.datacenter.as_deref();
    let configured = || run.config_of_machine(&machine.name)?.datacenter();
    machine
        .node
        .as_ref()
        .map(|node| node.datacenter.as_str())
        .or_else(declared)
        .or_else(configured)
        .unwrap_or("dc1")
        .to_owned()
}

fn has_failed(run: &Run, machine: &Machine) -> bool {
    let was_tried = || run.setup.layout.machine_of(&machine.name).is_none_or(|it| it.started || run.was_started(it));
    machine.startup_error.is_some() && was_tried()
}

fn node_summary(run: &Run, machine: &Machine) -> NodeSummary {
    let (state, entry) = (run.cluster.state(), entry(run, machine));
    let meter = |of: fn(Amount) -> i64| Meter {
        used: entry.map_or(0, |entry| amount(of(entry.usage.amount))),
        capacity: entry.map_or(0, |entry| amount(of(entry.capacity))),
    };
    let held = entry.into_iter().flat_map(|entry| state.allocs_on(entry.id)).filter(|alloc| state.occupies(alloc));
    let absent = || if has_failed(run, machine) { "failed to start" } else { "not started" }.to_owned();
    NodeSummary {
        name: machine.name.to_string(),
        status: entry.map_or_else(absent, |entry| entry.status.to_string()),
        eligible: entry.is_some_and(|entry| entry.is_eligible),
        draining: entry.is_some_and(|entry| entry.drain.is_some()),
        powered: machine.is_on,
        partitioned: machine.is_partitioned,
        pool: entry.map(|entry| entry.node.pool.clone()).unwrap_or_default(),
        cpu: meter(|it| it.cpu),
        memory: meter(|it| it.memory),
        disk: meter(|it| it.disk),
        allocations: held.map(|alloc| alloc_summary(run, alloc)).collect(),
    }
}

fn alloc_summary(run: &Run, alloc: &Alloc) -> AllocSummary {
    AllocSummary {
        id: run.cluster.state().uuid(alloc.id).to_string(),
        name: alloc.name(),
        group: group_name(&alloc.job, &alloc.group().name),
        version: alloc.job.version,
        desired: alloc.desired.to_string(),
        status: alloc.client.to_string(),
        healthy: alloc.is_healthy(),
        canary: alloc.canary,
        cpu: amount(alloc.resources.demand.cpu),
        memory: amount(alloc.resources.demand.memory),
    }
}

/// By the name of its machine or of its node.
pub fn node(run: &Run, name: &str) -> Option<NodeDetail> {
    let by_node = || run.cluster.machines().find(|it| entry(run, it).is_some_and(|entry| entry.node.name == name));
    let machine = run.cluster.machine(name).or_else(by_node)?;
    let entry = entry(run, machine);
    let (node, summary) = (entry.map(|entry| &*entry.node), node_summary(run, machine));
    let nodes = || node.into_iter();
    let addresses = nodes().flat_map(|node| &node.networks).flat_map(|network| {
        network.addresses.iter().map(|it| format!("{}: {} ({})", it.alias, it.address, network.device))
    });
    let statics = nodes().flat_map(|node| &node.host_volumes);
    let statics =
        statics.map(|(name, it)| format!("{name}: {}{}", it.path, if it.read_only { " (read-only)" } else { "" }));
    let dynamics = entry.into_iter().flat_map(|entry| entry.volumes.keys()).map(|name| format!("{name}: dynamic"));
    let devices = nodes().flat_map(|node| node.devices.iter());
    let owned = |(key, value): (&String, &String)| (key.clone(), value.clone());
    Some(NodeDetail {
        id: node.map(|node| node.id.clone()),
        datacenter: datacenter(run, machine),
        class: node.map(|node| node.class.clone()).unwrap_or_default(),
        startup_error: machine.startup_error.as_deref().map(str::to_owned),
        drivers: nodes()
            .flat_map(|node| node.drivers.iter())
            .filter(|(_, it)| it.detected)
            .map(|it| it.0.clone())
            .collect(),
        networks: addresses.collect(),
        volumes: statics.chain(dynamics).collect(),
        devices: devices.map(|it| format!("{}/{}/{}: {}", it.vendor, it.kind, it.model, it.instances.len())).collect(),
        meta: nodes().flat_map(|node| node.meta.iter()).map(owned).collect(),
        attributes: nodes().flat_map(|node| node.attributes.iter()).map(owned).collect(),
        actions: if machine.startup_error.is_some() { Vec::new() } else { actions(&summary) },
        place: run.setup.layout.machine_of(&machine.name).map(|it| it.place.clone()).filter(|it| !it.file.is_empty()),
        summary,
    })
}

pub fn allocation(run: &Run, id: &str) -> Option<AllocDetail> {
    let state = run.cluster.state();
    let [alloc] = state.find(state.allocs(), id)[..] else { return None };
    let group = alloc.group();
    let task = |(position, grant): (usize, &TaskGrant)| {
        let reported = alloc.tasks.get(position).cloned().unwrap_or_default();
        let mark = |event: &sandtable_model::task_state::TaskEvent| Mark {
            time_ms: run.millis(event.at),
            kind: event.kind.name().to_owned(),
            text: event.kind.message().into_owned(),
        };
        TaskDetail {
            name: grant.name.clone(),
            driver: group.task(&grant.name).map(|task| task.driver.clone()).unwrap_or_default(),
            lifecycle: [
                grant.hook.map_or("main", |hook| hook.as_str()),
                if grant.is_sidecar { " sidecar" } else { "" },
            ]
            .concat(),
            state: reported.phase.to_string(),
            failed: reported.failed,
            restarts: reported.restarts.into(),
            cpu: amount(grant.cpu),
            memory: amount(grant.memory_mb),
            events: reported.events.iter().map(mark).collect(),
        }
    };
    let service = |service: &Service| ServiceDetail {
        name: service.name.clone(),
        provider: service.provider.clone(),
        tags: service.tags.clone(),
        canary_tags: service.canary_tags.clone(),
        uses_canary_tags: alloc.canary && !service.canary_tags.is_empty(),
    };
    let preemptor = alloc.disruptions().preempted_by.map(|id| format!(" {}", state.uuid(id)));
    Some(AllocDetail {
        summary: alloc_summary(run, alloc),
        node: run.machine_name(alloc.node),
        description: format!("{}{}", alloc.stop_reason, preemptor.unwrap_or_default()),
        replacement: state
            .allocs_of(alloc.job_id)
            .rfind(|it| it.previous == Some(alloc.id))
            .map(|it| Replacement { id: state.uuid(it.id).to_string(), node: run.machine_name(it.node) }),
        health_reason: health::reason(alloc).map(|(text, _)| text),
        ports: alloc
            .resources
            .ports
            .iter()
            .map(|it| format!("{}: {}", it.label, std::net::SocketAddr::new(it.address, it.value)))
            .collect(),
        tasks: alloc.resources.tasks.iter().enumerate().map(task).collect(),
        services: group
            .services
            .iter()
            .chain(group.tasks.iter().flat_map(|task| &task.services))
            .map(service)
            .collect(),
    })
}

/// Each is followed by enough time for the servers to notice and to act.
fn actions(node: &NodeSummary) -> Vec<Action> {
    let is_up = node.powered && !node.partitioned;
    let actions = [
        (is_up && node.eligible, "Drain", "nomad node drain -enable -yes", "settle"),
        (is_up && node.draining, "Cancel drain", "nomad node drain -disable", "settle"),
        (is_up && !node.eligible && !node.draining, "Make eligible", "nomad node eligibility -enable", "settle"),
        (node.powered, "Stop", "stop", "sleep 1m"),
        (!node.powered, "Start", "start", "sleep 30s"),
        (is_up, "Partition", "partition", "sleep 1m"),
        (node.powered && node.partitioned, "Heal", "heal", "sleep 30s"),
    ];
    let action = |(_, label, step, wait): (bool, &str, &str, &str)| Action {
        label: label.to_owned(),
        steps: format!("{step} {}\n{wait}\n", quote(&node.name)),
    };
    actions.into_iter().filter(|(applies, ..)| *applies).map(action).collect()
}
