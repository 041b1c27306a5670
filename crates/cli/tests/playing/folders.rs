//! Folders as repositories have them: clutter, templates, ignored files and the configs of part of a cluster.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{job, shell};

const CLIENT: (&str, &str) = ("infra/client.hcl", "client {\n  enabled = true\n}\n");

fn repository(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = crate::folder(name, &[]);
    for (name, text) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn named(name: &str, group: &str) -> String {
    job(group).replace("web", name)
}

fn report(folder: &Path, arguments: &str) -> Value {
    let done = shell(folder, &format!("sandtable run {arguments} --json"));
    serde_json::from_str(&done.output).unwrap_or_else(|_| panic!("{}", done.errors))
}

fn findings<'a>(report: &'a Value, key: &str, value: &str) -> Vec<&'a Value> {
    report["findings"].as_array().unwrap().iter().filter(|finding| finding[key] == value).collect()
}

fn commands(report: &Value) -> Vec<&str> {
    report["steps"].as_array().unwrap().iter().map(|step| step["command"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_status(report: &Value, status: &str) {
    assert_eq!(report["verdict"]["status"], status, "{:#}", report["findings"]);
}

#[test]
fn other_tools_files_stop_nothing() {
    let web = format!("variable \"n\" {{ default = 1 }}\n{}", job("count = var.n"));
    let folder = repository(
        "clutter",
        &[
            ("jobs/web.job", &web),
            ("deploy.sh", "#!/bin/sh\nnomad job run gone.nomad\nsleep 5\n"),
            ("README.md", &format!("Try:\n\n```hcl\n{}```\n", named("example", ""))),
            ("app/package.json", r#"{"name": "a", "description": "b"}"#),
            ("app/config.json", r#"{"server": {"port": 80}, "job": {}}"#),
            ("app/state.json", "{}"),
            ("nginx.conf", "server {\n  listen 80;\n}\n"),
            ("consul/server.hcl", "server = true\nui_config { enabled = true }\n"),
            ("consul/acl.hcl", "datacenter = \"c\"\nacl { enabled = true }\n"),
            ("acl/ops.nomad.hcl", "host_volume \"*\" { policy = \"write\" }\nnode_pool \"*\" { policy = \"read\" }\n"),
            ("image.pkr.hcl", "variable \"x\" {}\nsource \"qemu\" \"a\" {}\n"),
            ("live/cluster.hcl", "locals { name = \"x\" }\n"),
            ("terraform.tfvars", "n = 9\nami = \"x\"\n"),
        ],
    );
    fs::write(folder.join("latin1.txt"), b"gr\xfc\xdf").unwrap();
    fs::write(folder.join("dump.json"), vec![b' '; 5 << 20]).unwrap();
    let report = report(&folder, ".");
    assert_status(&report, "ok");
    assert_eq!(commands(&report), ["nomad job run -detach jobs/web.job", "settle"]);
}

#[test]
fn what_looks_like_a_job_is_named_and_counted() {
    let folder = repository(
        "unchecked",
        &[
            ("web.nomad", &job("")),
            ("web.nomad.orig", &job("")),
            ("levant.nomad", &named("a", "count = [[ .n ]]")),
            ("ansible.nomad.hcl", &named("{{ name }}", "")),
            ("tf/app.nomad", &named("b", "meta { host = \"${host}\" }")),
            ("tf/main.tf", "locals { job = templatefile(\"${path.module}/app.nomad\", {}) }"),
            ("tf/inline.tf", &format!("locals {{\n job = <<EOT\n{}EOT\n}}\n", named("c", ""))),
            ("broken.hcl", &named("d", "count = = 1")),
            (".nomad/hidden.nomad", &named("e", "")),
            ("needy.nomad", &format!("variable \"n\" {{}}\n{}", named("f", "count = var.n"))),
        ],
    );
    let whole = report(&folder, ".");
    let names: Vec<&Value> = findings(&whole, "code", "not-checked").iter().map(|it| &it["not_checked"]).collect();
    let templates = json!(["ansible.nomad.hcl", "levant.nomad", "tf/app.nomad"]);
    let others = json!(["broken.hcl", "tf/inline.tf", "web.nomad.orig", ".nomad/hidden.nomad"]);
    assert_eq!(names, [&json!(["needy.nomad"]), &templates, &others]);
    assert_eq!((&whole["verdict"]["not_checked"], &whole["verdict"]["exit_code"]), (&json!(8), &json!(0)));
    for format in ["text", "markdown", "github"] {
        let output = shell(&folder, &format!("sandtable run . --format {format}")).output;
        assert!(output.contains("; 8 not checked") && !output.contains("ok:"), "{output}");
    }
    for named in ["broken.hcl web.nomad", "levant.nomad", "needy.nomad web.nomad"] {
        assert_status(&report(&folder, named), "unreadable");
    }
    assert_status(&report(&folder, "tf"), "warning");
}

#[test]
fn ignored_files_are_left_out_unless_something_reads_them() {
    let web = format!("variable \"x\" {{ default = \"a\" }}\n{}", job("meta { site = file(\"sites/${var.x}\") }"));
    let files =
        [("web.nomad", &*web), (".gitignore", "out/\nsites/\n"), ("sites/a", "job \"x\" {"), ("out/a.nomad", "{")];
    let folder = repository("ignored", &[&files[..], &[("deploy/old/b.nomad", "job {")]].concat());
    assert_status(&report(&folder, "."), "unreadable");
    for arguments in
        [". --exclude old", ". --exclude 'deploy/**/*.nomad'", "web.nomad", "web.nomad deploy --exclude /old"]
    {
        assert_status(&report(&folder, arguments), "ok");
    }
}

#[test]
fn apply_runs_what_it_matches_with_the_nearest_var_files() {
    let with_count = |name| format!("variable \"n\" {{}}\n{}", named(name, "count = var.n"));
    let folder = repository(
        "apply",
        &[
            ("a/a.nomad", &with_count("a")),
            ("a/vars.hcl", "n = 1"),
            ("b/b.nomad", &with_count("b")),
            ("b/dev.vars.hcl", "n = 2"),
            ("b/prod.vars.hcl", "n = 3"),
            ("c.nomad", &named("c", "")),
            ("steps.txt", "apply b\napply 'a/*.nomad'\nstop node-1\n"),
        ],
    );
    let played = report(&folder, ".");
    let expected = [
        "nomad job run -detach -var-file=b/prod.vars.hcl b/b.nomad",
        "settle",
        "nomad job run -detach -var-file=a/vars.hcl a/a.nomad",
        "settle",
        "stop node-1",
    ];
    assert_eq!(commands(&played), expected);
    assert_eq!(findings(&played, "code", "not-checked")[0]["not_checked"], json!(["c.nomad"]));
    let typed = shell(&folder, "printf 'apply c.nomad\\nreport\\n' | sandtable console .").output;
    assert!(typed.contains("c.app") && !typed.contains("no step runs"), "{typed}");
    fs::write(folder.join("steps.txt"), "settle\napply d/*\n").unwrap();
    let refused = &report(&folder, ".")["findings"][0];
    assert_eq!((&refused["code"], &refused["line"]), (&json!("unreadable"), &json!(2)));
}

#[test]
fn rendered_text_works_on_standard_input() {
    let pack = format!(
        "shop/a.nomad:\n\n{}\nshop/conf.yml:\n\nserver:\n  a: 1\n\nshop/b.nomad:\n\n{}",
        named("a", ""),
        named("b", "")
    );
    let levant = format!("2021-01-21T07:29:25-08:00 |INFO| helper/variable: using a file\n{}", job(""));
    let folder = repository("rendered", &[("pack", &pack), ("levant", &levant)]);
    for (input, jobs) in [("pack", 2), ("levant", 1)] {
        let report = report(&folder, &format!("- < {input}"));
        assert_status(&report, "ok");
        assert_eq!(report["snapshots"][0]["jobs"].as_array().unwrap().len(), jobs);
    }
}

#[test]
fn what_a_config_does_not_state_suits_the_jobs() {
    let arm = "constraint {\n attribute = \"${attr.cpu.arch}\"\n value = \"arm64\"\n}";
    let big = named("big", arm).replace("driver = \"docker\"", "\ndriver = \"podman\"\nresources { memory = 30000 }\n");
    let volumes = ("infra/volumes.hcl", "client {\n host_volume \"data\" { path = \"/d\" }\n}\n");
    let web = job("volume \"v\" {\n type = \"host\"\n source = \"data\"\n}");
    let folder = repository("suited", &[CLIENT, volumes, ("big.nomad", &big), ("web.nomad", &web)]);
    let suited = report(&folder, ".");
    assert_status(&suited, "ok");
    assert_eq!(suited["snapshots"][0]["nodes"].as_array().unwrap().len(), 1);
    for (stated, code) in [
        ("memory_total_mb = 1000", "memory-exhausted"),
        ("options { \"driver.denylist\" = \"podman\" }", "missing-driver"),
    ] {
        fs::write(folder.join(CLIENT.0), CLIENT.1.replace('}', &format!("{stated}\n}}"))).unwrap();
        assert_eq!(findings(&report(&folder, "."), "severity", "error")[0]["code"], code);
    }
}

#[test]
fn what_no_config_has_is_one_finding_whose_fix_describes_the_machines() {
    let pinned = named("pinned", "constraint {\n attribute = \"${node.unique.name}\"\n value = \"pi\"\n}");
    let stored = named("stored", "volume \"v\" {\n type = \"host\"\n source = \"data\"\n}");
    let pooled = named("pooled", "").replacen('{', "{\n node_pool = \"gpu\"", 1);
    let folder = repository("partial", &[CLIENT, ("a.nomad", &pinned), ("b.nomad", &stored), ("c.nomad", &pooled)]);
    let before = report(&folder, ".");
    assert_status(&before, "warning");
    let [finding] = findings(&before, "severity", "warning")[..] else { panic!("{:#}", before["findings"]) };
    assert_eq!(finding["not_checked"], json!(["pinned.app", "pooled.app", "stored.app"]));

    let named = report(&folder, "b.nomad infra/client.hcl");
    assert_eq!(findings(&named, "severity", "error")[0]["code"], "missing-volume");
    assert_eq!(findings(&named, "code", "assumed-cluster")[0]["severity"], "note");

    fs::write(folder.join("cluster.hcl"), finding["fixes"][0]["files"]["cluster.hcl"].as_str().unwrap()).unwrap();
    assert_status(&report(&folder, "."), "ok");
}

#[test]
fn a_misspelt_volume_keeps_its_fix() {
    let client = "client {\n enabled = true\n host_volume \"pg_data\" { path = \"/d\" }\n}\n";
    let web = job("volume \"v\" {\n type = \"host\"\n source = \"pgdata\"\n}");
    let report = report(&repository("misspelt", &[("client.hcl", client), ("web.nomad", &web)]), ".");
    let finding = findings(&report, "code", "assumed-cluster")[0];
    assert_eq!(finding["fixes"][1]["title"], "Correct the volume's source to \"pg_data\"", "{finding:#}");
}

#[test]
fn a_constraint_that_no_machine_could_meet_stays_an_error() {
    let web = job("constraint {\n attribute = \"meta.rack\"\n value = \"a\"\n}");
    assert_status(&report(&repository("impossible", &[CLIENT, ("web.nomad", &web)]), "."), "error");
}

#[test]
fn jobs_of_other_regions_and_kinds_are_no_errors() {
    let with = |name, setting: &str| named(name, "").replacen('{', &format!("{{\n {setting}"), 1);
    let files = [
        ("a/web.nomad", &*with("web", "region = \"eu\"")),
        ("b/web.nomad", &with("web", "type = \"system\"")),
        ("c.nomad", &with("c", "region = \"us\"")),
    ];
    let report = report(&repository("regions", &files), ".");
    assert_eq!(findings(&report, "severity", "error"), [&Value::Null; 0]);
    assert_eq!(findings(&report, "code", "same-job").len(), 1);
}

#[test]
fn notes_of_one_kind_fold_into_a_line() {
    let fetching = |name| {
        named(name, "")
            .replace("driver = \"docker\"", "\ndriver = \"docker\"\nartifact { source = \"https://example.com/a\" }\n")
    };
    let folder = repository("notes", &[("a.nomad", &fetching("a")), ("b.nomad", &fetching("b"))]);
    for (flag, lines) in [("", 1), ("--verbose", 2)] {
        let output = shell(&folder, &format!("sandtable run . {flag}")).output;
        assert_eq!((output.matches("note[not-simulated]").count(), output.contains("2 notes")), (lines, lines == 1));
    }
}

#[test]
fn many_jobs_are_validated_in_one_call() {
    let web = format!("variable \"n\" {{}}\n{}", job("count = var.n"));
    let folder = repository("validate", &[("a.nomad", &named("a", "")), ("web.nomad", &web)]);
    let validate = |flags| shell(&folder, &format!("sandtable job validate {flags} a.nomad web.nomad"));
    assert_eq!(
        validate("-var n=1").output,
        "a.nomad: Job validation successful\nweb.nomad: Job validation successful\n"
    );
    for (flags, complaint) in [("", "1 of 2 jobs failed"), ("-var n=1 -var m=1", "\"m\"")] {
        let done = validate(flags);
        assert!(done.code == 1 && done.errors.contains(complaint), "{}", done.errors);
    }
}
