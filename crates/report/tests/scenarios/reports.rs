//! The founding bug reports, on the release that they met and on one that cures them. Each runs as our own example and,
//! where `SANDTABLE_REPORTS` names the folder of the originals, as its author pasted it.

use std::{env, fs};

use sandtable_advice::{Session, Status};
use sandtable_scenario::{Code, Files, Finding, Severity};
use serde_json::{Value, json};

use crate::{play_on, read};

/// The `nth` stretch of a report from a line that begins with `first` to one that is `last`.
fn excerpt(report: &str, first: &str, last: &str, nth: usize) -> Option<String> {
    let text = fs::read_to_string(format!("{}/{report}.txt", env::var("SANDTABLE_REPORTS").ok()?)).unwrap();
    let start = text.match_indices(&format!("\n{first}")).nth(nth).unwrap().0 + 1;
    let length = text[start..].find(&format!("\n{last}\n")).unwrap() + last.len() + 2;
    Some(text[start..start + length].to_owned())
}

fn both(example: &str, pasted: impl FnOnce(&Files) -> Option<Files>) -> Vec<Files> {
    let own = read(&format!("examples/{example}.txtar"));
    pasted(&own).into_iter().chain([own]).collect()
}

/// A value from each object of one of the last snapshot's lists, sorted.
fn column(session: &Session, list: &str, pointer: &str) -> Value {
    let snapshot = serde_json::to_value(session.run().snapshot()).unwrap();
    let live = snapshot[list].as_array().unwrap().iter().filter(|it| it["DesiredStatus"] != "stop");
    let mut values: Vec<Value> = live.map(|it| it.pointer(pointer).unwrap().clone()).collect();
    values.sort_by_key(Value::to_string);
    values.into()
}

fn health(session: &Session) -> Value {
    column(session, "allocations", "/DeploymentStatus/Healthy")
}

/// The one error, which must have all these words and this first fix.
fn error(session: &Session, code: Code, words: &[&str], fix: &str) -> Finding {
    let mut errors = session.findings_with_fixes();
    errors.retain(|finding| finding.severity == Severity::Error);
    let [error] = &errors[..] else { panic!("{errors:#?}") };
    assert!(words.iter().all(|word| error.message.contains(word)), "{}", error.message);
    assert_eq!((error.code, error.fixes[0].title.as_str()), (code, fix));
    error.clone()
}

#[test]
fn a_static_port_on_two_addresses() {
    let from = |first, last| excerpt("static-port-two-addresses", first, last, 0);
    let pasted = |_: &Files| {
        let texts = [from("job ", "}")?, from("  host_network", "  }")?, from("4: eth2", "")?];
        Some(["a", "b", "c"].into_iter().zip(texts).collect())
    };
    for files in both("report-static-port", pasted) {
        let affected = play_on("1.8.0", &files);
        assert_eq!(column(&affected, "allocations", "/ClientStatus"), json!(["running"]));
        error(
            &affected,
            Code::PortCollision,
            &["reserved port collision", "=7000", "Fixed in 1.8.3"],
            "Upgrade to 1.8.3",
        );
        let cured = play_on("1.11.3", &files);
        let ports = |key| column(&cured, "allocations", &format!("/AllocatedResources/Shared/Ports/0/{key}"));
        assert_eq!((ports("HostIP"), ports("Value")), (json!(["10.0.1.249", "10.0.1.250"]), json!([7000, 7000])));
        assert_eq!(cured.findings().iter().filter(|it| it.code == Code::OtherVersions).count(), 1);
    }
}

#[test]
fn a_poststart_hook_that_ends() {
    let pasted = |_: &Files| Some(Files::from_iter([("a", excerpt("poststart-health", "job \"nginx\"", "}", 0)?)]));
    for files in both("report-poststart", pasted) {
        let affected = play_on("1.0.3", &files);
        assert_eq!(health(&affected), json!([false]));
        assert_eq!(column(&affected, "deployments", "/StatusDescription"), json!(["Failed due to progress deadline"]));
        error(&affected, Code::Unhealthy, &["poststart task", "1.2.7"], "Upgrade to 1.1.13");
        assert_eq!(column(&play_on("1.2.7", &files), "deployments", "/Status"), json!(["successful"]));
    }
}

#[test]
fn a_poststart_hook_and_a_higher_count() {
    let pasted = |_: &Files| {
        let first = excerpt("poststart-health", "job \"foobar\"", "}", 0)?;
        Some(Files::from_iter([("a", first.clone()), ("b", first.replace("count = 1", "count = 2"))]))
    };
    for files in both("report-poststart-scale-up", pasted) {
        let affected = play_on("1.2.4", &files);
        assert_eq!(sandtable_report::view::timelines(affected.run())[0].status, "successful");
        assert_eq!(health(&affected), json!([false, true]));
        error(&affected, Code::Unhealthy, &["[0] on"], "Upgrade to 1.2.7");
        assert_eq!(health(&play_on("1.11.3", &files)), json!([true, true]));
    }
}

#[test]
fn a_sticky_volume_on_a_drained_node() {
    let pasted = |own: &Files| {
        let (job, volume) =
            (excerpt("sticky-volume", "job \"", "}", 1)?, excerpt("sticky-volume", "namespace =", "}", 0)?);
        let volume: String = volume.split_inclusive('\n').filter(|line| !line.starts_with("node_id")).collect();
        let steps = own.get("steps.txt")?.replace("-detach store", "-detach minio");
        Some(own.with(&Files::from_iter([
            ("store.nomad.hcl", job),
            ("objects.volume.hcl", volume),
            ("steps.txt", steps),
        ])))
    };
    for files in both("report-sticky-volume", pasted) {
        let words = ["missing compatible host volumes", "old-3 (claim "];
        error(&play_on("1.10.4", &files), Code::VolumeClaimed, &words, "Delete every claim of the job");
        let blocked = error(&play_on("1.11.3", &files), Code::VolumeClaimed, &words, "Delete the stale claim on old-3");
        let cured = play_on("1.11.3", &files.with(&blocked.fixes[0].files));
        assert_eq!(column(&cured, "allocations", "/NodeName"), json!(["new", "old-1", "old-2"]));
    }
    let longer = excerpt("sticky-volume", "locals", "}", 0).zip(excerpt("sticky-volume", "job \"", "}", 0));
    if let Some((locals, job)) = longer {
        let session = play_on("1.11.3", &Files::from_iter([("a", locals + &job)]));
        assert_eq!((session.verdict().status, health(&session)), (Status::Ok, json!([true, true])));
    }
}

#[test]
fn a_slow_metadata_service() {
    let pasted = |own: &Files| {
        let networks = excerpt("cloud-fingerprint", "  host_network \"overlay\"", "", 0)?;
        Some(own.with(&Files::from_iter([("client.hcl", networks)])))
    };
    for files in both("report-cloud-metadata", pasted) {
        let words = ["context deadline exceeded", "host_network is not the cause", "fingerprint.denylist"];
        let affected = play_on("1.9.7", &files);
        let denied = error(&affected, Code::MetadataTimeout, &words, "Deny the env_aws fingerprinter");
        assert_eq!(column(&affected, "nodes", "/Status"), json!([]));
        for cured in [play_on("1.8.3", &files), play_on("1.9.7", &files.with(&denied.fixes[0].files))] {
            assert_eq!(column(&cured, "nodes", "/Status"), json!(["ready"]));
        }
    }
}
