//! Which of an allocation and its replacement goes on, once the original's node is back.

use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_model::job::{Group, Job};
use sandtable_model::{SimTime, State};

pub(super) enum Reconnection<'a> {
    /// The original carries on, and these replacements stop.
    Keep(Vec<&'a Alloc>),
    Stop(StopReason),
}

pub(super) fn choose_on_reconnect<'a>(
    original: &'a Alloc,
    job: &Job,
    group: &Group,
    state: &'a State,
) -> Reconnection<'a> {
    if original.client == ClientStatus::Failed {
        return Reconnection::Stop(StopReason::Rescheduled);
    }
    let marks = original.marks;
    if original.job.version < job.version || marks.migrate || marks.reschedule || marks.force_reschedule {
        return Reconnection::Stop(StopReason::NotNeeded);
    }
    let next = |alloc: &&'a Alloc| state.allocs().get(alloc.next?);
    let replacements: Vec<_> =
        std::iter::successors(next(&original), next).filter(|alloc| !alloc.is_stopped()).collect();
    let strategy = group.disconnect.as_ref().map_or("", |disconnect| &disconnect.reconcile);
    match replacements.last() {
        Some(replacement) if replacement_wins(strategy, original, replacement) => {
            Reconnection::Stop(StopReason::NotNeeded)
        }
        _ => Reconnection::Keep(replacements),
    }
}

fn replacement_wins(strategy: &str, original: &Alloc, replacement: &Alloc) -> bool {
    let by_score = || {
        let score = |alloc: &Alloc| alloc.metrics.scores.first().map(|scored| scored.mean());
        let is_running = |alloc: &Alloc| alloc.client == ClientStatus::Running;
        score(replacement) > score(original) && (is_running(replacement) || !is_running(original))
    };
    match (strategy, running_since(original), running_since(replacement)) {
        ("keep_original", ..) => false,
        ("keep_replacement", ..) => true,
        ("longest_running", Some(original), Some(replacement)) => replacement <= original,
        ("longest_running", original @ Some(_), _) | ("longest_running", original, Some(_)) => original.is_none(),
        _ => by_score(),
    }
}

/// The latest start of its leader task, or else of its oldest main task or prestart sidecar.
fn running_since(alloc: &Alloc) -> Option<SimTime> {
    let group = alloc.group();
    let leader = group.tasks.iter().find(|task| task.leader);
    let counts = |name: &str| match leader {
        Some(leader) => leader.name == name,
        None => group.task(name).is_some_and(|task| task.hook().is_none() || task.is_sidecar()),
    };
    alloc.task_states().filter(|(name, _)| counts(name)).filter_map(|(_, state)| state.started_at).min()
}
