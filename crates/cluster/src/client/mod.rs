//! The clients: they hear of allocations, run them and report back, each with a short delay.

mod checks;
mod command;
mod doom;
mod health;
mod inspect;
mod operate;
mod report;
mod resume;
mod runner;
mod script;
mod start;
mod task;
mod template;

use std::sync::Arc;

use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::failure::{Cause, Failure, Mistake, Part};
use sandtable_model::job::Job;
use sandtable_model::{AllocId, Dur, Quirk, SimTime};

pub use self::inspect::TaskSetup;
pub use self::operate::{CheckStatus, RestartScope};
pub(crate) use self::runner::Runner;
use self::runner::{Env, Presence, Stage};
use self::script::GroupScript;
use self::start::Host;
use self::task::Step;
pub use self::template::{Block, PathFault, Read, Rendered, RenderedFile, StoredValues, Trouble, unparsable_template};
use crate::Cluster;
use crate::machines::MachineId;
use crate::timers::Timer;

/// From a plan being stored to its client acting on it.
const SYNC_LATENCY: Dur = Dur::millis(100);

/// The drivers that are recorded to refuse the network mode `none`.
const NEED_A_NETWORK: [&str; 3] = ["docker", "mock_driver", "raw_exec"];

/// The script last worked out, since the allocations of a group arrive together.
#[derive(Clone)]
pub(crate) struct LastScript {
    job: Arc<Job>,
    group_position: u32,
    script: Arc<GroupScript>,
}

impl Cluster {
    /// Changes an allocation on the servers, and lets its client know.
    pub(crate) fn change_alloc(&mut self, id: AllocId, change: impl FnOnce(&mut Alloc)) {
        self.state.update_alloc(id, change);
        self.notify_client(id);
    }

    pub(crate) fn notify_client(&mut self, id: AllocId) {
        self.after(SYNC_LATENCY, Timer::Sync(id));
    }

    /// Lets those that wait for this allocation look again.
    pub(crate) fn release_successors(&mut self, id: AllocId) {
        let alloc = &self.state.allocs()[id];
        for successor in [alloc.next, alloc.disruptions().preempted_by].into_iter().flatten() {
            if self.runners.get(successor).is_some_and(|runner| runner.stage == Stage::Queued) {
                self.notify_client(successor);
            }
        }
    }

    /// The client reads the allocation from the servers, if it can reach them.
    pub(crate) fn sync(&mut self, id: AllocId) {
        self.follow_services(id);
        let Some(alloc) = self.state.allocs().get(id) else { return };
        let machine = self.fleet.of_node(alloc.node);
        if !self.fleet[machine].is_in_touch {
            return;
        }
        let known = self.runners.get(id).map(|runner| runner.job.job_modify_index);
        if known.is_none() && alloc.is_finished() {
            return;
        }
        let script = (known != Some(alloc.job.job_modify_index)).then(|| self.script_for(id, machine));
        let alloc = &self.state.allocs()[id];
        if let (None, Some(script)) = (known, &script) {
            let max_kill_timeout = self.state.node(alloc.node).node.max_kill_timeout;
            self.runners.insert(id, Runner::new(alloc, script.clone(), machine, max_kill_timeout, self.now()));
        }
        let is_out_of_the_way = |other: &AllocId| {
            self.state
                .allocs()
                .get(*other)
                .is_none_or(|other| other.is_finished() || other.client == ClientStatus::Unknown)
        };
        let is_next = alloc.previous.iter().chain(&alloc.disruptions().preempted).all(is_out_of_the_way);
        let is_queued = self.runners[id].stage == Stage::Queued;
        let may_begin = alloc.is_stopped() || is_queued && is_next && self.claim_csi_volumes(id);
        let alloc = &self.state.allocs()[id];
        let (now, release) = (self.now(), self.state.release);
        let Some(host) = Host::of(&self.state, &self.fleet, id) else { return };
        let mut env = Env {
            now,
            release,
            rng: &mut self.rng,
            met: &mut self.met,
            job: alloc.job_id,
            host,
            stores: &mut self.stores,
        };
        let runner = &mut self.runners[id];
        runner.hear(alloc, script, &mut env);
        if runner.stage == Stage::Queued && may_begin {
            runner.begin(&mut env);
        }
        self.drive(id, |_, _| {});
        self.catch_up_with_stores(id);
    }

