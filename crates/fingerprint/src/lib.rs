//! An agent config and a machine to a node, or to the error with which the agent would exit.
//!
//! This crate knows nothing of jobs or of a running cluster, and looks at no real host.

mod attributes;
mod cloud;
mod config;
mod error;
mod host;
mod interface;
mod ip_addr;
mod network;
mod node;
mod sockaddr;

pub use cloud::{Cloud, Provider};
pub use config::{AgentConfig, ClientConfig, ConfigError, Invalid, Place, keys_at, looks_like_agent_config};
pub use error::StartupError;
pub use host::{Host, Identity};
pub use interface::{Address, Interface};
pub use ip_addr::{Listing, looks_like_ip_addr, parse_ip_addr};
pub use node::{Fingerprinter, fingerprint};
