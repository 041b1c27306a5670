//! Plays one step.

use std::sync::Arc;

use sandtable_cluster::{Halt, Refusal};
use sandtable_console::{End, JobAction, Outcome};
use sandtable_syntax::did_you_mean;

use crate::specs::Workspace;
use crate::steps::{Action, Line, MachineVerb};
use crate::words::spaced;
use crate::{Origin, Played, Run, Step, boot};

/// What came of a step, beyond its exit code and output.
pub enum Effect {
    None,
    /// The origin is that of the jobspec that the command read.
    Command(Box<Outcome>, Option<Arc<Origin>>),
    /// An `expect` was held against the command at this position among the steps.
    Expected {
        command: usize,
        is_met: bool,
    },
    UnknownMachine,
    AgentExited,
    MachineRefused(Refusal),
    Halted(Halt),
}

impl Effect {
    /// Why time stopped, if it did.
    pub fn halt(&self) -> Option<&Halt> {
        match self {
            Effect::Halted(halt) => Some(halt),
            Effect::Command(outcome, _) => match &outcome.end {
                End::Halted(halt) => Some(halt),
                _ => None,
            },
            _ => None,
        }
    }
}

/// A step's exit code, output and effect.
type Done = (i32, String, Effect);

impl Action {
    /// It changes nothing.
    pub fn is_passive(&self) -> bool {
        matches!(self, Action::Expect(_) | Action::Snapshot(_))
    }
}

impl Run {
    /// Adds the line to `steps` and `played`. An `apply` must first be expanded, by `assume::apply`.
    pub fn play(&mut self, line: &Line) -> Effect {
        let start = self.cluster.now();
        self.cluster.begin_step();
        let of_clock = |result: Result<(), Halt>| match result {
            Ok(()) => (0, String::new(), Effect::None),
            Err(halt) => (1, format!("sandtable: {halt}\n"), Effect::Halted(halt)),
        };
        let (exit_code, output, effect) = match &line.action {
            Action::Nomad(words) => self.command(words),
            Action::Apply(_) => unreachable!("`apply` is replaced by its steps before it is played"),
            Action::Expect(text) => self.expect(text),
            Action::Sleep(duration) => of_clock(self.cluster.advance(*duration)),
            Action::Settle => of_clock(self.cluster.settle()),
            Action::RollOut { after_index } => of_clock(self.cluster.roll_out(*after_index, &mut self.promoted)),
            Action::Machine(verb, name) => self.operate(*verb, name),
            Action::Snapshot(label) => {
                self.snapshots.push((label.clone(), self.cluster.state().clone()));
                (0, String::new(), Effect::None)
            }
        };
        let end = self.cluster.now();
        let has_waited = matches!(line.action, Action::Settle | Action::RollOut { .. });
        if end > start {
            self.has_waited_in_vain = has_waited && !self.cluster.is_settled();
        }
        if !line.action.is_passive() {
            self.has_just_settled = has_waited;
        }
        self.is_halted = effect.halt().is_some();
        self.played.push(Played { line: line.clone(), start, end });
        self.steps.push(Step { command: line.text.clone(), exit_code, output });
        self.alike_origins = Arc::default();
        effect
    }

    fn command(&mut self, words: &[String]) -> Done {
        self.last_command = Some(self.played.len());
        let setup = self.setup.clone();
        let workspace = Workspace { setup: &setup, files: &setup.files };
        let mut outcome = sandtable_console::execute(&mut self.cluster, words, &workspace);
        let mut origin = None;
        if let Some(job) = &outcome.job {
            let read = Arc::new(Origin { source_map: job.parsed.source_map.clone(), words: words.to_vec() });
            if let (JobAction::Run, Some(id), Some(stored)) = (job.action, job.id, &job.stored) {
                Arc::make_mut(&mut self.origins).entry(id).or_default().push((stored.clone(), read.clone()));
            }
            origin = Some(read);
        }
        (outcome.exit_code, std::mem::take(&mut outcome.output), Effect::Command(Box::new(outcome), origin))
    }

    fn expect(&self, text: &str) -> Done {
        let Some(last) = self.last_command else {
            return (1, "there has been no nomad command\n".to_owned(), Effect::None);
        };
        let Step { command, output, .. } = &self.steps[last];
        let is_met = spaced(output).contains(&spaced(text));
        let effect = Effect::Expected { command: last, is_met };
        if is_met { (0, String::new(), effect) } else { (1, format!("`{command}` did not print {text:?}\n"), effect) }
    }

    /// The name of a block with a `count` stands for all its machines.
    fn operate(&mut self, verb: MachineVerb, name: &str) -> Done {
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
            return (1, message, Effect::UnknownMachine);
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
                MachineVerb::Refit => match setup.refitted.get(name) {
                    Some(node) => self.cluster.refit_machine(name, node.clone()),
                    None => Ok(()),
                },
                MachineVerb::Remove => self.cluster.stop_machine(name).map(|()| {
                    // One that never joined, or has been collected, has no node to purge.
                    if let Some(node) = self.cluster.machine(name).and_then(|machine| machine.node_id) {
                        let _ = self.cluster.purge_node(node);
                    }
                }),
                MachineVerb::Heal => self.cluster.heal(name),
            };
            if let Err(refusal) = done {
                let has_exited = verb == MachineVerb::Start
                    && self.cluster.machine(name).is_none_or(|it| it.startup_error.is_some());
                let output = format!("{refusal}\n");
                return (1, output, if has_exited { Effect::AgentExited } else { Effect::MachineRefused(refusal) });
            }
        }
        (0, String::new(), Effect::None)
    }
}
