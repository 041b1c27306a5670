//! Reconciliation: compares a job with its allocations, and decides what to stop, update and place.

mod census;
mod change;
pub(crate) mod destructive;
mod group;
mod names;
mod reconnect;
pub(crate) mod service;
mod standing;
pub(crate) mod system;

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::deployment::{Deployment, DeploymentStatus, GroupRollout, Progress};
use sandtable_model::eval::{DesiredUpdates, Eval, Trigger};
use sandtable_model::job::Job;
use sandtable_model::{AllocId, DeploymentId, SimTime};

use self::names::Names;
use self::standing::{Standing, is_lost_while_stopping, standing};
use crate::draft::Draft;
use crate::place::Target;
use crate::plan::{Followup, InPlace};

/// What all groups of a job are reconciled against.
struct Context<'a> {
    eval: &'a Eval,
    job: &'a Job,
    /// The deployment of this version, unless it has succeeded.
    rollout: Option<&'a Deployment>,
    /// The latest deployment otherwise.
    ended: Option<&'a Deployment>,
}

/// What one group needs.
#[derive(Default)]
struct Decisions<'a> {
    stops: Vec<(&'a Alloc, StopReason)>,
    updates: Vec<InPlace>,
    wants: Vec<Want<'a>>,
    /// It has the indexes for `Need::Fresh`.
    names: Option<Names>,
    disconnects: Vec<AllocId>,
    reconnects: Vec<AllocId>,
    followups: Vec<Followup>,
    /// Its entry for a deployment that does not list it yet.
    rollout: Option<GroupRollout>,
    /// It leaves nothing in the way of the deployment's success.
    is_complete: bool,
    counts: DesiredUpdates,
}

/// A placement to attempt.
#[derive(Clone, Copy)]
struct Want<'a> {
    target: Target<'a>,
    need: Need,
    /// More than one only for `Need::Fresh`.
    count: u32,
    index: u32,
    previous: Option<&'a Alloc>,
    /// Set when it is placed at an older version, with that version's deployment if there is one.
    older_deployment: Option<Option<DeploymentId>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    Update,
    Canary,
    Reschedule,
    Loss,
    Fresh,
    Migration,
}

impl<'a> Want<'a> {
    fn new(target: Target<'a>, need: Need, index: u32, previous: Option<&'a Alloc>) -> Want<'a> {
        Want { target, need, count: 1, index, previous, older_deployment: None }
    }

    /// The failed allocation that it reschedules, unless that is stopped already.
    fn failure_replaced(&self) -> Option<&'a Alloc> {
        let has_failed = |previous: &&Alloc| previous.client == ClientStatus::Failed && !previous.is_stopped();
        if self.need == Need::Reschedule { self.previous.filter(has_failed) } else { None }
    }
}

impl<'a> Decisions<'a> {
    fn stop(&mut self, alloc: &'a Alloc, reason: StopReason) {
        self.stops.push((alloc, reason));
        self.counts.stop += 1;
    }

    /// Sets an evaluation for when the `lost_after` of an allocation that disconnects now is over.
    fn await_expiry(&mut self, alloc: &Alloc, now: SimTime) {
        let is_set = |at| self.followups.iter().any(|set| set.trigger == Trigger::MaxDisconnectTimeout && set.at == at);
        if let Some(at) = alloc.group().lost_after().map(|wait| now + wait).filter(|&at| !is_set(at)) {
            self.followups.push(Followup { at, trigger: Trigger::MaxDisconnectTimeout, allocs: Vec::new() });
        }
    }

    /// Makes an allocation `unknown`.
    fn disconnect(&mut self, alloc: &Alloc) {
        self.disconnects.push(alloc.id);
        self.counts.disconnect += 1;
    }

