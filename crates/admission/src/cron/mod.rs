//! Cron expressions as Nomad reads them: 5 fields, 6 with a year last, or 7 with seconds first.

mod zone;

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use sandtable_model::job::Periodic;

pub(crate) use self::zone::Zone;

const DAY: i64 = 86_400;

/// The first launch after a Unix time. `None` if the job is disabled or its schedule has run out.
///
/// A time that the clocks skip is skipped, and one that they repeat launches twice.
pub fn next_launch(periodic: &Periodic, after_unix_seconds: i64) -> Option<i64> {
    if !periodic.enabled {
        return None;
    }
    let zone = Zone::named(&periodic.time_zone)?;
    let schedules = periodic.specs.iter().chain([&periodic.spec]).filter_map(|spec| Schedule::parse(spec).ok());
    schedules.filter_map(|schedule| schedule.next(&zone, after_unix_seconds)).min()
}

/// The date that falls `day` days after 1970-01-01.
fn date_of(day: i64) -> Date {
    Offset::UTC.to_datetime(Timestamp::from_second(day * DAY).unwrap_or(Timestamp::MAX)).date()
}

struct Field {
    name: &'static str,
    first: i64,
    last: i64,
    /// The names of the values from the first on.
    words: &'static str,
}

const SECOND: Field = Field { name: "second", first: 0, last: 59, words: "" };
const MINUTE: Field = Field { name: "minute", first: 0, last: 59, words: "" };
const HOUR: Field = Field { name: "hour", first: 0, last: 23, words: "" };
const DATE: Field = Field { name: "day-of-month", first: 1, last: 31, words: "" };
const MONTH: Field = Field {
    name: "month",
    first: 1,
    last: 12,
    words: "january february march april may june july august september october november december",
};
const WEEKDAY: Field =
    Field { name: "day-of-week", first: 0, last: 7, words: "sunday monday tuesday wednesday thursday friday saturday" };
const YEAR: Field = Field { name: "year", first: 1970, last: 2099, words: "" };

impl Field {
    fn value(&self, text: &str) -> Option<i64> {
        let named = self.words.split_whitespace().position(|word| text == word || text == &word[..3]);
        let number =
            || text.parse().ok().filter(|value| (self.first..=self.last).contains(value) && !text.starts_with('+'));
        named.map(|index| self.first + index as i64).or_else(number)
    }

    /// The values of one item between commas.
    fn item(&self, text: &str) -> Result<Vec<i64>, String> {
        let unreadable = || format!("syntax error in {} field: '{text}'", self.name);
        let lowered = text.to_ascii_lowercase();
        let (range, step) =
            lowered.split_once('/').map_or((lowered.as_str(), None), |(range, step)| (range, Some(step)));
        let (first, last) = match range.split_once('-') {
            Some((first, last)) => self.value(first).zip(self.value(last)).ok_or_else(unreadable)?,
            None if range == "*" || lowered == "?" => (self.first, self.last),
            None => self
                .value(range)
                .map(|first| (first, if step.is_some() { self.last } else { first }))
                .ok_or_else(unreadable)?,
        };
        let step: u32 = step.map_or(Ok(1), str::parse).map_err(|_| unreadable())?;
        if step == 0 || i64::from(step) > self.last {
            return Err(format!("invalid interval {lowered}"));
        }
        Ok((first..=last).step_by(step as usize).collect())
    }

