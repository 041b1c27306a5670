//! A whole Nomad cluster on a virtual clock: the servers, and a client on each machine.
//!
//! Console, HTTP and JavaScript all end in the methods of [`Cluster`]. It reads no clock, file or socket: time passes
//! only when it is asked to, and the same requests and seed give the same state. A clone is cheap, and shares all
//! that neither side changes.

mod abandoned;
pub mod acl;
mod apply;
mod availability;
mod client;
mod clock;
mod collected;
mod csi_claims;
mod deployments;
mod digests;
mod drains;
mod evals;
mod gc;
mod inquiry;
mod jobs;
pub mod json;
mod machines;
mod nodes;
mod pipeline;
mod refusal;
mod restore;
mod services;
mod settings;
mod stores;
mod timers;
mod volumes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use sandtable_driver::STAND_IN;
use sandtable_model::state::Change;
use sandtable_model::{
    AllocId, DeploymentId, JobId, NodeId, Quirk, Release, Rng, ServerConfig, SimTime, State, Table, Workload,
};
pub use sandtable_scheduler::{
    Check, ConstraintAt, CsiProblem, Explanation, Holder, Level, NodeVerdict, Rejection, Veto, VolumeProblem,
};

pub use abandoned::Abandoned;
pub use availability::Sample;
pub use client::{
    Block, CheckStatus, PathFault, Read, Rendered, RenderedFile, RestartScope, StoredValues, TaskSetup, Trouble,
    unparsable_template,
};
pub use clock::{DEFAULT_EVENT_BUDGET, EVENTS_PER_ALLOC, LATEST_AWAITED_FAILURE, Progress, ProgressListener};
pub use digests::conceal;
pub use drains::DrainRequest;
pub use inquiry::{Headroom, Unplaced};
pub use jobs::{DispatchRequest, Dispatched, DryRun, RegisterOptions, Registered, ScaleRequest, StopOptions};
pub use machines::Machine;
pub use refusal::{Halt, Refusal, RefusalCause};
pub use restore::{FORMAT as STATE_FORMAT, RestoreError};
pub use services::Registration;
pub use settings::scheduler_algorithm;
pub use stores::{Consul, Outside, Variable};

/// WebAssembly has a tenth of each.
pub const MAX_MACHINES: usize = if cfg!(target_family = "wasm") { 10_000 } else { 100_000 };
pub const MAX_ALLOCS: u64 = if cfg!(target_family = "wasm") { 500_000 } else { 5_000_000 };

#[derive(Clone, Debug)]
pub struct Settings {
    pub release: Release,
    pub seed: u64,
    pub server: ServerConfig,
    pub workloads: Vec<Workload>,
    pub start: SimTime,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            release: Release::default(),
            seed: 1,
            server: ServerConfig::default(),
            workloads: Vec::new(),
            start: SimTime::START,
        }
    }
}

#[derive(Clone)]
pub struct Cluster {
    state: State,
    server: Arc<ServerConfig>,
    workloads: Arc<[Workload]>,
    rng: Rng,
    clock: clock::Clock,
    timers: timers::Timers,
    broker: evals::Broker,
    watchers: BTreeMap<DeploymentId, deployments::Watcher>,
    drainer: drains::Drainer,
    /// The allocations that were refused a CSI volume, and have not had it since.
    refused_claims: BTreeMap<AllocId, csi_claims::Refused>,
    collector: gc::Collector,
    /// When each periodic job next launches.
    launches: BTreeMap<JobId, SimTime>,
    /// The system jobs that are not stopped.
    system_jobs: BTreeSet<JobId>,
    fleet: machines::Fleet,
    runners: Table<AllocId, client::Runner>,
    /// How many of them are starting, stopping, being judged or doing work that will end.
    busy_runners: u64,
    /// How many of them are scripted to fail in a way that has not been seen yet.
    doomed_runners: u64,
    last_script: Option<client::LastScript>,
    stores: stores::Stores,
    availability: availability::Availability,
    abandoned: BTreeMap<JobId, Arc<Abandoned>>,
    collected: collected::Collected,
    vetoes: BTreeMap<JobId, Arc<[Veto]>>,
    met: BTreeMap<Quirk, Option<JobId>>,
    /// The digests that each imported job came with.
    digests: Arc<BTreeMap<JobId, BTreeSet<String>>>,
}

impl Cluster {
    /// Servers, with no machines and no jobs.
    pub fn new(settings: Settings) -> Cluster {
        Cluster {
            state: State::new(settings.release, settings.server.scheduler.clone(), settings.seed, settings.start),
            server: Arc::new(settings.server),
            workloads: settings.workloads.into(),
            rng: Rng::new(settings.seed),
            clock: clock::Clock::new(settings.start),
            timers: Default::default(),
            broker: Default::default(),
            watchers: BTreeMap::new(),
            drainer: Default::default(),
            refused_claims: BTreeMap::new(),
            collector: Default::default(),
            launches: BTreeMap::new(),
            system_jobs: BTreeSet::new(),
            fleet: Default::default(),
            runners: Table::default(),
            busy_runners: 0,
            doomed_runners: 0,
            last_script: None,
            stores: Default::default(),
            availability: Default::default(),
            abandoned: BTreeMap::new(),
            collected: Default::default(),
            vetoes: BTreeMap::new(),
            met: BTreeMap::new(),
            digests: Arc::default(),
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn server_config(&self) -> &ServerConfig {
        &self.server
    }

    /// What has been written since the last call. Nothing is kept before the first.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.state.take_changes()
    }

    /// The node's allocations that have changed since the last call. Nothing is kept before the first.
    pub fn watch_node(&mut self, node: NodeId) -> BTreeSet<AllocId> {
        self.state.take_changed_allocs(node)
    }

    pub fn stop_watching_node(&mut self, node: NodeId) {
        self.state.stop_watching(node);
    }

    /// Takes the next index for a write to something that the cluster does not hold, such as an ACL token.
    pub fn reserve_index(&mut self) -> u64 {
        self.state.begin("EvaluationUpdated");
        self.state.index()
    }

    /// How many allocations of a group were up, from each change to the next.
    pub fn availability(&self, job: JobId, slot: u32) -> &[Sample] {
        self.availability.of(job, slot)
    }

    /// The rows of the version table that have decided something, whether or not they affect this release,
    /// each with the first job that met it.
    pub fn met(&self) -> &BTreeMap<Quirk, Option<JobId>> {
        &self.met
    }

    fn meets(&mut self, quirk: Quirk, job: JobId) -> bool {
        self.met.entry(quirk).or_insert(Some(job));
        self.state.release.has(quirk)
    }
}
