//! Dynamic host volumes, their claims, and CSI volumes.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::spec::{Capability, CsiVolumeSpec, HostVolumeSpec};
use sandtable_model::state::NodeEntry;
use sandtable_model::volume::{HostVolume, VolumeState};
use sandtable_model::{ClaimId, NodeId, Quirk, Stamp, Uuid, VolumeId};

use crate::{Cluster, Refusal};

impl Cluster {
    /// Creates a volume, or updates the one that `spec.id` names. It is ready once its client has reported it.
    /// The plugin chooses the path.
    pub fn create_host_volume(&mut self, spec: HostVolumeSpec) -> Result<VolumeId, Refusal> {
        let (id, node) = self.store_host_volume(HostVolumeSpec { host_path: String::new(), ..spec }, true)?;
        self.describe_soon(self.fleet.of_node(node));
        Ok(id)
    }

    /// The same for a folder that exists already.
    pub fn register_host_volume(&mut self, spec: HostVolumeSpec) -> Result<VolumeId, Refusal> {
        if spec.node_id.is_empty() {
            return Err(Refusal::failed("cannot register volume: node ID is required"));
        }
        if spec.host_path.is_empty() {
            return Err(Refusal::failed("cannot register volume: host path is required"));
        }
        let (id, node) = self.store_host_volume(spec, true)?;
        self.describe_soon(self.fleet.of_node(node));
        Ok(id)
    }

    /// Creates a volume that is ready at once, for a scenario that begins with it.
    pub fn provide_host_volume(&mut self, spec: HostVolumeSpec) -> Result<VolumeId, Refusal> {
        let (id, node) = self.store_host_volume(spec, false)?;
        let volume = HostVolume { state: VolumeState::Ready, ..(*self.state.host_volumes()[id]).clone() };
        self.state.begin("NodeRegistration");
        self.state.update_node(node, |entry| _ = entry.volumes.insert(volume.spec.name.clone(), id));
        self.state.put_host_volume(volume);
        self.unblock(node);
        self.run_evals();
        Ok(id)
    }

    fn store_host_volume(
        &mut self,
        mut spec: HostVolumeSpec,
        asks_client: bool,
    ) -> Result<(VolumeId, NodeId), Refusal> {
        if self.state.release.has(Quirk::NoDynamicHostVolumes) {
            self.met.entry(Quirk::NoDynamicHostVolumes).or_insert(None);
            return Err(Refusal::bad_request("Error unknown volume type: host"));
        }
        fill_defaults(&mut spec)?;
        let invalid =
            |cause: String| Refusal::failed(format!("validating volume {:?} against state failed: {cause}", spec.name));
        let existing =
            Uuid::parse(&spec.id).and_then(|_| self.state.find(self.state.host_volumes(), &spec.id).first().copied());
        if existing.is_none() && !spec.id.is_empty() {
            return Err(Refusal::failed(format!("cannot update volume {:?}: volume does not exist", spec.id)));
        }
        if !self.state.namespaces().contains_key(&spec.namespace) {
            return Err(Refusal::failed(format!("volume validation failed: no such namespace {:?}", spec.namespace)));
        }
        if !spec.node_pool.is_empty() && !self.state.node_pools().contains_key(&spec.node_pool) {
            return Err(invalid(format!("node pool {:?} does not exist", spec.node_pool)));
        }
        let entry = match (existing, spec.node_id.as_str()) {
            (Some(existing), _) => self.state.node(existing.node),
            (None, "") => self.choose_volume_node(&spec)?,
            (None, id) => self.state.node_by_uuid(id).ok_or_else(|| invalid(format!("node {id:?} does not exist")))?,
        };
        if !matches!(spec.node_pool.as_str(), "" | "all") && spec.node_pool != entry.node.pool {
            return Err(invalid(format!("node ID {:?} is not in pool {:?}", entry.node.id, spec.node_pool)));
        }
        let node = entry.id;
        if existing.is_none()
            && self.state.host_volumes_on(node, &spec.name).next().is_some_and(|other| other.spec.name == spec.name)
        {
            return Err(Refusal::failed(format!(
                "HostVolume.Create error: volume name already exists on this node: name={:?}",
                spec.name
            )));
        }
        if asks_client {
            self.reachable_machine(node)?;
        }
        let (id, state) =
            existing.map_or((self.state.host_volumes().next_id(), VolumeState::Pending), |old| (old.id, old.state));
        (spec.id, spec.node_id, spec.node_pool) =
            (self.state.uuid(id).to_string(), entry.node.id.clone(), entry.node.pool.clone());
        if spec.host_path.is_empty() {
            spec.host_path = format!("/var/lib/nomad/host_volumes/{}", spec.id);
        }
        self.state.begin("HostVolumeRegistered");
        self.state.put_host_volume(HostVolume { id, node, spec, state, stamp: Stamp::default() });
        Ok((id, node))
    }

