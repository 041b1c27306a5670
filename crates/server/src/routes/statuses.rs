//! `jobs/statuses`: each job with its allocations and its latest deployment, as Nomad's web UI lists them.

use std::cmp::Reverse;

use sandtable_cluster::Refusal;
use sandtable_model::alloc::Alloc;
use sandtable_model::deployment::Deployment;
use sandtable_model::job::Job;
use sandtable_model::state::JobEntry;
use sandtable_model::{State, api};
use serde::Deserialize;
use serde_json::{Value, json};

use super::READ_JOB;
use crate::call::{Answer, Call};
use crate::last_indexes::Kind;
use crate::list::{Key, to_value};

/// The job that changed last comes first.
impl Key for (Reverse<u64>, (String, String)) {
    fn token(&self) -> String {
        format!("{}.{}", self.0.0, self.1.token())
    }

    fn from_token(token: &str) -> Option<Self> {
        let (index, job) = token.split_once('.')?;
        Some((Reverse(index.parse().ok()?), Key::from_token(job)?))
    }
}

#[derive(Default, Deserialize)]
struct Wanted {
    #[serde(default, alias = "Jobs")]
    jobs: Option<Vec<Named>>,
}

#[derive(Deserialize)]
struct Named {
    #[serde(alias = "ID")]
    id: String,
    #[serde(default, alias = "Namespace")]
    namespace: String,
}

/// A body narrows the list to the jobs that it names.
pub(super) fn list(call: &mut Call) -> Answer {
    let (state, request) = (call.state(), call.request);
    let wanted: Wanted = match &request.body[..] {
        [] => Wanted::default(),
        body => serde_json::from_slice(body).map_err(|error| Refusal::bad_request(error.to_string()))?,
    };
    let kinds = [Kind::Jobs, Kind::Allocs, Kind::Deployments];
    call.at(kinds.map(|kind| call.world.last_indexes.last(kind)).into_iter().max().unwrap_or(0))?;
    let (sees, has_children) = (call.sees(READ_JOB), request.flag("include_children")?);
    let is_named = |named: &Named, job: &Job| {
        let namespace = if named.namespace.is_empty() { request.namespace() } else { &named.namespace };
        named.id == job.id && namespace == job.namespace && call.caller.rights.in_namespace(namespace, READ_JOB)
    };
    let is_listed = |job: &Job| match wanted.jobs.as_deref() {
        None | Some([]) => sees(&job.namespace) && (has_children || job.parent_id.is_empty()),
        Some(jobs) => jobs.iter().any(|named| is_named(named, job)),
    };
    let key = |job: &Job| (Reverse(job.modify_index), (job.namespace.clone(), job.id.clone()));
    let jobs = state.jobs().filter(|(_, job)| is_listed(job)).map(|(entry, job)| (key(job), (entry, &**job)));
    call.list_short(jobs, |(_, job)| to_value(job), |(entry, job)| status(state, entry, job))
}

fn status(state: &State, entry: &JobEntry, job: &Job) -> Value {
    let allocs: Vec<Value> = state.allocs_of(entry.id).map(|alloc| of_alloc(state, alloc)).collect();
    let children = (job.periodic.is_some() || job.is_parameterized()).then(|| {
        let own = state.jobs().filter(|(_, child)| child.parent_id == job.id && child.namespace == job.namespace);
        own.map(|(_, child)| child.status).collect::<Vec<_>>()
    });
    json!({
        "ID": job.id,
        "Name": job.name,
        "Namespace": job.namespace,
        "ParentID": job.parent_id,
        "Type": job.kind,
        "NodePool": job.node_pool,
        "Datacenters": job.datacenters,
        "Priority": job.priority,
        "Version": job.version,
        "SubmitTime": job.submit_time,
        "ModifyIndex": job.modify_index,
        "Status": job.status,
        "Stop": job.stop,
        "IsPack": job.meta.contains_key("pack.name"),
        "GroupCountSum": job.task_groups.iter().map(|group| u64::from(group.count)).sum::<u64>(),
        "Allocs": if allocs.is_empty() { Value::Null } else { allocs.into() },
        "ChildStatuses": children,
        "LatestDeployment": state.latest_deployment(entry.id).map(|deployment| of_deployment(state, deployment)),
    })
}

fn of_alloc(state: &State, alloc: &Alloc) -> Value {
    let stub = to_value(api::alloc_stub(state, alloc, false));
    let health = &stub["DeploymentStatus"];
    json!({
        "ID": stub["ID"],
        "Group": stub["TaskGroup"],
        "ClientStatus": stub["ClientStatus"],
        "NodeID": stub["NodeID"],
        "JobVersion": stub["JobVersion"],
        "FollowupEvalID": stub["FollowupEvalID"],
        "HasPausedTask": false,
        "DeploymentStatus": { "Canary": health["Canary"] == true, "Healthy": health["Healthy"] },
    })
}

fn of_deployment(state: &State, deployment: &Deployment) -> Value {
    let whole = to_value(api::deployment(state, deployment));
    let mut with_canaries = deployment.groups.iter().filter(|group| group.desired_canaries > 0).peekable();
    let has_canaries = with_canaries.peek().is_some();
    json!({
        "ID": whole["ID"],
        "JobVersion": deployment.job_version,
        "Status": whole["Status"],
        "StatusDescription": whole["StatusDescription"],
        "IsActive": deployment.is_active(),
        "RequiresPromotion": deployment.is_active() && with_canaries.clone().any(|group| !group.is_promoted()),
        "AllAutoPromote": has_canaries && with_canaries.all(|group| group.auto_promote),
    })
}
