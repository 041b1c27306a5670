//! The command line that the binary and the npm package share. It holds no rule about Nomad: each command reads its
//! input, calls a core crate and prints the answer. Files and the terminal are reached only through a [`host::Host`].

pub mod arguments;
mod config;
mod diff;
mod explain;
mod fmt;
mod git;
pub mod host;
mod job;
pub mod load;
pub mod output;
pub mod progress;
mod read;
mod rendered;
mod run;
mod terraform;
mod walk;
mod whatif;

use std::ffi::OsString;

use arguments::Command;
use output::{Exit, complain, say};
pub use read::read_whole;
pub use run::refuse;

/// Runs the words after the program's name. A command that needs sockets, a prompt or keys is handed to `other`.
pub fn main(words: Vec<OsString>, other: impl FnOnce(Command) -> Exit) -> Exit {
    match arguments::parse(words) {
        Ok(Command::Run(arguments)) => run::main(&arguments),
        Ok(Command::Diff(arguments)) => diff::main(&arguments),
        Ok(Command::Whatif(arguments)) => whatif::main(&arguments),
        Ok(Command::Config(command)) => config::run(command),
        Ok(Command::Job(arguments)) => job::main(&arguments.words),
        Ok(Command::Fmt(arguments)) => fmt::main(&arguments.words),
        Ok(Command::Explain { code }) => explain::main(code.as_deref()),
        Ok(command) => other(command),
        // clap would exit 2, which here means that the scenario has a problem.
        Err(mistake) if mistake.use_stderr() => {
            complain(mistake.to_string().trim_end());
            Exit::FAILURE
        }
        Err(help) => {
            say(help.to_string().trim_end());
            Exit::SUCCESS
        }
    }
}
