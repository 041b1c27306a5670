//! What kept a task from starting: where it is written, and what it means.

use sandtable_driver::Plugin;
use sandtable_model::Release;
use sandtable_model::failure::{Cause, Failure, Key, Mistake, Part, Permission};
use sandtable_model::job::Task;
use sandtable_model::node::Node;
use sandtable_model::written::Path;
use sandtable_scenario::Place;
use sandtable_scenario::assume::list as hcl_list;

use crate::edit::driver_config;
use crate::site::Site;

/// The mistakes worth telling. A required key that is only misspelt is not missing too.
pub(crate) fn mistakes(failure: &Failure) -> Vec<&Mistake> {
    let is_misspelt = |name| failure.mistakes.iter().any(|other| other.cause == Cause::UnknownKey { near: Some(name) });
    failure.mistakes.iter().filter(|it| !matches!(it.cause, Cause::MissingKey(name) if is_misspelt(name))).collect()
}

/// The key, if it is one of the task's own that was written inside its `config`.
pub(crate) fn misplaced_key(mistake: &Mistake) -> Option<&str> {
    let (Cause::UnknownKey { .. }, Part::Config(keys)) = (&mistake.cause, &mistake.part) else { return None };
    let [Key::Name(name)] = &keys[..] else { return None };
    let schema = sandtable_jobspec::schema();
    let task = schema.iter().find(|block| block.id == "Task")?;
    if task.entries.iter().any(|entry| entry.name == name) { Some(name) } else { None }
}

pub(crate) fn path(site: Site, task: &Task, part: &Part) -> Path {
    let own = site.task_path(&task.name);
    match *part {
        Part::Config(_) => own.child("config"),
        Part::User => own.child("user"),
        Part::Memory => own.child("resources").child("memory"),
        Part::Artifact(position) => own.nth("artifact", position).child("source"),
        Part::VolumeMount(position) => own.nth("volume_mount", position),
        Part::Network => site.path().child("network").child("mode"),
        Part::Service { is_of_group, service, check, attribute } => {
            let service = if is_of_group { site.path() } else { own }.nth("service", service);
            check.map_or_else(|| service.clone(), |check| service.nth("check", check)).child(attribute)
        }
    }
}

pub(crate) fn place(site: Site, task: &Task, mistake: &Mistake) -> Option<Place> {
    let (path, map) = (path(site, task, &mistake.part), &site.origin()?.source_map);
    let Part::Config(keys) = &mistake.part else { return site.place(&path) };
    let Some(spot) = driver_config::find(map, &path, keys) else { return site.place(&path) };
    let is_item = matches!(keys.last(), Some(Key::Item(_)));
    let span = if is_item { spot.value.unwrap_or(spot.key) } else { spot.key };
    Some(Place::new(map.file(), map.source().locate(span)))
}

