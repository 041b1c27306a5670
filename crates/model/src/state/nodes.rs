//! What the servers know of each node.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use super::{Object, State};
use crate::Stamp;
use crate::job::Meta;
use crate::node::{Amount, CsiNodePlugin, DeviceGroup, Driver, Node};
use crate::spec::NodePool;
use crate::words::words;
use crate::{AllocId, Dur, Id, NodeId, SimTime, VolumeId};

words! {
    NodeStatus { Initializing = "initializing", Ready = "ready", Down = "down", Disconnected = "disconnected" }
}

/// What a placement reads of every node that it visits comes first, in two cache lines.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct NodeEntry {
    pub capacity: Amount,
    /// Equal for nodes that nothing but a `unique.` target or a volume can tell apart in a filter.
    pub profile: u32,
    pub max_allocs: u32,
    pub usage: Usage,
    pub id: NodeId,
    /// No address has fewer unreserved ports in the dynamic range.
    pub dynamic_ports: u32,
    pub dynamic_range: (u16, u16),
    /// The first address of the default network, unless the node reserves ports.
    pub open_address: Option<IpAddr>,
    /// Some host network has `reserved_ports`.
    pub reserves_per_network: bool,
    pub node: Arc<Node>,
    /// Nomad's computed class, which is in practice new for each node and at each of its starts.
    pub class: u32,
    /// Every stored allocation on it, oldest first.
    pub allocs: Vec<AllocId>,
    pub status: NodeStatus,
    pub status_updated_at: SimTime,
    pub is_eligible: bool,
    /// Purged or collected. The entry stays so that allocations and volumes can still name the node.
    pub is_gone: bool,
    pub drain: Option<Box<Drain>>,
    pub last_drain: Option<Box<LastDrain>>,
    /// The last ten, oldest first.
    pub events: Vec<NodeEvent>,
    /// The dynamic host volumes that its client has reported.
    pub volumes: BTreeMap<String, VolumeId>,
    /// The CSI node plugins that it has or runs.
    pub csi_plugins: BTreeMap<String, CsiNodePlugin>,
    pub stamp: Stamp,
}

impl NodeEntry {
    /// It may be given new allocations.
    pub fn is_ready(&self) -> bool {
        self.status == NodeStatus::Ready && self.is_eligible && self.drain.is_none() && !self.is_gone
    }

    /// Its allocations are lost.
    pub fn is_down(&self) -> bool {
        self.status == NodeStatus::Down || self.is_gone
    }

    pub fn eligibility(&self) -> &'static str {
        if self.is_eligible { "eligible" } else { "ineligible" }
    }

    pub fn record(&mut self, at: SimTime, subsystem: &'static str, message: &'static str) {
        if self.events.len() == 10 {
            self.events.remove(1);
        }
        self.events.push(NodeEvent { at, subsystem, message });
    }
}

/// What a node's occupants hold.
#[derive(Clone, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Usage {
    pub amount: Amount,
    pub occupants: u32,
    /// Allocations that are stopped and have yet to finish.
    pub stopping: u32,
    /// Sorted.
    pub ports: Vec<HeldPort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HeldPort {
    pub value: u16,
    pub address: IpAddr,
    pub holder: AllocId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Drain {
    /// 0 for none, negative to force.
    pub deadline: Dur,
    pub ignore_system_jobs: bool,
    pub started_at: SimTime,
    pub force_at: Option<SimTime>,
}

words! {
    DrainStatus { Draining = "draining", Complete = "complete", Canceled = "canceled" }
}

#[derive(Clone, Debug)]
pub struct LastDrain {
    pub status: DrainStatus,
    pub started_at: SimTime,
    pub updated_at: SimTime,
    pub meta: Meta,
}

#[derive(Clone, Debug)]
pub struct NodeEvent {
    pub at: SimTime,
    pub subsystem: &'static str,
    pub message: &'static str,
}

/// A datacenter within a pool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PoolDatacenter {
    pub datacenter: String,
    pub pool: String,
}

/// The little that decides whether a node is one of a job's candidates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Listing {
    pub pool_datacenter: u32,
    pub is_ready: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct NodeIndex {
    by_uuid: BTreeMap<String, NodeId>,
    pool_datacenters: Vec<PoolDatacenter>,
    pool_datacenter_numbers: BTreeMap<PoolDatacenter, u32>,
    profiles: BTreeMap<Profile, u32>,
}

