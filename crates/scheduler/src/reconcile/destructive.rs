//! Which changes to a group need new tasks.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::Quirk;
use sandtable_model::job::{DeviceRequest, Group, Job, Network, Opaque, Port, Service, Task};

/// The fields, by their names in a jobspec, in which two versions of a group differ so that its allocations must be
/// replaced. `applies` says whether a row of the version table does, and is asked only where that matters.
pub fn destructive_fields(
    (old_job, old): (&Job, &Group),
    (new_job, new): (&Job, &Group),
    applies: impl Fn(Quirk) -> bool,
) -> Vec<String> {
    let meta = |job: &Job, group: &Group, task: &Task| -> BTreeMap<String, String> {
        job.meta.iter().chain(&group.meta).chain(&task.meta).map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let mut fields = BTreeSet::new();
    let mut have_mounts_changed = false;
    for task in &old.tasks {
        let Some(other) = new.task(&task.name) else { continue };
        fields.extend(task_fields(task, other));
        fields.extend(changed_keys("meta", &meta(old_job, old, task), &meta(new_job, new, other)));
        have_mounts_changed |= task.volume_mounts != other.volume_mounts;
    }
    let affinities = |job: &Job, group: &Group| {
        let of_tasks = group.tasks.iter().flat_map(|task| &task.affinities);
        job.affinities.iter().chain(&group.affinities).chain(of_tasks).cloned().collect::<Vec<_>>()
    };
    let spreads = |job: &Job, group: &Group| [&job.spreads[..], &group.spreads[..]].concat();
    let of_group = [
        ("task", old.tasks.len() != new.tasks.len() || old.tasks.iter().any(|task| new.task(&task.name).is_none())),
        ("ephemeral_disk", old.ephemeral_disk != new.ephemeral_disk),
        ("restart.render_templates", old.restart_policy.render_templates != new.restart_policy.render_templates),
        ("consul", consul_differs(&old.consul, &new.consul)),
        ("network", networks_differ(&old.networks, &new.networks)),
        ("service.connect", old.services.iter().any(|it| new.services.iter().any(|other| connect_differs(it, other)))),
        ("volume", old.volumes != new.volumes && !applies(Quirk::VolumeChangeInPlace)),
        ("volume_mount", have_mounts_changed && !applies(Quirk::VolumeChangeInPlace)),
        ("affinity", affinities(old_job, old) != affinities(new_job, new) && applies(Quirk::AffinityUpdateDestructive)),
        ("spread", spreads(old_job, old) != spreads(new_job, new) && applies(Quirk::AffinityUpdateDestructive)),
    ];
    fields.extend(differing(of_group));
    fields.into_iter().collect()
}

fn differing<const N: usize>(fields: [(&str, bool); N]) -> impl Iterator<Item = String> {
    fields.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name.to_owned())
}

fn changed_keys<V: PartialEq>(block: &str, old: &BTreeMap<String, V>, new: &BTreeMap<String, V>) -> Vec<String> {
    let keys = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key));
    keys.map(|key| format!("{block}.{key}")).collect()
}

fn task_fields(old: &Task, new: &Task) -> Vec<String> {
    let (had, has) = (&old.resources, &new.resources);
    let whole = [
        ("driver", old.driver != new.driver),
        ("user", old.user != new.user),
        ("artifact", old.artifacts != new.artifacts),
        ("template", old.templates != new.templates),
        ("vault", old.vault != new.vault),
        ("secret", old.secrets != new.secrets),
        ("consul", consul_differs(&old.consul, &new.consul)),
        ("identity", (&old.identity, &old.identities) != (&new.identity, &new.identities)),
        ("csi_plugin", old.csi_plugin_config != new.csi_plugin_config),
        ("logs.disabled", old.log_config.disabled != new.log_config.disabled),
        ("restart.render_templates", old.restart_policy.render_templates != new.restart_policy.render_templates),
        ("resources.cpu", had.cpu != has.cpu),
        ("resources.cores", had.cores != has.cores),
        ("resources.memory", had.memory_mb != has.memory_mb),
        ("resources.memory_max", had.memory_max_mb != has.memory_max_mb),
        ("resources.secrets", had.secrets_mb != has.secrets_mb),
        ("resources.device", devices_differ(&had.devices, &has.devices)),
        ("resources.numa", had.numa != has.numa),
        ("resources.network", networks_differ(&had.networks, &has.networks)),
    ];
    let mut fields: Vec<String> = differing(whole).chain(changed_keys("env", &old.env, &new.env)).collect();
    if old.config != new.config {
        let settings = |task: &Task| task.config.as_object().cloned().unwrap_or_default().into_iter().collect();
        let keys = changed_keys("config", &settings(old), &settings(new));
        // An imported config is one digest, and has no keys to tell apart.
        let has_keys = !keys.is_empty() && old.config.is_object() && new.config.is_object();
        fields.extend(if has_keys { keys } else { vec!["config".to_owned()] });
    }
    fields
}

/// Only the namespace counts where a block is added or removed.
fn consul_differs(old: &Opaque, new: &Opaque) -> bool {
    let namespace = |block: &Opaque| block["Namespace"].as_str().unwrap_or_default().to_owned();
    if old.is_null() || new.is_null() { namespace(old) != namespace(new) } else { old != new }
}

/// Requests are matched by name, the last of a name standing for all. So two different ones of one name never match.
fn devices_differ(old: &[DeviceRequest], new: &[DeviceRequest]) -> bool {
    let last_named = |name: &str| old.iter().rfind(|request| request.name == name);
    old.len() != new.len() || new.iter().any(|request| last_named(&request.name) != Some(request))
}

/// The order of the ports counts.
fn networks_differ(old: &[Network], new: &[Network]) -> bool {
    fn ports(network: &Network) -> Vec<(&str, u16, i32, &str)> {
        let ports = network.reserved_ports.iter().chain(&network.dynamic_ports);
        ports.map(|port: &Port| (&*port.label, port.value, port.to, &*port.host_network)).collect()
    }
    old.len() != new.len()
        || old.iter().zip(new).any(|(old, new)| {
            (&old.mode, &old.hostname, &old.dns, &old.cni, old.mbits)
                != (&new.mode, &new.hostname, &new.dns, &new.cni, new.mbits)
                || ports(old) != ports(new)
        })
}

fn connect_differs(old: &Service, new: &Service) -> bool {
    let is_native = |service: &Service| service.connect["Native"] == true;
    let part = |service: &Service, path: &str| service.connect.pointer(path).cloned().unwrap_or_default();
    let differs_at = |path: &&str| part(old, path) != part(new, path);
    old.name == new.name
        && !(old.connect.is_null() && new.connect.is_null())
        && (["/Gateway", "/SidecarTask", "/SidecarService/Port"].iter().any(differs_at)
            || is_native(new) && !is_native(old)
            || (&old.port_label, &old.cluster) != (&new.port_label, &new.cluster))
}
