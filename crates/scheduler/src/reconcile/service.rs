//! Service and batch jobs: reconciles each group, then attempts the placements one at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::deployment::Progress;
use sandtable_model::eval::Eval;
use sandtable_model::job::Job;
use sandtable_model::metrics::Failure;
use sandtable_model::{DeploymentId, NodeId, Quirk};

use super::group::GroupReconciler;
use super::names::Names;
use super::{Context, Decisions, Need, Want, groups_of};
use crate::draft::Draft;
use crate::filter::has_same_pool_and_datacenters;
use crate::place::{Hints, Placer, Target};
use crate::plan::{Blocked, Stop};

pub(crate) fn schedule<'a>(job: &'a Arc<Job>, eval: &'a Eval, allocs: &[Vec<&'a Alloc>], placer: &mut Placer<'a>) {
    let context = Context::new(eval, job, &mut placer.draft);
    let entry = placer.draft.state.job_entry(eval.job);
    let mut groups = Vec::new();
    for (slot, position) in groups_of(job, &placer.draft) {
        let (name, allocs) = (&entry.groups[slot as usize].name, &allocs[slot as usize]);
        let decisions = match position {
            Some(position) => GroupReconciler::run(Target { job, position }, slot, allocs, &context, placer),
            None => Decisions::stop_all(allocs, !job.stop, &placer.draft),
        };
        let has_stopped_another = || groups.iter().any(|(_, other): &(_, Decisions)| other.counts.stop > 0);
        if job.stop && decisions.counts.stop > 0 && has_stopped_another() && placer.draft.meets(Quirk::StopsOneGroup) {
            continue;
        }
        if position.is_some() || decisions.counts.stop > 0 || entry.group_in(job, name).is_some() {
            groups.push((name, decisions));
        }
    }

    let draft = &mut placer.draft;
    let mut deployment =
        context.put_deployment(groups.iter_mut().filter_map(|(_, group)| group.rollout.take()).collect(), draft);
    if let Some(id) = deployment
        && groups.iter().all(|(_, group)| group.is_complete)
    {
        draft.plan.endings.push((id, Progress::Successful));
    }
    for (name, group) in groups.iter_mut() {
        group.commit(name, deployment, draft);
    }

    let wanted = groups.iter().flat_map(|(_, group)| &group.wants).map(|want| want.count as usize).sum::<usize>();
    placer.draft.plan.placements.reserve(wanted.min(4096));
    let mut failed: BTreeMap<&str, usize> = BTreeMap::new();
    let mut refusing = BTreeSet::new();
    let mut is_local = true;
    for is_update in [true, false] {
        for (name, group) in &mut groups {
            for want in group.wants.iter().filter(|want| (want.need == Need::Update) == is_update) {
                // After a group's first failure, its remaining placements are not attempted.
                let has_failed = failed.contains_key(name.as_str());
                // Once a replacement has joined an older deployment, so do the placements after it.
                deployment = want.older_deployment.unwrap_or(deployment);
                let placed = if has_failed { 0 } else { attempt_each(want, group.names.as_mut(), deployment, placer) };
                if placed < want.count {
                    // An allocation that is to be replaced lends its room, and the next evaluation may try another.
                    is_local &= want.previous.is_none_or(|it| it.is_finished()) && (has_failed || placer.is_local());
                    let plan = &mut placer.draft.plan;
                    let position = *failed.entry(name).or_insert(plan.failures.len() - 1);
                    plan.failures[position].unplaced += want.count - placed;
                    give_up(want, has_failed, &group.wants, &mut refusing, &mut placer.draft);
                }
            }
        }
    }
    if !failed.is_empty() {
        let (failures, ineligible_classes) = (placer.draft.plan.failures.clone(), placer.ineligible_classes());
        placer.draft.plan.blocked = Some(Blocked { node: None, failures, ineligible_classes, is_local });
    }
}

