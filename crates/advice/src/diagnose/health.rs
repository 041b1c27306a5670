//! Why allocations that were placed are not well: failed tasks, unhealthy allocations and deployments that do not end.

use std::collections::BTreeMap;

use sandtable_model::alloc::{Alloc, ClientStatus, HealthCause};
use sandtable_model::deployment::{Deployment, DeploymentStatus, GroupRollout, Progress, Revert};
use sandtable_model::job::{Hook, Task};
use sandtable_model::task_state::TaskState;
use sandtable_model::{JobId, SimTime};
use sandtable_scenario::words::{count, duration, list};
use sandtable_scenario::{Code, Finding, Run, Severity};

use super::failures;
use super::failures::{nomad_words, prospect};
use crate::causes::fault::{Fault, check_phrase, failing_task, script};
use crate::causes::lack::intended_deployment;
use crate::ideas;
use crate::problem::Problem;
use crate::site::Site;

pub fn of_job(run: &Run, id: JobId) -> Vec<Problem> {
    let (state, collected) = (run.cluster.state(), run.cluster.collected(id));
    let entry = state.job_entry(id);
    // A batch job is itself collected some hours after it has ended.
    let last_version = || collected.iter().map(|alloc| &alloc.job).max_by_key(|job| job.version);
    let Some(job) = entry.job().or_else(last_version).filter(|job| !job.stop) else { return Vec::new() };
    let deployment = intended_deployment(state, id);
    let rolled_out = deployment.and_then(|it| entry.version(it.job_version)).unwrap_or(job);
    let mut troubled: BTreeMap<&str, Vec<&Alloc>> = BTreeMap::new();
    for alloc in collected.iter().copied().chain(state.allocs_of(id)) {
        if is_unhealthy(alloc) || failing_task(alloc).is_some() {
            troubled.entry(&alloc.group().name).or_default().push(alloc);
        }
    }
    let mut problems = Vec::new();
    for group in &rolled_out.task_groups {
        let site = Site { run, id, job: rolled_out, group };
        let allocs = troubled.remove(&*group.name).unwrap_or_default();
        let rollout = deployment.and_then(|deployment| Some((deployment, deployment.group(site.slot())?)));
        match (rollout.and_then(|rollout| of_rollout(site, rollout, &allocs)), failures::problem(site, &allocs)) {
            (Some(of_rollout), Some(of_tasks)) if of_rollout.finding.severity > of_tasks.finding.severity => {
                problems.extend([of_tasks, of_rollout]);
            }
            (of_rollout, of_tasks) => problems.extend(of_rollout.or(of_tasks)),
        }
    }
    problems
}

fn is_unhealthy(alloc: &Alloc) -> bool {
    alloc.health.as_ref().is_some_and(|health| !health.is_healthy && health.cause != HealthCause::Stopped)
}

fn task_at(alloc: &Alloc, position: u32) -> Option<(&Task, &TaskState)> {
    let (name, state) = alloc.task_states().nth(position as usize)?;
    Some((alloc.group().task(name)?, state))
}

