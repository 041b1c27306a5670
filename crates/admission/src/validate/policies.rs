//! A group's policies: restart, reschedule, update, migrate, disconnect and scaling.

use sandtable_model::Dur;
use sandtable_model::job::ReschedulePolicy;
use sandtable_model::written::{Disconnect, Migrate, Restart, Scaling, Update};

use super::Setting;
use crate::problems::{List, ProblemKind, refuse};
use crate::{store, text, value};

const LEAST_DELAY: Dur = Dur::secs(5);

pub(super) fn restart(restart: &Restart, list: &mut List) {
    let (attempts, interval, delay, mode) =
        (value(restart.attempts), value(restart.interval), value(restart.delay), text(&restart.mode));
    refuse!(list, !matches!(mode, "fail" | "delay"), "mode", "Unsupported restart mode: {mode:?}");
    refuse!(list, attempts == 0 && mode != "fail", "attempts", "Restart policy {mode:?} with 0 attempts is ambiguous");
    refuse!(list, interval < LEAST_DELAY, "interval", "Interval can not be less than 5s (got {interval})");
    let fits = delay.times(attempts) <= interval;
    refuse!(
        list,
        !fits,
        "",
        "Nomad can't restart the TaskGroup {attempts} times in an interval of {interval} with a delay of {delay}"
    );
}

pub(super) fn reschedule(policy: &ReschedulePolicy, list: &mut List) {
    let ReschedulePolicy { attempts, interval, delay, ref delay_function, max_delay, unlimited } = *policy;
    if !policy.is_enabled() {
        return;
    }
    refuse!(
        list,
        attempts > 0 && interval <= Dur::ZERO,
        "interval",
        "Interval must be a non zero value if Attempts > 0"
    );
    if attempts > 0 && unlimited {
        list.add(
            "attempts",
            format_args!(
                "Reschedule Policy with Attempts = {attempts}, Interval = {interval}, and Unlimited = true is ambiguous"
            ),
        );
        list.add("attempts", "If Attempts >0, Unlimited cannot also be set to true");
    }
    let (is_known, grows) =
        (matches!(delay_function.as_str(), "constant" | "exponential" | "fibonacci"), delay_function != "constant");
    refuse!(list, delay < LEAST_DELAY, "delay", "Delay cannot be less than 5s (got {delay})");
    refuse!(
        list,
        !is_known,
        "delay_function",
        "Invalid delay function {delay_function:?}, must be one of [\"constant\" \"exponential\" \"fibonacci\"]"
    );
    refuse!(list, grows && max_delay < LEAST_DELAY, "max_delay", "Max Delay cannot be less than 5s (got {delay})");
    refuse!(
        list,
        grows && max_delay < delay,
        "max_delay",
        "Max Delay cannot be less than Delay {delay} (got {max_delay})"
    );
    refuse!(
        list,
        !unlimited && interval < Dur::secs(15),
        "interval",
        "Interval cannot be less than 15s (got {interval})"
    );
    if unlimited || !is_known || delay < LEAST_DELAY || (grows && max_delay < delay) {
        return;
    }
    let (needed, possible) = room_needed(policy);
    if possible < attempts {
        let function = if grows {
            format!(", delay function {delay_function:?}, and delay ceiling {max_delay}")
        } else {
            format!(" and delay function {delay_function:?}")
        };
        list.add(
            "attempts",
            format_args!("Nomad can only make {possible} attempts in {interval} with initial delay {delay}{function}"),
        );
        list.add(
            "interval",
            format_args!(
                "Set the interval to at least {} to accommodate {attempts} attempts",
                needed.truncated(Dur::secs(1))
            ),
        );
    }
}

/// The interval that all the attempts need, and how many the given interval has room for.
fn room_needed(policy: &ReschedulePolicy) -> (Dur, i64) {
    let ReschedulePolicy { attempts, interval, delay, max_delay, .. } = *policy;
    if policy.delay_function == "constant" {
        return (delay.times(attempts), interval.0 / delay.0);
    }
    // Nomad's two growing functions differ in small ways: at the ceiling, and at exactly the interval.
    let is_fibonacci = policy.delay_function == "fibonacci";
    let room = if is_fibonacci { interval } else { interval - Dur(1) };
    let (mut earlier, mut needed, mut made, mut possible) = (Dur::ZERO, delay, 1, i64::from(delay <= room));
    while made < attempts && (made == 1 || needed < max_delay) {
        let next = if is_fibonacci { (earlier + needed).min(max_delay) } else { needed.times(2) };
        if next > max_delay {
            break;
        }
        (earlier, needed, made) = (needed, next, made + 1);
        possible += i64::from(needed <= room);
    }
    let at_ceiling = ((room - needed).0 / max_delay.0).clamp(0, attempts - made);
    (needed + max_delay.times(attempts - made), possible + at_ceiling)
}

