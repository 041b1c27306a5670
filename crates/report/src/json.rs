//! The report of a run as JSON.

use sandtable_advice::{Session, Verdict};
use sandtable_model::Release;
use sandtable_scenario::{Finding, Step};
use serde::Serialize;

#[derive(Serialize)]
struct Report<'a, S> {
    format: u32,
    nomad_version: Release,
    seed: u64,
    verdict: Verdict,
    findings: Vec<Finding>,
    steps: &'a [Step],
    snapshots: S,
}

/// What `sandtable run --json` prints.
pub fn report(session: &Session) -> impl Serialize + '_ {
    let run = session.run();
    Report {
        format: 1,
        nomad_version: run.setup.release,
        seed: run.setup.seed,
        verdict: session.verdict(),
        findings: session.findings_with_fixes(),
        steps: &run.steps,
        snapshots: run.snapshots(),
    }
}
