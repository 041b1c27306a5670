//! What templates read: Nomad's variables, the registered services, and what the scenario says of Consul and Vault.

mod directory;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sandtable_model::AllocId;
use sandtable_model::job::{Job, Meta};
use sandtable_template::{Answer, Query};

pub use self::variables::Variable;
use crate::Cluster;
use crate::acl::{Access, Enforcement};
use crate::client::Rendered;

/// Each is `None` unless it is described.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outside {
    pub consul: Option<Consul>,
    /// The items of each secret, by its path.
    pub vault: Option<BTreeMap<String, Meta>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Consul {
    pub keys: Meta,
    /// Those that something other than these jobs registers.
    pub services: BTreeSet<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stores {
    pub access: Arc<Access>,
    outside: Arc<Outside>,
    /// By namespace and path.
    variables: Arc<BTreeMap<(String, String), Variable>>,
    are_variables_described: bool,
    directory: directory::Directory,
    /// The allocations that have made each query.
    readers: Arc<BTreeMap<Query, BTreeSet<AllocId>>>,
    /// Those whose clients were out of touch when an answer changed.
    behind: BTreeSet<AllocId>,
    /// What became of the templates of each task, by its allocation and its name.
    pub rendered: Arc<BTreeMap<(AllocId, String), Arc<Rendered>>>,
}

/// A task, as its workload identity names it: its job, its group's name and its own.
pub(crate) type Reader<'a> = (&'a Job, &'a str, &'a str);

impl Stores {
    pub fn note_reader(&mut self, query: &Query, alloc: AllocId) {
        if !self.readers.get(query).is_some_and(|readers| readers.contains(&alloc)) {
            Arc::make_mut(&mut self.readers).entry(query.clone()).or_default().insert(alloc);
        }
    }

    pub fn answer(&self, query: &Query, reader: Reader) -> Answer {
        let lets = |namespace: &str, path: &str, capability: &str| {
            self.access.enforcement != Enforcement::On || self.access.lets(reader, namespace, path, capability)
        };
        let found = |items: &Meta| if items.is_empty() { Answer::Assumed } else { Answer::Items(items.clone()) };
        let listing = |items: Meta| if items.is_empty() { Answer::Missing } else { Answer::Items(items) };
        match (query, &self.outside.consul, &self.outside.vault) {
            (Query::Variable { path, namespace, .. }, ..) if !lets(namespace, path, "read") => Answer::Forbidden,
            (Query::Variable { .. } | Query::Variables { .. }, ..) if !self.are_variables_described => Answer::Assumed,
            (Query::Variable { path, namespace, .. }, ..) => {
                self.variables.get(&(namespace.clone(), path.clone())).map_or(Answer::Missing, |it| found(&it.items))
            }
            (Query::Variables { prefix, namespace, .. }, ..) => {
                let shown = self.variables.keys().filter(|(own, path)| {
                    own == namespace && path.starts_with(prefix) && lets(namespace, path, "list")
                });
                listing(shown.map(|(_, path)| (path.clone(), String::new())).collect())
            }
            (Query::NomadService { name, tag }, ..) => {
                Answer::Instances(self.directory.instances(Some(&reader.0.namespace), name, tag).unwrap_or_default())
            }
            (Query::NomadServices, ..) => Answer::Instances(self.directory.all(Some(&reader.0.namespace))),
            (Query::ConsulService { name, tag }, consul, _) => {
                match (self.directory.instances(None, name, tag), consul) {
                    (_, Some(consul)) if consul.services.contains(name) => Answer::Assumed,
                    (Some(instances), _) => Answer::Instances(instances),
                    (None, Some(_)) => Answer::Missing,
                    (None, None) => Answer::Assumed,
                }
            }
            (Query::ConsulServices, consul, _) => {
                let names = consul.iter().flat_map(|consul| &consul.services);
                let others =
                    names.map(|name| sandtable_template::Instance { name: name.clone(), ..Default::default() });
                Answer::Instances(self.directory.all(None).into_iter().chain(others).collect())
            }
            (Query::Key { path, .. }, Some(consul), _) => {
                consul.keys.get(path).cloned().map_or(Answer::Missing, Answer::Text)
            }
            (Query::Keys { prefix, .. }, Some(consul), _) => {
                let folder = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
                listing(consul.keys.clone().into_iter().filter(|(path, _)| path.starts_with(&folder)).collect())
            }
            (Query::Secret(path), _, Some(secrets)) => {
                // For version 2 of the engine, `data` may be left out after the mount.
                let with_data = || secrets.get(&path.replacen('/', "/data/", 1));
                let without_data = || secrets.get(&path.replacen("/data/", "/", 1));
                secrets.get(path).or_else(with_data).or_else(without_data).map_or(Answer::Missing, found)
            }
            _ => Answer::Assumed,
        }
    }
}

impl Cluster {
    pub fn outside(&self) -> &Outside {
        &self.stores.outside
    }

    pub fn describe_outside(&mut self, outside: Outside) {
        if *self.outside() != outside {
            self.stores.outside = Arc::new(outside);
            self.stir(|query| query.is_of_consul() || query.is_of_vault());
        }
    }

    /// Tells the tasks that have made such a query that its answer may have changed.
    fn stir(&mut self, is_touched: impl Fn(&Query) -> bool) {
        let touched = self.stores.readers.iter().filter(|(query, _)| is_touched(query));
        let readers: BTreeSet<AllocId> = touched.flat_map(|(_, readers)| readers.iter().copied()).collect();
        self.clock.charge_scan(readers.len() + self.stores.readers.len());
        let mut gone = BTreeSet::new();
        for id in readers {
            match self.runners.get(id) {
                Some(runner) if self.fleet[runner.machine].is_in_touch => self.tell_of_change(id),
                Some(_) => drop(self.stores.behind.insert(id)),
                None => drop(gone.insert(id)),
            }
        }
        if !gone.is_empty() {
            for (_, readers) in Arc::make_mut(&mut self.stores.readers).iter_mut().filter(|(it, _)| is_touched(it)) {
                readers.retain(|id| !gone.contains(id));
            }
        }
    }

    /// For an allocation whose client is in touch again.
    pub(crate) fn catch_up_with_stores(&mut self, id: AllocId) {
        if self.stores.behind.remove(&id) {
            self.tell_of_change(id);
        }
    }
}
