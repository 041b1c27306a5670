//! Nodes as the servers see them: status, eligibility, changed descriptions and purges.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sandtable_model::eval::{Eval, Trigger};
use sandtable_model::job::JobType;
use sandtable_model::state::{NodeEntry, NodeStatus};
use sandtable_model::{Dur, EvalId, JobId, NodeId, Quirk, glob_matches};

use crate::machines::{Machine, MachineId};
use crate::timers::Timer;
use crate::{Cluster, Refusal};

/// A client sends a changed description this long after the change.
const DESCRIPTION_LATENCY: Dur = Dur::secs(6);

impl Cluster {
    pub(crate) fn listed_node(&self, node: NodeId) -> Result<&NodeEntry, Refusal> {
        Some(self.state.node(node)).filter(|entry| !entry.is_gone).ok_or_else(|| Refusal::not_found("node not found"))
    }

    pub(crate) fn set_node_status(&mut self, node: NodeId, status: NodeStatus, event: Option<&'static str>) {
        let now = self.now();
        self.state.begin("NodeStreamEvent");
        self.state.update_node(node, |entry| {
            entry.status = status;
            if let Some(message) = event {
                entry.record(now, "Cluster", message);
            }
        });
    }

    /// Evaluates each job that has a stake in the node. For a system job, that goes by its pool and datacenters alone.
    pub(crate) fn evaluate_node(&mut self, node: NodeId) -> Vec<EvalId> {
        let present = self.state.allocs_on(node).filter(|alloc| match alloc.job.kind {
            JobType::Service => !(alloc.is_stopped() && alloc.is_finished()),
            JobType::Batch => !alloc.is_finished(),
            JobType::System | JobType::Sysbatch => false,
        });
        let mut jobs: BTreeSet<JobId> = present.map(|alloc| alloc.job_id).collect();
        let described = &self.state.node(node).node;
        jobs.extend(self.system_jobs.iter().copied().filter(|&id| {
            self.state.job(id).is_some_and(|job| {
                (job.node_pool == "all" || job.node_pool == described.pool)
                    && job.datacenters.iter().any(|pattern| glob_matches(pattern, &described.datacenter))
            })
        }));
        let is_system = |job: &JobId| self.system_jobs.contains(job);
        let settled: BTreeSet<JobId> = self.state.allocs_on(node).map(|alloc| alloc.job_id).filter(is_system).collect();
        jobs.retain(|&job| !(settled.contains(&job) && self.meets(Quirk::SystemGoneAfterDrain, job)));
        jobs.into_iter()
            .map(|job| self.submit(Eval { node: Some(node), ..self.new_eval(job, Trigger::NodeUpdate) }))
            .collect()
    }

    /// For a node that may now take work which it could not before.
    pub(crate) fn offer_node(&mut self, node: NodeId) -> Vec<EvalId> {
        self.unblock(node);
        self.evaluate_node(node)
    }

    /// Evaluates the jobs on a node, as `node/ID/evaluate` does.
    pub fn reevaluate_node(&mut self, node: NodeId) -> Result<Vec<EvalId>, Refusal> {
        self.listed_node(node)?;
        self.state.begin("EvaluationUpdated");
        let evals = self.evaluate_node(node);
        self.run_evals();
        Ok(evals)
    }

    pub fn set_eligibility(&mut self, node: NodeId, is_eligible: bool) -> Result<Vec<EvalId>, Refusal> {
        let (now, entry) = (self.now(), self.listed_node(node)?);
        if is_eligible && entry.drain.is_some() {
            return Err(Refusal::failed("can not set node's scheduling eligibility to eligible while it is draining"));
        }
        if entry.is_eligible == is_eligible {
            return Ok(Vec::new());
        }
        let message = if is_eligible {
            "Node marked as eligible for scheduling"
        } else {
            "Node marked as ineligible for scheduling"
        };
        self.state.begin("NodeEligibility");
        self.state.update_node(node, |entry| {
            entry.is_eligible = is_eligible;
            entry.record(now, "Cluster", message);
        });
        let evals = if is_eligible { self.offer_node(node) } else { Vec::new() };
        self.run_evals();
        Ok(evals)
    }

    /// Sets keys on the client, and unsets those without a value. The servers hear of it some seconds later.
    pub fn apply_node_meta(&mut self, node: NodeId, changes: &BTreeMap<String, Option<String>>) -> Result<(), Refusal> {
        if changes.is_empty() {
            return Err(Refusal::bad_request("missing required Meta object"));
        }
        let machine = self.reachable_machine(node)?;
        let is_valid = |key: &str| {
            key.split('.').all(|part| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
        };
        if let Some(key) = changes.keys().find(|key| !is_valid(key)) {
            return Err(Refusal::bad_request(format!(
                "{key:?} is invalid; metadata keys must be valid dotted hcl identifiers"
            )));
        }
        if let Some(described) = &mut self.fleet[machine].node {
            let meta = Arc::make_mut(&mut Arc::make_mut(described).meta);
            for (key, value) in changes {
                match value {
                    Some(value) => meta.insert(key.clone(), value.clone()),
                    None => meta.remove(key),
                };
            }
        }
        self.describe_soon(machine);
        Ok(())
    }

    /// For a request that the servers pass on to a node's client.
    pub fn reach_client(&self, node: NodeId) -> Result<&Machine, Refusal> {
        Ok(&self.fleet[self.reachable_machine(node)?])
    }

    pub(crate) fn reachable_machine(&self, node: NodeId) -> Result<MachineId, Refusal> {
        let machine = self.fleet.of_node(self.listed_node(node)?.id);
        if self.fleet[machine].is_in_touch { Ok(machine) } else { Err(Refusal::not_found("No path to node")) }
    }

    pub(crate) fn describe_soon(&mut self, machine: MachineId) {
        if !std::mem::replace(&mut self.fleet[machine].is_update_set, true) {
            self.after(DESCRIPTION_LATENCY, Timer::NodeUpdate(machine));
        }
    }

    /// The client sends its description, with its meta and dynamic volumes as they are now.
    pub(crate) fn update_description(&mut self, id: MachineId) {
        self.fleet[id].is_update_set = false;
        let machine = &self.fleet[id];
        let (Some(node), Some(described), true) = (machine.node_id, &machine.node, machine.is_in_touch) else { return };
        if self.state.node(node).is_gone {
            self.register_machine(id);
            return self.rejoin(id);
        }
        let has_new_meta = self.state.node(node).node.meta != described.meta;
        if has_new_meta {
            self.register_machine(id);
        }
        if self.report_volumes(node) || has_new_meta {
            self.evaluate_node(node);
        }
        self.unblock(node);
    }

    /// Forgets a node. Its allocations are lost, and a client that still runs registers again.
    pub fn purge_node(&mut self, node: NodeId) -> Result<Vec<EvalId>, Refusal> {
        self.listed_node(node)?;
        let evals = self.remove_node(node);
        self.describe_soon(self.fleet.of_node(node));
        self.run_evals();
        Ok(evals)
    }

    pub(crate) fn remove_node(&mut self, node: NodeId) -> Vec<EvalId> {
        self.state.begin("NodeDeregistration");
        if self.state.node(node).node.gc_volumes_on_node_gc {
            for volume in self.volumes_on(node) {
                self.state.remove_host_volume(volume);
            }
        }
        self.forget_drain(node);
        self.state.update_node(node, |entry| (entry.is_gone, entry.drain) = (true, None));
        self.evaluate_node(node)
    }
}
