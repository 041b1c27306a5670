//! A task and the node where it was placed, to its environment and its driver's final config, or to why it cannot start.
//!
//! All of it is a pure function of the files. It knows nothing of time, restarts or other allocations. What the files
//! do not tell is assumed to let the task start, and is listed.

mod artifact;
mod check;
mod config;
mod environment;
mod hooks;
mod interpolate;
mod launch;
mod names;
mod plugin;
pub mod schema;
pub mod service;

pub use artifact::download;
pub use environment::{Added, Environment, Placement, STAND_IN, is_unsure};
pub use hooks::{mount_volumes, validate};
pub use launch::{Assumed, Launch, Launches, Rejected, check_schema, launch};
pub use names::Names;
pub use plugin::Plugin;

/// As Nomad lists several errors.
fn numbered(errors: &[&str]) -> String {
    let heading = if errors.len() == 1 { "1 error".to_owned() } else { format!("{} errors", errors.len()) };
    format!("{heading} occurred:\n\t* {}\n\n", errors.join("\n\t* "))
}
