//! A scenario's files: names and texts, in the order given.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// In JSON, an object of texts by name. A clone shares the texts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files {
    entries: Vec<(Arc<str>, Arc<str>)>,
    positions: BTreeMap<Arc<str>, usize>,
}

impl Files {
    /// Adds a file at the end, or replaces the text of one that has this name.
    pub fn insert(&mut self, name: &str, text: &str) {
        let name = normalize(name);
        match self.positions.get(name.as_str()) {
            Some(&position) => self.entries[position].1 = text.into(),
            None => {
                let name: Arc<str> = name.into();
                self.positions.insert(name.clone(), self.entries.len());
                self.entries.push((name, text.into()));
            }
        }
    }

    /// The name under which `insert` keeps a path.
    pub fn spelling(path: &str) -> String {
        normalize(path)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.entry(name).map(|(_, text)| text)
    }

    /// The name as the scenario spells it, and the text.
    pub fn entry(&self, name: &str) -> Option<(&str, &str)> {
        let (name, text) = &self.entries[*self.positions.get(normalize(name).as_str())?];
        Some((name, text))
    }

    /// The file that `path` means when the file `from` names it: beside `from`, or else from the top.
    pub fn resolve(&self, from: &str, path: &str) -> Option<(&str, &str)> {
        self.entry(&beside(from, path)).or_else(|| self.entry(path))
    }

    /// The file that a jobspec reads at `path`. Nomad looks in the working folder, which may be any that holds the job.
    pub(crate) fn read_by(&self, job: &str, path: &str) -> Option<(&str, &str)> {
        above(job, path).iter().find_map(|name| self.entry(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(name, text)| (&**name, &**text))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(name, _)| name)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// These files with `changes` laid over them, which is how a fix is applied.
    #[must_use]
    pub fn with(&self, changes: &Files) -> Files {
        let mut changed = self.clone();
        for (name, text) in changes.iter() {
            changed.insert(name, text);
        }
        changed
    }

    /// The files directly inside `folder`, in byte order of name.
    pub(crate) fn inside(&self, folder: &str) -> impl Iterator<Item = &str> {
        let folder = normalize(folder);
        self.positions.keys().map(|name| &**name).filter(move |name| parent(name) == folder)
    }
}

impl<N: AsRef<str>, T: AsRef<str>> FromIterator<(N, T)> for Files {
    fn from_iter<I: IntoIterator<Item = (N, T)>>(pairs: I) -> Files {
        let mut files = Files::default();
        for (name, text) in pairs {
            files.insert(name.as_ref(), text.as_ref());
        }
        files
    }
}

/// One spelling for each path: forward slashes, no `.`, and `..` only where it leaves the scenario.
pub(crate) fn normalize(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

pub(crate) fn beside(from: &str, path: &str) -> String {
    let folder = parent(from);
    if folder.is_empty() || path.starts_with('/') { normalize(path) } else { normalize(&format!("{folder}/{path}")) }
}

/// `path` beside the file `from`, and then in each folder above it.
pub(crate) fn above(from: &str, path: &str) -> Vec<String> {
    let holders = std::iter::successors(Some(from), |name| Some(parent(name)).filter(|folder| !folder.is_empty()));
    holders.map(|name| beside(name, path)).collect()
}

pub fn parent(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn base_name(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, base)| base)
}

/// A file's name without its folder and its endings.
pub(crate) fn stem(name: &str) -> &str {
    base_name(name).split('.').find(|part| !part.is_empty()).unwrap_or_default()
}

/// How many folders, from the top, hold both files.
pub(crate) fn shared_folders(one: &str, other: &str) -> usize {
    let pairs = parent(one).split('/').zip(parent(other).split('/'));
    pairs.take_while(|(one, other)| one == other && !one.is_empty()).count()
}

pub fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Adds lines at the end, or before the Markdown fence with which the text was pasted.
pub fn append_to_file(text: &str, lines: &str) -> String {
    let last_line = text.trim_end().rfind('\n').map_or(0, |offset| offset + 1);
    let is_fenced = last_line > 0 && text[last_line..].trim_start().starts_with("```");
    let (before, after) = text.split_at(if is_fenced { last_line } else { text.len() });
    let ending = line_ending(text);
    let lines = if before.trim().is_empty() { lines.trim_start() } else { lines };
    let lines = lines.trim_end().replace('\n', ending);
    [before, if before.is_empty() || before.ends_with('\n') { "" } else { ending }, &lines, ending, after].concat()
}

impl Serialize for Files {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Files {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Files, D::Error> {
        deserializer.deserialize_map(InOrder)
    }
}

struct InOrder;

impl<'de> Visitor<'de> for InOrder {
    type Value = Files;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object of texts by file name")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Files, A::Error> {
        let mut files = Files::default();
        while let Some((name, text)) = map.next_entry::<String, String>()? {
            files.insert(&name, &text);
        }
        Ok(files)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling() {
        let files: Files = [("./jobs\\web.hcl", "a"), ("jobs/../b", "b"), ("../up", "c")].into_iter().collect();
        assert_eq!(files.names().collect::<Vec<_>>(), ["jobs/web.hcl", "b", "../up"]);
        assert_eq!(files.get("jobs//./web.hcl"), Some("a"));
        assert_eq!(files.inside("./jobs/").collect::<Vec<_>>(), ["jobs/web.hcl"]);
    }

    #[test]
    fn json_keeps_the_order() {
        let json = r#"{"z":"1","a":"2"}"#;
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Files>(json).unwrap()).unwrap(), json);
    }
}
