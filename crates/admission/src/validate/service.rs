//! Services and their checks.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::written::{Check, Group, Service, Task};
use sandtable_model::{Dur, Quirk};

use super::{Setting, mesh};
use crate::problems::{List, refuse};
use crate::value;

pub(super) fn of_group(group: &Group, setting: Setting, list: &mut List) {
    let mut seen = BTreeSet::new();
    let mut repeated = BTreeSet::new();
    for (_, task, each) in crate::services(group) {
        let separator = if each.port.is_empty() { "" } else { ":" };
        let id = format!("{}->{}{separator}{}", task.map_or("group", |task| &task.name), each.name, each.port);
        repeated.extend((!seen.insert(id.clone())).then_some(id));
    }
    for (index, each) in group.services.iter().enumerate() {
        let (name, path) = (&each.name, list.path.nth("service", index));
        list.under(path.clone(), format_args!("Service[{index}] {name} validation failed: "), |list| {
            service(each, setting, list)
        });
        list.each(path, format_args!(""), |list| {
            let rule = "only services defined in a \"task\" block can use this mode";
            refuse!(
                list,
                each.address_mode == "driver",
                "address_mode",
                "service {name:?} cannot use address_mode=\"driver\", {rule}"
            );
            for check in each.checks.iter().filter(|check| !check.task.is_empty()) {
                let (name, task) = (&check.name, &check.task);
                let rule = "only checks defined in a \"task\" service block can use this mode";
                refuse!(
                    list,
                    check.address_mode == "driver",
                    "check",
                    "Check {name:?} invalid: cannot use address_mode=\"driver\", {rule}"
                );
                refuse!(
                    list,
                    group.tasks.iter().all(|each| each.name != *task),
                    "check",
                    "Check {name} invalid: refers to non-existent task {task}"
                );
            }
        });
    }
    let names = repeated.into_iter().collect::<Vec<_>>().join(" ");
    refuse!(list, !names.is_empty(), "service", "Services are not unique: [{names}]");
    let providers: BTreeSet<_> = crate::services(group).map(|(.., service)| &service.provider).collect();
    refuse!(
        list,
        providers.len() > 1,
        "service",
        "Multiple service providers used: task group services must use the same provider"
    );
}

pub(super) fn script_checks(group: &Group, list: &mut List) {
    for (index, service) in group.services.iter().enumerate() {
        for (number, check) in
            service.checks.iter().enumerate().filter(|(_, check)| check.kind == "script" && check.task.is_empty())
        {
            let message = format!(
                "Service [{}]->{} or Check {} must specify task parameter",
                group.name, service.name, check.name
            );
            list.add_at(list.path.nth("service", index).nth("check", number), &message);
        }
    }
}

pub(super) fn of_task(task: &Task, group_ports: &BTreeSet<&str>, setting: Setting, list: &mut List) {
    let mut seen = BTreeSet::new();
    // The services that use each port label, and the first one's index.
    let mut users: BTreeMap<&str, (usize, BTreeSet<&str>)> = BTreeMap::new();
    for (index, each) in task.services.iter().enumerate() {
        let (name, path) = (each.name.as_str(), list.path.nth("service", index));
        let mut uses = |label| _ = users.entry(label).or_insert((index, BTreeSet::new())).1.insert(name);
        list.under(path.clone(), format_args!("service[{index}] {name:?} validation failed: "), |list| {
            service(each, setting, list)
        });
        list.each(path, format_args!(""), |list| {
            let (mode, rule) = (each.address_mode.as_str(), "only services defined in a \"group\" block can");
            refuse!(
                list,
                mode.starts_with("alloc"),
                "address_mode",
                "service {name:?} cannot use address_mode={mode:?}, {rule} use this mode"
            );
            refuse!(list, !seen.insert((name, &each.port)), "", "service {name:?} is duplicate");
            let is_label = mode != "driver" || !is_number(&each.port);
            if is_label && !each.port.is_empty() {
                uses(each.port.as_str());
            }
            refuse!(list, each.connect.is_some(), "connect", "service {name:?} cannot have \"connect\" block, {rule}");
            let mut names = BTreeSet::new();
            for (number, check) in each.checks.iter().enumerate() {
                list.each(list.path.nth("check", number), format_args!(""), |list| {
                    refuse!(list, !names.insert(&check.name), "", "check {:?} is duplicate", check.name);
                    if let Some(label) = label_of_task_check(check, each, list) {
                        uses(label);
                    }
                });
            }
        });
    }
    let networks = task.resources.iter().flat_map(|resources| &resources.networks);
    let labels: BTreeSet<&str> = networks
        .flat_map(|it| it.reserved_ports.iter().chain(&it.dynamic_ports))
        .map(|port| port.label.as_str())
        .collect();
    for (label, (index, names)) in
        users.into_iter().filter(|(label, _)| !labels.contains(label) && !group_ports.contains(label))
    {
        let names = names.into_iter().collect::<Vec<_>>().join(", ");
        let message = format!("port label {label:?} referenced by services {names} does not exist");
        list.add_at(list.path.nth("service", index).child("port"), &message);
    }
}

