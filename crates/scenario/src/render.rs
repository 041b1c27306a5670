//! A run for people to read: as text for a terminal, as Markdown, and as GitHub's annotations.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use sandtable_model::Dur;

use crate::steps::Action;
use crate::view::GroupSummary;
use crate::words::{count, duration, list};
use crate::{Code, Finding, Session, Severity, Status};

const MOST_ROWS: usize = 30;
const MOST_FINDINGS: usize = 30;
/// Above this many allocations, a group's row counts its nodes instead of naming them.
const MOST_NAMED: u32 = 1000;

/// Gives the path and line on disk of a line of one of the scenario's files.
pub type Locate<'a> = &'a dyn Fn(&str, u32) -> (String, u32);

/// How a report shows its notes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notes {
    /// Those of one code make one line, and only the first findings are shown.
    Folded,
    Listed,
}

/// Users' text must not drive the terminal that shows it.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(
            |character| {
                if character.is_control() && character != '\n' && character != '\t' { '\u{fffd}' } else { character }
            },
        )
        .collect()
}

impl Severity {
    fn word(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        }
    }
}

impl Session {
    fn heading(&self) -> String {
        let (nodes, time) = (count(self.cluster.state().nodes().count(), "node"), Dur::millis(self.now_ms() as i64));
        format!("Nomad {}, seed {}, {nodes}, {} simulated", self.setup.release, self.setup.seed, duration(time))
    }

    /// The header and a row for each group, those with unplaced allocations first; and how many rows are left out.
    fn table(&self) -> (Vec<[String; 5]>, usize) {
        let mut groups = self.groups();
        groups.sort_by_key(|group| group.unplaced == 0);
        let hidden = groups.split_off(groups.len().min(MOST_ROWS)).len();
        if groups.is_empty() {
            return (Vec::new(), 0);
        }
        let header = ["GROUP", "RUNNING", "HEALTHY", "STATUS", "WHERE"].map(String::from);
        let rows = groups.iter().filter_map(|group| self.row(group));
        ([header].into_iter().chain(rows).collect(), hidden)
    }

