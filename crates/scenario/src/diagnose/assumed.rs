//! Groups that find no place only because of the cluster that was assumed.
//!
//! A folder's client configs are seldom all of a cluster, and one of them may serve many machines. So where they are
//! why a group is not placed, its errors give way to one warning. Configs that the user has named or pasted are taken
//! at their word: the errors stay, and a note says what they rest on.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::job::{Group, Job};

use super::{Problem, Site, job_name};
use crate::assume::{self, Machines};
use crate::fix::ideas;
use crate::words::{count, list};
use crate::{Code, Finding, Session, Severity};

const MOST_LINES: usize = 20;

/// How far a problem follows from what was assumed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    /// Other machines would cure it, but the files give no sign that there are any.
    Slight,
    /// It says nothing about the real cluster.
    Grave,
}

pub(super) fn fold(session: &Session, problems: &mut Vec<Problem>) {
    if session.setup.machines == Machines::Described {
        return;
    }
    let mut doubted: BTreeMap<String, (Site, Doubt, String)> = BTreeMap::new();
    for Problem { finding, .. } in problems.iter().filter(|problem| problem.matters()) {
        if let Some(site) = finding.group.as_ref().and_then(|name| Site::named(session, name).ok())
            && let Some(doubt) = doubt(site, finding.code)
            && doubted.get(&site.name()).is_none_or(|(_, known, _)| *known < doubt)
        {
            doubted.insert(site.name(), (site, doubt, finding.title.clone()));
        }
    }
    let grave: Vec<Site> = doubted.values().filter(|it| it.1 == Doubt::Grave).map(|it| it.0).collect();
    let groups: BTreeSet<String> = grave.iter().map(Site::name).collect();
    let jobs: BTreeSet<String> = grave.iter().map(|site| job_name(site.job)).collect();
    problems.retain(|problem| !problem.matters() || !follows(session, problem, &groups, &jobs));
    if doubted.is_empty() {
        return;
    }
    let told = doubted.values().filter(|(_, doubt, _)| groups.is_empty() || *doubt == Doubt::Grave);
    let finding = finding(session, told.map(|(.., title)| title.clone()).collect(), groups);
    let sites: Vec<Site> = doubted.values().map(|(site, ..)| *site).collect();
    problems.push(Problem {
        ideas: ideas::for_missing_machines(session, &sites),
        ..Problem::new("assumed cluster", finding)
    });
}

/// Whether the problem is one of these groups', or that of a deployment which waits for them.
fn follows(session: &Session, problem: &Problem, groups: &BTreeSet<String>, jobs: &BTreeSet<String>) -> bool {
    let group = problem.finding.group.as_ref();
    let is_of_rollout = matches!(problem.finding.code, Code::DeploymentFailed | Code::NotSettled);
    let job = || group.and_then(|name| Site::named(session, name).ok()).map(|site| job_name(site.job));
    groups.contains(&problem.subject)
        || is_of_rollout && (jobs.contains(&problem.subject) || job().is_some_and(|job| jobs.contains(&job)))
}

fn finding(session: &Session, mut causes: Vec<String>, unchecked: BTreeSet<String>) -> Finding {
    let (source, file) = match &session.setup.machines {
        Machines::FromConfigs(names) => {
            (format!("from {}, one machine for each", list(names, 3)), names.first().cloned())
        }
        _ => ("to run all these jobs together".to_owned(), None),
    };
    let title = format!("the cluster was assumed {source}, and has no place for {}", count(causes.len(), "group"));
    if causes.len() > MOST_LINES {
        let others = causes.split_off(MOST_LINES).len();
        causes.push(format!("and {others} more, which --json names"));
    }
    let severity = if unchecked.is_empty() { Severity::Note } else { Severity::Warning };
    let help =
        "A cluster.hcl describes the real machines, and what they lack is then an error. --print-cluster begins one.";
    let finding = Finding::new(severity, Code::AssumedCluster, title).details(causes).detail(help);
    Finding { file, not_checked: unchecked.into_iter().collect(), ..finding }
}

fn doubt(site: Site, code: Code) -> Option<Doubt> {
    let setup = &site.session.setup;
    let is_found = |name: &str| setup.options.found.contains(name);
    let Machines::FromConfigs(names) = &setup.machines else {
        let was_found = site.origin().is_some_and(|origin| is_found(origin.source_map.file()));
        let is_by_chance = code == Code::PortCollision && was_found && is_port_left_to_chance(site);
        return is_by_chance.then_some(Doubt::Grave);
    };
    let configs = || site.session.agents.clients.iter().map(|agent| &agent.config);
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
        Code::PortCollision if may_be_shared() && site.group.count > 1 => Doubt::Slight,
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
    let rivals: Vec<Site> = Site::all(site.session).filter(is_rival).collect();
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
