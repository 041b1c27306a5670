//! The machines: power, links to the servers, and heartbeats.
//!
//! A heartbeat is no event. When a machine falls silent, the moment at which it will be missed is drawn.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::eval::{Eval, Trigger};
use sandtable_model::job::JobType;
use sandtable_model::node::Node;
use sandtable_model::state::NodeStatus;
use sandtable_model::{AllocId, Dur, Id, JobId, NodeId, Quirk, Uuid};

use crate::timers::Timer;
use crate::{Cluster, MAX_MACHINES, Refusal};

/// From a link's return to the client's next try.
const REJOIN_TIME: Dur = Dur::secs(2);
/// A node that was disconnected is `initializing` for this long, while it reports its allocations.
const REPORTING_TIME: Dur = Dur::millis(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MachineId(u32);

#[derive(Clone, Debug)]
pub struct Machine {
    pub name: Arc<str>,
    /// Set once it has registered.
    pub node_id: Option<NodeId>,
    /// What its agent prints as it exits, if it cannot start.
    pub startup_error: Option<Arc<str>>,
    pub is_on: bool,
    pub is_partitioned: bool,
    /// The node as its client would describe it now.
    pub node: Option<Arc<Node>>,
    /// It and the servers hear each other.
    pub(crate) is_in_touch: bool,
    /// Goes up whenever it falls silent or is heard again.
    silence: u32,
    pub(crate) is_update_set: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Fleet {
    machines: Arc<Vec<Machine>>,
    by_name: Arc<BTreeMap<Arc<str>, MachineId>>,
    by_node: Arc<Vec<MachineId>>,
}

impl Fleet {
    pub fn of_node(&self, node: NodeId) -> MachineId {
        self.by_node[node.index()]
    }
}

impl Index<MachineId> for Fleet {
    type Output = Machine;
    fn index(&self, id: MachineId) -> &Machine {
        &self.machines[id.0 as usize]
    }
}

impl IndexMut<MachineId> for Fleet {
    fn index_mut(&mut self, id: MachineId) -> &mut Machine {
        &mut Arc::make_mut(&mut self.machines)[id.0 as usize]
    }
}

impl Cluster {
    /// In the order they were added.
    pub fn machines(&self) -> std::slice::Iter<'_, Machine> {
        self.fleet.machines.iter()
    }

    pub fn machine(&self, name: &str) -> Option<&Machine> {
        self.fleet.by_name.get(name).map(|&id| &self.fleet[id])
    }

    pub fn machine_of(&self, node: NodeId) -> &Machine {
        &self.fleet[self.fleet.of_node(node)]
    }

    fn machine_id(&self, name: &str) -> Result<MachineId, Refusal> {
        self.fleet
            .by_name
            .get(name)
            .copied()
            .ok_or_else(|| Refusal::not_found(format!("there is no machine named {name:?}")))
    }

    /// Adds a machine, given its node or the error that its agent exits with. One that is `started` is ready at once.
    pub fn add_machine(&mut self, name: &str, node: Result<Node, String>, started: bool) -> Result<(), Refusal> {
        if self.fleet.machines.len() >= MAX_MACHINES {
            return Err(Refusal::past_limit(format!("the cluster is at the limit of {MAX_MACHINES} machines")));
        }
        if self.fleet.by_name.contains_key(name) {
            return Err(Refusal::bad_request(format!("there is already a machine named {name:?}")));
        }
        let startup_error = node.as_ref().err().map(|error| error.as_str().into());
        let node = node.ok().map(|mut node| {
            if node.id.is_empty() {
                node.id = Uuid(u128::from(self.rng.next_u64()) << 64 | u128::from(self.rng.next_u64())).to_string();
            }
            Arc::new(node)
        });
        if let Some(node) = node.as_ref()
            && started
        {
            self.refuse_duplicate_node(node, None)?;
        }
        let (id, name, boots) =
            (MachineId(self.fleet.machines.len() as u32), Arc::<str>::from(name), started && node.is_some());
        Arc::make_mut(&mut self.fleet.by_name).insert(name.clone(), id);
        let (is_on, is_partitioned, is_in_touch, silence, is_update_set) = Default::default();
        let machine = Machine {
            name,
            node_id: None,
            startup_error,
            is_on,
            is_partitioned,
            node,
            is_in_touch,
            silence,
            is_update_set,
        };
        Arc::make_mut(&mut self.fleet.machines).push(machine);
        if boots {
            self.boot(id);
        }
        Ok(())
    }

    /// Two clients cannot be one node.
    fn refuse_duplicate_node(&self, node: &Node, own: Option<NodeId>) -> Result<(), Refusal> {
        match self.state.node_by_uuid(&node.id).filter(|twin| Some(twin.id) != own) {
            Some(twin) => Err(Refusal::bad_request(format!(
                "the node id {} is taken by machine {:?}",
                node.id,
                self.machine_of(twin.id).name
            ))),
            None => Ok(()),
        }
    }

    /// Boots a machine. The refusal is its agent's error, if it has one.
    pub fn start_machine(&mut self, name: &str) -> Result<(), Refusal> {
        let id = self.machine_id(name)?;
        let machine = &self.fleet[id];
        match (&machine.node, machine.is_on) {
            (None, _) => return Err(Refusal::failed(machine.startup_error.as_deref().unwrap_or_default())),
            (Some(_), true) => return Ok(()),
            (Some(node), false) => self.refuse_duplicate_node(node, machine.node_id)?,
        }
        self.boot(id);
        Ok(())
    }

    fn boot(&mut self, id: MachineId) {
        self.fleet[id].is_on = true;
        if self.fleet[id].is_partitioned {
            for alloc in self.allocs_of_machine(id) {
                self.set_silent(alloc, true);
            }
        } else {
            self.register_machine(id);
            self.rejoin(id);
        }
        self.run_evals();
    }

    pub(crate) fn register_machine(&mut self, id: MachineId) {
        let Some(node) = self.fleet[id].node.clone() else { return };
        self.state.begin("NodeRegistration");
        let node_id = self.state.register_node(node);
        self.fleet[id].node_id = Some(node_id);
        let by_node = Arc::make_mut(&mut self.fleet.by_node);
        by_node.resize(by_node.len().max(node_id.index() + 1), id);
        by_node[node_id.index()] = id;
    }

    /// Turns a machine off, and gives it the node, or the error, that it comes up with next.
    pub fn refit_machine(&mut self, name: &str, node: Result<Node, String>) -> Result<(), Refusal> {
        self.stop_machine(name)?;
        let id = self.machine_id(name)?;
        self.fleet[id].startup_error = node.as_ref().err().map(|error| error.as_str().into());
        self.fleet[id].node = node.ok().map(Arc::new);
        Ok(())
    }

    /// The machine loses power.
    pub fn stop_machine(&mut self, name: &str) -> Result<(), Refusal> {
        let id = self.machine_id(name)?;
        self.fleet[id].is_on = false;
        self.fall_silent(id);
        for alloc in self.allocs_of_machine(id) {
            self.cut_power(alloc);
        }
        Ok(())
    }

    /// The machine loses its link to the servers, and keeps running.
    pub fn partition(&mut self, name: &str) -> Result<(), Refusal> {
        let id = self.machine_id(name)?;
        self.fleet[id].is_partitioned = true;
        self.fall_silent(id);
        Ok(())
    }

    pub fn heal(&mut self, name: &str) -> Result<(), Refusal> {
        let machine = self.machine_id(name)?;
        self.fleet[machine].is_partitioned = false;
        self.after(REJOIN_TIME, Timer::Rejoin { machine, silence: self.fleet[machine].silence });
        Ok(())
    }

    fn allocs_of_machine(&self, id: MachineId) -> Vec<AllocId> {
        self.fleet[id].node_id.map(|node| self.state.node(node).allocs.clone()).unwrap_or_default()
    }

    /// A heartbeat's time to live grows with the cluster.
    fn draw_ttl(&mut self) -> Dur {
        let by_rate =
            Dur::secs(1).scaled(self.state.listings().len() as f64 / self.server.max_heartbeats_per_second.max(0.001));
        self.server.min_heartbeat_ttl.max(by_rate).max(Dur::millis(100)).scaled(1.0 + self.rng.fraction())
    }

    fn fall_silent(&mut self, id: MachineId) {
        if !std::mem::take(&mut self.fleet[id].is_in_touch) {
            return;
        }
        self.fleet[id].silence += 1;
        let ttl_left = self.draw_ttl().scaled(self.rng.fraction()).truncated(Dur::millis(1));
        let timer = Timer::HeartbeatMissed { machine: id, silence: self.fleet[id].silence, is_first: true };
        self.after(ttl_left + self.server.heartbeat_grace, timer);
        for alloc in self.allocs_of_machine(id) {
            self.set_silent(alloc, true);
        }
    }

    pub(crate) fn miss_heartbeat(&mut self, id: MachineId, silence: u32) {
        if self.fleet[id].silence != silence {
            return;
        }
        let Some(node) = self.fleet[id].node_id else { return };
        let now = self.now();
        // Only one that is `unknown` expires, so a finished one keeps its node waiting until it is stopped or collected.
        let may_wait = |alloc: &Alloc| {
            let is_unknown = alloc.client == ClientStatus::Unknown;
            let since = if is_unknown { alloc.disruptions().disconnected_at.unwrap_or(now) } else { now };
            !alloc.is_stopped() && alloc.group().lost_after().is_some_and(|wait| now < since + wait)
        };
        let status = if self.state.allocs_on(node).any(may_wait) { NodeStatus::Disconnected } else { NodeStatus::Down };
        if status == NodeStatus::Disconnected {
            let timeout = self.draw_ttl().truncated(Dur::millis(1)) + self.server.heartbeat_grace;
            self.after(timeout, Timer::HeartbeatMissed { machine: id, silence, is_first: false });
        }
        if self.state.node(node).status != status && !self.state.node(node).is_gone {
            self.set_node_status(node, status, Some("Node heartbeat missed"));
            self.evaluate_node(node);
        }
    }

    pub(crate) fn rejoin_if_still(&mut self, id: MachineId, silence: u32) {
        let machine = &self.fleet[id];
        if machine.silence == silence && machine.is_on && !machine.is_partitioned && !machine.is_in_touch {
            if machine.node_id.is_none_or(|node| self.state.node(node).is_gone) {
                self.register_machine(id);
            }
            self.rejoin(id);
        }
    }

    /// The servers hear the client, for the first time or again.
    pub(crate) fn rejoin(&mut self, id: MachineId) {
        let Some(node) = self.fleet[id].node_id else { return };
        let machine = &mut self.fleet[id];
        (machine.is_in_touch, machine.silence) = (true, machine.silence + 1);
        let was_disconnected = self.state.node(node).status == NodeStatus::Disconnected;
        if was_disconnected {
            self.met.entry(Quirk::ReconnectOrder).or_insert(None);
        }
        let reports_first = was_disconnected && !self.state.release.has(Quirk::ReconnectOrder);
        if reports_first {
            self.set_node_status(node, NodeStatus::Initializing, None);
            self.evaluate_unknown_system_allocs(node);
            self.after(REPORTING_TIME, Timer::BecomeReady(id));
        } else {
            self.become_ready(id);
        }
        for alloc in self.allocs_of_machine(id) {
            self.sync(alloc);
            self.set_silent(alloc, false);
            self.report_after_silence(alloc, reports_first);
        }
    }

    /// Leaving `disconnected` evaluates a node's jobs before its client has reported. So a system allocation that has
    /// outlasted its `lost_after` is lost at the very moment that it comes back.
    fn evaluate_unknown_system_allocs(&mut self, node: NodeId) {
        let is_unknown = |alloc: &&Alloc| {
            alloc.job.kind == JobType::System && alloc.client == ClientStatus::Unknown && !alloc.is_stopped()
        };
        let jobs: BTreeSet<JobId> = self.state.allocs_on(node).filter(is_unknown).map(|alloc| alloc.job_id).collect();
        for job in jobs {
            self.submit(Eval { node: Some(node), ..self.new_eval(job, Trigger::NodeUpdate) });
            self.run_evals();
        }
    }

    pub(crate) fn become_ready(&mut self, id: MachineId) {
        if !self.fleet[id].is_in_touch {
            return;
        }
        let Some(node) = self.fleet[id].node_id else { return };
        let before = self.state.node(node).status;
        if before != NodeStatus::Ready {
            self.set_node_status(
                node,
                NodeStatus::Ready,
                (before == NodeStatus::Down).then_some("Node reregistered by heartbeat"),
            );
            self.offer_node(node);
        }
        self.update_description(id);
    }
}
