//! Paths on a command line to a scenario: a folder, some files or a bundle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use clap::Args;
use sandtable_scenario::{Bundle, Excerpt, Files, Options, Session, excerpts, limits, missing_files, printable};
use sandtable_syntax::{Diagnostic, paste};

use crate::progress::Progress;

/// Folders that hold what tools have fetched or built.
const SKIPPED: [&str; 2] = ["node_modules", "target"];
const MOST_ENTRIES: usize = 100_000;

/// What every command that plays a scenario takes, besides its paths.
#[derive(Args, Default)]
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
    /// The most simulated events in one step
    #[arg(long, value_name = "N")]
    pub max_events: Option<u64>,
    #[arg(skip)]
    pub start: Option<sandtable_model::SimTime>,
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// The values that the environment gives to jobs, by the variable's name.
pub fn environment_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix("NOMAD_VAR_")?.to_owned(), value.into_string().ok()?))
    })
}

/// Where each of a scenario's files is on disk, for messages that an editor or a CI system can follow.
#[derive(Default)]
pub struct Origins(BTreeMap<String, (PathBuf, u32)>);

impl Origins {
    /// The path and line of a line of a scenario's file, which differ for a file inside a bundle.
    pub fn locate(&self, file: &str, line: u32) -> (String, u32) {
        match self.0.get(file) {
            Some((path, offset)) => (path.strip_prefix(".").unwrap_or(path).display().to_string(), line + offset),
            None => (file.to_owned(), line),
        }
    }
}

/// Reads the paths and plays them, with progress on a terminal. What cannot be read is a finding of the session.
pub fn play(paths: &[PathBuf], args: &ScenarioArgs) -> (Session, Origins) {
    let mut loader = Loader::default();
    let mut options = Options {
        seed: args.seed,
        nomad_version: args.nomad_version.clone(),
        vars: args.var.iter().cloned().collect(),
        var_files: Vec::new(),
        max_events: args.max_events,
        start: args.start,
        env_vars: environment_variables().collect(),
        ..Options::default()
    };
    let loaded = loader.load(paths).and_then(|()| args.var_file.iter().map(|path| loader.var_file(path)).collect());
    let session = match loaded {
        Ok(names) => {
            options.var_files = names;
            let progress = Progress::on_terminal();
            Session::open_with_progress(loader.files, options, progress.of_run())
        }
        Err(error) => Session::unreadable(&error),
    };
    (session, loader.origins)
}

#[derive(Default)]
struct Loader {
    /// The folder to which names are relative.
    root: PathBuf,
    files: Files,
    origins: Origins,
    bytes: usize,
    entries: usize,
}

