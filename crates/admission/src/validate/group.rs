//! A group, with its volumes and networks.

use std::collections::BTreeMap;

use sandtable_model::Quirk;
use sandtable_model::written::{Group, Network, Port, Volume};

use super::{Setting, placement, policies, service, task};
use crate::problems::{List, refuse};
use crate::{store, value};

pub(super) fn group(group: &Group, setting: Setting, list: &mut List) {
    refuse!(list, group.name.is_empty(), "", "Missing task group name");
    refuse!(list, group.name.contains('\0'), "", "Task group name contains null character");
    refuse!(list, value(group.count) < 0, "count", "Task group count can't be negative");
    refuse!(list, group.tasks.is_empty(), "", "Missing tasks for task group");
    group_policies(group, setting, list);
    let mut numbers = BTreeMap::new();
    for (number, task) in (1..).zip(&group.tasks) {
        let (name, first) = (&task.name, *numbers.entry(&task.name).or_insert(number));
        refuse!(list, name.is_empty(), "", "Task {number} missing name");
        if !name.is_empty() && first != number {
            list.add_at(
                list.path.labelled("task", name),
                &format_args!("Task {number} redefines '{name}' from task {first}"),
            );
        }
    }
    if let Some(second) = group.tasks.iter().filter(|task| task.leader).nth(1) {
        list.add_at(list.path.labelled("task", &second.name).child("leader"), &"Only one task may be marked as leader");
    }
    let path = list.path.clone();
    for (name, each) in &group.volumes {
        let heading = format_args!("Task group volume validation for {name} failed: ");
        list.under(path.labelled("volume", name), heading, |list| volume(each, group, setting, list));
    }
    list.under(path.clone(), format_args!("Task group network validation failed: "), |list| networks(group, list));
    list.under(path.clone(), format_args!("Task group service validation failed: "), |list| {
        service::of_group(group, setting, list)
    });
    list.under(path.clone(), format_args!("Task group service check validation failed: "), |list| {
        service::script_checks(group, list)
    });
    if let Some(scaling) = &group.scaling {
        let heading = format_args!("Task group scaling policy validation failed: ");
        list.under(path.child("scaling"), heading, |list| policies::scaling(scaling, value(group.count), list));
    }
    let offered = task::Offered::by(group);
    for each in &group.tasks {
        let heading = format_args!("Task {} validation failed: ", each.name);
        list.under(path.labelled("task", &each.name), heading, |list| task::task(each, group, &offered, setting, list));
    }
}

fn group_policies(group: &Group, setting: Setting, list: &mut List) {
    let kind = setting.kind;
    if let Some(disconnect) = &group.disconnect {
        list.within("disconnect", |list| policies::disconnect(disconnect, setting, list));
    }
    placement::constraints(&group.constraints, setting.release, list);
    placement::affinities(&group.affinities, setting, list);
    if let Some(restart) = &group.restart {
        list.within("restart", |list| policies::restart(restart, list));
    }
    placement::spreads(&group.spreads, setting, list);
    match &group.reschedule {
        Some(_) if kind == "sysbatch" && setting.release.has(Quirk::SysbatchRescheduleIgnored) => {}
        Some(_) if setting.is_per_node() => {
            list.add("reschedule", "System or sysbatch jobs should not have a reschedule policy")
        }
        Some(reschedule) => {
            list.within("reschedule", |list| policies::reschedule(&store::reschedule(reschedule), list))
        }
        None => {}
    }
    let disk = value(group.ephemeral_disk.as_ref().and_then(|disk| disk.size));
    list.within("ephemeral_disk", |list| refuse!(list, disk < 10, "size", "minimum DiskMB value is 10; got {disk}"));
    if let Some(update) = &group.update {
        refuse!(list, !matches!(kind, "service" | "system"), "update", "Job type {kind:?} does not allow update block");
        list.within("update", |list| policies::update(update, list));
    }
    match &group.migrate {
        Some(migrate) if kind == "service" => list.within("migrate", |list| policies::migrate(migrate, list)),
        Some(_) => list.add("migrate", format_args!("Job type {kind:?} does not allow migrate block")),
        None => {}
    }
    let is_limited = group.max_run_duration.is_some();
    refuse!(
        list,
        is_limited && !setting.is_batch(),
        "max_run_duration",
        "Job type {kind:?} does not allow max_run_duration"
    );
}

