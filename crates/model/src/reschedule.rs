//! When a failed allocation may be replaced, by its own policy and history.

use crate::alloc::{Alloc, ClientStatus, Reschedule};
use crate::job::ReschedulePolicy;
use crate::{Dur, SimTime};

/// How many events an unlimited policy inherits.
const UNLIMITED_HISTORY: usize = 5;

impl Alloc {
    /// The policy of its own version of the job, unless it is switched off.
    pub fn reschedule_policy(&self) -> Option<&ReschedulePolicy> {
        self.group().reschedule_policy.as_ref().filter(|policy| policy.is_enabled())
    }

    /// When it failed, disconnected or was stopped by an operator.
    pub fn failed_at(&self) -> SimTime {
        let finished = self.tasks.iter().filter_map(|task| task.finished_at).max();
        let disconnected = if self.client == ClientStatus::Failed { None } else { self.disruptions().disconnected_at };
        self.disruptions().stopped_at.or(disconnected).or(finished).unwrap_or(self.stamp.modify_time)
    }

    /// Whether the policy has an attempt left for a failure at `at`.
    pub fn has_attempts_left(&self, at: SimTime) -> bool {
        self.reschedule_policy().is_some_and(|policy| {
            let recent = self.disruptions().reschedules.iter().filter(|event| at - event.at < policy.interval);
            policy.unlimited || (recent.count() as i64) < policy.attempts
        })
    }

    /// Its first reschedule found no node. Under limited attempts, Nomad then never tries again unless it is forced to.
    pub fn has_missed_first_reschedule(&self) -> bool {
        let disruptions = self.disruptions();
        self.client == ClientStatus::Failed
            && !self.is_stopped()
            && disruptions.found_no_replacement
            && disruptions.reschedules.is_empty()
            && self.reschedule_policy().is_some_and(|policy| !policy.unlimited)
    }

    /// When the replacement for a failure at `failed_at` is due, if the policy allows one.
    pub fn reschedule_time(&self, failed_at: SimTime) -> Option<SimTime> {
        let policy = self.reschedule_policy()?;
        if self.has_missed_first_reschedule() {
            return None;
        }
        let delay = self.reschedule_delay(policy, failed_at);
        let fits_interval = policy.unlimited || self.disruptions().reschedules.is_empty() || delay < policy.interval;
        (fits_interval && self.has_attempts_left(failed_at)).then(|| failed_at + delay)
    }

    /// It has failed, and a replacement is still to come.
    pub(crate) fn awaits_reschedule(&self) -> bool {
        self.client == ClientStatus::Failed
            && !self.is_stopped()
            && self.next.is_none()
            && self.reschedule_time(self.failed_at()).is_some()
    }

    fn reschedule_delay(&self, policy: &ReschedulePolicy, failed_at: SimTime) -> Dur {
        let history = &self.disruptions().reschedules[..];
        let Some(last) = history.last() else { return policy.delay };
        let grown = match (policy.delay_function.as_str(), history) {
            ("exponential", _) => last.delay.times(2),
            // A series that has just started again repeats its first term.
            ("fibonacci", [.., older, _]) if older.delay == policy.max_delay && last.delay == policy.delay => {
                last.delay
            }
            ("fibonacci", [.., older, _]) => older.delay + last.delay,
            _ => return policy.delay,
        };
        if !policy.max_delay.is_positive() || grown <= policy.max_delay {
            grown
        } else if failed_at - last.at > policy.max_delay {
            policy.delay
        } else {
            policy.max_delay
        }
    }

    /// The history that a replacement made at `now` carries.
    pub fn history_for_replacement(&self, now: SimTime) -> Vec<Reschedule> {
        let Some(policy) = self.reschedule_policy() else { return Vec::new() };
        let mut history = self.disruptions().reschedules.clone();
        if policy.attempts > 0 {
            history.retain(|event| now - event.at <= policy.interval);
        } else {
            history.drain(..history.len().saturating_sub(UNLIMITED_HISTORY));
        }
        let delay = self.reschedule_delay(policy, self.failed_at());
        history.push(Reschedule { at: now, previous: self.id, previous_node: self.node, delay });
        history
    }
}
