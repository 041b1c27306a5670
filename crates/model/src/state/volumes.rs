//! Host volumes, claims and CSI volumes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Object, State};
use crate::alloc::Alloc;
use crate::spec::CsiVolumeSpec;
use crate::volume::{Claim, CsiConflict, CsiUser, CsiVolume, HostVolume};
use crate::{AllocId, ClaimId, Id, JobId, NodeId, Table, VolumeId};

impl State {
    pub fn host_volumes(&self) -> &Table<VolumeId, Arc<HostVolume>> {
        &self.host_volumes
    }

    /// The unfinished allocations on a volume's node that ask for it.
    pub fn users_of<'a>(&'a self, volume: &'a HostVolume) -> impl Iterator<Item = &'a Alloc> + Clone {
        self.allocs_on(volume.node).filter(|alloc| {
            let mut requests = alloc.group().volumes.values();
            !alloc.is_finished()
                && requests.any(|request| request.is_host() && request.source_for(alloc.index) == volume.spec.name)
        })
    }

    /// Stores a new volume, or replaces the one with its id.
    pub fn put_host_volume(&mut self, mut volume: HostVolume) {
        let now = self.note(Object::HostVolume(volume.id));
        volume.stamp = self.host_volumes.get(volume.id).map_or(now, |old| old.stamp);
        volume.stamp.touch(now);
        self.unlist_host_volume(volume.id);
        Arc::make_mut(&mut self.volume_index).insert((volume.node, volume.spec.name.clone(), volume.id));
        self.host_volumes.insert(volume.id, Arc::new(volume));
    }

    pub fn remove_host_volume(&mut self, id: VolumeId) {
        self.note(Object::HostVolume(id));
        self.unlist_host_volume(id);
        self.host_volumes.remove(id);
    }

    fn unlist_host_volume(&mut self, id: VolumeId) {
        if let Some(old) = self.host_volumes.get(id) {
            Arc::make_mut(&mut self.volume_index).remove(&(old.node, old.spec.name.clone(), id));
        }
    }

    /// A node's volumes in order of name, from the name `first` on.
    pub fn host_volumes_on(&self, node: NodeId, first: &str) -> impl Iterator<Item = &HostVolume> + use<'_> {
        let from = self.volume_index.range((node, first.to_owned(), VolumeId::from_index(0))..);
        from.take_while(move |key| key.0 == node).map(|key| &*self.host_volumes[key.2])
    }

    pub fn claims(&self) -> &Table<ClaimId, Claim> {
        &self.claims
    }

    pub fn claims_of(&self, job: JobId) -> impl Iterator<Item = &Claim> + Clone {
        self.job_entry(job).claims.iter().map(|&id| &self.claims[id])
    }

    pub fn claim_on(&self, job: JobId, slot: u32, volume: VolumeId) -> Option<ClaimId> {
        self.claim_index.get(&(job, slot, volume)).copied()
    }

    /// Stores a new claim, or replaces the one with its id, which must be of the same group and volume.
    pub fn put_claim(&mut self, mut claim: Claim) {
        let now = self.note(Object::Claim(claim.id));
        let old = self.claims.get(claim.id).map(|old| old.stamp);
        if old.is_none() {
            self.job_entry_mut(claim.job).claims.push(claim.id);
            Arc::make_mut(&mut self.claim_index).insert((claim.job, claim.slot, claim.volume), claim.id);
        }
        claim.stamp = old.unwrap_or(now);
        claim.stamp.touch(now);
        self.claims.insert(claim.id, claim);
    }

    pub fn remove_claim(&mut self, id: ClaimId) {
        self.note(Object::Claim(id));
        if let Some(claim) = self.claims.remove(id) {
            self.job_entry_mut(claim.job).claims.retain(|&other| other != id);
            Arc::make_mut(&mut self.claim_index).remove(&(claim.job, claim.slot, claim.volume));
        }
    }

    /// By namespace and id.
    pub fn csi_volumes(&self) -> &BTreeMap<(String, String), CsiVolume> {
        &self.csi_volumes
    }

    pub fn csi_volume(&self, namespace: &str, id: &str) -> Option<&CsiVolume> {
        self.csi_volumes.get(&(namespace.to_owned(), id.to_owned()))
    }

    pub fn put_csi_volume(&mut self, spec: CsiVolumeSpec) {
        let key = (spec.namespace.clone(), spec.id.clone());
        let now = self.note(Object::CsiVolume(Box::new(key.clone())));
        let volumes = Arc::make_mut(&mut self.csi_volumes);
        let (users, mut stamp) = volumes.remove(&key).map_or((Vec::new(), now), |old| (old.users, old.stamp));
        stamp.touch(now);
        volumes.insert(key, CsiVolume { spec, users, stamp });
    }

    pub fn remove_csi_volume(&mut self, namespace: &str, id: &str) {
        let key = (namespace.to_owned(), id.to_owned());
        Arc::make_mut(&mut self.csi_volumes).remove(&key);
        self.note(Object::CsiVolume(Box::new(key)));
    }

    /// What stands in the way of the allocation's claims. The first user fixes a volume's mode.
    pub fn csi_conflict(&self, alloc: &Alloc) -> Option<CsiConflict> {
        alloc.group().volumes.values().filter(|request| !request.is_host()).find_map(|request| {
            let volume = self.csi_volume(&alloc.job.namespace, &request.source_for(alloc.index))?;
            let mode = &volume.users.first()?.access_mode;
            let mut others = volume.users.iter().filter(|user| user.alloc != alloc.id);
            let holder = match (mode.as_str(), request.read_only) {
                ("single-node-writer", true) | ("single-node-reader-only", _) | ("multi-node-reader-only", false) => {
                    others.next()
                }
                ("single-node-writer" | "multi-node-single-writer", false) => others.find(|user| !user.read_only),
                _ => None,
            }?;
            let (request, volume) = (request.name.clone(), volume.spec.id.clone());
            Some(CsiConflict { request, volume, access_mode: mode.clone(), holder: holder.alloc })
        })
    }

    pub fn claim_csi_volumes(&mut self, id: AllocId) {
        self.recount_csi_users(id, true);
    }

    pub(super) fn recount_csi_users(&mut self, id: AllocId, is_user: bool) {
        if self.csi_volumes.is_empty() {
            return;
        }
        let alloc = &self.allocs[id];
        for request in alloc.group().volumes.values().filter(|request| !request.is_host()) {
            let key = (alloc.job.namespace.clone(), request.source_for(alloc.index).into_owned());
            let Some(volume) = Arc::make_mut(&mut self.csi_volumes).get_mut(&key) else { continue };
            volume.users.retain(|user| user.alloc != id);
            if is_user {
                let (read_only, access_mode) = (request.read_only, request.access_mode.clone());
                volume.users.push(CsiUser { alloc: id, job: alloc.job_id, node: alloc.node, read_only, access_mode });
            }
        }
    }
}
