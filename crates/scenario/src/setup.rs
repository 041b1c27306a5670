//! From files to all that a run needs: the layout and the steps, read or assumed.

use std::collections::BTreeMap;

use sandtable_model::Release;
use sandtable_model::node::Node;
use sandtable_syntax::{Diagnostic, did_you_mean};

use crate::inventory::Inventory;
use crate::kind::{CLUSTER, INPUTS, STEPS};
use crate::layout::Layout;
use crate::steps::Line;
use crate::{Code, FileKind, Files, Finding, Options, assume, limits, references, specs, steps};

#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub files: Files,
    pub options: Options,
    pub inventory: Inventory,
    pub cluster_file: Option<String>,
    pub steps_file: Option<String>,
    /// An imported cluster, and pasted nodes.
    pub state_files: Vec<String>,
    pub release: Release,
    pub seed: u64,
    pub layout: Layout,
    /// The part of the layout that no file says, as it would be written in `cluster.hcl`.
    pub assumed: String,
    pub machines: assume::Machines,
    pub steps: Vec<Line>,
    pub notes: Vec<Finding>,
    /// For a change: the number, and so the id and address, of each machine that there is already.
    pub ordinals: BTreeMap<String, u32>,
    /// For a change: the new node, or startup error, of each machine that changes.
    pub refitted: BTreeMap<String, Result<Node, String>>,
}

impl Setup {
    /// Reads as far as it can. `release` wins over what the files and the options say.
    pub fn read(files: Files, options: Options, release: Option<Release>) -> (Setup, Vec<Finding>) {
        let mut setup = Setup::new(files, options);
        let errors = setup.check_sizes().and_then(|()| setup.read_own_files(release)).and_then(|()| {
            for (job, reads) in references::computed_reads(&setup) {
                setup.inventory.follow_reads(&setup.files, &job, reads.files.iter().map(String::as_str));
            }
            assume::fill(&mut setup)
        });
        (setup, errors.err().unwrap_or_default().iter().map(unreadable).collect())
    }

    /// What the files say themselves, as far as they can be read, with nothing assumed.
    pub fn survey(files: Files, options: Options) -> Setup {
        let mut setup = Setup::new(files, options);
        // What is wrong is told when the scenario is played.
        let _ = setup.read_own_files(None);
        setup
    }

    fn new(files: Files, options: Options) -> Setup {
        let inventory = Inventory::new(&files, &options);
        Setup { seed: options.seed.unwrap_or(1), files, options, inventory, ..Setup::default() }
    }

    /// The name under which `cluster.hcl` is, or would be, kept.
    pub fn cluster_name(&self) -> &str {
        self.cluster_file.as_deref().unwrap_or(CLUSTER)
    }

    pub fn steps_name(&self) -> &str {
        self.steps_file.as_deref().unwrap_or(STEPS)
    }

    pub fn text(&self, name: &str) -> &str {
        self.files.get(name).unwrap_or_default()
    }

    pub fn all(&self, kind: FileKind) -> Vec<&str> {
        self.inventory.all(&self.files, kind)
    }

    /// The var files that apply to every job.
    pub fn var_files(&self) -> Vec<&str> {
        let inputs = self.files.entry(INPUTS).map(|(name, _)| name);
        inputs.into_iter().chain(self.options.var_files.iter().map(String::as_str)).collect()
    }

    /// All the var files of a command that names `own` itself, the one that wins last. `inputs.vars.hcl` holds what the
    /// user filled in, so it wins unless the caller has chosen var files.
    pub fn var_files_with<T>(&self, shared: Vec<T>, own: Vec<T>) -> Vec<T> {
        let (weaker, stronger) = if self.options.var_files.is_empty() { (own, shared) } else { (shared, own) };
        weaker.into_iter().chain(stronger).collect()
    }

    /// The text of `cluster.hcl` with what was assumed written after it.
    pub fn with_assumptions(&self, own: &str) -> String {
        if self.assumed.is_empty() { own.to_owned() } else { crate::files::append_to_file(own, &self.assumed) }
    }

