//! The command line: every command's name and help, and the arguments of those that need the binary.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::load::ScenarioArgs;
use crate::{config, diff, run, whatif};

/// What will Nomad do with these files? A simulator of HashiCorp Nomad that needs no cluster.
#[derive(Parser)]
#[command(name = "sandtable", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Play a scenario, and say what is placed, what is not, why, and how to fix it
    Run(run::Args),
    /// Say what a change does to what is running: two folders, a git revision, or a Terraform plan
    Diff(diff::Args),
    /// Play a scenario, then take more steps at a prompt
    Console(ConsoleArgs),
    /// Try many variations of a scenario: lost nodes, sizing, a rolling upgrade, other seeds, another release
    Whatif(whatif::Args),
    /// Serve a simulated cluster on Nomad's HTTP API, for the real CLI and other clients
    Serve(ServeArgs),
    /// Read a live cluster into a scenario, with a read-only token
    Import(ImportArgs),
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
    Completions {
        #[arg(value_parser = ["bash", "elvish", "fish", "powershell", "zsh"])]
        shell: String,
    },
    /// Print the man page
    #[command(hide = true)]
    Man,
}

/// The words after a command that takes Nomad's own single-dash flags, which clap cannot parse.
#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct NomadWords {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub words: Vec<String>,
}

#[derive(clap::Args)]
pub struct ConsoleArgs {
    /// A folder, files or a txtar bundle
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub scenario: ScenarioArgs,
}

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The scenario to play first: a folder, files or a txtar bundle [default: three empty machines]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Where to listen; port 0 takes any that is free
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:4646")]
    pub bind: String,
    /// Simulated seconds to each real one; 0 starts paused
    #[arg(long, value_name = "X", default_value = "1")]
    pub speed: f64,
    #[command(flatten)]
    pub scenario: ScenarioArgs,
}

#[derive(clap::Args)]
#[command(after_help = "It sends only GET requests. NOMAD_TOKEN, NOMAD_REGION, NOMAD_CACERT, NOMAD_CAPATH, \
    NOMAD_CLIENT_CERT, NOMAD_CLIENT_KEY, NOMAD_TLS_SERVER_NAME, NOMAD_SKIP_VERIFY and NOMAD_HTTP_AUTH mean what they do \
    to Nomad's CLI.")]
pub struct ImportArgs {
    /// The cluster's address [default: NOMAD_ADDR, or http://127.0.0.1:4646]
    #[arg(long, value_name = "URL")]
    pub address: Option<String>,
    /// The folder to write, which must be new or empty
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Keep env, templates, driver config and meta as they are, in place of their digests
    #[arg(long)]
    pub keep_secrets: bool,
}

/// Operators are used to Nomad's `-var` and `-json`, so the commands that play a scenario take one dash for two.
pub fn parse(mut words: Vec<OsString>) -> Result<Command, clap::Error> {
    if words.first().is_some_and(|command| ["run", "diff", "console", "whatif"].iter().any(|it| command == it)) {
        for word in words.iter_mut().take_while(|word| *word != "--") {
            if let [b'-', b'a'..=b'z', b'a'..=b'z', ..] = word.as_encoded_bytes() {
                *word = [OsStr::new("-"), word].into_iter().collect();
            }
        }
    }
    Cli::try_parse_from(["sandtable".into()].into_iter().chain(words)).map(|cli| cli.command)
}
