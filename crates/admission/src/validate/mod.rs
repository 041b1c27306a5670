//! Nomad's rules for a job, in its order and its words. The job already has its defaults.

mod cluster;
mod files;
mod group;
mod mesh;
mod placement;
mod policies;
mod service;
mod task;

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::job::JobType;
use sandtable_model::written::{Job, Parameterized, Periodic};
use sandtable_model::{Dur, Quirk, Release};

pub(crate) use self::mesh::proxy;
use crate::cron::{Schedule, Zone};
use crate::problems::{List, ProblemKind, refuse};
use crate::{Context, Rejection, group_path, text, value};

pub(crate) fn job(job: &Job, context: &Context) -> Result<(), Rejection> {
    let mut list = List::default();
    cluster::before(job, context, &mut list);
    own_rules(job, context.release, &mut list);
    cluster::after(job, context, &mut list);
    list.into_result()
}

/// What the rules of a group or task need to know of their job.
#[derive(Clone, Copy)]
struct Setting<'a> {
    kind: &'a str,
    release: Release,
}

impl Setting<'_> {
    fn is_per_node(self) -> bool {
        matches!(self.kind, "system" | "sysbatch")
    }

    fn is_batch(self) -> bool {
        matches!(self.kind, "batch" | "sysbatch")
    }
}

fn own_rules(job: &Job, release: Release, list: &mut List) {
    let (id, kind) = (text(&job.id), text(&job.kind));
    let setting = Setting { kind, release };
    refuse!(list, id.is_empty(), "id", "Missing job ID");
    refuse!(list, id.contains(' '), "id", "Job ID contains a space");
    refuse!(list, id.contains('\0'), "id", "Job ID contains a null character");
    refuse!(list, text(&job.name).is_empty(), "name", "Missing job name");
    refuse!(list, text(&job.name).contains('\0'), "name", "Job Name contains a null character");
    let is_known = JobType::from_word(kind).is_some() && !(kind == "sysbatch" && release.has(Quirk::NoSysbatch));
    refuse!(list, kind.is_empty(), "type", "Missing job type");
    refuse!(list, !kind.is_empty() && !is_known, "type", "Invalid job type: {kind:?}");
    if job.datacenters.as_ref().is_none_or(Vec::is_empty) {
        list.add_kind(ProblemKind::NoDatacenters, "datacenters", "Missing job datacenters");
    }
    for datacenter in job.datacenters.iter().flatten() {
        refuse!(list, datacenter.is_empty(), "datacenters", "Job datacenter must be non-empty string");
    }
    refuse!(list, job.groups.is_empty(), "", "Missing job task groups");
    placement::constraints(&job.constraints, release, list);
    placement::affinities(&job.affinities, setting, list);
    placement::spreads(&job.spreads, setting, list);
    let description = job.ui.as_ref().map_or(0, |ui| ui.description.len());
    refuse!(list, description > 1000, "ui", "UI description must be under 1000 characters, currently {description}");
    groups(job, setting, list);
    if let Some(each) = job.periodic.as_ref().filter(|periodic| value(periodic.enabled)) {
        refuse!(
            list,
            !setting.is_batch(),
            "periodic",
            "Periodic can only be used with \"batch\" or \"sysbatch\" scheduler"
        );
        list.under(list.path.child("periodic"), format_args!(""), |list| periodic(each, list));
    }
    if let Some(each) = job.parameterized.as_ref()
        && !job.dispatched
    {
        refuse!(
            list,
            !setting.is_batch(),
            "parameterized",
            "Parameterized job can only be used with \"batch\" or \"sysbatch\" scheduler"
        );
        list.under(list.path.child("parameterized"), format_args!(""), |list| parameterized(each, list));
    }
    let is_multiregion = job.multiregion.as_ref().is_some_and(|multiregion| !multiregion.regions.is_empty());
    refuse!(list, is_multiregion, "multiregion", "Multiregion jobs are unlicensed.");
}

fn groups(job: &Job, setting: Setting, list: &mut List) {
    let mut numbers = BTreeMap::new();
    for (number, group) in (1..).zip(&job.groups) {
        let (name, count, first) = (&group.name, value(group.count), *numbers.entry(&group.name).or_insert(number));
        list.each(group_path(group), format_args!(""), |list| {
            refuse!(list, name.is_empty(), "", "Job task group {number} missing name");
            refuse!(
                list,
                !name.is_empty() && first != number,
                "",
                "Job task group {number} redefines '{name}' from group {first}"
            );
            refuse!(
                list,
                value(group.shutdown_delay) < Dur::ZERO,
                "shutdown_delay",
                "ShutdownDelay must be a positive value"
            );
            let is_too_many = setting.kind == "system" && count > 1;
            refuse!(
                list,
                is_too_many,
                "count",
                "Job task group {name} has count {count}. Count cannot exceed 1 with system scheduler"
            );
        });
    }
    for each in &job.groups {
        list.under(group_path(each), format_args!("Task group {} validation failed: ", each.name), |list| {
            group::group(each, setting, list)
        });
    }
}

fn periodic(periodic: &Periodic, list: &mut List) {
    let (cron, crons, zone) =
        (text(&periodic.cron), periodic.crons.as_deref().unwrap_or_default(), text(&periodic.time_zone));
    refuse!(list, !cron.is_empty() && !crons.is_empty(), "cron", "Only cron or crons may be used");
    refuse!(list, cron.is_empty() && crons.is_empty(), "", "Must specify a spec");
    refuse!(list, Zone::named(zone).is_none(), "time_zone", "Invalid time zone {zone:?}: unknown time zone {zone}");
    let kind = text(&periodic.spec_type);
    refuse!(list, kind != "cron", "", "Unknown periodic specification type {kind:?}");
    let specs = (!cron.is_empty())
        .then_some(("cron", cron))
        .into_iter()
        .chain(crons.iter().map(|spec| ("crons", spec.as_str())));
    for (attribute, spec) in specs {
        if let Err(reason) = Schedule::parse(spec) {
            list.add(attribute, format_args!("Invalid cron spec {spec:?}: {reason}"));
        }
    }
}

fn parameterized(parameterized: &Parameterized, list: &mut List) {
    let payload = parameterized.payload.as_str();
    refuse!(
        list,
        !matches!(payload, "optional" | "required" | "forbidden"),
        "payload",
        "Unknown payload requirement: {payload:?}"
    );
    let optional: BTreeSet<_> = parameterized.meta_optional.iter().flatten().collect();
    let both: Vec<_> =
        parameterized.meta_required.iter().flatten().filter(|key| optional.contains(key)).cloned().collect();
    let keys = both.join(" ");
    refuse!(
        list,
        !both.is_empty(),
        "meta_optional",
        "Required and optional meta keys should be disjoint. Following keys exist in both: [{keys}]"
    );
}
