//! What went wrong with one task, and what follows from it.

use sandtable_model::alloc::Alloc;
use sandtable_model::failure::Failure;
use sandtable_model::job::{Hook, Task};
use sandtable_model::task_state::{EventKind, RestartReason, TaskEvent, TaskState};

use crate::site::Site;

/// The last thing that went wrong with a task.
pub(crate) enum Fault {
    CheckRestart(String),
    Start(String),
    /// It exited with 0, where it must keep running.
    Finished,
    Exit(i32),
    Other,
}

impl Fault {
    pub fn of(state: &TaskState) -> Fault {
        let before_exit = |kind: &EventKind| match kind {
            EventKind::RestartSignaled(reason) => match &**reason {
                RestartReason::UnhealthyCheck(name) => Some(Fault::CheckRestart(name.clone())),
                RestartReason::Other(_) => None,
            },
            _ => {
                let failure = fatal_failure(state, kind)?;
                let why = super::start::mistakes(failure).first().map_or(&failure.message, |mistake| &mistake.message);
                Some(Fault::Start(why.lines().next().unwrap_or_default().to_owned()))
            }
        };
        let exit = |kind: &EventKind| match kind {
            EventKind::Terminated { exit_code: 0, signal: 0, message: None } => Some(Fault::Finished),
            EventKind::Terminated { exit_code, .. } => Some(Fault::Exit(*exit_code)),
            _ => None,
        };
        let kinds = || state.events.iter().rev().map(|event| &event.kind);
        kinds().find_map(before_exit).or_else(|| kinds().find_map(exit)).unwrap_or(Fault::Other)
    }

    pub fn clause(&self, task: &str) -> String {
        let what = match self {
            Fault::CheckRestart(name) => format!("is restarted by check_restart, since {} fails", check_phrase(name)),
            Fault::Start(why) => format!("cannot start: {why}"),
            Fault::Finished => "exits with 0, but must keep running".to_owned(),
            Fault::Exit(code) => format!("exits with {code}"),
            Fault::Other => "fails".to_owned(),
        };
        format!("task {task:?} {what}")
    }

    /// The rule that makes this fault matter, where it is not plain.
    pub fn rule(&self, task: &Task) -> Option<String> {
        let hook = if task.is_sidecar() { None } else { task.hook() };
        let rule = match (self, hook) {
            (Fault::CheckRestart(_), _) => {
                "Failed checks count once the grace of check_restart is over, even during a slow start."
            }
            (Fault::Finished, _) => "Work that ends belongs in a batch job, or in a lifecycle hook that is no sidecar.",
            (_, Some(Hook::Prestart)) => "The main tasks do not start until each prestart task has succeeded.",
            (_, Some(Hook::Poststart)) => {
                "A poststart task that fails takes the main tasks down with it. If its work is optional, make it exit with 0."
            }
            _ => return None,
        };
        Some(rule.to_owned())
    }
}

/// The failure that an event tells of, unless the task was running by then, as it is when its services are registered.
fn fatal_failure<'a>(state: &TaskState, kind: &'a EventKind) -> Option<&'a Failure> {
    let follows_start = |pair: &[TaskEvent]| pair[0].kind == EventKind::Started && std::ptr::eq(&pair[1].kind, kind);
    if state.events.windows(2).any(follows_start) { None } else { kind.failure().map(|failure| &**failure) }
}

/// The task that could not start for a mistake in the files, and the event that says so.
pub(crate) fn start_failure(alloc: &Alloc) -> Option<(&Task, &EventKind, &Failure)> {
    let (name, state) = failing_task(alloc)?;
    let mut kinds = state.events.iter().rev().map(|event| &event.kind);
    let (event, failure) = kinds.find_map(|kind| Some((kind, fatal_failure(state, kind)?)))?;
    if failure.mistakes.is_empty() { None } else { Some((alloc.group().task(name)?, event, failure)) }
}

/// Nomad calls a check without a name `service: "NAME" check`.
pub(crate) fn check_phrase(name: &str) -> String {
    match name.strip_prefix("service: ").and_then(|rest| rest.strip_suffix(" check")) {
        Some(service) => format!("the check of service {service}"),
        None => format!("the check {name:?}"),
    }
}

/// The task that failed for good or, failing that, one that keeps being restarted.
pub(crate) fn failing_task(alloc: &Alloc) -> Option<(&str, &TaskState)> {
    let is_looping = |state: &TaskState| {
        state.restarts > 0
            && state
                .events
                .iter()
                .any(|it| matches!(it.kind, EventKind::Restarting { delay, .. } if delay.is_positive()))
    };
    alloc
        .task_states()
        .find(|(_, state)| state.failed)
        .or_else(|| alloc.task_states().find(|(_, state)| is_looping(state)))
}

/// Tasks do only what they are told to, so a finding about one says who told it.
pub(crate) fn script(site: Site, alloc: &Alloc, task: Option<&str>) -> Option<String> {
    if start_failure(alloc).is_some() {
        return None;
    }
    let tasks = || site.group.tasks.iter().filter(|it| task.is_none_or(|name| name == it.name));
    let mut workloads = site.run.setup.layout.workloads.iter().rev().filter(|(workload, _)| {
        let has_image = |it: &Task| {
            workload.image.as_ref().is_none_or(|pattern| {
                sandtable_model::glob_matches(pattern, it.config["image"].as_str().unwrap_or_default())
            })
        };
        workload.job_version.is_none_or(|version| version == alloc.job.version)
            && tasks().any(|it| workload.names(&site.job.id, &site.group.name, &it.name) && has_image(it))
    });
    let has_mock = tasks().any(|it| it.driver == "mock_driver");
    match workloads.next() {
        Some((_, place)) => {
            Some(format!("The workload block at {}:{} scripts this behaviour.", place.file, place.line))
        }
        None if task.is_none() && has_mock => {
            Some("Nothing listens on a mock_driver task's port, so its checks fail.".to_owned())
        }
        None if task.is_some() && !has_mock => {
            Some("This is read from the task's command; a workload block in cluster.hcl can say otherwise.".to_owned())
        }
        None => None,
    }
}
