//! Placements that a failed deployment gave up on.
//!
//! Nomad cancels the blocked evaluation with the deployment, and then shows no placement failure at all.

use std::sync::Arc;

use sandtable_model::{DeploymentId, JobId};

use crate::{Cluster, Unplaced};

/// Each earlier cluster keeps alive whatever has changed since, so only so many are kept.
const MOST_KEPT: usize = 16;

#[derive(Clone)]
pub struct Abandoned {
    pub deployment: DeploymentId,
    pub unplaced: Vec<Unplaced>,
    /// The cluster just before the failure, which can still explain them. It is only for reading.
    pub before: Option<Arc<Cluster>>,
}

impl Cluster {
    /// What was unplaced when a deployment of this job last failed with something unplaced.
    pub fn abandoned(&self, job: JobId) -> Option<&Abandoned> {
        self.abandoned.get(&job).map(|abandoned| &**abandoned)
    }

    pub(crate) fn note_abandoned(&mut self, deployment: DeploymentId) {
        let job = self.state.deployments()[deployment].job;
        let unplaced = self.unplaced_of(job);
        if !unplaced.is_empty() {
            self.abandoned.remove(&job);
            let before = (self.abandoned.len() < MOST_KEPT)
                .then(|| Arc::new(Cluster { abandoned: Default::default(), ..self.clone() }));
            self.abandoned.insert(job, Arc::new(Abandoned { deployment, unplaced, before }));
        }
    }
}
