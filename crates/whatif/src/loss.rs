//! Losing or draining some nodes, tried on a clone of the cluster as the steps leave it.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_advice::Session;
use sandtable_advice::causes::lack::{Lack, lacks};
use sandtable_advice::diagnose::{batch, health, placement, running};
use sandtable_advice::problem::Problem;
use sandtable_advice::site::{Site, group_name};
use sandtable_cluster::{Cluster, DrainRequest, Halt};
use sandtable_model::eval::Trigger;
use sandtable_model::state::{NodeEntry, NodeStatus};
use sandtable_model::{Dur, JobId, NodeId};
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::Loss;
use crate::service::seconds;

/// Above this, a stranded group gets Nomad's account: ours would cost each trial a pass over every node.
const MOST_NODES_EXPLAINED: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    PowerCut,
    Drain,
}

/// The trials of a sweep, and how the run ends without any of them.
pub(crate) struct Losses {
    event: Event,
    sets: Vec<(String, Vec<NodeId>)>,
    unplaced_before: BTreeMap<String, u32>,
    causes_before: BTreeMap<String, String>,
    failing_before: BTreeSet<String>,
    /// The titles of the problems that the jobs have anyway.
    known: BTreeSet<String>,
    pub max_outage: Option<Dur>,
}

/// The nodes that go together, by name.
fn sets(run: &Run, by: &str) -> Result<Vec<(String, Vec<NodeId>)>, String> {
    let key = by.strip_prefix("meta.");
    if key.is_none() && by != "node" && by != "datacenter" {
        return Err(format!("`{by}` is not one of: node, datacenter, meta.KEY"));
    }
    let name = |entry: &NodeEntry| match key {
        Some(key) => entry.node.meta.get(key).cloned(),
        None if by == "node" => Some(entry.node.name.clone()),
        None => Some(entry.node.datacenter.clone()),
    };
    let (mut sets, mut positions) = (Vec::<(String, Vec<NodeId>)>::new(), BTreeMap::new());
    let is_there = |entry: &&NodeEntry| entry.status == NodeStatus::Ready && run.cluster.machine_of(entry.id).is_on;
    for entry in run.cluster.state().nodes().filter(is_there) {
        let Some(name) = name(entry) else { continue };
        // Two nodes may have one name.
        let position = if by == "node" { sets.len() } else { *positions.entry(name.clone()).or_insert(sets.len()) };
        if position == sets.len() {
            sets.push((name, Vec::new()));
        }
        sets[position].1.push(entry.id);
    }
    match (sets.is_empty(), key) {
        (true, Some(key)) => Err(format!("no ready node has the meta key {key:?}")),
        (true, None) => Err("the cluster has no ready node".to_owned()),
        (false, _) => Ok(sets),
    }
}

impl Losses {
    pub fn new(session: &Session, event: Event, by: &str) -> Result<Losses, String> {
        let settled = session.settled();
        let unplaced_before = unplaced(settled.run());
        let failing = settled.problems().iter().filter(|it| it.is_error() && it.finding.group.is_some());
        let failing = failing.filter(|it| !settled.run().setup.layout.accepts(&it.finding));
        let failing_before =
            failing.map(|it| it.subject.clone()).filter(|it| !unplaced_before.contains_key(it)).collect();
        let known = settled.problems().iter().map(|problem| problem.finding.title.clone()).collect();
        let causes_before = causes(settled.run(), |_, _| None);
        Ok(Losses {
            event,
            sets: sets(session.run(), by)?,
            unplaced_before,
            causes_before,
            failing_before,
            known,
            max_outage: None,
        })
    }

    pub fn len(&self) -> usize {
        self.sets.len()
    }

    pub fn nodes(&self, index: usize) -> &[NodeId] {
        &self.sets[index].1
    }

    pub fn run(&self, run: &Run, index: usize) -> Loss {
        let (mut loss, after) = self.take_away(run, index);
        self.judge_outages(&mut loss, run, &after, index);
        loss
    }

    /// Fills in how long the services on these nodes had nothing running, from the end of `run` to that of `after`.
    pub fn judge_outages(&self, loss: &mut Loss, run: &Run, after: &Run, index: usize) {
        for site in hit(run, self.nodes(index)).iter().filter_map(|(job, group)| Site::of(after, *job, group)) {
            let gaps = site.gaps(run.cluster.now());
            if gaps.is_empty() {
                continue;
            }
            let total = gaps.iter().try_fold(Dur::ZERO, |sum, (from, until)| Some(sum + ((*until)? - *from)));
            let finding = Finding::new(Severity::Warning, Code::Outage, "").at(site.place(&site.path()));
            let is_accepted = run.setup.layout.accepts(&Finding { group: Some(site.name()), ..finding });
            if is_accepted || total.zip(self.max_outage).is_some_and(|(total, most)| total <= most) {
                loss.borne.push(site.name());
            }
            loss.outage_seconds.insert(site.name(), total.map(seconds));
        }
    }

