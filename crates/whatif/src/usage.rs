//! What is reserved and what is free, and how much of that can be used.

use std::collections::BTreeMap;

use sandtable_advice::site::job_name;
use sandtable_advice::tally::amount;
use sandtable_model::node::Amount;
use sandtable_model::state::NodeEntry;
use sandtable_scenario::Run;

use crate::{Resources, Share, Usage};

impl From<Amount> for Resources {
    fn from(it: Amount) -> Resources {
        Resources { cpu: amount(it.cpu), memory: amount(it.memory), disk: amount(it.disk) }
    }
}

#[derive(Clone, Copy, Default)]
struct Sums {
    allocs: u32,
    reserved: Amount,
    total: Amount,
    stranded: Amount,
}

impl Sums {
    fn add(&mut self, other: Sums) {
        self.allocs += other.allocs;
        (self.reserved, self.total) = (self.reserved + other.reserved, self.total + other.total);
        self.stranded += other.stranded;
    }

    fn named(self, name: &str) -> Share {
        Share {
            name: name.to_owned(),
            allocations: self.allocs,
            reserved: self.reserved.into(),
            total: self.total.into(),
            free: (self.total - self.reserved).into(),
            stranded: self.stranded.into(),
        }
    }
}

fn free(entry: &NodeEntry) -> Amount {
    entry.capacity - entry.usage.amount
}

/// What is left of `free` once it is filled with allocations of the `usual` size.
fn stranded(free: Amount, usual: Amount) -> Amount {
    let needs = [(free.cpu, usual.cpu), (free.memory, usual.memory), (free.disk, usual.disk)];
    let Some(fit) = needs.into_iter().filter_map(|(free, each)| free.max(0).checked_div(each)).min() else {
        return Amount::default();
    };
    free - Amount { cpu: usual.cpu * fit, memory: usual.memory * fit, disk: usual.disk * fit }
}

/// Nodes that take no work have no free room to speak of, so only their allocations count.
pub(crate) fn of(run: &Run) -> Usage {
    let state = run.cluster.state();
    let (mut jobs, mut all) = (BTreeMap::<String, Sums>::new(), Sums::default());
    for alloc in state.allocs().iter().filter(|alloc| state.occupies(alloc)) {
        let own = Sums { allocs: 1, reserved: alloc.resources.demand, ..Sums::default() };
        jobs.entry(job_name(&alloc.job)).or_default().add(own);
        all.add(own);
    }
    let mean = |sum: i64| sum / i64::from(all.allocs.max(1));
    let usual =
        Amount { cpu: mean(all.reserved.cpu), memory: mean(all.reserved.memory), disk: mean(all.reserved.disk) };
    let (mut cluster, mut nodes) = (Sums::default(), Vec::new());
    let (mut pools, mut datacenters) = (BTreeMap::<&str, Sums>::new(), BTreeMap::<&str, Sums>::new());
    for entry in state.nodes() {
        let reserved = entry.usage.amount;
        let (total, stranded) = if entry.is_ready() {
            (entry.capacity, stranded(free(entry), usual))
        } else {
            (reserved, Amount::default())
        };
        let own = Sums { allocs: entry.usage.occupants, reserved, total, stranded };
        nodes.push(own.named(&entry.node.name));
        cluster.add(own);
        pools.entry(&entry.node.pool).or_default().add(own);
        datacenters.entry(&entry.node.datacenter).or_default().add(own);
    }
    let roomiest = state.nodes().filter(|entry| entry.is_ready() && free(entry).cpu > 0 && free(entry).memory > 0);
    let roomiest = roomiest.min_by_key(|entry| std::cmp::Reverse((free(entry).memory, free(entry).cpu)));
    let shares = |sums: BTreeMap<&str, Sums>| sums.into_iter().map(|(name, sums)| sums.named(name)).collect();
    Usage {
        cluster: cluster.named("the cluster"),
        nodes,
        pools: shares(pools),
        datacenters: shares(datacenters),
        jobs: jobs.into_iter().map(|(name, sums)| Sums { total: cluster.total, ..sums }.named(&name)).collect(),
        usual: usual.into(),
        largest: roomiest.map(|entry| free(entry).into()),
        largest_on: roomiest.map(|entry| entry.node.name.clone()),
    }
}
