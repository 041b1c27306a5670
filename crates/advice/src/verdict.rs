//! The findings of a run, and its verdict in one line.

use std::collections::BTreeSet;

use sandtable_scenario::steps::Action;
use sandtable_scenario::words::{count, thousands};
use sandtable_scenario::{Finding, Severity};
use serde::Serialize;

use crate::news;
use crate::problem::Problem;
use crate::standing::standing;
use crate::{Session, versions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Error,
    /// The input could not be read, or is past a limit.
    Unreadable,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Verdict {
    pub status: Status,
    pub text: String,
    /// That of `sandtable run`.
    pub exit_code: u8,
    /// How many things the findings name as not checked.
    pub not_checked: u32,
    /// How many findings an `accept` block covers.
    pub accepted: u32,
}

impl Verdict {
    /// `standing` says how things are, where there is no error to tell.
    pub fn of(findings: &[Finding], standing: impl FnOnce() -> String, not_checked: u32, accepted: u32) -> Verdict {
        let of = |severity| findings.iter().filter(move |it| it.severity == severity);
        let (errors, warnings) = (of(Severity::Error).count(), of(Severity::Warning).count());
        let headline = |first: &Finding| {
            let title = first.title.lines().next().unwrap_or_default();
            if errors > 1 { format!("{title} (and {})", count(errors - 1, "more error")) } else { title.to_owned() }
        };
        let stopper = of(Severity::Error).find(|it| it.code.stops_the_run());
        let (status, exit_code, mut text) = match (stopper, of(Severity::Error).next()) {
            (Some(first), _) => (Status::Unreadable, 1, headline(first)),
            (None, Some(first)) => (Status::Error, 2, headline(first)),
            _ if warnings > 0 => (Status::Warning, 0, format!("{}, with {}", standing(), count(warnings, "warning"))),
            _ => (Status::Ok, 0, standing()),
        };
        for (number, what) in [(not_checked, "not checked"), (accepted, "accepted")] {
            if number > 0 {
                text += &format!("; {} {what}", thousands(number.into()));
            }
        }
        Verdict { status, text, exit_code, not_checked, accepted }
    }
}

impl Session {
    /// Errors first. A small run is repeated a few times, to learn which rows of the version table matter to it.
    pub fn findings(&self) -> Vec<Finding> {
        self.attributed().iter().map(|problem| problem.finding.clone().worded()).collect()
    }

    /// The same findings in the same order, each with the fixes that worked when they were tried.
    pub fn findings_with_fixes(&self) -> Vec<Finding> {
        let mut problems = self.attributed().to_vec();
        if !self.run.setup.options.has_no_fixes {
            crate::fixes::search(self, &mut problems);
        }
        problems.into_iter().map(|problem| problem.finding.worded()).collect()
    }

    /// The problems that are told.
    pub(crate) fn attributed(&self) -> &[Problem] {
        &self.told_and_accepted().0
    }

    fn told_and_accepted(&self) -> &(Vec<Problem>, u32) {
        self.memo.attributed.get_or_init(|| {
            let mut problems = self.problems().to_vec();
            if self.run.is_whole() {
                versions::annotate(self, &mut problems);
            }
            let accepted = news::take_accepted(&self.run, &mut problems);
            if let Some(before) = &self.before {
                news::keep_new(before, &self.run, &mut problems);
            }
            problems.sort_by_key(|problem| problem.finding.severity);
            (problems, accepted)
        })
    }

    /// Where the steps have `expect` lines, those decide between the exit codes 0 and 2.
    pub fn verdict(&self) -> Verdict {
        let unchecked: BTreeSet<&String> = self.problems().iter().flat_map(|it| &it.finding.not_checked).collect();
        let accepted = self.told_and_accepted().1;
        let mut verdict = Verdict::of(&self.findings(), || standing(&self.run), unchecked.len() as u32, accepted);
        let steps = self.run.played.iter().zip(&self.run.steps);
        let expectations = steps.filter(|(played, _)| matches!(played.line.action, Action::Expect(_)));
        if let Some(are_met) = expectations.map(|(_, step)| step.exit_code == 0).reduce(|all, one| all && one)
            && verdict.status != Status::Unreadable
        {
            verdict.exit_code = if are_met { 0 } else { 2 };
        }
        verdict
    }
}
