//! A run's outcome as diagnostics, quick fixes and hints.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sandtable_report::printable;
use sandtable_scenario::{Finding, Fix, Place, Severity};
use serde_json::{Value, json};
use url::Url;

use crate::player::Outcome;
use crate::protocol::{Position, Range};

pub struct Shown<'a> {
    pub outcome: &'a Outcome,
    pub root: &'a Path,
    /// The file that was edited last. A problem that is in no file is shown at its head.
    pub in_hand: &'a Path,
}

impl Shown<'_> {
    fn text(&self, file: &str) -> &str {
        self.outcome.files.get(file).unwrap_or_default()
    }

    fn located(&self) -> impl Iterator<Item = (PathBuf, Range, &Finding)> {
        self.outcome.findings.iter().filter_map(|finding| {
            let of_line = finding.file.as_ref().map(|file| Place::line(file, finding.line.unwrap_or(1)));
            match finding.place.clone().or(of_line) {
                Some(place) => Some((self.root.join(&place.file), Range::of(self.text(&place.file), &place), finding)),
                None if finding.severity == Severity::Note => None,
                None => Some((self.in_hand.to_owned(), Range::default(), finding)),
            }
        })
    }

    pub fn diagnostics(&self) -> BTreeMap<PathBuf, Vec<Value>> {
        let mut by_file = BTreeMap::<PathBuf, Vec<Value>>::new();
        for (path, range, finding) in self.located() {
            by_file.entry(path).or_default().push(diagnostic(range, finding));
        }
        by_file
    }

    pub fn quick_fixes(&self, path: &Path, asked: Range) -> Value {
        let mut actions = Vec::new();
        for (_, range, finding) in self.located().filter(|(at, range, _)| at == path && range.shares_a_line_with(asked))
        {
            for fix in &finding.fixes {
                let Some(changes) = self.changes(fix) else { continue };
                actions.push(json!({
                    "title": printable(&format!("{}. Trade-off: {}", fix.title, fix.gives_up)),
                    "kind": "quickfix",
                    "diagnostics": [diagnostic(range, finding)],
                    "edit": { "documentChanges": changes },
                }));
            }
        }
        actions.into()
    }

    /// `None` for a fix that would write over a file, or through a link, that the run has not read.
    fn changes(&self, fix: &Fix) -> Option<Vec<Value>> {
        let mut changes = Vec::new();
        for (name, text) in fix.files.iter() {
            let path = self.root.join(name);
            let uri = Url::from_file_path(&path).ok()?;
            if self.outcome.files.get(name).is_none() {
                if path.symlink_metadata().is_ok() {
                    return None;
                }
                changes.push(json!({ "kind": "create", "uri": uri }));
            }
            let edit = json!({ "range": Range::whole(self.text(name)), "newText": text });
            changes.push(json!({ "textDocument": { "uri": uri, "version": null }, "edits": [edit] }));
        }
        Some(changes)
    }

    pub fn hints(&self, path: &Path) -> Value {
        let own = self.outcome.hints.iter().filter(|(place, _)| self.root.join(&place.file) == path);
        own.map(|(place, label)| {
            let position = Position::of(self.text(&place.file), place.line, u32::MAX);
            json!({ "position": position, "label": label, "paddingLeft": true })
        })
        .collect()
    }
}

fn diagnostic(range: Range, finding: &Finding) -> Value {
    let severity = match finding.severity {
        Severity::Error => 1,
        Severity::Warning => 2,
        Severity::Note => 3,
    };
    let message = printable(&finding.message);
    json!({ "range": range, "severity": severity, "code": finding.code, "source": "sandtable", "message": message })
}
