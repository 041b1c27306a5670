//! A task and its blocks.

use std::collections::BTreeSet;

use sandtable_model::job::Hook;
use sandtable_model::written::{Device, Group, Identity, Resources, Task, VolumeMount};
use sandtable_model::{Dur, Quirk, Release};

use super::files::{escapes, files};
use super::{Setting, placement, service};
use crate::problems::{List, ProblemKind, refuse};
use crate::{text, value};

/// What a task may name in its group.
pub(super) struct Offered<'a> {
    ports: BTreeSet<&'a str>,
    proxied_services: BTreeSet<&'a str>,
}

impl Offered<'_> {
    pub fn by(group: &Group) -> Offered<'_> {
        let mut offered = Offered { ports: BTreeSet::new(), proxied_services: BTreeSet::new() };
        if let Some(network) = group.networks.first() {
            for port in network.reserved_ports.iter().chain(&network.dynamic_ports) {
                offered.ports.insert(&port.label);
            }
        }
        for service in &group.services {
            if service.connect.as_ref().is_some_and(|connect| connect.sidecar_service.is_some()) {
                offered.proxied_services.insert(&service.name);
            }
        }
        offered
    }
}

pub(super) fn task(task: &Task, group: &Group, offered: &Offered, setting: Setting, list: &mut List) {
    let (name, path, release) = (&task.name, list.path.clone(), setting.release);
    refuse!(list, name.is_empty(), "", "Missing task name");
    refuse!(list, name == "alloc" && !release.has(Quirk::TaskNamedAlloc), "", "Task cannot be named \"alloc\"");
    refuse!(list, name.contains(['/', '\\']), "", "Task name cannot include slashes");
    refuse!(list, name.contains('\0'), "", "Task name cannot include null characters");
    refuse!(list, task.driver.is_empty(), "driver", "Missing task driver");
    kill_timeout(value(task.kill_timeout), group, setting, list);
    refuse!(list, task.shutdown_delay < Dur::ZERO, "shutdown_delay", "ShutdownDelay must be a positive value");
    if let Some(each) = &task.resources {
        list.under(path.child("resources"), format_args!(""), |list| resources(each, release, list));
    }
    list.under(path.child("logs"), format_args!(""), |list| logs(task, group, list));
    for (index, each) in task.constraints.iter().enumerate() {
        placement::numbered_constraint(index, each, release, list);
        if matches!(each.operator.as_str(), "distinct_hosts" | "distinct_property") {
            list.add_at(
                path.nth("constraint", index),
                &format_args!("Constraint {} has disallowed Operand at task level: {}", index + 1, each.operator),
            );
        }
    }
    placement::affinities(&task.affinities, setting, list);
    list.under(path.clone(), format_args!(""), |list| service::of_task(task, &offered.ports, setting, list));
    files(task, list);
    actions(task, list);
    let payload = task.dispatch_payload.as_ref().map_or("", |payload| &payload.file);
    refuse!(
        list,
        escapes(&format!("local/{payload}")),
        "dispatch_payload",
        "Dispatch Payload validation failed: destination escapes allocation directory"
    );
    match task.lifecycle.as_ref().map(|lifecycle| lifecycle.hook.as_str()) {
        Some("") => refuse!(
            list,
            !release.has(Quirk::LifecycleWithoutHook),
            "lifecycle",
            "Lifecycle validation failed: no lifecycle hook provided"
        ),
        Some(hook) => refuse!(
            list,
            Hook::from_word(hook).is_none(),
            "lifecycle",
            "Lifecycle validation failed: invalid hook: {hook}"
        ),
        None => {}
    }
    proxy_kind(task, offered, list);
    for (index, mount) in task.volume_mounts.iter().enumerate() {
        list.each(path.nth("volume_mount", index), format_args!("Volume Mount ({index}) "), |list| {
            volume_mount(mount, group, list)
        });
    }
    if let Some(plugin) = &task.csi_plugin {
        let kind = plugin.kind.as_str();
        refuse!(list, plugin.id.is_empty(), "csi_plugin", "CSIPluginConfig must have a non-empty PluginID");
        let is_known = matches!(kind, "node" | "controller" | "monolith");
        refuse!(
            list,
            !is_known,
            "csi_plugin",
            "CSIPluginConfig PluginType must be one of 'node', 'controller', or 'monolith', got: {kind:?}"
        );
    }
    for each in task.identity.iter().chain(task.identities.iter().flatten()) {
        list.under(path.child("identity"), format_args!("Identity {:?} is invalid: ", each.name), |list| {
            identity(each, list)
        });
    }
    secrets(task, list);
}

