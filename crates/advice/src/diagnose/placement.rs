//! Why allocations are not placed: one finding for each check that the nearest nodes fail.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_cluster::Unplaced;
use sandtable_model::eval::EvalStatus;
use sandtable_model::job::JobType;
use sandtable_model::state::NodeEntry;
use sandtable_model::written::Path;
use sandtable_model::{JobId, State};
use sandtable_scenario::words::{count, list};
use sandtable_scenario::{Code, Finding, Run, Severity};
use sandtable_scheduler::Rejection;

use super::hints;
use crate::causes::lack::{Lack, lacks};
use crate::causes::shortfall::{Cause, Shortfall, distance, is_unavailable, nomad_words};
use crate::causes::wording::{cause, check_label, describe};
use crate::ideas;
use crate::problem::Problem;
use crate::site::Site;

/// Past this much work, counted in verdicts on nodes, the remaining groups get Nomad's own account and no more.
const MOST_VERDICTS: usize = 400_000;
const FEWEST_EXPLAINED: usize = 3;
const MOST_CAUSES: usize = 20;
const MOST_DESCRIBED: usize = 60;
const MOST_LINES: usize = 4;

pub fn problems(run: &Run) -> Vec<Problem> {
    let lacks = lacks(run);
    let mut may_explain = allowance(run.cluster.state());
    let mut problems: Vec<Problem> =
        lacks.iter().flat_map(|lack| of_lack(run, lack, may_explain(lack.unplaced.job))).collect();
    let mut may_explain = allowance(run.cluster.state());
    let stated: BTreeSet<_> = lacks.iter().map(|lack| (lack.unplaced.job, &lack.unplaced.group)).collect();
    let silent =
        Site::all(run).filter(|site| is_silently_absent(*site) && !stated.contains(&(site.id, &site.group.name)));
    for site in silent.take_while(|site| may_explain(site.id)) {
        if let Some(explanation) = &run.cluster.explain(site.id, &site.group.name) {
            problems.extend(Shortfall::new(site, 0, None, explanation).problems());
        }
    }
    problems
}

/// Says of one group after another whether it can still be explained. That clones the state and schedules the group's
/// whole job.
fn allowance(state: &State) -> impl FnMut(JobId) -> bool {
    let (mut groups, mut spent) = (0, 0_usize);
    let for_state = state.listings().len() + (state.allocs().len() + state.evals().len()) / 16;
    move |job| {
        groups += 1;
        spent = spent.saturating_add(for_state + 100 * state.job_entry(job).groups.len());
        groups <= FEWEST_EXPLAINED || spent <= MOST_VERDICTS
    }
}

/// Why allocations are missing, in a few words.
pub fn gist(run: &Run, lack: &Lack) -> Option<String> {
    let then = lack.then(run);
    let (site, explanation) = lack.explain(run, then.as_ref())?;
    Shortfall::new(site, lack.unplaced.count, None, &explanation).gist()
}

fn of_lack(run: &Run, lack: &Lack, is_affordable: bool) -> Vec<Problem> {
    let Unplaced { job, group, count: unplaced, failure } = &lack.unplaced;
    let then = is_affordable.then(|| lack.then(run)).flatten();
    let mut problems = match is_affordable.then(|| lack.explain(run, then.as_ref())).flatten() {
        Some((site, explanation)) => Shortfall::new(site, *unplaced, Some(failure), &explanation).problems(),
        None => Vec::from_iter(Site::of(run, *job, group).map(|site| {
            let title = format!("{}: {} not placed", site.name(), count(*unplaced, "allocation"));
            let finding = Finding::new(Severity::Error, Code::Unplaced, title).nomad_says(&nomad_words(failure));
            Problem::of_group(site, finding.at(site.place(&site.path())))
        })),
    };
    for (problem, last_words) in problems.iter_mut().filter_map(|problem| Some((problem, lack.failure.as_ref()?))) {
        let at = then.as_ref().map(|then| format!(" at {}", run.clock(then.cluster.now()))).unwrap_or_default();
        let outcome = if lack.is_reverted { "the job was rolled back" } else { "Nomad has stopped trying" };
        let finding = problem.finding.clone().detail(format!("The deployment failed{at}, and {outcome}."));
        problem.finding = finding.nomad_says(&format!("{}\n{last_words}", nomad_words(failure)));
    }
    problems
}

