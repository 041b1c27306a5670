//! What the commands write, and how they end. A closed pipe leaves nowhere to report to.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use clap::ValueEnum;
use sandtable_report::ci::Results;
use sandtable_report::{Locate, printable};
use sandtable_scenario::{Finding, Run};
use serde::Serialize;

use crate::host::{Stream, reason};

/// A process's exit code.
#[derive(Clone, Copy)]
pub struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Exit = Exit(0);
    pub const FAILURE: Exit = Exit(1);
}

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
    let _ = Stream::Stdout.write_all((printable(&text.to_string()) + "\n").as_bytes());
}

/// The same, on standard error.
pub fn complain(text: impl Display) {
    let _ = Stream::Stderr.write_all((printable(&text.to_string()) + "\n").as_bytes());
}

pub fn fail(message: &str) -> Exit {
    complain(format_args!("error: {message}"));
    Exit::FAILURE
}

/// A reader that has seen enough and closed the pipe is no failure.
pub fn finish(written: io::Result<()>, exit_code: u8) -> Exit {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            fail(&format!("cannot write the output: {}", reason(&error)))
        }
        _ => Exit(exit_code),
    }
}

pub fn print(text: &str) -> io::Result<()> {
    Stream::Stdout.write_all(text.as_bytes())
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, Stream::Stdout);
    serde_json::to_writer(&mut out, value)?;
    out.write_all(b"\n").and_then(|()| out.flush())
}
