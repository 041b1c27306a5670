//! Nomad's releases, and the table of what differs between them.
//!
//! Code asks for a row by name (`release.has(Quirk::LexicalOrder)`) and never compares numbers.

mod table;

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

pub use table::Quirk;

/// A release's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number(pub u8, pub u8, pub u8);

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

impl Number {
    fn line(self) -> (u8, u8) {
        (self.0, self.1)
    }
}

/// The last Community release of each line.
const LINES: [Number; 13] = [
    Number(1, 0, 18),
    Number(1, 1, 18),
    Number(1, 2, 16),
    Number(1, 3, 16),
    Number(1, 4, 14),
    Number(1, 5, 17),
    Number(1, 6, 10),
    Number(1, 7, 7),
    Number(1, 8, 4),
    Number(1, 9, 7),
    Number(1, 10, 5),
    Number(1, 11, 3),
    Number(2, 0, 5),
];

/// What a row of the table describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    /// A fault, which later releases mend.
    Bug,
    /// A deliberate change.
    Change,
    /// A feature that the affected releases lack.
    Missing,
}

/// What a row rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Recorded,
    History,
    ReleaseNotes,
}

/// One difference between releases.
#[derive(Debug)]
pub struct Row {
    pub id: &'static str,
    pub kind: RowKind,
    /// The first affected release.
    pub from: Number,
    /// The releases that end it: the main line's first, then backports. Empty if none does.
    pub until: &'static [Number],
    /// The number in Nomad's public tracker; 0 where none is known.
    pub issue: u32,
    pub evidence: Evidence,
    /// What the affected releases do.
    pub behaviour: &'static str,
    /// Empty where there is none.
    pub workaround: &'static str,
}

impl Row {
    fn affects(&self, number: Number) -> bool {
        let is_past_main_fix = self.until.first().is_some_and(|&fix| number >= fix);
        let has_backport = self.until.iter().any(|&fix| fix.line() == number.line() && number >= fix);
        number >= self.from && !is_past_main_fix && !has_backport
    }

    /// The affected releases as runs: `1.0.2 to 1.1.12, 1.2.0 to 1.2.6`.
    pub fn affected_text(&self) -> String {
        let all: Vec<Number> = Release::all().map(|release| release.number).collect();
        let runs = all.chunk_by(|&a, &b| self.affects(a) == self.affects(b)).filter(|run| self.affects(run[0]));
        let describe = |run: &[Number]| match run {
            [first, .., last] => format!("{first} to {last}"),
            _ => run[0].to_string(),
        };
        runs.map(describe).collect::<Vec<_>>().join(", ")
    }
}

/// A release of Nomad, as the set of rows that affect it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    number: Number,
    quirks: u128,
}

impl Release {
    fn new(number: Number) -> Release {
        let affecting = Quirk::ALL.iter().filter(|quirk| quirk.row().affects(number));
        Release { number, quirks: affecting.fold(0, |bits, &quirk| bits | 1 << quirk as u32) }
    }

    /// Every Community release that the table covers, oldest first.
    pub fn all() -> impl Iterator<Item = Release> {
        LINES.into_iter().flat_map(|last| (0..=last.2).map(move |patch| Release::new(Number(last.0, last.1, patch))))
    }

    pub fn number(&self) -> Number {
        self.number
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks & 1 << quirk as u32 != 0
    }

    /// This release with one row switched, to learn whether that row decides an outcome.
    pub fn with(self, quirk: Quirk, is_affected: bool) -> Release {
        let bit = 1 << quirk as u32;
        Release { quirks: if is_affected { self.quirks | bit } else { self.quirks & !bit }, ..self }
    }

    /// The nearest later release that the row does not affect.
    pub fn next_without(&self, quirk: Quirk) -> Option<Release> {
        Release::all().find(|release| release.number > self.number && !release.has(quirk))
    }
}

impl Default for Release {
    /// The newest release that the cases are recorded on.
    fn default() -> Release {
        Release::new(Number(1, 11, 3))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(f)
    }
}

impl Serialize for Release {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReleaseError {
    #[error("{0:?} is not a Nomad version; write one such as 1.11.3")]
    Malformed(String),
    #[error("Nomad {0} is not simulated; the releases are 1.0.0 to 1.11.3 and 2.0.0 to 2.0.5")]
    UnknownLine(String),
    #[error("Nomad {0} is not a simulated Community release; the last of that line is {1}")]
    UnknownPatch(String, Number),
}

impl FromStr for Release {
    type Err = ReleaseError;

    /// Reads `1.9.7` or `v1.9.7`. A line alone, `1.9`, means its last release.
    fn from_str(text: &str) -> Result<Release, ReleaseError> {
        let malformed = || ReleaseError::Malformed(text.to_owned());
        let parts = text.strip_prefix('v').unwrap_or(text).split('.').map(str::parse::<u32>);
        let parts = parts.collect::<Result<Vec<_>, _>>().map_err(|_| malformed())?;
        let (&[major, minor] | &[major, minor, _]) = &parts[..] else { return Err(malformed()) };
        let last = LINES.into_iter().find(|last| (major, minor) == (last.0.into(), last.1.into()));
        let last = last.ok_or_else(|| ReleaseError::UnknownLine(text.to_owned()))?;
        match parts.get(2).copied().unwrap_or(last.2.into()) {
            patch if patch <= last.2.into() => Ok(Release::new(Number(last.0, last.1, patch as u8))),
            _ => Err(ReleaseError::UnknownPatch(text.to_owned(), last)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backport_mends_only_its_own_line() {
        assert_eq!(Quirk::PoststartUnhealthy.row().affected_text(), "1.0.2 to 1.1.12, 1.2.0 to 1.2.6");
        let fix = |text: &str| text.parse::<Release>().unwrap().next_without(Quirk::PoststartUnhealthy).unwrap();
        assert_eq!(fix("1.2.4").to_string(), "1.2.7");
        assert_eq!(fix("1.0.3").to_string(), "1.1.13");
    }

    #[test]
    fn a_row_may_have_no_fix() {
        assert_eq!(Quirk::AwsMetadataDeadline.row().affected_text(), "1.9.5 to 2.0.5");
        assert_eq!(Release::default().next_without(Quirk::AwsMetadataDeadline), None);
    }

    #[test]
    fn every_row_fits_the_set_and_tells_releases_apart() {
        assert!(Quirk::ALL.len() <= 128);
        for &quirk in Quirk::ALL {
            assert!(Release::all().any(|release| release.has(quirk)), "{quirk:?}");
            assert!(Release::all().any(|release| !release.has(quirk)), "{quirk:?}");
        }
    }

    #[test]
    fn unknown_releases_are_refused() {
        assert!(matches!("1.8.9".parse::<Release>(), Err(ReleaseError::UnknownPatch(_, Number(1, 8, 4)))));
        assert!(matches!("1.12.0".parse::<Release>(), Err(ReleaseError::UnknownLine(_))));
        assert!(matches!("latest".parse::<Release>(), Err(ReleaseError::Malformed(_))));
    }
}
