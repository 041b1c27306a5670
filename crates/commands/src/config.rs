//! `sandtable config validate`, with the output and exit codes of Nomad's.

use std::io;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use sandtable_fingerprint::AgentConfig;
use sandtable_model::Release;
use sandtable_syntax::{Diagnostic, paste};

use crate::host::{Kind, entries, host, is_file, reason};
use crate::output::{Exit, complain, say};
use crate::read::ONE_FILE;

#[derive(Subcommand)]
pub enum Command {
    /// Check agent configs as `nomad config validate` does, and warn of the keys that Nomad ignores
    Validate {
        /// Config files, or folders of .hcl and .json files. Later ones are merged over earlier ones
        paths: Vec<PathBuf>,
    },
}

/// Nomad's words for a path that does not load, and ours.
struct Failure {
    nomad: String,
    diagnostic: Option<Box<Diagnostic>>,
}

pub fn run(Command::Validate { paths }: Command) -> Exit {
    let mut complaints = Vec::new();
    let is_valid = validate(&paths, &mut complaints);
    for complaint in complaints {
        complain(complaint);
    }
    if !is_valid {
        return Exit::FAILURE;
    }
    say("Configuration is valid!");
    Exit::SUCCESS
}

fn validate(paths: &[PathBuf], complaints: &mut Vec<String>) -> bool {
    if paths.is_empty() {
        complaints.push("Must specify at least one config file or directory".into());
        return false;
    }
    let mut config = AgentConfig::default();
    let mut failures = Vec::new();
    for path in paths {
        match load(path, &mut config) {
            Ok(0) => complaints.push(format!("No configuration loaded from {}", path.display())),
            Ok(_) => {}
            Err(failure) => failures.push((path.display(), failure)),
        }
    }
    if !failures.is_empty() {
        complaints.push(format!("{} error{} occurred:", failures.len(), if failures.len() == 1 { "" } else { "s" }));
        for (path, Failure { nomad, .. }) in &failures {
            complaints.push(format!("\t* Error loading configuration from {path}: {nomad}"));
        }
        complaints.extend(failures.iter().flat_map(|(_, failure)| &failure.diagnostic).map(|at| format!("\n{at}")));
        return false;
    }
    complaints.extend(config.warnings().iter().map(|warning| format!("{warning}\n")));
    complaints.extend(config.validation_warnings().into_iter().map(String::from));
    let Err(invalid) = config.validate() else { return true };
    complaints.push(invalid.message);
    complaints.extend(config.place(&invalid.setting).map(|place| format!(" --> {}:{}", place.file, place.line)));
    complaints.push("Configuration is invalid".into());
    false
}

/// Merges a file, or a folder's files, into `config`, and says how many there were.
fn load(path: &Path, config: &mut AgentConfig) -> Result<usize, Failure> {
    let files = list(path).map_err(|error| unreadable("stat", path, &error))?;
    for file in &files {
        let bytes = host().read(Some(file), ONE_FILE).map_err(|error| unreadable("open", file, &error))?;
        let name = file.display().to_string();
        let text = paste::decode(&name, &bytes).map_err(|error| Failure {
            nomad: format!("Error loading {name}: {}", error.message),
            diagnostic: Some(Box::new(error)),
        })?;
        let parsed = AgentConfig::parse_whole(&name, &text, &Release::default());
        config.merge(&parsed.map_err(|error| Failure {
            nomad: format!("Error loading {name}: {}", error.nomad),
            diagnostic: Some(error.diagnostic),
        })?);
    }
    Ok(files.len())
}

fn list(path: &Path) -> io::Result<Vec<PathBuf>> {
    if host().kind(path)? != Kind::Folder {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = entries(path)?;
    files.retain(|file| is_file(file) && file.extension().is_some_and(|ending| ending == "hcl" || ending == "json"));
    Ok(files)
}

fn unreadable(verb: &str, path: &Path, error: &io::Error) -> Failure {
    Failure { nomad: format!("{verb} {}: {}", path.display(), reason(error)), diagnostic: None }
}
