//! Headroom: places allocations of a group until none fits.

use std::collections::BTreeSet;

use sandtable_model::eval::{Eval, Trigger};
use sandtable_model::metrics::Metrics;
use sandtable_model::{JobId, Preemption, SchedulerConfig, State};

use crate::draft::Draft;
use crate::place::{Hints, Placer, Target};

/// Returns the state once it is full, how many allocations were added, and the index that the next would have had.
/// Nothing is evicted, and at most `most` are added. `None` if the job has no such group.
pub fn fill(state: &State, job_id: JobId, group: &str, most: u32, seed: u64) -> Option<(State, u32, u32)> {
    let mut state = state.clone();
    state.set_scheduler_config(SchedulerConfig {
        preemption_config: Preemption::default(),
        ..state.scheduler_config().clone()
    });
    let (job, slot) = (state.job(job_id)?, state.job_entry(job_id).slot(group)?);
    let position = job.task_groups.iter().position(|other| other.name == group)? as u32;
    let draft = Draft::new(&state, job_id, seed);
    let (eval, allocs, asks) =
        (Eval::new(&state, job_id, Trigger::JobScaling), draft.allocs_by_group(), Default::default());
    let live = || allocs[slot as usize].iter().filter(|alloc| !alloc.is_terminal());
    let mut held: Vec<u32> = live().map(|alloc| alloc.index).collect();
    held.sort();
    let mut indexes = (0..).filter(|index| held.binary_search(index).is_err());

    let mut placer = Placer::new(draft, &eval, &allocs, &asks);
    placer.aim(Target { job, position });
    let mut index = 0;
    if job.kind.is_per_node() {
        let taken: BTreeSet<_> = live().map(|alloc| alloc.node).collect();
        for _ in 0..placer.walk(job).len() {
            let node = placer.walk(job).step();
            if let Some(choice) = (!taken.contains(&node)).then(|| placer.choose_on(node).0).flatten() {
                placer.place(choice, Metrics::default(), |_| {});
            }
        }
    } else {
        for _ in 0..most {
            index = indexes.next()?;
            let Some(choice) = placer.choose(&Hints { index, ..Hints::default() }).0 else { break };
            placer.place(choice, Metrics::default(), |alloc| alloc.index = index);
        }
    }
    let placements = placer.draft.into_plan().placements;
    let (mut filled, added) = (state.clone(), placements.len() as u32);
    for alloc in placements {
        filled.add_alloc(alloc);
    }
    Some((filled, added, index))
}
