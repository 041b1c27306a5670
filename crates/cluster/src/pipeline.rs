//! What a deployment pipeline does to a running cluster, beyond Nomad's own commands.

use std::collections::BTreeSet;
use std::sync::Arc;

use sandtable_model::deployment::Progress;
use sandtable_model::{DeploymentId, Dur, JobId, Workload};

use crate::{Cluster, Halt};

/// A rollout that still makes progress is followed for so many hours.
const MOST_HOURS: u32 = 24;

impl Cluster {
    /// The servers restart with the release, config and workloads of `fresh`.
    /// The scheduler's config stays, since `default_scheduler_config` is read only when a cluster is born.
    pub fn restart_servers_as(&mut self, fresh: &Cluster) {
        self.state.set_release(fresh.state.release);
        self.server = fresh.server.clone();
        self.set_workloads(fresh.workloads.clone());
    }

    /// They apply to the tasks that start from now on.
    pub fn set_workloads(&mut self, workloads: Arc<[Workload]>) {
        self.workloads = workloads;
        self.last_script = None;
    }

    /// Elapsed time counts from now.
    pub fn reset_elapsed(&mut self) {
        self.clock.started_at = self.now();
    }

    /// Settles, and promotes the canaries of deployments newer than `index` as soon as they are healthy. The jobs that
    /// were promoted are added to `promoted`.
    pub fn roll_out(&mut self, index: u64, promoted: &mut Vec<JobId>) -> Result<(), Halt> {
        let mut tried = BTreeSet::new();
        let mut hours = 0;
        while hours < MOST_HOURS {
            let is_due = |cluster: &Cluster| cluster.promotable(index, &tried).is_some() || cluster.is_settled();
            let was_due = self.advance_until(self.now() + Dur::hours(1), is_due)?;
            if let Some(id) = self.promotable(index, &tried) {
                tried.insert(id);
                if self.promote_deployment(id, &[]).is_ok() {
                    promoted.push(self.state.deployments()[id].job);
                }
            } else if was_due || !self.has_open_deadline() {
                break;
            } else {
                hours += 1;
            }
        }
        self.settle()
    }

    fn promotable(&self, index: u64, tried: &BTreeSet<DeploymentId>) -> Option<DeploymentId> {
        let active = self.watchers.keys().filter(|id| !tried.contains(id));
        let mut waiting = active.filter_map(|id| self.state.deployments().get(*id)).filter(|deployment| {
            deployment.stamp.create_index > index && deployment.progress == Progress::AwaitingPromotion
        });
        let ready =
            waiting.find(|it| it.groups.iter().all(|group| !group.awaits_promotion() || !group.is_short_of_healthy()));
        ready.map(|deployment| deployment.id)
    }
}
