//! From a cluster's state to problems, each with its cause and with ideas for a fix.

mod aftermath;
mod agents;
mod assumed;
pub(crate) mod batch;
mod failures;
pub(crate) mod health;
pub(crate) mod hints;
pub(crate) mod incidents;
mod ineffective;
mod journal;
pub(crate) mod lack;
mod notes;
mod outdated;
pub(crate) mod placement;
mod preferences;
pub(crate) mod rollout;
pub(crate) mod running;
mod service;
mod site;
mod slips;
pub(crate) mod task;
mod unchecked;
mod unresolved;
pub(crate) mod versions;
mod vetoes;
pub(crate) mod wording;

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::{JobId, SimTime};

pub(crate) use journal::Journal;
pub(crate) use site::{Site, family_name, group_name, job_name};
pub(crate) use unchecked::passed_over;

use crate::fix::Idea;
use crate::{Code, Finding, Session, Severity};

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub finding: Finding,
    /// What it is about: a group, a machine or a step.
    pub subject: String,
    /// Tells apart problems of one subject and code, such as two constraints.
    pub facet: String,
    pub since: SimTime,
    /// It is not worth telling once it has passed.
    pub is_routine: bool,
    /// It is not worth telling beside another problem of its subject, from which it follows.
    pub is_secondary: bool,
    pub ideas: Vec<Idea>,
}

pub(crate) type Key = (String, Code, String);

impl Problem {
    pub fn new(subject: impl Into<String>, finding: Finding) -> Problem {
        let (subject, facet, since) = (subject.into(), String::new(), SimTime::NEVER);
        Problem { finding, subject, facet, since, is_routine: false, is_secondary: false, ideas: Vec::new() }
    }

    fn of_group(site: Site, finding: Finding) -> Problem {
        Problem::new(site.name(), Finding { group: Some(site.name()), ..finding })
    }

    pub fn key(&self) -> Key {
        (self.subject.clone(), self.finding.code, self.facet.clone())
    }

    pub fn is_error(&self) -> bool {
        self.finding.severity == Severity::Error
    }

    /// An error or a warning.
    pub fn matters(&self) -> bool {
        self.finding.severity != Severity::Note
    }
}

/// Every job, and those that were collected after they had ended badly.
fn jobs(session: &Session) -> Vec<JobId> {
    let state = session.cluster.state();
    let collected = session.cluster.jobs_with_collected().filter(|id| state.job(*id).is_none());
    state.jobs().map(|(entry, _)| entry.id).chain(collected).collect()
}

/// What is wrong with the jobs now.
fn present(session: &Session) -> Vec<Problem> {
    let mut problems = [placement::problems(session), vetoes::problems(session)].concat();
    problems.extend(jobs(session).into_iter().flat_map(|id| health::of_job(session, id)));
    problems
}

/// What is wrong with the jobs now, and what has gone wrong that the state still shows.
fn of_jobs(session: &Session) -> Vec<Problem> {
    let mut problems = present(session);
    let jobs = jobs(session);
    if session.is_at_rest() {
        let failing: BTreeSet<&str> = problems.iter().filter(|it| it.is_error()).map(|it| &*it.subject).collect();
        let short: Vec<Problem> = jobs.iter().flat_map(|id| running::of_job(session, *id, &failing)).collect();
        problems.extend(short);
    }
    problems.extend(jobs.iter().flat_map(|id| batch::of_job(session, *id)));
    let outages = service::problems(session, &problems);
    problems.extend(outages);
    problems
}

/// Everything that the run has to say, short of what takes another run to learn. Errors come first.
pub(crate) fn problems(session: &Session) -> Vec<Problem> {
    let mut problems = Vec::new();
    if session.is_booted {
        problems.extend(agents::startup(session));
        problems.extend(of_jobs(session));
        if session.is_whole() && !session.is_at_rest() {
            problems.extend(aftermath::problems(session, &problems));
        }
        problems.extend(session.journal.past(session, &problems));
        problems.extend(preferences::problems(session));
    }
    let told: BTreeSet<Key> = problems.iter().map(Problem::key).collect();
    let incidents = session.incidents.iter().filter(|it| !told.contains(&it.key())).cloned();
    problems.splice(0..0, incidents.collect::<Vec<_>>());
    drop_secondary(&mut problems);
    if session.is_booted {
        // A placement finding at the same line says it already.
        let lines: BTreeSet<_> = problems.iter().map(|it| (it.finding.file.clone(), it.finding.line)).collect();
        let is_news = |it: &Problem| !lines.contains(&(it.finding.file.clone(), it.finding.line));
        problems.extend(unresolved::problems(session).into_iter().filter(is_news));
        problems.extend(outdated::problems(session));
        problems.extend(ineffective::problems(session));
        assumed::fold(session, &mut problems);
        problems.extend(agents::warnings(session));
        problems.extend(slips::problems(session));
        problems.extend(unchecked::problems(session));
        problems.extend(notes::all(session));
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
