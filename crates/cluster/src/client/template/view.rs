//! What a task gets, for a person to look at.

use sandtable_driver::{Added, Environment};
use sandtable_model::job::Task;
use sandtable_model::{AllocId, Release};
use sandtable_template::Error;

use super::render::{Sight, variables};
use super::{Rendered, RenderedFile, Specs};
use crate::{Cluster, TaskSetup};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoredValues {
    Shown,
    /// The templates are rendered anew with a stand-in for each, so that nothing made from one can show either.
    Masked,
}

impl Cluster {
    /// As `task_setup`, with the task's files, and also for an allocation that is over.
    pub fn task_contents(
        &self,
        id: AllocId,
        task: &str,
        values: StoredValues,
    ) -> Option<(TaskSetup, Vec<RenderedFile>)> {
        let kept = self.rendered().get(&(id, task.to_owned()));
        self.with_runner(id, task, |runner, task, host| {
            let (plain, mut rendered) = (runner.environment(task, host), Rendered::default());
            let sight = |added| Sight { environment: Environment { added, ..plain }, stores: &self.stores, values };
            let (secrets, may_have_more_secrets) = sight(Added::NOTHING).secrets(&mut rendered);
            let before = Added { secrets, may_have_more_secrets, ..Added::default() };
            let specs = runner.script.tasks[task].templates.of(runner.task(task), self.state.release);
            match (kept, values) {
                (Some(kept), StoredValues::Shown) if !kept.files.is_empty() => rendered.files.clone_from(&kept.files),
                _ => sight(&before).templates(specs, &mut rendered),
            }
            let (variables, may_have_more_variables) = variables(specs, &rendered.files).unwrap_or_default();
            let added = Added { variables, may_have_more_variables, ..before.clone() };
            (TaskSetup::of(Environment { added: &added, ..plain }), rendered.files)
        })
    }
}

/// The first of a task's templates that does not parse, which needs no allocation to tell.
pub fn unparsable_template(task: &Task, release: Release) -> Option<(usize, Error)> {
    let specs = Specs::default();
    let mut readable = specs.of(task, release).iter().enumerate().filter(|(_, spec)| !spec.is_concealed);
    readable.find_map(|(position, spec)| Some((position, spec.template.as_ref()?.syntax_error()?.clone())))
}
