//! The difference between two versions of a job, in the shape of Nomad's `Diff`.
//!
//! It is worked out from the jobs' API JSON, so a field that is added to a job is compared without more ado.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::eval::Annotations;
use crate::job::{Job, or_null};
use crate::words::words;

words! {
    DiffType { None = "None", Added = "Added", Deleted = "Deleted", Edited = "Edited" }
}

/// A job, a group, a task or a block.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Diff {
    #[serde(rename = "Type")]
    pub kind: DiffType,
    pub name: String,
    /// For a job.
    #[serde(rename = "ID", skip_serializing_if = "String::is_empty")]
    pub id: String,
    pub fields: Vec<FieldDiff>,
    pub objects: Vec<Diff>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub task_groups: Vec<Diff>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Diff>,
    /// For a group in a plan: how many allocations get each kind of update.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub updates: BTreeMap<&'static str, u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub annotations: Vec<&'static str>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct FieldDiff {
    #[serde(rename = "Type")]
    pub kind: DiffType,
    pub name: String,
    pub old: String,
    pub new: String,
    #[serde(serialize_with = "or_null")]
    pub annotations: Vec<&'static str>,
}

/// Keys that are no part of the specification, or that are compared apart.
const SKIPPED: &str = "ID Status StatusDescription Version Stable SubmitTime CreateIndex ModifyIndex JobModifyIndex \
    NomadTokenID VersionTag Update TaskGroups";
/// Maps whose entries are fields of the block that holds them.
const FLAT_MAPS: [&str; 7] =
    ["Meta", "Env", "CanaryMeta", "TaggedAddresses", "GetterOptions", "GetterHeaders", "Target"];
/// What may change in a task without its being replaced.
const IN_PLACE_OBJECTS: [&str; 5] = ["Service", "Constraint", "Affinity", "Spread", "LogConfig"];

/// With `annotations`, it also says what each change forces.
pub fn diff(old: Option<&Job>, new: &Job, annotations: Option<&Annotations>) -> Diff {
    let json = |job: &Job| serde_json::to_value(job).unwrap_or_default();
    let (old_json, new_json) = (old.map(json).unwrap_or_default(), json(new));
    let mut job = compare("", &old_json, &new_json, &|key| SKIPPED.split_whitespace().any(|skipped| skipped == key));
    job.id.clone_from(&new.id);
    for (name, old, new) in pair_by_name(&old_json["TaskGroups"], &new_json["TaskGroups"]) {
        let mut group = compare(name, old, new, &|key| key == "Name" || key == "Tasks");
        let tasks = pair_by_name(&old["Tasks"], &new["Tasks"]).into_iter();
        group.tasks = tasks.map(|(name, old, new)| compare(name, old, new, &|key| key == "Name")).collect();
        if group.kind == DiffType::None && group.tasks.iter().any(|task| task.kind != DiffType::None) {
            group.kind = DiffType::Edited;
        }
        if job.kind == DiffType::None && group.kind != DiffType::None {
            job.kind = DiffType::Edited;
        }
        if let Some(annotations) = annotations {
            annotate(&mut group, annotations);
        }
        job.task_groups.push(group);
    }
    job
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn pair_by_name<'a>(old: &'a Value, new: &'a Value) -> Vec<(&'a str, &'a Value, &'a Value)> {
    let mut pairs: BTreeMap<&str, [&Value; 2]> = BTreeMap::new();
    for (side, list) in [old, new].into_iter().enumerate() {
        for item in items(list).iter() {
            pairs.entry(item["Name"].as_str().unwrap_or("")).or_insert([&Value::Null; 2])[side] = item;
        }
    }
    pairs.into_iter().map(|(name, [old, new])| (name, old, new)).collect()
}

fn kind_of(had: bool, has: bool, differs: bool) -> DiffType {
    match (had, has) {
        (false, true) => DiffType::Added,
        (true, false) => DiffType::Deleted,
        _ if differs => DiffType::Edited,
        _ => DiffType::None,
    }
}

/// Compares two objects. Unchanged fields are kept as context only inside blocks, which is where `is_skipped` skips nothing.
fn compare(name: &str, old: &Value, new: &Value, is_skipped: &dyn Fn(&str) -> bool) -> Diff {
    let keys: BTreeSet<&String> =
        [old, new].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys()).collect();
    let (mut sides, mut objects) = ([BTreeMap::new(), BTreeMap::new()], Vec::new());
    for key in keys.into_iter().filter(|key| !is_skipped(key)) {
        let values = [&old[key], &new[key]];
        if name == "Config"
            || FLAT_MAPS.contains(&key.as_str())
            || !values.iter().any(|value| value.is_object() || value.is_array())
        {
            for (side, value) in sides.iter_mut().zip(values) {
                flatten(key, value, side);
            }
        } else if values[0] != values[1] {
            objects.extend(compare_blocks(key, values[0], values[1]));
        }
    }
    let is_block = !is_skipped("Name") && !is_skipped("ID");
    let fields: Vec<FieldDiff> =
        compare_fields(&sides).filter(|field| is_block || field.kind != DiffType::None).collect();
    let differs = !objects.is_empty() || fields.iter().any(|field| field.kind != DiffType::None);
    let (id, task_groups, tasks, updates, annotations) = Default::default();
    Diff {
        kind: kind_of(!old.is_null(), !new.is_null(), differs),
        name: name.to_owned(),
        id,
        fields,
        objects,
        task_groups,
        tasks,
        updates,
        annotations,
    }
}

