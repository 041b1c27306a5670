//! Plays one step.

use std::sync::Arc;

use sandtable_cluster::{Halt, Refusal};
use sandtable_console::{End, JobAction, LoadedJob};
use sandtable_syntax::did_you_mean;

use crate::diagnose::{Problem, incidents, rollout};
use crate::session::{Memo, Origin, Played};
use crate::specs::Workspace;
use crate::steps::{self, Action, Line, MachineVerb};
use crate::words::spaced;
use crate::{Code, Session, Severity, Step, boot};

/// A step's exit code and output, and why time stopped if it did.
type Result = (i32, String, Option<Halt>);

impl Action {
    fn is_passive(&self) -> bool {
        matches!(self, Action::Expect(_) | Action::Snapshot(_))
    }
}

impl Session {
    pub(crate) fn play(&mut self, line: &Line) -> Step {
        self.observe_before(line);
        let (start, known) = (self.cluster.now(), self.incidents.len());
        self.cluster.begin_step();
        let of_clock = |result: std::result::Result<(), Halt>| match result {
            Ok(()) => (0, String::new(), None),
            Err(halt) => (1, format!("sandtable: {halt}\n"), Some(halt)),
        };
        let (exit_code, output, halt) = match &line.action {
            Action::Nomad(words) => self.command(line, words),
            Action::Apply(paths) => return self.apply(line, paths),
            Action::Expect(text) => self.expect(line, text),
            Action::Sleep(duration) => of_clock(self.cluster.advance(*duration)),
            Action::Settle => of_clock(self.cluster.settle()),
            Action::Machine(verb, name) => self.operate(line, *verb, name),
            Action::Snapshot(label) => {
                self.snapshots.push((label.clone(), self.cluster.state().clone()));
                (0, String::new(), None)
            }
        };
        let end = self.cluster.now();
        if end > start {
            self.is_unobserved = true;
            self.has_waited_in_vain = line.action == Action::Settle && !self.cluster.is_settled();
        }
        if !line.action.is_passive() {
            self.has_just_settled = line.action == Action::Settle;
        }
        self.is_halted = halt.is_some();
        self.incidents.extend(halt.and_then(|halt| incidents::halt(self, line, &halt)));
        let step = Step { command: line.text.clone(), exit_code, output };
        self.played.push(Played { line: line.clone(), start, end, incidents: known..self.incidents.len() });
        self.steps.push(step.clone());
        self.memo = Memo::default();
        step
    }

    /// An `apply` that was typed. Those of `steps.txt` were replaced by their steps when it was read.
    fn apply(&mut self, line: &Line, paths: &[String]) -> Step {
        let mut whole = Step { command: line.text.clone(), exit_code: 0, output: String::new() };
        let lines = match crate::assume::apply(&self.setup, paths) {
            Ok(applied) => applied.lines,
            Err(message) => return Step { exit_code: 1, output: message + "\n", ..whole },
        };
        for line in &lines {
            if self.is_whole() {
                let step = self.play(line);
                whole.output += &format!("$ {}\n{}", step.command, step.output);
                whole.exit_code = whole.exit_code.max(step.exit_code);
            }
        }
        whole
    }

    /// Notes the problems that stand, before a step that may take them away. The end of a run needs no such note.
    fn observe_before(&mut self, line: &Line) {
        if !line.action.is_passive() && std::mem::take(&mut self.is_unobserved) {
            let mut journal = std::mem::take(&mut self.journal);
            journal.observe(self);
            self.journal = journal;
        }
    }

    fn command(&mut self, line: &Line, words: &[String]) -> Result {
        self.last_command = Some(self.played.len());
        let setup = self.setup.clone();
        let workspace = Workspace { setup: &setup, files: &setup.files };
        let index_before = self.cluster.state().index();
        let outcome = sandtable_console::execute(&mut self.cluster, words, &workspace);
        let mut found: Vec<Problem> =
            outcome.diagnostics.iter().map(|it| incidents::diagnostic(self, line, it)).collect();
        if let Some(job) = &outcome.job {
            found.extend(self.take_in(line, words, job));
            if let (Some(id), Some(stored)) = (job.id, &job.stored)
                && stored.job_modify_index > index_before
            {
                found.extend(rollout::problems(self, line, id, stored));
            }
        }
        if found.iter().all(|problem| !problem.is_error()) && matches!(outcome.end, End::Failed | End::Refused(_)) {
            let mut problem = incidents::failed_step(self, line, outcome.exit_code, &outcome.output);
            let file = steps::file_use(words).filter(|(usage, ..)| *usage != steps::FileUse::Namespace).map(|it| it.1);
            let mut named = file.into_iter().chain(steps::flag_values(words, "var-file"));
            if named.any(|path| setup.files.resolve(setup.steps_name(), path).is_none()) {
                problem.finding.code = Code::Unreadable;
            }
            found.push(problem);
        }
        found.into_iter().for_each(|problem| self.add_incident(problem));
        let halt = if let End::Halted(halt) = outcome.end { Some(halt) } else { None };
        (outcome.exit_code, outcome.output, halt)
    }

