//! The files that jobspecs, steps and `cluster.hcl` refer to.

use std::collections::BTreeSet;

use crate::assume::Loose;
use crate::files::{above, beside};
use crate::setup::Setup;
use crate::specs::{self, Reads};
use crate::steps::{self, Action, FileUse, Line};
use crate::{FileKind, Files, Options};

/// Functions whose first argument names a file of the scenario.
const READERS: [&str; 4] = ["file(", "filebase64(", "fileexists(", "templatefile("];

pub(crate) fn named_by_step(line: &Line) -> Vec<(&str, FileKind)> {
    let Action::Nomad(words) = &line.action else { return Vec::new() };
    let var_files = steps::flag_values(words, "var-file").into_iter().map(|path| (path, FileKind::Variables));
    let last = steps::file_use(words).map(|(usage, path, _)| match usage {
        FileUse::Run | FileUse::Plan | FileUse::Validate => (path, FileKind::Jobspec),
        FileUse::Volume => (path, FileKind::Volume),
        FileUse::NodePool => (path, FileKind::NodePool),
        FileUse::Namespace => (path, FileKind::Namespace),
    });
    let others: Vec<&str> = match words.first().map(String::as_str) {
        Some("var") => words.iter().filter_map(|word| Some(word.split_once("=@")?.1)).collect(),
        Some("acl") if words.iter().any(|word| word == "apply" || word == "bootstrap") && words.len() > 2 => {
            Vec::from_iter(words.last().map(String::as_str))
        }
        _ => Vec::new(),
    };
    var_files.chain(last).chain(others.into_iter().map(|path| (path, FileKind::Data))).collect()
}

/// For each call of `file()` and its kin, the path if that is a plain string.
fn calls(text: &str) -> impl Iterator<Item = Option<&str>> {
    READERS.into_iter().flat_map(|call| text.split(call).skip(1)).map(|rest| {
        let (path, _) = rest.trim_start().trim_start_matches("abspath(").strip_prefix('"')?.split_once('"')?;
        Some(path).filter(|path| !path.contains("${"))
    })
}

pub(crate) fn read_by_job(text: &str) -> impl Iterator<Item = &str> {
    calls(text).flatten()
}

/// What each jobspec reads under names that it computes, which only evaluating it can tell.
pub(crate) fn computed_reads(setup: &Setup) -> Vec<(String, Reads)> {
    let computes = |text: &str| text.contains("fileset(") || calls(text).any(|path| path.is_none());
    let jobs: Vec<&str> = setup.all(FileKind::Jobspec).into_iter().filter(|name| computes(setup.text(name))).collect();
    if jobs.is_empty() {
        return Vec::new();
    }
    let loose = Loose::new(setup);
    let mut commands: BTreeSet<(&str, Vec<String>)> = jobs.iter().map(|name| (*name, loose.flags(name))).collect();
    for line in &setup.steps {
        if let Action::Nomad(words) = &line.action
            && let Some((_, path, _)) = steps::file_use(words)
            && let Some((name, _)) = setup.files.resolve(setup.steps_name(), path)
            && jobs.contains(&name)
        {
            commands.insert((name, words.clone()));
        }
    }
    commands.into_iter().map(|(name, words)| (name.to_owned(), specs::reads(setup, name, &words))).collect()
}

/// The folders that these files name, and the names at which they would find the files that they lack. A caller that
/// has a disk may fetch them, and ask again.
pub fn missing_files(files: &Files, options: &Options) -> BTreeSet<String> {
    let setup = Setup::survey(files.clone(), options.clone());
    let mut missing = BTreeSet::new();
    let mut read = |job: &str, path: &str| {
        if files.read_by(job, path).is_none() {
            missing.extend(above(job, path));
        }
    };
    for job in setup.all(FileKind::Jobspec) {
        read_by_job(setup.text(job)).for_each(|path| read(job, path));
    }
    let mut named: Vec<(&str, &str)> = Vec::new();
    let computed = computed_reads(&setup);
    for (job, reads) in &computed {
        reads.files.iter().for_each(|path| read(job, path));
        named.extend(reads.folders.iter().map(|path| (job.as_str(), path.as_str())));
    }
    for line in &setup.steps {
        named.extend(named_by_step(line).into_iter().map(|(path, _)| (setup.steps_name(), path)));
    }
    let listings = setup.layout.machines.iter().filter_map(|machine| machine.ip_addr.as_ref());
    let configs = setup.layout.agents().flat_map(|agent| &agent.config).chain(listings);
    named.extend(configs.map(|path| (setup.cluster_name(), path.text.as_str())));
    named.retain(|(from, path)| files.resolve(from, path).is_none());
    missing.extend(named.into_iter().flat_map(|(from, path)| [beside(from, path), beside("", path)]));
    missing.extend(unmatched(&setup));
    missing
}

/// For each path of an `apply` that matches nothing, as much of it as has no wildcard.
fn unmatched(setup: &Setup) -> Vec<String> {
    let paths = setup.steps.iter().flat_map(|line| match &line.action {
        Action::Apply(paths) => paths.as_slice(),
        _ => &[],
    });
    let fixed = |path: &String| {
        path.split('/').take_while(|part| !part.contains(['*', '?', '['])).collect::<Vec<_>>().join("/")
    };
    let paths = paths.filter(|path| crate::assume::matching(setup, path).is_ok_and(|names| names.is_empty()));
    paths.map(|path| beside(setup.steps_name(), &fixed(path))).collect()
}
