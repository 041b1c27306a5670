//! The state of a cluster in a few words, for a verdict that has no error to tell.

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_scenario::Run;
use sandtable_scenario::words::{count, thousands};

use crate::diagnose::running::is_up;

pub(crate) fn standing(run: &Run) -> String {
    let state = run.cluster.state();
    let (mut running, mut starting, mut silent, mut done, mut killed) = (0_u64, 0_u64, 0_u64, 0_u64, 0_u64);
    for alloc in state.allocs().iter() {
        if is_up(run, alloc) {
            running += 1;
        } else if alloc.is_killed_work() {
            killed += 1;
        } else if alloc.is_terminal() {
            done += u64::from(alloc.job.kind.is_batch() && alloc.client == ClientStatus::Complete);
        } else if is_silent(run, alloc) {
            silent += 1;
        } else {
            starting += 1;
        }
    }
    let is_rolling = |id| state.latest_deployment(id).is_some_and(|deployment| deployment.is_active());
    let rolling = state.jobs().filter(|(entry, _)| is_rolling(entry.id)).count() as u64;
    let busy = state.nodes().filter(|node| state.allocs_on(node.id).any(|alloc| is_up(run, alloc))).count();
    let place = format!("running on {} of {}", thousands(busy as u64), count(state.nodes().count(), "node"));
    let parts = [
        (running, "allocation", place.as_str()),
        (starting, "allocation", "starting"),
        (silent, "allocation", "unknown"),
        (done, "batch allocation", "complete"),
        (killed, "batch allocation", "killed"),
        (rolling, "deployment", "under way"),
    ];
    let parts = parts.into_iter().filter(|(number, ..)| *number > 0);
    let parts: Vec<String> = parts.map(|(number, noun, state)| format!("{} {state}", count(number, noun))).collect();
    if parts.is_empty() {
        let ready = state.nodes().filter(|node| node.is_ready()).count();
        return format!("{} ready, and nothing running", count(ready, "node"));
    }
    parts.join(", ")
}

fn is_silent(run: &Run, alloc: &Alloc) -> bool {
    alloc.client == ClientStatus::Unknown || !run.cluster.machine_of(alloc.node).is_on
}
