//! Problems that were seen between steps, so that those that passed can still be told.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::{Dur, SimTime};
use sandtable_scenario::words::list;
use sandtable_scenario::{Code, Run, Severity};

use super::present;
use crate::causes::lack::lacks;
use crate::problem::{Key, Problem};

/// A problem that passes sooner than this is part of Nomad's ordinary course.
const SHORTEST_WORTH_TELLING: Dur = Dur::secs(2);
/// Bounds what a run spends on looking for problems between its steps, in nodes, jobs and allocations looked at.
const MOST_WATCHING: u64 = 3_000_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Journal {
    entries: BTreeMap<Key, Entry>,
    /// The state's index at the last look, and what was found then.
    last_index: u64,
    last_keys: BTreeSet<Key>,
    spent: u64,
}

#[derive(Clone, Debug)]
struct Entry {
    /// As it last stood.
    problem: Problem,
    seen: SimTime,
    /// When it was last seen on each earlier occasion.
    earlier: Vec<SimTime>,
}

impl Entry {
    fn has_lasted(&self) -> bool {
        self.seen - self.problem.since >= SHORTEST_WORTH_TELLING || self.problem.finding.code == Code::TaskFailed
    }
}

impl Journal {
    pub fn observe(&mut self, run: &Run) {
        let (state, now) = (run.cluster.state(), run.cluster.now());
        if state.index() == self.last_index {
            for key in &self.last_keys {
                self.entries.entry(key.clone()).and_modify(|entry| entry.seen = now);
            }
            return;
        }
        if self.spent <= MOST_WATCHING {
            let objects = (state.allocs().len() / 4 + state.job_count()) as u64;
            self.spent += 50 + objects + lacks(run).len() as u64 * (50 + state.listings().len() as u64);
        }
        let problems = if self.spent <= MOST_WATCHING { present(run) } else { Vec::new() };
        let keys = problems.iter().map(Problem::key).collect();
        for mut problem in problems {
            let (mut since, mut earlier) = (now, Vec::new());
            if let Some(known) = self.entries.remove(&problem.key()) {
                earlier.clone_from(&known.earlier);
                if self.last_keys.contains(&problem.key()) {
                    since = known.problem.since;
                } else if known.has_lasted() {
                    earlier.push(known.seen);
                }
            }
            problem.since = since.min(problem.since);
            problem.finding.time_ms = Some(run.millis(now));
            self.entries.insert(problem.key(), Entry { problem, seen: now, earlier });
        }
        (self.last_index, self.last_keys) = (state.index(), keys);
    }

    /// Those that lasted and then passed, as warnings. `standing` are the ones that have not passed.
    pub(super) fn past(&self, run: &Run, standing: &[Problem]) -> Vec<Problem> {
        let failing: BTreeSet<&str> = standing.iter().filter(|it| it.is_error()).map(|it| &*it.subject).collect();
        let keys: BTreeSet<Key> = standing.iter().map(Problem::key).collect();
        let mut past = Vec::new();
        for (key, entry) in &self.entries {
            let is_worth_telling = entry.problem.matters() && !entry.problem.is_routine && entry.has_lasted();
            if !is_worth_telling || keys.contains(key) || failing.contains(&*entry.problem.subject) {
                continue;
            }
            let mut problem = entry.problem.clone();
            problem.finding.severity = Severity::Warning;
            problem.finding.title = format!("at {}, {}", run.clock(entry.seen), problem.finding.title);
            if !entry.earlier.is_empty() {
                let times = list(entry.earlier.iter().map(|seen| run.clock(*seen)), 6);
                problem.finding = problem.finding.detail(format!("It was also so at {times}."));
            }
            problem.finding = problem.finding.detail("This had passed by the end of the run.");
            past.push(problem);
        }
        past.sort_by_key(|problem| problem.finding.time_ms);
        past
    }
}
