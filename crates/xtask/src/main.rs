//! The project's chores, as `cargo xtask COMMAND`. Each does its own set-up.
//!
//! This crate runs other programs and depends on no crate of the product, so it works while they are broken.

mod build;
mod install;
mod installs;
mod process;
mod release;
mod tools;

use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};

use process::{Run, root, target_dir};
use tools::{WASM_TARGET, cargo, npm, python};

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  play [--port N]  build everything and serve the page on loopback
  test             Rust, wasm-bindgen-test, the package under Node, the page in Chromium and Firefox
  package          the npm package in pkg/
  dist             the static site in dist/, and a package ready for `npm pack` in pkg/
  release          an archive for this machine in target/archives, with the page inside the binary
  installs         try `npm install` and `cargo install` from this repository's last commit
  lint             rustfmt, clippy, Biome, tsc, ruff and mypy
  bench [ARG...]   the benchmarks, or those named
  record CASE...   play cases on real Nomad, and write their facts and transcripts beside them
  duel [ARG...]    play random scenarios on real Nomad and on sandtable, and compare their ends
  versus [ARG...]  time plans on a real Nomad server and on sandtable

The last three need Linux and root, and take --help.
What is missing is announced and then fetched into target/; nothing is installed on the system.
CHROMIUM and FIREFOX name browsers to use in place of Debian's.";

fn main() -> ExitCode {
    match dispatch(&env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(arguments: &[String]) -> Result<()> {
    let words: Vec<_> = arguments.iter().map(String::as_str).collect();
    match words[..] {
        ["play"] => play(&[]),
        ["play", "--port", port] if port.parse::<u16>().is_ok() => play(&["--port", port, "--strictPort"]),
        ["test"] => test(),
        ["package"] => build::package(),
        ["installs"] => installs::from_git(),
        ["dist"] => build::dist(),
        ["release"] => {
            build::dist()?;
            release::archive(&release_binary()?)
        }
        ["lint"] => lint(),
        ["bench", ref rest @ ..] => bench(rest),
        ["record", ref rest @ ..] => recorder("record.py")?.args(rest).run(),
        ["duel", ref rest @ ..] => recorder("duel.py")?.arg("--bin").arg(release_binary()?).args(rest).run(),
        ["versus", ref rest @ ..] => recorder("versus.py")?.arg("--bin").arg(release_binary()?).args(rest).run(),
        // Cargo calls this with a test binary, as the runner of the wasm target.
        ["wasm-test", ..] => wasm_bindgen_cli::wasm_bindgen_test_runner::run_cli_with_args(arguments),
        [] | ["help" | "-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => bail!("`{}` is not a command\n\n{USAGE}", words.join(" ")),
    }
}

fn play(port: &[&str]) -> Result<()> {
    build::dist()?;
    // Vite colours the port on its own, which breaks the address for programs that read it.
    npm()?.args(["run", "preview", "-w", "web", "--"]).args(port).env("NO_COLOR", "1").run()
}

fn test() -> Result<()> {
    let (chromium, firefox) = (tools::chromium()?, tools::firefox());
    // The site comes first, because the server embeds it.
    build::dist()?;
    let mut tests = cargo();
    tests.args(["test", "--workspace", "--exclude", "xtask", "--no-fail-fast"]);
    match tools::nomad().and_then(|nomad| Ok((nomad, tools::neovim()?))) {
        Ok((nomad, neovim)) => {
            tests.args(["--", "--include-ignored"]).env("SANDTABLE_NOMAD", nomad).env("SANDTABLE_NEOVIM", neovim);
        }
        Err(error) => eprintln!("The tests that need the real Nomad CLI or Neovim stay ignored: {error:#}"),
    }
    tests.run()?;
    tools::wasm_cargo()?.args(["test", "-p", "sandtable-wasm", "--target", WASM_TARGET]).run()?;
    // The workspace's tests have built this binary.
    let binary = target_dir().join("debug").join(format!("sandtable{}", env::consts::EXE_SUFFIX));
    let mut tests = npm()?;
    tests.args(["test", "--workspaces"]).env("SANDTABLE_BIN", binary).env("CHROMIUM", chromium);
    match firefox {
        Ok(firefox) => _ = tests.env("FIREFOX", firefox),
        Err(error) => eprintln!("The test in Firefox is skipped: {error:#}"),
    }
    tests.run()
}

fn bench(names: &[&str]) -> Result<()> {
    cargo().args(["bench", "-p", "sandtable", "--bench", "targets", "--"]).args(names).run()
}

/// A script of the recorder, run in the caller's folder so that the paths given to it hold.
fn recorder(script: &str) -> Result<Command> {
    let mut python = python()?;
    python.arg(root().join("recorder").join(script)).current_dir(env::current_dir()?);
    Ok(python)
}

fn release_binary() -> Result<PathBuf> {
    cargo().args(["build", "--release", "-p", "sandtable"]).run()?;
    Ok(target_dir().join(format!("release/sandtable{}", env::consts::EXE_SUFFIX)))
}

fn lint() -> Result<()> {
    python()?.args(["-m", "ruff", "format", "--check"]).run()?;
    python()?.args(["-m", "ruff", "check"]).run()?;
    python()?.args(["-m", "mypy"]).run()?;
    cargo().args(["fmt", "--all", "--check"]).run()?;
    cargo().args(["clippy", "--workspace", "--all-targets", "--all-features", "--", "-D", "warnings"]).run()?;
    // The TypeScript imports the generated bindings and types.
    build::package()?;
    npm()?.args(["run", "lint"]).run()?;
    npm()?.args(["run", "typecheck", "--workspaces"]).run()
}
