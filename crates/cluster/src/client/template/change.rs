//! What follows when something that a template has read changes: a quiet time, a new file, a splay, and its `change_mode`.

use std::sync::Arc;

use sandtable_model::task_state::{EventKind, RestartReason};
use sandtable_model::{AllocId, Dur, SimTime};

use super::spec::OnChange;
use super::{Rendered, Trouble};
use crate::Cluster;
use crate::client::runner::{Env, Runner, Stage};
use crate::client::task::Step;

#[derive(Clone, Debug, Default)]
pub(super) struct Change {
    /// When the templates render again, and the latest that further changes can put that off to.
    renders: Option<(SimTime, SimTime)>,
    /// When the splay ends, and what is then done.
    acts: Option<(SimTime, Vec<OnChange>)>,
}

impl Change {
    fn due(&self) -> SimTime {
        self.renders.iter().map(|it| it.0).chain(self.acts.iter().map(|it| it.0)).min().unwrap_or(SimTime::NEVER)
    }
}

impl Cluster {
    pub(crate) fn tell_of_change(&mut self, id: AllocId) {
        self.drive(id, |runner, env| {
            for task in 0..runner.runs.len() {
                runner.hear_of_change(task, env);
            }
        });
    }
}

impl Runner {
    fn hear_of_change(&mut self, task: usize, env: &Env) {
        let Some(progress) = self.progress(task) else { return };
        if progress.wait.is_some() {
            return self.prepare_again(task, env.now);
        }
        if !progress.has_files || progress.rendered.reads.is_empty() {
            return;
        }
        let specs = self.script.tasks[task].templates.of(self.task(task), env.release);
        let waits = specs.iter().filter(|spec| !spec.is_once).map(|spec| spec.waits(&env.host.node.client.template));
        let Some((least, most)) = waits.min() else { return };
        let latest = progress.change.renders.map_or(env.now + most, |(_, latest)| latest);
        self.gathered_mut(task).templates.change.renders = Some((latest.min(env.now + least), latest));
    }

    fn change_due(&self, task: usize) -> SimTime {
        if self.stage != Stage::Running || matches!(self.runs[task].step, Step::Dying | Step::Dead) {
            return SimTime::NEVER;
        }
        self.progress(task).map_or(SimTime::NEVER, |progress| progress.change.due())
    }

    pub(in crate::client) fn next_change(&self) -> SimTime {
        (0..self.runs.len()).map(|task| self.change_due(task)).min().unwrap_or(SimTime::NEVER)
    }

    /// Does one thing that is due, and says whether there was any.
    pub(in crate::client) fn follow_change(&mut self, env: &mut Env) -> bool {
        let Some(task) = (0..self.runs.len()).find(|&task| self.change_due(task) <= env.now) else { return false };
        let change = &mut self.gathered_mut(task).templates.change;
        match change.acts.take_if(|(at, _)| *at <= env.now) {
            Some((_, actions)) => self.act(task, &actions, env),
            None => {
                change.renders = None;
                self.render_again(task, env);
            }
        }
        true
    }

    fn render_again(&mut self, task: usize, env: &mut Env) {
        let (templates, mut rendered) = (self.script.tasks[task].templates.clone(), self.render(task, env));
        let (specs, before) =
            (templates.of(self.task(task), env.release), self.gathered_mut(task).templates.rendered.clone());
        let (mut actions, mut splay) = (Vec::new(), Dur::ZERO);
        for ((spec, file), old) in specs.iter().zip(&mut rendered.files).zip(&before.files) {
            // One that waits, as for a variable that was deleted, leaves its file as it is.
            if spec.is_once || file.text.is_none() {
                file.clone_from(old);
            } else if file.text != old.text && spec.on_change != OnChange::Nothing {
                actions.push(spec.on_change.clone());
                splay = splay.max(spec.splay);
            }
        }
        rendered.trouble.take_if(|trouble| match trouble {
            Trouble::Template(position, _) => specs[*position].is_once,
            _ => true,
        });
        if rendered.trouble.is_none() {
            rendered.trouble = self.take_variables(task, &rendered.files, env).err();
        }
        if let Some(event) = self.failure(task, &rendered, env) {
            rendered.event = Some(format!("{}: {}", event.name(), event.message()));
            self.record(task, event, env.now);
            if self.runs[task].step == Step::Running {
                self.record(task, self.exit_when_killed(task), env.now);
                self.record(task, EventKind::Killed, env.now);
            }
            self.die(task, true, env.now);
        } else if !actions.is_empty() {
            let at = env.now + splay.scaled(env.rng.fraction()).truncated(Dur::millis(1));
            self.gathered_mut(task).templates.change.acts.get_or_insert((at, Vec::new())).1.extend(actions);
        }
        self.keep(task, rendered, env);
    }

    /// A restart wins over signals and scripts. A task that is not running will find the new file when it starts.
    fn act(&mut self, task: usize, actions: &[OnChange], env: &mut Env) {
        if self.runs[task].step != Step::Running {
            return;
        }
        if actions.contains(&OnChange::Restart) {
            let before = Rendered::clone(&self.gathered_mut(task).templates.rendered);
            self.keep(task, Rendered { restarts: before.restarts + 1, ..before }, env);
            let reason = RestartReason::Other("Template with change_mode restart re-rendered".to_owned());
            return self.restart(task, &Arc::new(reason), false, env);
        }
        for (position, action) in actions.iter().enumerate() {
            match action {
                _ if actions[..position].contains(action) => {}
                OnChange::Signal(_) => self.record(task, EventKind::SignaledByTemplate, env.now),
                OnChange::Script(command) => {
                    let message = format!("Template successfully ran script {command}. Exit code: 0");
                    self.record(task, EventKind::HookMessage(Arc::new(message)), env.now);
                }
                OnChange::Restart | OnChange::Nothing => {}
            }
        }
    }
}
