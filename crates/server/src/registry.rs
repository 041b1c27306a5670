//! Nomad's own service registry: what each allocation has registered, and when.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_cluster::Cluster;
use sandtable_model::AllocId;
use sandtable_model::alloc::Alloc;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Service {
    #[serde(rename = "ID")]
    pub id: String,
    pub service_name: String,
    pub namespace: String,
    #[serde(rename = "NodeID")]
    node_id: String,
    datacenter: String,
    #[serde(rename = "JobID")]
    pub job_id: String,
    #[serde(rename = "AllocID")]
    alloc_id: String,
    pub tags: Vec<String>,
    address: String,
    port: u16,
    create_index: u64,
    modify_index: u64,
}

#[derive(Default)]
pub(crate) struct Registry(BTreeMap<AllocId, Vec<Arc<Service>>>);

impl Registry {
    pub fn all(&self) -> impl Iterator<Item = &Service> {
        self.0.values().flatten().map(|service| &**service)
    }

    pub fn of(&self, alloc: AllocId) -> impl Iterator<Item = &Service> {
        self.0.get(&alloc).into_iter().flatten().map(|service| &**service)
    }

    /// Follows a change to an allocation. Returns what has changed, each with whether it is now registered.
    pub fn follow(&mut self, cluster: &Cluster, id: AllocId, index: u64) -> Vec<(Arc<Service>, bool)> {
        let mut old = self.0.remove(&id).unwrap_or_default();
        let (mut kept, mut changed) = (Vec::new(), Vec::new());
        for mut service in cluster.state().allocs().get(id).into_iter().flat_map(|it| services(cluster, it, index)) {
            let known = old.iter().position(|known| known.id == service.id).map(|position| old.remove(position));
            if let Some(known) = &known {
                (service.create_index, service.modify_index) = (known.create_index, known.modify_index);
            }
            kept.push(known.filter(|known| **known == service).unwrap_or_else(|| {
                let service = Arc::new(Service { modify_index: index, ..service });
                changed.push((service.clone(), true));
                service
            }));
        }
        if !kept.is_empty() {
            self.0.insert(id, kept);
        }
        changed.extend(old.into_iter().map(|service| (service, false)));
        changed
    }

    pub fn remove(&mut self, id: &str) -> Option<Arc<Service>> {
        self.0.values_mut().find_map(|own| own.iter().position(|service| service.id == id).map(|at| own.remove(at)))
    }
}

fn services<'a>(cluster: &'a Cluster, alloc: &'a Alloc, index: u64) -> impl Iterator<Item = Service> + 'a {
    cluster.services_of(alloc).into_iter().filter(|registration| registration.is_nomad).map(move |registration| {
        let (node, alloc_id) = (&cluster.state().node(alloc.node).node, cluster.state().uuid(alloc.id).to_string());
        let owner = match registration.task.as_str() {
            "" => format!("group-{}", alloc.group().name),
            task => task.to_owned(),
        };
        Service {
            id: format!("_nomad-task-{alloc_id}-{owner}-{}-{}", registration.name, registration.port_label),
            service_name: registration.name,
            namespace: registration.namespace,
            node_id: node.id.clone(),
            datacenter: node.datacenter.clone(),
            job_id: alloc.job.id.clone(),
            alloc_id,
            tags: registration.tags,
            address: registration.address,
            port: registration.port,
            create_index: index,
            modify_index: index,
        }
    })
}
