//! The checks of the drivers that start a process on the machine: `raw_exec`, `exec` and `java`.

use sandtable_model::Provenance;
use sandtable_model::failure::{Cause, Failure, Mistake, Part};

use super::{Checked, Checker, after, at, bad_value, is_within, refuse, steps};
use crate::{Assumed, is_unsure};

const INVALID: &str = "failed driver config validation: ";
const NOT_LAUNCHED: &str = "failed to launch command with executor: rpc error: code = Unknown desc = ";

const USUAL_CHROOT: [&str; 7] = ["/bin", "/etc", "/lib", "/lib32", "/lib64", "/sbin", "/usr"];
/// Every machine has these.
const USUAL_PROGRAMS: [&str; 12] =
    ["sh", "bash", "env", "sleep", "echo", "true", "false", "cat", "date", "ls", "tail", "mkdir"];
const USUAL_USERS: [&str; 2] = ["root", "nobody"];

pub(super) fn check_raw_exec(checker: &mut Checker) -> Result<(), Failure> {
    after(INVALID, overrides(checker))?;
    after(INVALID, work_dir(checker, |_| "work_dir must be an absolute path".to_owned()))?;
    after(INVALID, user(checker))?;
    after(NOT_LAUNCHED, program(checker, |command| format!("binary {command:?} could not be found")))
}

pub(super) fn check_exec(checker: &mut Checker) -> Result<(), Failure> {
    after(INVALID, modes(checker))?;
    after(INVALID, work_dir(checker, |path| format!("work_dir must be absolute but got relative path {path:?}")))?;
    after("failed host user validation: ", user(checker))?;
    after("", checker.capabilities())?;
    let folder = checker.environment.placement.task_dir();
    after(NOT_LAUNCHED, program(checker, |command| format!("file {command} not found under path {folder}")))
}

pub(super) fn check_java(checker: &mut Checker) -> Result<(), Failure> {
    after(INVALID, modes(checker))?;
    after(INVALID, work_dir(checker, |path| format!("work_dir must be an absolute path: {path}")))?;
    if checker.is_unset("class") && checker.is_unset("jar_path") {
        return after("", refuse(Vec::new(), "jar_path or class must be specified", Cause::MissingKey("jar_path")));
    }
    after("", checker.capabilities())
}

fn overrides(checker: &Checker) -> Checked {
    let has_v1 = checker.config["cgroup_v1_override"].as_object().is_some_and(|map| !map.is_empty());
    if has_v1 && checker.text("cgroup_v2_override").is_some() {
        let message = "only one of cgroups_v1_override and cgroups_v2_override may be set";
        return refuse(at("cgroup_v1_override"), message, Cause::Unsupported);
    }
    if checker.config["oom_score_adj"].as_i64().is_some_and(|score| score < 0) {
        return refuse(at("oom_score_adj"), "oom_score_adj must not be negative", Cause::Unsupported);
    }
    Ok(())
}

fn modes(checker: &Checker) -> Checked {
    for key in ["pid_mode", "ipc_mode"] {
        if let Some(mode) = checker.text(key).filter(|mode| !["private", "host"].contains(mode)) {
            return refuse(at(key), format!("{key} must be \"private\" or \"host\", got {mode:?}"), Cause::Unsupported);
        }
    }
    Ok(())
}

/// As `C:\bin` or `\\host\share`, which only a Windows machine would be given.
fn is_for_windows(checker: &Checker, path: &str) -> bool {
    checker.is_on_windows() || path.contains('\\') || path.get(1..3) == Some(":/")
}

fn work_dir(checker: &Checker, message: fn(&str) -> String) -> Checked {
    match checker.text("work_dir") {
        Some(path) if !path.starts_with(['/', '$']) && !is_for_windows(checker, path) => {
            let meant = path.strip_prefix("local").filter(|rest| rest.is_empty() || rest.starts_with('/'));
            let meant = meant.map(|rest| format!("${{NOMAD_TASK_DIR}}{rest}"));
            refuse(at("work_dir"), message(path), Cause::BadValue { meant })
        }
        _ => Ok(()),
    }
}

fn user(checker: &mut Checker) -> Checked {
    let placement = checker.environment.placement;
    let name = &placement.task.user;
    if name.is_empty() || USUAL_USERS.contains(&&**name) {
        return Ok(());
    }
    match &placement.node.client.users {
        Some(users) if users.contains(name) => {}
        Some(_) => {
            let message = format!("failed to identify user {name:?}: user: unknown user {name}");
            return Err(Mistake { message, part: Part::User, cause: Cause::NotOnMachine });
        }
        None => drop(checker.assumed.insert(Assumed::User(name.clone()))),
    }
    Ok(())
}

/// `sleep 3600` or `/bin/sh -c date`, as opposed to a path through a folder with a space in its name.
fn has_arguments(command: &str) -> bool {
    command
        .split_once(char::is_whitespace)
        .is_some_and(|(program, rest)| !program.contains('/') || !rest.contains('/') || rest.starts_with(['-', '/']))
}

/// Whether the path can only be in the allocation's own folders.
fn is_of_alloc(checker: &Checker, path: &str) -> bool {
    if checker.environment.placement.has_own_root() {
        return ["local", "alloc", "secrets"].iter().any(|folder| is_within(path, folder));
    }
    path.contains('/') && checker.is_in_alloc(path)
}

/// Whether the task's root folder leaves out this path of the machine.
fn is_outside_chroot(checker: &Checker, path: &str) -> bool {
    let placement = checker.environment.placement;
    let client = &placement.node.client;
    if !placement.has_own_root() || !path.contains('/') || client.provenance != Provenance::Described {
        return false;
    }
    match &client.chroot {
        Some(folders) => !folders.iter().any(|folder| is_within(path, folder)),
        None => !USUAL_CHROOT.iter().any(|folder| is_within(path, folder)),
    }
}

fn program(checker: &mut Checker, message: impl Fn(&str) -> String) -> Checked {
    let placement = checker.environment.placement;
    let Some(command) = checker.config["command"].as_str() else { return Ok(()) };
    if command.is_empty() {
        return bad_value(at("command"), message(command));
    }
    if is_unsure(command) || command.contains("${") || is_for_windows(checker, command) {
        return Ok(());
    }
    if has_arguments(command) {
        return refuse(at("command"), message(command), Cause::ArgumentsInCommand);
    }
    let is_of_machine = command.starts_with('/') && !placement.has_own_root() && !is_of_alloc(checker, command);
    if !is_of_machine && checker.may_be_written(command) {
        return Ok(());
    }
    if is_of_alloc(checker, command) {
        return refuse(at("command"), message(command), Cause::NotWritten);
    }
    if is_outside_chroot(checker, command) {
        return refuse(at("command"), message(command), Cause::OutsideChroot);
    }
    let name = steps(command).last().copied().unwrap_or_default();
    let is_listed =
        |listed: &String| listed == command || listed == name || command == name && steps(listed).last() == Some(&name);
    match &placement.node.client.programs {
        _ if USUAL_PROGRAMS.contains(&name) => {}
        Some(programs) if programs.iter().any(is_listed) => {}
        Some(_) => return refuse(at("command"), message(command), Cause::NotOnMachine),
        None => drop(checker.assumed.insert(Assumed::Program(command.to_owned()))),
    }
    Ok(())
}
