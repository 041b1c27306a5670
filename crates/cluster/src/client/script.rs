//! How each task of a group will behave.
//!
//! Each field comes from the `workload` blocks; else from a `mock_driver` config; else from a plain command line;
//! else from the defaults.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_driver::{Launches, Names, service};
use sandtable_model::alloc::Alloc;
use sandtable_model::failure::{Failure, Mistake};
use sandtable_model::job::{Check, Hook, Opaque, Service, Task};
use sandtable_model::task_state::EventKind;
use sandtable_model::{CheckOutcome, Dur, Workload, glob_matches};

use super::command::{self, Command};

/// How long a driver takes to start a task.
pub(super) const START_TIME: Dur = Dur::millis(50);
/// How long batch work and one-shot hooks run when nothing says.
pub(super) const DEFAULT_RUN: Dur = Dur::secs(1);

#[derive(Clone, Debug)]
pub(crate) struct GroupScript {
    /// In the order of the allocation's tasks.
    pub tasks: Vec<TaskScript>,
    pub checks: Vec<CheckScript>,
    /// Why no task of it can be tried.
    pub setup_failure: Option<Arc<Failure>>,
}

#[derive(Clone, Debug)]
pub(crate) struct TaskScript {
    /// The task's position in its group.
    pub position: usize,
    pub names: Arc<Names>,
    pub templates: Arc<super::template::Specs>,
    pub launches: Arc<Launches>,
    /// Why its services are not registered, though it runs.
    pub service_failure: Option<Arc<Failure>>,
    /// The `workload` blocks that select it.
    workloads: Vec<Workload>,
    pub hook: Option<Hook>,
    pub is_sidecar: bool,
    pub is_mock: bool,
    /// A successful exit ends it, rather than counting as a failure.
    pub may_end: bool,
    pub start_time: Dur,
    pub start_error: Option<StartError>,
    /// `None` is for ever.
    pub run_for: Option<Dur>,
    pub exit: Exit,
    /// What its checks come to report, and how long after its start.
    pub checks: Option<CheckOutcome>,
    pub checks_after: Dur,
}

