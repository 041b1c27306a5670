//! From a cluster's state to problems, each with its cause and with ideas for a fix.

mod agents;
pub(crate) mod health;
pub(crate) mod hints;
pub(crate) mod incidents;
pub(crate) mod lack;
mod notes;
pub(crate) mod placement;
mod preferences;
mod service;
mod site;
mod slips;
pub(crate) mod task;
mod unchecked;
pub(crate) mod versions;
mod vetoes;
pub(crate) mod wording;

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::{Dur, SimTime};

pub(crate) use site::{Site, group_name, job_name};
pub(crate) use unchecked::passed_over;

use crate::fix::Idea;
use crate::{Code, Finding, Session, Severity};

/// A problem that passes sooner than this is part of Nomad's ordinary course.
const SHORTEST_WORTH_TELLING: Dur = Dur::secs(2);
/// Bounds what a run spends on looking for problems between its steps, in nodes, jobs and allocations looked at.
const MOST_WATCHING: u64 = 3_000_000;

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

/// The problems that were seen between steps, each as it last stood.
#[derive(Clone, Debug, Default)]
pub(crate) struct Journal {
    seen: BTreeMap<Key, (Problem, SimTime)>,
    /// The state's index at the last look, and what was found then.
    last: (u64, Vec<Key>),
    spent: u64,
}

impl Journal {
    pub fn observe(&mut self, session: &Session) {
        let (state, now) = (session.cluster.state(), session.cluster.now());
        if state.index() == self.last.0 {
            self.last.1.iter().for_each(|key| self.seen.get_mut(key).into_iter().for_each(|(_, seen)| *seen = now));
            return;
        }
        if self.spent <= MOST_WATCHING {
            let (groups, objects) =
                (session.lacks().len() as u64, (state.allocs().len() / 4 + state.job_count()) as u64);
            self.spent += 50 + objects + groups * (50 + state.listings().len() as u64);
        }
        let problems = if self.spent <= MOST_WATCHING { present(session) } else { Vec::new() };
        let keys = problems.iter().map(Problem::key).collect();
        for mut problem in problems {
            let earlier = self.seen.get(&problem.key()).filter(|_| self.last.1.contains(&problem.key()));
            problem.since = earlier.map_or(now, |(earlier, _)| earlier.since).min(problem.since);
            problem.finding.time_ms = Some(session.millis(now));
            self.seen.insert(problem.key(), (problem, now));
        }
        self.last = (state.index(), keys);
    }

    /// Those that lasted and then passed, as warnings. `standing` are the ones that have not passed.
    fn past(&self, session: &Session, standing: &[Problem]) -> Vec<Problem> {
        let subjects: BTreeSet<&str> =
            standing.iter().filter(|it| it.is_error()).map(|it| it.subject.as_str()).collect();
        let keys: BTreeSet<Key> = standing.iter().map(Problem::key).collect();
        let is_told = |(key, (problem, seen)): &(&Key, &(Problem, SimTime))| {
            let has_lasted =
                *seen - problem.since >= SHORTEST_WORTH_TELLING || problem.finding.code == Code::TaskFailed;
            problem.matters()
                && !problem.is_routine
                && has_lasted
                && !keys.contains(key)
                && !subjects.contains(key.0.as_str())
        };
        let as_warning = |(_, (problem, seen)): (_, &(Problem, SimTime))| {
            let mut problem = problem.clone();
            problem.finding.severity = Severity::Warning;
            problem.finding.title = format!("at {}, {}", session.clock(*seen), problem.finding.title);
            problem.finding = problem.finding.detail("This had passed by the end of the run.");
            problem
        };
        let mut past: Vec<Problem> = self.seen.iter().filter(is_told).map(as_warning).collect();
        past.sort_by_key(|problem| problem.finding.time_ms);
        past
    }
}

/// What is wrong with the jobs now.
fn present(session: &Session) -> Vec<Problem> {
    [placement::problems(session), vetoes::problems(session), health::problems(session)].concat()
}

/// Everything that the run has to say, short of what takes another run to learn. Errors come first.
pub(crate) fn problems(session: &Session) -> Vec<Problem> {
    let mut problems = Vec::new();
    if session.is_booted {
        problems.extend(agents::startup(session));
        problems.extend(present(session));
        problems.extend(session.journal.past(session, &problems));
        problems.extend(service::problems(session));
        problems.extend(preferences::problems(session));
    }
    let told: BTreeSet<Key> = problems.iter().map(Problem::key).collect();
    let incidents = session.incidents.iter().filter(|it| !told.contains(&it.key())).cloned();
    problems.splice(0..0, incidents.collect::<Vec<_>>());
    let mut gravest: BTreeMap<String, Severity> = BTreeMap::new();
    for problem in problems.iter().filter(|it| !it.is_secondary) {
        let severity = gravest.entry(problem.subject.clone()).or_insert(Severity::Note);
        *severity = problem.finding.severity.min(*severity);
    }
    // How long a service was down is news beside any other warning.
    let outranks = |it: &Problem, other| {
        it.finding.severity < other || it.finding.code == Code::Outage && other != Severity::Error
    };
    problems.retain(|it| !it.is_secondary || gravest.get(&it.subject).is_none_or(|other| outranks(it, *other)));
    if session.is_booted {
        problems.extend(agents::warnings(session));
        problems.extend(slips::problems(session));
        problems.extend(unchecked::problems(session));
        problems.extend(notes::all(session));
    }
    problems.sort_by_key(|problem| problem.finding.severity);
    problems
}
