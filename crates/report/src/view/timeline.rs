//! Deployments over time.

use std::collections::BTreeMap;

use sandtable_advice::diagnose::health::{fewest_serving, reason};
use sandtable_model::alloc::{Alloc, StopReason};
use sandtable_model::deployment::{Deployment, GroupRollout, Progress, Revert};
use sandtable_model::task_state::{EventKind, TaskState};
use sandtable_model::{AllocId, DeploymentId, SimTime};
use sandtable_scenario::Run;

use super::{Lane, Mark, Rollout, TaskLane, TaskRun, Timeline};

/// Oldest first. An allocation that was updated in place appears in the last deployment that it joined. One that
/// moved, as in a drain, is followed there by its replacement.
pub fn timelines(run: &Run) -> Vec<Timeline> {
    let state = run.cluster.state();
    let mut lanes = lanes(run);
    let timeline = |deployment: &Deployment| {
        let entry = state.job_entry(deployment.job);
        let rollout = |group: &GroupRollout| Rollout {
            group: group.name.clone(),
            desired: group.desired_total,
            placed: group.placed,
            healthy: group.healthy,
            unhealthy: group.unhealthy,
            canaries: group.desired_canaries,
            promoted: group.is_promoted(),
            fewest_serving: fewest_serving(run, deployment, group.slot),
        };
        Timeline {
            namespace: entry.namespace.clone(),
            job: entry.name.clone(),
            version: deployment.job_version,
            status: deployment.status().to_string(),
            description: deployment.description(),
            start_ms: run.millis(deployment.stamp.create_time),
            end_ms: deployment.ended_at().map(|at| run.millis(at)),
            marks: deployment_marks(run, deployment),
            groups: deployment.groups.iter().map(rollout).collect(),
            lanes: lanes.remove(&deployment.id).unwrap_or_default(),
        }
    };
    state.deployments().iter().map(|it| &**it).map(timeline).collect()
}

fn lanes(run: &Run) -> BTreeMap<DeploymentId, Vec<Lane>> {
    let state = run.cluster.state();
    // For each allocation, the deployment that shows it and the first allocation of its line there.
    let mut homes: BTreeMap<AllocId, (&Deployment, AllocId)> = BTreeMap::new();
    let mut replacements: BTreeMap<AllocId, &Alloc> = BTreeMap::new();
    let mut shown = Vec::new();
    for alloc in state.allocs().iter() {
        let own = alloc.deployment.and_then(|id| state.deployments().get(id)).map(|it| (&**it, alloc.id));
        let inherited = alloc
            .previous
            .and_then(|id| homes.get(&id).copied())
            .filter(|(deployment, _)| alloc.deployment.map_or(deployment.is_of(&alloc.job), |id| id == deployment.id));
        if let Some(previous) = alloc.previous
            && inherited.is_some()
        {
            replacements.insert(previous, alloc);
        }
        if let Some((deployment, first)) = inherited.or(own) {
            homes.insert(alloc.id, (deployment, first));
            shown.push((first, alloc, deployment));
        }
    }
    shown.sort_by_key(|(first, ..)| *first);
    let mut lanes: BTreeMap<DeploymentId, Vec<Lane>> = BTreeMap::new();
    for (_, alloc, deployment) in shown {
        let mut lane = lane(run, alloc, deployment);
        lane.marks.extend(departure(run, alloc, replacements.get(&alloc.id).copied()));
        lanes.entry(deployment.id).or_default().push(lane);
    }
    lanes
}

/// That an allocation was replaced, or that it had to leave its node and has not been.
fn departure(run: &Run, alloc: &Alloc, replacement: Option<&Alloc>) -> Option<Mark> {
    let why = alloc.desired_description(run.cluster.state());
    let why = if why.is_empty() { String::new() } else { format!(" ({why})") };
    let node = run.machine_name(alloc.node);
    if let Some(next) = replacement {
        let text = format!("replaced on {}, after {node}{why}", run.machine_name(next.node));
        return Some(mark(run, next.stamp.create_time, "replaced", text));
    }
    let had_to_leave = matches!(
        alloc.stop_reason,
        StopReason::Migrating | StopReason::NodeTainted | StopReason::Lost | StopReason::Preempted
    );
    had_to_leave.then(|| mark(run, alloc.stamp.modify_time, "stopped", format!("gone from {node}{why}")))
}