/// Nomad reports no failure for a system job that has no candidate, nor for a parent that has launched nothing yet.
fn is_silently_absent(site: Site) -> bool {
    let entry = site.state().job_entry(site.id);
    let is_unlaunched = site.job.is_parent() && entry.children == [0; 3];
    let is_missing = match site.job.kind {
        JobType::System => !site.state().allocs_of(site.id).any(|alloc| site.owns(alloc) && !alloc.is_terminal()),
        JobType::Sysbatch => entry.allocs.is_empty() && site.run.cluster.availability(site.id, site.slot()).is_empty(),
        JobType::Service | JobType::Batch => false,
    };
    let is_nowhere = is_missing && !site.job.is_parent() && entry.open_evals.is_empty();
    !site.job.stop && site.group.count > 0 && (is_unlaunched || is_nowhere)
}

impl<'a> Shortfall<'a> {
    /// The main cause in a few words. If the suitable nodes are all down, it says what is the matter with the rest.
    fn gist(&self) -> Option<String> {
        let causes = self.causes();
        let first = causes.first()?;
        let others = if is_unavailable(first.nodes[0].1) { self.others(first, &[]) } else { None };
        Some(
            cause(self.site, first.nodes[0].1).1
                + &others.map(|it| format!("; the others fail on {it}")).unwrap_or_default(),
        )
    }

    fn heading(&self) -> String {
        let Shortfall { site, unplaced, .. } = self;
        let what = match site.job.kind.is_per_node() {
            _ if site.job.is_parent() => "a launch would not be placed".to_owned(),
            true if self.verdicts().all(|verdict| distance(verdict).selective > 0) => "runs on no node".to_owned(),
            true if *unplaced == 0 => "runs on no node".to_owned(),
            true => format!("not placed on {}", count(*unplaced, "node")),
            false if self.is_of_canaries() => format!("{} not placed", count(*unplaced, "canary")),
            false => format!("{unplaced} of {} not placed", site.group.count.max(*unplaced)),
        };
        format!("{}: {what}", site.name())
    }

    fn problems(&self) -> Vec<Problem> {
        let causes = self.causes();
        let mut problems: Vec<Problem> = causes.iter().take(MOST_CAUSES).map(|cause| self.problem(cause)).collect();
        if causes.len() > MOST_CAUSES
            && let Some(last) = problems.last_mut()
        {
            let others = count(causes.len() - MOST_CAUSES, "more check");
            last.finding.details.push(format!("The nearest nodes fail {others}."));
        }
        if self.explanation.nodes.is_empty() {
            let mut problem = self.plain(Code::NoNodes, "the cluster has no node");
            let machines = self.site.run.cluster.machines().map(|machine| &machine.name);
            let off = Some(list(machines, 3)).filter(|names| !names.is_empty());
            problem.finding = problem.finding.details(off.map(|names| format!("No agent has joined from {names}.")));
            problem.ideas = ideas::for_empty_cluster(self);
            problems.push(problem);
        } else if causes.is_empty() && self.failure.is_some() {
            let mut problem = self.plain(Code::NotRetried, "a node has room, but Nomad is not trying again");
            let (flag, id) = (self.site.namespace_flag(), &self.site.job.id);
            let why = "A blocked evaluation wakes only when a node changes or an allocation ends.";
            problem.finding = problem.finding.detail(format!("{why} `nomad job eval {flag}{id}` tries now."));
            problem.is_secondary = true;
            problem.ideas = ideas::for_unevaluated(self.site);
            problems.push(problem);
        }
        let blocked = self.site.state().evals_of(self.site.id).rfind(|eval| eval.status == EvalStatus::Blocked);
        for problem in &mut problems {
            problem.since = blocked.map_or(problem.since, |eval| eval.stamp.create_time);
            problem.is_routine = self.site.job.kind.is_batch();
            if self.site.job.is_parent() {
                problem.finding.severity = Severity::Warning;
            }
        }
        problems
    }

