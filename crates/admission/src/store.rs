//! A written job that has its defaults and is valid, as the stored one.

use sandtable_model::Dur;
use sandtable_model::job::{self as stored, Hook, JobType, Opaque};
use sandtable_model::written::{self, Written};

use crate::{text, value};

fn owned(field: &Option<String>) -> String {
    text(field).to_owned()
}

fn or_empty<T: Clone + Default>(field: &Option<T>) -> T {
    field.clone().unwrap_or_default()
}

fn count(number: Option<i64>) -> u32 {
    value(number).clamp(0, u32::MAX.into()) as u32
}

/// The JSON of a block that is only compared and shown. An empty list or map is stored as null.
fn opaque(block: &impl Written) -> Opaque {
    fn drop_empty(json: &mut Opaque) {
        match json {
            Opaque::Array(items) => items.iter_mut().for_each(drop_empty),
            Opaque::Object(fields) => {
                for (key, field) in
                    fields.iter_mut().filter(|(key, _)| !matches!(key.as_str(), "Config" | "Policy" | "Mesh"))
                {
                    let is_empty = field.as_array().is_some_and(Vec::is_empty)
                        || field.as_object().is_some_and(|it| it.is_empty());
                    if is_empty && key != "Args" { *field = Opaque::Null } else { drop_empty(field) }
                }
            }
            _ => {}
        }
    }
    let mut json = block.to_json();
    drop_empty(&mut json);
    json
}

fn free_form(json: &Opaque) -> Opaque {
    if json.as_object().is_some_and(|fields| fields.is_empty()) { Opaque::Null } else { json.clone() }
}

pub(crate) fn job(job: &written::Job) -> stored::Job {
    let rolling = job.update.as_ref().filter(|update| value(update.max_parallel) > 0);
    stored::Job {
        id: owned(&job.id),
        name: owned(&job.name),
        namespace: owned(&job.namespace),
        region: owned(&job.region),
        parent_id: owned(&job.parent_id),
        kind: JobType::from_word(text(&job.kind)).unwrap_or_default(),
        priority: value(job.priority) as i32,
        all_at_once: value(job.all_at_once),
        datacenters: or_empty(&job.datacenters),
        node_pool: owned(&job.node_pool),
        constraints: constraints(&job.constraints),
        affinities: affinities(&job.affinities),
        spreads: spreads(&job.spreads),
        task_groups: job.groups.iter().map(|written| group(written, job)).collect(),
        update: stored::Update {
            stagger: value(rolling.and_then(|update| update.stagger)),
            max_parallel: count(rolling.and_then(|update| update.max_parallel)),
            ..stored::Update::default()
        },
        periodic: job.periodic.as_ref().map(|periodic| stored::Periodic {
            enabled: value(periodic.enabled),
            spec: owned(&periodic.cron),
            specs: or_empty(&periodic.crons),
            spec_type: owned(&periodic.spec_type),
            prohibit_overlap: value(periodic.prohibit_overlap),
            time_zone: owned(&periodic.time_zone),
        }),
        parameterized_job: job.parameterized.as_ref().map(|parameterized| stored::Parameterized {
            payload: parameterized.payload.clone(),
            meta_required: or_empty(&parameterized.meta_required),
            meta_optional: or_empty(&parameterized.meta_optional),
        }),
        multiregion: opaque(&job.multiregion),
        meta: or_empty(&job.meta),
        ui: opaque(&job.ui),
        consul_namespace: owned(&job.consul_namespace),
        vault_namespace: owned(&job.vault_namespace),
        dispatched: job.dispatched,
        dispatch_idempotency_token: owned(&job.dispatch_idempotency_token),
        payload: job.payload.clone(),
        stop: value(job.stop),
        ..stored::Job::default()
    }
}

fn constraints(written: &[written::Constraint]) -> Vec<stored::Constraint> {
    written.iter().map(|it| stored::Constraint::new(&it.attribute, &it.operator, &it.value)).collect()
}

