//! `nomad ...` command lines as requests to a cluster, and its replies as Nomad's text.
//!
//! No scheduling rule lives here. Without `-detach`, a command lets virtual time pass for as long as the real one
//! would wait.

mod acl;
mod alloc;
mod call;
mod deployment;
mod eval;
mod flags;
mod job;
mod lookup;
mod monitor;
mod node;
mod operator;
mod text;
mod variable;
mod volume;

use std::sync::Arc;

use sandtable_admission::Warnings;
use sandtable_cluster::{Cluster, Halt, Refusal};
use sandtable_jobspec::{Options, Parsed};
use sandtable_model::job::Job;
use sandtable_model::metrics::Failure;
use sandtable_model::{JobId, Quirk};
use sandtable_syntax::{Diagnostic, did_you_mean};

use crate::call::{Call, Done, Exit};
pub use crate::flags::Flags;

/// The files that commands may name.
pub trait Workspace {
    /// The file's full name and its text.
    fn read(&self, path: &str) -> Option<(&str, &str)>;

    /// `options` holds what the command gave. An implementation may add variables, and files for `file()`.
    fn parse_job(&self, name: &str, text: &str, options: Options<'_>) -> Result<Parsed, Vec<Diagnostic>> {
        sandtable_jobspec::parse_job(name, text, &options)
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub exit_code: i32,
    /// Standard output and standard error together.
    pub output: String,
    /// The jobspec that the command read, if it parsed.
    pub job: Option<LoadedJob>,
    /// The errors of a file that did not parse.
    pub diagnostics: Vec<Diagnostic>,
    pub end: End,
}

/// How a command ended. Its exit code cannot say: 1 is also a plan with changes, or a deployment that failed.
#[derive(Debug, Default)]
pub enum End {
    #[default]
    Done,
    /// The cluster took the request, and the command watched a placement or a deployment fail.
    SawFailure,
    /// The real command would never have returned.
    WaitsForEver,
    /// The command line is wrong, names what does not exist, or could not be carried out.
    Failed,
    Refused(Refusal),
    Halted(Halt),
}

#[derive(Debug)]
pub struct LoadedJob {
    pub file: String,
    pub action: JobAction,
    pub parsed: Parsed,
    pub refusal: Option<Refusal>,
    pub warnings: Warnings,
    /// Set once it is registered, with the version that this made or found.
    pub id: Option<JobId>,
    pub stored: Option<Arc<Job>>,
    /// What a plan could not place.
    pub failures: Vec<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobAction {
    Run,
    Plan,
    Validate,
}

pub struct Command {
    /// `job run`.
    pub path: &'static str,
    /// Its operands, as in a usage line. Those in brackets may be left out.
    pub operands: &'static str,
    pub summary: &'static str,
    /// Its flags between spaces. One that ends in `=` takes a value.
    flags: &'static str,
    run: fn(&mut Call) -> Done,
}

/// Flags that every command takes. Only `-namespace` and `-verbose` change anything.
const GENERAL_FLAGS: &str = "namespace= verbose region= address= token= no-color force-color ca-cert= ca-path= \
    client-cert= client-key= tls-server-name= tls-skip-verify";
const UNSIMULATED_FLAGS: &str = "t= filter= page-token= ui self hcl with-vars stats quota= os";
const UNSIMULATED_COMMANDS: &str = "action agent agent-info config exec fmt fs init license login logs monitor plugin \
    quota recommendation scaling sentinel server setup tls ui windows";
/// The `job` commands that may be typed without that word.
const SHORTHANDS: [&str; 7] = ["run", "plan", "validate", "stop", "start", "inspect", "status"];

impl Command {
    const fn new(
        path: &'static str,
        operands: &'static str,
        flags: &'static str,
        run: fn(&mut Call) -> Done,
        summary: &'static str,
    ) -> Self {
        Command { path, operands, summary, flags, run }
    }

    /// The names of its own flags.
    pub fn flags(&self) -> impl Iterator<Item = &'static str> {
        self.flags.split_whitespace().chain(["namespace", "verbose"]).map(|flag| flag.trim_end_matches('='))
    }

    fn usage(&self) -> String {
        let flags: Vec<String> = self.flags().map(|flag| format!("-{flag}")).collect();
        format!(
            "Usage: nomad {} [options] {}\n\n{}\n\nOptions: {}",
            self.path,
            self.operands,
            self.summary,
            flags.join(" ")
        )
    }