fn is_number(label: &str) -> bool {
    label.parse::<i64>().is_ok()
}

fn needs_port(check: &Check) -> bool {
    matches!(check.kind.as_str(), "tcp" | "http" | "grpc")
}

/// The port label that a task's check uses, if it uses one.
fn label_of_task_check<'a>(check: &'a Check, service: &'a Service, list: &mut List) -> Option<&'a str> {
    let (name, mode, port) =
        (&check.name, check.address_mode.as_str(), if check.port.is_empty() { &service.port } else { &check.port });
    let rule = "only checks defined in a \"group\" service block can use this mode";
    refuse!(
        list,
        mode.starts_with("alloc"),
        "address_mode",
        "check {:?} cannot use address_mode={mode:?}, {rule}",
        service.name
    );
    if !needs_port(check) {
        return None;
    }
    refuse!(list, port.is_empty(), "", "check {name:?} is missing a port");
    let is_unmapped = is_number(port) && mode != "driver";
    refuse!(
        list,
        is_unmapped,
        "port",
        "check {name:?} cannot use a numeric port {port} without setting address_mode=\"driver\""
    );
    (!port.is_empty() && !is_number(port)).then_some(port)
}

/// Each `${...}` counts as seven valid characters.
fn with_stand_ins(name: &str) -> String {
    let mut parts = name.split("${");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| match part.split_once('}') {
        Some((_, rest)) => text + "ENV-VAR" + rest,
        None => text + "${" + part,
    })
}

fn service(service: &Service, setting: Setting, list: &mut List) {
    let (name, mode, provider) = (&service.name, service.address_mode.as_str(), service.provider.as_str());
    let is_label = sandtable_model::job::Service::is_valid_name(&with_stand_ins(name));
    refuse!(list, !is_label, "name", "{}: {name:?}", sandtable_model::job::Service::NAME_RULE);
    match mode {
        "auto" => {}
        "host" | "driver" | "alloc" | "alloc_ipv6" => {
            refuse!(
                list,
                !service.address.is_empty(),
                "address_mode",
                "Service address_mode must be \"auto\" if address is set"
            );
        }
        _ => list.add(
            "address_mode",
            format_args!("Service address_mode must be \"auto\", \"host\", or \"driver\"; not {mode:?}"),
        ),
    }
    let on_update = &service.on_update;
    refuse!(
        list,
        !is_on_update(on_update),
        "on_update",
        "Service on_update must be \"require_healthy\", \"ignore_warnings\", or \"ignore\"; not {on_update:?}"
    );
    let has_audience = service.identity.iter().all(|identity| identity.aud.as_ref().is_some_and(|aud| !aud.is_empty()));
    refuse!(list, !has_audience, "identity", "Service identity must provide at least one target aud value");
    if !matches!(provider, "consul" | "nomad") {
        return list
            .add("provider", format_args!("Service provider must be \"consul\", or \"nomad\"; not {provider:?}"));
    }
    if provider == "nomad" && setting.release.has(Quirk::NoNomadServiceChecks) {
        refuse!(list, !service.checks.is_empty(), "check", "Service with provider nomad cannot include Check blocks");
    }
    for (index, check) in service.checks.iter().enumerate() {
        list.first(list.path.nth("check", index), format_args!(""), |list| check_of(service, check, list));
    }
    match &service.connect {
        Some(_) if provider == "nomad" => {
            list.add("connect", "Service with provider nomad cannot include Connect blocks")
        }
        Some(connect) => {
            list.first(list.path.child("connect"), format_args!(""), |list| mesh::connect(connect, list));
            refuse!(
                list,
                connect.native && service.task.is_empty(),
                "",
                "Service {name} is Connect Native and requires setting the task"
            );
            refuse!(
                list,
                connect.native && service.port.is_empty(),
                "",
                "Service {name} is Connect Native and requires setting the port"
            );
        }
        None => {}
    }
}

fn is_on_update(word: &str) -> bool {
    matches!(word, "require_healthy" | "ignore_warnings" | "ignore")
}

fn check_of(service: &Service, check: &Check, list: &mut List) {
    let (name, is_nomad) = (&check.name, service.provider == "nomad");
    let lacks_port = needs_port(check) && check.port.is_empty() && service.port.is_empty();
    refuse!(
        list,
        lacks_port,
        "",
        "Check {name} invalid: check requires a port but neither check nor service {:?} have a port",
        service.name
    );
    if is_nomad {
        common_rules(check, &["tcp", "http"], list);
        return nomad_rules(check, list);
    }
    list.each(list.path.clone(), format_args!("Check {name} invalid: "), |list| {
        let is_proxied = service.connect.as_ref().is_some_and(|connect| connect.sidecar_service.is_some());
        refuse!(
            list,
            is_proxied && check.kind == "tcp",
            "type",
            "tcp checks are not valid for Connect enabled services"
        );
        common_rules(check, &["grpc", "tcp", "http", "script"], list);
        let kind = check.kind.to_ascii_lowercase();
        refuse!(
            list,
            check.expose && !matches!(&*kind, "http" | "grpc"),
            "expose",
            "expose may only be set on HTTP or gRPC checks"
        );
        for (attribute, count) in thresholds(check) {
            refuse!(
                list,
                count > 0 && kind == "script",
                attribute,
                "{attribute} not supported for check of type {kind:?}"
            );
        }
    });
}

