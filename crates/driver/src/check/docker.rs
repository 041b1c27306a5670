//! The checks of Nomad's Docker driver. What only Docker itself refuses is not known.

use std::sync::LazyLock;

use regex_lite::Regex;
use sandtable_model::failure::{Cause, Failure, Mistake, Permission};
use sandtable_model::{Dur, Provenance};
use sha2::{Digest, Sha256};

use super::{Checked, Checker, after, at, at_inner, at_item, bad_value, given, refuse};
use crate::names::{has_own_network, items, ports, text};
use crate::schema::Schema;

/// `[HOST[:PORT]/]PATH[:TAG][@DIGEST]`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let (label, step) = ("[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?", "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*");
    let host = format!(r"(?:{label}(?:\.{label})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?");
    let digest = "[A-Za-z][A-Za-z0-9_+.-]*:[0-9a-fA-F]{32,}";
    let pattern = format!(r"^(?:{host}/)?{step}(?:/{step})*(?::(?<tag>\w[\w.-]*))?(?<digest>@{digest})?$");
    Regex::new(&pattern).expect("the pattern is fixed")
});

pub(super) fn check(checker: &mut Checker) -> Result<(), Failure> {
    after("", image(checker))?;
    let checks: [fn(&mut Checker) -> Checked; 11] = [
        volumes,
        runtime,
        limits,
        privileges,
        |checker| checker.capabilities(),
        devices,
        mounts,
        modes,
        options,
        published_ports,
        command,
    ];
    // Nomad stops at the first. The others are what it would say next.
    let mistakes: Vec<Mistake> = checks.into_iter().filter_map(|check| check(checker).err()).collect();
    let Some(first) = mistakes.first() else { return Ok(()) };
    // The image's real id is not known, so this stands for it.
    let image = text(&checker.config["image"]);
    let id = format!("sha256:{:x}", Sha256::digest(image));
    let message = format!("Failed to create container configuration for image {image:?} ({id:?}): {}", first.message);
    Err(Failure { message, mistakes })
}

fn image(checker: &mut Checker) -> Checked {
    if checker.is_unset("image") {
        return bad_value(at("image"), "image name required for docker driver");
    }
    let Some(written) = checker.text("image") else { return Ok(()) };
    let image = written.strip_prefix("https://").unwrap_or(written);
    let Some(parts) = REFERENCE.captures(image) else {
        let tidied = image.trim().trim_start_matches("http://").trim_start_matches("docker://").trim_end_matches(':');
        let lowered = tidied
            .split_once(':')
            .map_or(tidied.to_lowercase(), |(name, tag)| format!("{}:{tag}", name.to_lowercase()));
        let message = format!("unable to create local docker image {image:?}: does not match registry specification");
        return refuse(
            at("image"),
            message,
            Cause::BadValue { meant: Some(lowered).filter(|it| REFERENCE.is_match(it)) },
        );
    };
    let is_latest = parts.name("digest").is_none() && parts.name("tag").is_none_or(|tag| tag.as_str() == "latest");
    if !is_latest && checker.config["force_pull"] != true {
        return Ok(());
    }
    if !checker.is_unset("load") {
        let Some(archive) = checker.text("load").filter(|archive| !checker.may_be_written(archive)) else {
            return Ok(());
        };
        let path = format!("{}/local/{archive}", checker.environment.placement.task_dir());
        let message = format!("unable to open image archive: open {path}: no such file or directory");
        return refuse(at("load"), message, Cause::NotWritten);
    }
    checker.pulls_image = true;
    match checker.text("image_pull_timeout").map(str::parse::<Dur>) {
        Some(Err(error)) => bad_value(at("image_pull_timeout"), format!("Failed to parse image_pull_timeout: {error}")),
        _ => Ok(()),
    }
}

