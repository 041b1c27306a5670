//! Ideas that give a machine what a job asks for.

use std::collections::BTreeSet;
use std::net::IpAddr;

use sandtable_model::PortList;
use sandtable_model::job::Constraint;
use sandtable_model::state::NodeEntry;
use sandtable_scenario::assume;
use sandtable_scenario::layout::Machine;
use sandtable_scenario::words::list;
use sandtable_scheduler::{CsiProblem, Holder, Rejection, VolumeProblem};
use sandtable_syntax::hcl::quote;

use super::matching::is_equality;
use super::{idea, name_of, on_machine};
use crate::causes::ban::Ban;
use crate::edit::{Idea, MachineChange};
use crate::site::Site;

const UPKEEP: &str = "More to keep up on the machine.";

pub(super) fn idea_for(site: Site, entry: &NodeEntry, rejection: &Rejection) -> Option<Idea> {
    let machine = site.run.block_of(entry.id)?;
    let change = |title: String, gives_up: &str, change| idea(title, gives_up, [Some(on_machine(machine, change))]);
    let name = name_of(machine, entry);
    if let Some(ban) = Ban::behind(site, entry, rejection) {
        let (verb, link) = if ban.is_denied { ("Take", "out of") } else { ("Add", "to") };
        let title = format!("{verb} {} {link} {} on {name}", ban.name, ban.option);
        let edit = MachineChange::Reconfigure(format!("client.options.{}", ban.option), quote(&ban.lifted));
        return change(title, "Whatever the list was meant to keep off the machine.", edit);
    }
    match rejection {
        Rejection::Constraint { constraint, .. } if constraint.implied_by.0.is_some() => {
            provide(constraint, machine, name)
        }
        Rejection::Constraint { constraint, found, .. } if found.as_deref().is_none_or(str::is_empty) => {
            let title = format!("Set {} to {:?} on {name}", constraint.l_target, constraint.r_target);
            change(title, "The machine must really be what the label says.", label(constraint, machine)?)
        }
        Rejection::MissingDriver { driver, .. } => install(driver, machine, name),
        Rejection::MissingNetworkMode { mode } => {
            let networks = machine.host.cni_networks.iter().map(String::as_str).chain([mode.strip_prefix("cni/")?]);
            let edit = MachineChange::Set("cni_networks", assume::list(networks));
            change(format!("Configure the network {mode} on {name}"), UPKEEP, edit)
        }
        Rejection::MissingHostNetwork { network, .. }
            if entry.node.host_networks.iter().all(|it| it.name != *network) =>
        {
            let device = &entry.node.networks.iter().find(|it| !it.addresses.is_empty())?.device;
            let block = format!("host_network {} {{\n  interface = {}\n}}", quote(network), quote(device));
            let gives_up = format!("It is {device} under another name, unless you put in the interface that you mean.");
            change(
                format!("Define the host network {network:?} on {name}"),
                &gives_up,
                MachineChange::Configure(&["client"], block),
            )
        }
        Rejection::Volume { volume, source, problem } => for_volume(site, (volume, source), problem, machine, name),
        _ => None,
    }
}

fn label(constraint: &Constraint, machine: &Machine) -> Option<MachineChange> {
    if !is_equality(constraint) {
        return None;
    }
    let (value, has_config) = (quote(&constraint.r_target), !machine.agent.config.is_empty());
    let target = constraint.l_target.strip_prefix("${")?.strip_suffix('}')?;
    Some(match target.strip_prefix("meta.") {
        Some(key) if has_config => MachineChange::Configure(&["client", "meta"], format!("{} = {value}", quote(key))),
        Some(key) => {
            let known = machine.host.meta.iter().map(|(key, value)| (key.as_str(), quote(value)));
            let pairs: Vec<String> =
                known.chain([(key, value)]).map(|(key, value)| format!("{} = {value}", quote(key))).collect();
            MachineChange::Set("meta", format!("{{ {} }}", pairs.join(", ")))
        }
        None if target != "node.class" => return None,
        None if has_config => MachineChange::Configure(&["client"], format!("node_class = {value}")),
        None => MachineChange::Set("node_class", value),
    })
}

/// Gives machines what a constraint that Nomad adds is asking for.
fn provide(constraint: &Constraint, machine: &Machine, name: &str) -> Option<Idea> {
    let (what, change) = match constraint.l_target.as_str() {
        "${attr.consul.version}" => ("Run a Consul agent", MachineChange::Set("consul", "true".into())),
        "${attr.vault.version}" if machine.host.vault.is_none() => {
            ("Connect Vault", MachineChange::Set("vault", "true".into()))
        }
        "${attr.vault.version}" => ("Enable Vault", MachineChange::Configure(&["vault"], "enabled = true".into())),
        target if target.starts_with("${attr.plugins.cni.") => {
            ("Install the CNI plugins", MachineChange::Remove("cni_plugins"))
        }
        _ => return None,
    };
    idea(format!("{what} on {name}"), UPKEEP, [Some(on_machine(machine, change))])
}

