//! A ledger saves work, and changes no plan. In these bundles a semicolon ends a line.

use sandtable_cluster::{Cluster, LedgerUse};
use sandtable_scenario::Bundle;

use crate::{blame, bytes, churn, play, seeds};

const TASK: &str = r#"task "t" {;driver = "mock_driver";config { run_for = "999h" };};"#;
const EVALUATE: &str = "nomad job eval -detach j;sleep 1m;";

/// Returns the clusters with it and without it.
fn compare(seed: u64, ledger_use: LedgerUse, bundle: &str) -> [Cluster; 2] {
    let files = Bundle::parse("", &bundle.replace(";;", ";").replace(';', "\n")).unwrap().files;
    let clusters = [ledger_use, LedgerUse::Never].map(|ledger_use| play(&files, ledger_use, |_| Ok(())).unwrap());
    let [with, without] = clusters.each_ref().map(|cluster| {
        let annotations: Vec<_> = cluster.state().evals().iter().map(|eval| &eval.annotations).collect();
        format!("{}{annotations:?}", bytes(cluster))
    });
    blame(seed, files, if with == without { Ok(()) } else { Err("a ledger changes the outcome".to_owned()) });
    clusters
}

fn scenario(seed: u64, machines: &str, job: &str, steps: &str) -> String {
    format!(
        r#"-- cluster.hcl --;seed = {seed};{machines}-- j.nomad.hcl --;variable "v" {{ default = 1 }};job "j" {{;meta {{ v = var.v }};{job}}};-- c.hcl --;client {{;host_volume "a" {{ path = "/a" }};host_volume "b" {{ path = "/b" }};host_network "lan" {{ interface = "eth0" }};}};-- steps.txt --;nomad job run -detach j.nomad.hcl;sleep 1m;{steps}"#
    )
}

#[test]
fn on_random_faults() {
    (1..=3 * seeds()).for_each(|seed| drop(compare(seed, LedgerUse::Always, &churn::bundle(seed))));
}

#[test]
fn when_an_original_outvotes_a_resting_replacement() {
    let machines = r#"machine "m" { count = 2 };machine "spare" { started = false };"#;
    let disconnect = r#"disconnect {;lost_after = "1h";reconcile = "keep_original";};update { max_parallel = 0 };"#;
    let job = format!(r#"group "g" {{;count = 3;constraint {{ distinct_hosts = true }};{disconnect}{TASK}}};"#);
    let steps = format!("partition m-1;sleep 5m;start spare;sleep 1m;{EVALUATE}heal m-1;sleep 1m;");
    compare(1, LedgerUse::Always, &scenario(1, machines, &job, &steps));
}

#[test]
fn when_a_system_job_refuses_some_nodes() {
    let machines = r#"machine "m" {;count = 3;config = "c.hcl";};machine "x" {;count = 5;node_class = "x";};"#;
    let volumes = ["a", "b"].map(|name| format!(r#"volume "{name}" {{;type = "host";source = "{name}";}};"#)).concat();
    let network = r#"network {;port "p" { host_network = "lan" };};"#;
    let steps = format!("{}stop m-1;sleep 5m;start m-1;sleep 1m;", EVALUATE.repeat(4));
    // Volumes are checked in random order. A group without a network is filtered by that of another.
    for groups in [
        format!(r#"group "g" {{;{network}{volumes}{TASK}}};"#),
        format!(r#"group "g" {{;{network}{TASK}}};group "h" {{;{TASK}}};"#),
    ] {
        let job = format!(r#"type = "system";update {{ max_parallel = 0 }};{groups}"#);
        (1..=8).for_each(|seed| drop(compare(seed, LedgerUse::Always, &scenario(seed, machines, &job, &steps))));
    }
}

#[test]
fn a_large_job_gets_one_by_itself_and_takes_fewer_events() {
    let update = "nomad job run -var v=2 j.nomad.hcl;";
    let outage: String =
        ["stop", "start"].iter().flat_map(|verb| (1..=600).map(move |n| format!("{verb} m-{n};sleep 1s;"))).collect();
    for (job, steps) in [
        (format!(r#"group "g" {{;count = 600;{TASK}}};"#), update),
        (format!(r#"type = "system";group "g" {{;update {{ max_parallel = 1 }};{TASK}}};"#), update),
        (format!(r#"type = "system";group "g" {{;{TASK}}};"#), &outage),
    ] {
        let bundle = scenario(1, r#"machine "m" { count = 600 };"#, &job, steps);
        let [with, without] = compare(1, LedgerUse::WhereItPays, &bundle).map(|cluster| cluster.events());
        assert!(3 * with < 2 * without, "{job}: {with} events with it, {without} without");
    }
}
