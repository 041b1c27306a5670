//! What is put in a task's folder before it starts: artifacts, a Vault token and templates.

use std::collections::BTreeMap;

use sandtable_model::Dur;
use sandtable_model::written::{Artifact, Task, Template};

use crate::problems::{List, refuse};
use crate::{text, value};

/// Whether a path that starts in the task's folder leaves the allocation's, which is one level up.
pub(super) fn escapes(path: &str) -> bool {
    let step = |depth: u32, part: &str| match part {
        "" | "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    path.split('/').try_fold(1, step).is_none()
}

pub(super) fn files(task: &Task, list: &mut List) {
    for (index, each) in task.artifacts.iter().enumerate() {
        list.under(
            list.path.nth("artifact", index),
            format_args!("Artifact {} validation failed: ", index + 1),
            |list| artifact(each, list),
        );
    }
    if let Some(vault) = &task.vault {
        let mode = text(&vault.change_mode);
        list.under(list.path.child("vault"), format_args!("Vault validation failed: "), |list| {
            let lacks_signal = mode == "signal" && text(&vault.change_signal).is_empty();
            refuse!(list, lacks_signal, "change_signal", "Signal must be specified when using change mode \"signal\"");
            refuse!(
                list,
                !matches!(mode, "noop" | "restart" | "signal"),
                "change_mode",
                "Unknown change mode {mode:?}"
            );
        });
    }
    let mut destinations = BTreeMap::new();
    for (index, each) in task.templates.iter().enumerate() {
        let (path, number) = (list.path.nth("template", index), index + 1);
        list.under(path.clone(), format_args!("Template {number} validation failed: "), |list| template(each, list));
        let first = *destinations.entry(text(&each.destination)).or_insert(number);
        if first != number {
            list.add_at(path.child("destination"), &format_args!("Template {number} has same destination as {first}"));
        }
    }
}

fn artifact(artifact: &Artifact, list: &mut List) {
    let mode = text(&artifact.mode);
    refuse!(list, text(&artifact.source).is_empty(), "source", "source must be specified");
    refuse!(
        list,
        !matches!(mode, "" | "any" | "file" | "dir"),
        "mode",
        "invalid artifact mode {mode:?}; must be one of: any, file, dir"
    );
    refuse!(list, escapes(text(&artifact.destination)), "destination", "destination escapes allocation directory");
    let checksum = artifact
        .options
        .as_ref()
        .and_then(|options| options.get("checksum"))
        .filter(|checksum| !checksum.contains("${"));
    if let Some(reason) = checksum.and_then(|checksum| checksum_fault(checksum.trim())) {
        list.add("options", reason);
    }
}

fn checksum_fault(checksum: &str) -> Option<String> {
    let Some((kind, digits)) = checksum.split_once(':').filter(|(_, digits)| !digits.contains(':')) else {
        let malformed = format!("checksum must be given as \"type:value\"; got {checksum:?}");
        return Some(if checksum.is_empty() { "checksum value cannot be empty".to_owned() } else { malformed });
    };
    if kind == "file" {
        return None;
    }
    if let Some(stray) = digits.chars().find(|digit| !digit.is_ascii_hexdigit()) {
        return Some(format!("invalid checksum: encoding/hex: invalid byte: U+{:04X} '{stray}'", stray as u32));
    }
    match [("md5", 32), ("sha1", 40), ("sha256", 64), ("sha512", 128)].into_iter().find(|(name, _)| *name == kind) {
        _ if digits.len() % 2 == 1 => Some("invalid checksum: encoding/hex: odd length hex string".to_owned()),
        Some((_, length)) => (digits.len() != length).then(|| format!("invalid {kind} checksum: {digits}")),
        None => Some(format!("unsupported checksum type: {kind}")),
    }
}

fn template(template: &Template, list: &mut List) {
    let (destination, perms) = (text(&template.destination), text(&template.perms));
    let is_empty = text(&template.source).is_empty() && text(&template.data).is_empty();
    refuse!(list, is_empty, "", "Must specify a source path or have an embedded template");
    refuse!(list, destination.is_empty(), "destination", "Must specify a destination for the template");
    refuse!(list, escapes(destination), "destination", "destination escapes allocation directory");
    match (text(&template.change_mode), &template.change_script) {
        ("noop" | "restart", _) => {}
        ("signal", _) => {
            refuse!(
                list,
                text(&template.change_signal).is_empty(),
                "change_signal",
                "Must specify signal value when change mode is signal"
            );
            refuse!(list, value(template.env), "change_mode", "cannot use signals with env var templates");
        }
        ("script", None) => {
            list.add("change_mode", "must specify change script configuration value when change mode is script")
        }
        ("script", Some(script)) => {
            refuse!(
                list,
                text(&script.command).is_empty(),
                "change_script",
                "must specify script path value when change mode is script"
            );
        }
        _ => {
            list.add("change_mode", "Invalid change mode. Must be one of the following: noop, signal, script, restart")
        }
    }
    refuse!(list, value(template.splay) < Dur::ZERO, "splay", "Must specify positive splay value");
    if !perms.is_empty() && !u32::from_str_radix(perms, 8).is_ok_and(|mode| mode < 1 << 12) {
        let reason = if perms.bytes().all(|digit| matches!(digit, b'0'..=b'7')) {
            "value out of range"
        } else {
            "invalid syntax"
        };
        list.add(
            "perms",
            format_args!("Failed to parse {perms:?} as octal: strconv.ParseUint: parsing {perms:?}: {reason}"),
        );
    }
    if let Some((least, most)) = template.wait.as_ref().and_then(|wait| wait.min.zip(wait.max)) {
        refuse!(list, least > most, "wait", "wait min {least} is greater than max {most}");
    }
}
