//! Durations and instants, in Nomad's units and Go's notation.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

const MILLISECOND: i64 = 1_000_000;
const SECOND: i64 = 1_000 * MILLISECOND;

/// A signed number of nanoseconds. It is a number in JSON and prints as `1m30s`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Dur(pub i64);

impl Dur {
    pub const ZERO: Dur = Dur(0);

    pub const fn millis(count: i64) -> Dur {
        Dur(count.saturating_mul(MILLISECOND))
    }

    pub const fn secs(count: i64) -> Dur {
        Dur(count.saturating_mul(SECOND))
    }

    pub const fn minutes(count: i64) -> Dur {
        Dur::secs(count.saturating_mul(60))
    }

    pub const fn hours(count: i64) -> Dur {
        Dur::secs(count.saturating_mul(3600))
    }

    pub fn times(self, factor: i64) -> Dur {
        Dur(self.0.saturating_mul(factor))
    }

    pub fn scaled(self, factor: f64) -> Dur {
        Dur((self.0 as f64 * factor) as i64)
    }

    pub fn is_positive(self) -> bool {
        self.0 > 0
    }

    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / SECOND as f64
    }

    /// Cut toward zero to a multiple of `unit`.
    pub fn truncated(self, unit: Dur) -> Dur {
        Dur(self.0 - self.0.checked_rem(unit.0).unwrap_or(0))
    }
}

impl Add for Dur {
    type Output = Dur;
    fn add(self, other: Dur) -> Dur {
        Dur(self.0.saturating_add(other.0))
    }
}

impl Sub for Dur {
    type Output = Dur;
    fn sub(self, other: Dur) -> Dur {
        Dur(self.0.saturating_sub(other.0))
    }
}

impl fmt::Display for Dur {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanos = self.0.unsigned_abs();
        let sign = if self.0 < 0 { "-" } else { "" };
        let (seconds, minutes) = (nanos % 60_000_000_000, nanos / 60_000_000_000);
        match nanos {
            0 => write!(f, "0s"),
            1..1_000 => write!(f, "{sign}{nanos}ns"),
            1_000..1_000_000 => write!(f, "{sign}{}µs", decimal(nanos, 3)),
            1_000_000..1_000_000_000 => write!(f, "{sign}{}ms", decimal(nanos, 6)),
            _ if minutes == 0 => write!(f, "{sign}{}s", decimal(seconds, 9)),
            _ if minutes < 60 => write!(f, "{sign}{minutes}m{}s", decimal(seconds, 9)),
            _ => write!(f, "{sign}{}h{}m{}s", minutes / 60, minutes % 60, decimal(seconds, 9)),
        }
    }
}

/// `value ÷ 10^places`, without trailing zeros.
fn decimal(value: u64, places: u32) -> String {
    let unit = 10u64.pow(places);
    let text = format!("{}.{:0width$}", value / unit, value % unit, width = places as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Why text is not a duration, in the words that Nomad prints.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurError {
    #[error("time: invalid duration {0:?}")]
    Invalid(String),
    #[error("time: missing unit in duration {0:?}")]
    MissingUnit(String),
    #[error("time: unknown unit {unit:?} in duration {text:?}")]
    UnknownUnit { unit: String, text: String },
}

impl FromStr for Dur {
    type Err = DurError;

    fn from_str(text: &str) -> Result<Dur, DurError> {
        let invalid = || DurError::Invalid(text.to_owned());
        let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
        if rest == "0" {
            return Ok(Dur::ZERO);
        }
        let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
        let mut total: i128 = 0;
        loop {
            let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c)).unwrap_or(rest.len()));
            let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            if whole.is_empty() && fraction.is_empty() || fraction.contains('.') {
                return Err(invalid());
            }
            let unit = i128::from(unit_nanos(unit, text)?);
            let fraction = &fraction[..fraction.len().min(18)];
            let digits = |part: &str| if part.is_empty() { Ok(0) } else { part.parse::<u64>().map_err(|_| invalid()) };
            total += i128::from(digits(whole)?) * unit;
            total += i128::from(digits(fraction)?) * unit / 10i128.pow(fraction.len() as u32);
            let signed = i64::try_from(if text.starts_with('-') { -total } else { total }).map_err(|_| invalid())?;
            if after.is_empty() {
                return Ok(Dur(signed));
            }
            rest = after;
        }
    }
}

fn unit_nanos(unit: &str, text: &str) -> Result<i64, DurError> {
    match unit {
        "ns" => Ok(1),
        "us" | "µs" | "μs" => Ok(1_000),
        "ms" => Ok(MILLISECOND),
        "s" => Ok(SECOND),
        "m" => Ok(60 * SECOND),
        "h" => Ok(3600 * SECOND),
        "" => Err(DurError::MissingUnit(text.to_owned())),
        _ => Err(DurError::UnknownUnit { unit: unit.to_owned(), text: text.to_owned() }),
    }
}

