//! Templates and `secret` blocks that keep a task from running, or that could not be checked.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_cluster::{Block, Trouble};
use sandtable_model::job::Hook;
use sandtable_model::task_state::TaskPhase;
use sandtable_scenario::words::count;
use sandtable_scenario::{Code, Finding, Run, Severity};
use sandtable_template::Answer;

use super::failures::prospect;
use crate::causes::lack::intended_deployment;
use crate::causes::template::{account, place, rule, template_path};
use crate::ideas;
use crate::needs::{Reader, readers};
use crate::problem::Problem;
use crate::site::{Site, family_name};

/// Names the template behind a group that is not well, in place of the findings that only say that it is not.
pub(super) fn trace(run: &Run, problems: &mut Vec<Problem>) {
    let troubled = readers(run).into_iter().filter(is_to_blame);
    let latest: BTreeMap<String, Reader> = troubled.map(|reader| (reader.site.name(), reader)).collect();
    for (group, reader) in latest {
        let Some(trouble) = &reader.rendered.trouble else { continue };
        let follows = |it: &mut Problem| {
            let codes = [Code::TaskFailed, Code::Unhealthy, Code::DeploymentFailed, Code::NotSettled];
            it.subject == group && codes.contains(&it.finding.code) && it.facet.is_empty()
        };
        let symptoms: Vec<Problem> = problems.extract_if(.., follows).collect();
        let is_waiting = *trouble == Trouble::Waits && !reader.alloc.is_terminal();
        let severity =
            if is_waiting { Some(Severity::Error) } else { symptoms.iter().map(|it| it.finding.severity).min() };
        let Some(severity) = severity else { continue };
        let (what, at, advice) = account(reader, trouble);
        let code = if *trouble == Trouble::Waits { Code::TaskWaiting } else { Code::TaskFailed };
        let (site, alloc) = (reader.site, reader.alloc);
        let deployment =
            alloc.deployment.and_then(|id| site.state().deployments().get(id)).filter(|it| it.has_failed());
        let words = reader.rendered.event.iter().cloned().chain(deployment.map(|it| it.description()));
        let finding =
            Finding::new(severity, code, masked(reader, format!("{group}: task {:?} {what}", reader.task.name)))
                .details(advice)
                .detail(format!("{} on {}.", alloc.name(), site.state().node(alloc.node).node.name))
                .details(prospect(Site::of_alloc(run, alloc), alloc))
                .nomad_says(&masked(reader, words.collect::<Vec<_>>().join("\n")));
        let mut problem = Problem::of_group(site, finding.at(at.clone()));
        problem.facet = format!("{} template {:?}", reader.task.name, at.as_ref().map(|at| at.line));
        problem.since = symptoms.iter().map(|it| it.since).fold(problem.since, Ord::min);
        problem.is_routine = is_waiting && symptoms.iter().all(|it| !it.is_error());
        problem.ideas = ideas::for_template(reader, at.as_ref());
        problems.push(problem);
    }
}

fn is_to_blame(reader: &Reader) -> bool {
    let (Reader { site, alloc, task, .. }, Some(trouble)) = (reader, &reader.rendered.trouble) else { return false };
    let Some((_, state)) = alloc.task_states().find(|(name, _)| *name == task.name) else { return false };
    let job = site.state().job(site.id);
    let is_intended = job.is_none_or(|job| job.version == alloc.job.version)
        || intended_deployment(site.state(), site.id).is_some_and(|it| it.job_version == alloc.job.version);
    match trouble {
        _ if job.is_some_and(|job| job.stop) => false,
        Trouble::Waits if !alloc.is_terminal() => state.phase == TaskPhase::Pending,
        Trouble::Waits => {
            let was_unhealthy = alloc.health.as_ref().is_some_and(|health| !health.is_healthy);
            is_intended && was_unhealthy && alloc.tasks.iter().all(|task| !task.failed)
        }
        _ => is_intended && state.failed,
    }
}

/// An error may quote a value from a store, and findings end up in pull requests.
fn masked(reader: Reader, mut text: String) -> String {
    for read in &reader.rendered.reads {
        let values = match &read.answer {
            Answer::Text(value) => vec![value],
            Answer::Items(items) => items.values().collect(),
            _ => continue,
        };
        for value in values.into_iter().filter(|value| !value.is_empty()) {
            for lead in ["parsing ", "unknown type for "] {
                text = text.replace(&format!("{lead}{value:?}"), &format!("{lead}\"***\""));
            }
            text = text.replace(&format!("iterate over {value}"), "iterate over ***");
        }
    }
    text
}

/// Templates that do not parse, in tasks that the run gives no occasion to start.
pub(super) fn unstarted(run: &Run) -> Vec<Problem> {
    let state = run.cluster.state();
    let parents: BTreeSet<(&str, &str)> = state.jobs().map(|(_, job)| (&*job.namespace, &*job.parent_id)).collect();
    let mut problems = Vec::new();
    for site in Site::written(run).filter(|site| site.origin().is_some()) {
        let is_idle = site.job.is_parent() && !parents.contains(&(&*site.job.namespace, &*site.job.id));
        for task in &site.group.tasks {
            let is_last = task.hook() == Some(Hook::Poststop) && !site.job.kind.is_batch();
            if !is_idle && !is_last && site.group.count > 0 {
                continue;
            }
            let Some((position, error)) = sandtable_cluster::unparsable_template(task, state.release) else { continue };
            let title = format!(
                "{}: task {:?} will not start: a template does not parse: {}",
                site.name(),
                task.name,
                error.cause
            );
            let at = place(site, task, Block::Template(position, error.line));
            let ideas = Vec::from_iter(ideas::for_template_error(site, task, position, &error.kind, at.as_ref()));
            let finding =
                Finding::new(if is_idle { Severity::Error } else { Severity::Warning }, Code::TaskFailed, title)
                    .details(rule(&error.kind))
                    .nomad_says(&format!("Killing: Template failed: (dynamic): parse: {}", error.message))
                    .at(at);
            problems.push(Problem {
                facet: format!("{} template", task.name),
                ideas,
                ..Problem::of_group(site, finding)
            });
        }
    }
    problems
}

/// One finding for all the templates of which nothing can be said. An imported job's are not the user's to check.
pub(super) fn unchecked(run: &Run) -> Option<Problem> {
    let (mut reasons, mut first) = (BTreeMap::new(), None);
    for Reader { site, task, rendered, .. } in readers(run).into_iter().filter(Reader::is_current) {
        for (position, file) in rendered.files.iter().enumerate() {
            if let (Some(why), Some(_)) = (&file.unchecked, site.origin()) {
                let name = format!("{} of {}.{}", file.destination, family_name(site.job, &site.group.name), task.name);
                reasons.insert(name, why);
                first = first.or_else(|| site.place(&template_path(site, task, position)));
            }
        }
    }
    if reasons.is_empty() {
        return None;
    }
    let title = format!("not checked, and taken to render: {}", count(reasons.len(), "template"));
    let details = reasons.iter().map(|(name, why)| format!("{name}: {why}."));
    let finding = Finding::not_checked(title, reasons.keys()).details(details).at(first);
    Some(Problem { facet: "templates".to_owned(), ..Problem::new("not checked", finding) })
}
