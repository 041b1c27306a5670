//! Fetches programs into `target/`. Nothing is installed on the system, and no package manager is run as root.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::process::{Run, command};

/// The user that root hands a download to.
#[cfg(unix)]
const NOBODY: u32 = 65534;

/// A folder for one download, in which a package manager can work without privileges.
struct Scratch {
    folder: tempfile::TempDir,
    is_root: bool,
}

impl Scratch {
    fn new() -> Result<Scratch> {
        let folder = tempfile::Builder::new().prefix("sandtable-").tempdir()?;
        let is_root = command("id").arg("-u").read().as_deref() == Some("0");
        #[cfg(unix)]
        if is_root {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY))?;
        }
        Ok(Scratch { folder, is_root })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, program: impl Into<PathBuf>) -> Command {
        let mut command = command(program);
        command.current_dir(self.folder.path());
        #[cfg(unix)]
        if self.is_root {
            use std::os::unix::process::CommandExt;
            command.uid(NOBODY).gid(NOBODY).env("HOME", self.folder.path());
        }
        command
    }
}

pub fn from_conda(packages: &[String], prefix: &Path) -> Result<()> {
    let names = packages.join(" and ");
    let micromamba = which::which("micromamba").with_context(|| format!("micromamba is needed to fetch {names}"))?;
    eprintln!("Fetching {names} from conda-forge into {}.", prefix.display());
    let scratch = Scratch::new()?;
    let mut create = scratch.command(micromamba);
    create.args(["create", "-q", "-y", "-c", "conda-forge", "-r"]).arg(scratch.path("cache"));
    create.arg("-p").arg(scratch.path("prefix")).arg("--relocate-prefix").arg(prefix).args(packages).run()?;
    fs::create_dir_all(prefix)?;
    command("cp").arg("-RP").arg(scratch.path("prefix/.")).arg(prefix).run()
}

/// Unpacks a browser of Debian's, and whatever it needs that the system lacks, beside a `launcher` that starts it there.
pub fn from_debian(browser: &str, launcher: &Path) -> Result<()> {
    let folder = launcher.parent().context("the launcher has no folder")?;
    eprintln!("Unpacking Debian's {browser} into {}.", folder.display());
    let scratch = Scratch::new()?;
    scratch.command("mkdir").args(["-p", "lists/partial", "cache/archives/partial"]).run()?;
    let apt = |words: &str| {
        let mut apt = scratch.command("apt-get");
        apt.arg(format!("-oDir::State::Lists={}", scratch.path("lists").display()));
        apt.arg(format!("-oDir::Cache={}", scratch.path("cache").display()));
        apt.args(["-oDebug::NoLocking=1", "-qq"]).args(words.split(' ')).run()
    };
    apt("update")?;
    apt(&format!("install -y --download-only --reinstall --no-install-recommends {browser} fonts-dejavu-core"))?;
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(scratch.path("cache/archives"))? {
        let package = entry?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            command("dpkg-deb").arg("-x").arg(package).arg(folder).read().context("a package could not be unpacked")?;
        }
    }
    let fonts = r#"<dir prefix="relative">usr/share/fonts</dir><dir>/usr/share/fonts</dir>"#;
    fs::write(
        folder.join("fonts.conf"),
        format!(r#"<fontconfig>{fonts}<cachedir prefix="xdg">fontconfig</cachedir></fontconfig>"#),
    )?;
    let libraries = format!("{}-linux-gnu", env::consts::ARCH);
    let script = format!(
        "#!/bin/sh\nhere=$(dirname \"$0\")\nlib=$here/usr/lib/{libraries}\n\
         export LD_LIBRARY_PATH=\"$lib:$lib/pulseaudio:$here/lib/{libraries}\" FONTCONFIG_FILE=\"$here/fonts.conf\"\n\
         exec \"$here/usr/lib/{browser}/{browser}\" \"$@\"\n"
    );
    fs::write(launcher, script)?;
    command("chmod").arg("+x").arg(launcher).run()
}
