//! The API by raw HTTP.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::harness::{Desk, Response, SANDTABLE, Server};

fn job(id: &str, meta: &str) -> Value {
    let group = json!({ "Name": "g", "Tasks": [{ "Name": "t", "Driver": "exec", "Config": { "command": "app" } }] });
    json!({ "Job": { "ID": id, "Meta": { "pack.name": meta }, "TaskGroups": [group] } })
}

fn ids(response: &Response) -> Vec<String> {
    response.json().as_array().into_iter().flatten().filter_map(|it| Some(it["ID"].as_str()?.to_owned())).collect()
}

#[test]
fn lists_have_prefixes_pages_and_filters() {
    let server = Desk::new("lists").serve("--speed 0");
    for (id, pack) in [("b/plan-b", "one"), ("a", "two"), ("b", "one"), ("c", "one")] {
        server.put("jobs", &job(id, pack));
    }
    assert_eq!(ids(&server.get("jobs?prefix=b&stale=")), ["b", "b/plan-b"]);
    assert_eq!(ids(&server.get("jobs?reverse=true&per_page=1")), ["c"]);
    assert_eq!(server.get("job/b%2Fplan-b").json()["ID"], "b/plan-b");

    assert_eq!(server.get("evaluations/count?per_page=1").json()["Count"], 4);

    let filtered = "jobs?per_page=2&filter=Meta[%22pack.name%22]==%22one%22";
    let first = server.get(filtered);
    assert_eq!(
        (ids(&first), first.header("x-nomad-nexttoken")),
        (vec!["b".into(), "b/plan-b".into()], Some("default.c"))
    );
    let second = server.get(&format!("{filtered}&next_token=default.c"));
    assert_eq!((ids(&second), second.header("x-nomad-nexttoken")), (vec!["c".into()], None));
    assert_eq!((first.header("x-nomad-lastcontact"), first.header("x-nomad-knownleader")), (Some("0"), Some("true")));

    for route in ["jobs?filter=Nope==1", "jobs?filter=ID==", "job/a?filter=ID==b", "jobs?wait=5"] {
        assert_eq!(server.get(route).status, 400, "{route}");
    }
    let absent = server.get("job/none");
    assert_eq!((absent.status, &*absent.body, absent.index() > 0), (404, "job not found", true));
    assert_eq!(server.get("job/none/deployment").body, "null");
}

#[test]
fn terraform_and_packs_get_back_what_they_sent() {
    let desk = &mut Desk::new("parse");
    let (server, text) = (desk.serve("--speed 0"), desk.read("web.nomad.hcl"));
    let parse = |canonical| {
        server.put("jobs/parse", &json!({ "JobHCL": text, "Variables": "release = \"z\"", "Canonicalize": canonical }))
    };
    let (bare, canonical) = (parse(false), parse(true));
    assert_eq!((&bare["Priority"], &canonical["Priority"]), (&Value::Null, &json!(50)));
    assert_eq!(bare["TaskGroups"][0]["Tasks"][0]["Config"]["image"], "web:z");

    let submission = json!({ "Source": text, "Format": "hcl2", "VariableFlags": { "release": "z" } });
    server.put("jobs", &json!({ "Job": canonical, "Submission": submission }));
    let stored = server.get("job/web/submission?version=0").json();
    assert!(["Source", "Format", "VariableFlags"].iter().all(|key| stored[key] == submission[key]), "{stored}");
    assert_eq!(server.put("job/web/plan", &json!({ "Job": bare, "Diff": true }))["Diff"]["Type"], "None");

    let reads_file = json!({ "JobHCL": "job \"x\" {\n meta { a = file(\"cluster.hcl\") }\n}" });
    let refused = Response::from(server.send("PUT /v1/jobs/parse", "", &reads_file.to_string()));
    assert!(refused.status == 400 && refused.body.contains("filesystem function disabled"), "{}", refused.body);
}

