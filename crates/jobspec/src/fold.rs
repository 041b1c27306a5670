//! What Nomad's CLI does to a block once it is read: labels, shorthands, early defaults and handing down to tasks.

use sandtable_model::written::{Field, Record};
use sandtable_model::{Quirk, Release};
use sandtable_syntax::hcl::{Evaluator, Value};
use sandtable_syntax::{Message, Span};
use serde_json::{Map, Value as Json, json};

use crate::source_map::{Content, Node};
use crate::values;

type Object = Map<String, Json>;

/// The error is a message about the block.
pub(crate) fn finish(
    record: &Record,
    label: Option<&str>,
    object: &mut Object,
    evaluator: &mut Evaluator,
    span: Span,
) -> Result<(), Message> {
    object.retain(|_, value| !value.is_null());
    if let (Some(field), Some(label)) = (record.label(), label) {
        object.insert(field.key.to_owned(), label.into());
    }
    match record.name {
        "Job" => return job(object, label.unwrap_or_default(), evaluator, span),
        "Scaling" => return Ok(scaling(object, label)?),
        "Task" => default_identity(object),
        "Network" => ports(object),
        "Constraint" => constraint(object),
        "Affinity" => {
            shorthands(object, &["version", "semver", "regexp", "set_contains_any", "set_contains_all", "set_contains"])
        }
        "Periodic" if object.contains_key("Spec") || object.contains_key("Specs") => {
            _ = object.insert("SpecType".to_owned(), "cron".into())
        }
        "ChangeScript" => _ = object.entry("Args").or_insert(json!([])),
        _ => {}
    }
    for field in record.fields.iter().filter(|field| field.defaults_early) {
        let default = values::convert(&Value::from(field.default.unwrap_or_default()), field.shape)?;
        object.entry(field.key).or_insert(default);
    }
    Ok(())
}

/// What to write instead, for an attribute that Nomad accepts and does not act on.
pub(crate) fn ignored(record: &Record, field: &Field, release: Release) -> Option<&'static str> {
    let is_dropped = release.has(Quirk::OldDisconnectFields);
    match (record.name, field.name) {
        ("Constraint", "set_contains_all" | "set_contains_any" | "is_set" | "is_not_set") => {
            Some("write it as the operator")
        }
        ("Group", "max_client_disconnect") if is_dropped => Some("write disconnect { lost_after = ... }"),
        ("Group", "stop_after_client_disconnect") if is_dropped => {
            Some("write disconnect { stop_on_client_after = ... }")
        }
        ("Group", "prevent_reschedule_on_lost") if is_dropped => Some("write disconnect { replace = false }"),
        ("Resources", "disk") => Some("disk is reserved by the group's ephemeral_disk { size = ... }"),
        _ => None,
    }
}

fn take_list(object: &mut Object, key: &str) -> Vec<Json> {
    if let Some(Json::Array(items)) = object.remove(key) { items } else { Vec::new() }
}

fn put_list(object: &mut Object, key: &str, items: Vec<Json>) {
    if !items.is_empty() {
        object.insert(key.to_owned(), items.into());
    }
}

fn job(object: &mut Object, label: &str, evaluator: &mut Evaluator, span: Span) -> Result<(), Message> {
    for key in ["ID", "Name"] {
        object.entry(key).or_insert(label.into());
    }
    let lone = take_list(object, "task").into_iter().map(|task| json!({ "Name": task["Name"], "Tasks": [task] }));
    let mut groups: Vec<Json> = lone.chain(take_list(object, "TaskGroups")).collect();
    let (job_vault, job_secrets) = (object.remove("vault"), take_list(object, "secret"));
    let size = |json: &Json| json.to_string().len() as u64 / 64;
    let job_size: u64 = job_vault.iter().chain(&job_secrets).map(size).sum();
    for group in groups.iter_mut().filter_map(Json::as_object_mut) {
        let (group_vault, group_secrets) = (group.remove("vault"), take_list(group, "secret"));
        let copied = job_size + group_vault.iter().chain(&group_secrets).map(size).sum::<u64>();
        for task in
            group.get_mut("Tasks").and_then(Json::as_array_mut).into_iter().flatten().filter_map(Json::as_object_mut)
        {
            evaluator.produce(copied, span).map_err(|error| Message { text: error.message, cause: error.cause })?;
            if let Some(vault) = group_vault.as_ref().or(job_vault.as_ref()) {
                task.entry("Vault").or_insert_with(|| vault.clone());
            }
            let own = take_list(task, "Secrets");
            // Where both have secrets, Nomad gives the task its own twice, and then refuses the job.
            let inherited = if own.is_empty() || group_secrets.is_empty() { &group_secrets } else { &own };
            put_list(task, "Secrets", [&own[..], inherited, &job_secrets].concat());
        }
    }
    put_list(object, "TaskGroups", groups);
    Ok(())
}

