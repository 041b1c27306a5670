//! Every node against every check, for one more allocation of a group.

use sandtable_model::alloc::Alloc;
use sandtable_model::job::Group;
use sandtable_model::metrics::Scored;
use sandtable_model::state::{NodeEntry, NodeStatus};
use sandtable_model::{Id, JobId, NodeId, State};

use crate::ask::Ask;
use crate::draft::Draft;
use crate::filter::{group_rejections, is_in_datacenters, is_in_pool, job_rejections};
use crate::fit::{Fitting, Purpose};
use crate::place::judge::{Judge, Shared};
use crate::{Check, Rejection};

#[derive(Clone, Debug)]
pub struct Explanation {
    /// The checks that apply to the group, in the order in which Nomad makes them.
    pub checks: Vec<Check>,
    /// Every node, candidate or not.
    pub nodes: Vec<NodeVerdict>,
}

#[derive(Clone, Debug)]
pub struct NodeVerdict {
    pub node: NodeId,
    /// Each with its check's position. Nomad would report only the first.
    pub rejections: Vec<(usize, Rejection)>,
    /// Present if the node would take the allocation.
    pub score: Option<Scored>,
}

/// Explains the placement of the allocation with this `index`, with the room of `replaced` counted as free.
/// `None` if the job has no such group.
pub fn explain(state: &State, job_id: JobId, group: &str, index: u32, replaced: Option<&Alloc>) -> Option<Explanation> {
    let job = state.job(job_id)?;
    let position = job.task_groups.iter().position(|other| other.name == group)?;
    let mut draft = Draft::new(state, job_id, 0);
    if let Some(alloc) = replaced {
        draft.release(alloc);
    }
    let ask = Ask::new(job, position as u32, None, &draft);
    let allocs = draft.allocs_by_group();
    let mut shared = Shared::new(&draft);
    shared.spread.total_weight = ask.group.spreads.iter().chain(&job.spreads).map(|spread| spread.weight).sum();
    let mut judge = Judge::new(&ask, &allocs, &mut shared, &draft);
    judge.prepare(index, &draft);

    // A system allocation is asked about in its own place, not as a second allocation beside itself.
    let mut own_by_node = vec![None; state.listings().len()];
    for &alloc in allocs[ask.slot as usize].iter().filter(|alloc| job.kind.is_per_node() && !alloc.is_terminal()) {
        own_by_node[alloc.node.index()] = Some(alloc);
    }
    let mut checks = checks(&ask, state);
    let nodes = state.nodes().map(|entry| {
        let own = own_by_node[entry.id.index()];
        if let Some(alloc) = own {
            draft.release(alloc);
        }
        if job.kind.is_per_node() {
            judge.prepare(index, &draft);
        }
        let rejections = rejections(entry, &mut judge, &draft);
        let mut score = rejections.is_empty().then(|| judge.fit(entry.id, false, &mut shared, &draft).ok()).flatten();
        if let Some(scored) = score.as_mut()
            && !job.kind.is_per_node()
        {
            judge.rank(scored, false, &mut shared, &draft);
        }
        if let Some(alloc) = own {
            draft.restore(alloc);
        }
        let mut position = 0;
        let numbered = rejections.into_iter().map(|rejection| {
            position = position_of(rejection.check(), &mut checks, position);
            (position, rejection)
        });
        NodeVerdict { node: entry.id, rejections: numbered.collect(), score }
    });
    let nodes = nodes.collect();
    Some(Explanation { checks, nodes })
}

/// A node's rejections come nearly in the order of the checks, so the search begins at the `previous` one's.
fn position_of(check: Check, checks: &mut Vec<Check>, previous: usize) -> usize {
    (previous..checks.len()).chain(0..previous).find(|&position| checks[position] == check).unwrap_or_else(|| {
        checks.push(check);
        checks.len() - 1
    })
}

fn checks(ask: &Ask, state: &State) -> Vec<Check> {
    let group: &Group = ask.group;
    let resources = || group.tasks.iter().map(|task| &task.resources);
    let of = |requirement: &crate::ask::Requirement| {
        Check::Constraint(requirement.at.clone(), requirement.constraint.clone())
    };
    let when = |applies: bool, check: Check| applies.then_some(check);
    let mut checks = vec![Check::Ready, Check::Pool, Check::Datacenter];
    checks.extend(ask.job_constraints.iter().map(of));
    checks.push(Check::Drivers);
    checks.extend(ask.group_constraints.iter().map(of));
    checks.extend(when(resources().any(|resources| !resources.devices.is_empty()), Check::Devices));
    checks.extend(when(!group.networks.is_empty(), Check::Network));
    checks.extend(when(group.tasks.iter().any(|task| !task.secrets.is_empty()), Check::Secrets));
    checks.extend(group.volumes.keys().cloned().map(Check::Volume));
    checks.extend(ask.distinct_hosts.iter().chain(&ask.distinct_properties).map(of));
    checks.extend(when(
        !ask.ports.is_empty() || resources().any(|resources| !resources.networks.is_empty()),
        Check::Ports,
    ));
    checks.extend(when(resources().any(|resources| resources.cores > 0), Check::Cores));
    checks.extend(when(state.nodes().any(|entry| entry.max_allocs > 0), Check::AllocLimit));
    checks.extend([Check::Cpu, Check::Memory, Check::Disk]);
    checks
}

fn rejections(entry: &NodeEntry, judge: &mut Judge, draft: &Draft) -> Vec<Rejection> {
    let (ask, node) = (judge.ask, &*entry.node);
    let mut found = Vec::new();
    found.extend(match entry.status {
        NodeStatus::Ready if entry.drain.is_some() => Some(Rejection::Draining),
        NodeStatus::Ready => (!entry.is_eligible).then_some(Rejection::Ineligible),
        status => Some(Rejection::NotReady(status)),
    });
    found.extend((!is_in_pool(ask.job, &node.pool)).then_some(Rejection::WrongPool));
    found.extend((!is_in_datacenters(ask.job, &node.datacenter, draft)).then_some(Rejection::WrongDatacenter));
    found.extend(job_rejections(ask, node, draft).chain(group_rejections(ask, node, draft)));
    found.extend(judge.volumes.iter().flat_map(|volumes| volumes.all_rejections(&draft.view(entry.id))));
    found.extend(judge.distinct.failed_hosts(entry.id).map(|requirement| Rejection::DistinctHosts {
        at: requirement.at.clone(),
        constraint: requirement.constraint.clone(),
    }));
    found.extend(judge.distinct.property_rejections(entry.id));
    let mut fitting = Fitting::new(ask, draft.view(entry.id), Purpose::Explain, false);
    found.extend(fitting.run().err());
    // A shortage that only repeats a filter says nothing new.
    let has = |check| found.iter().any(|rejection: &Rejection| rejection.check() == check);
    let (lacks_devices, lacks_network) = (has(Check::Devices), has(Check::Network));
    found.extend(fitting.shortages.into_iter().filter(|shortage| match shortage {
        Rejection::DevicesTaken { .. } => !lacks_devices,
        Rejection::NoAddress { .. } => !lacks_network,
        _ => true,
    }));
    found
}
