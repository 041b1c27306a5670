//! What an existing allocation means to its group, given its node and its reschedule policy.

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::deployment::Deployment;
use sandtable_model::eval::Eval;
use sandtable_model::state::NodeStatus;
use sandtable_model::{Dur, Quirk, SimTime};

use crate::draft::Draft;

/// How early a reschedule counts as due.
const DUE_WINDOW: Dur = Dur::secs(1);

/// Where an allocation stands with its node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    /// Told to stop. Nothing more is owed to it.
    Stopped,
    /// On a reachable node, or finished.
    Settled,
    Migrating,
    Lost,
    /// Running on a node that has just fallen silent, with `lost_after` to wait.
    Disconnecting,
    /// `unknown`, and its node is still silent.
    Disconnected,
    Reconnecting,
}

pub(crate) fn standing(alloc: &Alloc, draft: &Draft) -> Standing {
    if alloc.is_stopped() {
        return Standing::Stopped;
    }
    let node = draft.state.node(alloc.node);
    let (lost_after, is_never_lost) = (alloc.group().lost_after(), alloc.group().prevent_reschedule_on_lost);
    if is_never_lost && (node.is_down() || node.status == NodeStatus::Disconnected) {
        match alloc.client {
            ClientStatus::Running => return Standing::Disconnecting,
            ClientStatus::Unknown => return Standing::Disconnected,
            _ => {}
        }
    }
    if alloc.disruptions().disconnected_at.is_some() && alloc.client != ClientStatus::Complete {
        return match node.status {
            _ if alloc.client == ClientStatus::Failed => Standing::Reconnecting,
            _ if has_expired(alloc, draft.state.now()) || node.is_down() => Standing::Lost,
            NodeStatus::Disconnected if alloc.client == ClientStatus::Unknown => Standing::Disconnected,
            NodeStatus::Disconnected => Standing::Disconnecting,
            _ => Standing::Reconnecting,
        };
    }
    match node.status {
        _ if alloc.is_finished() => Standing::Settled,
        NodeStatus::Disconnected if lost_after.is_some() && alloc.client == ClientStatus::Running => {
            Standing::Disconnecting
        }
        NodeStatus::Disconnected => Standing::Lost,
        _ if alloc.marks.migrate => Standing::Migrating,
        _ if node.is_down() => Standing::Lost,
        _ => Standing::Settled,
    }
}

/// It has been disconnected for long enough to count as lost.
pub(crate) fn has_expired(alloc: &Alloc, now: SimTime) -> bool {
    let (group, since) = (alloc.group(), alloc.disruptions().disconnected_at.unwrap_or(now));
    !group.prevent_reschedule_on_lost && group.lost_after().is_none_or(|wait| now >= since + wait)
}

/// It was told to stop, and its node went down before saying that it had.
pub(crate) fn is_lost_while_stopping(alloc: &Alloc, draft: &Draft) -> bool {
    alloc.is_stopped()
        && matches!(alloc.client, ClientStatus::Pending | ClientStatus::Running)
        && draft.state.node(alloc.node).is_down()
}

pub(crate) fn replaces_on_disconnect(alloc: &Alloc) -> bool {
    alloc.group().disconnect.as_ref().is_none_or(|disconnect| disconnect.replace)
}

/// When a replacement for a failure is due.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Due {
    Now,
    /// No delayed evaluation exists for it yet.
    At(SimTime),
    /// Never, or when a delayed evaluation or the deployment says so.
    NotYet,
}

pub(crate) fn replacement_due(
    alloc: &Alloc,
    failed_at: SimTime,
    eval: &Eval,
    rollout: Option<&Deployment>,
    draft: &Draft,
) -> Due {
    let is_in_rollout = rollout.is_some_and(|rollout| rollout.is_active() && alloc.deployment == Some(rollout.id));
    if alloc.marks.force_reschedule && alloc.reschedule_policy().is_some() {
        return Due::Now;
    }
    if is_in_rollout && !alloc.marks.reschedule {
        return Due::NotYet;
    }
    let skips_policy = match alloc.group().max_client_disconnect {
        Some(_) => Quirk::MaxDisconnectReplacedAtOnce,
        None => Quirk::DisconnectReplacedAtOnce,
    };
    if !alloc.is_terminal() && draft.meets(skips_policy) {
        return Due::Now;
    }
    // Batch work on a disconnected node keeps its place until it is lost.
    if alloc.job.kind.is_batch() && !alloc.is_terminal() && alloc.disruptions().stopped_at.is_none() {
        return Due::NotYet;
    }
    let Some(due) = alloc.reschedule_time(failed_at) else { return Due::NotYet };
    let followup = alloc.disruptions().followup_eval;
    if followup == Some(eval.id) {
        Due::Now
    } else if alloc.client == ClientStatus::Unknown {
        // Its replacement is tried once, by the delayed evaluation that its disconnect set.
        Due::NotYet
    } else if due - draft.state.now() <= DUE_WINDOW {
        Due::Now
    } else if followup.is_none() {
        Due::At(due)
    } else {
        Due::NotYet
    }
}