/// What Nomad's message leaves out.
pub(crate) fn explanation(site: Site, task: &Task, node: &Node, mistake: &Mistake) -> Option<String> {
    let (driver, machine) = (&task.driver, &node.name);
    if let Some(name) = misplaced_key(mistake) {
        return Some(format!("{name} belongs in the task, beside config."));
    }
    Some(match &mistake.cause {
        Cause::MissingKey(key) if task.config.as_object().is_none_or(serde_json::Map::is_empty) => {
            format!("The task has no config, or an empty one. The {driver} driver needs one with {key}.")
        }
        Cause::NewerKey(since) => format!("The {driver} driver has this key from Nomad {since}."),
        Cause::UnknownName { name, .. } if name.starts_with("meta.") => {
            format!("${{{name}}} is the meta of the node, here {machine}. A job's own meta is ${{NOMAD_META_key}}.")
        }
        Cause::UnknownName { name, near: None } if !name.contains('.') && !name.starts_with("NOMAD_") => {
            format!("The client fills in ${{{name}}} before any shell sees it, even if it is written $${{{name}}}.")
        }
        Cause::NotAnExpression => "The client reads each text of a config as HCL once more, so what is meant for a \
                                   shell must be escaped twice, as $$${ or %%%{."
            .to_owned(),
        Cause::UnknownPort(_) => match sandtable_scenario::words::list(port_labels(site), 6).as_str() {
            "" => "The group has no port.".to_owned(),
            labels => format!("The group's ports are: {labels}."),
        },
        Cause::Refused(Permission::User(_)) => {
            format!("The option user.denylist on {machine} has this user, as it does by default for root.")
        }
        Cause::Refused(permission) => {
            let line = setting(node, driver, site.state().release, &[permission])?.written();
            format!("The client {machine} needs this in the config of its plugin {driver:?}: {line}")
        }
        Cause::ArgumentsInCommand => {
            "No shell reads the command, so all of it is taken as the program's name.".to_owned()
        }
        Cause::NotWritten => "No artifact, template or payload of the task puts this file there.".to_owned(),
        Cause::OutsideChroot => {
            format!("The {driver} driver shows a task only the folders of the client's chroot_env.")
        }
        Cause::NotOnMachine if mistake.part != Part::Network => {
            let key = if mistake.part == Part::User { "users" } else { "programs" };
            format!("It is not among the {key} of the machine {machine} in cluster.hcl.")
        }
        _ => return None,
    })
}

pub(crate) fn port_labels<'a>(site: Site<'a>) -> impl Iterator<Item = &'a str> {
    let networks = site.group.networks.iter();
    networks.flat_map(|network| network.reserved_ports.iter().chain(&network.dynamic_ports)).map(|port| &*port.label)
}

/// A line of a plugin's `config`. The value is HCL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Setting {
    pub path: Vec<&'static str>,
    pub value: String,
}

impl Setting {
    /// On one line, inside its blocks.
    pub fn written(&self) -> String {
        match self.path[..] {
            [block, key] => format!("{block} {{ {key} = {} }}", self.value),
            _ => format!("{} = {}", self.path.join("."), self.value),
        }
    }
}

/// The settings that a client lacks for these permissions.
pub(crate) fn settings(node: &Node, driver: &str, release: Release, permissions: &[&Permission]) -> Vec<Setting> {
    let mut sorted = permissions.to_vec();
    sorted.sort();
    let kinds = sorted.chunk_by(|a, b| std::mem::discriminant(*a) == std::mem::discriminant(*b));
    kinds.filter_map(|alike| setting(node, driver, release, alike)).collect()
}

/// For permissions of one kind. A list replaces its default, so it keeps what is allowed now.
fn setting(node: &Node, driver: &str, release: Release, alike: &[&Permission]) -> Option<Setting> {
    let plugin = Plugin::on(node, driver, release);
    let extended = |mut names: Vec<String>| {
        for permission in alike {
            let wanted = match permission {
                Permission::Capabilities(names) => &names[..],
                Permission::Runtime(name) | Permission::ImagePath(name) => std::slice::from_ref(name),
                _ => &[],
            };
            for name in wanted {
                if !names.contains(name) {
                    names.push(name.clone());
                }
            }
        }
        hcl_list(names)
    };
    let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
    let (path, value) = match alike.last()? {
        Permission::Volumes => (vec!["volumes", "enabled"], "true".to_owned()),
        Permission::Privileged => (vec!["allow_privileged"], "true".to_owned()),
        Permission::Mode(kind, mode) if alike.len() == 1 => (vec!["allowed_modes", kind], hcl_list([mode])),
        Permission::Mode(..) => (vec!["allow_privileged"], "true".to_owned()),
        Permission::Capabilities(_) => (vec!["allow_caps"], extended(plugin.capabilities())),
        Permission::Runtime(_) => (vec!["allow_runtimes"], extended(owned(plugin.runtimes()))),
        Permission::ImagePath(_) => (vec!["image_paths"], extended(owned(plugin.image_paths()))),
        Permission::PidsLimit(limit) => (vec!["pids_limit"], limit.to_string()),
        Permission::User(_) => return None,
    };
    Some(Setting { path, value })
}