    fn parse(&self, words: &[String]) -> Result<Flags, String> {
        let known = [self.flags, GENERAL_FLAGS, UNSIMULATED_FLAGS].into_iter().flat_map(str::split_whitespace);
        let switches: Vec<&str> = known.clone().filter(|flag| !flag.ends_with('=')).collect();
        let options: Vec<&str> = known.filter_map(|flag| flag.strip_suffix('=')).collect();
        let flags = Flags::parse(words, &switches.join(" "), &options.join(" "))?;
        let mut unsimulated = UNSIMULATED_FLAGS.split_whitespace().map(|flag| flag.trim_end_matches('='));
        if let Some(flag) = unsimulated.find(|flag| flags.value(flag).is_some()) {
            return Err(format!("The flag -{flag} is not simulated."));
        }
        let least = self.operands.split_whitespace().filter(|operand| !operand.starts_with('[')).count();
        let most = if self.operands.contains("...") { usize::MAX } else { self.operands.split_whitespace().count() };
        match flags.operands.iter().find(|operand| operand.starts_with('-') && *operand != "-") {
            _ if flags.wants_help() || (least..=most).contains(&flags.operands.len()) => Ok(flags),
            Some(late) => Err(format!("Flags go before the arguments: {late}")),
            None if most == 0 => Err("This command takes no arguments".to_owned()),
            None => Err(format!("This command takes these arguments: {}", self.operands)),
        }
    }
}

/// Every simulated command.
pub fn commands() -> impl Iterator<Item = &'static Command> + Clone {
    [
        job::COMMANDS,
        deployment::COMMANDS,
        alloc::COMMANDS,
        eval::COMMANDS,
        node::COMMANDS,
        volume::COMMANDS,
        variable::COMMANDS,
        acl::COMMANDS,
        operator::COMMANDS,
    ]
    .into_iter()
    .flatten()
}

fn check_release(command: &Command, call: &Call) -> Done {
    let release = call.state().release;
    let rows = [
        ("node pool", Quirk::NoNodePools),
        ("volume claim", Quirk::NoDynamicHostVolumes),
        ("service", Quirk::NoNomadServices),
        ("var", Quirk::NoVariables),
    ];
    match rows.into_iter().find(|&(family, row)| command.path.starts_with(family) && release.has(row)) {
        Some((family, _)) => Err(format!("Nomad {release} has no `nomad {family}` commands.").into()),
        None => Ok(()),
    }
}

/// Runs one command. `words` are those after `nomad`.
pub fn execute(cluster: &mut Cluster, words: &[String], workspace: &dyn Workspace) -> Outcome {
    let is_short = words.first().is_some_and(|first| SHORTHANDS.contains(&first.as_str()));
    let words: Vec<String> = is_short.then(|| "job".to_owned()).into_iter().chain(words.iter().cloned()).collect();
    let shared_words =
        |command: &Command| command.path.split(' ').zip(&words).take_while(|(own, typed)| own == typed).count();
    let matching = commands().filter(|command| shared_words(command) == command.path.split(' ').count());
    let Some(command) = matching.max_by_key(|command| command.path.len()) else {
        return unknown(&words, commands().map(shared_words).max().unwrap_or(0));
    };
    let flags = match command.parse(&words[shared_words(command)..]) {
        Ok(flags) if flags.wants_help() => return Outcome { output: command.usage() + "\n", ..Outcome::default() },
        Ok(flags) => flags,
        Err(mistake) => {
            let output = format!("{mistake}\nFor additional help try 'nomad {} -help'\n", command.path);
            return Outcome {
                exit_code: if command.path == "job plan" { 255 } else { 1 },
                output,
                end: End::Failed,
                ..Outcome::default()
            };
        }
    };
    let mut call = Call { cluster, workspace, flags: &flags, outcome: Outcome::default() };
    match check_release(command, &call).and_then(|()| (command.run)(&mut call)) {
        Ok(()) => {}
        Err(Exit::Failed(code, message)) => call.end(End::Failed, code, &message),
        Err(Exit::SawFailure(code)) => call.end(End::SawFailure, code, ""),
        Err(Exit::Refused(context, refusal)) => {
            let message = call::refusal_text(context, &refusal);
            call.end(End::Refused(refusal), 1, &message);
        }
        Err(Exit::Stuck(reason)) => {
            let message = format!("sandtable: the real command would wait here for ever, since {reason}.");
            call.end(End::WaitsForEver, 2, &message);
        }
        Err(Exit::Halted(halt)) => {
            let message = format!("sandtable: {halt}");
            call.end(End::Halted(halt), 1, &message);
        }
    }
    call.outcome
}

/// The answer to words that name no simulated command. The first `known` of them begin one.
fn unknown(words: &[String], known: usize) -> Outcome {
    let stem: String = words[..known].iter().map(|word| format!("{word} ")).collect();
    let below = commands().filter(|command| command.path.starts_with(&stem));
    let listing =
        text::table(below.clone().map(|command| vec![format!("  nomad {}", command.path), command.summary.to_owned()]));
    let (exit_code, output) = match words.get(known).map(String::as_str) {
        None | Some("-h" | "-help" | "--help" | "help") => {
            (i32::from(words.len() == known), format!("Simulated commands:\n{listing}"))
        }
        Some(word) => {
            let is_real = UNSIMULATED_COMMANDS.split_whitespace().any(|real| real == word);
            let near = if is_real {
                None
            } else {
                did_you_mean(word, below.filter_map(|command| command.path.split(' ').nth(known)))
            };
            let advice = near.map_or(format!("`nomad {stem}-help` lists those that are."), |near| {
                format!("Did you mean `nomad {stem}{near}`?")
            });
            (1, format!("The command `nomad {stem}{word}` is not simulated. {advice}"))
        }
    };
    let end = if exit_code == 0 { End::Done } else { End::Failed };
    Outcome { exit_code, output: output + "\n", end, ..Outcome::default() }
}
