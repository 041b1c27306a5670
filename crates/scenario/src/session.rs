//! A scenario that has been played, and can be played further.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sandtable_cluster::Cluster;
use sandtable_fingerprint::AgentConfig;
use sandtable_jobspec::SourceMap;
use sandtable_model::job::Job;
use sandtable_model::{Dur, JobId, NodeId, Release, SimTime, State};
use sandtable_syntax::Diagnostic;
use serde::Serialize;

use crate::boot::{Agents, boot};
use crate::diagnose::{self, Journal, Problem};
use crate::layout::Machine;
use crate::setup::{Setup, unreadable};
use crate::steps::{Action, Line, MachineVerb};
use crate::{FileKind, Files, Finding, Options, fix};

/// Told now and then how far a long run has come.
pub type Watcher = Arc<dyn Fn(sandtable_cluster::Progress) + Send + Sync>;

type Registration = (Arc<Job>, Arc<Origin>);

/// By job and `job_modify_index`: the position of the last registration with that spec.
type AlikeOrigins = BTreeMap<(JobId, u64), Option<usize>>;

/// A clone is cheap, and goes its own way.
#[derive(Clone)]
pub struct Session {
    pub(crate) setup: Arc<Setup>,
    pub(crate) agents: Arc<Agents>,
    pub(crate) cluster: Cluster,
    pub(crate) is_booted: bool,
    /// A limit or the horizon has ended the run early.
    pub(crate) is_halted: bool,
    /// The last step was `settle`, and it gave up after an hour.
    pub(crate) has_waited_in_vain: bool,
    /// The last step that did anything was `settle`.
    pub(crate) has_just_settled: bool,
    /// Time has passed since the journal last looked.
    pub(crate) is_unobserved: bool,
    pub(crate) steps: Vec<Step>,
    /// One for each of `steps`.
    pub(crate) played: Vec<Played>,
    /// The position of the last `nomad` step.
    pub(crate) last_command: Option<usize>,
    pub(crate) snapshots: Vec<(String, State)>,
    /// For each job, what was registered from which file, oldest first.
    pub(crate) origins: Arc<BTreeMap<JobId, Vec<Registration>>>,
    /// What went wrong with files and steps.
    pub(crate) incidents: Vec<Problem>,
    pub(crate) journal: Journal,
    pub(crate) memo: Memo,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Step {
    pub command: String,
    pub exit_code: i32,
    pub output: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Played {
    pub line: Line,
    pub start: SimTime,
    pub end: SimTime,
    /// Those of the session's incidents that are this step's.
    pub incidents: std::ops::Range<usize>,
}

/// The file from which a job came, and the command that read it.
#[derive(Debug)]
pub(crate) struct Origin {
    pub source_map: SourceMap,
    pub words: Vec<String>,
}

/// What has been worked out about the present state.
#[derive(Clone, Default)]
pub(crate) struct Memo {
    problems: OnceLock<Vec<Problem>>,
    work: OnceLock<u64>,
    settled: OnceLock<Arc<Session>>,
    pub attributed: OnceLock<Vec<Problem>>,
    alike_origins: Arc<Mutex<AlikeOrigins>>,
}

/// How a run differs from what its files and options say.
#[derive(Clone, Default)]
pub(crate) struct Variation {
    pub release: Option<Release>,
    pub seed: Option<u64>,
    pub horizon: Option<SimTime>,
    pub most_events: Option<u64>,
    pub watcher: Option<Watcher>,
}

impl Session {
    /// Plays a scenario to its end. Whatever is wrong with the input is among the findings.
    pub fn open(files: Files, options: Options) -> Session {
        Session::open_with_progress(files, options, None)
    }

    pub fn open_with_progress(files: Files, options: Options, watcher: Option<Watcher>) -> Session {
        let mut session = Session::start(files, options, &Variation { watcher, ..Variation::default() });
        session.cluster.set_progress(None);
        session
    }

    /// The session of a scenario whose files could not even be fetched.
    pub fn unreadable(error: &Diagnostic) -> Session {
        Session::new(Arc::new(Setup { seed: 1, ..Setup::default() }), Err(vec![unreadable(error)]))
    }

    fn new(setup: Arc<Setup>, booted: Result<(Cluster, Arc<Agents>), Vec<Finding>>) -> Session {
        let ((cluster, agents), errors) = match booted {
            Ok(booted) => (booted, Vec::new()),
            Err(errors) => ((Cluster::new(Default::default()), Arc::default()), errors),
        };
        Session {
            setup,
            agents,
            cluster,
            is_booted: errors.is_empty(),
            is_halted: false,
            has_waited_in_vain: false,
            has_just_settled: false,
            is_unobserved: false,
            steps: Vec::new(),
            played: Vec::new(),
            last_command: None,
            snapshots: Vec::new(),
            origins: Arc::default(),
            incidents: errors.into_iter().map(|error| Problem::new("input", error)).collect(),
            journal: Journal::default(),
            memo: Memo::default(),
        }
    }

    fn start(files: Files, mut options: Options, variation: &Variation) -> Session {
        options.seed = variation.seed.or(options.seed);
        let (setup, errors) = Setup::read(files, options, variation.release);
        let booted = if errors.is_empty() { boot(&setup) } else { Err(errors) };
        let mut session = Session::new(Arc::new(setup), booted.map(|(cluster, agents)| (cluster, Arc::new(agents))));
        if let Some(budget) = variation.most_events.into_iter().chain(session.setup.options.max_events).min() {
            session.cluster.set_budget(budget);
        }
        session.cluster.set_horizon(variation.horizon);
        session.cluster.set_progress(variation.watcher.clone());
        let setup = session.setup.clone();
        session.play_all(&setup.steps);
        session
    }

    fn play_all(&mut self, lines: &[Line]) {
        for line in lines {
            if self.is_whole() {
                self.play(line);
            }
        }
    }

    /// Plays other files, or the same ones otherwise, and then whatever has been typed since.
    pub(crate) fn replay(&self, files: Files, variation: &Variation) -> Session {
        let mut session = Session::start(files, self.setup.options.clone(), variation);
        let typed = self.played.iter().skip(self.setup.steps.len()).map(|played| played.line.clone());
        session.play_all(&typed.collect::<Vec<_>>());
        session
    }

    /// The run as it stood so many milliseconds after it began.
    pub fn at(&self, ms: u64) -> Session {
        if ms >= self.now_ms() {
            return self.clone();
        }
        let horizon = Some(self.began() + Dur::millis(ms as i64 + 1) - Dur(1));
        self.replay(self.setup.files.clone(), &Variation { horizon, ..Variation::default() })
    }

    /// A clone without its past, for a caller that will drive the cluster itself.
    pub(crate) fn fork(&self) -> Session {
        let booted = (self.cluster.clone(), self.agents.clone());
        Session { origins: self.origins.clone(), ..Session::new(self.setup.clone(), Ok(booted)) }
    }

    /// Nothing is under way, or the last step has waited for it as long as a step does.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.has_just_settled || self.cluster.is_settled() && !self.cluster.awaits_scripted_failure()
    }

    /// The run once time has gone on until it is at rest.
    pub(crate) fn settled(&self) -> &Session {
        if self.is_at_rest() || !self.is_whole() {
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
        let refused =
            |output: &str| Step { command: line.trim().to_owned(), exit_code: 1, output: format!("{output}\n") };
        match Line::parse(&sandtable_syntax::paste::clean(line)) {
            Ok(None) => Step { command: line.trim().to_owned(), exit_code: 0, output: String::new() },
            Ok(Some(_)) if !self.is_whole() => refused(&format!("the run has stopped: {}", self.verdict().text)),
            Ok(Some(line)) => self.play(&line),
            Err(message) => refused(&message),
        }
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn into_cluster(self) -> Cluster {
        self.cluster
    }

    pub fn seed(&self) -> u64 {
        self.setup.seed
    }

    pub fn nomad_version(&self) -> Release {
        self.setup.release
    }

    pub fn now_ms(&self) -> u64 {
        self.millis(self.cluster.now())
    }

    pub fn files(&self) -> &Files {
        &self.setup.files
    }

    /// What each file was taken for.
    pub fn kinds(&self) -> Vec<(String, FileKind)> {
        self.setup.files.names().map(|name| (name.to_owned(), self.setup.inventory.kind(name))).collect()
    }

    /// The `cluster.hcl` that says what was assumed about the cluster, if anything was. The run is the same with it.
    pub fn written_assumptions(&self) -> Option<Files> {
        let name = self.setup.cluster_name();
        let text = self.setup.with_assumptions(self.setup.text(name));
        (!self.setup.assumed.is_empty()).then(|| Files::from_iter([(name, text)]))
    }

    /// The `steps.txt` that does what this scenario does, and then `lines`.
    pub fn with_steps(&self, lines: &str) -> Files {
        Files::from_iter([(self.setup.steps_name(), fix::append_to_file(&self.setup.steps_text(), lines))])
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.is_booted && !self.is_halted
    }

    pub(crate) fn problems(&self) -> &[Problem] {
        self.memo.problems.get_or_init(|| diagnose::problems(self))
    }

    /// A measure of what playing the scenario took, in about the cost of one event.
    pub(crate) fn work(&self) -> u64 {
        *self.memo.work.get_or_init(|| self.count_work())
    }

    fn count_work(&self) -> u64 {
        let state = self.cluster.state();
        let bytes: u64 = self.setup.files.iter().map(|(_, text)| text.len() as u64).sum();
        let objects = 4 * (state.listings().len() + state.allocs().len()) as u64 + 20 * self.steps.len() as u64;
        let objects = objects + 400 * self.origins.values().map(Vec::len).sum::<usize>() as u64;
        // Each group that lacks allocations is held against every node, and each missing allocation is planned again and again.
        let lacking = self.unplaced().map(|it| 50 + state.listings().len() as u64 + u64::from(it.count)).sum::<u64>();
        self.cluster.events() + objects + lacking + bytes / 10
    }

    fn began(&self) -> SimTime {
        self.cluster.now() - self.cluster.elapsed()
    }

    pub(crate) fn millis(&self, time: SimTime) -> u64 {
        time.0.saturating_sub(self.began().0) / 1_000_000
    }

    /// The time since the run began, as `0:42` or `1:05:00`.
    pub(crate) fn clock(&self, time: SimTime) -> String {
        let seconds = self.millis(time) / 1000;
        match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
            (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
            (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
        }
    }

    /// The file behind a version of a job: the one that registered it or, for a revert, its like.
    pub(crate) fn origin(&self, id: JobId, job: &Job) -> Option<&Arc<Origin>> {
        let parent = self.cluster.state().job_entry(id).parent;
        let origins = self.origins.get(&id).or_else(|| self.origins.get(&parent?))?;
        let exact = origins.iter().rfind(|(it, _)| it.version == job.version && it.create_index == job.create_index);
        let alike = || {
            let mut known = self.memo.alike_origins.lock().unwrap_or_else(PoisonError::into_inner);
            let search = || origins.iter().rposition(|(it, _)| it.has_same_spec(job));
            origins.get((*known.entry((id, job.job_modify_index)).or_insert_with(search))?)
        };
        let earlier = || origins.iter().rfind(|(it, _)| parent.is_some() || it.version <= job.version);
        exact.or_else(alike).or_else(earlier).map(|(_, origin)| origin)
    }

    pub(crate) fn record_origin(&mut self, id: JobId, origin: &Arc<Origin>) {
        if let Some(job) = self.cluster.state().job(id) {
            Arc::make_mut(&mut self.origins).entry(id).or_default().push((job.clone(), origin.clone()));
        }
    }

    pub(crate) fn machine_name(&self, node: NodeId) -> String {
        self.cluster.machine_of(node).name.to_string()
    }

    pub(crate) fn node_name(&self, node: NodeId) -> &str {
        &self.cluster.state().node(node).node.name
    }

    pub(crate) fn block_of(&self, node: NodeId) -> Option<&Machine> {
        self.setup.layout.machine_of(&self.cluster.machine_of(node).name)
    }

    pub(crate) fn config_of(&self, node: NodeId) -> Option<&AgentConfig> {
        self.config_of_machine(&self.cluster.machine_of(node).name)
    }

    pub(crate) fn config_of_machine(&self, name: &str) -> Option<&AgentConfig> {
        let position = self.setup.layout.machines.iter().position(|block| block.has(name))?;
        Some(&self.agents.clients.get(position)?.config)
    }

    pub(crate) fn was_started(&self, block: &Machine) -> bool {
        let starts = |it: &Played| matches!(&it.line.action, Action::Machine(MachineVerb::Start, name) if block.has(name) || *name == block.name);
        self.played.iter().any(starts)
    }
}
