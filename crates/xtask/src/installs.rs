//! Installs the last commit from its git URL, outside the checkout, and puts each install to work.

use std::env::consts::EXE_SUFFIX;
use std::fs;

use anyhow::Result;

use crate::process::{Run, command, root, target_dir};
use crate::tools::{cargo, npm};

/// Both builds use the checkout's build folder, which has the dependencies already.
pub fn from_git() -> Result<()> {
    let (elsewhere, url) = (tempfile::tempdir()?, format!("file://{}", root().display()));
    let folder = elsewhere.path();
    fs::write(folder.join("package.json"), "{}")?;
    fs::copy(root().join("examples/start.txtar"), folder.join("start.txtar"))?;

    npm()?.args(["install", &format!("git+{url}")]).env("CARGO_TARGET_DIR", target_dir()).current_dir(folder).run()?;
    npm()?.args(["exec", "--offline", "--", "sandtable", "run", "start.txtar"]).current_dir(folder).run()?;
    command("node").args(["-e", "import('sandtable').then((it) => it.load())"]).current_dir(folder).run()?;

    let install = ["install", "--locked", "--debug", "--git", &url, "--root", ".", "sandtable"];
    cargo().args(install).env("CARGO_TARGET_DIR", target_dir()).current_dir(folder).run()?;
    command(folder.join(format!("bin/sandtable{EXE_SUFFIX}"))).args(["run", "start.txtar"]).current_dir(folder).run()
}
