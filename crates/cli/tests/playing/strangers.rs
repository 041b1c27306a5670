//! Files that a stranger has written, as in a pull request.

use std::fs;

use crate::{folder, job, shell};

#[test]
fn nothing_outside_the_folder_is_read_or_rewritten_through_a_link() {
    let reads = |file: &str| job(&format!("constraint {{\n attribute = \"${{node.class}}\"\n value = {file}\n }}"));
    let outside = "job   \"SECRET\" {}\n";
    for (name, text) in [
        ("link.txt", reads("file(\"link.txt\")")),
        ("conf/link.txt", reads("join(\"\", [for f in fileset(\"conf\", \"*\") : file(\"conf/${f}\")])")),
        ("link.nomad", job("")),
    ] {
        let folder = folder("links", &[("outside.hcl", outside), ("deploy/web.nomad", &text)]);
        let done = shell(
            &folder,
            &format!("mkdir deploy/conf; ln -s \"$PWD/outside.hcl\" deploy/{name}; sandtable run deploy --json"),
        );
        let is_named = done.output.contains(&format!("{name} is a link that leaves the folder"));
        assert!(is_named && !done.output.contains("SECRET"), "{name}: {}", done.output);
        shell(&folder, "sandtable fmt -recursive deploy");
        assert_eq!(fs::read_to_string(folder.join("outside.hcl")).unwrap(), outside);
    }
    let folder = folder("inner-link", &[("deploy/job.txt", "x"), ("deploy/web.nomad", &reads("file(\"link.txt\")"))]);
    assert_eq!(shell(&folder, "ln -s job.txt deploy/link.txt; sandtable run deploy").code, 0);
}

#[test]
fn users_text_stays_text_in_every_command() {
    let odd = "a\u{1b}[2J\u{9b}\u{202e}\n::error::b.nomad";
    let invalid = job("count = -1 # \u{1b}[2J\u{9b}\u{202e}").replace("\"app\" {\n", "\"a\\n::error::b\" {\n");
    let config = "client {\n \"\\u001b[2J\u{9b}\u{202e}\" = 1\n}\n";
    let folder = folder("odd", &[(&format!("deploy/{odd}"), &format!("{invalid}\n\n\n")), ("c.hcl", config)]);
    for line in ["run deploy", "job validate deploy/*", "config validate c.hcl", "fmt -check deploy c.hcl"] {
        let done = shell(&folder, &format!("sandtable {line}"));
        let all = done.output + &done.errors;
        let commands = all.lines().any(|line| line.trim_start().starts_with("::"));
        assert!(all.contains('\u{fffd}'), "{line}: {all}");
        assert!(!commands && !all.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{line}: {all}");
    }
}

#[test]
fn canaries_count_toward_the_limit_on_allocations() {
    let done =
        shell(&folder("canaries", &[("a.nomad", &job("update { canary = 2000000000 }"))]), "sandtable run a.nomad");
    assert!(done.code == 1 && done.errors.contains("error[limit]"), "{}", done.errors);
}

#[test]
fn a_typographic_dash_is_named() {
    let folder =
        folder("dash", &[("deploy/a.nomad", &job("")), ("deploy/steps.txt", "nomad job run \u{2013}detach a.nomad\n")]);
    let done = shell(&folder, "sandtable run deploy");
    assert!(done.code != 0 && (done.output + &done.errors).contains("typographic dash; write it as -detach"));
}

#[test]
fn a_backlog_of_jobs_is_not_blamed_on_a_failing_task() {
    let launcher = job("").replacen("{\n", "{\ntype = \"batch\"\nperiodic { crons = [\"* * * * *\"] }\n", 1);
    let cluster = "machine \"m\" { cpu = 200 }\nworkload \"*\" { run_for = \"10m\" }\n";
    let files =
        [("a.nomad", &*launcher), ("cluster.hcl", cluster), ("steps.txt", "nomad job run a.nomad\nsleep 24h\n")];
    let done = shell(&folder("backlog", &files), "sandtable run . --max-events 20000");
    assert!(done.code == 1 && done.errors.contains("jobs wait for room"), "{}", done.errors);
}
