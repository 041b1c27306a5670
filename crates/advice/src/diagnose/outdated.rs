//! Old settings that outlive a change, because Nomad reads them only when it places or dispatches.

use std::collections::BTreeSet;

use sandtable_model::alloc::Alloc;
use sandtable_model::job::Job;
use sandtable_model::written::Path;
use sandtable_scenario::words::{count, list};
use sandtable_scenario::{Code, Finding, Run, Severity};
use sandtable_scheduler::satisfies;

use crate::ideas;
use crate::problem::Problem;
use crate::site::{Site, job_name};

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let mut problems = Vec::new();
    for site in Site::all(run).filter(|site| !site.job.stop) {
        if site.job.task_groups[0].name == site.group.name {
            problems.extend(dispatched_schedule(site));
        }
        problems.extend(memory_max(site));
        problems.extend(unmet_constraint(site));
    }
    problems
}

fn current<'a>(site: Site<'a>) -> impl Iterator<Item = &'a Alloc> {
    let allocs = site.state().allocs_of(site.id);
    allocs.filter(move |alloc| alloc.is_staying() && alloc.job.version == site.job.version && site.owns(alloc))
}

/// Whether an allocation may use more than its `memory` is settled when it is placed.
fn memory_max(site: Site) -> Option<Problem> {
    let is_enabled = site.state().scheduler_config().memory_oversubscription_enabled;
    let task = site.group.tasks.iter().find(|task| task.resources.memory_max_mb != 0)?;
    let has_maximum = |alloc: &Alloc| alloc.resources.tasks.iter().any(|grant| grant.memory_max_mb != 0);
    let stale: Vec<&Alloc> = current(site).filter(|alloc| has_maximum(alloc) != is_enabled).collect();
    if stale.is_empty() {
        return None;
    }
    let (has, change) = if is_enabled { ("no memory_max", "enabled") } else { ("memory_max still", "disabled") };
    let allocs = count(stale.len(), "allocation");
    let title = format!("{}: {has} for {allocs}, placed before memory oversubscription was {change}", site.name());
    let finding = Finding::new(Severity::Warning, Code::OutdatedSetting, title)
        .detail("Running the same file again changes nothing. `nomad alloc stop` has an allocation replaced.")
        .at(site.place(&site.task_path(&task.name).child("resources").child("memory_max")));
    Some(Problem { ideas: ideas::for_replacement(site, &stale), ..Problem::of_group(site, finding) })
}

/// A node's meta can change under a service or batch allocation, which stays.
fn unmet_constraint(site: Site) -> Option<Problem> {
    let of_tasks = site.group.tasks.iter().flat_map(|task| &task.constraints);
    let constraints = site.job.constraints.iter().chain(&site.group.constraints).chain(of_tasks);
    let on_meta = constraints.filter(|it| it.l_target.starts_with("${meta.") && !it.operand.starts_with("distinct_"));
    for constraint in on_meta {
        let nodes: BTreeSet<_> = current(site).map(|alloc| alloc.node).collect();
        let unfit: BTreeSet<_> =
            nodes.into_iter().filter(|id| !satisfies(site.state(), &site.state().node(*id).node, constraint)).collect();
        if unfit.is_empty() {
            continue;
        }
        let names = list(unfit.iter().map(|id| &site.state().node(*id).node.name), 3);
        let title = format!("{}: still runs on {names}, where {constraint} no longer holds", site.name());
        let finding = Finding::new(Severity::Warning, Code::OutdatedSetting, title)
            .detail("Constraints are checked when an allocation is placed or updated. `nomad alloc stop` has it placed anew.")
            .at(site.place(&site.path()));
        let stale: Vec<&Alloc> = current(site).filter(|alloc| unfit.contains(&alloc.node)).collect();
        let ideas = ideas::for_replacement(site, &stale);
        return Some(Problem { ideas, facet: "constraint".to_owned(), ..Problem::of_group(site, finding) });
    }
    None
}

/// Dispatching a job that is also periodic makes a schedule of its own, which the parent no longer governs.
fn dispatched_schedule(site: Site) -> Option<Problem> {
    let (state, child) = (site.state(), site.job);
    if !child.dispatched || child.periodic.is_none() {
        return None;
    }
    let parent = state.job(state.job_entry(site.id).parent?)?;
    let work = |job: &'_ Job| {
        (job.task_groups.clone(), job.periodic.clone(), job.datacenters.clone(), job.constraints.clone())
    };
    let what = if parent.stop {
        "goes on launching, although its parent is stopped"
    } else if work(parent) != work(child) {
        "keeps the version that it was dispatched with"
    } else {
        return None;
    };
    let title = format!("{}: a dispatched schedule {what}", job_name(parent));
    let finding = Finding::new(Severity::Warning, Code::OutdatedSetting, title)
        .detail("A change to the parent reaches only later dispatches.")
        .detail(format!("Stop it with `{}`, and dispatch again if it is still wanted.", site.command("job stop")))
        .at(site.place(&Path::job().child("periodic")));
    Some(Problem { facet: child.create_index.to_string(), ..Problem::new(job_name(parent), finding) })
}
