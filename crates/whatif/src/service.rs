//! How well a group served over a stretch of a run.

use sandtable_advice::site::Site;
use sandtable_cluster::Sample;
use sandtable_model::{Dur, SimTime};

pub(crate) struct Service {
    /// How many allocations served at the start.
    pub before: u32,
    /// The fewest that served at any moment, and when that first was.
    pub least: u32,
    pub least_at: SimTime,
    /// How long none served.
    pub outage: Dur,
    pub is_down: bool,
    pub last_change: Option<SimTime>,
}

impl Service {
    /// From `start` until now. A group whose checks fail to begin with is judged by the allocations that run.
    pub fn since(site: Site, start: SimTime) -> Service {
        let samples = site.run.cluster.availability(site.id, site.slot());
        let (earlier, later) = samples.split_at(samples.partition_point(|sample| sample.at < start));
        let first = earlier.last().copied().unwrap_or_default();
        let serving = |sample: &Sample| if first.serving == 0 { sample.running } else { sample.serving };
        let (before, last_change) = (serving(&first), later.last().map(|sample| sample.at));
        let mut service =
            Service { before, least: before, least_at: start, outage: Dur::ZERO, is_down: before == 0, last_change };
        let ends = later.iter().skip(1).map(|sample| sample.at).chain([site.state().now()]);
        for (sample, end) in later.iter().zip(ends) {
            if serving(sample) < service.least {
                (service.least, service.least_at) = (serving(sample), sample.at);
            }
            service.is_down = serving(sample) == 0;
            if service.is_down {
                service.outage = service.outage + (end - sample.at);
            }
        }
        service
    }
}

/// To a tenth of a second.
pub(crate) fn seconds(duration: Dur) -> f64 {
    duration.truncated(Dur::millis(100)).0 as f64 / 1e9
}

pub fn of_seconds(seconds: f64) -> Dur {
    Dur::millis((seconds * 1000.0).round() as i64)
}