/// Gives each task that stands directly in the job the group that `job` gave it.
pub(crate) fn group_lone_tasks(job: &mut Node) {
    let Content::Body(_, children) = &mut job.content else { return };
    for node in children.nodes.iter_mut().filter(|node| node.name == "task") {
        *node = Node { name: "group", content: Content::Body(node.header, vec![node.clone()].into()), ..node.clone() };
    }
}

fn scaling(object: &mut Object, label: Option<&str>) -> Result<(), String> {
    let written = object.get("Type").and_then(Json::as_str).filter(|kind| !kind.is_empty());
    let kind = match (label, written) {
        (None, _) if !object.contains_key("Max") => {
            return Err(
                "Missing required argument; The argument \"max\" is required, but no definition was found.".to_owned()
            );
        }
        (None, None | Some("horizontal")) => "horizontal",
        (None, Some(other)) => {
            return Err(format!("Invalid group scaling type; task group scaling policy had invalid type: \"{other}\""));
        }

        (Some(label), _) if label.eq_ignore_ascii_case("cpu") => "vertical_cpu",
        (Some(label), _) if label.eq_ignore_ascii_case("mem") => "vertical_mem",
        (Some(label), _) => {
            return Err(format!(
                "Invalid scaling policy name; scaling policy name must be \"cpu\" or \"mem\" but found \"{label}\""
            ));
        }
    };
    if let Some(other) = written.filter(|written| *written != kind) {
        return Err(format!(
            "Invalid scaling policy type; Invalid policy type, expected \"{other}\" but found \"{kind}\""
        ));
    }
    object.insert("Type".to_owned(), kind.into());
    Ok(())
}

fn default_identity(task: &mut Object) {
    let Some(Json::Array(identities)) = task.get_mut("Identities") else { return };
    if let Some(index) =
        identities.iter().position(|identity| matches!(identity["Name"].as_str(), None | Some("" | "default")))
    {
        let identity = identities.remove(index);
        task.insert("Identity".to_owned(), identity);
    }
}

fn ports(network: &mut Object) {
    let ports = take_list(network, "DynamicPorts");
    if !ports.is_empty() {
        let (reserved, dynamic) = ports.into_iter().partition(|port| port["Value"].as_i64() > Some(0));
        network.remove("ReservedPorts");
        put_list(network, "ReservedPorts", reserved);
        put_list(network, "DynamicPorts", dynamic);
    }
}

/// Each of `operators` that is written as an attribute sets the operator and the value. The last wins.
fn shorthands(object: &mut Object, operators: &[&str]) {
    for operator in operators {
        if let Some(value) = object.remove(*operator).filter(|value| value != "") {
            object.extend([("Operand".to_owned(), (*operator).into()), ("RTarget".to_owned(), value)]);
        }
    }
    object.retain(|key, value| key != "Operand" || value != "");
}

fn constraint(object: &mut Object) {
    shorthands(object, &["version", "semver", "regexp", "set_contains"]);
    if let Some(truth) = object.remove("distinct_hosts") {
        object.extend([
            ("Operand".to_owned(), "distinct_hosts".into()),
            ("RTarget".to_owned(), truth.to_string().into()),
        ]);
    }
    if let Some(attribute) = object.remove("distinct_property").filter(|attribute| attribute != "") {
        object.extend([("Operand".to_owned(), "distinct_property".into()), ("LTarget".to_owned(), attribute)]);
    }
}
