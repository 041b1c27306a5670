//! Ideas for a group that asks for something that no node is or has: mend the job's spelling, or give a node the thing.

use std::collections::BTreeMap;

use sandtable_model::job::Constraint;
use sandtable_model::node::Node;
use sandtable_model::written::Path;
use sandtable_scheduler::{ConstraintAt, Rejection, VolumeProblem};
use sandtable_syntax::did_you_mean;
use sandtable_syntax::hcl::quote;

use super::{idea, on_machine, set, target};
use crate::assume;
use crate::diagnose::Site;
use crate::diagnose::placement::Cause;
use crate::fix::{Change, Idea, MachineChange};
use crate::layout::Machine;

const MISSPELT: &str = "None, if it was a slip.";

pub(super) fn ideas(site: Site, cause: &Cause) -> Vec<Idea> {
    let (entry, rejection) = cause.nodes[0];
    let nodes: Vec<&Node> = cause.nodes.iter().take(1000).map(|(entry, _)| &*entry.node).collect();
    let machine = site.session.block_of(entry.id);
    let ideas = match rejection {
        Rejection::WrongDatacenter => vec![datacenter(site, &nodes)],
        Rejection::WrongPool => {
            let (pool, gives_up) = choose(&site.job.node_pool, nodes.iter().map(|node| node.pool.as_str()));
            let edit = set(site, Path::job().child("node_pool"), quote(pool));
            vec![idea(format!("Use the node pool {pool:?}"), gives_up, [edit])]
        }
        Rejection::Constraint { constraint, .. } if constraint.implied_by.0.is_some() => {
            vec![provide(constraint, machine)]
        }
        Rejection::Constraint { at, constraint, .. } => written_constraint(site, at, constraint, &nodes),
        Rejection::MissingDriver { task, driver } => {
            let near = did_you_mean(driver, entry.node.drivers.keys().map(String::as_str));
            let misspelt = near.and_then(|near| respell(site, site.task_path(task).child("driver"), "driver", near));
            vec![misspelt.or_else(|| install(driver, machine?))]
        }
        Rejection::MissingHostNetwork { port, network } => {
            let path = site.port_path(port).child("host_network");
            let near = did_you_mean(network, entry.node.addresses().map(|address| address.alias.as_str()));
            let gives_up = format!("The port opens on the default interface, not on {network:?}.");
            let plain = idea(
                format!("Put the port {port:?} on the default network"),
                gives_up,
                [site.edit(path.clone(), Change::Remove)],
            );
            vec![near.and_then(|near| respell(site, path, "host network", near)).or(plain)]
        }
        Rejection::Volume { volume, source, .. } => {
            let names = nodes.iter().flat_map(|node| node.host_volumes.keys()).chain(entry.volumes.keys());
            let near = did_you_mean(source, names.map(String::as_str)).filter(|_| !source.ends_with(']'));
            let path = site.path().labelled("volume", volume).child("source");
            let create = machine.and_then(|machine| create_volume(site, volume, source, machine));
            vec![near.and_then(|near| respell(site, path, "volume's source", near)), create]
        }
        _ => Vec::new(),
    };
    ideas.into_iter().flatten().collect()
}

fn respell(site: Site, path: Path, what: &str, near: &str) -> Option<Idea> {
    idea(format!("Correct the {what} to {near:?}"), MISSPELT, [set(site, path, quote(near))])
}

/// What `wanted` is likely a slip for or else what most nodes have, and what taking it gives up.
fn choose<'a>(wanted: &str, found: impl Iterator<Item = &'a str>) -> (&'a str, String) {
    let mut counts: BTreeMap<&str, u32> = BTreeMap::new();
    found.for_each(|value| *counts.entry(value).or_default() += 1);
    match did_you_mean(wanted, counts.keys().copied()) {
        Some(near) => (near, MISSPELT.to_owned()),
        None => {
            let commonest = counts.iter().rev().max_by_key(|(_, count)| **count).map_or("", |(value, _)| value);
            (commonest, format!("The job runs where this is {commonest:?}, not {wanted:?}."))
        }
    }
}

fn datacenter(site: Site, nodes: &[&Node]) -> Option<Idea> {
    let found = || nodes.iter().map(|node| node.datacenter.as_str());
    let mut names: Vec<&str> = site.job.datacenters.iter().map(String::as_str).collect();
    let is_unknown =
        |name: &&str| site.state().sites().iter().all(|it| !sandtable_model::glob_matches(name, &it.datacenter));
    let slip = names.iter().position(|name| is_unknown(name) && did_you_mean(name, found()).is_some());
    let (name, gives_up) = choose(names.get(slip.unwrap_or(0))?, found());
    match slip {
        Some(position) => names[position] = name,
        None => names.push(name),
    }
    let title = if slip.is_some() {
        format!("Correct the datacenter to {name:?}")
    } else {
        format!("Allow the datacenter {name:?}")
    };
    idea(title, gives_up, [set(site, Path::job().child("datacenters"), assume::list(names))])
}

