//! One group of one job version, with the way back to the lines that define it.

use std::sync::Arc;

use sandtable_model::alloc::Alloc;
use sandtable_model::deployment::Deployment;
use sandtable_model::job::{Constraint, Group, Job, Service, Task};
use sandtable_model::written::Path;
use sandtable_model::{JobId, State};
use sandtable_scenario::{Origin, Place, Run};
use sandtable_scheduler::{Check, ConstraintAt, Level};

use crate::edit::{Change, Edit};

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub run: &'a Run,
    pub id: JobId,
    pub job: &'a Job,
    pub group: &'a Group,
}

/// `JOB`, after `NAMESPACE:` outside the default namespace.
pub fn job_name(job: &Job) -> String {
    if job.namespace == "default" { job.id.clone() } else { format!("{}:{}", job.namespace, job.id) }
}

pub fn group_name(job: &Job, group: &str) -> String {
    format!("{}.{group}", job_name(job))
}

/// As `group_name`, with `*` for the part of a launched or dispatched job's id that differs from run to run.
pub fn family_name(job: &Job, group: &str) -> String {
    if job.parent_id.is_empty() {
        return group_name(job, group);
    }
    let root = job.parent_id.split("/dispatch-").next().unwrap_or_default();
    let kind = if job.dispatched { "dispatch" } else { "periodic" };
    group_name(&Job { id: format!("{root}/{kind}-*"), namespace: job.namespace.clone(), ..Job::default() }, group)
}

impl<'a> Site<'a> {
    /// Every group as its file has it: not those of launched or dispatched jobs, nor of stopped ones.
    pub fn written(run: &'a Run) -> impl Iterator<Item = Site<'a>> {
        Site::all(run).filter(|site| site.job.parent_id.is_empty() && !site.job.stop)
    }

    /// The allocation's group as it is now or, if the group or its job is gone, as it was.
    pub fn of_alloc(run: &'a Run, alloc: &'a Alloc) -> Site<'a> {
        let as_it_was = Site { run, id: alloc.job_id, job: &alloc.job, group: alloc.group() };
        Site::of(run, alloc.job_id, &alloc.group().name).unwrap_or(as_it_was)
    }

