//! Which problems a change brings and which it ends, and those that the files accept.

use std::collections::BTreeMap;

use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::Session;
use crate::causes::lack::unplaced;
use crate::problem::Problem;
use crate::site::group_name;

/// Takes out the problems that an `accept` block covers, and gives their number. A block that covers none is a warning.
pub(crate) fn take_accepted(run: &Run, problems: &mut Vec<Problem>) -> u32 {
    let (blocks, all) = (&run.setup.layout.accepted, problems.len());
    let idle: Vec<_> = blocks.iter().filter(|block| !problems.iter().any(|it| block.covers(&it.finding))).collect();
    problems.retain(|problem| !run.setup.layout.accepts(&problem.finding));
    let accepted = all - problems.len();
    if run.is_whole() {
        for block in idle {
            let scope = block.group.as_ref().or(block.file.as_ref()).map(|it| format!(" for {it}")).unwrap_or_default();
            let title = format!("accept {:?}{scope} matches no finding of this run", block.code.as_str());
            let finding = Finding::new(Severity::Warning, Code::FileWarning, title).at(Some(block.place.clone()));
            problems.push(Problem::new("accept", finding));
        }
    }
    accepted as u32
}

fn unplaced_by_group(run: &Run) -> BTreeMap<String, u32> {
    unplaced(run).filter_map(|it| Some((group_name(run.cluster.state().job(it.job)?, &it.group), it.count))).collect()
}

/// Whether two problems are one, although lines and counts may have moved.
fn are_alike(one: &Problem, other: &Problem) -> bool {
    let is_of_group = one.is_error() && other.is_error() && one.finding.group.is_some();
    one.finding.code == other.finding.code
        && if is_of_group { one.subject == other.subject } else { one.finding.title == other.finding.title }
}

/// Keeps those of `problems`, which are `after`'s, that `before` lacks or has more mildly.
pub(crate) fn keep_new(before: &Session, after: &Run, problems: &mut Vec<Problem>) {
    let (had, has) = (unplaced_by_group(before.run()), unplaced_by_group(after));
    let is_known = |problem: &Problem| {
        let is_worse = has.get(&problem.subject) > had.get(&problem.subject);
        let is_known_as = |known: &Problem| {
            known.finding.severity <= problem.finding.severity
                && are_alike(known, problem)
                && problem.finding.not_checked.iter().all(|name| known.finding.not_checked.contains(name))
        };
        // What a change takes away is its own doing, even if an earlier release did the same.
        let is_of_the_change = matches!(problem.finding.code, Code::Outage | Code::CapacityDropped);
        !is_worse && !is_of_the_change && before.attributed().iter().any(is_known_as)
    };
    problems.retain(|problem| problem.finding.code.stops_the_run() || !is_known(problem));
}

impl Session {
    /// For the session of a change: what was wrong before it, and is no longer.
    pub fn resolved(&self) -> Vec<Finding> {
        let Some(before) = self.before.as_ref().filter(|before| before.run().is_whole() && self.run.is_whole()) else {
            return Vec::new();
        };
        let is_of_same_file = |finding: &Finding| {
            finding
                .file
                .as_ref()
                .is_some_and(|file| before.run().setup.files.get(file) == self.run.setup.files.get(file))
        };
        let is_resolved = |old: &&Problem| {
            // The past stays as it was, and a file that is not run again is not warned of again.
            let is_not_looked_at =
                old.finding.time_ms.is_some() || before.is_of_step(old) && is_of_same_file(&old.finding);
            let stays =
                |new: &Problem| are_alike(old, new) || old.is_error() && new.is_error() && old.subject == new.subject;
            old.matters() && !is_not_looked_at && !self.problems().iter().any(stays)
        };
        before.problems().iter().filter(is_resolved).map(|problem| problem.finding.clone().worded()).collect()
    }
}
