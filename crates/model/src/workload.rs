//! How tasks behave, as scripted by `workload` blocks.

use crate::Dur;
use crate::words::words;

/// One `workload` block. Later blocks win, field by field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    /// `job.group.task`, with `*` for any run of characters. `job` and `job.group` cover all their tasks.
    pub pattern: String,
    pub job_version: Option<u64>,
    /// A pattern for the task's `image`.
    pub image: Option<String>,
    /// A pattern for the node's name. `edge` also covers `edge-1`, `edge-2` and so on.
    pub machine: Option<String>,
    pub start_delay: Option<Dur>,
    pub run_for: Option<Dur>,
    pub exit_code: Option<i32>,
    /// What the task's checks report, from `checks_after` past its start. Until then a check that
    /// will pass fails, and one that will fail or go missing passes.
    pub checks: Option<CheckOutcome>,
    pub checks_after: Option<Dur>,
}

words! {
    CheckOutcome { Passing = "passing", Warning = "warning", Critical = "critical", Missing = "missing" }
}

impl Workload {
    /// Whether the pattern covers this task, selectors aside.
    pub fn names(&self, job: &str, group: &str, task: &str) -> bool {
        [format!("{job}.{group}.{task}"), format!("{job}.{group}"), job.to_owned()]
            .iter()
            .any(|name| glob_matches(&self.pattern, name))
    }
}

/// Whether `text` matches a pattern in which only `*` is special.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    inner.is_some_and(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_matches_any_run_of_characters() {
        for (pattern, text, expected) in [
            ("*", "", true),
            ("us-*-1*", "us-east-1a", true),
            ("a*a", "a", false),
            ("a**b*c", "abc", true),
            ("dc?", "dc1", false),
        ] {
            assert_eq!(glob_matches(pattern, text), expected, "{pattern} on {text}");
        }
    }
}
