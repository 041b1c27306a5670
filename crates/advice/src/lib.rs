//! From a run to findings, and fixes that are tried by replay.
//!
//! It holds no rule of scheduling: it asks the cluster, and puts the answers into words. It knows no output format.
//!
//! The layers, lowest first: `edit` and `site`; `causes`; `ideas`; `diagnose`; `session`; and those that run a session
//! again, `fixes` and `versions`, under `verdict`.

pub mod allowance;
pub mod causes;
pub mod diagnose;
mod edit;
mod fixes;
mod ideas;
pub mod needs;
mod news;
pub mod problem;
mod session;
pub mod site;
mod standing;
pub mod tally;
mod verdict;
pub mod versions;

pub use session::Session;
pub use verdict::{Status, Verdict};
