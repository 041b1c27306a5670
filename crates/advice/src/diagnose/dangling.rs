//! Names that refer to nothing, where the run goes on as if all were well.

use sandtable_cluster::LATEST_AWAITED_FAILURE;
use sandtable_model::job::{Job, Task};
use sandtable_model::{CheckOutcome, Workload, glob_matches};
use sandtable_scenario::words::{duration, list};
use sandtable_scenario::{Code, Finding, Run, Severity};
use sandtable_syntax::did_you_mean;

use crate::problem::Problem;
use crate::site::Site;

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let sites = Site::written(run);
    let ports = sites.flat_map(|site| site.group.tasks.iter().filter_map(move |task| unknown_port(site, task)));
    let findings = idle_workloads(run).into_iter().chain(late_failures(run)).chain(ports);
    findings.map(|it| Problem::new(it.file.clone().unwrap_or_default(), it)).collect()
}

fn unknown_port(site: Site, task: &Task) -> Option<Finding> {
    if task.driver != "podman" {
        return None;
    }
    // In a group's own network namespace it is Nomad that maps the ports, and not the driver.
    if site.group.networks.iter().any(|network| network.mode() != "host") {
        return None;
    }
    let networks = || site.group.networks.iter().chain(&task.resources.networks);
    let labels = || networks().flat_map(|it| it.reserved_ports.iter().chain(&it.dynamic_ports)).map(|it| &*it.label);
    let named = task.config["ports"].as_array()?;
    let label =
        named.iter().filter_map(|it| it.as_str()).find(|it| !it.contains("${") && labels().all(|own| own != *it))?;
    let title = format!("{}: task {:?} names the port {label:?}, which no network block has", site.name(), task.name);
    let help = did_you_mean(label, labels()).map(|near| format!("Did you mean {near:?}?"));
    let finding = Finding::new(Severity::Warning, Code::FileWarning, title).details(help);
    let effect = "The real podman driver would not start the task. Its own checks are not simulated.";
    Some(finding.detail(effect).at(site.place(&site.task_path(&task.name).child("config"))))
}

/// A block that covers no task is most likely misspelt, and the run then shows behaviour that nobody meant.
fn idle_workloads(run: &Run) -> Vec<Finding> {
    let state = run.cluster.state();
    let versions: Vec<&Job> = state.jobs().flat_map(|(entry, _)| &entry.versions).map(|job| &**job).collect();
    if versions.is_empty() || run.origins.keys().any(|id| state.job(*id).is_none()) {
        return Vec::new();
    }
    let idle = run.setup.layout.workloads.iter().filter_map(|(workload, place)| {
        let title = format!("the workload {:?} matches no task", workload.pattern);
        let why = mismatch(run, workload, &versions)?;
        Some(Finding::new(Severity::Warning, Code::FileWarning, title).detail(why).at(Some(place.clone())))
    });
    idle.collect()
}

/// Failures that are scripted for so late that no settling waits for them.
fn late_failures(run: &Run) -> Vec<Finding> {
    let late = run.setup.layout.workloads.iter().filter_map(|(workload, place)| {
        let after = match (workload.exit_code, workload.checks) {
            (Some(code), _) if code != 0 => workload.run_for?,
            (_, Some(checks)) if checks != CheckOutcome::Passing => workload.checks_after?,
            _ => return None,
        };
        if after <= LATEST_AWAITED_FAILURE || run.cluster.elapsed() > after {
            return None;
        }
        let title = format!(
            "the workload {:?} fails after {}, and the run ends before that",
            workload.pattern,
            duration(after)
        );
        let finding = Finding::new(Severity::Warning, Code::NotSettled, title).detail("A longer `sleep` plays it.");
        Some(finding.at(Some(place.clone())))
    });
    late.collect()
}

fn mismatch(run: &Run, workload: &Workload, versions: &[&Job]) -> Option<String> {
    let groups = versions.iter().flat_map(|job| job.task_groups.iter().map(move |group| (*job, group)));
    let all = groups.flat_map(|(job, group)| group.tasks.iter().map(move |task| (job, group, task)));
    let named = all.clone().filter(|(job, group, task)| workload.names(&job.id, &group.name, &task.name));
    let images = named.clone().filter_map(|(.., task)| task.config["image"].as_str());
    let has_machine = |pattern: &String| {
        let covers = |name: &str| glob_matches(pattern, name) || glob_matches(&format!("{pattern}-*"), name);
        run.cluster.machines().any(|it| covers(&it.name) || it.node.as_ref().is_some_and(|node| covers(&node.name)))
    };
    if named.clone().next().is_none() {
        let names = all.map(|(job, group, task)| format!("{}.{}.{}", job.id, group.name, task.name));
        Some(format!("The pattern is JOB.GROUP.TASK, such as {}.", list(names.take(1), 1)))
    } else if let Some(pattern) =
        workload.image.as_ref().filter(|it| !images.clone().any(|image| glob_matches(it, image)))
    {
        Some(format!("No task has the image {pattern:?}."))
    } else if let Some(version) = workload.job_version.filter(|it| named.clone().all(|(job, ..)| job.version < *it)) {
        Some(format!("The job never reaches version {version}; the first is 0."))
    } else {
        workload
            .machine
            .as_ref()
            .filter(|it| !has_machine(it))
            .map(|pattern| format!("No machine is named {pattern:?}."))
    }
}
