//! An allocation on its client: the start order of its tasks, and their shutdown.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::alloc::{Alloc, ClientStatus, Health};
use sandtable_model::job::{Group, Hook, Job, Task};
use sandtable_model::task_state::{EventKind, RestartReason, TaskEvent, TaskPhase, TaskState};
use sandtable_model::{CheckOutcome, DeploymentId, Dur, JobId, Quirk, Release, Rng, SimTime};

use super::health::Watch;
use super::script::{GroupScript, TaskScript};
use super::start::{Host, StartHook};
use super::task::{Step, TaskRun};
use crate::machines::MachineId;

/// What a runner may use of the world.
pub(crate) struct Env<'a> {
    pub now: SimTime,
    pub release: Release,
    pub rng: &'a mut Rng,
    pub met: &'a mut BTreeMap<Quirk, Option<JobId>>,
    pub job: JobId,
    pub host: Host<'a>,
    pub stores: &'a mut crate::stores::Stores,
}

impl Env<'_> {
    /// Whether a row of the version table applies. Ask only where its two behaviours differ.
    pub fn meets(&mut self, quirk: Quirk) -> bool {
        self.met.entry(quirk).or_insert(Some(self.job));
        self.release.has(quirk)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    /// For the allocation that it replaces, and for those that it evicts.
    Queued,
    Running,
    /// The group's `shutdown_delay` runs until then.
    Deregistering(SimTime),
    Killing,
    /// Only poststop tasks may still run.
    Ending,
}

#[derive(Clone, Debug)]
pub(crate) struct Runner {
    pub job_id: JobId,
    pub slot: u32,
    pub machine: MachineId,
    /// The job as the client last heard of it.
    pub(super) job: Arc<Job>,
    group_position: u32,
    pub(super) script: Arc<GroupScript>,
    /// The job, the group's position and the script that the allocation came with.
    received: (Arc<Job>, u32, Arc<GroupScript>),
    pub(super) received_at: SimTime,
    pub(super) deployment: Option<DeploymentId>,
    pub(super) stage: Stage,
    pub(super) tasks: Arc<[TaskState]>,
    pub(super) runs: Box<[TaskRun]>,
    pub(super) watch: Option<Watch>,
    pub(super) unreported_health: Option<Box<Health>>,
    /// When the group's services were last registered.
    pub(super) services_since: SimTime,
    pub(super) max_kill_timeout: Dur,
    /// When the client will stop it unasked.
    pub(super) stops_at: SimTime,
    /// It reports nothing before this.
    pub(super) silent_until: SimTime,
    pub(super) wake_at: SimTime,
    pub(super) report_at: SimTime,
    pub(super) reported: ClientStatus,
    pub(super) is_stopped: bool,
    pub(super) skips_delays: bool,
    /// It replaces a failed allocation, under a policy that would do so without end.
    pub(super) is_endless_retry: bool,
    /// The servers have yet to hear of something.
    pub(super) is_dirty: bool,
    /// What it last added to the cluster's counts.
    pub(super) counted: Presence,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Presence {
    pub is_running: bool,
    pub is_serving: bool,
    pub is_busy: bool,
    pub is_doomed: bool,
}

impl Runner {
    pub fn new(
        alloc: &Alloc,
        script: Arc<GroupScript>,
        machine: MachineId,
        max_kill_timeout: Dur,
        now: SimTime,
    ) -> Runner {
        let received = |_| {
            let mut events = Vec::with_capacity(3);
            events.push(TaskEvent { at: now, kind: EventKind::Received });
            TaskState { events, ..TaskState::default() }
        };
        Runner {
            received_at: now,
            job_id: alloc.job_id,
            slot: alloc.slot,
            machine,
            job: alloc.job.clone(),
            group_position: alloc.group_position,
            received: (alloc.job.clone(), alloc.group_position, script.clone()),
            deployment: alloc.deployment,
            stage: Stage::Queued,
            tasks: script.tasks.iter().map(received).collect(),
            runs: vec![TaskRun::new(now); script.tasks.len()].into(),
            script,
            watch: None,
            unreported_health: None,
            services_since: now,
            max_kill_timeout,
            stops_at: SimTime::NEVER,
            silent_until: SimTime(0),
            wake_at: SimTime::NEVER,
            report_at: SimTime::NEVER,
            reported: ClientStatus::Pending,
            is_stopped: false,
            skips_delays: false,
            is_endless_retry: !alloc.disruptions().reschedules.is_empty()
                && alloc.reschedule_policy().is_some_and(|policy| policy.unlimited),
            is_dirty: false,
            counted: Presence::default(),
        }
    }

