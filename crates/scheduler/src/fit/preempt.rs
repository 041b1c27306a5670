//! Choosing whom to evict. Only allocations of other jobs, at least ten points of priority below, may go.

use std::cmp::Reverse;

use sandtable_model::alloc::{Alloc, TaskGrant};
use sandtable_model::job::{DeviceRequest, Job};
use sandtable_model::node::Amount;

use super::devices::{free_ids, held_by, matching};
use crate::ask::PortAsk;
use crate::draft::NodeView;

const PRIORITY_GAP: i32 = 10;
/// Added to a victim's distance for each eviction beyond its group's `migrate.max_parallel`.
const PARALLEL_PENALTY: f64 = 50.0;

fn may_evict(alloc: &Alloc, job: &Job, view: &NodeView) -> bool {
    alloc.job_id != view.draft.job_id && job.priority - alloc.job.priority >= PRIORITY_GAP
}

/// Lowest priority first, and in random order within one.
fn candidates<'d>(job: &Job, view: &NodeView<'d>) -> Vec<&'d Alloc> {
    let mut candidates: Vec<_> = view.stored_occupants().filter(|alloc| may_evict(alloc, job, view)).collect();
    view.draft.rng.borrow_mut().shuffle(&mut candidates);
    candidates.sort_by_key(|alloc| alloc.job.priority);
    candidates
}

/// The holders of the static ports that are asked for, if all of them may go.
pub(super) fn for_ports<'d>(asks: &[PortAsk], job: &Job, view: &NodeView<'d>) -> Option<Vec<&'d Alloc>> {
    let is_wanted = |value| asks.iter().any(|ask| ask.port.value == value);
    let holds_wanted =
        |alloc: &&Alloc| alloc.resources.ports.iter().any(|port| port.is_static && is_wanted(port.value));
    let holders: Vec<_> = view.occupants().filter(holds_wanted).collect();
    (!holders.is_empty() && holders.iter().all(|alloc| may_evict(alloc, job, view))).then_some(holders)
}

pub(super) fn for_devices<'d>(
    request: &DeviceRequest,
    own: &[TaskGrant],
    job: &Job,
    view: &NodeView<'d>,
) -> Option<Vec<&'d Alloc>> {
    let candidates = candidates(job, view);
    let options = matching(request, view).filter_map(|devices| {
        let held = |alloc: &Alloc| held_by(alloc, devices);
        let mut victims: Vec<_> = candidates.iter().copied().filter(|alloc| held(alloc) > 0).collect();
        let enough_after = |victims: &[&Alloc], mut total: u64| {
            victims.iter().position(|victim| {
                total += held(victim);
                total >= request.count
            })
        };
        victims.truncate(enough_after(&victims, free_ids(request, devices, own, view).len() as u64)? + 1);
        victims.sort_by_key(|victim| Reverse(held(victim)));
        victims.truncate(enough_after(&victims, 0).map_or(victims.len(), |last| last + 1));
        Some(victims)
    });
    options.min_by_key(|victims| {
        let mut priorities: Vec<i32> = victims.iter().map(|victim| victim.job.priority).collect();
        priorities.sort();
        priorities.dedup();
        priorities.iter().sum::<i32>()
    })
}

pub(super) fn for_room<'d>(demand: Amount, job: &Job, view: &NodeView<'d>) -> Option<Vec<&'d Alloc>> {
    // Nomad treats the job's own allocations as free room, so it can pick too few victims.
    let others = view.occupants().filter(|alloc| alloc.job_id != view.draft.job_id);
    let free = others.fold(view.entry.capacity, |free, alloc| free - alloc.resources.demand);
    let mut candidates = candidates(job, view);
    let (mut victims, mut freed) = (Vec::new(), Amount::default());
    while victims.is_empty() || !(free + freed).covers(demand) {
        let lowest = candidates.first()?.job.priority;
        let costs = candidates
            .iter()
            .take_while(|alloc| alloc.job.priority == lowest)
            .map(|alloc| distance(demand - freed, alloc.resources.demand) + parallel_penalty(alloc, view));
        let (cheapest, _) = costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
        freed += candidates[cheapest].resources.demand;
        victims.push(candidates.remove(cheapest));
    }
    victims.sort_by(|a, b| distance(demand, b.resources.demand).total_cmp(&distance(demand, a.resources.demand)));
    let mut room = free;
    let last = victims.iter().position(|victim| {
        room += victim.resources.demand;
        room.covers(demand)
    })?;
    victims.truncate(last + 1);
    Some(victims)
}

fn distance(need: Amount, held: Amount) -> f64 {
    let gap = |need: i64, held: i64| if need > 0 { (need as f64 - held as f64) / need as f64 } else { 0.0 };
    let gaps = [gap(need.cpu, held.cpu), gap(need.memory, held.memory), gap(need.disk, held.disk)];
    gaps.iter().map(|gap| gap * gap).sum::<f64>().sqrt()
}

fn parallel_penalty(alloc: &Alloc, view: &NodeView) -> f64 {
    let Some(limit) = alloc.group().migrate.as_ref().map(|migrate| migrate.max_parallel).filter(|&limit| limit > 0)
    else {
        return 0.0;
    };
    let evicted = view.draft.evicted_by_group.get(&(alloc.job_id, alloc.slot)).copied().unwrap_or(0);
    f64::from((evicted + 1).saturating_sub(limit)) * PARALLEL_PENALTY
}

/// Near 1 for cheap victims, and falling with their priorities.
pub(crate) fn score(victims: &[&Alloc]) -> f64 {
    let priorities = victims.iter().map(|victim| f64::from(victim.job.priority));
    let (highest, sum) =
        priorities.fold((1.0f64, 0.0), |(highest, sum), priority| (highest.max(priority), sum + priority));
    1.0 / (1.0 + libm::exp(0.0048 * (highest + sum / highest - 2048.0)))
}
