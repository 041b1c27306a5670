//! Spreads and affinities that do nothing. Being mere preferences, they fail without a word from Nomad.

use std::collections::BTreeSet;

use sandtable_model::job::{Affinity, Constraint, Spread};
use sandtable_model::node::Node;
use sandtable_model::written::Path;
use sandtable_scenario::words::{count, list};
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::ideas;
use crate::ideas::Wish;
use crate::problem::Problem;
use crate::site::{Site, job_name};

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let mut problems = Vec::new();
    for site in Site::all(run).filter(|site| !site.job.stop && site.job.parent_id.is_empty()) {
        let Site { job, group, .. } = site;
        let mut owners: Vec<(Path, &[Spread], &[Affinity])> = vec![(site.path(), &group.spreads, &group.affinities)];
        owners.extend(group.tasks.iter().map(|task| (site.task_path(&task.name), &[][..], &task.affinities[..])));
        if job.task_groups[0].name == group.name {
            problems.extend(idle_spread(site));
            owners.push((Path::job(), &job.spreads, &job.affinities));
        }
        // Machines that were assumed do not have all that the real ones have.
        if !run.setup.assumed.is_empty() {
            continue;
        }
        for (owner, spreads, affinities) in owners {
            for (index, spread) in spreads.iter().enumerate() {
                let wish = Wish { path: owner.nth("spread", index), attribute: &spread.attribute, value: "" };
                problems.extend(unmet(site, Code::SpreadIneffective, &wish, "is_set"));
            }
            for (index, it) in affinities.iter().enumerate().filter(|(_, it)| it.weight > 0) {
                let wish = Wish { path: owner.nth("affinity", index), attribute: &it.l_target, value: &it.r_target };
                problems.extend(unmet(site, Code::AffinityIneffective, &wish, &it.operand));
            }
        }
    }
    problems
}

/// A preference for a value that nodes may gain later is no mistake, so that is told only when it looks misspelt.
fn unmet(site: Site, code: Code, wish: &Wish, operand: &str) -> Option<Problem> {
    let (state, constraint) = (site.state(), Constraint::new(wish.attribute, operand, wish.value));
    if state.nodes().any(|entry| sandtable_scheduler::satisfies(state, &entry.node, &constraint)) {
        return None;
    }
    let nodes: Vec<&Node> = state.nodes().take(1000).map(|entry| &*entry.node).collect();
    let found: BTreeSet<&str> = nodes.iter().filter_map(|node| node.resolve(wish.attribute)).collect();
    let idea = ideas::near_miss(site, wish, &nodes);
    let kind = if code == Code::SpreadIneffective { "spread" } else { "affinity" };
    let (why, detail) = match list(found.iter().map(|value| format!("{value:?}")), 4).as_str() {
        _ if nodes.is_empty() || !found.is_empty() && idea.is_none() => return None,
        "" => (format!("no node has {}", wish.attribute), None),
        values => (format!("no node meets {constraint}"), Some(format!("The nodes have {values}."))),
    };
    let name = job_name(site.job);
    let finding = Finding::new(Severity::Warning, code, format!("{name}: the {kind} has no effect: {why}"));
    let finding = finding.details(detail).at(site.place(&wish.path));
    Some(Problem { facet: why, ideas: Vec::from_iter(idea), ..Problem::new(name, finding) })
}

/// A job's `spread` counts each group by itself, so it does nothing for groups of one allocation.
fn idle_spread(site: Site) -> Option<Problem> {
    let (job, state) = (site.job, site.state());
    if job.task_groups.len() < 2 || job.task_groups.iter().any(|it| it.count > 1) {
        return None;
    }
    let spread = job.spreads.first()?;
    let nodes: Vec<_> =
        state.allocs_of(site.id).filter(|it| !it.is_terminal()).map(|it| &state.node(it.node).node).collect();
    let used: BTreeSet<&str> = nodes.iter().filter_map(|node| node.resolve(&spread.attribute)).collect();
    let all: BTreeSet<&str> =
        state.nodes().filter(|it| it.is_ready()).filter_map(|it| it.node.resolve(&spread.attribute)).collect();
    if used.len() >= nodes.len().min(all.len()) {
        return None;
    }
    let title = format!(
        "{}: the spread has no effect, and {} share {}",
        job_name(job),
        count(nodes.len(), "group"),
        list(&used, 3)
    );
    let why = "A spread counts the allocations of each group apart, even when it is written on the job, and these have one each.";
    let finding = Finding::new(Severity::Warning, Code::SpreadIneffective, title).detail(why);
    let mut problem = Problem::new(job_name(job), finding.at(site.place(&Path::job().nth("spread", 0))));
    problem.ideas = ideas::for_idle_spread(site, &spread.attribute);
    Some(problem)
}
