//! The `sandtable` binary: the shared commands on this system, and those that need sockets, a prompt or keys.

mod console;
mod import;
mod serve;
mod system;
mod tls;

use std::io;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use sandtable_commands::arguments::{Cli, Command};
use sandtable_commands::output::{Exit, fail, finish, print};
use sandtable_commands::{host, load};

fn main() -> ExitCode {
    host::install(&system::System);
    sandtable_commands::main(std::env::args_os().skip(1).collect(), own).0.into()
}

fn own(command: Command) -> Exit {
    match command {
        Command::Console(arguments) => console::main(&arguments),
        Command::Serve(arguments) => serve::main(arguments),
        Command::Import(arguments) => import::main(&arguments),
        Command::Tls(arguments) => tls::main(&arguments.words),
        Command::Lsp { .. } => match sandtable_lsp::serve(load::with_unsaved) {
            Ok(()) => Exit::SUCCESS,
            Err(error) => fail(&error.to_string()),
        },
        Command::Completions { shell } => shell.parse().map_or_else(|message: String| fail(&message), completions),
        Command::Man => finish(clap_mangen::Man::new(Cli::command()).render(&mut io::stdout()), 0),
        _ => unreachable!("the shared commands have been run"),
    }
}

fn completions(shell: Shell) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sandtable", &mut script);
    finish(print(&String::from_utf8_lossy(&script)), 0)
}