#[test]
fn a_blocking_query_waits_for_its_own_object() {
    let server = Desk::new("blocking").serve("--speed 0");
    server.put("jobs", &job("a", "one"));
    let index = server.get("job/a").index();
    assert_eq!(server.get(&format!("job/a?index={index}&wait=10ms")).index(), index);
    let waiting = server.send(&format!("GET /v1/job/a?index={index}"), "", "");
    server.put("jobs", &job("other", "one"));
    server.put("jobs", &job("a", "two"));
    assert_eq!(Response::from(waiting).json()["Meta"]["pack.name"], "two");
}

#[test]
fn events_come_by_topic_and_a_purge_is_one() {
    let server = Desk::new("events").serve("--speed 0");
    let stream = BufReader::new(server.send("GET /v1/event/stream?topic=Job:a&topic=Allocation:a", "", ""));
    server.put("jobs", &job("other", ""));
    server.put("jobs", &job("a", ""));
    server.settle();
    Response::from(server.send("DELETE /v1/job/a?purge=true", "", "")).json();
    let mut seen = Vec::new();
    for line in stream.lines().map(Result::unwrap).skip_while(|line| line != "{}") {
        let batch: Value = serde_json::from_str(&line).unwrap();
        assert!(!line.contains("other"), "{line}");
        seen.extend(
            batch["Events"].as_array().into_iter().flatten().map(|it| format!("{} {}", it["Topic"], it["Type"])),
        );
        if batch["Events"][0]["Payload"]["Deleted"] == true {
            break;
        }
    }
    let seen = seen.join(",").replace('"', "");
    assert!(seen.starts_with("Job JobRegistered,") && seen.ends_with("Job JobDeregistered"), "{seen}");
    assert!(seen.contains("Allocation PlanResult") && seen.contains("Allocation AllocationUpdated"), "{seen}");
}

fn peak_megabytes(server: &Server) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok())
        .map(|kb: u64| kb >> 10)
}

#[test]
fn writes_complete_in_bounded_memory_beside_blocked_and_stalled_readers() {
    let server = Desk::new("pressure").serve("--speed 0");
    let stalled = server.send("GET /v1/event/stream", "", "");
    let index = server.get("job/last").index();
    let waiting: Vec<_> = (0..200).map(|_| server.send(&format!("GET /v1/namespaces?index={index}"), "", "")).collect();
    let before = peak_megabytes(&server);
    // 80 MB of events.
    for version in 0..160 {
        let mut request = job("large", &format!("{version}{}", "x".repeat(500_000)));
        request["Job"]["Type"] = "batch".into();
        request["Job"]["ParameterizedJob"] = json!({});
        server.put("jobs", &request);
    }
    if let Some((before, after)) = before.zip(peak_megabytes(&server)) {
        assert!(after - before < 40, "from {before} MB to {after} MB");
    }
    server.put("namespace", &json!({ "Name": "new" }));
    assert!(waiting.into_iter().all(|connection| Response::from(connection).body.contains("\"new\"")));
    assert!(
        Response::from(stalled).body.ends_with("{\"Error\":\"the reader fell too far behind; subscribe again\"}\n")
    );
}

#[test]
fn oversized_and_foreign_requests_are_refused_and_change_nothing() {
    let server = Desk::new("refusals").serve("--speed 0");
    let (own, index) = (&server.address, server.get("jobs").index());
    let status =
        |headers: &str, body: &Value| Response::from(server.send("PUT /v1/jobs", headers, &body.to_string())).status;
    assert_eq!(status("", &job("a", &"x".repeat(9 << 20))), 413);
    for headers in ["Host: site.example", "Host: localhost.site.example", "Origin: null", "Origin: http://localhost:1"]
    {
        assert_eq!(status(&format!("{headers}\r\n"), &job("a", "")), 403, "{headers}");
    }
    assert_eq!(status(&format!("Host: {own}\r\nOrigin: http://site.example\r\n"), &job("a", "")), 403);
    assert_eq!(Response::from(server.send("PATCH /v1/jobs", "", "")).status, 405);
    assert_eq!(Response::from(server.send("GET /../cluster.hcl", "", "")).status, 404);
    assert_eq!((server.get("jobs").body, server.get("jobs").index()), ("[]".to_owned(), index));
    assert_eq!(status(&format!("Host: {own}\r\nOrigin: http://{own}\r\n"), &job("a", "")), 200);

    let page = Response::from(server.send("GET /", "Host: localhost\r\n", ""));
    assert!(page.status == 200 && (page.body.contains("<html") || page.body.contains("cargo xtask dist")));
}

