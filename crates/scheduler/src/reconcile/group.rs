//! Reconciles one group of a service or batch job: what to stop, update and place.

use std::cmp::Reverse;

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::deployment::{DeploymentStatus, GroupRollout};
use sandtable_model::eval::Trigger;
use sandtable_model::job::Group;
use sandtable_model::{Dur, Quirk};

use super::census::Census;
use super::change::{Change, Comparer};
use super::names::Names;
use super::{Context, Decisions, Need, Want};
use crate::draft::Draft;
use crate::place::{Placer, Target};
use crate::plan::Followup;

/// Failures that fall due within this time of the earliest share one delayed evaluation.
const SHARED_FOLLOWUP: Dur = Dur::secs(5);
const LEAST_KILL_TIMEOUT: Dur = Dur::secs(5);

pub(super) struct GroupReconciler<'a, 'r> {
    context: &'r Context<'a>,
    target: Target<'a>,
    group: &'a Group,
    slot: u32,
    /// The group's entry in the current deployment.
    rollout: Option<&'a GroupRollout>,
    census: Census<'a>,
    decisions: Decisions<'a>,
}

impl<'a, 'r> GroupReconciler<'a, 'r> {
    pub fn run(
        target: Target<'a>,
        slot: u32,
        allocs: &[&'a Alloc],
        context: &'r Context<'a>,
        placer: &mut Placer<'a>,
    ) -> Decisions<'a> {
        let group = &target.job.task_groups[target.position as usize];
        let mut decisions = Decisions::default();
        let census = Census::take(group, slot, allocs, context, &mut decisions, &placer.draft);
        let rollout = context.rollout.and_then(|rollout| rollout.group(slot));
        let mut reconciler = GroupReconciler { context, target, group, slot, rollout, census, decisions };
        reconciler.decide(placer);
        reconciler.decisions
    }

    fn decide(&mut self, placer: &mut Placer<'a>) {
        let is_halted = self.context.rollout.is_some_and(|rollout| rollout.status() != DeploymentStatus::Running);
        let had_canaries = self.rollout.is_some_and(GroupRollout::awaits_promotion);
        let is_held_back = self.lose(&placer.draft);
        self.stop_surplus(had_canaries, &placer.draft);
        self.delay_reschedules();
        let outdated = self.update_in_place(placer);
        let outdated_count = outdated.len() as u32;
        let census = &self.census;
        let holders = [&census.holders, &census.migrating, &census.lost, &census.due].into_iter().flatten();
        let mut names = Names::new(self.group.count, holders.map(|alloc| alloc.index));

        let canaries = self.group.rolling_update().map_or(0, |update| update.canary);
        let is_promoted = self.rollout.is_some_and(GroupRollout::is_promoted);
        let missing = canaries.saturating_sub(census.canary_indexes.len() as u32);
        let needs_canaries = outdated_count > 0 && missing > 0 && !is_promoted;
        let is_canarying = had_canaries || needs_canaries;
        if needs_canaries && !is_halted {
            let outdated: Vec<u32> = outdated.iter().map(|alloc| alloc.index).collect();
            // One more than `cap_placements` lets through is enough for it to act.
            let is_capped = !placer.draft.state.release.has(Quirk::PlacementsPastCount);
            let asked = if is_capped { missing.min(self.group.count + 1) } else { missing };
            let indexes = names.for_canaries(asked, &outdated, &census.canary_indexes);
            self.decisions.counts.canary += missing;
            self.decisions
                .wants
                .extend(indexes.into_iter().map(|index| Want::new(self.target, Need::Canary, index, None)));
        }

        let may_roll = !is_halted && !is_canarying;
        let shortfall =
            if is_held_back { 0 } else { self.fill_count(may_roll, is_canarying, &mut names, &placer.draft) };
        let allowance = if may_roll { self.allowance().saturating_sub(shortfall) } else { 0 };
        for alloc in outdated.into_iter().take(allowance as usize) {
            self.decisions.wants.push(Want::new(self.target, Need::Update, names.inherit(alloc.index), Some(alloc)));
        }
        let counts = &mut self.decisions.counts;
        counts.destructive_update = allowance.min(outdated_count);
        counts.ignore += outdated_count - counts.destructive_update;
        let updates = outdated_count + counts.in_place_update;
        let has_work = updates + shortfall > 0 || !self.census.migrating.is_empty() || !self.census.later.is_empty();
        self.migrate(is_canarying, &mut names, &placer.draft);
        self.decisions.names = Some(names);
        self.cap_placements(&placer.draft);

        self.decisions.is_complete = !has_work && self.rollout.is_none_or(GroupRollout::is_complete);
        if let (None, Some(update)) = (self.rollout, self.group.rolling_update())
            && updates + shortfall > 0
            && (updates > 0 || !self.census.has_current)
        {
            let desired_canaries = if needs_canaries { canaries } else { 0 };
            let fresh = GroupRollout::new(&self.group.name, self.slot, update);
            self.decisions.rollout =
                Some(GroupRollout { desired_total: updates + shortfall, desired_canaries, ..fresh });
        }
    }

