//! Volumes that the servers track, and the claims of sticky groups.

use crate::spec::{CsiVolumeSpec, HostVolumeSpec};
use crate::words::words;
use crate::{AllocId, ClaimId, JobId, NodeId, Stamp, VolumeId};

words! {
    VolumeState { Pending = "pending", Ready = "ready", Unavailable = "unavailable" }
}

/// A dynamic host volume.
#[derive(Clone, Debug)]
pub struct HostVolume {
    pub id: VolumeId,
    pub node: NodeId,
    /// With its namespace, pool and capabilities filled in.
    pub spec: HostVolumeSpec,
    pub state: VolumeState,
    pub stamp: Stamp,
}

/// Ties a group to a host volume that it has used with `sticky = true`.
#[derive(Clone, Debug)]
pub struct Claim {
    pub id: ClaimId,
    pub job: JobId,
    pub slot: u32,
    pub volume: VolumeId,
    pub volume_name: String,
    /// Where the volume is or was.
    pub node: NodeId,
    pub alloc: AllocId,
    pub stamp: Stamp,
}

#[derive(Clone, Debug)]
pub struct CsiVolume {
    pub spec: CsiVolumeSpec,
    /// The unfinished allocations that have claimed it, oldest first.
    pub users: Vec<CsiUser>,
    pub stamp: Stamp,
}

/// Why a claim on a CSI volume is refused.
#[derive(Clone, Debug)]
pub struct CsiConflict {
    /// The label of the group's `volume` block.
    pub request: String,
    pub volume: String,
    pub access_mode: String,
    pub holder: AllocId,
}

#[derive(Clone, Debug)]
pub struct CsiUser {
    pub alloc: AllocId,
    pub job: JobId,
    pub node: NodeId,
    pub read_only: bool,
    pub access_mode: String,
}
