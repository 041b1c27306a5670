//! Compares what the console prints with what Nomad's CLI printed, line by line and in any order.
//!
//! `tests/conformance/known-differences.txt` has every line that differs today; `SANDTABLE_BLESS=1` rewrites it.

use std::fmt::Write;
use std::{env, fs};

use regex_lite::Regex;

use crate::{cases, folder, play};

/// What differs on every real run.
const MASKS: [(&str, &str); 9] = [
    (r#"(Index|Time)": \d+"#, "${1}\": N"),
    (r#""[^" ]*/alloc/"#, "\"DATA_DIR/alloc/"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)", "TIME"),
    (r"(\d[\d.]*(h|m|s|ms|µs))+ (ago|from now)", "TIME"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "ID"),
    (r"(dispatch|periodic)-[\w-]+", "ID"),
    (r"\b[0-9a-f]{8}\b", "ID"),
    (r"([Ii]ndex[ :=]+)\d+", "${1}N"),
    (r":(2\d|3[01])\d{3}\b", ":PORT"),
];

fn lines(output: &str, masks: &[(Regex, &str)]) -> Vec<String> {
    let masked = masks.iter().fold(output.to_owned(), |text, (mask, with)| mask.replace_all(&text, *with).into_owned());
    let spaced = masked.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    spaced.filter(|line| !line.is_empty()).collect()
}

#[test]
fn the_console_prints_what_nomad_printed() {
    let masks = MASKS.map(|(pattern, with)| (Regex::new(pattern).unwrap(), with));
    let mut differences = String::new();
    for case in cases("") {
        let mut transcript = &*fs::read_to_string(case.with_extension("transcript")).unwrap();
        let (_, run) = play(&case, 1);
        for (position, step) in run.steps.iter().enumerate() {
            transcript = transcript.strip_prefix(&format!("$ {}\n", step.command)).unwrap();
            let next = run.steps.get(position + 1).map(|next| transcript.find(&format!("$ {}\n", next.command)));
            let (printed, rest) = transcript.split_at(next.map_or(transcript.len(), Option::unwrap));
            transcript = rest;
            let (mut nomads, mut ours) = (lines(printed, &masks), lines(&step.output, &masks));
            nomads.retain(|line| ours.iter().position(|own| own == line).map(|at| ours.remove(at)).is_none());
            if !nomads.is_empty() || !ours.is_empty() {
                writeln!(differences, "{}: {}", case.file_stem().unwrap().display(), step.command).unwrap();
                nomads.iter().for_each(|line| writeln!(differences, "  nomad: {line}").unwrap());
                ours.iter().for_each(|line| writeln!(differences, "  ours:  {line}").unwrap());
            }
        }
    }
    let path = folder().join("known-differences.txt");
    if env::var_os("SANDTABLE_BLESS").is_some() {
        fs::write(&path, &differences).unwrap();
    }
    let known = fs::read_to_string(path).unwrap();
    assert!(known == differences, "{}", diffy::create_patch(&known, &differences));
}
