//! Finds a request's route, checks the caller's rights, and runs it.

mod acl;
mod agent;
mod allocs;
mod client;
mod control;
mod csi;
mod deployments;
mod evals;
mod job_reads;
mod job_writes;
#[cfg(test)]
mod like_console;
mod metrics;
mod nodes;
mod scaling;
mod search;
mod services;
mod settings;
mod statuses;
mod submit;
mod table;
#[cfg(test)]
mod tests;
mod tokens;
mod variables;
mod volumes;

use std::cell::Cell;

use sandtable_cluster::Refusal;

use crate::acl::{Area, Caller, Level, Rights};
use crate::call::{Answer, Call, Stop};
use crate::request::{Method, Reply, Request, denied, refusal};
use crate::world::World;

const READ_JOB: &[&str] = &["read-job"];

struct Route {
    /// `None` for any.
    method: Option<Method>,
    /// One `*` stands for any text, or one `?` for text without a slash.
    path: &'static str,
    need: Need,
    handler: fn(&mut Call) -> Answer,
}

/// What a caller must have before a route runs. A route that learns more from its object or body checks that too.
#[derive(Clone, Copy)]
enum Need {
    /// The token is not even looked at.
    Nothing,
    /// A valid token or none. The route shows only what the caller may see.
    Filtered,
    /// One of these capabilities in the namespace that the request asks for.
    Here(&'static [&'static str]),
    /// One of these capabilities in some namespace. The route checks the right one once it knows it.
    Somewhere(&'static [&'static str]),
    /// This capability on the node pool that the path names.
    Pool(&'static str),
    Level(Area, Level),
    Management,
}

/// The reply, or `None` for a blocking query whose answer is no newer than `seen`.
pub(crate) fn answer(world: &mut World, request: &Request, seen: Option<u64>) -> Option<Reply> {
    let (route, name, caller) = match admit(world, request) {
        Ok(admitted) => admitted,
        Err(refusal) => return Some(refusal.into()),
    };
    let mut call = Call { world, request, name, caller, seen, index: Cell::new(None), has_filtered: Cell::new(false) };
    let answer = (route.handler)(&mut call);
    let is_read = request.method == Some(Method::Get);
    let index = call.index.get().map(|index| index.min(call.state().index()));
    let has_filtered = call.has_filtered.get();
    world.take_in_changes();
    Some(match answer {
        Ok(_) if !has_filtered && !request.text("filter").is_empty() => unfilterable().into(),
        Ok(reply) => Reply { index, ..reply },
        Err(Stop::Refused(refusal)) => Reply { index: if is_read { index } else { None }, ..refusal.into() },
        Err(Stop::Unchanged) => return None,
    })
}

fn unfilterable() -> Refusal {
    Refusal::bad_request("filter is not supported on this route")
}

fn admit<'a>(world: &World, request: &'a Request) -> Result<(&'static Route, &'a str, Caller), Refusal> {
    let (route, name) = find(request)?;
    if !["", "global", &world.cluster().server_config().region].contains(&request.text("region")) {
        return Err(Refusal::failed("No path to region"));
    }
    if request.switch("stale").is_err() {
        return Err(Refusal::bad_request("Expect `true` or `false` for `stale` query string parameter"));
    }
    if request.method != Some(Method::Get) && !request.text("filter").is_empty() {
        return Err(unfilterable());
    }
    if !world.acl.is_enabled && route.path.starts_with("acl/") && route.path != "acl/token/self" {
        return Err(Refusal::bad_request("ACL support disabled"));
    }
    let caller = match route.need {
        Need::Nothing => Caller { token: None, rights: Rights::Of(Vec::new()) },
        _ => world.acl.caller(&request.secret, world.cluster())?,
    };
    let is_allowed = match route.need {
        Need::Nothing | Need::Filtered => true,
        Need::Here(capabilities) => caller.rights.in_namespace(request.namespace(), capabilities),
        Need::Somewhere(capabilities) => caller.rights.in_namespace("*", capabilities),
        Need::Pool(capability) => caller.rights.on_node_pool(name, capability),
        Need::Level(area, level) => caller.rights.has(area, level),
        Need::Management => caller.rights.is_management(),
    };
    if is_allowed { Ok((route, name, caller)) } else { Err(denied()) }
}

/// The first pattern that fits decides, whatever the method, since a job's id may itself hold slashes.
fn find(request: &Request) -> Result<(&'static Route, &str), Refusal> {
    let mut routes = table::ROUTES.iter();
    let fitting = routes.clone().find_map(|route| Some((route.path, open_part(route.path, &request.path)?)));
    let (pattern, name) = fitting.ok_or_else(|| Refusal::not_found(""))?;
    let route =
        routes.find(|route| route.path == pattern && (route.method.is_none() || route.method == request.method));
    Ok((route.ok_or_else(|| refusal(405, "Invalid method"))?, name))
}

fn open_part<'a>(pattern: &str, path: &'a str) -> Option<&'a str> {
    let Some((before, after)) = pattern.split_once(['*', '?']) else { return (pattern == path).then_some("") };
    let part = path.strip_prefix(before)?.strip_suffix(after)?;
    (pattern.contains('*') || !part.contains('/')).then_some(part)
}

fn not_simulated(_: &mut Call) -> Answer {
    Err(refusal(501, "not simulated: this is sandtable, which runs no task and no real agent").into())
}

fn enterprise_only(_: &mut Call) -> Answer {
    Err(refusal(501, "Nomad Enterprise only endpoint").into())
}
