//! A run as Markdown, for a pull request or a bug report.

use std::fmt::Write;

use sandtable_advice::Session;
use sandtable_scenario::Finding;
use sandtable_scenario::words::count;

use crate::printable;
use crate::shown::{Locate, Notes, conclusion, shown};
use crate::table::{heading, table};

/// A summary for a pull request or a bug report.
pub fn markdown(session: &Session) -> String {
    markdown_at(session, &|file, line| (file.to_owned(), line), Notes::Folded)
}

pub fn markdown_at(session: &Session, locate: Locate, notes: Notes) -> String {
    let mut out = format!("### sandtable {}\n\n", escaped(&conclusion(session)));
    if session.run().is_booted {
        let (rows, hidden) = table(session);
        out += &format!("{}.\n\n", heading(session));
        out += &self::rows(&rows);
        if hidden > 0 {
            out += &format!("\nand {}\n", count(hidden, "more group"));
        }
    }
    let (shown, hidden) = shown(session.findings_with_fixes(), notes);
    out += &findings(&shown, hidden, locate);
    printable(&out.replace("\r\n", "\n").replace("\n\n\n", "\n\n"))
}

/// A table whose first row is its header.
pub(crate) fn rows(rows: &[impl AsRef<[String]>]) -> String {
    let mut out = String::new();
    for (index, row) in rows.iter().map(AsRef::as_ref).enumerate() {
        let _ = writeln!(out, "| {} |", row.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" | "));
        if index == 0 {
            out += &format!("|{}\n", " --- |".repeat(row.len()));
        }
    }
    out
}

/// `hidden` more are left out.
pub(crate) fn findings(shown: &[Finding], hidden: usize, locate: Locate) -> String {
    let mut out = String::new();
    for finding in shown {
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
    out
}

/// Text that Markdown shows as it is, on one line.
pub(crate) fn escaped(text: &str) -> String {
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

pub(crate) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}
