//! What Consul's service mesh adds to a group: Envoy tasks, their ports, and exposed checks.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::Dur;
use sandtable_model::written::{
    BindAddress, Check, Constraint, ExposePath, Gateway, Group, Job, Lifecycle, Logs, Network, Port, Resources,
    Service, SidecarTask, Task, Written,
};
use serde_json::json;

use crate::{Rejection, defaults, group_path};

/// What a group has so far: the labels of its ports, the position of its first task of each kind, and its drivers.
struct Known {
    ports: BTreeSet<String>,
    kinds: BTreeMap<String, usize>,
    drivers: BTreeSet<String>,
}

impl Known {
    fn of(group: &Group) -> Known {
        let mut known = Known { ports: BTreeSet::new(), kinds: BTreeMap::new(), drivers: BTreeSet::new() };
        for port in group.networks[0].dynamic_ports.iter().chain(&group.networks[0].reserved_ports) {
            known.ports.insert(port.label.clone());
        }
        for (position, task) in group.tasks.iter().enumerate() {
            known.kinds.entry(task.kind.clone()).or_insert(position);
            known.drivers.insert(task.driver.clone());
        }
        known
    }
}

pub(crate) fn add_tasks_and_ports(job: &mut Job) -> Result<(), Rejection> {
    for group in job.groups.iter_mut().filter(|group| !group.networks.is_empty()) {
        let (mut services, known) = (std::mem::take(&mut group.services), &mut Known::of(group));
        let failure = |group: &Group, index: usize, stage: &str, reason: String| {
            Rejection::bare(group_path(group).nth("service", index), format!("error in job mutator {stage}: {reason}"))
        };
        for (index, service) in services.iter_mut().enumerate() {
            join_mesh(group, service, known).map_err(|reason| failure(group, index, "connect", reason))?;
        }
        for (index, service) in services.iter_mut().enumerate() {
            expose_checks(group, service, known).map_err(|reason| failure(group, index, "expose-check", reason))?;
        }
        group.services = services;
    }
    Ok(())
}

fn join_mesh(group: &mut Group, service: &mut Service, known: &mut Known) -> Result<(), String> {
    let Some(connect) = &mut service.connect else { return Ok(()) };
    let name = &service.name;
    if let Some(sidecar) = &connect.sidecar_service {
        let label = if sidecar.port.is_empty() { format!("connect-proxy-{name}") } else { sidecar.port.clone() };
        add_envoy(group, "proxy", name, connect.sidecar_task.as_ref(), known);
        add_port(&mut group.networks[0], &label, known);
    } else if connect.native {
        let alone = group.tasks.len() == 1 && service.task.is_empty();
        let Some(task) = group.tasks.iter_mut().find(|task| alone || task.name == service.task) else {
            return Err(match service.task.as_str() {
                "" => format!(
                    "task for Consul Connect Native service {}->{name} is ambiguous and must be set",
                    group.name
                ),
                task => {
                    format!("task {task} named by Consul Connect Native service {}->{name} does not exist", group.name)
                }
            });
        };
        task.kind = format!("connect-native:{name}");
        service.task.clone_from(&task.name);
    } else if let Some(gateway) = &mut connect.gateway {
        let role = if gateway.ingress.is_some() {
            "ingress"
        } else if gateway.terminating.is_some() {
            "terminating"
        } else {
            "mesh"
        };
        let network = &mut group.networks[0];
        if role == "terminating" && service.port.is_empty() {
            service.port = format!("connect-terminating-{name}");
            add_port(network, &service.port, known);
        } else if gateway.mesh.is_some() {
            if service.port.is_empty() {
                return Err("service.port must be set for mesh gateway service".to_owned());
            }
            add_port(network, &format!("connect-mesh-{name}-lan"), known);
        }
        bind_gateway(gateway, network.mode == "bridge");
        add_envoy(group, role, name, connect.sidecar_task.as_ref(), known);
    }
    Ok(())
}

/// Inside a bridge, a gateway that names no address listens on all.
fn bind_gateway(gateway: &mut Gateway, is_bridged: bool) {
    let proxy = gateway.proxy.get_or_insert_default();
    proxy.fill_defaults();
    if !is_bridged || !proxy.envoy_gateway_bind_addresses.is_empty() {
        return;
    }
    let ports: Vec<(String, i64)> = match (&gateway.ingress, &gateway.terminating) {
        (Some(ingress), _) => {
            let listeners = ingress.listeners.iter();
            listeners
                .flat_map(|listener| listener.services.iter().map(|service| (service.name.clone(), listener.port)))
                .collect()
        }
        (None, Some(_)) => vec![("default".to_owned(), -1)],
        (None, None) => vec![("lan".to_owned(), -1), ("wan".to_owned(), -1)],
    };
    let address = |(name, port)| (name, BindAddress { name: String::new(), address: "0.0.0.0".to_owned(), port });
    proxy.envoy_gateway_bind_addresses = ports.into_iter().map(address).collect();
    (proxy.envoy_gateway_no_default_bind, proxy.envoy_gateway_bind_tagged_addresses) = (true, false);
}

fn add_port(network: &mut Network, label: &str, known: &mut Known) {
    if known.ports.insert(label.to_owned()) {
        network.dynamic_ports.push(Port {
            label: label.to_owned(),
            to: -1,
            host_network: "default".to_owned(),
            ..Port::default()
        });
    }
}

