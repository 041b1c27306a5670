//! Edits that might cure a problem, likeliest first. An idea may be wrong: each is tried before it is offered.

mod equipment;
pub mod health;
mod matching;
mod missing;
pub mod placement;
mod refusal;
mod remedies;
mod sizes;
mod start;
mod template;

use sandtable_fingerprint::AgentConfig;
use sandtable_model::state::NodeEntry;
use sandtable_model::written::Path;
use sandtable_model::{Quirk, Release};
use sandtable_scenario::layout::Machine;
use sandtable_syntax::hcl::quote;

use crate::edit::{Change, Edit, Idea, MachineChange, TradeOff};
use crate::site::Site;

pub(crate) use health::{for_failed_task, for_healthy_deadline, for_stalled_deployment};
pub(crate) use matching::{Wish, near_miss};
pub(crate) use missing::for_missing_machines;
pub(crate) use placement::{for_empty_cluster, for_placement, for_veto};
pub(crate) use refusal::for_refusal;
pub(crate) use remedies::{
    for_default_network, for_drained_work, for_failed_deployment, for_job_meta, for_replacement, for_stagger,
    for_undone_scaling, for_unevaluated, for_unknown,
};
pub(crate) use start::for_start;
pub(crate) use template::{for_template, for_template_error};

/// `None` if an edit cannot be made, as for a job that was imported rather than read from a file.
fn idea(
    title: impl Into<String>,
    gives_up: impl Into<TradeOff>,
    edits: impl IntoIterator<Item = Option<Edit>>,
) -> Option<Idea> {
    let edits = edits.into_iter().collect::<Option<Vec<Edit>>>().filter(|edits| !edits.is_empty())?;
    Some(Idea { title: title.into(), gives_up: gives_up.into(), edits, is_fallback: false })
}

/// Makes these one idea in several forms, of which the first that works is kept.
fn alternatives(ideas: impl IntoIterator<Item = Option<Idea>>) -> Vec<Idea> {
    ideas.into_iter().flatten().enumerate().map(|(index, idea)| Idea { is_fallback: index > 0, ..idea }).collect()
}

fn set(site: Site, path: Path, value: impl ToString) -> Option<Edit> {
    site.edit(path, Change::Set(value.to_string()))
}

/// The real name of a block's only node, or else the block's.
fn name_of<'a>(machine: &'a Machine, entry: &'a NodeEntry) -> &'a str {
    if machine.count.is_some() { &machine.name } else { &entry.node.name }
}

fn on_machine(machine: &Machine, change: MachineChange) -> Edit {
    Edit::Machine { name: machine.name.clone(), change }
}

pub(crate) fn for_outage(site: Site) -> Vec<Idea> {
    if site.group.count != 1 || site.job.kind.is_per_node() {
        return Vec::new();
    }
    let edits = [set(site, site.path().child("count"), 2)];
    Vec::from_iter(idea("Run 2 allocations", "It takes twice the room, and the service must allow two.", edits))
}

pub(crate) fn for_idle_spread(site: Site, attribute: &str) -> Vec<Idea> {
    let (name, block) = match attribute {
        "${node.unique.name}" | "${node.unique.id}" | "${attr.unique.hostname}" => {
            ("distinct_hosts", "constraint {\n  distinct_hosts = true\n}".to_owned())
        }
        _ => ("distinct_property", format!("constraint {{\n  distinct_property = {}\n}}", target(attribute))),
    };
    let edit = site.edit(Path::job().nth("spread", 0), Change::Replace(block));
    let gives_up = "A constraint is strict: with too few nodes, a group is not placed at all.";
    Vec::from_iter(idea(format!("Replace the spread with {name} on the job"), gives_up, [edit]))
}

/// A run-time name such as `${meta.rack}` as a jobspec spells it.
fn target(name: &str) -> String {
    quote(name).replacen("$${", "${", 1)
}

pub(crate) fn for_metadata_deadline(machine: &Machine, config: &AgentConfig) -> Vec<Idea> {
    let change = match config.text("client.options.fingerprint.denylist") {
        Some(denied) => MachineChange::Reconfigure(
            "client.options.fingerprint.denylist".into(),
            quote(&format!("{denied},env_aws")),
        ),
        None => MachineChange::Configure(&["client", "options"], "\"fingerprint.denylist\" = \"env_aws\"".to_owned()),
    };
    let gives_up = "The node has no platform.aws.* attributes.";
    Vec::from_iter(idea("Deny the env_aws fingerprinter", gives_up, [Some(on_machine(machine, change))]))
}

/// The nearest release without the row and, if that is a backport, the one that ends it for good.
pub(crate) fn for_row(release: Release, row: Quirk) -> Vec<Idea> {
    let main = row.row().until.first().and_then(|number| number.to_string().parse::<Release>().ok());
    let mut releases: Vec<Release> = escape(release, row).into_iter().chain(main).collect();
    releases.dedup();
    let change = |to: Release| match to.number() > release.number() {
        true => idea(format!("Upgrade to {to}"), "Servers and clients must be upgraded.", [Some(Edit::Release(to))]),
        false => idea(format!("Go back to {to}"), "Every later fix and feature is lost.", [Some(Edit::Release(to))]),
    };
    releases.into_iter().filter_map(change).collect()
}

/// The release to try: the nearest later one without the row or, if there is none, the last before it.
pub(crate) fn escape(release: Release, row: Quirk) -> Option<Release> {
    release.next_without(row).or_else(|| Release::all().take_while(|it| !it.has(row)).last())
}
