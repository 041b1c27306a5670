//! A node as its client describes it. What the servers know about it is in the state.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::sync::Arc;

use crate::{ClientSettings, Dur, PortList};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// A UUID. The cluster draws one if it is empty.
    pub id: String,
    pub name: String,
    pub datacenter: String,
    pub class: String,
    pub pool: String,
    pub attributes: Attributes,
    pub meta: Arc<BTreeMap<String, String>>,
    pub drivers: Arc<BTreeMap<String, Driver>>,
    pub total: Amount,
    /// What `reserved` keeps from tasks. The speed of reserved cores is included in `cpu`.
    pub reserved: Amount,
    pub reserved_ports: PortList,
    pub cores: Arc<[Core]>,
    pub networks: Vec<NodeNetwork>,
    pub host_networks: Vec<HostNetwork>,
    pub min_dynamic_port: u16,
    pub max_dynamic_port: u16,
    pub host_volumes: BTreeMap<String, StaticVolume>,
    pub devices: Arc<[DeviceGroup]>,
    /// CSI node plugins that the node has without any job that runs them.
    pub csi_plugins: BTreeMap<String, CsiNodePlugin>,
    /// 0 is no limit.
    pub max_allocs: u32,
    pub max_kill_timeout: Dur,
    pub gc_volumes_on_node_gc: bool,
    pub starts_ineligible: bool,
    pub client: Arc<ClientSettings>,
}

impl Default for Node {
    /// A node with a client's default settings, and nothing fingerprinted.
    fn default() -> Node {
        Node {
            id: String::new(),
            name: String::new(),
            datacenter: "dc1".to_owned(),
            class: String::new(),
            pool: "default".to_owned(),
            attributes: Attributes::default(),
            meta: Arc::default(),
            drivers: Arc::default(),
            total: Amount::default(),
            reserved: Amount::default(),
            reserved_ports: PortList::default(),
            cores: Arc::default(),
            networks: Vec::new(),
            host_networks: Vec::new(),
            min_dynamic_port: 20_000,
            max_dynamic_port: 32_000,
            host_volumes: BTreeMap::new(),
            devices: Arc::default(),
            csi_plugins: BTreeMap::new(),
            max_allocs: 0,
            max_kill_timeout: Dur::secs(30),
            gc_volumes_on_node_gc: false,
            starts_ineligible: false,
            client: Arc::default(),
        }
    }
}

impl Node {
    /// What allocations may use.
    pub fn capacity(&self) -> Amount {
        self.total - self.reserved
    }

    /// Every address under each of its names, in the order in which ports try them.
    pub fn addresses(&self) -> impl Iterator<Item = &NodeAddress> + Clone {
        self.networks.iter().flat_map(|network| &network.addresses)
    }

    /// The value of a constraint's target such as `${meta.rack}`. Other text stands for itself.
    pub fn resolve<'a>(&'a self, target: &'a str) -> Option<&'a str> {
        let Some(name) = target.strip_prefix("${") else { return Some(target) };
        match name {
            "node.unique.id}" => Some(&self.id),
            "node.unique.name}" => Some(&self.name),
            "node.datacenter}" => Some(&self.datacenter),
            "node.class}" => Some(&self.class),
            "node.pool}" => Some(&self.pool),
            _ => match name.strip_suffix('}').unwrap_or(name).split_once('.')? {
                ("attr", key) => self.attributes.get(key),
                ("meta", key) => self.meta.get(key).map(String::as_str),
                _ => None,
            },
        }
    }
}

/// A node's attributes. Those that many nodes have in common are stored once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    /// Keys that do not start with `unique.`.
    pub shared: Arc<BTreeMap<String, String>>,
    /// Keys that start with `unique.`, and the `nomad.advertise.address` of old releases.
    pub unique: BTreeMap<String, String>,
}

impl Attributes {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.shared.get(key).or_else(|| self.unique.get(key)).map(String::as_str)
    }

    pub fn insert(&mut self, key: impl Into<String>, value: impl Into<String>) {
        let key = key.into();
        let map = if key.starts_with("unique.") { &mut self.unique } else { Arc::make_mut(&mut self.shared) };
        map.insert(key, value.into());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> + Clone {
        self.shared.iter().chain(&self.unique)
    }
}

/// CPU in MHz, memory and disk in MB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub cpu: i64,
    pub memory: i64,
    pub disk: i64,
}

impl Amount {
    pub fn covers(self, other: Amount) -> bool {
        self.cpu >= other.cpu && self.memory >= other.memory && self.disk >= other.disk
    }

    fn combine(self, other: Amount, with: impl Fn(i64, i64) -> i64) -> Amount {
        Amount {
            cpu: with(self.cpu, other.cpu),
            memory: with(self.memory, other.memory),
            disk: with(self.disk, other.disk),
        }
    }
}

impl Add for Amount {
    type Output = Amount;
    #[inline]
    fn add(self, other: Amount) -> Amount {
        self.combine(other, i64::saturating_add)
    }
}

impl Sub for Amount {
    type Output = Amount;
    #[inline]
    fn sub(self, other: Amount) -> Amount {
        self.combine(other, i64::saturating_sub)
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Amount) {
        *self = *self + other;
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Amount) {
        *self = *self - other;
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Driver {
    pub detected: bool,
    pub healthy: bool,
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Core {
    pub id: u16,
    pub mhz: i64,
    /// Tasks may have it: it is neither reserved nor outside `reservable_cores`.
    pub usable: bool,
}

/// An interface in mode `host`, or a mode without addresses: `bridge`, `cni/NAME`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeNetwork {
    pub mode: String,
    pub device: String,
    pub speed: i64,
    pub addresses: Vec<NodeAddress>,
}

/// An address under one host network's name.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeAddress {
    pub address: IpAddr,
    pub alias: String,
    /// The `reserved_ports` of that host network.
    pub reserved_ports: PortList,
}

/// A `host_network` block, whether or not it matched an address.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostNetwork {
    pub name: String,
    pub cidr: String,
    pub interface: String,
    pub reserved_ports: String,
}

/// A `host_volume` block.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StaticVolume {
    pub path: String,
    pub read_only: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeviceGroup {
    pub vendor: String,
    pub kind: String,
    pub model: String,
    /// As they would be written in a constraint: `16 GiB`, `true`.
    pub attributes: BTreeMap<String, String>,
    pub instances: Vec<DeviceInstance>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceInstance {
    pub id: String,
    pub healthy: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CsiNodePlugin {
    pub healthy: bool,
    /// 0 is no limit.
    pub max_volumes: u32,
    pub topology: BTreeMap<String, String>,
}
