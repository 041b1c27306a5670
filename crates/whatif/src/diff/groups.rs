//! What a change does to each group, read off the cluster before and after it.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_advice::site::Site;
use sandtable_model::alloc::{Alloc, ClientStatus, DesiredStatus, StopReason};
use sandtable_model::job::{Group, Job};
use sandtable_model::task_state::{EventKind, RestartReason};
use sandtable_model::{Id, JobId, SimTime};
use sandtable_scenario::Run;
use sandtable_scheduler::destructive_fields;
use serde_json::Value;

use super::{ChangeKind, GroupChange};
use crate::service::{Service, seconds};

/// Keys of a job that are no part of what its file says of a group.
const NOT_OF_A_GROUP: &str = "TaskGroups Update Stop Status StatusDescription Stable Version VersionTag SubmitTime \
                              CreateIndex ModifyIndex JobModifyIndex NomadTokenID";

pub(super) fn changes(before: &Run, after: &Run) -> Vec<GroupChange> {
    let (old_state, state) = (before.cluster.state(), after.cluster.state());
    let ids: BTreeSet<JobId> = old_state.jobs().chain(state.jobs()).map(|(entry, _)| entry.id).collect();
    let mut changes = Vec::new();
    for id in ids {
        let old = if id.index() < old_state.job_count() { old_state.job(id).filter(|job| !job.stop) } else { None };
        // A version that was rolled back is still the one that was asked for.
        let submitted = after.origins.get(&id).and_then(|all| all.last()).map(|(job, _)| job);
        let submitted = submitted.filter(|job| job.job_modify_index > old_state.index());
        let new = submitted.or(state.job(id)).filter(|job| !job.stop && state.job(id).is_none_or(|now| !now.stop));
        let is_launch = old.is_none() && new.is_some_and(|job| !job.parent_id.is_empty());
        let was_collected = new.is_none() && state.job(id).is_none() && old.is_some_and(|job| job.kind.is_batch());
        if is_launch || was_collected {
            continue;
        }
        let mut held: BTreeMap<&str, Vec<&Alloc>> = BTreeMap::new();
        if old.is_some() {
            for alloc in old_state.allocs_of(id).filter(|alloc| !alloc.is_terminal()) {
                held.entry(&alloc.group().name).or_default().push(alloc);
            }
        }
        let names: BTreeSet<&str> =
            old.into_iter().chain(new).flat_map(|job| &job.task_groups).map(|it| &*it.name).collect();
        for name in names {
            let [old, new] = [old, new].map(|job| job.and_then(|job| Some((&**job, job.group(name)?))));
            let held = held.remove(name).unwrap_or_default();
            changes.extend(change(after, id, old, new, &held));
        }
    }
    changes
}

type Version<'a> = (&'a Job, &'a Group);

/// `held` are the allocations that the group had before.
fn change(after: &Run, id: JobId, old: Option<Version>, new: Option<Version>, held: &[&Alloc]) -> Option<GroupChange> {
    let (job, group) = new.or(old)?;
    let (site, state) = (Site { run: after, id, job, group }, after.cluster.state());
    let fates: Vec<Option<&Alloc>> = held.iter().map(|alloc| state.allocs().get(alloc.id)).collect();
    let is_ended = |alloc: &Alloc| alloc.is_stopped() || alloc.client == ClientStatus::Lost;
    let ended = fates.iter().filter(|alloc| alloc.map_or(!job.kind.is_batch(), is_ended)).count();
    let (kind, causes) = match (old, new) {
        (None, _) => (ChangeKind::Added, Vec::new()),
        (_, None) => (ChangeKind::Removed, Vec::new()),
        (Some(old), Some(new)) => kind(after, old, new, &fates)?,
    };
    let own = || state.allocs_of(id).filter(|alloc| site.owns(alloc));
    let placed =
        own().filter(|alloc| alloc.stamp.create_time >= after.began() && !held.iter().any(|it| it.id == alloc.id));
    let surplus = if job.kind.is_per_node() { 0 } else { held.len().saturating_sub(group.count as usize) };
    let replaced = if new.is_some() { ended.saturating_sub(surplus).min(placed.count()) } else { 0 };
    let service = Service::since(site, after.began());
    let is_meant_to_serve = new.is_some() && group.count > 0 && !job.kind.is_batch() && service.before > 0;
    Some(GroupChange {
        group: site.name(),
        change: kind,
        causes,
        before: held.len() as u32,
        after: own().filter(|alloc| !alloc.is_terminal()).count() as u32,
        replaced: replaced as u32,
        least_running: service.least,
        outage_seconds: if is_meant_to_serve { seconds(service.outage) } else { 0.0 },
        stays_down: is_meant_to_serve && service.is_down,
        seconds: seconds(length(site, service.last_change)),
        is_luck: false,
    })
}

