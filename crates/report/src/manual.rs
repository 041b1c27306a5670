//! The manual's entry for each code of finding.

use sandtable_scenario::Code;

const FINDINGS: &str = include_str!("../../../docs/findings.md");

/// In Markdown, without its heading.
pub fn entry(code: Code) -> &'static str {
    let rest = FINDINGS.split_once(&format!("\n### {}\n", code.as_str())).map_or("", |(_, rest)| rest);
    rest.split("\n##").next().unwrap_or_default().trim()
}