    fn script_for(&mut self, id: AllocId, machine: MachineId) -> Arc<GroupScript> {
        let alloc = &self.state.allocs()[id];
        let (group, node) = (alloc.group(), &self.state.node(alloc.node).node);
        let lacks_cni = group.networks.first().is_some_and(|network| network.mode == "bridge")
            && node.attributes.get("plugins.cni.version.bridge").is_none()
            && !self.state.release.has(Quirk::NoCniAttributes);
        let has_no_network = group.networks.first().is_some_and(|network| network.mode == "none");
        let unfit = group.tasks.iter().find(|task| has_no_network && NEED_A_NETWORK.contains(&task.driver.as_str()));
        let is_usual = !lacks_cni
            && self.workloads.iter().all(|workload| workload.machine.is_none())
            && alloc.resources.tasks.iter().map(|task| &task.name).eq(group.tasks.iter().map(|task| &task.name));
        let is_same =
            |last: &&LastScript| Arc::ptr_eq(&last.job, &alloc.job) && last.group_position == alloc.group_position;
        if let Some(last) = self.last_script.as_ref().filter(is_same)
            && is_usual
        {
            return last.script.clone();
        }
        let mut script = GroupScript::new(alloc, &self.fleet[machine].name, &self.workloads);
        if lacks_cni {
            self.met.entry(Quirk::BridgeWithoutCni).or_insert(Some(alloc.job_id));
            let text = "failed to setup alloc: pre-run hook \"network\" failed: failed to find plugin \"bridge\" in path [/opt/cni/bin]";
            let mistake = Mistake { message: text.to_owned(), part: Part::Network, cause: Cause::NotOnMachine };
            script.setup_failure = Some(Arc::new(Failure::of("", mistake)));
        }
        if let Some(task) = unfit {
            let message = format!(
                "failed to configure network manager: task {} does not support \"none\" networking mode",
                task.name
            );
            let mistake = Mistake { message, part: Part::Network, cause: Cause::BadValue { meant: None } };
            script.setup_failure = Some(Arc::new(Failure::of("", mistake)));
        }
        let script = Arc::new(script);
        if is_usual {
            self.last_script = Some(LastScript {
                job: alloc.job.clone(),
                group_position: alloc.group_position,
                script: script.clone(),
            });
        }
        script
    }

    pub(crate) fn wake(&mut self, id: AllocId) {
        if self.runners.get(id).is_some_and(|runner| runner.wake_at == self.now()) {
            self.drive(id, |runner, _| runner.wake_at = SimTime::NEVER);
        }
    }

    /// Does `act` to a runner, then all that is due in it, and sets its timers.
    fn drive(&mut self, id: AllocId, act: impl FnOnce(&mut Runner, &mut Env)) {
        let (now, release) = (self.now(), self.state.release);
        let Some(runner) = self.runners.get_mut(id) else { return };
        let Some(host) = Host::of(&self.state, &self.fleet, id) else { return };
        let mut env = Env {
            now,
            release,
            rng: &mut self.rng,
            met: &mut self.met,
            job: runner.job_id,
            host,
            stores: &mut self.stores,
        };
        act(runner, &mut env);
        if !self.fleet[runner.machine].is_on {
            return self.count_presence(id, Presence::default());
        }
        let due = runner.advance(&mut env);
        if due < runner.wake_at {
            runner.wake_at = due;
            self.timers.set(due, Timer::Wake(id));
        }
        runner.plan_report(id, &self.state, &mut self.timers);
        let presence = runner.presence(now);
        self.count_presence(id, presence);
    }

    fn count_presence(&mut self, id: AllocId, presence: Presence) {
        let runner = &mut self.runners[id];
        let before = std::mem::replace(&mut runner.counted, presence);
        self.busy_runners = self.busy_runners + u64::from(presence.is_busy) - u64::from(before.is_busy);
        self.doomed_runners = self.doomed_runners + u64::from(presence.is_doomed) - u64::from(before.is_doomed);
        let change = |now: bool, before: bool| i32::from(now) - i32::from(before);
        let (running, serving) =
            (change(presence.is_running, before.is_running), change(presence.is_serving, before.is_serving));
        if running != 0 || serving != 0 {
            self.availability.add(runner.job_id, runner.slot, self.state.now(), running, serving);
        }
    }

    /// For an allocation that is over, or that the servers have forgotten.
    pub(crate) fn drop_runner(&mut self, id: AllocId) {
        if self.runners.get(id).is_some() {
            self.count_presence(id, Presence::default());
            self.runners.remove(id);
        }
    }

    /// Freezes an allocation on a machine that has lost power.
    pub(crate) fn cut_power(&mut self, id: AllocId) {
        self.drive(id, |runner, _| {
            // `mock_driver` pretends that its tasks have survived. Others start again at boot.
            for task in 0..runner.runs.len() {
                if !runner.script.tasks[task].is_mock
                    && matches!(runner.runs[task].step, Step::Preparing(_) | Step::Starting | Step::Running)
                {
                    runner.enter(task, Step::Waiting, SimTime::NEVER);
                }
            }
        });
    }

    /// Starts or ends the count toward `stop_on_client_after`.
    pub(crate) fn set_silent(&mut self, id: AllocId, is_silent: bool) {
        self.drive(id, |runner, env| {
            if let Some(after) =
                runner.group().disconnect.as_ref().and_then(|disconnect| disconnect.stop_on_client_after)
            {
                runner.stops_at = if is_silent { env.now + after } else { SimTime::NEVER };
            }
        });
    }
}