/// All that the filters read of a node, `unique.` targets and volumes aside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Profile {
    pool_datacenter: u32,
    class: String,
    meta: Shared<Meta>,
    networks: Vec<(String, Vec<String>)>,
    attributes: Shared<BTreeMap<String, String>>,
    drivers: Shared<BTreeMap<String, Driver>>,
    devices: Shared<[DeviceGroup]>,
}

/// Compares by value, without looking when both sides are one allocation.
#[derive(Debug)]
struct Shared<T: ?Sized>(Arc<T>);

impl<T: ?Sized> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Shared(self.0.clone())
    }
}

impl<T: Ord + ?Sized> Ord for Shared<T> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        if Arc::ptr_eq(&self.0, &other.0) { std::cmp::Ordering::Equal } else { self.0.cmp(&other.0) }
    }
}

impl<T: Ord + ?Sized> PartialOrd for Shared<T> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Ord + ?Sized> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T: Ord + ?Sized> Eq for Shared<T> {}

impl NodeIndex {
    fn pool_datacenter_of(&mut self, node: &Node) -> u32 {
        let pool_datacenter = PoolDatacenter { datacenter: node.datacenter.clone(), pool: node.pool.clone() };
        *self.pool_datacenter_numbers.entry(pool_datacenter).or_insert_with_key(|pool_datacenter| {
            self.pool_datacenters.push(pool_datacenter.clone());
            self.pool_datacenters.len() as u32 - 1
        })
    }

    fn profile_of(&mut self, node: &Node, pool_datacenter: u32) -> u32 {
        let networks = node.networks.iter().map(|network| {
            (network.mode.clone(), network.addresses.iter().map(|address| address.alias.clone()).collect())
        });
        let profile = Profile {
            pool_datacenter,
            class: node.class.clone(),
            meta: Shared(node.meta.clone()),
            networks: networks.collect(),
            attributes: Shared(node.attributes.shared.clone()),
            drivers: Shared(node.drivers.clone()),
            devices: Shared(node.devices.clone()),
        };
        let next = self.profiles.len() as u32;
        *self.profiles.entry(profile).or_insert(next)
    }
}

/// A lower bound: a port that is reserved twice is taken off twice.
fn unreserved_dynamic_ports(node: &Node) -> u32 {
    let (low, high) = (u32::from(node.min_dynamic_port), u32::from(node.max_dynamic_port));
    let lists = node.addresses().map(|address| &address.reserved_ports).chain([&node.reserved_ports]);
    let overlaps = lists
        .flat_map(|list| list.ranges())
        .map(|range| (high.min(*range.end()) + 1).saturating_sub(low.max(*range.start())));
    overlaps.fold((high + 1).saturating_sub(low), u32::saturating_sub)
}

impl State {
    /// The nodes that the API lists, in the order they first registered.
    pub fn nodes(&self) -> impl Iterator<Item = &NodeEntry> + Clone {
        self.nodes.iter().filter(|entry| !entry.is_gone)
    }

    /// Any node that ever registered.
    #[inline]
    pub fn node(&self, id: NodeId) -> &NodeEntry {
        &self.nodes[id]
    }

    pub fn node_by_uuid(&self, uuid: &str) -> Option<&NodeEntry> {
        self.node_index.by_uuid.get(uuid).map(|&id| self.node(id)).filter(|entry| !entry.is_gone)
    }

    /// The listed nodes whose UUID starts with `prefix`, in the order of their UUIDs.
    pub fn nodes_by_uuid<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a NodeEntry> + Clone {
        let matches =
            self.node_index.by_uuid.range(prefix.to_owned()..).take_while(move |(id, _)| id.starts_with(prefix));
        matches.map(|(_, &id)| self.node(id)).filter(|entry| !entry.is_gone)
    }

    /// By node index.
    pub fn listings(&self) -> &[Listing] {
        &self.listings
    }

    pub fn pool_datacenters(&self) -> &[PoolDatacenter] {
        &self.node_index.pool_datacenters
    }

    /// The nodes of one pool and datacenter that may be given new allocations, oldest first.
    pub fn ready_in(&self, pool_datacenter: u32) -> &[NodeId] {
        let first = NodeId::from_index(0);
        &self.ready_nodes[self.ready_position(pool_datacenter, first)..self.ready_position(pool_datacenter + 1, first)]
    }

