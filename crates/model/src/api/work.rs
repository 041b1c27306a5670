//! Jobs in short, evaluations and deployments.

use serde::Serialize;

use super::json::{Entries, Map, NULL, OrEmpty, list, map, object, timestamp};
use super::{alloc_stub, metrics, stamp};
use crate::State;
use crate::deployment::Deployment;
use crate::eval::{Annotations, Eval, EvalStatus};
use crate::job::Job;
use crate::metrics::Failure;
use crate::state::JobEntry;

/// The short form, as in lists.
pub fn job_stub<'a>(entry: &'a JobEntry, job: &'a Job, has_meta: bool) -> impl Serialize + 'a {
    object! {
        "ID": &job.id,
        "ParentID": &job.parent_id,
        "Name": &job.name,
        "Namespace": &job.namespace,
        "Datacenters": &job.datacenters,
        "NodePool": &job.node_pool,
        "Multiregion": NULL,
        "Type": job.kind,
        "Priority": job.priority,
        "Periodic": job.periodic.is_some(),
        "ParameterizedJob": job.is_parameterized(),
        "Stop": job.stop,
        "Status": job.status,
        "StatusDescription": "",
        "JobSummary": job_summary(entry, job),
        "CreateIndex": job.create_index,
        "ModifyIndex": job.modify_index,
        "JobModifyIndex": job.job_modify_index,
        "SubmitTime": job.submit_time,
        ..has_meta.then_some(object! { "Meta": &job.meta })
    }
}

pub fn job_summary<'a>(entry: &'a JobEntry, job: &'a Job) -> impl Serialize + 'a {
    let [pending, running, dead] = entry.children;
    object! {
        "JobID": &job.id,
        "Namespace": &job.namespace,
        "Summary": Map(entry.groups.iter().map(|group| (&group.name, &group.summary))),
        "Children": object! { "Pending": pending, "Running": running, "Dead": dead },
        "CreateIndex": job.create_index,
        "ModifyIndex": entry.summary_index,
    }
}

/// `FailedTGAllocs`.
pub fn failures<'a>(state: &'a State, failures: &'a [Failure]) -> impl Serialize + 'a {
    map(failures.iter().map(|failure| (&failure.group, metrics(state, &failure.metrics, Some(failure)))))
}

pub fn annotations<'a>(state: &'a State, annotations: &'a Annotations) -> impl Serialize + 'a {
    let preempted = annotations.preempted.iter().filter_map(|&id| state.allocs().get(id));
    object! {
        "DesiredTGUpdates": &annotations.updates,
        "PreemptedAllocs": list(preempted.map(|alloc| alloc_stub(state, alloc, false))),
    }
}

pub fn eval<'a>(state: &'a State, eval: &'a Eval) -> impl Entries + 'a {
    let entry = state.job_entry(eval.job);
    let link = |id: Option<crate::EvalId>| OrEmpty(id.map(|id| state.uuid(id)));
    object! {
        "ID": state.uuid(eval.id),
        "Namespace": &entry.namespace,
        "JobID": &entry.name,
        "JobModifyIndex": eval.job_modify_index,
        "Type": eval.kind,
        "Priority": eval.priority,
        "TriggeredBy": eval.trigger,
        "Status": eval.status,
        "StatusDescription": &eval.description,
        "WaitUntil": timestamp(eval.wait_until),
        "NodeID": OrEmpty(eval.node.map(|node| &state.node(node).node.id)),
        "DeploymentID": OrEmpty(eval.deployment.map(|id| state.uuid(id))),
        "PreviousEval": link(eval.previous),
        "NextEval": link(eval.next),
        "BlockedEval": link(eval.blocked),
        "FailedTGAllocs": failures(state, &eval.failures),
        "QueuedAllocations": map(eval.queued.iter()),
        "PlanAnnotations": eval.annotations.as_ref().map(|planned| annotations(state, planned)),
        "EscapedComputedClass": eval.status == EvalStatus::Blocked && eval.ineligible_classes.is_none(),
        ..stamp(eval.stamp)
    }
}

pub fn deployment<'a>(state: &'a State, deployment: &'a Deployment) -> impl Serialize + 'a {
    let entry = state.job_entry(deployment.job);
    let groups = deployment.groups.iter().map(|group| {
        (
            &group.name,
            object! {
                "AutoRevert": group.auto_revert,
                "AutoPromote": group.auto_promote,
                "ProgressDeadline": group.progress_deadline,
                "RequireProgressBy": timestamp(group.require_progress_by),
                "Promoted": group.is_promoted(),
                "PlacedCanaries": list(group.placed_canaries.iter().map(|&id| state.uuid(id))),
                "DesiredCanaries": group.desired_canaries,
                "DesiredTotal": group.desired_total,
                "PlacedAllocs": group.placed,
                "HealthyAllocs": group.healthy,
                "UnhealthyAllocs": group.unhealthy,
            },
        )
    });
    object! {
        "ID": state.uuid(deployment.id),
        "Namespace": &entry.namespace,
        "JobID": &entry.name,
        "JobVersion": deployment.job_version,
        "JobModifyIndex": deployment.job_modify_index,
        "JobSpecModifyIndex": deployment.job_modify_index,
        "JobCreateIndex": deployment.job_create_index,
        "IsMultiregion": false,
        "EvalPriority": deployment.priority,
        "Status": deployment.status(),
        "StatusDescription": deployment.description(),
        "TaskGroups": Map(groups),
        ..stamp(deployment.stamp)
    }
}
