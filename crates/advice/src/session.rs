//! A run that is watched as it is played, so that what goes wrong on the way can be told.

use std::sync::{Arc, OnceLock};

use sandtable_cluster::Progress;
use sandtable_model::{Dur, SimTime};
use sandtable_scenario::setup::{Setup, unreadable};
use sandtable_scenario::steps::{Action, Line};
use sandtable_scenario::{Files, Finding, Options, Run, Step, Variation, Watcher};
use sandtable_syntax::Diagnostic;

use crate::causes::lack::unplaced;
use crate::diagnose;
use crate::diagnose::History;
use crate::edit::{Edit, Editor, MachineChange};
use crate::problem::Problem;

/// A clone is cheap, and goes its own way.
#[derive(Clone)]
pub struct Session {
    pub run: Run,
    history: History,
    /// For a change: the session of the old files, at rest.
    pub(crate) before: Option<Arc<Session>>,
    watcher: Option<Watcher>,
    /// How many of the lines played were the scenario's own. The rest were typed.
    own_lines: usize,
    /// Time has passed since the journal last looked.
    is_unobserved: bool,
    pub(crate) memo: Memo,
}

/// What has been worked out about the present state.
#[derive(Clone, Default)]
pub(crate) struct Memo {
    problems: OnceLock<Vec<Problem>>,
    work: OnceLock<u64>,
    settled: OnceLock<Arc<Session>>,
    /// The problems to tell, and how many more are accepted.
    pub attributed: OnceLock<(Vec<Problem>, u32)>,
}

impl Session {
    /// Plays a scenario to its end. Whatever is wrong with the input is among the findings.
    pub fn open(files: Files, options: Options) -> Session {
        Session::open_with_progress(files, options, None)
    }

    pub fn open_with_progress(files: Files, options: Options, watcher: Option<Watcher>) -> Session {
        let mut session = Session::start(files, options, &Variation { watcher, ..Variation::default() });
        session.run.cluster.set_progress(None);
        session
    }

    /// The watcher also watches each replay, as for a fix, and so may end them all by unwinding.
    pub fn open_watched(files: Files, options: Options, watcher: Watcher) -> Session {
        Session { watcher: Some(watcher.clone()), ..Session::open_with_progress(files, options, Some(watcher)) }
    }

    /// The session of a scenario whose files could not even be fetched.
    pub fn unreadable(error: &Diagnostic) -> Session {
        Session::new(Run::unbooted(Setup { seed: 1, ..Setup::default() }), vec![unreadable(error)])
    }

    fn new(run: Run, errors: Vec<Finding>) -> Session {
        let history = History::new(errors);
        Session { run, history, before: None, watcher: None, own_lines: 0, is_unobserved: false, memo: Memo::default() }
    }

    fn start(files: Files, options: Options, variation: &Variation) -> Session {
        let (run, errors) = Run::start(files, options, variation);
        let setup = run.setup.clone();
        let mut session = Session::new(run, errors);
        session.play_all(&setup.steps);
        session.own_lines = session.run.played.len();
        session
    }

    /// Applies other files to this run once it is at rest. That session's findings are only those that this one lacks.
    #[must_use]
    pub fn changed_to(&self, files: Files, options: Options, variation: &Variation) -> Session {
        Session::after(Arc::new(self.settled().clone()), files, options, variation)
    }

    fn after(before: Arc<Session>, files: Files, options: Options, variation: &Variation) -> Session {
        let (run, lines, errors) = before.run.changed_to(files, options, variation);
        let mut session = Session { before: Some(before), ..Session::new(run, errors) };
        session.play_all(&lines);
        session.roll_out();
        session.own_lines = session.run.played.len();
        session
    }

    /// For a change: the session of the old files.
    pub fn before(&self) -> Option<&Session> {
        self.before.as_deref()
    }

    /// Lets time pass as the end of a change does, promoting canaries.
    pub fn roll_out(&mut self) {
        let after_index = self.before().map_or(0, |before| before.run.cluster.state().index());
        self.play_all(&[Line { text: "settle".to_owned(), number: None, action: Action::RollOut { after_index } }]);
    }