fn install(driver: &str, machine: &Machine, name: &str) -> Option<Idea> {
    if driver == "raw_exec" && !machine.agent.config.is_empty() {
        let change =
            MachineChange::Configure(&[], "plugin \"raw_exec\" {\n  config {\n    enabled = true\n  }\n}".into());
        let gives_up = "Anyone who may submit a job can run commands on the machine, without isolation.";
        return idea(format!("Enable raw_exec on {name}"), gives_up, [Some(on_machine(machine, change))]);
    }
    let drivers = assume::list(machine.host.drivers.iter().map(String::as_str).chain([driver]));
    let edit = on_machine(machine, MachineChange::Set("drivers", drivers));
    idea(format!("Install the {driver} driver on {name}"), UPKEEP, [Some(edit)])
}

fn for_volume(
    site: Site,
    (label, source): (&str, &str),
    problem: &VolumeProblem,
    machine: &Machine,
    name: &str,
) -> Option<Idea> {
    let empty = "The volume starts empty.";
    let block = |kind| MachineChange::Append(assume::volume(kind, source, &site.job.namespace));
    let (title, gives_up, change) = match problem {
        VolumeProblem::Absent => {
            let change = match site.group.volumes.get(label)?.sticky {
                true => block("dynamic_volume"),
                false => MachineChange::Configure(&["client"], assume::static_volume(source)),
            };
            (format!("Give {name} the host volume {source:?}"), empty, change)
        }
        VolumeProblem::Csi(CsiProblem::Absent) => {
            (format!("Register the CSI volume {source:?}, with its plugin on {name}"), empty, block("csi_volume"))
        }
        VolumeProblem::ReadOnly => {
            let change = MachineChange::Reconfigure(format!("client.host_volume.{source}.read_only"), "false".into());
            (format!("Make {source:?} writable on {name}"), "Any job that mounts it may change its files.", change)
        }
        _ => return None,
    };
    idea(title, gives_up, [Some(on_machine(machine, change))])
}

/// Opens those of `ports` that are on the list that closes the first, which is `taken`.
pub(super) fn unreserve(
    site: Site,
    entry: &NodeEntry,
    ports: &[(&str, u16)],
    taken: &[(IpAddr, Holder)],
) -> Option<Idea> {
    let machine = site.run.block_of(entry.id)?;
    let (path, owner) = taken.iter().find_map(|(_, holder)| match holder {
        Holder::Client => Some(("client.reserved.reserved_ports".to_owned(), name_of(machine, entry).to_owned())),
        Holder::HostNetwork(name) => {
            Some((format!("client.host_network.{name}.reserved_ports"), format!("host_network {name:?}")))
        }
        _ => None,
    })?;
    let mut reserved: PortList = site.run.config_of(entry.id)?.text(&path)?.parse().ok()?;
    let mut ports: BTreeSet<u16> = ports.iter().map(|(_, port)| *port).collect();
    ports.retain(|port| reserved.contains(*port));
    let mut rest = String::new();
    for port in &ports {
        rest = without(&reserved, (*port).into());
        reserved = rest.parse().unwrap_or_default();
    }
    let port = list(ports, 3);
    idea(
        format!("Take {port} out of the reserved_ports of {owner}"),
        format!("Nothing outside Nomad may listen on {port} there."),
        [Some(on_machine(machine, MachineChange::Reconfigure(path, quote(&rest))))],
    )
}

fn without(ports: &PortList, port: u32) -> String {
    let ends = ports.ranges().iter().map(|range| (*range.start(), *range.end()));
    let parts = ends.flat_map(|(low, high)| [(low, high.min(port - 1)), (low.max(port + 1), high)]);
    let text = |(low, high): (u32, u32)| if low == high { low.to_string() } else { format!("{low}-{high}") };
    parts.filter(|(low, high)| low <= high).map(text).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::without;

    #[test]
    fn a_port_is_cut_out_of_its_range() {
        let cut = |port| without(&"22,80-82".parse().unwrap(), port);
        assert_eq!([cut(22), cut(80), cut(81), cut(9)], ["80-82", "22,81-82", "22,80,82", "22,80-82"]);
    }
}
