//! The jobspecs of a Terraform plan, as `terraform show -json` prints it.

use std::collections::BTreeMap;
use std::path::Path;

use sandtable_scenario::Files;
use sandtable_scenario::steps::quote;
use serde::Deserialize;
use serde_json::Value;

use crate::read::read_text;

#[derive(Deserialize)]
struct Plan {
    /// Only a plan has them; the state does not.
    planned_values: Option<Value>,
    resource_changes: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
struct Resource {
    address: String,
    #[serde(rename = "type")]
    kind: String,
    change: Change,
}

#[derive(Deserialize)]
struct Change {
    before: Option<Job>,
    after: Option<Job>,
}

#[derive(Clone, Deserialize)]
struct Job {
    #[serde(default)]
    jobspec: Value,
    #[serde(default)]
    hcl2: Value,
}

/// The jobspecs before and after, each side with the steps that run them.
pub struct Sides {
    pub before: Files,
    pub after: Files,
    /// The resources whose new jobspec is known only once the plan is applied. They are left as they are.
    pub unknown: Vec<String>,
}

pub fn read(path: &Path) -> Result<Sides, String> {
    let text = read_text(path).map_err(|error| error.message)?;
    let refusal = |why: &dyn std::fmt::Display| {
        format!("{} is not the output of `terraform show -json PLAN`: {why}", path.display())
    };
    let plan: Plan = serde_json::from_str(&text).map_err(|error| refusal(&error))?;
    if plan.planned_values.is_none() && plan.resource_changes.is_none() {
        return Err(refusal(&"it has no resource_changes"));
    }
    let (mut before, mut after, mut unknown) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for Resource { address, change, .. } in
        plan.resource_changes.into_iter().flatten().filter(|it| it.kind == "nomad_job")
    {
        let is_unknown = change.after.as_ref().is_some_and(|job| !job.jobspec.is_string());
        if is_unknown {
            unknown.push(address.clone());
        }
        let new = if is_unknown { change.before.clone() } else { change.after };
        before.extend(change.before.map(|job| (address.clone(), job)));
        after.extend(new.map(|job| (address, job)));
    }
    if before.is_empty() && after.is_empty() && unknown.is_empty() {
        return Err(format!("the plan in {} has no nomad_job resource", path.display()));
    }
    Ok(Sides { before: side(&before), after: side(&after), unknown })
}

fn side(jobs: &BTreeMap<String, Job>) -> Files {
    let (mut files, mut steps) = (Files::default(), String::new());
    for (address, job) in jobs {
        let text = job.jobspec.as_str().unwrap_or_default();
        let name = format!("{}.nomad.hcl", address.replace(['/', '\\'], "_"));
        steps += "nomad job run -detach ";
        let variables = job.hcl2.pointer("/0/vars").and_then(Value::as_object).into_iter().flatten();
        // A value may have several lines, which a step cannot hold.
        let (plain, long): (Vec<_>, Vec<_>) = variables
            .filter_map(|(key, value)| Some((key, value.as_str()?)))
            .partition(|(_, value)| !value.contains('\n'));
        for (key, value) in plain {
            steps += &format!("-var {} ", quote(&format!("{key}={value}")));
        }
        if !long.is_empty() {
            let file = format!("{name}.vars.json");
            files.insert(
                &file,
                &Value::from_iter(long.into_iter().map(|(key, value)| (key.clone(), value))).to_string(),
            );
            steps += &format!("-var-file {} ", quote(&file));
        }
        if text.trim_start().starts_with('{') {
            steps += "-json ";
        }
        steps += &format!("{}\n", quote(&name));
        files.insert(&name, text);
    }
    files.insert("steps.txt", &(steps + "settle\n"));
    files
}
