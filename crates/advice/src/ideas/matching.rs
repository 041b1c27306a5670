//! Ideas that make a job ask for what the nodes have.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::job::Constraint;
use sandtable_model::node::Node;
use sandtable_model::written::Path;
use sandtable_scenario::assume;
use sandtable_scenario::words::count;
use sandtable_scheduler::{ConstraintAt, Rejection, VolumeProblem};
use sandtable_syntax::did_you_mean;
use sandtable_syntax::hcl::quote;

use super::{for_job_meta, idea, set, target};
use crate::causes::shortfall::Cause;
use crate::edit::{Change, Idea, TradeOff};
use crate::site::Site;

/// What other tools call a value, and what Nomad does.
const SYNONYMS: [(&str, &str); 3] = [("x86_64", "amd64"), ("aarch64", "arm64"), ("macos", "darwin")];

/// The likeliest comes first.
pub(super) fn ideas(site: Site, cause: &Cause) -> Vec<Idea> {
    let (entry, rejection) = cause.nodes[0];
    let nodes: Vec<&Node> = cause.nodes.iter().take(1000).map(|(entry, _)| &*entry.node).collect();
    let ideas = match rejection {
        Rejection::WrongDatacenter => vec![datacenter(site, &nodes)],
        Rejection::WrongPool => {
            let pools = nodes.iter().map(|node| node.pool.as_str());
            let (pool, gives_up) = choose("the pool", &site.job.node_pool, pools);
            let edit = set(site, Path::job().child("node_pool"), quote(pool));
            vec![idea(format!("Use the node pool {pool:?}"), gives_up, [edit])]
        }
        Rejection::Constraint { constraint, .. } if constraint.implied_by.0.is_some() => {
            if constraint.l_target == "${attr.consul.version}" { vec![without_consul(site)] } else { Vec::new() }
        }
        Rejection::Constraint { at, constraint, .. } => written_constraint(site, at, constraint, &nodes),
        Rejection::MissingDriver { task, driver } => {
            let near = did_you_mean(driver, entry.node.drivers.keys().map(String::as_str));
            vec![near.and_then(|near| respell(site, site.task_path(task).child("driver"), "driver", near))]
        }
        Rejection::MissingDevices { task, device, found: found @ 1.., .. } => {
            let path = site.task_path(task).child("resources").labelled("device", device).child("count");
            let title = format!("Lower task {task:?} to {}", count(*found, "device"));
            vec![idea(title, format!("The task has less of {device}."), [set(site, path, found)])]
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
        Rejection::Volume { volume, source, .. } if !source.ends_with(']') => {
            let names = nodes.iter().flat_map(|node| node.host_volumes.keys()).chain(entry.volumes.keys());
            let near = did_you_mean(source, names.map(String::as_str));
            let path = site.path().labelled("volume", volume).child("source");
            vec![near.and_then(|near| respell(site, path, "volume's source", near))]
        }
        _ => Vec::new(),
    };
    ideas.into_iter().flatten().collect()
}

fn without_consul(site: Site) -> Option<Idea> {
    let edits = site.services().map(|(path, _)| set(site, path.child("provider"), quote("nomad")));
    idea("Register the services with Nomad itself", "Nothing finds them through Consul's catalog or DNS.", edits)
}

fn respell(site: Site, path: Path, what: &str, near: &str) -> Option<Idea> {
    idea(format!("Correct the {what} to {near:?}"), TradeOff::IfMisspelt, [set(site, path, quote(near))])
}

/// Values that differ only in a number, such as `rack1` and `rack2`, are different on purpose.
fn misspelling_of<'a>(wanted: &str, found: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let letters = |text: &str| text.replace(|it: char| it.is_ascii_digit(), "");
    let synonym = found.clone().find(|value| SYNONYMS.contains(&(wanted, value)));
    synonym.or_else(|| did_you_mean(wanted, found.filter(|value| letters(value) != letters(wanted))))
}

/// What `wanted` is likely a misspelling of, or else what most nodes have, and what taking it gives up.
fn choose<'a>(property: &str, wanted: &str, found: impl Iterator<Item = &'a str>) -> (&'a str, TradeOff) {
    let mut counts: BTreeMap<&str, u32> = BTreeMap::new();
    found.for_each(|value| *counts.entry(value).or_default() += 1);
    match misspelling_of(wanted, counts.keys().copied()) {
        Some(near) => (near, TradeOff::IfMisspelt),
        None => {
            let commonest = counts.iter().rev().max_by_key(|(_, count)| **count).map_or("", |(value, _)| value);
            (commonest, format!("The job runs where {property} is {commonest:?}, not {wanted:?}.").into())
        }
    }
}