fn kill_timeout(timeout: Dur, group: &Group, setting: Setting, list: &mut List) {
    refuse!(list, timeout < Dur::ZERO, "kill_timeout", "KillTimeout must be a positive value");
    if setting.kind != "service" {
        return;
    }
    let Some(update) = group.update.as_ref() else {
        return;
    };
    let deadline = value(update.progress_deadline);
    let is_exempt = setting.release.has(Quirk::KillTimeoutUnchecked)
        || (deadline <= Dur::ZERO && !setting.release.has(Quirk::KillTimeoutZeroDeadline));
    refuse!(
        list,
        timeout > deadline && !is_exempt,
        "kill_timeout",
        "KillTimout ({timeout}) longer than the group's ProgressDeadline ({deadline})"
    );
}

fn resources(resources: &Resources, release: Release, list: &mut List) {
    let [cpu, cores, memory, most, secrets] =
        [resources.cpu, resources.cores, resources.memory, resources.memory_max, resources.secrets].map(value);
    refuse!(list, cores > 0 && cpu > 0, "cores", "Task can only ask for 'cpu' or 'cores' resource, not both.");
    list.under(list.path.clone(), format_args!(""), |list| {
        refuse!(list, cpu < 1 && cores == 0, "cpu", "minimum CPU value is 1; got {cpu}");
        refuse!(list, memory < 10, "memory", "minimum MemoryMB value is 10; got {memory}");
    });
    for (index, each) in resources.devices.iter().enumerate() {
        list.under(list.path.nth("device", index), format_args!("device {} failed validation: ", index + 1), |list| {
            device(each, release, list)
        });
    }
    if let Some(numa) = &resources.numa {
        refuse!(
            list,
            !matches!(numa.affinity.as_str(), "none" | "prefer" | "require"),
            "numa",
            "numa affinity must be one of none, prefer, or require"
        );
    }
    if most != 0 && most != -1 && most < memory {
        let message = format!("MemoryMaxMB value ({most}) should be larger than MemoryMB value ({memory})");
        list.add_kind(ProblemKind::MemoryMaxTooLow, "memory_max", message);
    }
    refuse!(
        list,
        secrets > memory,
        "secrets",
        "SecretsMB value ({secrets}) cannot be larger than MemoryMB value ({memory})"
    );
    refuse!(list, secrets < 0, "secrets", "SecretsMB value ({secrets}) cannot be negative");
}

fn device(device: &Device, release: Release, list: &mut List) {
    refuse!(
        list,
        device.name.is_empty(),
        "",
        "device name must be given as one of the following: type, vendor/type, or vendor/type/name"
    );
    for (index, each) in device.constraints.iter().enumerate() {
        match each.operator.as_str() {
            operator @ ("distinct_hosts" | "distinct_property") => {
                list.add(
                    "constraint",
                    format_args!("Constraint {} validation failed: using unsupported operand {operator:?}", index + 1),
                );
            }
            _ => placement::numbered_constraint(index, each, release, list),
        }
    }
    placement::affinities(&device.affinities, Setting { kind: "", release }, list);
}

fn logs(task: &Task, group: &Group, list: &mut List) {
    let Some(logs) = &task.logs else { return };
    let (files, size, disk) = (
        value(logs.max_files),
        value(logs.max_file_size),
        value(group.ephemeral_disk.as_ref().and_then(|disk| disk.size)),
    );
    refuse!(list, files < 1, "max_files", "minimum number of files is 1; got {files}");
    refuse!(list, size < 1, "max_file_size", "minimum file size is 1MB; got {size}");
    let total = files.saturating_mul(size);
    refuse!(list, disk <= total, "", "log storage ({total} MB) must be less than requested disk capacity ({disk} MB)");
}

fn actions(task: &Task, list: &mut List) {
    let mut seen = BTreeSet::new();
    for action in &task.actions {
        let (name, path) = (&action.name, list.path.labelled("action", &action.name));
        list.under(path.clone(), format_args!("Action {name} validation failed: "), |list| {
            refuse!(list, action.command.is_empty(), "command", "command cannot be empty");
            let is_name = (1..=128).contains(&name.chars().count())
                && !name.contains(|it: char| it == '\0' || it.is_ascii_whitespace());
            refuse!(list, !is_name, "", "invalid name '{name}'");
        });
        if !seen.insert(name) {
            list.add_at(path, &format_args!("Action {name} defined multiple times"));
        }
    }
}

