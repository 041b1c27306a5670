//! Reads jobspecs and volume specs outside any command: to learn what they need, and to edit them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use sandtable_admission::admit_anywhere;
use sandtable_console::Workspace as _;
use sandtable_jobspec::{Parsed, Variable, parse_job, parse_volume};
use sandtable_model::job::Job;
use sandtable_model::spec::VolumeSpec;
use sandtable_model::written;
use sandtable_syntax::{Diagnostic, hcl};

use crate::files::beside;
use crate::kind::top_level;
use crate::setup::Setup;
use crate::steps::{self, Action, FileUse, flag_values};
use crate::{Files, Options};

/// The paths that a jobspec has asked for, as it spells them.
#[derive(Default)]
pub(crate) struct Reads {
    pub files: BTreeSet<String>,
    pub folders: BTreeSet<String>,
}

struct Beside<'a> {
    files: &'a Files,
    job: &'a str,
    reads: RefCell<Reads>,
}

impl<'a> Beside<'a> {
    fn new(files: &'a Files, job: &'a str) -> Self {
        Beside { files, job, reads: RefCell::default() }
    }
}

impl sandtable_jobspec::Files for Beside<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.reads.borrow_mut().files.insert(path.to_owned());
        self.files.read_by(self.job, path).map(|(_, text)| text.into())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        self.reads.borrow_mut().folders.insert(folder.to_owned());
        let folder = beside(self.job, folder);
        let inside = |name: &str| {
            if folder.is_empty() {
                Some(name.into())
            } else {
                Some(name.strip_prefix(&folder)?.strip_prefix('/')?.into())
            }
        };
        self.files.names().filter_map(inside).collect()
    }
}

/// The files as a command sees them, with the variables that the options give to every job.
pub(crate) struct Workspace<'a> {
    pub setup: &'a Setup,
    pub files: &'a Files,
}

impl sandtable_console::Workspace for Workspace<'_> {
    fn read(&self, path: &str) -> Option<(&str, &str)> {
        self.files.resolve(self.setup.steps_name(), path)
    }

    fn parse_job(&self, name: &str, text: &str, own: sandtable_jobspec::Options) -> Result<Parsed, Vec<Diagnostic>> {
        self.parse_beside(&Beside::new(self.files, name), text, own)
    }
}

impl Workspace<'_> {
    fn parse_beside(
        &self,
        beside: &Beside,
        text: &str,
        own: sandtable_jobspec::Options,
    ) -> Result<Parsed, Vec<Diagnostic>> {
        let (name, shared) = (beside.job, &self.setup.options.vars);
        let declared = if shared.is_empty() { Vec::new() } else { variables(name, text) };
        let vars = declared.into_iter().filter_map(|it| shared.get(&it.name).map(|value| (it.name, value.clone())));
        let var_files = self.setup.var_files().into_iter().filter_map(|name| self.files.entry(name)).map(owned);
        let var_files: Vec<(String, String)> = var_files.collect();
        let options = sandtable_jobspec::Options {
            lenient: own.lenient || !var_files.is_empty(),
            vars: vars.chain(own.vars).collect(),
            env_vars: self.setup.options.env_vars.clone().into_iter().chain(own.env_vars).collect(),
            var_files: self.setup.var_files_with(var_files, own.var_files),
            files: Some(beside),
            release: self.setup.release,
        };
        parse_job(name, text, &options)
    }
}

fn owned((key, value): (&str, &str)) -> (String, String) {
    (key.to_owned(), value.to_owned())
}

/// The jobspec `name` of `files`, as the command with these `words` would read it.
pub fn parse(setup: &Setup, files: &Files, name: &str, words: &[String]) -> Option<Parsed> {
    let workspace = Workspace { setup, files };
    let (name, text) = workspace.read(name)?;
    workspace.parse_job(name, text, flag_options(&workspace, words)).ok()
}

