//! Updates of system jobs that take the job off its nodes, or never reach them, while Nomad reports nothing amiss.

use std::collections::BTreeMap;

use sandtable_model::NodeId;
use sandtable_model::alloc::{Alloc, StopReason};
use sandtable_model::deployment::{Deployment, DeploymentStatus};
use sandtable_model::eval::EvalStatus;
use sandtable_model::job::JobType;
use sandtable_scenario::words::list;
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::problem::Problem;
use crate::site::Site;

/// For a cluster that has settled.
pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let is_updated = |site: &Site| site.job.kind == JobType::System && site.job.version > 0 && !site.job.stop;
    let mut problems = Vec::new();
    for site in Site::all(run).filter(is_updated).filter(|site| site.group.count > 0) {
        let allocs = site.state().allocs_of(site.id).filter(|alloc| site.owns(alloc));
        let latest: BTreeMap<NodeId, &Alloc> = allocs.map(|alloc| (alloc.node, alloc)).collect();
        let latest: Vec<&Alloc> = latest.into_values().collect();
        let deployment = site.state().latest_deployment(site.id);
        problems.extend(stopped(site, &latest, deployment));
        problems.extend(deployment.and_then(|deployment| left_behind(site, &latest, deployment)));
    }
    problems
}

fn nodes_of(site: Site, allocs: &[&Alloc]) -> String {
    list(allocs.iter().map(|alloc| &site.state().node(alloc.node).node.name), 3)
}

/// A node that the new version rules out on purpose is no loss, as long as the job runs somewhere.
fn stopped(site: Site, latest: &[&Alloc], deployment: Option<&Deployment>) -> Option<Problem> {
    let is_stopped =
        |alloc: &&Alloc| alloc.stop_reason == StopReason::Updating && site.state().node(alloc.node).is_ready();
    let stopped: Vec<&Alloc> = latest.iter().copied().filter(is_stopped).collect();
    let runs_nowhere = latest.iter().all(|alloc| alloc.is_terminal());
    let mut blocked = site.state().evals_of(site.id).filter(|eval| eval.status == EvalStatus::Blocked);
    let lacks_room = blocked.any(|eval| eval.failures.iter().any(|failure| failure.group == site.group.name));
    if stopped.is_empty() || !runs_nowhere && !lacks_room {
        return None;
    }
    let place = if runs_nowhere { "every node".to_owned() } else { nodes_of(site, &stopped) };
    let title = format!("{}: the update stopped the old version on {place}, and placed nothing instead", site.name());
    let mut finding = Finding::new(Severity::Error, Code::UpdateStoppedJob, title)
        .detail(
            "Nomad stops a system allocation before it knows whether the new one fits. Canaries do not prevent that.",
        )
        .at(site.place(&site.path()));
    if let Some(deployment) = deployment.filter(|it| it.is_of(site.job) && it.status() == DeploymentStatus::Successful)
    {
        finding = finding
            .detail("It calls the deployment successful and the version stable, so auto_revert does nothing.")
            .nomad_says(&deployment.description());
    }
    Some(Problem::of_group(site, finding))
}

/// Nodes that keep an older version, with nothing under way that would update them.
fn left_behind(site: Site, latest: &[&Alloc], deployment: &Deployment) -> Option<Problem> {
    let is_old = |alloc: &&Alloc| !alloc.is_terminal() && alloc.job.version < site.job.version;
    let old: Vec<&Alloc> = latest.iter().copied().filter(is_old).collect();
    let rollout = deployment.group(site.slot())?;
    let why = match deployment.status() {
        _ if old.is_empty() => return None,
        DeploymentStatus::Failed | DeploymentStatus::Cancelled if !deployment.is_of(site.job) => format!(
            "While its latest deployment is {}, a system job gets no new one. So nothing paces or promotes this version.",
            deployment.status()
        ),
        DeploymentStatus::Running if rollout.placed == 0 => {
            "No node has taken the new version, so the deployment has no deadline and runs for ever.".to_owned()
        }
        DeploymentStatus::Running if old.iter().all(|alloc| !site.state().node(alloc.node).is_ready()) => {
            "An allocation on a draining or disconnected node is not updated, and the deployment waits for it."
                .to_owned()
        }
        _ => return None,
    };
    let title = format!("{}: version {} does not reach {}", site.name(), site.job.version, nodes_of(site, &old));
    let finding = Finding::new(Severity::Error, Code::UpdateStuck, title).detail(why).at(site.place(&site.path()));
    Some(Problem::of_group(site, finding))
}
