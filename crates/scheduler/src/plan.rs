//! What an evaluation decides. The cluster stores it.

use std::sync::Arc;

use sandtable_model::alloc::{Alloc, ClientStatus, Granted, StopReason};
use sandtable_model::deployment::{Deployment, Progress};
use sandtable_model::eval::{Annotations, Trigger};
use sandtable_model::metrics::Failure;
use sandtable_model::{AllocId, DeploymentId, NodeId, Quirk, SimTime};

use crate::Veto;

#[derive(Debug, Default)]
pub struct Plan {
    pub stops: Vec<Stop>,
    /// Their ids follow the state's last, in order.
    pub placements: Vec<Alloc>,
    pub updates: Vec<InPlace>,
    pub evictions: Vec<Eviction>,
    /// Allocations that become `unknown`.
    pub disconnects: Vec<AllocId>,
    /// Allocations that carry on after reconnecting.
    pub reconnects: Vec<AllocId>,
    /// Failed allocations whose replacement found no node.
    pub unreplaced: Vec<AllocId>,
    /// By group: the canaries of a system job that found room and were more than are wanted. They show as queued.
    pub taken_back: Vec<(String, u32)>,
    pub followups: Vec<Followup>,
    /// A new deployment, or the latest one with changed totals.
    pub deployment: Option<Deployment>,
    /// Deployments that are cancelled or have succeeded.
    pub endings: Vec<(DeploymentId, Progress)>,
    pub failures: Vec<Failure>,
    /// Present if a blocked evaluation should wait for room.
    pub blocked: Option<Blocked>,
    pub annotations: Annotations,
    /// The placements that the commit check refused. If there are any, the evaluation must start over.
    pub vetoes: Vec<Veto>,
    /// The servers cannot store this plan at all.
    pub is_unstorable: bool,
    /// The rows of the version table that decided something, whether or not they affect this release.
    pub met: Vec<Quirk>,
    /// How many allocations, nodes and the like it took a look at. The cluster counts that toward its limit on events.
    pub reads: usize,
}

impl Plan {
    pub(crate) fn changes_nothing(&self) -> bool {
        let of_allocs = self.stops.len() + self.placements.len() + self.updates.len() + self.unreplaced.len();
        let of_clients = self.disconnects.len() + self.reconnects.len() + self.followups.len();
        of_allocs + of_clients + self.endings.len() + self.vetoes.len() == 0 && self.deployment.is_none()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub alloc: AllocId,
    pub reason: StopReason,
    /// What the servers write for a client that cannot speak.
    pub client: Option<ClientStatus>,
}

/// An allocation that moves to the job's current version without being replaced.
#[derive(Debug)]
pub struct InPlace {
    pub alloc: AllocId,
    pub group_position: u32,
    pub resources: Granted,
    pub deployment: Option<DeploymentId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Eviction {
    pub victim: AllocId,
    pub by: AllocId,
}

/// A delayed evaluation, and the allocations that wait for it.
#[derive(Debug)]
pub struct Followup {
    pub at: SimTime,
    pub trigger: Trigger,
    pub allocs: Vec<AllocId>,
}

#[derive(Clone, Debug)]
pub struct Blocked {
    /// For a system job, the first node that had no room.
    pub node: Option<NodeId>,
    pub failures: Vec<Failure>,
    pub ineligible_classes: Option<Arc<[u32]>>,
    /// Each node refused for what it is and what it holds, and so will refuse again until it eases.
    pub is_local: bool,
}
