//! A run as text for a terminal.

use std::fmt::Write;

use sandtable_advice::Session;
use sandtable_scenario::words::count;
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::printable;
use crate::shown::{Locate, MOST_FINDINGS, Notes, conclusion, shown};
use crate::table::{heading, table};

/// Each step with what it printed.
pub fn transcript(session: &Session) -> String {
    let step = |step: &sandtable_scenario::Step| {
        let exit = if step.exit_code == 0 { String::new() } else { format!("(exit code {})\n", step.exit_code) };
        format!("$ {}\n{}{exit}", step.command, step.output)
    };
    printable(&session.run().steps.iter().map(step).collect::<String>())
}

/// The table of groups, which costs no further run.
pub fn overview(session: &Session) -> String {
    let mut out = String::new();
    if session.run().is_booted {
        let (rows, hidden) = table(session);
        out += &format!("{}\n\n{}", heading(session), columns(&rows));
        if hidden > 0 {
            out += &format!("and {}\n", count(hidden, "more group"));
        }
        if !rows.is_empty() {
            out.push('\n');
        }
    }
    printable(&out)
}

/// Rows of one length, each cell padded to its column.
pub(crate) fn columns(rows: &[impl AsRef<[String]>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row.as_ref()[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, |row| row.as_ref().len())).map(width).collect();
    let mut out = String::new();
    for row in rows {
        let cells: Vec<String> = row
            .as_ref()
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{:width$}", cell.replace('\n', " ")))
            .collect();
        let _ = writeln!(out, "{}", cells.join("  ").trim_end());
    }
    out
}

/// The findings, and the verdict.
pub fn account(session: &Session, locate: Locate, notes: Notes) -> String {
    let findings = findings(session.run(), session.findings_with_fixes(), locate, notes);
    printable(&format!("{findings}{}\n", conclusion(session)))
}

/// With their fixes, and the gravest last, where the eye lands.
pub(crate) fn findings(run: &Run, findings: Vec<Finding>, locate: Locate, notes: Notes) -> String {
    let (mut out, (shown, hidden)) = (String::new(), shown(findings, notes));
    let mut told = Vec::new();
    for severity in [Severity::Note, Severity::Warning, Severity::Error] {
        for finding in shown.iter().filter(|finding| finding.severity == severity) {
            out += &finding_text(run, finding, locate, &mut told);
        }
    }
    if hidden > 0 {
        out += &format!("and {}, which --verbose lists\n\n", count(hidden, "more finding"));
    }
    out
}

/// The errors alone, for a scenario that cannot be read.
pub fn refusal(session: &Session, locate: Locate) -> String {
    let findings = session.findings_with_fixes();
    // Steps that fail after a file was refused say nothing new.
    let is_cause =
        |it: &&Finding| it.severity == Severity::Error && ![Code::StepFailed, Code::ExpectFailed].contains(&it.code);
    let errors = findings.iter().filter(is_cause).take(MOST_FINDINGS);
    let mut told = Vec::new();
    printable(errors.map(|error| finding_text(session.run(), error, locate, &mut told)).collect::<String>().trim_end())
        + "\n"
}

/// `told` are the diffs, and the words of Nomad's, that earlier findings have shown.
fn finding_text<'a>(run: &Run, finding: &'a Finding, locate: Locate, told: &mut Vec<&'a str>) -> String {
    let mut out =
        format!("{}[{}]: {}\n", finding.severity.word(), finding.code.as_str(), finding.title.replace('\n', "\n  "));
    match (&finding.place, &finding.file) {
        (Some(place), _) => {
            let (path, line) = locate(&place.file, place.line);
            let _ = writeln!(out, "  --> {path}:{line}:{}", place.column);
            if finding.severity != Severity::Note {
                out.extend(excerpt(run, place, line));
            }
        }
        (None, Some(file)) => out += &format!("  --> {}\n", locate(file, 1).0),
        (None, None) => {}
    }
    let indented = |text: &str| text.lines().flat_map(|line| ["    ", line, "\n"]).collect::<String>();
    out.extend(finding.details.iter().map(|line| format!("  {}\n", line.replace('\n', "\n  "))));
    if let Some(words) = finding.nomad.as_deref().filter(|words| !told.contains(words)) {
        told.push(words);
        out += &format!("  Nomad says:\n{}", indented(words));
    }
    if !finding.fixes.is_empty() && finding.fixes.iter().all(|fix| told.contains(&fix.diff.as_str())) {
        return out + "  fix: as above.\n\n";
    }
    for (index, fix) in finding.fixes.iter().enumerate() {
        let (word, is_told) = (if index == 0 { "fix" } else { "or" }, told.contains(&fix.diff.as_str()));
        let rest = if is_told { ", as above.".to_owned() } else { format!(". Trade-off: {}", fix.gives_up) };
        let _ = writeln!(out, "  {word}: {}{rest}", fix.title);
        if index == 0 && !is_told {
            out += &indented(&changed_lines(&fix.diff));
        }
        told.push(&fix.diff);
    }
    out + "\n"
}

fn excerpt(run: &Run, place: &sandtable_scenario::Place, number: u32) -> Option<String> {
    const WIDTH: usize = 100;
    let line = run
        .setup
        .files
        .get(&place.file)?
        .trim_start_matches('\u{feff}')
        .lines()
        .nth(place.line.checked_sub(1)? as usize)?;
    let indent = line.chars().take_while(|character| character.is_whitespace()).count();
    let start = (place.column as usize).saturating_sub(1).max(indent);
    let skipped = start.saturating_sub(WIDTH * 2 / 3).max(indent);
    let text: String =
        line.trim_end().chars().skip(skipped).take(WIDTH).map(|it| if it == '\t' { ' ' } else { it }).collect();
    let end = if place.end_line == place.line { (place.end_column as usize).saturating_sub(1) } else { usize::MAX };
    let carets = "^".repeat(end.min(skipped + text.chars().count()).saturating_sub(start).max(1));
    let gutter = " ".repeat(number.to_string().len());
    Some(format!("  {number} | {text}\n  {gutter} | {}{carets}\n", " ".repeat(start - skipped)))
}

/// A diff without its context.
fn changed_lines(diff: &str) -> String {
    const MOST: usize = 24;
    let changes = diff.lines().filter(|line| !line.starts_with("--- a/") && line.starts_with(['+', '-']));
    let mut lines: Vec<String> =
        changes.map(|line| line.strip_prefix("+++ b/").map_or(line.to_owned(), |file| format!("in {file}:"))).collect();
    if lines.len() > MOST {
        lines.splice(MOST.., ["...".to_owned()]);
    }
    lines.join("\n")
}
