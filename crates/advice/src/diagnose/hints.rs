//! What a newcomer needs to know about a cause, beyond what is the matter with each node.

use sandtable_model::job::Task;
use sandtable_model::state::NodeEntry;
use sandtable_scenario::words::{count, list};
use sandtable_scheduler::{Check, Holder, Rejection, VolumeProblem};

use super::unresolved::in_target;
use crate::causes::ban::Ban;
use crate::causes::shortfall::{Cause, Shortfall, is_selective};
use crate::causes::wording::stale_first;
use crate::site::Site;

pub(super) fn of(shortfall: &Shortfall, cause: &Cause) -> Vec<String> {
    let (site, (entry, rejection)) = (shortfall.site, cause.nodes[0]);
    let bans = [(entry, rejection)].into_iter().chain(shortfall.near_misses().into_iter().take(1));
    let bans = bans.filter_map(|(entry, rejection)| Ban::behind(site, entry, rejection));
    let canary = "A canary runs beside the allocations that it is to replace, so it needs room of its own.";
    let class = "\"computed class ineligible\" stands for a check that the node failed earlier in the evaluation.";
    let mentions_class = shortfall.failure.is_some_and(|it| it.metrics.has_ineligible_class());
    let drain = "A drain stops allocations without checking that they fit elsewhere, and reports success either way.";
    let has_drained = |it: &(&NodeEntry, &Rejection)| {
        it.0.last_drain.is_some() && site.state().allocs_on(it.0.id).any(|it| site.owns(it))
    };
    let was_drained = shortfall.unavailable().iter().any(has_drained) && !matches!(rejection, Rejection::Volume { .. });
    let general = [
        (was_drained, drain),
        (shortfall.is_of_canaries() && !site.job.kind.is_per_node() && !is_selective(rejection), canary),
        (mentions_class, class),
    ];
    let general = general.into_iter().filter(|(applies, _)| *applies).map(|(_, it)| it.to_owned());
    bans.map(|ban| ban.sentence)
        .chain(of_rejection(site, rejection))
        .chain(general)
        .chain(survivors(shortfall))
        .collect()
}

fn of_rejection(site: Site, rejection: &Rejection) -> Option<String> {
    if let Rejection::Constraint { constraint, .. } = rejection
        && let Some(why) = in_target(&constraint.l_target).or_else(|| in_target(&constraint.r_target))
    {
        return Some(why);
    }
    match rejection {
        Rejection::Constraint { constraint, .. } if constraint.implied_by.0.is_some() => {
            Some(format!("The job does not state this constraint. Nomad adds it for this block: {constraint}"))
        }
        Rejection::Constraint { constraint, .. } if !constraint.l_target.starts_with("${") => {
            Some("A node's property is written as \"${meta.KEY}\", \"${attr.KEY}\" or \"${node.KEY}\".".into())
        }
        Rejection::WrongPool if !site.is_written(&site.check_path(&Check::Pool)) => {
            Some("A job without node_pool runs only in the pool \"default\".".into())
        }
        Rejection::PortCollision { taken, .. } if taken.iter().any(|it| matches!(it.1, Holder::HostNetwork(_))) => {
            Some("reserved_ports lists the ports that jobs may not use, on every network of those addresses.".into())
        }
        Rejection::Cpu { .. } => shares(site, &Check::Cpu, "MHz", |task| task.resources.cpu),
        Rejection::Memory { .. } => shares(site, &Check::Memory, "MB", |task| task.resources.memory_mb),
        Rejection::Disk { .. } if !site.is_written(&site.check_path(&Check::Disk)) => {
            Some("A group without an ephemeral_disk size asks for 300 MB.".into())
        }
        Rejection::Volume { problem: VolumeProblem::Claimed(claims), .. } => {
            let (flag, claim) = (site.namespace_flag(), site.state().uuid(*stale_first(site, claims).first()?).short());
            Some(format!(
                "A claim outlives its allocation and a drain. To release it: `nomad volume claim delete {flag}{claim}`, \
                 then `nomad job eval {flag}{}`.",
                site.job.id
            ))
        }
        Rejection::Volume { volume, .. } if site.group.volumes.get(volume).is_some_and(|it| it.per_alloc) => {
            Some("With per_alloc, each allocation needs the volume that bears its own index.".into())
        }
        _ => None,
    }
}

/// Where a group's demand comes from, if no one line of the job says it.
fn shares(site: Site, check: &Check, unit: &str, of: fn(&Task) -> i64) -> Option<String> {
    match &site.group.tasks[..] {
        [_] if site.origin().is_none() || site.is_written(&site.check_path(check)) => None,
        [task] => (of(task) > 0).then(|| format!("The task names no amount, so it asks for {} {unit}.", of(task))),
        tasks => {
            let shares = tasks.iter().map(|task| format!("{} {}", task.name, of(task)));
            Some(format!("A group's tasks share one node. In {unit}, they ask for: {}.", list(shares, 6)))
        }
    }
}

/// A new version that finds no place can hide behind the allocations of the old one.
fn survivors(shortfall: &Shortfall) -> Option<String> {
    let site = shortfall.site;
    let live = site.state().allocs_of(site.id).filter(|alloc| site.owns(alloc) && !alloc.is_terminal());
    let old = live.filter(|alloc| alloc.job.version < site.job.version).count();
    (old > 0 && !shortfall.is_of_canaries())
        .then(|| format!("Still running an earlier version: {}.", count(old, "allocation")))
}
