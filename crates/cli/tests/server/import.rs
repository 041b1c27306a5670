//! Importing from `serve`, and starting from Nomad's own objects.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::harness::{Desk, Response, SANDTABLE, Server};

/// Allocations that run, that wait for promotion, that have ended and that have nowhere to go, and a node that is down.
const STEPS: &str = "nomad volume create data.volume.hcl
nomad volume register disk.volume.hcl
nomad job run web.nomad.hcl
nomad job run db.nomad.hcl
nomad job run -detach -var count=2 db.nomad.hcl
nomad job run report.nomad.hcl
nomad job dispatch -meta day=hunter2 report
nomad operator scheduler set-config -scheduler-algorithm spread
stop app-3
sleep 2m
nomad job run -detach -var release=b web.nomad.hcl
sleep 20s
";

/// The fields that an import must keep, a line for each object.
fn facts(server: &Server) -> Vec<String> {
    let mut lines = vec![
        server.get("operator/scheduler/configuration").json()["SchedulerConfig"]["SchedulerAlgorithm"].to_string(),
    ];
    for (route, keys) in [
        ("nodes?resources=true", "ID Name Status SchedulingEligibility NodeResources ReservedResources"),
        ("jobs", "ID Status Stop SubmitTime ParentID"),
        (
            "allocations?resources=true",
            "ID Name NodeID JobVersion DesiredStatus ClientStatus AllocatedResources EvalID DeploymentID",
        ),
        ("deployments", "ID JobVersion StatusDescription TaskGroups"),
        ("evaluations?status=blocked", "JobID"),
        ("volumes?type=host", "ID NodeID State RequestedCapabilities"),
        ("volumes?type=csi", "ID PluginID"),
        ("volumes/claims", "ID AllocID VolumeID"),
        ("service/web", "ID Address Port"),
    ] {
        let objects = server.get(route).json().as_array().cloned().unwrap_or_default();
        assert!(!objects.is_empty(), "{route}");
        lines.extend(
            objects.iter().map(|object| keys.split(' ').map(|key| format!("{key}={} ", object[key])).collect()),
        );
    }
    lines.sort();
    lines
}

#[test]
fn an_import_from_serve_round_trips_without_its_secrets() {
    let mut desk = Desk::new("round-trip");
    desk.write("steps.txt", STEPS);
    let original = desk.serve("cluster.hcl steps.txt --speed 0");
    desk.expect(SANDTABLE, "import --out first", 0, "read nodes: 3");
    assert!(!desk.read("first/state.json").contains("hunter2"));
    desk.expect(SANDTABLE, "import --keep-secrets --out clear", 0, "in the clear");
    assert!(desk.read("clear/state.json").contains("hunter2-in-env"));

    let _copy = desk.serve("first --speed 0");
    desk.expect(SANDTABLE, "import --out second", 0, "");
    let copy = desk.serve("second --speed 0");
    assert_eq!(facts(&copy), facts(&original));

    let plan = |release: &str| {
        let text = json!({ "JobHCL": desk.read("web.nomad.hcl"), "Variables": format!("release = {release:?}") });
        copy.put("job/web/plan", &json!({ "Job": copy.put("jobs/parse", &text), "Diff": true }))["Diff"]["Type"].take()
    };
    assert_eq!([plan("b"), plan("c")], ["None", "Edited"]);

    for server in [&original, &copy] {
        let id = server.last_id("job/web/deployments");
        server.put(&format!("deployment/promote/{id}"), &json!({ "DeploymentID": id, "All": true }));
        server.settle();
        assert_eq!(server.get(&format!("deployment/{id}")).json()["Status"], "successful");
        assert_eq!(server.get("job/web/summary").json()["Summary"]["app"]["Running"], 3);
    }
}

#[test]
fn pages_are_followed() {
    let mut desk = Desk::new("pages");
    desk.write("cluster.hcl", "machine \"many\" { count = 501 }");
    let _server = desk.serve("cluster.hcl");
    desk.expect(SANDTABLE, "import --out saved", 0, "read nodes: 501");
}