    /// The lowest node id that suits. Readiness, eligibility and free space play no part.
    fn choose_volume_node(&self, spec: &HostVolumeSpec) -> Result<&NodeEntry, Refusal> {
        let namesakes = self.state.host_volumes().iter().filter(|other| other.spec.name == spec.name);
        let taken: BTreeSet<NodeId> = namesakes.map(|other| other.node).collect();
        let plugin = format!("plugins.host_volume.{}.version", spec.plugin_id);
        let (mut existing, mut infeasible) = (0, 0);
        for entry in self.state.nodes_by_uuid("") {
            let node = &entry.node;
            let suits = |constraint| sandtable_scheduler::satisfies(&self.state, node, constraint);
            if !matches!(spec.node_pool.as_str(), "" | "all") && spec.node_pool != node.pool {
                continue;
            }
            if taken.contains(&entry.id) {
                existing += 1;
            } else if node.attributes.get(&plugin).is_some() && spec.constraints.iter().all(suits) {
                return Ok(entry);
            } else {
                infeasible += 1;
            }
        }
        Err(Refusal::failed(format!(
            "could not place volume {:?}: no node meets constraints: {existing} nodes had existing volume, \
             0 nodes filtered by node pool governance, {infeasible} nodes were infeasible",
            spec.name
        )))
    }

    pub(crate) fn volumes_on(&self, node: NodeId) -> Vec<VolumeId> {
        let mut ids: Vec<VolumeId> = self.state.host_volumes_on(node, "").map(|volume| volume.id).collect();
        ids.sort();
        ids
    }

    /// The node's client lists the volumes that it has.
    /// Returns whether they have changed.
    pub(crate) fn report_volumes(&mut self, node: NodeId) -> bool {
        let ids = self.volumes_on(node);
        let named: BTreeMap<_, _> =
            ids.iter().map(|&id| (self.state.host_volumes()[id].spec.name.clone(), id)).collect();
        let has_changed = named != self.state.node(node).volumes;
        if has_changed {
            self.state.begin("NodeRegistration");
            self.state.update_node(node, |entry| entry.volumes = named);
        }
        for id in ids {
            let volume = &self.state.host_volumes()[id];
            if volume.state != VolumeState::Ready {
                self.state.put_host_volume(HostVolume { state: VolumeState::Ready, ..(**volume).clone() });
            }
        }
        has_changed
    }

    /// Its claims stay, and no evaluation follows.
    pub fn delete_host_volume(&mut self, id: VolumeId, force: bool) -> Result<(), Refusal> {
        let volume = self.state.host_volumes().get(id).ok_or_else(|| Refusal::not_found("volume not found"))?;
        let users: Vec<String> =
            self.state.users_of(volume).map(|alloc| self.state.uuid(alloc.id).to_string()).collect();
        if !users.is_empty() {
            return Err(Refusal::failed(format!(
                "volume {} in use by allocations: [{}]",
                volume.spec.id,
                users.join(" ")
            )));
        }
        match self.reachable_machine(volume.node) {
            Ok(machine) => self.describe_soon(machine),
            Err(_) if force => {}
            Err(_) => return Err(Refusal::failed("volume cannot be removed from unknown node without force=true")),
        }
        self.state.begin("HostVolumeDeleted");
        self.state.remove_host_volume(id);
        Ok(())
    }

