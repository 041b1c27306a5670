//! Nomad's nouns, their API JSON, and the table of differences between its releases.
//!
//! This crate holds data and its invariants. It reads no file format and makes no scheduling decision.

mod config;
pub mod job;
pub mod node;
mod ports;
pub mod release;
pub mod spec;
mod time;
pub mod version;
mod words;
mod workload;

pub use config::{Algorithm, Preemption, SchedulerConfig, ServerConfig};
pub use ports::PortList;
pub use release::{Quirk, Release};
pub use time::{Dur, DurError, SimTime, civil_date};
pub use workload::{CheckOutcome, Workload, glob_matches};
