//! The steps of a scenario that has none: specs are applied, jobs are run, and time passes until all has settled.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::spec::VolumeSpec;

use crate::kind::INPUTS;
use crate::setup::Setup;
use crate::steps::{Line, quote};
use crate::{FileKind, specs};

pub(super) fn steps(setup: &Setup) -> Vec<Line> {
    let sorted = |kind| {
        let mut names = setup.all(kind);
        names.sort();
        names.into_iter()
    };
    let mut lines: Vec<String> = Vec::new();
    lines.extend(sorted(FileKind::Namespace).map(|name| format!("nomad namespace apply {}", spec(setup, name))));
    lines.extend(sorted(FileKind::NodePool).map(|name| format!("nomad node pool apply {}", spec(setup, name))));
    lines.extend(
        sorted(FileKind::Volume).map(|name| format!("nomad volume {} {}", volume_verb(setup, name), path(name))),
    );
    // Var files that the caller has chosen take the place of those that lie about.
    let loose = sorted(FileKind::Variables).filter(|name| *name != INPUTS && setup.options.var_files.is_empty());
    let loose: Vec<&str> = loose.collect();
    for wave in waves(setup, &loose) {
        lines.extend(
            wave.into_iter()
                .map(|name| format!("nomad job run -detach {}{}", var_flags(setup, &loose, name), path(name))),
        );
        lines.push("settle".to_owned());
    }
    lines.iter().filter_map(|line| Line::parse(line).ok().flatten()).collect()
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

/// Files that define one job are its versions, in the order given, and each waits for the one before to settle.
/// Within a wave names decide, so that a folder and a bundle of the same files run alike.
fn waves<'a>(setup: &'a Setup, loose: &[&str]) -> Vec<Vec<&'a str>> {
    let names = setup.all(FileKind::Jobspec);
    let mut versions: BTreeMap<(String, String), usize> = BTreeMap::new();
    let mut waves: Vec<Vec<&str>> = Vec::new();
    for &name in &names {
        let flags: Vec<String> =
            var_files(setup, loose, name).0.into_iter().map(|it| format!("-var-file={it}")).collect();
        let job = (names.len() > 1).then(|| specs::job(setup, name, &flags)).flatten();
        let seen =
            versions.entry(job.map_or((String::new(), name.to_owned()), |job| (job.namespace, job.id))).or_default();
        waves.resize(waves.len().max(*seen + 1), Vec::new());
        waves[*seen].push(name);
        *seen += 1;
    }
    waves.iter_mut().for_each(|wave| wave.sort());
    waves
}

/// Those of the `loose` var files that set a variable of this job, and whether one of them sets others too.
fn var_files<'a>(setup: &Setup, loose: &[&'a str], job: &str) -> (Vec<&'a str>, bool) {
    let variables = if loose.is_empty() { Vec::new() } else { specs::variables(job, setup.text(job)) };
    let declared: BTreeSet<&str> = variables.iter().map(|variable| &*variable.name).collect();
    let (mut names, mut is_shared) = (Vec::new(), false);
    for &name in loose {
        let assigned = specs::assigned(setup.text(name));
        let own = assigned.iter().filter(|set| declared.contains(&***set)).count();
        if own > 0 {
            names.push(name);
            is_shared |= own < assigned.len();
        }
    }
    (names, is_shared)
}

fn var_flags(setup: &Setup, loose: &[&str], job: &str) -> String {
    let (names, is_shared) = var_files(setup, loose, job);
    let mut flags: String =
        names.iter().flat_map(|name| ["-var-file=".to_owned(), quote(name), " ".to_owned()]).collect();
    if is_shared {
        flags.push_str("-hcl2-strict=false ");
    }
    if specs::is_api_json(setup.text(job)) {
        flags.push_str("-json ");
    }
    flags
}
