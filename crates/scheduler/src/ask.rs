//! What one group asks of a node, worked out once for an evaluation.

use std::sync::Arc;

use sandtable_model::Quirk;
use sandtable_model::alloc::TaskGrant;
use sandtable_model::job::{Constraint, Group, Hook, Job, Network, Port, Task};
use sandtable_model::node::Amount;

use crate::draft::Draft;
use crate::operator::{Comparison, is_unique};
use crate::{ConstraintAt, Level};

pub(crate) struct Ask<'a> {
    pub job: &'a Arc<Job>,
    pub group: &'a Group,
    pub position: u32,
    pub slot: u32,
    pub job_constraints: Vec<Requirement<'a>>,
    /// The group's, then each task's.
    pub group_constraints: Vec<Requirement<'a>>,
    pub distinct_hosts: Vec<Requirement<'a>>,
    pub distinct_properties: Vec<Requirement<'a>>,
    /// A job constraint, or a group constraint, can tell nodes of one computed class apart.
    pub job_escapes: bool,
    pub group_escapes: bool,
    /// The filters can tell nodes of one profile apart.
    pub reads_unique: bool,
    /// The network that the filters look for.
    pub filtered_network: Option<&'a Network>,
    pub affinities: Vec<(Comparison<'a>, i32)>,
    /// The group's static ports, then its dynamic ones.
    pub ports: Vec<PortAsk<'a>>,
    /// Some task needs cores, devices or a network of its own, so its grant depends on the node.
    pub varies_by_node: bool,
    pub tasks: Arc<[TaskGrant]>,
    pub demand: Amount,
}

pub(crate) struct Requirement<'a> {
    pub at: ConstraintAt,
    pub constraint: &'a Constraint,
    pub comparison: Comparison<'a>,
}

pub(crate) struct PortAsk<'a> {
    pub label: Arc<str>,
    pub port: &'a Port,
}

impl<'a> Ask<'a> {
    /// `last_network` is that of the last group attempted that had one. Nomad filters by it if this group has none.
    pub fn new(job: &'a Arc<Job>, position: u32, last_network: Option<&'a Network>, draft: &Draft) -> Ask<'a> {
        let group = &job.task_groups[position as usize];
        let of_tasks =
            group.tasks.iter().flat_map(|task| requirements(&task.constraints, Level::Task(task.name.clone())));
        let all = requirements(&job.constraints, Level::Job).chain(requirements(&group.constraints, Level::Group));
        let (mut distinct_hosts, mut distinct_properties) = (Vec::new(), Vec::new());
        let (mut job_constraints, mut group_constraints) = (Vec::new(), Vec::new());
        let (mut job_escapes, mut group_escapes) = (false, false);
        for requirement in all.chain(of_tasks) {
            let is_of_job = requirement.at.level == Level::Job;
            *(if is_of_job { &mut job_escapes } else { &mut group_escapes }) |= requirement.comparison.escapes();
            match requirement.constraint.operand.as_str() {
                "distinct_hosts" if job.kind.is_per_node() => {}
                "distinct_hosts" => distinct_hosts.push(requirement),
                "distinct_property" => distinct_properties.push(requirement),
                _ if is_of_job => job_constraints.push(requirement),
                _ => group_constraints.push(requirement),
            }
        }
        let affinities =
            job.affinities.iter().chain(&group.affinities).chain(group.tasks.iter().flat_map(|t| &t.affinities));
        let filtered_network = group.networks.first().or(last_network);
        let names_unique_network =
            filtered_network.into_iter().flat_map(ports_of).any(|ask| is_unique(&ask.port.host_network));
        let tasks: Arc<[TaskGrant]> = group.tasks.iter().map(|task| grant(task, draft)).collect();
        Ask {
            job,
            group,
            position,
            slot: draft.state.job_entry(draft.job_id).slot(&group.name).unwrap_or(position),
            job_constraints,
            group_constraints,
            distinct_hosts,
            distinct_properties,
            job_escapes,
            group_escapes,
            reads_unique: job_escapes || group_escapes || names_unique_network,
            filtered_network,
            affinities: affinities.map(|a| (Comparison::new(&a.l_target, &a.operand, &a.r_target), a.weight)).collect(),
            ports: group.networks.iter().take(1).flat_map(ports_of).collect(),
            varies_by_node: group.tasks.iter().map(|task| &task.resources).any(|resources| {
                resources.cores > 0 || !resources.devices.is_empty() || !resources.networks.is_empty()
            }),
            demand: demand(&tasks, group.ephemeral_disk.size_mb, draft),
            tasks,
        }
    }

    pub fn has_spread(&self) -> bool {
        !self.job.spreads.is_empty() || !self.group.spreads.is_empty()
    }
}

fn requirements(constraints: &[Constraint], level: Level) -> impl Iterator<Item = Requirement<'_>> {
    constraints.iter().enumerate().map(move |(position, constraint)| Requirement {
        at: ConstraintAt { level: level.clone(), position },
        constraint,
        comparison: Comparison::new(&constraint.l_target, &constraint.operand, &constraint.r_target),
    })
}

pub(crate) fn ports_of(network: &Network) -> impl Iterator<Item = PortAsk<'_>> {
    network
        .reserved_ports
        .iter()
        .chain(&network.dynamic_ports)
        .map(|port| PortAsk { label: port.label.as_str().into(), port })
}

fn grant(task: &Task, draft: &Draft) -> TaskGrant {
    let resources = &task.resources;
    let may_oversubscribe = draft.state.scheduler_config().memory_oversubscription_enabled;
    TaskGrant {
        name: task.name.clone(),
        hook: task.hook(),
        is_sidecar: task.is_sidecar(),
        cpu: resources.cpu,
        memory_mb: resources.memory_mb.saturating_add(resources.secrets_mb),
        memory_max_mb: match resources.memory_max_mb {
            _ if !may_oversubscribe => 0,
            limit if limit > 0 => limit.saturating_add(resources.secrets_mb),
            limit if resources.secrets_mb > 0 && draft.meets(Quirk::SecretsAddedToMemoryMax) => {
                limit.saturating_add(resources.secrets_mb)
            }
            unlimited_or_unset => unlimited_or_unset,
        },
        ..TaskGrant::default()
    }
}

/// The most that the tasks use at one time, for CPU and for memory separately.
pub(crate) fn demand(tasks: &[TaskGrant], disk: i64, draft: &Draft) -> Amount {
    let peak = |amount: fn(&TaskGrant) -> i64| {
        let sum = |counts: &dyn Fn(&TaskGrant) -> bool| {
            tasks.iter().filter(|t| counts(t)).map(amount).fold(0, i64::saturating_add)
        };
        let before = sum(&|task| task.hook == Some(Hook::Prestart));
        let during = sum(&|task| match task.hook {
            None => true,
            Some(Hook::Prestart) => task.is_sidecar,
            Some(Hook::Poststart) => !draft.meets(Quirk::PoststartTakesNoRoom),
            Some(Hook::Poststop) => false,
        });
        before.max(during).max(sum(&|task| task.hook == Some(Hook::Poststop)))
    };
    // Reserved cores are held for the allocation's whole life.
    let on_cores: i64 = tasks.iter().filter(|task| !task.cores.is_empty()).map(|task| task.cpu).sum();
    let shared = peak(|task| if task.cores.is_empty() { task.cpu } else { 0 });
    Amount { cpu: shared.saturating_add(on_cores), memory: peak(|task| task.memory_mb), disk }
}
