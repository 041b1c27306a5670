//! How large and how many assumed machines must be for every allocation to find a place.

use std::collections::BTreeMap;

use sandtable_model::job::Group;
use sandtable_model::node::Amount;

use super::draft::Draft;
use super::suit::{Member, constraints};

/// What an assumed machine's cores run at.
const CORE_MHZ: i64 = 2000;
/// The most times that a machine's size doubles.
const MOST_DOUBLINGS: u32 = 20;

pub(super) struct Plan {
    pub machines: usize,
    pub total: Amount,
}

impl Plan {
    pub fn size(&self, draft: &mut Draft, usual: Amount) {
        draft.set("cpu", self.total.cpu.to_string());
        draft.set("memory", self.total.memory.to_string());
        if self.total.disk != usual.disk {
            draft.set("disk", self.total.disk.to_string());
        }
    }
}

/// The least doubling of the usual size that is no less than `needed`.
fn doubled(usual: i64, needed: i64) -> i64 {
    (0..=MOST_DOUBLINGS).map(|doublings| usual << doublings).find(|size| *size >= needed).unwrap_or(usual)
}

/// The size of a machine that turns none of these groups away, even if it gets them all.
pub(super) fn for_all(members: &[Member], reserved: Amount, usual: Amount) -> Amount {
    let size = |dimension: fn(Amount) -> i64| {
        let need = |(job, group): &Member| {
            let here = if job.kind.is_per_node() { 1 } else { i64::from(allocations(group)) };
            dimension(demand(group)).saturating_mul(here)
        };
        doubled(dimension(usual), members.iter().map(need).fold(dimension(reserved), i64::saturating_add))
    };
    Amount { cpu: size(|it| it.cpu), memory: size(|it| it.memory), disk: size(|it| it.disk) }
}

/// `everywhere` are the groups that run on every node. With `fixed`, the machines grow instead of their number.
pub(super) fn plan(members: &[Member], everywhere: &[Member], usual: Amount, fixed: Option<usize>) -> Plan {
    let members: Vec<Member> = members.iter().copied().filter(|(job, _)| !job.kind.is_per_node()).collect();
    let base = everywhere.iter().fold(Amount::default(), |sum, (_, group)| sum + demand(group));
    let least = |dimension: fn(Amount) -> i64| {
        let needs = members.iter().map(|(_, group)| (dimension(demand(group)), i64::from(allocations(group))));
        let largest = needs.clone().map(|(size, _)| size).max().unwrap_or(0);
        let all = needs.fold(0_i64, |sum, (size, allocations)| sum.saturating_add(size.saturating_mul(allocations)));
        let needed = if fixed.is_some() { all } else { largest }.saturating_add(dimension(base));
        (largest, doubled(dimension(usual), needed))
    };
    let (cpu, memory, disk) = (least(|it| it.cpu), least(|it| it.memory), least(|it| it.disk));
    let total = Amount { cpu: cpu.1, memory: memory.1, disk: disk.1 };
    // A machine turns an allocation away only when what it holds is more than `slack` in some dimension. An allocation's weight is
    // its largest share of that, so the total weight bounds the number of machines that can turn one away.
    let slack = total - base - Amount { cpu: cpu.0, memory: memory.0, disk: disk.0 };
    let weight = |group: &Group| {
        let need = demand(group);
        let shares = [(need.cpu, slack.cpu), (need.memory, slack.memory), (need.disk, slack.disk)];
        shares.map(|(need, slack)| need as f64 / (slack.max(0) + 1) as f64).into_iter().fold(0.0, f64::max).min(1.0)
    };
    let all: f64 = members.iter().map(|(_, group)| weight(group) * f64::from(allocations(group))).sum();
    let exclusive = Exclusive::of(&members);
    let needed = |&member @ (_, group): &Member| {
        let rivals = exclusive.rivals(member);
        let own = weight(group) * if rivals > 1 { f64::from(allocations(group)) } else { 1.0 };
        (all - own).max(0.0) as usize + rivals
    };
    Plan { machines: fixed.unwrap_or_else(|| members.iter().map(needed).max().unwrap_or(0)), total }
}

/// No less than the scheduler counts, which leaves out tasks that never run together.
fn demand(group: &Group) -> Amount {
    let disk = Amount { disk: group.ephemeral_disk.size_mb, ..Amount::default() };
    group.tasks.iter().map(|task| &task.resources).fold(disk, |sum, wanted| {
        let cpu = wanted.cpu.max(wanted.cores.saturating_mul(CORE_MHZ));
        sum + Amount { cpu, memory: wanted.memory_mb.saturating_add(wanted.secrets_mb), disk: 0 }
    })
}

/// Those that the group will not share.
pub fn static_ports(group: &Group) -> impl Iterator<Item = u16> {
    let networks = group.networks.iter().chain(group.tasks.iter().flat_map(|task| &task.resources.networks));
    networks.flat_map(|network| &network.reserved_ports).filter(|port| !port.ignore_collision).map(|port| port.value)
}

/// Canaries run beside the others.
pub(super) fn allocations(group: &Group) -> u32 {
    group.count.saturating_add(group.rolling_update().map_or(0, |update| update.canary.min(group.count)))
}

/// How many allocations, its own included, cannot share a machine with an allocation of this group.
pub(super) fn rivals(member: Member, members: &[Member]) -> usize {
    Exclusive::of(members).rivals(member)
}

/// The things of which a machine has one, each with the allocations that want it by job and group. Versions of one group
/// replace each other, so the largest counts.
struct Exclusive(BTreeMap<String, BTreeMap<(String, String), u32>>);

impl Exclusive {
    fn of(members: &[Member]) -> Exclusive {
        let mut wanted: BTreeMap<String, BTreeMap<_, u32>> = BTreeMap::new();
        for &member @ (job, group) in members {
            for thing in Exclusive::things(member) {
                let name = (format!("{}:{}", job.namespace, job.id), group.name.clone());
                let most = wanted.entry(thing).or_default().entry(name).or_default();
                *most = allocations(group).max(*most);
            }
        }
        Exclusive(wanted)
    }

    fn things(member @ (job, group): Member) -> Vec<String> {
        let mut things: Vec<String> = static_ports(group).map(|port| format!("port {port}")).collect();
        let sole = group.volumes.values().filter(|it| it.sticky || it.access_mode == "single-node-single-writer");
        things.extend(sole.map(|volume| format!("volume {}", volume.source)));
        if job.constraints.iter().any(|constraint| constraint.operand.starts_with("distinct_")) {
            things.push(format!("job {}", job.id));
        } else if constraints(member).any(|constraint| constraint.operand.starts_with("distinct_")) {
            things.push(format!("group {}.{}", job.id, group.name));
        }
        things
    }

    fn rivals(&self, member: Member) -> usize {
        let wanting = Exclusive::things(member).into_iter().filter_map(|thing| self.0.get(&thing));
        let groups: BTreeMap<_, _> = wanting.flatten().collect();
        groups.into_values().fold(0_usize, |sum, allocations| sum.saturating_add(*allocations as usize)).max(1)
    }
}
