//! Ideas for a group that asks for more CPU, memory or disk than is free.

use std::collections::BTreeMap;
use std::mem::discriminant;

use sandtable_model::job::Task;
use sandtable_model::node::Amount;
use sandtable_model::state::NodeEntry;
use sandtable_scenario::layout::Machine;
use sandtable_scenario::words::list;
use sandtable_scheduler::Rejection;

use super::{alternatives, idea, name_of, on_machine, set};
use crate::causes::shortfall::{Cause, Shortfall};
use crate::causes::wording::{ended_hook, occupants};
use crate::edit::{Idea, MachineChange};
use crate::site::Site;

struct Dimension {
    setting: &'static str,
    /// The setting of a `machine` block, and what its values are usually multiples of.
    of_machine: &'static str,
    step: u64,
    unit: &'static str,
    gives_up: &'static str,
    of: fn(Amount) -> i64,
    /// A task's own request. Disk has none, being the group's.
    of_task: Option<fn(&Task) -> i64>,
}

const CPU: Dimension = Dimension {
    setting: "cpu",
    of_machine: "cpu",
    step: 2000,
    unit: "MHz",
    gives_up: "The task gets less CPU when the node is busy.",
    of: |amount| amount.cpu,
    of_task: Some(|task| task.resources.cpu),
};
const MEMORY: Dimension = Dimension {
    setting: "memory",
    of_machine: "memory",
    step: 1024,
    unit: "MB",
    gives_up: "The task is killed if it really needs more.",
    of: |amount| amount.memory,
    of_task: Some(|task| task.resources.memory_mb),
};
const DISK: Dimension = Dimension {
    setting: "ephemeral_disk",
    of_machine: "disk",
    step: 10_240,
    unit: "MB",
    gives_up: "Logs and local data have less room set aside.",
    of: |amount| amount.disk,
    of_task: None,
};

/// Mild ideas, and those that take away more than half of a request.
pub(super) fn ideas(shortfall: &Shortfall, cause: &Cause) -> (Vec<Idea>, Vec<Idea>) {
    let (dimension, needed, free) = match *cause.nodes[0].1 {
        Rejection::Cpu { needed, free } => (&CPU, needed, free),
        Rejection::Memory { needed, free } => (&MEMORY, needed, free),
        Rejection::Disk { needed, free } => (&DISK, needed, free),
        _ => return Default::default(),
    };
    let (site, entry) = (shortfall.site, cause.nodes[0].0);
    let sizes = fitting_sizes(shortfall, cause, needed, dimension);
    let lowered = alternatives(sizes.iter().map(|size| lower(site, dimension, needed - size)));
    let cannot_grow_in_number = site.job.kind.is_per_node() || (dimension.of)(entry.capacity) < needed;
    let others = [
        shrink_ended_hook(site, entry, dimension, needed - free),
        cannot_grow_in_number.then(|| grow(shortfall, cause, dimension, needed)).flatten(),
    ];
    let others = others.into_iter().flatten();
    match sizes.first() {
        Some(size) if size * 2 < needed => (others.collect(), lowered),
        _ => (lowered.into_iter().chain(others).collect(), Vec::new()),
    }
}

/// The largest requests with which all allocations may fit: first counting on the placed allocations to shrink too, then not;
/// first on the nodes that lack nothing else, then on those that another request may be lowered for as well.
fn fitting_sizes(shortfall: &Shortfall, cause: &Cause, needed: i64, dimension: &Dimension) -> Vec<i64> {
    let site = shortfall.site;
    let rooms = |is_curable: &dyn Fn(&Rejection) -> bool| {
        let open = shortfall.explanation.nodes.iter().filter(|it| it.rejections.iter().all(|it| is_curable(&it.1)));
        let room = |entry: &NodeEntry| {
            let own = occupants(site, entry).filter(|alloc| site.owns(alloc)).count() as i64;
            ((dimension.of)(entry.capacity - entry.usage.amount).max(0), own)
        };
        open.map(|verdict| room(site.state().node(verdict.node))).collect::<Vec<_>>()
    };
    let alike = rooms(&|it| discriminant(it) == discriminant(cause.nodes[0].1));
    let short = rooms(&|it| matches!(it, Rejection::Cpu { .. } | Rejection::Memory { .. } | Rejection::Disk { .. }));
    let mut sizes = Vec::new();
    let unplaced = i64::from(shortfall.unplaced.max(1));
    for rooms in [alike, short] {
        let shrinking = |size: i64| rooms.iter().map(|(free, own)| (free + own * needed) / size - own).sum();
        let beside = |size: i64| rooms.iter().map(|(free, _)| free / size).sum();
        let apart = |size: i64| rooms.iter().filter(|(free, own)| *own == 0 && *free >= size).count() as i64;
        for allocs in [&shrinking as &dyn Fn(i64) -> i64, &beside, &apart] {
            let size = largest(needed, &|size| allocs(size) >= unplaced);
            sizes.extend(size.filter(|size| !sizes.contains(size)));
        }
    }
    sizes
}

/// Takes so much from the task that asks for the most.
fn lower(site: Site, dimension: &Dimension, cut: i64) -> Option<Idea> {
    let (path, owner, value) = match dimension.of_task {
        Some(of_task) => {
            let task = site.largest(of_task)?;
            (site.resource_path(dimension.setting, of_task), format!(" of task {:?}", task.name), of_task(task) - cut)
        }
        None => {
            (site.path().child("ephemeral_disk").child("size"), String::new(), site.group.ephemeral_disk.size_mb - cut)
        }
    };
    let title = format!("Lower {}{owner} to {value} {}", dimension.setting, dimension.unit);
    if value <= 0 {
        return None;
    }
    idea(title, dimension.gives_up, [set(site, path, value)])
}

/// Another job's prestart task keeps its reservation after it has ended.
fn shrink_ended_hook(site: Site, entry: &NodeEntry, dimension: &Dimension, cut: i64) -> Option<Idea> {
    let holder = occupants(site, entry).find(|alloc| ended_hook(alloc, dimension.of).is_some())?;
    let holder = Site::of(site.run, holder.job_id, &holder.group().name)?;
    lower(holder, dimension, cut).map(|idea| Idea { title: format!("{} in {}", idea.title, holder.name()), ..idea })
}

/// A job that runs on every node needs each of them to grow, and any other job one.
fn grow(shortfall: &Shortfall, cause: &Cause, dimension: &Dimension, needed: i64) -> Option<Idea> {
    let site = shortfall.site;
    let nodes = if site.job.kind.is_per_node() { &cause.nodes[..] } else { &cause.nodes[..1] };
    let wanted = |entry: &NodeEntry| {
        let kept = (dimension.of)(entry.node.total - entry.capacity + entry.usage.amount);
        (kept + needed).unsigned_abs().next_multiple_of(dimension.step)
    };
    let size = nodes.iter().map(|(entry, _)| wanted(entry)).max()?;
    let machines: BTreeMap<&str, &Machine> = nodes
        .iter()
        .take(1000)
        .filter_map(|(entry, _)| site.run.block_of(entry.id).map(|machine| (name_of(machine, entry), machine)))
        .collect();
    if machines.len() > 8 {
        return None;
    }
    let change = || MachineChange::Set(dimension.of_machine, size.to_string());
    let title =
        format!("Raise the {} of {} to {size} {}", dimension.of_machine, list(machines.keys(), 3), dimension.unit);
    let edits = machines.values().map(|machine| Some(on_machine(machine, change())));
    idea(title, "Larger machines to pay for.", edits)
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