fn datacenter(site: Site, nodes: &[&Node]) -> Option<Idea> {
    let found = || nodes.iter().map(|node| node.datacenter.as_str());
    let mut names: Vec<&str> = site.job.datacenters.iter().map(String::as_str).collect();
    let is_unknown = |name: &&str| {
        site.state().pool_datacenters().iter().all(|it| !sandtable_model::glob_matches(name, &it.datacenter))
    };
    let misspelt = names.iter().position(|name| is_unknown(name) && misspelling_of(name, found()).is_some());
    let (name, gives_up) = choose("the datacenter", names.get(misspelt.unwrap_or(0))?, found());
    match misspelt {
        Some(position) => names[position] = name,
        None => names.push(name),
    }
    let title = if misspelt.is_some() {
        format!("Correct the datacenter to {name:?}")
    } else {
        format!("Allow the datacenter {name:?}")
    };
    idea(title, gives_up, [set(site, Path::job().child("datacenters"), assume::list(names))])
}

/// A constraint, an affinity or a spread, which has no value.
pub(crate) struct Wish<'a> {
    pub path: Path,
    pub attribute: &'a str,
    pub value: &'a str,
}

/// The correction of an attribute that no node has, or of a value, where one that nodes have is close to it.
pub(crate) fn near_miss(site: Site, wish: &Wish, nodes: &[&Node]) -> Option<Idea> {
    let Wish { path, attribute, value } = wish;
    let found = nodes.iter().filter_map(|node| node.resolve(attribute)).filter(|it| !it.is_empty());
    if attribute.starts_with("${") && found.clone().next().is_some() {
        let near = misspelling_of(value, found)?;
        let title = format!("Correct the value for {attribute} to {near:?}");
        return idea(title, TradeOff::IfMisspelt, [set(site, path.child("value"), quote(near))]);
    }
    let meta = nodes.iter().flat_map(|node| node.meta.keys()).map(|key| format!("${{meta.{key}}}"));
    let attributes = nodes.first()?.attributes.iter().map(|(key, _)| format!("${{attr.{key}}}"));
    let own = ["datacenter", "class", "pool", "unique.name", "unique.id"].map(|key| format!("${{node.{key}}}"));
    let keys: BTreeSet<String> = meta.chain(attributes).chain(own).collect();
    let written = format!("${{{}}}", attribute.trim_start_matches(['$', '{']).trim_end_matches('}'));
    let tail = |key: &str| key.split_once('.').map(|(_, tail)| tail.trim_start_matches("unique.").to_owned());
    let others = || keys.iter().map(String::as_str).filter(|key| key != attribute);
    let near = (others().find(|key| *key == written))
        .or_else(|| others().find(|key| tail(key) == tail(&written)))
        .or_else(|| if keys.contains(&written) { None } else { did_you_mean(&written, others()) })?;
    idea(
        format!("Correct the attribute to {near}"),
        TradeOff::IfMisspelt,
        [set(site, path.child("attribute"), target(near))],
    )
}

fn written_constraint(site: Site, at: &ConstraintAt, constraint: &Constraint, nodes: &[&Node]) -> Vec<Option<Idea>> {
    let (path, left) = (site.constraint_path(at, constraint), &constraint.l_target);
    let wish = Wish { path: path.clone(), attribute: left, value: &constraint.r_target };
    let change = || {
        let mut found = nodes.iter().filter_map(|node| node.resolve(left)).filter(|it| !it.is_empty()).peekable();
        if found.peek().is_none() || !is_equality(constraint) || !left.starts_with("${") {
            return None;
        }
        let (value, gives_up) = choose(left, &constraint.r_target, found);
        idea(
            format!("Change the value for {left} to {value:?}"),
            gives_up,
            [set(site, path.child("value"), quote(value))],
        )
    };
    let mend =
        for_job_meta(site, &path, &constraint.r_target).or_else(|| near_miss(site, &wish, nodes)).or_else(change);
    let title = format!("Drop the constraint on {left}");
    vec![mend, idea(title, "The job may run on nodes that it was meant to avoid.", [site.edit(path, Change::Remove)])]
}

pub(super) fn is_equality(constraint: &Constraint) -> bool {
    ["=", "==", "is"].contains(&constraint.operand.as_str())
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
