//! How large and how many assumed machines must be for every copy to find a place.

use std::collections::BTreeMap;

use sandtable_model::job::{Group, Port};
use sandtable_model::node::Amount;

use super::draft::Draft;
use super::suit::{Member, constraints};

/// What an assumed machine's cores run at.
const CORE_MHZ: i64 = 2000;
/// The most times that a machine's size doubles.
const MOST_DOUBLINGS: u32 = 20;

pub(super) struct Plan {
    pub machines: usize,
    total: Amount,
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

/// `everywhere` are the groups that run on every node. With `fixed`, the machines grow instead of their number.
pub(super) fn plan(members: &[Member], everywhere: &[Member], usual: Amount, fixed: Option<usize>) -> Plan {
    let members: Vec<Member> = members.iter().copied().filter(|(job, _)| !job.kind.is_per_node()).collect();
    let base = everywhere.iter().fold(Amount::default(), |sum, (_, group)| sum + demand(group));
    let least = |dimension: fn(Amount) -> i64| {
        let needs = members.iter().map(|(_, group)| (dimension(demand(group)), i64::from(copies(group))));
        let largest = needs.clone().map(|(size, _)| size).max().unwrap_or(0);
        let all = needs.fold(0_i64, |sum, (size, copies)| sum.saturating_add(size.saturating_mul(copies)));
        let needed = fixed.map_or(largest, |_| all).saturating_add(dimension(base));
        let mut sizes = (0..=MOST_DOUBLINGS).map(|doublings| dimension(usual) << doublings);
        (largest, sizes.find(|size| *size >= needed).unwrap_or(dimension(usual)))
    };
    let (cpu, memory, disk) = (least(|it| it.cpu), least(|it| it.memory), least(|it| it.disk));
    let total = Amount { cpu: cpu.1, memory: memory.1, disk: disk.1 };
    // A machine turns a copy away only when what it holds is more than `slack` in some dimension. A copy's weight is
    // its largest share of that, so the total weight bounds the number of machines that can turn one away.
    let slack = total - base - Amount { cpu: cpu.0, memory: memory.0, disk: disk.0 };
    let weight = |group: &Group| {
        let need = demand(group);
        let shares = [(need.cpu, slack.cpu), (need.memory, slack.memory), (need.disk, slack.disk)];
        shares.map(|(need, slack)| need as f64 / (slack.max(0) + 1) as f64).into_iter().fold(0.0, f64::max).min(1.0)
    };
    let all: f64 = members.iter().map(|(_, group)| weight(group) * f64::from(copies(group))).sum();
    let exclusive = Exclusive::of(&members);
    let needed = |&member @ (_, group): &Member| {
        let rivals = exclusive.rivals(member);
        let own = weight(group) * if rivals > 1 { f64::from(copies(group)) } else { 1.0 };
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

/// Canaries run beside the others.
pub(super) fn copies(group: &Group) -> u32 {
    group.count.saturating_add(group.rolling_update().map_or(0, |update| update.canary.min(group.count)))
}

/// How many copies, its own included, cannot share a machine with a copy of this group.
pub(super) fn rivals(member: Member, members: &[Member]) -> usize {
    Exclusive::of(members).rivals(member)
}

/// The things of which a machine has one, each with the copies that want it by job and group. Versions of one group
/// replace each other, so the largest counts.
struct Exclusive(BTreeMap<String, BTreeMap<(String, String), u32>>);

impl Exclusive {
    fn of(members: &[Member]) -> Exclusive {
        let mut wanted: BTreeMap<String, BTreeMap<_, u32>> = BTreeMap::new();
        for &member @ (job, group) in members {
            for thing in Exclusive::things(member) {
                let name = (format!("{}:{}", job.namespace, job.id), group.name.clone());
                let most = wanted.entry(thing).or_default().entry(name).or_default();
                *most = copies(group).max(*most);
            }
        }
        Exclusive(wanted)
    }

    fn things(member @ (job, group): Member) -> Vec<String> {
        let networks = group.networks.iter().chain(group.tasks.iter().flat_map(|task| &task.resources.networks));
        let ports = networks.flat_map(|network| &network.reserved_ports).filter(|port| !port.ignore_collision);
        let mut things: Vec<String> = ports.map(|Port { value, .. }| format!("port {value}")).collect();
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
        groups.into_values().fold(0_usize, |sum, copies| sum.saturating_add(*copies as usize)).max(1)
    }
}
