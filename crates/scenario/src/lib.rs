//! From a set of files to a run and its report: what was assumed, what went wrong and why, fixes that were tried, and
//! what-if.
//!
//! This crate reads no disk and no clock and starts no thread, so that it gives the same bytes natively and in wasm.
//! It holds no rule of scheduling: it asks the cluster, and puts the answers into words.

mod assume;
mod boot;
mod bundle;
mod diagnose;
pub mod editor;
mod files;
mod finding;
mod fix;
mod inventory;
mod kind;
mod layout;
pub mod limits;
mod live;
mod mixture;
mod options;
mod placeholders;
mod play;
mod references;
mod render;
mod report;
mod session;
mod setup;
mod sift;
mod specs;
mod standing;
mod steps;
pub mod view;
pub mod whatif;
mod words;

pub use bundle::Bundle;
pub use files::Files;
pub use finding::{Code, Finding, Fix, Place, Severity};
pub use kind::{FileKind, suggested_name};
pub use mixture::{Excerpt, excerpts};
pub use options::{Options, PassedOver};
pub use references::missing_files;
pub use render::{Locate, Notes, printable};
pub use report::{Status, Verdict};
pub use session::{Session, Step, Watcher};
pub use sift::{is_named_as_ours, looks_like_ours, may_matter};
pub use specs::read_job;
