//! The passing of virtual time. It jumps from one timer to the next, so idle time costs nothing.

use std::sync::Arc;

use sandtable_model::{Dur, SimTime};

use crate::timers::Timer;
use crate::{Cluster, Halt};

/// The events that one step may take, besides [`EVENTS_PER_ALLOC`] for each allocation that is running.
pub const DEFAULT_EVENT_BUDGET: u64 = 1_000_000;
pub const EVENTS_PER_ALLOC: u64 = 50;
const LONGEST_SETTLING: Dur = Dur::hours(1);
/// Settling waits for a scripted failure that comes this long after its task starts, and for no later one.
pub const LATEST_AWAITED_FAILURE: Dur = Dur::hours(24);
const EVENTS_BETWEEN_PROGRESS: u64 = 100_000;

/// How far a long run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub events: u64,
    pub allocs: usize,
    pub elapsed: Dur,
}

pub type ProgressListener = Arc<dyn Fn(Progress) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Clock {
    pub started_at: SimTime,
    horizon: Option<SimTime>,
    /// Work done so far. An event that looks at many objects counts as several.
    pub events: u64,
    budget: u64,
    step_began_at_event: u64,
    most_running: u64,
    listener: Option<ProgressListener>,
    next_progress_at_event: u64,
    /// Once a limit of size is passed, time stands still.
    pub overflow: Option<Halt>,
}

impl Clock {
    pub fn new(started_at: SimTime) -> Clock {
        Clock {
            started_at,
            horizon: None,
            events: 0,
            budget: DEFAULT_EVENT_BUDGET,
            step_began_at_event: 0,
            most_running: 0,
            listener: None,
            next_progress_at_event: EVENTS_BETWEEN_PROGRESS,
            overflow: None,
        }
    }

    /// The events that this step may take.
    fn limit(&self) -> u64 {
        self.budget.saturating_add(self.most_running * EVENTS_PER_ALLOC)
    }

    /// Counts a pass over this many objects.
    pub fn charge_scan(&mut self, objects: usize) {
        self.events += objects as u64 / 64;
    }
}

impl Cluster {
    pub fn now(&self) -> SimTime {
        self.state.now()
    }

    pub fn elapsed(&self) -> Dur {
        self.now() - self.clock.started_at
    }

    /// A measure of the work done so far, which is the same on every machine.
    pub fn events(&self) -> u64 {
        self.clock.events
    }

    /// Time will not pass this instant.
    pub fn set_horizon(&mut self, horizon: Option<SimTime>) {
        self.clock.horizon = horizon;
    }

    pub fn set_budget(&mut self, events: u64) {
        self.clock.budget = events;
    }

    /// Starts a step, with the whole budget to spend.
    pub fn begin_step(&mut self) {
        (self.clock.step_began_at_event, self.clock.most_running) = (self.clock.events, 0);
    }

    pub fn set_progress(&mut self, listener: Option<ProgressListener>) {
        self.clock.listener = listener;
    }

    /// When something next happens, if ever.
    pub fn next_event(&self) -> Option<SimTime> {
        self.timers.next_due().into_iter().chain(self.next_collection()).min().filter(|&due| due != SimTime::NEVER)
    }

    pub fn advance(&mut self, duration: Dur) -> Result<(), Halt> {
        let until = self.now() + duration.max(Dur::ZERO);
        if until == SimTime::NEVER {
            return Err(Halt::Limit("the virtual clock ends in the year 2554".to_owned()));
        }
        self.advance_until(until, |_| false).map(drop)
    }

    /// Lets time pass until every deployment has ended or waits for an operator, and batch work is done. That takes a
    /// virtual hour at most. If failures are scripted, it then waits for those, and settles once more.
    pub fn settle(&mut self) -> Result<(), Halt> {
        self.advance_until(self.now() + LONGEST_SETTLING, Cluster::is_settled)?;
        if self.awaits_scripted_failure() {
            let limit = self.now() + LATEST_AWAITED_FAILURE + LONGEST_SETTLING;
            self.advance_until(limit, |cluster| !cluster.awaits_scripted_failure())?;
            self.advance_until(self.now() + LONGEST_SETTLING, Cluster::is_settled)?;
        }
        Ok(())
    }

