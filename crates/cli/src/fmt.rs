//! `sandtable fmt`, with the flags and exit codes of Nomad's.

use std::fs;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use sandtable_console::Flags;
use sandtable_syntax::{Source, hcl, paste};

use crate::load::read_operand;
use crate::output::{complain, print, say};
use crate::walk::leads_outside;

const USAGE: &str = "\
Usage: sandtable fmt [OPTIONS] [PATH...]

Lays out HCL files as `nomad fmt` does. A folder stands for its .nomad and .hcl files, and - for standard input.
With no path, it takes the current folder.

Options:
  -check         Write nothing, and exit 1 if any file would change
  -list=false    Do not name the files that change
  -write=false   Leave the files as they are; with -list=false, print the result
  -recursive     Go into subfolders too";

struct Formatter {
    checks: bool,
    lists: bool,
    writes: bool,
    recurses: bool,
    has_failed: bool,
}

pub fn main(words: &[String]) -> ExitCode {
    let flags = match Flags::parse(words, "check list write recursive", "") {
        Ok(flags) if flags.wants_help() => {
            say(USAGE);
            return ExitCode::SUCCESS;
        }
        Ok(flags) => flags,
        Err(mistake) => {
            complain(format_args!("{mistake}\n\n{USAGE}"));
            return ExitCode::FAILURE;
        }
    };
    let (checks, is_piped) = (flags.is_on("check"), flags.operands == ["-"]);
    let mut formatter = Formatter {
        checks,
        lists: flags.switch("list").unwrap_or(true) && !is_piped,
        writes: flags.switch("write").unwrap_or(true) && !is_piped && !checks,
        recurses: flags.is_on("recursive"),
        has_failed: false,
    };
    let here = flags.operands.is_empty().then_some(".");
    for path in flags.operands.iter().map(String::as_str).chain(here) {
        formatter.visit(Path::new(path), Path::new(path));
    }
    if formatter.has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

impl Formatter {
    /// `top` is the operand under which `path` was found.
    fn visit(&mut self, path: &Path, top: &Path) {
        let result = if path.is_dir() { self.folder(path, top) } else { self.file(path) };
        if let Err(complaint) = result {
            complain(complaint);
            self.has_failed = true;
        }
    }

    fn folder(&mut self, folder: &Path, top: &Path) -> Result<(), String> {
        let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut entries = entries.map_err(|error| format!("Failed to list directory {}: {error}", folder.display()))?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            let is_wanted = if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.recurses
            } else {
                path.is_file() && path.extension().is_some_and(|ending| ending == "nomad" || ending == "hcl")
            };
            if is_wanted && leads_outside(&path, top) {
                complain(format_args!("Passed over {}: it is a link that leaves {}", path.display(), top.display()));
            } else if is_wanted {
                self.visit(path.strip_prefix(".").unwrap_or(&path), top);
            }
        }
        Ok(())
    }

    fn file(&mut self, file: &Path) -> Result<(), String> {
        let path = file.to_string_lossy();
        let bytes = read_operand(file).map_err(|error| format!("Failed to read {path}: {error}"))?;
        let name = if path == "-" { "<stdin>" } else { &path };
        let source = Source::new(name, &paste::decode(name, &bytes).map_err(|error| error.to_string())?);
        let formatted = hcl::format(&source).map_err(|error| error.to_string())?;
        let has_changed = formatted.as_bytes() != bytes;
        self.has_failed |= has_changed && self.checks;
        if has_changed && self.lists {
            say(&path);
        }
        if has_changed && self.writes {
            fs::write(file, &formatted).map_err(|error| format!("Failed to write {path}: {error}"))?;
        }
        if !(self.lists || self.writes || self.checks) {
            let _ = print(&formatted);
        }
        Ok(())
    }
}
