//! Plays every case in `tests/conformance` on three seeds, and compares it with what real Nomad did.
//!
//! `SANDTABLE_CASE` narrows the run to the cases whose name contains it, and `SANDTABLE_SEEDS` widens it.

mod duels;
mod facts;
mod odds;
mod transcripts;

use std::path::{Path, PathBuf};
use std::{env, fs};

use sandtable_scenario::{Bundle, Options, Run};
use serde_json::json;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance")
}

/// Those whose name contains `wanted`, by name.
fn cases(wanted: &str) -> Vec<PathBuf> {
    let mut cases: Vec<_> = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.retain(|path| {
        path.extension().is_some_and(|it| it == "txtar") && path.file_name().unwrap().to_string_lossy().contains(wanted)
    });
    cases.sort();
    assert!(!cases.is_empty(), "no case matches {wanted:?}");
    cases
}

/// The case's heading, and its run.
fn play(case: &Path, seed: u64) -> (String, Run) {
    play_text(&fs::read_to_string(case).unwrap(), seed)
}

fn play_text(text: &str, seed: u64) -> (String, Run) {
    let bundle = Bundle::parse("case", text).unwrap();
    (bundle.comment, Run::open(bundle.files, Options { seed: Some(seed), ..Options::default() }).unwrap())
}

fn facts_of(text: &str, seed: u64) -> String {
    let (heading, run) = play_text(text, seed);
    let details = heading.lines().filter_map(|line| line.strip_prefix("detail:")).flat_map(str::split_whitespace);
    let report = json!({"steps": run.steps, "snapshots": run.snapshots()});
    facts::facts(&report, &details.collect::<Vec<_>>())
}

fn difference(case: &Path, seed: u64) -> Option<String> {
    let ours = facts_of(&fs::read_to_string(case).unwrap(), seed);
    let nomads = fs::read_to_string(case.with_extension("facts")).unwrap();
    let patch = || diffy::DiffOptions::new().set_context_len(1).create_patch(&nomads, &ours).to_string();
    (ours != nomads).then(|| format!("{} with seed {seed}:\n{}", case.file_name().unwrap().display(), patch()))
}

#[test]
fn every_case_ends_as_it_did_on_nomad() {
    let cases = cases(&env::var("SANDTABLE_CASE").unwrap_or_default());
    let seeds = env::var("SANDTABLE_SEEDS").map_or(3, |count| count.parse().unwrap());
    let failures: Vec<String> =
        cases.iter().filter_map(|case| (1..=seeds).find_map(|seed| difference(case, seed))).collect();
    assert!(
        failures.is_empty(),
        "{} of {} cases differ from Nomad:\n\n{}",
        failures.len(),
        cases.len(),
        failures.join("\n")
    );
}
