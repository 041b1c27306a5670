//! From files to a scenario, with what is assumed where they are silent, and from a scenario to a run.
//!
//! This crate reads no disk and no clock and starts no thread, so that it gives the same bytes natively and in wasm.
//! It does not judge a run: its only findings are about the files themselves.

pub mod assume;
mod boot;
mod bundle;
pub mod change;
pub mod editor;
pub mod files;
mod finding;
pub mod inventory;
pub mod kind;
pub mod layout;
pub mod limits;
mod live;
mod mixture;
mod options;
mod placeholders;
mod play;
mod references;
pub mod run;
pub mod setup;
pub mod sift;
pub mod specs;
pub mod steps;
mod stores;
pub mod unchecked;
pub mod words;

pub use bundle::Bundle;
pub use files::Files;
pub use finding::{Code, Finding, Fix, Place, Severity};
pub use kind::{FileKind, suggested_name};
pub use mixture::{Excerpt, excerpts};
pub use options::{Options, PassedOver};
pub use play::Effect;
pub use references::missing_files;
pub use run::{Origin, Played, Run, Step, Variation, Watcher};
pub use sift::{is_named_as_ours, looks_like_ours, may_matter};
pub use specs::read_job;
