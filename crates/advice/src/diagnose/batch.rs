//! Batch work that was killed before it was done. Nomad shows it as `complete`.

use std::collections::BTreeMap;

use sandtable_model::JobId;
use sandtable_model::alloc::{Alloc, ClientStatus, Seat, StopReason};
use sandtable_scenario::words::{count, duration, list};
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::ideas;
use crate::problem::Problem;
use crate::site::Site;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Killer {
    Drain,
    LostNode,
    Preemption,
    JobStop,
    NewVersion,
    AllocStop,
    /// `max_run_duration`, or `stop_on_client_after`.
    TimeLimit,
}

impl Killer {
    fn of(site: Site, alloc: &Alloc) -> Killer {
        let node = site.state().node(alloc.node);
        let was_drained = node.drain.is_some()
            || node.last_drain.as_ref().is_some_and(|drain| drain.updated_at >= alloc.stamp.create_time);
        match alloc.stop_reason {
            _ if alloc.client == ClientStatus::Lost => Killer::LostNode,
            StopReason::Lost | StopReason::Reconnected => Killer::LostNode,
            StopReason::Preempted => Killer::Preemption,
            StopReason::NotNeeded if site.job.stop => Killer::JobStop,
            StopReason::NotNeeded | StopReason::Updating => Killer::NewVersion,
            StopReason::Migrating | StopReason::NodeTainted if was_drained => Killer::Drain,
            StopReason::Migrating | StopReason::NodeTainted | StopReason::Rescheduled => Killer::AllocStop,
            StopReason::Unstated => Killer::TimeLimit,
        }
    }

    fn phrase(self) -> &'static str {
        match self {
            Killer::Drain => "a drain",
            Killer::LostNode => "the loss of a node",
            Killer::Preemption => "preemption",
            Killer::JobStop => "`nomad job stop`",
            Killer::NewVersion => "a new version of the job",
            Killer::AllocStop => "`nomad alloc stop`",
            Killer::TimeLimit => "the group's time limit",
        }
    }

    /// An operator asked for this very work to end.
    fn is_meant(self) -> bool {
        matches!(self, Killer::JobStop | Killer::NewVersion | Killer::AllocStop)
    }
}

pub fn of_job(run: &Run, id: JobId) -> Vec<Problem> {
    let state = run.cluster.state();
    if state.job(id).is_some_and(|job| !job.kind.is_batch()) {
        return Vec::new();
    }
    let mut killed: BTreeMap<&str, Vec<&Alloc>> = BTreeMap::new();
    for alloc in run.cluster.collected(id).into_iter().chain(state.allocs_of(id)) {
        if alloc.is_killed_work() {
            killed.entry(&alloc.group().name).or_default().push(alloc);
        }
    }
    if killed.is_empty() {
        return Vec::new();
    }
    let newest: BTreeMap<Seat, &Alloc> = state.allocs_of(id).map(|alloc| (alloc.seat(), alloc)).collect();
    killed.values().map(|killed| problem(Site::of_alloc(run, killed[0]), killed, &newest)).collect()
}

fn problem(site: Site, killed: &[&Alloc], newest: &BTreeMap<Seat, &Alloc>) -> Problem {
    let state = site.state();
    let successor = |alloc: &Alloc| newest.get(&alloc.seat()).copied().filter(|newest| newest.id > alloc.id);
    let is_awaited = !site.job.stop && !state.job_entry(site.id).open_evals.is_empty();
    let undone: Vec<&Alloc> = killed.iter().copied().filter(|alloc| successor(alloc).is_none()).collect();
    // The gravest speaks for them all.
    let unmeant = undone.iter().copied().find(|alloc| !Killer::of(site, alloc).is_meant());
    let alloc = unmeant.or(undone.first().copied()).unwrap_or(killed[0]);
    let killer = Killer::of(site, alloc);
    let (severity, sequel, told) = match (undone.is_empty(), is_awaited) {
        (true, _) => (Severity::Warning, "runs again from the start", killed),
        (false, true) => (Severity::Warning, "waits to run again from the start", &undone[..]),
        (false, false) if killer.is_meant() => (Severity::Warning, "does not run again", &undone[..]),
        (false, false) => (Severity::Error, "does not run again", &undone[..]),
    };
    let account = |alloc: &&Alloc| {
        let started = alloc.tasks.iter().filter_map(|task| task.started_at).min();
        let after =
            started.map_or("before it started".to_owned(), |at| format!("after {}", duration(alloc.failed_at() - at)));
        format!("{} on {}, {after}", alloc.name(), state.node(alloc.node).node.name)
    };
    let title = format!(
        "{}: {} kills {} before the work is done, and it {sequel}",
        site.name(),
        killer.phrase(),
        count(told.len(), "allocation")
    );
    let mut finding = Finding::new(severity, Code::WorkKilled, title)
        .detail(format!("Killed: {}.", list(told.iter().map(account), 3)));
    if undone.is_empty() {
        finding = finding.detail("Whatever it had done by then is done a second time.");
    } else if alloc.client == ClientStatus::Complete {
        finding = finding.detail("Nomad shows it as complete all the same.");
    }
    if killer == Killer::Drain {
        finding = finding.detail("A drain waits for batch work until its -deadline, and with -no-deadline to its end.");
    }
    let finding = finding.nomad_says(&alloc.desired_description(state)).at(site.place(&site.path()));
    let finding = Finding { time_ms: Some(site.run.millis(alloc.failed_at())), ..finding };
    let ideas = if killer == Killer::Drain { ideas::for_drained_work(site) } else { Vec::new() };
    Problem { ideas, ..Problem::of_group(site, finding) }
}
