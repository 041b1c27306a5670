//! Filters: whether a node is of the right kind, room aside.
//!
//! Those in this file read only the node's description, so their verdicts can be remembered.

pub(crate) mod device;
pub(crate) mod distinct;
pub(crate) mod property;
pub(crate) mod volume;

use sandtable_model::alloc::Alloc;
use sandtable_model::job::{Job, Network, Task};
use sandtable_model::node::Node;
use sandtable_model::{Quirk, glob_matches};

use crate::Rejection;
use crate::ask::{Ask, Requirement};
use crate::draft::Draft;

pub(crate) fn is_in_pool(job: &Job, pool: &str) -> bool {
    job.node_pool == "all" || job.node_pool == pool || job.node_pool.is_empty()
}

pub(crate) fn is_in_datacenters(job: &Job, datacenter: &str, draft: &Draft) -> bool {
    job.datacenters.iter().any(|pattern| pattern == datacenter)
        || job.datacenters.iter().any(|pattern| glob_matches(pattern, datacenter))
            && !draft.meets(Quirk::LiteralDatacenters)
}

pub(crate) fn has_same_pool_and_datacenters(one: &Job, other: &Job) -> bool {
    (&one.node_pool, &one.datacenters) == (&other.node_pool, &other.datacenters)
}

/// The job's constraints that the node fails.
pub(crate) fn job_rejections<'r>(ask: &'r Ask, node: &'r Node, draft: &'r Draft) -> impl Iterator<Item = Rejection> {
    ask.job_constraints.iter().filter_map(move |requirement| check_constraint(requirement, node, draft))
}

/// What the node lacks for the group, in the order in which Nomad looks.
pub(crate) fn group_rejections<'r>(ask: &'r Ask, node: &'r Node, draft: &'r Draft) -> impl Iterator<Item = Rejection> {
    let drivers = ask.group.tasks.iter().filter_map(move |task| check_driver(task, node));
    let constraints =
        ask.group_constraints.iter().filter_map(move |requirement| check_constraint(requirement, node, draft));
    let devices = std::iter::once_with(move || device::check_inventory(ask.group, node, draft));
    let network = std::iter::once_with(move || check_network(ask.filtered_network, node));
    let secrets = ask.group.tasks.iter().flat_map(|task| &task.secrets).filter_map(move |secret| {
        let is_missing = node.attributes.get(&format!("plugins.secrets.{}.version", secret.provider)).is_none();
        is_missing.then(|| Rejection::MissingSecretsProvider { provider: secret.provider.clone() })
    });
    drivers.chain(constraints).chain(devices.flatten()).chain(network.flatten()).chain(secrets)
}

fn check_constraint(requirement: &Requirement, node: &Node, draft: &Draft) -> Option<Rejection> {
    (!requirement.comparison.holds_on(node, draft)).then(|| Rejection::Constraint {
        at: requirement.at.clone(),
        constraint: requirement.constraint.clone(),
        found: node.resolve(requirement.comparison.left).map(str::to_owned),
    })
}

fn check_driver(task: &Task, node: &Node) -> Option<Rejection> {
    let is_usable = match node.drivers.get(&task.driver) {
        Some(driver) => driver.detected && driver.healthy,
        None => node
            .attributes
            .get(&format!("driver.{}", task.driver))
            .is_some_and(|text| sandtable_model::parse_go_bool(text) == Some(true)),
    };
    (!is_usable).then(|| Rejection::MissingDriver { task: task.name.clone(), driver: task.driver.clone() })
}

fn check_network(network: Option<&Network>, node: &Node) -> Option<Rejection> {
    let mode = network.map_or("host", Network::mode);
    if mode == "none" {
        return None;
    }
    if !node.networks.iter().any(|network| network.mode == mode) {
        return Some(Rejection::MissingNetworkMode { mode: mode.to_owned() });
    }
    network?.dynamic_ports.iter().chain(&network?.reserved_ports).find_map(|port| {
        let label = || port.label.clone();
        match node.resolve(&port.host_network) {
            None => Some(Rejection::UnsetHostNetwork { port: label(), target: port.host_network.clone() }),
            Some(name) if name.is_empty() || node.addresses().any(|address| address.alias == name) => None,
            Some(name) => Some(Rejection::MissingHostNetwork { port: label(), network: name.to_owned() }),
        }
    })
}

/// The allocations of one group, or of all.
fn of_slot<'a>(by_slot: &'a [Vec<&'a Alloc>], slot: Option<u32>) -> impl Iterator<Item = &'a Alloc> {
    slot.map_or(by_slot, |slot| &by_slot[slot as usize..=slot as usize]).iter().flatten().copied()
}
