//! Ideas for allocations that are placed and do not become healthy.

use sandtable_model::Dur;
use sandtable_model::alloc::Alloc;
use sandtable_model::job::Task;
use sandtable_model::written::Path;
use sandtable_scenario::words::duration;
use sandtable_syntax::hcl::quote;

use super::{alternatives, idea, set};
use crate::causes::fault::Fault;
use crate::edit::{Change, Idea};
use crate::site::Site;

/// Deadlines that people would write.
const ROUND_SECONDS: [i64; 10] = [15, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600];

fn round_up(least: Dur) -> impl Iterator<Item = Dur> {
    ROUND_SECONDS.into_iter().map(Dur::secs).filter(move |round| *round > least)
}

pub(crate) fn for_healthy_deadline(site: Site, alloc: &Alloc) -> Vec<Idea> {
    let Some(update) = &site.group.update else { return Vec::new() };
    let started = alloc.tasks.iter().filter_map(|task| task.started_at).max().map(|at| at - alloc.stamp.create_time);
    let least = (started.unwrap_or(Dur::ZERO) + update.min_healthy_time).scaled(1.25).max(update.healthy_deadline);
    let lengthen = |deadline: Dur| {
        let mut edits = vec![set(site, site.update_path("healthy_deadline"), quote(&duration(deadline)))];
        let mut title = format!("Lengthen healthy_deadline to {}", duration(deadline));
        if update.progress_deadline.is_positive() && update.progress_deadline <= deadline {
            edits.push(set(site, site.update_path("progress_deadline"), quote(&duration(deadline.times(2)))));
            title += &format!(", and progress_deadline to {}", duration(deadline.times(2)));
        }
        idea(title, "A release that is really broken takes longer to be found out.", edits)
    };
    alternatives(round_up(least).map(lengthen))
}

/// For a deployment that reaches its progress deadline with no allocation to blame.
pub(crate) fn for_stalled_deployment(site: Site, deadline: Dur) -> Vec<Idea> {
    if site.group.update.as_ref().is_some_and(|update| update.health_check == "manual") {
        let edit = site.edit(site.update_path("health_check"), Change::Remove);
        return Vec::from_iter(idea("Let Nomad judge health", "No person vouches for a release.", [edit]));
    }
    let lengthen = |deadline: Dur| {
        let edit = set(site, site.update_path("progress_deadline"), quote(&duration(deadline)));
        idea(
            format!("Lengthen progress_deadline to {}", duration(deadline)),
            "A stuck deployment takes longer to fail.",
            [edit],
        )
    };
    alternatives(round_up(deadline).take(3).map(lengthen))
}

pub(crate) fn for_failed_task(site: Site, task: &Task, fault: &Fault) -> Vec<Idea> {
    match fault {
        Fault::CheckRestart(_) => longer_grace(site),
        Fault::Finished if task.hook().is_none() => {
            let hooks = [("prestart", "before the others start"), ("poststart", "when the others have started")];
            hooks.into_iter().filter_map(|hook| as_hook(site, task, hook)).chain(as_batch(site, task)).collect()
        }
        _ => Vec::new(),
    }
}

fn longer_grace(site: Site) -> Vec<Idea> {
    let mut graces: Vec<(Path, Dur)> = Vec::new();
    for (path, service) in site.services() {
        for (index, check) in service.checks.iter().enumerate() {
            let own = path.nth("check", index).child("check_restart");
            let block = if site.is_written(&own) { own } else { path.child("check_restart") };
            graces.extend(check.check_restart.as_ref().map(|restart| (block.child("grace"), restart.grace)));
        }
    }
    let lengthen = |grace: Dur| {
        let shorter = graces.iter().filter(|(_, old)| *old < grace);
        idea(
            format!("Lengthen the grace of check_restart to {}", duration(grace)),
            "A task that hangs as it starts is restarted later.",
            shorter.map(|(path, _)| set(site, path.clone(), quote(&duration(grace)))),
        )
    };
    alternatives(round_up(Dur::ZERO).map(lengthen).filter(Option::is_some).take(6))
}

fn as_hook(site: Site, task: &Task, (hook, when): (&str, &str)) -> Option<Idea> {
    site.group.tasks.iter().find(|other| other.hook().is_none() && other.name != task.name)?;
    let edit = set(site, site.task_path(&task.name).child("lifecycle").child("hook"), quote(hook));
    idea(format!("Make task {:?} a {hook} hook", task.name), format!("It runs once, {when}."), [edit])
}

fn as_batch(site: Site, task: &Task) -> Option<Idea> {
    let of_services = [Path::job(), site.path()].map(|owner| ["update", "migrate"].map(|block| owner.child(block)));
    let removals = of_services.into_iter().flatten().filter(|path| site.is_written(path));
    let kind = if site.job.kind.is_per_node() { "sysbatch" } else { "batch" };
    let edits =
        removals.map(|path| site.edit(path, Change::Remove)).chain([set(site, Path::job().child("type"), quote(kind))]);
    let is_alone = site.job.task_groups.len() == 1
        && site.group.tasks.iter().all(|it| it.hook().is_some() || it.name == task.name);
    if !is_alone {
        return None;
    }
    idea(format!("Make it a {kind} job"), "It runs once and is not started again.", edits)
}
