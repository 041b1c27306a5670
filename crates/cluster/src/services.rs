//! The services that running allocations have registered.

use std::net::IpAddr;

use sandtable_model::AllocId;
use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::job::Service;
use sandtable_model::task_state::TaskPhase;

use crate::Cluster;

#[derive(Clone, Debug)]
pub struct Registration {
    pub alloc: AllocId,
    pub namespace: String,
    pub name: String,
    /// Empty for a group's service.
    pub task: String,
    pub port_label: String,
    /// In Nomad's own registry, rather than Consul's.
    pub is_nomad: bool,
    /// A canary has its `canary_tags`, if there are any.
    pub tags: Vec<String>,
    pub address: String,
    pub port: u16,
}

impl Cluster {
    pub fn services(&self) -> Vec<Registration> {
        self.state.allocs().iter().flat_map(|alloc| self.services_of(alloc)).collect()
    }

    pub fn services_of(&self, alloc: &Alloc) -> Vec<Registration> {
        let is_reachable = matches!(alloc.client, ClientStatus::Pending | ClientStatus::Running);
        if alloc.is_stopped() || !is_reachable || alloc.tasks.is_empty() {
            return Vec::new();
        }
        let group = alloc.group();
        let running = alloc.task_states().filter(|(_, state)| state.phase == TaskPhase::Running);
        let of_tasks = running
            .filter_map(|(name, _)| group.task(name))
            .filter(|task| sandtable_driver::service::register_task(group, task).is_ok())
            .flat_map(|task| task.services.iter().map(|service| (&*task.name, service)));
        let services = group.services.iter().map(|service| ("", service)).chain(of_tasks);
        services.map(|(task, service)| self.registration(alloc, task, service)).collect()
    }

    fn registration(&self, alloc: &Alloc, task: &str, service: &Service) -> Registration {
        let port = alloc.resources.ports.iter().find(|port| *port.label == service.port_label);
        let default = || {
            self.state
                .node(alloc.node)
                .node
                .addresses()
                .find(|address| address.alias == "default")
                .map(|found| found.address)
        };
        let address: Option<IpAddr> =
            if service.port_label.is_empty() { None } else { port.map(|port| port.address).or_else(default) };
        Registration {
            alloc: alloc.id,
            namespace: alloc.job.namespace.clone(),
            name: self.interpolated(alloc, task, &service.name),
            task: task.to_owned(),
            port_label: service.port_label.clone(),
            is_nomad: service.is_nomad(),
            tags: if alloc.canary && !service.canary_tags.is_empty() { &service.canary_tags } else { &service.tags }
                .iter()
                .map(|tag| self.interpolated(alloc, task, tag))
                .collect(),
            address: match address {
                Some(address) if service.address.is_empty() => address.to_string(),
                _ => self.interpolated(alloc, task, &service.address),
            },
            port: port.map_or_else(|| service.port_label.parse().unwrap_or(0), |port| port.value),
        }
    }
}
