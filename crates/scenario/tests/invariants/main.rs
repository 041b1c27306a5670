//! Plays random clusters, jobs and faults, and checks the state after every event that writes to it.
//!
//! A failure prints a scenario that `sandtable run` replays. `SANDTABLE_SEEDS` sets how many are played, and
//! `SANDTABLE_FIRST_SEED` where they begin.

mod check;
mod dice;
mod generate;
mod large;

use sandtable_cluster::Cluster;
use sandtable_console::Workspace;
use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::eval::{EvalStatus, Trigger};
use sandtable_model::{Dur, State, api};
use sandtable_scenario::{Bundle, Files, Options, Run};

const ONCE_FAILED: [u64; 4] = [
    419,   // A system group took the core or the port of a canary that was then taken back.
    513,   // The same.
    14656, // An allocation that one plan stopped and updated gave up its room twice.
    50265, // An allocation that had missed its reschedule called for canaries without end.
];

type Check = fn(&State) -> Result<(), String>;

struct Folder<'a>(&'a Files);

impl Workspace for Folder<'_> {
    fn read(&self, path: &str) -> Option<(&str, &str)> {
        self.0.iter().find(|(name, _)| *name == path)
    }
}

fn sleep(cluster: &mut Cluster, duration: Dur, check: Check) -> Result<(), String> {
    let until = cluster.now() + duration;
    let mut checked = cluster.state().index();
    while cluster.step(until).map_err(|halt| halt.to_string())? {
        if std::mem::replace(&mut checked, cluster.state().index()) != cluster.state().index() {
            check(cluster.state())?;
        }
    }
    cluster.advance(until - cluster.now()).map_err(|halt| halt.to_string())
}

/// Plays the steps by hand, since a run does not stop between events.
fn play(files: &Files, check: Check) -> Result<Cluster, String> {
    let mut unplayed = files.clone();
    unplayed.insert("steps.txt", "sleep 0s\n");
    let mut cluster = Run::open(unplayed, Options::default()).unwrap().cluster;
    for line in files.get("steps.txt").unwrap().lines() {
        let words: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
        let (verb, subject) = (words[0].as_str(), words[1].as_str());
        cluster.begin_step();
        match verb {
            "sleep" => sleep(&mut cluster, subject.parse().unwrap(), check)
                .map_err(|fault| format!("{fault}, {} in", cluster.elapsed()))?,
            "start" => cluster.start_machine(subject).unwrap(),
            "stop" => cluster.stop_machine(subject).unwrap(),
            "partition" => cluster.partition(subject).unwrap(),
            "heal" => cluster.heal(subject).unwrap(),
            _ => {
                let outcome = sandtable_console::execute(&mut cluster, &words[1..], &Folder(files));
                assert!(
                    words[2] != "run" || outcome.exit_code == 0,
                    "the generator wrote a bad job: {}",
                    outcome.output
                );
            }
        }
        check(cluster.state()).map_err(|fault| format!("{fault}, after `{line}`"))?;
    }
    Ok(cluster)
}

fn bytes(cluster: &Cluster) -> String {
    serde_json::to_string(&api::snapshot(cluster.state(), "end")).unwrap()
}

/// A system task that crashes is a fault that goes on: each failure wakes its blocked evaluation, which starts it anew.
/// So is any task whose replacements the servers refuse at first, because its place is then filled with no history.
fn crashes_for_ever(state: &State) -> bool {
    let blocked = state.evals().iter().filter(|eval| eval.status == EvalStatus::Blocked);
    let mut blocked = blocked.filter(|eval| eval.kind.is_per_node() || eval.trigger == Trigger::MaxPlanAttempts);
    let has_just_failed =
        |alloc: &Alloc| alloc.client == ClientStatus::Failed && state.now() - alloc.stamp.modify_time < Dur::minutes(1);
    blocked.any(|eval| state.allocs_of(eval.job).any(has_just_failed))
}

/// Once the faults stop, all that is under way comes to an end.
fn settles(mut cluster: Cluster) -> Result<(), String> {
    for minutes in [2, 18] {
        cluster.begin_step();
        sleep(&mut cluster, Dur::minutes(minutes), check::invariants)?;
        if crashes_for_ever(cluster.state()) {
            return Ok(());
        }
    }
    let state = cluster.state();
    let pending = state
        .evals()
        .iter()
        .find(|eval| eval.status == EvalStatus::Pending && eval.trigger != Trigger::MaxPlanAttempts);
    let stopping = state.allocs().iter().find(|alloc| alloc.is_stopped() && !alloc.is_finished());
    match (pending, stopping) {
        (Some(eval), _) => Err(format!("an evaluation ({}) is still pending", eval.trigger)),
        (_, Some(alloc)) => Err(format!("{} is still {}", alloc.name(), alloc.client)),
        _ if !cluster.is_settled() => Err("the cluster has not settled".to_owned()),
        _ => Ok(()),
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |number| number.parse().unwrap())
}

#[test]
fn random_scenarios_keep_the_invariants_settle_and_repeat() {
    let (first, seeds, mut placed) = (setting("SANDTABLE_FIRST_SEED", 1), setting("SANDTABLE_SEEDS", 40), 0);
    for seed in (first..first + seeds).chain(ONCE_FAILED.into_iter().filter(|seed| first == 1 && *seed > seeds)) {
        let files = generate::scenario(seed);
        let outcome = play(&files, check::invariants).and_then(|cluster| {
            placed += sandtable_model::Id::index(cluster.state().allocs().next_id());
            let replayed = Run::open(files.clone(), Options::default()).unwrap();
            if bytes(&replayed.cluster) == bytes(&cluster) {
                settles(cluster)
            } else {
                Err("a replay ends otherwise".to_owned())
            }
        });
        blame(seed, files, outcome);
    }
    assert!(placed as u64 > 10 * seeds, "the scenarios placed only {placed} allocations");
}

fn blame(seed: u64, files: Files, outcome: Result<(), String>) {
    if let Err(fault) = outcome {
        panic!(
            "seed {seed}: {fault}. Save this as a .txtar file to replay it:\n\n{}",
            Bundle::new(&fault, files).write()
        );
    }
}
