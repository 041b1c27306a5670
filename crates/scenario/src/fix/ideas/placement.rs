//! Ideas for a group that finds no room.

use sandtable_model::job::Task;
use sandtable_model::node::Amount;
use sandtable_model::state::NodeEntry;
use sandtable_scheduler::{NodeVerdict, Rejection, VolumeProblem};

use super::{alternatives, idea, matching, on_machine, set};
use crate::assume;
use crate::diagnose::Site;
use crate::diagnose::placement::{Cause, Shortfall, is_selective};
use crate::diagnose::wording::occupants;
use crate::fix::{Change, Edit, Idea, MachineChange};
use crate::steps::quote;
use crate::words::{count, list};

/// A fix that adds more machines than this is no small edit.
const MOST_NEW_MACHINES: u32 = 1000;

pub(crate) fn for_placement(shortfall: &Shortfall, cause: &Cause) -> Vec<Idea> {
    let (site, (node, rejection)) = (shortfall.site, cause.nodes[0]);
    let mut ideas = match rejection {
        Rejection::Volume { problem: VolumeProblem::Claimed(claims), .. } => release_claims(site, claims),
        _ => Vec::new(),
    };
    ideas.extend(wake(shortfall));
    if is_selective(rejection) {
        ideas.extend(matching::ideas(site, cause));
        ideas.extend(suited_machines(shortfall));
        return ideas;
    }
    if shortfall.is_of_canaries() {
        ideas.extend(without_canaries(site));
    }
    ideas.extend(match rejection {
        Rejection::Cpu { needed, .. } => smaller(shortfall, *needed, &CPU),
        Rejection::Memory { needed, .. } => smaller(shortfall, *needed, &MEMORY),
        Rejection::Disk { needed, .. } => smaller(shortfall, *needed, &DISK),
        Rejection::PortCollision { label, port, .. } => Vec::from_iter(dynamic_port(site, label, *port)),
        Rejection::Cores { task, free: free @ 1.., .. } => {
            let edit = set(site, site.task_path(task).child("resources").child("cores"), free);
            Vec::from_iter(idea(
                format!("Lower task {task:?} to {}", count(*free, "core")),
                "The task has less CPU.",
                [edit],
            ))
        }
        Rejection::Volume { volume, problem, .. } => matching::for_volume_modes(site, volume, problem),
        _ => Vec::new(),
    });
    if !site.job.kind.is_per_node() {
        ideas.extend(more_machines(shortfall, node, rejection));
        ideas.extend(fewer_copies(shortfall));
    }
    if let Rejection::DistinctHosts { at, constraint } | Rejection::DistinctProperty { at, constraint, .. } = rejection
    {
        let edit = site.edit(site.constraint_path(at, constraint), Change::Remove);
        ideas.extend(idea(
            format!("Drop {}", constraint.operand),
            "One failure can take several copies with it.",
            [edit],
        ));
    }
    ideas
}

pub(crate) fn for_empty_cluster(shortfall: &Shortfall) -> Vec<Idea> {
    Vec::from_iter(suited_machines(shortfall))
}

pub(crate) fn for_stale_evaluation(shortfall: &Shortfall) -> Vec<Idea> {
    Vec::from_iter(idea("Evaluate the job again", "None.", [Some(Edit::Steps(evaluate(shortfall.site)))]))
}

fn evaluate(site: Site) -> String {
    format!("nomad job eval -detach {}{}\nsettle", site.namespace_flag(), quote(&site.job.id))
}

