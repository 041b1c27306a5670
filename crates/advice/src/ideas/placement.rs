//! Ideas for a group that finds no room.

use sandtable_model::job::Group;
use sandtable_model::state::NodeEntry;
use sandtable_scenario::assume;
use sandtable_scenario::steps::quote;
use sandtable_scenario::words::{count, list};
use sandtable_scheduler::{Holder, PlanFault, Rejection, VolumeProblem};

use super::remedies::{bring_back, evaluate};
use super::{alternatives, equipment, idea, matching, on_machine, set, sizes};
use crate::causes::shortfall::{Cause, Shortfall, is_selective};
use crate::edit::{Change, Edit, Idea, MachineChange, TradeOff};
use crate::site::Site;

/// A fix that adds more machines than this is no small edit.
const MOST_NEW_MACHINES: u32 = 20;
/// Machines are made to suit no more allocations than this.
const MOST_SUITED: u32 = 1000;
const MOST_PORTS: usize = 50;

pub(crate) fn for_placement(shortfall: &Shortfall, cause: &Cause) -> Vec<Idea> {
    let (site, (node, rejection)) = (shortfall.site, cause.nodes[0]);
    let mut ideas = match rejection {
        Rejection::Volume { problem: VolumeProblem::Claimed(claims), .. } => release_claims(site, claims),
        _ => Vec::new(),
    };
    ideas.extend(wake(shortfall));
    let equipped = equipment::idea_for(site, node, rejection);
    ideas.extend(if is_selective(rejection) {
        of_the_wrong_kind(shortfall, cause, equipped)
    } else {
        of_busy_nodes(shortfall, cause, equipped)
    });
    ideas
}

/// Once a misspelling is found, nothing else is worth offering. Dropping a demand comes after meeting it.
fn of_the_wrong_kind(shortfall: &Shortfall, cause: &Cause, equipped: Option<Idea>) -> Vec<Idea> {
    let is_removal = |idea: &Idea| matches!(idea.edits[0], Edit::Job { change: Change::Remove, .. });
    let (removals, changes): (Vec<_>, Vec<_>) =
        matching::ideas(shortfall.site, cause).into_iter().partition(is_removal);
    let machines = alternatives([suited_machines(shortfall), machines_for_job(shortfall)]);
    let ideas: Vec<Idea> = changes.into_iter().chain(equipped).chain(removals).chain(machines).collect();
    match ideas.first() {
        Some(first) if first.gives_up == TradeOff::IfMisspelt => alternatives(ideas.into_iter().map(Some)),
        _ => ideas,
    }
}

fn of_busy_nodes(shortfall: &Shortfall, cause: &Cause, equipped: Option<Idea>) -> Vec<Idea> {
    let (site, (node, rejection)) = (shortfall.site, cause.nodes[0]);
    let mut ideas = Vec::new();
    if shortfall.is_of_canaries() {
        ideas.extend(without_canaries(site));
    }
    let mut last_resorts = Vec::new();
    let is_cheap_to_equip = |it: &Rejection| matches!(it, Rejection::Volume { .. } | Rejection::MissingDriver { .. });
    let spare =
        shortfall.near_misses().into_iter().find(|(_, it)| is_cheap_to_equip(it) && !is_cheap_to_equip(rejection));
    ideas.extend(spare.and_then(|(entry, rejection)| equipment::idea_for(site, entry, rejection)));
    match rejection {
        Rejection::Cpu { .. } | Rejection::Memory { .. } | Rejection::Disk { .. } => {
            let (mild, drastic) = sizes::ideas(shortfall, cause);
            ideas.extend(mild);
            last_resorts = drastic;
        }
        Rejection::PortCollision { taken, .. } => {
            let mut ports = cause.colliding_ports();
            ports.truncate(MOST_PORTS);
            // A client's own reserved ports are seldom a mistake, and a host network's often are.
            let mut both = [equipment::unreserve(site, node, &ports, taken), dynamic_ports(site, &ports)];
            both.rotate_left(usize::from(taken.iter().any(|(_, holder)| *holder == Holder::Client)));
            ideas.extend(both.into_iter().flatten());
        }
        Rejection::Cores { task, free: free @ 1.., .. } => {
            let edit = set(site, site.task_path(task).child("resources").child("cores"), free);
            let title = format!("Lower task {task:?} to {}", count(*free, "core"));
            ideas.extend(idea(title, "The task has less CPU.", [edit]));
        }
        Rejection::Volume { volume, problem, .. } => {
            ideas.extend(matching::for_volume_modes(site, volume, problem).into_iter().chain(equipped));
        }
        Rejection::DistinctHosts { at, constraint } | Rejection::DistinctProperty { at, constraint, .. } => {
            let edit = site.edit(site.constraint_path(at, constraint), Change::Remove);
            let title = format!("Drop {}", constraint.operand);
            last_resorts.extend(idea(title, "One failure can take several allocations with it.", [edit]));
        }
        _ => {}
    }
    if site.job.kind.is_per_node() {
        return [ideas, last_resorts].concat();
    }
    [ideas, more_machines(shortfall, node, rejection), last_resorts, Vec::from_iter(lower_count(shortfall))].concat()
}

