//! Which file is which. What refers to a file decides first, then its name, then its content.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_syntax::Diagnostic;

use crate::files::{base_name, beside};
use crate::kind::{CLUSTER, STATE, STEPS};
use crate::layout::Layout;
use crate::steps::{self, Action, FileUse, Line};
use crate::{FileKind, Files, Options, limits};

/// Functions whose first argument names a file of the scenario.
const READERS: [&str; 4] = ["file(", "filebase64(", "fileexists(", "templatefile("];

#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    kinds: BTreeMap<String, FileKind>,
    referred_to: BTreeSet<String>,
}

impl Inventory {
    pub fn new(files: &Files, options: &Options) -> Inventory {
        let guess = |(name, text): (&str, &str)| {
            let is_readable = text.len() <= limits::FILE_BYTES;
            (name.to_owned(), FileKind::of(name, if is_readable { text } else { "" }))
        };
        let mut inventory = Inventory { kinds: files.iter().map(guess).collect(), referred_to: BTreeSet::new() };
        if let [(name, text)] = files.iter().take(2).collect::<Vec<_>>()[..]
            && inventory.kind(name) == FileKind::Data
            && text.len() <= limits::FILE_BYTES
        {
            inventory.kinds.insert(name.to_owned(), FileKind::of_text(text));
        }
        for (from, text) in
            files.iter().filter(|(name, _)| inventory.kind(name) == FileKind::Jobspec).collect::<Vec<_>>()
        {
            for (name, _) in read_by_job(text).filter_map(|path| files.resolve(from, path)) {
                if name != from && ![CLUSTER, STEPS, STATE].contains(&base_name(name)) {
                    inventory.refer(name, FileKind::Data);
                }
            }
        }
        for (name, _) in options.var_files.iter().filter_map(|name| files.entry(name)) {
            inventory.refer(name, FileKind::Variables);
        }
        inventory
    }

    fn refer(&mut self, name: &str, kind: FileKind) {
        self.kinds.insert(name.to_owned(), kind);
        self.referred_to.insert(name.to_owned());
    }

    pub fn kind(&self, name: &str) -> FileKind {
        self.kinds.get(name).copied().unwrap_or(FileKind::Data)
    }

    pub fn is_referred_to(&self, name: &str) -> bool {
        self.referred_to.contains(name)
    }

    /// Whether the file can have a bearing on the run.
    pub fn matters(&self, name: &str) -> bool {
        self.kind(name) != FileKind::Data || self.is_referred_to(name)
    }

    /// In the scenario's order.
    pub fn all<'a>(&self, files: &'a Files, kind: FileKind) -> Vec<&'a str> {
        files.names().filter(|name| self.kind(name) == kind).collect()
    }

    /// The scenario's one file of a kind. One with the reserved name wins over those that only look the part.
    pub fn only(&mut self, files: &Files, kind: FileKind, reserved: &str) -> Result<Option<String>, Diagnostic> {
        let all = self.all(files, kind);
        let named: Vec<&str> = all.iter().copied().filter(|name| base_name(name) == reserved).collect();
        let chosen = if named.contains(&reserved) {
            vec![reserved]
        } else if named.is_empty() {
            all.clone()
        } else {
            named
        };
        if let [first, second, ..] = chosen[..] {
            return Err(Diagnostic::error(
                second,
                format!("a scenario has one {reserved}, and {first} is that already"),
            )
            .with_help("run each scenario by itself"));
        }
        for name in all.iter().filter(|name| !chosen.contains(name)) {
            self.kinds.insert((*name).to_owned(), FileKind::Data);
        }
        Ok(chosen.first().map(|name| (*name).to_owned()))
    }

    pub fn follow_layout(&mut self, files: &Files, from: &str, layout: &Layout) {
        for path in layout.agents().flat_map(|agent| &agent.config) {
            configs_at(files, from, &path.text).into_iter().for_each(|name| self.refer(name, FileKind::AgentConfig));
        }
        let listings = layout.machines.iter().filter_map(|machine| machine.ip_addr.as_ref());
        listings
            .filter_map(|path| files.resolve(from, &path.text))
            .for_each(|(name, _)| self.refer(name, FileKind::IpAddr));
    }

    pub fn follow_steps(&mut self, files: &Files, from: &str, lines: &[Line]) {
        for (path, kind) in lines.iter().flat_map(named_by_step) {
            if let Some((name, _)) = files.resolve(from, path) {
                self.refer(name, kind);
            }
        }
    }
}

/// The file at `path` or, for a folder, its configs in the order in which Nomad merges them.
pub(crate) fn configs_at<'a>(files: &'a Files, from: &str, path: &str) -> Vec<&'a str> {
    let is_config = |name: &&str| {
        (name.ends_with(".hcl") || name.ends_with(".json")) && *name != from && !base_name(name).starts_with(['.', '#'])
    };
    match files.resolve(from, path) {
        Some((name, _)) => vec![name],
        None => files.inside(&beside(from, path)).filter(is_config).collect(),
    }
}

fn named_by_step(line: &Line) -> Vec<(&str, FileKind)> {
    let Action::Nomad(words) = &line.action else { return Vec::new() };
    let var_files = steps::flag_values(words, "var-file").into_iter().map(|path| (path, FileKind::Variables));
    let last = steps::file_use(words).map(|(usage, path, _)| match usage {
        FileUse::Run | FileUse::Plan | FileUse::Validate => (path, FileKind::Jobspec),
        FileUse::Volume => (path, FileKind::Volume),
        FileUse::NodePool => (path, FileKind::NodePool),
        FileUse::Namespace => (path, FileKind::Namespace),
    });
    var_files.chain(last).collect()
}

/// The paths that a jobspec gives to `file()` and its kin as plain strings.
fn read_by_job(text: &str) -> impl Iterator<Item = &str> {
    let calls = READERS.into_iter().flat_map(|call| text.split(call).skip(1));
    calls
        .filter_map(|rest| Some(rest.trim_start().trim_start_matches("abspath(").strip_prefix('"')?.split_once('"')?.0))
}

/// The files and folders that these files name and do not include. A caller that has a disk may fetch them.
pub fn missing_files(files: &Files) -> BTreeSet<String> {
    let inventory = Inventory::new(files, &Options::default());
    let mut missing = BTreeSet::new();
    for (from, text) in files.iter() {
        let paths: Vec<String> = match inventory.kind(from) {
            FileKind::Jobspec => read_by_job(text).map(str::to_owned).collect(),
            FileKind::Steps => {
                let lines = steps::parse(from, text).unwrap_or_default();
                lines.iter().flat_map(named_by_step).map(|(path, _)| path.to_owned()).collect()
            }
            FileKind::Cluster => {
                let layout = Layout::parse(from, text).unwrap_or_default();
                let listings = layout.machines.iter().filter_map(|machine| machine.ip_addr.as_ref());
                layout.agents().flat_map(|agent| &agent.config).chain(listings).map(|path| path.text.clone()).collect()
            }
            _ => continue,
        };
        let absent = paths.into_iter().filter(|path| configs_at(files, from, path).is_empty());
        missing.extend(absent.map(|path| beside(from, &path)));
    }
    missing
}
