//! Everything that the servers know.
//!
//! Reads go to the tables. Writes go through methods, which keep the indexes, each node's usage
//! and each job's summary in step. A write begins with [`State::begin`].

mod allocs;
mod eased;
mod jobs;
mod nodes;
mod volumes;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use eased::{Eased, EasedMark};
pub use jobs::{GroupEntry, JobEntry, ScalingEvent, Summary};
pub use nodes::{
    Drain, DrainStatus, HeldPort, LastDrain, Listing, NodeEntry, NodeEvent, NodeStatus, PoolDatacenter, Usage,
};

use crate::alloc::Alloc;
use crate::deployment::Deployment;
use crate::eval::Eval;
use crate::spec::{Namespace, NodePool};
use crate::volume::{Claim, CsiVolume, HostVolume};
use crate::{
    AllocId, ClaimId, DeploymentId, EvalId, Id, JobId, NodeId, Release, SchedulerConfig, SimTime, Stamp, Table, Uuid,
    Uuids, VolumeId,
};

/// Something that a write made, changed or removed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
    Job(JobId),
    Eval(EvalId),
    Alloc(AllocId),
    Deployment(DeploymentId),
    Node(NodeId),
    HostVolume(VolumeId),
    Claim(ClaimId),
    /// Its namespace and id.
    CsiVolume(Box<(String, String)>),
    NodePool(Box<str>),
    Namespace(Box<str>),
    SchedulerConfig,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub index: u64,
    /// The event stream's name for the write, such as `PlanResult`.
    pub cause: &'static str,
    pub object: Object,
}

/// Takes `ids` out of `list`. Both are sorted. What stays moves in blocks, so a long list costs little.
fn unlist<I: Id>(list: &mut Vec<I>, ids: &[I]) {
    let (mut kept, mut read) = (0, 0);
    for id in ids {
        if let Ok(distance) = list[read..].binary_search(id) {
            list.copy_within(read..read + distance, kept);
            (kept, read) = (kept + distance, read + distance + 1);
        }
    }
    list.drain(kept..read);
}

#[derive(Clone, Debug)]
pub struct State {
    pub release: Release,
    pub uuids: Uuids,
    now: SimTime,
    index: u64,
    cause: &'static str,
    changes: Option<Vec<Change>>,
    watched_nodes: BTreeMap<NodeId, BTreeSet<AllocId>>,
    scheduler_config: SchedulerConfig,
    namespaces: Arc<BTreeMap<String, Namespace>>,
    node_pools: Arc<BTreeMap<String, NodePool>>,
    nodes: Table<NodeId, NodeEntry>,
    node_index: Arc<nodes::NodeIndex>,
    listings: Arc<Vec<Listing>>,
    /// In order of pool and datacenter, then of id.
    ready_nodes: Arc<Vec<NodeId>>,
    next_class: u32,
    eased: Eased,
    jobs: Table<JobId, Arc<JobEntry>>,
    job_index: Arc<BTreeMap<(String, String), JobId>>,
    allocs: Table<AllocId, Alloc>,
    terminal_allocs: BTreeSet<AllocId>,
    evals: Table<EvalId, Arc<Eval>>,
    spent_evals: BTreeSet<EvalId>,
    deployments: Table<DeploymentId, Arc<Deployment>>,
    host_volumes: Table<VolumeId, Arc<HostVolume>>,
    /// The same volumes, by node and name.
    volume_index: Arc<BTreeSet<(NodeId, String, VolumeId)>>,
    claims: Table<ClaimId, Claim>,
    /// The same claims, by job, slot and volume.
    claim_index: Arc<BTreeMap<(JobId, u32, VolumeId), ClaimId>>,
    csi_volumes: Arc<BTreeMap<(String, String), CsiVolume>>,
}

