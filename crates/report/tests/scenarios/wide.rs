//! Jobs and clusters with very many of one thing, which take paths that small ones do not.

use std::collections::BTreeSet;

use sandtable_advice::Session;
use sandtable_scenario::{Code, Options};

use crate::{files, play};

const TASK: &str = "task \"t\" {\ndriver = \"docker\"\nconfig { image = \"app:1\" }\n}\n";

fn each(count: u32, text: &str) -> String {
    (0..count).map(|n| text.replace('#', &n.to_string())).collect()
}

fn bundle(job: &str, cluster: &str) -> String {
    format!("-- a.nomad.hcl --\njob \"a\" {{\n{job}}}\n-- cluster.hcl --\n{cluster}\n")
}

fn errors(session: &Session) -> Vec<(Code, String)> {
    let errors = session.findings().into_iter().filter(|it| it.severity == sandtable_scenario::Severity::Error);
    errors.map(|it| (it.code, it.message)).collect()
}

fn with_ports(ports: &str) -> Session {
    let machine = "machine \"m\" { extra_config = \"client {\\nmin_dynamic_port = 100\\nmax_dynamic_port = 139\\n}\" }";
    play(&files(&bundle(&format!("group \"g\" {{\nnetwork {{\n{ports}}}\n{TASK}}}\n"), machine)))
}

#[test]
fn a_group_can_take_every_dynamic_port_and_no_more() {
    let snapshot = serde_json::to_value(with_ports(&each(40, "port \"p#\" {}\n")).run().snapshot()).unwrap();
    let ports = snapshot["allocations"][0]["AllocatedResources"]["Shared"]["Ports"].as_array().unwrap();
    assert_eq!(ports.iter().map(|port| port["Value"].as_u64().unwrap()).collect::<BTreeSet<_>>(), (100..140).collect());

    let errors = errors(&with_ports(&each(43, "port \"p#\" {}\n")));
    assert!(errors[0].1.contains("\nm: has no free port from 100 to 139\nNomad says"), "{errors:?}");
}

#[test]
fn of_many_failed_checks_twenty_are_told_and_the_rest_counted() {
    let constraints = each(25, "constraint {\nattribute = \"${meta.k#}\"\nvalue = \"a\"\n}\n");
    let errors =
        errors(&play(&files(&bundle(&format!("{constraints}group \"g\" {{\n{TASK}}}\n"), "machine \"m\" {}"))));
    assert_eq!(errors.len(), 20);
    assert!(errors[19].1.contains("The nearest nodes fail 5 more checks."), "{}", errors[19].1);
}

#[test]
fn of_many_datacenters_four_are_named() {
    let job = format!("datacenters = [{}]\ngroup \"g\" {{\n{TASK}}}\n", each(300, "\"d#\","));
    let findings = play(&files(&bundle(&job, "machine \"m\" {}"))).findings();
    let title = &findings.iter().find(|it| it.code == Code::Datacenter).unwrap().title;
    assert!(title.ends_with(r#"in the datacenter "d0", "d1", "d2", "d3" or 296 more"#), "{title}");
}

#[test]
fn each_of_many_unplaced_groups_has_a_finding_at_its_line() {
    let groups = each(200, &format!("group \"g#\" {{\n{TASK}}}\n"));
    let findings = play(&files(&bundle(&groups, "machine \"m\" { memory = 100 }"))).findings();
    let unplaced = findings.iter().filter(|it| it.code == Code::Unplaced);
    for finding in unplaced.clone() {
        let number: u32 = finding.group.as_ref().unwrap().strip_prefix("a.g").unwrap().parse().unwrap();
        assert_eq!(finding.line, Some(2 + 6 * number));
    }
    let explained = findings.iter().filter(|it| it.code == Code::MemoryExhausted).count();
    assert!((3..200).contains(&explained) && explained + unplaced.count() == 200, "{explained}");
}

#[test]
fn the_limit_on_events_holds_among_evaluations_that_are_due_together() {
    let groups = each(60, &format!("group \"g#\" {{\nrestart {{ attempts = 0 }}\n{TASK}}}\n"));
    let cluster = "machine \"m\" { count = 3 }\nworkload \"*\" { run_for = \"1s\" }";
    let steps = "-- steps.txt --\nnomad job run -detach a.nomad.hcl\nsleep 1h\n";
    let options = Options { max_events: Some(1), ..Options::default() };
    let session =
        Session::open(files(&(bundle(&format!("update {{ max_parallel = 0 }}\n{groups}"), cluster) + steps)), options);
    assert!(errors(&session).iter().any(|(code, _)| *code == Code::Limit));
    let snapshot = serde_json::to_value(session.run().snapshot()).unwrap();
    let due_times = |status: &str| -> BTreeSet<&str> {
        let evaluations = snapshot["evaluations"].as_array().unwrap().iter().filter(|it| it["Status"] == status);
        evaluations.filter_map(|it| it["WaitUntil"].as_str()).filter(|time| time.starts_with("2026")).collect()
    };
    assert_eq!(due_times("complete").intersection(&due_times("pending")).count(), 1);
}

#[test]
fn a_machine_has_a_limit_on_its_models_of_device() {
    let machine = |models| format!("machine \"m\" {{\n{}}}", each(models, "device \"a/gpu/m#\" {}\n"));
    let errors = |models| errors(&play(&files(&bundle(&format!("group \"g\" {{\n{TASK}}}\n"), &machine(models)))));
    assert_eq!(errors(256), []);
    assert_eq!(errors(257), [(Code::Limit, "the limit on the models of device in one machine is 256".to_owned())]);
}