    /// Some task is scripted to fail, and what its policies make of that has yet to be seen.
    pub fn awaits_scripted_failure(&self) -> bool {
        self.doomed_runners > 0
    }

    /// Nothing is under way but heartbeats, garbage collection, later periodic launches and services that run on.
    pub fn is_settled(&self) -> bool {
        !self.timers.has_awaited()
            && self.busy_runners == 0
            && !self.has_open_deadline()
            && !self.has_drain_deadline()
            && !self.has_grantable_claim()
    }

    /// Lets time pass until `is_done` holds between two instants, or until `limit`. Returns whether it held.
    pub fn advance_until(&mut self, limit: SimTime, mut is_done: impl FnMut(&Cluster) -> bool) -> Result<bool, Halt> {
        let end = self.clock.horizon.map_or(limit, |horizon| limit.min(horizon)).max(self.now());
        loop {
            while self.fire_next()? {}
            if is_done(self) {
                return Ok(true);
            }
            match self.next_event().filter(|&due| due <= end) {
                Some(due) => self.move_to(due),
                None => break,
            }
        }
        self.state.set_now(end);
        if end < limit { Err(Halt::Horizon) } else { Ok(false) }
    }

    /// Handles the next single event, if one is due by `limit`.
    pub fn step(&mut self, limit: SimTime) -> Result<bool, Halt> {
        let Some(due) = self.next_event().filter(|&due| due <= limit) else { return Ok(false) };
        self.move_to(due);
        self.fire_next().map(|_| true)
    }

    fn fire_next(&mut self) -> Result<bool, Halt> {
        self.check_limits()?;
        let Some(timer) = self.timers.pop_due(self.now()) else { return Ok(false) };
        self.clock.events += 1;
        match timer {
            Timer::RunEvals => self.run_evals_until(self.clock.step_began_at_event.saturating_add(self.clock.limit())),
            Timer::EvalDue { eval, .. } => self.release_delayed(eval),
            Timer::DeliveriesSpent(eval) => self.give_up_eval(eval),
            Timer::Sync(alloc) => self.sync(alloc),
            Timer::ClaimAgain(alloc) => self.claim_again(alloc),
            Timer::Wake(alloc) => self.wake(alloc),
            Timer::Report(alloc) => self.report_when_due(alloc),
            Timer::WatcherEval(deployment) => self.evaluate_for_watcher(deployment),
            Timer::ProgressDeadline(deployment) => self.check_progress(deployment),
            Timer::Overdue(deployment) => self.fail_if_short(deployment),
            Timer::DrainStep => self.step_drains(),
            Timer::DrainDeadline(node) => self.force_drain(node),
            Timer::HeartbeatMissed { machine, silence, .. } => self.miss_heartbeat(machine, silence),
            Timer::Rejoin { machine, silence } => self.rejoin_if_still(machine, silence),
            Timer::BecomeReady(machine) => self.become_ready(machine),
            Timer::NodeUpdate(machine) => self.update_description(machine),
            Timer::Launch { job, .. } => self.launch_when_due(job),
        }
        Ok(true)
    }

    fn check_limits(&mut self) -> Result<(), Halt> {
        let clock = &mut self.clock;
        if let Some(halt) = &clock.overflow {
            return Err(halt.clone());
        }
        if clock.events >= clock.next_progress_at_event {
            clock.next_progress_at_event = clock.events + EVENTS_BETWEEN_PROGRESS;
            let (allocs, elapsed) = (self.state.allocs().len(), self.state.now() - clock.started_at);
            if let Some(listener) = &clock.listener {
                listener(Progress { events: clock.events, allocs, elapsed });
            }
        }
        clock.most_running = clock.most_running.max(self.runners.len() as u64);
        let limit = clock.limit();
        if clock.events - clock.step_began_at_event > limit { Err(Halt::Budget { limit }) } else { Ok(()) }
    }

    pub(crate) fn after(&mut self, delay: Dur, timer: Timer) {
        self.timers.set(self.now() + delay, timer);
    }
}