#[test]
fn a_list_whose_pages_start_from_the_top_again_is_read_whole() {
    let desk = Desk::new("repeating");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&connection).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let (token, body) = match (head[0].contains("/v1/namespaces"), head[0].contains("per_page")) {
                (true, true) => ("team-a", r#"[{"Name":"team"}]"#),
                (true, false) => ("", r#"[{"Name":"team"},{"Name":"team-a"}]"#),
                _ => ("", "[]"),
            };
            let headers = format!("Connection: close\r\nX-Nomad-NextToken: {token}\r\nContent-Length: {}", body.len());
            write!(connection, "HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{body}").unwrap();
        }
    });
    desk.expect(SANDTABLE, &format!("import --address {address} --out saved"), 0, "");
    assert_eq!(desk.read("saved/state.json").matches(r#""Name":"team"#).count(), 2);
}

#[test]
fn work_that_was_done_on_a_purged_node_is_not_done_again() {
    let mut desk = Desk::new("orphans");
    desk.write("cluster.hcl", "machine \"a\" {}\nmachine \"b\" { started = false }");
    let task = "task \"t\" {\ndriver = \"mock_driver\"\nconfig { run_for = \"1s\" }\n}";
    desk.write("once.nomad.hcl", &format!("job \"once\" {{\ntype = \"batch\"\n{task}\n}}"));
    desk.write("steps.txt", "nomad job run once.nomad.hcl\nsleep 10s\nstop a\nstart b\nsleep 1m");
    let original = desk.serve("cluster.hcl steps.txt --speed 0");
    let node = original.get("allocations").json()[0]["NodeID"].take();
    original.put(&format!("node/{}/purge", node.as_str().unwrap()), &json!({}));
    desk.expect(SANDTABLE, "import --out saved", 0, "");

    let copy = desk.serve("saved --speed 0");
    copy.put("job/once/evaluate", &json!({ "JobID": "once" }));
    let allocs = copy.get("allocations").json();
    assert_eq!((allocs.as_array().unwrap().len(), &allocs[0]["NodeID"]), (1, &node));
    assert_eq!(copy.get("nodes").json().as_array().unwrap().len(), 1);
}

#[test]
fn a_failed_import_only_read_and_leaves_nothing() {
    let desk = Desk::new("failure");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let failing = std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&connection).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            assert!(head[0].starts_with("GET /v1/"), "{head:?}");
            let is_last = head[0].contains("/v1/evaluations");
            let status = if is_last { "500 Oops" } else { "200 OK" };
            write!(connection, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 2\r\n\r\n[]").unwrap();
            if is_last {
                return;
            }
        }
    });
    let entries = || desk.folder.read_dir().unwrap().count();
    let before = entries();
    desk.expect(SANDTABLE, &format!("import --address {address} --out ."), 1, "import overwrites nothing");
    desk.expect(SANDTABLE, &format!("import --address {address} --out saved"), 1, "evaluations was answered with 500");
    failing.join().unwrap();
    assert_eq!(entries(), before);
}

#[test]
fn pasted_nodes_and_jobs_make_a_scenario() {
    let mut desk = Desk::new("pasted");
    let server = desk.serve("cluster.hcl web.nomad.hcl --speed 0");
    let mut job = server.get("job/web").json();
    job["Namespace"] = "prod".into();
    desk.write("one/node", &server.get(&format!("node/{}?pretty", server.last_id("nodes"))).body);
    desk.write("list/nodes.json", &server.get("nodes?pretty").body);
    for (folder, nodes) in [("one", 1), ("list", 3)] {
        desk.write(&format!("{folder}/job.json"), &json!({ "Job": job }).to_string());
        let report: Value =
            serde_json::from_str(&desk.expect(SANDTABLE, &format!("run --json {folder}"), 0, "")).unwrap();
        let count = |list: &str| report["snapshots"][0][list].as_array().map(Vec::len);
        assert_eq!((count("nodes"), count("allocations")), (Some(nodes), Some(3)));
        assert_eq!(report["findings"].to_string().contains("gives no sizes"), folder == "list");
    }
}

#[test]
fn a_broken_state_is_refused_with_its_line() {
    let desk = Desk::new("broken");
    let node = r#"{"ID": "00000001-0000-4000-8000-000000000000", "Name": "a""#;
    for (text, line, cause) in [
        ("{\n\"format\": 2}".to_owned(), 2, "reads format 1 only"),
        ("{\"format\": 1,\n\"nodes\": [\n{".to_owned(), 3, "invalid JSON"),
        ("{\"format\": 1,\n\"node\": []}".to_owned(), 2, "unknown key \"node\""),
        (format!("{{\"nodes\": [\n{node}}},\n{node}}}]}}"), 3, "is taken"),
        (format!("{{\"nodes\": [\n{node}, \"Status\": \"asleep\"}}]}}"), 2, "its Status, \"asleep\""),
        ("{\"nodes\": [], \"allocations\": [\n{\"JobID\": \"web\"}]}".to_owned(), 2, "its job, \"web\" at version 0"),
    ] {
        desk.write("state.json", &text);
        let output = desk.expect(SANDTABLE, "run state.json", 1, cause);
        assert!(output.contains(&format!("state.json:{line}")), "{output}");
    }
}

