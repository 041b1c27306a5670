//! Whether a new version of a job can reach an allocation without replacing it.

use std::collections::BTreeMap;

use sandtable_model::Quirk;
use sandtable_model::alloc::Alloc;
use sandtable_model::job::{Group, Job, Network, Port, Service, Task};

use crate::draft::Draft;
use crate::filter::{is_in_datacenters, is_in_pool};
use crate::place::{Placer, Target};
use crate::plan::InPlace;

pub(crate) enum Change {
    None,
    InPlace(InPlace),
    Destructive,
}

/// Compares a group's allocations with the job as it is now.
pub(crate) struct Comparer<'a> {
    target: Target<'a>,
    /// By the older version's modify index: whether it differs in something that needs new tasks.
    differs: BTreeMap<u64, bool>,
}

impl<'a> Comparer<'a> {
    pub fn new(target: Target<'a>) -> Comparer<'a> {
        Comparer { target, differs: BTreeMap::new() }
    }

    pub fn is_current(&self, alloc: &Alloc) -> bool {
        alloc.job.job_modify_index == self.target.job.job_modify_index
    }

    pub fn change_for(&mut self, alloc: &Alloc, placer: &mut Placer<'a>) -> Change {
        if self.is_current(alloc) {
            return Change::None;
        }
        let (job, draft) = (self.target.job, &placer.draft);
        let group = &job.task_groups[self.target.position as usize];
        let differs = self.differs.entry(alloc.job.job_modify_index);
        if *differs.or_insert_with(|| needs_new_tasks((&alloc.job, alloc.group()), (job, group), draft)) {
            return Change::Destructive;
        }
        if alloc.is_terminal() {
            return Change::None;
        }
        let entry = draft.state.node(alloc.node);
        let has_left_datacenters = !is_in_datacenters(job, &entry.node.datacenter, draft);
        if entry.is_gone
            || !is_in_pool(job, &entry.node.pool)
            || has_left_datacenters && !draft.meets(Quirk::DatacenterChangeInPlace)
        {
            return Change::Destructive;
        }
        placer.aim(self.target);
        match placer.refusal_in_place(alloc) {
            Some(_) => Change::Destructive,
            None => Change::InPlace(self.in_place(alloc, placer)),
        }
    }

    /// The caller sets the deployment.
    pub fn in_place(&self, alloc: &Alloc, placer: &mut Placer<'a>) -> InPlace {
        placer.aim(self.target);
        InPlace {
            alloc: alloc.id,
            group_position: self.target.position,
            resources: placer.regrant(alloc),
            deployment: None,
        }
    }
}

fn needs_new_tasks((old_job, old): (&Job, &Group), (new_job, new): (&Job, &Group), draft: &Draft) -> bool {
    let meta = |job: &Job, group: &Group, task: &Task| {
        job.meta
            .iter()
            .chain(&group.meta)
            .chain(&task.meta)
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect::<BTreeMap<_, _>>()
    };
    let task_differs = |task: &Task| {
        new.task(&task.name)
            .is_none_or(|other| tasks_differ(task, other) || meta(old_job, old, task) != meta(new_job, new, other))
    };
    let preferences = |job: &Job, group: &Group| {
        let affinities =
            job.affinities.iter().chain(&group.affinities).chain(group.tasks.iter().flat_map(|t| &t.affinities));
        (affinities.cloned().collect::<Vec<_>>(), [&job.spreads[..], &group.spreads[..]].concat())
    };
    let mounts_differ =
        |task: &Task| new.task(&task.name).is_some_and(|other| task.volume_mounts != other.volume_mounts);
    old.tasks.len() != new.tasks.len()
        || old.tasks.iter().any(task_differs)
        || old.ephemeral_disk != new.ephemeral_disk
        || old.restart_policy.render_templates != new.restart_policy.render_templates
        || old.consul != new.consul
        || networks_differ(&old.networks, &new.networks)
        || old.services.iter().any(|service| new.services.iter().any(|other| connect_differs(service, other)))
        || (old.volumes != new.volumes || old.tasks.iter().any(mounts_differ))
            && !draft.meets(Quirk::VolumeChangeInPlace)
        || preferences(old_job, old) != preferences(new_job, new) && draft.meets(Quirk::AffinityUpdateDestructive)
}

fn tasks_differ(old: &Task, new: &Task) -> bool {
    let (had, has) = (&old.resources, &new.resources);
    (&old.driver, &old.user, &old.config, &old.env) != (&new.driver, &new.user, &new.config, &new.env)
        || (&old.artifacts, &old.templates, &old.vault, &old.secrets)
            != (&new.artifacts, &new.templates, &new.vault, &new.secrets)
        || (&old.consul, &old.identity, &old.identities) != (&new.consul, &new.identity, &new.identities)
        || old.csi_plugin_config != new.csi_plugin_config
        || old.log_config.disabled != new.log_config.disabled
        || old.restart_policy.render_templates != new.restart_policy.render_templates
        || (had.cpu, had.cores, had.memory_mb, had.memory_max_mb, had.secrets_mb)
            != (has.cpu, has.cores, has.memory_mb, has.memory_max_mb, has.secrets_mb)
        || (&had.devices, &had.numa) != (&has.devices, &has.numa)
        || networks_differ(&had.networks, &has.networks)
}

fn networks_differ(old: &[Network], new: &[Network]) -> bool {
    fn ports(network: &Network) -> BTreeMap<&str, (u16, i32, &str)> {
        let ports = network.reserved_ports.iter().chain(&network.dynamic_ports);
        ports.map(|port: &Port| (&*port.label, (port.value, port.to, &*port.host_network))).collect()
    }
    old.len() != new.len()
        || old.iter().zip(new).any(|(old, new)| {
            (&old.mode, &old.hostname, &old.dns, &old.cni, old.mbits)
                != (&new.mode, &new.hostname, &new.dns, &new.cni, new.mbits)
                || ports(old) != ports(new)
        })
}

fn connect_differs(old: &Service, new: &Service) -> bool {
    let differs_at = |path: &&str| old.connect.pointer(path) != new.connect.pointer(path);
    old.name == new.name
        && !(old.connect.is_null() && new.connect.is_null())
        && (["/Native", "/Gateway", "/SidecarTask", "/SidecarService/Port"].iter().any(differs_at)
            || (&old.port_label, &old.cluster) != (&new.port_label, &new.cluster))
}
