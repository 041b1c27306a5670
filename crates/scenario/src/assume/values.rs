//! Finds values for a node's properties that satisfy some constraints, by guessing and asking the scheduler.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use sandtable_model::job::Constraint;
use sandtable_model::node::Node;
use sandtable_model::{Release, SchedulerConfig, SimTime, State, glob_matches};

const MOST_SAMPLES: usize = 16;
/// The search ends when so many are found, or at the cost of putting so many to every rule.
const MOST_GUESSES: usize = 100;
const LONGEST_PATTERN: usize = 500;

/// A demand on one property.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rule {
    Compare {
        operand: String,
        value: String,
    },
    /// A job's `datacenters`.
    AnyOf(Vec<String>),
}

impl Rule {
    /// The property and the demand, unless the constraint compares two properties or none.
    pub fn of(constraint: &Constraint) -> Option<(&str, Rule)> {
        let Constraint { l_target: left, r_target: right, operand, .. } = constraint;
        let is_symmetric = ["=", "==", "is", "!=", "not"].contains(&operand.as_str());
        let (target, value) = match (left.starts_with("${"), right.starts_with("${")) {
            _ if operand.starts_with("distinct_") => return None,
            (true, false) => (left, right),
            (false, true) if is_symmetric => (right, left),
            _ => return None,
        };
        Some((target, Rule::Compare { operand: operand.clone(), value: value.clone() }))
    }

    pub fn equal(value: &str) -> Rule {
        Rule::Compare { operand: "=".to_owned(), value: value.to_owned() }
    }

    pub fn allows(&self, candidate: Option<&str>) -> bool {
        match self {
            Rule::Compare { operand, value } => holds(candidate, operand, value),
            Rule::AnyOf(patterns) => candidate.is_some_and(|name| patterns.iter().any(|it| glob_matches(it, name))),
        }
    }

    /// Whether it singles values out, rather than asking for a range or for mere presence.
    pub fn names_values(&self) -> bool {
        let naming = ["=", "==", "is", "regexp", "set_contains", "set_contains_all", "set_contains_any"];
        matches!(self, Rule::Compare { operand, .. } if naming.contains(&operand.as_str()))
    }

    fn guesses(&self) -> Vec<String> {
        let (operand, value) = match self {
            Rule::AnyOf(patterns) => {
                return patterns.iter().filter(|it| *it != "*").map(|it| it.replace('*', "1")).collect();
            }
            Rule::Compare { operand, value } => (operand.as_str(), value.as_str()),
        };
        match operand {
            "regexp" => samples(value),
            "set_contains_any" => value.split(',').map(|item| item.trim().to_owned()).collect(),
            "is_set" => vec!["true".to_owned()],
            "!=" | "not" => vec!["other".to_owned()],
            ">" | "<" => nearby(value),
            "version" | "semver" => {
                let bounds = value.split(',').map(|clause| clause.trim_matches(|it| " =!<>~".contains(it)));
                bounds.flat_map(|bound| [vec![bound.to_owned()], nearby_versions(bound)].concat()).collect()
            }
            _ => vec![value.to_owned()],
        }
    }
}

fn holds(left: Option<&str>, operand: &str, right: &str) -> bool {
    static NOWHERE: LazyLock<(State, Node)> = LazyLock::new(|| {
        (State::new(Release::default(), SchedulerConfig::default(), 0, SimTime::START), Node::default())
    });
    let constraint = Constraint::new(left.unwrap_or("${meta.unset}"), operand, right);
    sandtable_scheduler::satisfies(&NOWHERE.0, &NOWHERE.1, &constraint)
}

/// The guesses that every rule allows, without repeats. `more` are tried after the rules' own.
pub(super) fn solve(rules: &[Rule], more: impl IntoIterator<Item = String>) -> Vec<String> {
    let sets = rules.iter().filter_map(|rule| match rule {
        Rule::Compare { operand, value } if operand.starts_with("set_contains") => Some(value.as_str()),
        _ => None,
    });
    let sets: Vec<&str> = sets.collect();
    let union = (sets.len() > 1).then(|| sets.join(","));
    let mut by_rule: Vec<Vec<String>> = rules.iter().map(Rule::guesses).collect();
    // Asking a rule costs as much as it is long. The short ones go first, so that a long list can be sifted by them.
    let mut by_cost: Vec<(usize, &Rule)> = by_rule.iter().map(|guesses| guesses.len().max(1)).zip(rules).collect();
    by_cost.sort_by_key(|&(cost, _)| cost);
    let budget = MOST_GUESSES * by_cost.iter().map(|(cost, _)| cost).sum::<usize>();
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    let mut sift = |guesses: Vec<String>, is_bounded: bool| {
        let mut spent = 0;
        for guess in guesses {
            if (!is_bounded || spent <= budget && found.len() < MOST_GUESSES) && seen.insert(guess.clone()) {
                let allows = |&(cost, rule): &(usize, &Rule)| {
                    spent += cost;
                    rule.allows(Some(&guess))
                };
                if by_cost.iter().all(allows) {
                    found.push(guess);
                }
            }
        }
    };
    // Nor must a long list crowd out the one value that another rule names.
    if budget > MOST_GUESSES * MOST_GUESSES {
        by_rule.sort_by_key(Vec::len);
    }
    sift(by_rule.concat(), true);
    sift(union.into_iter().chain(more).collect(), false);
    found
}

