//! The hooks that refuse a task before its driver has it: `validate` and `volumes`.

use sandtable_model::failure::{Cause, Failure, Mistake, Part, Permission};
use sandtable_model::job::Service;

use crate::names::{items, text};
use crate::{Environment, Placement, is_unsure};

/// The task's user against the client's denylist, and its services' names as they are on this node.
pub fn validate(environment: Environment) -> Result<(), Failure> {
    let task = environment.placement.task;
    let named = task.services.iter().enumerate().filter(|(_, service)| service.name.contains("${"));
    let names = named.filter_map(|(position, service)| bad_name(position, &environment.replace(&service.name)));
    let mistakes: Vec<Mistake> = denied_user(environment.placement).into_iter().chain(names).collect();
    let message = match &mistakes[..] {
        [] => return Ok(()),
        [only] => only.message.clone(),
        _ => crate::numbered(&mistakes.iter().map(|mistake| &*mistake.message).collect::<Vec<_>>()),
    };
    Err(Failure { message: format!("validate: {message}"), mistakes })
}

fn denied_user(placement: Placement) -> Option<Mistake> {
    let (task, options) = (placement.task, &placement.node.client.options);
    if task.user.is_empty() {
        return None;
    }
    let lists = |keys: &[&str], usual: &str, wanted: &str| {
        let list = keys.iter().find_map(|key| options.get(*key)).map_or(usual, String::as_str);
        list.split(',').any(|item| item.trim() == wanted)
    };
    let is_denied = lists(&["user.checked_drivers"], "exec,java,qemu", &task.driver)
        && lists(&["user.denylist", "user.blacklist"], "root,Administrator", &task.user);
    if !is_denied || placement.node.client.provenance != sandtable_model::Provenance::Described {
        return None;
    }
    let message = format!("running as user {:?} is disallowed", task.user);
    Some(Mistake { message, part: Part::User, cause: Cause::Refused(Permission::User(task.user.clone())) })
}

fn bad_name(service: usize, name: &str) -> Option<Mistake> {
    if is_unsure(name) || Service::is_valid_name(name) {
        return None;
    }
    let meant = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-").trim_matches('-').to_owned();
    let cause = match name.split_once("${").and_then(|(_, rest)| rest.split_once('}')) {
        Some((name, _)) => Cause::UnknownName { name: name.to_owned(), near: None },
        None => Cause::BadValue { meant: Some(meant).filter(|meant| Service::is_valid_name(meant)) },
    };
    Some(Mistake {
        message: format!("service ({name}) failed validation: {}", Service::NAME_RULE),
        part: Part::Service { is_of_group: false, service, check: None, attribute: "name" },
        cause,
    })
}

pub fn mount_volumes(placement: Placement) -> Result<(), Failure> {
    let task = placement.task;
    let Some(mount) = items(&task.volume_mounts).first() else { return Ok(()) };
    if !matches!(&*task.driver, "raw_exec" | "qemu" | "exec2") {
        return Ok(());
    }
    let is_host = placement.group.volumes.get(text(&mount["Volume"])).is_none_or(|volume| volume.is_host());
    let kind = if is_host { "host volumes" } else { "CSI" };
    let message = format!("task driver {:?} for {:?} does not support {kind}", task.driver, task.name);
    Err(Failure::of("volumes: ", Mistake { message, part: Part::VolumeMount(0), cause: Cause::Unsupported }))
}
