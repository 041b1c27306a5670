//! Ports. Each takes the first address of its host network on which it can be had.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use sandtable_model::Quirk;
use sandtable_model::alloc::{Alloc, GrantedPort};

use crate::ask::PortAsk;
use crate::draft::NodeView;
use crate::{Holder, Rejection};

/// How many random numbers are tried before the range is searched in order.
const RANDOM_TRIES: u32 = 20;

/// How many of an allocation's own ports are searched one by one.
const FEW_PORTS: usize = 16;

/// The ports that the allocation has been given so far.
#[derive(Default)]
pub(crate) struct Own {
    pub ports: Vec<GrantedPort>,
    /// The addresses of those after the first few, by number.
    later: BTreeMap<u16, BTreeSet<IpAddr>>,
}

impl Own {
    pub fn push(&mut self, port: GrantedPort) {
        if self.ports.len() >= FEW_PORTS {
            self.later.entry(port.value).or_default().insert(port.address);
        }
        self.ports.push(port);
    }

    /// Without an address, any counts.
    fn has(&self, value: u16, address: Option<IpAddr>) -> bool {
        self.ports.iter().take(FEW_PORTS).any(|own| own.value == value && address.is_none_or(|it| it == own.address))
            || self.later.get(&value).is_some_and(|own| address.is_none_or(|it| own.contains(&it)))
    }
}

/// Whether the ports are all dynamic and the range is so empty that they need not be picked to know that they fit.
#[inline]
pub(crate) fn surely_fit(asks: &[PortAsk], view: &NodeView) -> bool {
    let taken = view.entry.usage.ports.len() + view.planned.map_or(0, |planned| planned.ports.len());
    asks.iter().all(|ask| ask.port.value == 0) && (taken + asks.len()) as u64 <= view.entry.dynamic_ports.into()
}

/// Picks one port, after those in `granted`. `task` is the task whose own network block asks for it.
pub(crate) fn assign(
    ask: &PortAsk,
    task: Option<u16>,
    granted: &Own,
    view: &NodeView,
) -> Result<GrantedPort, Rejection> {
    let wanted = ask.port.value;
    // The usual case is settled from the node's entry, without reading its description.
    let usual = if wanted == 0 && ask.port.host_network == "default" { view.entry.open_address } else { None };
    let (address, value) = match usual.and_then(|address| Some((address, free_dynamic_port(address, granted, view)?))) {
        Some(found) => found,
        None => search(ask, task, granted, view)?,
    };
    let to = if wanted == 0 && ask.port.to == -1 { value.into() } else { ask.port.to };
    Ok(GrantedPort { label: ask.label.clone(), address, value, to, is_static: wanted != 0, task })
}

fn search(ask: &PortAsk, task: Option<u16>, granted: &Own, view: &NodeView) -> Result<(IpAddr, u16), Rejection> {
    let node = &*view.entry.node;
    let network =
        node.resolve(&ask.port.host_network).filter(|name| task.is_none() && !name.is_empty()).unwrap_or("default");
    let mut addresses = node.addresses().filter(|address| address.alias == network).map(|address| address.address);
    let (label, wanted) = (|| ask.label.to_string(), ask.port.value);
    let Some(first) = addresses.clone().next() else {
        return Err(Rejection::NoAddress { label: label(), network: network.to_owned() });
    };
    if wanted == 0 {
        let found = addresses.find_map(|address| Some((address, free_dynamic_port(address, granted, view)?)));
        found.ok_or_else(|| Rejection::NoDynamicPort { label: label(), network: network.to_owned() })
    } else if ask.port.ignore_collision {
        Ok((first, wanted))
    } else {
        let holder = |address| holder(address, wanted, granted, view);
        let free = addresses.clone().find(|&address| holder(address).is_none());
        let free = free.filter(|&address| address == first || !view.draft.meets(Quirk::StaticPortFirstAddress));
        let collision = || {
            let taken = addresses.map_while(|address| Some((address, holder(address)?))).collect();
            Rejection::PortCollision { label: label(), port: wanted, network: network.to_owned(), taken }
        };
        Ok((free.ok_or_else(collision)?, wanted))
    }
}

