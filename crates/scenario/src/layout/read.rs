//! The settings of `cluster.hcl`.

use std::collections::BTreeSet;
use std::time::Duration;

use sandtable_fingerprint::{Cloud, Host, Interface, Provider};
use sandtable_model::node::{DeviceGroup, DeviceInstance};
use sandtable_model::{CheckOutcome, Workload};
use sandtable_syntax::hcl::{self, Value};
use sandtable_syntax::{Diagnostic, Message, Source, Span};

use super::fields::Fields;
use super::{Accepted, Agent, Layout, Machine, Volume};
use crate::limits;

const MOST_DEVICES: u64 = 1024;
/// Each of a job's requests is matched against each of them.
const MOST_DEVICE_MODELS: usize = 256;
/// Keeps the sum over the most machines far inside 64 bits.
const MOST_OF_A_RESOURCE: u64 = 1 << 40;

impl Layout {
    pub fn parse(file: &str, text: &str) -> Result<Layout, Vec<Diagnostic>> {
        let source = Source::new(file, text);
        let body = hcl::parse(&source).map_err(|error| vec![error])?;
        let mut errors = Vec::new();
        let layout = Fields::read(&source, &body, &mut errors, layout);
        errors.sort_by_key(Diagnostic::line);
        if errors.is_empty() { Ok(layout) } else { Err(errors) }
    }
}

fn layout(fields: &mut Fields) -> Layout {
    fields.get("format", |value| match value.as_i64() {
        Some(1) => Ok(()),
        _ => Err("this sandtable reads only `format = 1`; a newer one may read this file".to_owned()),
    });
    let release = |value: &Value| {
        let text = value.as_str().ok_or("`nomad_version` must be text, such as \"1.11.3\"")?;
        text.parse().map_err(|error| format!("{error}"))
    };
    let mut layout = Layout {
        release: fields.get("nomad_version", release),
        seed: fields.number("seed", 0..=u64::MAX),
        stores: super::stores::Stores::read(fields),
        ..Layout::default()
    };
    fields.each("namespace", "prod", &mut |_, name, _| layout.namespaces.push(name.to_owned()));
    fields.each("node_pool", "gpu", &mut |_, name, _| layout.node_pools.push(name.to_owned()));
    fields.each("server", "", &mut |fields, _, span| {
        if layout.server.replace(agent(fields)).is_some() {
            fields.refuse(span, "there is already a `server` block; give `config` a list of files instead");
        }
    });
    let (mut total, mut names, mut ids) = (0_u64, BTreeSet::new(), BTreeSet::new());
    fields.each("machine", "edge", &mut |fields, name, span| {
        let count = fields.number("count", 0..=u64::MAX);
        let was_within = total <= limits::MACHINES;
        total = total.saturating_add(count.unwrap_or(1));
        let machine = machine(fields, name, count.map(|count| count.min(limits::MACHINES) as u32), span);
        if total > limits::MACHINES {
            if was_within {
                let limit = crate::words::thousands(limits::MACHINES);
                fields
                    .refuse(span, Message::past_limit(format!("too many machines: the limit on machines is {limit}")));
            }
        } else if let Some(taken) = machine.names().find(|name| !names.insert(name.clone())) {
            fields.refuse(span, format!("there is already a machine named {taken}"));
        } else if machine.id.as_ref().is_some_and(|id| !ids.insert(id.clone()) || count > Some(1)) {
            fields.refuse_setting("id", "two machines cannot have one id");
        }
        layout.machines.push(machine);
    });
    fields.each("workload", "job.group.task", &mut |fields, pattern, span| {
        layout.workloads.push((workload(fields, pattern), fields.place(span)));
    });
    fields
        .each("accept", "outage", &mut |fields, code, span| layout.accepted.extend(Accepted::read(fields, code, span)));
    layout
}

fn agent(fields: &mut Fields) -> Agent {
    Agent { config: fields.located_texts("config"), extra_config: fields.located("extra_config") }
}

