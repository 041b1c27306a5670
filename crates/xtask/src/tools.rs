//! Finds the programs that the chores need, installs those that it can, and names the rest.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// The Rust that is taken from conda-forge when rustup has no wasm target to give.
const CONDA_RUST: &str = "1.96.0";
const BROWSERS: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "C:/Program Files/Google/Chrome/Application/chrome.exe",
];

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

fn command(program: impl Into<PathBuf>) -> Command {
    let mut command = Command::new(program.into());
    command.current_dir(root());
    // `cargo run` describes this crate in these, and a build script that watches one would run again.
    let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in inherited.filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
        command.env_remove(name);
    }
    command
}

pub fn cargo() -> Command {
    command("cargo")
}

/// A cargo that can build for wasm, and that runs wasm tests through this very binary.
pub fn wasm_cargo() -> Result<Command> {
    let toolchain = wasm_toolchain()?;
    let mut cargo = command(toolchain.as_ref().map_or_else(|| "cargo".into(), |bin| bin.join("cargo")));
    if toolchain.is_some() {
        // These lead to the libraries of the Rust that built this program.
        cargo.env_remove("LD_LIBRARY_PATH").env_remove("DYLD_FALLBACK_LIBRARY_PATH").env_remove("RUSTC");
    }
    let own_folder = env::current_exe()?.parent().map(Path::to_owned);
    let inherited = env::var_os("PATH").unwrap_or_default();
    cargo.env("PATH", env::join_paths(toolchain.into_iter().chain(own_folder).chain(env::split_paths(&inherited)))?);
    cargo.env("CARGO_TARGET_DIR", wasm_target_dir());
    cargo.env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER", "xtask wasm-test");
    // The paths in panic messages should not name the builder's home.
    if let Some(home) = env::var_os("CARGO_HOME") {
        let flag = OsString::from_iter(["--remap-path-prefix=".into(), home, "=cargo".into()]);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flag);
    }
    Ok(cargo)
}

/// The `bin` folder of a Rust from conda-forge, or `None` when the Rust on PATH will do.
fn wasm_toolchain() -> Result<Option<PathBuf>> {
    let has_target = |rustc: &Path| {
        let folder = command(rustc).args(["--print", "target-libdir", "--target", WASM_TARGET]).read();
        folder.is_some_and(|folder| Path::new(&folder).is_dir())
    };
    let prefix = target_dir().join("wasm-toolchain");
    let bin = prefix.join("bin");
    if has_target(Path::new("rustc")) {
        return Ok(None);
    }
    if has_target(&bin.join("rustc")) {
        return Ok(Some(bin));
    }
    if command("rustup").args(["target", "add", WASM_TARGET]).run().is_ok() && has_target(Path::new("rustc")) {
        return Ok(None);
    }
    let Ok(micromamba) = which::which("micromamba") else {
        bail!("Rust's {WASM_TARGET} target is missing, and neither rustup nor micromamba could install it");
    };
    eprintln!("rustup could not add {WASM_TARGET}, so Rust {CONDA_RUST} is taken from conda-forge.");
    let packages = [format!("rust={CONDA_RUST}"), format!("rust-std-{WASM_TARGET}={CONDA_RUST}")];
    command(micromamba).args(["create", "-q", "-y", "-c", "conda-forge", "-p"]).arg(prefix).args(packages).run()?;
    Ok(Some(bin))
}

/// npm, with the packages of `package-lock.json` installed.
pub fn npm() -> Result<Command> {
    const NEEDED: &str = "Node.js 20.19 or later, with npm, is needed: https://nodejs.org";
    let npm = which::which("npm").context(NEEDED)?;
    let version = command("node").arg("--version").read().context(NEEDED)?;
    let numbers: Vec<u32> = version.trim_start_matches('v').split('.').flat_map(str::parse).collect();
    ensure!(numbers >= vec![20, 19], "{NEEDED} (this is {version})");

    let lock = fs::read(root().join("package-lock.json"))?;
    let installed = root().join("node_modules/.installed-lock.json");
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        command(&npm).args(["ci", "--include=dev"]).run()?;
        fs::write(installed, lock)?;
    }
    Ok(command(npm))
}

pub fn chromium() -> Result<PathBuf> {
    if let Some(setting) = env::var_os("CHROMIUM").filter(|setting| !setting.is_empty()) {
        return which::which(&setting).with_context(|| format!("CHROMIUM is {setting:?}, which is not a program"));
    }
    let find = || BROWSERS.iter().find_map(|name| which::which(name).ok());
    if find().is_none() && command("id").arg("-u").read().as_deref() == Some("0") && which::which("apt-get").is_ok() {
        let apt =
            |words: &str| command("apt-get").args(words.split(' ')).env("DEBIAN_FRONTEND", "noninteractive").run();
        if let Err(error) = apt("update -qq").and_then(|()| apt("install -y -qq --no-install-recommends chromium")) {
            eprintln!("{error}");
        }
    }
    find().map_or_else(chromium_from_playwright, Ok)
}

/// Playwright installs a browser in the user's own cache, which needs no root.
fn chromium_from_playwright() -> Result<PathBuf> {
    const NEEDED: &str = "Chromium is needed for the page's tests: put it on PATH, or set CHROMIUM to its path";
    npm()?.args(["exec", "--", "playwright", "install", "--no-shell", "chromium"]).run().context(NEEDED)?;
    let script = "require('@playwright/test').chromium.executablePath()";
    command("node").args(["-p", script]).read().map(PathBuf::from).context(NEEDED)
}