fn free_dynamic_port(address: IpAddr, granted: &Own, view: &NodeView) -> Option<u16> {
    let (low, high) = view.entry.dynamic_range;
    let size = u32::from(high.checked_sub(low)?) + 1;
    let draw = || view.draft.rng.borrow_mut().below(size);
    let in_order = std::iter::once_with(draw).flat_map(|start| (0..size).map(move |step| (start + step) % size));
    let mut numbers = (0..RANDOM_TRIES).map(|_| draw()).chain(in_order).map(|offset| low + offset as u16);
    numbers.find(|&port| !granted.has(port, None) && holder(address, port, &Own::default(), view).is_none())
}

fn reserver(address: IpAddr, port: u16, view: &NodeView) -> Option<Holder> {
    let node = &view.entry.node;
    let mut names = node.addresses().filter(|name| name.address == address);
    if node.reserved_ports.contains(port)
        && (names.clone().any(|name| name.alias == "default") || !view.draft.meets(Quirk::ReservedPortsOverlap))
    {
        return Some(Holder::Client);
    }
    names.find(|name| name.reserved_ports.contains(port)).map(|name| Holder::HostNetwork(name.alias.clone()))
}

fn holder(address: IpAddr, port: u16, granted: &Own, view: &NodeView) -> Option<Holder> {
    if view.entry.open_address.is_none()
        && let Some(reserver) = reserver(address, port, view)
    {
        return Some(reserver);
    }
    let held = &view.entry.usage.ports;
    let from = &held[held.partition_point(|held| (held.value, held.address) < (port, address))..];
    let mut here = from.iter().take_while(|held| (held.value, held.address) == (port, address));
    if let Some(held) = here.find(|held| !view.is_released(held.holder)) {
        return Some(Holder::Alloc(held.holder));
    }
    let is_planned = view.planned.is_some_and(|planned| planned.ports.binary_search(&(port, address)).is_ok());
    (is_planned || granted.has(port, Some(address))).then_some(Holder::Planned)
}

/// A port that an evicted allocation has yet to give up, and that its evictor has been given.
pub(crate) fn held_twice(view: &NodeView) -> Option<u16> {
    if view.entry.usage.stopping == 0 {
        return None;
    }
    let is_evicted_by = |victim, by| view.draft.state.allocs()[victim].disruptions().preempted_by == Some(by);
    let mut pairs = view.entry.usage.ports.windows(2).map(|pair| (&pair[0], &pair[1]));
    let clash = pairs.find(|(first, second)| {
        (first.value, first.address) == (second.value, second.address)
            && is_evicted_by(first.holder, second.holder)
            && !view.is_released(first.holder)
            && !view.is_released(second.holder)
    });
    clash.map(|(first, _)| first.value)
}

/// A port whose number and address the allocation was given twice.
pub(crate) fn repeated_port(alloc: &Alloc) -> Option<&GrantedPort> {
    let ports = &alloc.resources.ports;
    if !ports.iter().skip(1).any(|port| port.is_static) {
        return None;
    }
    let asks = alloc.group().networks.iter().flat_map(|network| &network.reserved_ports);
    let shared: BTreeSet<&str> = asks.filter(|ask| ask.ignore_collision).map(|ask| &*ask.label).collect();
    let mut earlier = Own::default();
    ports.iter().find(|&port| {
        let is_repeat = port.is_static && earlier.has(port.value, Some(port.address));
        earlier.push(port.clone());
        is_repeat && !shared.contains(&*port.label)
    })
}

/// Whether some port is on two of the lists that reserve ports for one address.
pub(crate) fn has_overlapping_reservations(view: &NodeView) -> bool {
    let node = &view.entry.node;
    node.addresses().filter(|name| !name.reserved_ports.ranges().is_empty()).any(|name| {
        let same_address = node.addresses().filter(|other| other.address == name.address && other.alias != name.alias);
        let lists = same_address.map(|other| &other.reserved_ports).chain([&node.reserved_ports]);
        lists.flat_map(|list| list.ranges()).any(|theirs| {
            name.reserved_ports.ranges().iter().any(|ours| ours.start() <= theirs.end() && theirs.start() <= ours.end())
        })
    })
}
