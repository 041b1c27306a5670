//! System and sysbatch jobs: one allocation of each group on every candidate node.

mod group;
mod outcome;
mod update;

use std::sync::Arc;

use sandtable_model::AllocId;
use sandtable_model::alloc::Alloc;
use sandtable_model::deployment::{Deployment, DeploymentStatus, GroupRollout, Progress};
use sandtable_model::eval::Eval;
use sandtable_model::job::Job;

use self::group::PerNode;
use super::{Context, Decisions, groups_of};
use crate::draft::Draft;
use crate::place::{Placer, Target};

pub(crate) fn schedule<'a>(job: &'a Arc<Job>, eval: &'a Eval, allocs: &[Vec<&'a Alloc>], placer: &mut Placer<'a>) {
    let mut context = Context::new(eval, job, &mut placer.draft);
    // While the latest deployment has failed or was cancelled, newer versions get none of their own.
    let is_given_up = |ended: &&Deployment| !ended.is_active() && ended.status() != DeploymentStatus::Successful;
    context.rollout = context.rollout.or(context.ended.filter(is_given_up));
    // Made now, so that its draw of chance comes before those of the groups.
    placer.walk(job);
    let entry = placer.draft.state.job_entry(eval.job);
    let mut groups = Vec::new();
    for (slot, position) in groups_of(job, &placer.draft) {
        let (name, allocs) = (&entry.groups[slot as usize].name, &allocs[slot as usize]);
        match position {
            Some(position) => groups.push(PerNode::survey(Target { job, position }, slot, allocs, placer)),
            None if allocs.iter().all(|alloc| alloc.is_terminal()) && entry.group_in(job, name).is_none() => {}
            None => Decisions::stop_all(allocs, false, &placer.draft).commit(name, None, &mut placer.draft),
        }
    }

    let draft = &mut placer.draft;
    let has_had_one = context.rollout.is_some() || context.ended.is_some_and(|ended| ended.is_of(job));
    let fresh =
        if has_had_one { Vec::new() } else { groups.iter().filter_map(|group| group.fresh_rollout(draft)).collect() };
    let joined = context.put_deployment(fresh, draft);
    let latest = context.rollout.or(context.ended.filter(|ended| ended.is_of(job)));
    let mut deployment = draft.plan.deployment.take().or_else(|| latest.cloned());
    let of_updates = joined.or(context.rollout.map(|given_up| given_up.id));
    let mut rounds = Vec::new();
    for group in &mut groups {
        group.decisions.commit(&group.group.name, of_updates, draft);
        rounds.push(group.choose_updates(deployment.as_ref(), joined, draft));
    }
    // So a group that was waiting for room takes what another group's update has just given up.
    for (group, round) in groups.iter().zip(&mut rounds) {
        group.fill_vacancies(round, placer);
    }
    for (group, round) in groups.iter_mut().zip(rounds) {
        group.update(round, deployment.as_mut(), placer);
    }
    finish_deployment(deployment, latest, groups.iter().all(|group| group.decisions.is_complete), &mut placer.draft);
}

fn finish_deployment(deployment: Option<Deployment>, stored: Option<&Deployment>, is_done: bool, draft: &mut Draft) {
    let Some(mut deployment) = deployment else { return };
    // A new deployment says nothing of promotion until its next evaluation.
    if stored.is_some() && deployment.status() == DeploymentStatus::Running {
        deployment.progress = deployment.running_progress();
    }
    if deployment.is_active() && is_done {
        draft.plan.endings.push((deployment.id, Progress::Successful));
    }
    fn rewritten(group: &GroupRollout) -> (u32, u32, &[AllocId]) {
        (group.desired_total, group.desired_canaries, &group.placed_canaries)
    }
    let is_unchanged = |stored: &Deployment| {
        stored.progress == deployment.progress
            && stored.groups.iter().map(rewritten).eq(deployment.groups.iter().map(rewritten))
    };
    if !stored.is_some_and(is_unchanged) {
        draft.plan.deployment = Some(deployment);
    }
}
