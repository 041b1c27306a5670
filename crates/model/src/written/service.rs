//! Services and their checks.

use std::collections::BTreeMap;

use super::schema::{self, Field, Mismatch, Record, Shape, Written, records};
use super::{Connect, Identity, TextMap, Texts};
use crate::{Dur, Quirk};

records! {
    Service {
        /// Letters, digits and dashes; made from the job, group and task, if unset.
        name: String = "Name",
        /// consul or nomad. With consul, only nodes that have Consul qualify.
        provider: String = "Provider".or("consul").unless(Quirk::NoNomadServices),
        /// The label or number of the port to advertise.
        port: String = "PortLabel",
        /// An address to advertise in place of the allocation's.
        address: String = "Address",
        /// Whose address to advertise: auto, host, alloc, alloc_ipv6 or driver.
        address_mode: String = "AddressMode".or("auto"),
        /// The task that a group's service belongs to.
        task: String = "TaskName",
        /// What checks mean for a deployment: require_healthy, ignore_warnings or ignore.
        on_update: String = "OnUpdate".or("require_healthy"),
        /// Which configured Consul. Others than the default need Nomad Enterprise.
        cluster: String = "Cluster".or("default"),
        /// The kind of service, for Consul's gateways.
        kind: String = "Kind",
        /// Tags to register.
        tags: Texts = "Tags",
        /// Tags to register in their place while the allocation is a canary.
        canary_tags: Texts = "CanaryTags",
        /// Let others change the tags in Consul.
        enable_tag_override: bool = "EnableTagOverride",
        /// Labels to register.
        meta: TextMap = "Meta",
        /// Labels to register in their place while the allocation is a canary.
        canary_meta: TextMap = "CanaryMeta",
        /// Further addresses, by name.
        tagged_addresses: TextMap = "TaggedAddresses",
        /// A health check.
        checks: Vec<Check> = "Checks".named("check"),
        /// Restarts the task when any check keeps failing.
        check_restart: Option<CheckRestart> = "CheckRestart",
        /// The token with which it registers in Consul.
        identity: Option<Identity> = "Identity",
        /// Joins Consul's service mesh.
        connect: Option<Connect> = "Connect",
        /// Its weight in Consul's DNS answers.
        weights: Option<Weights> = "Weights",
    }

    Check {
        /// Must differ from the service's other checks.
        name: String = "Name",
        /// http, tcp, grpc or script. Nomad's own services have only the first two.
        kind: String = "Type".named("type"),
        /// How often it runs. It has no default.
        interval: Dur = "Interval",
        /// How long it may take. It has no default.
        timeout: Dur = "Timeout",
        /// The port to check; the service's, if unset.
        port: String = "PortLabel",
        /// Whose address to check: host, alloc, alloc_ipv6 or driver.
        address_mode: String = "AddressMode",
        /// No longer used.
        advertise: String = "Advertise",
        /// The path of an HTTP check.
        path: String = "Path",
        /// http or https.
        protocol: String = "Protocol",
        /// The HTTP method.
        method: String = "Method",
        /// The HTTP request's body.
        body: String = "Body",
        /// HTTP headers, each a list of values.
        header: Option<BTreeMap<String, Option<Vec<String>>>> = "Header",
        /// What a script check runs.
        command: String = "Command",
        /// Its arguments.
        args: Texts = "Args",
        /// The task in which a script check runs.
        task: String = "TaskName",
        /// The status before the first result: passing, warning or critical.
        initial_status: String = "InitialStatus",
        /// A note for people, shown in Consul.
        notes: String = "Notes",
        /// What it means for a deployment; the service's setting, if unset.
        on_update: String = "OnUpdate",
        /// Reach it through the Connect sidecar.
        expose: bool = "Expose",
        /// The service that a gRPC check asks about.
        grpc_service: String = "GRPCService",
        /// Use TLS for a gRPC check.
        grpc_use_tls: bool = "GRPCUseTLS",
        /// The name to expect in the certificate.
        tls_server_name: String = "TLSServerName",
        /// Accept any certificate.
        tls_skip_verify: bool = "TLSSkipVerify",
        /// How many passes in a row make it passing.
        success_before_passing: i64 = "SuccessBeforePassing",
        /// How many failures in a row make it critical.
        failures_before_critical: i64 = "FailuresBeforeCritical",
        /// How many failures in a row make it a warning.
        failures_before_warning: i64 = "FailuresBeforeWarning",
        /// Restarts the task when this check keeps failing.
        check_restart: Option<CheckRestart> = "CheckRestart",
    }

    CheckRestart {
        /// How many failures in a row cause a restart; 0 is never.
        limit: i64 = "Limit",
        /// How long after a start failures do not count.
        grace: Option<Dur> = "Grace".or("1s"),
        /// Count a warning as a pass.
        ignore_warnings: bool = "IgnoreWarnings",
    }

    Weights {
        /// While its checks pass.
        passing: i64 = "Passing".or("1"),
        /// While one warns.
        warning: i64 = "Warning".or("1"),
    }
}
