//! `run`, `console` and `whatif` through the binary and a shell, as the manual shows them.
#![cfg(unix)]

mod capacity;
mod diff;
mod folders;
mod integrations;
mod limits;
mod manual;
mod released;
mod run;
mod strangers;
mod verdicts;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

struct Done {
    code: i32,
    output: String,
    errors: String,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// An empty folder with these files, and a link to the examples.
fn folder(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("playing").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(folder.join("deploy")).unwrap();
    std::os::unix::fs::symlink(root().join("examples"), folder.join("examples")).unwrap();
    for (name, text) in files.iter() {
        fs::write(folder.join(name), text).unwrap();
    }
    folder
}

fn shell(folder: &Path, line: &str) -> Done {
    let own = Path::new(env!("CARGO_BIN_EXE_sandtable")).parent().unwrap();
    let path = format!("{}:{}", own.display(), env::var("PATH").unwrap());
    let done = Command::new("sh").args(["-c", line]).env("PATH", path).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Done { code: done.status.code().unwrap_or(-1), output: text(done.stdout), errors: text(done.stderr) }
}

/// A job of one group, with more lines in that group.
fn job(group: &str) -> String {
    let task = "task \"app\" {\n driver = \"docker\"\n config { image = \"app:1\" }\n }";
    format!("job \"web\" {{\n  group \"app\" {{\n    {group}\n    {task}\n  }}\n}}\n")
}
