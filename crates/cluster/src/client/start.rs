//! One attempt to start a task: its hooks in Nomad's order, and then its driver. The first failure ends the attempt.

use std::sync::Arc;

use sandtable_driver::{Added, Environment, Placement, Rejected};
use sandtable_model::alloc::Alloc;
use sandtable_model::failure::Failure;
use sandtable_model::node::Node;
use sandtable_model::task_state::EventKind;
use sandtable_model::{AllocId, SimTime, State};

use super::runner::{Env, Runner};
use super::script::{START_TIME, StartError};
use super::task::Step;
use crate::machines::Fleet;

/// What a task goes through before it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StartHook {
    Validate,
    Directory,
    Secrets,
    Volumes,
    Artifacts,
    Templates,
    Driver,
}

impl StartHook {
    pub const FIRST: StartHook = StartHook::ORDER[0];
    const ORDER: [StartHook; 7] = [
        StartHook::Validate,
        StartHook::Directory,
        StartHook::Secrets,
        StartHook::Volumes,
        StartHook::Artifacts,
        StartHook::Templates,
        StartHook::Driver,
    ];
}

/// How a hook ends.
pub(super) enum Outcome {
    Done,
    /// The hook is asked again then, or sooner by [`Runner::prepare_again`].
    Waits(SimTime),
    /// The event is recorded, and the restart policy decides.
    Fails(StartError),
    /// The event is recorded, and the task has failed for good, whatever its restart policy.
    Kills(EventKind),
}

/// What only some tasks gather as they start.
#[derive(Clone, Debug, Default)]
pub(super) struct Gathered {
    pub added: Added,
    pub templates: super::template::Progress,
    /// What ends this attempt, once the time for starting is up.
    pub failure: Option<StartError>,
}

impl Runner {
    /// Goes on with the attempt from the hook `first`.
    pub(super) fn prepare(&mut self, task: usize, first: StartHook, env: &mut Env) {
        let now = env.now;
        for hook in StartHook::ORDER.into_iter().skip_while(|&hook| hook != first) {
            match self.run_hook(hook, task, env) {
                Outcome::Done => {}
                Outcome::Waits(until) => return self.enter(task, Step::Preparing(hook), until),
                Outcome::Fails(error) => {
                    self.gathered_mut(task).failure = Some(error);
                    return self.enter(task, Step::Starting, now + START_TIME);
                }
                Outcome::Kills(event) => {
                    self.record(task, event, now);
                    return self.die(task, true, now);
                }
            }
        }
        self.enter(task, Step::Starting, now + self.script.tasks[task].start_time);
    }

    /// Has the hook that a task waits in look again at once.
    pub(super) fn prepare_again(&mut self, task: usize, now: SimTime) {
        if matches!(self.runs[task].step, Step::Preparing(_)) {
            self.runs[task].until = now;
        }
    }

    fn run_hook(&mut self, hook: StartHook, task: usize, env: &mut Env) -> Outcome {
        match hook {
            StartHook::Validate => hook_outcome(sandtable_driver::validate(self.environment(task, env.host))),
            StartHook::Volumes => {
                hook_outcome(sandtable_driver::mount_volumes(self.environment(task, env.host).placement))
            }
            StartHook::Artifacts => self.download_artifacts(task, env),
            StartHook::Directory => {
                if !std::mem::replace(&mut self.runs[task].has_directory, true) {
                    self.record(task, EventKind::Setup, env.now);
                }
                Outcome::Done
            }
            StartHook::Secrets => self.read_secrets(task, env),
            StartHook::Templates => self.render_templates(task, env),
            StartHook::Driver => self.launch(task, env),
        }
    }

    /// Those that have arrived are not fetched again.
    fn download_artifacts(&mut self, task: usize, env: &Env) -> Outcome {
        if self.runs[task].has_artifacts || self.task(task).artifacts.as_array().is_none_or(Vec::is_empty) {
            return Outcome::Done;
        }
        self.record(task, EventKind::DownloadingArtifacts, env.now);
        if let Err(failure) = sandtable_driver::download(self.environment(task, env.host)) {
            return Outcome::Fails(StartError {
                event: EventKind::FailedDownload(failure.into()),
                is_recoverable: true,
            });
        }
        self.runs[task].has_artifacts = true;
        Outcome::Done
    }

    fn launch(&mut self, task: usize, env: &Env) -> Outcome {
        let script = &self.script.tasks[task];
        let launch = script.launches.launch(self.environment(task, env.host));
        if script.is_mock && launch.rejected.is_none() && script.launches.depends_on_names() {
            let scripted = script.with_mock_config(&launch.config);
            Arc::make_mut(&mut self.script).tasks[task] = scripted;
        }
        if launch.pulls_image {
            self.record(task, EventKind::DownloadingImage, env.now);
        }
        let event = match &launch.rejected {
            None => return Outcome::Done,
            Some(Rejected::BySchema(failure)) => EventKind::FailedValidation(failure.clone()),
            Some(Rejected::ByDriver(failure)) => EventKind::DriverFailure(failure.clone()),
        };
        Outcome::Fails(StartError { event, is_recoverable: false })
    }

    /// The allocation's own hooks, which come before any task's. A failure fails every task, and none is tried.
    pub(super) fn set_up_group(&mut self, now: SimTime) {
        let Some(failure) = self.script.setup_failure.clone() else { return };
        for task in 0..self.runs.len() {
            self.record(task, EventKind::SetupFailure(failure.clone()), now);
            self.die(task, true, now);
        }
    }

    pub(super) fn gathered_mut(&mut self, task: usize) -> &mut Gathered {
        Arc::make_mut(self.runs[task].gathered.get_or_insert_default())
    }

    /// The task's environment as it stands, on the node as its client would describe it now.
    pub(super) fn environment<'a>(&'a self, task: usize, host: Host<'a>) -> Environment<'a> {
        let (job, group, spec) = (&*self.job, self.group(), self.task(task));
        let Host { state, alloc, node } = host;
        let placement =
            Placement { job, group, task: spec, alloc, alloc_id: state.uuid(alloc.id), node, release: state.release };
        let names = &self.script.tasks[task].names;
        let added = self.runs[task].gathered.as_ref().map_or(Added::NOTHING, |gathered| &gathered.added);
        Environment { placement, names, added }
    }
}

fn hook_outcome(result: Result<(), Failure>) -> Outcome {
    match result {
        Ok(()) => Outcome::Done,
        Err(failure) => {
            Outcome::Fails(StartError { event: EventKind::HookFailed(failure.into()), is_recoverable: false })
        }
    }
}

/// An allocation as the servers hold it, and the node that it is on.
#[derive(Clone, Copy)]
pub(crate) struct Host<'a> {
    pub state: &'a State,
    pub alloc: &'a Alloc,
    pub node: &'a Node,
}

impl<'a> Host<'a> {
    pub fn of(state: &'a State, fleet: &'a Fleet, id: AllocId) -> Option<Host<'a>> {
        let alloc = state.allocs().get(id)?;
        let node = fleet[fleet.of_node(alloc.node)].node.as_deref().unwrap_or(&state.node(alloc.node).node);
        Some(Host { state, alloc, node })
    }
}
