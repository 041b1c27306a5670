//! `${...}` in places where Nomad never fills it in.

use std::collections::BTreeSet;

use sandtable_model::job::{Affinity, Constraint, Spread, Task};
use sandtable_model::written::Path;
use sandtable_scenario::{Code, Finding, Run, Severity};

use super::ineffective::problem;
use crate::ideas;
use crate::problem::Problem;
use crate::site::{Site, job_name};

const OF_NODE: [&str; 3] = ["${node.", "${attr.", "${meta."];

/// Each `${name}` of a text, braces included.
fn references(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("${").filter_map(|(start, _)| {
        let length = text[start + 2..].find(|it: char| !it.is_ascii_alphanumeric() && !"_-.".contains(it))?;
        text.get(start..start + length + 3).filter(|reference| length > 0 && reference.ends_with('}'))
    })
}

fn is_of_node(reference: &str) -> bool {
    OF_NODE.iter().any(|prefix| reference.starts_with(prefix))
}

/// Why the scheduler will not fill in one side of a constraint or an affinity, if it will not.
pub(crate) fn in_target(target: &str) -> Option<String> {
    let first = references(target).next()?;
    if !is_of_node(first) {
        let known = "When scheduling, Nomad knows only ${node.*}, ${attr.*} and the node's ${meta.*}.";
        let is_of_task = first.starts_with("${NOMAD_") || first.starts_with("${env.");
        let what = if is_of_task { "exists only inside a running task" } else { "is not filled in" };
        Some(format!("{first} {what}. {known}"))
    } else if first != target {
        Some(format!("{first} is filled in only when it is the whole value, not inside other text."))
    } else {
        None
    }
}

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let mut problems = Vec::new();
    for site in Site::written(run) {
        let Site { job, group, .. } = site;
        if job.task_groups[0].name == group.name {
            problems.extend(of_targets(site, &Path::job(), &job.constraints, &job.affinities, &job.spreads));
            for datacenter in &job.datacenters {
                problems.extend(of_name(site, Path::job().child("datacenters"), "datacenters", datacenter));
            }
        }
        problems.extend(of_targets(site, &site.path(), &group.constraints, &group.affinities, &group.spreads));
        for (label, volume) in &group.volumes {
            let path = site.path().labelled("volume", label).child("source");
            problems.extend(of_name(site, path, "a volume's source", &volume.source));
        }
        for task in &group.tasks {
            problems.extend(of_targets(site, &site.task_path(&task.name), &task.constraints, &task.affinities, &[]));
            problems.extend(of_templates(site, task));
        }
    }
    let mut seen = BTreeSet::new();
    problems.retain(|problem| seen.insert(problem.finding.place.clone()));
    problems
}

fn finding(site: Site, path: &Path, reference: &str, within: &str) -> Finding {
    let title = format!("{}: Nomad does not fill in {reference} in {within}", job_name(site.job));
    Finding::new(Severity::Warning, Code::FileWarning, title).at(site.place(path))
}

fn of_targets(
    site: Site,
    owner: &Path,
    constraints: &[Constraint],
    affinities: &[Affinity],
    spreads: &[Spread],
) -> Vec<Problem> {
    let mut blocks: Vec<(Path, &str, [&str; 2])> = Vec::new();
    for (index, it) in constraints.iter().enumerate() {
        blocks.push((owner.nth("constraint", index), "a constraint", [&it.l_target, &it.r_target]));
    }
    for (index, it) in affinities.iter().enumerate() {
        blocks.push((owner.nth("affinity", index), "an affinity", [&it.l_target, &it.r_target]));
    }
    for (index, it) in spreads.iter().enumerate() {
        blocks.push((owner.nth("spread", index), "a spread", [&it.attribute, ""]));
    }
    let of_block = |(path, within, sides): (Path, &str, [&str; 2])| {
        let (side, why) = sides.into_iter().find_map(|side| Some((side, in_target(side)?)))?;
        let finding = finding(site, &path, references(side).next()?, within).detail(why);
        Some(problem(finding, Vec::from_iter(ideas::for_job_meta(site, &path, sides[1]))))
    };
    blocks.into_iter().filter_map(of_block).collect()
}

/// The scheduler takes these names letter for letter.
fn of_name(site: Site, path: Path, within: &str, text: &str) -> Option<Problem> {
    let reference = references(text).next()?;
    let mut finding = finding(site, &path, reference, within).detail(format!("It looks for the very name {text:?}."));
    if reference == "${NOMAD_ALLOC_INDEX}" {
        finding = finding.detail("per_alloc = true gives each allocation the volume NAME[INDEX].");
    }
    Some(problem(finding, Vec::new()))
}

/// A template's text is rendered by its own language alone. A program that reads the file may expand `${NOMAD_*}` by
/// itself, but nothing reads an env file before it is used, and no environment has the node's names.
fn of_templates(site: Site, task: &Task) -> Vec<Problem> {
    let of_template = |(index, template): (usize, &serde_json::Value)| {
        let is_env_file = template["Envvars"] == true;
        let lines = template["EmbeddedTmpl"].as_str()?.lines().filter(|line| !line.trim_start().starts_with('#'));
        let reference =
            lines.flat_map(references).find(|it| is_of_node(it) || is_env_file && it.starts_with("${NOMAD_"))?;
        let path = site.task_path(&task.name).nth("template", index).child("data");
        let name = &reference[2..reference.len() - 1];
        let finding = finding(site, &path, reference, "a template's data");
        Some(problem(finding.detail(format!("There it is written {{{{ env {name:?} }}}}.")), Vec::new()))
    };
    task.templates.as_array().into_iter().flatten().enumerate().filter_map(of_template).collect()
}
