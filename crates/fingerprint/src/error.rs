//! Why an agent does not start.

use std::time::Duration;

use crate::{Invalid, Provider};

/// It displays as the agent's own last words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StartupError {
    /// What `nomad config validate` would refuse too.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// `network_interface` names no interface of the machine.
    #[error("Failed to parse network-interface: {0}")]
    NetworkInterface(String),
    /// A setting that only a starting client checks.
    #[error("Error starting agent: client setup failed: {0}")]
    Client(Invalid),
    /// A setting that only a starting server checks.
    #[error("Error starting agent: server config setup failed: {0}")]
    Server(Invalid),
    /// The row `aws-metadata-deadline`.
    #[error(
        "Error starting agent: client setup failed: fingerprinting failed: operation error ec2imds: GetMetadata, \
         canceled, context deadline exceeded"
    )]
    MetadataDeadline { provider: Provider, latency: Duration },
    /// `exit_on_failure` is set for a cloud that the machine is not in.
    #[error("Error starting agent: client setup failed: {}", probe_failure(fingerprinter))]
    ProbeFailed { fingerprinter: &'static str },
    /// Nomad prints no error: it never gets as far as registering.
    #[error("the agent never finishes starting: {fingerprinter} keeps failing, and its retry_attempts is -1")]
    RetriesForEver { fingerprinter: &'static str },
}

impl StartupError {
    /// Its words without the agent's preamble.
    pub fn cause(&self) -> String {
        match self {
            Self::Client(invalid) => invalid.to_string(),
            Self::Server(invalid) => format!("server config setup failed: {invalid}"),
            Self::ProbeFailed { fingerprinter } => probe_failure(fingerprinter),
            _ => self.to_string(),
        }
    }

    /// The path of the setting at fault, for [`AgentConfig::place`](crate::AgentConfig::place).
    pub fn setting(&self) -> String {
        match self {
            Self::Invalid(invalid) | Self::Client(invalid) | Self::Server(invalid) => invalid.setting.clone(),
            Self::NetworkInterface(_) => "client.network_interface".into(),
            Self::MetadataDeadline { .. } => "client".into(),
            Self::ProbeFailed { fingerprinter } => format!("client.fingerprint.{fingerprinter}.exit_on_failure"),
            Self::RetriesForEver { fingerprinter } => format!("client.fingerprint.{fingerprinter}.retry_attempts"),
        }
    }
}

fn probe_failure(fingerprinter: &str) -> String {
    format!("fingerprinting failed: fingerprint initial probe failed: {fingerprinter} has no metadata service to ask")
}