    /// In order, each once.
    fn values(&self, text: &str) -> Result<Vec<i64>, String> {
        let mut values = BTreeSet::new();
        for item in text.split(',') {
            values.extend(self.item(item)?);
        }
        Ok(values.into_iter().collect())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DayRule {
    Date(i64),
    LastDate,
    /// The Monday to Friday nearest to a date, or to the month's end.
    WorkdayNear(Option<i64>),
    Weekday(i64),
    LastWeekday(i64),
    NthWeekday(i64, i64),
}

impl DayRule {
    fn of_date(text: &str) -> Result<Vec<DayRule>, String> {
        let lowered = text.to_ascii_lowercase();
        Ok(match (lowered.as_str(), lowered.strip_suffix('w').and_then(|date| DATE.value(date))) {
            ("l", _) => vec![DayRule::LastDate],
            ("lw", _) => vec![DayRule::WorkdayNear(None)],
            (_, Some(date)) => vec![DayRule::WorkdayNear(Some(date))],
            _ => DATE.item(text)?.into_iter().map(DayRule::Date).collect(),
        })
    }

    fn of_weekday(text: &str) -> Result<Vec<DayRule>, String> {
        let lowered = text.to_ascii_lowercase();
        let last = lowered.strip_suffix('l').and_then(|day| Some(DayRule::LastWeekday(WEEKDAY.value(day)? % 7)));
        let nth = lowered.split_once('#').and_then(|(day, week)| {
            Some(DayRule::NthWeekday(WEEKDAY.value(day)? % 7, week.parse().ok().filter(|week| (1..=5).contains(week))?))
        });
        match last.or(nth) {
            Some(rule) => Ok(vec![rule]),
            None => Ok(WEEKDAY.item(text)?.into_iter().map(|day| DayRule::Weekday(day % 7)).collect()),
        }
    }

    fn holds(self, day: Date) -> bool {
        let (date, weekday) = (i64::from(day.day()), i64::from(day.weekday().to_sunday_zero_offset()));
        let leaves_month = |days: i64| !(1..=i64::from(day.days_in_month())).contains(&(date + days));
        match self {
            DayRule::Date(wanted) => date == wanted,
            DayRule::LastDate => leaves_month(1),
            DayRule::WorkdayNear(wanted) => {
                let is_wanted = |days: i64| {
                    !leaves_month(days) && wanted.map_or(leaves_month(days + 1), |wanted| date + days == wanted)
                };
                match weekday {
                    0 | 6 => false,
                    1 => is_wanted(0) || is_wanted(-1) || (date == 3 && is_wanted(-2)),
                    5 => is_wanted(0) || is_wanted(1) || (leaves_month(3) && is_wanted(2)),
                    _ => is_wanted(0),
                }
            }
            DayRule::Weekday(wanted) => weekday == wanted,
            DayRule::LastWeekday(wanted) => weekday == wanted && leaves_month(7),
            DayRule::NthWeekday(wanted, week) => weekday == wanted && (date + 6) / 7 == week,
        }
    }
}

pub(crate) struct Schedule {
    seconds: Vec<i64>,
    minutes: Vec<i64>,
    hours: Vec<i64>,
    /// A day must meet any one. With none, every day does.
    days: BTreeSet<DayRule>,
    months: Vec<i64>,
    years: Vec<i64>,
}

impl Schedule {
    pub fn parse(text: &str) -> Result<Schedule, String> {
        let text = match text.trim() {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            other => other,
        };
        let [second, minute, hour, date, month, weekday, year] = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [minute, hour, date, month, weekday] => ["0", minute, hour, date, month, weekday, "*"],
            [minute, hour, date, month, weekday, year] => ["0", minute, hour, date, month, weekday, year],
            [second, minute, hour, date, month, weekday, year, ..] => {
                [second, minute, hour, date, month, weekday, year]
            }
            _ => return Err("missing field(s)".to_owned()),
        };
        let rules = |text: &str, read: fn(&str) -> Result<Vec<DayRule>, String>| {
            let rules = text.split(',').map(read).collect::<Result<Vec<_>, _>>()?.concat();
            Ok::<_, String>(if matches!(text, "*" | "?") { Vec::new() } else { rules })
        };
        let (seconds, minutes, hours) = (SECOND.values(second)?, MINUTE.values(minute)?, HOUR.values(hour)?);
        let (dates, months) = (rules(date, DayRule::of_date)?, MONTH.values(month)?);
        let days = dates.into_iter().chain(rules(weekday, DayRule::of_weekday)?).collect();
        Ok(Schedule { seconds, minutes, hours, days, months, years: YEAR.values(year)? })
    }

    fn next(&self, zone: &Zone, after: i64) -> Option<i64> {
        let mut from = after.clamp(-1, 200 * 365 * DAY) + 1;
        while i64::from(date_of(from / DAY).year()) <= YEAR.last {
            let (offset, until) = zone.offset_at(from);
            match self.first_between(from + offset, until.saturating_add(offset)) {
                Some(local) => return Some(local - offset),
                None => from = until.min(200 * 365 * DAY),
            }
        }
        None
    }

    /// In local time, from `from` and before `until`.
    fn first_between(&self, from: i64, until: i64) -> Option<i64> {
        let days = (from.div_euclid(DAY)..)
            .take_while(|&day| day * DAY < until && i64::from(date_of(day).year()) <= YEAR.last);
        let mut days = days.filter(|&day| {
            let date = date_of(day);
            self.months.contains(&date.month().into())
                && self.years.contains(&date.year().into())
                && (self.days.is_empty() || self.days.iter().any(|rule| rule.holds(date)))
        });
        let first = days.find_map(|day| {
            let minutes = self
                .hours
                .iter()
                .flat_map(|hour| self.minutes.iter().map(move |minute| day * DAY + hour * 3600 + minute * 60));
            let mut times = minutes
                .filter(|minute| minute + 60 > from)
                .flat_map(|minute| self.seconds.iter().map(move |second| minute + second));
            times.find(|&time| time >= from)
        });
        first.filter(|&time| time < until)
    }
}
