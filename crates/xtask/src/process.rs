//! Runs programs in the project's folder.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub trait Run {
    /// Shows the command, runs it, and fails if it does.
    fn run(&mut self) -> Result<()>;
    /// What a command that succeeds prints, trimmed.
    fn read(&mut self) -> Option<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let program = Path::new(self.get_program()).file_name().unwrap_or_default();
        let words: Vec<_> = [program].into_iter().chain(self.get_args()).map(|word| word.to_string_lossy()).collect();
        let line = words.join(" ");
        eprintln!("$ {line}");
        let status = self.status().with_context(|| format!("`{line}` did not start"))?;
        ensure!(status.success(), "`{line}` failed");
        Ok(())
    }

    fn read(&mut self) -> Option<String> {
        let output = self.output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

pub fn root() -> &'static Path {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.ancestors().nth(2).unwrap_or(manifest)
}

pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Wasm may be built by another Rust than the rest, and the two would rebuild each other's build scripts.
pub fn wasm_target_dir() -> PathBuf {
    target_dir().join("wasm")
}

pub fn command(program: impl Into<PathBuf>) -> Command {
    let mut command = Command::new(program.into());
    command.current_dir(root());
    // `cargo run` describes this crate in these, and a build script that watches one would run again.
    let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in inherited.filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
        command.env_remove(name);
    }
    command
}
