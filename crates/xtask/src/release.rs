//! The archive of a release, for this machine.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::process::{Run, command, root, target_dir};

const COMPLETIONS: [(&str, &str); 4] =
    [("bash", "sandtable.bash"), ("zsh", "_sandtable"), ("fish", "sandtable.fish"), ("powershell", "sandtable.ps1")];

/// Packs a binary that has the page inside it, then unpacks the archive elsewhere and tries it.
pub fn archive(binary: &Path) -> Result<()> {
    let name = format!("sandtable-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let (staging, archives) = (tempfile::tempdir()?, target_dir().join("archives"));
    let (folder, program) = (staging.path().join(&name), format!("sandtable{EXE_SUFFIX}"));
    fs::create_dir_all(folder.join("completions"))?;
    fs::create_dir_all(&archives)?;
    fs::copy(binary, folder.join(&program))?;
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(root().join(file), folder.join(file))?;
    }
    let printed =
        |words: &[&str]| command(binary).args(words).read().map(|text| text + "\n").context("sandtable failed");
    fs::write(folder.join("sandtable.1"), printed(&["man"])?)?;
    for (shell, file) in COMPLETIONS {
        fs::write(folder.join("completions").join(file), printed(&["completions", shell])?)?;
    }
    let file = format!("{name}.tar.gz");
    let archive = archives.join(&file);
    command("tar").arg("-czf").arg(&archive).arg("-C").arg(staging.path()).arg(&name).run()?;
    let sum: Vec<String> = Sha256::digest(fs::read(&archive)?).iter().map(|byte| format!("{byte:02x}")).collect();
    fs::write(archives.join(format!("{file}.sha256")), format!("{}  {file}\n", sum.concat()))?;

    let elsewhere = tempfile::tempdir()?;
    command("tar").arg("-xzf").arg(&archive).arg("-C").arg(elsewhere.path()).run()?;
    let mut unpacked = command(elsewhere.path().join(&name).join(&program));
    unpacked.current_dir(elsewhere.path()).arg("run").arg(root().join("examples/start.txtar")).run()?;
    eprintln!("The archive and its checksum are in {}.", archives.display());
    Ok(())
}
