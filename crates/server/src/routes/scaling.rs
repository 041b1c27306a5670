//! Scaling a group, and the policies that an autoscaler reads.

use sandtable_cluster::{Refusal, ScaleRequest};
use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::job::{Group, Job};
use sandtable_model::state::JobEntry;
use sandtable_model::{State, Uuid};
use serde_json::{Map, Value, json};

use super::job_reads::named;
use super::job_writes::{check_accepting, registered};
use crate::call::{Answer, Call, bad_request, reply};
use crate::last_indexes::Kind;
use crate::list::merged;
use crate::request::denied;

pub(super) const READ: &[&str] = &["read-scaling-policy", "read-job"];

/// `read-job` stands in for the right to policies only beside `list-jobs`.
fn may_see(call: &Call, namespace: &str, capability: &str) -> bool {
    let has = |capability| call.caller.rights.in_namespace(namespace, &[capability]);
    has(capability) || has("read-job") && has("list-jobs")
}

pub(super) fn scale(call: &mut Call) -> Answer {
    let body = call.body()?;
    let (fields, target) = (body.fields(), body.fields().object("Target")?);
    let count = fields.get::<Option<i64>>("Count")?.map(u32::try_from).transpose();
    let request = ScaleRequest {
        group: target.get("Group")?,
        count: count.map_err(|_| Refusal::bad_request("scaling action count can't be negative or this large"))?,
        message: fields.get("Message")?,
        is_error: fields.get("Error")?,
        meta: fields.get::<Option<Map<String, Value>>>("Meta")?.into(),
        check_index: fields.get("JobModifyIndex")?,
    };
    if !["", call.name].contains(&target.text("Job")?) {
        return bad_request("job ID in payload did not match URL");
    }
    check_accepting(call)?;
    let id = call.live_job_id().ok_or_else(|| Refusal::not_found(format!("job {:?} not found", call.name)))?;
    let eval = call.write().scale(id, request)?;
    reply(&registered(call, id, eval, ""))
}

pub(super) fn status(call: &mut Call) -> Answer {
    let allocs = call.world.last_indexes.last(Kind::Allocs);
    let (entry, job) = named(call, "job not found", |_, job| job.modify_index.max(allocs))?;
    let groups = job.task_groups.iter().map(|group| (group.name.clone(), group_status(call, entry, group)));
    reply(&json!({
        "JobID": job.id,
        "Namespace": job.namespace,
        "JobCreateIndex": job.create_index,
        "JobModifyIndex": job.modify_index,
        "JobStopped": job.stop,
        "TaskGroups": groups.collect::<Map<_, _>>(),
    }))
}

fn group_status(call: &Call, entry: &JobEntry, group: &Group) -> Value {
    let live =
        call.state().allocs_of(entry.id).filter(|alloc| alloc.group().name == group.name && !alloc.is_terminal());
    let count = |counts: fn(&&Alloc) -> bool| live.clone().filter(counts).count();
    let events = entry.scaling_events.iter().rev().filter(|event| event.group == group.name).map(|event| {
        json!({
            "Time": event.at,
            "Count": event.count,
            "PreviousCount": event.previous_count,
            "Message": event.message,
            "Error": event.is_error,
            "Meta": event.meta,
            "EvalID": event.eval.map(|id| call.state().uuid(id)),
        })
    });
    json!({
        "Desired": group.count,
        "Placed": count(|_| true),
        "Running": count(|alloc| alloc.client == ClientStatus::Running),
        "Healthy": count(|alloc| alloc.is_healthy() == Some(true)),
        "Unhealthy": count(|alloc| alloc.is_healthy() == Some(false)),
        "Events": Some(events.collect::<Vec<_>>()).filter(|events| !events.is_empty()),
    })
}

/// Each group's policy, under an id that lasts as long as the group.
pub(super) fn all(state: &State) -> impl Iterator<Item = (String, (&Job, Value))> {
    state.jobs().flat_map(move |(entry, job)| {
        job.task_groups.iter().filter_map(move |group| {
            let id = Uuid(state.uuid(entry.id).0 ^ u128::from(entry.slot(&group.name)?) << 96).to_string();
            let more = json!({ "ID": id, "CreateIndex": job.create_index, "ModifyIndex": job.job_modify_index });
            Some((id, (&**job, merged(group.scaling.as_ref()?, more))))
        })
    })
}

pub(super) fn policies(call: &mut Call) -> Answer {
    let (request, wanted) = (call.request, call.request.namespace());
    let may_list = |namespace: &str| may_see(call, namespace, "list-scaling-policies");
    if wanted != "*" && !may_list(wanted) {
        return Err(denied().into());
    }
    call.at_last(Kind::Jobs)?;
    let sees = |namespace: &str| (wanted == "*" || wanted == namespace) && may_list(namespace);
    let is_wanted = |(id, (job, policy)): &(String, (&Job, Value))| {
        sees(&job.namespace)
            && id.starts_with(request.text("prefix"))
            && ["", &job.id].contains(&request.text("job"))
            && policy["Type"].as_str().is_some_and(|kind| kind.starts_with(request.text("type")))
    };
    let found: Vec<_> = all(call.state()).filter(is_wanted).collect();
    call.list(found.iter().map(|(id, (_, policy))| (id.clone(), policy)), |policy| policy)
}

pub(super) fn policy(call: &mut Call) -> Answer {
    let found =
        all(call.state()).find(|(id, _)| id == call.name).map(|(_, (job, it))| ((job, it), job.job_modify_index));
    if let Some(((job, _), _)) = &found
        && !may_see(call, &job.namespace, "read-scaling-policy")
    {
        return Err(denied().into());
    }
    reply(&call.found(found, Kind::Jobs, "policy not found")?.1)
}
