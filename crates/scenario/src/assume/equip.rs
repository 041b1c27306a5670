//! What an assumed machine has for the groups that it serves: drivers, networks, devices and volumes.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_fingerprint::Host;
use sandtable_model::job::{DeviceRequest, Group, VolumeRequest};
use sandtable_syntax::hcl::quote;

use super::draft::{self, Draft};
use super::size::allocations;
use super::suit::Member;
use super::values::{Rule, nearby, solve};

/// Every machine gets every numbered volume, so their number is bounded.
const MOST_NUMBERED_VOLUMES: u32 = 256;

pub(super) fn host_networks(group: &Group) -> impl Iterator<Item = &str> {
    let ports = group.networks.iter().flat_map(|network| network.reserved_ports.iter().chain(&network.dynamic_ports));
    ports.map(|port| port.host_network.as_str()).filter(|name| !["", "default"].contains(name))
}

/// Gives each host network an interface with one address. Past 200 machines addresses repeat, which is harmless:
/// ports are tracked node by node.
pub(super) fn wire(draft: &mut Draft, networks: BTreeSet<&str>, machine: usize) {
    let host = if machine < 200 { machine + 11 } else { 10 };
    for (index, name) in networks.into_iter().enumerate() {
        let device = format!("eth{}", index + 1);
        let address = format!("10.{}.{}.{host}/24", 200 + index / 256 % 50, index % 256);
        draft.blocks.insert(draft::interface(&device, &[address]));
        draft.client.insert(format!("host_network {} {{ interface = \"{device}\" }}", quote(name)));
    }
}

pub(super) fn equip(draft: &mut Draft, members: &[Member], machines: usize) {
    draft.make_permissive();
    add_drivers(draft, drivers(members));
    add_hardware(draft, members, machines);
    for (_, group) in members {
        for request in group.volumes.values().filter(|request| is_static(request)) {
            draft.client.extend(volume_names(request, group.count).map(|name| static_volume(&name)));
        }
    }
}

pub(super) fn drivers<'a>(members: &[Member<'a>]) -> impl Iterator<Item = &'a str> {
    members.iter().flat_map(|(_, group)| &group.tasks).map(|task| task.driver.as_str())
}

/// Whether a host volume of the client's config would serve.
pub(super) fn is_static(request: &VolumeRequest) -> bool {
    request.is_host() && !request.sticky
}

/// What no client config says: CNI networks, devices, and the volumes that are made through the API.
pub(super) fn add_hardware(draft: &mut Draft, members: &[Member], machines: usize) {
    let networks = members.iter().flat_map(|(_, group)| &group.networks);
    let modes: BTreeSet<&str> = networks.filter_map(|network| network.mode.strip_prefix("cni/")).collect();
    if !modes.is_empty() {
        draft.set("cni_networks", draft::list(modes));
    }
    let mut devices: BTreeMap<(String, String), u64> = BTreeMap::new();
    for (job, group) in members {
        let here =
            if job.kind.is_per_node() { 1 } else { u64::from(allocations(group)).div_ceil(machines.max(1) as u64) };
        for request in group.tasks.iter().flat_map(|task| &task.resources.devices) {
            let count = devices.entry(device(request)).or_default();
            *count = count.saturating_add(request.count.saturating_mul(here)).min(1024);
        }
        for request in group.volumes.values().filter(|request| !is_static(request)) {
            let kind = if request.is_host() { "dynamic_volume" } else { "csi_volume" };
            draft
                .blocks
                .extend(volume_names(request, group.count).map(|name| draft::volume(kind, &name, &job.namespace)));
        }
    }
    for ((name, settings), count) in devices {
        let count = if settings.contains("\n  ids") { String::new() } else { format!("\n  count = {count}") };
        draft.blocks.insert(format!("device {} {{{count}{settings}\n}}", quote(&name)));
    }
}

pub(super) fn add_drivers<'a>(draft: &mut Draft, wanted: impl Iterator<Item = &'a str>) {
    let usual = Host::default().drivers;
    let more: BTreeSet<&str> = wanted.filter(|driver| !usual.iter().any(|known| known == driver)).collect();
    if !more.is_empty() {
        draft.set("drivers", draft::list(usual.iter().map(String::as_str).chain(more)));
    }
}

fn volume_names(request: &VolumeRequest, count: u32) -> impl Iterator<Item = String> {
    let numbered = if request.per_alloc { count.clamp(1, MOST_NUMBERED_VOLUMES) } else { 1 };
    (0..numbered).map(|index| request.source_for(index).into_owned())
}

pub fn static_volume(name: &str) -> String {
    format!("host_volume {} {{ path = {} }}", quote(name), quote(&format!("/srv/{name}")))
}

/// The name of a device that meets a request, and the settings that it needs besides its count.
fn device(request: &DeviceRequest) -> (String, String) {
    let mut rules: BTreeMap<&str, Vec<Rule>> = BTreeMap::new();
    for (target, rule) in request.constraints.iter().filter_map(Rule::of) {
        rules.entry(target.trim_start_matches("${device.").trim_end_matches('}')).or_default().push(rule);
    }
    // Devices compare quantities with units, which the node's operators know nothing of.
    let value = |rules: &Vec<Rule>| match &rules[0] {
        Rule::Compare { operand, value } if operand == ">" || operand == "<" => {
            nearby(value).into_iter().nth(usize::from(operand == "<"))
        }
        _ => solve(rules, []).into_iter().next().or_else(|| solve(&rules[..1], []).into_iter().next()),
    };
    let values: BTreeMap<&str, String> = rules.iter().filter_map(|(key, rules)| Some((*key, value(rules)?))).collect();
    let or = |key: &str, usual: &'static str| values.get(key).map_or(usual, String::as_str);
    let name = match request.name.splitn(3, '/').collect::<Vec<_>>()[..] {
        [kind] => format!("{}/{kind}/{}", or("vendor", "generic"), or("model", "generic")),
        [vendor, kind] => format!("{vendor}/{kind}/{}", or("model", "generic")),
        _ => request.name.clone(),
    };
    let attribute =
        |(key, value): (&&str, &String)| Some(format!("{} = {}", quote(key.strip_prefix("attr.")?), quote(value)));
    let attributes: Vec<String> = values.iter().filter_map(attribute).collect();
    let ids = values.get("ids").map(|ids| draft::list(ids.split(',').map(str::trim).collect::<BTreeSet<_>>()));
    let attributes = (!attributes.is_empty()).then(|| format!("\n  attributes = {{ {} }}", attributes.join(", ")));
    (name, ids.map(|ids| format!("\n  ids = {ids}")).into_iter().chain(attributes).collect())
}