#[test]
fn the_clock_and_the_machines_obey() {
    let server = Desk::new("control").serve("cluster.hcl web.nomad.hcl --speed 0");
    let wall = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    assert!(
        server.get("allocations").json()[0]["ModifyTime"]
            .as_u64()
            .is_some_and(|time| time < wall && wall - time < 3600 << 30)
    );

    server.put("sandtable/machine/app-1/stop", &Value::Null);
    assert_eq!(ids(&server.get("nodes?filter=Status==down")).len(), 0);
    assert_eq!(server.put("sandtable/clock/advance", &json!({ "Duration": "1m" }))["Paused"], true);
    assert_eq!(server.get("nodes?filter=Status==down").json()[0]["Name"], "app-1");
    assert_eq!(
        server.get("sandtable/explain/web.app").json()["summary"],
        "2 of 3 nodes could take one more allocation"
    );
    assert_eq!(server.put("sandtable/machine/app-1/start", &Value::Null)["On"], true);

    // Now nothing but the wall moves the clock.
    server.put("sandtable/machine/app-2/partition", &Value::Null);
    let nodes = server.get("nodes");
    server.put("sandtable/clock/resume", &json!({ "Speed": 1000 }));
    assert_eq!(server.get(&format!("node/{}?index={}", ids(&nodes)[1], nodes.index())).json()["Status"], "down");
}

#[test]
fn secrets_do_not_follow_the_seed() {
    let mut desk = Desk::new("secrets");
    desk.write("server.hcl", "acl { enabled = true }");
    let [one, other] =
        [(); 2].map(|()| desk.serve("server.hcl --seed 1").put("acl/bootstrap", &json!({}))["SecretID"].take());
    assert!(one.is_string() && one != other);
}

#[test]
fn what_cannot_be_served_is_refused_at_the_start() {
    let mut desk = Desk::new("start");
    let server = desk.serve("");
    desk.expect(SANDTABLE, &format!("serve --bind {}", server.address), 1, "it is in use");
    desk.expect(SANDTABLE, "serve --bind 127.0.0.1:0 --speed nan", 1, "a speed is a number");
    desk.expect(SANDTABLE, "serve --bind 127.0.0.1:0 absent.hcl", 1, "cannot read absent.hcl");
    desk.write("server.hcl", "tls {\n http = true\n cert_file = \"absent.pem\"\n}");
    desk.expect(SANDTABLE, "serve --bind 127.0.0.1:0 server.hcl", 1, "server.hcl:3: cannot read absent.pem");

    desk.expect(SANDTABLE, "tls cert create -server", 1, "Error reading CA");
    desk.expect(SANDTABLE, "tls ca create", 0, "");
    let key = desk.read("nomad-agent-ca-key.pem");
    desk.expect(SANDTABLE, "tls ca create", 1, "already exists");
    assert_eq!(desk.read("nomad-agent-ca-key.pem"), key);
    desk.expect(SANDTABLE, "tls ca create -domain other", 0, "");
    desk.expect(SANDTABLE, "tls cert create -cli -key other-agent-ca-key.pem", 1, "cannot be used with the key");
}

#[test]
fn a_malformed_query_gets_a_cause() {
    let server = Desk::new("malformed").serve("--speed 0");
    let response = server.get("jobs?filter=Name == \"x\"");
    assert!(response.status == 400 && response.body.contains("percent-encoded"), "{}", response.body);
}
