//! Services in Nomad's own registry.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sandtable_cluster::Refusal;
use serde_json::{Value, json};

use super::READ_JOB;
use crate::call::{Answer, Call, bad_request, reply};
use crate::last_indexes::Kind;
use crate::list::to_value;
use crate::registry::Service;
use crate::request::Reply;

fn keyed<'a>(services: impl Iterator<Item = &'a Service>) -> impl Iterator<Item = ((String, String), &'a Service)> {
    services.map(|service| ((service.namespace.clone(), service.id.clone()), service))
}

pub(super) fn list(call: &mut Call) -> Answer {
    if call.request.namespace() != "*" {
        call.require(call.request.namespace(), READ_JOB)?;
    }
    call.at_last(Kind::Services)?;
    let (sees, prefix) = (call.sees(READ_JOB), call.request.text("prefix"));
    let mut namespaces: BTreeMap<&String, BTreeMap<&String, BTreeSet<&String>>> = BTreeMap::new();
    for service in call.world.registry.all().filter(|it| sees(&it.namespace) && it.service_name.starts_with(prefix)) {
        namespaces
            .entry(&service.namespace)
            .or_default()
            .entry(&service.service_name)
            .or_default()
            .extend(&service.tags);
    }
    call.list(
        namespaces.iter().map(|(namespace, services)| ((*namespace).clone(), (namespace, services))),
        |(namespace, services)| {
            let services: Vec<Value> =
                services.iter().map(|(name, tags)| json!({ "ServiceName": name, "Tags": tags })).collect();
            json!({ "Namespace": namespace, "Services": services })
        },
    )
}

/// With `choose=N|KEY`, the N that a stable hash picks for that key.
pub(super) fn read(call: &mut Call) -> Answer {
    call.at_last(Kind::Services)?;
    let sees = call.sees(READ_JOB);
    let named = keyed(call.world.registry.all().filter(|it| it.service_name == call.name && sees(&it.namespace)));
    let choice = call.request.text("choose");
    if choice.is_empty() {
        return call.list(named, |service| service);
    }
    let Some((Ok(count), key)) = choice.split_once('|').map(|(count, key)| (count.parse(), key)) else {
        return bad_request("failed to choose services: Parameter for choose must be in form '<number>|<key>'");
    };
    let (mut services, _) = call.page(named, to_value, None)?;
    services.sort_by_key(|service| BuildHasherDefault::<DefaultHasher>::default().hash_one((key, &service.id)));
    services.truncate(count);
    reply(&services)
}

pub(super) fn of_job(call: &mut Call) -> Answer {
    let index = call.world.last_indexes.last(Kind::Services);
    let (entry, _) = super::job_reads::named(call, "job not found", |_, _| index)?;
    call.list(keyed(entry.allocs.iter().flat_map(|&alloc| call.world.registry.of(alloc))), |service| service)
}

pub(super) fn of_alloc(call: &mut Call) -> Answer {
    let alloc = super::allocs::named(call, READ_JOB)?;
    call.at_last(Kind::Services)?;
    call.list(keyed(call.world.registry.of(alloc.id)), |service| service)
}

/// It comes back at the next change to its allocation, if that still runs.
pub(super) fn delete(call: &mut Call) -> Answer {
    let id = call.name.split_once('/').map_or("", |(_, id)| id);
    let is_here = call.world.registry.all().any(|it| it.id == id && it.namespace == call.request.namespace());
    let service = is_here.then(|| call.world.registry.remove(id)).flatten();
    let service = service.ok_or_else(|| Refusal::failed("service registration not found"))?;
    let index = call.write_own(Kind::Services);
    call.world.note_service(index, service, false);
    Ok(Reply::empty())
}
