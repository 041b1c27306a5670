//! One command being run: its flags, its output, and how it ends.

use std::fmt::Display;
use std::str::FromStr;

use sandtable_cluster::{Cluster, Halt, Refusal};
use sandtable_model::job::Meta;
use sandtable_model::{Id, SimTime, State};
use sandtable_syntax::Diagnostic;
use serde::Serialize;

use crate::{End, Flags, Outcome, Workspace, text};

pub(crate) struct Call<'a> {
    pub cluster: &'a mut Cluster,
    pub workspace: &'a dyn Workspace,
    pub flags: &'a Flags,
    pub outcome: Outcome,
}

pub(crate) enum Exit {
    /// An exit code, and a last line.
    Failed(i32, String),
    /// An exit code. The output has said what failed.
    SawFailure(i32),
    /// What the command was doing, and the cluster's refusal.
    Refused(&'static str, Refusal),
    /// Why the real command would never return.
    Stuck(String),
    Halted(Halt),
}

pub(crate) type Done = Result<(), Exit>;

impl From<Halt> for Exit {
    fn from(halt: Halt) -> Exit {
        Exit::Halted(halt)
    }
}

impl From<String> for Exit {
    fn from(message: String) -> Exit {
        Exit::Failed(1, message)
    }
}

impl From<&str> for Exit {
    fn from(message: &str) -> Exit {
        Exit::Failed(1, message.to_owned())
    }
}

pub(crate) trait OrRefused<T> {
    fn or_refused(self, context: &'static str) -> Result<T, Exit>;
}

impl<T> OrRefused<T> for Result<T, Refusal> {
    fn or_refused(self, context: &'static str) -> Result<T, Exit> {
        self.map_err(|refusal| Exit::Refused(context, refusal))
    }
}

pub(crate) fn refusal_text(context: &str, refusal: &Refusal) -> String {
    format!("{context}: Unexpected response code: {} ({})", refusal.status, refusal.message.trim())
}

impl<'a> Call<'a> {
    pub fn state(&self) -> &State {
        self.cluster.state()
    }

    pub fn say(&mut self, line: impl AsRef<str>) {
        self.outcome.output.push_str(line.as_ref());
        self.outcome.output.push('\n');
    }

    /// Says the last thing that the command has to say.
    pub fn finish(&mut self, text: impl AsRef<str>) -> Done {
        self.say(text);
        Ok(())
    }

    pub fn end(&mut self, end: End, code: i32, message: &str) {
        self.outcome.end = end;
        self.outcome.exit_code = code;
        if !message.is_empty() {
            self.say(message);
        }
    }

    pub fn operand(&self, position: usize) -> Option<&'a str> {
        self.flags.operands.get(position).map(String::as_str)
    }

    /// The first operand, of a command that must have one.
    pub fn subject(&self) -> &'a str {
        self.operand(0).unwrap_or_default()
    }

    pub fn namespace(&self) -> &'a str {
        self.flags.value("namespace").unwrap_or("default")
    }

    pub fn sees(&self, namespace: &str) -> bool {
        self.namespace() == "*" || self.namespace() == namespace
    }

    pub fn is_verbose(&self) -> bool {
        self.flags.is_on("verbose")
    }

    pub fn wants_json(&self) -> bool {
        self.flags.is_on("json")
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, flag: &str) -> Result<Option<T>, Exit> {
        let parse = |text: &str| {
            text.parse().map_err(|error| format!("invalid value {text:?} for flag -{flag}: {error}").into())
        };
        self.flags.value(flag).map(parse).transpose()
    }

    /// The values of a flag that takes `KEY=VALUE`, in order.
    pub fn pairs(&self, flag: &str) -> Result<Vec<(String, String)>, Exit> {
        let split = |pair: &str| pair.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
        self.flags
            .values(flag)
            .map(|pair| split(pair).ok_or_else(|| format!("-{flag} takes KEY=VALUE, not {pair:?}").into()))
            .collect()
    }

    pub fn meta(&self) -> Result<Meta, Exit> {
        Ok(self.pairs("meta")?.into_iter().collect())
    }

    pub fn read(&self, path: &str) -> Result<(&'a str, &'a str), String> {
        self.workspace.read(path).ok_or_else(|| format!("Error opening file {path:?}: the scenario has no such file"))
    }

    /// Reads the spec that the first operand names.
    pub fn read_spec<T>(&mut self, parse: fn(&str, &str) -> Result<T, Vec<Diagnostic>>) -> Result<T, Exit> {
        let (name, text) = self.read(self.subject())?;
        parse(name, text).map_err(|errors| self.unparsable("Failed to parse the specification:", errors))
    }

    pub fn unparsable(&mut self, heading: &str, errors: Vec<Diagnostic>) -> Exit {
        let lines: Vec<String> = errors.iter().map(Diagnostic::one_line).collect();
        self.outcome.diagnostics = errors;
        format!("{heading}\n{}", lines.join("\n")).into()
    }

    /// Short unless `-verbose`.
    pub fn id(&self, id: impl Id) -> String {
        self.shorten(&self.state().uuid(id).to_string())
    }

    pub fn shorten(&self, id: &str) -> String {
        id.chars().take(if self.is_verbose() { usize::MAX } else { 8 }).collect()
    }

    /// `8s ago`, or the time itself with `-verbose`.
    pub fn age(&self, time: SimTime) -> String {
        if self.is_verbose() { time.to_rfc3339() } else { text::ago(self.cluster.now() - time) }
    }
}

/// JSON as the CLI prints it, with sorted keys.
pub(crate) fn json(value: impl Serialize) -> String {
    pretty(&to_value(value))
}

pub(crate) fn to_value(value: impl Serialize) -> serde_json::Value {
    serde_json::to_value(value).unwrap_or_default()
}

pub(crate) fn json_list(values: impl Iterator<Item = impl Serialize>) -> String {
    pretty(&values.map(to_value).collect())
}

pub(crate) fn pretty(value: &serde_json::Value) -> String {
    let lines = format!("{value:#}");
    let widen = |line: &str| format!("{}{line}", &line[..line.len() - line.trim_start().len()]);
    lines.lines().map(widen).collect::<Vec<_>>().join("\n")
}
