//! The constraints that the server adds because of what a job uses. Each remembers what called for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::job::{self, Constraint, Implication, ImpliedBy};
use sandtable_model::written::{Group, Job, Path, Task};
use sandtable_model::{Quirk, Release};

use crate::{group_path, services, text};

const CONSUL_VERSION: &str = "${attr.consul.version}";
const NOMAD_VERSION: &str = "${attr.nomad.version}";

/// A constraint as attribute, operator and value.
type Rule<'a> = [&'a str; 3];

/// Adds the constraint, or if it is there already, as in a job read back from the API, says what it is for.
fn require(constraints: &mut Vec<Constraint>, [attribute, operator, value]: Rule, path: Path, reason: &'static str) {
    let implied_by = ImpliedBy(Some(Arc::new(Implication { path, reason })));
    let constraint = Constraint { implied_by, ..Constraint::new(attribute, operator, value) };
    match constraints.iter_mut().find(|existing| **existing == constraint) {
        Some(existing) if existing.implied_by.0.is_none() => *existing = constraint,
        Some(_) => {}
        None => constraints.push(constraint),
    }
}

/// As `require`, but any other constraint on the attribute takes its place.
fn suggest(constraints: &mut Vec<Constraint>, rule: Rule, path: Path, reason: &'static str) {
    let is_other =
        |existing: &Constraint| existing.l_target == rule[0] && [&existing.operand, &existing.r_target] != rule[1..];
    if !constraints.iter().any(is_other) {
        require(constraints, rule, path, reason);
    }
}

fn tasks(group: &Group) -> impl Iterator<Item = (Path, &Task)> {
    group.tasks.iter().map(|task| (group_path(group).labelled("task", &task.name), task))
}

pub(crate) fn add_constraints(job: &Job, stored: &mut job::Job, release: Release) {
    let mut providers = BTreeMap::new();
    for (path, task) in job.groups.iter().flat_map(tasks) {
        for secret in &task.secrets {
            providers.entry(&secret.provider).or_insert_with(|| path.labelled("secret", &secret.name));
        }
    }
    for (group, stored) in job.groups.iter().zip(&mut stored.task_groups) {
        partitions(group, stored);
        if let Some((path, _)) = tasks(group).find(|(_, task)| task.vault.is_some()) {
            let rule = ["${attr.vault.version}", "semver", ">= 0.6.1"];
            suggest(&mut stored.constraints, rule, path.child("vault"), "a vault block needs Vault on the node");
        }
        for (provider, path) in &providers {
            let attribute = format!("${{attr.plugins.secrets.{provider}.version}}");
            suggest(
                &mut stored.constraints,
                [&attribute, "is_set", ""],
                path.clone(),
                "a secret needs its provider on the node",
            );
        }
        signals(group, &mut stored.constraints);
        discovery(group, stored, release);
        networks(group, &mut stored.constraints, release);
        let named = tasks(group).find(|(_, task)| task.identities.is_some()).map(|(path, _)| path);
        if let Some(path) =
            named.or_else(|| services(group).find(|(.., service)| service.identity.is_some()).map(|(path, ..)| path))
        {
            let rule = [NOMAD_VERSION, "semver", ">= 1.7.0-a"];
            require(
                &mut stored.constraints,
                rule,
                path.child("identity"),
                "a named identity needs Nomad 1.7 on the node",
            );
        }
        explain_envoy(group, stored);
    }
}

fn partitions(group: &Group, stored: &mut job::Group) {
    let of_tasks =
        tasks(group).zip(&mut stored.tasks).map(|((path, task), stored)| (path, &task.consul, &mut stored.constraints));
    for (path, consul, constraints) in of_tasks.chain([(group_path(group), &group.consul, &mut stored.constraints)]) {
        if let Some(consul) = consul.as_ref().filter(|consul| !consul.partition.is_empty()) {
            let rule = ["${attr.consul.partition}", "=", &consul.partition];
            require(
                constraints,
                rule,
                path.child("consul").child("partition"),
                "the node's Consul must be in this partition",
            );
        }
    }
}