fn volumes(checker: &mut Checker) -> Checked {
    if let Some(driver) = checker.text("volume_driver") {
        let message = format!("volumes are not enabled; cannot use volume driver {driver:?}");
        checker.require(Permission::Volumes, at("volume_driver"), message)?;
    }
    if checker.is_on_windows() {
        return Ok(());
    }
    for (position, volume) in checker.texts("volumes") {
        let path = at_item("volumes", position);
        let Some((source, _)) = volume.split_once(':') else {
            let message = format!("invalid docker volume {volume:?}: not <src>:<destination> format");
            return refuse(path, message, Cause::BadValue { meant: Some(format!("local{volume}:{volume}")) });
        };
        if !checker.is_in_alloc(source) {
            checker.require(
                Permission::Volumes,
                path,
                format!("volumes are not enabled; cannot mount host paths: {volume:?}"),
            )?;
        }
    }
    Ok(())
}

fn runtime(checker: &mut Checker) -> Checked {
    if let Some(runtime) = checker.text("runtime") {
        let message = format!("requested runtime {runtime:?} is not allowed");
        checker.require(Permission::Runtime(runtime.to_owned()), at("runtime"), message)?;
    }
    let may_be_windows =
        checker.is_on_windows() || checker.environment.placement.node.client.provenance == Provenance::Assumed;
    match checker.text("isolation") {
        Some(mode) if !may_be_windows => {
            let message =
                format!("Failed to create container configuration, cannot use isolation mode {mode:?} on linux");
            refuse(at("isolation"), message, Cause::Unsupported)
        }
        _ => Ok(()),
    }
}

fn limits(checker: &mut Checker) -> Checked {
    if let (Some(wanted), Some(limit)) = (checker.config["pids_limit"].as_i64(), checker.plugin().pids_limit()) {
        let message = format!("pids_limit cannot be greater than nomad plugin config pids_limit: {limit}");
        checker.require(Permission::PidsLimit(wanted), at("pids_limit"), message)?;
    }
    let period = checker.config["cpu_cfs_period"].as_i64().unwrap_or(0);
    if checker.config["cpu_hard_limit"] == true && !(0..=1_000_000).contains(&period) {
        return refuse(at("cpu_cfs_period"), "invalid value for cpu_cfs_period", Cause::Unsupported);
    }
    Ok(())
}

fn privileges(checker: &mut Checker) -> Checked {
    if checker.config["privileged"] == true {
        checker.require(
            Permission::Privileged,
            at("privileged"),
            "Docker privileged mode is disabled on this Nomad agent",
        )?;
    }
    Ok(())
}

fn devices(checker: &mut Checker) -> Checked {
    for (position, device) in items(&checker.config["devices"]).iter().enumerate() {
        if text(&device["host_path"]).is_empty() {
            return bad_value(at_item("devices", position), "host path must be set in configuration for devices");
        }
        let permissions = given(&device["cgroup_permissions"]).unwrap_or_default();
        if permissions.chars().any(|letter| !"rwm".contains(letter)) {
            let message = format!("invalid cgroup permission string: {permissions:?}");
            let cause = Cause::BadValue { meant: Some("rwm".to_owned()) };
            return refuse(at_inner("devices", position, "cgroup_permissions"), message, cause);
        }
    }
    Ok(())
}

fn mounts(checker: &mut Checker) -> Checked {
    let config = checker.config;
    let of =
        |key: &'static str| items(&config[key]).iter().enumerate().map(move |(position, mount)| (key, position, mount));
    for (key, position, mount) in of("mount").chain(of("mounts")) {
        let (source, at) = (text(&mount["source"]), |inner| at_inner(key, position, inner));
        match text(&mount["type"]) {
            "" | "volume" => {
                let message = format!("volumes are not enabled; cannot mount volume: {source:?}");
                checker.require(Permission::Volumes, at("source"), message)?;
            }
            "bind" if given(&mount["source"]).is_some() && !checker.is_on_windows() && !checker.is_in_alloc(source) => {
                let folder = checker.environment.placement.alloc_dir();
                let message = format!("volumes are not enabled; cannot mount host path: {source:?} {folder:?}");
                checker.require(Permission::Volumes, at("source"), message)?;
            }
            "tmpfs" if given(&mount["source"]).is_some() => {
                return refuse(at("source"), "invalid source, must be \"\" for tmpfs", Cause::Unsupported);
            }
            "bind" | "tmpfs" => {}
            other if given(&mount["type"]).is_some() => {
                let message = format!("invalid mount type, must be \"bind\", \"volume\", \"tmpfs\": {other:?}");
                return refuse(at("type"), message, Cause::BadValue { meant: Some("bind".to_owned()) });
            }
            _ => {}
        }
    }
    Ok(())
}