    /// The loss but for its outages, and the run once it has settled without the nodes.
    pub fn take_away(&self, run: &Run, index: usize) -> (Loss, Run) {
        let (name, nodes) = &self.sets[index];
        let (state, start) = (run.cluster.state(), run.cluster.now());
        let hit = hit(run, nodes);
        let machines: Vec<String> = nodes.iter().map(|node| run.machine_name(*node)).collect();
        let mut after = run.fork();
        after.cluster.begin_step();
        let halt = play(&mut after.cluster, self.event, nodes, &machines, &hit).err();
        let mut loss = Loss {
            name: name.clone(),
            nodes: nodes.iter().map(|node| run.node_name(*node).to_owned()).collect(),
            unplaced: unplaced(&after),
            unplaced_before: self.unplaced_before.clone(),
            failing_before: self.failing_before.iter().cloned().collect(),
            causes: causes(&after, |group, count| self.known_cause(group, count)),
            outage_seconds: BTreeMap::new(),
            borne: Vec::new(),
            drain_seconds: None,
        };
        if self.event == Event::Drain {
            let ends = nodes.iter().filter_map(|node| after.cluster.state().node(*node).last_drain.as_ref());
            loss.drain_seconds = ends.map(|drain| drain.updated_at).max().map(|end| seconds(end - start));
        }
        // Work that was placed after the loss began is touched too: a rollout under way, or what a replacement evicted.
        let mut jobs: BTreeSet<JobId> = hit.iter().map(|(job, _)| *job).collect();
        for alloc in
            after.cluster.state().allocs().iter().rev().take_while(|alloc| alloc.stamp.create_index > state.index())
        {
            jobs.insert(alloc.job_id);
            jobs.extend(alloc.disruptions().preempted.iter().filter_map(|id| Some(state.allocs().get(*id)?.job_id)));
        }
        for problem in self.harms(&after, &jobs, &loss.unplaced) {
            let Problem { subject, finding, .. } = problem;
            let cause = finding.title.strip_prefix(&format!("{subject}: ")).unwrap_or(&finding.title).to_owned();
            loss.causes.entry(subject).or_insert(cause);
        }
        loss.causes.extend(halt.map(|halt| ("the trial".to_owned(), halt.to_string())));
        (loss, after)
    }

    /// A group that lacks no more than it did anyway is not explained again.
    fn known_cause(&self, group: &str, unplaced: u32) -> Option<String> {
        if self.unplaced_before.get(group) == Some(&unplaced) { self.causes_before.get(group).cloned() } else { None }
    }

    /// What `run` would say of these jobs after the loss and not without it, placement aside.
    fn harms(&self, after: &Run, jobs: &BTreeSet<JobId>, unplaced: &BTreeMap<String, u32>) -> Vec<Problem> {
        let explained: BTreeSet<&str> = unplaced.keys().map(String::as_str).collect();
        let mut problems = Vec::new();
        for &id in jobs {
            problems.extend(health::of_job(after, id));
            problems.extend(batch::of_job(after, id));
            problems.extend(running::of_job(after, id, &explained));
        }
        problems.retain(|problem| {
            let is_harm = problem.is_error() || matches!(problem.finding.code, Code::TaskFailed | Code::WorkKilled);
            is_harm
                && !problem.is_routine
                && !after.setup.layout.accepts(&problem.finding)
                && !self.known.contains(&problem.finding.title)
                && !self.failing_before.contains(&problem.subject)
        });
        problems.sort_by_key(|problem| problem.finding.severity != Severity::Error);
        problems
    }
}

/// The groups that have an allocation on these nodes.
fn hit<'a>(run: &'a Run, nodes: &[NodeId]) -> BTreeSet<(JobId, &'a str)> {
    let held = nodes.iter().flat_map(|node| run.cluster.state().allocs_on(*node)).filter(|alloc| !alloc.is_terminal());
    held.map(|alloc| (alloc.job_id, alloc.group().name.as_str())).collect()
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

fn causes(run: &Run, known: impl Fn(&str, u32) -> Option<String>) -> BTreeMap<String, String> {
    let state = run.cluster.state();
    let cause = |lack: &Lack| {
        let name = group_name(state.job(lack.unplaced.job)?, &lack.unplaced.group);
        let mut ours = known(&name, lack.unplaced.count);
        if ours.is_none() && state.listings().len() <= MOST_NODES_EXPLAINED {
            ours = placement::gist(run, lack);
        }
        Some((name, ours.unwrap_or_else(|| lack.unplaced.failure.metrics.lines().join("; "))))
    };
    lacks(run).iter().filter(|lack| !lack.is_reverted).filter_map(cause).collect()
}

pub(crate) fn unplaced(run: &Run) -> BTreeMap<String, u32> {
    let named =
        |it: sandtable_cluster::Unplaced| Some((group_name(run.cluster.state().job(it.job)?, &it.group), it.count));
    sandtable_advice::causes::lack::unplaced(run).filter_map(named).collect()
}
