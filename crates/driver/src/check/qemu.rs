//! The checks of the `qemu` driver.

use sandtable_model::failure::{Cause, Mistake, Part, Permission};

use super::{Checked, Checker, at, at_inner, refuse};
use crate::names::ports;

const LEAST_MEMORY_MB: i64 = 128;

pub(super) fn check(checker: &mut Checker) -> Checked {
    let (group, task) = (checker.environment.placement.group, checker.environment.placement.task);
    if let Some(path) = checker.text("image_path").filter(|path| !checker.is_on_windows() && !checker.is_in_alloc(path))
    {
        checker.require(
            Permission::ImagePath(path.rsplit_once('/').map_or(path, |(folder, _)| folder).to_owned()),
            at("image_path"),
            "image_path is not in the allowed paths",
        )?;
    }
    if task.resources.memory_mb < LEAST_MEMORY_MB {
        let cause = Cause::BadValue { meant: Some(LEAST_MEMORY_MB.to_string()) };
        return Err(Mistake { message: "QEMU memory assignment out of bounds".to_owned(), part: Part::Memory, cause });
    }
    let known = || group.networks.iter().chain(&task.resources.networks).flat_map(ports);
    let mut mapped = checker.config["port_map"].as_object().into_iter().flat_map(|map| map.keys());
    match mapped.find(|label| known().all(|port| port.label != **label)) {
        Some(label) => refuse(
            at_inner("port_map", 0, label),
            format!("Unknown port label {label:?}"),
            Cause::UnknownPort(label.clone()),
        ),
        None => Ok(()),
    }
}
