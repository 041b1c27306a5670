//! What the steps have set in motion and did not wait for. It is learnt by letting time run on in a clone of the run.

use std::collections::BTreeSet;

use super::{Problem, of_jobs};
use crate::{Code, Session, Severity};

/// `known` is what is wrong already when the steps end.
pub(super) fn problems(session: &Session, known: &[Problem]) -> Vec<Problem> {
    let later = session.settled();
    if !later.is_whole() {
        return vec![super::incidents::unplayed(session)];
    }
    let failing: BTreeSet<&str> = known.iter().filter(|it| it.is_error()).map(|it| &*it.subject).collect();
    let told: BTreeSet<_> = known.iter().map(|it| (&*it.subject, it.finding.code, it.finding.severity)).collect();
    let mut coming = of_jobs(&later);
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
    let (end, settled) = (session.clock(session.cluster.now()), session.clock(later.cluster.now()));
    for problem in &mut coming {
        problem.finding.title.insert_str(0, "after the last step, ");
        problem.finding.time_ms = None;
        let when =
            format!("The steps end at {end}, and this is how it stands at {settled}. A last step `settle` plays that.");
        problem.finding = problem.finding.clone().detail(when);
    }
    coming
}
