//! Every key of an agent config, with its type. Reading, merging and completion all follow this table.

use sandtable_model::Quirk;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// A later file wins unless it says `""`.
    Text,
    /// A later file wins unless it says 0.
    Integer,
    /// An integer whose 0 is a value like any other.
    Count,
    /// A later file can switch it on, never off.
    Flag,
    /// A boolean that a later file can set either way.
    Switch,
    /// Text that must be a duration for the file to load.
    Duration,
    /// A later file appends.
    List,
    /// Any keys, to text. Merged key by key.
    Map,
    /// Merged setting by setting.
    Block(&'static Schema),
    /// A block that a later file replaces whole.
    WholeBlock(&'static Schema),
    /// Blocks with a label each. A later file replaces those of the same label.
    Labelled(&'static Schema),
    /// A plugin's config: any keys and blocks, with every scalar as text. A later file replaces it whole.
    Free,
    /// Accepted whatever it holds, and not read.
    Ignored,
}

/// What becomes of a key that a block does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unknown {
    Fatal,
    /// Nomad passes over it in silence, and we warn.
    Warned,
    /// The block has more keys than are listed here, none of which bears on scheduling.
    Unlisted,
}

pub(crate) struct Schema {
    pub unknown: Unknown,
    /// Names between spaces, by kind.
    fields: &'static [(Kind, &'static str)],
    /// Names that may be given more than once.
    pub repeatable: &'static str,
    /// Names that belong in another block, yet draw no error here.
    pub misplaced: &'static str,
}

impl Schema {
    const fn new(unknown: Unknown, fields: &'static [(Kind, &'static str)]) -> Self {
        Self { unknown, fields, repeatable: "", misplaced: "" }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&'static str, Kind)> {
        self.fields.iter().flat_map(|&(kind, names)| names.split(' ').map(move |name| (name, kind)))
    }

    pub fn field(&self, key: &str) -> Option<(&'static str, Kind)> {
        self.fields().find(|(name, _)| name.eq_ignore_ascii_case(key))
    }
}

pub(crate) fn lists(names: &str, key: &str) -> bool {
    names.split(' ').any(|name| !name.is_empty() && name.eq_ignore_ascii_case(key))
}

use Kind::{Block, Count, Duration, Flag, Free, Ignored, Integer, Labelled, List, Map, Switch, Text, WholeBlock};
use Unknown::{Fatal, Unlisted, Warned};

static TEMPLATE: Schema = Schema::new(
    Unlisted,
    &[
        (Duration, "max_stale block_query_wait"),
        (List, "function_denylist function_blacklist"),
        (Switch, "disable_file_sandbox"),
        (Free, "wait consul_retry vault_retry nomad_retry"),
    ],
);

pub(crate) static ROOT: Schema = Schema {
    unknown: Fatal,
    fields: &[
        (Text, "region datacenter name data_dir plugin_dir bind_addr log_level log_file log_rotate_duration"),
        (Text, "syslog_facility"),
        (Integer, "log_rotate_bytes log_rotate_max_files"),
        (Flag, "log_json log_include_location enable_debug enable_syslog leave_on_interrupt leave_on_terminate"),
        (Flag, "disable_anonymous_signature"),
        (Switch, "disable_update_check"),
        (Block(&CLIENT), "client"),
        (Block(&SERVER), "server"),
        (Block(&Schema::new(Fatal, &[(Integer, "http rpc serf")])), "ports"),
        (Block(&Schema::new(Fatal, &[(Text, "http rpc serf")])), "addresses advertise"),
        (Block(&ACL), "acl"),
        (Block(&TLS), "tls"),
        (Block(&TELEMETRY), "telemetry"),
        (Block(&AUTOPILOT), "autopilot"),
        (Block(&Schema::new(Fatal, &[(Switch, "enabled"), (Labelled(&UNREAD), "sink filter")])), "audit"),
        (Block(&CONSUL), "consul"),
        (Block(&VAULT), "vault"),
        (Block(&LIMITS), "limits"),
        (Labelled(&PLUGIN), "plugin"),
        (Labelled(&UNREAD), "keyring"),
        (Map, "http_api_response_headers"),
        (Block(&UNREAD), "rpc ui sentinel reporting eventlog"),
    ],
    repeatable: "client server telemetry consul vault http_api_response_headers",
    misplaced: "meta options servers chroot_env server_join template retry_join start_join",
};

