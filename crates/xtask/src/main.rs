//! The project's chores, as `cargo xtask COMMAND`. Each does its own set-up.
//!
//! This crate runs other programs and depends on no crate of the product, so it works while they are broken.

mod build;
mod tools;

use std::env;
use std::process::ExitCode;

use anyhow::{Result, bail};

use tools::{Run, WASM_TARGET, cargo, npm};

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  play [--port N]  build everything and serve the page on loopback
  test             Rust, wasm-bindgen-test, the package under Node, the page in Chromium
  dist             the static site in dist/, and a package ready for `npm pack` in pkg/
  lint             rustfmt, clippy, Biome and tsc
  bench [ARG...]   the benchmarks, or those named

Set CHROMIUM to a browser's path if none is on PATH.";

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
        ["dist"] => build::dist(),
        ["lint"] => lint(),
        ["bench", ref rest @ ..] => bench(rest),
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
    let chromium = tools::chromium()?;
    // The site comes first, because the server embeds it.
    build::dist()?;
    cargo().args(["test", "--workspace", "--exclude", "xtask", "--no-fail-fast"]).run()?;
    tools::wasm_cargo()?.args(["test", "-p", "sandtable-wasm", "--target", WASM_TARGET]).run()?;
    // The workspace's tests have built this binary.
    let binary = tools::target_dir().join("debug").join(format!("sandtable{}", env::consts::EXE_SUFFIX));
    npm()?.args(["test", "--workspaces"]).env("SANDTABLE_BIN", binary).env("CHROMIUM", chromium).run()
}

fn bench(names: &[&str]) -> Result<()> {
    cargo().args(["bench", "-p", "sandtable", "--bench", "targets", "--"]).args(names).run()
}

fn lint() -> Result<()> {
    cargo().args(["fmt", "--all", "--check"]).run()?;
    cargo().args(["clippy", "--workspace", "--all-targets", "--all-features", "--", "-D", "warnings"]).run()?;
    // The TypeScript imports the generated bindings and types.
    build::package()?;
    npm()?.args(["run", "lint"]).run()?;
    npm()?.args(["run", "typecheck", "--workspaces"]).run()
}
