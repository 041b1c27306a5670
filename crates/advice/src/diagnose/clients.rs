//! What the starts of tasks took for granted of their clients, and the configs that could not be checked.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_driver::Assumed;
use sandtable_driver::schema::Schema;
use sandtable_model::alloc::Alloc;
use sandtable_model::failure::Permission;
use sandtable_model::job::Task;
use sandtable_model::node::Node;
use sandtable_scenario::words::list;
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::causes::start::{Setting, settings};
use crate::problem::Problem;
use crate::site::{Site, family_name};

/// One assumption, and a task that rests on it.
struct Need<'a> {
    site: Site<'a>,
    task: &'a Task,
    assumed: Assumed,
}

impl Need<'_> {
    fn task_name(&self) -> String {
        format!("{}.{}", family_name(self.site.job, &self.site.group.name), self.task.name)
    }
}

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let needs = needs(run);
    let findings = unknown_drivers(run).into_iter().chain(permissions(run, &needs));
    let findings = findings.chain(agent_variables(&needs)).chain(belongings(&needs));
    findings.map(|finding| Problem { facet: finding.title.clone(), ..Problem::new("clients", finding) }).collect()
}

/// The newest allocation of each group speaks for it. Those of an imported job are known to have started.
fn needs(run: &Run) -> Vec<Need<'_>> {
    let state = run.cluster.state();
    let mut needs = Vec::new();
    for (entry, job) in state.jobs() {
        let mut newest: BTreeMap<u32, &Alloc> = BTreeMap::new();
        for alloc in state.allocs_of(entry.id).rev() {
            newest.entry(alloc.slot).or_insert(alloc);
            if newest.len() >= job.task_groups.len() {
                break;
            }
        }
        for alloc in newest.into_values() {
            let site = Site { run, id: entry.id, job: &alloc.job, group: alloc.group() };
            if site.origin().is_none() {
                continue;
            }
            for task in &site.group.tasks {
                let assumed =
                    run.cluster.task_setup(alloc.id, &task.name).map(|setup| setup.assumed).unwrap_or_default();
                needs.extend(assumed.into_iter().map(|assumed| Need { site, task, assumed }));
            }
        }
    }
    needs
}

fn unknown_drivers(run: &Run) -> Vec<Finding> {
    let mut by_driver: BTreeMap<&str, Vec<(Site, &Task)>> = BTreeMap::new();
    for site in Site::written(run).filter(|site| site.origin().is_some()) {
        for task in site.group.tasks.iter().filter(|task| Schema::of(&task.driver).is_none()) {
            by_driver.entry(&task.driver).or_default().push((site, task));
        }
    }
    let finding = |(driver, tasks): (&str, Vec<(Site, &Task)>)| {
        let names: Vec<String> = tasks.iter().map(|(site, task)| format!("{}.{}", site.name(), task.name)).collect();
        let title = format!("the driver {driver:?} is not known, so the config of {} is not checked", list(&names, 3));
        let near =
            sandtable_syntax::did_you_mean(driver, Schema::drivers()).map(|near| format!("Did you mean {near:?}?"));
        let (site, task) = tasks[0];
        Finding::not_checked(title, names).details(near).at(site.place(&site.task_path(&task.name).child("driver")))
    };
    by_driver.into_iter().map(finding).collect()
}

fn permissions(run: &Run, needs: &[Need]) -> Vec<Finding> {
    let mut by_driver: BTreeMap<&str, Vec<(&Need, &Permission)>> = BTreeMap::new();
    for need in needs {
        if let Assumed::Permission(permission) = &need.assumed {
            by_driver.entry(&need.task.driver).or_default().push((need, permission));
        }
    }
    let finding = |(driver, needs): (&str, Vec<(&Need, &Permission)>)| {
        let wanted: Vec<&Permission> = needs.iter().map(|(_, permission)| *permission).collect();
        let settings = settings(&Node::default(), driver, run.cluster.state().release, &wanted);
        let tasks: BTreeSet<String> = needs.iter().map(|(need, _)| need.task_name()).collect();
        let title = format!("The clients are assumed to allow what Nomad refuses by default, for {}", list(tasks, 4));
        let Need { site, task, .. } = needs[0].0;
        Finding::new(Severity::Note, Code::Assumption, title)
            .detail(format!("Their config must have, in plugin {driver:?} {{ config {{ }} }}:"))
            .details(settings.iter().map(Setting::written))
            .at(site.place(&site.task_path(&task.name).child("config")))
    };
    by_driver.into_iter().map(finding).collect()
}

fn agent_variables(needs: &[Need]) -> Vec<Finding> {
    let mut seen = BTreeSet::new();
    let finding = |need: &Need| {
        let (Assumed::AgentVariable(name), Need { site, task, .. }) = (&need.assumed, need) else { return None };
        let title = format!("{} starts only if the agent's own environment has {name}", need.task_name());
        if !seen.insert(title.clone()) {
            return None;
        }
        let finding = Finding::new(Severity::Warning, Code::FileWarning, title).detail(format!(
            "The client fills in ${{{name}}} in a config. For a shell inside the task, write ${name} or $$${{{name}}}."
        ));
        Some(finding.at(site.place(&site.task_path(&task.name).child("config"))))
    };
    needs.iter().filter_map(finding).collect()
}

fn belongings(needs: &[Need]) -> Option<Finding> {
    let mut by_kind: BTreeMap<&str, BTreeSet<&String>> = BTreeMap::new();
    for need in needs {
        let (kind, name) = match &need.assumed {
            Assumed::Meta(name) => ("Meta", name),
            Assumed::Attribute(name) => ("Attributes", name),
            Assumed::Program(name) => ("Programs", name),
            Assumed::User(name) => ("Users", name),
            Assumed::Permission(_) | Assumed::AgentVariable(_) => continue,
        };
        by_kind.entry(kind).or_default().insert(name);
    }
    if by_kind.is_empty() {
        return None;
    }
    let finding =
        Finding::new(Severity::Note, Code::Assumption, "The machines are assumed to have what their tasks name");
    Some(finding.details(by_kind.into_iter().map(|(kind, names)| format!("{kind}: {}.", list(names, 12)))))
}
