//! What the run left aside: files that nothing used, and what is read but not simulated.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::job::Opaque;
use sandtable_model::written::Path;
use sandtable_scenario::kind::INPUTS;
use sandtable_scenario::sift::Aside;
use sandtable_scenario::words::list;
use sandtable_scenario::{Code, FileKind, Finding, Run, Severity};

use crate::problem::Problem;
use crate::site::{Site, job_name};

pub(super) fn unchecked(run: &Run) -> Vec<Problem> {
    let findings = sandtable_scenario::unchecked::findings(run).into_iter();
    findings.map(|finding| Problem { facet: finding.title.clone(), ..Problem::new("not checked", finding) }).collect()
}

pub(super) fn all(run: &Run) -> Vec<Problem> {
    let findings = unused_files(run).into_iter().chain(not_simulated(run));
    findings.chain(run.setup.notes.clone()).map(|it| Problem::new(it.file.clone().unwrap_or_default(), it)).collect()
}

fn unused_files(run: &Run) -> Vec<Finding> {
    let setup = &run.setup;
    let unused = |kinds: &[FileKind]| {
        let names = kinds.iter().flat_map(|kind| setup.all(*kind));
        names.filter(|name| !setup.inventory.is_referred_to(name) && *name != INPUTS).collect::<Vec<_>>()
    };
    let aside: BTreeMap<&str, &Aside> = setup.inventory.aside().collect();
    let quoting = aside.iter().filter(|(_, why)| ***why == Aside::Quoted).map(|(name, _)| *name).collect();
    let mut strays = setup.all(FileKind::Data);
    strays.retain(|name| {
        let may_be_ours = name.ends_with(".hcl") || !name.contains('.') && setup.text(name).contains('{');
        let is_told = setup.inventory.is_referred_to(name) || aside.contains_key(name);
        may_be_ours && !is_told && !setup.text(name).trim().is_empty()
    });
    let specs = [FileKind::Volume, FileKind::NodePool, FileKind::Namespace, FileKind::Variables];
    let groups = [
        (unused(&[FileKind::AgentConfig, FileKind::IpAddr]), "no machine or server of cluster.hcl names"),
        (unused(&specs), "no step uses"),
        (strays, "there is no jobspec, config or spec in"),
        (quoting, "a job is quoted, and not run, in"),
    ];
    let note = |(names, why): (Vec<&str>, &str)| {
        let finding = Finding::new(Severity::Note, Code::UnusedFile, format!("{why} {}", list(&names, 6)));
        Some(Finding { file: Some((*names.first()?).to_owned()), ..finding })
    };
    groups.into_iter().filter_map(note).collect()
}

fn not_simulated(run: &Run) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut sites = Site::all(run).filter(|site| site.job.parent_id.is_empty() && !site.job.stop).peekable();
    while let Some(first) = sites.next() {
        let mut gaps = gaps(first);
        while let Some(site) = sites.next_if(|site| site.id == first.id) {
            gaps.extend(self::gaps(site));
        }
        let mut seen = BTreeSet::new();
        gaps.retain(|(what, ..)| seen.insert(*what));
        let Some((_, _, path)) = gaps.first() else { continue };
        let title = format!("{}: not simulated: {}", job_name(first.job), list(gaps.iter().map(|it| it.0), 6));
        let details = gaps.iter().map(|(_, effect, _)| (*effect).to_owned());
        findings.push(Finding::new(Severity::Note, Code::NotSimulated, title).details(details).at(first.place(path)));
    }
    findings
}

/// What is left out, what is taken for granted instead, and where it is written.
fn gaps(site: Site) -> Vec<(&'static str, &'static str, Path)> {
    let items = |value: &Opaque| value.as_array().map_or(0, Vec::len);
    let mut gaps = Vec::new();
    if !site.job.multiregion.is_null() {
        gaps.push((
            "multiregion",
            "multiregion needs Nomad Enterprise; one region is run.",
            Path::job().child("multiregion"),
        ));
    }
    if site
        .group
        .scaling
        .as_ref()
        .is_some_and(|it| it.enabled && it.policy.as_object().is_some_and(|it| !it.is_empty()))
    {
        gaps.push(("the autoscaler", "No autoscaler acts on the scaling policy.", site.path().child("scaling")));
    }
    for task in &site.group.tasks {
        let path = site.task_path(&task.name);
        if items(&task.artifacts) > 0 {
            gaps.push((
                "artifacts",
                "Artifacts arrive at once. A workload's start_delay can stand for that time.",
                path.nth("artifact", 0),
            ));
        }
        if task.resources.numa["Affinity"].as_str().is_some_and(|affinity| affinity != "none") {
            gaps.push((
                "numa",
                "NUMA placement needs Nomad Enterprise; any cores will do here.",
                path.child("resources").child("numa"),
            ));
        }
        if !task.schedule.is_null() {
            gaps.push((
                "schedule",
                "A task's schedule needs Nomad Enterprise; the task always runs.",
                path.child("schedule"),
            ));
        }
    }
    gaps
}
