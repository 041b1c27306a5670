//! A run as annotations for GitHub Actions.

use std::fmt::Write;

use sandtable_advice::Session;
use sandtable_scenario::{Finding, Severity};

use crate::ci::with_fixes;
use crate::printable;
use crate::shown::{Locate, Notes, conclusion, folded};

/// Workflow commands that GitHub Actions shows at each finding's file and line.
pub fn annotations(session: &Session, locate: Locate, notes: Notes) -> String {
    commands(session.findings_with_fixes(), &conclusion(session), locate, notes)
}

pub(crate) fn commands(findings: Vec<Finding>, last_line: &str, locate: Locate, notes: Notes) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut out = String::new();
    for finding in if notes == Notes::Folded { folded(findings) } else { findings } {
        let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.word() };
        let at = finding.file.as_ref().map(|file| locate(file, finding.line.unwrap_or(1)));
        let at = at.map(|(path, line)| format!("file={},line={line},", property(&path))).unwrap_or_default();
        let _ = writeln!(out, "::{level} {at}title={}::{}", finding.code.as_str(), data(&with_fixes(&finding)));
    }
    format!("{out}{}\n", data(last_line))
}