    /// A step that is repeated says nothing new.
    fn add_incident(&mut self, problem: Problem) {
        let is_known =
            |known: &Problem| known.key() == problem.key() && known.finding.severity <= problem.finding.severity;
        if !self.incidents.iter().rev().take(200).any(is_known) {
            self.incidents.push(problem);
        }
    }

    fn take_in(&mut self, line: &Line, words: &[String], job: &LoadedJob) -> Vec<Problem> {
        let origin = Arc::new(Origin { source_map: job.parsed.source_map.clone(), words: words.to_vec() });
        let mut found: Vec<Problem> =
            job.parsed.warnings.iter().map(|it| incidents::diagnostic(self, line, it)).collect();
        found.extend(incidents::admission(self, job, &origin));
        if let Some((id, stored)) = job.id.zip(job.stored.clone()).filter(|_| job.action == JobAction::Run) {
            Arc::make_mut(&mut self.origins).entry(id).or_default().push((stored, origin));
            let subject = incidents::of_file(&job.file);
            self.incidents.iter_mut().filter(|it| it.subject == subject).for_each(soften);
        } else if !job.failures.is_empty() {
            found.extend(incidents::plan(self, job, &origin));
        }
        found
    }

    /// A failure that the steps expect is no error.
    fn expect(&mut self, line: &Line, text: &str) -> Result {
        let Some(last) = self.last_command else {
            return (1, "there has been no nomad command\n".to_owned(), None);
        };
        let Step { command, output, .. } = &self.steps[last];
        if spaced(output).contains(&spaced(text)) {
            self.incidents[self.played[last].incidents.clone()].iter_mut().for_each(soften);
            return (0, String::new(), None);
        }
        let message = format!("`{command}` did not print {text:?}\n");
        self.incidents.push(incidents::failed_expectation(self, line, text, command, output));
        (1, message, None)
    }

    /// The name of a block with a `count` stands for all its machines.
    fn operate(&mut self, line: &Line, verb: MachineVerb, name: &str) -> Result {
        let setup = self.setup.clone();
        let by_node = || self.cluster.machines().find(|it| it.node.as_ref().is_some_and(|node| node.name == name));
        let names: Vec<String> = match self.cluster.machine(name).or_else(by_node) {
            Some(machine) => vec![machine.name.to_string()],
            None => setup
                .layout
                .machines
                .iter()
                .filter(|block| block.name == name)
                .flat_map(|block| block.names())
                .collect(),
        };
        if names.is_empty() {
            let known = || self.cluster.machines().map(|machine| &*machine.name);
            let help = did_you_mean(name, known()).map_or_else(
                || format!("the machines are {}", crate::words::list(known(), 6)),
                |near| format!("did you mean {near}?"),
            );
            let message = format!("there is no machine named {name}; {help}\n");
            let mut problem = incidents::failed_step(self, line, 1, &message);
            problem.finding.code = Code::Unreadable;
            self.incidents.push(problem);
            return (1, message, None);
        }
        for name in &names {
            let done = match verb {
                MachineVerb::Start => self.cluster.start_machine(name).and_then(|()| {
                    let provide =
                        |block| boot::provide_volumes(&mut self.cluster, block, name).map_err(Refusal::failed);
                    setup.layout.machine_of(name).map_or(Ok(()), provide)
                }),
                MachineVerb::Stop => self.cluster.stop_machine(name),
                MachineVerb::Partition => self.cluster.partition(name),
                MachineVerb::Heal => self.cluster.heal(name),
            };
            if let Err(refusal) = done {
                // An agent that exits has a finding of its own.
                if self.cluster.machine(name).is_some_and(|it| it.startup_error.is_none()) || verb != MachineVerb::Start
                {
                    self.incidents.push(incidents::failed_step(self, line, 1, &refusal.message));
                }
                return (1, format!("{refusal}\n"), None);
            }
        }
        (0, String::new(), None)
    }
}

fn soften(problem: &mut Problem) {
    if problem.finding.code != Code::Limit {
        problem.finding.severity = problem.finding.severity.max(Severity::Warning);
    }
}