/// Which task, check or timer decided an allocation's health, and that task's name.
pub fn reason(alloc: &Alloc) -> Option<(String, Option<&str>)> {
    let (health, group) = (alloc.health.as_ref()?, alloc.group());
    let timers = match alloc.deployment {
        Some(_) => group.update.as_ref().map(|it| (it.min_healthy_time, it.healthy_deadline)),
        None => group.migrate.as_ref().map(|it| (it.min_healthy_time, it.healthy_deadline)),
    };
    let (least, deadline) = timers.map_or_else(Default::default, |(least, most)| (duration(least), duration(most)));
    let (task, state) = match health.cause {
        HealthCause::TasksRan { task }
        | HealthCause::TaskFailed { task }
        | HealthCause::TaskEnded { task }
        | HealthCause::TaskNotReady { task } => task_at(alloc, task)?,
        HealthCause::ChecksPassed => return Some((format!("its checks passed for min_healthy_time ({least})"), None)),
        HealthCause::Stopped => return Some(("it was stopped before its health was decided".into(), None)),
        HealthCause::Given => return Some(("its health was set by hand".into(), None)),
        HealthCause::CheckNotPassing { ref check } => {
            return Some((
                format!("{} had not passed for {least} by healthy_deadline ({deadline})", check_phrase(check)),
                None,
            ));
        }
    };
    let name = &task.name;
    let was_running = |(other, state): &(&str, &TaskState)| {
        let is_setup = group.task(other).is_some_and(|it| it.hook() == Some(Hook::Prestart) && !it.is_sidecar());
        is_setup && state.finished_at.is_none_or(|end| end > health.at)
    };
    let text = match (&health.cause, alloc.task_states().find(was_running)) {
        (HealthCause::TasksRan { .. }, _) => format!("every task ran for min_healthy_time ({least}), {name:?} last"),
        (HealthCause::TaskEnded { .. }, _) if task.hook() == Some(Hook::Poststart) && !task.is_sidecar() => {
            format!("the poststart task {name:?} succeeded, and its end was taken for a failure")
        }
        (HealthCause::TaskEnded { .. }, _) => format!("task {name:?} ended"),
        _ if state.failed || state.restarts > 0 => Fault::of(state).clause(name),
        (_, Some((setup, _))) => {
            return Some((format!("the prestart task {setup:?} outlasted healthy_deadline ({deadline})"), Some(setup)));
        }
        _ => format!("task {name:?} had not run for {least} by healthy_deadline ({deadline})"),
    };
    Some((text, Some(name)))
}

/// The fewest allocations that were serving at any moment of a deployment.
pub fn fewest_serving(run: &Run, deployment: &Deployment, slot: u32) -> u32 {
    let samples = run.cluster.availability(deployment.job, slot);
    let end = deployment.ended_at().unwrap_or(SimTime::NEVER);
    let first = samples.partition_point(|sample| sample.at <= deployment.stamp.create_time);
    let before = first.checked_sub(1).map_or(0, |index| samples[index].serving);
    samples[first..].iter().take_while(|sample| sample.at <= end).map(|sample| sample.serving).fold(before, u32::min)
}

fn of_rollout(site: Site, (deployment, rollout): (&Deployment, &GroupRollout), troubled: &[&Alloc]) -> Option<Problem> {
    let unhealthy =
        troubled.iter().copied().filter(|alloc| alloc.deployment == Some(deployment.id) && is_unhealthy(alloc));
    let unhealthy: Vec<&Alloc> = unhealthy.collect();
    let Some(&first) = unhealthy.first() else { return of_stalled(site, deployment, rollout) };
    let (why, task) = reason(first)?;
    let fault = failing_task(first).and_then(|(name, state)| Some((site.group.task(name)?, Fault::of(state))));
    let has_failed_task = fault.is_some();
    let severity =
        if deployment.status() == DeploymentStatus::Successful { Severity::Warning } else { Severity::Error };
    let outcome = match (deployment.status(), deployment.revert) {
        (_, Some(Revert::To(_))) => format!("version {} was rolled back", deployment.job_version),
        (DeploymentStatus::Failed, _) => "the deployment failed".to_owned(),
        _ => format!("{} unhealthy", count(unhealthy.len(), "allocation")),
    };
    let code = if has_failed_task { Code::TaskFailed } else { Code::Unhealthy };
    let verdict = |alloc: &&Alloc| {
        let at = alloc.health.as_ref().map(|health| site.run.clock(health.at)).unwrap_or_default();
        format!("{} on {} at {at}", alloc.name(), site.state().node(alloc.node).node.name)
    };
    let is_late = !has_failed_task && !matches!(first.health.as_ref()?.cause, HealthCause::TaskEnded { .. });
    let path = match task {
        Some(task) if !is_late => site.task_path(task),
        _ => site.update_path("healthy_deadline"),
    };
    let is_stuck = first.client == ClientStatus::Running && !first.is_stopped() && !has_failed_task;
    let stuck =
        "A verdict is final: the allocation stays unhealthy however well it runs, and Nomad does not replace it.";
    let finding = Finding::new(severity, code, format!("{}: {outcome}: {why}", site.name()))
        .detail(format!("Unhealthy: {}.", list(unhealthy.iter().map(verdict), 3)))
        .details(fault.as_ref().and_then(|(task, fault)| fault.rule(task)))
        .details(is_stuck.then(|| stuck.to_owned()))
        .details(unhealthy.iter().rev().find_map(|alloc| prospect(site, alloc)))
        .details(serving(site, deployment))
        .details(way_back(site, deployment))
        .details(if is_late || has_failed_task { script(site, first, task) } else { None })
        .nomad_says(&nomad_words(first, Some(deployment)))
        .at(site.place(&path));
    let mut problem = Problem::of_group(site, finding);
    problem.since = first.health.as_ref()?.at;
    problem.ideas = match fault {
        Some((task, fault)) => ideas::for_failed_task(site, task, &fault),
        None if is_late => ideas::for_healthy_deadline(site, first),
        None => Vec::new(),
    };
    super::start::trace(&mut problem, site, first);
    if deployment.has_failed() && deployment.revert.is_none() {
        problem.ideas.extend(ideas::for_failed_deployment(site, deployment));
    }
    Some(problem)
}

