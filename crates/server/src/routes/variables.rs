//! Nomad's variables. The cluster keeps them, and its templates read them.

use sandtable_cluster::{Refusal, Variable};
use sandtable_model::job::Meta;
use serde_json::json;

use crate::call::{Answer, Call};
use crate::last_indexes::Kind;
use crate::list::merged;
use crate::request::{Reply, denied, refusal};

fn with_items(variable: &Variable, are_shown: bool) -> Reply {
    Reply::json(&merged(variable, json!({ "Items": are_shown.then_some(&variable.items) })))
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
    let current = call.cluster().variables().get(key).unwrap_or(&absent);
    let differs = call.request.number::<u64>("cas")?.is_some_and(|expected| expected != current.modify_index);
    let may_read = call.caller.rights.on_variable(&key.0, &key.1, "read");
    Ok(differs.then(|| Reply { status: 409, ..with_items(current, may_read) }))
}

pub(super) fn list(call: &mut Call) -> Answer {
    call.at_last(Kind::Variables)?;
    let shown = call.cluster().variables().iter().filter(|((namespace, path), _)| {
        ["*", namespace].contains(&call.request.namespace())
            && path.starts_with(call.request.text("prefix"))
            && call.caller.rights.on_variable(namespace, path, "list")
    });
    call.list(shown.map(|(key, variable)| (key.clone(), variable)), |variable| variable)
}

pub(super) fn read(call: &mut Call) -> Answer {
    let found = call.cluster().variables().get(&key(call, "read")?).map(|variable| (variable, variable.modify_index));
    Ok(with_items(call.found(found, Kind::Variables, "variable not found")?, true))
}

pub(super) fn put(call: &mut Call) -> Answer {
    let (key, items) = (key(call, "write")?, call.body()?.fields().get::<Meta>("Items")?);
    if let Some(conflict) = conflict(call, &key)? {
        return Ok(conflict);
    }
    let variable = call.write().put_variable(&key.0, &key.1, items)?;
    call.world.last_indexes.note(Kind::Variables, variable.modify_index);
    Ok(with_items(&variable, true))
}

pub(super) fn delete(call: &mut Call) -> Answer {
    let key = key(call, "destroy")?;
    if let Some(conflict) = conflict(call, &key)? {
        return Ok(conflict);
    }
    call.write_own(Kind::Variables);
    call.write().delete_variable(&key.0, &key.1);
    Ok(Reply { status: 204, ..Reply::empty() })
}