    /// No evaluation follows.
    pub fn delete_claim(&mut self, id: ClaimId) -> Result<(), Refusal> {
        self.state.claims().get(id).ok_or_else(|| Refusal::failed("Task group volume claim does not exist"))?;
        self.state.begin("TaskGroupHostVolumeClaimDeleted");
        self.state.remove_claim(id);
        Ok(())
    }

    /// Registers a CSI volume, whose plugin must be known. It wakes no blocked evaluation.
    pub fn register_csi_volume(&mut self, spec: CsiVolumeSpec) -> Result<(), Refusal> {
        let tasks = self.state.jobs().flat_map(|(_, job)| &job.task_groups).flat_map(|group| &group.tasks);
        let is_in_a_job =
            tasks.filter_map(|task| task.csi_plugin_config.as_ref()).any(|config| config.id == spec.plugin_id);
        if !is_in_a_job && !self.state.nodes().any(|entry| entry.csi_plugins.contains_key(&spec.plugin_id)) {
            return Err(Refusal::failed(format!("no CSI plugin named: {} could be found", spec.plugin_id)));
        }
        self.put_csi_volume(spec)
    }

    /// Stores a CSI volume without asking for its plugin, for a scenario that begins with it.
    pub fn put_csi_volume(&mut self, mut spec: CsiVolumeSpec) -> Result<(), Refusal> {
        if spec.namespace.is_empty() {
            "default".clone_into(&mut spec.namespace);
        }
        let faults = [
            (spec.id.is_empty(), "missing volume id"),
            (spec.plugin_id.is_empty(), "missing plugin id"),
            (spec.capabilities.is_empty(), "must include at least one capability block"),
        ];
        if let Some((_, fault)) = faults.iter().find(|(is_at_fault, _)| *is_at_fault) {
            return Err(Refusal::failed(format!("validation: {fault}")));
        }
        if !self.state.namespaces().contains_key(&spec.namespace) {
            return Err(Refusal::failed(format!("volume {} is in nonexistent namespace {}", spec.id, spec.namespace)));
        }
        self.state.begin("CSIVolumeRegistered");
        self.state.put_csi_volume(spec);
        if !self.state.release.has(Quirk::CsiVolumeWakesNothing) {
            self.unblock_all();
        }
        Ok(())
    }

    pub fn delete_csi_volume(&mut self, namespace: &str, id: &str) -> Result<(), Refusal> {
        let volume =
            self.state.csi_volume(namespace, id).ok_or_else(|| Refusal::failed(format!("volume not found: {id}")))?;
        if !volume.users.is_empty() {
            return Err(Refusal::failed(format!("volume in use: {id}")));
        }
        self.state.begin("CSIVolumeDeregistered");
        self.state.remove_csi_volume(namespace, id);
        Ok(())
    }
}

fn fill_defaults(spec: &mut HostVolumeSpec) -> Result<(), Refusal> {
    if spec.name.is_empty() {
        return Err(Refusal::failed("volume validation failed: missing name"));
    }
    if spec.namespace.is_empty() {
        "default".clone_into(&mut spec.namespace);
    }
    if spec.plugin_id.is_empty() && spec.host_path.is_empty() {
        "mkdir".clone_into(&mut spec.plugin_id);
    }
    if spec.capabilities.is_empty() {
        spec.capabilities
            .push(Capability { access_mode: "single-node-writer".into(), attachment_mode: "file-system".into() });
    }
    Ok(())
}
