//! Paths on a command line to a scenario: a folder, some files or a bundle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use clap::Args;
use sandtable_advice::Session;
use sandtable_scenario::{
    Bundle, Excerpt, Files, Options, PassedOver, excerpts, is_named_as_ours, limits, looks_like_ours, may_matter,
    missing_files,
};
use sandtable_syntax::Diagnostic;

use crate::host::{file_bytes, host, is_file, is_folder};
use crate::output::complain;
use crate::progress::Progress;
use crate::read::{ONE_FILE, cannot_read, decode, is_state, most_of, read, read_operand};
use crate::rendered;
use crate::walk::{Entry, Scope, Walker, leads_outside};

/// So much of a large file is read, to see whether it looks like a job.
const GLANCE_BYTES: usize = 16 << 10;

/// What every command that plays a scenario takes, besides its paths.
#[derive(Args, Clone, Default)]
pub struct ScenarioArgs {
    /// The seed of every random choice [default: that of cluster.hcl, or 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The release of Nomad to simulate [default: that of cluster.hcl, or 1.11.3]
    #[arg(long, value_name = "V")]
    pub nomad_version: Option<String>,
    /// A value for every job that declares this variable
    #[arg(long, value_name = "K=V", value_parser = assignment)]
    pub var: Vec<(String, String)>,
    /// A file of such values
    #[arg(long, value_name = "F")]
    pub var_file: Vec<PathBuf>,
    /// Leave out of folders what this line of a .gitignore would
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// The most simulated events in one step
    #[arg(long, value_name = "N")]
    pub max_events: Option<u64>,
    /// Do not search for fixes, each of which takes another run
    #[arg(long)]
    pub no_fixes: bool,
    #[arg(skip)]
    pub start: Option<sandtable_model::SimTime>,
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub fn duration(text: &str) -> Result<sandtable_model::Dur, String> {
    let duration = text.parse::<sandtable_model::Dur>().ok().filter(|it| *it >= sandtable_model::Dur::ZERO);
    duration.ok_or_else(|| "write it as a duration, such as 0s, 30s or 1m30s".to_owned())
}

/// The values that the environment gives to jobs, by the variable's name.
pub fn environment_variables() -> impl Iterator<Item = (String, String)> {
    host()
        .environment()
        .into_iter()
        .filter_map(|(name, value)| Some((name.strip_prefix("NOMAD_VAR_")?.to_owned(), value)))
}

/// Where each of a scenario's files is on disk, for messages that an editor or a CI system can follow.
#[derive(Clone, Default)]
pub struct Origins(BTreeMap<String, (PathBuf, u32)>);

impl Origins {
    /// Shows the files in `folder` as if they were in `shown`.
    pub fn rename(&mut self, folder: &Path, shown: &Path) {
        for (path, _) in self.0.values_mut() {
            if let Ok(inside) = path.strip_prefix(folder) {
                *path = shown.join(inside);
            }
        }
    }

    /// The path and line of a line of a scenario's file, which differ for a file inside a bundle.
    pub fn locate(&self, file: &str, line: u32) -> (String, u32) {
        match self.0.get(file) {
            Some((path, offset)) => (path.strip_prefix(".").unwrap_or(path).display().to_string(), line + offset),
            None => (file.to_owned(), line),
        }
    }
}

/// A scenario as it was read.
#[derive(Clone)]
pub struct Loaded {
    pub files: Files,
    pub options: Options,
    pub origins: Origins,
}

impl Loaded {
    pub fn empty(args: &ScenarioArgs) -> Loaded {
        let options = Options {
            seed: args.seed,
            nomad_version: args.nomad_version.clone(),
            vars: args.var.iter().cloned().collect(),
            max_events: args.max_events,
            start: args.start,
            env_vars: environment_variables().collect(),
            has_no_fixes: args.no_fixes,
            ..Options::default()
        };
        Loaded { files: Files::default(), options, origins: Origins::default() }
    }