    fn row(&self, group: &GroupSummary) -> Option<[String; 5]> {
        let site = crate::diagnose::Site::named(self, &group.name).ok()?;
        let (state, slot) = (site.state(), site.slot());
        let live = || state.allocs_of(site.id).filter(move |alloc| alloc.slot == slot && !alloc.is_terminal());
        let spot = |alloc: &sandtable_model::alloc::Alloc| {
            let port = alloc.resources.ports.iter().find(|port| port.is_static);
            let socket = port.map(|port| format!(" ({})", std::net::SocketAddr::new(port.address, port.value)));
            format!("{}{}", state.node(alloc.node).node.name, socket.unwrap_or_default())
        };
        let spots = if group.running > MOST_NAMED {
            count(live().map(|alloc| alloc.node).collect::<BTreeSet<_>>().len(), "node")
        } else {
            let mut spots = BTreeMap::<_, u32>::new();
            for alloc in live() {
                *spots.entry((alloc.node, spot(alloc))).or_default() += 1;
            }
            list(
                spots
                    .into_iter()
                    .map(|((_, spot), number)| if number > 1 { format!("{spot} x{number}") } else { spot }),
                3,
            )
        };
        let deployment = state
            .latest_deployment(site.id)
            .filter(|it| it.is_of(site.job))
            .map(|it| format!("deployment {}", it.status()));
        let complete = if site.job.kind.is_batch() { group.complete } else { 0 };
        let counts = [(group.unplaced, "unplaced"), (group.failed, "failed"), (complete, "complete")];
        let counts =
            counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}"));
        let kind = [
            (site.job.stop, "stopped"),
            (site.job.periodic.is_some(), "periodic"),
            (site.job.is_parameterized(), "parameterized"),
        ];
        let status: Vec<String> =
            kind.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()).chain(counts).chain(deployment).collect();
        let healthy = if site.job.kind.is_batch() { "-".to_owned() } else { group.healthy.to_string() };
        let status = if status.is_empty() { group.job_status.clone() } else { status.join(", ") };
        Some([group.name.clone(), format!("{}/{}", group.running, group.desired), healthy, status, spots])
    }

    /// How the `expect` lines went, where there are any.
    fn expectations(&self) -> Option<String> {
        let steps =
            self.played.iter().zip(self.steps()).filter(|(played, _)| matches!(played.line.action, Action::Expect(_)));
        let (all, met) = steps.fold((0, 0), |(all, met), (_, step)| (all + 1, met + u32::from(step.exit_code == 0)));
        (all > 0).then(|| format!("{met} of {} met", count(all, "expectation")))
    }

    /// The verdict, as the last line of a report gives it.
    pub fn conclusion(&self) -> String {
        let verdict = self.verdict();
        let mark = match verdict.status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Error | Status::Unreadable => "failed",
        };
        match self.expectations() {
            Some(met) if verdict.exit_code == 0 && verdict.status == Status::Error => {
                format!("as expected: {met}, although {}", verdict.text)
            }
            Some(met) => format!("{mark}: {}; {met}", verdict.text),
            None => format!("{mark}: {}", verdict.text),
        }
    }

    /// Each step with what it printed.
    pub fn transcript(&self) -> String {
        let step = |step: &crate::Step| {
            let exit = if step.exit_code == 0 { String::new() } else { format!("(exit code {})\n", step.exit_code) };
            format!("$ {}\n{}{exit}", step.command, step.output)
        };
        printable(&self.steps().iter().map(step).collect::<String>())
    }

    /// The table of groups, which costs no further run.
    pub fn overview(&self) -> String {
        let mut out = String::new();
        if self.is_booted {
            let (rows, hidden) = self.table();
            let widths: [usize; 5] =
                std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
            out += &format!("{}\n\n", self.heading());
            for row in &rows {
                let cells: Vec<String> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
                let _ = writeln!(out, "{}", cells.join("  ").trim_end());
            }
            if hidden > 0 {
                out += &format!("and {}\n", count(hidden, "more group"));
            }
            if !rows.is_empty() {
                out.push('\n');
            }
        }
        printable(&out)
    }

    /// The findings to show, and how many are left out. What was not checked is never left out.
    fn shown(&self, notes: Notes) -> (Vec<Finding>, usize) {
        let findings = self.findings_with_fixes();
        if notes == Notes::Listed {
            return (findings, 0);
        }
        let mut shown = folded(findings);
        let later = shown.split_off(shown.len().min(MOST_FINDINGS));
        let (kept, hidden): (Vec<_>, Vec<_>) =
            later.into_iter().partition(|it| [Code::NotChecked, Code::AssumedCluster].contains(&it.code));
        shown.extend(kept);
        (shown, hidden.len())
    }

    /// The findings with their fixes, the gravest last, where the eye lands; and the verdict.
    pub fn account(&self, locate: Locate, notes: Notes) -> String {
        let (mut out, (shown, hidden)) = (String::new(), self.shown(notes));
        let mut told = Vec::new();
        for severity in [Severity::Note, Severity::Warning, Severity::Error] {
            for finding in shown.iter().filter(|finding| finding.severity == severity) {
                out += &self.finding_text(finding, locate, &mut told);
            }
        }
        if hidden > 0 {
            out += &format!("and {}, which --verbose lists\n\n", count(hidden, "more finding"));
        }
        printable(&format!("{out}{}\n", self.conclusion()))
    }

    /// The errors alone, for a scenario that cannot be read.
    pub fn refusal(&self, locate: Locate) -> String {
        let findings = self.findings_with_fixes();
        // Steps that fail after a file was refused say nothing new.
        let is_cause = |it: &&Finding| {
            it.severity == Severity::Error && ![Code::StepFailed, Code::ExpectFailed].contains(&it.code)
        };
        let errors = findings.iter().filter(is_cause).take(MOST_FINDINGS);
        let mut told = Vec::new();
        printable(errors.map(|error| self.finding_text(error, locate, &mut told)).collect::<String>().trim_end()) + "\n"
    }

    /// `told` are the diffs, and the words of Nomad's, that earlier findings have shown.
    fn finding_text<'a>(&self, finding: &'a Finding, locate: Locate, told: &mut Vec<&'a str>) -> String {
        let mut out = format!(
            "{}[{}]: {}\n",
            finding.severity.word(),
            finding.code.as_str(),
            finding.title.replace('\n', "\n  ")
        );
        match (&finding.place, &finding.file) {
            (Some(place), _) => {
                let (path, line) = locate(&place.file, place.line);
                let _ = writeln!(out, "  --> {path}:{line}:{}", place.column);
                if finding.severity != Severity::Note {
                    out.extend(self.excerpt(place, line));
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

    fn excerpt(&self, place: &crate::Place, number: u32) -> Option<String> {
        const WIDTH: usize = 100;
        let line = self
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

    /// A summary for a pull request or a bug report.
    pub fn markdown(&self) -> String {
        self.markdown_at(&|file, line| (file.to_owned(), line), Notes::Folded)
    }

    pub fn markdown_at(&self, locate: Locate, notes: Notes) -> String {
        let mut out = format!("### sandtable {}\n\n", escaped(&self.conclusion()));
        if self.is_booted {
            let (rows, hidden) = self.table();
            out += &format!("{}.\n\n", self.heading());
            for (index, row) in rows.iter().enumerate() {
                let _ = writeln!(out, "| {} |", row.each_ref().map(|cell| escaped(cell)).join(" | "));
                if index == 0 {
                    out += "| --- | --- | --- | --- | --- |\n";
                }
            }
            if hidden > 0 {
                out += &format!("\nand {}\n", count(hidden, "more group"));
            }
        }
        let (shown, hidden) = self.shown(notes);
        for finding in &shown {
            let at = finding.file.as_ref().map(|file| match (locate(file, finding.line.unwrap_or(1)), finding.line) {
                ((path, line), Some(_)) => format!(" ({}:{line})", escaped(&path)),
                ((path, _), None) => format!(" ({})", escaped(&path)),
            });
            let (word, code) = (finding.severity.word(), finding.code.as_str());
            let _ = writeln!(out, "\n**{word}** `{code}`: {}{}\n", escaped(&finding.title), at.unwrap_or_default());
            out.extend(finding.details.iter().map(|line| format!("- {}\n", escaped(line))));
            out.extend(finding.nomad.iter().map(|words| format!("\nNomad says:\n\n{}", fenced("text", words))));
            for fix in &finding.fixes {
                let _ = write!(
                    out,
                    "\nFix: {}. Trade-off: {}\n\n{}",
                    escaped(&fix.title),
                    escaped(&fix.gives_up),
                    fenced("diff", &fix.diff)
                );
            }
        }
        if hidden > 0 {
            out += &format!("\nand {}\n", count(hidden, "more finding"));
        }
        printable(&out.replace("\r\n", "\n").replace("\n\n\n", "\n\n"))
    }

    /// Workflow commands that GitHub Actions shows at each finding's file and line.
    pub fn annotations(&self, locate: Locate, notes: Notes) -> String {
        let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let mut out = String::new();
        let findings = self.findings_with_fixes();
        for finding in if notes == Notes::Folded { folded(findings) } else { findings } {
            let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.word() };
            let at = finding.file.as_ref().map(|file| locate(file, finding.line.unwrap_or(1)));
            let at = at.map(|(path, line)| format!("file={},line={line},", property(&path))).unwrap_or_default();
            let fixes: String = finding.fixes.iter().flat_map(|fix| ["\nFix: ", &fix.title]).collect();
            let _ =
                writeln!(out, "::{level} {at}title={}::{}", finding.code.as_str(), data(&(finding.message + &fixes)));
        }
        format!("{out}{}\n", data(&self.conclusion()))
    }
}

/// One line for the notes of each code that has several. Each assumption is a kind of its own.
fn folded(findings: Vec<Finding>) -> Vec<Finding> {
    let folds = |finding: &Finding| finding.severity == Severity::Note && finding.code != Code::Assumption;
    let mut counts: BTreeMap<Code, usize> = BTreeMap::new();
    for note in findings.iter().filter(|finding| folds(finding)) {
        *counts.entry(note.code).or_default() += 1;
    }
    let mut told = BTreeSet::new();
    let fold = |finding: Finding| {
        if !folds(&finding) || counts[&finding.code] == 1 {
            return Some(finding);
        }
        let first = finding.title.lines().next().unwrap_or_default();
        let title = format!("{}, which --verbose lists; the first: {first}", count(counts[&finding.code], "note"));
        told.insert(finding.code).then(|| Finding::new(Severity::Note, finding.code, title))
    };
    findings.into_iter().filter_map(fold).collect()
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

/// Text that Markdown shows as it is, on one line.
fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => out.push(' '),
            '<' => out.push_str("&lt;"),
            '&' => out.push_str("&amp;"),
            '\\' | '`' | '*' | '[' | ']' | '|' | '$' | '~' | '@' => out.extend(['\\', character]),
            '_' if !out.ends_with(char::is_alphanumeric) => out.push_str("\\_"),
            _ => out.push(character),
        }
    }
    out
}

fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}