fn serving(site: Site, deployment: &Deployment) -> Option<String> {
    let fewest = fewest_serving(site.run, deployment, site.slot());
    (deployment.job_version > 0).then(|| format!("The fewest allocations serving during the deployment: {fewest}."))
}

/// A failed deployment leaves the job as it stands.
fn way_back(site: Site, deployment: &Deployment) -> Option<String> {
    let is_stranded = deployment.has_failed() && !matches!(deployment.revert, Some(Revert::To(_)));
    match site.stable_before(deployment) {
        _ if !is_stranded => None,
        Some(stable) => Some(format!(
            "Nothing is rolled back without auto_revert = true. By hand: `{} {stable}`.",
            site.command("job revert")
        )),
        None => {
            site.group.update.as_ref()?.auto_revert.then(|| "auto_revert has no stable version to go back to.".into())
        }
    }
}

/// A deployment that has no unhealthy allocation to blame.
fn of_stalled(site: Site, deployment: &Deployment, rollout: &GroupRollout) -> Option<Problem> {
    let healthy = format!("{} of {} healthy", rollout.healthy, rollout.desired_total);
    let deadline = duration(rollout.progress_deadline);
    let is_manual = site.group.update.as_ref().is_some_and(|update| update.health_check == "manual");
    let has_healthy_canaries = rollout.awaits_promotion() && rollout.healthy >= rollout.desired_canaries;
    let (severity, code, what, setting) = match deployment.progress {
        _ if rollout.is_complete() => return None,
        Progress::DeadlinePassed if !has_healthy_canaries => {
            let why = if is_manual { "; with health_check = \"manual\", someone must report health" } else { "" };
            let what = format!("the deployment failed: no progress for {deadline}, with {healthy}{why}");
            (Severity::Error, Code::DeploymentFailed, what, "progress_deadline")
        }
        Progress::FailedByOperator => {
            (Severity::Warning, Code::DeploymentFailed, "the deployment was failed by hand".into(), "canary")
        }
        Progress::AwaitingPromotion if has_healthy_canaries => {
            let what = format!("the canaries are healthy, and wait for `nomad job promote {}`", site.job.id);
            (Severity::Note, Code::DeploymentWaiting, what, "canary")
        }
        Progress::Paused => {
            (Severity::Note, Code::DeploymentWaiting, format!("the deployment is paused, with {healthy}"), "canary")
        }
        Progress::Running | Progress::AwaitingAutoPromotion | Progress::AwaitingPromotion
            if site.run.has_waited_in_vain =>
        {
            let what = format!("the deployment is still running after an hour, with {healthy}");
            (Severity::Warning, Code::NotSettled, what, "max_parallel")
        }
        _ => return None,
    };
    let finding = Finding::new(severity, code, format!("{}: {what}", site.name())).details(serving(site, deployment));
    let finding = finding.nomad_says(&deployment.description()).at(site.place(&site.update_path(setting)));
    let mut problem = Problem::of_group(site, finding);
    problem.is_routine = deployment.is_active();
    problem.is_secondary = true;
    if deployment.progress == Progress::DeadlinePassed {
        problem.ideas = ideas::for_stalled_deployment(site, rollout.progress_deadline);
    }
    Some(problem)
}
