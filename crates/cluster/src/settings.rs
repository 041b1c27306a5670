//! Namespaces, node pools and the scheduler's configuration.

use sandtable_model::job::{Job, JobStatus};
use sandtable_model::spec::{Namespace, NodePool};
use sandtable_model::{Algorithm, Quirk, SchedulerConfig};

use crate::{Cluster, Refusal};

fn is_valid_name(name: &str, punctuation: &str) -> bool {
    (1..=128).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The algorithm that a request names.
pub fn scheduler_algorithm(name: &str) -> Result<Algorithm, Refusal> {
    match name {
        "" | "binpack" => Ok(Algorithm::Binpack),
        "spread" => Ok(Algorithm::Spread),
        other => Err(Refusal::bad_request(format!("invalid scheduler algorithm: {other}"))),
    }
}

impl Cluster {
    fn has_unfinished_job(&self, is_inside: impl Fn(&Job) -> bool) -> bool {
        self.state.jobs().any(|(_, job)| job.status != JobStatus::Dead && is_inside(job))
    }

    pub fn put_namespace(&mut self, namespace: Namespace) -> Result<(), Refusal> {
        let name = &namespace.name;
        if !is_valid_name(name, "-") {
            let cause =
                format!("1 error occurred:\n\t* invalid name {name:?}. Must match regex ^[a-zA-Z0-9-]{{1,128}}$\n\n");
            return Err(Refusal::failed(format!("Invalid namespace {name:?}: {cause}")));
        }
        self.state.begin("NamespaceUpserted");
        self.state.put_namespace(namespace);
        Ok(())
    }

    pub fn delete_namespace(&mut self, name: &str) -> Result<(), Refusal> {
        if name == "default" {
            return Err(Refusal::failed("can not delete default namespace"));
        }
        if !self.state.namespaces().contains_key(name) {
            return Err(Refusal::failed("namespace not found"));
        }
        if self.variables().keys().any(|(namespace, _)| namespace == name) {
            return Err(Refusal::failed(format!("namespace {name:?} has variables")));
        }
        if self.has_unfinished_job(|job| job.namespace == name) {
            Refusal::unless_empty(vec![format!(
                "namespace {name:?} has non-terminal jobs in regions: [{}]",
                self.server.region
            )])?;
        }
        self.state.begin("NamespaceDeleted");
        self.state.remove_namespace(name);
        Ok(())
    }

    pub fn put_node_pool(&mut self, pool: NodePool) -> Result<(), Refusal> {
        let name = &pool.name;
        let invalid = |cause: &str| {
            Err(Refusal::bad_request(format!("invalid node pool {name:?}: 1 error occurred:\n\t* {cause}\n\n")))
        };
        if self.state.release.has(Quirk::NoNodePools) {
            self.met.entry(Quirk::NoNodePools).or_insert(None);
            return Err(Refusal::not_found(format!("Nomad {} has no node pools", self.state.release)));
        }
        if !is_valid_name(name, "-_") {
            return invalid(&format!("invalid name {name:?}, must match regex ^[a-zA-Z0-9-_]{{1,128}}$"));
        }
        if pool.has_scheduler_config {
            return invalid("Node Pools Governance is unlicensed.");
        }
        if name == "all" || name == "default" {
            return Err(Refusal::bad_request(format!("modifying node pool {name:?} is not allowed")));
        }
        self.state.begin("NodePoolUpserted");
        self.state.put_node_pool(pool);
        Ok(())
    }

    pub fn delete_node_pool(&mut self, name: &str) -> Result<(), Refusal> {
        if !self.state.node_pools().contains_key(name) {
            return Err(Refusal::failed(format!("node pool {name} not found")));
        }
        let jobs = self.has_unfinished_job(|job| job.node_pool == name).then_some("non-terminal jobs");
        let nodes = self.state.nodes().any(|entry| entry.node.pool == name).then_some("nodes");
        let region = &self.server.region;
        Refusal::unless_empty(
            jobs.into_iter()
                .chain(nodes)
                .map(|what| format!("node pool {name:?} has {what} in regions: [{region}]"))
                .collect(),
        )?;
        if name == "all" || name == "default" {
            return Err(Refusal::failed(format!("deleting node pool {name:?} is not allowed")));
        }
        self.state.begin("NodePoolDeleted");
        self.state.remove_node_pool(name);
        Ok(())
    }

    /// It wakes no blocked evaluation.
    pub fn set_scheduler_config(&mut self, config: SchedulerConfig) {
        self.state.begin("SchedulerConfigUpdated");
        self.state.set_scheduler_config(config);
        self.run_evals();
    }
}