pub(crate) fn for_empty_cluster(shortfall: &Shortfall) -> Vec<Idea> {
    let run = shortfall.site.run;
    let off = run.setup.layout.machines.iter().find(|it| !it.started && !run.was_started(it));
    let start = off.and_then(|machine| {
        let edit = on_machine(machine, MachineChange::Remove("started"));
        idea(format!("Start {} with the cluster", machine.name), TradeOff::None, [Some(edit)])
    });
    // Where an agent fails, that is the thing to mend.
    let has_failed_agent = run.agents.clients.iter().any(|agent| agent.error.is_some());
    if has_failed_agent { Vec::from_iter(start) } else { alternatives([start, suited_machines(shortfall)]) }
}

/// Brings back a node that only its status keeps out.
fn wake(shortfall: &Shortfall) -> Vec<Idea> {
    let Some(&(entry, rejection)) = shortfall.unavailable().first() else { return Vec::new() };
    let name = &entry.node.name;
    let (title, step) = match rejection {
        Rejection::Ineligible => (format!("Make {name} eligible again"), "nomad node eligibility -enable"),
        Rejection::Draining => (format!("Cancel the drain of {name}"), "nomad node drain -disable"),
        _ => return Vec::from_iter(bring_back(shortfall.site, entry.id)),
    };
    let machine = &shortfall.site.run.cluster.machine_of(entry.id).name;
    let steps = Edit::Steps(format!("{step} {}\nsleep 30s\nsettle", quote(machine)));
    Vec::from_iter(idea(title, format!("{name} is back in service."), [Some(steps)]))
}

fn without_canaries(site: Site) -> Option<Idea> {
    let mut edits = vec![set(site, site.update_path("canary"), 0)];
    if site.group.update.as_ref()?.auto_promote {
        edits.push(set(site, site.update_path("auto_promote"), false));
    }
    idea("Roll out without canaries", "An old allocation stops before its successor has proved itself.", edits)
}

pub(crate) fn for_veto(site: Site, fault: &PlanFault) -> Vec<Idea> {
    Vec::from_iter(match fault {
        PlanFault::PortTwice(port) => dynamic_ports(site, &[(&port.label, port.value)]),
        PlanFault::StickyOnStatic(label) => idea(
            format!("Remove sticky from the volume {label:?}"),
            "A replacement may go to another node that has a volume of that name.",
            [site.edit(site.path().labelled("volume", label).child("sticky"), Change::Remove)],
        ),
        _ => None,
    })
}

/// `ports` are labels, each with its static number.
fn dynamic_ports(site: Site, ports: &[(&str, u16)]) -> Option<Idea> {
    let is_mapped = site.group.networks.iter().any(|network| network.mode() != "host")
        || site.group.tasks.iter().any(|task| task.config["ports"].is_array() && task.config["network_mode"] != "host");
    let mut edits = Vec::new();
    for (label, port) in ports {
        let path = site.port_path(label);
        edits.push(site.edit(path.child("static"), Change::Remove));
        if is_mapped && !site.is_written(&path.child("to")) {
            edits.push(set(site, path.child("to"), port));
        }
    }
    let noun = if ports.len() == 1 { "port" } else { "ports" };
    let labels = list(ports.iter().map(|(label, _)| format!("{label:?}")), 3);
    let mut gives_up = format!("Clients cannot count on {noun} {}", list(ports.iter().map(|(_, port)| port), 3));
    if !is_mapped {
        let names = ports.iter().map(|(label, _)| format!("NOMAD_PORT_{label}"));
        gives_up += &format!(", and the task must listen on {}", list(names, 3));
    }
    idea(format!("Make the {noun} {labels} dynamic"), gives_up + ".", edits)
}

