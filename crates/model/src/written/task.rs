//! A task and its blocks.

use super::Form::{ApiOnly, BlockOrAttribute, Label};
use super::schema::{self, Field, Mismatch, Record, Shape, Written, records};
use super::{Affinity, Constraint, Consul, Network, Restart, Scaling, Service, TextMap, Texts};
use crate::job::Opaque;
use crate::{Dur, Quirk};

records! {
    Task {
        name: String = "Name".form(Label),
        /// What runs it, such as docker or exec. The node must have this driver.
        driver: String = "Driver",
        /// The user to run as.
        user: String = "User",
        /// Marks a task that Nomad treats specially, such as a Connect proxy.
        kind: String = "Kind",
        /// When this task ends, the others are stopped.
        leader: bool = "Leader",
        /// The signal that asks it to stop.
        kill_signal: String = "KillSignal",
        /// How long it has to stop before it is killed.
        kill_timeout: Option<Dur> = "KillTimeout".or("5s"),
        /// The wait between removing its services and signalling it.
        shutdown_delay: Dur = "ShutdownDelay",
        /// Settings for the driver. Only the client checks them.
        config: Opaque = "Config",
        /// Environment variables.
        env: TextMap = "Env".form(BlockOrAttribute),
        /// Labels, which the task sees as NOMAD_META_ variables.
        meta: TextMap = "Meta".form(BlockOrAttribute),
        /// The CPU, memory and devices to reserve.
        resources: Option<Resources> = "Resources",
        /// Rules nodes out for the whole group.
        constraints: Vec<Constraint> = "Constraints".named("constraint"),
        /// Makes the whole group prefer or avoid some nodes.
        affinities: Vec<Affinity> = "Affinities".named("affinity"),
        /// Registers a service while the task runs.
        services: Vec<Service> = "Services".named("service"),
        /// How it is restarted, where that differs from the group.
        restart: Option<Restart> = "RestartPolicy",
        /// Runs it before or after the main tasks.
        lifecycle: Option<Lifecycle> = "Lifecycle",
        /// How much of its output is kept.
        logs: Option<Logs> = "LogConfig",
        /// A file to render before it starts.
        templates: Vec<Template> = "Templates".named("template"),
        /// A download to make before it starts.
        artifacts: Vec<Artifact> = "Artifacts".named("artifact"),
        /// Mounts one of the group's volumes.
        volume_mounts: Vec<VolumeMount> = "VolumeMounts".named("volume_mount"),
        /// Where a dispatch's input is written.
        dispatch_payload: Option<DispatchPayload> = "DispatchPayload",
        /// Makes the task a storage plugin.
        csi_plugin: Option<CsiPlugin> = "CSIPluginConfig",
        /// Gives it a Vault token. Only nodes with Vault qualify.
        vault: Option<Vault> = "Vault",
        /// Where in Consul its services go.
        consul: Option<Consul> = "Consul",
        /// A secret to fetch for use in the task's settings.
        secrets: Vec<Secret> = "Secrets".named("secret").unless(Quirk::NoSecretBlock),
        identity: Option<Identity> = "Identity".form(ApiOnly),
        /// A signed token that says which task this is.
        identities: Option<Vec<Identity>> = "Identities".named("identity").unless(Quirk::NoIdentity),
        /// A command that operators can run inside it.
        actions: Vec<Action> = "Actions".named("action").unless(Quirk::NoActions),
        /// A policy for sizing its "cpu" or "mem".
        scaling_policies: Vec<Scaling> = "ScalingPolicies".named("scaling"),
        /// The hours in which it runs. Needs Nomad Enterprise.
        schedule: Option<Schedule> = "Schedule",
    }

    Resources {
        /// In MHz; 100 unless cores is set.
        cpu: Option<i64> = "CPU",
        /// Whole cores for this task alone, in place of cpu.
        cores: Option<i64> = "Cores".unless(Quirk::NoReservedCores),
        /// In MB. This is what placement counts.
        memory: Option<i64> = "MemoryMB".or("300"),
        /// The hard limit in MB, where oversubscription is on; -1 is none.
        memory_max: Option<i64> = "MemoryMaxMB".unless(Quirk::NoMemoryMax),
        /// The size of the secrets folder in MB.
        secrets: Option<i64> = "SecretsMB".unless(Quirk::NoSecretsSize),
        /// Does nothing. Use the group's ephemeral_disk.
        disk: Option<i64> = "DiskMB",
        /// Deprecated; remove it.
        iops: Option<i64> = "IOPS",
        /// Deprecated. Use the group's network.
        networks: Vec<Network> = "Networks".named("network"),
        /// Keeps cores on one NUMA node. Needs Nomad Enterprise.
        numa: Option<Numa> = "NUMA",
        /// A device by type, vendor/type or vendor/type/model.
        devices: Vec<Device> = "Devices".named("device"),
    }

    Numa {
        /// none, prefer or require.
        affinity: String = "Affinity".or("none"),
        /// Devices that must be on the same NUMA node.
        devices: Texts = "Devices",
    }

    Device {
        name: String = "Name".form(Label),
        /// How many.
        count: Option<u32> = "Count".or("1"),
        /// Rules devices out.
        constraints: Vec<Constraint> = "Constraints".named("constraint"),
        /// Prefers or avoids some devices.
        affinities: Vec<Affinity> = "Affinities".named("affinity"),
    }

    Lifecycle {
        /// prestart, poststart or poststop.
        hook: String = "Hook".required(),
        /// It keeps running beside the main tasks.
        sidecar: bool = "Sidecar",
    }

    Logs {
        /// How many files are kept.
        max_files: Option<i64> = "MaxFiles".or("10"),
        /// The size of each in MB.
        max_file_size: Option<i64> = "MaxFileSizeMB".or("10"),
        /// Keep no logs.
        disabled: Option<bool> = "Disabled".or("false"),
        /// Does nothing. Use disabled.
        enabled: Option<bool> = "Enabled",
    }

    Template {
        /// A file in the task's folder that holds the template.
        source: Option<String> = "SourcePath".or(""),
        /// Where the result goes.
        destination: Option<String> = "DestPath".or(""),
        /// The template itself.
        data: Option<String> = "EmbeddedTmpl".or(""),
        /// When the result changes: noop, restart, signal or script.
        change_mode: Option<String> = "ChangeMode".early("restart"),
        /// The signal for change_mode "signal".
        change_signal: Option<String> = "ChangeSignal".or(""),
        /// The command for change_mode "script".
        change_script: Option<ChangeScript> = "ChangeScript",
        /// The longest random wait before acting on a change.
        splay: Option<Dur> = "Splay".early("5s"),
        /// The file's mode, in octal.
        perms: Option<String> = "Perms".early("0644"),
        /// The file's owner.
        uid: Option<i64> = "Uid",
        /// The file's group.
        gid: Option<i64> = "Gid",
        /// What opens an action.
        left_delimiter: Option<String> = "LeftDelim".or("{{"),
        /// What closes an action.
        right_delimiter: Option<String> = "RightDelim".or("}}"),
        /// Read the result as environment variables.
        env: Option<bool> = "Envvars".or("false"),
        /// Render it once and watch nothing.
        once: Option<bool> = "Once".or("false").unless(Quirk::NoTemplateOnce),
        /// No longer used.
        vault_grace: Option<Dur> = "VaultGrace".or("0s"),
        /// How long to let changes settle.
        wait: Option<Wait> = "Wait",
        /// Fail on a map key that does not exist.
        error_on_missing_key: Option<bool> = "ErrMissingKey".early("false"),
    }

    ChangeScript {
        /// What to run.
        command: Option<String> = "Command".or(""),
        /// Its arguments.
        args: Texts = "Args",
        /// How long it may take.
        timeout: Option<Dur> = "Timeout".early("5s"),
        /// Fail the task if it fails.
        fail_on_error: Option<bool> = "FailOnError".early("false"),
    } [folded
        /// Run it after the first rendering too. The command is not simulated.
        "run_on_first_render": bool where unless Quirk::NoRunOnFirstRender,
    ]

    Wait {
        /// The quiet time to wait for.
        min: Option<Dur> = "Min",
        /// The longest wait.
        max: Option<Dur> = "Max",
    }

    Artifact {
        /// The URL.
        source: Option<String> = "GetterSource".or(""),
        /// Where it goes; local/, if unset.
        destination: Option<String> = "RelativeDest",
        /// any, file or dir.
        mode: Option<String> = "GetterMode".or("any"),
        /// Accept any TLS certificate.
        insecure: Option<bool> = "GetterInsecure".or("false"),
        /// Give the files to the task's user.
        chown: bool = "Chown",
        /// Settings for the download, such as checksum.
        options: TextMap = "GetterOptions",
        /// HTTP headers to send.
        headers: TextMap = "GetterHeaders",
    }

    VolumeMount {
        /// The label of one of the group's volumes.
        volume: Option<String> = "Volume".or(""),
        /// The path inside the task.
        destination: Option<String> = "Destination".or(""),
        /// Only read it.
        read_only: Option<bool> = "ReadOnly".or("false"),
        /// private, host-to-task or bidirectional.
        propagation_mode: Option<String> = "PropagationMode".or("private"),
        /// z to share it among containers, or Z for this one alone.
        selinux_label: Option<String> = "SELinuxLabel".or(""),
    }

    DispatchPayload {
        /// A path in the task's local folder.
        file: String = "File",
    }

    CsiPlugin {
        /// The id by which volumes name the plugin.
        id: String = "ID",
        /// node, controller or monolith.
        kind: String = "Type".named("type"),
        /// Where the plugin makes its socket.
        mount_dir: String = "MountDir".or("/csi"),
        /// Where it stages and publishes volumes.
        stage_publish_base_dir: String = "StagePublishBaseDir".or("/local/csi"),
        /// How long it has to become healthy.
        health_timeout: Dur = "HealthTimeout".or("30s"),
    }

    Vault {
        /// The role to log in with.
        role: String = "Role",
        /// Policies for the token, in the flow that Nomad 1.10 removed.
        policies: Texts = "Policies",
        /// The Vault namespace.
        namespace: Option<String> = "Namespace".or(""),
        /// Which configured Vault. Others than the default need Nomad Enterprise.
        cluster: String = "Cluster".or("default"),
        /// Set VAULT_TOKEN.
        env: Option<bool> = "Env".early("true"),
        /// Write no token file.
        disable_file: Option<bool> = "DisableFile".early("false"),
        /// When the token changes: noop, restart or signal.
        change_mode: Option<String> = "ChangeMode".early("restart"),
        /// The signal for change_mode "signal".
        change_signal: Option<String> = "ChangeSignal".or("SIGHUP"),
        /// Let the token expire.
        allow_token_expiration: Option<bool> = "AllowTokenExpiration".or("false"),
    }

    Secret {
        name: String = "Name".form(Label),
        /// nomad, vault or a plugin's name.
        provider: String = "Provider",
        /// Where the provider keeps it.
        path: String = "Path",
        /// Settings for the nomad or vault provider.
        config: Opaque = "Config",
        /// Environment variables for a plugin.
        env: TextMap = "Env",
    }

    Identity {
        /// Unset is the task's default identity.
        name: String = "Name",
        /// Who the token is for.
        aud: Texts = "Audience",
        /// When the token is renewed: noop, restart or signal.
        change_mode: String = "ChangeMode",
        /// The signal for change_mode "signal".
        change_signal: String = "ChangeSignal",
        /// Put the token in the environment.
        env: bool = "Env",
        /// Write the token to the secrets folder.
        file: bool = "File",
        /// Write it here instead.
        filepath: String = "Filepath",
        /// The service that it stands for.
        service_name: String = "ServiceName",
        /// How long each token lasts.
        ttl: Dur = "TTL",
    }

    Action {
        name: String = "Name".form(Label),
        /// What to run.
        command: String = "Command".required(),
        /// Its arguments.
        args: Texts = "Args",
    }

    Schedule {
        /// The daily window.
        cron: Option<ScheduleCron> = "Cron",
    }

    ScheduleCron {
        /// When the task starts.
        start: String = "Start",
        /// When it stops.
        end: String = "End",
        /// The zone in which both are read.
        timezone: String = "Timezone",
    }
}
