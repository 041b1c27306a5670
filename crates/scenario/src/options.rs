//! What a caller may lay over a scenario's files.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(default)]
pub struct Options {
    /// In place of the `seed` of `cluster.hcl`.
    pub seed: Option<u64>,
    /// In place of the `nomad_version` of `cluster.hcl`.
    pub nomad_version: Option<String>,
    /// Values for every job that declares these variables. A step's own `-var` wins.
    pub vars: BTreeMap<String, String>,
    /// Likewise, the names of var files among the scenario's files.
    pub var_files: Vec<String>,
    /// The most simulated events in one step.
    pub max_events: Option<u64>,
    /// The values of `NOMAD_VAR_NAME`, by name. Every other source of a value wins over them.
    #[serde(skip)]
    pub env_vars: BTreeMap<String, String>,
    /// The files that were found in a folder, as opposed to named or pasted. They may be anyone's.
    pub found: BTreeSet<String>,
    /// Files of a folder that look like ours, and are not among the scenario's.
    pub passed_over: BTreeMap<String, PassedOver>,
    /// Machines that are assumed suit these jobs, in place of those that the steps run.
    #[serde(skip)]
    pub suited_to: Option<Vec<sandtable_model::job::Job>>,
    /// No fix is searched for.
    #[serde(skip)]
    pub has_no_fixes: bool,
    /// When the run begins, for a caller that has a clock.
    #[serde(skip)]
    pub start: Option<sandtable_model::SimTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum PassedOver {
    Hidden,
    TooLarge,
    NotText,
    /// The system would not open it.
    Closed,
    /// A link that leaves the folder.
    Outside,
}