    fn plain(&self, code: Code, cause: &str) -> Problem {
        let finding = Finding::new(Severity::Error, code, format!("{}: {cause}", self.heading()));
        let words = self.failure.map(nomad_words).unwrap_or_default();
        Problem::of_group(self.site, finding.at(self.site.place(&self.site.path())).nomad_says(&words))
    }

    fn problem(&self, found: &Cause) -> Problem {
        let (site, rejection) = (self.site, found.nodes[0].1);
        let (code, title) = cause(site, rejection);
        let mut problem = self.plain(code, &title);
        let mut aside = if is_unavailable(rejection) { Vec::new() } else { self.unavailable() };
        aside.extend(Some(self.near_misses()).filter(|nodes| nodes.len() <= MOST_LINES).unwrap_or_default());
        let would_fit = lines(site, &aside, " would fit, but");
        let others = self.others(found, &aside).map(|checks| format!("Other nodes fail on {checks}."));
        let details =
            [lines(site, &found.nodes, ":"), would_fit, Vec::from_iter(others), hints::of(self, found)].concat();
        problem.finding = problem.finding.at(site.place(&path(site, found))).details(details);
        problem.facet = match rejection {
            Rejection::PortCollision { port, .. } => format!("port {port}"),
            _ => check_label(found.check),
        };
        problem.ideas = ideas::for_placement(self, found);
        problem
    }

    /// What stops the nodes that this finding does not speak of, by the first check that each fails.
    fn others(&self, found: &Cause, aside: &[(&NodeEntry, &Rejection)]) -> Option<String> {
        let named: BTreeSet<_> = found.nodes.iter().chain(aside).map(|(it, _)| it.id).collect();
        let mut counts: BTreeMap<usize, u32> = BTreeMap::new();
        for (position, _) in
            self.verdicts().filter(|it| !named.contains(&it.node)).filter_map(|it| it.rejections.first())
        {
            *counts.entry(*position).or_default() += 1;
        }
        let part = |(position, nodes): (&usize, &u32)| {
            format!("{} ({nodes})", check_label(&self.explanation.checks[*position]))
        };
        (!counts.is_empty()).then(|| list(counts.iter().map(part), 5))
    }
}

fn path(site: Site, cause: &Cause) -> Path {
    match cause.nodes[0].1 {
        Rejection::MissingDriver { task, .. } => site.task_path(task).child("driver"),
        Rejection::PortCollision { label, .. } => site.port_path(label).child("static"),
        Rejection::NoDynamicPort { label, .. } => site.port_path(label),
        Rejection::MissingHostNetwork { port, .. } | Rejection::UnsetHostNetwork { port, .. } => {
            site.port_path(port).child("host_network")
        }
        Rejection::MissingDevices { task, device, .. } | Rejection::DevicesTaken { task, device, .. } => {
            site.task_path(task).child("resources").labelled("device", device)
        }
        _ => site.check_path(cause.check),
    }
}

/// A line for each different thing that is the matter with these nodes.
fn lines(site: Site, nodes: &[(&NodeEntry, &Rejection)], link: &str) -> Vec<String> {
    let mut alike: Vec<(String, Vec<&str>)> = Vec::new();
    for (entry, rejection) in nodes.iter().take(MOST_DESCRIBED) {
        let text = describe(site, entry, rejection);
        match alike.iter().position(|(known, _)| *known == text) {
            Some(position) => alike[position].1.push(&entry.node.name),
            None => alike.push((text, vec![&entry.node.name])),
        }
    }
    alike.truncate(MOST_LINES);
    let unmentioned = nodes.len() - alike.iter().map(|(_, names)| names.len()).sum::<usize>();
    let more = (unmentioned > 0).then(|| format!("and {} likewise", count(unmentioned, "more node")));
    let line = |(text, names): (String, Vec<&str>)| {
        let is_verb = ["is ", "has ", "does "].iter().any(|verb| text.starts_with(verb));
        format!("{}{link} {}{text}", list(&names, 3), if is_verb && names.len() > 1 { "each " } else { "" })
    };
    alike.into_iter().map(line).chain(more).collect()
}
