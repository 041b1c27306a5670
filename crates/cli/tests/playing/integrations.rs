//! The editor, the Action, and the formats that CI systems read.

use std::fs;

use serde_json::{Value, json};

use crate::diff::job;
use crate::manual::blocks;
use crate::{folder, root, shell};

const CLUSTER: &str = "machine \"m\" {\n  count  = 2\n  memory = 2000\n}\n";

#[test]
#[ignore = "needs Neovim, named by SANDTABLE_NEOVIM"]
fn neovim_shows_findings_and_applies_fixes_as_the_manual_sets_it_up() {
    let web = "job \"web\" {\n group \"app\" {\n count = 2\n task \"t\" {\n driver = \"mock_driver\"\n\
               resources { memory = 100 }\n config { run_for = \"9h\" }\n }\n }\n}\n";
    let init = blocks("integrations", "lua").remove(0);
    let files = [("deploy/web.nomad.hcl", web), ("deploy/cluster.hcl", CLUSTER), ("init.lua", &init)];
    let folder = folder("an éditor", &files);
    let script = root().join("crates/cli/tests/playing/editor.lua");
    let line = format!("XDG_STATE_HOME=\"$PWD\" \"$SANDTABLE_NEOVIM\" --clean --headless -l '{}'", script.display());
    let done = shell(&folder, &line);
    let seen: Value = serde_json::from_str(&done.output).unwrap_or_else(|_| panic!("{}", done.errors));
    assert!(seen["hint"].as_str().unwrap().starts_with("2 of 2 placed, healthy in 1"), "{seen}");
    assert_eq!(seen["underlined"], "memory = 5000");
    assert!(seen["keys"].as_array().unwrap().contains(&json!("memory_max")), "{seen}");
    assert!(seen["hover"].as_str().unwrap().starts_with("`memory`: number"), "{seen}");
    assert_eq!(seen["formatted"], "      resources { memory = 5000 }");
    assert_eq!(fs::read_to_string(folder.join("deploy/cluster.hcl")).unwrap(), CLUSTER);
}

#[test]
fn each_ci_format_has_the_finding_at_its_line() {
    let (fits, large) = (job("web", "", 1, 100), job("web", "", 1, 5000));
    let folder =
        folder("formats", &[("deploy/cluster.hcl", CLUSTER), ("deploy/a&b c.nomad", &large), ("old.nomad", &fits)]);
    for command in ["run deploy", "diff old.nomad deploy"] {
        let output = |format: &str| {
            let done = shell(&folder, &format!("sandtable {command} --format {format}"));
            assert_eq!(done.code, 2, "{}", done.errors);
            done.output
        };
        let sarif: Value = serde_json::from_str(&output("sarif")).unwrap();
        let result = &sarif["runs"][0]["results"][0];
        assert_eq!((&result["ruleId"], &result["level"]), (&json!("memory-exhausted"), &json!("error")));
        let place = json!({ "artifactLocation": { "uri": "deploy/a%26b%20c.nomad" }, "region": { "startLine": 7 } });
        assert_eq!(result["locations"][0]["physicalLocation"], place);
        let gitlab: Value = serde_json::from_str(&output("gitlab")).unwrap();
        assert_eq!(gitlab[0]["location"], json!({ "path": "deploy/a&b c.nomad", "lines": { "begin": 7 } }));
        let junit = output("junit");
        assert!(
            junit.contains(r#"file="deploy/a&amp;b c.nomad" line="7"><failure type="memory-exhausted""#),
            "{junit}"
        );
    }
    assert!(shell(&folder, "sandtable run old.nomad --format junit").output.contains(r#"failures="0""#));
}

#[test]
fn the_action_annotates_and_summarises_whatever_the_folder_is_called() {
    let (name, folder) = ("-$(touch run) x", folder("action", &[]));
    fs::create_dir(folder.join(name)).unwrap();
    fs::write(folder.join(name).join("cluster.hcl"), CLUSTER).unwrap();
    let commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first";
    assert_eq!(shell(&folder, commit).code, 0);
    let run = |memory| {
        fs::write(folder.join(name).join("web.nomad"), job("web", "", 1, memory)).unwrap();
        let script = root().join("action/diff.sh");
        let inputs = format!("FOLDER='{name}' BASE=HEAD MAX_OUTAGE=1m GITHUB_STEP_SUMMARY=summary");
        let done = shell(&folder, &format!("rm -f summary; {inputs} bash '{}'", script.display()));
        (done.code, done.output, fs::read_to_string(folder.join("summary")).unwrap())
    };
    let (code, _, summary) = run(100);
    assert!(code == 0 && summary.contains("| web.app | added |"), "{summary}");
    let (code, output, summary) = run(5000);
    assert!(code == 2 && output.contains(&format!("::error file={name}/web.nomad,line=7,")), "{output}");
    assert!(summary.starts_with("### sandtable failed") && !folder.join("run").exists(), "{summary}");
}

#[test]
fn codes_are_explained_and_commands_completed() {
    let folder = folder("explain", &[]);
    let done = shell(&folder, "sandtable explain no-rollback");
    assert!(done.output.contains("could not come back") && !done.output.contains("\n##"), "{}", done.output);
    assert!(shell(&folder, "sandtable explain port-colision").errors.contains("did you mean \"port-collision\""));
    let complete = "COMP_WORDS=(sandtable wh); COMP_CWORD=1; _sandtable sandtable wh sandtable; echo $COMPREPLY";
    let done = shell(&folder, &format!("sandtable completions bash > c && bash -c '. ./c; {complete}'"));
    assert_eq!(done.output, "whatif\n");
}
