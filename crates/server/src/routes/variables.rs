//! Nomad's variables. They are kept for the tools that read them, and no simulated task sees one.

use sandtable_cluster::Refusal;
use sandtable_model::job::Meta;
use serde_json::json;

use crate::call::{Answer, Call, bad_request};
use crate::last_indexes::Kind;
use crate::list::merged;
use crate::request::{Reply, denied, refusal};
use crate::stored::Variable;

const MOST_BYTES: usize = 65_536;

impl Variable {
    fn with_items(&self, are_shown: bool) -> Reply {
        Reply::json(&merged(self, json!({ "Items": are_shown.then_some(&self.items) })))
    }
}

fn key(call: &Call, capability: &str) -> Result<(String, String), Refusal> {
    let (namespace, path) = (call.request.namespace(), call.name);
    if !call.caller.rights.on_variable(namespace, path, capability) {
        return Err(denied());
    }
    if call.request.query.iter().any(|(name, _)| name.starts_with("lock-")) {
        return Err(refusal(501, "not simulated: sandtable has no locks on variables"));
    }
    Ok((namespace.to_owned(), path.to_owned()))
}

/// The reply to a write whose `cas` is not the variable's index.
fn conflict(call: &Call, key: &(String, String)) -> Result<Option<Reply>, Refusal> {
    let absent = Variable { namespace: key.0.clone(), path: key.1.clone(), ..Variable::default() };
    let current = call.world.variables.get(key).unwrap_or(&absent);
    let differs = call.request.number::<u64>("cas")?.is_some_and(|expected| expected != current.modify_index);
    let may_read = call.caller.rights.on_variable(&key.0, &key.1, "read");
    Ok(differs.then(|| Reply { status: 409, ..current.with_items(may_read) }))
}

pub(super) fn list(call: &mut Call) -> Answer {
    call.at_last(Kind::Variables)?;
    let shown = call.world.variables.iter().filter(|((namespace, path), _)| {
        ["*", namespace].contains(&call.request.namespace())
            && path.starts_with(call.request.text("prefix"))
            && call.caller.rights.on_variable(namespace, path, "list")
    });
    call.list(shown.map(|(key, variable)| (key.clone(), variable)), |variable| variable)
}

pub(super) fn read(call: &mut Call) -> Answer {
    let found = call.world.variables.get(&key(call, "read")?).map(|variable| (variable, variable.modify_index));
    Ok(call.found(found, Kind::Variables, "variable not found")?.with_items(true))
}

pub(super) fn put(call: &mut Call) -> Answer {
    let (key, items) = (key(call, "write")?, call.body()?.fields().get::<Meta>("Items")?);
    let (namespace, path) = key.clone();
    if items.is_empty() {
        return bad_request("variable missing required Items object");
    } else if !(1..=128).contains(&path.len())
        || !path.chars().all(|it| it.is_ascii_alphanumeric() || "-_~/".contains(it))
    {
        return bad_request(format!("invalid path {path:?}"));
    } else if items.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MOST_BYTES {
        return bad_request("variables are limited to 64KiB in total size");
    } else if !call.state().namespaces().contains_key(&namespace) {
        return bad_request(format!("namespace {namespace:?} does not exist"));
    } else if let Some(conflict) = conflict(call, &key)? {
        return Ok(conflict);
    }
    let (modify_index, modify_time) = (call.write_own(Kind::Variables), call.cluster().now());
    let old = call.world.variables.get(&key);
    let (create_index, create_time) =
        old.map_or((modify_index, modify_time), |old| (old.create_index, old.create_time));
    let variable = Variable { namespace, path, create_index, modify_index, create_time, modify_time, items };
    let answer = variable.with_items(true);
    call.world.variables.insert(key, variable);
    Ok(answer)
}

pub(super) fn delete(call: &mut Call) -> Answer {
    let key = key(call, "destroy")?;
    if let Some(conflict) = conflict(call, &key)? {
        return Ok(conflict);
    }
    call.write_own(Kind::Variables);
    call.world.variables.remove(&key);
    Ok(Reply { status: 204, ..Reply::empty() })
}
