//! Tasks that fail outside any deployment, and what Nomad will do about an allocation that is down.

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::deployment::{Deployment, DeploymentStatus};
use sandtable_model::job::{JobType, Task};
use sandtable_model::task_state::{EventKind, TaskPhase, TaskState};
use sandtable_model::{Dur, SimTime};
use sandtable_scenario::words::{count, duration};
use sandtable_scenario::{Code, Finding, Severity};

use crate::causes::fault::{Fault, failing_task, script};
use crate::ideas;
use crate::problem::Problem;
use crate::site::Site;

/// Failures of batch work, or of a service once it has been judged healthy.
pub(super) fn problem(site: Site, troubled: &[&Alloc]) -> Option<Problem> {
    // An older version's failure counts while it holds its place, as it does until canaries are promoted.
    let holds_place = |alloc: &Alloc| {
        site.job.kind == JobType::Service && is_down(site, alloc) && site.state().allocs().get(alloc.id).is_some()
    };
    let is_current =
        |alloc: &Alloc| alloc.job.version == site.job.version || !alloc.is_terminal() || holds_place(alloc);
    let failing: Vec<&Alloc> =
        troubled.iter().copied().filter(|it| is_current(it) && failing_task(it).is_some()).collect();
    let down: Vec<&Alloc> = failing.iter().copied().filter(|alloc| is_down(site, alloc)).collect();
    let alloc = *down.last().or(failing.last())?;
    let (name, state) = failing_task(alloc)?;
    let (task, fault) = (site.group.task(name), Fault::of(state));
    let (severity, outcome) = match down.len() {
        0 => (Severity::Warning, format!("{} had to be restarted or replaced", count(failing.len(), "allocation"))),
        down => (Severity::Error, format!("{} down", count(down, "allocation"))),
    };
    let node = &site.state().node(alloc.node).node.name;
    let finding =
        Finding::new(severity, Code::TaskFailed, format!("{}: {outcome}: {}", site.name(), fault.clause(name)))
            .detail(format!("{} on {node}, after {}.", alloc.name(), count(state.restarts, "restart")))
            .details(task.and_then(|task| fault.rule(task)))
            .details(down.last().and_then(|alloc| prospect(site, alloc)))
            .details(script(site, alloc, Some(name)))
            .nomad_says(&nomad_words(alloc, None))
            .at(site.place(&site.task_path(name)));
    let mut problem = Problem::of_group(site, finding);
    problem.since = state.started_at.unwrap_or(problem.since);
    if let Some(task) = task {
        problem.is_routine = task.driver == "mock_driver"
            && matches!(fault, Fault::Finished)
            && last_run(state).is_some_and(|length| length >= Task::MOCK_FOR_EVER);
        problem.ideas = ideas::for_failed_task(site, task, &fault);
    }
    if delayed_until(state).is_some() && alloc.client != ClientStatus::Failed {
        problem.ideas.extend(ideas::for_replacement(site, &down));
    }
    super::start::trace(&mut problem, site, alloc);
    Some(problem)
}

fn is_down(site: Site, alloc: &Alloc) -> bool {
    let is_waiting = alloc.tasks.iter().any(|state| state.restarts > 0 && state.phase == TaskPhase::Pending);
    let has_successor = alloc.next.is_some()
        || site.job.kind.is_per_node()
            && site.state().allocs_on(alloc.node).any(|other| site.owns(other) && other.id > alloc.id);
    !alloc.is_stopped()
        && !has_successor
        && (alloc.client == ClientStatus::Failed || is_waiting && !alloc.is_finished())
}

/// How long the task ran before its last exit.
fn last_run(state: &TaskState) -> Option<Dur> {
    let end = state.events.iter().rposition(|event| matches!(event.kind, EventKind::Terminated { .. }))?;
    let start = state.events[..end].iter().rfind(|event| event.kind == EventKind::Started)?;
    Some(state.events[end].at - start.at)
}

/// When a task that has used up its attempts under `mode = "delay"` starts again.
fn delayed_until(state: &TaskState) -> Option<SimTime> {
    let last = state.events.iter().rfind(|event| matches!(event.kind, EventKind::Restarting { .. }))?;
    match last.kind {
        EventKind::Restarting { delay, is_over_limit: true } if state.phase == TaskPhase::Pending => {
            Some(last.at + delay)
        }
        _ => None,
    }
}

/// Whether and when an allocation that is down comes back, and what brings it back sooner.
pub(super) fn prospect(site: Site, alloc: &Alloc) -> Option<String> {
    let (state, clock) = (site.state(), |time| site.run.clock(time));
    if !is_down(site, alloc) {
        return None;
    }
    if alloc.client != ClientStatus::Failed {
        let until = alloc.tasks.iter().find_map(delayed_until)?;
        return Some(format!(
            "With mode = \"delay\" it waits out the restart interval: {} more, until {}. `nomad alloc restart` is \
             refused meanwhile, and `nomad alloc stop` has the allocation replaced at once.",
            duration(until - state.now()),
            clock(until)
        ));
    }
    let deployment = alloc.deployment.and_then(|id| state.deployments().get(id));
    let was_left_by_deployment = match deployment {
        Some(deployment) => deployment.has_failed() && deployment.is_of(site.job),
        // The deployment has been collected, and did not make its version stable.
        None => alloc.deployment.is_some() && !site.job.stable,
    };
    let due = alloc.disruptions().followup_eval.and_then(|id| state.evals().get(id)?.wait_until);
    Some(match (site.job.kind, due) {
        (JobType::System, _) => format!(
            "A system job is never rescheduled. `{}` places a new allocation on the node.",
            site.command("job eval")
        ),
        (JobType::Sysbatch, _) => {
            "A sysbatch job is never rescheduled, and runs there again only when it changes.".into()
        }
        _ if was_left_by_deployment => {
            "It is not rescheduled, because its deployment has failed. While Nomad keeps that \
             deployment, running the same file again changes nothing; a version that changes the group replaces it."
                .into()
        }
        (_, Some(due)) if due > state.now() => format!("A replacement is due at {}.", clock(due)),
        _ if alloc.has_missed_first_reschedule() => format!(
            "Nomad will not replace it: its first reschedule found no node, and with limited attempts that is not \
             tried again, even when there is room. `{}` tries once more.",
            site.command("job eval -force-reschedule")
        ),
        // Its replacement waits for a node.
        (_, Some(_)) if alloc.reschedule_time(alloc.failed_at()).is_some() => return None,
        _ if alloc.disruptions().found_no_replacement || deployment.is_some_and(|it| it.is_active()) => return None,
        _ if alloc.reschedule_policy().is_none() => {
            "Nomad will not replace it: the reschedule block allows no attempt.".into()
        }
        _ if state.allocs().get(alloc.id).is_none() => "Nomad gave up on it, and has since collected it.".into(),
        _ => format!(
            "Nomad will not replace it: no reschedule attempt is left. `{}` tries once more.",
            site.command("job eval -force-reschedule")
        ),
    })
}

pub(super) fn nomad_words(alloc: &Alloc, deployment: Option<&Deployment>) -> String {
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
