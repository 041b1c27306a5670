//! One attempt to start a task: its hooks in Nomad's order, and then its driver. The first failure ends the attempt.

use std::sync::Arc;

use sandtable_driver::{Added, Environment, Placement};
use sandtable_model::SimTime;
use sandtable_model::task_state::EventKind;

use super::runner::{Env, Runner};
use super::script::StartError;
use super::task::Step;

/// What a task goes through before it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StartHook {
    Directory,
    Secrets,
    Templates,
    Driver,
}

impl StartHook {
    pub const FIRST: StartHook = StartHook::ORDER[0];
    const ORDER: [StartHook; 4] = [StartHook::Directory, StartHook::Secrets, StartHook::Templates, StartHook::Driver];
}

/// How a hook ends.
#[allow(dead_code, reason = "the hooks are being written")]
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
                    return self.enter(task, Step::Starting, now + super::script::START_TIME);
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
    #[allow(dead_code, reason = "the hooks are being written")]
    pub(super) fn prepare_again(&mut self, task: usize, now: SimTime) {
        if matches!(self.runs[task].step, Step::Preparing(_)) {
            self.runs[task].until = now;
        }
    }

    fn run_hook(&mut self, hook: StartHook, task: usize, env: &mut Env) -> Outcome {
        match hook {
            StartHook::Directory => {
                if !std::mem::replace(&mut self.runs[task].has_directory, true) {
                    self.record(task, EventKind::Setup, env.now);
                }
                Outcome::Done
            }
            StartHook::Secrets => self.read_secrets(task, env),
            StartHook::Templates => self.render_templates(task, env),
            StartHook::Driver => Outcome::Done,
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
        let names = self.script.tasks[task].names.get_or_init(|| sandtable_driver::Names::of(job, group, spec));
        let added = self.runs[task].gathered.as_ref().map_or(Added::NOTHING, |gathered| &gathered.added);
        Environment { placement, names, added }
    }
}

/// An allocation as the servers hold it, and the node that it is on.
#[derive(Clone, Copy)]
pub(crate) struct Host<'a> {
    pub state: &'a sandtable_model::State,
    pub alloc: &'a sandtable_model::alloc::Alloc,
    pub node: &'a sandtable_model::node::Node,
}

impl<'a> Host<'a> {
    pub fn of(
        state: &'a sandtable_model::State,
        fleet: &'a crate::machines::Fleet,
        id: sandtable_model::AllocId,
    ) -> Option<Host<'a>> {
        let alloc = state.allocs().get(id)?;
        let node = fleet[fleet.of_node(alloc.node)].node.as_deref().unwrap_or(&state.node(alloc.node).node);
        Some(Host { state, alloc, node })
    }
}
