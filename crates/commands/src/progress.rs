//! One line of progress on a terminal, for work that takes long enough to wonder about.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sandtable_report::printable;
use sandtable_scenario::Watcher;
use web_time::Instant;

use crate::host::{Stream, host};

const QUIET_START: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);

/// It shows nothing unless standard error is a terminal, and clears its line when dropped.
pub struct Progress(Option<Arc<Mutex<Line>>>);

struct Line {
    next: Instant,
    is_shown: bool,
}

impl Progress {
    pub fn on_terminal() -> Progress {
        let line = || Arc::new(Mutex::new(Line { next: Instant::now() + QUIET_START, is_shown: false }));
        Progress(host().is_stderr_a_terminal().then(line))
    }

    pub fn show(&self, text: impl FnOnce() -> String) {
        if let Some(line) = &self.0 {
            draw(line, text);
        }
    }

    /// Shows the start of a line at once.
    pub fn announce(&self, text: &str) {
        if let Some(mut line) = self.0.as_ref().and_then(|line| line.lock().ok()) {
            line.next = Instant::now();
        }
        // A line that wraps could not be cleared.
        self.show(|| printable(text).chars().take(79).collect());
    }

    pub fn of_run(&self) -> Option<Watcher> {
        let line = self.0.clone()?;
        Some(Arc::new(move |at| {
            draw(&line, || {
                format!(
                    "{}s simulated, {} allocations, {} events",
                    at.elapsed.as_secs_f64() as u64,
                    at.allocs,
                    at.events
                )
            });
        }))
    }
}

fn draw(line: &Mutex<Line>, text: impl FnOnce() -> String) {
    if let Ok(mut line) = line.try_lock()
        && Instant::now() >= line.next
    {
        *line = Line { next: Instant::now() + INTERVAL, is_shown: true };
        let _ = write!(Stream::Stderr, "\r\x1b[K{}", text());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.0.as_ref().is_some_and(|line| line.lock().is_ok_and(|line| line.is_shown)) {
            let _ = write!(Stream::Stderr, "\r\x1b[K");
        }
    }
}
