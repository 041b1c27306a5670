//! Finding objects of any kind by the start of their id, or by a part of their name.

use std::collections::BTreeMap;

use sandtable_cluster::Refusal;
use serde_json::{Value, json};

use super::{READ_JOB, csi, job_reads, scaling, volumes};
use crate::acl::{Area, Level};
use crate::call::{Answer, Call, failed, reply};
use crate::request::denied;

const CONTEXTS: &str =
    "allocs jobs nodes node_pools evals deployment plugins volumes scaling_policy vars namespaces host_volumes";
const MOST_BY_PREFIX: usize = 20;
const MOST_FUZZY: usize = 100;

/// An object of some kind.
struct Entry {
    id: String,
    /// What a fuzzy search looks at. Empty if there is only the id.
    name: String,
    namespace: Option<String>,
}

/// Those of the wanted kinds that the caller may search. Asking for one other by name is refused.
fn contexts(call: &Call, wanted: &str) -> Result<Vec<&'static str>, Refusal> {
    let named: Vec<_> = CONTEXTS.split(' ').filter(|context| wanted == "all" || *context == wanted).collect();
    if named.is_empty() {
        let message = format!("context must be one of [{CONTEXTS}] or 'all' for all contexts; got {wanted:?}");
        return Err(Refusal::failed(message));
    }
    let rights = &call.caller.rights;
    let is_allowed = |context: &&str| match *context {
        "nodes" => rights.has(Area::Node, Level::Read),
        "plugins" => rights.has(Area::Plugin, Level::List),
        "node_pools" => call.state().node_pools().keys().any(|pool| rights.on_node_pool(pool, "read")),
        _ => rights.in_namespace(call.request.namespace(), capabilities(context)),
    };
    Some(named.into_iter().filter(is_allowed).collect::<Vec<_>>()).filter(|left| !left.is_empty()).ok_or_else(denied)
}

fn capabilities(context: &str) -> &'static [&'static str] {
    match context {
        "jobs" => job_reads::LIST,
        "volumes" => csi::LIST,
        "host_volumes" => volumes::READ,
        "scaling_policy" => &["list-scaling-policies", "read-job"],
        "vars" | "namespaces" => &[],
        _ => READ_JOB,
    }
}

/// What the caller may see of a kind. Kinds that are many are narrowed to those whose UUID starts with `prefix`.
fn entries(call: &Call, context: &str, prefix: &str) -> Vec<Entry> {
    let (state, rights) = (call.state(), &call.caller.rights);
    let entry = |id: &dyn ToString, name: &str, namespace: Option<&String>| Entry {
        id: id.to_string(),
        name: name.to_owned(),
        namespace: namespace.cloned(),
    };
    let of_job = |id: sandtable_model::Uuid, job, name: &str| entry(&id, name, Some(&state.job_entry(job).namespace));
    let global = |name: &String| entry(name, name, None);
    let mut entries: Vec<Entry> = match context {
        "jobs" => state.jobs().map(|(_, job)| entry(&job.id, &job.name, Some(&job.namespace))).collect(),
        "allocs" => state
            .find(state.allocs(), prefix)
            .iter()
            .map(|it| of_job(state.uuid(it.id), it.job_id, &it.name()))
            .collect(),
        "evals" => state.find(state.evals(), prefix).iter().map(|it| of_job(state.uuid(it.id), it.job, "")).collect(),
        "deployment" => state.deployments().iter().map(|it| of_job(state.uuid(it.id), it.job, "")).collect(),
        "nodes" => state.nodes().map(|it| entry(&it.node.id, &it.node.name, None)).collect(),
        "node_pools" => {
            state.node_pools().keys().filter(|name| rights.on_node_pool(name, "read")).map(global).collect()
        }
        "namespaces" => state.namespaces().keys().filter(|name| rights.in_namespace(name, &[])).map(global).collect(),
        "plugins" => csi::plugin_ids(state).into_iter().map(global).collect(),
        "volumes" => state.csi_volumes().keys().map(|(namespace, id)| entry(id, "", Some(namespace))).collect(),
        "host_volumes" => {
            state.host_volumes().iter().map(|it| entry(&it.spec.id, &it.spec.name, Some(&it.spec.namespace))).collect()
        }
        "scaling_policy" => scaling::all(state).map(|(id, (job, _))| entry(&id, "", Some(&job.namespace))).collect(),
        _ => {
            let keys = call
                .cluster()
                .variables()
                .keys()
                .filter(|(namespace, path)| rights.on_variable(namespace, path, "list"));
            keys.map(|(namespace, path)| entry(path, path, Some(namespace))).collect()
        }
    };
    let sees = call.sees(capabilities(context));
    entries.retain(|entry| entry.namespace.as_deref().is_none_or(&sees));
    entries.sort_by(|one, other| one.id.cmp(&other.id));
    entries
}

