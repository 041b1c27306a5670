//! A task's state and events, as its client reports them.

use std::sync::Arc;

use crate::failure::Failure;
use crate::words::words;
use crate::{Dur, SimTime};

words! {
    #[derive(Default)]
    TaskPhase { #[default] Pending = "pending", Running = "running", Dead = "dead" }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskState {
    pub phase: TaskPhase,
    pub failed: bool,
    pub restarts: u32,
    /// The latest start.
    pub started_at: Option<SimTime>,
    pub finished_at: Option<SimTime>,
    pub last_restart: Option<SimTime>,
    /// The last ten, oldest first.
    pub events: Vec<TaskEvent>,
}

impl TaskState {
    pub fn record(&mut self, at: SimTime, kind: EventKind) {
        if self.events.len() == 10 {
            self.events.remove(0);
        }
        self.events.push(TaskEvent { at, kind });
    }

    pub fn has_succeeded(&self) -> bool {
        self.phase == TaskPhase::Dead && !self.failed
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TaskEvent {
    pub at: SimTime,
    pub kind: EventKind,
}

/// Text is behind a thin pointer, since there are several events for each of millions of tasks.
#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    Received,
    Setup,
    Started,
    Terminated {
        exit_code: i32,
        signal: u8,
        message: Option<Arc<String>>,
    },
    Restarting {
        delay: Dur,
        is_over_limit: bool,
    },
    NotRestarting(Arc<String>),
    DownloadingArtifacts,
    DownloadingImage,
    DriverFailure(Arc<Failure>),
    FailedValidation(Arc<Failure>),
    SetupFailure(Arc<Failure>),
    HookFailed(Arc<Failure>),
    FailedDownload(Arc<Failure>),
    RestartSignaled(Arc<RestartReason>),
    Signaling(Arc<String>),
    /// What its templates wait for.
    Template(Arc<String>),
    KilledByTemplate(Arc<String>),
    SignaledByTemplate,
    HookMessage(Arc<String>),
    SiblingFailed(Arc<String>),
    LeaderDead,
    MainTasksDead,
    ShutdownDelay(Dur),
    SkippingDelay(Dur),
    Killing(Dur),
    Killed,
    Reconnected,
    Unhealthy(Arc<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RestartReason {
    /// By `check_restart`, for the check of this name.
    UnhealthyCheck(String),
    Other(String),
}

impl RestartReason {
    /// For an imported event, of which Nomad's API gives only the message.
    pub fn from_message(text: &str) -> RestartReason {
        match text.strip_prefix("healthcheck: check \"").and_then(|rest| rest.strip_suffix("\" unhealthy")) {
            Some(name) => RestartReason::UnhealthyCheck(name.replace("\\\"", "\"")),
            None => RestartReason::Other(text.to_owned()),
        }
    }
}

impl EventKind {
    /// Why the task did not start, if that is what the event tells.
    pub fn failure(&self) -> Option<&Arc<Failure>> {
        match self {
            EventKind::DriverFailure(failure)
            | EventKind::FailedValidation(failure)
            | EventKind::SetupFailure(failure)
            | EventKind::HookFailed(failure)
            | EventKind::FailedDownload(failure) => Some(failure),
            _ => None,
        }
    }

    /// The event's `Type`.
    pub fn name(&self) -> &'static str {
        match self {
            EventKind::Received => "Received",
            EventKind::Setup => "Task Setup",
            EventKind::Started => "Started",
            EventKind::Terminated { .. } => "Terminated",
            EventKind::Restarting { .. } => "Restarting",
            EventKind::NotRestarting(_) => "Not Restarting",
            EventKind::DriverFailure(_) => "Driver Failure",
            EventKind::FailedValidation(_) => "Failed Validation",
            EventKind::SetupFailure(_) => "Setup Failure",
            EventKind::HookFailed(_) => "Task hook failed",
            EventKind::FailedDownload(_) => "Failed Artifact Download",
            EventKind::DownloadingArtifacts => "Downloading Artifacts",
            EventKind::DownloadingImage => "Driver",
            EventKind::RestartSignaled(_) => "Restart Signaled",
            EventKind::Signaling(_) | EventKind::SignaledByTemplate => "Signaling",
            EventKind::Template(_) => "Template",
            EventKind::HookMessage(_) => "Task hook message",
            EventKind::SiblingFailed(_) => "Sibling Task Failed",
            EventKind::LeaderDead => "Leader Task Dead",
            EventKind::MainTasksDead => "Main Tasks Dead",
            EventKind::ShutdownDelay(_) => "Waiting for shutdown delay",
            EventKind::SkippingDelay(_) => "Skipping shutdown delay",
            EventKind::Killing(_) | EventKind::KilledByTemplate(_) => "Killing",
            EventKind::Killed => "Killed",
            EventKind::Reconnected => "Reconnected",
            EventKind::Unhealthy(_) => "Alloc Unhealthy",
        }
    }

    /// The event's `DisplayMessage`.
    pub fn message(&self) -> std::borrow::Cow<'_, str> {
        match self {
            EventKind::Received => "Task received by client".into(),
            EventKind::Setup => "Building Task Directory".into(),
            EventKind::Started => "Task started by client".into(),
            EventKind::Terminated { exit_code, signal, message } => {
                let signal = if *signal == 0 { String::new() } else { format!(", Signal: {signal}") };
                let message = message.as_ref().map(|text| format!(", Exit Message: {text:?}")).unwrap_or_default();
                format!("Exit Code: {exit_code}{signal}{message}").into()
            }
            EventKind::Restarting { delay, is_over_limit: false } => format!("Task restarting in {delay}").into(),
            EventKind::Restarting { delay, is_over_limit: true } => {
                format!("Exceeded allowed attempts, applying a delay - Task restarting in {delay}").into()
            }
            EventKind::NotRestarting(text)
            | EventKind::Unhealthy(text)
            | EventKind::Template(text)
            | EventKind::KilledByTemplate(text)
            | EventKind::HookMessage(text) => text.as_str().into(),
            EventKind::SignaledByTemplate => "Template re-rendered".into(),
            EventKind::DriverFailure(failure)
            | EventKind::FailedValidation(failure)
            | EventKind::SetupFailure(failure)
            | EventKind::HookFailed(failure)
            | EventKind::FailedDownload(failure) => failure.message.as_str().into(),
            EventKind::DownloadingArtifacts => "Client is downloading artifacts".into(),
            EventKind::DownloadingImage => "Downloading image".into(),
            EventKind::RestartSignaled(reason) => match &**reason {
                RestartReason::UnhealthyCheck(name) => format!("healthcheck: check {name:?} unhealthy").into(),
                RestartReason::Other(text) => text.as_str().into(),
            },
            EventKind::Signaling(signal) => format!("Task being sent signal {signal}").into(),
            EventKind::SiblingFailed(task) => format!("Task's sibling {task:?} failed").into(),
            EventKind::LeaderDead => "Leader Task in Group dead".into(),
            EventKind::MainTasksDead => "Main tasks in the group died".into(),
            EventKind::ShutdownDelay(delay) => {
                format!("Waiting for shutdown_delay of {delay} before killing the task.").into()
            }
            EventKind::SkippingDelay(delay) => {
                format!("Skipping shutdown_delay of {delay} before killing the task.").into()
            }
            EventKind::Killing(timeout) => format!("Sent interrupt. Waiting {timeout} before force killing").into(),
            EventKind::Killed => "Task successfully killed".into(),
            EventKind::Reconnected => "Client reconnected".into(),
        }
    }
}
