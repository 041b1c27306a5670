//! Plays the scenarios in `tests/rules`: rules that the recorder cannot reach, with the outcomes that Nomad documents.
//!
//! A scenario's `expect` lines must hold. A line of its heading such as `on 1.4.4: TEXT` plays it on that release,
//! where its last step must print TEXT (or, after a `!`, must not) and none of the other releases' texts.

use std::fs;
use std::path::Path;

use sandtable_scenario::{Bundle, Options, Run, Step};

fn steps(bundle: &Bundle, release: Option<&str>, seed: u64) -> Vec<Step> {
    let options = Options { seed: Some(seed), nomad_version: release.map(str::to_owned), ..Options::default() };
    let steps = Run::open(bundle.files.clone(), options).unwrap().steps;
    assert!(!steps.is_empty(), "{}: nothing was played", bundle.comment);
    steps
}

fn output(step: &Step) -> String {
    step.output.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn faults(bundle: &Bundle, seed: u64) -> Vec<String> {
    let rows: Vec<_> = bundle.comment.lines().filter_map(|line| line.strip_prefix("on ")?.split_once(": ")).collect();
    let mut faults = Vec::new();
    for &(release, own) in &rows {
        let printed = output(steps(bundle, Some(release), seed).last().unwrap());
        let holds = |text: &str| text.strip_prefix('!').map_or(printed.contains(text), |it| !printed.contains(it));
        if rows.iter().any(|&(_, text)| holds(text) != (text == own)) {
            faults.push(format!("on {release}, wanted only {own:?} in: {printed}"));
        }
    }
    if rows.is_empty() {
        let steps = steps(bundle, None, seed);
        let is_expect = |step: &Step| step.command.starts_with("expect");
        assert!(steps.iter().any(is_expect), "{}: it expects nothing", bundle.comment);
        for (position, step) in steps.iter().enumerate().filter(|(_, step)| is_expect(step) && step.exit_code != 0) {
            let command = steps[..position].iter().rfind(|step| !is_expect(step)).unwrap();
            faults.push(format!("{} after: {}", step.command, output(command)));
        }
    }
    faults
}

#[test]
fn every_rule_holds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/rules");
    let mut report = String::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let bundle = Bundle::parse("rule", &fs::read_to_string(&path).unwrap()).unwrap();
        for fault in (1..=3).map(|seed| faults(&bundle, seed)).find(|faults| !faults.is_empty()).unwrap_or_default() {
            report += &format!("{}: {fault}\n\n", path.file_name().unwrap().display());
        }
    }
    assert!(report.is_empty(), "{report}");
}
