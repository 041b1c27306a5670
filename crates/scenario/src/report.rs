//! The report of a run, and its verdict in one line.

use std::collections::BTreeSet;

use sandtable_model::{Release, State, api};
use serde::{Serialize, Serializer};

use crate::diagnose::{Problem, versions};
use crate::steps::Action;
use crate::words::count;
use crate::{Code, Finding, Session, Severity, Step, fix};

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

#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    nomad_version: Release,
    seed: u64,
    verdict: Verdict,
    findings: Vec<Finding>,
    steps: &'a [Step],
    snapshots: Vec<Snapshot<'a>>,
}

struct Snapshot<'a>(&'a str, &'a State);

impl Serialize for Snapshot<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        api::snapshot(self.1, self.0).serialize(serializer)
    }
}

impl Session {
    /// What `sandtable run --json` prints. It streams: the snapshots are never built in memory.
    pub fn report(&self) -> impl Serialize + '_ {
        let mut snapshots: Vec<Snapshot> = self.snapshots.iter().map(|(label, state)| Snapshot(label, state)).collect();
        if snapshots.is_empty() {
            snapshots.push(Snapshot("end", self.cluster.state()));
        }
        let (nomad_version, seed, verdict) = (self.setup.release, self.setup.seed, self.verdict());
        Report {
            format: 1,
            nomad_version,
            seed,
            verdict,
            findings: self.findings_with_fixes(),
            steps: self.steps(),
            snapshots,
        }
    }

    /// The cluster as it is now, in Nomad's API objects.
    pub fn snapshot(&self) -> impl Serialize + '_ {
        Snapshot("now", self.cluster.state())
    }

    /// Errors first. A small run is repeated a few times, to learn which rows of the version table matter to it.
    pub fn findings(&self) -> Vec<Finding> {
        self.attributed().iter().map(|problem| problem.finding.clone().worded()).collect()
    }

    /// The same findings in the same order, each with the fixes that worked when they were tried.
    pub fn findings_with_fixes(&self) -> Vec<Finding> {
        let mut problems = self.attributed().to_vec();
        fix::search(self, &mut problems);
        problems.into_iter().map(|problem| problem.finding.worded()).collect()
    }

    fn attributed(&self) -> &[Problem] {
        self.memo.attributed.get_or_init(|| {
            let mut problems = self.problems().to_vec();
            if self.is_whole() {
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
            self.played.iter().zip(self.steps()).filter(|(it, _)| matches!(it.line.action, Action::Expect(_)));
        let are_met = expectations.map(|(_, step)| step.exit_code == 0).reduce(|all, one| all && one);
        let (errors, warnings) = (of(Severity::Error).count(), of(Severity::Warning).count());
        let headline = |first: &Finding| {
            let title = first.title.lines().next().unwrap_or_default();
            if errors > 1 { format!("{title} (and {})", count(errors - 1, "more error")) } else { title.to_owned() }
        };
        let (status, mut text) = match (of(Severity::Error).find(is_unreadable), of(Severity::Error).next()) {
            (Some(first), _) => (Status::Unreadable, headline(first)),
            (None, Some(first)) => (Status::Error, headline(first)),
            _ if warnings > 0 => (Status::Warning, format!("{}, with {}", self.standing(), count(warnings, "warning"))),
            _ => (Status::Ok, self.standing()),
        };
        let unchecked: BTreeSet<&String> = self.problems().iter().flat_map(|it| &it.finding.not_checked).collect();
        if !unchecked.is_empty() {
            text += &format!("; {} not checked", crate::words::thousands(unchecked.len() as u64));
        }
        let exit_code = match status {
            Status::Unreadable => 1,
            _ if are_met.unwrap_or(status != Status::Error) => 0,
            _ => 2,
        };
        Verdict { status, text, exit_code, not_checked: unchecked.len() as u32 }
    }
}
