//! An operator's day with the real Nomad CLI.

use crate::harness::{Desk, SANDTABLE, real_nomad};

#[test]
#[ignore = "needs the real Nomad CLI"]
fn a_release_is_planned_run_promoted_reverted_and_scaled() {
    let program = real_nomad();
    let mut desk = Desk::new("release");
    let server = desk.serve("cluster.hcl --speed 30");
    let nomad = |words: &str, code, wanted: &str| desk.expect(&program, words, code, wanted);

    nomad("job validate web.nomad.hcl", 0, "Job validation successful");
    nomad("job validate -var count=-1 db.nomad.hcl", 1, "Task group count can't be negative");
    nomad("job plan web.nomad.hcl", 1, "All tasks successfully allocated");
    nomad("job run -check-index 0 web.nomad.hcl", 0, "Deployment completed successfully");
    nomad("job run -check-index 0 web.nomad.hcl", 1, "job already exists");
    nomad("job plan web.nomad.hcl", 0, "(3 ignore)");
    nomad("job plan -var release=b web.nomad.hcl", 1, r#"+/- image: "web:a" => "web:b""#);

    nomad("job run -detach -var release=b web.nomad.hcl", 0, "Job registration successful");
    server.settle();
    let deployment = server.last_id("deployments");
    nomad("job status web", 0, "requires manual promotion");
    nomad(&format!("deployment promote -detach {}", &deployment[..8]), 0, "Evaluation ID");
    nomad(&format!("deployment status -monitor -wait 1s {deployment}"), 0, "Deployment completed successfully");
    nomad("job history -p web", 0, r#"image: "web:a" => "web:b""#);
    nomad("job inspect -hcl web", 0, "web:${var.release}");
    nomad("service info web", 0, "172.20.0.1");

    nomad("job run -var release=broken web.nomad.hcl", 1, "rolling back to job version 1");
    server.settle();
    nomad("job revert -detach web 0", 0, "Evaluation ID");
    nomad("job scale web app 4", 1, "job scaling blocked due to active deployment");
    server.settle();
    nomad("job promote web", 0, "Deployment completed successfully");
    nomad("job scale web app 4", 0, "app true 4 4 4 0");

    let alloc = server.last_id("allocations?filter=ClientStatus==running");
    nomad(&format!("alloc status -verbose {}", &alloc[..8]), 0, "Placement Metrics");
    nomad(&format!("status {}", &alloc[..8]), 0, "Task \"app\" is \"running\"");
    nomad(&format!("alloc logs {alloc}"), 1, "not simulated");
    nomad(&format!("alloc exec {alloc} ls"), 1, "not simulated");
    nomad("eval list -per-page 2", 0, "-page-token");
    nomad("job stop -purge -detach web", 0, "");
    nomad("job status web", 1, "No job(s) with prefix");
}

#[test]
#[ignore = "needs the real Nomad CLI"]
fn work_is_dispatched_a_node_is_drained_and_volumes_are_kept() {
    let program = real_nomad();
    let mut desk = Desk::new("upkeep");
    let server = desk.serve("cluster.hcl web.nomad.hcl --speed 30");
    let nomad = |words: &str, code, wanted: &str| desk.expect(&program, words, code, wanted);

    nomad("job run report.nomad.hcl", 0, "Job registration successful");
    nomad("job dispatch report", 1, "Dispatch did not provide required meta keys: [day]");
    nomad("job dispatch -meta day=monday report", 0, "finished with status \"complete\"");
    nomad("job status report", 0, "report/dispatch-");

    let node = server.get("job/web/allocations").json()[0]["NodeID"].as_str().unwrap().to_owned();
    nomad(&format!("node status {}", &node[..8]), 0, "Allocated Resources");
    nomad(&format!("node drain -enable -yes {node}"), 0, "Drain complete");
    nomad("node status", 0, "false ineligible ready");
    nomad(&format!("node eligibility -enable {node}"), 0, "eligible for scheduling");
    nomad(&format!("node meta apply -node-id {node} rack=r9"), 0, "");
    nomad(&format!("node meta read -node-id {node}"), 0, "Dynamic Meta rack = r9");

    nomad("job plan db.nomad.hcl", 1, "missing compatible host volumes");
    nomad("volume create data.volume.hcl", 0, "Volume \"data\" ready");
    nomad("job run db.nomad.hcl", 0, "Deployment completed successfully");
    let volume = server.last_id("volumes?type=host");
    nomad(&format!("volume status -type host {volume}"), 0, "db 0 run running");
    nomad(&format!("volume delete -type host {volume}"), 1, "in use by allocations");
    nomad("volume claim list", 0, &volume[..8]);
    nomad("job stop -detach db", 0, "");
    server.settle();
    nomad(&format!("volume claim delete -y {}", server.last_id("volumes/claims")), 0, "successfully deleted");
    nomad(&format!("volume delete -type host {volume}"), 0, "Successfully deleted");
    nomad("volume register disk.volume.hcl", 0, "");
    assert!(!nomad("volume status -json disk", 0, "\"PluginID\": \"ebs\"").contains("hunter2"));
    nomad("volume delete -secret key=a=b disk", 0, "Successfully deleted");

    nomad("namespace apply prod", 0, "Successfully applied");
    nomad("job run -namespace prod report.nomad.hcl", 0, "");
    nomad("job status -namespace *", 0, "report prod batch/parameterized");
    nomad("node pool nodes default", 0, "app-3");
    nomad("operator scheduler set-config -scheduler-algorithm spread", 0, "updated");
    nomad("operator scheduler get-config", 0, "Scheduler Algorithm = spread");
    nomad("var put app/db user=me", 0, "");
    nomad("var get -item user app/db", 0, "me");
    nomad("server members", 0, "alive true");
    nomad("system gc", 0, "");
}

fn secret(output: &str) -> String {
    serde_json::from_str::<serde_json::Value>(output)
        .ok()
        .and_then(|it| Some(it["SecretID"].as_str()?.into()))
        .expect(output)
}

#[test]
#[ignore = "needs the real Nomad CLI"]
fn acls_and_tls_keep_strangers_out() {
    let program = real_nomad();
    let mut desk = Desk::new("secured");
    // Each program signs with the other's authority.
    desk.expect(&program, "tls ca create", 0, "");
    desk.expect(SANDTABLE, "tls cert create -server", 0, "global-server-nomad.pem");
    desk.expect(SANDTABLE, "tls ca create -domain team -name-constraint", 0, "team-agent-ca.pem");
    desk.expect(&program, "tls cert create -cli -domain team", 0, "global-cli-team.pem");
    let files = "ca_file = \"team-agent-ca.pem\"\ncert_file = \"global-server-nomad.pem\"\nkey_file = \"global-server-nomad-key.pem\"";
    desk.write(
        "server.hcl",
        &format!("acl {{ enabled = true }}\ntls {{\nhttp = true\nverify_https_client = true\n{files}\n}}"),
    );
    let server = desk.serve("cluster.hcl server.hcl");

    assert_eq!(server.get("jobs").body, "Client sent an HTTP request to an HTTPS server.\n");
    desk.expect(&program, "acl bootstrap", 1, "certificate signed by unknown authority");
    desk.set("NOMAD_CACERT", "nomad-agent-ca.pem");
    desk.expect(&program, "acl bootstrap", 1, "Error bootstrapping");
    desk.set("NOMAD_CLIENT_CERT", "global-cli-team.pem");
    desk.set("NOMAD_CLIENT_KEY", "global-cli-team-key.pem");
    desk.expect(&program, "job status", 1, "403 (Permission denied)");
    let management = secret(&desk.expect(&program, "acl bootstrap -json", 0, "management"));
    desk.expect(&program, "acl bootstrap", 1, "ACL bootstrap already done");

    desk.set("NOMAD_TOKEN", &management);
    desk.expect(&program, "acl policy apply broken cluster.hcl", 1, "400");
    desk.expect(&program, "acl policy apply read read.policy", 0, "Successfully wrote");
    desk.expect(&program, "acl role create -name readers -policy read", 0, "readers");
    desk.expect(&program, "acl token create -policy read -ttl 1s", 1, "cannot be less than 1m0s");
    let reader = secret(&desk.expect(&program, "acl token create -json -role-name readers -ttl 1h", 0, "1h0m0s"));
    desk.expect(&program, "acl token list", 0, "Bootstrap Token");
    desk.expect(&program, "job run -detach web.nomad.hcl", 0, "");

    desk.set("NOMAD_TOKEN", &reader);
    desk.expect(&program, "acl token self", 0, "readers");
    desk.expect(&program, "job status web", 0, "Latest Deployment");
    desk.expect(&program, "job stop web", 1, "Permission denied");
    desk.set("NOMAD_TLS_SERVER_NAME", "server.global.nomad");
    assert!(!desk.expect(SANDTABLE, "import --out saved", 0, "read jobs: 1").contains("warning"));
    desk.write("hour.json", r#"{"Duration": "1h"}"#);
    let advance = format!("operator api -token {management} -X PUT /v1/sandtable/clock/advance");
    let hour = std::fs::File::open(desk.folder.join("hour.json")).unwrap();
    assert!(desk.command(&program, &advance).stdin(hour).output().unwrap().status.success());
    desk.expect(&program, "job status", 1, "Permission denied");
}
