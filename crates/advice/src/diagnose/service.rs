//! What went badly although Nomad did all that it was asked: outages and evictions.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::alloc::{Alloc, DesiredStatus};
use sandtable_model::written::Path;
use sandtable_model::{Dur, SimTime};
use sandtable_scenario::words::{count, duration, list};
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::ideas;
use crate::problem::Problem;
use crate::site::{Site, job_name};

/// Replacing a lone allocation always leaves a gap of a moment.
const SHORTEST_OUTAGE: Dur = Dur::secs(5);

/// `known` are the jobs' other problems.
pub(super) fn problems(run: &Run, known: &[Problem]) -> Vec<Problem> {
    let crashing: BTreeSet<&str> =
        known.iter().filter(|it| it.finding.code == Code::TaskFailed).map(|it| &*it.subject).collect();
    let mut problems: Vec<Problem> = Site::all(run).filter_map(outage).collect();
    for problem in &mut problems {
        problem.is_secondary |= crashing.contains(&*problem.subject);
    }
    problems.extend(evictions(run));
    problems
}

impl Site<'_> {
    /// The stretches after `from` in which a service that had been running had no allocation running. An open one has no end.
    pub fn gaps(&self, from: SimTime) -> Vec<(SimTime, Option<SimTime>)> {
        if self.job.kind.is_batch() {
            return Vec::new();
        }
        let samples = self.run.cluster.availability(self.id, self.slot());
        let mut gaps: Vec<(SimTime, Option<SimTime>)> = Vec::new();
        for pair in samples.windows(2) {
            match (pair[0].running, pair[1].running, gaps.last_mut()) {
                (1.., 0, _) if pair[1].at >= from => gaps.push((pair[1].at, None)),
                (0, 1.., Some((_, end @ None))) => *end = Some(pair[1].at),
                _ => {}
            }
        }
        gaps
    }
}

fn outage(site: Site) -> Option<Problem> {
    let now = site.state().now();
    let entry = site.state().job_entry(site.id);
    let is_meant = |start: SimTime| {
        let in_force = entry.versions.iter().find(|job| job.submit_time <= start);
        in_force
            .is_none_or(|job| job.stop || entry.group_in(job, &site.group.name).is_none_or(|group| group.count == 0))
    };
    let length = |(start, end): &(SimTime, Option<SimTime>)| end.unwrap_or(now) - *start;
    let mut gaps = site.gaps(site.run.began());
    if site.job.stop {
        gaps.pop_if(|(_, end)| end.is_none());
    }
    gaps.retain(|gap| !is_meant(gap.0) && length(gap) >= SHORTEST_OUTAGE);
    let (first, last) = (*gaps.first()?, *gaps.last()?);
    let stretch =
        |gap: &(SimTime, Option<SimTime>)| format!("{} from {}", duration(length(gap)), site.run.clock(gap.0));
    let mut finding = if gaps.len() == 1 {
        Finding::new(
            Severity::Warning,
            Code::Outage,
            format!("{}: no allocation was running for {}", site.name(), stretch(&first)),
        )
    } else {
        let total = duration(gaps.iter().fold(Dur::ZERO, |sum, gap| sum + length(gap)));
        let title =
            format!("{}: {}, with no allocation running for {total} in all", site.name(), count(gaps.len(), "outage"));
        Finding::new(Severity::Warning, Code::Outage, title)
            .detail(format!("For {}.", list(gaps.iter().map(stretch), 10)))
    };
    if last.1.is_none() {
        finding = finding.detail("None is running when the run ends.");
    }
    finding.time_ms = Some(site.run.millis(first.0));
    let mut problem = Problem::of_group(site, finding.at(site.place(&site.path().child("count"))));
    // An error that stands tells of the outage that it causes, but not of those that ended before it.
    problem.is_secondary = first.1.is_none();
    problem.ideas = ideas::for_outage(site);
    Some(problem)
}

fn evictions(run: &Run) -> Vec<Problem> {
    let state = run.cluster.state();
    let mut problems = Vec::new();
    for (entry, _) in state.jobs() {
        let mut victims: BTreeMap<&str, Vec<&Alloc>> = BTreeMap::new();
        for alloc in state.allocs_of(entry.id).filter(|alloc| alloc.desired == DesiredStatus::Evict) {
            victims.entry(&alloc.group().name).or_default().push(alloc);
        }
        for (site, victims) in victims.iter().filter_map(|(group, it)| Some((Site::of(run, entry.id, group)?, it))) {
            let by = victims.iter().filter_map(|alloc| state.allocs().get(alloc.disruptions().preempted_by?));
            let by: BTreeSet<String> =
                by.map(|it| format!("{} (priority {})", job_name(&it.job), it.job.priority)).collect();
            let title = format!(
                "{}: {} evicted to make room for {}",
                site.name(),
                count(victims.len(), "allocation"),
                list(by, 3)
            );
            let nodes = victims.iter().map(|it| format!("{} on {}", it.name(), state.node(it.node).node.name));
            let words = victims[0]
                .disruptions()
                .preempted_by
                .map(|id| format!("{} {}", victims[0].stop_reason, state.uuid(id)));
            let finding = Finding::new(Severity::Warning, Code::Preempted, title)
                .detail(format!("Evicted at priority {}: {}.", site.job.priority, list(nodes, 3)))
                .nomad_says(&words.unwrap_or_default())
                .at(site.place(&Path::job().child("priority")));
            problems.push(Problem::of_group(site, finding));
        }
    }
    problems
}
