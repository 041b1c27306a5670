//! Finds the programs that the chores need, installs those that it can, and names the rest.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::install;
use crate::process::{Run, command, root, target_dir, wasm_target_dir};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// The Rust that is taken from conda-forge when rustup has no wasm target to give.
const CONDA_RUST: &str = "1.96.0";
const NOMAD: &str = "1.11.3";
const NEOVIM: &str = "0.12";
const BROWSERS: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "C:/Program Files/Google/Chrome/Application/chrome.exe",
];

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
    eprintln!("Adding Rust's {WASM_TARGET} target with rustup.");
    if command("rustup").args(["target", "add", WASM_TARGET]).run().is_ok() && has_target(Path::new("rustc")) {
        return Ok(None);
    }
    let packages = [format!("rust={CONDA_RUST}"), format!("rust-std-{WASM_TARGET}={CONDA_RUST}")];
    install::from_conda(&packages, &prefix)
        .with_context(|| format!("Rust's {WASM_TARGET} target is missing, and rustup could not add it"))?;
    Ok(Some(bin))
}

/// The real Nomad CLI, which some tests drive the server with.
pub fn nomad() -> Result<PathBuf> {
    conda_program("SANDTABLE_NOMAD", "nomad", NOMAD)
}

/// The editor through which the language server is tested.
pub fn neovim() -> Result<PathBuf> {
    conda_program("SANDTABLE_NEOVIM", "nvim", NEOVIM)
}

/// The program that a variable names, or else that of conda-forge's package of the same name.
fn conda_program(variable: &str, name: &str, version: &str) -> Result<PathBuf> {
    if let Some(setting) = env::var_os(variable).filter(|setting| !setting.is_empty()) {
        return Ok(setting.into());
    }
    let prefix = target_dir().join(name);
    let program = prefix.join("bin").join(name);
    if !program.exists() {
        install::from_conda(&[format!("{name}={version}")], &prefix)?;
    }
    Ok(program)
}

/// Python, with the packages of `recorder/requirements.txt` in an environment of its own.
pub fn python() -> Result<Command> {
    let (folder, requirements) = (target_dir().join("python"), root().join("recorder/requirements.txt"));
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let (wanted, installed) = (fs::read(&requirements)?, folder.join("installed.txt"));
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        eprintln!("Installing the recorder's Python packages into {}.", folder.display());
        command("python3").args(["-m", "venv"]).arg(&folder).run().context("Python 3.11 or later is needed")?;
        command(&python).args(["-m", "pip", "install", "-q", "-r"]).arg(requirements).run()?;
        fs::write(installed, wanted)?;
    }
    Ok(command(python))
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
        eprintln!("Installing the packages of package-lock.json into node_modules.");
        // The top's `prepare` script, which is for installs from git, would call this again.
        command(&npm).args(["ci", "--include=dev", "--ignore-scripts"]).run()?;
        fs::write(installed, lock)?;
    }
    Ok(command(npm))
}

pub fn chromium() -> Result<PathBuf> {
    if let Some(setting) = env::var_os("CHROMIUM").filter(|setting| !setting.is_empty()) {
        return which::which(&setting).with_context(|| format!("CHROMIUM is {setting:?}, which is not a program"));
    }
    let unpacked = target_dir().join("chromium/chromium");
    if let Some(found) = BROWSERS.iter().find_map(|name| which::which(name).ok()) {
        return Ok(found);
    }
    if !unpacked.exists()
        && which::which("apt-get").is_ok()
        && let Err(error) = install::from_debian("chromium", &unpacked)
    {
        eprintln!("{error:#}");
    }
    if unpacked.exists() { Ok(unpacked) } else { chromium_from_playwright() }
}

/// Playwright installs a browser in the user's own cache, which needs no root.
fn chromium_from_playwright() -> Result<PathBuf> {
    const NEEDED: &str = "Chromium is needed for the page's tests: put it on PATH, or set CHROMIUM to its path";
    eprintln!("Installing Playwright's Chromium into its cache in your home folder.");
    npm()?.args(["exec", "--", "playwright", "install", "--no-shell", "chromium"]).run().context(NEEDED)?;
    let script = "require('@playwright/test').chromium.executablePath()";
    command("node").args(["-p", script]).read().map(PathBuf::from).context(NEEDED)
}

/// The page's main path is tried in a second browser.
pub fn firefox() -> Result<PathBuf> {
    if let Some(setting) = env::var_os("FIREFOX").filter(|setting| !setting.is_empty()) {
        return Ok(setting.into());
    }
    let unpacked = target_dir().join("firefox/firefox");
    if !unpacked.exists() {
        install::from_debian("firefox-esr", &unpacked).context("set FIREFOX to the path of one")?;
    }
    Ok(unpacked)
}
