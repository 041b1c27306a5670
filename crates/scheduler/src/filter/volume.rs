//! Host volumes, sticky claims and CSI volumes.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::job::{Group, VolumeRequest};
use sandtable_model::volume::{Claim, CsiVolume, HostVolume, VolumeState};
use sandtable_model::{Quirk, VolumeId};

use crate::ask::Ask;
use crate::draft::{Draft, NodeView};
use crate::{CsiProblem, Rejection, VolumeProblem};

const SINGLE_WRITER: &str = "single-node-single-writer";

/// A group's volume requests during one attempt.
pub(crate) struct Volumes<'a> {
    namespace: &'a str,
    /// The index in the allocation's name, for `per_alloc`.
    index: u32,
    /// Host volumes first.
    requests: Vec<&'a VolumeRequest>,
    open_claims: Vec<&'a Claim>,
}

impl<'a> Volumes<'a> {
    pub fn new(ask: &Ask<'a>, index: u32, draft: &Draft<'a>) -> Volumes<'a> {
        let mut requests: Vec<_> = ask.group.volumes.values().collect();
        draft.rng.borrow_mut().shuffle(&mut requests);
        requests.sort_by_key(|request| !request.is_host());
        let is_sticky = requests.iter().any(|request| request.sticky);
        let open_claims = if is_sticky { open_claims(ask, draft) } else { Vec::new() };
        Volumes { namespace: &ask.job.namespace, index, requests, open_claims }
    }

    /// The first request that fails. A claim is struck off as soon as its node passes, chosen or not.
    pub fn check(&mut self, view: &NodeView) -> Option<Rejection> {
        let mut has_met_sticky = false;
        for &request in &self.requests {
            if let Some(rejection) = self.check_request(request, view)
                && !(has_met_sticky && request.is_host() && view.draft.meets(Quirk::StickySkipsChecks))
            {
                return Some(rejection);
            }
            if request.sticky && request.is_host() && !has_met_sticky {
                has_met_sticky = true;
                let volume = view.entry.volumes.get(&*request.source_for(self.index));
                self.open_claims.retain(|claim| Some(&claim.volume) != volume);
            }
        }
        None
    }

    pub fn all_rejections(&self, view: &NodeView) -> Vec<Rejection> {
        self.requests.iter().filter_map(|request| self.check_request(request, view)).collect()
    }

    fn check_request(&self, request: &VolumeRequest, view: &NodeView) -> Option<Rejection> {
        let source = request.source_for(self.index);
        let problem = if request.is_host() {
            self.check_host(request, &source, view).err()?
        } else {
            let volume = view.draft.state.csi_volume(self.namespace, &source);
            VolumeProblem::Csi(volume.map_or(Err(CsiProblem::Absent), |volume| check_csi(request, volume, view)).err()?)
        };
        Some(Rejection::Volume { volume: request.name.clone(), source: source.into_owned(), problem })
    }

    fn check_host(&self, request: &VolumeRequest, source: &str, view: &NodeView) -> Result<(), VolumeProblem> {
        let id: Option<VolumeId> = view.entry.volumes.get(source).copied();
        if let Some(id) = id {
            let volume = view.draft.state.host_volumes().get(id).ok_or(VolumeProblem::Absent)?;
            self.check_dynamic(request, volume, view)?;
        } else if view.entry.node.host_volumes.get(source).ok_or(VolumeProblem::Absent)?.read_only && !request.read_only
        {
            return Err(VolumeProblem::ReadOnly);
        } else if request.sticky && !view.draft.meets(Quirk::StickySkipsChecks) {
            return Err(VolumeProblem::StickyOnStatic);
        }
        let claims = &self.open_claims;
        if request.sticky && !claims.is_empty() && !claims.iter().any(|claim| Some(claim.volume) == id) {
            return Err(VolumeProblem::Claimed(claims.iter().map(|claim| claim.id).collect()));
        }
        Ok(())
    }

    fn check_dynamic(
        &self,
        request: &VolumeRequest,
        volume: &HostVolume,
        view: &NodeView,
    ) -> Result<(), VolumeProblem> {
        let access_mode = match (request.access_mode.as_str(), request.read_only) {
            ("", true) => "single-node-reader-only",
            ("", false) => "single-node-writer",
            (mode, _) => mode,
        };
        let attachment_mode = if request.attachment_mode.is_empty() { "file-system" } else { &request.attachment_mode };
        if volume.spec.namespace != self.namespace {
            return Err(VolumeProblem::OtherNamespace(volume.spec.namespace.clone()));
        }
        if volume.state != VolumeState::Ready {
            return Err(VolumeProblem::NotReady(volume.state));
        }
        if !volume
            .spec
            .capabilities
            .iter()
            .any(|c| c.access_mode == access_mode && c.attachment_mode == attachment_mode)
        {
            let (access_mode, attachment_mode) = (access_mode.to_owned(), attachment_mode.to_owned());
            return Err(VolumeProblem::NoCapability { access_mode, attachment_mode });
        }
        let writes_here = |alloc: &&Alloc| {
            host_requests(group_now(alloc, view.draft))
                .any(|other| !other.read_only && other.source == volume.spec.name)
        };
        match access_mode {
            "single-node-reader-only" if !request.read_only => Err(VolumeProblem::ReadOnly),
            "single-node-writer" if request.read_only => Err(VolumeProblem::WriterModeReadOnly),
            SINGLE_WRITER => {
                view.occupants().find(writes_here).map_or(Ok(()), |writer| Err(VolumeProblem::HasWriter(writer.id)))
            }
            _ => Ok(()),
        }
    }
}

