//! `diff`, against answers that the comments work out.

use std::fs;
use std::path::PathBuf;

use sandtable_scenario::Bundle;
use serde_json::{Value, json};

use crate::{folder, shell};

const CLUSTER: &str = "machine \"m\" {\n count = 3\n memory = 2000\n}\n";

pub fn job(name: &str, group: &str, tag: u32, memory: u32) -> String {
    let task =
        format!("driver = \"docker\"\n config {{ image = \"{name}:{tag}\" }}\n resources {{ memory = {memory} }}");
    format!("job \"{name}\" {{\n group \"app\" {{\n {group}\n task \"t\" {{\n {task}\n }}\n }}\n}}\n")
}

fn sides(name: &str, old: &[(&str, &str)], new: &[(&str, &str)]) -> PathBuf {
    let folder = folder(name, &[]);
    for (side, files) in [("old", old), ("new", new)] {
        fs::create_dir(folder.join(side)).unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.join(side).join(name), text).unwrap());
    }
    folder
}

fn diff(name: &str, old: &[(&str, &str)], new: &[(&str, &str)], flags: &str) -> (i32, Value) {
    let done = shell(&sides(name, old, new), &format!("sandtable diff old new --json {flags}"));
    (done.code, serde_json::from_str(&done.output).unwrap_or_else(|_| panic!("{}", done.errors)))
}

fn each(items: &Value, keys: &[&str]) -> Value {
    items.as_array().unwrap().iter().map(|item| keys.iter().map(|key| item[key].clone()).collect::<Value>()).collect()
}

#[test]
fn each_kind_of_change_is_told_with_its_cause() {
    let old = ["web", "api", "cache", "gone", "same"].map(|name| job(name, "count = 3", 1, 100));
    let new = [
        job("web", "count = 3", 2, 100),
        job("api", "count = 3\n restart { attempts = 5 }", 1, 100),
        job("cache", "count = 5", 1, 100),
        job("fresh", "", 1, 100),
        old[4].clone(),
    ];
    let names = ["a.nomad", "b.nomad", "c.nomad", "d.nomad", "e.nomad"];
    let [old, new] =
        [&old, &new].map(|jobs| names.into_iter().zip(jobs.iter().map(String::as_str)).collect::<Vec<_>>());
    let (code, diff) = diff("kinds", &old, &new, "");
    let expected = json!([
        ["web.app", "destructive", ["config.image"], 3, 2, 0.0],
        ["gone.app", "removed", [], 0, 0, 0.0],
        ["fresh.app", "added", [], 0, 0, 0.0],
        ["cache.app", "scaled", ["count"], 0, 3, 0.0],
        ["api.app", "in-place", ["restart"], 0, 3, 0.0],
    ]);
    assert_eq!(
        each(&diff["groups"], &["group", "change", "causes", "replaced", "least_running", "outage_seconds"]),
        expected
    );
    // Three turns of min_healthy_time, with about two seconds between them.
    assert!((30.0..40.0).contains(&diff["groups"][0]["seconds"].as_f64().unwrap()), "{diff}");
    assert_eq!((code, each(&diff["findings"], &["code"])), (0, json!([["update-not-applied"]])));
}

#[test]
fn the_newcomer_is_blamed_and_old_errors_are_not_told() {
    // Each node has room for one allocation of 1500 MB, and `stuck` never fitted.
    let (held, stuck, newcomer) =
        (job("zoo", "count = 3", 1, 1500), job("stuck", "", 1, 9000), job("ant", "", 1, 1500));
    let old = [("cluster.hcl", CLUSTER), ("zoo.nomad", &held), ("stuck.nomad", &stuck)];
    let (code, same) = diff("same", &old, &old, "");
    assert_eq!((code, &same["groups"], &same["findings"]), (0, &json!([]), &json!([])));
    let (code, added) = diff("newcomer", &old, &[&old[..], &[("ant.nomad", &newcomer)]].concat(), "");
    assert_eq!((code, each(&added["findings"], &["code", "group"])), (2, json!([["memory-exhausted", "ant.app"]])));
    assert!(!added["findings"][0]["fixes"].as_array().unwrap().is_empty(), "{added}");
    let (code, mended) = diff("mended", &old, &old[..2], "");
    assert_eq!((code, each(&mended["resolved"], &["group"])), (0, json!([["stuck.app"]])));
}

