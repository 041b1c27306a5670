//! The hooks that read stores: `secret` blocks and templates.

use super::runner::{Env, Runner};
use super::start::Outcome;

impl Runner {
    pub(super) fn read_secrets(&mut self, task: usize, _env: &mut Env) -> Outcome {
        if !self.task(task).secrets.is_empty() {
            self.gathered_mut(task).added.may_have_more_secrets = true;
        }
        Outcome::Done
    }

    pub(super) fn render_templates(&mut self, task: usize, _env: &mut Env) -> Outcome {
        if self.task(task).templates.as_array().into_iter().flatten().any(|template| template["Envvars"] == true) {
            self.gathered_mut(task).added.may_have_more_variables = true;
        }
        Outcome::Done
    }
}
