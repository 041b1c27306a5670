//! A task and the node where it was placed, to its environment and its driver's final config, or to why it cannot start.
//!
//! All of it is a pure function of the files. It knows nothing of time, restarts or other allocations.

mod environment;
mod names;

pub use environment::{Added, Environment, Placement, STAND_IN, is_unsure};
pub use names::Names;