    pub fn unready_count(&self) -> usize {
        self.listings.len() - self.ready_nodes.len()
    }

    /// Stores a node's description under a new computed class. A node that is new, or was gone, is initializing.
    pub fn register_node(&mut self, node: Arc<Node>) -> NodeId {
        if !self.node_pools.contains_key(&node.pool) {
            self.put_node_pool(NodePool { name: node.pool.clone(), ..NodePool::default() });
        }
        let index = Arc::make_mut(&mut self.node_index);
        let id = *index.by_uuid.entry(node.id.clone()).or_insert(self.nodes.next_id());
        let pool_datacenter = index.pool_datacenter_of(&node);
        let profile = index.profile_of(&node, pool_datacenter);
        if self.nodes.get(id).is_none_or(|entry| entry.is_gone) {
            self.add_node(id, &node);
        }
        self.relist(id, Listing { pool_datacenter, ..self.listings[id.index()] });
        self.next_class += 1;
        let class = self.next_class;
        self.update_node(id, |entry| {
            (entry.profile, entry.class, entry.max_allocs) = (profile, class, node.max_allocs);
            (entry.capacity, entry.dynamic_ports) = (node.capacity(), unreserved_dynamic_ports(&node));
            entry.reserves_per_network = node.addresses().any(|address| !address.reserved_ports.ranges().is_empty());
            let is_open = !entry.reserves_per_network && node.reserved_ports.ranges().is_empty();
            entry.open_address =
                node.addresses().find(|name| is_open && name.alias == "default").map(|name| name.address);
            entry.dynamic_range = (node.min_dynamic_port, node.max_dynamic_port);
            entry.node = node;
        });
        id
    }

    fn add_node(&mut self, id: NodeId, node: &Arc<Node>) {
        let (usage, allocs) = self.nodes.remove(id).map(|old| (old.usage, old.allocs)).unwrap_or_default();
        let entry = NodeEntry {
            id,
            node: node.clone(),
            profile: 0,
            class: 0,
            capacity: Amount::default(),
            max_allocs: 0,
            dynamic_ports: 0,
            dynamic_range: (0, 0),
            open_address: None,
            reserves_per_network: false,
            usage,
            allocs,
            status: NodeStatus::Initializing,
            status_updated_at: self.now,
            is_eligible: !node.starts_ineligible,
            is_gone: false,
            drain: None,
            last_drain: None,
            events: vec![NodeEvent { at: self.now, subsystem: "Cluster", message: "Node registered" }],
            volumes: BTreeMap::new(),
            csi_plugins: node.csi_plugins.clone(),
            stamp: self.note(Object::Node(id)),
        };
        self.nodes.insert(id, entry);
        let listings = Arc::make_mut(&mut self.listings);
        listings.resize(listings.len().max(id.index() + 1), Listing { pool_datacenter: 0, is_ready: false });
    }

    pub fn update_node(&mut self, id: NodeId, change: impl FnOnce(&mut NodeEntry)) {
        let now = self.note(Object::Node(id));
        self.eased.push(id);
        let entry = &mut self.nodes[id];
        let status = entry.status;
        change(entry);
        entry.stamp.touch(now);
        if entry.status != status {
            entry.status_updated_at = self.now;
        }
        let is_ready = entry.is_ready();
        self.relist(id, Listing { is_ready, ..self.listings[id.index()] });
    }

    fn relist(&mut self, id: NodeId, listing: Listing) {
        let before = self.listings[id.index()];
        if before == listing {
            return;
        }
        if before.is_ready {
            let position = self.ready_position(before.pool_datacenter, id);
            Arc::make_mut(&mut self.ready_nodes).remove(position);
        }
        Arc::make_mut(&mut self.listings)[id.index()] = listing;
        if listing.is_ready {
            let position = self.ready_position(listing.pool_datacenter, id);
            Arc::make_mut(&mut self.ready_nodes).insert(position, id);
        }
    }

    fn ready_position(&self, pool_datacenter: u32, id: NodeId) -> usize {
        self.ready_nodes
            .partition_point(|other| (self.listings[other.index()].pool_datacenter, *other) < (pool_datacenter, id))
    }
}
