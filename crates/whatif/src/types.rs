//! The questions of a what-if, and their answers. Groups are named as in a picture.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

macro_rules! wire {
    ($($item:item)*) => {
        $(
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            #[cfg_attr(feature = "ts", derive(ts_rs::TS))]
            $item
        )*
    };
}

wire! {
    #[serde(rename_all = "snake_case")]
    pub enum Question {
        /// Cut the power to each `node`, `datacenter` or value of `meta.KEY` in turn.
        LoseEach(String),
        /// The same, by a drain with Nomad's default deadline of an hour.
        DrainEach(String),
        /// How many more allocations of `JOB.GROUP` fit.
        Headroom(String),
        /// Run the scenario on this many seeds.
        Seeds(u32),
        /// Run the scenario on another release too.
        AgainstVersion(String),
        /// The fewest machines of one block at which everything is placed.
        Size(Sizing),
        /// Drain, restart and bring back each `node`, `datacenter` or value of `meta.KEY` in turn, in one run.
        Roll(String),
        /// What is reserved and what is free. The value is `true`.
        Usage(bool),
    }

    pub struct Sizing {
        /// The label of a `machine` block.
        pub machine: String,
        /// It must also hold after losing any one `node`, `datacenter` or value of `meta.KEY`.
        #[serde(default)]
        #[cfg_attr(feature = "ts", ts(optional = nullable))]
        pub survive: Option<String>,
    }

    pub struct Answer {
        pub format: u32,
        pub question: Question,
        /// The answer in one sentence.
        pub summary: String,
        /// Whether something is stranded, goes down, fails on some seed, has no headroom, or differs.
        pub has_problem: bool,
        #[serde(flatten)]
        pub body: AnswerBody,
        /// Set when this is only a part of the answer.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "ts", ts(skip))]
        pub shard: Option<Shard>,
    }

    /// The `number`-th of `count` parts of a sweep, from 1.
    pub struct Shard {
        pub number: u32,
        pub count: u32,
        /// A digest of the files and options, by which parts are known to belong together.
        pub scenario: String,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum AnswerBody {
        Loss { outcomes: Vec<Loss> },
        Headroom(Headroom),
        Seeds { outcomes: Vec<SeedOutcome>, problems: Vec<Odds> },
        Versions(Comparison),
        Size(Size),
        Roll(Roll),
        Usage(Box<Usage>),
    }

    pub struct Size {
        /// Null if no number is enough.
        pub machines: Option<u32>,
        /// The block's count as it is written.
        pub now: u32,
        /// What goes wrong with one fewer.
        pub decided_by: Vec<String>,
        /// Changes to jobs, each tried, with which one fewer would do.
        pub one_fewer: Vec<String>,
    }

    pub struct Roll {
        /// One for each turn. `unplaced` is as it stands while the turn's nodes are away.
        pub outcomes: Vec<Loss>,
        pub seconds: f64,
        /// For each service that dips.
        pub worst: Vec<WorstMoment>,
        pub load: Vec<NodeLoad>,
    }

    pub struct WorstMoment {
        pub group: String,
        /// How many serve before the first turn.
        pub running: u32,
        pub least_running: u32,
        pub outage_seconds: f64,
        /// The turn in which it has the fewest.
        pub during: String,
    }

    /// How many allocations a node holds before the first turn and after the last.
    pub struct NodeLoad {
        pub node: String,
        pub before: u32,
        pub after: u32,
    }

    pub struct Usage {
        pub cluster: Share,
        pub nodes: Vec<Share>,
        pub pools: Vec<Share>,
        pub datacenters: Vec<Share>,
        /// Their `total` is the cluster's.
        pub jobs: Vec<Share>,
        /// The mean size of an allocation.
        pub usual: Resources,
        /// The free room of the node with the most free memory, and its name.
        pub largest: Option<Resources>,
        pub largest_on: Option<String>,
    }

    pub struct Share {
        pub name: String,
        pub allocations: u32,
        pub reserved: Resources,
        /// What jobs may have, which is less what the clients keep for themselves.
        pub total: Resources,
        pub free: Resources,
        /// What stays free once each node is filled with allocations of the usual size.
        pub stranded: Resources,
    }

    /// In MHz and MB.
    pub struct Resources {
        pub cpu: u64,
        pub memory: u64,
        pub disk: u64,
    }

    /// What follows from losing or draining some nodes together.
    pub struct Loss {
        /// The node, the datacenter or the meta value.
        pub name: String,
        pub nodes: Vec<String>,
        /// Allocations that have no place once the cluster has settled again.
        pub unplaced: BTreeMap<String, u32>,
        /// Those that had none to begin with.
        pub unplaced_before: BTreeMap<String, u32>,
        /// Groups that have some other error even without the loss.
        #[serde(default)]
        pub failing_before: Vec<String>,
        /// Why they have none, and what else the loss does to a group: killed batch work, allocations that are not
        /// replaced, replacements that fail.
        pub causes: BTreeMap<String, String>,
        /// Services that had nothing running, and for how many seconds; null for one that stays down.
        pub outage_seconds: BTreeMap<String, Option<f64>>,
        /// Those of them whose outage is accepted, or within `--max-outage`.
        #[serde(default)]
        pub borne: Vec<String>,
        /// For a drain, how long it took.
        pub drain_seconds: Option<f64>,
    }

    #[derive(Default)]
    pub struct Headroom {
        /// How many allocations fit beyond those that are placed now.
        pub headroom: u32,
        pub placed: u32,
        pub nodes: Vec<NodeHeadroom>,
    }

    pub struct NodeHeadroom {
        pub node: String,
        pub more: u32,
        /// The checks that one allocation more than that would fail.
        pub stopped_by: Vec<String>,
    }

    /// The seeds on which the scenario ends in one way.
    pub struct SeedOutcome {
        pub seeds: Vec<u64>,
        pub unplaced: BTreeMap<String, u32>,
        pub problems: Vec<String>,
    }

    /// A problem, and the share of the seeds that meet it: 1 is certain, and less is luck.
    pub struct Odds {
        pub problem: String,
        pub odds: f64,
        pub seed: u64,
    }

    #[derive(Default)]
    pub struct Comparison {
        pub from: String,
        pub to: String,
        pub changes: Vec<Change>,
        /// The rows of the version table that cause the changes.
        pub rows: Vec<RowChange>,
    }

    pub struct Change {
        pub subject: String,
        pub from: String,
        pub to: String,
    }

    pub struct RowChange {
        pub id: String,
        /// The one of the two releases that behaves so.
        pub affects: String,
        pub behaviour: String,
    }
}
