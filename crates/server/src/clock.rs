//! Ties the virtual clock to the wall's.

use std::time::{Duration, Instant};

use sandtable_model::{Dur, SimTime};

const MOST_SPEED: f64 = 1e6;
/// Nothing waits longer than this before it looks at the clock again.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub fn check_speed(speed: f64) -> Result<f64, String> {
    let is_valid = (0.0..=MOST_SPEED).contains(&speed);
    is_valid.then_some(speed).ok_or_else(|| format!("a speed is a number from 0 to {MOST_SPEED}"))
}

pub(crate) struct Clock {
    /// What the two clocks showed at one moment.
    anchor: (Instant, SimTime),
    /// Above zero.
    speed: f64,
    is_paused: bool,
}

impl Clock {
    /// A speed of 0 is a pause.
    pub fn new(now: SimTime, speed: f64) -> Clock {
        let mut clock = Clock { anchor: (Instant::now(), now), speed: 1.0, is_paused: false };
        clock.set_speed(now, speed);
        clock
    }

    pub fn speed(&self) -> f64 {
        self.speed
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Counts from `now`, whatever was due.
    pub fn reset(&mut self, now: SimTime) {
        self.anchor = (Instant::now(), now);
    }

    pub fn set_paused(&mut self, now: SimTime, is_paused: bool) {
        self.reset(now);
        self.is_paused = is_paused;
    }

    pub fn set_speed(&mut self, now: SimTime, speed: f64) {
        self.set_paused(now, speed == 0.0);
        self.speed = if self.is_paused { self.speed } else { speed };
    }

    /// What the virtual clock should show.
    pub fn due(&self) -> SimTime {
        let passed = if self.is_paused { 0.0 } else { self.anchor.0.elapsed().as_nanos() as f64 * self.speed };
        self.anchor.1 + Dur(passed as i64)
    }

    /// How long the wall takes to bring this moment.
    pub fn until(&self, moment: Option<SimTime>) -> Duration {
        if self.is_paused {
            return LONGEST_SLEEP;
        }
        let seconds = moment.map(|moment| (moment - self.due()).as_secs_f64() / self.speed);
        Duration::from_secs_f64(seconds.unwrap_or(f64::MAX).clamp(0.0, LONGEST_SLEEP.as_secs_f64()))
    }
}
