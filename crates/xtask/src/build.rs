//! From Rust to wasm, to the npm package, to the static site.

use std::fs;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use crate::process::{Run, root, wasm_target_dir};
use crate::tools::{WASM_TARGET, cargo, npm, wasm_cargo};

pub fn dist() -> Result<()> {
    package()?;
    npm()?.args(["run", "build", "-w", "web"]).run()?;
    eprintln!("The site is in dist/, and the package in pkg/.");
    Ok(())
}

pub fn package() -> Result<()> {
    // Asked first, so that a missing Node is named before the long build.
    let mut npm = npm()?;
    wasm()?;
    typescript_types()?;
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(root().join(licence), root().join("pkg").join(licence))?;
    }
    npm.args(["run", "build", "-w", "pkg"]).run()
}

fn wasm() -> Result<()> {
    // A crate that is both an rlib, for its tests, and a cdylib gets no link-time optimisation. So the type is set here.
    let build =
        ["rustc", "-p", "sandtable-wasm", "--crate-type", "cdylib", "--profile", "wasm", "--target", WASM_TARGET];
    wasm_cargo()?.args(build).run()?;
    let flags = "wasm-bindgen --target web --out-name engine --omit-default-module-path --remove-name-section \
                 --experimental-reset-state-function --out-dir";
    let paths = [root().join("pkg/wasm"), wasm_target_dir().join(WASM_TARGET).join("wasm/sandtable_wasm.wasm")];
    wasm_bindgen_cli::wasm_bindgen::run_cli_with_args(flags.split(' ').map(Into::into).chain(paths))
}

/// Writes the package's declarations of the Rust types, which an example of the wasm crate prints.
fn typescript_types() -> Result<()> {
    let mut command = cargo();
    command.args(["run", "-q", "-p", "sandtable-wasm", "--features", "ts", "--example", "types"]);
    let output = command.stderr(Stdio::inherit()).output().context("cargo did not start")?;
    ensure!(output.status.success(), "generated.ts could not be generated");
    Ok(fs::write(root().join("pkg/src/generated.ts"), output.stdout)?)
}
