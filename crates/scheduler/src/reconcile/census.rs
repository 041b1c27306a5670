//! Sorts a group's allocations by what they mean for its count.

use std::collections::BTreeSet;

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::deployment::{Deployment, DeploymentStatus};
use sandtable_model::job::{Group, JobType};
use sandtable_model::{AllocId, Quirk, SimTime};

use super::reconnect::{Reconnection, choose_on_reconnect};
use super::standing::{Due, Standing, replacement_due, replaces_on_disconnect, standing};
use super::{Context, Decisions};
use crate::draft::Draft;

/// Working out when a failed allocation is due costs about as much as looking at so many others.
const READS_PER_FAILURE: usize = 16;

#[derive(Default)]
pub(super) struct Census<'a> {
    /// They count toward the group's count, and keep their names.
    pub holders: Vec<&'a Alloc>,
    /// These three pass their names on to replacements.
    pub migrating: Vec<&'a Alloc>,
    pub lost: Vec<&'a Alloc>,
    pub due: Vec<&'a Alloc>,
    /// Disconnected and already replaced. They are never surplus, yet fill a place, and an update reaches them.
    pub replaced: Vec<&'a Alloc>,
    /// Holders whose replacement needs a delayed evaluation.
    pub later: Vec<(SimTime, AllocId)>,
    /// The indexes of the current deployment's canaries that are still there.
    pub canary_indexes: Vec<u32>,
    /// Sorted.
    canary_ids: Vec<AllocId>,
    /// An allocation of this version has not been stopped.
    pub has_current: bool,
}

impl<'a> Census<'a> {
    /// Stops the canaries of ended deployments and settles reconnections on the way.
    pub fn take(
        group: &Group,
        slot: u32,
        allocs: &[&'a Alloc],
        context: &Context<'a>,
        decisions: &mut Decisions<'a>,
        draft: &Draft<'a>,
    ) -> Self {
        let job = context.job;
        let failed = context.rollout.filter(|rollout| rollout.status() == DeploymentStatus::Failed);
        let ended = [context.ended, failed].into_iter().flatten();
        let discarded = sorted(ended.flat_map(|deployment| canaries_of(deployment, slot, true)));
        let canary_ids = sorted(context.rollout.into_iter().flat_map(|rollout| canaries_of(rollout, slot, false)));
        draft.count_reads(discarded.len() + canary_ids.len());
        let mut census = Census { canary_ids, ..Census::default() };
        let mut superseded = BTreeSet::new();
        for &alloc in allocs {
            let is_old = alloc.job.version < job.version;
            let standing = standing(alloc, draft);
            let is_unreplaced = standing == Standing::Stopped
                && matches!(alloc.stop_reason, StopReason::Rescheduled | StopReason::Unstated)
                && alloc.disruptions().found_no_replacement
                && !draft.meets(Quirk::UnplacedRescheduleForgotten);
            let awaits_replacement =
                (is_unreplaced || alloc.disruptions().stopped_at.is_some()) && alloc.next.is_none();
            let was_drained = standing == Standing::Stopped && alloc.marks.migrate_disable_placement;
            if was_drained && !is_old && alloc.next.is_none() && !draft.meets(Quirk::DrainedBatchRunsAgain) {
                census.holders.push(alloc);
                continue;
            }
            if job.kind == JobType::Batch && is_old && alloc.is_terminal()
                || standing == Standing::Stopped && !awaits_replacement
            {
                continue;
            }
            if alloc.client == ClientStatus::Failed {
                draft.count_reads(READS_PER_FAILURE);
            }
            // For the evaluation that finds it disconnected, a canary counts like any other allocation.
            if standing == Standing::Disconnecting && alloc.canary {
                census.canary_ids.retain(|&id| id != alloc.id);
            }
            let is_canary = census.is_canary(alloc);
            let stop_reason = match standing {
                _ if discarded.binary_search(&alloc.id).is_ok() => Some(StopReason::NotNeeded),
                _ if superseded.contains(&alloc.id) => Some(StopReason::Reconnected),
                Standing::Migrating if is_canary => Some(StopReason::Migrating),
                Standing::Lost if is_canary && alloc.canary || alloc.next.is_some() => Some(StopReason::Lost),
                Standing::Reconnecting => match choose_on_reconnect(alloc, job, group, draft.state) {
                    Reconnection::Stop(reason) => Some(reason),
                    Reconnection::Keep(replacements) => {
                        superseded.extend(replacements.iter().map(|replacement| replacement.id));
                        decisions.reconnects.push(alloc.id);
                        decisions.counts.reconnect += 1;
                        None
                    }
                },
                _ => None,
            };
            census.has_current |= !is_old;
            match stop_reason {
                Some(reason) => decisions.stop(alloc, reason),
                None => {
                    if is_canary {
                        census.canary_indexes.push(alloc.index);
                    }
                    census.sort(alloc, standing, context, decisions, draft);
                }
            }
        }
        census
    }

    pub fn is_canary(&self, alloc: &Alloc) -> bool {
        self.canary_ids.binary_search(&alloc.id).is_ok()
    }

    fn sort(
        &mut self,
        alloc: &'a Alloc,
        standing: Standing,
        context: &Context,
        decisions: &mut Decisions<'a>,
        draft: &Draft,
    ) {
        let now = draft.state.now();
        if standing == Standing::Disconnecting {
            decisions.disconnect(alloc);
            decisions.await_expiry(alloc, now);
        }
        let failed_at = match standing {
            Standing::Migrating if alloc.disruptions().stopped_at.is_some() => {
                decisions.stop(alloc, StopReason::Migrating);
                Some(alloc.failed_at())
            }
            Standing::Migrating => return self.migrating.push(alloc),
            Standing::Lost => return self.lost.push(alloc),
            Standing::Disconnecting | Standing::Disconnected if alloc.next.is_some() => {
                return self.replaced.push(alloc);
            }
            Standing::Disconnecting => replaces_on_disconnect(alloc).then_some(now),
            Standing::Disconnected => replaces_on_disconnect(alloc).then(|| alloc.failed_at()),
            Standing::Stopped => Some(alloc.failed_at()),
            Standing::Reconnecting => None,
            Standing::Settled if alloc.is_finished() && alloc.next.is_some() => return,
            Standing::Settled if alloc.client == ClientStatus::Failed => Some(alloc.failed_at()),
            // A service's allocation that ends no longer counts. Finished batch work does, and is not repeated.
            Standing::Settled if alloc.is_finished() && context.job.kind != JobType::Batch => return,
            Standing::Settled => None,
        };
        match failed_at.map_or(Due::NotYet, |at| replacement_due(alloc, at, context.eval, context.rollout, draft)) {
            Due::Now => return self.due.push(alloc),
            Due::At(time) => self.later.push((time, alloc.id)),
            Due::NotYet => {}
        }
        self.holders.push(alloc);
    }
}

fn canaries_of(deployment: &Deployment, slot: u32, only_unpromoted: bool) -> impl Iterator<Item = AllocId> {
    let group = deployment.group(slot).filter(|group| !(only_unpromoted && group.is_promoted()));
    group.into_iter().flat_map(|group| group.placed_canaries.iter().copied())
}

fn sorted(ids: impl Iterator<Item = AllocId>) -> Vec<AllocId> {
    let mut ids: Vec<_> = ids.collect();
    ids.sort();
    ids
}