fn thresholds(check: &Check) -> [(&'static str, i64); 3] {
    [
        ("success_before_passing", check.success_before_passing),
        ("failures_before_critical", check.failures_before_critical),
        ("failures_before_warning", check.failures_before_warning),
    ]
}

fn common_rules(check: &Check, kinds: &[&str], list: &mut List) {
    let Check { interval, timeout, initial_status, address_mode, on_update, .. } = check;
    let (kind, second) = (check.kind.to_ascii_lowercase(), Dur::secs(1));
    refuse!(
        list,
        !kinds.contains(&&*kind),
        "type",
        "invalid check type ({:?}), must be one of {}",
        check.kind,
        kinds.join(", ")
    );
    refuse!(list, kind == "http" && check.path.is_empty(), "path", "http type must have http path");
    let mut escapes = check.path.split('?').take(1).flat_map(|path| path.split('%').skip(1));
    let is_escaped_well = escapes.all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2);
    refuse!(list, kind == "http" && !is_escaped_well, "path", "http type must have valid http path");
    let has_scheme =
        check.path.split_once(':').is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    refuse!(list, kind == "http" && has_scheme, "path", "http type must have relative http path");
    refuse!(list, kind == "script" && check.command.is_empty(), "command", "script type must have a valid script path");
    refuse!(
        list,
        *interval == Dur::ZERO,
        "interval",
        "missing required value interval. Interval cannot be less than 1s"
    );
    refuse!(list, *interval < second, "interval", "interval ({interval}) cannot be lower than 1s");
    refuse!(list, *timeout == Dur::ZERO, "timeout", "missing required value timeout. Timeout cannot be less than 1s");
    refuse!(list, *timeout < second, "timeout", "timeout ({timeout}) is lower than required minimum timeout 1s");
    let is_status = matches!(initial_status.as_str(), "" | "passing" | "warning" | "critical");
    refuse!(
        list,
        !is_status,
        "initial_status",
        "invalid initial check state ({initial_status}), must be one of \"passing\", \"warning\", \"critical\" or empty"
    );
    refuse!(
        list,
        address_mode == "auto",
        "address_mode",
        "invalid address_mode \"auto\" - auto only valid for services"
    );
    let is_mode = matches!(address_mode.as_str(), "" | "host" | "driver" | "alloc" | "alloc_ipv6");
    refuse!(list, !is_mode, "address_mode", "invalid address_mode {address_mode:?}");
    refuse!(
        list,
        !is_on_update(on_update),
        "on_update",
        "on_update must be \"require_healthy\", \"ignore_warnings\", or \"ignore\"; got {on_update:?}"
    );
    let Some(restart) = &check.check_restart else { return };
    refuse!(
        list,
        on_update == "ignore",
        "on_update",
        "on_update value \"ignore\" is not compatible with check_restart"
    );
    let conflicts = on_update == "ignore_warnings" && !restart.ignore_warnings;
    refuse!(
        list,
        conflicts,
        "on_update",
        "on_update value \"ignore_warnings\" not supported with check_restart ignore_warnings value \"false\""
    );
    list.under(list.path.child("check_restart"), format_args!(""), |list| {
        let (limit, grace) = (restart.limit, value(restart.grace));
        refuse!(list, limit < 0, "limit", "limit must be greater than or equal to 0 but found {limit}");
        refuse!(
            list,
            grace < Dur::ZERO,
            "grace",
            "grace period must be greater than or equal to 0 but found {}",
            grace.0
        );
    });
}

fn nomad_rules(check: &Check, list: &mut List) {
    let only_consul = "may only be set for Consul service checks";
    refuse!(list, check.expose, "expose", "expose {only_consul}");
    refuse!(
        list,
        check.on_update == "ignore_warnings",
        "on_update",
        "on_update may only be set to ignore_warnings for Consul service checks"
    );
    let ignores_warnings = check.check_restart.as_ref().is_some_and(|restart| restart.ignore_warnings);
    refuse!(
        list,
        ignores_warnings,
        "check_restart",
        "ignore_warnings on check_restart only supported for Consul service checks"
    );
    refuse!(list, check.address_mode == "driver", "address_mode", "address_mode = driver {only_consul}");
    let methods = ["", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];
    let is_method = methods.contains(&&*check.method.to_ascii_uppercase());
    refuse!(
        list,
        check.kind == "http" && !is_method,
        "method",
        "method type {:?} not supported in Nomad http check",
        check.method
    );
    for (attribute, count) in thresholds(check) {
        refuse!(list, count != 0, attribute, "{attribute} {only_consul}");
    }
    refuse!(list, !check.tls_server_name.is_empty(), "tls_server_name", "tls_server_name {only_consul}");
}