    /// For a group that should have no allocations.
    fn stop_all(allocs: &[&'a Alloc], includes_finished: bool, draft: &Draft) -> Decisions<'a> {
        let mut decisions = Decisions { is_complete: true, ..Decisions::default() };
        for &alloc in allocs {
            match standing(alloc, draft) {
                Standing::Stopped => {}
                _ if alloc.is_finished() && !includes_finished => {}
                Standing::Lost => decisions.stop(alloc, StopReason::Lost),
                _ => decisions.stop(alloc, StopReason::NotNeeded),
            }
        }
        decisions
    }

    /// Puts all but the placements into the plan.
    fn commit(&mut self, group: &str, deployment: Option<DeploymentId>, draft: &mut Draft) {
        for &(alloc, reason) in &self.stops {
            draft.stop(alloc, reason);
        }
        for update in self.updates.drain(..) {
            draft.update_in_place(InPlace { deployment, ..update });
        }
        let plan = &mut draft.plan;
        plan.disconnects.append(&mut self.disconnects);
        plan.reconnects.append(&mut self.reconnects);
        plan.followups.append(&mut self.followups);
        plan.annotations.updates.insert(group.to_owned(), self.counts);
    }
}

impl<'a> Context<'a> {
    /// Cancels a deployment that the job has left behind.
    fn new(eval: &'a Eval, job: &'a Job, draft: &mut Draft<'a>) -> Context<'a> {
        let latest = draft.state.latest_deployment(draft.job_id);
        let rollout = latest.filter(|latest| latest.is_of(job) && latest.status() != DeploymentStatus::Successful);
        let ended = if rollout.is_none() { latest } else { None };
        if let Some(ended) = ended.filter(|ended| ended.is_active()) {
            draft.plan.endings.push((ended.id, if job.stop { Progress::JobStopped } else { Progress::Superseded }));
        }
        Context { eval, job, rollout, ended }
    }

    fn has_joined(&self, alloc: &Alloc) -> bool {
        self.rollout.is_some_and(|rollout| alloc.deployment == Some(rollout.id))
    }

    /// Puts the deployment, with any new groups, into the plan. Returns the one that new allocations join.
    fn put_deployment(&self, mut groups: Vec<GroupRollout>, draft: &mut Draft) -> Option<DeploymentId> {
        if groups.is_empty() || self.rollout.is_some_and(|rollout| !rollout.is_active()) {
            return self.rollout.filter(|rollout| rollout.is_active()).map(|rollout| rollout.id);
        }
        let fresh = || Deployment::new(draft.state.deployments().next_id(), draft.job_id, self.job);
        let mut deployment = self.rollout.cloned().unwrap_or_else(fresh);
        groups.sort_by_key(|group| group.slot);
        for group in groups {
            deployment.add_group(group);
        }
        if self.rollout.is_none() {
            deployment.progress = deployment.running_progress();
        }
        Some(draft.plan.deployment.insert(deployment).id)
    }
}

/// Go walks a map of up to so many entries in the order in which they were put, from a random one of its places. So of
/// a new job's two groups, the first comes first seven times in eight. `tests/odds` has the counts.
const SMALL_MAP: u32 = 8;

/// The job's groups as slots and positions, in random order. A group that should have no allocations has no position.
fn groups_of(job: &Job, draft: &Draft) -> Vec<(u32, Option<u32>)> {
    let entry = draft.state.job_entry(draft.job_id);
    let mut groups: Vec<_> = (0..entry.groups.len() as u32).map(|slot| (slot, None)).collect();
    for (position, group) in job.task_groups.iter().enumerate().filter(|(_, group)| group.count > 0 && !job.stop) {
        if let Some(slot) = entry.slot(&group.name) {
            groups[slot as usize].1 = Some(position as u32);
        }
    }
    let mut rng = draft.rng.borrow_mut();
    if job.kind.is_per_node() || !entry.allocs.is_empty() || !(2..=SMALL_MAP as usize).contains(&groups.len()) {
        rng.shuffle(&mut groups);
    } else {
        groups.sort_by_key(|(_, position)| *position);
        let first = rng.below(SMALL_MAP) as usize;
        if first < groups.len() {
            groups.rotate_left(first);
        }
    }
    groups
}

/// Marks as lost what was still shutting down on a node that is gone.
pub(crate) fn lose_stopping(allocs: &[Vec<&Alloc>], draft: &mut Draft) {
    for alloc in allocs.iter().flatten() {
        if is_lost_while_stopping(alloc, draft) {
            draft.stop(alloc, StopReason::Lost);
        }
    }
}