fn release_claims(site: Site, open: &[sandtable_model::ClaimId]) -> Vec<Idea> {
    let state = site.state();
    let delete = |claims: Vec<&sandtable_model::volume::Claim>, title: String| {
        let line = |claim: &&sandtable_model::volume::Claim| {
            let name = quote(&format!("@claim:{}:{}", claim.volume_name, site.run.machine_name(claim.node)));
            format!("nomad volume claim delete -y {}{name}\n", site.namespace_flag())
        };
        let steps = Edit::Steps(claims.iter().map(line).collect::<String>() + &evaluate(site));
        idea(title, "The new allocation starts on an empty volume, without the data of the old one.", [Some(steps)])
    };
    let is_stale =
        |claim: &&sandtable_model::volume::Claim| open.contains(&claim.id) && !state.node(claim.node).is_ready();
    let stale: Vec<_> = state.claims_of(site.id).filter(is_stale).collect();
    let nodes = list(stale.iter().map(|claim| &state.node(claim.node).node.name), 3);
    let first = Some(stale)
        .filter(|stale| !stale.is_empty())
        .and_then(|it| delete(it, format!("Delete the stale claim on {nodes}")));
    alternatives([first, delete(state.claims_of(site.id).collect(), "Delete every claim of the job".to_owned())])
}

fn lower_count(shortfall: &Shortfall) -> Option<Idea> {
    let site = shortfall.site;
    let placed =
        site.group.count.checked_sub(shortfall.unplaced).filter(|placed| *placed > 0 && !shortfall.is_of_canaries())?;
    let edit = set(site, site.path().child("count"), placed);
    idea(
        format!("Lower count to {placed}"),
        format!("The group has {} fewer.", count(shortfall.unplaced, "allocation")),
        [edit],
    )
}

/// More machines like one that is full or, if it would be too small even when empty, some that suit.
fn more_machines(shortfall: &Shortfall, node: &NodeEntry, rejection: &Rejection) -> Vec<Idea> {
    let site = shortfall.site;
    let per_machine = match rejection {
        Rejection::Cpu { needed, .. } => node.capacity.cpu / needed.max(&1),
        Rejection::Memory { needed, .. } => node.capacity.memory / needed.max(&1),
        Rejection::Disk { needed, .. } => node.capacity.disk / needed.max(&1),
        _ => 1,
    };
    let like = |machines: u32| {
        if per_machine <= 0 || machines > MOST_NEW_MACHINES {
            return None;
        }
        let edit = on_machine(site.run.block_of(node.id)?, MachineChange::Multiply(machines));
        let title = format!("Add {} like {}", count(machines, "machine"), node.node.name);
        idea(title, "More machines to pay for.", [Some(edit)])
    };
    let fewest = shortfall.unplaced.max(1).div_ceil(per_machine.clamp(1, u32::MAX.into()) as u32);
    let most = if shortfall.unplaced > fewest { like(shortfall.unplaced) } else { None };
    alternatives([like(fewest), most, suited_machines(shortfall)])
}

fn suited_machines(shortfall: &Shortfall) -> Option<Idea> {
    let Shortfall { site, unplaced, .. } = *shortfall;
    let allocs = Some(unplaced).filter(|allocs| *allocs <= MOST_SUITED)?;
    let make = || made_for(site, "group", &[Group { count: allocs.max(1), ..site.group.clone() }]);
    shortfall.made_for_group.get_or_init(make).clone()
}

/// The groups of one job may compete for a machine that was made for one of them.
fn machines_for_job(shortfall: &Shortfall) -> Option<Idea> {
    let groups = &shortfall.site.job.task_groups;
    let allocs: u64 = groups.iter().map(|group| u64::from(group.count)).sum();
    let make = || shortfall.made_for_job.get_or_init(|| made_for(shortfall.site, "job", groups)).clone();
    (groups.len() > 1 && allocs <= MOST_SUITED.into()).then(make)?
}

fn made_for(site: Site, what: &str, groups: &[Group]) -> Option<Idea> {
    let (blocks, machines) = assume::machines_for(&site.run.setup, site.job, groups);
    if machines > MOST_NEW_MACHINES as usize {
        return None;
    }
    let title = format!("Add {} made for this {what}", count(machines, "machine"));
    idea(title, "More machines to pay for.", [Some(Edit::Cluster(blocks))])
}
