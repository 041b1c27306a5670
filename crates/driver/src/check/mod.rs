//! What each driver checks in a config that fits its schema, in the driver's order. The first failure ends the start.

mod docker;
mod process;
mod qemu;

use std::collections::BTreeSet;

use sandtable_model::failure::{Cause, Failure, Key, Mistake, Part, Permission};
use sandtable_model::job::{Hook, Opaque};

use crate::names::{items, text};
use crate::plugin::{PRIVILEGED_ATTRIBUTE, Plugin, VOLUMES_ATTRIBUTE, all_capabilities, capability};
use crate::{Assumed, Environment, is_unsure};

const SYSTEM_ATTRIBUTE: &str = "kernel.name";
/// All that the checks read of a node, besides its client's settings.
pub(crate) const ATTRIBUTES: [&str; 3] = [SYSTEM_ATTRIBUTE, VOLUMES_ATTRIBUTE, PRIVILEGED_ATTRIBUTE];

type Checked = Result<(), Mistake>;

pub(crate) struct Checker<'a> {
    pub environment: Environment<'a>,
    pub config: &'a Opaque,
    pub assumed: BTreeSet<Assumed>,
    pub pulls_image: bool,
}

pub(crate) fn run(checker: &mut Checker) -> Result<(), Failure> {
    after("failed to decode driver config: ", whole_numbers(checker.config))?;
    match &*checker.environment.placement.task.driver {
        "docker" => docker::check(checker),
        "raw_exec" => process::check_raw_exec(checker),
        "exec" => process::check_exec(checker),
        "java" => process::check_java(checker),
        "qemu" => after("", qemu::check(checker)),
        _ => Ok(()),
    }
}

/// No driver has a key for a fraction.
fn whole_numbers(config: &Opaque) -> Checked {
    let is_fraction = |value: &Opaque| value.as_f64().is_some_and(|number| number.fract() != 0.0);
    match config.as_object().into_iter().flatten().find(|(_, value)| is_fraction(value)) {
        Some((key, _)) => bad_value(at(key), "msgpack decode error: cannot decode signed integer"),
        None => Ok(()),
    }
}

fn after(prefix: &str, checked: Checked) -> Result<(), Failure> {
    checked.map_err(|mistake| Failure::of(prefix, mistake))
}

/// A text that can be judged: it is known, and not empty.
fn given(value: &Opaque) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty() && !is_unsure(text))
}

fn at(key: &str) -> Vec<Key> {
    vec![Key::Name(key.to_owned())]
}

fn at_item(key: &str, position: usize) -> Vec<Key> {
    vec![Key::Name(key.to_owned()), Key::Item(position)]
}

fn at_inner(key: &str, position: usize, inner: &str) -> Vec<Key> {
    vec![Key::Name(key.to_owned()), Key::Item(position), Key::Name(inner.to_owned())]
}

fn refuse(path: Vec<Key>, message: impl Into<String>, cause: Cause) -> Checked {
    Err(Mistake { message: message.into(), part: Part::Config(path), cause })
}

fn bad_value(path: Vec<Key>, message: impl Into<String>) -> Checked {
    refuse(path, message, Cause::BadValue { meant: None })
}

/// The steps of a path, with `.` and `..` worked out.
fn steps(path: &str) -> Vec<&str> {
    let mut steps = Vec::new();
    for step in path.split('/') {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps
}

pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    steps(path).starts_with(&steps(folder))
}

impl<'a> Checker<'a> {
    fn text(&self, key: &str) -> Option<&'a str> {
        given(&self.config[key])
    }

    /// The texts of a list that can be judged, with their positions.
    fn texts(&self, key: &str) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        items(&self.config[key]).iter().enumerate().filter_map(|(position, item)| Some((position, given(item)?)))
    }

    fn is_unset(&self, key: &str) -> bool {
        text(&self.config[key]).is_empty()
    }

    fn plugin(&self) -> Plugin<'a> {
        let placement = self.environment.placement;
        Plugin::on(placement.node, &placement.task.driver, placement.release)
    }

    /// Paths there follow other rules, which are not checked.
    fn is_on_windows(&self) -> bool {
        self.environment.placement.node.attributes.get(SYSTEM_ATTRIBUTE) == Some("windows")
    }

    fn require(&mut self, permission: Permission, path: Vec<Key>, message: impl Into<String>) -> Checked {
        let plugin = self.plugin();
        if plugin.allows(&permission) {
            return Ok(());
        }
        if plugin.is_silent_on(&permission) {
            self.assumed.insert(Assumed::Permission(permission));
            return Ok(());
        }
        refuse(path, message, Cause::Refused(permission))
    }

    fn capabilities(&mut self) -> Checked {
        let mut wanted: BTreeSet<String> = self.texts("cap_add").map(|(_, name)| capability(name)).collect();
        if wanted.remove("all") {
            wanted.extend(all_capabilities().map(str::to_owned));
        }
        let allowed = self.plugin().capabilities();
        let beyond: Vec<String> = wanted.into_iter().filter(|name| !allowed.contains(name)).collect();
        let message = format!("driver does not allow the following capabilities: {}", beyond.join(", "));
        self.require(Permission::Capabilities(beyond), at("cap_add"), message)
    }

    /// Whether a path on the machine, or one from the task's folder, is in the allocation's folder.
    fn is_in_alloc(&self, path: &str) -> bool {
        let placement = self.environment.placement;
        let whole = if path.starts_with('/') { path.to_owned() } else { format!("{}/{path}", placement.task_dir()) };
        is_within(&whole, &placement.alloc_dir())
    }

    /// Whether anything may have put a file of this name in the task's folder before it starts.
    fn may_be_written(&self, path: &str) -> bool {
        let (group, task) = (self.environment.placement.group, self.environment.placement.task);
        let templates = items(&task.templates).iter().map(|template| &template["DestPath"]);
        let mut written =
            templates.chain([&task.dispatch_payload["File"]]).map(|path| self.environment.replace(text(path)));
        let may_come_first = |hook| hook == Some(Hook::Prestart) || task.hook().is_some();
        !items(&task.artifacts).is_empty()
            || !items(&task.volume_mounts).is_empty()
            || group.ephemeral_disk.sticky
            || group.ephemeral_disk.migrate
            || group.tasks.iter().any(|other| other.name != task.name && may_come_first(other.hook()))
            || written.any(|file| is_unsure(&file) || steps(&file).last() == steps(path).last())
    }
}
