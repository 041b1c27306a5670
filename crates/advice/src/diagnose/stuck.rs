//! Updates and drains that wait for something that will not come, or change less than they seem to.

use std::collections::BTreeSet;

use sandtable_model::alloc::Alloc;
use sandtable_model::deployment::Progress;
use sandtable_model::job::JobType;
use sandtable_model::state::NodeEntry;
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::causes::lack::intended_deployment;
use crate::problem::Problem;
use crate::site::Site;

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let mut problems = refused_claims(run);
    for site in Site::all(run).filter(|site| !site.job.stop && site.job.version > 0) {
        problems.extend(never_promoted(site));
        problems.extend(not_taken_up(site));
    }
    problems
}

/// One finding for each group with an allocation whose CSI volume another keeps, or kept until the deployment failed.
fn refused_claims(run: &Run) -> Vec<Problem> {
    let (state, mut told, mut problems) = (run.cluster.state(), BTreeSet::new(), Vec::new());
    for (alloc, conflict) in run.cluster.refused_claims() {
        let Some(holder) = state.allocs().get(conflict.holder) else { continue };
        let deployment = intended_deployment(state, alloc.job_id);
        let has_failed_it = deployment.is_some_and(|it| it.has_failed() && alloc.deployment == Some(it.id));
        let is_waiting = !alloc.is_terminal() && !holder.is_terminal();
        let Some(site) = Site::of(run, alloc.job_id, &alloc.group().name) else { continue };
        if !(is_waiting || has_failed_it) || !told.insert(site.name()) {
            continue;
        }
        let who = if alloc.canary { "a canary".to_owned() } else { alloc.name() };
        let title = format!("{}: {who} never starts: the CSI volume {:?} is in use", site.name(), conflict.volume);
        let node = &state.node(holder.node).node.name;
        let finding = Finding::new(Severity::Error, Code::VolumeClaimed, title)
            .detail(format!("{} on {node} holds it as {}.", holder.name(), conflict.access_mode))
            .detail("The scheduler places the allocation, and its client is then refused the volume. It stays pending.")
            .at(site.place(&site.path().labelled("volume", &conflict.request)));
        problems.push(Problem::of_group(site, finding));
    }
    problems
}

/// For a cluster that has settled: drains that have nothing left to move, and no deadline to end them.
pub(super) fn drains(run: &Run) -> Vec<Problem> {
    let state = run.cluster.state();
    let is_waited_for = |alloc: &Alloc| alloc.job.kind != JobType::System && !alloc.is_finished();
    let emptied = state.nodes().filter(|entry| entry.drain.is_some() && !state.allocs_on(entry.id).any(is_waited_for));
    let problem = |entry: &NodeEntry| {
        let name = &entry.node.name;
        let title = format!("the drain of {name} does not end, although nothing is left to move");
        let finding = Finding::new(Severity::Warning, Code::NotSettled, title).detail(
            "Nomad misses the end of an allocation that was stopping already, is purged, or is sysbatch work. \
             Starting the drain again ends it.",
        );
        Problem::new(name, finding)
    };
    emptied.map(problem).collect()
}

fn never_promoted(site: Site) -> Option<Problem> {
    let deployment = site.state().latest_deployment(site.id)?;
    let rollout = deployment.group(site.slot())?;
    let canaries = rollout.placed_canaries.iter().filter_map(|&id| site.state().allocs().get(id));
    let healthy = canaries.filter(|alloc| alloc.is_healthy() == Some(true)).count();
    let wanted = rollout.desired_canaries as usize;
    if deployment.progress != Progress::AwaitingAutoPromotion || !rollout.awaits_promotion() || healthy <= wanted {
        return None;
    }
    let title = format!("{}: auto_promote never promotes: {healthy} canaries were healthy, not {wanted}", site.name());
    let finding = Finding::new(Severity::Error, Code::UpdateStuck, title)
        .detail("Nomad wants that exact number, and counts a healthy canary that has been replaced.")
        .detail(format!("`{}` promotes by hand.", site.command("job promote")))
        .nomad_says(&deployment.description())
        .at(site.place(&site.update_path("auto_promote")));
    Some(Problem::of_group(site, finding))
}

/// A change of `restart` or `leader` is made in place, and does not reach the tasks.
fn not_taken_up(site: Site) -> Option<Problem> {
    let is_updated = |alloc: &&Alloc| site.owns(alloc) && !alloc.is_terminal() && alloc.job.version == site.job.version;
    let mut allocs = site.state().allocs_of(site.id).filter(is_updated);
    let task = allocs.find_map(|alloc| site.run.cluster.task_with_stale_settings(alloc.id))?;
    let title = format!("{}: task {task:?} still has its old restart and leader settings", site.name());
    let finding = Finding::new(Severity::Warning, Code::UpdateNotApplied, title)
        .detail("The update was made in place, and a client keeps those settings as the allocation began with them.")
        .detail("They apply once the allocation is replaced, as by `nomad alloc stop`.")
        .at(site.place(&site.task_path(task)));
    Some(Problem::of_group(site, finding))
}