    /// `steps.txt` or, without one, the steps that were assumed.
    pub fn steps_text(&self) -> String {
        match &self.steps_file {
            Some(name) => self.text(name).to_owned(),
            None => steps::ASSUMED.to_owned(),
        }
    }

    fn check_sizes(&self) -> Result<(), Vec<Diagnostic>> {
        let is_state = |name: &str| self.inventory.kind(name) == FileKind::State;
        let too_large = |(name, text): (&str, &str)| match is_state(name) {
            true => (text.len() > limits::STATE_BYTES).then(|| Diagnostic::error(name, limits::STATE_TOO_LARGE)),
            false => (text.len() > limits::FILE_BYTES).then(|| Diagnostic::error(name, limits::FILE_TOO_LARGE)),
        };
        let mut errors: Vec<Diagnostic> = self.files.iter().filter_map(too_large).collect();
        let total: u64 = self.files.iter().filter(|(name, _)| !is_state(name)).map(|(_, text)| text.len() as u64).sum();
        if errors.is_empty() && total > limits::SCENARIO_BYTES as u64 {
            errors.push(Diagnostic::error("", limits::SCENARIO_TOO_LARGE));
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn read_own_files(&mut self, release: Option<Release>) -> Result<(), Vec<Diagnostic>> {
        let mut errors = Vec::new();
        let mut only = |kind, reserved| {
            self.inventory.only(&self.files, kind, reserved).map_err(|error| errors.push(error)).ok().flatten()
        };
        self.cluster_file = only(FileKind::Cluster, CLUSTER);
        self.steps_file = only(FileKind::Steps, STEPS);
        self.state_files = self.all(FileKind::State).into_iter().map(str::to_owned).collect();
        if let Some(name) = &self.cluster_file {
            self.layout =
                Layout::parse(name, self.text(name)).map_err(|found| errors.extend(found)).unwrap_or_default();
            self.inventory.follow_layout(&self.files, name, &self.layout);
        }
        if let Some(name) = &self.steps_file {
            self.steps = steps::parse(name, self.text(name)).map_err(|found| errors.extend(found)).unwrap_or_default();
            self.inventory.follow_steps(&self.files, name, &self.steps);
        }
        let named = self.options.nomad_version.as_deref().map(str::parse::<Release>).transpose();
        let named = named.map_err(|error| errors.push(Diagnostic::error("", error.to_string()))).ok().flatten();
        self.release = release.or(named).or(self.layout.release).unwrap_or_default();
        self.seed = self.options.seed.or(self.layout.seed).unwrap_or(1);
        let absent = self.options.var_files.iter().filter(|name| self.files.get(name).is_none());
        errors.extend(self.undeclared_variables());
        errors.extend(absent.map(|name| Diagnostic::error("", format!("the scenario has no var file named {name}"))));
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// A value that no job takes is misspelt, unless a jobspec is too broken to tell.
    fn undeclared_variables(&self) -> Vec<Diagnostic> {
        let jobs = if self.options.vars.is_empty() { Vec::new() } else { self.all(FileKind::Jobspec) };
        let declared: Vec<_> = jobs.iter().flat_map(|name| specs::variables(name, self.text(name))).collect();
        let is_mentioned = |key: &str| jobs.iter().any(|name| self.text(name).contains(&format!("var.{key}")));
        let unknown =
            self.options.vars.keys().filter(|key| declared.iter().all(|it| it.name != **key) && !is_mentioned(key));
        let refuse = |key: &String| {
            let error =
                Diagnostic::error("", format!("a value is given for `{key}`, and no job declares that variable"));
            match did_you_mean(key, declared.iter().map(|it| it.name.as_str())) {
                Some(near) => error.with_help(format!("did you mean `{near}`?")),
                None => error,
            }
        };
        unknown.map(refuse).collect()
    }
}

pub fn unreadable(diagnostic: &Diagnostic) -> Finding {
    let is_limit = diagnostic.cause == sandtable_syntax::Cause::Limit;
    Finding::from_diagnostic(if is_limit { Code::Limit } else { Code::Unreadable }, diagnostic)
}
