//! Is the user told the truth? Each bundle in `tests/verdicts` is a folder, and its heading says what must follow.

use std::fs;

use regex_lite::RegexBuilder;
use sandtable_scenario::Bundle;

use crate::{root, shell};

fn faults(name: &str, bundle: &Bundle) -> Vec<String> {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("verdicts").join(name);
    let _ = fs::remove_dir_all(&folder);
    for (file, text) in bundle.files.iter() {
        fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
        fs::write(folder.join(file), text).unwrap();
    }
    let lines: Vec<(&str, &str)> = bundle.comment.lines().filter_map(|line| line.split_once(": ")).collect();
    let values = |key: &'static str| lines.iter().filter(move |line| line.0 == key).map(|line| line.1);
    let variables = values("env").collect::<Vec<_>>().join(" ");
    let done = shell(&folder, &format!("{variables} sandtable {}", values("call").next().unwrap_or("run .")));
    let said = format!("{} {}", done.output, done.errors).split_whitespace().collect::<Vec<_>>().join(" ");
    let is_said = |pattern: &&str| RegexBuilder::new(pattern).case_insensitive(true).build().unwrap().is_match(&said);
    assert!(values("exit").chain(values("says")).chain(values("never")).count() > 0, "{name} checks nothing");
    let exits = values("exit").filter(|codes| !codes.split(' ').any(|code| code == done.code.to_string()));
    let wrong = exits.chain(values("says").filter(|pattern| !is_said(pattern))).chain(values("never").filter(is_said));
    wrong
        .map(|line| format!("{name}: `{line}` does not hold of exit code {} and:\n{}", done.code, done.output))
        .collect()
}

#[test]
fn every_verdict_is_true() {
    let mut found = Vec::new();
    for path in fs::read_dir(root().join("tests/verdicts")).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        found.extend(faults(name, &Bundle::parse(name, &fs::read_to_string(&path).unwrap()).unwrap()));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