    /// For the old side of a change, where a `--var` may be for a variable that only the new side has.
    pub fn forget_undeclared_variables(&mut self) {
        let declared = self.files.iter().flat_map(|(name, text)| sandtable_jobspec::variables(name, text));
        let declared: BTreeSet<String> = declared.map(|variable| variable.name).collect();
        self.options.vars.retain(|name, _| declared.contains(name));
    }
}

pub fn scenario(paths: &[PathBuf], args: &ScenarioArgs) -> Result<Loaded, Diagnostic> {
    let mut loader = Loader { options: Loaded::empty(args).options, ..Loader::default() };
    loader.load(paths, args)?;
    Ok(Loaded { files: loader.files, options: loader.options, origins: loader.origins })
}

/// A folder, with the texts that an editor holds in place of those on disk.
pub fn with_unsaved(folder: &Path, unsaved: &BTreeMap<PathBuf, String>) -> Result<(Files, Options), Diagnostic> {
    let args = ScenarioArgs::default();
    let mut loader = Loader { options: Loaded::empty(&args).options, root: folder.to_owned(), ..Loader::default() };
    let mut walker = Walker::new(&[])?;
    for entry in walker.files(folder, Scope::Tracked)? {
        match unsaved.get(&entry.path) {
            Some(text) if !entry.is_hidden => loader.unsaved_file(&entry.path, text)?,
            _ => loader.found_file(&entry)?,
        }
    }
    for (path, text) in unsaved.iter().filter(|(path, _)| path.starts_with(folder)) {
        loader.unsaved_file(path, text)?;
    }
    loader.neighbours(&mut walker)?;
    // What a job reads with `file()` has only now been found.
    for (path, text) in unsaved {
        if loader.files.get(&loader.name(path)).is_some() {
            loader.files.insert(&loader.name(path), text);
        }
    }
    Ok((loader.files, loader.options))
}

/// Reads the paths and plays them, with progress on a terminal. What cannot be read is a finding of the session.
pub fn play(paths: &[PathBuf], args: &ScenarioArgs) -> (Session, Origins) {
    match scenario(paths, args) {
        Ok(Loaded { files, options, origins }) => {
            let progress = Progress::on_terminal();
            (Session::open_with_progress(files, options, progress.of_run()), origins)
        }
        Err(error) => (Session::unreadable(&error), Origins::default()),
    }
}

#[derive(Default)]
struct Loader {
    /// The folder to which names are relative.
    root: PathBuf,
    files: Files,
    options: Options,
    origins: Origins,
    bytes: usize,
}

impl Loader {
    fn load(&mut self, paths: &[PathBuf], args: &ScenarioArgs) -> Result<(), Diagnostic> {
        let folder_of =
            |path: &PathBuf| if is_folder(path) { path.clone() } else { path.parent().unwrap_or(path).into() };
        self.root = paths.iter().map(folder_of).reduce(|one, other| common_start(&one, &other)).unwrap_or_default();
        let mut walker = Walker::new(&args.exclude)?;
        let mut is_on_disk = false;
        for path in paths {
            if is_folder(path) {
                walker.files(path, Scope::Tracked)?.iter().try_for_each(|entry| self.found_file(entry))?;
                is_on_disk = true;
            } else {
                is_on_disk |= self.named_file(path)?;
            }
        }
        for path in paths {
            self.options.found.remove(&self.name(path));
        }
        self.options.var_files = args.var_file.iter().map(|path| self.var_file(path)).collect::<Result<_, _>>()?;
        if is_on_disk { self.neighbours(&mut walker) } else { Ok(()) }
    }

    fn name(&self, path: &Path) -> String {
        Files::spelling(&path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy())
    }

