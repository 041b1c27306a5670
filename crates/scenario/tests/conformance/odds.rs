//! Compares how often a job is placed, over seeds, with how often real Nomad placed it: `tests/odds/NAME.odds`.

use std::fs;
use std::path::Path;

use super::play;

const SEEDS: u64 = 400;
/// Two fair samples of the same odds are this many standard errors apart less than three times in a thousand.
const MOST_ERRORS: f64 = 3.0;

#[test]
fn luck_has_nomads_odds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/odds");
    let mut cases: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.retain(|path| path.extension().is_some_and(|it| it == "txtar"));
    assert!(!cases.is_empty());
    for case in cases {
        let recorded = fs::read_to_string(case.with_extension("odds")).unwrap();
        let (placed, plans) = recorded.trim().split_once(" of ").unwrap();
        let (placed, plans): (f64, f64) = (placed.parse().unwrap(), plans.parse().unwrap());
        let is_placed =
            |&seed: &u64| play(&case, seed).1.steps.last().unwrap().output.contains("successfully allocated");
        let (ours, seeds) = ((1..=SEEDS).filter(is_placed).count() as f64, SEEDS as f64);
        let pooled = (placed + ours) / (plans + seeds);
        let error = (pooled * (1.0 - pooled) * (1.0 / plans + 1.0 / seeds)).sqrt();
        let account = format!("{}: Nomad {placed} of {plans}, sandtable {ours} of {seeds}", case.display());
        println!("{account}");
        assert!((placed / plans - ours / seeds).abs() < MOST_ERRORS * error, "{account}");
    }
}
