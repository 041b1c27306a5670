//! What a change does, as `sandtable diff --json` prints it.

use sandtable_advice::Verdict;
use sandtable_scenario::Finding;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Diff {
    pub format: u32,
    pub verdict: Verdict,
    /// The groups that the change touches.
    pub groups: Vec<GroupChange>,
    /// Those that the old files lack.
    pub findings: Vec<Finding>,
    /// Those that the new files lack.
    pub resolved: Vec<Finding>,
    /// The commands and machine steps by which the change was made.
    pub steps: Vec<String>,
    /// The jobs whose canaries were promoted for the operator.
    pub promoted: Vec<String>,
    pub rollbacks: Vec<Rollback>,
    /// On how many seeds it was played.
    pub seeds: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct GroupChange {
    pub group: String,
    pub change: ChangeKind,
    /// The fields that make it so or, for a displaced group, `drain`, `preemption` or `template`.
    pub causes: Vec<String>,
    /// How many of its allocations ran before the change, and after it.
    pub before: u32,
    pub after: u32,
    pub replaced: u32,
    /// The fewest that served at any moment, on any seed.
    pub least_running: u32,
    /// How long none served, on the worst seed.
    pub outage_seconds: f64,
    /// None serves when the run ends.
    pub stays_down: bool,
    /// How long its rollout takes.
    pub seconds: f64,
    /// It is touched on some seeds only.
    pub is_luck: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Destructive,
    Removed,
    Displaced,
    Added,
    Scaled,
    InPlace,
}

impl ChangeKind {
    pub fn as_str(self) -> &'static str {
        match self {
            ChangeKind::Destructive => "destructive",
            ChangeKind::Removed => "removed",
            ChangeKind::Displaced => "displaced",
            ChangeKind::Added => "added",
            ChangeKind::Scaled => "scaled",
            ChangeKind::InPlace => "in-place",
        }
    }
}

/// What would follow if every task of a job's new version crashed as it started.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Rollback {
    pub job: String,
    /// The rest, in a sentence.
    pub summary: String,
    /// By `auto_revert`, as opposed to `nomad job revert` once the deployment has failed.
    pub is_automatic: bool,
    /// Why the old version does not come back whole, if it does not.
    pub problem: Option<String>,
    /// The longest that one of its groups has nothing serving.
    pub outage_seconds: f64,
}
