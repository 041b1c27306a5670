//! A cluster from Nomad's API objects: a `state.json`, or nodes as `nomad node status -json` prints them.
//!
//! Objects keep their ids and their places. Indexes are given anew, and what was waiting is evaluated again.

mod allocs;
mod document;
mod nodes;
mod work;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sandtable_model::job::Job;
use sandtable_model::volume::{Claim, HostVolume, VolumeState};
use sandtable_model::{AllocId, DeploymentId, EvalId, Id, JobId, NodeId, SimTime, Stamp, Uuid, VolumeId};

use self::document::{Document, Item};
pub use self::document::{FORMAT, RestoreError};
use crate::json::{self, Fields};
use crate::{Cluster, Refusal, Settings};

struct Restorer {
    cluster: Cluster,
    /// Every version that was read, including those that the job no longer tracks.
    versions: BTreeMap<(JobId, u64), Arc<Job>>,
    /// The index that each UUID has among its kind.
    numbers: BTreeMap<(usize, Uuid), usize>,
    /// The jobs whose latest evaluation could not place everything.
    failing: BTreeSet<JobId>,
}

impl Cluster {
    /// `files` are names and texts. The clock starts at the time of the import, unless `settings` say later.
    pub fn restore(mut settings: Settings, files: &[(&str, &str)]) -> Result<Cluster, RestoreError> {
        let document = Document::read(files)?;
        for head in &document.heads {
            head.read(|fields| {
                settings.start = settings.start.max(time(fields, "time")?.unwrap_or_default());
                let (region, scheduler) = (fields.text("region")?, fields.object("scheduler_config")?);
                if !region.is_empty() {
                    region.clone_into(&mut settings.server.region);
                }
                if scheduler.is_given() {
                    settings.server.scheduler = json::scheduler_config(scheduler)?;
                }
                Ok(())
            })?;
        }
        let (versions, numbers, failing) = Default::default();
        let mut restorer = Restorer { cluster: Cluster::new(settings), versions, numbers, failing };
        restorer.restore(&document)?;
        Ok(restorer.cluster)
    }
}

impl Restorer {
    fn restore(&mut self, document: &Document) -> Result<(), RestoreError> {
        let now = self.cluster.now();
        self.each(document.list("namespaces"), |it, fields| it.cluster.put_namespace(json::namespace(fields)?))?;
        self.each(document.list("node_pools"), |it, fields| {
            it.cluster.state.put_node_pool(json::node_pool(fields)?);
            Ok(())
        })?;
        let volumes = self.number::<VolumeId>(document.list("volumes"), |_, _| Ok(true))?;
        self.each(document.list("nodes"), Restorer::add_node)?;
        self.each(&volumes, Restorer::add_host_volume)?;
        self.each(document.list("csi_volumes"), |it, fields| {
            it.cluster.state.put_csi_volume(json::csi_volume(fields, "default")?);
            Ok(())
        })?;
        self.add_jobs(&[document.list("job_versions"), document.list("jobs")].concat())?;

        let has_job = |it: &Restorer, fields: Fields| Ok(it.job_of(fields)?.is_some());
        let evals = self.number::<EvalId>(document.list("evaluations"), has_job)?;
        let deployments = self.number::<DeploymentId>(document.list("deployments"), has_job)?;
        let listed = self.cluster.state.listings().len();
        self.each(document.list("allocations"), Restorer::add_gone_node)?;
        let allocs = self.number::<AllocId>(document.list("allocations"), Restorer::has_place)?;
        self.each(&evals, Restorer::add_eval)?;
        self.each(&deployments, Restorer::add_deployment)?;
        self.each(&allocs, Restorer::add_alloc)?;
        self.each(&deployments, Restorer::recount_deployment)?;
        self.each(document.list("claims"), Restorer::add_claim)?;

        self.cluster.state.set_now(now);
        for index in 0..allocs.len() {
            self.cluster.resume_alloc(AllocId::from_index(index));
        }
        self.each(document.list("nodes"), Restorer::set_node_condition)?;
        for index in listed..self.cluster.state.listings().len() {
            self.cluster.state.update_node(NodeId::from_index(index), |entry| entry.is_gone = true);
        }
        self.take_up_work();
        Ok(())
    }

    /// Each object is a write of its own.
    fn each(
        &mut self,
        items: &[Item],
        add: fn(&mut Restorer, Fields) -> Result<(), Refusal>,
    ) -> Result<(), RestoreError> {
        items.iter().try_for_each(|item| {
            self.cluster.state.begin("");
            item.read(|fields| add(self, fields))
        })
    }

