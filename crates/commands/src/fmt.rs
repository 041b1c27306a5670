//! `sandtable fmt`, with the flags and exit codes of Nomad's.

use std::path::Path;

use sandtable_console::Flags;
use sandtable_syntax::{Source, hcl, paste};

use crate::host::{entries, host, is_file, is_folder, is_subfolder, reason};
use crate::output::{Exit, complain, print, say};
use crate::read::{ONE_FILE, read_operand};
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

pub fn main(words: &[String]) -> Exit {
    let flags = match Flags::parse(words, "check list write recursive", "") {
        Ok(flags) if flags.wants_help() => {
            say(USAGE);
            return Exit::SUCCESS;
        }
        Ok(flags) => flags,
        Err(mistake) => {
            complain(format_args!("{mistake}\n\n{USAGE}"));
            return Exit::FAILURE;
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
    if formatter.has_failed { Exit::FAILURE } else { Exit::SUCCESS }
}

impl Formatter {
    /// `top` is the operand under which `path` was found.
    fn visit(&mut self, path: &Path, top: &Path) {
        let result = if is_folder(path) { self.folder(path, top) } else { self.file(path) };
        if let Err(complaint) = result {
            complain(complaint);
            self.has_failed = true;
        }
    }

    fn folder(&mut self, folder: &Path, top: &Path) -> Result<(), String> {
        let refuse = |error| format!("Failed to list directory {}: {}", folder.display(), reason(&error));
        for path in entries(folder).map_err(refuse)? {
            let is_wanted = if is_subfolder(&path) {
                self.recurses
            } else {
                is_file(&path) && path.extension().is_some_and(|ending| ending == "nomad" || ending == "hcl")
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
        let bytes =
            read_operand(file, ONE_FILE).map_err(|error| format!("Failed to read {path}: {}", reason(&error)))?;
        let name = if path == "-" { "<stdin>" } else { &path };
        let source = Source::new(name, &paste::decode(name, &bytes).map_err(|error| error.to_string())?);
        let formatted = hcl::format(&source).map_err(|error| error.to_string())?;
        let has_changed = formatted.as_bytes() != bytes;
        self.has_failed |= has_changed && self.checks;
        if has_changed && self.lists {
            say(&path);
        }
        if has_changed && self.writes {
            host()
                .write(file, formatted.as_bytes())
                .map_err(|error| format!("Failed to write {path}: {}", reason(&error)))?;
        }
        if !(self.lists || self.writes || self.checks) {
            let _ = print(&formatted);
        }
        Ok(())
    }
}
