//! A job as written to a job as stored: what Nomad's servers do when one is registered. Defaults are filled in,
//! sidecars and constraints are added, and the result is validated in Nomad's words.
//!
//! This crate knows no file format and no node. What it needs to know of the cluster is passed in.

mod connect;
mod cron;
mod defaults;
mod implied;
mod problems;
mod store;
mod validate;
mod warnings;

use sandtable_model::job::Job;
use sandtable_model::spec::Namespace;
use sandtable_model::{Release, ServerConfig, written};

pub use cron::next_launch;
pub use problems::{Problem, ProblemKind, Rejection, Warnings};

pub struct Context<'a> {
    pub release: Release,
    pub server: &'a ServerConfig,
    pub memory_oversubscription: bool,
    pub namespace: &'a dyn Fn(&str) -> Option<Namespace>,
    pub has_node_pool: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Debug)]
pub struct Admitted {
    pub job: Job,
    pub warnings: Warnings,
}

/// Admitting a stored job's own JSON gives the same job.
pub fn admit(written: &written::Job, context: &Context) -> Result<Admitted, Rejection> {
    let mut job = written.clone();
    defaults::fill(&mut job, context);
    connect::add_tasks_and_ports(&mut job)?;
    validate::job(&job, context)?;
    let mut stored = store::job(&job);
    implied::add_constraints(&job, &mut stored, context.release);
    Ok(Admitted { job: stored, warnings: warnings::of(&job, context) })
}

/// As a default server would, if it had Vault and the job's namespace and node pool.
pub fn admit_anywhere(written: &written::Job, release: Release) -> Result<Admitted, Rejection> {
    let server = ServerConfig { vault_enabled: true, ..ServerConfig::default() };
    let (namespace, has_node_pool) = (&|_: &str| Some(Namespace::default()), &|_: &str| true);
    admit(written, &Context { release, server: &server, memory_oversubscription: false, namespace, has_node_pool })
}

/// The job with its defaults filled in, valid or not, as `jobs/parse` gives it when asked to canonicalize.
pub fn with_defaults(written: &written::Job, release: Release) -> written::Job {
    let (server, namespace, has_node_pool) = (&ServerConfig::default(), &|_: &str| None, &|_: &str| true);
    let mut job = written.clone();
    defaults::fill(&mut job, &Context { release, server, memory_oversubscription: false, namespace, has_node_pool });
    job
}

/// Whether `new` may be registered over `old`.
pub fn check_update(old: &Job, new: &Job) -> Result<(), String> {
    if old.kind != new.kind {
        return Err(format!("cannot update job from type \"{}\" to \"{}\"", old.kind, new.kind));
    }
    let keeps = |quality: &str, had: bool, has: bool| match (had, has) {
        (true, false) => Err(format!("cannot update {quality} job to being non-{quality}")),
        (false, true) => Err(format!("cannot update non-{quality} job to being {quality}")),
        _ => Ok(()),
    };
    keeps("periodic", old.periodic.is_some(), new.periodic.is_some())?;
    keeps("parameterized", old.is_parameterized(), new.is_parameterized())?;
    if old.dispatched == new.dispatched { Ok(()) } else { Err("field 'Dispatched' is read-only".to_owned()) }
}

/// Unset text reads as empty.
fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

/// An unset number, duration or flag reads as zero.
fn value<T: Copy + Default>(field: Option<T>) -> T {
    field.unwrap_or_default()
}

fn group_path(group: &written::Group) -> written::Path {
    written::Path::job().labelled("group", &group.name)
}

/// The group's own services and then its tasks', each with its path.
fn services(
    group: &written::Group,
) -> impl Iterator<Item = (written::Path, Option<&written::Task>, &written::Service)> {
    let owners = [(group_path(group), None, &group.services)].into_iter();
    let owners = owners.chain(
        group.tasks.iter().map(|task| (group_path(group).labelled("task", &task.name), Some(task), &task.services)),
    );
    owners.flat_map(|(path, task, services)| {
        services.iter().enumerate().map(move |(index, service)| (path.nth("service", index), task, service))
    })
}
