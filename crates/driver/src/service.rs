//! Whether services and checks have an address to be registered with.

use sandtable_model::failure::{Cause, Failure, Mistake, Part};
use sandtable_model::job::{Check, Group, Service, Task};

use crate::names::{has_own_network, ports};
use crate::numbered;

/// A service or one of its checks, as far as its address goes.
struct Target<'a> {
    group: &'a Group,
    /// `None` in a group's service.
    task: Option<&'a Task>,
    label: &'a str,
    mode: &'a str,
    has_address: bool,
}

impl Target<'_> {
    /// Nomad's words, the attribute at fault, and the cause.
    fn fault(&self) -> Option<(String, &'static str, Cause)> {
        let (label, mode) = (self.label, self.mode);
        let lacks_network = |task: &Task| matches!(&*task.driver, "raw_exec" | "exec" | "exec2" | "java");
        if mode.starts_with("alloc") && !has_own_network(self.group) {
            let message = "cannot use address_mode=\"alloc\": no allocation network status reported";
            return Some((message.to_owned(), "address_mode", Cause::Unsupported));
        }
        if mode == "driver" && self.task.is_some_and(lacks_network) {
            let message = "cannot use address_mode=\"driver\": no driver network exists";
            return Some((message.to_owned(), "address_mode", Cause::Unsupported));
        }
        // The servers have checked the labels of a task's services. One with a name in it depends on the node.
        let is_known = self.task.is_some()
            || label.is_empty()
            || label.contains("${")
            || label.parse::<i64>().is_ok()
            || self.group.networks.iter().flat_map(ports).any(|port| port.label == label);
        let message = match self.has_address {
            _ if is_known => return None,
            true => format!("invalid port: {label:?}: not a valid port mapping or numeric port"),
            false => format!("invalid port {label:?}: port label not found"),
        };
        Some((message, "port", Cause::UnknownPort(label.to_owned())))
    }
}

/// Why the check at these positions can never pass, if it has no address.
pub fn check_fault(group: &Group, task: Option<&Task>, service: usize, check: usize) -> Option<Mistake> {
    let owner = task.map_or(&group.services, |task| &task.services).get(service)?;
    let Check { kind, port_label, address_mode, .. } = owner.checks.get(check)?;
    if kind == "script" {
        return None;
    }
    let label = if port_label.is_empty() { &owner.port_label } else { port_label };
    let (message, attribute, cause) = Target { group, task, label, mode: address_mode, has_address: false }.fault()?;
    Some(Mistake {
        message,
        part: Part::Service { is_of_group: task.is_none(), service, check: Some(check), attribute },
        cause,
    })
}

fn mistakes(group: &Group, task: Option<&Task>) -> Vec<Mistake> {
    let of_service = |(position, service): (usize, &Service)| {
        let (label, mode) = (&service.port_label, &service.address_mode);
        let (fault, attribute, cause) =
            Target { group, task, label, mode, has_address: !service.address.is_empty() }.fault()?;
        let part = Part::Service { is_of_group: task.is_none(), service: position, check: None, attribute };
        Some(Mistake { message: format!("unable to get address for service {:?}: {fault}", service.name), part, cause })
    };
    task.map_or(&group.services, |task| &task.services).iter().enumerate().filter_map(of_service).collect()
}

fn failure(prefix: &str, mistakes: Vec<Mistake>) -> Result<(), Failure> {
    if mistakes.is_empty() {
        return Ok(());
    }
    let message = numbered(&mistakes.iter().map(|mistake| &*mistake.message).collect::<Vec<_>>());
    Err(Failure { message: format!("{prefix}{message}"), mistakes })
}

/// This comes before any task starts, and its failure fails the allocation.
pub fn register_group(group: &Group) -> Result<(), Failure> {
    failure("failed to setup alloc: pre-run hook \"group_services\" failed: ", mistakes(group, None))
}

/// This comes after the task has started, and it keeps running.
pub fn register_task(group: &Group, task: &Task) -> Result<(), Failure> {
    failure("task_services: ", mistakes(group, Some(task)))
}
