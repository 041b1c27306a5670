//! How many allocations each group has in each state.

use std::collections::BTreeMap;

use sandtable_model::alloc::ClientStatus;
use sandtable_model::node::Amount;
use sandtable_scenario::words::count;
use sandtable_scenario::{Place, Run};
use serde::Serialize;

use crate::causes::lack::unplaced;
use crate::site::{Site, job_name};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct GroupSummary {
    /// `JOB.GROUP`, after `NAMESPACE:` outside the default namespace.
    pub name: String,
    pub namespace: String,
    pub job: String,
    pub job_type: String,
    pub job_status: String,
    pub desired: u32,
    pub running: u32,
    pub healthy: u32,
    pub complete: u32,
    pub failed: u32,
    pub unplaced: u32,
    /// The size of one allocation.
    pub cpu: u64,
    pub memory: u64,
    pub place: Option<Place>,
}

/// Every group of every job that is scheduled itself.
pub fn groups(run: &Run) -> Vec<GroupSummary> {
    let state = run.cluster.state();
    let unplaced: BTreeMap<_, _> = unplaced(run).map(|it| ((it.job, it.group), it.count)).collect();
    let mut live: BTreeMap<_, (u32, u32, Amount)> = BTreeMap::new();
    for alloc in state.allocs().iter().filter(|alloc| !alloc.is_terminal()) {
        let (running, healthy, size) = live.entry((alloc.job_id, alloc.slot)).or_default();
        *running += u32::from(alloc.client == ClientStatus::Running);
        *healthy += u32::from(alloc.is_healthy() == Some(true));
        *size = alloc.resources.demand;
    }
    let summary = |site: Site| {
        let asked =
            site.group.tasks.iter().map(|it| Amount { cpu: it.resources.cpu, memory: it.resources.memory_mb, disk: 0 });
        let asked = asked.fold(Amount::default(), |sum, one| sum + one);
        let (running, healthy, size) = live.get(&(site.id, site.slot())).copied().unwrap_or((0, 0, asked));
        let counts = &state.job_entry(site.id).groups[site.slot() as usize].summary;
        let unplaced = unplaced.get(&(site.id, site.group.name.clone())).copied().unwrap_or(0);
        let size = if unplaced > 0 { asked } else { size };
        GroupSummary {
            name: site.name(),
            namespace: site.job.namespace.clone(),
            job: site.job.id.clone(),
            job_type: site.job.kind.to_string(),
            job_status: site.job.status.to_string(),
            desired: match site.job.kind.is_per_node() {
                _ if site.job.stop || site.job.is_parent() => 0,
                true if site.job.kind.is_batch() => running + counts.starting + counts.complete + unplaced,
                true => running + counts.starting + unplaced,
                false => site.group.count,
            },
            running,
            healthy,
            complete: counts.complete,
            failed: counts.failed,
            unplaced,
            cpu: amount(size.cpu),
            memory: amount(size.memory),
            place: site.place(&site.path()),
        }
    };
    Site::all(run).map(summary).collect()
}

#[derive(Clone, PartialEq)]
pub enum Ending {
    /// Such as `2 running, 1 unplaced`.
    Counts(String),
    Status(String),
}

/// As it goes on after "would end".
impl std::fmt::Display for Ending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Ending::Counts(counts) => write!(formatter, "with {counts}"),
            Ending::Status(status) => formatter.write_str(status),
        }
    }
}

/// How each group, each job's last deployment and the nodes stand, in words that two runs can be compared by.
pub fn ending(run: &Run) -> BTreeMap<String, Ending> {
    let state = run.cluster.state();
    let mut ending = BTreeMap::from([(
        "the cluster".to_owned(),
        Ending::Counts(format!("{} ready", count(state.nodes().filter(|it| it.is_ready()).count(), "node"))),
    )]);
    for group in
        groups(run).into_iter().filter(|group| !group.name.contains("/periodic-") && !group.name.contains("/dispatch-"))
    {
        let complete = if group.job_type.ends_with("batch") { group.complete } else { 0 };
        let healthy = (group.job_type == "service").then_some((group.healthy, "healthy"));
        let others =
            [(complete, "complete"), (group.unplaced, "unplaced")].into_iter().filter(|(number, _)| *number > 0);
        let parts = [(group.running, "running")]
            .into_iter()
            .chain(healthy)
            .chain(others)
            .map(|(number, what)| format!("{number} {what}"));
        ending.insert(group.name, Ending::Counts(parts.collect::<Vec<_>>().join(", ")));
    }
    for (entry, job) in state.jobs() {
        let status = state.latest_deployment(entry.id).map(|deployment| deployment.status().to_string());
        ending.extend(status.map(|status| (format!("the deployment of {}", job_name(job)), Ending::Status(status))));
    }
    ending
}

/// An amount as JSON has it.
pub fn amount(number: i64) -> u64 {
    number.max(0).cast_unsigned()
}
