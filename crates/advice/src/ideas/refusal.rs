//! Ideas for a job that the servers refuse.

use std::collections::BTreeSet;
use std::sync::Arc;

use sandtable_admission::{Problem, ProblemKind};
use sandtable_console::LoadedJob;
use sandtable_model::written::Path;
use sandtable_model::{Dur, State};
use sandtable_scenario::words::duration;
use sandtable_scenario::{Origin, Run, assume};
use sandtable_syntax::did_you_mean;
use sandtable_syntax::hcl::quote;

use super::{idea, on_machine, target};
use crate::edit::{Change, Edit, Idea, MachineChange, TradeOff};

pub(crate) fn for_refusal(run: &Run, job: &LoadedJob, origin: &Arc<Origin>, problem: &Problem) -> Option<Idea> {
    let state = run.cluster.state();
    let edit = |change| Some(Edit::Job { origin: origin.clone(), path: problem.path.clone(), change });
    let set = |value: String| edit(Change::Set(value));
    let respell = |what: &str, near: &str| {
        idea(format!("Correct the {what} to {near:?}"), TradeOff::IfMisspelt, [set(quote(near))])
    };
    let create = |what: &str, block: &str, name: &str| {
        let edit = Edit::Cluster(format!("{block} {} {{}}", quote(name)));
        idea(format!("Create the {what} {name:?}"), TradeOff::None, [Some(edit)])
    };
    match &problem.kind {
        ProblemKind::UnknownNamespace(name) => {
            match did_you_mean(name, state.namespaces().keys().map(String::as_str)) {
                Some(near) => respell("namespace", near),
                None => create("namespace", "namespace", name),
            }
        }
        ProblemKind::UnknownNodePool(name) => {
            if let Some(near) = did_you_mean(name, state.node_pools().keys().map(String::as_str)) {
                return respell("node pool", near);
            }
            let Some(first) = state.nodes().next() else { return create("node pool", "node_pool", name) };
            let pool = &first.node.pool;
            idea(
                format!("Use the node pool {pool:?}"),
                format!("The job does not run in {name:?}."),
                [set(quote(pool))],
            )
        }
        ProblemKind::NoDatacenters => {
            let names: BTreeSet<&str> = state.pool_datacenters().iter().map(|site| site.datacenter.as_str()).collect();
            idea("Name the datacenters", "A new datacenter must be added to the list.", [set(assume::list(names))])
        }
        ProblemKind::UnsupportedAttribute(attribute) => {
            let near = attribute_meant(state, attribute)?;
            idea(format!("Correct the attribute to {near}"), TradeOff::IfMisspelt, [set(target(&near))])
        }
        ProblemKind::ProgressDeadlineTooShort { healthy_deadline } => {
            longer_progress_deadline(job, origin, *healthy_deadline)
        }
        ProblemKind::MemoryMaxTooLow => {
            idea("Drop memory_max", "The task cannot use more than its memory.", [edit(Change::Remove)])
        }
        ProblemKind::VaultNotEnabled => {
            let machines = run.setup.layout.machines.iter();
            let edits = machines.map(|machine| Some(on_machine(machine, MachineChange::Set("vault", "true".into()))));
            idea("Connect the cluster to Vault", "A Vault server to keep up.", edits)
        }
        ProblemKind::Other => None,
    }
}

/// The same key under a root where some node has it, such as `${meta.rack}` for `${node.rack}`.
fn attribute_meant(state: &State, attribute: &str) -> Option<String> {
    let key = attribute.trim_start_matches("${").trim_end_matches('}');
    let key = key.strip_prefix("node.").unwrap_or(key);
    let roots = ["meta.", "node.unique.", "attr.", "attr.unique.", "node.", ""];
    let mut guesses = roots.into_iter().map(|root| format!("${{{root}{key}}}"));
    guesses.find(|guess| state.nodes().take(1000).any(|entry| entry.node.resolve(guess).is_some()))
}

fn longer_progress_deadline(job: &LoadedJob, origin: &Arc<Origin>, healthy_deadline: Dur) -> Option<Idea> {
    let deadline = duration(healthy_deadline.times(2));
    let groups = job.parsed.job.groups.iter().map(|group| &group.name);
    let owners = groups.map(|name| Path::job().labelled("group", name)).chain([Path::job()]);
    let is_set = |update: &Path| {
        ["healthy_deadline", "progress_deadline"].iter().any(|it| origin.source_map.find(&update.child(it)).is_exact)
    };
    let edits = owners.map(|owner| owner.child("update")).filter(is_set).map(|update| {
        let (path, change) = (update.child("progress_deadline"), Change::Set(quote(&deadline)));
        Some(Edit::Job { origin: origin.clone(), path, change })
    });
    idea(format!("Lengthen progress_deadline to {deadline}"), "A stuck deployment takes longer to fail.", edits)
}