fn volume(volume: &Volume, group: &Group, setting: Setting, list: &mut List) {
    let (access, is_host) = (volume.access_mode.as_str(), volume.kind == "host");
    refuse!(list, volume.source.is_empty(), "source", "volume has an empty source");
    if volume.per_alloc {
        let is_per_node = setting.is_per_node() && !setting.release.has(Quirk::PerAllocSystem);
        let has_canaries = group.update.as_ref().is_some_and(|update| value(update.canary) > 0);
        refuse!(list, is_per_node, "per_alloc", "volume cannot be per_alloc for system or sysbatch jobs");
        refuse!(list, has_canaries, "per_alloc", "volume cannot be per_alloc when canaries are in use");
        refuse!(list, volume.sticky, "per_alloc", "volume cannot be per_alloc and sticky at the same time");
        refuse!(
            list,
            is_host && setting.release.has(Quirk::NoHostVolumePerAlloc),
            "per_alloc",
            "host volumes do not support per_alloc"
        );
    }
    if is_host {
        refuse!(list, volume.mount_options.is_some(), "mount_options", "host volumes cannot have mount options");
        let allowed = [
            "single-node-reader-only",
            "single-node-writer",
            "single-node-single-writer",
            "single-node-multi-writer",
            "",
        ];
        refuse!(
            list,
            !allowed.contains(&access),
            "access_mode",
            "host volumes cannot be mounted with {access} access mode"
        );
        return refuse!(
            list,
            access == "single-node-reader-only" && !volume.read_only,
            "read_only",
            "{access} volumes must be read-only"
        );
    }
    refuse!(list, volume.attachment_mode.is_empty(), "attachment_mode", "CSI volumes must have an attachment mode");
    let is_block = volume.attachment_mode == "block-device";
    refuse!(
        list,
        is_block && volume.mount_options.is_some(),
        "mount_options",
        "block devices cannot have mount options"
    );
    refuse!(list, access.is_empty(), "access_mode", "CSI volumes must have an access mode");
    let only_reads = matches!(access, "single-node-reader-only" | "multi-node-reader-only");
    refuse!(list, only_reads && !volume.read_only, "read_only", "{access} volumes must be read-only");
    let only_one = match access {
        "single-node-reader-only" => "reader",
        "single-node-writer" => "reader or writer",
        "multi-node-single-writer" if !volume.read_only => "writer",
        _ => return,
    };
    refuse!(
        list,
        value(group.count) > 1 && !volume.per_alloc,
        "access_mode",
        "volume with {access} access mode allows only one {only_one}"
    );
}

/// Who has each label, and each static number on each host network.
#[derive(Default)]
struct Taken<'a> {
    labels: BTreeMap<&'a str, String>,
    numbers: BTreeMap<(&'a str, i64), String>,
}

fn networks(group: &Group, list: &mut List) {
    let mut taken = Taken::default();
    for (index, network) in group.networks.iter().enumerate() {
        let path = list.path.nth("network", index);
        for each in network.reserved_ports.iter().chain(&network.dynamic_ports) {
            list.each(path.labelled("port", &each.label), format_args!(""), |list| {
                port(each, network, &mut taken, list)
            });
        }
        list.each(path, format_args!(""), |list| {
            for (key, text) in network.cni.iter().flat_map(|cni| &cni.args).flatten() {
                refuse!(list, key.contains(';'), "cni", "invalid ';' character in CNI arg key {key:?}");
                refuse!(list, text.contains(';'), "cni", "invalid ';' character in CNI arg value {text:?}");
            }
            let name = &network.hostname;
            let is_name = name.len() <= 255 && name.split_terminator('.').all(|label| (1..=63).contains(&label.len()));
            refuse!(list, !is_name, "hostname", "Hostname is not a valid DNS name");
        });
    }
    for task in &group.tasks {
        let path = list.path.labelled("task", &task.name).child("resources").child("network");
        let networks = task.resources.iter().flat_map(|resources| &resources.networks);
        for port in networks.flat_map(|network| network.reserved_ports.iter().chain(&network.dynamic_ports)) {
            list.each(path.labelled("port", &port.label), format_args!(""), |list| {
                if let Some(owner) = taken.labels.get(port.label.as_str()) {
                    list.add("", format_args!("Port label {} already in use by {owner}", port.label));
                }
                static_number(port, &task.name, &mut taken, list);
            });
        }
    }
}

fn port<'a>(port: &'a Port, network: &Network, taken: &mut Taken<'a>, list: &mut List) {
    let (label, to, mode) = (&port.label, port.to, network.mode.as_str());
    if let Some(owner) = taken.labels.insert(label, "taskgroup network".to_owned()) {
        list.add("", format_args!("Port label {label} already in use by {owner}"));
    }
    static_number(port, "taskgroup network", taken, list);
    refuse!(list, to < -1, "to", "Port {label:?} cannot be mapped to negative value {to}");
    refuse!(list, to > 65535, "to", "Port {label:?} cannot be mapped to a port ({to}) greater than 65535");
    let is_mapped = !matches!(mode, "" | "host");
    refuse!(
        list,
        port.ignore_collision && is_mapped,
        "ignore_collision",
        "Port {label:?} collision may not be ignored on non-host network mode {mode:?}"
    );
}

fn static_number<'a>(port: &'a Port, owner: &str, taken: &mut Taken<'a>, list: &mut List) {
    let (label, number) = (&port.label, port.value);
    match taken.numbers.get(&(port.host_network.as_str(), number)) {
        _ if number == 0 => {}
        Some(earlier) => {
            refuse!(list, !port.ignore_collision, "static", "Static port {number} already reserved by {earlier}")
        }
        None if number > 65535 => {
            list.add("static", format_args!("Port {label} ({number}) cannot be greater than 65535"))
        }
        None => _ = taken.numbers.insert((&port.host_network, number), format!("{owner}:{label}")),
    }
}
