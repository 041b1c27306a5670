//! Findings in the formats that CI systems read: SARIF, JUnit and GitLab's code quality.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sandtable_scenario::{Code, Finding, Severity};
use serde_json::{Value, json};

use crate::shown::Locate;
use crate::{manual, printable};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The findings of a run or of a change.
pub struct Results<'a> {
    pub findings: &'a [Finding],
    pub verdict: &'a str,
    pub locate: Locate<'a>,
    /// These formats want a file for every finding. One that has none is put at the head of this one.
    pub first_file: &'a str,
}

impl Results<'_> {
    fn place(&self, finding: &Finding) -> (String, u32) {
        let (path, line) = (self.locate)(finding.file.as_deref().unwrap_or(self.first_file), finding.line.unwrap_or(1));
        (path.replace(std::path::MAIN_SEPARATOR, "/"), line)
    }

    /// SARIF 2.1.0.
    pub fn sarif(&self) -> Value {
        let codes: BTreeSet<Code> = self.findings.iter().map(|finding| finding.code).collect();
        let rule = |code| json!({ "id": Code::as_str(code), "help": { "text": manual::entry(code), "markdown": manual::entry(code) } });
        let result = |finding: &Finding| {
            let (path, line) = self.place(finding);
            let uri = utf8_percent_encode(&path, ESCAPED_IN_PATH).to_string();
            // In a message, brackets make links and braces make placeholders.
            let text = with_fixes(finding).replace('[', "\\[").replace(']', "\\]");
            json!({
                "ruleId": finding.code,
                "level": finding.severity.word(),
                "message": { "text": text.replace('{', "{{").replace('}', "}}") },
                "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line } } }],
            })
        };
        let rules: Vec<Value> = codes.into_iter().map(rule).collect();
        json!({
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": "sandtable", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
                "results": self.findings.iter().map(result).collect::<Vec<_>>(),
            }],
        })
    }

    /// A fingerprint holds no line, so that an edit above a finding does not make it a new one.
    pub fn gitlab(&self) -> Value {
        let mut seen = BTreeMap::<String, u32>::new();
        let issue = |finding: &Finding| {
            let (path, line) = self.place(finding);
            let key = format!("{}:{path}:{}", finding.code.as_str(), finding.group.as_deref().unwrap_or_default());
            let number = seen.entry(key.clone()).or_default();
            *number += 1;
            let severity = match finding.severity {
                Severity::Error => "critical",
                Severity::Warning => "minor",
                Severity::Note => "info",
            };
            json!({
                "check_name": finding.code,
                "description": printable(&finding.title),
                "fingerprint": format!("{key}:{number}"),
                "severity": severity,
                "location": { "path": path, "lines": { "begin": line } },
            })
        };
        self.findings.iter().map(issue).collect()
    }

    /// An error is a failed test, what was not checked a skipped one, and any other finding one that passes.
    pub fn junit(&self) -> String {
        let xml = |text: &str| quick_xml::escape::escape(printable(text)).into_owned();
        let (mut cases, mut failures, mut skipped) = (String::new(), 0, 0);
        for finding in self.findings {
            let (path, line) = self.place(finding);
            let (code, title, text) = (finding.code.as_str(), xml(&finding.title), xml(&with_fixes(finding)));
            let body = if finding.severity == Severity::Error {
                failures += 1;
                format!(r#"<failure type="{code}" message="{title}">{text}</failure>"#)
            } else if !finding.not_checked.is_empty() {
                skipped += 1;
                format!(r#"<skipped message="{title}"/>"#)
            } else {
                format!("<system-out>{text}</system-out>")
            };
            let about = format!(r#"classname="{code}" name="{title}" file="{}" line="{line}""#, xml(&path));
            let _ = writeln!(cases, "    <testcase {about}>{body}</testcase>");
        }
        // Some readers fail a report that has no test at all.
        if self.findings.is_empty() {
            cases = format!("    <testcase classname=\"verdict\" name=\"{}\"/>\n", xml(self.verdict));
        }
        let counts = format!(r#"tests="{}" failures="{failures}" skipped="{skipped}""#, self.findings.len().max(1));
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"sandtable\" {counts}>\n\
             {cases}  </testsuite>\n</testsuites>\n"
        )
    }
}

/// The finding's text, and a line for each fix.
pub fn with_fixes(finding: &Finding) -> String {
    let fixes: String = finding.fixes.iter().flat_map(|fix| ["\nFix: ", &fix.title]).collect();
    printable(&format!("{}{fixes}", finding.message))
}
