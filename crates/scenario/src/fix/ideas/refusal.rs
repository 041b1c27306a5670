//! Ideas for a job that the servers refuse.

use std::collections::BTreeSet;
use std::sync::Arc;

use sandtable_console::LoadedJob;
use sandtable_model::Dur;
use sandtable_model::written::Path;
use sandtable_syntax::did_you_mean;
use sandtable_syntax::hcl::quote;

use super::{MISSPELT, idea, on_machine, target};
use crate::fix::{Change, Edit, Idea, MachineChange};
use crate::session::Origin;
use crate::words::duration;
use crate::{Session, assume};

/// `message` is one of the refusal's problems, and `path` the part of the job that it is about.
pub(crate) fn for_refusal(
    session: &Session,
    job: &LoadedJob,
    origin: &Arc<Origin>,
    message: &str,
    path: &Path,
) -> Option<Idea> {
    let (state, written) = (session.cluster.state(), &job.parsed.job);
    let set =
        |value: String| Some(Edit::Job { origin: origin.clone(), path: path.clone(), change: Change::Set(value) });
    let named = message.rsplit('"').nth(1).unwrap_or_default();
    let respell_or_make = |what: &str, block: &str, known: Vec<&str>| match did_you_mean(named, known) {
        Some(near) => idea(format!("Correct the {what} to {near:?}"), MISSPELT, [set(quote(near))]),
        None => idea(
            format!("Create the {what} {named:?}"),
            "None.",
            [Some(Edit::Cluster(format!("{block} {} {{}}", quote(named))))],
        ),
    };
    if message.contains("nonexistent namespace") {
        respell_or_make("namespace", "namespace", state.namespaces().keys().map(String::as_str).collect())
    } else if message.contains("nonexistent node pool") {
        let known: Vec<&str> = state.node_pools().keys().map(String::as_str).collect();
        let first = state
            .nodes()
            .next()
            .map(|entry| entry.node.pool.as_str())
            .filter(|_| did_you_mean(named, known.clone()).is_none());
        let elsewhere = first.and_then(|pool| {
            idea(
                format!("Use the node pool {pool:?}"),
                format!("The job does not run in {named:?}."),
                [set(quote(pool))],
            )
        });
        elsewhere.or_else(|| respell_or_make("node pool", "node_pool", known))
    } else if message.starts_with("Missing job datacenters") && written.datacenters.as_ref().is_none_or(Vec::is_empty) {
        let names: BTreeSet<&str> = state.sites().iter().map(|site| site.datacenter.as_str()).collect();
        idea("Name the datacenters", "A new datacenter must be added to the list.", [set(assume::list(names))])
    } else if message.starts_with("unsupported attribute") {
        let key = named.trim_start_matches("${").trim_end_matches('}');
        let key = key.strip_prefix("node.").unwrap_or(key);
        let mut guesses = ["meta.", "node.unique.", "attr.", "attr.unique.", "node.", ""]
            .map(|root| format!("${{{root}{key}}}"))
            .into_iter();
        let near = guesses.find(|guess| state.nodes().take(1000).any(|entry| entry.node.resolve(guess).is_some()))?;
        idea(format!("Correct the attribute to {near}"), MISSPELT, [set(target(&near))])
    } else if message.starts_with("Healthy deadline must be less than progress deadline") {
        longer_progress_deadline(job, origin, message)
    } else if message.starts_with("MemoryMaxMB value") {
        let edit = Edit::Job { origin: origin.clone(), path: path.clone(), change: Change::Remove };
        idea("Drop memory_max", "The task cannot use more than its memory.", [Some(edit)])
    } else if message.starts_with("Vault") && message.contains("not enabled") {
        let machines = session.setup.layout.machines.iter();
        let edits = machines.map(|machine| Some(on_machine(machine, MachineChange::Set("vault", "true".into()))));
        idea("Connect the cluster to Vault", "A Vault server to keep up.", edits)
    } else {
        None
    }
}

/// The message ends with both deadlines, as `15m0s > 10m0s`.
fn longer_progress_deadline(job: &LoadedJob, origin: &Arc<Origin>, message: &str) -> Option<Idea> {
    let deadline = duration(message.split_whitespace().rev().nth(2)?.parse::<Dur>().ok()?.times(2));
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