fn host_requests(group: &Group) -> impl Iterator<Item = &VolumeRequest> {
    group.volumes.values().filter(|request| request.is_host())
}

/// The allocation's group as its job now defines it.
fn group_now<'a>(alloc: &'a Alloc, draft: &Draft<'a>) -> &'a Group {
    draft.state.job(alloc.job_id).and_then(|job| job.group(&alloc.group().name)).unwrap_or(alloc.group())
}

/// The claims that a sticky request must return to.
fn open_claims<'a>(ask: &Ask<'a>, draft: &Draft<'a>) -> Vec<&'a Claim> {
    let state = draft.state;
    let is_open = |claim: &&Claim| {
        let is_void = state.host_volumes().get(claim.volume).is_none() || state.allocs().get(claim.alloc).is_none();
        let view = draft.view(claim.node);
        let is_met =
            view.occupants().any(|alloc| alloc.job_id == claim.job && alloc.slot == claim.slot && !alloc.is_stopped());
        let is_met_by_namesake = view.occupants().any(|alloc| alloc.group().name == ask.group.name);
        let is_met =
            if is_met != is_met_by_namesake && draft.meets(Quirk::StickyClaimMetByStopping) { !is_met } else { is_met };
        let (is_open, is_own) = (!is_void && !is_met, claim.slot == ask.slot);
        if is_open != is_own && draft.meets(Quirk::StickyClaimsBlock) { is_own } else { is_open }
    };
    state.claims_of(draft.job_id).filter(is_open).collect()
}

fn check_csi(request: &VolumeRequest, volume: &CsiVolume, view: &NodeView) -> Result<(), CsiProblem> {
    let spec = &volume.spec;
    let name = || spec.plugin_id.clone();
    let plugin = view.entry.csi_plugins.get(&spec.plugin_id).ok_or_else(|| CsiProblem::PluginMissing(name()))?;
    if !plugin.healthy {
        return Err(CsiProblem::PluginUnhealthy(name()));
    }
    if plugin.max_volumes > 0 && volumes_counted(&spec.plugin_id, view) >= plugin.max_volumes as usize {
        return Err(CsiProblem::PluginFull(name()));
    }
    let is_met = |segments: &BTreeMap<String, String>| {
        segments.iter().all(|(key, value)| plugin.topology.get(key) == Some(value))
            && (segments.len() == plugin.topology.len() || !view.draft.meets(Quirk::TopologyMustBeEqual))
    };
    if !spec.topologies.is_empty() && !spec.topologies.iter().any(is_met) {
        return Err(CsiProblem::Topology);
    }
    if lacks_controller(&spec.plugin_id, view.draft) {
        return Err(CsiProblem::NoController { plugin: name(), is_reader: request.read_only });
    }
    if request.read_only {
        return Ok(());
    }
    // The first user fixes the volume's mode for as long as it has any.
    let mode = volume.users.first().map(|user| user.access_mode.as_str());
    let can_write = |mode: &str| mode.ends_with("writer");
    if !mode.map_or_else(|| spec.capabilities.iter().any(|capability| can_write(&capability.access_mode)), can_write) {
        return Err(CsiProblem::ReadOnly);
    }
    let rival = volume.users.iter().find(|user| !user.read_only && user.job != view.draft.job_id);
    match (mode, rival) {
        (Some("single-node-writer" | "multi-node-single-writer"), Some(rival)) => {
            Err(CsiProblem::HasWriter(rival.alloc))
        }
        _ => Ok(()),
    }
}

/// The plugin's volumes that count toward a node's limit: those of every allocation that is not stopped, finished or
/// not. They go by the source as written, so a `per_alloc` volume is not found.
fn volumes_counted(plugin: &str, view: &NodeView) -> usize {
    let state = view.draft.state;
    let mut volumes = BTreeSet::new();
    for alloc in state.allocs_on(view.entry.id).filter(|alloc| !alloc.is_stopped()) {
        for request in alloc.group().volumes.values().filter(|request| !request.is_host()) {
            let namespace = &alloc.job.namespace;
            if state.csi_volume(namespace, &request.source).is_some_and(|volume| volume.spec.plugin_id == plugin) {
                volumes.insert((namespace, &request.source));
            }
        }
    }
    volumes.len()
}

/// Some job has a controller for the plugin, and none of them runs.
fn lacks_controller(plugin: &str, draft: &Draft) -> bool {
    let controls = |group: &Group| {
        let mut configs = group.tasks.iter().filter_map(|task| task.csi_plugin_config.as_ref());
        configs.any(|config| config.id == plugin && config.kind == "controller")
    };
    draft.count_reads(draft.state.job_count());
    let mut jobs = draft.state.jobs().filter(|(_, job)| job.task_groups.iter().any(controls)).peekable();
    let runs = |alloc: &Alloc| alloc.client == ClientStatus::Running && controls(alloc.group());
    jobs.peek().is_some() && !jobs.any(|(entry, _)| draft.state.allocs_of(entry.id).any(runs))
}

/// A single-writer volume on the node that a second stored allocation asks for.
/// The commit check then refuses everything new on that node.
pub(crate) fn contested_volume<'d>(view: &NodeView<'d>) -> Option<&'d str> {
    if view.entry.volumes.is_empty() {
        return None;
    }
    let requests: Vec<_> = view.stored_occupants().flat_map(|alloc| host_requests(alloc.group())).collect();
    let users = |source: &str| requests.iter().filter(|request| request.source == source).count();
    requests
        .iter()
        .find(|request| request.access_mode == SINGLE_WRITER && !request.per_alloc && users(&request.source) > 1)
        .map(|request| request.source.as_str())
}
