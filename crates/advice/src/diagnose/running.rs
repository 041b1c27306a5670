//! Services that should be running and are not, whatever led there.
//!
//! Placement and health findings name most causes. This one counts, so that nothing that they miss passes for well.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::job::Hook;
use sandtable_model::task_state::TaskPhase;
use sandtable_model::written::Path;
use sandtable_model::{CheckOutcome, JobId};
use sandtable_scenario::words::{count, duration, list};
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::causes::fault::{check_phrase, script};
use crate::ideas;
use crate::problem::Problem;
use crate::site::Site;

/// Whether it really runs: the servers hear of it, its machine has power, and no lasting task waits for a restart.
pub(crate) fn is_up(run: &Run, alloc: &Alloc) -> bool {
    let mut tasks = alloc.resources.tasks.iter().zip(alloc.tasks.iter());
    let is_waiting = tasks.any(|(grant, task)| {
        let is_lasting = grant.hook.is_none() || grant.is_sidecar && grant.hook != Some(Hook::Poststop);
        is_lasting && task.phase == TaskPhase::Pending
    });
    alloc.client == ClientStatus::Running
        && !alloc.is_stopped()
        && !is_waiting
        && run.cluster.machine_of(alloc.node).is_on
}

/// For a cluster that has settled. `explained` are the groups that have an error already.
pub fn of_job(run: &Run, id: JobId, explained: &BTreeSet<&str>) -> Vec<Problem> {
    let state = run.cluster.state();
    let Some(job) = state.job(id) else { return Vec::new() };
    if job.stop || job.is_parent() {
        return Vec::new();
    }
    let mut live: BTreeMap<&str, Vec<&Alloc>> = BTreeMap::new();
    for alloc in state.allocs_of(id).filter(|alloc| !alloc.is_terminal()) {
        live.entry(&alloc.group().name).or_default().push(alloc);
    }
    let ready = state.listings().len() - state.unready_count();
    let may_lack_nodes = job.kind.is_per_node()
        && !job.kind.is_batch()
        && job.task_groups.iter().any(|group| live.get(&*group.name).map_or(0, Vec::len) < ready);
    let placeable = if may_lack_nodes { run.cluster.would_place(id) } else { Vec::new() };
    let mut problems = Vec::new();
    for group in job.task_groups.iter().filter(|group| group.count > 0) {
        let site = Site { run, id, job, group };
        if explained.contains(&*site.name()) {
            continue;
        }
        let live = live.get(&*group.name).map_or(&[][..], Vec::as_slice);
        let mut problem = unknown(site, live);
        if !job.kind.is_batch() {
            problem = problem
                .or_else(|| if job.kind.is_per_node() { absent(site, &placeable) } else { short(site, live) })
                .or_else(|| failing_checks(site, live));
        }
        problems.extend(problem);
    }
    problems
}

/// Allocations on silent nodes that nothing stands in for. A system job has no other node to go to.
fn unknown(site: Site, live: &[&Alloc]) -> Option<Problem> {
    let unknown: Vec<&Alloc> =
        live.iter().copied().filter(|alloc| alloc.client == ClientStatus::Unknown && alloc.next.is_none()).collect();
    let first = *unknown.first()?;
    let others = live.iter().filter(|alloc| alloc.client != ClientStatus::Unknown).count();
    let wanted = if site.job.kind.is_per_node() { 1 } else { site.group.count as usize };
    if others >= wanted {
        return None;
    }
    let group = first.group();
    let disconnect = site.path().child("disconnect");
    let (why, path) = if group.prevent_reschedule_on_lost {
        ("prevent_reschedule_on_lost is set", site.path().child("prevent_reschedule_on_lost"))
    } else if group.disconnect.as_ref().is_some_and(|it| !it.replace) {
        ("the disconnect block says replace = false", disconnect.child("replace"))
    } else if site.job.kind.is_per_node() {
        ("no other node suits the job", disconnect.clone())
    } else if site.job.kind.is_batch() {
        ("batch work is replaced only once it is lost", disconnect.clone())
    } else if first.disruptions().found_no_replacement {
        ("its replacement found no node, and Nomad tries only once", disconnect.clone())
    } else if first.disruptions().followup_eval.is_none() && first.reschedule_time(first.failed_at()).is_some() {
        ("its node fell silent during a deployment", disconnect.clone())
    } else {
        ("the reschedule policy allows no replacement now", site.path().child("reschedule"))
    };
    let whereabouts = unknown.iter().map(|alloc| {
        let fault = if site.run.cluster.machine_of(alloc.node).is_on { "is cut off" } else { "has no power" };
        format!("{} on {}, which {fault}", alloc.name(), site.state().node(alloc.node).node.name)
    });
    let until = match (first.disruptions().disconnected_at, group.lost_after()) {
        (Some(since), Some(wait)) if !group.prevent_reschedule_on_lost => {
            format!("until lost_after ({}) ends, at {}", duration(wait), site.run.clock(since + wait))
        }
        _ => "for as long as the node is away".to_owned(),
    };
    let title = format!("{}: {} unknown and not replaced: {why}", site.name(), count(unknown.len(), "allocation"));
    let finding = Finding::new(Severity::Error, Code::NotRunning, title)
        .detail(format!("Unknown: {}.", list(whereabouts, 3)))
        .detail(format!("Nomad waits {until}."))
        .at(site.place(&path));
    Some(Problem { ideas: ideas::for_unknown(site, first), ..Problem::of_group(site, finding) })
}

