//! Which findings a report shows, and how it ends.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_advice::{Session, Status, Verdict};
use sandtable_scenario::steps::Action;
use sandtable_scenario::words::count;
use sandtable_scenario::{Code, Finding, Severity};

pub(crate) const MOST_FINDINGS: usize = 30;

/// Gives the path and line on disk of a line of one of the scenario's files.
pub type Locate<'a> = &'a dyn Fn(&str, u32) -> (String, u32);

/// How a report shows its notes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notes {
    /// Those of one code make one line, and only the first findings are shown.
    Folded,
    Listed,
}

/// How the `expect` lines went, where there are any.
fn expectations(session: &Session) -> Option<String> {
    let steps = session
        .run()
        .played
        .iter()
        .zip(session.run().steps.iter())
        .filter(|(played, _)| matches!(played.line.action, Action::Expect(_)));
    let (all, met) = steps.fold((0, 0), |(all, met), (_, step)| (all + 1, met + u32::from(step.exit_code == 0)));
    (all > 0).then(|| format!("{met} of {} met", count(all, "expectation")))
}

pub(crate) fn last_line(verdict: &Verdict) -> String {
    let mark = match verdict.status {
        Status::Ok => "ok",
        Status::Warning => "warning",
        Status::Error | Status::Unreadable => "failed",
    };
    format!("{mark}: {}", verdict.text.replace('\n', " "))
}

/// The verdict, as the last line of a report gives it.
pub fn conclusion(session: &Session) -> String {
    let verdict = session.verdict();
    match expectations(session) {
        Some(met) if verdict.exit_code == 0 && verdict.status == Status::Error => {
            format!("as expected: {met}, although {}", verdict.text)
        }
        Some(met) => format!("{}; {met}", last_line(&verdict)),
        None => last_line(&verdict),
    }
}

/// The findings to show, and how many are left out. What was not checked is never left out.
pub(crate) fn shown(findings: Vec<Finding>, notes: Notes) -> (Vec<Finding>, usize) {
    if notes == Notes::Listed {
        return (findings, 0);
    }
    let mut shown = folded(findings);
    let later = shown.split_off(shown.len().min(MOST_FINDINGS));
    let (kept, hidden): (Vec<_>, Vec<_>) =
        later.into_iter().partition(|it| [Code::NotChecked, Code::AssumedCluster].contains(&it.code));
    shown.extend(kept);
    (shown, hidden.len())
}

/// One line for the notes of each code that has several. Each assumption is a kind of its own.
pub(crate) fn folded(findings: Vec<Finding>) -> Vec<Finding> {
    let folds = |finding: &Finding| finding.severity == Severity::Note && finding.code != Code::Assumption;
    let mut counts: BTreeMap<Code, usize> = BTreeMap::new();
    for note in findings.iter().filter(|finding| folds(finding)) {
        *counts.entry(note.code).or_default() += 1;
    }
    let mut told = BTreeSet::new();
    let fold = |finding: Finding| {
        if !folds(&finding) || counts[&finding.code] == 1 {
            return Some(finding);
        }
        let first = finding.title.lines().next().unwrap_or_default();
        let title = format!("{}, which --verbose lists; the first: {first}", count(counts[&finding.code], "note"));
        told.insert(finding.code).then(|| Finding::new(Severity::Note, finding.code, title))
    };
    findings.into_iter().filter_map(fold).collect()
}
