//! The hooks that read stores: `secret` blocks and templates.

mod change;
mod render;
mod spec;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sandtable_driver::{Added, Environment};
use sandtable_model::failure::Failure;
use sandtable_model::task_state::EventKind;
use sandtable_model::{AllocId, Dur, SimTime};

use self::change::Change;
use self::render::Sight;
pub use self::render::{Block, PathFault, Read, Rendered, RenderedFile, Trouble};
pub(crate) use self::spec::Specs;
pub use self::view::{StoredValues, unparsable_template};
use super::runner::{Env, Runner};
use super::script::StartError;
use super::start::Outcome;
use crate::Cluster;

/// How long a task waits before an event says for what.
const MISSING_EVENT_DELAY: Dur = Dur::secs(3);

/// How far a task's `secret` blocks and templates have come.
#[derive(Clone, Debug, Default)]
pub(super) struct Progress {
    rendered: Arc<Rendered>,
    has_secrets: bool,
    /// Once they are there, a restart does not wait for them again.
    has_files: bool,
    wait: Option<Wait>,
    change: Change,
}

#[derive(Clone, Debug)]
struct Wait {
    message: String,
    since: SimTime,
    is_told: bool,
}

impl Cluster {
    /// What became of the templates and `secret` blocks of each task that has any, by allocation and task.
    /// An allocation gives way to its replacement, if that is of the same version.
    pub fn rendered(&self) -> &BTreeMap<(AllocId, String), Arc<Rendered>> {
        &self.stores.rendered
    }
}

impl Runner {
    fn progress(&self, task: usize) -> Option<&Progress> {
        Some(&self.runs[task].gathered.as_ref()?.templates)
    }

    pub(super) fn read_secrets(&mut self, task: usize, env: &mut Env) -> Outcome {
        if self.task(task).secrets.is_empty() || self.progress(task).is_some_and(|it| it.has_secrets) {
            return Outcome::Done;
        }
        let mut rendered = Rendered::default();
        let secrets =
            Sight { environment: self.environment(task, env.host), stores: env.stores, values: StoredValues::Shown }
                .secrets(&mut rendered);
        let outcome = self.conclude(task, rendered, env);
        if matches!(outcome, Outcome::Done) {
            let gathered = self.gathered_mut(task);
            (gathered.added.secrets, gathered.added.may_have_more_secrets) = secrets;
            gathered.templates.has_secrets = true;
        }
        outcome
    }

    pub(super) fn render_templates(&mut self, task: usize, env: &mut Env) -> Outcome {
        let has_files = self.progress(task).is_some_and(|it| it.has_files);
        if self.task(task).templates.as_array().is_none_or(Vec::is_empty)
            || has_files && !self.task(task).restart_policy.render_templates
        {
            return Outcome::Done;
        }
        let mut rendered = self.render(task, env);
        if rendered.trouble.is_none() {
            rendered.trouble = self.take_variables(task, &rendered.files, env).err();
        }
        let outcome = self.conclude(task, rendered, env);
        self.gathered_mut(task).templates.has_files = matches!(outcome, Outcome::Done);
        outcome
    }

    fn render(&self, task: usize, env: &Env) -> Rendered {
        let before = self.progress(task).map(|progress| &*progress.rendered);
        let of_secrets = before.iter().flat_map(|it| &it.reads).filter(|read| matches!(read.block, Block::Secret(_)));
        let restarts = before.map_or(0, |before| before.restarts);
        let mut rendered = Rendered { reads: of_secrets.cloned().collect(), restarts, ..Rendered::default() };
        // A template does not see the variables that templates make.
        let environment = self.environment(task, env.host);
        let added = Added { variables: BTreeMap::new(), ..environment.added.clone() };
        let sight = Sight {
            environment: Environment { added: &added, ..environment },
            stores: env.stores,
            values: StoredValues::Shown,
        };
        sight.templates(self.script.tasks[task].templates.of(self.task(task), env.release), &mut rendered);
        rendered
    }

    fn take_variables(&mut self, task: usize, files: &[RenderedFile], env: &Env) -> Result<(), Trouble> {
        let variables = render::variables(self.script.tasks[task].templates.of(self.task(task), env.release), files)?;
        let added = &mut self.gathered_mut(task).added;
        (added.variables, added.may_have_more_variables) = variables;
        Ok(())
    }

    /// Ends a hook as `rendered` says, and keeps that.
    fn conclude(&mut self, task: usize, mut rendered: Rendered, env: &mut Env) -> Outcome {
        let until = match rendered.trouble {
            Some(Trouble::Waits) => self.wait(task, &mut rendered, env),
            _ => None,
        };
        let outcome = match (until, self.failure(task, &rendered, env)) {
            (Some(until), _) => Outcome::Waits(until),
            (None, None) => Outcome::Done,
            (None, Some(event)) => {
                rendered.event = Some(format!("{}: {}", event.name(), event.message()));
                match event {
                    EventKind::HookFailed(_) => Outcome::Fails(StartError { event, is_recoverable: false }),
                    _ => Outcome::Kills(event),
                }
            }
        };
        if until.is_none() {
            self.gathered_mut(task).templates.wait = None;
        }
        self.keep(task, rendered, env);
        outcome
    }