fn affinities(written: &[written::Affinity]) -> Vec<stored::Affinity> {
    let affinity = |it: &written::Affinity| stored::Affinity {
        l_target: it.attribute.clone(),
        r_target: it.value.clone(),
        operand: it.operator.clone(),
        weight: value(it.weight) as i32,
    };
    written.iter().map(affinity).collect()
}

fn spreads(written: &[written::Spread]) -> Vec<stored::Spread> {
    let target =
        |it: &written::SpreadTarget| stored::SpreadTarget { value: it.value.clone(), percent: it.percent.into() };
    let spread = |it: &written::Spread| stored::Spread {
        attribute: it.attribute.clone(),
        weight: value(it.weight).into(),
        spread_target: it.targets.iter().map(target).collect(),
    };
    written.iter().map(spread).collect()
}

fn group(group: &written::Group, job: &written::Job) -> stored::Group {
    let disk = or_empty(&group.ephemeral_disk);
    let consul_namespace = group.consul.as_ref().map(|consul| consul.namespace.as_str());
    stored::Group {
        name: group.name.clone(),
        count: count(group.count),
        tasks: group.tasks.iter().map(|written| task(written, consul_namespace, job)).collect(),
        constraints: constraints(&group.constraints),
        affinities: affinities(&group.affinities),
        spreads: spreads(&group.spreads),
        networks: group.networks.iter().map(network).collect(),
        services: group.services.iter().map(|written| service(written, consul_namespace, job)).collect(),
        volumes: group.volumes.iter().map(|(name, written)| (name.clone(), volume(written))).collect(),
        ephemeral_disk: stored::EphemeralDisk {
            size_mb: value(disk.size),
            sticky: value(disk.sticky),
            migrate: value(disk.migrate),
        },
        restart_policy: restart(&or_empty(&group.restart)),
        reschedule_policy: group.reschedule.as_ref().map(reschedule),
        update: group.update.as_ref().map(update),
        migrate: group.migrate.as_ref().map(|migrate| stored::Migrate {
            max_parallel: count(migrate.max_parallel),
            health_check: owned(&migrate.health_check),
            min_healthy_time: value(migrate.min_healthy_time),
            healthy_deadline: value(migrate.healthy_deadline),
        }),
        disconnect: group.disconnect.as_ref().map(|disconnect| stored::Disconnect {
            lost_after: value(disconnect.lost_after),
            stop_on_client_after: disconnect.stop_on_client_after,
            replace: value(disconnect.replace),
            reconcile: owned(&disconnect.reconcile),
        }),
        max_client_disconnect: group.max_client_disconnect,
        stop_after_client_disconnect: group.stop_after_client_disconnect,
        prevent_reschedule_on_lost: value(group.prevent_reschedule_on_lost),
        shutdown_delay: group.shutdown_delay,
        max_run_duration: group.max_run_duration.filter(|limit| *limit != Dur::ZERO),
        scaling: group.scaling.as_ref().map(|scaling| stored::Scaling {
            enabled: value(scaling.enabled),
            min: value(scaling.min),
            max: value(scaling.max),
            kind: scaling.kind.clone(),
            target: [("Namespace", text(&job.namespace)), ("Job", text(&job.id)), ("Group", &group.name)]
                .map(|(key, name)| (key.to_owned(), name.to_owned()))
                .into(),
            policy: free_form(&scaling.policy),
        }),
        consul: opaque(&group.consul),
        meta: or_empty(&group.meta),
    }
}

fn restart(restart: &written::Restart) -> stored::RestartPolicy {
    stored::RestartPolicy {
        attempts: value(restart.attempts),
        interval: value(restart.interval),
        delay: value(restart.delay),
        mode: owned(&restart.mode),
        render_templates: value(restart.render_templates),
    }
}

