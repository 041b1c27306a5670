//! Reads of jobs.

use std::sync::Arc;

use sandtable_cluster::Refusal;
use sandtable_model::api;
use sandtable_model::diff::diff;
use sandtable_model::job::Job;
use sandtable_model::state::JobEntry;
use serde_json::json;

use crate::call::{Answer, Call, Stop, reply};
use crate::last_indexes::Kind;
use crate::list::{merged, to_value};

pub(super) const LIST: &[&str] = &["list-jobs"];

/// The job that the path names, for a read whose index is `index`.
pub(super) fn named<'a>(
    call: &'a Call,
    missing: &str,
    index: impl Fn(&JobEntry, &Job) -> u64,
) -> Result<(&'a JobEntry, &'a Arc<Job>), Stop> {
    let entry = call.job_id().map(|id| call.state().job_entry(id));
    let found = entry.and_then(|entry| entry.job().map(|job| ((entry, job), index(entry, job))));
    call.found(found, Kind::Jobs, missing)
}

pub(super) fn list(call: &mut Call) -> Answer {
    let sees = call.sees(LIST);
    list_where(call, |job| sees(&job.namespace))
}

/// Unlike other lists, this is of every namespace unless one is named.
pub(super) fn of_pool(call: &mut Call) -> Answer {
    let wanted = Some(call.request.text("namespace")).filter(|name| !["", "*"].contains(name));
    list_where(call, |job| {
        job.node_pool == call.name
            && wanted.is_none_or(|name| name == job.namespace)
            && call.caller.rights.in_namespace(&job.namespace, LIST)
    })
}

fn list_where(call: &Call, is_wanted: impl Fn(&Job) -> bool) -> Answer {
    let (jobs, prefix, has_meta) = (call.state().jobs(), call.request.text("prefix"), call.request.flag("meta")?);
    call.at(jobs
        .clone()
        .map(|(entry, _)| entry.summary_index)
        .fold(call.world.last_indexes.last(Kind::Jobs), u64::max))?;
    let jobs = jobs.filter(|(_, job)| job.id.starts_with(prefix) && is_wanted(job));
    call.list_short(
        jobs.map(|(entry, job)| ((job.namespace.clone(), job.id.clone()), (entry, &**job))),
        |(_, job)| to_value(job),
        |(entry, job)| api::job_stub(entry, job, has_meta),
    )
}

pub(super) fn read(call: &mut Call) -> Answer {
    reply(named(call, "job not found", |_, job| job.modify_index)?.1)
}

pub(super) fn summary(call: &mut Call) -> Answer {
    let (entry, job) = named(call, "job not found", |entry, _| entry.summary_index)?;
    reply(&api::job_summary(entry, job))
}

/// Each version is compared with the one before it, or all with the one that is named.
pub(super) fn versions(call: &mut Call) -> Answer {
    let latest = |entry: &JobEntry, _: &Job| entry.versions.iter().map(|job| job.modify_index).max().unwrap_or(0);
    let versions = &named(call, "job versions not found", latest)?.0.versions;
    let base = match (call.request.number::<u64>("diff_version")?, call.request.text("diff_tag")) {
        (Some(version), _) => {
            Some(versions.iter().find(|job| job.version == version).ok_or(format!("version {version} not found")))
        }
        (None, "") => None,
        (None, tag) => {
            let has_tag = |job: &&Arc<Job>| job.version_tag.as_ref().is_some_and(|own| own.name == tag);
            Some(versions.iter().find(has_tag).ok_or(format!("tag {tag:?} not found")))
        }
    };
    let base = base.transpose().map_err(Refusal::failed)?;
    let diffs = call.request.flag("diffs")?.then(|| match base {
        Some(base) => versions.iter().map(|job| diff(Some(base), job, None)).collect::<Vec<_>>(),
        None => versions.windows(2).map(|pair| diff(Some(&pair[1]), &pair[0], None)).collect(),
    });
    reply(&json!({ "Versions": versions, "Diffs": diffs.filter(|diffs| !diffs.is_empty()), "Index": call.index.get() }))
}

pub(super) fn actions(call: &mut Call) -> Answer {
    let (_, job) = named(call, "job not found", |_, job| job.modify_index)?;
    let tasks = job.task_groups.iter().flat_map(|group| group.tasks.iter().map(move |task| (group, task)));
    let actions = tasks.flat_map(|(group, task)| {
        let own = task.actions.as_array().into_iter().flatten();
        own.map(|action| merged(action, json!({ "TaskGroupName": group.name, "TaskName": task.name })))
    });
    reply(&actions.collect::<Vec<_>>())
}
