//! Version numbers, and the clauses of the `version` and `semver` operators.

use std::cmp::Ordering;

/// `v1.2.3-rc.1+ent`: any number of segments, a pre-release, and build metadata that is ignored.
#[derive(Clone, Debug)]
pub struct Version {
    segments: Vec<u64>,
    pre_release: String,
}

impl Version {
    pub fn parse(text: &str) -> Option<Version> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (text, build) = text.split_once('+').map_or((text, None), |(text, build)| (text, Some(build)));
        let (numbers, suffix) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let segments = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let pre_release = suffix.strip_prefix('-').unwrap_or(suffix);
        let is_valid = (suffix.is_empty() || is_identifiers(pre_release)) && build.is_none_or(is_identifiers);
        is_valid.then(|| Version { segments, pre_release: pre_release.to_owned() })
    }

    fn segment(&self, position: usize) -> u64 {
        self.segments.get(position).copied().unwrap_or(0)
    }

    fn compare_numbers(&self, other: &Version) -> Ordering {
        let length = self.segments.len().max(other.segments.len());
        (0..length).map(|n| self.segment(n)).cmp((0..length).map(|n| other.segment(n)))
    }

    fn compare(&self, other: &Version) -> Ordering {
        self.compare_numbers(other)
            .then(self.pre_release.is_empty().cmp(&other.pre_release.is_empty()))
            .then_with(|| self.identifiers().cmp(other.identifiers()))
    }

    /// Numbers sort before words, as `Ok` does before `Err`.
    fn identifiers(&self) -> impl Iterator<Item = Result<u64, &str>> {
        self.pre_release.split('.').map(|part| part.parse().map_err(|_| part))
    }
}

fn is_identifiers(text: &str) -> bool {
    text.split('.').all(|part| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-~".contains(c)))
}

/// Which operator's rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Has `~>`, and keeps pre-releases out of ranges that do not name one.
    Version,
    /// Plain ordering.
    Semver,
}

/// Comma-separated clauses, all of which must hold.
#[derive(Clone, Debug)]
pub struct Requirement {
    dialect: Dialect,
    clauses: Vec<(&'static str, Version)>,
}

impl Requirement {
    /// The error is the clause that is malformed, as written.
    pub fn parse(text: &str, dialect: Dialect) -> Result<Requirement, &str> {
        let parse_clause = |clause: &str| {
            let clause = clause.trim();
            let operator = ["~>", ">=", "<=", "!=", ">", "<", "=", ""].into_iter().find(|op| clause.starts_with(op))?;
            let version = Version::parse(clause[operator.len()..].trim_start())?;
            (operator != "~>" || dialect == Dialect::Version).then_some((operator, version))
        };
        let clauses = text.split(',').map(|clause| parse_clause(clause).ok_or(clause)).collect::<Result<_, _>>()?;
        Ok(Requirement { dialect, clauses })
    }

    pub fn allows(&self, version: &Version) -> bool {
        self.clauses.iter().all(|(operator, bound)| {
            let order = version.compare(bound);
            let is_comparable = self.dialect == Dialect::Semver
                || version.pre_release.is_empty()
                || !bound.pre_release.is_empty() && version.compare_numbers(bound).is_eq();
            match *operator {
                "!=" => order.is_ne(),
                ">" => is_comparable && order.is_gt(),
                ">=" => is_comparable && order.is_ge(),
                "<" => is_comparable && order.is_lt(),
                "<=" => is_comparable && order.is_le(),
                "~>" => {
                    let keeps_prefix = (0..bound.segments.len() - 1).all(|n| version.segment(n) == bound.segment(n));
                    let same_kind = version.pre_release.is_empty() == bound.pre_release.is_empty();
                    is_comparable && same_kind && order.is_ge() && keeps_prefix
                }
                _ => order.is_eq(),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(dialect: Dialect, requirement: &str, version: &str) -> bool {
        Requirement::parse(requirement, dialect).unwrap().allows(&Version::parse(version).unwrap())
    }

    #[test]
    fn the_pessimistic_operator_fixes_all_segments_but_the_last() {
        assert!(allows(Dialect::Version, "~> 1.2", "1.9.0"));
        assert!(!allows(Dialect::Version, "~> 1.2", "2.0"));
        assert!(!allows(Dialect::Version, "~> 1.2.3", "1.3.0"));
        assert_eq!(Requirement::parse(">= 1, ~> 1.2", Dialect::Semver).unwrap_err(), " ~> 1.2");
    }

    #[test]
    fn only_semver_lets_a_pre_release_into_a_range() {
        assert!(!allows(Dialect::Version, ">= 1.2.0", "1.3.0-beta1"));
        assert!(allows(Dialect::Semver, ">= 1.2.0", "v1.3.0-beta1+ent"));
        assert!(allows(Dialect::Version, "> 1.3.0-rc.2", "1.3.0-rc.10"));
        assert!(!allows(Dialect::Semver, ">= 1.3.0", "1.3.0-rc.1"));
    }
}