/// The releases that have `allowed_modes` refuse the modes that it does not list.
fn modes(checker: &mut Checker) -> Checked {
    let release = checker.environment.placement.release;
    let mut settings = Schema::of("docker").into_iter().flat_map(|schema| schema.plugin);
    if !settings.any(|field| field.name == "allowed_modes" && field.exists_in(release)) {
        return Ok(());
    }
    for kind in ["ipc", "pid", "uts", "userns"] {
        let key = format!("{kind}_mode");
        if let Some(mode) = checker.text(&key) {
            checker.require(
                Permission::Mode(kind, mode.to_owned()),
                at(&key),
                format!("cannot apply {key:?} configuration"),
            )?;
        }
    }
    Ok(())
}

fn options(checker: &mut Checker) -> Checked {
    for (position, option) in checker.texts("security_opt") {
        if !option.contains(['=', ':']) && option != "no-new-privileges" {
            let message = format!("failed to parse security_opt configuration: invalid security_opt: {option:?}");
            return bad_value(at_item("security_opt", position), message);
        }
    }
    for (name, value) in checker.config["ulimit"].as_object().into_iter().flatten() {
        let limit = text(value);
        let (soft, hard) = limit.split_once(':').unwrap_or((limit, limit));
        let fault = match (soft.parse::<i64>(), hard.parse::<i64>()) {
            _ if limit.is_empty() => format!("ulimit specification {name}: \"\", cannot be empty"),
            _ if given(value).is_none() => continue,
            (Err(_), _) => format!("soft ulimit {name}: {soft}:{hard}"),
            (_, Err(_)) => format!("hard ulimit {name}: {soft}:{hard}"),
            _ => continue,
        };
        let meant = Some(limit.replace("unlimited", "-1")).filter(|meant| meant != limit);
        let message = format!("failed to parse ulimit configuration: Malformed {fault}");
        return refuse(at_inner("ulimit", 0, name), message, Cause::BadValue { meant });
    }
    Ok(())
}

fn published_ports(checker: &mut Checker) -> Checked {
    let (group, task) = (checker.environment.placement.group, checker.environment.placement.task);
    let joins_another = match checker.text("network_mode") {
        Some(mode) => mode.starts_with("container:"),
        None => has_own_network(group) || !checker.is_unset("network_mode"),
    };
    if joins_another {
        return Ok(());
    }
    for (position, label) in checker.texts("ports") {
        if !group.networks.iter().flat_map(ports).any(|port| port.label == label) {
            let message = format!("Port {label:?} not found, check network block");
            return refuse(at_item("ports", position), message, Cause::UnknownPort(label.to_owned()));
        }
    }
    let has_ports = !items(&checker.config["ports"]).is_empty() || checker.config["ports"].is_string();
    let has_map = checker.config["port_map"].as_object().is_some_and(|map| !map.is_empty());
    if has_map && !has_ports && task.resources.networks.is_empty() {
        return refuse(
            at("port_map"),
            "'port_map' cannot map group network ports, use 'ports' instead",
            Cause::PortMap,
        );
    }
    Ok(())
}

fn command(checker: &mut Checker) -> Checked {
    match checker.text("command") {
        Some(command) if command.trim() != command => {
            let message = format!("command contains extra white space: {command:?}");
            refuse(at("command"), message, Cause::BadValue { meant: Some(command.trim().to_owned()) })
        }
        _ => Ok(()),
    }
}