    /// Every group of every job, at its newest version.
    pub fn all(run: &'a Run) -> impl Iterator<Item = Site<'a>> {
        let jobs = run.cluster.state().jobs();
        jobs.flat_map(move |(entry, job)| {
            job.task_groups.iter().map(move |group| Site { run, id: entry.id, job, group })
        })
    }

    pub fn of(run: &'a Run, id: JobId, group: &str) -> Option<Site<'a>> {
        let state = run.cluster.state();
        let job = state.job(id)?;
        Some(Site { run, id, job, group: state.job_entry(id).group_in(job, group)? })
    }

    /// By its full name or, where that is unambiguous, without its namespace or by its job's name alone.
    pub fn named(run: &'a Run, name: &str) -> Result<Site<'a>, String> {
        if let Some(site) = Site::all(run).find(|site| site.name() == name) {
            return Ok(site);
        }
        let is_short_for = |site: &Site| name == site.job.id || name == format!("{}.{}", site.job.id, site.group.name);
        if let [site] = Site::all(run).filter(is_short_for).collect::<Vec<_>>()[..] {
            return Ok(site);
        }
        Err(match sandtable_scenario::words::list(Site::all(run).map(|site| site.name()), 8).as_str() {
            "" => format!("there is no group named {name}: the scenario runs no job"),
            names => format!("there is no group named {name}; the groups are {names}"),
        })
    }

    pub fn state(&self) -> &'a State {
        self.run.cluster.state()
    }

    pub fn name(&self) -> String {
        group_name(self.job, &self.group.name)
    }

    pub fn slot(&self) -> u32 {
        self.state().job_entry(self.id).slot(&self.group.name).unwrap_or(0)
    }

    /// Whether an allocation is an allocation of this group, of any version.
    pub fn owns(&self, alloc: &Alloc) -> bool {
        alloc.job_id == self.id && alloc.group().name == self.group.name
    }

    /// Those of the group and of its tasks.
    pub fn services(&self) -> impl Iterator<Item = (Path, &'a Service)> {
        let of_tasks = self.group.tasks.iter().map(|task| (self.task_path(&task.name), &task.services));
        [(self.path(), &self.group.services)].into_iter().chain(of_tasks).flat_map(|(owner, services)| {
            services.iter().enumerate().map(move |(index, service)| (owner.nth("service", index), service))
        })
    }

    /// The flag that a command about this job needs, with a space after it.
    pub fn namespace_flag(&self) -> String {
        match self.job.namespace.as_str() {
            "default" => String::new(),
            namespace => format!("-namespace={} ", sandtable_scenario::steps::quote(namespace)),
        }
    }

    /// A `nomad` command about this job, such as `job eval`.
    pub fn command(&self, words: &str) -> String {
        format!("nomad {words} {}{}", self.namespace_flag(), sandtable_scenario::steps::quote(&self.job.id))
    }

    /// The newest stable version before that of a deployment.
    pub fn stable_before(&self, deployment: &Deployment) -> Option<u64> {
        let mut versions = self.state().job_entry(self.id).versions.iter();
        versions.find(|job| job.stable && job.version < deployment.job_version).map(|job| job.version)
    }

    pub fn origin(&self) -> Option<&'a Arc<Origin>> {
        self.run.origin(self.id, self.job)
    }

    pub fn path(&self) -> Path {
        Path::job().labelled("group", &self.group.name)
    }

    pub fn task_path(&self, task: &str) -> Path {
        self.path().labelled("task", task)
    }

    /// Where `path` is written or, if it is not, the block that would hold it.
    pub fn place(&self, path: &Path) -> Option<Place> {
        let map = &self.origin()?.source_map;
        Some(Place::new(map.file(), map.find(path).location))
    }

    pub fn is_written(&self, path: &Path) -> bool {
        self.origin().is_some_and(|origin| origin.source_map.find(path).is_exact)
    }

    pub fn edit(&self, path: Path, change: Change) -> Option<Edit> {
        Some(Edit::Job { origin: self.origin()?.clone(), path, change })
    }

    /// A setting of `update`: the job's, if that is where the group gets it from.
    pub fn update_path(&self, setting: &'static str) -> Path {
        let (own, shared) = (self.path().child("update"), Path::job().child("update"));
        let is_shared = self.is_written(&shared.child(setting)) || self.is_written(&shared) && !self.is_written(&own);
        if is_shared && !self.is_written(&own.child(setting)) { shared.child(setting) } else { own.child(setting) }
    }

    /// The constraint's block or, for one that Nomad adds, the block that calls for it.
    pub fn constraint_path(&self, at: &ConstraintAt, constraint: &Constraint) -> Path {
        match (&constraint.implied_by.0, &at.level) {
            (Some(implication), _) => implication.path.clone(),
            (None, Level::Job) => Path::job().nth("constraint", at.position),
            (None, Level::Group) => self.path().nth("constraint", at.position),
            (None, Level::Task(task)) => self.task_path(task).nth("constraint", at.position),
        }
    }

    pub fn port_path(&self, label: &str) -> Path {
        let has_port = |task: &&Task| {
            let mut networks = task.resources.networks.iter();
            networks.any(|it| it.reserved_ports.iter().chain(&it.dynamic_ports).any(|port| port.label == label))
        };
        let owner = self.group.tasks.iter().find(has_port).map(|task| self.task_path(&task.name).child("resources"));
        owner.unwrap_or_else(|| self.path()).nth("network", 0).labelled("port", label)
    }

    /// The task that asks for the most of something.
    pub fn largest(&self, amount: fn(&Task) -> i64) -> Option<&'a Task> {
        self.group.tasks.iter().rev().max_by_key(|task| amount(task))
    }

    pub fn resource_path(&self, setting: &'static str, amount: fn(&Task) -> i64) -> Path {
        let task = self.largest(amount).map_or_else(|| self.path(), |task| self.task_path(&task.name));
        task.child("resources").child(setting)
    }

    /// The part of the job that a check is about.
    pub fn check_path(&self, check: &Check) -> Path {
        let first_task = |has: fn(&Task) -> bool| {
            self.group
                .tasks
                .iter()
                .find(|task| has(task))
                .map_or_else(|| self.path(), |task| self.task_path(&task.name))
        };
        match check {
            Check::Ready | Check::AllocLimit => self.path(),
            Check::Pool => Path::job().child("node_pool"),
            Check::Datacenter => Path::job().child("datacenters"),
            Check::Constraint(at, constraint) => self.constraint_path(at, constraint),
            Check::Drivers => first_task(|_| true).child("driver"),
            Check::Devices => first_task(|task| !task.resources.devices.is_empty()).child("resources"),
            Check::Network | Check::Ports => self.path().nth("network", 0),
            Check::Secrets => first_task(|task| !task.secrets.is_empty()),
            Check::Volume(label) => self.path().labelled("volume", label),
            Check::Cores => self.resource_path("cores", |task| task.resources.cores),
            Check::Cpu => self.resource_path("cpu", |task| task.resources.cpu),
            Check::Memory => self.resource_path("memory", |task| task.resources.memory_mb),
            Check::Disk => self.path().child("ephemeral_disk").child("size"),
        }
    }
}
