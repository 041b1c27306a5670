//! RFC 3339 timestamps.

use super::{Answer, Arguments, Failure, Function};
use crate::hcl::Number;

pub(super) const FUNCTIONS: &[Function] =
    &[("formatdate(format, time)", format_date), ("timeadd(timestamp, duration)", add)];

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
/// From the first day of year 0.
const WEEKDAYS: [&str; 7] = ["Saturday", "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday"];
const SECOND: i64 = 1_000_000_000;
const DAY_SECONDS: i64 = 86_400;

/// A reading of a clock in its own zone.
struct Timestamp {
    /// Since the start of year 0.
    seconds: i64,
    nanoseconds: i64,
    offset_minutes: i64,
}

fn days_before(year: i64, month: i64) -> i64 {
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    60 + 365 * year + year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400) + (153 * month + 2) / 5
}

impl Timestamp {
    fn of(args: &Arguments, index: usize) -> Result<Timestamp, Failure> {
        let text = args.text(index)?;
        Timestamp::parse(&text)
            .ok_or_else(|| Failure::Argument(index, format!("not a valid RFC3339 timestamp: \"{text}\"")))
    }

    fn parse(text: &str) -> Option<Timestamp> {
        let fits = |text: &str, shape: &str| {
            let same =
                |(found, wanted): (u8, u8)| if wanted == b'0' { found.is_ascii_digit() } else { found == wanted };
            text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(same)
        };
        let (clock, rest) = text.split_at_checked(19).filter(|(clock, _)| fits(clock, "0000-00-00T00:00:00"))?;
        let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
        let field =
            |text: &str, at: usize, most: i64| text[at..at + 2].parse::<i64>().ok().filter(|value| *value <= most);
        let offset_minutes = match zone {
            "Z" => 0,
            _ if !fits(&zone[1..], "00:00") => return None,
            _ => (field(zone, 1, 23)? * 60 + field(zone, 4, 59)?) * if zone.starts_with('-') { -1 } else { 1 },
        };
        let nanoseconds =
            if fraction.is_empty() { 0 } else { scaled(&format!("0.{}", fraction.strip_prefix('.')?), SECOND)? };
        let (year, month, day) = (clock[..4].parse().ok()?, field(clock, 5, 12)?, field(clock, 8, 31)?);
        let days = days_before(year, month) + day - 1;
        let seconds =
            days * DAY_SECONDS + field(clock, 11, 23)? * 3600 + field(clock, 14, 59)? * 60 + field(clock, 17, 59)?;
        (month > 0 && day > 0 && days < days_before(year, month + 1)).then_some(Timestamp {
            seconds,
            nanoseconds,
            offset_minutes,
        })
    }

    fn date(&self) -> (i64, i64, i64) {
        let days = self.seconds.div_euclid(DAY_SECONDS);
        let guess = (days * 400).div_euclid(146_097);
        let year = (guess - 1..=guess + 1).rfind(|&year| days_before(year, 1) <= days).unwrap_or(guess);
        let month = (1..=12).rfind(|&month| days_before(year, month) <= days).unwrap_or(1);
        (year, month, days - days_before(year, month) + 1)
    }

    /// What a run of `count` letters stands for.
    fn field(&self, letter: char, count: usize) -> Option<String> {
        let ((year, month, day), second) = (self.date(), self.seconds.rem_euclid(DAY_SECONDS));
        let number = |value: i64| format!("{value:0count$}");
        let name = |name: &str| if count == 3 { name[..3].to_owned() } else { name.to_owned() };
        let (sign, offset) = (if self.offset_minutes < 0 { '-' } else { '+' }, self.offset_minutes.abs());
        Some(match (letter, count) {
            ('Y', 2) => number(year % 100),
            ('Y', 4) => number(year),
            ('M', 1 | 2) => number(month),
            ('M', 3 | 4) => name(MONTHS[month as usize - 1]),
            ('D', 1 | 2) => number(day),
            ('E', 3 | 4) => name(WEEKDAYS[self.seconds.div_euclid(DAY_SECONDS).rem_euclid(7) as usize]),
            ('h', 1 | 2) => number(second / 3600),
            ('H', 1 | 2) => number((second / 3600 + 11) % 12 + 1),
            ('A', 2) => (if second < DAY_SECONDS / 2 { "AM" } else { "PM" }).to_owned(),
            ('a', 2) => self.field('A', 2)?.to_ascii_lowercase(),
            ('m', 1 | 2) => number(second / 60 % 60),
            ('s', 1 | 2) => number(second % 60),
            ('Z', 1) if offset == 0 => "Z".to_owned(),
            ('Z', 3) if offset == 0 => "UTC".to_owned(),
            ('Z', 1 | 5) => format!("{sign}{:02}:{:02}", offset / 60, offset % 60),
            ('Z', 3 | 4) => format!("{sign}{:02}{:02}", offset / 60, offset % 60),
            _ => return None,
        })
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

fn scaled(decimal: &str, unit: i64) -> Option<i64> {
    let half = Number::parse("0.5")?;
    Number::parse(decimal)?.times(&unit.into())?.plus(&half)?.floor().as_i64()
}

/// Nanoseconds in text such as `-1h30m`.
fn duration(text: &str) -> Option<i64> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total: Option<i64> = None;
    while !rest.is_empty() {
        let (amount, after) = rest.split_at(rest.find(|next| !is_numeric(next))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let units = [
            ("ns", 1),
            ("us", 1000),
            ("µs", 1000),
            ("ms", 1_000_000),
            ("s", SECOND),
            ("m", 60 * SECOND),
            ("h", 3600 * SECOND),
        ];
        let (_, unit) = units.into_iter().find(|(name, _)| *name == unit)?;
        total = Some(total.unwrap_or(0).checked_add(scaled(amount, unit)?)?);
        rest = after;
    }
    total.map(|total| if text.starts_with('-') { -total } else { total })
}

fn format_date(args: &Arguments) -> Answer {
    Timestamp::of(args, 1)?.format(&args.text(0)?)
}

fn add(args: &Arguments) -> Answer {
    let (mut time, text) = (Timestamp::of(args, 0)?, args.text(1)?);
    args.extra_work.set(10 * text.len() as u64);
    let later =
        Some(&text).filter(|text| text.len() < 1000).and_then(|text| duration(text)?.checked_add(time.nanoseconds));
    time.seconds += later.ok_or_else(|| format!("time: invalid duration \"{text}\""))?.div_euclid(SECOND);
    time.format("YYYY-MM-DD'T'hh:mm:ssZ")
}