    /// Returns whether the file is a loose one, as opposed to a bundle or standard input.
    fn named_file(&mut self, path: &Path) -> Result<bool, Diagnostic> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "stdin".to_owned() } else { self.name(path) };
        let bytes = read_operand(path, most_of(&name));
        let text = decode(path, &bytes.map_err(|error| cannot_read(path, &error))?)?;
        let path = if is_stdin { Path::new("stdin") } else { path };
        if !name.ends_with(".txtar") && !Bundle::is_one(&text) {
            let is_nomads = [".hcl", ".nomad", ".json"].iter().any(|ending| name.ends_with(ending));
            if let Some(found) = rendered::files(&name, &text) {
                return self.rendered(&found, path).map(|()| !is_stdin);
            }
            if !is_nomads && let Some(found) = excerpts(&text) {
                return self.mixture(&found, path).map(|()| false);
            }
            return self.add(&name, &text, path, 0).map(|()| !is_stdin);
        }
        let bundle = Bundle::parse(&name, &text)?;
        for (name, text) in bundle.files.iter() {
            self.add(name, text, path, bundle.line_offset(name).unwrap_or(0))?;
        }
        Ok(false)
    }

    /// A pack's other files may be anyone's, as those of a folder may.
    fn rendered(&mut self, found: &[Excerpt], path: &Path) -> Result<(), Diagnostic> {
        for file in found {
            if found.len() > 1 && !is_named_as_ours(&file.name) {
                self.options.found.insert(Files::spelling(&file.name));
            }
            self.add(&file.name, &file.text, path, file.lines_above)?;
        }
        Ok(())
    }

    fn mixture(&mut self, found: &[Excerpt], path: &Path) -> Result<(), Diagnostic> {
        let parts: Vec<String> =
            found.iter().map(|it| format!("{} from line {}", it.name, it.lines_above + 1)).collect();
        let note = format!("note: {} is read as {}; the rest is passed over", path.display(), parts.join(", "));
        complain(note);
        found.iter().try_for_each(|it| self.add(&it.name, &it.text, path, it.lines_above))
    }

    fn add(&mut self, name: &str, text: &str, path: &Path, offset: u32) -> Result<(), Diagnostic> {
        if self.files.get(name).is_some_and(|known| known != text) {
            return Err(Diagnostic::error(name, format!("two different files are named {name}")));
        }
        self.bytes += if is_state(name) { 0 } else { text.len() };
        if self.bytes > limits::SCENARIO_BYTES {
            return Err(Diagnostic::error(name, limits::SCENARIO_TOO_LARGE));
        }
        self.files.insert(name, text);
        self.origins.0.insert(Files::spelling(name), (path.to_owned(), offset));
        Ok(())
    }

    /// Takes in a file of a folder, if it could matter. Only a file that is ours by name can be an error.
    fn found_file(&mut self, Entry { path, is_hidden }: &Entry) -> Result<(), Diagnostic> {
        let name = self.name(path);
        if self.files.get(&name).is_some() {
            return Ok(());
        }
        if leads_outside(path, &self.root) {
            if may_matter(&name, "") || is_named_as_ours(&name) {
                self.pass_over(name, path, PassedOver::Outside);
            }
            return Ok(());
        }
        let is_ours = is_named_as_ours(&name) && !is_hidden;
        let is_large = !is_state(&name) && file_bytes(path).is_some_and(|it| it > limits::FILE_BYTES as u64);
        let most = if is_large && !is_ours { GLANCE_BYTES } else { most_of(&name) };
        let bytes = match read(path, most) {
            Ok(bytes) => bytes,
            Err(error) if is_ours => return Err(error),
            Err(_) => {
                if !is_hidden && (is_folder(path) || name.ends_with(".hcl")) {
                    self.pass_over(name, path, PassedOver::Closed);
                }
                return Ok(());
            }
        };
        let why = match decode(path, &bytes) {
            Err(error) if is_ours => return Err(error),
            _ if *is_hidden => PassedOver::Hidden,
            _ if is_large && !is_ours => PassedOver::TooLarge,
            Err(_) => PassedOver::NotText,
            Ok(text) if is_ours || may_matter(&name, &text) => {
                self.options.found.insert(name.clone());
                return self.add(&name, &text, path, 0);
            }
            Ok(_) => return Ok(()),
        };
        if looks_like_ours(&name, &String::from_utf8_lossy(&bytes)) {
            self.pass_over(name, path, why);
        }
        Ok(())
    }

    fn unsaved_file(&mut self, path: &Path, text: &str) -> Result<(), Diagnostic> {
        let name = self.name(path);
        if self.files.get(&name).is_some() || !(is_named_as_ours(&name) || may_matter(&name, text)) {
            return Ok(());
        }
        self.options.passed_over.remove(&name);
        self.options.found.insert(name.clone());
        self.add(&name, text, path, 0)
    }

    fn pass_over(&mut self, name: String, path: &Path, why: PassedOver) {
        self.origins.0.insert(name.clone(), (path.to_owned(), 0));
        self.options.passed_over.insert(name, why);
    }

    /// Adds what the files refer to, as far as it lies within their folder, whether or not it is ignored or hidden.
    fn neighbours(&mut self, walker: &mut Walker) -> Result<(), Diagnostic> {
        let Ok(root) = host().real_path(&self.root.join(".")) else { return Ok(()) };
        let is_within = |path: &PathBuf| host().real_path(path).is_ok_and(|real| real.starts_with(&root));
        let mut tried = BTreeSet::new();
        loop {
            let mut names = missing_files(&self.files, &self.options);
            names.retain(|name| tried.insert(name.clone()));
            if names.is_empty() {
                return Ok(());
            }
            for name in names {
                // Nomad's own paths are from the working folder.
                match [Path::new(".").join(&self.root).join(&name), PathBuf::from(&name)].into_iter().find(is_within) {
                    Some(path) if is_file(&path) => self.referred_file(&name, &path)?,
                    Some(path) if is_folder(&path) => self.referred_folder(&name, &path, walker)?,
                    _ => {
                        let path = self.root.join(&name);
                        if host().is_link(&path) && leads_outside(&path, &self.root) {
                            self.pass_over(name, &path, PassedOver::Outside);
                        }
                    }
                }
            }
        }
    }

    fn referred_file(&mut self, name: &str, path: &Path) -> Result<(), Diagnostic> {
        if self.files.get(name).is_some() {
            return Ok(());
        }
        let bytes = read(path, ONE_FILE)?;
        let text = match decode(path, &bytes) {
            Ok(text) => text,
            Err(error) if name.ends_with(".hcl") || is_named_as_ours(name) => return Err(error),
            // What a job embeds, as with `filebase64()`, has no bearing on where it runs.
            Err(_) => String::from_utf8_lossy(&bytes).into_owned(),
        };
        self.add(name, &text, path, 0)
    }

    fn referred_folder(&mut self, name: &str, folder: &Path, walker: &mut Walker) -> Result<(), Diagnostic> {
        for Entry { path, is_hidden } in walker.files(folder, Scope::Whole)? {
            let inside = path.strip_prefix(folder).unwrap_or(&path);
            let name = Files::spelling(&Path::new(name).join(inside).to_string_lossy());
            let is_small = file_bytes(&path).is_some_and(|it| it <= limits::FILE_BYTES as u64);
            if leads_outside(&path, &self.root) {
                self.pass_over(name, &path, PassedOver::Outside);
            } else if !is_hidden && is_small && self.files.get(&name).is_none() {
                self.referred_file(&name, &path)?;
                self.options.found.insert(name);
            }
        }
        Ok(())
    }

    /// The name under which the file has joined the scenario. It may be one of a bundle's own.
    fn var_file(&mut self, path: &Path) -> Result<String, Diagnostic> {
        let name = self.name(path);
        match read(path, ONE_FILE) {
            Ok(bytes) => self.add(&name, &decode(path, &bytes)?, path, 0).map(|()| name),
            Err(_) if self.files.get(&name).is_some() => Ok(name),
            Err(error) => Err(error),
        }
    }
}

fn common_start(one: &Path, other: &Path) -> PathBuf {
    let pairs = one.components().zip(other.components());
    pairs.take_while(|(one, other)| one == other).map(|(part, _): (Component, _)| part).collect()
}