fn results(call: &Call, found: BTreeMap<&str, Vec<Value>>, most: usize) -> Answer {
    let truncations: BTreeMap<_, _> = found.iter().map(|(context, matches)| (context, matches.len() > most)).collect();
    let shown = found.iter().map(|(context, all)| (context, (!all.is_empty()).then(|| &all[..all.len().min(most)])));
    call.index.set(Some(call.state().index()));
    reply(
        &json!({ "Matches": shown.collect::<BTreeMap<_, _>>(), "Truncations": truncations, "Index": call.index.get() }),
    )
}

pub(super) fn by_prefix(call: &mut Call) -> Answer {
    let body = call.body()?;
    let prefix = body.fields().text("Prefix")?;
    let matches = |context| {
        let found = entries(call, context, prefix).into_iter().filter(|entry| entry.id.starts_with(prefix));
        (context, found.map(|entry| entry.id.into()).collect())
    };
    results(call, contexts(call, body.fields().text("Context")?)?.into_iter().map(matches).collect(), MOST_BY_PREFIX)
}

pub(super) fn fuzzy(call: &mut Call) -> Answer {
    let body = call.body()?;
    let (contexts, text) =
        (contexts(call, body.fields().text("Context")?)?, body.fields().text("Text")?.to_lowercase());
    if text.len() < 2 {
        return failed(format!("fuzzy search query must be at least 2 characters, got {}", text.len()));
    }
    let matched = |Entry { id, name, namespace }| {
        if name.to_lowercase().contains(&text) {
            Some(json!({ "ID": name, "Scope": namespace.into_iter().chain([id]).collect::<Vec<_>>() }))
        } else {
            (name.is_empty() && id.starts_with(&text)).then(|| json!({ "ID": id }))
        }
    };
    let matches = |context| (context, entries(call, context, "").into_iter().filter_map(matched).collect());
    let mut found: BTreeMap<&str, Vec<Value>> = contexts.iter().copied().map(matches).collect();
    let sees = call.sees(READ_JOB);
    for (_, job) in call.state().jobs().filter(|(_, job)| contexts.contains(&"jobs") && sees(&job.namespace)) {
        let mut offer = |kind, name: &str, within: &[&String]| {
            if name.to_lowercase().contains(&text) {
                let scope = [&[&job.namespace, &job.id], within].concat();
                found.entry(kind).or_default().push(json!({ "ID": name, "Scope": scope }));
            }
        };
        for group in &job.task_groups {
            offer("groups", &group.name, &[]);
            for service in &group.services {
                offer("services", &service.name, &[&group.name]);
            }
            for task in &group.tasks {
                offer("tasks", &task.name, &[&group.name]);
                for service in &task.services {
                    offer("services", &service.name, &[&group.name, &task.name]);
                }
                for (kind, key) in [("images", "image"), ("commands", "command")] {
                    offer(kind, task.config[key].as_str().unwrap_or_default(), &[&group.name, &task.name]);
                }
            }
        }
    }
    results(call, found, MOST_FUZZY)
}
