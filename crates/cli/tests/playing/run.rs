//! Exit codes, formats and ways to name the input.

use sandtable_report::view;
use std::fs;

use serde_json::{Value, json};

use crate::{folder, job, shell};

const SMALL: (&str, &str) = ("deploy/cluster.hcl", "machine \"a\" { memory = 512 }\n");

#[test]
fn the_exit_code_is_the_verdict_in_every_format() {
    let expecting =
        |text: &str| format!("nomad job run -detach web.nomad.hcl\nnomad job status web\nexpect {text:?}\n");
    for (group, steps, code) in [
        ("", None, 0),
        ("count = 2", None, 2),
        ("cuont = 2", None, 1),
        ("count = 2", Some(expecting("exhausted")), 0),
        ("", Some(expecting("exhausted")), 2),
    ] {
        let folder = folder("codes", &[SMALL, ("deploy/web.nomad.hcl", &job(group))]);
        if let Some(steps) = &steps {
            fs::write(folder.join("deploy/steps.txt"), steps).unwrap();
        }
        for format in ["", "--json", "--format markdown", "--format github"] {
            assert_eq!(
                shell(&folder, &format!("sandtable run deploy {format}")).code,
                code,
                "{group} {steps:?} {format}"
            );
        }
    }
    for call in
        ["", "nowhere", "deploy --seed x", "deploy --nomad-version 9", "deploy --why nothing", "deploy --var a=1"]
    {
        let done = shell(&folder("calls", &[("deploy/web.nomad.hcl", &job(""))]), &format!("sandtable run {call}"));
        assert!(
            done.code == 1 && done.output.is_empty() && done.errors.starts_with("error"),
            "{call}: {}",
            done.errors
        );
    }
}

#[test]
fn the_json_report_has_its_keys_even_for_unreadable_input() {
    let folder = folder("json", &[SMALL, ("deploy/web.nomad.hcl", &job("count = 2"))]);
    let report = |path: &str| {
        serde_json::from_str::<Value>(&shell(&folder, &format!("sandtable run {path} -json")).output).unwrap()
    };
    let (full, unreadable) = (report("deploy"), report("nowhere"));
    for report in [&full, &unreadable] {
        assert_eq!((&report["format"], &report["snapshots"][0]["label"]), (&json!(1), &json!("end")));
        assert!(report["steps"].is_array() && report["findings"][0]["severity"] == "error");
    }
    let finding = &full["findings"][0];
    assert_eq!(
        [&finding["code"], &finding["file"], &finding["line"]],
        [&json!("memory-exhausted"), &json!("web.nomad.hcl"), &json!(4)]
    );
    assert!(finding["fixes"][0]["files"]["web.nomad.hcl"].as_str().unwrap().contains("memory = 256"));
    assert_eq!(full["snapshots"][0]["allocations"][0]["ClientStatus"], "running");
}

#[test]
fn annotations_point_at_the_line_on_disk() {
    let bundle = format!("A title\n-- cluster.hcl --\n{}-- web.nomad.hcl --\n{}", SMALL.1, job("count = 2"));
    let folder = folder("github", &[SMALL, ("deploy/web.nomad.hcl", &job("count = 2")), ("a,b.txtar", &bundle)]);
    for (path, place) in [("./deploy", "deploy/web.nomad.hcl,line=4"), ("a,b.txtar", "a%2Cb.txtar,line=8")] {
        let output = shell(&folder, &format!("sandtable run {path} --format github")).output;
        assert!(
            output.starts_with(&format!("::error file={place},title=memory-exhausted::web.app: 1 of 2")),
            "{output}"
        );
    }
}

#[test]
fn a_users_text_stays_text() {
    let group = "constraint {\n attribute = \"${meta.a}\"\n value = \"<b>|\\u001b[2J\\n::error::@all\"\n}";
    let folder = folder("text", &[SMALL, ("deploy/web.nomad.hcl", &job(group))]);
    let printed = |format: &str| shell(&folder, &format!("sandtable run deploy --format {format}")).output;
    assert!(["text", "markdown", "github"].iter().all(|format| !printed(format).contains('\u{1b}')));
    assert!(printed("markdown").lines().next().unwrap().contains("&lt;b>\\|"));
    assert!(!printed("github").contains("\n::error::"));
}

#[test]
fn a_folder_its_files_and_a_paste_are_one_scenario() {
    let (web, client) =
        (job("count = var.n").replace("job ", "variable \"n\" {}\njob "), "client {\n  memory_total_mb = 512\n}\n");
    let folder =
        folder("paths", &[("deploy/web.nomad.hcl", &web), ("deploy/client.hcl", client), ("two.hcl", "n = 2")]);
    let utf16: Vec<u8> = format!("\u{feff}{web}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.join("utf16.hcl"), utf16).unwrap();
    for line in [
        "sandtable run deploy --var n=2",
        "sandtable run deploy/* -var-file two.hcl",
        "sandtable run utf16.hcl deploy/client.hcl -var n=2",
        "(echo It fails with; cat deploy/client.hcl; echo and; cat deploy/web.nomad.hcl) | sandtable run - --var=n=2",
    ] {
        let done = shell(&folder, line);
        assert!(
            done.output.ends_with("failed: web.app: 1 of 2 not placed: not enough memory for 300 MB\n"),
            "{line}: {}",
            done.errors
        );
    }
}

#[test]
fn a_large_run_is_summarised() {
    let cluster = ("deploy/cluster.hcl", "machine \"m\" { count = 100 }");
    let output =
        shell(&folder("large", &[cluster, ("deploy/web.nomad.hcl", &job("count = 3000"))]), "sandtable run deploy")
            .output;
    assert!(output.contains("2700/3000") && output.contains("100 nodes") && output.lines().count() < 45, "{output}");
}

#[test]
fn piped_steps_fail_by_their_expectations() {
    let folder = folder("console", &[]);
    for (text, code) in [("ineligible", 0), ("down", 2)] {
        let steps = format!("nomad node eligibility -disable app-1\\nnomad node status\\nexpect {text}\\n");
        assert_eq!(shell(&folder, &format!("printf '{steps}' | sandtable console examples/start.txtar")).code, code);
    }
}

#[test]
fn the_console_completes_commands_flags_and_names() {
    let files = [SMALL.1, &job("")];
    let session = sandtable_advice::Session::open(
        ["cluster.hcl", "web.hcl"].into_iter().zip(files).collect(),
        Default::default(),
    );
    for (line, word) in [
        ("sl", "sleep"),
        ("nomad job pl", "plan"),
        ("nomad job run w", "web.hcl"),
        ("nomad job stop w", "web"),
        ("nomad node drain -en", "-enable"),
        ("stop ", "a"),
    ] {
        assert_eq!(view::complete(session.run(), line), [word]);
    }
}
