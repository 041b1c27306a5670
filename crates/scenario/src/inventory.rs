//! Which file is which. What refers to a file decides first, then its name, then its content.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_syntax::Diagnostic;

use crate::files::{base_name, beside};
use crate::layout::Layout;
use crate::placeholders::{self, Evidence};
use crate::references::{named_by_step, read_by_job};
use crate::sift::{self, Aside};
use crate::steps::{Action, Line};
use crate::{FileKind, Files, Options, limits};

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    kinds: BTreeMap<String, FileKind>,
    referred_to: BTreeSet<String>,
    aside: BTreeMap<String, Aside>,
}

impl Inventory {
    pub fn new(files: &Files, options: &Options) -> Inventory {
        let mut inventory = Inventory::default();
        let readable = |(name, text): (_, _)| (name, if str::len(text) <= limits::FILE_BYTES { text } else { "" });
        let readable: Vec<(&str, &str)> = files.iter().map(readable).collect();
        for &(name, text) in &readable {
            let kind = match (options.found.contains(name), FileKind::reserved(name)) {
                (true, Some(kind)) if text.is_empty() => kind,
                (true, _) => sift::kind(name, text),
                (false, _) => match FileKind::of(name, text) {
                    FileKind::Data if readable.len() == 1 => FileKind::of_text(text),
                    kind => kind,
                },
            };
            inventory.kinds.insert(name.to_owned(), kind);
        }
        inventory.set_aside(files, &readable, options);
        for &(from, text) in &readable {
            if inventory.kind(from) == FileKind::Jobspec {
                inventory.follow_reads(files, from, read_by_job(text));
            }
        }
        for (name, _) in options.var_files.iter().filter_map(|name| files.entry(name)) {
            inventory.refer(name, FileKind::Variables);
        }
        inventory
    }

    /// A file that the user has named gets its reader's own account, unless there is some other job to run.
    fn set_aside(&mut self, files: &Files, readable: &[(&str, &str)], options: &Options) {
        let mut rendered = BTreeSet::new();
        for &(from, text) in readable {
            let paths = placeholders::rendered_by(from, text).filter_map(|path| files.resolve(from, path));
            rendered.extend(paths.filter(|(_, text)| placeholders::has_terraform_marks(text)).map(|(name, _)| name));
        }
        let why = |&(name, text): &(&str, &str)| {
            let (kind, is_found) = (self.kind(name), options.found.contains(name));
            let look = match kind {
                FileKind::Jobspec | FileKind::AgentConfig | FileKind::Volume | FileKind::NodePool => kind,
                FileKind::Namespace | FileKind::Variables if is_found => kind,
                FileKind::Data if sift::looks_like_job(name, text) => FileKind::Jobspec,
                FileKind::Data if sift::looks_like_ours(name, text) => FileKind::AgentConfig,
                _ => return None,
            };
            let original = sift::original(name).filter(|original| files.get(original).is_some());
            let aside = match (placeholders::evidence(name, text, look), original) {
                _ if rendered.contains(name) => Aside::Template,
                (Some(Evidence::Certain), _) => Aside::Template,
                (Some(Evidence::Likely), _) if is_found => Aside::Template,
                (_, Some(original)) if is_found => Aside::BackupOf(original.to_owned()),
                _ if kind == FileKind::Data => sift::aside(name, text)?,
                _ => return None,
            };
            Some((name.to_owned(), aside))
        };
        let mut aside: BTreeMap<String, Aside> = readable.iter().filter_map(why).collect();
        if self.all(files, FileKind::Jobspec).into_iter().all(|name| aside.contains_key(name)) {
            aside.retain(|name, _| options.found.contains(name) || self.kind(name) == FileKind::Data);
        }
        self.kinds.extend(aside.keys().map(|name| (name.clone(), FileKind::Data)));
        self.aside = aside;
    }

    /// The files that look like ours and have no part in the run, by name.
    pub fn aside(&self) -> impl Iterator<Item = (&str, &Aside)> {
        self.aside.iter().map(|(name, why)| (name.as_str(), why))
    }

    /// What the jobspec `from` reads is data, whatever it looks like.
    pub fn follow_reads<'a>(&mut self, files: &Files, from: &str, paths: impl Iterator<Item = &'a str>) {
        for (name, _) in paths.filter_map(|path| files.read_by(from, path)) {
            if name != from && FileKind::reserved(name).is_none() {
                self.refer(name, FileKind::Data);
            }
        }
    }

    fn refer(&mut self, name: &str, kind: FileKind) {
        self.kinds.insert(name.to_owned(), kind);
        self.referred_to.insert(name.to_owned());
        self.aside.remove(name);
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
            for name in configs_at(files, from, &path.text) {
                self.refer(name, FileKind::AgentConfig);
            }
        }
        let listings = layout.machines.iter().filter_map(|machine| machine.ip_addr.as_ref());
        for (name, _) in listings.filter_map(|path| files.resolve(from, &path.text)) {
            self.refer(name, FileKind::IpAddr);
        }
    }

    pub fn follow_steps(&mut self, files: &Files, from: &str, lines: &[Line]) {
        for line in lines {
            let Action::Apply(paths) = &line.action else { continue };
            for (name, _) in paths.iter().filter_map(|path| files.resolve(from, path)) {
                if self.kind(name) == FileKind::Data {
                    self.refer(name, FileKind::Jobspec);
                }
            }
        }
        for (path, kind) in lines.iter().flat_map(named_by_step) {
            if let Some((name, _)) = files.resolve(from, path) {
                self.refer(name, kind);
            }
        }
    }
}

/// The file at `path` or, for a folder, its configs in the order in which Nomad merges them.
pub fn configs_at<'a>(files: &'a Files, from: &str, path: &str) -> Vec<&'a str> {
    let is_config = |name: &&str| {
        (name.ends_with(".hcl") || name.ends_with(".json")) && *name != from && !base_name(name).starts_with(['.', '#'])
    };
    match files.resolve(from, path) {
        Some((name, _)) => vec![name],
        None => files.inside(&beside(from, path)).filter(is_config).collect(),
    }
}
