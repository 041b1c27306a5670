//! The findings of a run, and its verdict in one line.

use std::collections::BTreeSet;

use sandtable_scenario::steps::Action;
use sandtable_scenario::words::count;
use sandtable_scenario::{Code, Finding, Severity};
use serde::Serialize;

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
}

impl Session {
    /// Errors first. A small run is repeated a few times, to learn which rows of the version table matter to it.
    pub fn findings(&self) -> Vec<Finding> {
        self.attributed().iter().map(|problem| problem.finding.clone().worded()).collect()
    }

    /// The same findings in the same order, each with the fixes that worked when they were tried.
    pub fn findings_with_fixes(&self) -> Vec<Finding> {
        let mut problems = self.attributed().to_vec();
        crate::fixes::search(self, &mut problems);
        problems.into_iter().map(|problem| problem.finding.worded()).collect()
    }

    fn attributed(&self) -> &[Problem] {
        self.memo.attributed.get_or_init(|| {
            let mut problems = self.problems().to_vec();
            if self.run.is_whole() {
                versions::annotate(self, &mut problems);
                problems.sort_by_key(|problem| problem.finding.severity);
            }
            problems
        })
    }

    pub fn verdict(&self) -> Verdict {
        let of = |severity| self.attributed().iter().map(|it| &it.finding).filter(move |it| it.severity == severity);
        let is_unreadable = |it: &&Finding| matches!(it.code, Code::Unreadable | Code::Limit | Code::UnsetVariable);
        let expectations =
            self.run.played.iter().zip(&self.run.steps).filter(|(it, _)| matches!(it.line.action, Action::Expect(_)));
        let are_met = expectations.map(|(_, step)| step.exit_code == 0).reduce(|all, one| all && one);
        let (errors, warnings) = (of(Severity::Error).count(), of(Severity::Warning).count());
        let headline = |first: &Finding| {
            let title = first.title.lines().next().unwrap_or_default();
            if errors > 1 { format!("{title} (and {})", count(errors - 1, "more error")) } else { title.to_owned() }
        };
        let (status, mut text) = match (of(Severity::Error).find(is_unreadable), of(Severity::Error).next()) {
            (Some(first), _) => (Status::Unreadable, headline(first)),
            (None, Some(first)) => (Status::Error, headline(first)),
            _ if warnings > 0 => {
                (Status::Warning, format!("{}, with {}", standing(&self.run), count(warnings, "warning")))
            }
            _ => (Status::Ok, standing(&self.run)),
        };
        let unchecked: BTreeSet<&String> = self.problems().iter().flat_map(|it| &it.finding.not_checked).collect();
        if !unchecked.is_empty() {
            text += &format!("; {} not checked", sandtable_scenario::words::thousands(unchecked.len() as u64));
        }
        let exit_code = match status {
            Status::Unreadable => 1,
            _ if are_met.unwrap_or(status != Status::Error) => 0,
            _ => 2,
        };
        Verdict { status, text, exit_code, not_checked: unchecked.len() as u32 }
    }
}