fn written_constraint(site: Site, at: &ConstraintAt, constraint: &Constraint, nodes: &[&Node]) -> Vec<Option<Idea>> {
    let (path, left) = (site.constraint_path(at, constraint), &constraint.l_target);
    let mut found = nodes.iter().filter_map(|node| node.resolve(left)).filter(|value| !value.is_empty()).peekable();
    let is_equality = ["=", "==", "is"].contains(&constraint.operand.as_str());
    let mend = if found.peek().is_none() {
        let keys = nodes[0].meta.keys().map(|key| format!("${{meta.{key}}}"));
        let keys: Vec<String> =
            keys.chain(nodes[0].attributes.iter().map(|(key, _)| format!("${{attr.{key}}}"))).collect();
        let tail = left.split_once('.').map_or("", |(_, tail)| tail);
        let moved =
            keys.iter().find(|key| key.split_once('.').is_some_and(|(_, it)| it.trim_start_matches("unique.") == tail));
        let near = moved.map(String::as_str).or_else(|| did_you_mean(left, keys.iter().map(String::as_str)));
        near.and_then(|near| {
            idea(
                format!("Correct the attribute to {near}"),
                MISSPELT,
                [set(site, path.child("attribute"), target(near))],
            )
        })
    } else {
        let (value, gives_up) = choose(&constraint.r_target, found);
        let verb = if gives_up == MISSPELT { "Correct" } else { "Change" };
        let edit = set(site, path.child("value"), quote(value)).filter(|_| is_equality || gives_up == MISSPELT);
        idea(format!("{verb} the value for {left} to {value:?}"), gives_up, [edit])
    };
    let title = format!("Drop the constraint on {left}");
    vec![mend, idea(title, "The job may run on nodes that it was meant to avoid.", [site.edit(path, Change::Remove)])]
}

/// Gives machines what a constraint that Nomad adds is asking for.
fn provide(constraint: &Constraint, machine: Option<&Machine>) -> Option<Idea> {
    let machine = machine?;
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
    idea(format!("{what} on {}", machine.name), "More to keep up on the machine.", [Some(on_machine(machine, change))])
}

fn install(driver: &str, machine: &Machine) -> Option<Idea> {
    if driver == "raw_exec" && !machine.agent.config.is_empty() {
        let change =
            MachineChange::Configure(&[], "plugin \"raw_exec\" {\n  config {\n    enabled = true\n  }\n}".into());
        let gives_up = "Anyone who may submit a job can run commands on the machine, without isolation.";
        return idea(format!("Enable raw_exec on {}", machine.name), gives_up, [Some(on_machine(machine, change))]);
    }
    let drivers = assume::list(machine.host.drivers.iter().map(String::as_str).chain([driver]));
    let edit = on_machine(machine, MachineChange::Set("drivers", drivers));
    idea(format!("Install the {driver} driver on {}", machine.name), "More to keep up on the machine.", [Some(edit)])
}

fn create_volume(site: Site, label: &str, source: &str, machine: &Machine) -> Option<Idea> {
    let change = match site.group.volumes.get(label)?.sticky {
        true => MachineChange::Append(assume::volume("dynamic_volume", source, &site.job.namespace)),
        false => MachineChange::Configure(&["client"], assume::static_volume(source)),
    };
    let title = format!("Give {} the host volume {source:?}", machine.name);
    idea(title, "The volume starts empty.", [Some(on_machine(machine, change))])
}

/// For a volume that is there, but not as the group asks for it.
pub(super) fn for_volume_modes(site: Site, label: &str, problem: &VolumeProblem) -> Vec<Idea> {
    let path = site.path().labelled("volume", label);
    let idea = match problem {
        VolumeProblem::ReadOnly => {
            let edit = set(site, path.child("read_only"), true);
            idea(format!("Ask for the volume {label:?} read-only"), "The tasks cannot write to it.", [edit])
        }
        VolumeProblem::StickyOnStatic => {
            let edit = site.edit(path.child("sticky"), Change::Remove);
            idea(
                format!("Drop sticky from the volume {label:?}"),
                "A replacement may start on another node's volume.",
                [edit],
            )
        }
        VolumeProblem::NoCapability { .. } | VolumeProblem::WriterModeReadOnly => {
            let source = site.group.volumes.get(label).map(|request| &request.source);
            let volume = site.state().host_volumes().iter().find(|volume| Some(&volume.spec.name) == source);
            volume.and_then(|volume| volume.spec.capabilities.first()).and_then(|offered| {
                let edits = [
                    set(site, path.child("access_mode"), quote(&offered.access_mode)),
                    set(site, path.child("attachment_mode"), quote(&offered.attachment_mode)),
                    set(site, path.child("read_only"), offered.access_mode.ends_with("reader-only")),
                ];
                idea(
                    format!("Ask for the volume {label:?} as {}", offered.access_mode),
                    "The group no longer gets the access mode that it asked for.",
                    edits,
                )
            })
        }
        _ => None,
    };
    Vec::from_iter(idea)
}