/// Nodes that would take a system job, were it evaluated.
fn absent(site: Site, placeable: &[Alloc]) -> Option<Problem> {
    let is_empty_node = |placed: &&Alloc| {
        site.owns(placed) && !site.state().allocs_on(placed.node).any(|alloc| site.owns(alloc) && !alloc.is_terminal())
    };
    let nodes: Vec<&str> =
        placeable.iter().filter(is_empty_node).map(|alloc| &*site.state().node(alloc.node).node.name).collect();
    if nodes.is_empty() {
        return None;
    }
    let title = format!("{}: not running on {}, where it would fit", site.name(), list(&nodes, 3));
    let finding = Finding::new(Severity::Error, Code::NotRunning, title)
        .detail(format!("Nothing has made Nomad evaluate the job. `{}` does.", site.command("job eval")))
        .at(site.place(&Path::job().child("type")));
    Some(Problem { ideas: ideas::for_unevaluated(site), ..Problem::of_group(site, finding) })
}

fn short(site: Site, live: &[&Alloc]) -> Option<Problem> {
    let up = live.iter().filter(|alloc| is_up(site.run, alloc)).count();
    let deployment = site.state().latest_deployment(site.id).filter(|deployment| deployment.is_of(site.job));
    let is_rolling = deployment.is_some_and(|deployment| deployment.is_active());
    // A deployment that waits for an operator holds new allocations back, and has a note of its own.
    if up >= site.group.count as usize || is_rolling && up > 0 {
        return None;
    }
    // One that is restarting has a finding of its own, and one that is starting slowly may yet come up.
    let is_coming = live.len() >= site.group.count as usize;
    let (severity, code) =
        if is_coming { (Severity::Warning, Code::NotSettled) } else { (Severity::Error, Code::NotRunning) };
    let (why, ideas) = if is_coming {
        ("The others have not started when the run ends.".to_owned(), Vec::new())
    } else if let Some(deployment) = deployment.filter(|deployment| deployment.has_failed()) {
        let why = "Nothing more is placed once a deployment has failed, until a new version is registered.";
        (why.to_owned(), ideas::for_failed_deployment(site, deployment))
    } else {
        let why = format!("No evaluation is waiting to place the rest. `{}` tries now.", site.command("job eval"));
        (why, ideas::for_unevaluated(site))
    };
    let title = format!("{}: {up} of {} running", site.name(), site.group.count);
    let finding = Finding::new(severity, code, title).detail(why).at(site.place(&site.path().child("count")));
    Some(Problem { ideas, is_secondary: is_coming, ..Problem::of_group(site, finding) })
}

/// Health is judged once. An allocation whose checks go bad afterwards runs on, and serves nobody.
fn failing_checks(site: Site, live: &[&Alloc]) -> Option<Problem> {
    let cluster = &site.run.cluster;
    let workloads = &site.run.setup.layout.workloads;
    if workloads.iter().all(|(workload, _)| workload.checks != Some(CheckOutcome::Critical)) {
        return None;
    }
    let critical = |alloc: &Alloc| {
        cluster.check_statuses(alloc.id).into_iter().find(|status| status.outcome == Some(CheckOutcome::Critical))
    };
    let is_failing = |alloc: &&Alloc| is_up(site.run, alloc) && critical(alloc).is_some();
    let failing: Vec<&Alloc> = live.iter().copied().filter(is_failing).collect();
    let first = *failing.first()?;
    let check = check_phrase(&critical(first)?.name);
    let title = format!("{}: {} not serving: {check} fails", site.name(), count(failing.len(), "allocation"));
    let finding = Finding::new(Severity::Error, Code::Unhealthy, title)
        .detail("Nomad judges health once. After that, only check_restart acts on a failing check.")
        .details(script(site, first, None))
        .at(site.services().next().and_then(|(path, _)| site.place(&path)));
    Some(Problem::of_group(site, finding))
}
