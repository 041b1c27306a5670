//! Services and their checks.

use serde::Serialize;

use super::{Meta, Opaque, or_null};
use crate::Dur;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Service {
    pub name: String,
    /// `consul` or `nomad`.
    pub provider: String,
    pub namespace: String,
    pub cluster: String,
    pub kind: String,
    pub task_name: String,
    pub port_label: String,
    pub address: String,
    pub address_mode: String,
    pub on_update: String,
    pub enable_tag_override: bool,
    #[serde(serialize_with = "or_null")]
    pub tags: Vec<String>,
    #[serde(serialize_with = "or_null")]
    pub canary_tags: Vec<String>,
    #[serde(serialize_with = "or_null")]
    pub meta: Meta,
    #[serde(serialize_with = "or_null")]
    pub canary_meta: Meta,
    #[serde(serialize_with = "or_null")]
    pub tagged_addresses: Meta,
    #[serde(serialize_with = "or_null")]
    pub checks: Vec<Check>,
    pub connect: Opaque,
    pub identity: Opaque,
    pub weights: Opaque,
}

impl Service {
    pub const NAME_RULE: &str = "Service name must be valid per RFC 1123 and can contain only alphanumeric characters \
                                 or dashes and must be no longer than 63 characters";

    pub fn is_valid_name(name: &str) -> bool {
        (1..=63).contains(&name.len())
            && name.trim_matches('-') == name
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    }

    pub fn is_nomad(&self) -> bool {
        self.provider == "nomad"
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Check {
    pub name: String,
    #[serde(rename = "Type")]
    pub kind: String,
    pub interval: Dur,
    pub timeout: Dur,
    /// `require_healthy`, `ignore_warnings` or `ignore`.
    pub on_update: String,
    pub check_restart: Option<CheckRestart>,
    pub task_name: String,
    pub port_label: String,
    pub address_mode: String,
    pub initial_status: String,
    pub success_before_passing: i64,
    pub failures_before_critical: i64,
    pub failures_before_warning: i64,
    pub command: String,
    #[serde(serialize_with = "or_null")]
    pub args: Vec<String>,
    pub path: String,
    pub protocol: String,
    pub method: String,
    pub body: String,
    pub header: Opaque,
    pub notes: String,
    pub expose: bool,
    #[serde(rename = "GRPCService")]
    pub grpc_service: String,
    #[serde(rename = "GRPCUseTLS")]
    pub grpc_use_tls: bool,
    #[serde(rename = "TLSServerName")]
    pub tls_server_name: String,
    #[serde(rename = "TLSSkipVerify")]
    pub tls_skip_verify: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct CheckRestart {
    pub limit: i64,
    pub grace: Dur,
    pub ignore_warnings: bool,
}
