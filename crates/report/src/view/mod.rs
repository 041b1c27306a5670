//! Views of a run, complete enough that whatever draws them needs no rule of its own.

mod attempt;
mod experiments;
mod grid;
mod nodes;
mod ports;
mod task;
mod timeline;
mod types;

pub use attempt::attempt;
pub use experiments::{with_crash, with_update};
pub use grid::explain;
pub use nodes::{allocation, node, picture};
pub use ports::ports;
pub use sandtable_cluster::StoredValues;
pub use task::{Dependencies, Dependency, TaskContents, TaskFile, dependencies, task};
pub use timeline::timelines;
pub use types::*;

use sandtable_scenario::steps::VERBS;
use sandtable_scenario::{FileKind, Run, specs};

pub fn step_spans(run: &Run) -> Vec<StepSpan> {
    let span = |played: &sandtable_scenario::Played| StepSpan {
        command: played.line.text.clone(),
        start_ms: run.millis(played.start),
        end_ms: run.millis(played.end),
    };
    run.played.iter().map(span).collect()
}

/// The variables of every jobspec that the scenario uses.
pub fn variables(run: &Run) -> Vec<Variable> {
    let of_file = |file: &str| {
        let declared = specs::variables(file, run.setup.text(file)).into_iter();
        declared
            .map(|it| Variable { name: it.name, file: file.to_owned(), has_default: it.default.is_some() })
            .collect::<Vec<_>>()
    };
    let files = run.setup.all(FileKind::Jobspec).into_iter().filter(|name| run.setup.inventory.is_referred_to(name));
    files.flat_map(of_file).collect()
}

/// The words that could finish the last word of a step.
pub fn complete(run: &Run, line: &str) -> Vec<String> {
    let mut words: Vec<&str> = line.split(' ').collect();
    let last = words.pop().unwrap_or_default();
    words.retain(|word| !word.is_empty());
    let machines = || run.cluster.machines().map(|machine| machine.name.to_string()).collect();
    let mut candidates: Vec<String> = match words[..] {
        [] => VERBS.map(String::from).into(),
        ["start" | "stop" | "partition" | "heal"] => machines(),
        ["nomad", ref typed @ ..] => complete_command(run, typed, last),
        _ => Vec::new(),
    };
    candidates.retain(|candidate| candidate.starts_with(last));
    candidates.sort();
    candidates.dedup();
    candidates
}

fn complete_command(run: &Run, typed: &[&str], last: &str) -> Vec<String> {
    let state = run.cluster.state();
    let commands: Vec<_> = sandtable_console::commands().collect();
    let path = |command: &sandtable_console::Command| command.path.split(' ').collect::<Vec<_>>();
    let longer = commands.iter().filter_map(|it| path(it).strip_prefix(typed)?.first().map(|word| (*word).to_owned()));
    let mut candidates: Vec<String> = longer.collect();
    let Some(command) = commands.iter().filter(|it| typed.starts_with(&path(it))).max_by_key(|it| it.path.len()) else {
        return candidates;
    };
    let words: Vec<String> = typed.iter().chain([&last]).map(|word| (*word).to_owned()).collect();
    match typed[0] {
        _ if last.starts_with('-') => candidates.extend(command.flags().map(|flag| format!("-{flag}"))),
        _ if sandtable_scenario::steps::file_use(&words).is_some() => {
            candidates.extend(run.setup.files.names().map(String::from))
        }
        "node" => candidates.extend(state.nodes().map(|entry| entry.node.name.clone())),
        "alloc" => {
            let live = state.allocs().iter().filter(|alloc| !alloc.is_terminal());
            candidates
                .extend(live.map(sandtable_model::alloc::Alloc::name).filter(|name| name.starts_with(last)).take(200));
        }
        _ => candidates.extend(state.jobs().map(|(_, job)| job.id.clone())),
    }
    candidates
}
