//! The instances of each service, as templates see them. It is kept only once some task has a template.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sandtable_model::AllocId;
use sandtable_model::alloc::ClientStatus;
use sandtable_template::{Instance, Query};

use crate::Cluster;

/// A namespace of Nomad's, or `None` for Consul, and a service's name.
type Name = (Option<String>, String);

#[derive(Clone, Debug, Default)]
pub(super) struct Directory {
    is_kept: bool,
    /// A name stays once an allocation has had it, which tells a service that is down from one that is not ours.
    services: Arc<BTreeMap<Name, BTreeMap<AllocId, Vec<Instance>>>>,
    names: Arc<BTreeMap<AllocId, BTreeSet<Name>>>,
}

impl Directory {
    pub fn instances(&self, namespace: Option<&str>, name: &str, tag: &Option<String>) -> Option<Vec<Instance>> {
        let all = self.services.get(&(namespace.map(str::to_owned), name.to_owned()))?.values().flatten();
        Some(all.filter(|it| tag.as_ref().is_none_or(|tag| it.tags.contains(tag))).cloned().collect())
    }

    pub fn all(&self, namespace: Option<&str>) -> Vec<Instance> {
        let services = self.services.iter().filter(|((own, _), _)| own.as_deref() == namespace);
        services.flat_map(|(_, instances)| instances.values().flatten().cloned()).collect()
    }
}

impl Cluster {
    /// Takes in a change to an allocation, and tells the templates that name its services.
    pub(crate) fn follow_services(&mut self, id: AllocId) {
        if self.stores.directory.is_kept {
            return self.enter_services(id);
        }
        let Some(alloc) = self.state.allocs().get(id) else { return };
        if alloc.group().tasks.iter().any(|task| task.templates.as_array().is_some_and(|all| !all.is_empty())) {
            self.stores.directory.is_kept = true;
            for id in self.state.allocs().iter().map(|alloc| alloc.id).collect::<Vec<_>>() {
                self.enter_services(id);
            }
        }
    }

    fn enter_services(&mut self, id: AllocId) {
        let mut present = self.instances_of(id);
        let directory = &mut self.stores.directory;
        let names: BTreeSet<Name> = present.keys().cloned().collect();
        for name in directory.names.get(&id).into_iter().flatten() {
            present.entry(name.clone()).or_default();
        }
        present.retain(|name, instances| {
            directory.services.get(name).is_none_or(|known| known.get(&id).map_or(&[][..], Vec::as_slice) != instances)
        });
        if present.is_empty() {
            return;
        }
        let changed: BTreeSet<String> = present.keys().map(|(_, name)| name.clone()).collect();
        for (name, instances) in present {
            let known = Arc::make_mut(&mut directory.services).entry(name).or_default();
            if instances.is_empty() {
                known.remove(&id)
            } else {
                known.insert(id, instances)
            };
        }
        let all_names = Arc::make_mut(&mut directory.names);
        if names.is_empty() {
            all_names.remove(&id)
        } else {
            all_names.insert(id, names)
        };
        self.stir(|query| match query {
            Query::NomadService { name, .. } | Query::ConsulService { name, .. } => changed.contains(name),
            Query::NomadServices | Query::ConsulServices => true,
            _ => false,
        });
    }

    fn instances_of(&self, id: AllocId) -> BTreeMap<Name, Vec<Instance>> {
        let mut present: BTreeMap<Name, Vec<Instance>> = BTreeMap::new();
        let Some(alloc) = self.state.allocs().get(id) else { return present };
        let (node, alloc_id) = (&self.state.node(alloc.node).node, self.state.uuid(id));
        for service in self.services_of(alloc) {
            let namespace = if service.is_nomad { Some(service.namespace.clone()) } else { None };
            let instances = present.entry((namespace, service.name.clone())).or_default();
            // Consul lists only those that pass their checks, which none does before it runs.
            if !service.is_nomad && alloc.client != ClientStatus::Running {
                continue;
            }
            let owner = if service.task.is_empty() { format!("group-{}", alloc.group().name) } else { service.task };
            instances.push(Instance {
                id: format!("_nomad-task-{alloc_id}-{owner}-{}-{}", service.name, service.port_label),
                node: if service.is_nomad { node.id.to_string() } else { node.name.to_string() },
                name: service.name,
                address: service.address,
                port: service.port,
                datacenter: node.datacenter.clone(),
                tags: service.tags,
                job: alloc.job.id.clone(),
                alloc: alloc_id.to_string(),
            });
        }
        present
    }
}
