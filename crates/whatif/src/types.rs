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