fn add_envoy(group: &mut Group, role: &str, service: &str, changes: Option<&SidecarTask>, known: &mut Known) {
    let kind = format!("connect-{role}:{service}");
    let index = *known.kinds.entry(kind).or_insert(group.tasks.len());
    if index == group.tasks.len() {
        group.tasks.push(envoy_task(group, role, service, known));
    }
    let task = &mut group.tasks[index];
    if let Some(changes) = changes {
        lay_over(task, changes);
    }
    known.drivers.insert(task.driver.clone());
    defaults::fill_task(task);
    task.fill_defaults();
}

fn envoy_task(group: &Group, role: &str, service: &str, known: &Known) -> Task {
    let uses = |driver: &str| known.drivers.contains(driver);
    let is_sidecar = role == "proxy";
    let mut config = json!({
        "image": if is_sidecar { "${meta.connect.sidecar_image}" } else { "${meta.connect.gateway_image}" },
        "args": [
            "-c", "${NOMAD_SECRETS_DIR}/envoy_bootstrap.json", "-l", "${meta.connect.log_level}",
            "--concurrency", "${meta.connect.proxy_concurrency}", "--disable-hot-restart",
        ],
    });
    if !is_sidecar && group.networks[0].mode == "host" {
        config["network_mode"] = "host".into();
    }
    let constraint = |attribute: &str, operator: &str, value: &str| Constraint {
        attribute: attribute.to_owned(),
        operator: operator.to_owned(),
        value: value.to_owned(),
    };
    Task {
        name: format!("connect-{role}-{service}"),
        kind: format!("connect-{role}:{service}"),
        driver: if uses("podman") && !uses("docker") { "podman" } else { "docker" }.to_owned(),
        config,
        shutdown_delay: Dur::secs(5),
        logs: Some(Logs { max_files: Some(2), max_file_size: Some(2), ..Logs::default() }),
        resources: Some(Resources { cpu: Some(250), memory: Some(128), ..Resources::default() }),
        lifecycle: is_sidecar.then(|| Lifecycle { hook: "prestart".to_owned(), sidecar: true }),
        constraints: vec![
            constraint("${attr.consul.version}", "semver", ">= 1.8.0"),
            constraint("${attr.consul.grpc}", ">", "0"),
        ],
        restart: group.restart.clone(),
        ..Task::default()
    }
}

/// `changes` already has a task's defaults, so even an empty block resets the resources, logs and shutdown delay.
fn lay_over(task: &mut Task, changes: &SidecarTask) {
    if !changes.driver.is_empty() && changes.driver != task.driver {
        task.config = changes.config.clone();
    }
    for (key, value) in changes.config.as_object().into_iter().flatten() {
        task.config[key] = value.clone();
    }
    for (entries, added) in [(&mut task.env, &changes.env), (&mut task.meta, &changes.meta)] {
        entries.get_or_insert_default().extend(added.clone().unwrap_or_default());
    }
    let mut changed = Task {
        name: changes.name.clone(),
        driver: changes.driver.clone(),
        user: changes.user.clone(),
        kill_signal: changes.kill_signal.clone(),
        kill_timeout: changes.kill_timeout,
        resources: changes.resources.clone(),
        logs: changes.logs.clone(),
        volume_mounts: changes.volume_mounts.clone(),
        identities: Some(changes.identities.clone()).filter(|identities| !identities.is_empty()),
        ..Task::default()
    };
    changed.inherit(task);
    *task = Task { shutdown_delay: changes.shutdown_delay.unwrap_or_default(), ..changed };
}

fn expose_checks(group: &mut Group, service: &mut Service, known: &mut Known) -> Result<(), String> {
    let Some(sidecar) = service.connect.as_mut().and_then(|connect| connect.sidecar_service.as_mut()) else {
        return Ok(());
    };
    let is_exposed = |check: &&mut Check| {
        check.expose && matches!(&*check.kind.to_ascii_lowercase(), "http" | "grpc") && check.path.starts_with('/')
    };
    for check in service.checks.iter_mut().filter(is_exposed) {
        if check.port.is_empty() {
            check.port = format!("svc_{}_ck_{:06x}", service.name, fingerprint(check) >> 8);
            add_port(&mut group.networks[0], &check.port, known);
        }
        let mut fixed = group.networks.iter().flat_map(|network| &network.reserved_ports);
        let port = fixed.find(|port| port.label == service.port).map(|port| port.value).or(service.port.parse().ok());
        let local_path_port = port.filter(|port| *port > 0).ok_or_else(|| {
            format!(
                "unable to determine local service port for service check {}->{}->{}",
                group.name, service.name, check.name
            )
        })?;
        let path = ExposePath {
            path: check.path.clone(),
            protocol: check.protocol.clone(),
            local_path_port,
            listener_port: check.port.clone(),
        };
        let paths = &mut sidecar.proxy.get_or_insert_default().expose.get_or_insert_default().paths;
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    Ok(())
}

/// FNV-1a. Nomad's digits differ, but like them these change only when the check does.
fn fingerprint(check: &Check) -> u32 {
    check
        .to_json()
        .to_string()
        .bytes()
        .fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
