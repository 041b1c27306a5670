//! What the commands write, and how they end. A closed pipe leaves nowhere to report to.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::ValueEnum;
use sandtable_report::ci::Results;
use sandtable_report::{Locate, printable};
use sandtable_scenario::{Finding, Run};
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    /// A summary for a pull request
    Markdown,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// A JUnit report
    Junit,
    /// GitLab's code quality report
    Gitlab,
}

pub fn results<'a>(run: &'a Run, findings: &'a [Finding], verdict: &'a str, locate: Locate<'a>) -> Results<'a> {
    Results { findings, verdict, locate, first_file: run.setup.files.names().next().unwrap_or(".") }
}

/// A line on standard output, which may quote users' text.
pub fn say(text: impl Display) {
    let _ = writeln!(io::stdout(), "{}", printable(&text.to_string()));
}

/// The same, on standard error.
pub fn complain(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string()));
}

pub fn fail(message: &str) -> ExitCode {
    complain(format_args!("error: {message}"));
    ExitCode::FAILURE
}

/// A reader that has seen enough and closed the pipe is no failure.
pub fn finish(written: io::Result<()>, exit_code: u8) -> ExitCode {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => fail(&format!("cannot write the output: {error}")),
        _ => exit_code.into(),
    }
}

pub fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush())
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, io::stdout().lock());
    serde_json::to_writer(&mut out, value)?;
    out.write_all(b"\n").and_then(|()| out.flush())
}