pub(crate) static CLIENT: Schema = Schema {
    unknown: Fatal,
    fields: &[
        (Flag, "enabled cpu_disable_dmidecode disable_remote_exec bridge_network_hairpin_mode gc_volumes_on_node_gc"),
        (Flag, "bind_wildcard_default_host_network default_ineligible"),
        (Switch, "no_host_uuid nomad_service_discovery"),
        (Text, "node_class node_pool reservable_cores network_interface preferred_address_family cni_path"),
        (Text, "cni_config_dir max_kill_timeout state_dir alloc_dir alloc_mounts_dir host_volumes_dir log_file"),
        (Text, "host_volume_plugin_dir common_plugin_dir bridge_network_name bridge_network_subnet"),
        (Text, "bridge_network_subnet_ipv6 cgroup_parent"),
        (Integer, "cpu_total_compute memory_total_mb disk_total_mb disk_free_mb network_speed min_dynamic_port"),
        (Integer, "max_dynamic_port node_max_allocs client_min_port client_max_port gc_parallel_destroys"),
        (Integer, "gc_max_allocs"),
        (Ignored, "gc_disk_usage_threshold gc_inode_usage_threshold"),
        (Duration, "gc_interval"),
        (List, "servers"),
        (Map, "meta options chroot_env"),
        (Block(&Schema::new(Fatal, &[(Integer, "cpu memory disk"), (Text, "cores reserved_ports")])), "reserved"),
        (Block(&SERVER_JOIN), "server_join"),
        (Block(&TEMPLATE), "template"),
        (Block(&UNREAD), "artifact users"),
        (Block(&Schema::new(Warned, &[(Text, "deadline"), (Switch, "force ignore_system_jobs")])), "drain_on_shutdown"),
        (Labelled(&Schema::new(Warned, &[(Text, "interface cidr reserved_ports")])), "host_network"),
        (Labelled(&Schema::new(Warned, &[(Text, "path"), (Flag, "read_only")])), "host_volume"),
        (Labelled(&FINGERPRINT), "fingerprint"),
    ],
    repeatable: "template",
    misplaced: "stats",
};

static SERVER: Schema = Schema {
    unknown: Fatal,
    fields: &[
        (Flag, "enabled rejoin_after_leave non_voting_server non_production"),
        (Switch, "enable_event_broker"),
        (Text, "authoritative_region data_dir redundancy_zone upgrade_version encrypt license_path oidc_issuer"),
        (Text, "log_file job_max_source_size start_timeout raft_snapshot_interval node_gc_threshold job_gc_threshold"),
        (Text, "job_gc_interval eval_gc_threshold batch_eval_gc_threshold deployment_gc_threshold"),
        (Text, "csi_volume_claim_gc_interval csi_volume_claim_gc_threshold csi_plugin_gc_threshold"),
        (Text, "acl_token_gc_threshold root_key_gc_interval root_key_gc_threshold root_key_rotation_threshold"),
        (Text, "max_heartbeats_per_second"),
        (Integer, "bootstrap_expect protocol_version raft_protocol raft_multiplier raft_snapshot_threshold retry_max"),
        (Integer, "raft_trailing_logs event_buffer_size"),
        (Count, "num_schedulers job_default_priority job_max_priority job_max_count job_tracked_versions"),
        (Duration, "heartbeat_grace min_heartbeat_ttl failover_heartbeat_ttl retry_interval"),
        (List, "start_join retry_join enabled_schedulers"),
        (Ignored, "deploy_query_rate_limit plan_apply_pipeline"),
        (Block(&SERVER_JOIN), "server_join"),
        (WholeBlock(&SCHEDULER), "default_scheduler_config"),
        (Block(&PLAN_REJECTION_TRACKER), "plan_rejection_tracker"),
        (Block(&CLIENT_INTRODUCTION), "client_introduction"),
        (Block(&UNREAD), "search raft_boltdb raft_logstore"),
    ],
    repeatable: "",
    misplaced: "preemption_config",
};

static UNREAD: Schema = Schema::new(Unlisted, &[]);

static SERVER_JOIN: Schema =
    Schema::new(Fatal, &[(List, "start_join retry_join"), (Integer, "retry_max"), (Duration, "retry_interval")]);

static FINGERPRINT: Schema =
    Schema::new(Warned, &[(Integer, "retry_attempts"), (Duration, "retry_interval"), (Switch, "exit_on_failure")]);

static SCHEDULER: Schema = Schema::new(
    Warned,
    &[
        (Text, "scheduler_algorithm"),
        (Flag, "memory_oversubscription_enabled reject_job_registration pause_eval_broker"),
        (Integer, "node_limit_for_feasibility_checks"),
        (Block(&PREEMPTION), "preemption_config"),
    ],
);

static PREEMPTION: Schema = Schema::new(
    Warned,
    &[(Flag, "system_scheduler_enabled service_scheduler_enabled batch_scheduler_enabled sysbatch_scheduler_enabled")],
);

static PLAN_REJECTION_TRACKER: Schema =
    Schema::new(Fatal, &[(Switch, "enabled"), (Integer, "node_threshold"), (Duration, "node_window")]);

static CLIENT_INTRODUCTION: Schema =
    Schema::new(Fatal, &[(Text, "enforcement"), (Duration, "default_identity_ttl max_identity_ttl")]);

static PLUGIN: Schema = Schema::new(Warned, &[(List, "args"), (Free, "config")]);

