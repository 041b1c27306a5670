//! What has gone wrong with files and steps so far, and which of it later steps have excused.

use std::ops::Range;
use std::sync::Arc;

use sandtable_console::{End, JobAction, LoadedJob, Outcome};
use sandtable_scenario::steps::{Action, Line};
use sandtable_scenario::{Code, Effect, Finding, Origin, Run, Severity, steps};

use super::{incidents, rollout};
use crate::problem::Problem;

#[derive(Clone, Default)]
pub(crate) struct StepProblems {
    pub all: Vec<Problem>,
    /// For each step, those that are its own.
    of_step: Vec<Range<usize>>,
}

impl StepProblems {
    /// `errors` are those of reading the files.
    pub fn new(errors: Vec<Finding>) -> StepProblems {
        StepProblems {
            all: errors.into_iter().map(|error| Problem::new("input", error)).collect(),
            of_step: Vec::new(),
        }
    }

    /// Takes in the step that `run` has just played. `index_before` is the state's index before it.
    pub fn note(&mut self, run: &Run, line: &Line, effect: &Effect, index_before: u64) {
        let known = self.all.len();
        let output = run.steps.last().map_or("", |step| &step.output);
        match (effect, &line.action) {
            (Effect::Command(outcome, origin), Action::Nomad(words)) => {
                let mut found: Vec<Problem> =
                    outcome.diagnostics.iter().map(|it| incidents::diagnostic(run, line, it)).collect();
                if let (Some(job), Some(origin)) = (&outcome.job, origin) {
                    found.extend(self.of_job(run, line, job, origin, index_before));
                }
                if !found.iter().any(Problem::is_error) {
                    found.extend(failed_command(run, line, words, outcome, output));
                }
                found.into_iter().for_each(|problem| self.add(problem));
            }
            // A failure that the steps expect is no error.
            (Effect::Expected { command, is_met: true }, _) => {
                self.all[self.of_step[*command].clone()].iter_mut().for_each(soften);
            }
            (Effect::Expected { command, .. }, Action::Expect(text)) => {
                let step = &run.steps[*command];
                self.all.push(incidents::failed_expectation(run, line, text, &step.command, &step.output));
            }
            (Effect::UnknownMachine, _) => {
                let mut problem = incidents::failed_step(run, line, 1, output);
                problem.finding.code = Code::Unreadable;
                self.all.push(problem);
            }
            (Effect::MachineRefused(refusal), _) => {
                self.all.push(incidents::failed_step(run, line, 1, &refusal.message))
            }
            // An agent that exits has a finding of its own.
            _ => {}
        }
        self.all.extend(effect.halt().and_then(|halt| incidents::halt(run, line, halt)));
        self.of_step.push(known..self.all.len());
    }

    /// A step that is repeated says nothing new.
    fn add(&mut self, problem: Problem) {
        let is_known =
            |known: &Problem| known.key() == problem.key() && known.finding.severity <= problem.finding.severity;
        if !self.all.iter().rev().take(200).any(is_known) {
            self.all.push(problem);
        }
    }

    fn of_job(
        &mut self,
        run: &Run,
        line: &Line,
        job: &LoadedJob,
        origin: &Arc<Origin>,
        index_before: u64,
    ) -> Vec<Problem> {
        let mut found: Vec<Problem> =
            job.parsed.warnings.iter().map(|it| incidents::diagnostic(run, line, it)).collect();
        found.extend(incidents::admission(run, job, origin));
        if let (JobAction::Run, Some(id), Some(stored)) = (job.action, job.id, &job.stored) {
            let subject = incidents::of_file(&job.file);
            self.all.iter_mut().filter(|it| it.subject == subject).for_each(soften);
            if stored.job_modify_index > index_before {
                found.extend(rollout::problems(run, line, id, stored));
            }
        } else if !job.failures.is_empty() {
            found.extend(incidents::plan(run, job, origin));
        }
        found
    }
}

fn failed_command(run: &Run, line: &Line, words: &[String], outcome: &Outcome, output: &str) -> Option<Problem> {
    if !matches!(outcome.end, End::Failed | End::Refused(_)) {
        return None;
    }
    let mut problem = incidents::failed_step(run, line, outcome.exit_code, output);
    let file = steps::file_use(words).filter(|(usage, ..)| *usage != steps::FileUse::Namespace).map(|it| it.1);
    let mut named = file.into_iter().chain(steps::flag_values(words, "var-file"));
    if named.any(|path| run.setup.files.resolve(run.setup.steps_name(), path).is_none()) {
        problem.finding.code = Code::Unreadable;
    }
    Some(problem)
}

fn soften(problem: &mut Problem) {
    if problem.finding.code != Code::Limit {
        problem.finding.severity = problem.finding.severity.max(Severity::Warning);
    }
}
