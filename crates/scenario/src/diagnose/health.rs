//! Why copies that were placed are not well: failed tasks, unhealthy allocations and deployments that do not end.

use std::collections::BTreeMap;

use sandtable_model::SimTime;
use sandtable_model::alloc::{Alloc, ClientStatus, HealthCause};
use sandtable_model::deployment::{Deployment, DeploymentStatus, GroupRollout, Progress, Revert};
use sandtable_model::job::{Hook, Task};
use sandtable_model::task_state::{EventKind, TaskPhase, TaskState};

use super::lack::intended_deployment;
use super::task::{Fault, check_phrase, failing_task, script};
use super::{Problem, Site};
use crate::fix::ideas;
use crate::words::{count, duration, list};
use crate::{Code, Finding, Session, Severity};

pub(super) fn problems(session: &Session) -> Vec<Problem> {
    let state = session.cluster.state();
    let mut problems = Vec::new();
    for (entry, job) in state.jobs().filter(|(_, job)| !job.stop) {
        let deployment = intended_deployment(state, entry.id);
        let rolled_out = deployment.and_then(|it| entry.version(it.job_version)).unwrap_or(job);
        let mut troubled: BTreeMap<u32, Vec<&Alloc>> = BTreeMap::new();
        for alloc in state.allocs_of(entry.id).filter(|alloc| is_unhealthy(alloc) || failing_task(alloc).is_some()) {
            troubled.entry(alloc.slot).or_default().push(alloc);
        }
        for group in &rolled_out.task_groups {
            let site = Site { session, id: entry.id, job: rolled_out, group };
            let allocs = troubled.remove(&site.slot()).unwrap_or_default();
            let rollout = deployment.and_then(|deployment| Some((deployment, deployment.group(site.slot())?)));
            problems.extend(
                rollout.and_then(|rollout| of_rollout(site, rollout, &allocs)).or_else(|| of_tasks(site, &allocs)),
            );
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
pub(crate) fn reason(alloc: &Alloc) -> Option<(String, Option<&str>)> {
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

/// The fewest copies that were serving at any moment of a deployment.
pub(crate) fn fewest_serving(session: &Session, deployment: &Deployment, slot: u32) -> u32 {
    let samples = session.cluster.availability(deployment.job, slot);
    let end = deployment.history.last().filter(|_| !deployment.is_active()).map_or(SimTime::NEVER, |(at, _)| *at);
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
        _ => format!("{} unhealthy", count(unhealthy.len(), "copy")),
    };
    let code = if has_failed_task { Code::TaskFailed } else { Code::Unhealthy };
    let verdict = |alloc: &&Alloc| {
        let at = alloc.health.as_ref().map(|health| site.session.clock(health.at)).unwrap_or_default();
        format!("{} on {} at {at}", alloc.name(), site.state().node(alloc.node).node.name)
    };
    let is_late = !has_failed_task && !matches!(first.health.as_ref()?.cause, HealthCause::TaskEnded { .. });
    let path = match task {
        Some(task) if !is_late => site.task_path(task),
        _ => site.update_path("healthy_deadline"),
    };
    let is_stuck = first.client == ClientStatus::Running && !first.is_stopped() && !has_failed_task;
    let stuck = "A verdict is final: the copy stays unhealthy however well it runs, and Nomad does not replace it.";
    let finding = Finding::new(severity, code, format!("{}: {outcome}: {why}", site.name()))
        .detail(format!("Unhealthy: {}.", list(unhealthy.iter().map(verdict), 3)))
        .details(fault.as_ref().and_then(|(task, fault)| fault.rule(task)))
        .details(is_stuck.then(|| stuck.to_owned()))
        .details(serving(site, deployment))
        .details(way_back(site, deployment))
        .details(script(site, first, task).filter(|_| is_late || has_failed_task))
        .nomad_says(&nomad_words(first, Some(deployment)))
        .at(site.place(&path));
    let mut problem = Problem::of_group(site, finding);
    problem.since = first.health.as_ref()?.at;
    problem.ideas = match fault {
        Some((task, fault)) => ideas::for_failed_task(site, task, &fault),
        None if is_late => ideas::for_healthy_deadline(site, first),
        None => Vec::new(),
    };
    Some(problem)
}

fn serving(site: Site, deployment: &Deployment) -> Option<String> {
    let fewest = fewest_serving(site.session, deployment, site.slot());
    (deployment.job_version > 0).then(|| format!("The fewest copies serving during the deployment: {fewest}."))
}

/// A failed deployment leaves the job as it stands.
fn way_back(site: Site, deployment: &Deployment) -> Option<String> {
    let is_stranded =
        deployment.status() == DeploymentStatus::Failed && !matches!(deployment.revert, Some(Revert::To(_)));
    let mut versions = site.state().job_entry(site.id).versions.iter();
    match versions.find(|job| job.stable && job.version < deployment.job_version) {
        _ if !is_stranded => None,
        Some(stable) => Some(format!(
            "Nothing is rolled back without auto_revert = true. By hand: `nomad job revert {}{} {}`.",
            site.namespace_flag(),
            site.job.id,
            stable.version
        )),
        None => {
            site.group.update.as_ref()?.auto_revert.then(|| "auto_revert has no stable version to go back to.".into())
        }
    }
}

fn nomad_words(alloc: &Alloc, deployment: Option<&Deployment>) -> String {
    let events = alloc.tasks.iter().flat_map(|task| &task.events);
    let mut lines: Vec<String> = Vec::new();
    for event in events.filter(|event| matches!(event.kind, EventKind::Unhealthy(_) | EventKind::NotRestarting(_))) {
        let line = format!("{}: {}", event.kind.name(), event.kind.message());
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.extend(deployment.filter(|it| it.status() == DeploymentStatus::Failed).map(Deployment::description));
    lines.join("\n")
}

/// A deployment that has no unhealthy copy to blame.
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
            if site.session.has_waited_in_vain =>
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

/// Failures outside any deployment: of batch work, or of a service once it has been judged healthy.
fn of_tasks(site: Site, troubled: &[&Alloc]) -> Option<Problem> {
    let is_current = |alloc: &&Alloc| alloc.job.version == site.job.version || !alloc.is_terminal();
    let failing: Vec<&Alloc> =
        troubled.iter().copied().filter(is_current).filter(|it| failing_task(it).is_some()).collect();
    let is_down = |alloc: &&&Alloc| {
        let is_waiting = failing_task(alloc).is_some_and(|(_, state)| state.phase == TaskPhase::Pending);
        !alloc.is_stopped() && alloc.next.is_none() && (alloc.client == ClientStatus::Failed || is_waiting)
    };
    let down = failing.iter().filter(is_down).count();
    let alloc = *failing.iter().rfind(is_down).or(failing.last())?;
    let (name, state) = failing_task(alloc)?;
    let (task, fault) = (site.group.task(name), Fault::of(state));
    let (severity, outcome) = match down {
        0 => (Severity::Warning, format!("{} had to be restarted or replaced", count(failing.len(), "copy"))),
        _ => (Severity::Error, format!("{} down", count(down, "copy"))),
    };
    let next = match alloc.fate().followup_eval.and_then(|id| site.state().evals().get(id)?.wait_until) {
        _ if down == 0 || alloc.client != ClientStatus::Failed => None,
        Some(due) if due > site.state().now() => Some(format!("A replacement is due at {}.", site.session.clock(due))),
        _ if alloc.fate().found_no_replacement => None,
        _ => Some("Nomad will not replace it: no reschedule attempt is left.".to_owned()),
    };
    let finding =
        Finding::new(severity, Code::TaskFailed, format!("{}: {outcome}: {}", site.name(), fault.clause(name)))
            .detail(format!(
                "{} on {}, after {}.",
                alloc.name(),
                site.state().node(alloc.node).node.name,
                count(state.restarts, "restart")
            ))
            .details(task.and_then(|task| fault.rule(task)))
            .details(next)
            .details(script(site, alloc, Some(name)))
            .nomad_says(&nomad_words(alloc, None))
            .at(site.place(&site.task_path(name)));
    let mut problem = Problem::of_group(site, finding);
    problem.since = state.started_at.unwrap_or(problem.since);
    problem.ideas = task.map(|task| ideas::for_failed_task(site, task, &fault)).unwrap_or_default();
    Some(problem)
}