/// What the jobspec `name` asks for when the command with these `words` reads it, as far as it gets.
pub(crate) fn reads(setup: &Setup, name: &str, words: &[String]) -> Reads {
    let (workspace, beside) = (Workspace { setup, files: &setup.files }, Beside::new(&setup.files, name));
    let _ = workspace.parse_beside(&beside, setup.text(name), flag_options(&workspace, words));
    beside.reads.into_inner()
}

fn flag_options(workspace: &Workspace, words: &[String]) -> sandtable_jobspec::Options<'static> {
    sandtable_jobspec::Options {
        vars: flag_values(words, "var").into_iter().filter_map(|pair| pair.split_once('=')).map(owned).collect(),
        var_files: flag_values(words, "var-file")
            .into_iter()
            .filter_map(|path| workspace.read(path))
            .map(owned)
            .collect(),
        lenient: true,
        ..Default::default()
    }
}

/// The job as `nomad job run -output` would print it. `files` are what `file()` and `options.var_files` may name.
pub fn read_job(name: &str, text: &str, files: &Files, options: &Options) -> Result<written::Job, Vec<Diagnostic>> {
    let refuse = |message: String| vec![Diagnostic::error("", message)];
    let release =
        options.nomad_version.as_deref().map(str::parse).transpose().map_err(|error| refuse(format!("{error}")))?;
    let var_file = |name: &String| {
        let text = files.get(name).ok_or_else(|| refuse(format!("there is no var file named {name}")))?;
        Ok::<_, Vec<Diagnostic>>((name.clone(), text.to_owned()))
    };
    let options = sandtable_jobspec::Options {
        vars: options.vars.clone().into_iter().collect(),
        var_files: options.var_files.iter().map(var_file).collect::<Result<_, _>>()?,
        files: Some(&Beside::new(files, name)),
        release: release.unwrap_or_default(),
        ..Default::default()
    };
    parse_job(name, text, &options).map(|parsed| parsed.job)
}

/// The job as a cluster that has all it needs would store it. What is wrong with it is for its step to report.
pub fn job(setup: &Setup, name: &str, words: &[String]) -> Option<Job> {
    let mut written = parse(setup, &setup.files, name, words)?.job;
    written.namespace = flag_values(words, "namespace").last().map(|it| (*it).to_owned()).or(written.namespace);
    written.region = flag_values(words, "region").last().map(|it| (*it).to_owned()).or(written.region);
    admit_anywhere(&written, setup.release).ok().map(|admitted| admitted.job)
}

/// Every job that a step runs, plans or validates.
pub(crate) fn jobs_of_steps(setup: &Setup) -> Vec<Job> {
    if let Some(jobs) = &setup.options.suited_to {
        return jobs.clone();
    }
    let commands = setup.steps.iter().filter_map(|line| match &line.action {
        Action::Nomad(words) => Some(words),
        _ => None,
    });
    let mut seen = BTreeSet::new();
    let read = |words: &Vec<String>| match steps::file_use(words)? {
        (FileUse::Run | FileUse::Plan | FileUse::Validate, name, _) => job(setup, name, words),
        _ => None,
    };
    commands.filter(|words| seen.insert(*words)).filter_map(read).collect()
}

pub fn volume(setup: &Setup, path: &str) -> Option<VolumeSpec> {
    let (name, text) = setup.files.resolve(setup.steps_name(), path)?;
    parse_volume(name, text).ok()
}

pub fn variables(name: &str, text: &str) -> Vec<Variable> {
    sandtable_jobspec::variables(name, text)
}

/// The names that a var file sets.
pub(crate) fn assigned(text: &str) -> Vec<&str> {
    top_level(text).into_iter().map(|item| item.name).collect()
}

/// Whether `job run` needs `-json` for this text.
pub(crate) fn is_api_json(text: &str) -> bool {
    hcl::is_json(text) && !top_level(text).iter().any(|item| item.name == "job")
}
