//! What the page draws. Times are milliseconds since the run began, CPU is in MHz, and memory and disk in MB.

use std::collections::BTreeMap;

use sandtable_advice::tally::GroupSummary;
use sandtable_scenario::{Place, Step};
use serde::Serialize;

macro_rules! view {
    ($($item:item)*) => {
        $(
            #[derive(Clone, Debug, PartialEq, Serialize)]
            #[cfg_attr(feature = "ts", derive(ts_rs::TS))]
            $item
        )*
    };
}

view! {
    /// Machines by datacenter, and every group with what it still lacks.
    pub struct Picture {
        pub time_ms: u64,
        pub datacenters: Vec<Datacenter>,
        pub groups: Vec<GroupSummary>,
    }

    pub struct Datacenter {
        pub name: String,
        pub nodes: Vec<NodeSummary>,
    }

    pub struct NodeSummary {
        /// The machine's name, as steps and `node` take it.
        pub name: String,
        /// Nomad's word (`ready`, `down`, `disconnected`, `initializing`), or `not started` or `failed to start`.
        pub status: String,
        pub eligible: bool,
        pub draining: bool,
        pub powered: bool,
        pub partitioned: bool,
        pub pool: String,
        pub cpu: Meter,
        pub memory: Meter,
        pub disk: Meter,
        /// Those that hold resources.
        pub allocations: Vec<AllocSummary>,
    }

    /// `capacity` is what can be scheduled: the total less what the client reserves.
    pub struct Meter {
        pub used: u64,
        pub capacity: u64,
    }

    pub struct AllocSummary {
        pub id: String,
        /// As in `web.app[0]`.
        pub name: String,
        /// The `name` of one of the picture's groups.
        pub group: String,
        pub version: u64,
        pub desired: String,
        pub status: String,
        pub healthy: Option<bool>,
        pub canary: bool,
        pub cpu: u64,
        pub memory: u64,
    }


    /// A machine's fingerprint, or the error with which its agent exits.
    pub struct NodeDetail {
        pub summary: NodeSummary,
        pub id: Option<String>,
        pub datacenter: String,
        pub class: String,
        pub startup_error: Option<String>,
        pub drivers: Vec<String>,
        /// A line each, as in `storage: 10.0.1.249 (eth2)`.
        pub networks: Vec<String>,
        pub volumes: Vec<String>,
        pub devices: Vec<String>,
        pub meta: BTreeMap<String, String>,
        pub attributes: BTreeMap<String, String>,
        /// What an operator can do to it now.
        pub actions: Vec<Action>,
        pub place: Option<Place>,
    }

    /// `steps` is for `Run::with_steps`.
    pub struct Action {
        pub label: String,
        pub steps: String,
    }

    pub struct AllocDetail {
        pub summary: AllocSummary,
        pub node: String,
        /// Why the servers stopped it, in Nomad's words.
        pub description: String,
        /// The allocation that took its place.
        pub replacement: Option<Replacement>,
        /// Which task, check or timer decided its health.
        pub health_reason: Option<String>,
        /// A line each, as in `http: 10.0.1.249:8080`.
        pub ports: Vec<String>,
        pub tasks: Vec<TaskDetail>,
        pub services: Vec<ServiceDetail>,
    }

    pub struct Replacement {
        pub id: String,
        pub node: String,
    }

    pub struct TaskDetail {
        pub name: String,
        pub driver: String,
        /// `main`, or the hook, with ` sidecar` after it for one.
        pub lifecycle: String,
        pub state: String,
        pub failed: bool,
        pub restarts: u64,
        pub cpu: u64,
        pub memory: u64,
        pub events: Vec<Mark>,
    }

    pub struct ServiceDetail {
        pub name: String,
        pub provider: String,
        pub tags: Vec<String>,
        pub canary_tags: Vec<String>,
        /// Whether it is registered with `canary_tags` now.
        pub uses_canary_tags: bool,
    }

    /// Something that happened at one moment. In a timeline, `kind` is `healthy`, `unhealthy`, `deadline`,
    /// `promoted`, `reverted`, `paused`, `resumed`, `successful`, `failed`, `cancelled`, `replaced` or `stopped`; for a
    /// task, Nomad's event type.
    pub struct Mark {
        pub time_ms: u64,
        pub kind: String,
        pub text: String,
    }

    /// Every node against every check, for the next allocation of a group.
    pub struct Grid {
        pub group: String,
        pub summary: String,
        /// A system or sysbatch job has one allocation on each node that fits, so no score decides anything.
        pub is_per_node: bool,
        /// Nomad's own account, when the group has allocations that are not placed.
        pub nomad: Option<String>,
        pub checks: Vec<Check>,
        /// Nodes that fit come first, best score first; then those that fail the fewest checks.
        pub rows: Vec<GridRow>,
        /// The group's part in the deployment of the version that was last asked for.
        pub deployment: Option<HealthAccount>,
    }

    pub struct HealthAccount {
        pub version: u64,
        pub status: String,
        /// The fewest allocations, of any version, that were serving at any moment of the deployment.
        pub fewest_serving: u32,
        /// Those that are not healthy come first.
        pub copies: Vec<CopyHealth>,
    }

    pub struct CopyHealth {
        pub name: String,
        /// Where it is now, which is where its replacement is if it has moved.
        pub node: String,
        /// Null until it has been decided.
        pub healthy: Option<bool>,
        /// The task, check or timer that decided it, and when.
        pub reason: Option<String>,
        /// What has become of it, if it has moved or no longer runs.
        pub since: Option<String>,
    }

    pub struct Check {
        pub label: String,
        /// For a constraint that Nomad adds, what in the job implies it.
        pub implied_by: Option<String>,
        pub place: Option<Place>,
    }

    pub struct GridRow {
        pub node: String,
        pub datacenter: String,
        /// The allocations of the group that it has now.
        pub copies: u32,
        /// One for each check: null where the node passes, else why it does not.
        pub failures: Vec<Option<String>>,
        /// For a node that fits, the mean of `scores`.
        pub score: Option<f64>,
        pub scores: BTreeMap<String, f64>,
    }

    pub struct NodePorts {
        pub node: String,
        pub addresses: Vec<AddressPorts>,
    }

    pub struct AddressPorts {
        pub address: String,
        pub device: String,
        pub networks: Vec<String>,
        pub ports: Vec<PortUse>,
    }

    pub struct PortUse {
        /// A number, or for a reservation perhaps a range such as `8000-8099`.
        pub port: String,
        pub kind: PortKind,
        /// An allocation's name, or the setting that reserves the port.
        pub holder: String,
        pub label: String,
        pub allocation: Option<String>,
        /// Groups with unplaced allocations that want this port here.
        pub wanted_by: Vec<String>,
        pub place: Option<Place>,
    }

    #[serde(rename_all = "lowercase")]
    pub enum PortKind {
        Static,
        Dynamic,
        Reserved,
    }

    pub struct Timeline {
        pub namespace: String,
        pub job: String,
        pub version: u64,
        pub status: String,
        pub description: String,
        pub start_ms: u64,
        /// Null while it is under way.
        pub end_ms: Option<u64>,
        pub marks: Vec<Mark>,
        pub groups: Vec<Rollout>,
        pub lanes: Vec<Lane>,
    }

    pub struct Rollout {
        pub group: String,
        pub desired: u32,
        pub placed: u32,
        pub healthy: u32,
        pub unhealthy: u32,
        pub canaries: u32,
        pub promoted: bool,
        /// The fewest allocations, of any version, that were serving at any moment of the deployment.
        pub fewest_serving: u32,
    }

    /// One allocation in a deployment, or one that later took the place of such an allocation.
    pub struct Lane {
        pub allocation: String,
        pub name: String,
        pub node: String,
        pub canary: bool,
        pub start_ms: u64,
        pub end_ms: Option<u64>,
        pub marks: Vec<Mark>,
        pub tasks: Vec<TaskLane>,
    }

    pub struct TaskLane {
        pub name: String,
        pub runs: Vec<TaskRun>,
    }

    pub struct TaskRun {
        pub start_ms: u64,
        pub end_ms: Option<u64>,
        pub failed: bool,
    }

    /// A step and the time that it took, for the slider's ticks.
    pub struct StepSpan {
        pub command: String,
        pub start_ms: u64,
        pub end_ms: u64,
    }

    /// A line that was typed at a console.
    pub struct Attempt {
        pub step: Step,
        /// False if it failed and changed nothing. It is then no part of the run.
        pub is_kept: bool,
    }

    /// A job's input variable.
    pub struct Variable {
        pub name: String,
        pub file: String,
        pub has_default: bool,
    }
}