    /// The scenario's files with so many machines in one block, if its text allows that.
    pub fn with_machines(&self, block: &str, count: u32) -> Option<Files> {
        let mut editor = Editor::new(&self.run.setup);
        editor
            .apply(&Edit::Machine { name: block.to_owned(), change: MachineChange::Set("count", count.to_string()) })?;
        Some(self.run.setup.files.with(&editor.changed))
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn into_run(self) -> Run {
        self.run
    }

    /// Plays other files, or the same ones otherwise, and then whatever has been typed since.
    #[must_use]
    pub fn replay(&self, files: Files, variation: &Variation) -> Session {
        // A short replay reports no progress of its own.
        if let Some(watcher) = &self.watcher {
            watcher(Progress { events: 0, allocs: 0, elapsed: Dur::ZERO });
        }
        let options = self.run.setup.options.clone();
        let variation = &Variation { watcher: self.watcher.clone(), ..variation.clone() };
        let mut session = match (&self.before, variation.seed) {
            (None, _) => Session::start(files, options, variation),
            (Some(before), None) => Session::after(before.clone(), files, options, variation),
            (Some(before), seed) => {
                let before = before.replay(before.run.setup.files.clone(), &Variation { seed, ..Variation::default() });
                before.changed_to(files, options, variation)
            }
        };
        let typed = self.run.played.iter().skip(self.own_lines).map(|played| played.line.clone());
        session.play_all(&typed.collect::<Vec<_>>());
        session
    }

    /// The run as it stood so many milliseconds after it began.
    #[must_use]
    pub fn at(&self, ms: u64) -> Session {
        if ms >= self.run.now_ms() {
            return self.clone();
        }
        let horizon = Some(self.run.began() + Dur::millis(ms as i64 + 1) - Dur(1));
        self.replay(self.run.setup.files.clone(), &Variation { horizon, ..Variation::default() })
    }

    /// The same scenario, begun at another moment.
    #[must_use]
    pub fn begun_at(self, start: SimTime) -> Session {
        let setup = self.run.setup.clone();
        drop(self);
        Session::open(setup.files.clone(), Options { start: Some(start), ..setup.options.clone() })
    }

    /// The run once time has gone on until it is at rest.
    pub fn settled(&self) -> &Session {
        if self.run.is_at_rest() || !self.run.is_whole() {
            return self;
        }
        self.memo.settled.get_or_init(|| {
            let mut settled = Session { memo: Memo::default(), ..self.clone() };
            settled.play(&Line { text: "settle".to_owned(), number: None, action: Action::Settle });
            Arc::new(settled)
        })
    }

    /// Plays one more line, of any kind that `steps.txt` may hold.
    pub fn exec(&mut self, line: &str) -> Step {
        let step = |exit_code, output| Step { command: line.trim().to_owned(), exit_code, output };
        match Line::parse(&sandtable_syntax::paste::clean(line)) {
            Ok(None) => step(0, String::new()),
            Ok(Some(_)) if !self.run.is_whole() => step(1, format!("the run has stopped: {}\n", self.verdict().text)),
            Ok(Some(Line { action: Action::Apply(paths), text, .. })) => self.apply(text, &paths),
            Ok(Some(line)) => {
                self.play(&line);
                self.run.steps[self.run.steps.len() - 1].clone()
            }
            Err(message) => step(1, message + "\n"),
        }
    }

    /// An `apply` that was typed. Those of `steps.txt` were replaced by their steps when it was read.
    fn apply(&mut self, command: String, paths: &[String]) -> Step {
        let lines = match sandtable_scenario::assume::apply(&self.run.setup, paths) {
            Ok(applied) => applied.lines,
            Err(message) => return Step { command, exit_code: 1, output: message + "\n" },
        };
        let first = self.run.steps.len();
        self.play_all(&lines);
        let steps = &self.run.steps[first..];
        Step {
            command,
            exit_code: steps.iter().map(|step| step.exit_code).max().unwrap_or(0),
            output: steps.iter().flat_map(|step| ["$ ", &step.command, "\n", &step.output]).collect(),
        }
    }

    fn play_all(&mut self, lines: &[Line]) {
        for line in lines {
            if self.run.is_whole() {
                self.play(line);
            }
        }
    }

    fn play(&mut self, line: &Line) {
        // The problems that stand are noted before a step that may take them away. The end of a run needs no such note.
        if !line.action.is_passive() && std::mem::take(&mut self.is_unobserved) {
            self.history.journal.observe(&self.run);
        }
        let (start, index) = (self.run.cluster.now(), self.run.cluster.state().index());
        let effect = self.run.play(line);
        self.is_unobserved |= self.run.cluster.now() > start;
        self.history.of_steps.note(&self.run, line, &effect, index);
        self.memo = Memo::default();
    }

    /// How many problems the files and the steps themselves have had.
    pub fn step_problems(&self) -> usize {
        self.history.of_steps.all.len()
    }

    pub(crate) fn is_of_step(&self, problem: &Problem) -> bool {
        self.history.of_steps.all.iter().any(|it| it.key() == problem.key())
    }

    /// All that is wrong, short of what takes another run to learn. Errors come first.
    pub fn problems(&self) -> &[Problem] {
        self.memo.problems.get_or_init(|| diagnose::problems(&self.run, &self.settled().run, &self.history))
    }

    /// A measure of what playing the scenario took, in about the cost of one event.
    pub(crate) fn work(&self) -> u64 {
        *self.memo.work.get_or_init(|| work_of(&self.run))
    }
}

fn work_of(run: &Run) -> u64 {
    let state = run.cluster.state();
    let bytes: u64 = run.setup.files.iter().map(|(_, text)| text.len() as u64).sum();
    let objects = 4 * (state.listings().len() + state.allocs().len()) as u64 + 20 * run.steps.len() as u64;
    let objects = objects + 400 * run.origins.values().map(Vec::len).sum::<usize>() as u64;
    // Each group that lacks allocations is held against every node, and each of them is planned again and again.
    let lacking = unplaced(run).map(|it| 50 + state.listings().len() as u64 + u64::from(it.count)).sum::<u64>();
    run.cluster.events() + objects + lacking + bytes / 10
}