fn machine(fields: &mut Fields, name: &str, count: Option<u32>, span: Span) -> Machine {
    let vault = service(fields, "vault", Host::default().vault);
    let mut machine = Machine {
        name: name.to_owned(),
        count,
        id: fields.get("id", |value| {
            let id = value.as_str().map(str::to_ascii_lowercase).filter(|id| is_uuid(id));
            id.ok_or_else(|| "`id` must be a UUID, such as \"00000001-0000-4000-8000-000000000000\"".to_owned())
        }),
        started: fields.flag("started").unwrap_or(true),
        agent: agent(fields),
        ip_addr: fields.located("ip_addr"),
        names_vault: matches!(vault, Some(Some(_))),
        host: host(fields, vault),
        csi_plugins: fields.texts("csi_plugins").unwrap_or_default(),
        volumes: Vec::new(),
        place: fields.place(span),
    };
    for (kind, is_csi) in [("dynamic_volume", false), ("csi_volume", true)] {
        fields.each(kind, "data", &mut |fields, name, _| {
            let namespace = fields.text("namespace").unwrap_or_else(|| "default".to_owned());
            machine.volumes.push(Volume { name: name.to_owned(), namespace, is_csi });
        });
    }
    if machine.ip_addr.is_some() && !machine.host.interfaces.is_empty() {
        fields.refuse_setting("ip_addr", "`ip_addr` takes the place of `interface` blocks; keep one or the other");
    }
    machine
}

pub(crate) fn is_uuid(text: &str) -> bool {
    sandtable_model::Uuid::parse(text).is_some()
}

fn host(fields: &mut Fields, vault: Option<Option<String>>) -> Host {
    let default = Host::default();
    let mut host = Host {
        cpu_mhz: fields.number("cpu", 1..=MOST_OF_A_RESOURCE).map_or(default.cpu_mhz, u64::cast_signed),
        memory_mb: fields.number("memory", 1..=MOST_OF_A_RESOURCE).map_or(default.memory_mb, u64::cast_signed),
        disk_mb: fields.number("disk", 1..=MOST_OF_A_RESOURCE).map_or(default.disk_mb, u64::cast_signed),
        cores: fields.number("cores", 1..=4096).map(|cores| cores as u32),
        datacenter: fields.text("datacenter"),
        node_class: fields.text("node_class"),
        node_pool: fields.text("node_pool"),
        meta: fields.map("meta").unwrap_or_default(),
        attributes: fields.map("attributes").unwrap_or_default(),
        drivers: fields.texts("drivers").unwrap_or(default.drivers),
        cni_plugins: fields.map("cni_plugins").unwrap_or(default.cni_plugins),
        cni_networks: fields.texts("cni_networks").unwrap_or_default(),
        programs: fields.texts("programs"),
        users: fields.texts("users"),
        is_permissive: fields.flag("permissive").unwrap_or_default(),
        consul: service(fields, "consul", default.consul.clone()).unwrap_or(default.consul),
        vault: vault.unwrap_or(default.vault),
        ..default
    };
    let mut interfaces = BTreeSet::new();
    fields.each("interface", "eth1", &mut |fields, name, span| {
        let texts = fields.texts("addresses").unwrap_or_default();
        let addresses = texts.iter().map(|text| text.parse()).collect::<Result<_, String>>();
        let addresses = addresses.map_err(|message| fields.refuse_setting("addresses", message)).unwrap_or_default();
        if !interfaces.insert(name.to_owned()) {
            fields.refuse(span, format!("there is already an interface named {name}"));
        }
        host.interfaces.push(Interface::new(name, addresses));
    });
    fields.each("cloud", "aws", &mut |fields, name, span| {
        let latency = fields.duration("metadata_latency").map_or(0, |latency| latency.0 as u64);
        match Provider::ALL.into_iter().find(|provider| provider.name() == name) {
            Some(_) if host.cloud.is_some() => fields.refuse(span, "a machine is in one cloud at most"),
            Some(provider) => host.cloud = Some(Cloud { provider, metadata_latency: Duration::from_nanos(latency) }),
            None => fields.refuse(span, "a cloud is one of: aws, gce, azure, digitalocean, openstack"),
        }
    });
    fields.each("device", "nvidia/gpu/T4", &mut |fields, name, span| {
        host.devices.extend(device(fields, name, span));
        if host.devices.len() == MOST_DEVICE_MODELS + 1 {
            fields.refuse(
                span,
                Message::past_limit(format!(
                    "the limit on the models of device in one machine is {MOST_DEVICE_MODELS}"
                )),
            );
        }
    });
    host
}

/// A version, `true` for the usual one, or `false` for none.
fn service(fields: &mut Fields, name: &'static str, usual: Option<String>) -> Option<Option<String>> {
    fields.get(name, |value| match (value.as_str(), value.as_bool()) {
        (_, Some(true)) => Ok(usual),
        (_, Some(false)) => Ok(None),
        (Some(version), _) if sandtable_model::version::Version::parse(version).is_some() => Ok(Some(version.into())),
        _ => Err(format!("`{name}` must be a version such as \"1.20.1\", or false")),
    })
}

