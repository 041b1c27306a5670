//! What a change does, as text, as a pull request's comment and as annotations.

use std::fmt::Write;

use sandtable_scenario::Run;
use sandtable_scenario::words::{count, duration, list};
use sandtable_whatif::diff::{ChangeKind, Diff, GroupChange};
use sandtable_whatif::of_seconds;

use crate::markdown::{self, escaped};
use crate::shown::{Locate, Notes, last_line, shown};
use crate::{github, printable, text};

const MOST_ROWS: usize = 30;

fn time(seconds: f64) -> String {
    duration(of_seconds(seconds))
}

fn row(change: &GroupChange) -> Vec<String> {
    let causes = if change.causes.is_empty() { String::new() } else { format!(": {}", list(&change.causes, 3)) };
    let luck = if change.is_luck { " (luck)" } else { "" };
    let had_none = change.change == ChangeKind::Added || change.change == ChangeKind::Removed;
    let outage = match change.outage_seconds {
        _ if change.stays_down => "stays down".to_owned(),
        0.0 => "none".to_owned(),
        seconds => time(seconds),
    };
    vec![
        change.group.clone(),
        format!("{}{causes}{luck}", change.change.as_str()),
        if change.before == change.after {
            change.after.to_string()
        } else {
            format!("{} to {}", change.before, change.after)
        },
        change.replaced.to_string(),
        if had_none { "-".to_owned() } else { change.least_running.to_string() },
        if had_none { "-".to_owned() } else { outage },
        time(change.seconds),
    ]
}

/// The header and the rows, and a line for those that are left out.
fn table(diff: &Diff, notes: Notes) -> (Vec<Vec<String>>, String) {
    if diff.groups.is_empty() {
        return Default::default();
    }
    let header =
        ["GROUP", "CHANGE", "ALLOCS", "REPLACED", "FEWEST SERVING", "OUTAGE", "TAKES"].map(String::from).to_vec();
    let most = if notes == Notes::Listed { usize::MAX } else { MOST_ROWS };
    let hidden = diff.groups.len().saturating_sub(most);
    let more = if hidden == 0 { String::new() } else { format!("and {}\n", count(hidden, "more group")) };
    ([header].into_iter().chain(diff.groups.iter().take(most).map(row)).collect(), more)
}

/// A sentence for each thing that the table does not show.
fn remarks(diff: &Diff) -> Vec<String> {
    let mut lines = Vec::new();
    if !diff.promoted.is_empty() {
        let jobs = list(&diff.promoted, 6);
        lines.push(format!(
            "The canaries of {jobs} wait for an operator. Here they are promoted as soon as they are healthy."
        ));
    }
    lines.extend(diff.rollbacks.iter().map(|rollback| rollback.summary.clone()));
    lines.extend(diff.resolved.iter().map(|finding| format!("Resolved: {}", finding.title)));
    lines
}

pub fn text(diff: &Diff, run: &Run, locate: Locate, notes: Notes) -> String {
    let (rows, more) = table(diff, notes);
    let mut out = format!("Nomad {}, {}\n\n", run.setup.release, count(diff.seeds, "seed"));
    if notes == Notes::Listed {
        out.extend(diff.steps.iter().map(|step| format!("$ {step}\n")).chain(["\n".to_owned()]));
    }
    if !rows.is_empty() {
        out += &format!("{}{more}\n", text::columns(&rows));
    }
    let remarks = remarks(diff);
    if !remarks.is_empty() {
        out += &format!("{}\n\n", remarks.join("\n"));
    }
    out += &text::findings(run, diff.findings.clone(), locate, notes);
    printable(&format!("{out}{}\n", last_line(&diff.verdict)))
}

/// A verdict and one table, with all else folded.
pub fn markdown(diff: &Diff, locate: Locate, notes: Notes) -> String {
    let (rows, more) = table(diff, notes);
    let mut out = format!("### sandtable {}\n\n{}\n{more}", escaped(&last_line(&diff.verdict)), markdown::rows(&rows));
    let mut fold = |summary: String, body: String| {
        let _ = write!(out, "\n<details><summary>{summary}</summary>\n\n{}\n\n</details>\n", body.trim());
    };
    let (findings, hidden) = shown(diff.findings.clone(), notes);
    if !findings.is_empty() {
        fold(count(diff.findings.len(), "new finding"), markdown::findings(&findings, hidden, locate));
    }
    let bullets = |lines: Vec<String>| lines.iter().map(|line| format!("- {}\n", escaped(line))).collect::<String>();
    let remarks = remarks(diff);
    if !remarks.is_empty() {
        fold("Promotions, rollbacks and what is resolved".to_owned(), bullets(remarks));
    }
    if !diff.groups.is_empty() {
        fold(
            format!("How it was played, on {}", count(diff.seeds, "seed")),
            markdown::fenced("text", &diff.steps.join("\n")),
        );
    }
    printable(&out.replace("\r\n", "\n").replace("\n\n\n", "\n\n"))
}

pub fn annotations(diff: &Diff, locate: Locate, notes: Notes) -> String {
    github::commands(diff.findings.clone(), &last_line(&diff.verdict), locate, notes)
}