fn flatten(path: &str, value: &Value, fields: &mut BTreeMap<String, String>) {
    match value {
        Value::Null => {}
        Value::Object(entries) => {
            for (key, value) in entries.iter() {
                flatten(&format!("{path}[{key}]"), value, fields);
            }
        }
        Value::Array(items) => {
            for (n, value) in items.iter().enumerate() {
                flatten(&format!("{path}[{n}]"), value, fields);
            }
        }
        Value::String(text) => drop(fields.insert(path.to_owned(), text.clone())),
        other => drop(fields.insert(path.to_owned(), other.to_string())),
    }
}

fn compare_fields([old, new]: &[BTreeMap<String, String>; 2]) -> impl Iterator<Item = FieldDiff> {
    old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().map(move |name| {
        let [old, new] = [old, new].map(|side| side.get(name).cloned().unwrap_or_default());
        FieldDiff {
            kind: kind_of(!old.is_empty(), !new.is_empty(), old != new),
            name: name.clone(),
            old,
            new,
            annotations: Vec::new(),
        }
    })
}

/// The blocks under one key, which differ.
fn compare_blocks(key: &str, old: &Value, new: &Value) -> Vec<Diff> {
    let name = block_name(key);
    let block = |old: &Value, new: &Value| compare(name, old, new, &|_| false);
    let as_list = |value: &Value| match value {
        Value::Object(volumes) if key == "Volumes" => volumes.values().cloned().collect(),
        other => items(other).to_vec(),
    };
    if key != "Volumes" && (old.is_object() || new.is_object()) {
        return vec![block(old, new)];
    }
    let (mut old, mut new) = (as_list(old), as_list(new));
    if !old.iter().chain(&new).any(Value::is_object) {
        return vec![compare_words(key, &old, &new)];
    }
    let before = old.clone();
    old.retain(|item| !new.contains(item));
    new.retain(|item| !before.contains(item));
    // Blocks with a name or a destination are edited. Others are deleted and added.
    let identity =
        |item: &Value| ["Name", "DestPath", "RelativeDest"].into_iter().find_map(|key| item.get(key).cloned());
    let mut blocks = Vec::new();
    for item in &old {
        let position = new.iter().position(|other| identity(item).is_some() && identity(other) == identity(item));
        blocks.push(block(item, &position.map(|position| new.remove(position)).unwrap_or_default()));
    }
    blocks.extend(new.iter().map(|item| block(&Value::Null, item)));
    blocks
}

fn block_name(key: &str) -> &str {
    match key {
        "Affinities" => "Affinity",
        "Identities" => "Identity",
        "ScalingPolicies" => "Scaling",
        "ReservedPorts" => "Static Port",
        "DynamicPorts" => "Dynamic Port",
        "Resources" | "Weights" | "DNS" | "TLS" => key,
        _ => key.strip_suffix('s').unwrap_or(key),
    }
}

/// A list of strings, as a block with a field for each.
fn compare_words(key: &str, old: &[Value], new: &[Value]) -> Diff {
    let side = |items: &[Value]| {
        items.iter().filter_map(Value::as_str).map(|word| (word.to_owned(), word.to_owned())).collect()
    };
    let fields =
        compare_fields(&[side(old), side(new)]).map(|field| FieldDiff { name: key.to_owned(), ..field }).collect();
    Diff {
        kind: kind_of(!old.is_empty(), !new.is_empty(), true),
        fields,
        ..compare(key, &Value::Null, &Value::Null, &|_| false)
    }
}

fn annotate(group: &mut Diff, annotations: &Annotations) {
    let counts = annotations.updates.get(&group.name).copied().unwrap_or_default();
    let updates = [
        ("create", counts.place),
        ("destroy", counts.stop),
        ("migrate", counts.migrate),
        ("ignore", counts.ignore),
        ("in-place update", counts.in_place_update),
        ("create/destroy update", counts.destructive_update),
        ("canary", counts.canary),
    ];
    group.updates = updates.into_iter().filter(|&(_, count)| count > 0).collect();
    for count in group.fields.iter_mut().filter(|field| field.name == "Count") {
        let grows = count.old.parse::<u64>().unwrap_or(0) < count.new.parse().unwrap_or(0);
        count.annotations.push(if grows { "forces create" } else { "forces destroy" });
    }
    for task in &mut group.tasks {
        let disables_logs =
            |block: &Diff| block.fields.iter().any(|field| field.name == "Disabled" && field.kind != DiffType::None);
        let is_in_place = task.fields.iter().all(|field| field.name == "KillTimeout")
            && task
                .objects
                .iter()
                .all(|block| IN_PLACE_OBJECTS.contains(&block.name.as_str()) && !disables_logs(block));
        task.annotations.extend(match (group.kind, task.kind) {
            (_, DiffType::None) => None,
            (DiffType::Added, _) => Some("forces create"),
            (DiffType::Deleted, _) => Some("forces destroy"),
            _ if is_in_place => Some("forces in-place update"),
            _ => Some("forces create/destroy update"),
        });
    }
}
