//! ACL policies and roles. A client token sees those that it has.

use sandtable_cluster::Refusal;
use sandtable_cluster::acl::name_errors;
use serde_json::{Value, json};

use crate::acl::{Indexes, Policy, Role, random_uuid};
use crate::call::{Answer, Call, bad_request, failed, reply};
use crate::events::Subject;
use crate::last_indexes::Kind;
use crate::list::merged;
use crate::request::{Reply, denied, error_list};

pub(super) fn refuse_unless_empty(noun: &str, errors: &[String]) -> Result<(), Refusal> {
    if errors.is_empty() {
        return Ok(());
    }
    Err(Refusal::bad_request(format!("{noun} 0 invalid: {}", error_list(errors))))
}

fn policy_stub(policy: &Policy) -> Value {
    json!({
        "Name": policy.name,
        "Description": policy.description,
        "JobACL": policy.job_acl,
        "CreateIndex": policy.indexes.create,
        "ModifyIndex": policy.indexes.modify,
    })
}

fn policy_view(policy: &Policy) -> Value {
    merged(policy_stub(policy), json!({ "Rules": policy.text }))
}

fn sees_policy(call: &Call, name: &str) -> bool {
    call.caller.rights.is_management()
        || call.world.acl.policies_of(call.caller.token.as_deref(), call.cluster()).any(|it| it.name == name)
}

pub(super) fn policies(call: &mut Call) -> Answer {
    call.at_last(Kind::Policies)?;
    let is_shown = |name: &String| name.starts_with(call.request.text("prefix")) && sees_policy(call, name);
    let shown = call.cluster().access().policies.values().filter(|policy| is_shown(&policy.name));
    call.list(shown.map(|policy| (policy.name.clone(), policy)), policy_stub)
}

pub(super) fn own_policies(call: &mut Call) -> Answer {
    let token = call.caller.token.as_deref().ok_or_else(denied)?;
    call.at_last(Kind::Policies)?;
    call.list(
        call.world.acl.policies_of(Some(token), call.cluster()).map(|policy| (policy.name.clone(), policy)),
        policy_stub,
    )
}

pub(super) fn policy(call: &mut Call) -> Answer {
    if !sees_policy(call, call.name) {
        return Err(denied().into());
    }
    let found = call.cluster().access().policies.get(call.name).map(|policy| (policy, policy.indexes.modify));
    reply(&policy_view(call.found(found, Kind::Policies, "ACL policy not found")?))
}

pub(super) fn put_policy(call: &mut Call) -> Answer {
    let body = call.body()?;
    let fields = body.fields();
    let (name, description) = (super::settings::name(call, fields, "ACL policy")?, fields.text("Description")?);
    let (text, job_acl) = (fields.get::<String>("Rules")?, fields.get("JobACL")?);
    let policy = call.write().put_policy(&name, description, &text, job_acl)?;
    let index = policy.indexes.modify;
    call.world.last_indexes.note(Kind::Policies, index);
    call.world.events.push(index, "ACLPolicyUpserted", Subject::other("ACLPolicy", &name, policy_view(&policy)));
    Ok(Reply::empty())
}

pub(super) fn delete_policy(call: &mut Call) -> Answer {
    let index = call.write_own(Kind::Policies);
    if let Some(policy) = call.world.cluster_mut().delete_policy(call.name) {
        call.world.events.push(index, "ACLPolicyDeleted", Subject::other("ACLPolicy", call.name, policy_view(&policy)));
    }
    Ok(Reply::empty())
}

fn role_view(role: &Role) -> Value {
    json!({
        "ID": role.id,
        "Name": role.name,
        "Description": role.description,
        "Policies": role.policies.iter().map(|name| json!({ "Name": name })).collect::<Vec<_>>(),
        "CreateIndex": role.indexes.create,
        "ModifyIndex": role.indexes.modify,
    })
}

fn sees_role(call: &Call, role: Option<&Role>) -> bool {
    let token = call.caller.token.as_ref();
    call.caller.rights.is_management() || token.zip(role).is_some_and(|(token, role)| token.roles.contains(&role.id))
}

pub(super) fn roles(call: &mut Call) -> Answer {
    call.at_last(Kind::Roles)?;
    let is_shown = |role: &&Role| role.id.starts_with(call.request.text("prefix")) && sees_role(call, Some(role));
    call.list(call.world.acl.roles.values().filter(is_shown).map(|role| (role.id.clone(), role)), role_view)
}

fn show_role(call: &Call, role: Option<&Role>) -> Answer {
    if !sees_role(call, role) {
        return Err(denied().into());
    }
    reply(&role_view(call.found(role.map(|role| (role, role.indexes.modify)), Kind::Roles, "ACL role not found")?))
}

pub(super) fn role(call: &mut Call) -> Answer {
    show_role(call, call.world.acl.roles.get(call.name))
}

pub(super) fn role_by_name(call: &mut Call) -> Answer {
    show_role(call, call.world.acl.role_named(call.name))
}

pub(super) fn put_role(call: &mut Call) -> Answer {
    let (body, acl) = (call.body()?, &call.world.acl);
    let fields = body.fields();
    let (id, name, description): (&str, String, String) =
        (fields.get("ID")?, fields.get("Name")?, fields.get("Description")?);
    let mut policies: Vec<String> =
        fields.objects("Policies")?.into_iter().map(|link| link.get("Name")).collect::<Result<_, _>>()?;
    policies.dedup();
    let mut errors = name_errors(&name, &description);
    errors.extend(policies.is_empty().then(|| "at least one policy should be specified".to_owned()));
    refuse_unless_empty("role", &errors)?;
    let old = acl.roles.get(id).map(|old| old.indexes);
    if !["", id].contains(&call.name) {
        return bad_request("ACL role ID does not match request path");
    } else if !id.is_empty() && old.is_none() {
        return bad_request(format!("cannot find role {id}"));
    } else if acl.role_named(&name).is_some_and(|other| other.id != id) {
        return bad_request(format!("role with name {name} already exists"));
    } else if let Some(absent) = policies.iter().find(|policy| !call.cluster().access().policies.contains_key(*policy))
    {
        return bad_request(format!("cannot find policy {absent}"));
    }
    let id = if id.is_empty() { random_uuid()? } else { id.to_owned() };
    let index = call.write_own(Kind::Roles);
    let role = Role { id: id.clone(), name, description, policies, indexes: Indexes::after(old, index) };
    let view = role_view(&role);
    call.world.events.push(index, "ACLRoleUpserted", Subject::other("ACLRole", &id, view.clone()));
    call.world.acl.roles.insert(id, role);
    reply(&view)
}

pub(super) fn delete_role(call: &mut Call) -> Answer {
    let Some(role) = call.world.acl.roles.remove(call.name) else { return failed("ACL role not found") };
    let index = call.write_own(Kind::Roles);
    call.world.events.push(index, "ACLRoleDeleted", Subject::other("ACLRole", call.name, role_view(&role)));
    Ok(Reply::empty())
}
