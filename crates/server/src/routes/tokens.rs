//! ACL tokens.

use std::sync::Arc;
use std::time::Instant;

use sandtable_cluster::Refusal;
use sandtable_model::{Dur, SimTime, Uuid};
use serde_json::{Value, json};

use super::acl::refuse_unless_empty;
use crate::acl::{Acl, Indexes, Lifetime, Token, random_uuid};
use crate::body::{Body, Fields};
use crate::call::{Answer, Call, bad_request, check_uuid, reply};
use crate::events::Subject;
use crate::last_indexes::Kind;
use crate::list::merged;
use crate::request::{Reply, denied};

/// Without its secret.
fn stub(acl: &Acl, token: &Token) -> Value {
    let roles = token.roles.iter().filter_map(|id| acl.roles.get(id));
    let roles: Vec<Value> = roles.map(|role| json!({ "ID": role.id, "Name": role.name })).collect();
    json!({
        "AccessorID": token.accessor,
        "Name": token.name,
        "Type": if token.is_management { "management" } else { "client" },
        "Global": token.is_global,
        "Policies": (!token.is_management).then_some(&token.policies),
        "Roles": Some(roles).filter(|roles| !roles.is_empty()),
        "CreateTime": token.created_at.to_rfc3339_millis(),
        "ExpirationTime": token.lifetime.map(|life| (token.created_at + life.length).to_rfc3339_millis()),
        "CreateIndex": token.indexes.create,
        "ModifyIndex": token.indexes.modify,
    })
}

fn show(call: &Call, token: &Token) -> Answer {
    let ttl = token.lifetime.map(|life| life.length.to_string()).unwrap_or_default();
    reply(&merged(stub(&call.world.acl, token), json!({ "SecretID": token.secret, "ExpirationTTL": ttl })))
}

fn announce(call: &mut Call, index: u64, cause: &'static str, token: &Token) {
    let view = merged(stub(&call.world.acl, token), json!({ "SecretID": "" }));
    call.world.events.push(index, cause, Subject::other("ACLToken", &token.accessor, view));
}

fn store(call: &mut Call, token: Token, old: Option<Indexes>) -> Answer {
    let index = call.write_own(Kind::Tokens);
    let token = Arc::new(Token { indexes: Indexes::after(old, index), ..token });
    announce(call, index, "ACLTokenUpserted", &token);
    call.world.acl.tokens.insert(token.secret.clone(), token.clone());
    show(call, &token)
}

fn fresh(call: &Call) -> Result<Token, Refusal> {
    Ok(Token { accessor: random_uuid()?, secret: random_uuid()?, created_at: call.cluster().now(), ..Token::default() })
}

pub(super) fn bootstrap(call: &mut Call) -> Answer {
    let body = Body::parse_or_empty(&call.request.body)?;
    let (secret, mut token) = (body.fields().text("BootstrapSecret")?, fresh(call)?.of_bootstrap());
    call.write().bootstrap_acls(secret)?;
    call.world.acl.is_bootstrapped = true;
    if !secret.is_empty() {
        secret.clone_into(&mut token.secret);
    }
    store(call, token, None)
}

pub(super) fn list(call: &mut Call) -> Answer {
    call.at_last(Kind::Tokens)?;
    let (acl, prefix, only_global) = (&call.world.acl, call.request.text("prefix"), call.request.flag("global")?);
    let shown =
        acl.tokens.values().filter(|token| token.accessor.starts_with(prefix) && (token.is_global || !only_global));
    let keyed = shown.filter_map(|token| Some(((token.indexes.create, Uuid::parse(&token.accessor)?), &**token)));
    call.list(keyed, |token| stub(acl, token))
}

pub(super) fn own(call: &mut Call) -> Answer {
    let stand_in = |accessor: &str, name: &str, policies| Token {
        accessor: accessor.into(),
        name: name.into(),
        policies,
        ..Token::default()
    };
    let token = match &call.caller.token {
        Some(token) => (**token).clone(),
        None if call.world.acl.is_enabled => stand_in("anonymous", "Anonymous Token", vec!["anonymous".to_owned()]),
        None => stand_in("acls-disabled", "ACLs disabled token", Vec::new()),
    };
    call.at(token.indexes.modify)?;
    show(call, &token)
}

pub(super) fn read(call: &mut Call) -> Answer {
    let is_own = call.caller.token.as_ref().is_some_and(|token| token.accessor == call.name);
    if !is_own && !call.caller.rights.is_management() {
        return Err(denied().into());
    }
    check_uuid("acl token", call.name)?;
    let found = call.world.acl.token(call.name).map(|token| (token, token.indexes.modify));
    show(call, call.found(found, Kind::Tokens, "ACL token not found")?)
}