static CONSUL: Schema = Schema::new(
    Unlisted,
    &[
        (Text, "name address grpc_address token auth namespace ca_file grpc_ca_file cert_file key_file"),
        (Text, "server_service_name client_service_name"),
        (Switch, "auto_advertise checks_use_advertise server_auto_join client_auto_join ssl share_ssl verify_ssl"),
        (Duration, "timeout"),
    ],
);

static VAULT: Schema = Schema::new(
    Unlisted,
    &[
        (Text, "name address namespace create_from_role ca_file ca_path cert_file key_file tls_server_name"),
        (Switch, "enabled tls_skip_verify"),
    ],
);

static LIMITS: Schema = Schema::new(
    Warned,
    &[
        (Text, "https_handshake_timeout rpc_handshake_timeout"),
        (Count, "http_max_conns_per_client rpc_max_conns_per_client"),
    ],
);

static ACL: Schema = Schema::new(
    Fatal,
    &[
        (Flag, "enabled"),
        (Text, "replication_token"),
        (Duration, "token_ttl policy_ttl role_ttl token_min_expiration_ttl token_max_expiration_ttl"),
    ],
);

static TLS: Schema = Schema::new(
    Fatal,
    &[
        (Flag, "http rpc verify_server_hostname rpc_upgrade_mode verify_https_client"),
        (Text, "ca_file cert_file key_file tls_cipher_suites tls_min_version"),
    ],
);

static AUTOPILOT: Schema = Schema::new(
    Fatal,
    &[
        (Switch, "cleanup_dead_servers enable_redundancy_zones disable_upgrade_migration enable_custom_upgrades"),
        (Integer, "max_trailing_logs min_quorum"),
        (Duration, "server_stabilization_time last_contact_threshold"),
    ],
);

static TELEMETRY: Schema = Schema::new(
    Fatal,
    &[
        (Flag, "prometheus_metrics disable_hostname use_node_name publish_allocation_metrics publish_node_metrics"),
        (Flag, "include_alloc_metadata_in_metrics disable_dispatched_job_summary_metrics filter_default"),
        (Flag, "disable_quota_utilization_metrics disable_rpc_rate_metrics_labels disable_allocation_hook_metrics"),
        (Duration, "collection_interval in_memory_collection_interval in_memory_retention_period"),
        (List, "datadog_tags prefix_filter allowed_metadata_keys_in_metrics"),
        (Text, "statsite_address statsd_address datadog_address circonus_api_token circonus_api_app"),
        (Text, "circonus_api_url circonus_submission_interval circonus_submission_url circonus_check_id"),
        (Text, "circonus_check_force_metric_activation circonus_check_instance_id circonus_check_search_tag"),
        (Text, "circonus_check_tags circonus_check_display_name circonus_broker_id circonus_broker_select_tag"),
    ],
);

/// The `options` that bear on scheduling or on starting a task. Others are accepted, and a near miss of one of these draws a warning.
pub(crate) const OPTIONS: &str = "fingerprint.allowlist fingerprint.denylist fingerprint.whitelist \
    fingerprint.blacklist driver.allowlist driver.denylist driver.whitelist driver.blacklist \
    fingerprint.network.disallow_link_local driver.raw_exec.enable docker.privileged.enabled docker.volumes.enabled \
    docker.caps.allowlist docker.caps.whitelist user.denylist user.blacklist user.checked_drivers";

/// The row of the version table that covers the releases which lack this key.
pub(crate) fn lacking(block: &str, key: &str) -> Option<Quirk> {
    Some(match (block, key) {
        ("client", "min_dynamic_port" | "max_dynamic_port") => Quirk::NoDynamicPortRange,
        ("client", "nomad_service_discovery") => Quirk::NoNomadServices,
        ("client", "disk_total_mb" | "disk_free_mb") => Quirk::NoDiskOverrides,
        ("client", "node_pool") => Quirk::NoNodePools,
        ("client", "preferred_address_family") => Quirk::NoPreferredAddressFamily,
        ("client", "host_volumes_dir" | "host_volume_plugin_dir") => Quirk::NoDynamicHostVolumes,
        ("client", "gc_volumes_on_node_gc") => Quirk::NoDynamicHostVolumes,
        ("client", "node_max_allocs") => Quirk::NoNodeMaxAllocs,
        ("client", "fingerprint") => Quirk::NoFingerprintRetries,
        ("client", "default_ineligible") => Quirk::NoDefaultIneligible,
        ("server", "batch_eval_gc_threshold") => Quirk::BatchEvalsKept,
        ("server", "job_default_priority" | "job_max_priority") => Quirk::NoPriorityLimits,
        ("server", "job_tracked_versions") => Quirk::NoTrackedVersions,
        ("server", "job_max_count") => Quirk::NoJobMaxCount,
        ("server", "raft_logstore" | "non_production") => Quirk::NoRaftLogstore,
        ("server", "plan_apply_pipeline") => Quirk::NoPlanApplyPipeline,
        ("default_scheduler_config", "node_limit_for_feasibility_checks") => Quirk::NoFeasibilityLimit,
        _ => return None,
    })
}
