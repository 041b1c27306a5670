//! What release d3bb53b offered and what users stored with it. Its `surface.json` has, for each call, the words of its
//! help, or the paths of its JSON keys with how many allocations ran and its exit code.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use crate::{root, shell};

fn keys(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| keys(item, path, found)),
        Value::Object(fields) => {
            for (key, value) in fields {
                let path = format!("{path}/{key}");
                keys(value, &path, found);
                found.insert(path);
            }
        }
        _ => {}
    }
}

fn surface(call: &str) -> BTreeSet<String> {
    let folder = root().join("tests/released/d3bb53b");
    if call.ends_with("--help") {
        let help = shell(&folder, &format!("sandtable {call}")).output;
        return help.split([' ', '\n', ',']).map(str::to_owned).collect();
    }
    let done = shell(&folder, &format!("sandtable {} --json", call.replace("verdicts/cases/", "verdicts/")));
    let answer: Value = serde_json::from_str(&done.output).unwrap_or_else(|_| panic!("{call}: {}", done.errors));
    let snapshots = answer["snapshots"].as_array().into_iter().flatten();
    let allocations = snapshots.filter_map(|snapshot| snapshot["allocations"].as_array()).flatten();
    let running = allocations.filter(|allocation| allocation["ClientStatus"] == "running").count();
    let mut found = BTreeSet::from([format!("{running}_running"), format!("exit_{}", done.code)]);
    keys(&answer, "", &mut found);
    found
}

#[test]
fn every_flag_key_and_outcome_of_the_release_is_still_there() {
    let text = fs::read_to_string(root().join("tests/released/d3bb53b/surface.json")).unwrap();
    for (call, words) in serde_json::from_str::<BTreeMap<String, String>>(&text).unwrap() {
        let now = surface(&call);
        let lost: Vec<&str> = words.split(' ').filter(|word| !now.contains(*word)).collect();
        assert!(lost.is_empty(), "`sandtable {call}` has lost {lost:?}");
    }
}
