//! What the steps have set in motion and did not wait for. It is learnt by letting time run on in a clone of the run.

use std::collections::BTreeSet;

use sandtable_scenario::{Code, Run, Severity};

use super::of_jobs;
use crate::problem::Problem;

/// `known` is what is wrong already when the steps end, and `later` is the run once it is at rest.
pub(super) fn problems(run: &Run, later: &Run, known: &[Problem]) -> Vec<Problem> {
    if !later.is_whole() {
        return vec![super::incidents::unplayed(run)];
    }
    let failing: BTreeSet<&str> = known.iter().filter(|it| it.is_error()).map(|it| &*it.subject).collect();
    let told: BTreeSet<_> = known.iter().map(|it| (&*it.subject, it.finding.code, it.finding.severity)).collect();
    let mut coming = of_jobs(later);
    let routine: BTreeSet<String> = coming
        .iter()
        .filter(|it| it.is_routine && it.finding.code != Code::NotSettled)
        .map(|it| it.subject.clone())
        .collect();
    coming.retain(|it| {
        it.finding.severity != Severity::Note
            && !failing.contains(&*it.subject)
            && !routine.contains(&it.subject)
            && !told.contains(&(&*it.subject, it.finding.code, it.finding.severity))
    });
    let (end, settled) = (run.clock(run.cluster.now()), run.clock(later.cluster.now()));
    for problem in &mut coming {
        problem.finding.title.insert_str(0, "after the last step, ");
        problem.finding.time_ms = None;
        let when =
            format!("The steps end at {end}, and this is how it stands at {settled}. A last step `settle` plays that.");
        problem.finding = problem.finding.clone().detail(when);
    }
    coming
}
