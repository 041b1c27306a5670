//! Tasks that cannot start, and services that cannot be registered.

use std::collections::BTreeSet;

use sandtable_driver::service;
use sandtable_model::alloc::{Alloc, HealthCause};
use sandtable_model::failure::Mistake;
use sandtable_model::job::{Hook, Task};
use sandtable_model::task_state::EventKind;
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::causes::fault::{check_phrase, start_failure};
use crate::causes::start::{explanation, mistakes, place};
use crate::ideas;
use crate::problem::Problem;
use crate::site::Site;

/// Points a problem of this allocation at the mistake behind it, if its task could not start or its check has no address.
pub(super) fn trace(problem: &mut Problem, site: Site, alloc: &Alloc) {
    let site = Site { job: &alloc.job, group: alloc.group(), ..site };
    if let Some((task, event, failure)) = start_failure(alloc) {
        let words = format!("{}: {}", event.name(), failure.message.trim_end());
        let rest = problem.finding.nomad.iter().map(|rest| format!("\n{rest}")).collect::<String>();
        problem.finding.nomad = Some(words + &rest);
        let mistakes = mistakes(failure);
        // Other events list all their mistakes.
        if matches!(event, EventKind::DriverFailure(_)) {
            let next = mistakes.iter().skip(1).map(|mistake| format!("Next it would say: {}", mistake.message));
            problem.finding.details.splice(0..0, next);
        }
        blame(problem, site, alloc, task, &mistakes);
    } else if let Some(HealthCause::CheckNotPassing { check }) = alloc.health.as_ref().map(|health| &health.cause)
        && let Some((task, _, mistake)) = unaddressed_checks(site).find(|(_, name, _)| *name == check.as_str())
    {
        problem.finding.details.insert(0, format!("The check can never pass: {}.", mistake.message));
        blame(problem, site, alloc, task, &[&mistake]);
    }
}

fn blame(problem: &mut Problem, site: Site, alloc: &Alloc, task: &Task, mistakes: &[&Mistake]) {
    let Some(first) = mistakes.first() else { return };
    problem.finding.details.splice(0..0, explanation(site, task, &site.state().node(alloc.node).node, first));
    problem.finding = problem.finding.clone().at(place(site, task, first)).worded();
    // A fix may go on to the next mistake, in this task or in another.
    problem.facet = format!("{} {:?}", task.name, first.part);
    problem.ideas = ideas::for_start(site, task, mistakes);
}

/// Each with its name, and its task or for a group's service any task.
fn unaddressed_checks<'a>(site: Site<'a>) -> impl Iterator<Item = (&'a Task, &'a str, Mistake)> {
    let group = site.group;
    let owners = [None].into_iter().chain(group.tasks.iter().map(Some));
    owners.flat_map(move |owner: Option<&Task>| {
        let services = owner.map_or(&group.services, |task| &task.services).iter().enumerate();
        let checks = services.flat_map(|(service, it)| it.checks.iter().enumerate().map(move |check| (service, check)));
        checks.filter_map(move |(service, (position, check))| {
            Some((owner.or(group.tasks.first())?, &*check.name, service::check_fault(group, owner, service, position)?))
        })
    })
}

/// Mistakes in the configs of tasks that the run gives no occasion to start.
pub(super) fn unstarted(run: &Run) -> Vec<Problem> {
    let state = run.cluster.state();
    let parents: BTreeSet<(&str, &str)> = state.jobs().map(|(_, job)| (&*job.namespace, &*job.parent_id)).collect();
    let mut problems = Vec::new();
    for site in Site::written(run).filter(|site| site.origin().is_some()) {
        let is_idle = site.job.is_parent() && !parents.contains(&(&*site.job.namespace, &*site.job.id));
        for task in &site.group.tasks {
            let (severity, occasion) = match task.hook() {
                _ if is_idle => (Severity::Error, "once the job is dispatched or launched"),
                _ if site.group.count == 0 => (Severity::Warning, "once the group is scaled up"),
                Some(Hook::Poststop) if !site.job.kind.is_batch() => (Severity::Warning, "when its allocation stops"),
                _ => continue,
            };
            let Err(failure) = sandtable_driver::check_schema(task, state.release) else { continue };
            let mistakes = mistakes(&failure);
            let title =
                format!("{}: task {:?} will not start {occasion}: {}", site.name(), task.name, mistakes[0].message);
            let finding = Finding::new(severity, Code::TaskFailed, title)
                .nomad_says(&format!("Failed Validation: {}", failure.message))
                .at(place(site, task, mistakes[0]));
            let (facet, ideas) = (format!("{} unstarted", task.name), ideas::for_start(site, task, &mistakes));
            problems.push(Problem { facet, ideas, is_secondary: !is_idle, ..Problem::of_group(site, finding) });
        }
    }
    problems
}

/// Services and checks that have no address, while their tasks run on.
pub(super) fn unregistered(run: &Run) -> Vec<Problem> {
    let mut problems = Vec::new();
    for site in Site::written(run) {
        let mut warn = |task: &Task, mistake: &Mistake, title: String, words: &str| {
            let finding =
                Finding::new(Severity::Warning, Code::ServiceUnreachable, format!("{}: {title}", site.name()));
            let finding = finding.nomad_says(words).at(place(site, task, mistake));
            let (facet, ideas) =
                (format!("{} {:?}", task.name, mistake.part), ideas::for_start(site, task, &[mistake]));
            problems.push(Problem { facet, ideas, is_secondary: true, ..Problem::of_group(site, finding) });
        };
        for task in &site.group.tasks {
            if let Err(failure) = service::register_task(site.group, task) {
                let title =
                    format!("task {:?} runs and turns healthy, but its services are never registered", task.name);
                warn(task, &failure.mistakes[0], title, &format!("Task hook failed: {}", failure.message));
            }
        }
        for (task, name, mistake) in unaddressed_checks(site) {
            warn(task, &mistake, format!("{} has no address, and never passes", check_phrase(name)), &mistake.message);
        }
    }
    problems
}
