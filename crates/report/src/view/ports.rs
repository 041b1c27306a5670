//! Ports by node and address: who holds each, and who wants it.

use std::collections::BTreeMap;
use std::net::IpAddr;

use sandtable_advice::causes::lack::lacks;
use sandtable_advice::causes::shortfall::is_selective;
use sandtable_advice::causes::wording::reservation_place;
use sandtable_advice::site::Site;
use sandtable_model::state::NodeEntry;
use sandtable_model::{NodeId, PortList};
use sandtable_scenario::Run;
use sandtable_scheduler::Rejection;

use super::{AddressPorts, NodePorts, PortKind, PortUse};

/// The groups that collide, by node and address and then by port.
type Wanted = BTreeMap<(NodeId, IpAddr), BTreeMap<u16, Vec<String>>>;

pub fn ports(run: &Run) -> Vec<NodePorts> {
    let wanted = wanted(run);
    let of_node = |entry: &NodeEntry| {
        let mut addresses: Vec<AddressPorts> = Vec::new();
        for (network, named) in
            entry.node.networks.iter().flat_map(|it| it.addresses.iter().map(move |named| (it, named)))
        {
            let address = named.address.to_string();
            match addresses.iter_mut().find(|known| known.address == address) {
                Some(known) => known.networks.push(named.alias.clone()),
                None => addresses.push(AddressPorts {
                    address,
                    device: network.device.clone(),
                    networks: vec![named.alias.clone()],
                    ports: uses(run, entry, named.address, wanted.get(&(entry.id, named.address))),
                }),
            }
        }
        NodePorts { node: run.machine_name(entry.id), addresses }
    };
    run.cluster.state().nodes().map(of_node).collect()
}

fn wanted(run: &Run) -> Wanted {
    let mut wanted = Wanted::new();
    for lack in lacks(run).iter().filter(|lack| !lack.is_reverted) {
        let has_static_port = |site: &Site| site.group.networks.iter().any(|it| !it.reserved_ports.is_empty());
        let Some(site) = Site::of(run, lack.unplaced.job, &lack.unplaced.group).filter(has_static_port) else {
            continue;
        };
        let verdicts = lack.explain(run, lack.then(run).as_ref()).map(|(_, it)| it.nodes).into_iter().flatten();
        for verdict in verdicts.filter(|verdict| !verdict.rejections.iter().any(|(_, it)| is_selective(it))) {
            for (_, rejection) in &verdict.rejections {
                let Rejection::PortCollision { port, taken, .. } = rejection else { continue };
                for (address, _) in taken {
                    wanted.entry((verdict.node, *address)).or_default().entry(*port).or_default().push(site.name());
                }
            }
        }
    }
    wanted
}

fn uses(run: &Run, entry: &NodeEntry, address: IpAddr, wanted: Option<&BTreeMap<u16, Vec<String>>>) -> Vec<PortUse> {
    let state = run.cluster.state();
    let wanted_by = |low: u32, high: u32| {
        let within = wanted.into_iter().flatten().filter(|(port, _)| (low..=high).contains(&u32::from(**port)));
        within.flat_map(|(_, groups)| groups.clone()).collect()
    };
    let mut uses: Vec<(u32, PortUse)> = Vec::new();
    let of_networks = entry
        .node
        .addresses()
        .filter(|it| it.address == address)
        .map(|it| (Some(it.alias.as_str()), &it.reserved_ports));
    let reservations: Vec<(Option<&str>, &PortList)> =
        [(None, &entry.node.reserved_ports)].into_iter().chain(of_networks).collect();
    for (network, (low, high)) in
        reservations.iter().flat_map(|(name, list)| list.ranges().iter().map(|it| (*name, (*it.start(), *it.end()))))
    {
        let port = PortUse {
            port: if low == high { low.to_string() } else { format!("{low}-{high}") },
            kind: PortKind::Reserved,
            holder: network.map_or_else(|| "client".to_owned(), |name| format!("host_network {name:?}")),
            label: "reserved_ports".to_owned(),
            allocation: None,
            wanted_by: wanted_by(low, high),
            place: reservation_place(run, entry, network),
        };
        uses.push((low, port));
    }
    for alloc in state.allocs_on(entry.id).filter(|alloc| state.occupies(alloc)) {
        let site = Site { run, id: alloc.job_id, job: &alloc.job, group: alloc.group() };
        for granted in alloc.resources.ports.iter().filter(|granted| granted.address == address) {
            let port = PortUse {
                port: granted.value.to_string(),
                kind: if granted.is_static { PortKind::Static } else { PortKind::Dynamic },
                holder: alloc.name(),
                label: granted.label.to_string(),
                allocation: Some(state.uuid(alloc.id).to_string()),
                wanted_by: wanted_by(granted.value.into(), granted.value.into()),
                place: site.place(&site.port_path(&granted.label)),
            };
            uses.push((granted.value.into(), port));
        }
    }
    uses.sort_by_key(|(number, _)| *number);
    uses.into_iter().map(|(_, port)| port).collect()
}