fn mark(run: &Run, at: SimTime, kind: &str, text: impl Into<String>) -> Mark {
    Mark { time_ms: run.millis(at), kind: kind.to_owned(), text: text.into() }
}

fn deployment_marks(run: &Run, deployment: &Deployment) -> Vec<Mark> {
    let mut marks = Vec::new();
    let mut was_paused = false;
    for &(at, progress) in &deployment.history {
        let kind = match progress {
            Progress::Paused => Some("paused"),
            Progress::Successful => Some("successful"),
            Progress::JobStopped | Progress::Superseded => Some("cancelled"),
            Progress::Unhealthy | Progress::DeadlinePassed | Progress::FailedByOperator => Some("failed"),
            _ => was_paused.then_some("resumed"),
        };
        was_paused = progress == Progress::Paused;
        marks.extend(kind.map(|kind| mark(run, at, kind, progress.as_str())));
        if let (Some("failed"), Some(Revert::To(version))) = (kind, deployment.revert) {
            marks.push(mark(run, at, "reverted", format!("Rolling back to job version {version}")));
        }
    }
    for group in &deployment.groups {
        let promoted = if group.desired_canaries > 0 { group.promoted_at } else { None };
        marks.extend(
            promoted.map(|at| mark(run, at, "promoted", format!("The canaries of {} are promoted", group.name))),
        );
        let is_pending = deployment.progress == Progress::DeadlinePassed && !group.is_complete();
        let deadline = if is_pending { group.require_progress_by } else { None };
        marks.extend(
            deadline.map(|at| {
                mark(run, at, "deadline", format!("The progress_deadline of group {} has passed", group.name))
            }),
        );
    }
    marks.sort_by_key(|mark| (mark.time_ms, mark.kind != "deadline"));
    marks
}

fn lane(run: &Run, alloc: &Alloc, deployment: &Deployment) -> Lane {
    let verdict =
        alloc.health.as_ref().zip(reason(alloc)).map(|(health, (why, _))| {
            mark(run, health.at, if health.is_healthy { "healthy" } else { "unhealthy" }, why)
        });
    let deadline = if alloc.missed_healthy_deadline() { verdict.as_ref() } else { None };
    let deadline =
        deadline.map(|mark| Mark { kind: "deadline".to_owned(), text: "healthy_deadline".to_owned(), ..*mark });
    let ended = alloc.tasks.iter().filter_map(|task| task.finished_at).max().unwrap_or(alloc.stamp.modify_time);
    let end = alloc.is_finished().then_some(ended);
    Lane {
        allocation: run.cluster.state().uuid(alloc.id).to_string(),
        name: alloc.name(),
        node: run.machine_name(alloc.node),
        canary: deployment.group(alloc.slot).is_some_and(|group| group.placed_canaries.contains(&alloc.id)),
        start_ms: run.millis(alloc.stamp.create_time),
        end_ms: end.map(|at| run.millis(at)),
        marks: deadline.into_iter().chain(verdict).collect(),
        tasks: alloc
            .task_states()
            .map(|(name, task)| TaskLane { name: name.to_owned(), runs: runs(run, task, end) })
            .collect(),
    }
}

/// As far back as the ten events that Nomad keeps. `end` closes the run of a task on a lost node.
fn runs(run: &Run, task: &TaskState, end: Option<SimTime>) -> Vec<TaskRun> {
    let mut runs: Vec<TaskRun> = Vec::new();
    let mut is_being_killed = false;
    for event in &task.events {
        match (&event.kind, runs.last_mut()) {
            (EventKind::Started, _) => {
                runs.push(TaskRun { start_ms: run.millis(event.at), end_ms: None, failed: false })
            }
            (EventKind::Killing(_), _) => is_being_killed = true,
            (EventKind::Terminated { exit_code, .. }, Some(stretch @ TaskRun { end_ms: None, .. })) => {
                (stretch.end_ms, stretch.failed) = (Some(run.millis(event.at)), *exit_code != 0 && !is_being_killed);
            }
            _ => {}
        }
    }
    if let Some(stretch @ TaskRun { end_ms: None, .. }) = runs.last_mut() {
        stretch.end_ms = task.finished_at.or(end).map(|at| run.millis(at));
    }
    runs
}
