//! Each fix that is offered, applied as a user would and judged by a run of its own.

use sandtable_scenario::{Code, Files, Finding, Severity};

use crate::{bundles, play, read};

fn comments(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| Some(line.split_once(" # ")?.1))
}

fn errors(findings: &[Finding]) -> Vec<(Code, Option<String>)> {
    findings.iter().filter(|it| it.severity == Severity::Error).map(|it| (it.code, it.group.clone())).collect()
}

#[test]
fn every_fix_takes_its_problem_away_and_brings_no_other() {
    let sources = [("tests/findings", ""), ("examples", ""), ("tests/conformance", "field-")];
    let mut titles = String::new();
    for (name, bundle) in sources.into_iter().flat_map(|(folder, prefix)| bundles(folder, prefix)) {
        let before = play(&bundle.files).findings_with_fixes();
        for (finding, fix) in before.iter().flat_map(|finding| finding.fixes.iter().map(move |fix| (finding, fix))) {
            let context = format!("{name}, after {:?}", fix.title);
            let session = play(&bundle.files.with(&fix.files));
            let after = session.findings();
            let is_same =
                |it: &Finding| (it.code, &it.group, it.severity) == (finding.code, &finding.group, finding.severity);
            assert!(!after.iter().any(is_same), "{context}: the problem stays");
            assert!(errors(&after).iter().all(|error| errors(&before).contains(error)), "{context}: {after:?}");
            assert!(errors(&before).len() > 1 || session.verdict().exit_code == 0, "{context}: {after:?}");
            assert!(!fix.gives_up.is_empty(), "{context}");
            for (file, text) in fix.files.iter() {
                let lost = comments(bundle.files.get(file).unwrap_or_default()).find(|it| !text.contains(it));
                assert_eq!(lost, None, "{context}");
            }
            titles += &format!("{}\n", fix.title);
        }
    }
    let kinds = "Lower memory|Lower cpu|Lower ephemeral_disk|Lower count|Raise the memory|dynamic|out of the reserved_ports|\
                 Correct the value|Correct the attribute|Drop the constraint|Set ${meta|Drop distinct_hosts|\
                 Allow the datacenter|Use the node pool|Enable raw_exec|Install the podman|driver.denylist|\
                 the host volume|read-only|writable|CSI volume|claim|without canaries|Lengthen healthy_deadline|grace|\
                 batch job|poststart hook|Add 1 machine like|Deny the env_aws|Upgrade to";
    assert_eq!(kinds.split('|').filter(|kind| !titles.contains(kind)).collect::<Vec<_>>(), [""; 0]);
}

/// The conformance test holds both cases of each pair to what real Nomad did.
#[test]
fn the_fixes_recorded_on_nomad_are_the_ones_offered() {
    for (name, before) in bundles("tests/conformance", "fix-") {
        let Some(stem) = name.strip_suffix("-before") else { continue };
        let fixed = before.files.with(&play(&before.files).findings_with_fixes()[0].fixes[0].files);
        assert_eq!(fixed, read(&format!("tests/conformance/{stem}-after.txtar")), "{stem}");
    }
}

#[test]
fn a_fix_keeps_windows_line_endings() {
    for name in ["port-reserved", "disk", "constraint-meta-unset", "count-in-local"] {
        let unix = read(&format!("tests/findings/{name}.txtar"));
        let to_windows =
            |files: &Files| files.iter().map(|(name, text)| (name, text.replace('\n', "\r\n"))).collect::<Files>();
        let fixes = |files: &Files| play(files).findings_with_fixes().remove(0).fixes.remove(0).files;
        let (expected, mut found) = (to_windows(&fixes(&unix)), fixes(&to_windows(&unix)));
        // A file that the fix creates has no line endings to keep.
        found = found.with(&expected.iter().filter(|(name, _)| unix.get(name).is_none()).collect());
        assert_eq!(found, expected, "{name}");
    }
}

#[test]
fn no_fix_is_offered_that_an_expectation_forbids() {
    let steps = "nomad job run -detach web.nomad.hcl\nsleep 30s\nnomad job inspect web\nexpect '\"Count\": 4'\n";
    let files = read("tests/findings/count-in-local.txtar").with(&Files::from_iter([("steps.txt", steps)]));
    let fixes = play(&files).findings_with_fixes().remove(0).fixes;
    assert_eq!(
        fixes.iter().map(|fix| &fix.title).collect::<Vec<_>>(),
        ["Add 1 machine like n-1", "Drop distinct_hosts"]
    );
}