pub(crate) fn reschedule(reschedule: &written::Reschedule) -> stored::ReschedulePolicy {
    stored::ReschedulePolicy {
        attempts: value(reschedule.attempts),
        interval: value(reschedule.interval),
        delay: value(reschedule.delay),
        delay_function: owned(&reschedule.delay_function),
        max_delay: value(reschedule.max_delay),
        unlimited: value(reschedule.unlimited),
    }
}

pub(crate) fn update(update: &written::Update) -> stored::Update {
    stored::Update {
        stagger: value(update.stagger),
        max_parallel: count(update.max_parallel),
        health_check: owned(&update.health_check),
        min_healthy_time: value(update.min_healthy_time),
        healthy_deadline: value(update.healthy_deadline),
        progress_deadline: value(update.progress_deadline),
        auto_revert: value(update.auto_revert),
        auto_promote: value(update.auto_promote),
        canary: count(update.canary),
    }
}

fn network(network: &written::Network) -> stored::Network {
    let port = |port: &written::Port| stored::Port {
        label: port.label.clone(),
        value: port.value.try_into().unwrap_or(0),
        to: port.to.try_into().unwrap_or(0),
        host_network: port.host_network.clone(),
        ignore_collision: port.ignore_collision,
    };
    stored::Network {
        mode: network.mode.clone(),
        hostname: network.hostname.clone(),
        mbits: value(network.mbits),
        dns: opaque(&network.dns),
        cni: opaque(&network.cni),
        reserved_ports: network.reserved_ports.iter().map(port).collect(),
        dynamic_ports: network.dynamic_ports.iter().map(port).collect(),
    }
}

fn volume(volume: &written::Volume) -> stored::VolumeRequest {
    stored::VolumeRequest {
        name: volume.name.clone(),
        kind: volume.kind.clone(),
        source: volume.source.clone(),
        read_only: volume.read_only,
        sticky: volume.sticky,
        per_alloc: volume.per_alloc,
        access_mode: volume.access_mode.clone(),
        attachment_mode: volume.attachment_mode.clone(),
        mount_options: opaque(&volume.mount_options),
    }
}

fn task(task: &written::Task, consul_namespace: Option<&str>, job: &written::Job) -> stored::Task {
    let logs = or_empty(&task.logs);
    let consul_namespace = task.consul.as_ref().map(|consul| consul.namespace.as_str()).or(consul_namespace);
    let secret = |secret: &written::Secret| stored::Secret {
        name: secret.name.clone(),
        provider: secret.provider.clone(),
        path: secret.path.clone(),
        config: free_form(&secret.config),
        env: or_empty(&secret.env),
    };
    stored::Task {
        name: task.name.clone(),
        driver: task.driver.clone(),
        user: task.user.clone(),
        kind: task.kind.clone(),
        config: free_form(&task.config),
        env: or_empty(&task.env),
        meta: or_empty(&task.meta),
        resources: resources(&or_empty(&task.resources)),
        constraints: constraints(&task.constraints),
        affinities: affinities(&task.affinities),
        services: task.services.iter().map(|written| service(written, consul_namespace, job)).collect(),
        restart_policy: restart(&or_empty(&task.restart)),
        lifecycle: task
            .lifecycle
            .as_ref()
            .and_then(|it| Some(stored::Lifecycle { hook: Hook::from_word(&it.hook)?, sidecar: it.sidecar })),
        leader: task.leader,
        kill_timeout: value(task.kill_timeout),
        kill_signal: task.kill_signal.clone(),
        shutdown_delay: task.shutdown_delay,
        log_config: stored::LogConfig {
            max_files: value(logs.max_files),
            max_file_size_mb: value(logs.max_file_size),
            disabled: value(logs.disabled),
        },
        csi_plugin_config: task.csi_plugin.as_ref().map(|plugin| stored::CsiPluginConfig {
            id: plugin.id.clone(),
            kind: plugin.kind.clone(),
            mount_dir: plugin.mount_dir.clone(),
            stage_publish_base_dir: plugin.stage_publish_base_dir.clone(),
            health_timeout: plugin.health_timeout,
        }),
        secrets: task.secrets.iter().map(secret).collect(),
        templates: opaque(&task.templates),
        artifacts: opaque(&task.artifacts),
        volume_mounts: opaque(&task.volume_mounts),
        dispatch_payload: opaque(&task.dispatch_payload),
        vault: opaque(&task.vault),
        consul: opaque(&task.consul),
        identity: opaque(&task.identity),
        identities: opaque(&task.identities),
        actions: opaque(&task.actions),
        scaling_policies: opaque(&task.scaling_policies),
        schedule: opaque(&task.schedule),
    }
}

