//! Time zones, from the database that is built in. The machine's own is never read.

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};

pub(crate) struct Zone(TimeZone);

impl Zone {
    pub fn named(name: &str) -> Option<Zone> {
        if matches!(name, "" | "Local") {
            return Some(Zone(TimeZone::UTC));
        }
        let zone = TimeZoneDatabase::bundled().get(name).ok()?;
        // jiff ignores case, and Nomad does not.
        (zone.iana_name() == Some(name)).then_some(Zone(zone))
    }

    /// The seconds east of UTC at the Unix time `time`, and when that next changes.
    pub fn offset_at(&self, time: i64) -> (i64, i64) {
        let time = Timestamp::from_second(time).unwrap_or(Timestamp::MAX);
        let change = self.0.following(time).next().map_or(i64::MAX, |change| change.timestamp().as_second());
        (self.0.to_offset(time).seconds().into(), change)
    }
}
