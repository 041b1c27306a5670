//! What a run says. The heading of each bundle in `tests/findings` is all that its run must say, assumptions apart;
//! `SANDTABLE_BLESS=1` rewrites the headings.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::{env, fs};

use sandtable_report::view;
use sandtable_scenario::{Bundle, Code, Finding, Severity};

use crate::{bundles, path, play, read};

fn account(findings: &[Finding]) -> String {
    let mut out = String::new();
    for finding in findings.iter().filter(|finding| finding.code != Code::Assumption) {
        let file = finding.file.iter().cloned().chain(finding.line.map(|line| line.to_string()));
        let (place, code) = (file.collect::<Vec<_>>().join(":"), finding.code.as_str());
        writeln!(out, "{:?} {code} {place}: {}", finding.severity, finding.message.replace('\n', "\n  ")).unwrap();
        finding.fixes.iter().for_each(|fix| writeln!(out, "  fix: {}", fix.title).unwrap());
    }
    out.trim().to_owned()
}

#[test]
fn each_scenario_says_what_its_heading_does() {
    let mut differences = Vec::new();
    for (name, bundle) in bundles("tests/findings", "") {
        let said = account(&play(&bundle.files).findings_with_fixes());
        if env::var_os("SANDTABLE_BLESS").is_some() {
            fs::write(path(&format!("tests/findings/{name}.txtar")), Bundle::new(&said, bundle.files).write()).unwrap();
        } else if said != bundle.comment {
            differences.push(format!("{name}:\n{}", diffy::create_patch(&bundle.comment, &said)));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn every_code_has_an_entry_in_the_manual() {
    let page = fs::read_to_string(path("docs/findings.md")).unwrap();
    let entries: BTreeSet<&str> = page.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    assert_eq!(entries, Code::ALL.iter().map(|code| code.as_str()).collect());
}

#[test]
fn each_problem_from_the_field_is_named_with_its_cause_and_line() {
    for (case, code, cause) in [
        ("field-auto-promote-late-canary", Code::MemoryExhausted, "needs 700 MB; 324 free; cart.cart[0] holds 700"),
        ("field-class-ineligible", Code::Constraint, "${meta.zone} is \"north\""),
        ("field-class-ineligible", Code::InvalidJob, "${node.zone}"),
        ("field-drain-no-room", Code::MemoryExhausted, "big would fit, but is still ineligible"),
        ("field-first-constraint-only", Code::Constraint, "${meta.team} is \"billing\""),
        ("field-first-constraint-only", Code::MemoryExhausted, "needs 1500 MB; 1024 free"),
        ("field-mixed-exhaustion", Code::PortCollision, "9090 on 172.20.0.11 is held by holder.holder[0]"),
        ("field-mixed-exhaustion", Code::DiskExhausted, "asks for 300 MB"),
        ("field-prestart-reservation", Code::MemoryExhausted, "for its prestart task \"build\""),
        ("field-reserved-ports-shared-address", Code::PortCollision, "host_network \"staff\" (client.hcl:8)"),
        ("field-slow-start-deadline", Code::Unhealthy, "\"schema\" outlasted healthy_deadline"),
        ("field-spread-single-copy-groups", Code::SpreadIneffective, "3 groups share small"),
        ("field-volume-per-alloc", Code::MissingVolume, "shard[2]"),
        ("field-volume-read-only", Code::MissingVolume, "has no host volume \"absent\""),
        ("field-volume-read-only", Code::VolumeReadOnly, "does not say read_only = true"),
        ("ports-same-number-in-one-group", Code::PlanRejected, "both get 82 on 172.20.0.11"),
        ("preempt-own-room-counted", Code::PlanRejected, "2 allocations not placed: preemption frees too little"),
        ("volumes-reader-then-single-writer", Code::PlanRejected, "\"data\" has a second user"),
        ("volumes-sticky-on-static", Code::PlanRejected, "is sticky, but static"),
        ("report-poststart-failing-hook", Code::TaskFailed, "\"announce\" exits with 1"),
        ("report-sticky-collected", Code::VolumeClaimed, "must return to its volume on old"),
        ("report-two-addresses-affected", Code::PortCollision, "Fixed in 1.8.3"),
        ("report-two-addresses-fixed", Code::PortCollision, "10.8.0.6 is held by db.db[1]"),
    ] {
        let findings = play(&read(&format!("tests/conformance/{case}.txtar"))).findings();
        let is_it = |it: &Finding| it.code == code && it.message.contains(cause) && it.line.is_some();
        assert!(findings.iter().any(is_it), "{case} lacks {cause:?}:\n{}", account(&findings));
    }
}

#[test]
fn a_healthy_scenario_gets_no_warning() {
    let examples = ["start", "lesson-drain", "lesson-lost-node", "lesson-partition", "lesson-spread"];
    let cases = "report-cloud-workaround report-poststart-fixed report-two-addresses-workaround batch-waits-for-capacity \
                 deploy-blue-green-auto-promote drain-one-at-a-time health-prestart-order job-stop-and-run-again \
                 scoring-affinity-overflow scoring-spread-targets system-follows-nodes";
    let names = examples.map(|name| format!("examples/{name}")).into_iter();
    for name in names.chain(cases.split(' ').map(|name| format!("tests/conformance/{name}"))) {
        let findings = play(&read(&format!("{name}.txtar"))).findings();
        assert!(findings.iter().all(|it| it.severity == Severity::Note), "{name}:\n{}", account(&findings));
    }
}

#[test]
fn the_grid_has_every_node_against_every_check() {
    let grid = view::explain(play(&read("examples/lesson-hidden-causes.txtar")).run(), "billing").unwrap();
    for row in &grid.rows {
        let failures: Vec<_> = row.failures.iter().flatten().collect();
        let memory = "needs 4096 MB; 3584 free; the client reserves 512 of 4096";
        assert_eq!(failures, ["${meta.tier} is \"gold\"", "${attr.cpu.arch} is \"amd64\"", memory]);
    }
    assert_eq!(grid.rows.len(), 2);
}

#[test]
fn the_grid_says_what_decided_each_copy_of_a_deployment() {
    let grid = view::explain(play(&read("examples/lesson-canary-revert.txtar")).run(), "api").unwrap();
    let deployment = grid.deployment.unwrap();
    assert_eq!((deployment.version, deployment.status.as_str(), deployment.fewest_serving), (1, "failed", 3));
    let [canary] = &deployment.copies[..] else { panic!("{:?}", deployment.copies) };
    assert!(canary.healthy == Some(false) && canary.reason.as_ref().unwrap().contains("by healthy_deadline (1m)"));
}
