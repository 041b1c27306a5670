//! System and sysbatch jobs: one allocation of each group on every candidate node.

mod group;
mod outcome;

use std::sync::Arc;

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
    // While the latest deployment has failed, newer versions get none of their own.
    context.rollout = context.rollout.or(context.ended.filter(|ended| ended.status() == DeploymentStatus::Failed));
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
    for group in &mut groups {
        let of_updates = joined.or(context.rollout.map(|failed| failed.id));
        group.decisions.commit(&group.group.name, of_updates, &mut placer.draft);
        group.place(deployment.as_mut(), joined, placer);
    }
    finish_deployment(deployment, latest, groups.iter().all(|group| group.decisions.is_complete), &mut placer.draft);
}

fn finish_deployment(deployment: Option<Deployment>, stored: Option<&Deployment>, is_idle: bool, draft: &mut Draft) {
    let Some(mut deployment) = deployment else { return };
    if stored.is_none() {
        deployment.progress = deployment.running_progress();
    }
    if deployment.is_active() && is_idle && deployment.groups.iter().all(GroupRollout::is_complete) {
        draft.plan.endings.push((deployment.id, Progress::Successful));
    }
    let totals =
        |deployment: &Deployment| deployment.groups.iter().map(|group| group.desired_total).collect::<Vec<_>>();
    if stored.is_none_or(|stored| totals(stored) != totals(&deployment)) {
        draft.plan.deployment = Some(deployment);
    }
}