fn resources(resources: &written::Resources) -> stored::Resources {
    let device = |device: &written::Device| stored::DeviceRequest {
        name: device.name.clone(),
        count: value(device.count).into(),
        constraints: constraints(&device.constraints),
        affinities: affinities(&device.affinities),
    };
    stored::Resources {
        cpu: value(resources.cpu),
        cores: value(resources.cores),
        memory_mb: value(resources.memory),
        memory_max_mb: value(resources.memory_max),
        secrets_mb: value(resources.secrets),
        disk_mb: 0,
        iops: value(resources.iops),
        networks: resources.networks.iter().map(network).collect(),
        devices: resources.devices.iter().map(device).collect(),
        numa: opaque(&resources.numa),
    }
}

fn service(service: &written::Service, consul_namespace: Option<&str>, job: &written::Job) -> stored::Service {
    let namespace = if service.provider == "nomad" { job.namespace.as_deref() } else { consul_namespace };
    stored::Service {
        name: service.name.clone(),
        provider: service.provider.clone(),
        namespace: namespace.filter(|name| !name.is_empty()).unwrap_or("default").to_owned(),
        cluster: service.cluster.clone(),
        kind: service.kind.clone(),
        task_name: service.task.clone(),
        port_label: service.port.clone(),
        address: service.address.clone(),
        address_mode: service.address_mode.clone(),
        on_update: service.on_update.clone(),
        enable_tag_override: service.enable_tag_override,
        tags: or_empty(&service.tags),
        canary_tags: or_empty(&service.canary_tags),
        meta: or_empty(&service.meta),
        canary_meta: or_empty(&service.canary_meta),
        tagged_addresses: or_empty(&service.tagged_addresses),
        checks: service.checks.iter().map(check).collect(),
        connect: opaque(&service.connect),
        identity: opaque(&service.identity),
        weights: opaque(&service.weights),
    }
}

fn check(check: &written::Check) -> stored::Check {
    stored::Check {
        name: check.name.clone(),
        kind: check.kind.clone(),
        interval: check.interval,
        timeout: check.timeout,
        on_update: check.on_update.clone(),
        check_restart: check.check_restart.as_ref().map(|restart| stored::CheckRestart {
            limit: restart.limit,
            grace: value(restart.grace),
            ignore_warnings: restart.ignore_warnings,
        }),
        task_name: check.task.clone(),
        port_label: check.port.clone(),
        address_mode: check.address_mode.clone(),
        initial_status: check.initial_status.clone(),
        success_before_passing: check.success_before_passing,
        failures_before_critical: check.failures_before_critical,
        failures_before_warning: check.failures_before_warning,
        command: check.command.clone(),
        args: or_empty(&check.args),
        path: check.path.clone(),
        protocol: check.protocol.clone(),
        method: check.method.clone(),
        body: check.body.clone(),
        header: free_form(&opaque(&check.header)),
        notes: check.notes.clone(),
        expose: check.expose,
        grpc_service: check.grpc_service.clone(),
        grpc_use_tls: check.grpc_use_tls,
        tls_server_name: check.tls_server_name.clone(),
        tls_skip_verify: check.tls_skip_verify,
    }
}