    /// Gives ids to the objects that are kept, oldest first, so that they can refer to each other. Returns them in order.
    fn number<'a, I: Id>(
        &mut self,
        items: &[Item<'a>],
        is_kept: fn(&Restorer, Fields) -> Result<bool, Refusal>,
    ) -> Result<Vec<Item<'a>>, RestoreError> {
        let mut kept = Vec::new();
        for (position, item) in items.iter().enumerate() {
            let key = |fields: Fields| Ok((fields.get::<u64>("CreateIndex")?, position, uuid(fields)?));
            kept.extend(item.read(|fields| is_kept(self, fields)?.then(|| key(fields)).transpose())?);
        }
        kept.sort();
        for (index, &(_, position, uuid)) in kept.iter().enumerate() {
            if self.numbers.insert((I::KIND, uuid), index).is_some() {
                return Err(items[position].error(&format!("the id {uuid} is there twice")));
            }
            self.cluster.state.uuids.give(I::from_index(index), uuid);
        }
        Ok(kept.into_iter().map(|(_, position, _)| items[position]).collect())
    }

    fn id<I: Id>(&self, uuid: &str) -> Option<I> {
        self.numbers.get(&(I::KIND, Uuid::parse(uuid)?)).map(|&index| I::from_index(index))
    }

    /// What a field refers to, if that is among the objects.
    fn link<I: Id>(&self, fields: Fields, key: &str) -> Result<Option<I>, Refusal> {
        Ok(self.id(fields.text(key)?))
    }

    fn own_id<I: Id>(&self, fields: Fields) -> Result<I, Refusal> {
        self.link(fields, "ID")?.ok_or_else(|| Refusal::bad_request("it has no ID"))
    }

    fn job_of(&self, fields: Fields) -> Result<Option<JobId>, Refusal> {
        Ok(self.cluster.state.job_id(or_usual(fields.text("Namespace")?, "default"), fields.text("JobID")?))
    }

    fn node_of(&self, fields: Fields, key: &str) -> Result<Option<NodeId>, Refusal> {
        Ok(self.cluster.state.node_by_uuid(fields.text(key)?).map(|entry| entry.id))
    }

    /// Sets the clock back, so that the next write is stamped with the time that a field holds.
    fn backdate(&mut self, fields: Fields, key: &str) -> Result<(), Refusal> {
        let start = self.cluster.clock.started_at;
        self.cluster.state.set_now(time(fields, key)?.unwrap_or(start).min(start));
        Ok(())
    }

    /// One whose node is gone is passed over.
    fn add_host_volume(&mut self, fields: Fields) -> Result<(), Refusal> {
        let (id, spec) = (self.own_id(fields)?, json::host_volume(fields, "default")?);
        let Some(node) = self.node_of(fields, "NodeID")? else { return Ok(()) };
        let state = VolumeState::from_word(fields.text("State")?).unwrap_or(VolumeState::Ready);
        if state == VolumeState::Pending {
            self.cluster.describe_soon(self.cluster.fleet.of_node(node));
        } else {
            self.cluster.state.update_node(node, |entry| entry.volumes.extend([(spec.name.clone(), id)]));
        }
        self.cluster.state.put_host_volume(HostVolume { id, node, spec, state, stamp: Stamp::default() });
        Ok(())
    }

    /// A claim outlives its allocation and its volume, and then holds an id that nothing else will get.
    fn add_claim(&mut self, fields: Fields) -> Result<(), Refusal> {
        let Some(job) = self.job_of(fields)? else { return Ok(()) };
        let state = &self.cluster.state;
        let Some(slot) = state.job_entry(job).slot(fields.text("TaskGroupName")?) else { return Ok(()) };
        let (volume, alloc) = (self.link(fields, "VolumeID")?, self.link(fields, "AllocID")?);
        let of_volume = volume.and_then(|id| state.host_volumes().get(id)).map(|volume| volume.node);
        let of_alloc = alloc.map(|id| state.allocs()[id].node);
        let Some(node) = of_volume.or(of_alloc).or(state.nodes().next().map(|entry| entry.id)) else { return Ok(()) };
        let id = state.claims().next_id();
        let unused = u32::MAX as usize - 1 - id.index();
        let (volume, alloc) = (volume.unwrap_or(Id::from_index(unused)), alloc.unwrap_or(Id::from_index(unused)));
        let volume_name = fields.get("VolumeName")?;
        self.cluster.state.uuids.give(id, uuid(fields)?);
        self.cluster.state.put_claim(Claim {
            id,
            job,
            slot,
            volume,
            volume_name,
            node,
            alloc,
            stamp: Stamp::default(),
        });
        Ok(())
    }
}

fn or_usual<'a>(text: &'a str, usual: &'a str) -> &'a str {
    if text.is_empty() { usual } else { text }
}

fn uuid(fields: Fields) -> Result<Uuid, Refusal> {
    let text = fields.text("ID")?;
    Uuid::parse(text).ok_or_else(|| Refusal::bad_request(format!("its ID, {text:?}, is not a UUID")))
}

/// In RFC 3339 or in Unix nanoseconds. `None` is never.
fn time(fields: Fields, key: &str) -> Result<Option<SimTime>, Refusal> {
    match fields.raw(key).and_then(|value| value.as_str()) {
        Some(text) if text.is_empty() || text.starts_with("0001-") || text.starts_with("1970-") => Ok(None),
        Some(text) => SimTime::from_rfc3339(text)
            .map(Some)
            .ok_or_else(|| Refusal::bad_request(format!("its {key} is not a time"))),
        None => Ok(Some(SimTime(fields.get::<i64>(key)?.max(0) as u64)).filter(|time| time.0 > 0)),
    }
}

/// One of a closed set of words.
fn word<T>(fields: Fields, key: &str, usual: &str, read: fn(&str) -> Option<T>) -> Result<T, Refusal> {
    let text = or_usual(fields.text(key)?, usual);
    read(text).ok_or_else(|| Refusal::bad_request(format!("its {key}, {text:?}, is not one that Nomad has")))
}
