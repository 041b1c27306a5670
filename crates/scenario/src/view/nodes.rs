//! Machines, the allocations on them, and the groups that those belong to.

use std::collections::BTreeMap;

use sandtable_cluster::Machine;
use sandtable_model::alloc::{Alloc, ClientStatus, TaskGrant};
use sandtable_model::job::Service;
use sandtable_model::node::Amount;
use sandtable_model::state::NodeEntry;

use super::{
    Action, AllocDetail, AllocSummary, Datacenter, GroupSummary, Mark, Meter, NodeDetail, NodeSummary, Picture,
};
use super::{Replacement, ServiceDetail, TaskDetail};
use crate::Session;
use crate::diagnose::{Site, group_name, health};
use crate::steps::quote;

impl Session {
    pub fn picture(&self) -> Picture {
        let mut datacenters: BTreeMap<String, Vec<NodeSummary>> = BTreeMap::new();
        for machine in self.cluster.machines() {
            datacenters.entry(self.datacenter(machine)).or_default().push(self.node_summary(machine));
        }
        let datacenters = datacenters.into_iter().map(|(name, nodes)| Datacenter { name, nodes }).collect();
        Picture { time_ms: self.now_ms(), datacenters, groups: self.groups() }
    }

    /// Every group of every job that is scheduled itself.
    pub(crate) fn groups(&self) -> Vec<GroupSummary> {
        let state = self.cluster.state();
        let unplaced: BTreeMap<_, _> = self.unplaced().map(|it| ((it.job, it.group), it.count)).collect();
        let mut live: BTreeMap<_, (u32, u32, Amount)> = BTreeMap::new();
        for alloc in state.allocs().iter().filter(|alloc| !alloc.is_terminal()) {
            let (running, healthy, size) = live.entry((alloc.job_id, alloc.slot)).or_default();
            *running += u32::from(alloc.client == ClientStatus::Running);
            *healthy += u32::from(alloc.is_healthy() == Some(true));
            *size = alloc.resources.demand;
        }
        let summary = |site: Site| {
            let asked = site.group.tasks.iter().map(|it| Amount {
                cpu: it.resources.cpu,
                memory: it.resources.memory_mb,
                disk: 0,
            });
            let asked = asked.fold(Amount::default(), |sum, one| sum + one);
            let (running, healthy, size) = live.get(&(site.id, site.slot())).copied().unwrap_or((0, 0, asked));
            let counts = &state.job_entry(site.id).groups[site.slot() as usize].summary;
            let unplaced = unplaced.get(&(site.id, site.group.name.clone())).copied().unwrap_or(0);
            let size = if unplaced > 0 { asked } else { size };
            GroupSummary {
                name: site.name(),
                namespace: site.job.namespace.clone(),
                job: site.job.id.clone(),
                job_type: site.job.kind.to_string(),
                job_status: site.job.status.to_string(),
                desired: match site.job.kind.is_per_node() {
                    _ if site.job.stop || site.job.is_parent() => 0,
                    true if site.job.kind.is_batch() => running + counts.starting + counts.complete + unplaced,
                    true => running + counts.starting + unplaced,
                    false => site.group.count,
                },
                running,
                healthy,
                complete: counts.complete,
                failed: counts.failed,
                unplaced,
                cpu: amount(size.cpu),
                memory: amount(size.memory),
                place: site.place(&site.path()),
            }
        };
        Site::all(self).map(summary).collect()
    }

    fn entry(&self, machine: &Machine) -> Option<&NodeEntry> {
        machine.node_id.map(|id| self.cluster.state().node(id))
    }

    fn datacenter(&self, machine: &Machine) -> String {
        let declared = || self.setup.layout.machine_of(&machine.name)?.host.datacenter.as_deref();
        let configured = || self.config_of_machine(&machine.name)?.datacenter();
        machine
            .node
            .as_ref()
            .map(|node| node.datacenter.as_str())
            .or_else(declared)
            .or_else(configured)
            .unwrap_or("dc1")
            .to_owned()
    }

    fn has_failed(&self, machine: &Machine) -> bool {
        let was_tried =
            || self.setup.layout.machine_of(&machine.name).is_none_or(|it| it.started || self.was_started(it));
        machine.startup_error.is_some() && was_tried()
    }

    fn node_summary(&self, machine: &Machine) -> NodeSummary {
        let (state, entry) = (self.cluster.state(), self.entry(machine));
        let meter = |of: fn(Amount) -> i64| Meter {
            used: entry.map_or(0, |entry| amount(of(entry.usage.amount))),
            capacity: entry.map_or(0, |entry| amount(of(entry.capacity))),
        };
        let held = entry.into_iter().flat_map(|entry| state.allocs_on(entry.id)).filter(|alloc| state.occupies(alloc));
        let absent = || if self.has_failed(machine) { "failed to start" } else { "not started" }.to_owned();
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
            allocations: held.map(|alloc| self.alloc_summary(alloc)).collect(),
        }
    }

    fn alloc_summary(&self, alloc: &Alloc) -> AllocSummary {
        AllocSummary {
            id: self.cluster.state().uuid(alloc.id).to_string(),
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
    pub fn node(&self, name: &str) -> Option<NodeDetail> {
        let by_node = || self.cluster.machines().find(|it| self.entry(it).is_some_and(|entry| entry.node.name == name));
        let machine = self.cluster.machine(name).or_else(by_node)?;
        let entry = self.entry(machine);
        let (node, summary) = (entry.map(|entry| &*entry.node), self.node_summary(machine));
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
            datacenter: self.datacenter(machine),
            class: node.map(|node| node.class.clone()).unwrap_or_default(),
            startup_error: machine.startup_error.as_deref().map(str::to_owned),
            drivers: nodes()
                .flat_map(|node| node.drivers.iter())
                .filter(|(_, it)| it.detected)
                .map(|it| it.0.clone())
                .collect(),
            networks: addresses.collect(),
            volumes: statics.chain(dynamics).collect(),
            devices: devices
                .map(|it| format!("{}/{}/{}: {}", it.vendor, it.kind, it.model, it.instances.len()))
                .collect(),
            meta: nodes().flat_map(|node| node.meta.iter()).map(owned).collect(),
            attributes: nodes().flat_map(|node| node.attributes.iter()).map(owned).collect(),
            actions: if machine.startup_error.is_some() { Vec::new() } else { actions(&summary) },
            place: self
                .setup
                .layout
                .machine_of(&machine.name)
                .map(|it| it.place.clone())
                .filter(|it| !it.file.is_empty()),
            summary,
        })
    }

    pub fn allocation(&self, id: &str) -> Option<AllocDetail> {
        let state = self.cluster.state();
        let [alloc] = state.find(state.allocs(), id)[..] else { return None };
        let group = alloc.group();
        let task = |(position, grant): (usize, &TaskGrant)| {
            let reported = alloc.tasks.get(position).cloned().unwrap_or_default();
            let mark = |event: &sandtable_model::task_state::TaskEvent| Mark {
                time_ms: self.millis(event.at),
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
            summary: self.alloc_summary(alloc),
            node: self.machine_name(alloc.node),
            description: format!("{}{}", alloc.stop_reason, preemptor.unwrap_or_default()),
            replacement: state
                .allocs_of(alloc.job_id)
                .rfind(|it| it.previous == Some(alloc.id))
                .map(|it| Replacement { id: state.uuid(it.id).to_string(), node: self.machine_name(it.node) }),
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
}

fn amount(number: i64) -> u64 {
    number.max(0).cast_unsigned()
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