#[test]
fn an_outage_fails_it_only_past_the_most_that_is_borne() {
    let cluster = format!("{CLUSTER}workload \"wiki\" {{ start_delay = \"40s\" }}\n");
    let [one, two] = [1, 2].map(|tag| job("wiki", "", tag, 100));
    let run = |cluster: &str, flags| {
        diff(
            "outage",
            &[("cluster.hcl", cluster), ("w.nomad", &one)],
            &[("cluster.hcl", cluster), ("w.nomad", &two)],
            flags,
        )
    };
    let (code, answer) = run(&cluster, "");
    assert!(code == 0 && (40.0..42.0).contains(&answer["groups"][0]["outage_seconds"].as_f64().unwrap()), "{answer}");
    assert_eq!([run(&cluster, "--max-outage 1m").0, run(&cluster, "--max-outage 30s").0], [0, 2]);
    let accepting = cluster + "accept \"outage\" {\n group = \"wiki.*\"\n reason = \"one instance\"\n}\n";
    let (code, answer) = run(&accepting, "--max-outage 30s");
    assert_eq!((code, &answer["findings"], &answer["verdict"]["accepted"]), (0, &json!([]), &json!(1)));
}

#[test]
fn canaries_are_promoted_and_a_rollback_is_tried() {
    let [one, two] = [1, 2].map(|tag| job("web", "count = 2\n update { canary = 1 }", tag, 100));
    let (code, answer) = diff("canary", &[("w.nomad", &one)], &[("w.nomad", &two)], "");
    assert_eq!((code, &answer["promoted"], &answer["groups"][0]["replaced"]), (0, &json!(["web"]), &json!(2)));
    assert_eq!(each(&answer["rollbacks"], &["is_automatic", "problem", "outage_seconds"]), json!([[false, null, 0.0]]));

    // The new version frees 1000 MB, which a new job takes, so the old version's 1500 MB no longer fit.
    let cluster = ("cluster.hcl", "machine \"m\" { memory = 2000 }\n");
    let [large, small] = [1500, 500].map(|memory| job("api", "update { auto_revert = true }", 1, memory));
    let new = [cluster, ("api.nomad", &small), ("other.nomad", &job("other", "", 1, 1200))];
    let (code, answer) = diff("rollback", &[cluster, ("api.nomad", &large)], &new, "");
    assert!(answer["rollbacks"][0]["problem"].as_str().is_some_and(|why| why.contains("api.app")), "{answer}");
    assert!(code == 0 && each(&answer["findings"], &["code"]).as_array().unwrap().contains(&json!(["no-rollback"])));
}

#[test]
fn changes_of_machines_count() {
    // Three allocations of 1500 MB need three machines of 2000 MB.
    let web = job("web", "count = 3", 1, 1500);
    let to = |cluster: &str| {
        diff(
            "machines",
            &[("cluster.hcl", CLUSTER), ("w.nomad", &web)],
            &[("cluster.hcl", cluster), ("w.nomad", &web)],
            "",
        )
    };
    for cluster in [CLUSTER.replace("3", "2"), CLUSTER.replace("2000", "1000")] {
        let (code, answer) = to(&cluster);
        assert_eq!(
            (code, each(&answer["groups"], &["change", "causes"])),
            (2, json!([["displaced", ["drain"]]])),
            "{answer}"
        );
    }
    assert_eq!(to(&CLUSTER.replace("3", "4")).1["groups"], json!([]));
    // With a spare machine, an upgrade of the others takes one allocation away at a time.
    let (code, answer) = to(&format!("nomad_version = \"1.11.2\"\n{}", CLUSTER.replace("3", "4")));
    assert_eq!((code, each(&answer["groups"], &["least_running", "after"])), (0, json!([[2, 3]])), "{answer}");
}

#[test]
fn the_working_tree_is_held_against_a_revision_and_left_alone() {
    let folder = folder("git", &[("deploy/web.nomad", &job("web", "count = 2", 1, 100))]);
    let git = "git -c user.name=t -c user.email=t@example.com";
    assert_eq!(shell(&folder, &format!("rm examples && git init -q && git add . && {git} commit -qm first")).code, 0);
    fs::write(folder.join("deploy/web.nomad"), job("web", "count = 2", 2, 100)).unwrap();
    let state = || shell(&folder, "find . -type f | sort | xargs cksum").output;
    let before = state();
    for line in [
        "sandtable diff --base HEAD",
        "sandtable diff --base HEAD deploy",
        "cd deploy && sandtable diff --base HEAD web.nomad",
    ] {
        let done = shell(&folder, &format!("{line} --format markdown"));
        assert!(
            done.code == 0 && done.output.contains("| web.app | destructive: config.image | 2 | 2 | 1 | none |"),
            "{}",
            done.output
        );
    }
    assert_eq!(state(), before);
    for (line, cause) in [
        ("sandtable diff --base nowhere", "no revision nowhere"),
        ("sandtable diff --base=--help", "no revision --help"),
        (
            "cd deploy && GIT_CEILING_DIRECTORIES=$(dirname \"$PWD\") sandtable diff --base HEAD",
            "not in a git repository",
        ),
        ("sandtable diff missing deploy", "cannot read missing"),
        ("echo 'job {' > bad.nomad && sandtable diff bad.nomad deploy", "the old files cannot be read"),
    ] {
        let done = shell(&folder, line);
        assert!(done.code == 1 && done.errors.contains(cause), "{line}: {}", done.errors);
    }
}