    /// Stops lost allocations. Returns whether placements must wait until their silent clients have stopped them.
    fn lose(&mut self, draft: &Draft) -> bool {
        let mut waiting: Option<Followup> = None;
        for &alloc in &self.census.lost {
            self.decisions.stop(alloc, StopReason::Lost);
            let group = alloc.group();
            let Some(after) = group.disconnect.as_ref().and_then(|disconnect| disconnect.stop_on_client_after) else {
                continue;
            };
            let kill_timeout = group.tasks.iter().map(|task| task.kill_timeout).fold(LEAST_KILL_TIMEOUT, Dur::max);
            let at = draft.state.now() + after + kill_timeout;
            waiting
                .get_or_insert(Followup { at, trigger: Trigger::AllocFailure, allocs: Vec::new() })
                .allocs
                .push(alloc.id);
        }
        let is_held_back = waiting.is_some();
        self.decisions.followups.extend(waiting);
        is_held_back
    }

    fn stop_surplus(&mut self, is_canarying: bool, draft: &Draft) {
        let census = &self.census;
        let counts =
            |alloc: &&&Alloc| alloc.client != ClientStatus::Unknown && !(is_canarying && census.is_canary(alloc));
        let mut candidates: Vec<&Alloc> =
            census.holders.iter().filter(counts).chain(&census.migrating).copied().collect();
        let surplus = candidates.len().saturating_sub(self.group.count as usize);
        if surplus == 0 {
            return;
        }
        candidates.retain(|alloc| match alloc.client {
            ClientStatus::Failed => !draft.meets(Quirk::DownscaleKeepsFailed),
            _ => !alloc.is_terminal(),
        });
        let mut promoted = if is_canarying { Vec::new() } else { census.canary_indexes.clone() };
        promoted.sort();
        // Chance decides between a canary that disconnects and its old namesake.
        let is_by_lot = is_canarying && !self.decisions.disconnects.is_empty();
        candidates.sort_by_key(|alloc| {
            let is_displaced = !census.is_canary(alloc) && promoted.binary_search(&alloc.index).is_ok();
            let lot = if is_by_lot { draft.state.uuids.lot(alloc.id, self.context.job.job_modify_index) } else { 0 };
            Reverse((is_displaced, alloc.is_finished(), alloc.marks.migrate, alloc.index, lot))
        });
        candidates.truncate(surplus);
        candidates.sort_by_key(|alloc| alloc.id);
        for alloc in candidates.iter() {
            self.decisions.stop(alloc, StopReason::NotNeeded);
        }
        let stays = |id| candidates.binary_search_by_key(&id, |alloc| alloc.id).is_err();
        self.census.holders.retain(|alloc| stays(alloc.id));
        self.census.migrating.retain(|alloc| stays(alloc.id));
        self.census.later.retain(|&(_, id)| stays(id));
    }

    fn delay_reschedules(&mut self) {
        self.census.later.sort();
        self.decisions.counts.reschedule_later = self.census.later.len() as u32;
        let mut followups: Vec<Followup> = Vec::new();
        for &(at, id) in &self.census.later {
            match followups.last_mut() {
                Some(shared) if at - shared.at < SHARED_FOLLOWUP => shared.allocs.push(id),
                _ => followups.push(Followup { at, trigger: Trigger::AllocReschedule, allocs: vec![id] }),
            }
        }
        self.decisions.followups.extend(followups);
    }

