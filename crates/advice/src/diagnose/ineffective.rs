//! Settings that Nomad accepts without a word, and that do not do what they seem to.

use std::collections::BTreeSet;

use ipnet::IpNet;
use sandtable_model::job::JobType;
use sandtable_model::node::Node;
use sandtable_model::{Dur, Quirk};
use sandtable_scenario::words::duration;
use sandtable_scenario::{Code, Finding, Place, Run, Severity};

use crate::edit::Idea;
use crate::ideas;
use crate::problem::Problem;
use crate::site::{Site, job_name};

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let mut problems = Vec::new();
    for site in Site::written(run) {
        let checks = [stagger, without_deployment, old_disconnect_field, capped_kill_timeout];
        problems.extend(checks.into_iter().filter_map(|check| check(site)));
    }
    problems.extend(default_networks(run));
    // A setting of the job is met once for each group.
    let mut seen = BTreeSet::new();
    problems.retain(|problem| seen.insert((problem.finding.place.clone(), problem.finding.title.clone())));
    problems
}

/// Each stands by itself, so that a fix for one is not held against the others of its job.
pub(super) fn problem(finding: Finding, ideas: Vec<Idea>) -> Problem {
    Problem { ideas, ..Problem::new(finding.title.clone(), finding) }
}

fn warning(site: Site, text: String) -> Finding {
    Finding::new(Severity::Warning, Code::FileWarning, format!("{}: {text}", job_name(site.job)))
}

/// Only a system job without deployments is paced by `stagger`.
fn stagger(site: Site) -> Option<Problem> {
    let (update, path) = (site.group.rolling_update()?, site.update_path("stagger"));
    let is_paced_by_health = match site.job.kind {
        JobType::System => !site.state().release.has(Quirk::SystemNoDeployment),
        _ => site.group.count > update.max_parallel,
    };
    if !is_paced_by_health || !site.is_written(&path) || update.stagger <= update.min_healthy_time {
        return None;
    }
    let (stagger, least) = (duration(update.stagger), duration(update.min_healthy_time));
    let finding =
        warning(site, format!("stagger ({stagger}) has no effect: updates are paced by min_healthy_time ({least})"))
            .detail("The next allocation is updated as soon as the last is healthy.")
            .at(site.place(&path));
    Some(problem(finding, ideas::for_stagger(site, update.stagger)))
}

fn without_deployment(site: Site) -> Option<Problem> {
    let update = site.group.update.as_ref().filter(|update| update.max_parallel == 0)?;
    let settings = [("canary", update.canary > 0), ("auto_revert", update.auto_revert)];
    let (setting, _) = settings.into_iter().find(|(_, is_set)| *is_set)?;
    let finding = warning(site, format!("{setting} has no effect with max_parallel = 0"))
        .detail("That turns deployments off: an update replaces every allocation at once, and nothing judges it.")
        .at(site.place(&site.update_path(setting)));
    Some(problem(finding, Vec::new()))
}

fn old_disconnect_field(site: Site) -> Option<Problem> {
    if !site.state().release.has(Quirk::OldDisconnectFields) {
        return None;
    }
    let fields = [
        ("max_client_disconnect", "lost_after"),
        ("stop_after_client_disconnect", "stop_on_client_after"),
        ("prevent_reschedule_on_lost", "replace = false"),
    ];
    let (field, heir) = fields.into_iter().find(|(field, _)| site.is_written(&site.path().child(field)))?;
    let finding = warning(site, format!("{field} has no effect on Nomad {}", site.state().release))
        .detail(format!("Write {heir} in a disconnect block instead."))
        .at(site.place(&site.path().child(field)));
    Some(problem(finding, Vec::new()))
}

/// A client cuts `kill_timeout` down to its own `max_kill_timeout`.
fn capped_kill_timeout(site: Site) -> Option<Problem> {
    let task = site.group.tasks.iter().max_by_key(|task| task.kill_timeout)?;
    let path = site.task_path(&task.name).child("kill_timeout");
    if !site.is_written(&path) {
        return None;
    }
    let placed = site.state().allocs_of(site.id).filter(|alloc| site.owns(alloc) && !alloc.is_terminal());
    let entry =
        placed.map(|alloc| site.state().node(alloc.node)).find(|it| it.node.max_kill_timeout < task.kill_timeout)?;
    let (wanted, most): (Dur, Dur) = (task.kill_timeout, entry.node.max_kill_timeout);
    let has_config = site.run.block_of(entry.id).is_some_and(|machine| !machine.agent.config.is_empty());
    let whose = if has_config {
        format!("the max_kill_timeout of {}", entry.node.name)
    } else {
        "a client's default max_kill_timeout".to_owned()
    };
    let text = format!(
        "the kill_timeout of task {:?} ({}) is cut to {} by {whose}",
        task.name,
        duration(wanted),
        duration(most)
    );
    let mut finding = warning(site, text).detail("Raise max_kill_timeout in the client block.").at(site.place(&path));
    if !has_config {
        finding.severity = Severity::Note;
    }
    Some(problem(finding, Vec::new()))
}

/// The addresses of the default interface are in the network `default` whatever a block of that name says.
fn default_networks(run: &Run) -> Vec<Problem> {
    let mut problems = Vec::new();
    for machine in &run.setup.layout.machines {
        let node = machine.names().next().and_then(|name| run.cluster.machine(&name)?.node.clone());
        let Some((node, (stray, meant))) = node.as_ref().and_then(|node| Some((node, stray_default(node)?))) else {
            continue;
        };
        let place = run.config_of_machine(&machine.names().next().unwrap_or_default());
        let place = place.and_then(|config| config.place("client.host_network.default"));
        let title = format!("on {}, host_network \"default\" does not keep ports off {stray}", node.name);
        // Interfaces that were assumed may not be the machine's.
        let severity = if machine.place.file.is_empty() { Severity::Note } else { Severity::Warning };
        let finding = Finding::new(severity, Code::FileWarning, title)
            .detail("The block adds to the default network, which keeps the addresses of the default interface.")
            .detail(format!("network_interface = {meant:?} in the client block is what moves it."))
            .at(place.map(|place| Place::line(&place.file, place.line)));
        problems.push(problem(finding, ideas::for_default_network(machine, meant)));
    }
    problems
}

/// The interface that is in the default network although the block of that name leaves it out, and one that it names.
fn stray_default(node: &Node) -> Option<(&str, &str)> {
    let block = node.host_networks.iter().find(|block| block.name == "default")?;
    let main: std::net::IpAddr = node.attributes.get("unique.network.ip-address")?.parse().ok()?;
    let in_default = node.networks.iter().filter(|it| it.addresses.iter().any(|address| address.alias == "default"));
    let (stray, meant): (Vec<_>, Vec<_>) =
        in_default.partition(|network| network.addresses.iter().any(|address| address.address == main));
    let is_in_range = block.cidr.split(',').flat_map(str::parse::<IpNet>).any(|range| range.contains(&main));
    if block.interface.is_empty() && (block.cidr.is_empty() || is_in_range) {
        return None;
    }
    Some((&stray.first()?.device, &meant.first()?.device))
}

pub(super) fn of_volumes(run: &Run) -> Vec<Problem> {
    let names = run.setup.inventory.all(&run.setup.files, sandtable_scenario::FileKind::Volume).into_iter();
    let warnings = names.flat_map(|name| sandtable_jobspec::volume_warnings(name, run.setup.text(name)));
    warnings.map(|it| Problem::new(&it.file, Finding::from_diagnostic(Code::FileWarning, &it))).collect()
}
