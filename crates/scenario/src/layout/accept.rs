//! `accept` blocks: findings that a team has weighed.

use sandtable_model::glob_matches;
use sandtable_syntax::Span;

use super::fields::Fields;
use crate::{Code, Finding, Place};

#[derive(Clone, Debug)]
pub struct Accepted {
    pub code: Code,
    /// Patterns, in which `*` stands for any text.
    pub group: Option<String>,
    pub file: Option<String>,
    pub place: Place,
}

impl Accepted {
    pub(super) fn read(fields: &mut Fields, label: &str, span: Span) -> Option<Accepted> {
        let (group, file, reason) = (fields.text("group"), fields.text("file"), fields.text("reason"));
        let code: Code = label.parse().map_err(|message: String| fields.refuse(span, message)).ok()?;
        if code.stops_the_run() {
            fields.refuse(span, format!("{label:?} cannot be accepted, because nothing is checked past it"));
        } else if reason.is_none_or(|reason| reason.trim().is_empty()) {
            fields.refuse(span, "an `accept` block needs a `reason`");
        }
        Some(Accepted { code, group, file, place: fields.place(span) })
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        let matches = |pattern: &Option<String>, text: &Option<String>| {
            pattern.as_ref().is_none_or(|pattern| text.as_ref().is_some_and(|text| glob_matches(pattern, text)))
        };
        self.code == finding.code && matches(&self.group, &finding.group) && matches(&self.file, &finding.file)
    }
}
