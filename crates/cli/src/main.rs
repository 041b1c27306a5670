//! The `sandtable` binary: arguments, files and the terminal. It holds no rule about Nomad; each command reads its
//! input, calls a core crate and prints the answer.

mod config;
mod console;
mod diff;
mod explain;
mod fmt;
mod git;
mod import;
mod job;
mod load;
mod output;
mod progress;
mod rendered;
mod run;
mod serve;
mod terraform;
mod tls;
mod walk;
mod whatif;

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};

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
    /// Serve an editor with findings, fixes, completion and formatting, on standard input and output
    Lsp {
        /// Some editors pass this; it changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print the manual's entry for a finding's code, or list the codes
    Explain { code: Option<String> },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(hide = true)]
    Man,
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
        Command::Lsp { .. } => match sandtable_lsp::serve(load::with_unsaved) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => output::fail(&error.to_string()),
        },
        Command::Explain { code } => explain::main(code.as_deref()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "sandtable", &mut script);
            output::finish(output::print(&String::from_utf8_lossy(&script)), 0)
        }
        Command::Man => output::finish(clap_mangen::Man::new(Cli::command()).render(&mut io::stdout()), 0),
    }
}
