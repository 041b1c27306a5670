//! Whether a new version of a job can reach an allocation without replacing it.

use std::collections::BTreeMap;

use sandtable_model::Quirk;
use sandtable_model::alloc::Alloc;

use super::destructive::destructive_fields;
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
        let was_rewritten =
            alloc.is_terminal() && alloc.disruptions().unreplaced_at_version == Some(self.target.job.version);
        if self.is_current(alloc) || was_rewritten {
            return Change::None;
        }
        let (job, draft) = (self.target.job, &placer.draft);
        let group = &job.task_groups[self.target.position as usize];
        let fields = || destructive_fields((&alloc.job, alloc.group()), (job, group), |quirk| draft.meets(quirk));
        let differs = self.differs.entry(alloc.job.job_modify_index);
        if *differs.or_insert_with(|| !fields().is_empty()) {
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
        if !entry.is_eligible && draft.meets(Quirk::InPlaceSkipsIneligible) {
            return Change::None;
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