/// `node.json` is what Nomad 1.11.3's CLI printed, less what is not read. Unlike the API's, it has no `NodeNetworks`.
#[test]
fn a_node_as_the_cli_prints_it_has_its_networks_and_reservations() {
    let desk = Desk::new("printed");
    for (network, port, code, wanted) in
        [("private", 81, 0, "ok"), ("dev", 80, 0, "ok"), ("private", 80, 2, "80"), ("dev", 22, 2, "22")]
    {
        let ports = json!([{ "ReservedPorts": [{ "Label": "p", "Value": port, "HostNetwork": network }] }]);
        let task = json!({ "Name": "t", "Driver": "mock_driver", "Config": { "run_for": "1h" } });
        let job = json!({ "ID": "one", "TaskGroups": [{ "Name": "g", "Networks": ports, "Tasks": [task] }] });
        desk.write("one.json", &job.to_string());
        let output = desk.expect(SANDTABLE, "run node.json one.json", code, "each is taken to have one");
        assert!(output.lines().last().is_some_and(|verdict| verdict.contains(wanted)), "{output}");
    }
}

#[test]
fn a_token_that_sees_only_a_part_gets_warnings_and_one_that_sees_no_node_a_refusal() {
    let mut desk = Desk::new("partial");
    desk.write("server.hcl", "acl { enabled = true }");
    let server = desk.serve("server.hcl web.nomad.hcl");
    let header =
        format!("X-Nomad-Token: {}\r\n", server.put("acl/bootstrap", &json!({}))["SecretID"].as_str().unwrap());
    let put = |route, body: Value| {
        Response::from(server.send(&format!("PUT /v1/{route}"), &header, &body.to_string())).json()
    };
    put(
        "acl/policy/part",
        json!({ "Name": "part", "Rules": "namespace \"default\" { policy = \"read\" }\nnode { policy = \"read\" }" }),
    );
    let token = put("acl/token", json!({ "Type": "client", "Policies": ["part"] }));

    desk.expect(SANDTABLE, "import --out saved", 1, "NOMAD_TOKEN needs `node` read");
    desk.set("NOMAD_TOKEN", token["SecretID"].as_str().unwrap());
    desk.expect(SANDTABLE, "import --out saved", 0, "warning: The token may read only some namespaces");
    assert!(desk.read("saved/cluster.hcl").contains("# The token lacks `operator` read"));
}

#[test]
fn an_https_server_must_be_trusted_and_may_ask_for_a_certificate() {
    let mut desk = Desk::new("https");
    for words in ["tls ca create", "tls cert create -server", "tls cert create -cli"] {
        desk.expect(SANDTABLE, words, 0, "saved to");
    }
    let files =
        [("ca_file", "nomad-agent-ca"), ("cert_file", "global-server-nomad"), ("key_file", "global-server-nomad-key")];
    let files = files.map(|(key, stem)| format!("{key} = \"{stem}.pem\"\n")).concat();
    desk.write("server.hcl", &format!("tls {{\nhttp = true\nverify_https_client = true\n{files}}}"));
    let _server = desk.serve("server.hcl");

    desk.expect(SANDTABLE, "import --out saved", 1, "see NOMAD_CACERT");
    desk.set("NOMAD_CACERT", "nomad-agent-ca.pem");
    desk.expect(SANDTABLE, "import --out saved", 1, "Nothing was written");
    desk.set("NOMAD_CLIENT_CERT", "global-cli-nomad.pem");
    desk.set("NOMAD_CLIENT_KEY", "global-cli-nomad-key.pem");
    desk.set("NOMAD_TLS_SERVER_NAME", "server.other.nomad");
    desk.expect(SANDTABLE, "import --out saved", 1, "not valid for name");
    desk.set("NOMAD_SKIP_VERIFY", "true");
    desk.expect(SANDTABLE, "import --out saved", 0, "Wrote saved");
}