/// Values on both sides of one such as `6000` or `16 GiB`.
pub(super) fn nearby(value: &str) -> Vec<String> {
    let digits = value.find(|it: char| !it.is_ascii_digit()).unwrap_or(value.len());
    let (number, unit) = value.split_at(digits);
    match number.parse::<u64>() {
        Ok(number) => [number.saturating_add(1), number.saturating_sub(1)].map(|it| format!("{it}{unit}")).into(),
        Err(_) => vec![format!("{value}1"), "0".to_owned()],
    }
}

fn nearby_versions(bound: &str) -> Vec<String> {
    let mut parts = bound.trim_start_matches('v').split(['.', '-']).map(|part| part.parse::<u32>().unwrap_or(0));
    let [major, minor, patch] = [(); 3].map(|()| u64::from(parts.next().unwrap_or(0)));
    vec![format!("{major}.{minor}.{}", patch + 1), format!("{major}.{}.0", minor.saturating_sub(1)), "0.0.1".to_owned()]
}

/// Short texts that a regular expression is likely to match. A wrong guess is caught when it is tried.
fn samples(pattern: &str) -> Vec<String> {
    let pattern: Vec<char> = pattern.replace("(?i)", "").replace("(?:", "(").chars().take(LONGEST_PATTERN).collect();
    alternatives(&mut pattern.as_slice(), 0)
}

fn alternatives(rest: &mut &[char], depth: u32) -> Vec<String> {
    let (mut done, mut current) = (Vec::new(), vec![String::new()]);
    while let Some(character) = next(rest) {
        let atom = match character {
            ')' => break,
            '|' => {
                done.append(&mut std::mem::replace(&mut current, vec![String::new()]));
                continue;
            }
            '^' | '$' => continue,
            '(' if depth < 8 => alternatives(rest, depth + 1),
            '[' => {
                let class = take_until(rest, ']');
                vec![class.chars().next().filter(|first| !"^\\".contains(*first)).unwrap_or('1').to_string()]
            }
            '.' => vec![if rest.first() == Some(&'*') { "" } else { "a" }.to_owned()],
            '\\' => match next(rest) {
                Some('d' | 'w' | 'S') => vec!["1".to_owned()],
                Some('b' | 'A' | 'z') | None => continue,
                Some(escaped) => vec![escaped.to_string()],
            },
            literal => vec![literal.to_string()],
        };
        let times = repeats(rest);
        let longer =
            |head: &String| atom.iter().map(|tail| format!("{head}{}", tail.repeat(times))).collect::<Vec<_>>();
        current = current.iter().flat_map(longer).filter(|it| it.len() <= LONGEST_PATTERN).take(MOST_SAMPLES).collect();
    }
    done.into_iter().chain(current).take(MOST_SAMPLES).collect()
}

fn repeats(rest: &mut &[char]) -> usize {
    match rest.first() {
        Some('*' | '+' | '?') => {
            next(rest);
            1
        }
        Some('{') => take_until(rest, '}')[1..].split(',').next().and_then(|it| it.parse().ok()).unwrap_or(1).min(64),
        _ => 1,
    }
}

fn next(rest: &mut &[char]) -> Option<char> {
    let (first, tail) = rest.split_first()?;
    *rest = tail;
    Some(*first)
}

fn take_until(rest: &mut &[char], end: char) -> String {
    std::iter::from_fn(|| next(rest)).take_while(|character| *character != end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solved(rules: &[(&str, &str)]) -> Vec<String> {
        let rule = |&(operand, value): &(&str, &str)| Rule::Compare { operand: operand.into(), value: value.into() };
        solve(&rules.iter().map(rule).collect::<Vec<_>>(), [])
    }

    #[test]
    fn finds_a_value_for_each_operator() {
        assert_eq!(solved(&[("regexp", r"^(web|db)-[0-9]{2}\.lan$")]), ["web-00.lan", "db-00.lan"]);
        assert_eq!(solved(&[("regexp", "(amd64|arm64)"), ("!=", "amd64")]), ["arm64"]);
        assert_eq!(solved(&[(">", "6000")]), ["6001"]);
        assert_eq!(solved(&[("version", "> 1.2, < 2")])[0], "1.2.1");
        assert_eq!(solved(&[("set_contains", "a"), ("set_contains", "b")]), ["a,b"]);
    }

    #[test]
    fn finds_a_named_value_late_in_a_long_list() {
        let list = Rule::AnyOf((0..150).map(|n| format!("d{n}")).collect());
        assert_eq!(solve(&[list, Rule::equal("d140")], []), ["d140"]);
    }

    #[test]
    fn sifts_a_long_list_by_a_pattern_or_a_range() {
        let list = || Rule::AnyOf((0..2_000).map(|n| format!("d{n}x")).collect());
        let rule = |operand: &str, value: &str| Rule::Compare { operand: operand.into(), value: value.into() };
        assert_eq!(solve(&[list(), rule("regexp", "1999")], []), ["d1999x"]);
        assert_eq!(solve(&[list(), rule(">", "d998z")], []), ["d9x", "d99x", "d999x"]);
    }

    #[test]
    fn a_contradiction_has_no_value() {
        assert!(solved(&[("=", "a"), ("=", "b")]).is_empty());
    }
}
