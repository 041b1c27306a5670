//! From a cluster's state to problems, each with its cause and with ideas for a fix.

mod aftermath;
mod agents;
mod assumed;
pub mod batch;
mod clients;
mod dangling;
mod failures;
pub mod health;
pub(crate) mod hints;
pub(crate) mod incidents;
mod ineffective;
mod journal;
mod notes;
mod outdated;
pub mod placement;
mod preferences;
pub(crate) mod rollout;
pub mod running;
mod service;
mod start;
mod steps;
mod stores;
mod stuck;
mod system_update;
mod templates;
mod unresolved;
mod upstreams;
mod vetoes;

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::JobId;
use sandtable_scenario::{Code, Finding, Run, Severity};

use self::journal::Journal;
use self::steps::StepProblems;
use crate::problem::{Key, Problem};

/// What has gone wrong on the way, which the state may no longer show.
#[derive(Clone)]
pub(crate) struct History {
    pub of_steps: StepProblems,
    pub journal: Journal,
}

impl History {
    /// `errors` are those of reading the files.
    pub fn new(errors: Vec<Finding>) -> History {
        History { of_steps: StepProblems::new(errors), journal: Journal::default() }
    }
}

/// Every job, and those that were collected after they had ended badly.
fn jobs(run: &Run) -> Vec<JobId> {
    let state = run.cluster.state();
    let collected = run.cluster.jobs_with_collected().filter(|id| state.job(*id).is_none());
    state.jobs().map(|(entry, _)| entry.id).chain(collected).collect()
}

/// What is wrong with the jobs now.
fn present(run: &Run) -> Vec<Problem> {
    let mut problems = [placement::problems(run), vetoes::problems(run), stuck::problems(run)].concat();
    problems.extend(jobs(run).into_iter().flat_map(|id| health::of_job(run, id)));
    templates::trace(run, &mut problems);
    problems
}

/// What is wrong with the jobs now, and what has gone wrong that the state still shows.
fn of_jobs(run: &Run) -> Vec<Problem> {
    let mut problems = present(run);
    let jobs = jobs(run);
    if run.is_at_rest() {
        let failing: BTreeSet<&str> = problems.iter().filter(|it| it.is_error()).map(|it| &*it.subject).collect();
        let short: Vec<Problem> = jobs.iter().flat_map(|id| running::of_job(run, *id, &failing)).collect();
        problems.extend(short);
        problems.extend(system_update::problems(run));
        problems.extend(stuck::drains(run));
    }
    problems.extend(jobs.iter().flat_map(|id| batch::of_job(run, *id)));
    let outages = service::problems(run, &problems);
    problems.extend(outages);
    problems
}

/// Everything that the run has to say, short of what takes another run to learn. Errors come first.
/// `settled` is the run once it is at rest.
pub(crate) fn problems(run: &Run, settled: &Run, history: &History) -> Vec<Problem> {
    let mut problems = Vec::new();
    if run.is_booted {
        problems.extend(agents::startup(run));
        problems.extend(of_jobs(run));
        if run.is_whole() && !run.is_at_rest() {
            problems.extend(aftermath::problems(run, settled, &problems));
        }
        problems.extend(history.journal.past(run, &problems));
        problems.extend(preferences::problems(run));
        problems.extend(start::unstarted(run));
        problems.extend(start::unregistered(run));
        problems.extend(templates::unstarted(run));
        problems.extend(stores::problems(settled));
    }
    let told: BTreeSet<Key> = problems.iter().map(Problem::key).collect();
    let incidents = history.of_steps.all.iter().filter(|it| !told.contains(&it.key())).cloned();
    problems.splice(0..0, incidents.collect::<Vec<_>>());
    drop_secondary(&mut problems);
    if run.is_booted {
        // A placement finding at the same line says it already.
        let lines: BTreeSet<_> = problems.iter().map(|it| (it.finding.file.clone(), it.finding.line)).collect();
        let is_news = |it: &Problem| !lines.contains(&(it.finding.file.clone(), it.finding.line));
        problems.extend(unresolved::problems(run).into_iter().filter(is_news));
        problems.extend(outdated::problems(run));
        problems.extend(ineffective::problems(run));
        assumed::fold(run, &mut problems);
        problems.extend(agents::warnings(run));
        problems.extend(ineffective::of_volumes(run));
        problems.extend(dangling::problems(run));
        problems.extend(upstreams::problems(run));
        problems.extend(clients::problems(run));
        problems.extend(notes::unchecked(run));
        problems.extend(templates::unchecked(settled));
        problems.extend(notes::all(run));
    }
    problems.sort_by_key(|problem| problem.finding.severity);
    problems
}

fn drop_secondary(problems: &mut Vec<Problem>) {
    let mut gravest: BTreeMap<String, Severity> = BTreeMap::new();
    for problem in problems.iter().filter(|it| !it.is_secondary && it.finding.code != Code::CapacityDropped) {
        let severity = gravest.entry(problem.subject.clone()).or_insert(Severity::Note);
        *severity = problem.finding.severity.min(*severity);
    }
    // How long a service was down is news beside any other warning.
    let outranks = |it: &Problem, other| {
        it.finding.severity < other || it.finding.code == Code::Outage && other != Severity::Error
    };
    problems.retain(|it| !it.is_secondary || gravest.get(&it.subject).is_none_or(|other| outranks(it, *other)));
}
