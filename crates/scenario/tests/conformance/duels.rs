//! Replays the invented scenarios in `tests/duels` against their kept real runs, by the rule of `recorder/duel.py`.
//!
//! `SANDTABLE_DUELS` names another folder, and `SANDTABLE_CASE` one number.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::facts_of;

const SEEDS: u64 = 200;
const STRETCHES: [f64; 3] = [1.0, 0.85, 1.15];

/// A real cluster is sometimes a little ahead of its script, or behind.
fn stretched(text: &str, by: f64) -> String {
    let line = |line: &str| match line.strip_prefix("sleep ").and_then(|it| it.strip_suffix('s')?.parse::<f64>().ok()) {
        Some(seconds) => format!("sleep {}s\n", (seconds * by).round_ties_even()),
        None => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

/// The smallest difference from a real run, unless some seed ends as one of them did.
fn disagreement(case: &Path, seeds: u64) -> Option<String> {
    let text = fs::read_to_string(case).unwrap();
    let kept = ["1.facts", "2.facts"].map(|run| fs::read_to_string(case.with_extension(run)).ok());
    let mut patches = Vec::new();
    for seed in 1..=seeds {
        let by = if seed > SEEDS / 4 { STRETCHES[seed as usize % 3] } else { 1.0 };
        let ours = facts_of(&stretched(&text, by), seed);
        for nomads in kept.iter().flatten() {
            if *nomads == ours {
                return None;
            }
            let patch = diffy::DiffOptions::new().set_context_len(0).create_patch(nomads, &ours);
            patches.push(format!("{} with seed {seed}:\n{patch}", case.display()));
        }
    }
    Some(patches.into_iter().min_by_key(|patch| patch.lines().count()).expect("a scenario has a real run"))
}

#[test]
fn some_seed_ends_as_nomad_did() {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/duels");
    let folder = env::var_os("SANDTABLE_DUELS").map_or_else(own, PathBuf::from);
    let wanted = env::var("SANDTABLE_CASE").ok();
    let known = fs::read_to_string(folder.join("disagreements.txt")).unwrap_or_default();
    let known: Vec<&str> = known.lines().filter_map(|line| Some(line.split_once(':')?.0)).collect();
    let mut cases: Vec<PathBuf> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.retain(|path| path.extension().is_some_and(|it| it == "txtar") && path.with_extension("1.facts").exists());
    cases.sort();
    assert!(!cases.is_empty(), "{} has no real runs", folder.display());
    let mut faults = Vec::new();
    for case in &cases {
        let number = case.file_stem().unwrap().to_str().unwrap();
        if wanted.as_ref().is_some_and(|wanted| wanted != number) {
            continue;
        }
        let is_known = known.contains(&number);
        match (disagreement(case, if is_known { SEEDS / 20 } else { SEEDS }), is_known) {
            (Some(patch), false) => faults.push(patch),
            (None, true) => faults.push(format!("{number} agrees now; take it out of disagreements.txt")),
            _ => {}
        }
    }
    assert!(faults.is_empty(), "{} of {} scenarios:\n\n{}", faults.len(), cases.len(), faults.join("\n"));
}
