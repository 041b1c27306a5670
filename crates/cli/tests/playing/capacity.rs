//! Sizing, rolling and usage, against answers that the comments work out.

use serde_json::{Value, json};

use crate::diff::job;
use crate::{folder, shell};

/// Seven allocations of 1000 MB, on machines that hold three each.
fn ask(name: &str, more: &str, question: &str) -> (i32, Value) {
    let cluster = format!("machine \"m\" {{\n count = 5\n memory = 3500\n}}\n{more}");
    let folder =
        folder(name, &[("deploy/cluster.hcl", &cluster), ("deploy/web.nomad", &job("web", "count = 7", 1, 1000))]);
    let done = shell(&folder, &format!("sandtable whatif deploy --check --json {question}"));
    (done.code, serde_json::from_str(&done.output).unwrap_or(json!(done.errors)))
}

#[test]
fn the_fewest_machines_hold_everything() {
    let (code, plain) = ask("size", "", "--size m");
    assert_eq!((code, &plain["machines"], &plain["now"]), (0, &json!(3), &json!(5)));
    assert!(plain["decided_by"][0].as_str().unwrap().contains("not enough memory"), "{plain}");
    // Two machines hold seven allocations at four each, which is 3500 / 4 MB.
    assert!(plain["one_fewer"].to_string().contains("to 875 MB"), "{plain}");
    assert_eq!(ask("size", "", "--size m --survive node").1["machines"], 4);
    let (code, hopeless) = ask("size", "", "--size m --survive datacenter");
    assert_eq!((code, &hopeless["machines"]), (2, &Value::Null));
    assert_eq!(ask("size", "machine \"big\" { memory = 8000 }\n", "--size m").1["machines"], 0);
    assert!(ask("size", "", "--size n").1.as_str().unwrap().contains("no machine block named n"));
}

#[test]
fn a_roll_takes_one_allocation_away_at_a_time_and_leaves_the_last_node_empty() {
    let (code, roll) = ask("roll", "", "--roll node");
    assert_eq!((code, roll["outcomes"].as_array().unwrap().len()), (0, 5), "{roll}");
    assert_eq!((&roll["worst"][0]["running"], &roll["worst"][0]["least_running"]), (&json!(7), &json!(6)));
    let held: Vec<u64> = roll["load"].as_array().unwrap().iter().map(|load| load["after"].as_u64().unwrap()).collect();
    assert_eq!((held.iter().sum::<u64>(), held[4]), (7, 0));
    // Five restarts of a minute, and at least seven moves of ten seconds, less the last of each drain.
    assert!(roll["seconds"].as_f64().unwrap() > 320.0, "{roll}");
    assert_eq!(ask("roll", "", "--roll datacenter").0, 2);
}

#[test]
fn usage_adds_up() {
    let (_, usage) = ask("usage", "", "--usage");
    let cluster = &usage["cluster"];
    assert_eq!(
        [&cluster["reserved"]["memory"], &cluster["total"]["memory"], &cluster["free"]["memory"]],
        [7000, 17500, 10500]
    );
    // Each node has 500 MB that no allocation of 1000 MB can use.
    assert_eq!([&cluster["stranded"]["memory"], &usage["jobs"][0]["allocations"]], [2500, 7]);
    let most_free =
        usage["nodes"].as_array().unwrap().iter().map(|node| node["free"]["memory"].as_u64()).max().unwrap();
    assert_eq!(usage["largest"]["memory"].as_u64(), most_free);
}

#[test]
fn a_short_or_accepted_outage_is_borne() {
    let check = |cluster: &str, flags: &str| {
        let cluster = format!("machine \"m\" {{ count = 2 }}\n{cluster}");
        let folder =
            folder("borne", &[("deploy/cluster.hcl", &cluster), ("deploy/wiki.nomad", &job("wiki", "", 1, 100))]);
        shell(&folder, &format!("sandtable whatif deploy --lose-each node --check {flags}")).code
    };
    // A lost node is noticed within half a minute.
    assert_eq!([check("", ""), check("", "--max-outage 5s"), check("", "--max-outage 1m")], [2, 2, 0]);
    assert_eq!(check("accept \"outage\" {\n group = \"wiki.*\"\n reason = \"one instance\"\n}\n", ""), 0);
    assert_eq!(check("accept \"outage\" {\n group = \"web.*\"\n reason = \"another job\"\n}\n", ""), 2);
}