/// Brings back a node that only its status keeps out.
fn wake(shortfall: &Shortfall) -> Vec<Idea> {
    let Some(&(entry, rejection)) = shortfall.resting().first() else { return Vec::new() };
    let machine = shortfall.site.session.cluster.machine_of(entry.id);
    let name = &machine.name;
    let (title, step) = match rejection {
        Rejection::Ineligible => (format!("Make {name} eligible again"), "nomad node eligibility -enable"),
        Rejection::Draining => (format!("Cancel the drain of {name}"), "nomad node drain -disable"),
        _ if machine.is_partitioned => (format!("Reconnect {name}"), "heal"),
        _ => (format!("Start {name} again"), "start"),
    };
    let steps = Edit::Steps(format!("{step} {}\nsleep 30s\nsettle", quote(name)));
    Vec::from_iter(idea(title, format!("{name} is back in service."), [Some(steps)]))
}

fn without_canaries(site: Site) -> Option<Idea> {
    let mut edits = vec![set(site, site.update_path("canary"), 0)];
    if site.group.update.as_ref()?.auto_promote {
        edits.push(set(site, site.update_path("auto_promote"), false));
    }
    idea("Roll out without canaries", "An old copy stops before its successor has proved itself.", edits)
}

fn dynamic_port(site: Site, label: &str, port: u16) -> Option<Idea> {
    let path = site.port_path(label);
    let is_mapped = site.group.networks.iter().any(|network| network.mode() != "host")
        || site.group.tasks.iter().any(|task| task.config["ports"].is_array() && task.config["network_mode"] != "host");
    let keeps_inner = (is_mapped && !site.is_written(&path.child("to"))).then(|| set(site, path.child("to"), port));
    let edits = [site.edit(path.child("static"), Change::Remove)].into_iter().chain(keeps_inner);
    let listens = if is_mapped { String::new() } else { format!(", and the task must listen on NOMAD_PORT_{label}") };
    idea(format!("Make the port {label:?} dynamic"), format!("Clients cannot count on port {port}{listens}."), edits)
}

