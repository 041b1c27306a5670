//! Plays every case in `tests/conformance` on three seeds, and compares it with what real Nomad did.
//!
//! `SANDTABLE_CASE` narrows the run to the cases whose name contains it, and `SANDTABLE_SEEDS` widens it.

mod facts;

use std::path::Path;
use std::{env, fs};

use sandtable_scenario::{Bundle, Options, Session};

fn difference(case: &Path, seed: u64) -> Option<String> {
    let bundle = Bundle::parse("case", &fs::read_to_string(case).unwrap()).unwrap();
    let details =
        bundle.comment.lines().filter_map(|line| line.strip_prefix("detail:")).flat_map(str::split_whitespace);
    let session = Session::open(bundle.files.clone(), Options { seed: Some(seed), ..Options::default() });
    let report = serde_json::from_str(&serde_json::to_string(&session.report()).unwrap()).unwrap();
    let (ours, nomads) = (
        facts::facts(&report, &details.collect::<Vec<_>>()),
        fs::read_to_string(case.with_extension("facts")).unwrap(),
    );
    let patch = || diffy::DiffOptions::new().set_context_len(1).create_patch(&nomads, &ours).to_string();
    (ours != nomads).then(|| format!("{} with seed {seed}:\n{}", case.file_name().unwrap().display(), patch()))
}

#[test]
fn every_case_ends_as_it_did_on_nomad() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance");
    let wanted = env::var("SANDTABLE_CASE").unwrap_or_default();
    let seeds = env::var("SANDTABLE_SEEDS").map_or(3, |count| count.parse().unwrap());
    let mut cases: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.retain(|path| {
        path.extension().is_some_and(|it| it == "txtar")
            && path.file_name().unwrap().to_string_lossy().contains(&wanted)
    });
    cases.sort();
    assert!(!cases.is_empty(), "no case matches {wanted:?}");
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