    fn keep(&mut self, task: usize, rendered: Rendered, env: &mut Env) {
        let (alloc, name, rendered) = (env.host.alloc, self.task(task).name.to_string(), Arc::new(rendered));
        for read in &rendered.reads {
            env.stores.note_reader(&read.query, alloc.id);
        }
        let all = Arc::make_mut(&mut env.stores.rendered);
        if let Some(previous) = alloc.previous
            && env.host.state.allocs().get(previous).is_none_or(|it| it.job.version == alloc.job.version)
        {
            all.remove(&(previous, name.clone()));
        }
        all.insert((alloc.id, name), rendered.clone());
        self.gathered_mut(task).templates.rendered = rendered;
    }

    /// When to look again, or `None` if the client gives up.
    fn wait(&mut self, task: usize, rendered: &mut Rendered, env: &Env) -> Option<SimTime> {
        let missing: BTreeSet<String> = rendered.held_up().map(|read| read.query.to_string()).collect();
        let more = if missing.len() > 3 { format!(", and {} more", missing.len() - 3) } else { String::new() };
        let message = format!("Missing: {}{more}", missing.into_iter().take(3).collect::<Vec<_>>().join(", "));
        rendered.event = Some(format!("Template: {message}"));
        let known = self.gathered_mut(task).templates.wait.take().filter(|wait| wait.message == message);
        let mut wait = known.unwrap_or(Wait { message, since: env.now, is_told: false });
        let patience = |read: &Read| spec::giving_up(&env.host.node.client.template, &read.query, &read.answer);
        let ends = rendered.held_up().filter_map(|read| Some((wait.since + patience(read)?.0, read)));
        let end = ends.min_by_key(|(end, _)| *end).map(|(end, read)| (end, read.clone()));
        let tells_at = wait.since + MISSING_EVENT_DELAY;
        if !wait.is_told && tells_at <= env.now {
            wait.is_told = true;
            self.record(task, EventKind::Template(Arc::new(wait.message.clone())), env.now);
        }
        let next = if wait.is_told { SimTime::NEVER } else { tells_at };
        self.gathered_mut(task).templates.wait = Some(wait);
        match end {
            Some((end, read)) if end <= env.now => {
                rendered.trouble = Some(Trouble::GaveUp(read));
                None
            }
            Some((end, _)) => Some(next.min(end)),
            None => Some(next),
        }
    }

    /// The event for a trouble that ends the task.
    fn failure(&self, task: usize, rendered: &Rendered, env: &Env) -> Option<EventKind> {
        let sight =
            Sight { environment: self.environment(task, env.host), stores: env.stores, values: StoredValues::Shown };
        let specs = self.script.tasks[task].templates.of(self.task(task), env.release);
        let destination = |position: &usize| sight.path(&specs[*position].destination, true);
        let of_hook = |text: &str| Some(EventKind::HookFailed(Arc::new(Failure::from(format!("template: {text}")))));
        let message = match rendered.trouble.as_ref()? {
            Trouble::Waits => return None,
            Trouble::GaveUp(Read { query, answer, .. }) => {
                let (_, error) = spec::giving_up(&env.host.node.client.template, query, answer)?;
                format!("Template failed: {query}: {error}")
            }
            Trouble::Template(_, error) => {
                let stage = if error.kind.is_of_parsing() { "parse" } else { "execute" };
                format!("Template failed: (dynamic): {stage}: {}", error.message)
            }
            Trouble::EnvFile(position, error) => format!(
                "Template failed to read environment variables: error parsing env template {:?}: error on line {}: {}",
                destination(position),
                error.line,
                error.message
            ),
            Trouble::Path(position, PathFault::DestinationIsFolder) => format!(
                "Template failed: error rendering \"(dynamic)\" => {:?}: template render subprocess failed: exit status 1",
                destination(position)
            ),
            Trouble::Path(_, PathFault::DestinationEscapes) => {
                return of_hook("template destination path escapes alloc directory");
            }
            Trouble::Path(_, PathFault::SourceEscapes) => {
                return of_hook("template source path escapes alloc directory");
            }
            Trouble::Path(_, PathFault::SourceAndData) => {
                return of_hook("template: cannot specify both 'source' and 'contents'");
            }
            Trouble::Path(position, PathFault::SourceMissing) => {
                let whole = sight.path(&specs[*position].source, false);
                let path = whole.strip_prefix(&sight.environment.placement.alloc_dir()).unwrap_or(&whole);
                return of_hook(&format!(
                    "failed to read template: exit status 1: failed to open source file {path:?}: open {path}: no such \
                     file or directory"
                ));
            }
        };
        Some(EventKind::KilledByTemplate(Arc::new(message)))
    }
}
