//! A scenario that has been played, and can be played further.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use sandtable_cluster::Cluster;
use sandtable_fingerprint::AgentConfig;
use sandtable_jobspec::SourceMap;
use sandtable_model::job::Job;
use sandtable_model::{JobId, NodeId, Release, SimTime, State, api};
use serde::{Serialize, Serializer};

use crate::boot::{Agents, boot};
use crate::files::append_to_file;
use crate::layout::Machine;
use crate::setup::Setup;
use crate::steps::{Action, Line, MachineVerb};
use crate::{FileKind, Files, Finding, Options, Place};

/// Told now and then how far a long run has come.
pub type Watcher = Arc<dyn Fn(sandtable_cluster::Progress) + Send + Sync>;

type Registration = (Arc<Job>, Arc<Origin>);

/// By job and `job_modify_index`: the position of the last registration with that spec.
type AlikeOrigins = BTreeMap<(JobId, u64), Option<usize>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Step {
    pub command: String,
    pub exit_code: i32,
    pub output: String,
}

#[derive(Clone, Debug)]
pub struct Played {
    pub line: Line,
    pub start: SimTime,
    pub end: SimTime,
}

/// The file from which a job came, and the command that read it.
#[derive(Debug)]
pub struct Origin {
    pub source_map: SourceMap,
    pub words: Vec<String>,
}

/// How a run differs from what its files and options say.
#[derive(Clone, Default)]
pub struct Variation {
    pub release: Option<Release>,
    pub seed: Option<u64>,
    pub horizon: Option<SimTime>,
    pub most_events: Option<u64>,
    pub watcher: Option<Watcher>,
    /// For a change: every task of this version of this job crashes.
    pub crash: Option<(String, u64)>,
}

/// A clone is cheap, and goes its own way.
#[derive(Clone)]
pub struct Run {
    pub setup: Arc<Setup>,
    pub agents: Arc<Agents>,
    pub cluster: Cluster,
    pub is_booted: bool,
    /// A limit or the horizon has ended the run early.
    pub is_halted: bool,
    /// The last step was `settle`, and it gave up after an hour.
    pub has_waited_in_vain: bool,
    /// The last step that did anything was `settle`.
    pub(crate) has_just_settled: bool,
    pub steps: Vec<Step>,
    /// One for each of `steps`.
    pub played: Vec<Played>,
    /// For a change: the jobs whose canaries were promoted.
    pub promoted: Vec<JobId>,
    /// The position of the last `nomad` step.
    pub(crate) last_command: Option<usize>,
    pub snapshots: Vec<(String, State)>,
    /// For each job, what was registered from which file, oldest first.
    pub origins: Arc<BTreeMap<JobId, Vec<Registration>>>,
    pub(crate) alike_origins: Arc<Mutex<AlikeOrigins>>,
}

struct Snapshot<'a>(&'a str, &'a State);

impl Serialize for Snapshot<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        api::snapshot(self.1, self.0).serialize(serializer)
    }
}

impl Run {
    /// Reads the files and boots the machines, but plays no step. If there are errors, the run is not booted.
    pub fn start(files: Files, mut options: Options, variation: &Variation) -> (Run, Vec<Finding>) {
        options.seed = variation.seed.or(options.seed);
        let (setup, errors) = Setup::read(files, options, variation.release);
        let booted = if errors.is_empty() { boot(&setup) } else { Err(errors) };
        let (cluster, agents) = match booted {
            Ok(booted) => booted,
            Err(errors) => return (Run::unbooted(setup), errors),
        };
        let mut run = Run::new(Arc::new(setup), cluster, Arc::new(agents));
        run.vary(variation);
        (run, Vec::new())
    }

    pub(crate) fn vary(&mut self, variation: &Variation) {
        if let Some(budget) = variation.most_events.into_iter().chain(self.setup.options.max_events).min() {
            self.cluster.set_budget(budget);
        }
        self.cluster.set_horizon(variation.horizon);
        self.cluster.set_progress(variation.watcher.clone());
    }

    /// Plays a scenario to its end, for a caller that wants no advice.
    pub fn open(files: Files, options: Options) -> Result<Run, Vec<Finding>> {
        let (mut run, errors) = Run::start(files, options, &Variation::default());
        if !errors.is_empty() {
            return Err(errors);
        }
        for line in &run.setup.clone().steps {
            if run.is_whole() {
                run.play(line);
            }
        }
        Ok(run)
    }

    pub fn unbooted(setup: Setup) -> Run {
        Run { is_booted: false, ..Run::new(Arc::new(setup), Cluster::new(Default::default()), Arc::default()) }
    }