#[test]
fn a_terraform_plan_gives_both_sides() {
    let spec = format!("variable \"n\" {{}}\n{}", job("web", "count = var.n", 1, 100));
    let side = |count: &str| json!({"jobspec": spec, "hcl2": [{"vars": {"n": count}}]});
    let resource = |name: &str, before: Value, after: Value| json!({"address": format!("nomad_job.{name}"), "type": "nomad_job", "change": {"before": before, "after": after}});
    let plan = json!({"resource_changes": [
        resource("web", side("2"), side("4")),
        resource("old[\"a/b\"]", json!({"jobspec": job("old", "", 1, 100)}), Value::Null),
        resource("later", Value::Null, json!({})),
        {"address": "aws_instance.x", "type": "aws_instance", "change": {"before": null, "after": {"ami": "x"}}},
    ]});
    let done =
        shell(&folder("terraform", &[("plan.json", &plan.to_string())]), "sandtable diff --terraform plan.json --json");
    let answer: Value = serde_json::from_str(&done.output).unwrap_or_else(|_| panic!("{}", done.errors));
    assert_eq!(
        each(&answer["groups"], &["group", "change", "after"]),
        json!([["old.app", "removed", 0], ["web.app", "scaled", 4]])
    );
    assert_eq!(answer["verdict"]["not_checked"], 1);
}

#[test]
fn against_an_imported_cluster_no_other_job_is_stopped() {
    let folder = folder(
        "imported",
        &[(
            "deploy/new.nomad",
            &job("newcomer", "", 1, 100)
                .replace("docker", "mock_driver")
                .replace("image = \"newcomer:1\"", "run_for = \"9h\""),
        )],
    );
    let imported = crate::root().join("tests/released/d3bb53b/imported");
    let done = shell(&folder, &format!("sandtable diff '{}' deploy --json", imported.display()));
    let answer: Value = serde_json::from_str(&done.output).unwrap_or_else(|_| panic!("{}", done.errors));
    assert_eq!(each(&answer["groups"], &["group", "change"]), json!([["newcomer.app", "added"]]));
}

#[test]
fn new_steps_that_define_nothing_are_counted_as_not_checked() {
    let web = job("web", "", 1, 100);
    let old = [("cluster.hcl", CLUSTER), ("w.nomad", &web), ("steps.txt", "apply\n")];
    let (code, answer) = diff("steps", &old, &[old[0], old[1], ("steps.txt", "apply\nstop m-1\n")], "");
    assert_eq!((code, each(&answer["findings"], &["code", "line"])), (0, json!([["not-checked", 2]])));
}

/// Each case has the files of both sides, and steps by which real Nomad went from one to the other.
#[test]
fn predictions_agree_with_what_real_nomad_did() {
    for (case, touched) in [("diff-kinds", 3), ("diff-canary", 2), ("diff-preemption", 2)] {
        let read =
            |ending| fs::read_to_string(crate::root().join(format!("tests/conformance/{case}.{ending}"))).unwrap();
        let (bundle, facts) = (Bundle::parse(case, &read("txtar")).unwrap(), read("facts"));
        let [old, new] = ["before/", "after/"].map(|side| {
            let own = bundle.files.iter().map(|(name, text)| (name.strip_prefix(side).unwrap_or(name), text));
            own.filter(|(name, _)| !name.contains('/') && *name != "steps.txt").collect::<Vec<_>>()
        });
        let recorded = |group: &str, is_running: bool| -> u64 {
            let allocs =
                facts.split_once("== after").unwrap().1.lines().filter(|it| it.starts_with(&format!("alloc {group} ")));
            let times =
                |line: &str| line.rsplit_once("(x").map_or(1, |(_, rest)| rest.trim_end_matches(')').parse().unwrap());
            allocs.filter(|line| line.contains("run/running") == is_running).map(times).sum()
        };
        let groups = diff(case, &old, &new, "").1["groups"].take();
        assert_eq!(groups.as_array().unwrap().len(), touched, "{groups}");
        for change in groups.as_array().unwrap() {
            let group = change["group"].as_str().unwrap();
            let count = |key: &str| change[key].as_u64().unwrap();
            let stopped = count("replaced") + count("before").saturating_sub(count("after"));
            assert_eq!(change["after"], recorded(group, true), "{change}");
            assert_eq!(stopped, recorded(group, false), "{change}");
        }
    }
}
