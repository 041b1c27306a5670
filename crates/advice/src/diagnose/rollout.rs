//! What a new version of a job takes away at once, whatever its `update` block promises.

use sandtable_model::job::{Group, Job};
use sandtable_model::{JobId, SimTime};
use sandtable_scenario::steps::Line;
use sandtable_scenario::words::{count, list};
use sandtable_scenario::{Code, Finding, Run, Severity};

use crate::ideas;
use crate::problem::Problem;
use crate::site::{Site, group_name};

/// For the step `line`, which has just registered `new`.
pub fn problems(run: &Run, line: &Line, id: JobId, new: &Job) -> Vec<Problem> {
    let entry = run.cluster.state().job_entry(id);
    let Some(old) = new.version.checked_sub(1).and_then(|version| entry.version(version)) else { return Vec::new() };
    if old.stop || new.is_parent() || new.kind.is_batch() {
        return Vec::new();
    }
    let mut problems = Vec::new();
    for before in &old.task_groups {
        match entry.group_in(new, &before.name) {
            None => problems.extend(removed(Site { run, id, job: old, group: before }, new)),
            Some(group) if group.count != before.count => {
                let site = Site { run, id, job: new, group };
                problems.extend(undone_scaling(site, before, line).or_else(|| lowered_before_promotion(site, before)));
            }
            Some(_) => {}
        }
    }
    for problem in &mut problems {
        problem.facet = format!("version {}", new.version);
        problem.finding.time_ms = Some(run.millis(new.submit_time));
    }
    problems
}

fn running_before(site: Site, time: SimTime) -> u32 {
    let samples = site.run.cluster.availability(site.id, site.slot());
    samples.iter().rfind(|sample| sample.at <= time).map_or(0, |sample| sample.running)
}

/// `site` is the group in the version that had it.
fn removed(site: Site, new: &Job) -> Option<Problem> {
    let running = running_before(site, new.submit_time);
    if running == 0 {
        return None;
    }
    let entry = site.state().job_entry(site.id);
    let added: Vec<&Group> = new.task_groups.iter().filter(|it| entry.group_in(site.job, &it.name).is_none()).collect();
    let stopped = count(running, "allocation");
    let finding = match added.first() {
        None => {
            let title = format!("{}: the group is removed, which stops {stopped} at once", site.name());
            Finding::new(Severity::Warning, Code::CapacityDropped, title).at(site.place(&site.path()))
        }
        Some(group) => {
            let heir = Site { job: new, group, ..site };
            let names = list(added.iter().map(|group| group_name(new, &group.name)), 3);
            let title = format!("{}: the group is renamed or removed, which stops {stopped} at once", site.name());
            Finding::new(Severity::Warning, Code::CapacityDropped, title)
                .detail(format!("To Nomad, {names} is new: it gets no canaries, and max_parallel does not pace it."))
                .detail("To rename a group safely, add the new one in one release and remove the old one in the next.")
                .at(heir.place(&heir.path()))
        }
    };
    Some(Problem::of_group(site, finding))
}

fn undone_scaling(site: Site, before: &Group, line: &Line) -> Option<Problem> {
    let events = &site.state().job_entry(site.id).scaling_events;
    let scaled = events.iter().rfind(|event| event.group == before.name && event.count.is_some());
    let was_scaled = match scaled {
        Some(event) => event.count == Some(before.count),
        // An imported job has no history, but its scaling policy says that something else sets its count.
        None => before.scaling.is_some() && site.run.origins.get(&site.id).is_none_or(|all| all.len() == 1),
    };
    if !was_scaled {
        return None;
    }
    let (from, to) = (before.count, site.group.count);
    let title = format!("{}: `job run` undoes its scaling, and takes the count from {from} to {to}", site.name());
    let source = if site.is_written(&site.path().child("count")) {
        "The file's count wins over the one that the group was scaled to."
    } else {
        "A group without a count gets the min of its scaling block, or else 1, each time that the file is run."
    };
    let finding = Finding::new(Severity::Warning, Code::CapacityDropped, title)
        .detail(source)
        .detail("`nomad job run -preserve-counts` keeps the count that the group has.")
        .at(site.place(&site.path().child("count")));
    Some(Problem { ideas: ideas::for_undone_scaling(line), ..Problem::of_group(site, finding) })
}

fn lowered_before_promotion(site: Site, before: &Group) -> Option<Problem> {
    let deployment = site.state().deployments_of(site.id).rfind(|deployment| deployment.is_of(site.job))?;
    let has_canaries = deployment.group(site.slot())?.desired_canaries > 0;
    let surplus = running_before(site, site.job.submit_time).saturating_sub(site.group.count);
    if !has_canaries || surplus == 0 {
        return None;
    }
    let (from, to) = (before.count, site.group.count);
    let title =
        format!("{}: the lower count, from {from} to {to}, applies before the canaries are promoted", site.name());
    let finding = Finding::new(Severity::Warning, Code::CapacityDropped, title)
        .detail(format!(
            "It stops {} at once. A failed canary does not bring them back; a revert does.",
            count(surplus, "allocation")
        ))
        .detail("To keep them until the new version has proved itself, lower the count in a later release.")
        .at(site.place(&site.path().child("count")));
    Some(Problem::of_group(site, finding))
}
