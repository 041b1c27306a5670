//! Text to values with spans: HCL2, HCL1 and JSON, and the diagnostics that point back into them.
//!
//! This crate knows the languages and nothing of what Nomad says in them: no job, node or agent.

mod diagnostic;
pub mod hcl;

pub mod hcl1;
pub mod limits;
pub mod paste;
mod source;
mod suggest;

pub use diagnostic::{Cause, Diagnostic, Message, Severity};
pub use source::{Location, Source, Span};
pub use suggest::did_you_mean;
