//! Connect upstreams that lead nowhere. The proxy starts all the same, and every connection through it fails.

use std::collections::BTreeSet;

use sandtable_model::job::{Opaque, Service};
use sandtable_scenario::{Code, Finding, Run, Severity};
use sandtable_syntax::did_you_mean;
use sandtable_syntax::hcl::quote;

use crate::edit::{Change, Idea, TradeOff};
use crate::problem::Problem;
use crate::site::Site;

fn items(list: &Opaque) -> &[Opaque] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The names that a service makes reachable in the mesh.
fn offered(service: &Service) -> impl Iterator<Item = &str> {
    let behind_gateway = items(&service.connect["Gateway"]["Terminating"]["Services"]).iter();
    let own = if service.connect.is_null() { None } else { Some(&*service.name) };
    behind_gateway.filter_map(|linked| linked["Name"].as_str()).chain(own)
}

/// The service that an upstream asks for, if that is to be found in this cluster.
fn wanted(upstream: &Opaque) -> Option<&str> {
    let is_set = |key: &str| upstream[key].as_str().is_some_and(|text| !text.is_empty());
    let is_elsewhere = ["Datacenter", "DestinationPeer", "DestinationPartition"].into_iter().any(is_set);
    if is_elsewhere || upstream["DestinationType"] == "prepared_query" {
        return None;
    }
    upstream["DestinationName"].as_str().filter(|name| !name.contains("${"))
}

/// Whether a service's name, which may depend on its allocation or be a gateway's `*`, may come out as `name`.
fn may_be(pattern: &str, name: &str) -> bool {
    match (pattern.split_once("${"), pattern.rsplit_once('}')) {
        (Some((start, _)), Some((_, end))) => name.starts_with(start) && name.ends_with(end),
        _ => pattern == name || pattern == "*",
    }
}

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let services =
        || Site::written(run).flat_map(|site| site.group.services.iter().enumerate().map(move |it| (site, it)));
    let mut provided: BTreeSet<&str> = services().flat_map(|(_, (_, service))| offered(service)).collect();
    let consul = run.setup.layout.stores.outside.consul.iter();
    provided.extend(consul.flat_map(|consul| &consul.services).map(String::as_str));
    let mut problems = Vec::new();
    for (site, (position, service)) in services() {
        let proxy = site.path().nth("service", position).child("connect").child("sidecar_service").child("proxy");
        for (position, upstream) in items(&service.connect["SidecarService"]["Proxy"]["Upstreams"]).iter().enumerate() {
            let Some(name) = wanted(upstream) else { continue };
            if provided.contains(name) || provided.iter().any(|pattern| may_be(pattern, name)) {
                continue;
            }
            let path = proxy.nth("upstreams", position).child("destination_name");
            let is_plain = Site::written(run).any(|other| other.services().any(|(_, service)| service.name == name));
            let why = match is_plain {
                true => "A service has that name, but no connect block, so it is not in the mesh.",
                false => {
                    "The proxy starts all the same. Connections fail unless something else registers the service in Consul."
                }
            };
            let title = format!("{}: no job provides the upstream {name:?}", site.name());
            let finding =
                Finding::new(Severity::Warning, Code::ServiceUnreachable, title).detail(why).at(site.place(&path));
            let rename = |near: &str| {
                let edits = vec![site.edit(path.clone(), Change::Set(quote(near)))?];
                Some(Idea {
                    title: format!("Use the service {near:?}"),
                    gives_up: TradeOff::IfMisspelt,
                    edits,
                    is_fallback: false,
                })
            };
            let ideas = Vec::from_iter(
                did_you_mean(name, provided.iter().copied().filter(|other| *other != service.name)).and_then(rename),
            );
            let finding = Finding { group: Some(site.name()), ..finding };
            problems.push(Problem { ideas, ..Problem::new(format!("{} upstream {name}", site.name()), finding) });
        }
    }
    problems
}