/// `None` for a group that is left alone. `fates` are its earlier allocations as they are now.
fn kind(after: &Run, old: Version, new: Version, fates: &[Option<&Alloc>]) -> Option<(ChangeKind, Vec<String>)> {
    let release = after.cluster.state().release;
    let forced = destructive_fields(old, new, |quirk| release.has(quirk));
    if !forced.is_empty() {
        return Some((ChangeKind::Destructive, forced));
    }
    let mut fields = changed_fields(old, new);
    let fates = || fates.iter().flatten();
    // An allocation whose node no longer suits the group cannot be updated in place.
    if !fields.is_empty() && fates().any(|alloc| alloc.stop_reason == StopReason::Updating) {
        fields.retain(|field| field != "count");
        return Some((ChangeKind::Destructive, fields));
    }
    // No operator restarts a task during a change, which leaves checks and templates.
    let is_restarted = |alloc: &&Alloc| {
        let events = alloc.tasks.iter().flat_map(|task| &task.events).filter(|event| event.at > after.began());
        events.map(|event| &event.kind).any(|kind| matches!(kind, EventKind::RestartSignaled(reason) if !matches!(**reason, RestartReason::UnhealthyCheck(_))))
    };
    let displacers = [
        ("drain", fates().any(|alloc| alloc.marks.migrate && alloc.is_stopped() || alloc.client == ClientStatus::Lost)),
        ("preemption", fates().any(|alloc| alloc.desired == DesiredStatus::Evict)),
        ("template", fates().any(is_restarted)),
    ];
    let displacers = displacers.into_iter().filter(|(_, is_one)| *is_one).map(|(name, _)| name.to_owned());
    let kind = if old.1.count != new.1.count {
        ChangeKind::Scaled
    } else if fields.is_empty() {
        ChangeKind::Displaced
    } else {
        ChangeKind::InPlace
    };
    fields.extend(displacers);
    (!fields.is_empty()).then_some((kind, fields))
}

/// The settings of the job, the group and its tasks that differ, by their names in a jobspec.
fn changed_fields((old_job, old): Version, (new_job, new): Version) -> Vec<String> {
    fn json(value: impl serde::Serialize) -> Value {
        serde_json::to_value(value).unwrap_or_default()
    }
    if std::ptr::eq(old_job, new_job) {
        return Vec::new();
    }
    let of_job = |job: &Job| json(Job { task_groups: Vec::new(), ..job.clone() });
    let mut pairs = vec![(of_job(old_job), of_job(new_job), NOT_OF_A_GROUP), (json(old), json(new), "Tasks")];
    pairs.extend(old.tasks.iter().map(|task| (json(task), json(new.task(&task.name)), "")));
    let mut fields = BTreeSet::new();
    for (old, new, skipped) in &pairs {
        let keys = old.as_object().into_iter().flat_map(|object| object.keys());
        let differing = keys.filter(|key| old[key] != new[key] && !skipped.split_whitespace().any(|it| it == *key));
        fields.extend(differing.map(|key| jobspec_name(key)));
    }
    fields.into_iter().collect()
}

/// `NodePool` is written `node_pool`, and a list of blocks goes by one block's name.
fn jobspec_name(key: &str) -> String {
    let name = match key {
        "Constraints" => "constraint",
        "Affinities" => "affinity",
        "Spreads" => "spread",
        "Services" => "service",
        "Actions" => "action",
        "RestartPolicy" => "restart",
        "ReschedulePolicy" => "reschedule",
        "ParameterizedJob" => "parameterized",
        "LogConfig" => "logs",
        _ => return heck::ToSnakeCase::to_snake_case(key),
    };
    name.to_owned()
}

/// As long as the group's part of its deployment takes or, without one, until its allocations come to rest.
fn length(site: Site, last_change: Option<SimTime>) -> sandtable_model::Dur {
    let (state, began) = (site.state(), site.run.began());
    let start = site.job.submit_time.max(began);
    let deployment = state.deployments_of(site.id).find(|it| it.is_of(site.job) && it.stamp.create_time >= began);
    let end = match deployment.filter(|deployment| deployment.group(site.slot()).is_some()) {
        Some(deployment)
            if deployment.groups.len() > 1 && deployment.ended_at().is_some() && !deployment.has_failed() =>
        {
            let own = state.allocs_of(site.id).filter(|it| it.deployment == Some(deployment.id) && site.owns(it));
            own.filter_map(|alloc| Some(alloc.health.as_ref()?.at)).max().or(deployment.ended_at())
        }
        Some(deployment) => deployment.ended_at().or(Some(state.now())),
        None => last_change,
    };
    end.unwrap_or(start).max(start) - start
}