#[derive(Clone, Debug)]
pub(crate) struct StartError {
    pub event: EventKind,
    pub is_recoverable: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Exit {
    pub code: i32,
    pub signal: u8,
    pub message: Option<Arc<String>>,
}

impl Exit {
    pub fn event(&self) -> EventKind {
        EventKind::Terminated { exit_code: self.code, signal: self.signal, message: self.message.clone() }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct CheckScript {
    pub check: Check,
    pub service: String,
    pub is_nomad: bool,
    /// The task whose service it belongs to, if it is not the group's.
    pub owner: Option<usize>,
    /// The tasks that must run for it to pass.
    pub covers: Vec<usize>,
    /// Why it has no address to probe.
    pub fault: Option<Mistake>,
}

impl GroupScript {
    pub fn new(alloc: &Alloc, machine: &str, workloads: &[Workload]) -> GroupScript {
        let group = alloc.group();
        let by_name: BTreeMap<&str, usize> = group.tasks.iter().map(|task| &*task.name).zip(0..).collect();
        let positions = alloc.resources.tasks.iter().map(|own| by_name.get(&*own.name).copied());
        let tasks: Vec<_> =
            positions.map(|position| TaskScript::new(alloc, position.unwrap_or(0), machine, workloads)).collect();
        let mains: Vec<usize> = (0..tasks.len()).filter(|&n| tasks[n].hook.is_none()).collect();
        let of_task = |n: usize| group.tasks[tasks[n].position].services.iter().enumerate().map(move |s| (Some(n), s));
        let services =
            group.services.iter().enumerate().map(|service| (None, service)).chain((0..tasks.len()).flat_map(of_task));
        let checks = services.flat_map(|(owner, (position, service)): (Option<usize>, (usize, &Service))| {
            let task = owner.map(|owner| &group.tasks[tasks[owner].position]);
            let covers = owner.map_or_else(|| mains.clone(), |owner| vec![owner]);
            service.checks.iter().enumerate().map(move |(n, check)| CheckScript {
                fault: service::check_fault(group, task, position, n),
                check: check.clone(),
                service: service.name.clone(),
                is_nomad: service.is_nomad(),
                owner,
                covers: covers.clone(),
            })
        });
        GroupScript {
            checks: checks.collect(),
            tasks,
            setup_failure: service::register_group(group).err().map(Arc::new),
        }
    }
}

impl TaskScript {
    fn new(alloc: &Alloc, position: usize, machine: &str, workloads: &[Workload]) -> TaskScript {
        let task = &alloc.group().tasks[position];
        let may_end = !task.is_sidecar() && (task.hook().is_some() || alloc.job.kind.is_batch())
            || task.hook() == Some(Hook::Poststop);
        let mut script = TaskScript {
            position,
            names: Arc::default(),
            templates: Arc::default(),
            launches: Arc::new(Launches::of(task)),
            service_failure: service::register_task(alloc.group(), task).err().map(Arc::new),
            workloads: workloads.iter().filter(|workload| selects(workload, alloc, task, machine)).cloned().collect(),
            hook: task.hook(),
            is_sidecar: task.is_sidecar(),
            is_mock: task.driver == "mock_driver",
            may_end,
            start_time: START_TIME,
            start_error: None,
            run_for: may_end.then_some(DEFAULT_RUN),
            exit: Exit::default(),
            checks: None,
            checks_after: Dur::ZERO,
        };
        if script.is_mock {
            script.read_mock(&task.config);
        } else {
            match command::read(&task.config) {
                Command::Ends { after, exit_code } => (script.run_for, script.exit.code) = (Some(after), exit_code),
                Command::Forever => script.run_for = None,
                Command::Unknown { after } => script.run_for = script.run_for.map(|default| after + default),
            }
        }
        script.read_workloads();
        script
    }

    /// As it behaves with this config, which is its own after interpolation.
    pub fn with_mock_config(&self, config: &Opaque) -> TaskScript {
        let mut script = self.clone();
        script.read_mock(config);
        script.read_workloads();
        script
    }

    fn read_workloads(&mut self) {
        for workload in self.workloads.clone() {
            self.read_workload(&workload);
        }
    }

    fn read_mock(&mut self, config: &Opaque) {
        let text =
            |key: &str| config[key].as_str().filter(|text| !text.is_empty()).map(|text| Arc::new(text.to_owned()));
        let number = |key: &str| config[key].as_i64().or_else(|| config[key].as_str()?.parse().ok()).unwrap_or(0);
        let mut fault = None;
        let mut duration = |key: &str| {
            let written =
                config[key].as_str().map(str::to_owned).or_else(|| Some(config[key].as_number()?.to_string()));
            let parsed = written.filter(|text| !text.is_empty()).map_or(Ok(Dur::ZERO), |text| text.parse::<Dur>());
            parsed
                .map_err(|error| fault = Some(Arc::new(format!("{key} not a valid duration: {error}"))))
                .unwrap_or_default()
        };
        self.run_for = Some(duration("run_for").max(Dur::millis(1)));
        self.start_time = START_TIME + duration("start_block_for").max(Dur::ZERO);
        self.exit = Exit {
            code: number("exit_code") as i32,
            signal: number("exit_signal") as u8,
            message: text("exit_err_msg"),
        };
        let is_recoverable = fault.is_none()
            && (config["start_error_recoverable"] == true || config["start_error_recoverable"] == "true");
        self.start_error = fault.or(text("start_error")).map(|text| StartError {
            event: EventKind::DriverFailure(Arc::new(text.to_string().into())),
            is_recoverable,
        });
    }

    fn read_workload(&mut self, workload: &Workload) {
        self.start_time = workload.start_delay.map_or(self.start_time, |delay| START_TIME + delay);
        self.run_for = workload.run_for.or(self.run_for);
        if let Some(code) = workload.exit_code {
            self.exit = Exit { code, ..Exit::default() };
            // An exit code would mean nothing to a task that never ends.
            if code != 0 {
                self.run_for.get_or_insert(DEFAULT_RUN);
            }
        }
        self.checks = workload.checks.or(self.checks).or(workload.checks_after.map(|_| CheckOutcome::Passing));
        self.checks_after = workload.checks_after.unwrap_or(self.checks_after);
    }
}

fn selects(workload: &Workload, alloc: &Alloc, task: &Task, machine: &str) -> bool {
    let (job, group) = (&alloc.job, &alloc.group().name);
    let block = machine
        .rsplit_once('-')
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(machine, |(block, _)| block);
    let image = task.config["image"].as_str().unwrap_or_default();
    (workload.names(&job.id, group, &task.name)
        || !job.parent_id.is_empty() && workload.names(&job.parent_id, group, &task.name))
        && workload.job_version.is_none_or(|version| version == job.version)
        && workload.image.as_ref().is_none_or(|pattern| glob_matches(pattern, image))
        && workload.machine.as_ref().is_none_or(|pattern| glob_matches(pattern, machine) || pattern == block)
}