pub(super) fn delete(call: &mut Call) -> Answer {
    let Some(token) = call.world.acl.token(call.name).cloned() else {
        return bad_request(format!("Cannot delete nonexistent tokens: {}", call.name));
    };
    let index = call.write_own(Kind::Tokens);
    announce(call, index, "ACLTokenDeleted", &token);
    call.world.acl.tokens.remove(&token.secret);
    Ok(Reply::empty())
}

/// The ids of the roles that are linked by id or by name.
fn roles(acl: &Acl, fields: Fields) -> Result<Vec<String>, Refusal> {
    let mut ids = Vec::new();
    for link in fields.objects("Roles")? {
        let (id, name) = (link.text("ID")?, link.text("Name")?);
        let (role, word) = if id.is_empty() { (acl.role_named(name), name) } else { (acl.roles.get(id), id) };
        let role = role.ok_or_else(|| Refusal::bad_request(format!("cannot find role {word}")))?;
        ids.extend(Some(role.id.clone()).filter(|id| !ids.contains(id)));
    }
    Ok(ids)
}

/// From `ExpirationTTL`, as text or nanoseconds, or else from `ExpirationTime`.
fn life_length(fields: Fields, created_at: SimTime) -> Result<Option<Dur>, Refusal> {
    let ttl = match fields.raw("ExpirationTTL") {
        Some(Value::String(text)) if text.is_empty() => Dur::ZERO,
        Some(Value::String(text)) => text.parse().map_err(|error| Refusal::bad_request(format!("{error}")))?,
        _ => Dur(fields.get("ExpirationTTL")?),
    };
    match fields.text("ExpirationTime")? {
        _ if ttl != Dur::ZERO => Ok(Some(ttl)),
        "" | "0001-01-01T00:00:00Z" => Ok(None),
        text => match SimTime::from_rfc3339(text) {
            Some(end) => Ok(Some(end - created_at)),
            None => Err(Refusal::bad_request(format!("parsing time {text:?}: not in RFC 3339"))),
        },
    }
}

pub(super) fn put(call: &mut Call) -> Answer {
    let (body, acl) = (call.body()?, &call.world.acl);
    let fields = body.fields();
    let (accessor, kind) = (fields.text("AccessorID")?, fields.text("Type")?);
    let old = acl.token(accessor).cloned();
    if !["", accessor].contains(&call.name) {
        return bad_request("ACL token accessor does not match request path");
    } else if !accessor.is_empty() && old.is_none() {
        return bad_request(format!("cannot find token {accessor}"));
    }
    let mut token = Token {
        name: fields.get("Name")?,
        is_management: kind == "management",
        is_global: fields.get("Global")?,
        policies: fields.get("Policies")?,
        roles: roles(acl, fields)?,
        ..old.as_deref().cloned().map_or_else(|| fresh(call), Ok)?
    };
    let (length, has_links) = (life_length(fields, token.created_at)?, token.policies.len() + token.roles.len() > 0);
    let (shortest, longest) = (acl.shortest_life, acl.longest_life);
    let is_other = |length: Dur| token.lifetime.is_none_or(|life| (life.length - length).0.abs() >= Dur::secs(1).0);
    let of_type = match (kind, has_links) {
        ("client", false) => Some("client token missing policies or roles"),
        ("management", true) => Some("management token cannot be associated with policies or roles"),
        ("client" | "management", _) => None,
        _ => Some("token type must be client or management"),
    };
    let of_life = match (&old, length) {
        (Some(old), _) if old.is_global != token.is_global => Some("cannot toggle global mode".to_owned()),
        (Some(_), length) => length.is_some_and(is_other).then(|| "cannot update expiration TTL".to_owned()),
        (None, Some(length)) if length < shortest => {
            Some(format!("expiration time cannot be less than {shortest} in the future (was {length})"))
        }
        (None, Some(length)) if length > longest => {
            Some(format!("expiration time cannot be more than {longest} in the future (was {length})"))
        }
        (None, _) => None,
    };
    let of_name = (token.name.len() > 256).then_some("token name too long");
    let errors: Vec<String> = of_name.into_iter().chain(of_type).map(str::to_owned).chain(of_life).collect();
    refuse_unless_empty("token", &errors)?;
    if old.is_none() {
        token.lifetime = length.map(|length| Lifetime { length, began_on_wall: Instant::now() });
    }
    store(call, token, old.map(|old| old.indexes))
}