impl State {
    /// A new cluster's state: the default namespace and the two built-in pools.
    pub fn new(release: Release, scheduler_config: SchedulerConfig, seed: u64, now: SimTime) -> State {
        let mut state = State {
            release,
            uuids: Uuids::new(seed),
            now,
            index: 1,
            cause: "",
            changes: None,
            watched_nodes: BTreeMap::new(),
            scheduler_config: SchedulerConfig { create_index: 1, modify_index: 1, ..scheduler_config },
            namespaces: Arc::default(),
            node_pools: Arc::default(),
            nodes: Table::default(),
            node_index: Arc::default(),
            listings: Arc::default(),
            ready_nodes: Arc::default(),
            next_class: 0,
            eased: Eased::default(),
            jobs: Table::default(),
            job_index: Arc::default(),
            allocs: Table::default(),
            terminal_allocs: BTreeSet::new(),
            evals: Table::default(),
            spent_evals: BTreeSet::new(),
            deployments: Table::default(),
            host_volumes: Table::default(),
            volume_index: Arc::default(),
            claims: Table::default(),
            claim_index: Arc::default(),
            csi_volumes: Arc::default(),
        };
        let description = "Default shared namespace".to_owned();
        state.put_namespace(Namespace { name: "default".to_owned(), description, ..Namespace::default() });
        for (name, description) in
            [("all", "Node pool with all nodes in the cluster."), ("default", "Default node pool.")]
        {
            state.put_node_pool(NodePool { name: name.into(), description: description.into(), ..NodePool::default() });
        }
        state
    }

    pub fn now(&self) -> SimTime {
        self.now
    }

    pub fn set_now(&mut self, now: SimTime) {
        self.now = now;
    }

    /// The number of the latest write, as in `X-Nomad-Index`.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// Starts a write. `cause` is its name in the event stream.
    pub fn begin(&mut self, cause: &'static str) {
        self.index += 1;
        self.cause = cause;
    }

    /// The changes since the last call. None are kept before the first.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.changes.replace(Vec::new()).unwrap_or_default()
    }

    /// Notes a change, and gives the stamp of an object made by this write.
    #[inline]
    fn note(&mut self, object: Object) -> Stamp {
        if let Some(changes) = &mut self.changes {
            changes.push(Change { index: self.index, cause: self.cause, object });
        }
        Stamp { create_index: self.index, modify_index: self.index, create_time: self.now, modify_time: self.now }
    }

    pub fn uuid<I: Id>(&self, id: I) -> Uuid {
        self.uuids.of(id)
    }

    /// The objects of `table` whose UUID starts with `prefix`, as in `state.find(state.allocs(), "ba9b")`.
    pub fn find<'a, I: Id, T: Clone>(&self, table: &'a Table<I, T>, prefix: &str) -> Vec<&'a T> {
        self.uuids.find(prefix, table.next_id().index()).into_iter().filter_map(|id| table.get(id)).collect()
    }

    pub fn scheduler_config(&self) -> &SchedulerConfig {
        &self.scheduler_config
    }

    pub fn set_scheduler_config(&mut self, config: SchedulerConfig) {
        let modify_index = self.note(Object::SchedulerConfig).modify_index;
        self.scheduler_config = SchedulerConfig { create_index: 1, modify_index, ..config };
        self.eased.push_all();
    }

    /// The servers are upgraded, or taken back.
    pub fn set_release(&mut self, release: Release) {
        self.release = release;
        self.eased.push_all();
    }

    pub fn eased(&self) -> &Eased {
        &self.eased
    }

    pub fn namespaces(&self) -> &BTreeMap<String, Namespace> {
        &self.namespaces
    }

    pub fn put_namespace(&mut self, namespace: Namespace) {
        let modify_index = self.note(Object::Namespace(namespace.name.as_str().into())).modify_index;
        let create_index = self.namespaces.get(&namespace.name).map_or(modify_index, |old| old.create_index);
        let namespace = Namespace { create_index, modify_index, ..namespace };
        Arc::make_mut(&mut self.namespaces).insert(namespace.name.clone(), namespace);
    }

    pub fn remove_namespace(&mut self, name: &str) {
        self.note(Object::Namespace(name.into()));
        Arc::make_mut(&mut self.namespaces).remove(name);
    }

    pub fn node_pools(&self) -> &BTreeMap<String, NodePool> {
        &self.node_pools
    }

    pub fn put_node_pool(&mut self, pool: NodePool) {
        let modify_index = self.note(Object::NodePool(pool.name.as_str().into())).modify_index;
        let create_index = self.node_pools.get(&pool.name).map_or(modify_index, |old| old.create_index);
        let pool = NodePool { create_index, modify_index, ..pool };
        Arc::make_mut(&mut self.node_pools).insert(pool.name.clone(), pool);
    }

    pub fn remove_node_pool(&mut self, name: &str) {
        self.note(Object::NodePool(name.into()));
        Arc::make_mut(&mut self.node_pools).remove(name);
    }
}