fn release_claims(site: Site, open: &[sandtable_model::ClaimId]) -> Vec<Idea> {
    let state = site.state();
    let delete = |claims: Vec<&sandtable_model::volume::Claim>, title: String| {
        let line = |claim: &&sandtable_model::volume::Claim| {
            let name = quote(&format!("@claim:{}:{}", claim.volume_name, site.session.machine_name(claim.node)));
            format!("nomad volume claim delete -y {}{name}\n", site.namespace_flag())
        };
        let steps = Edit::Steps(claims.iter().map(line).collect::<String>() + &evaluate(site));
        idea(title, "The new copy starts on an empty volume, without the data of the old one.", [Some(steps)])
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

fn fewer_copies(shortfall: &Shortfall) -> Option<Idea> {
    let site = shortfall.site;
    let placed =
        site.group.count.checked_sub(shortfall.unplaced).filter(|placed| *placed > 0 && !shortfall.is_of_canaries())?;
    let edit = set(site, site.path().child("count"), placed);
    idea(
        format!("Lower count to {placed}"),
        format!("The group has {} fewer.", count(shortfall.unplaced, "copy")),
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
    let block = site.session.block_of(node.id).filter(|_| per_machine > 0);
    let like = |machines: u32| {
        let edit = on_machine(block?, MachineChange::Multiply(machines));
        let title = format!("Add {} like {}", count(machines, "machine"), node.node.name);
        idea(title, "More machines to pay for.", [Some(edit).filter(|_| machines <= MOST_NEW_MACHINES)])
    };
    let fewest = shortfall.unplaced.max(1).div_ceil(per_machine.clamp(1, u32::MAX.into()) as u32);
    let most = like(shortfall.unplaced).filter(|_| shortfall.unplaced > fewest);
    alternatives([like(fewest), most, suited_machines(shortfall)])
}

fn suited_machines(shortfall: &Shortfall) -> Option<Idea> {
    let Shortfall { site, unplaced, .. } = *shortfall;
    let copies = Some(unplaced).filter(|copies| *copies <= MOST_NEW_MACHINES)?;
    let (blocks, machines) = assume::machines_for(&site.session.setup, site.job, site.group, copies);
    let title = format!("Add {} made for this group", count(machines, "machine"));
    idea(title, "More machines to pay for.", [Some(Edit::Cluster(blocks))])
}

struct Dimension {
    setting: &'static str,
    unit: &'static str,
    gives_up: &'static str,
    of: fn(Amount) -> i64,
    /// A task's own request. Disk has none, being the group's.
    of_task: Option<fn(&Task) -> i64>,
}

const CPU: Dimension = Dimension {
    setting: "cpu",
    unit: "MHz",
    gives_up: "The task gets less CPU when the node is busy.",
    of: |amount| amount.cpu,
    of_task: Some(|task| task.resources.cpu),
};
const MEMORY: Dimension = Dimension {
    setting: "memory",
    unit: "MB",
    gives_up: "The task is killed if it really needs more.",
    of: |amount| amount.memory,
    of_task: Some(|task| task.resources.memory_mb),
};
const DISK: Dimension = Dimension {
    setting: "ephemeral_disk",
    unit: "MB",
    gives_up: "Logs and local data have less room set aside.",
    of: |amount| amount.disk,
    of_task: None,
};

/// The largest request with which all copies fit: first counting on the placed copies to shrink too, then not.
fn smaller(shortfall: &Shortfall, needed: i64, dimension: &Dimension) -> Vec<Idea> {
    let site = shortfall.site;
    let is_candidate = |verdict: &&NodeVerdict| {
        site.state().node(verdict.node).is_ready() && !verdict.rejections.iter().any(|(_, it)| is_selective(it))
    };
    let room = |verdict: &NodeVerdict| {
        let entry = site.state().node(verdict.node);
        let own =
            occupants(site, entry).filter(|alloc| alloc.job_id == site.id && alloc.group().name == site.group.name);
        let is_short_of_room =
            |it: &Rejection| matches!(it, Rejection::Cpu { .. } | Rejection::Memory { .. } | Rejection::Disk { .. });
        let is_open = verdict.rejections.iter().all(|(_, it)| is_short_of_room(it));
        ((dimension.of)(entry.capacity - entry.usage.amount).max(0), own.count() as i64, is_open)
    };
    let rooms: Vec<(i64, i64, bool)> = shortfall.explanation.nodes.iter().filter(is_candidate).map(room).collect();
    let unplaced = i64::from(shortfall.unplaced.max(1));
    let open = || rooms.iter().filter(|(.., is_open)| *is_open);
    let shrinking =
        |size: i64| open().map(|(free, own, _)| (free + own * needed) / size - own).sum::<i64>() >= unplaced;
    let beside = |size: i64| open().map(|(free, ..)| free / size).sum::<i64>() >= unplaced;
    let apart = |size: i64| open().filter(|(free, own, _)| *own == 0 && *free >= size).count() as i64 >= unplaced;
    let mut sizes = [largest(needed, &shrinking), largest(needed, &beside), largest(needed, &apart)].to_vec();
    sizes.dedup();
    let lower = |size: Option<i64>| {
        let (path, owner, value) = match dimension.of_task {
            Some(of_task) => {
                let task = site.largest(of_task)?;
                let path = site.resource_path(dimension.setting, of_task);
                (path, format!(" of task {:?}", task.name), of_task(task) - (needed - size?))
            }
            None => (site.path().child("ephemeral_disk").child("size"), String::new(), size?),
        };
        let title = format!("Lower {}{owner} to {value} {}", dimension.setting, dimension.unit);
        idea(title, dimension.gives_up, [set(site, path, value).filter(|_| value > 0)])
    };
    alternatives(sizes.into_iter().map(lower))
}

/// The largest size below `limit` that fits, where every smaller size fits too.
fn largest(limit: i64, fits: &dyn Fn(i64) -> bool) -> Option<i64> {
    let (mut low, mut high) = (0, limit);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        *(if fits(middle) { &mut low } else { &mut high }) = middle;
    }
    Some(low).filter(|size| *size > 0)
}
