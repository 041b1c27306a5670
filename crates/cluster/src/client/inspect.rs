//! What a task was started with.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_driver::{Assumed, Launch};
use sandtable_model::AllocId;
use sandtable_model::alloc::Alloc;
use sandtable_model::job::Opaque;

use super::runner::Runner;
use super::script::GroupScript;
use super::start::Host;
use crate::Cluster;

#[derive(Clone, Debug)]
pub struct TaskSetup {
    /// The variables that its process gets from Nomad.
    pub environment: BTreeMap<String, String>,
    /// Its driver's config after interpolation. What cannot be interpolated stays as it is written.
    pub config: Opaque,
    /// What its start takes for granted of the client.
    pub assumed: BTreeSet<Assumed>,
}

impl TaskSetup {
    pub(super) fn of(environment: sandtable_driver::Environment) -> TaskSetup {
        let Launch { config, assumed, .. } = sandtable_driver::launch(environment);
        TaskSetup { environment: environment.variables(), config, assumed }
    }
}

impl Cluster {
    /// A task whose `restart` or `leader` was changed in place, and that goes on with the old value.
    pub fn task_with_stale_settings(&self, id: AllocId) -> Option<&str> {
        let runner = self.runners.get(id)?;
        let mut tasks = (0..runner.runs.len()).map(|task| (runner.task_as_received(task), runner.task(task)));
        let stale = tasks.find(|(old, new)| old.restart_policy != new.restart_policy || old.leader != new.leader);
        stale.map(|(_, task)| task.name.as_str())
    }

    /// For an allocation that is over, what its templates and secrets had added is no longer known.
    pub fn task_setup(&self, id: AllocId, task: &str) -> Option<TaskSetup> {
        self.with_runner(id, task, |runner, task, host| TaskSetup::of(runner.environment(task, host)))
    }

    /// A service's name, tag or address as its client registers it. A group's service has no task.
    pub(crate) fn interpolated(&self, alloc: &Alloc, task: &str, text: &str) -> String {
        let task = if task.is_empty() { alloc.resources.tasks.first().map_or("", |first| &first.name) } else { task };
        let replace = |runner: &Runner, task, host: Host| runner.environment(task, host).replace(text).into_owned();
        let replaced = if text.contains("${") { self.with_runner(alloc.id, task, replace) } else { None };
        replaced.unwrap_or_else(|| text.to_owned())
    }

    /// Looks at a task in its allocation's runner, or in a new one if the allocation has none.
    pub(super) fn with_runner<T>(
        &self,
        id: AllocId,
        task: &str,
        look: impl FnOnce(&Runner, usize, Host) -> T,
    ) -> Option<T> {
        let host = Host::of(&self.state, &self.fleet, id)?;
        let task = host.alloc.resources.tasks.iter().position(|grant| grant.name == task)?;
        if let Some(runner) = self.runners.get(id) {
            return Some(look(runner, task, host));
        }
        let machine = self.fleet.of_node(host.alloc.node);
        let script = GroupScript::new(host.alloc, &self.fleet[machine].name, &self.workloads);
        let runner = Runner::new(host.alloc, script.into(), machine, host.node.max_kill_timeout, self.now());
        Some(look(&runner, task, host))
    }
}
