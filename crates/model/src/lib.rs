//! Nomad's nouns, their API JSON, and the table of differences between its releases.
//!
//! This crate holds data and its invariants. It reads no file format and makes no scheduling decision.

pub mod alloc;
pub mod api;
mod client;
mod config;
pub mod deployment;
pub mod diff;
pub mod eval;
pub mod failure;
mod go_bool;
mod id;
pub mod job;
pub mod metrics;
pub mod node;
mod path;
mod ports;
mod random;
pub mod release;
mod reschedule;
pub mod spec;
mod stamp;
pub mod state;
mod table;
pub mod task_state;
mod time;
pub mod version;
pub mod volume;
mod words;
mod workload;
pub mod written;

pub use client::{ClientSettings, Provenance};
pub use config::{Algorithm, Preemption, SchedulerConfig, ServerConfig};
pub use go_bool::parse_go_bool;
pub use id::{AllocId, ClaimId, DeploymentId, EvalId, Id, JobId, NodeId, Uuid, Uuids, VolumeId};
pub use ports::PortList;
pub use random::Rng;
pub use release::{Quirk, Release};
pub use stamp::Stamp;
pub use state::State;
pub use table::Table;
pub use time::{Dur, DurError, SimTime};
pub use workload::{CheckOutcome, Workload, glob_matches};
