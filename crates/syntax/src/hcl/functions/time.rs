//! RFC 3339 timestamps.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use regex_lite::Regex;
use sandtable_model::Dur;

use super::{Answer, Arguments, Failure, Function};

pub(super) const FUNCTIONS: &[Function] =
    &[("formatdate(format, time)", format_date), ("timeadd(timestamp, duration)", add)];

/// The clock to the nanosecond, and the zone. jiff alone would take other forms of ISO 8601 too.
static RFC_3339: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d)(?:(\.\d{1,9})\d*)?(Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$";
    Regex::new(pattern).expect("a valid pattern")
});

/// A reading of a clock in its own zone.
struct Timestamp {
    clock: DateTime,
    /// Such as `-02:30`.
    offset: String,
}

const UTC: &str = "+00:00";

impl Timestamp {
    fn of(args: &Arguments, index: usize) -> Result<Timestamp, Failure> {
        let text = args.text(index)?;
        Timestamp::parse(&text)
            .ok_or_else(|| Failure::Argument(index, format!("not a valid RFC3339 timestamp: \"{text}\"")))
    }

    fn parse(text: &str) -> Option<Timestamp> {
        let parts = RFC_3339.captures(text)?;
        let fraction = parts.get(2).map_or("", |fraction| fraction.as_str());
        let offset = if matches!(&parts[3], "Z" | "-00:00") { UTC } else { &parts[3] };
        Some(Timestamp { clock: format!("{}{fraction}", &parts[1]).parse().ok()?, offset: offset.to_owned() })
    }

    /// What a run of `count` letters stands for.
    fn field(&self, letter: char, count: usize) -> Option<String> {
        let directive = match (letter, count) {
            ('Y', 2) => return Some(format!("{:02}", self.clock.year() % 100)),
            ('Y', 4) => "%Y",
            ('M', 1) => "%-m",
            ('M', 2) => "%m",
            ('M', 3) => "%b",
            ('M', 4) => "%B",
            ('D', 1) => "%-d",
            ('D', 2) => "%d",
            ('E', 3) => "%a",
            ('E', 4) => "%A",
            ('h', 1) => "%-H",
            ('h', 2) => "%H",
            ('H', 1) => "%-I",
            ('H', 2) => "%I",
            ('A', 2) => "%p",
            ('a', 2) => "%P",
            ('m', 1) => "%-M",
            ('m', 2) => "%M",
            ('s', 1) => "%-S",
            ('s', 2) => "%S",
            ('Z', 1) if self.offset == UTC => "Z",
            ('Z', 3) if self.offset == UTC => "UTC",
            ('Z', 1 | 5) => return Some(self.offset.clone()),
            ('Z', 3 | 4) => return Some(self.offset.replace(':', "")),
            _ => return None,
        };
        Some(self.clock.strftime(directive).to_string())
    }

    fn format(&self, pattern: &str) -> Answer {
        let mut text = String::new();
        let mut characters = pattern.chars().peekable();
        let mut quoted = false;
        while let Some(next) = characters.next() {
            match next {
                '\'' if characters.next_if_eq(&'\'').is_none() => quoted = !quoted,
                _ if quoted || !next.is_ascii_alphabetic() => text.push(next),
                _ => {
                    let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&next)).count();
                    let unknown = || {
                        Failure::Argument(0, format!("invalid date format verb \"{}\"", next.to_string().repeat(count)))
                    };
                    text.push_str(&self.field(next, count).ok_or_else(unknown)?);
                }
            }
        }
        if quoted { Err(Failure::Argument(0, "unterminated literal '".to_owned())) } else { Ok(text.into()) }
    }
}

fn format_date(args: &Arguments) -> Answer {
    Timestamp::of(args, 1)?.format(&args.text(0)?)
}

fn add(args: &Arguments) -> Answer {
    let (mut time, text) = (Timestamp::of(args, 0)?, args.text(1)?);
    let duration = text.parse::<Dur>().map_err(|error| error.to_string())?;
    time.clock =
        time.clock.checked_add(SignedDuration::from_nanos(duration.0)).map_err(|_| "the time is past the year 9999")?;
    time.format("YYYY-MM-DD'T'hh:mm:ssZ")
}
