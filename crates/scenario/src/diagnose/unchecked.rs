//! Files that could have changed the verdict, and had no part in it.

use std::collections::BTreeSet;

use super::Problem;
use crate::assume::Loose;
use crate::steps::{self, Action, FileUse};
use crate::words::{count, list};
use crate::{FileKind, Finding, Session};

pub(super) fn problems(session: &Session) -> Vec<Problem> {
    let setup = &session.setup;
    let loose = Loose::new(setup);
    let (mut without_values, mut without_step) = (Vec::new(), Vec::new());
    for name in never_run(session) {
        match loose.unset(name) {
            unset if unset.is_empty() => without_step.push((name, None)),
            unset => without_values.push((name, Some(format!("needs {}", list(unset, 4))))),
        }
    }
    let groups = [
        (without_step, "no step runs", "The step `apply` runs every job, and `apply FILE` runs one."),
        (without_values, "values are missing for", "Give them with --var, --var-file or NOMAD_VAR_NAME."),
    ];
    groups
        .into_iter()
        .filter_map(|(files, why, help)| Some(Problem::new(why, finding(&files, why)?.detail(help))))
        .collect()
}

/// Each file may have a remark.
fn finding(files: &[(&str, Option<String>)], why: &str) -> Option<Finding> {
    let names = || files.iter().map(|(name, _)| *name);
    let what = if let [(only, _)] = files { (*only).to_owned() } else { count(files.len(), "file") };
    let line = |(name, remark): &(&str, Option<String>)| match remark {
        Some(remark) => Some(format!("{name}: {remark}")),
        None if files.len() > 1 => Some((*name).to_owned()),
        None => None,
    };
    let finding = Finding::not_checked(format!("{why} {what}"), names()).details(files.iter().filter_map(line));
    Some(Finding { file: Some(names().next()?.to_owned()), ..finding })
}

/// A plan checks where a job would be placed, so it counts as a run.
fn never_run(session: &Session) -> Vec<&str> {
    let setup = &session.setup;
    let mut run = BTreeSet::new();
    for line in setup.steps.iter().chain(session.played.iter().map(|played| &played.line)) {
        if let Action::Nomad(words) = &line.action
            && let Some((FileUse::Run | FileUse::Plan, path, _)) = steps::file_use(words)
        {
            run.extend(setup.files.resolve(setup.steps_name(), path).map(|(name, _)| name));
        }
    }
    setup.all(FileKind::Jobspec).into_iter().filter(|name| !run.contains(name)).collect()
}
