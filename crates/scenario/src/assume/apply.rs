//! What the step `apply` stands for, which is also what a scenario without steps does: specs are applied, jobs are
//! run, and time passes until all has settled.

use std::collections::{BTreeMap, BTreeSet};

use glob::{MatchOptions, Pattern};
use sandtable_model::job::Job;
use sandtable_model::spec::VolumeSpec;
use sandtable_syntax::did_you_mean;

use super::{suit, var_files};
use crate::files::beside;
use crate::setup::Setup;
use crate::steps::{Line, quote};
use crate::words::{count, list};
use crate::{Code, FileKind, Finding, Severity, specs};

const APPLIED: [FileKind; 4] = [FileKind::Namespace, FileKind::NodePool, FileKind::Volume, FileKind::Jobspec];

pub struct Applied {
    pub lines: Vec<Line>,
    pub notes: Vec<Finding>,
}

/// A jobspec, as it is to be run.
struct Run<'a> {
    name: &'a str,
    flags: Vec<String>,
    /// `None` if it is broken, which its step will report.
    job: Option<Job>,
}

/// The steps for these files, folders and globs or, with none, for the whole scenario.
pub fn apply(setup: &Setup, paths: &[String]) -> Result<Applied, String> {
    let chosen = chosen(setup, paths)?;
    let of_kind = |kind| chosen.iter().copied().filter(move |name| setup.inventory.kind(name) == kind);
    let sorted = |kind| {
        let mut names: Vec<&str> = of_kind(kind).collect();
        names.sort();
        names.into_iter()
    };
    let mut lines: Vec<String> = Vec::new();
    lines.extend(sorted(FileKind::Namespace).map(|name| format!("nomad namespace apply {}", spec(setup, name))));
    lines.extend(sorted(FileKind::NodePool).map(|name| format!("nomad node pool apply {}", spec(setup, name))));
    lines.extend(
        sorted(FileKind::Volume).map(|name| format!("nomad volume {} {}", volume_verb(setup, name), path(name))),
    );
    let mut runs = runs(setup, of_kind(FileKind::Jobspec).collect());
    let merger = join_regions(&mut runs);
    let versions = versions(runs);
    for wave in 0..versions.iter().map(Vec::len).max().unwrap_or(0) {
        lines.extend(self::wave(&versions, wave));
    }
    let lines = lines.iter().filter_map(|line| Line::generated(line).ok().flatten()).collect();
    Ok(Applied { lines, notes: versions.iter().filter_map(|runs| same_job(runs)).chain(merger).collect() })
}

/// In the order of the paths, and within one path in the scenario's.
fn chosen<'a>(setup: &'a Setup, paths: &[String]) -> Result<Vec<&'a str>, String> {
    let all: Vec<&str> = setup.files.names().filter(|name| APPLIED.contains(&setup.inventory.kind(name))).collect();
    if paths.is_empty() {
        return Ok(all);
    }
    let mut chosen = Vec::new();
    for path in paths {
        let matching = matching(setup, path)?;
        let own: Vec<&str> = matching.iter().copied().filter(|name| all.contains(name)).collect();
        if own.is_empty() {
            let near = did_you_mean(path, all.iter().copied()).map(|near| format!("; did you mean {near}?"));
            return Err(format!("`apply` finds no jobspec or spec at {path}{}", near.unwrap_or_default()));
        }
        for name in own {
            if !chosen.contains(&name) {
                chosen.push(name);
            }
        }
    }
    Ok(chosen)
}

/// The file at `path`, or else the files that it matches as a glob, and those in the folders that it matches.
pub fn matching<'a>(setup: &'a Setup, path: &str) -> Result<Vec<&'a str>, String> {
    if let Some((name, _)) = setup.files.resolve(setup.steps_name(), path) {
        return Ok(vec![name]);
    }
    let path = beside(setup.steps_name(), path);
    let glob = |text: &str| Pattern::new(text).map_err(|error| format!("`{path}` is not a glob: {}", error.msg));
    let globs = if path.is_empty() { vec![glob("**")?] } else { vec![glob(&path)?, glob(&format!("{path}/**"))?] };
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    Ok(setup.files.names().filter(|name| globs.iter().any(|glob| glob.matches_with(name, options))).collect())
}

