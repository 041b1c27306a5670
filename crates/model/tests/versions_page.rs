//! Keeps `docs/versions.md` equal to the version table. `SANDTABLE_BLESS=1` rewrites the page.

use std::path::Path;
use std::{env, fs};

use sandtable_model::Quirk;
use sandtable_model::release::{Evidence, Row, RowKind};

const INTRODUCTION: &str = "\
# Versions

<!-- Generated from crates/model/src/release/table.rs: SANDTABLE_BLESS=1 cargo test -p sandtable-model -->

sandtable simulates the Community releases from 1.0.0 to 2.0.5. Choose one with `nomad_version` in `cluster.hcl` or with
`--nomad-version`; the default is 1.11.3. Each known difference is a row below. When a row decides a run's outcome, a
finding names it. Fixes are backported, so a row can affect 1.2.0 and not 1.1.13.

| evidence | meaning |
| --- | --- |
| recorded | seen on real binaries, which are [a few releases](fidelity.md#how-it-is-checked); the exact boundary comes from release notes, or, in a row with no Nomad issue, is an estimate between two recordings |
| history | from Nomad's change history and users' reports |
| release notes | from the release notes alone, as is everything about 2.0 |
";

fn line(row: &Row) -> String {
    let evidence = match row.evidence {
        Evidence::Recorded => "recorded",
        Evidence::History => "history",
        Evidence::ReleaseNotes => "release notes",
    };
    let issue = match row.issue {
        0 => String::new(),
        number => format!("[{number}](https://github.com/hashicorp/nomad/issues/{number})"),
    };
    let workaround =
        if row.workaround.is_empty() { String::new() } else { format!(" **Workaround:** {}", row.workaround) };
    let behaviour = row.behaviour.replace('<', "&lt;").replace(" * ", " \\* ");
    format!("| `{}` | {} | {behaviour}{workaround} | {evidence} | {issue} |\n", row.id, row.affected_text())
}

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (kind, heading) in
        [(RowKind::Bug, "Bugs"), (RowKind::Change, "Changes"), (RowKind::Missing, "Missing features")]
    {
        page += &format!("\n## {heading}\n\n| row | releases | what they do | evidence | Nomad issue |\n");
        page += "| --- | --- | --- | --- | --- |\n";
        page.extend(Quirk::ALL.iter().map(|quirk| quirk.row()).filter(|row| row.kind == kind).map(line));
    }
    page
}

#[test]
fn the_manual_lists_the_table() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/versions.md");
    if env::var_os("SANDTABLE_BLESS").is_some() {
        fs::write(&path, page()).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page(), "docs/versions.md is stale; run with SANDTABLE_BLESS=1");
}
