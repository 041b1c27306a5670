//! Files that could have changed the verdict, and had no part in it.

use std::collections::BTreeSet;

use crate::assume::Loose;
use crate::setup::Setup;
use crate::sift::Aside;
use crate::steps::{Action, FileUse};
use crate::words::{count, list};
use crate::{FileKind, Finding, PassedOver, Run, steps};

const HOW_TO_RENDER: &str = "Pass the rendered text, as in `nomad-pack render PACK | sandtable run -` or \
                             `levant render FILE | sandtable run -`, or run sandtable on the files that Ansible or Terraform writes.";

const HOW_TO_INCLUDE: &str = "Name a file on the command line to have it read, or leave it out with --exclude.";

/// A file's name, and what more there is to say of it.
type Entry<'a> = (&'a str, Option<String>);

pub fn findings(run: &Run) -> Vec<Finding> {
    let loose = Loose::new(&run.setup);
    let (mut without_values, mut without_step) = (Vec::new(), Vec::new());
    for name in never_run(run) {
        match loose.unset(name) {
            unset if unset.is_empty() => without_step.push((name, None)),
            unset => without_values.push((name, Some(format!("needs {}", list(unset, 4))))),
        }
    }
    let never_run = [
        finding("no step runs", &without_step, "The step `apply` runs every job, and `apply FILE` runs one."),
        finding("values are missing for", &without_values, "Give them with --var, --var-file or NOMAD_VAR_NAME."),
    ];
    never_run.into_iter().flatten().chain(passed_over(&run.setup)).collect()
}

/// One finding for the templates, and one for the other files that look like ours.
pub(crate) fn passed_over(setup: &Setup) -> Vec<Finding> {
    let (mut templates, mut others) = (Vec::new(), Vec::new());
    for (name, why) in setup.inventory.aside() {
        let remark = match why {
            Aside::Template => {
                templates.push((name, None));
                continue;
            }
            Aside::Quoted => continue,
            Aside::Broken(error) => match error.line() {
                Some(line) => format!("does not parse at line {line}: {}", error.message),
                None => format!("does not parse: {}", error.message),
            },
            Aside::Embedded => "has a job inside other text".to_owned(),
            Aside::BackupOf(original) => format!("is taken for a backup of {original}"),
        };
        others.push((name, Some(remark)));
    }
    for (name, why) in setup.options.passed_over.iter().filter(|(name, _)| setup.files.get(name).is_none()) {
        let remark = match why {
            PassedOver::Hidden => "is hidden",
            PassedOver::TooLarge => "is larger than 4 MiB",
            PassedOver::NotText => "is not in UTF-8 or UTF-16",
            PassedOver::Closed => "cannot be opened",
            PassedOver::Outside => "is a link that leaves the folder",
        };
        others.push((name, Some(remark.to_owned())));
    }
    let findings = [
        finding("templates are not checked:", &templates, HOW_TO_RENDER),
        finding("passed over, although it looks like a job or a config:", &others, HOW_TO_INCLUDE),
    ];
    findings.into_iter().flatten().collect()
}

fn finding(why: &str, files: &[Entry], help: &str) -> Option<Finding> {
    let names = || files.iter().map(|(name, _)| *name);
    let (what, file) = match files {
        [] => return None,
        [(only, _)] => ((*only).to_owned(), Some((*only).to_owned())),
        _ => (count(files.len(), "file"), None),
    };
    let line = |(name, remark): &Entry| match remark {
        Some(remark) => Some(format!("{name} {remark}")),
        None if files.len() > 1 => Some((*name).to_owned()),
        None => None,
    };
    let finding = Finding::not_checked(format!("{why} {what}"), names()).details(files.iter().filter_map(line));
    Some(Finding { file, ..finding.detail(help) })
}

/// A plan checks where a job would be placed, so it counts as a run.
fn never_run(run: &Run) -> Vec<&str> {
    let setup = &run.setup;
    let mut played = BTreeSet::new();
    for line in setup.steps.iter().chain(run.played.iter().map(|played| &played.line)) {
        if let Action::Nomad(words) = &line.action
            && let Some((FileUse::Run | FileUse::Plan, path, _)) = steps::file_use(words)
        {
            played.extend(setup.files.resolve(setup.steps_name(), path).map(|(name, _)| name));
        }
    }
    setup.all(FileKind::Jobspec).into_iter().filter(|name| !played.contains(name)).collect()
}
