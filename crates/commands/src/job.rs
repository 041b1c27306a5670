//! `sandtable job run -output` and `job validate`, with the flags and exit codes of Nomad's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sandtable_admission::admit_anywhere;
use sandtable_console::Flags;
use sandtable_jobspec::{Files, Options, Parsed, parse_job};
use sandtable_model::Release;
use sandtable_report::printable;
use sandtable_syntax::paste;

use crate::host::{entries, host, is_file, is_subfolder, reason};
use crate::load::environment_variables;
use crate::output::{Exit, complain, finish, print};
use crate::read::{ONE_FILE, read_operand};

const USAGE: &str = "\
Usage: sandtable job run -output [OPTIONS] FILE    Print the job as JSON, as Nomad's CLI would send it
       sandtable job validate [OPTIONS] FILE...    Check each job as Nomad's servers would

FILE is HCL or JSON, or - for standard input. No cluster is needed; to place a job, use `sandtable run`.

Options:
  -var NAME=VALUE      Set a variable; NOMAD_VAR_NAME in the environment does too
  -var-file FILE       Set variables from a file
  -hcl2-strict=false   Pass over values for variables that the job does not declare
  -namespace NAME      Override the job's namespace; likewise -region, -consul-namespace, -vault-namespace
  -nomad-version V     Read the job as this release does

Nomad's other flags for these commands are accepted and change nothing.";

const SWITCHES: &str = "output json hcl2-strict detach ui verbose policy-override preserve-counts preserve-resources \
                        no-color force-color tls-skip-verify";
const OPTIONS: &str = "var var-file nomad-version namespace region consul-namespace vault-namespace check-index \
                       eval-priority address token ca-cert ca-path client-cert client-key tls-server-name";

pub fn main(words: &[String]) -> Exit {
    match run(words) {
        Ok(output) => finish(print(&format!("{output}\n")), 0),
        Err(complaint) => {
            complain(complaint);
            Exit::FAILURE
        }
    }
}

fn run(words: &[String]) -> Result<String, String> {
    let (verb, rest) = words.split_first().ok_or(USAGE)?;
    let flags = Flags::parse(rest, SWITCHES, OPTIONS).map_err(|mistake| format!("{mistake}\n\n{USAGE}"))?;
    if flags.wants_help() || matches!(verb.as_str(), "-h" | "-help" | "--help" | "help") {
        return Ok(USAGE.to_owned());
    }
    let release = flags.value("nomad-version").map(str::parse::<Release>).transpose();
    let release = release.map_err(|error| error.to_string())?.unwrap_or_default();
    match (verb.as_str(), &flags.operands[..]) {
        ("run", [path]) if flags.is_on("output") => {
            let job = load(path, &flags, release)?.job;
            let mut json = Vec::new();
            let mut writer = serde_json::Serializer::with_formatter(
                &mut json,
                serde_json::ser::PrettyFormatter::with_indent(b"    "),
            );
            serde::Serialize::serialize(&serde_json::json!({ "Job": job }), &mut writer)
                .map_err(|error| error.to_string())?;
            Ok(String::from_utf8_lossy(&json).into_owned())
        }
        ("run", [path]) => Err(format!(
            "There is no cluster to submit to. Add -output to print the job, or simulate it with `sandtable run {path}`."
        )),
        ("validate", [path]) => validate(&load(path, &flags, release)?, release).map(|text| printable(&text)),
        ("validate", paths @ [_, _, ..]) => validate_each(paths, &flags, release).map(|text| printable(&text)),
        ("run" | "validate", _) => Err(format!("This command takes one argument: <path>\n\n{USAGE}")),
        _ => Err(format!(
            "Unknown command `job {verb}`. Commands that need a cluster run in `sandtable console`.\n\n{USAGE}"
        )),
    }
}

fn is_strict(flags: &Flags) -> bool {
    flags.switch("hcl2-strict") != Some(false)
}

fn text_of(path: &str) -> Result<String, String> {
    let bytes = read_operand(Path::new(path), ONE_FILE)
        .map_err(|error| format!("Error getting job struct: Error opening file {path:?}: {}", reason(&error)));
    paste::decode(path, &bytes?).map_err(|error| format!("Error getting job struct: {}\n\n{error}", error.one_line()))
}

fn load(path: &str, flags: &Flags, release: Release) -> Result<Parsed, String> {
    parse(path, &text_of(path)?, flags, release, !is_strict(flags))
}