    pub(super) fn group(&self) -> &Group {
        &self.job.task_groups[self.group_position as usize]
    }

    pub(super) fn task(&self, task: usize) -> &Task {
        &self.group().tasks[self.script.tasks[task].position]
    }

    /// An in-place update does not reach a task's `restart` or `leader`.
    pub(super) fn task_as_received(&self, task: usize) -> &Task {
        let (job, position, script) = &self.received;
        &job.task_groups[*position as usize].tasks[script.tasks[task].position]
    }

    /// The tasks that are not dead, poststop tasks aside.
    fn live(&self) -> impl Iterator<Item = (usize, &TaskScript)> + Clone {
        let tasks = self.script.tasks.iter().enumerate();
        tasks.filter(|&(task, script)| script.hook != Some(Hook::Poststop) && self.runs[task].step != Step::Dead)
    }

    pub(super) fn status(&self) -> ClientStatus {
        let has = |phase| self.tasks.iter().any(|task| task.phase == phase);
        if self.tasks.iter().any(|task| task.failed) {
            ClientStatus::Failed
        } else if has(TaskPhase::Running) {
            ClientStatus::Running
        } else if has(TaskPhase::Pending) {
            ClientStatus::Pending
        } else {
            ClientStatus::Complete
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.runs.iter().all(|run| run.step == Step::Dead)
    }

    /// While a client shuts a group down of its own accord, it neither judges nor reports.
    pub(super) fn is_absorbed(&self) -> bool {
        !self.is_stopped && matches!(self.stage, Stage::Deregistering(_) | Stage::Killing)
    }

    /// Takes in what the servers have changed.
    pub(super) fn hear(&mut self, alloc: &Alloc, script: Option<Arc<GroupScript>>, env: &mut Env) {
        if let Some(script) = script {
            (self.job, self.group_position, self.script) = (alloc.job.clone(), alloc.group_position, script);
        }
        let has_joined = std::mem::replace(&mut self.deployment, alloc.deployment) != alloc.deployment;
        if has_joined {
            self.unreported_health = None;
        }
        if alloc.health.is_some() {
            self.watch = None;
        } else if self.watch.is_some() || has_joined && alloc.deployment.is_some() && self.stage != Stage::Queued {
            self.begin_watch(env);
        }
        self.skips_delays = alloc.marks.no_shutdown_delay;
        self.is_stopped = alloc.is_stopped();
    }

    /// Ends the wait for predecessors.
    pub(super) fn begin(&mut self, env: &mut Env) {
        (self.stage, self.services_since, self.is_dirty) = (Stage::Running, env.now, true);
        self.stops_at =
            self.stops_at.min(self.group().max_run_duration.map_or(SimTime::NEVER, |limit| env.now + limit));
        self.begin_watch(env);
        if !self.is_stopped {
            self.set_up_group(env.now);
        }
    }

    /// Does all that is due by now. Returns when something is next due.
    pub(super) fn advance(&mut self, env: &mut Env) -> SimTime {
        if self.stage == Stage::Queued {
            return SimTime::NEVER;
        }
        let mut restart_due;
        loop {
            self.direct(env);
            if let Some(task) = self.runs.iter().position(|run| run.until <= env.now) {
                self.finish_steps(task, env);
                continue;
            }
            if self.follow_change(env) {
                continue;
            }
            restart_due = self.restart_for_checks(env);
            if restart_due > env.now {
                break;
            }
        }
        let verdict_due = if self.is_absorbed() { SimTime::NEVER } else { self.judge(env) };
        let stage_due = match self.stage {
            Stage::Running => self.stops_at,
            Stage::Deregistering(until) => until,
            _ => SimTime::NEVER,
        };
        let turns = self.script.checks.iter().flat_map(|check| {
            let course = self.course(check);
            [course.from, course.until, self.observed(check).until]
        });
        let steps = self.runs.iter().map(|run| run.until).chain(turns.filter(|&turn| turn > env.now));
        steps.fold(restart_due.min(verdict_due).min(stage_due).min(self.next_change()), SimTime::min)
    }

    /// Ends the step of `first`, and those of the tasks after it for as long as `direct` would have nothing to do in
    /// between. That is so while a task of the same standing has yet to end the same step.
    fn finish_steps(&mut self, first: usize, env: &mut Env) {
        let standing = |runner: &Runner, task: usize| {
            let script = &runner.script.tasks[task];
            (runner.runs[task].step, script.hook, script.is_sidecar, runner.task_as_received(task).leader)
        };
        let (alike, mut task) = (standing(self, first), first);
        loop {
            self.finish_step(task, env);
            let next = (task..self.runs.len()).find(|&next| self.runs[next].until <= env.now);
            match next.filter(|&next| standing(self, next) == alike && !self.tasks[task].failed) {
                Some(next) => task = next,
                None => return,
            }
        }
    }

    /// Moves through the stages, and starts or kills the tasks whose turn it is.
    fn direct(&mut self, env: &Env) {
        let now = env.now;
        if self.stage == Stage::Running {
            self.shut_down_if_due(now);
        }
        if matches!(self.stage, Stage::Deregistering(until) if until <= now) {
            self.stage = Stage::Killing;
        }
        while self.stage == Stage::Killing {
            // The leader goes first, and the sidecars last.
            let rank = |(task, script): (usize, &TaskScript)| (!self.task_as_received(task).leader, script.is_sidecar);
            let first = self.live().map(rank).min();
            let wave: Vec<usize> =
                self.live().filter(|&task| Some(rank(task)) == first).map(|(task, _)| task).collect();
            if wave.iter().any(|&task| self.runs[task].step == Step::Dying) {
                break;
            }
            self.stage = if wave.is_empty() { Stage::Ending } else { Stage::Killing };
            for task in wave {
                self.kill(task, env);
            }
        }
        // Starting one task changes the turn of no other.
        if self.runs.iter().any(|run| run.step == Step::Waiting) {
            let hooks = [None, Some(Hook::Prestart), Some(Hook::Poststart), Some(Hook::Poststop)];
            let turns = hooks.map(|hook| (hook, self.may_start(hook)));
            for task in 0..self.runs.len() {
                if self.runs[task].step == Step::Waiting && turns.contains(&(self.script.tasks[task].hook, true)) {
                    // As a step of its own, so that a failure is seen by the next round.
                    self.enter(task, Step::Preparing(StartHook::FIRST), now);
                }
            }
        }
    }

    fn shut_down_if_due(&mut self, now: SimTime) {
        let mut dead = (0..self.runs.len()).filter(|&task| self.runs[task].step == Step::Dead);
        let notice = if self.is_stopped || self.stops_at <= now {
            None
        } else if let Some(failed) = dead.clone().find(|&task| self.tasks[task].failed) {
            Some(EventKind::SiblingFailed(self.task(failed).name.clone().into()))
        } else if dead.any(|task| self.task_as_received(task).leader) {
            Some(EventKind::LeaderDead)
        } else if self.live().all(|(_, script)| script.is_sidecar) {
            Some(EventKind::MainTasksDead)
        } else {
            return;
        };
        let live: Vec<usize> = self.live().map(|(task, _)| task).collect();
        let delay = if self.skips_delays || live.is_empty() { None } else { self.group().shutdown_delay };
        self.stage = Stage::Deregistering(now + delay.unwrap_or_default());
        if let Some(notice) = notice {
            for task in live {
                self.record(task, notice.clone(), now);
            }
        }
    }

    /// The prestart task that the main tasks wait for.
    pub(super) fn blocker(&self) -> Option<usize> {
        let is_ready = |task: usize, script: &TaskScript| script.is_sidecar && self.runs[task].step == Step::Running;
        self.live()
            .find(|&(task, script)| script.hook == Some(Hook::Prestart) && !is_ready(task, script))
            .map(|(task, _)| task)
    }

    fn may_start(&self, hook: Option<Hook>) -> bool {
        let is_pending_main = |(task, script): (usize, &TaskScript)| {
            script.hook.is_none() && self.tasks[task].phase == TaskPhase::Pending
        };
        match (self.stage, hook) {
            (Stage::Running, Some(Hook::Prestart)) | (Stage::Ending, Some(Hook::Poststop)) => true,
            (Stage::Running, None) => self.blocker().is_none(),
            (Stage::Running, Some(Hook::Poststart)) => self.blocker().is_none() && !self.live().any(is_pending_main),
            _ => false,
        }
    }

    /// Fires the earliest `check_restart` if it is due. Returns when it is or was due.
    fn restart_for_checks(&mut self, env: &mut Env) -> SimTime {
        if self.stage != Stage::Running || self.script.checks.is_empty() {
            return SimTime::NEVER;
        }
        let script = self.script.clone();
        let is_target = |owner: Option<usize>, task: usize| {
            self.runs[task].step == Step::Running && owner.is_none_or(|own| own == task)
        };
        let armed = script.checks.iter().filter(|check| (0..self.runs.len()).any(|task| is_target(check.owner, task)));
        let Some((due, check)) = armed.map(|check| (self.restart_due(check, env), check)).min_by_key(|(due, _)| *due)
        else {
            return SimTime::NEVER;
        };
        if due <= env.now {
            let reason = Arc::new(RestartReason::UnhealthyCheck(check.check.name.clone()));
            // A limit that ran out while nothing was running restarts nothing.
            let has_run_since = |task: &usize| self.tasks[*task].started_at.is_some_and(|started_at| started_at <= due);
            let targets: Vec<usize> =
                (0..self.runs.len()).filter(|&task| is_target(check.owner, task)).filter(has_run_since).collect();
            self.services_since = env.now;
            for task in targets {
                self.restart(task, &reason, true, env);
            }
        }
        due
    }

    pub(super) fn presence(&self, now: SimTime) -> Presence {
        let mut mains = self.script.tasks.iter().zip(&self.runs).filter(|(script, _)| script.hook.is_none());
        let is_running = mains.all(|(_, run)| run.step == Step::Running);
        let passes = |check| matches!(self.course(check).at(now), CheckOutcome::Passing | CheckOutcome::Warning);
        let is_in_motion = |(script, run): (&TaskScript, &TaskRun)| {
            run.until != SimTime::NEVER
                && (script.may_end || matches!(run.step, Step::Preparing(_) | Step::Starting | Step::Dying))
        };
        Presence {
            is_running,
            is_serving: is_running && self.stage == Stage::Running && self.script.checks.iter().all(passes),
            is_busy: self.awaits_verdict()
                || self.next_change() != SimTime::NEVER
                || matches!(self.stage, Stage::Deregistering(_))
                || self.script.tasks.iter().zip(&self.runs).any(is_in_motion),
            is_doomed: self.is_doomed(now),
        }
    }
}