/// A pipeline may well give a job its values, so one that was found without them stops no other job.
fn runs<'a>(setup: &Setup, names: Vec<&'a str>) -> Vec<Run<'a>> {
    let var_files = var_files::Loose::new(setup);
    let is_alone = names.len() == 1;
    let run = |name: &'a str| {
        let flags = var_files.flags(name);
        Run { name, job: if is_alone { None } else { specs::job(setup, name, &flags) }, flags }
    };
    let mut runs: Vec<Run> = names.into_iter().map(run).collect();
    let lacks_values = |run: &Run| {
        run.job.is_none() && setup.options.found.contains(run.name) && !var_files.unset(run.name).is_empty()
    };
    if !runs.iter().all(lacks_values) {
        runs.retain(|run| !lacks_values(run));
    }
    runs
}

/// The regions that jobs insist on. Any region takes a job for `global`.
pub(super) fn regions<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> BTreeSet<&'a str> {
    jobs.into_iter().map(|job| job.region.as_str()).filter(|region| !["", "global"].contains(region)).collect()
}

/// One region is simulated, which would refuse the jobs of every other.
fn join_regions(runs: &mut [Run]) -> Option<Finding> {
    let regions = regions(runs.iter().filter_map(|run| run.job.as_ref()));
    if regions.len() < 2 {
        return None;
    }
    let note = super::note(format!("The jobs are for the regions {}, and are all run in one", list(regions, 6)));
    for run in runs {
        run.flags.push("-region=global".to_owned());
    }
    Some(note)
}

/// Files that define one job are its versions, in the order given.
fn versions(runs: Vec<Run>) -> Vec<Vec<Run>> {
    let mut by_job: BTreeMap<(String, String), Vec<Run>> = BTreeMap::new();
    for run in runs {
        let key = match &run.job {
            Some(job) => (job.namespace.clone(), job.id.clone()),
            None => (String::new(), run.name.to_owned()),
        };
        by_job.entry(key).or_default().push(run);
    }
    by_job.into_values().collect()
}

/// Runs each job's version of this number. Jobs that name their node go first, before others can take its ports. Then
/// names decide, so that a folder and a bundle of the same files run alike.
fn wave(versions: &[Vec<Run>], number: usize) -> Vec<String> {
    let mut due: Vec<&Vec<Run>> = versions.iter().filter(|runs| runs.len() > number).collect();
    due.sort_by_cached_key(|runs| (!runs[number].job.as_ref().is_some_and(suit::is_pinned), runs[number].name));
    let mut lines = Vec::new();
    for runs in due {
        let run = &runs[number];
        let earlier = runs[..number].last().and_then(|it| it.job.as_ref());
        if let (Some(earlier), Some(job)) = (earlier, &run.job)
            && !can_follow(earlier, job)
        {
            lines.push(format!(
                "nomad job stop -detach -purge -namespace {} {}",
                quote(&job.namespace),
                quote(&job.id)
            ));
        }
        let flags: String = run.flags.iter().map(|flag| quote(flag) + " ").collect();
        lines.push(format!("nomad job run -detach {flags}{}", path(run.name)));
    }
    lines.push("settle".to_owned());
    lines
}

/// Nomad refuses an update that changes what kind of job it is.
fn can_follow(earlier: &Job, job: &Job) -> bool {
    let kind = |job: &Job| (job.kind, job.periodic.is_some(), job.is_parameterized());
    kind(earlier) == kind(job)
}

fn same_job(runs: &[Run]) -> Option<Finding> {
    let [_, .., last] = runs else { return None };
    let (id, names) = (&last.job.as_ref()?.id, list(runs.iter().map(|run| run.name), 6));
    let title = format!("{} define the job {id}, and are played as its versions: {names}", count(runs.len(), "file"));
    let finding = Finding::new(Severity::Note, Code::SameJob, title)
        .detail("If they are for different clusters, run each folder by itself, or leave some out with --exclude.");
    Some(Finding { file: Some(last.name.to_owned()), ..finding })
}

fn path(name: &str) -> String {
    quote(&if name.starts_with('-') { format!("./{name}") } else { name.to_owned() })
}

fn spec(setup: &Setup, name: &str) -> String {
    let flag = if sandtable_syntax::hcl::is_json(setup.text(name)) { "-json " } else { "" };
    format!("{flag}{}", path(name))
}

fn volume_verb(setup: &Setup, name: &str) -> &'static str {
    match specs::volume(setup, name) {
        Some(VolumeSpec::Host(spec)) if !spec.host_path.is_empty() => "register",
        Some(VolumeSpec::Csi(spec)) if !spec.external_id.is_empty() => "register",
        _ => "create",
    }
}