fn parse(path: &str, text: &str, flags: &Flags, release: Release, lenient: bool) -> Result<Parsed, String> {
    let assignment = |text: &str| text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    let var = |text| assignment(text).ok_or(format!("Invalid -var {text:?}: write it as NAME=VALUE"));
    let folder = Folder(Path::new(path).parent().unwrap_or(Path::new("")).to_owned());
    let options = Options {
        vars: flags.values("var").map(var).collect::<Result<_, _>>()?,
        env_vars: environment_variables().collect(),
        var_files: flags
            .values("var-file")
            .map(|path| Ok((path.to_owned(), text_of(path)?)))
            .collect::<Result<_, String>>()?,
        lenient,
        files: Some(&folder),
        release,
    };
    let mut parsed = parse_job(if path == "-" { "<stdin>" } else { path }, text, &options).map_err(|errors| {
        let errors: Vec<String> = errors.iter().map(ToString::to_string).collect();
        format!("Error getting job struct: Error parsing job file from {path}:\n\n{}", errors.join("\n\n"))
    })?;
    for warning in &parsed.warnings {
        complain(format_args!("{warning}\n"));
    }
    let job = &mut parsed.job;
    for (flag, field) in [
        ("namespace", &mut job.namespace),
        ("region", &mut job.region),
        ("consul-namespace", &mut job.consul_namespace),
        ("vault-namespace", &mut job.vault_namespace),
    ] {
        *field = flags.value(flag).map(str::to_owned).or(field.take());
    }
    Ok(parsed)
}

fn validate(parsed: &Parsed, release: Release) -> Result<String, String> {
    match admit_anywhere(&parsed.job, release) {
        Ok(admitted) if admitted.warnings.is_empty() => Ok("Job validation successful".to_owned()),
        Ok(admitted) => Ok(format!("Job Warnings:\n{}\n\nJob validation successful", admitted.warnings)),
        Err(rejection) => {
            let problems = rejection.problems();
            let located = problems
                .iter()
                .take(50)
                .map(|problem| format!("\n\n{}", parsed.source_map.error(&problem.path, problem.message.trim_end())));
            Err(format!("Job validation errors:\n{}{}", rejection.to_string().trim_end(), located.collect::<String>()))
        }
    }
}

/// Each file's answer under its name. Values go to the jobs that declare them, and one that no job takes is a mistake.
fn validate_each(paths: &[String], flags: &Flags, release: Release) -> Result<String, String> {
    let (mut answers, mut failed) = (Vec::new(), 0);
    let mut unused: BTreeSet<&str> = flags.values("var").filter_map(|pair| Some(pair.split_once('=')?.0)).collect();
    for path in paths {
        let answer = text_of(path).and_then(|text| {
            for variable in sandtable_jobspec::variables(path, &text) {
                unused.remove(variable.name.as_str());
            }
            validate(&parse(path, &text, flags, release, true)?, release)
        });
        failed += usize::from(answer.is_err());
        answers.push(match answer {
            Ok(text) | Err(text) if text.contains('\n') => format!("{path}:\n{text}\n"),
            Ok(text) | Err(text) => format!("{path}: {text}"),
        });
    }
    let answers = answers.join("\n");
    match unused.first() {
        _ if failed > 0 => Err(format!("{answers}\n{failed} of {} jobs failed validation", paths.len())),
        Some(name) if is_strict(flags) => {
            Err(format!("{answers}\nNo job declares the variable {name:?} that -var sets"))
        }
        _ => Ok(answers),
    }
}

/// The disk, seen from the jobspec's folder.
struct Folder(PathBuf);

impl Files for Folder {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        let path = Path::new(".").join(&self.0).join(path);
        if !is_file(&path) {
            return None;
        }
        read_operand(&path, ONE_FILE).ok()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        const MOST_ENTRIES: usize = 100_000;
        let root = Path::new(".").join(&self.0).join(folder);
        let (mut files, mut folders) = (Vec::new(), vec![root.clone()]);
        while let Some(folder) = folders.pop()
            && files.len() < MOST_ENTRIES
        {
            for path in entries(&folder).unwrap_or_default() {
                if is_subfolder(&path) {
                    folders.push(path);
                } else if is_file(&path) {
                    files.extend(path.strip_prefix(&root).map(|inside| inside.to_string_lossy().replace('\\', "/")));
                }
            }
        }
        files
    }

    fn working_folder(&self) -> String {
        host().working_folder().to_string_lossy().into_owned()
    }

    fn home_folder(&self) -> String {
        host().home_folder().to_string_lossy().into_owned()
    }
}