    fn new(setup: Arc<Setup>, cluster: Cluster, agents: Arc<Agents>) -> Run {
        Run {
            setup,
            agents,
            cluster,
            is_booted: true,
            is_halted: false,
            has_waited_in_vain: false,
            has_just_settled: false,
            steps: Vec::new(),
            played: Vec::new(),
            promoted: Vec::new(),
            last_command: None,
            snapshots: Vec::new(),
            origins: Arc::default(),
            alike_origins: Arc::default(),
        }
    }

    /// A clone without its past, for a caller that will drive the cluster itself.
    #[must_use]
    pub fn fork(&self) -> Run {
        Run { origins: self.origins.clone(), ..Run::new(self.setup.clone(), self.cluster.clone(), self.agents.clone()) }
    }

    /// Those that the steps took or, without any, one of the end. They stream, and are never built in memory.
    pub fn snapshots(&self) -> impl Serialize + '_ {
        let mut snapshots: Vec<Snapshot> = self.snapshots.iter().map(|(label, state)| Snapshot(label, state)).collect();
        if snapshots.is_empty() {
            snapshots.push(Snapshot("end", self.cluster.state()));
        }
        snapshots
    }

    /// The cluster as it is now, in Nomad's API objects.
    pub fn snapshot(&self) -> impl Serialize + '_ {
        Snapshot("now", self.cluster.state())
    }

    pub fn step_place(&self, line: &Line) -> Option<Place> {
        line.number.map(|number| Place::line(self.setup.steps_name(), number))
    }

    /// Nothing is under way, or the last step has waited for it as long as a step does.
    pub fn is_at_rest(&self) -> bool {
        self.has_just_settled || self.cluster.is_settled() && !self.cluster.awaits_scripted_failure()
    }

    pub fn now_ms(&self) -> u64 {
        self.millis(self.cluster.now())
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
        Files::from_iter([(self.setup.steps_name(), append_to_file(&self.setup.steps_text(), lines))])
    }

    pub fn is_whole(&self) -> bool {
        self.is_booted && !self.is_halted
    }

    pub fn began(&self) -> SimTime {
        self.cluster.now() - self.cluster.elapsed()
    }

    pub fn millis(&self, time: SimTime) -> u64 {
        time.0.saturating_sub(self.began().0) / 1_000_000
    }

    /// The time since the run began, as `0:42` or `1:05:00`.
    pub fn clock(&self, time: SimTime) -> String {
        let seconds = self.millis(time) / 1000;
        match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
            (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
            (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
        }
    }

    /// The file behind a version of a job: the one that registered it or, for a revert, its like.
    pub fn origin(&self, id: JobId, job: &Job) -> Option<&Arc<Origin>> {
        let parent = self.cluster.state().job_entry(id).parent;
        let origins = self.origins.get(&id).or_else(|| self.origins.get(&parent?))?;
        let exact = origins.iter().rfind(|(it, _)| it.version == job.version && it.create_index == job.create_index);
        let alike = || {
            let mut known = self.alike_origins.lock().unwrap_or_else(PoisonError::into_inner);
            let search = || origins.iter().rposition(|(it, _)| it.has_same_spec(job));
            origins.get((*known.entry((id, job.job_modify_index)).or_insert_with(search))?)
        };
        let earlier = || origins.iter().rfind(|(it, _)| parent.is_some() || it.version <= job.version);
        exact.or_else(alike).or_else(earlier).map(|(_, origin)| origin)
    }

    pub fn record_origin(&mut self, id: JobId, origin: &Arc<Origin>) {
        if let Some(job) = self.cluster.state().job(id) {
            Arc::make_mut(&mut self.origins).entry(id).or_default().push((job.clone(), origin.clone()));
        }
    }

    pub fn machine_name(&self, node: NodeId) -> String {
        self.cluster.machine_of(node).name.to_string()
    }

    pub fn node_name(&self, node: NodeId) -> &str {
        &self.cluster.state().node(node).node.name
    }

    pub fn block_of(&self, node: NodeId) -> Option<&Machine> {
        self.setup.layout.machine_of(&self.cluster.machine_of(node).name)
    }

    pub fn config_of(&self, node: NodeId) -> Option<&AgentConfig> {
        self.config_of_machine(&self.cluster.machine_of(node).name)
    }

    pub fn config_of_machine(&self, name: &str) -> Option<&AgentConfig> {
        let position = self.setup.layout.machines.iter().position(|block| block.has(name))?;
        Some(&self.agents.clients.get(position)?.config)
    }

    pub fn was_started(&self, block: &Machine) -> bool {
        let starts = |it: &Played| matches!(&it.line.action, Action::Machine(MachineVerb::Start, name) if block.has(name) || *name == block.name);
        self.played.iter().any(starts)
    }
}