/// An instant on the virtual clock, in Unix nanoseconds.
///
/// It is unsigned so that the longest duration, `2562047h`, can be added to the present.
/// In JSON it is Nomad's number, cut to whole milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SimTime(pub u64);

impl SimTime {
    /// When a scenario begins: 2026-01-01T00:00:00Z.
    pub const START: SimTime = SimTime(1_767_225_600 * SECOND as u64);
    /// Later than anything can happen. Sums stop here.
    pub const NEVER: SimTime = SimTime(u64::MAX);

    pub fn from_unix_secs(seconds: i64) -> SimTime {
        SimTime((seconds.max(0) as u64).saturating_mul(SECOND as u64))
    }

    pub fn unix_secs(self) -> i64 {
        (self.0 / SECOND as u64) as i64
    }

    /// Reads `2026-01-01T00:00:00.25Z` or `2026-01-01T02:00:00+02:00`. Go's zero time, like all before 1970, is `None`.
    pub fn from_rfc3339(text: &str) -> Option<SimTime> {
        let nanos = text.parse::<Timestamp>().ok()?.as_nanosecond();
        u64::try_from(nanos.min(u64::MAX.into())).ok().map(SimTime)
    }

    /// `2026-01-01T00:00:00Z`, as the CLI prints times.
    pub fn to_rfc3339(self) -> String {
        self.cut_to(SECOND).to_string()
    }

    /// `2026-01-01T00:00:00.25Z`, as the API prints times.
    pub fn to_rfc3339_millis(self) -> String {
        self.cut_to(MILLISECOND).to_string()
    }

    fn cut_to(self, unit: i64) -> Timestamp {
        // The virtual clock ends long before jiff's does.
        Timestamp::from_nanosecond((self.0 - self.0 % unit as u64).into()).unwrap_or(Timestamp::MAX)
    }
}

impl Serialize for SimTime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.0 - self.0 % MILLISECOND as u64)
    }
}

impl Add<Dur> for SimTime {
    type Output = SimTime;
    fn add(self, duration: Dur) -> SimTime {
        SimTime(self.0.saturating_add_signed(duration.0))
    }
}

impl Sub<Dur> for SimTime {
    type Output = SimTime;
    fn sub(self, duration: Dur) -> SimTime {
        self + (Dur::ZERO - duration)
    }
}

impl Sub for SimTime {
    type Output = Dur;
    fn sub(self, earlier: SimTime) -> Dur {
        Dur((i128::from(self.0) - i128::from(earlier.0)).clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_print_as_go_prints_them() {
        for (text, printed) in [
            ("0", "0s"),
            ("90s", "1m30s"),
            ("1.5s", "1.5s"),
            ("1h", "1h0m0s"),
            ("100ms", "100ms"),
            ("-1500us", "-1.5ms"),
            (".5m10s", "40s"),
            ("2562047h", "2562047h0m0s"),
        ] {
            assert_eq!(text.parse::<Dur>().unwrap().to_string(), printed);
        }
    }

    #[test]
    fn bad_durations_name_their_fault() {
        let error = |text: &str| text.parse::<Dur>().unwrap_err().to_string();
        assert_eq!(error("1d"), r#"time: unknown unit "d" in duration "1d""#);
        assert_eq!(error("5"), r#"time: missing unit in duration "5""#);
        assert_eq!(error(""), r#"time: invalid duration """#);
        assert_eq!(error("2562048h"), r#"time: invalid duration "2562048h""#);
    }

    #[test]
    fn the_longest_deadline_fits() {
        let longest: Dur = "2562047h".parse().unwrap();
        assert_eq!(SimTime::START + longest - SimTime::START, longest);
    }

    #[test]
    fn instants_are_read_in_any_zone() {
        let leap_day = SimTime::from_unix_secs(1_709_164_800) + Dur::millis(250);
        assert_eq!(SimTime::from_rfc3339("2024-02-28T21:30:00.25-02:30"), Some(leap_day));
        assert_eq!(SimTime::from_rfc3339("2026-01-01T00:00:00Z"), Some(SimTime::START));
        assert_eq!(["0001-01-01T00:00:00Z", "2026-13-01T00:00:00Z", "soon"].map(SimTime::from_rfc3339), [None; 3]);
    }

    #[test]
    fn instants_print_in_utc() {
        assert_eq!((SimTime::START + Dur::millis(250)).to_rfc3339_millis(), "2026-01-01T00:00:00.25Z");
        for (millis, text) in [(1, "00.001Z"), (20, "00.02Z"), (300, "00.3Z"), (10_000, "10Z"), (59_999, "59.999Z")] {
            assert_eq!((SimTime::START + Dur::millis(millis)).to_rfc3339_millis(), format!("2026-01-01T00:00:{text}"));
        }
        assert_eq!(SimTime::from_unix_secs(1_709_164_800).to_rfc3339_millis(), "2024-02-29T00:00:00Z");
    }
}