    /// Returns the allocations that need a destructive update. The lowest index goes first.
    fn update_in_place(&mut self, placer: &mut Placer<'a>) -> Vec<&'a Alloc> {
        let mut comparer = Comparer::new(self.target);
        let mut outdated = Vec::new();
        for &alloc in self.census.replaced.iter().chain(&self.census.holders) {
            match comparer.change_for(alloc, placer) {
                Change::None => self.decisions.counts.ignore += 1,
                Change::InPlace(update) => self.decisions.updates.push(update),
                Change::Destructive => outdated.push(alloc),
            }
        }
        outdated.sort_by_key(|alloc| (alloc.index, alloc.id));
        self.decisions.counts.in_place_update = self.decisions.updates.len() as u32;
        outdated
    }

    /// Asks for replacements and fresh allocations. Returns how many the group is short of, asked for or not.
    fn fill_count(&mut self, may_roll: bool, is_canarying: bool, names: &mut Names, draft: &Draft<'a>) -> u32 {
        let census = &self.census;
        let holders = census.holders.iter().filter(|alloc| !(is_canarying && census.is_canary(alloc))).count();
        let filled = holders + census.replaced.len() + census.migrating.len() + census.due.len();
        let empty = (self.group.count as usize).saturating_sub(filled);
        let failed = self.context.rollout.filter(|rollout| rollout.status() == DeploymentStatus::Failed);
        let due = census.due.iter().filter(|alloc| failed.is_none_or(|failed| alloc.deployment != Some(failed.id)));
        let replaced = due
            .map(|&alloc| (Need::Reschedule, alloc))
            .chain(census.lost.iter().take(empty).map(|&alloc| (Need::Loss, alloc)));
        let mut wants: Vec<Want> =
            replaced.map(|(need, alloc)| self.replacement(need, alloc, is_canarying, names, draft)).collect();
        let fresh = if may_roll { names.promise(empty.saturating_sub(census.lost.len()) as u32) } else { 0 };
        if draft.state.release.has(Quirk::StoppedWhenRescheduleDue) {
            let failed = wants.iter().filter_map(Want::failure_replaced);
            let is_described = draft.state.release.has(Quirk::RescheduleStopDescribed);
            for alloc in failed {
                self.decisions.stop(alloc, if is_described { StopReason::Rescheduled } else { StopReason::Unstated });
            }
        }
        let counts = &mut self.decisions.counts;
        counts.place += wants.len() as u32 + fresh;
        counts.reschedule_now = wants.iter().filter(|want| want.need == Need::Reschedule).count() as u32;
        wants.push(Want { count: fresh, ..Want::new(self.target, Need::Fresh, 0, None) });
        self.decisions.wants.extend(wants);
        (census.due.len() + empty) as u32
    }

    /// One evaluation places no more than the group's count, destructive updates aside. Canaries come first.
    /// A failed allocation whose replacement is left out is stopped all the same.
    fn cap_placements(&mut self, draft: &Draft) {
        let mut room = self.group.count;
        for want in self.decisions.wants.iter_mut().filter(|want| want.need != Need::Update) {
            if want.count > room && !draft.meets(Quirk::PlacementsPastCount) {
                want.count = room;
                if let Some(failed) = want.failure_replaced()
                    && !draft.state.release.has(Quirk::StoppedWhenRescheduleDue)
                {
                    self.decisions.stops.push((failed, StopReason::Rescheduled));
                }
            }
            room = room.saturating_sub(want.count);
        }
    }

    /// How many destructive updates the deployment's pace leaves room for.
    fn allowance(&self) -> u32 {
        let Some(update) = self.group.rolling_update() else { return u32::MAX };
        let joined = self.census.holders.iter().filter(|alloc| self.context.has_joined(alloc));
        joined.fold(update.max_parallel, |allowance, alloc| match alloc.is_healthy() {
            Some(true) => allowance,
            Some(false) => 0,
            None => allowance.saturating_sub(1),
        })
    }

    fn migrate(&mut self, is_canarying: bool, names: &mut Names, draft: &Draft<'a>) {
        let mut migrating = std::mem::take(&mut self.census.migrating);
        migrating.sort_by_key(|alloc| alloc.index);
        for alloc in migrating {
            self.decisions.stops.push((alloc, StopReason::Migrating));
            self.decisions.counts.migrate += 1;
            if !alloc.marks.migrate_disable_placement || draft.meets(Quirk::BatchDrainReplaced) {
                let want = self.replacement(Need::Migration, alloc, is_canarying, names, draft);
                self.decisions.wants.push(want);
            }
        }
    }

    /// While canaries wait, an old allocation is replaced at the version of the last rollout that went ahead.
    fn replacement(
        &self,
        need: Need,
        alloc: &'a Alloc,
        is_canarying: bool,
        names: &mut Names,
        draft: &Draft<'a>,
    ) -> Want<'a> {
        let mut want = Want::new(self.target, need, names.inherit(alloc.index), Some(alloc));
        if is_canarying && !alloc.canary {
            let entry = draft.state.job_entry(draft.job_id);
            let went_ahead = |slot: Option<&GroupRollout>| slot.is_some_and(|group| !group.awaits_promotion());
            let older = draft.state.deployments_of(draft.job_id).rfind(|older| went_ahead(older.group(self.slot)));
            let job =
                older.and_then(|older| entry.version(older.job_version)).filter(|job| job.version >= alloc.job.version);
            let job = job.filter(|job| job.group(&self.group.name).is_some()).unwrap_or(&alloc.job);
            let position = job.task_groups.iter().position(|group| group.name == self.group.name).unwrap_or(0);
            want.target = Target { job, position: position as u32 };
            // One that was updated in place is replaced within the current deployment.
            if job.version < self.context.job.version {
                let older = older.filter(|older| older.job_version == job.version);
                want.older_deployment = Some(older.map(|older| older.id));
            }
        }
        want
    }
}