fn proxy_kind(task: &Task, offered: &Offered, list: &mut List) {
    let Some(name) = task.kind.strip_prefix("connect-proxy:") else { return };
    refuse!(list, task.leader, "leader", "Connect proxy task must not have leader set");
    refuse!(list, !task.services.is_empty(), "service", "Connect proxy task must not have a service block");
    let is_served = offered.proxied_services.contains(name);
    refuse!(list, !is_served, "kind", "No Connect services in task group with Connect proxy ({name:?})");
}

fn volume_mount(mount: &VolumeMount, group: &Group, list: &mut List) {
    let (volume, propagation, label) = (text(&mount.volume), text(&mount.propagation_mode), text(&mount.selinux_label));
    let faults = [
        (!matches!(propagation, "" | "private" | "host-to-task" | "bidirectional"))
            .then(|| format!("volume mount has an invalid propagation mode: {propagation:?}")),
        volume.is_empty().then(|| "volume mount references an empty volume".to_owned()),
        (!matches!(label, "" | "z" | "Z")).then(|| format!("volume mount has an invalid SELinux label: {label:?}")),
    ];
    let mut inner = List::default();
    for fault in faults.iter().flatten() {
        inner.add("", fault);
    }
    if let Err(faults) = inner.into_result() {
        list.add("", format_args!("is invalid: \"{faults}\""));
    }
    refuse!(list, !group.volumes.contains_key(volume), "volume", "references undefined volume {volume}");
}

fn identity(identity: &Identity, list: &mut List) {
    let (name, mode, has_signal) = (&identity.name, identity.change_mode.as_str(), !identity.change_signal.is_empty());
    let is_name = (1..=128).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    refuse!(list, !is_name, "name", "invalid name {name:?}. Must match regex ^[a-zA-Z0-9-_]{{1,128}}$");
    for (index, audience) in identity.aud.iter().flatten().enumerate() {
        refuse!(list, audience.is_empty(), "aud", "an empty string is an invalid audience ({})", index + 1);
    }
    match mode {
        "" | "noop" | "restart" => refuse!(
            list,
            has_signal,
            "change_signal",
            "can only use change_signal={:?} with change_mode=\"signal\"",
            identity.change_signal
        ),
        "signal" => refuse!(
            list,
            !has_signal,
            "change_mode",
            "change_signal must be specified when using change_mode=\"signal\""
        ),
        _ => list.add("change_mode", format_args!("invalid change_mode: {mode}")),
    }
    refuse!(list, identity.ttl > Dur::ZERO && name == "default", "ttl", "ttl for default identity not yet supported");
    refuse!(list, identity.ttl < Dur::ZERO, "ttl", "ttl must be >= 0");
    refuse!(
        list,
        !identity.filepath.is_empty() && !identity.file,
        "filepath",
        "file parameter must be true in order to specify filepath"
    );
}

fn secrets(task: &Task, list: &mut List) {
    let mut seen = BTreeSet::new();
    for secret in &task.secrets {
        let (name, provider, path) =
            (&secret.name, secret.provider.as_str(), list.path.labelled("secret", &secret.name));
        list.each(path.clone(), format_args!(""), |list| {
            refuse!(list, !seen.insert(name), "", "Duplicate secret {name:?} found");
            refuse!(
                list,
                provider == "vault" && task.vault.is_none(),
                "provider",
                "Secret {name:?} has provider \"vault\" but no vault block"
            );
        });
        list.under(path, format_args!("Secret {name:?} is invalid: "), |list| {
            let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            refuse!(list, name.is_empty(), "", "secret name cannot be empty");
            refuse!(list, !is_name, "", "secret name must match regex ^[a-zA-Z0-9_]{{1,128}}$");
            refuse!(list, provider.is_empty(), "provider", "secret provider cannot be empty");
            refuse!(list, secret.path.is_empty(), "path", "secret path cannot be empty");
            let (is_built_in, has_config) =
                (matches!(provider, "nomad" | "vault"), secret.config.as_object().is_some_and(|it| !it.is_empty()));
            refuse!(
                list,
                is_built_in && secret.env.as_ref().is_some_and(|it| !it.is_empty()),
                "env",
                "{provider} provider cannot use the env block"
            );
            refuse!(
                list,
                !is_built_in && has_config,
                "config",
                "custom plugin provider {provider} cannot use the config block"
            );
        });
    }
}
