//! Small pieces of English.

use std::fmt::Display;

use sandtable_model::Dur;

/// `1 node`, `2 nodes`, `3 canaries`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match (number.try_into().unwrap_or(0), noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (number, Some(stem)) => format!("{} {stem}ies", thousands(number)),
        (number, None) => format!("{} {noun}s", thousands(number)),
    }
}

pub fn thousands(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        high => format!("{},{:03}", thousands(high), number % 1000),
    }
}

/// `a, b and c`, or `a, b, c and 4 more` when there are more than `most`.
pub fn list(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    joined(items, most, "and")
}

/// The same with `or`.
pub fn choice(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    joined(items, most, "or")
}

fn joined(items: impl IntoIterator<Item = impl Display>, most: usize, conjunction: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        hidden => shown.push(format!("{} more", thousands(hidden as u64))),
    }
    match shown.split_last() {
        Some((last, head)) if !head.is_empty() => format!("{} {conjunction} {last}", head.join(", ")),
        _ => shown.concat(),
    }
}

/// The text with one space for each run of white space.
pub fn spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A duration to a tenth of a second, without Go's trailing zeros: `5m`, `1m30s`, `2.5s`.
pub fn duration(duration: Dur) -> String {
    let unit = if duration < Dur::secs(10) { Dur::millis(100) } else { Dur::secs(1) };
    let text = duration.truncated(unit).to_string();
    let text = text.strip_suffix("m0s").map_or(text.clone(), |head| format!("{head}m"));
    text.strip_suffix("h0m").map_or(text.clone(), |head| format!("{head}h"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_as_english() {
        assert_eq!(
            [count(1, "canary"), count(2_000_040, "canary"), count(0, "node")],
            ["1 canary", "2,000,040 canaries", "0 nodes"]
        );
        assert_eq!([list(["a"], 2), list(["a", "b"], 2), list(1..6, 2)], ["a", "a and b", "1, 2 and 3 more"]);
        assert_eq!(
            [2_560, 90_400, 300_000, 3_600_000].map(|ms| duration(Dur::millis(ms))),
            ["2.5s", "1m30s", "5m", "1h"]
        );
    }
}
