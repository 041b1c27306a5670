//! Losing or draining some nodes, tried on a copy of the settled cluster.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_cluster::{Cluster, DrainRequest, Halt};
use sandtable_model::eval::Trigger;
use sandtable_model::job::JobType;
use sandtable_model::state::{NodeEntry, NodeStatus};
use sandtable_model::{Dur, JobId, NodeId};

use super::{Loss, unplaced};
use crate::Session;
use crate::diagnose::lack::Lack;
use crate::diagnose::{Site, group_name, placement};
use crate::words::count;

/// Above this, a stranded group gets Nomad's account: ours would cost each trial a pass over every node.
const MOST_NODES_EXPLAINED: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    PowerCut,
    Drain,
}

/// The nodes that go together, by name.
pub(super) fn sets(session: &Session, by: &str) -> Result<Vec<(String, Vec<NodeId>)>, String> {
    let key = by.strip_prefix("meta.");
    if key.is_none() && by != "node" && by != "datacenter" {
        return Err(format!("`{by}` is not one of: node, datacenter, meta.KEY"));
    }
    let name = |entry: &NodeEntry| match key {
        Some(key) => entry.node.meta.get(key).cloned(),
        None if by == "node" => Some(session.machine_name(entry.id)),
        None => Some(entry.node.datacenter.clone()),
    };
    let (mut sets, mut positions) = (Vec::<(String, Vec<NodeId>)>::new(), BTreeMap::new());
    for entry in session.cluster.state().nodes().filter(|entry| entry.status == NodeStatus::Ready) {
        let Some(name) = name(entry) else { continue };
        let position = *positions.entry(name.clone()).or_insert(sets.len());
        sets.extend((position == sets.len()).then(|| (name, Vec::new())));
        sets[position].1.push(entry.id);
    }
    match (sets.is_empty(), key) {
        (true, Some(key)) => Err(format!("no ready node has the meta key {key:?}")),
        (true, None) => Err("the cluster has no ready node".to_owned()),
        (false, _) => Ok(sets),
    }
}

pub(super) fn run(session: &Session, event: Event, name: &str, nodes: &[NodeId]) -> Loss {
    let (state, start) = (session.cluster.state(), session.cluster.now());
    let held = nodes.iter().flat_map(|node| state.allocs_on(*node)).filter(|alloc| !alloc.is_terminal());
    let hit: BTreeSet<(JobId, &str)> = held.map(|alloc| (alloc.job_id, alloc.group().name.as_str())).collect();
    let machines: Vec<String> = nodes.iter().map(|node| session.machine_name(*node)).collect();
    let mut after = session.fork();
    after.cluster.begin_step();
    let halt = play(&mut after.cluster, event, nodes, &machines, &hit).err();
    let seconds = |duration: Dur| duration.truncated(Dur::millis(100)).0 as f64 / 1e9;
    let outage = |site: Site| {
        let gaps = site.gaps(start);
        let total = gaps.iter().try_fold(Dur::ZERO, |sum, (from, until)| Some(sum + ((*until)? - *from)));
        (!gaps.is_empty()).then(|| (site.name(), total.map(seconds)))
    };
    let drained =
        nodes.iter().filter_map(|node| Some(after.cluster.state().node(*node).last_drain.as_ref()?.updated_at));
    let mut causes = causes(&after);
    let killed = killed_batch_work(session, &after, nodes).into_iter().filter(|_| event == Event::Drain);
    for (group, copies) in killed {
        let cause = format!("the drain's deadline kills {} before the work is done", count(copies, "copy"));
        causes.entry(group).or_insert(cause);
    }
    causes.extend(halt.map(|halt| ("the trial".to_owned(), halt.to_string())));
    Loss {
        name: name.to_owned(),
        nodes: machines,
        unplaced: unplaced(&after),
        unplaced_before: unplaced(session),
        causes,
        outage_seconds: hit.iter().filter_map(|(job, group)| outage(Site::of(&after, *job, group)?)).collect(),
        drain_seconds: drained.max().filter(|_| event == Event::Drain).map(|end| seconds(end - start)),
    }
}

/// A drain waits for batch work until its deadline, and recent releases do not run it again.
fn killed_batch_work(before: &Session, after: &Session, nodes: &[NodeId]) -> BTreeMap<String, u32> {
    let mut killed = BTreeMap::new();
    let held = nodes.iter().flat_map(|node| before.cluster.state().allocs_on(*node));
    for alloc in held.filter(|alloc| alloc.job.kind == JobType::Batch && !alloc.is_terminal()) {
        if after.cluster.state().allocs().get(alloc.id).is_some_and(|alloc| alloc.is_stopped()) {
            *killed.entry(group_name(&alloc.job, &alloc.group().name)).or_default() += 1;
        }
    }
    killed
}

fn play(
    cluster: &mut Cluster,
    event: Event,
    nodes: &[NodeId],
    machines: &[String],
    hit: &BTreeSet<(JobId, &str)>,
) -> Result<(), Halt> {
    // A refusal means that the machine is off already, or the node gone, which is the very thing asked for.
    match event {
        Event::PowerCut => machines.iter().for_each(|name| drop(cluster.stop_machine(name))),
        Event::Drain => nodes.iter().for_each(|node| drop(cluster.drain(*node, DrainRequest::default()))),
    }
    let is_over = |entry: &NodeEntry| {
        if event == Event::Drain { entry.drain.is_none() } else { entry.status != NodeStatus::Ready }
    };
    for seconds in (0..12).map(|doublings| 4 << doublings) {
        if nodes.iter().all(|node| is_over(cluster.state().node(*node))) {
            break;
        }
        cluster.advance(Dur::secs(seconds))?;
    }
    // A replacement may be put off, as for a disconnected client. The end of `lost_after` is not waited for.
    let latest = cluster.now() + Dur::hours(1);
    let open = hit.iter().flat_map(|(job, _)| &cluster.state().job_entry(*job).open_evals);
    let delayed = open
        .filter_map(|id| cluster.state().evals().get(*id))
        .filter(|eval| eval.trigger != Trigger::MaxDisconnectTimeout);
    let due = delayed.filter_map(|eval| eval.wait_until).filter(|due| *due <= latest).max().unwrap_or(cluster.now());
    cluster.advance((due - cluster.now()).max(Dur::ZERO) + Dur::secs(2))?;
    cluster.settle()
}

fn causes(session: &Session) -> BTreeMap<String, String> {
    let state = session.cluster.state();
    let cause = |lack: &Lack| {
        let ours = (state.listings().len() <= MOST_NODES_EXPLAINED).then(|| placement::gist(session, lack)).flatten();
        let name = group_name(state.job(lack.unplaced.job)?, &lack.unplaced.group);
        Some((name, ours.unwrap_or_else(|| lack.unplaced.failure.metrics.lines().join("; "))))
    };
    session.lacks().iter().filter(|lack| !lack.is_reverted).filter_map(cause).collect()
}
