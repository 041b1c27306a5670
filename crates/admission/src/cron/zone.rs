//! Time zones, by the rule that each follows today.

use sandtable_model::civil_date;

use super::DAY;

const ZONES: &str = include_str!("zones.txt");

pub(crate) struct Zone {
    /// Seconds east of UTC.
    standard: i64,
    /// The other offset, the change to it, and the change back.
    seasonal: Option<(i64, Change, Change)>,
}

/// The `week`-th `weekday` of `month`, where 5 is the last, at `minute` by the clock before the change.
#[derive(Clone, Copy)]
struct Change {
    month: i64,
    week: i64,
    weekday: i64,
    minute: i64,
}

impl Change {
    /// The first after the local time `after`.
    fn next(self, after: i64) -> i64 {
        let is_the_day = |day: i64| {
            let (_, month, date) = civil_date(day);
            let is_in_week = if self.week == 5 { civil_date(day + 7).1 != month } else { (date + 6) / 7 == self.week };
            month == self.month && super::weekday(day) == self.weekday && is_in_week
        };
        let days = (after.div_euclid(DAY) - 7..).filter(|&day| is_the_day(day));
        days.map(|day| day * DAY + self.minute * 60).find(|&time| time > after).unwrap_or(i64::MAX)
    }
}

impl Zone {
    pub fn named(name: &str) -> Option<Zone> {
        let name = if matches!(name, "" | "Local") { "UTC" } else { name };
        let mut rows = ZONES.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "));
        let (rule, _) = rows.find(|(_, names)| names.split(' ').any(|known| known == name))?;
        let numbers: Vec<i64> = rule.split(' ').filter_map(|number| number.parse().ok()).collect();
        let change = |at: usize| Change {
            month: numbers[at],
            week: numbers[at + 1],
            weekday: numbers[at + 2],
            minute: numbers[at + 3],
        };
        Some(Zone {
            standard: numbers.first()? * 60,
            seasonal: (numbers.len() == 10).then(|| (numbers[1] * 60, change(2), change(6))),
        })
    }

    /// The offset at the Unix time `time`, and when it next changes.
    pub fn offset_at(&self, time: i64) -> (i64, i64) {
        let Some((other, start, end)) = self.seasonal else { return (self.standard, i64::MAX) };
        let (start, end) = (start.next(time + self.standard) - self.standard, end.next(time + other) - other);
        if start < end { (self.standard, start) } else { (other, end) }
    }
}