/// An allocation whose reschedule found no node is marked so. If that was not even attempted, the allocation is stopped
/// all the same, and its place is later filled afresh, with no history of reschedules.
///
/// The mark on a failed allocation counts as a placement. So a node that takes none refuses it, and with it the stops
/// of its other failures.
fn give_up(want: &Want, was_skipped: bool, wants: &[Want], refusing: &mut BTreeSet<NodeId>, draft: &mut Draft) {
    let (Need::Reschedule, Some(previous)) = (want.need, want.previous) else { return };
    if previous.is_stopped() || draft.state.release.has(Quirk::StoppedWhenRescheduleDue) {
        return draft.plan.unreplaced.push(previous.id);
    }
    if !was_skipped && previous.client == ClientStatus::Failed && !draft.state.node(previous.node).is_ready() {
        refusing.insert(previous.node);
    }
    if refusing.contains(&previous.node) {
        return;
    }
    if was_skipped || !is_last_on_its_node(previous, wants, draft) {
        draft.stop(previous, StopReason::Rescheduled);
    } else {
        draft.plan.unreplaced.push(previous.id);
    }
}

/// Nomad stops all that are due in random order, and can take back only the last stop on each node.
fn is_last_on_its_node(alloc: &Alloc, wants: &[Want], draft: &Draft) -> bool {
    let due = wants.iter().filter(|want| want.need == Need::Reschedule).filter_map(|want| want.previous);
    let here = due.filter(|other| other.node == alloc.node && !other.is_stopped());
    here.max_by_key(|other| draft.state.uuids.lot(other.id, 0)).is_some_and(|last| last.id == alloc.id)
}

/// Returns how many were placed before the first failure.
fn attempt_each<'a>(
    want: &Want<'a>,
    mut names: Option<&mut Names>,
    deployment: Option<DeploymentId>,
    placer: &mut Placer<'a>,
) -> u32 {
    for placed in 0..want.count {
        let index = match &mut names {
            Some(names) if want.need == Need::Fresh => names.take_promised(),
            _ => want.index,
        };
        if !attempt(&Want { index, ..*want }, deployment, placer) {
            return placed;
        }
    }
    want.count
}

/// Returns whether a node was found. If none is, an allocation that was to be updated or rescheduled stays as it is.
fn attempt<'a>(want: &Want<'a>, deployment: Option<DeploymentId>, placer: &mut Placer<'a>) -> bool {
    let displaced = match want.need {
        Need::Update => want.previous.map(|previous| (previous, StopReason::Updating)),
        _ if placer.draft.state.release.has(Quirk::StoppedWhenRescheduleDue) => None,
        _ => want.failure_replaced().map(|previous| (previous, StopReason::Unstated)),
    };
    if let Some((previous, _)) = displaced {
        placer.draft.release(previous);
    }
    placer.aim(want.target);
    let (choice, metrics) = placer.choose(&hints(want, &placer.draft));
    let Some(choice) = choice else {
        if let Some((previous, _)) = displaced {
            placer.draft.restore(previous);
        }
        let replaces = displaced.map(|(previous, _)| previous.id);
        let failure = Failure { replaces, unplaced: 0, ..placer.failure(metrics, want.index) };
        placer.draft.plan.failures.push(failure);
        return false;
    };
    placer.draft.plan.stops.extend(displaced.map(|(previous, reason)| Stop {
        alloc: previous.id,
        reason,
        client: None,
    }));
    let now = placer.draft.state.now();
    placer.place(choice, metrics, |alloc| {
        alloc.index = want.index;
        alloc.previous = want.previous.map(|previous| previous.id);
        alloc.deployment = deployment;
        let follows_canary = want.need != Need::Update && want.previous.is_some_and(|previous| previous.canary);
        alloc.canary = alloc.deployment.is_some() && (want.need == Need::Canary || follows_canary);
        if let (Need::Reschedule, Some(previous)) = (want.need, want.previous) {
            alloc.disruptions_mut().reschedules = previous.history_for_replacement(now);
        }
    });
    true
}

fn hints(want: &Want, draft: &Draft) -> Hints {
    let Some(previous) = want.previous else { return Hints { index: want.index, ..Hints::default() } };
    let failed_here = (previous.client == ClientStatus::Failed).then_some(previous.node);
    let penalised =
        previous.disruptions().reschedules.iter().map(|event| event.previous_node).chain(failed_here).collect();
    let job = want.target.job;
    let disk = &job.task_groups[want.target.position as usize].ephemeral_disk;
    let is_preferred = (disk.sticky || disk.migrate)
        && draft.state.node(previous.node).is_ready()
        && (has_same_pool_and_datacenters(job, &previous.job) || draft.meets(Quirk::StickyDiskOtherPool));
    Hints { index: want.index, penalised, preferred: is_preferred.then_some(previous.node) }
}