fn device(fields: &mut Fields, name: &str, span: Span) -> Option<DeviceGroup> {
    let (count, ids) = (fields.number("count", 0..=MOST_DEVICES), fields.texts("ids"));
    let attributes = fields.map("attributes").unwrap_or_default();
    let [vendor, kind, model] = name.splitn(3, '/').collect::<Vec<_>>()[..] else {
        fields.refuse(span, "a device is named VENDOR/TYPE/MODEL, as in \"nvidia/gpu/T4\"");
        return None;
    };
    let ids = ids.unwrap_or_else(|| (0..count.unwrap_or(1)).map(|number| format!("{model}-{number}")).collect());
    if count.is_some_and(|count| count != ids.len() as u64) || BTreeSet::from_iter(&ids).len() != ids.len() {
        fields.refuse_setting("ids", "`ids` must name each of the devices once");
    }
    let instances = ids.into_iter().map(|id| DeviceInstance { id, healthy: true }).collect();
    Some(DeviceGroup { vendor: vendor.into(), kind: kind.into(), model: model.into(), attributes, instances })
}

fn workload(fields: &mut Fields, pattern: &str) -> Workload {
    let outcome = |value: &Value| {
        let outcome = value.as_str().and_then(CheckOutcome::from_word);
        outcome.ok_or_else(|| "`checks` must be \"passing\", \"warning\", \"critical\" or \"missing\"".to_owned())
    };
    Workload {
        pattern: pattern.to_owned(),
        job_version: fields.number("job_version", 0..=u64::MAX),
        image: fields.text("image"),
        machine: fields.text("machine"),
        start_delay: fields.duration("start_delay"),
        run_for: fields.duration("run_for"),
        exit_code: fields.number("exit_code", 0..=255).map(|code| code as i32),
        checks: fields.get("checks", outcome),
        checks_after: fields.duration("checks_after"),
    }
}

#[cfg(test)]
mod tests {
    use sandtable_model::Dur;

    use super::*;

    #[test]
    fn reads_every_setting() {
        let text = r#"
            format        = 1
            nomad_version = "1.9.7"
            seed          = 7
            machine "edge" {
              count       = 2
              config      = ["base.hcl", "edge.hcl"]
              cores       = 8
              drivers     = ["docker"]
              cni_plugins = {}
              consul      = false
              vault       = "1.15.0"
              attributes  = { "cpu.arch" = "arm64" }
              meta { rack = 4 }
              cloud "openstack" { metadata_latency = "400ms" }
              device "nvidia/gpu/T4" { ids = ["a", "b"] }
            }
            workload "web.*" {
              job_version  = 1
              checks       = "critical"
              checks_after = "30s"
            }"#;
        let layout = Layout::parse("cluster.hcl", text).unwrap();
        assert_eq!((layout.release.unwrap().to_string().as_str(), layout.seed), ("1.9.7", Some(7)));
        let Machine { host, agent, names_vault, .. } = &layout.machines[0];
        assert_eq!(layout.machines[0].names().collect::<Vec<_>>(), ["edge-1", "edge-2"]);
        assert_eq!((agent.config.len(), agent.config[1].place.line, *names_vault), (2, 7, true));
        assert_eq!((host.cores, &host.consul, host.meta["rack"].as_str()), (Some(8), &None, "4"));
        assert_eq!((host.cni_plugins.len(), host.devices[0].instances.len()), (0, 2));
        assert_eq!(host.cloud.as_ref().unwrap().metadata_latency, Duration::from_millis(400));
        assert_eq!(layout.workloads[0].0.checks_after, Some(Dur::secs(30)));
    }

    #[test]
    fn names_each_mistake_at_its_line() {
        for (text, line, cause) in [
            ("format = 2", 1, "only `format = 1`"),
            ("\nnomad_version = \"0.9\"", 2, "not simulated"),
            ("machine \"a\" {\n  memroy = 1\n}", 2, "did you mean `memory`"),
            ("machine \"a\" {\n  memory = \"8GB\"\n}", 2, "whole number"),
            ("machine \"a\" { count = 4000000000 }", 1, "limit on machines is 100,000"),
            ("machine \"a\" { count = 2 }\nmachine \"a-2\" {}", 2, "already a machine named a-2"),
            ("machine {}", 1, "takes one label"),
            ("machine \"a\" {\n interface \"e\" { addresses = [\"10.0.0\"] }\n}", 2, "not an address"),
            ("machine \"a\" {\n device \"gpu\" {}\n}", 2, "VENDOR/TYPE/MODEL"),
            ("workload \"a\" { run_for = 5 }", 1, "with its unit"),
        ] {
            let errors = Layout::parse("cluster.hcl", text).unwrap_err();
            assert_eq!((errors.len(), errors[0].line()), (1, Some(line)), "{text}");
            assert!(errors[0].to_string().contains(cause), "{}", errors[0]);
        }
    }
}