impl Loader {
    fn load(&mut self, paths: &[PathBuf]) -> Result<(), Diagnostic> {
        let folder_of =
            |path: &PathBuf| if path.is_dir() { path.clone() } else { path.parent().unwrap_or(path).into() };
        self.root = paths.iter().map(folder_of).reduce(|one, other| common_start(&one, &other)).unwrap_or_default();
        let mut has_loose_files = false;
        for path in paths {
            if path.is_dir() {
                self.folder(path)?;
            } else {
                has_loose_files |= self.named_file(path)?;
            }
        }
        if has_loose_files { self.neighbours() } else { Ok(()) }
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// Returns whether the file is a loose one, as opposed to a bundle or standard input.
    fn named_file(&mut self, path: &Path) -> Result<bool, Diagnostic> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "stdin".to_owned() } else { self.name(path) };
        let bytes =
            if is_stdin { read(io::stdin(), &name) } else { File::open(path).and_then(|file| read(file, &name)) };
        let text = paste::decode(&bytes.map_err(|error| cannot_read(path, &error))?);
        let path = if is_stdin { Path::new("stdin") } else { path };
        if !name.ends_with(".txtar") && !Bundle::is_one(&text) {
            let is_nomads = [".hcl", ".nomad", ".json"].iter().any(|ending| name.ends_with(ending));
            return match (!is_nomads).then(|| excerpts(&text)).flatten() {
                Some(found) => self.mixture(&found, path).map(|()| false),
                None => self.add(&name, &text, path, 0).map(|()| !is_stdin),
            };
        }
        let bundle = Bundle::parse(&name, &text)?;
        for (name, text) in bundle.files.iter() {
            self.add(name, text, path, bundle.line_offset(name).unwrap_or(0))?;
        }
        Ok(false)
    }

    fn mixture(&mut self, found: &[Excerpt], path: &Path) -> Result<(), Diagnostic> {
        let parts: Vec<String> =
            found.iter().map(|it| format!("{} from line {}", it.name, it.lines_above + 1)).collect();
        let note = format!("note: {} is read as {}; the rest is passed over\n", path.display(), parts.join(", "));
        let _ = io::stderr().write_all(printable(&note).as_bytes());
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

    /// Hidden entries, links to folders, and binary or very large files of other kinds are passed over.
    fn folder(&mut self, folder: &Path) -> Result<(), Diagnostic> {
        let entries = fs::read_dir(folder).and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(|error| cannot_read(folder, &error))?;
        paths.sort_by_cached_key(|path| natural_order(&file_name(path)));
        self.entries += paths.len();
        if self.entries > MOST_ENTRIES {
            let message = "the folder is too large: the limit on its entries is 100,000";
            return Err(Diagnostic::error(&self.root.to_string_lossy(), message));
        }
        for path in paths.iter().filter(|path| !file_name(path).starts_with('.')) {
            let name = self.name(path);
            if path.is_dir() && !path.is_symlink() && !SKIPPED.contains(&file_name(path).as_str()) {
                self.folder(path)?;
            } else if path.is_file() {
                let is_ours = [".hcl", ".nomad", ".json", "steps.txt"].iter().any(|ending| name.ends_with(ending));
                match File::open(path).and_then(|file| read(file, if is_state(&name) { &name } else { "" })) {
                    Ok(bytes) if !is_ours && bytes.len() > limits::FILE_BYTES => {}
                    Ok(bytes) => match paste::decode(&bytes) {
                        text if !is_ours && text.contains('\0') => {}
                        text => self.add(&name, &text, path, 0)?,
                    },
                    Err(error) if is_ours => return Err(cannot_read(path, &error)),
                    Err(_) => {}
                }
            }
        }
        Ok(())
    }

    /// Adds what the named files refer to, as far as it lies within their folder.
    fn neighbours(&mut self) -> Result<(), Diagnostic> {
        let Ok(root) = self.root.join(".").canonicalize() else { return Ok(()) };
        let mut tried = BTreeSet::new();
        loop {
            let names: Vec<String> =
                missing_files(&self.files).into_iter().filter(|it| tried.insert(it.clone())).collect();
            if names.is_empty() {
                return Ok(());
            }
            for path in names.iter().map(|name| self.root.join(name)).collect::<Vec<_>>() {
                match path.canonicalize() {
                    Ok(real) if real.starts_with(&root) && real != root && real.is_dir() => self.folder(&path)?,
                    Ok(real) if real.starts_with(&root) && real.is_file() => {
                        let bytes =
                            File::open(&path).and_then(|file| read(file, "")).map_err(|it| cannot_read(&path, &it))?;
                        self.add(&self.name(&path), &paste::decode(&bytes), &path, 0)?;
                    }
                    _ => {}
                }
            }
        }
    }

    /// The name under which the file has joined the scenario. It may be one of a bundle's own.
    fn var_file(&mut self, path: &Path) -> Result<String, Diagnostic> {
        let name = self.name(path);
        match File::open(path).and_then(|file| read(file, "")) {
            Ok(bytes) => self.add(&name, &paste::decode(&bytes), path, 0).map(|()| name),
            Err(_) if self.files.get(&name).is_some() => Ok(name),
            Err(error) => Err(cannot_read(path, &error)),
        }
    }
}

/// A file that is not part of a scenario, up to the size of one.
pub fn read_whole(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    File::open(path).and_then(|file| read(file, "whole")).map_err(|error| cannot_read(path, &error))
}

/// The file that an operand names, where `-` is standard input. A vast one is cut where its reader will refuse it.
pub fn read_operand(path: &str) -> io::Result<Vec<u8>> {
    let reader: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    // Past the limit even as UTF-16.
    reader.take(4 * limits::FILE_BYTES as u64).read_to_end(&mut bytes).map(|_| bytes)
}

/// Reads one byte past the most that a file of this name may hold, which is enough for it to be refused by name.
fn read(file: impl Read, name: &str) -> io::Result<Vec<u8>> {
    let most = match name {
        // UTF-16 takes two bytes for each that counts.
        "" => 2 * limits::FILE_BYTES + 4,
        _ if is_state(name) => limits::STATE_BYTES,
        _ => limits::SCENARIO_BYTES + 4,
    };
    let mut bytes = Vec::new();
    file.take(most as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn is_state(name: &str) -> bool {
    file_name(Path::new(name)) == "state.json"
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn cannot_read(path: &Path, error: &io::Error) -> Diagnostic {
    let reason = error.to_string();
    let reason = reason.split(" (os error").next().unwrap_or_default().to_lowercase();
    Diagnostic::error("", format!("cannot read {}: {reason}", path.display()))
}

fn common_start(one: &Path, other: &Path) -> PathBuf {
    let pairs = one.components().zip(other.components());
    pairs.take_while(|(one, other)| one == other).map(|(part, _): (Component, _)| part).collect()
}

/// Puts `web.hcl` before `web-2.hcl`, and that before `web-10.hcl`: files of one job run in this order.
fn natural_order(name: &str) -> (String, u64, String) {
    let stem = name.split('.').next().unwrap_or_default();
    let word = stem.trim_end_matches(|character: char| character.is_ascii_digit());
    (word.to_owned(), stem[word.len()..].parse().unwrap_or(0), name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::natural_order;

    #[test]
    fn numbered_files_sort_by_number() {
        let mut names = ["web-10.hcl", "web-2.hcl", "web.hcl"];
        names.sort_by_key(|name| natural_order(name));
        assert_eq!(names, ["web.hcl", "web-2.hcl", "web-10.hcl"]);
    }
}