fn signals(group: &Group, constraints: &mut Vec<Constraint>) {
    let mut signals = BTreeMap::new();
    for (path, task) in tasks(group) {
        if !task.kill_signal.is_empty() {
            signals.insert(task.kill_signal.as_str(), path.child("kill_signal"));
        }
        let templates = task
            .templates
            .iter()
            .enumerate()
            .map(|(index, it)| ("template", index, &it.change_mode, &it.change_signal));
        for (block, index, mode, signal) in
            templates.chain(task.vault.iter().map(|it| ("vault", 0, &it.change_mode, &it.change_signal)))
        {
            if text(mode) == "signal" {
                signals.insert(text(signal), path.nth(block, index).child("change_signal"));
            }
        }
    }
    // A name that no node can have is the one to point at.
    if let Some((_, path)) = signals.iter().min_by_key(|(signal, _)| signal.starts_with("SIG")) {
        let names = signals.keys().copied().collect::<Vec<_>>().join(",");
        let reason = "the node must know each signal that the tasks are sent";
        require(constraints, ["${attr.os.signals}", "set_contains", &names], path.clone(), reason);
    }
}

fn discovery(group: &Group, stored: &mut job::Group, release: Release) {
    let native = || services(group).filter(|(.., service)| service.provider == "nomad");
    if let Some((path, ..)) = native().next() {
        let reason = "a service whose provider is nomad needs service discovery on the node";
        require(&mut stored.constraints, ["${attr.nomad.service_discovery}", "=", "true"], path, reason);
    }
    if let Some((path, ..)) = native().find(|(.., service)| !service.checks.is_empty()) {
        let reason = "a check on a Nomad service needs Nomad 1.4 on the node";
        require(&mut stored.constraints, [NOMAD_VERSION, "semver", ">= 1.4.0"], path.child("check"), reason);
    }
    let of_tasks = tasks(group)
        .zip(&mut stored.tasks)
        .map(|((path, task), stored)| (path, &task.services, &mut stored.constraints));
    for (path, services, constraints) in of_tasks.chain([(group_path(group), &group.services, &mut stored.constraints)])
    {
        if let Some(index) = services.iter().position(|service| service.provider == "consul")
            && !release.has(Quirk::ConsulUnconstrained)
        {
            let least = if release.has(Quirk::OlderConsulMinimum) { ">= 1.7.0" } else { ">= 1.8.0" };
            let reason = "a service needs Consul on the node unless its provider is nomad";
            suggest(constraints, [CONSUL_VERSION, "semver", least], path.nth("service", index), reason);
        }
    }
}

fn networks(group: &Group, constraints: &mut Vec<Constraint>, release: Release) {
    let bridge = group.networks.iter().position(|network| network.mode == "bridge");
    if let Some(index) = bridge
        && !release.has(Quirk::BridgeWithoutCni)
    {
        for plugin in ["bridge", "firewall", "host-local", "loopback", "portmap"] {
            let (attribute, path) = (
                format!("${{attr.plugins.cni.version.{plugin}}}"),
                group_path(group).nth("network", index).child("mode"),
            );
            suggest(
                constraints,
                [&attribute, "semver", ">= 0.4.0"],
                path,
                "a bridge network needs the CNI plugins on the node",
            );
        }
    }
    let is_transparent =
        |service| crate::validate::proxy(service).is_some_and(|proxy| proxy.transparent_proxy.is_some());
    if let Some(index) = group.services.iter().position(is_transparent) {
        let path = ["connect", "sidecar_service", "proxy", "transparent_proxy"]
            .iter()
            .fold(group_path(group).nth("service", index), |path, name| path.child(name));
        let reason = "a transparent proxy needs the consul-cni plugin and Nomad 1.8 on the node";
        suggest(constraints, ["${attr.plugins.cni.version.consul-cni}", "semver", ">= 1.4.2"], path.clone(), reason);
        suggest(constraints, [NOMAD_VERSION, "semver", ">= 1.8.0-dev"], path, reason);
    }
}

/// An Envoy task is added with its constraints; they come from the service that it serves.
fn explain_envoy(group: &Group, stored: &mut job::Group) {
    let mut positions: BTreeMap<&str, usize> = BTreeMap::new();
    for (position, service) in group.services.iter().enumerate() {
        positions.entry(&service.name).or_insert(position);
    }
    for task in stored.tasks.iter_mut().filter(|task| !task.kind.starts_with("connect-native:")) {
        let served = task.kind.split_once(':').and_then(|(_, name)| positions.get(name));
        let Some(&index) = served else { continue };
        let path = group_path(group).nth("service", index).child("connect");
        let implication =
            Arc::new(Implication { path, reason: "a Connect proxy needs Consul, with gRPC, on the node" });
        for constraint in
            task.constraints.iter_mut().filter(|constraint| constraint.l_target.starts_with("${attr.consul."))
        {
            constraint.implied_by = ImpliedBy(Some(Arc::clone(&implication)));
        }
    }
}