pub(super) fn update(written: &Update, list: &mut List) {
    let (update, parallel, canary) = (store::update(written), value(written.max_parallel), value(written.canary));
    let (least, healthy, progress, check) =
        (update.min_healthy_time, update.healthy_deadline, update.progress_deadline, &update.health_check);
    refuse!(
        list,
        !matches!(check.as_str(), "checks" | "task_states" | "manual"),
        "health_check",
        "Invalid health check given: {check:?}"
    );
    refuse!(list, parallel < 0, "max_parallel", "Max parallel can not be less than zero: {parallel} < 0");
    refuse!(list, canary < 0, "canary", "Canary count can not be less than zero: {canary} < 0");
    refuse!(
        list,
        canary == 0 && update.auto_promote,
        "auto_promote",
        "Auto Promote requires a Canary count greater than zero"
    );
    refuse!(list, least < Dur::ZERO, "min_healthy_time", "Minimum healthy time may not be less than zero: {least}");
    refuse!(list, healthy <= Dur::ZERO, "healthy_deadline", "Healthy deadline must be greater than zero: {healthy}");
    refuse!(list, progress < Dur::ZERO, "progress_deadline", "Progress deadline must be zero or greater: {progress}");
    refuse!(
        list,
        least >= healthy,
        "min_healthy_time",
        "Minimum healthy time must be less than healthy deadline: {least} > {healthy}"
    );
    if progress != Dur::ZERO && healthy >= progress {
        let kind = ProblemKind::ProgressDeadlineTooShort { healthy_deadline: healthy };
        let message = format!("Healthy deadline must be less than progress deadline: {healthy} > {progress}");
        list.add_kind(kind, "healthy_deadline", message);
    }
    refuse!(list, update.stagger <= Dur::ZERO, "stagger", "Stagger must be greater than zero: {}", update.stagger);
}

pub(super) fn migrate(migrate: &Migrate, list: &mut List) {
    let (parallel, check) = (value(migrate.max_parallel), text(&migrate.health_check));
    let (least, healthy) = (value(migrate.min_healthy_time), value(migrate.healthy_deadline));
    refuse!(list, parallel < 0, "max_parallel", "MaxParallel must be >= 0 but found {parallel}");
    refuse!(list, check.is_empty() && parallel > 0, "health_check", "Missing HealthCheck");
    refuse!(list, !matches!(check, "" | "checks" | "task_states"), "health_check", "Invalid HealthCheck: {check:?}");
    refuse!(list, least < Dur::ZERO, "min_healthy_time", "MinHealthyTime is {least} and must be >= 0");
    refuse!(list, healthy < Dur::ZERO, "healthy_deadline", "HealthyDeadline is {healthy} and must be >= 0");
    refuse!(list, least > healthy, "min_healthy_time", "MinHealthyTime must be less than HealthyDeadline");
}

pub(super) fn disconnect(disconnect: &Disconnect, setting: Setting, list: &mut List) {
    let (lost_after, stop_after, reconcile) =
        (value(disconnect.lost_after), disconnect.stop_on_client_after, text(&disconnect.reconcile));
    refuse!(list, value(stop_after) < Dur::ZERO, "stop_on_client_after", "stop_after cannot be a negative duration");
    let may_stop = matches!(setting.kind, "service" | "batch");
    refuse!(
        list,
        stop_after.is_some() && !may_stop,
        "stop_on_client_after",
        "stop_after can only be used with service or batch job types"
    );
    refuse!(list, lost_after < Dur::ZERO, "lost_after", "lost_after cannot be a negative duration");
    refuse!(
        list,
        stop_after.is_some() && lost_after != Dur::ZERO,
        "",
        "Disconnect cannot be configured with both lost_after and stop_after"
    );
    let is_known = matches!(reconcile, "" | "best_score" | "longest_running" | "keep_original" | "keep_replacement");
    refuse!(list, !is_known, "reconcile", "reconcile option is invalid: {reconcile}");
}

pub(super) fn scaling(scaling: &Scaling, count: i64, list: &mut List) {
    let (least, most) = (value(scaling.min), value(scaling.max));
    list.each(list.path.clone(), format_args!("Scaling policy invalid: "), |list| {
        refuse!(list, most < 0, "max", "maximum count must be specified and non-negative");
        refuse!(list, most >= 0 && most < least, "max", "maximum count must not be less than minimum count");
        refuse!(list, least < 0, "min", "minimum count must be specified and non-negative");
        refuse!(list, most < count, "max", "task group count must not be greater than maximum count in scaling policy");
        refuse!(list, count < least, "min", "task group count must not be less than minimum count in scaling policy");
    });
}
