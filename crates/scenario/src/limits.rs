//! The bounds on a scenario. Past one of them the answer is a refusal that names it.

pub use sandtable_syntax::limits::{FILE_BYTES, Limit};

/// All files together, `state.json` apart.
pub const SCENARIO_BYTES: usize = 64 << 20;
pub const STATE_BYTES: usize = 512 << 20;
/// The most seeds in one sweep.
pub const SEEDS: u32 = 100_000;

pub(crate) const FILE_TOO_LARGE: Limit = Limit("the file is too large: the limit on one file is 4 MiB");
pub const SCENARIO_TOO_LARGE: Limit = Limit("the scenario is too large: the limit on all files together is 64 MiB");
pub const STATE_TOO_LARGE: Limit = Limit("the file is too large: the limit on state.json is 512 MiB");

pub const MACHINES: u64 = sandtable_cluster::MAX_MACHINES as u64;
