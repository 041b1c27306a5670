//! Allocations that have no place: those that wait for one, and those that a failed deployment has given up on.

use std::sync::Arc;

use sandtable_cluster::{Cluster, Unplaced};
use sandtable_model::deployment::{Deployment, Revert};
use sandtable_model::metrics::Failure;
use sandtable_model::{JobId, State};
use sandtable_scenario::Run;
use sandtable_scheduler::{Explanation, Veto};

use crate::site::Site;

pub struct Lack {
    pub unplaced: Unplaced,
    /// For allocations that were given up on, the deployment's last words.
    pub failure: Option<String>,
    /// The version that lacked them has been rolled back, so nothing is missing now.
    pub is_reverted: bool,
    before: Option<Arc<Cluster>>,
}

/// The deployment of the version that was last asked for: of an automatic revert, the one that failed.
pub fn intended_deployment(state: &State, id: JobId) -> Option<&Deployment> {
    let job = state.job(id).filter(|job| !job.stop)?;
    let was_reverted = |it: &&Deployment| matches!(it.revert, Some(Revert::To(_))) && it.job_version + 1 == job.version;
    let reverted = state.deployments_of(id).rev().take(2).find(was_reverted);
    reverted.or(state.latest_deployment(id).filter(|it| it.is_of(job)))
}

impl Lack {
    /// The run in which the allocations were last waiting, if that is not this one.
    pub fn then(&self, run: &Run) -> Option<Run> {
        let mut then = run.fork();
        then.cluster = (**self.before.as_ref()?).clone();
        Some(then)
    }

    /// `then` is what the method of that name gave.
    pub fn explain<'a>(&self, run: &'a Run, then: Option<&'a Run>) -> Option<(Site<'a>, Explanation)> {
        let run = if self.failure.is_some() { then? } else { run };
        let Unplaced { job, group, .. } = &self.unplaced;
        Some((Site::of(run, *job, group)?, run.cluster.explain(*job, group)?))
    }
}

/// One for each group, by job.
pub fn lacks(run: &Run) -> Vec<Lack> {
    let state = run.cluster.state();
    let mut lacks = Vec::new();
    for (entry, _) in state.jobs() {
        let waiting = run.cluster.unplaced_of(entry.id).into_iter();
        let mut own: Vec<Lack> =
            waiting.map(|unplaced| Lack { unplaced, failure: None, is_reverted: false, before: None }).collect();
        let waiting = own.len();
        let abandoned = run.cluster.abandoned(entry.id).and_then(|abandoned| {
            Some((abandoned, intended_deployment(state, entry.id).filter(|it| it.id == abandoned.deployment)?))
        });
        for (unplaced, (abandoned, deployment)) in
            abandoned.iter().flat_map(|it| it.0.unplaced.iter().map(move |one| (one, it)))
        {
            let is_reverted = matches!(deployment.revert, Some(Revert::To(_)));
            match own[..waiting].binary_search_by(|lack| lack.unplaced.group.cmp(&unplaced.group)) {
                Ok(known) => own[known].unplaced.count += if is_reverted { 0 } else { unplaced.count },
                Err(_) => own.push(Lack {
                    unplaced: unplaced.clone(),
                    failure: Some(deployment.description()),
                    is_reverted,
                    before: abandoned.before.clone(),
                }),
            }
        }
        lacks.extend(own);
    }
    lacks
}

/// What is missing now.
pub fn unplaced(run: &Run) -> impl Iterator<Item = Unplaced> + use<> {
    let lacking = lacks(run).into_iter().filter(|lack| !lack.is_reverted).map(|lack| lack.unplaced);
    let mut unplaced: Vec<Unplaced> = lacking.collect();
    for (site, vetoes) in vetoes(run) {
        let (group, count) = (site.group.name.clone(), vetoes.len() as u32);
        match unplaced.iter_mut().find(|it| it.job == site.id && it.group == group) {
            Some(known) => known.count = known.count.max(count),
            None => unplaced.push(Unplaced { job: site.id, group, count, failure: Failure::default() }),
        }
    }
    unplaced.into_iter()
}

/// The placements that the servers refused, for each group that has some.
pub(crate) fn vetoes(run: &Run) -> impl Iterator<Item = (Site<'_>, Vec<&Veto>)> {
    Site::all(run).filter_map(|site| {
        let own: Vec<&Veto> = run.cluster.vetoes(site.id).iter().filter(|it| it.slot == site.slot()).collect();
        (!own.is_empty()).then_some((site, own))
    })
}
