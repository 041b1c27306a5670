//! Groups that find no place only because of the cluster that was assumed.
//!
//! A folder's client configs are seldom all of a cluster, and one of them may serve many machines. So where they are
//! why a group is not placed, its errors give way to one warning. Configs that the user has named or pasted are taken
//! at their word: the errors stay, and a note says what they rest on.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::job::{Group, Job};
use sandtable_scenario::assume::Machines;
use sandtable_scenario::words::{count, list};
use sandtable_scenario::{Code, Finding, Run, Severity, assume};

use crate::ideas;
use crate::problem::Problem;
use crate::site::{Site, group_name, job_name};

const MOST_LINES: usize = 20;

/// How far a problem follows from what was assumed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubt {
    /// Other machines would cure it, but the files give no sign that there are any.
    Slight,
    /// It says nothing about the real cluster.
    Grave,
}

/// A problem that is in doubt.
struct Doubted<'a> {
    site: Site<'a>,
    doubt: Doubt,
    problem: Problem,
}

pub(super) fn fold(run: &Run, problems: &mut Vec<Problem>) {
    let doubted = doubted(run, problems);
    if doubted.is_empty() {
        return;
    }
    // Once one group shows that machines are missing, they may be what the others lack too.
    let is_grave = doubted.iter().any(|it| it.doubt == Doubt::Grave);
    let by_group: BTreeMap<String, &Doubted> = doubted.iter().rev().map(|it| (written_name(it.site), it)).collect();
    let mut finding = finding(run, by_group.values().map(|it| it.problem.finding.title.clone()).collect());
    let sites: Vec<Site> = by_group.values().map(|it| it.site).collect();
    let mut ideas = ideas::for_missing_machines(run, &sites);
    if is_grave {
        let groups: BTreeSet<String> = doubted.iter().map(|it| it.site.name()).collect();
        let jobs: BTreeSet<String> = doubted.iter().map(|it| job_name(it.site.job)).collect();
        problems.retain(|problem| !problem.matters() || !follows(run, problem, &groups, &jobs));
        (finding.severity, finding.not_checked) = (Severity::Warning, by_group.into_keys().collect());
        // One group alone may as well have a mistake of its own.
        if let [Doubted { problem, .. }] = &doubted[..] {
            finding.details.splice(1..1, problem.finding.details.clone());
            finding = finding.at(problem.finding.place.clone());
            ideas.extend(problem.ideas.clone());
        }
    }
    problems.push(Problem { ideas, ..Problem::new("assumed cluster", finding) });
}

fn doubted<'a>(run: &'a Run, problems: &[Problem]) -> Vec<Doubted<'a>> {
    if run.setup.machines == Machines::Described {
        return Vec::new();
    }
    let doubted = |problem: &Problem| {
        let site = Site::named(run, problem.finding.group.as_ref()?).ok()?;
        Some(Doubted { site, doubt: doubt(site, problem.finding.code)?, problem: problem.clone() })
    };
    problems.iter().filter(|problem| problem.matters()).filter_map(doubted).collect()
}

/// All launches of a periodic or parameterized job are one group of one file.
fn written_name(site: Site) -> String {
    let parent = site.state().job_entry(site.id).parent.and_then(|id| site.state().job(id));
    group_name(parent.map_or(site.job, |job| job), &site.group.name)
}

/// Whether the problem is one of these groups', or that of a deployment which waits for them.
fn follows(run: &Run, problem: &Problem, groups: &BTreeSet<String>, jobs: &BTreeSet<String>) -> bool {
    let group = problem.finding.group.as_ref();
    let is_of_rollout = matches!(problem.finding.code, Code::DeploymentFailed | Code::NotSettled);
    let job = || group.and_then(|name| Site::named(run, name).ok()).map(|site| job_name(site.job));
    groups.contains(&problem.subject)
        || is_of_rollout && (jobs.contains(&problem.subject) || job().is_some_and(|job| jobs.contains(&job)))
}

fn finding(run: &Run, mut causes: Vec<String>) -> Finding {
    let (source, file) = match &run.setup.machines {
        Machines::FromConfigs(names) => {
            (format!("from {}, one machine for each", list(names, 3)), names.first().cloned())
        }
        _ => ("to run all these jobs together".to_owned(), None),
    };
    let title = format!("the cluster was assumed {source}, and has no place for {}", count(causes.len(), "group"));
    if causes.len() > MOST_LINES + 1 {
        let others = causes.split_off(MOST_LINES).len();
        causes.push(format!("and {others} more, which --json names"));
    }
    let help =
        "To check them against the real machines, describe those in cluster.hcl. --print-cluster begins that file.";
    let finding = Finding::new(Severity::Note, Code::AssumedCluster, title).details(causes).detail(help);
    Finding { file, ..finding }
}

fn doubt(site: Site, code: Code) -> Option<Doubt> {
    let setup = &site.run.setup;
    let is_found = |name: &str| setup.options.found.contains(name);
    let Machines::FromConfigs(names) = &setup.machines else {
        let was_found = site.origin().is_some_and(|origin| is_found(origin.source_map.file()));
        let is_by_chance = code == Code::PortCollision && was_found && is_port_left_to_chance(site);
        return is_by_chance.then_some(Doubt::Grave);
    };
    let configs = || site.run.agents.clients.iter().map(|agent| &agent.config);
    // A config that names its node is one machine's.
    let may_be_shared = || configs().any(|config| config.name().is_none());
    let doubt = match code {
        Code::Datacenter | Code::NodePool | Code::Constraint => Doubt::Grave,
        Code::MissingNetwork | Code::MissingVolume | Code::MissingDevice => Doubt::Grave,
        Code::MissingDriver if needs_raw_exec(site.group) && !configs().any(|it| assume::speaks_of_drivers(it)) => {
            Doubt::Grave
        }
        Code::DistinctHosts | Code::DistinctProperty if may_be_shared() => Doubt::Grave,
        Code::PortCollision if may_be_shared() && is_port_left_to_chance(site) => Doubt::Grave,
        Code::PortCollision if site.group.count > 1 || is_port_left_to_chance(site) => Doubt::Slight,
        Code::DistinctHosts | Code::DistinctProperty => Doubt::Slight,
        _ => return None,
    };
    if !assume::can_be_suited(setup, site.job, site.group) {
        return None;
    }
    Some(if names.iter().all(|name| is_found(name)) { doubt } else { Doubt::Slight })
}

fn needs_raw_exec(group: &Group) -> bool {
    group.tasks.iter().any(|task| task.driver == "raw_exec")
}

/// Other jobs want one of the group's ports, and none of them is bound to hold it on every node that the group may use.
fn is_port_left_to_chance(site: Site) -> bool {
    let own: Vec<_> = assume::static_ports(site.group).collect();
    let is_rival = |other: &Site| {
        other.id != site.id && !other.job.stop && assume::static_ports(other.group).any(|it| own.contains(&it))
    };
    let rivals: Vec<Site> = Site::all(site.run).filter(is_rival).collect();
    !rivals.is_empty() && !rivals.iter().any(|rival| is_everywhere(*rival, site.job))
}

fn is_everywhere(rival: Site, job: &Job) -> bool {
    let covers = |name: &String| rival.job.datacenters.iter().any(|it| sandtable_model::glob_matches(it, name));
    let is_choosy = assume::constraints((rival.job, rival.group)).any(|it| it.implied_by.0.is_none());
    rival.job.kind.is_per_node()
        && !is_choosy
        && rival.group.volumes.is_empty()
        && (rival.job.node_pool == job.node_pool || rival.job.node_pool == "all")
        && job.datacenters.iter().all(covers)
}
