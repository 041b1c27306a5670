//! The `sandtable` binary: arguments, files and the terminal. It holds no rule about Nomad; each command reads its
//! input, calls a core crate and prints the answer.

mod config;
mod console;
mod diff;
mod fmt;
mod git;
mod import;
mod job;
mod load;
mod progress;
mod rendered;
mod run;
mod serve;
mod terraform;
mod tls;
mod walk;
mod whatif;

use std::ffi::{OsStr, OsString};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

/// What will Nomad do with these files? A simulator of HashiCorp Nomad that needs no cluster.
#[derive(Parser)]
#[command(name = "sandtable", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Play a scenario, and say what is placed, what is not, why, and how to fix it
    Run(run::Args),
    /// Say what a change does to what is running: two folders, a git revision, or a Terraform plan
    Diff(diff::Args),
    /// Play a scenario, then take more steps at a prompt
    Console(console::Args),
    /// Try many variations of a scenario: lost nodes, sizing, a rolling upgrade, other seeds, another release
    Whatif(whatif::Args),
    /// Serve a simulated cluster on Nomad's HTTP API, for the real CLI and other clients
    Serve(serve::Args),
    /// Read a live cluster into a scenario, with a read-only token
    Import(import::Args),
    /// Work with agent configs
    #[command(subcommand)]
    Config(config::Command),
    /// Print a jobspec as JSON (`job run -output FILE`) or check it (`job validate FILE`)
    Job(NomadWords),
    /// Lay out jobspecs and other HCL files as `nomad fmt` does
    Fmt(NomadWords),
    /// Make a certificate authority (`tls ca create`) and certificates (`tls cert create`) as Nomad does
    Tls(NomadWords),
}

/// The words after a command that takes Nomad's own single-dash flags, which clap cannot parse.
#[derive(Args)]
#[command(disable_help_flag = true)]
struct NomadWords {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

fn main() -> ExitCode {
    match Cli::try_parse_from(arguments()) {
        Ok(cli) => dispatch(cli.command),
        Err(error) => {
            // A closed pipe leaves nowhere to report to.
            let _ = error.print();
            // clap would exit 2, which here means that the scenario has a problem.
            if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
        }
    }
}

/// Operators are used to Nomad's `-var` and `-json`, so the commands that play a scenario take one dash for two.
fn arguments() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    if words.get(1).is_some_and(|command| ["run", "diff", "console", "whatif"].iter().any(|it| command == it)) {
        for word in words.iter_mut().take_while(|word| *word != "--") {
            if let [b'-', b'a'..=b'z', b'a'..=b'z', ..] = word.as_encoded_bytes() {
                *word = [OsStr::new("-"), word].into_iter().collect();
            }
        }
    }
    words
}

fn dispatch(command: Command) -> ExitCode {
    match command {
        Command::Run(arguments) => run::main(&arguments),
        Command::Diff(arguments) => diff::main(&arguments),
        Command::Console(arguments) => console::main(&arguments),
        Command::Whatif(arguments) => whatif::main(&arguments),
        Command::Serve(arguments) => serve::main(arguments),
        Command::Import(arguments) => import::main(&arguments),
        Command::Config(command) => config::run(command),
        Command::Job(arguments) => job::main(&arguments.words),
        Command::Tls(arguments) => tls::main(&arguments.words),
        Command::Fmt(arguments) => fmt::main(&arguments.words),
    }
}
