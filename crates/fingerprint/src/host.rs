//! A machine: all that an agent finds out by looking, and no config file says.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr};

use sandtable_model::node::DeviceGroup;

use crate::{Address, Cloud, Interface, Listing};

/// The plugins of the CNI project's release archive, which Nomad's installation guide unpacks.
const REFERENCE_CNI_PLUGINS: &str = "bandwidth bridge dhcp dummy firewall host-device host-local ipvlan loopback \
                                     macvlan portmap ptp sbr static tap tuning vlan vrf";

/// What any number of alike machines have in common.
#[derive(Clone, Debug)]
pub struct Host {
    pub cpu_mhz: i64,
    pub memory_mb: i64,
    pub disk_mb: i64,
    /// When unset, one core for every 2,000 MHz.
    pub cores: Option<u32>,
    /// `lo` is added if it is missing, and so is `eth0` unless `default_interface` is set.
    pub interfaces: Vec<Interface>,
    /// The interface that has the default route.
    pub default_interface: Option<String>,
    /// Installed drivers. `raw_exec` is part of every agent, and its config decides.
    pub drivers: Vec<String>,
    /// Versions by executable name.
    pub cni_plugins: BTreeMap<String, String>,
    /// The names in the CNI config directory, each of which gives a network mode `cni/NAME`.
    pub cni_networks: Vec<String>,
    /// The version of the Consul agent that answers, if one does.
    pub consul: Option<String>,
    /// The version of the Vault server that answers, if one does.
    pub vault: Option<String>,
    /// Vault is asked when the config enables it, when there is no config at all, or when this is set and the
    /// config has no `vault` block.
    pub assume_vault: bool,
    /// Laid over the fingerprint. An empty value removes the attribute.
    pub attributes: BTreeMap<String, String>,
    pub cloud: Option<Cloud>,
    pub devices: Vec<DeviceGroup>,
    /// This and the next three win over the config, as the agent's flags do.
    pub datacenter: Option<String>,
    pub node_class: Option<String>,
    pub node_pool: Option<String>,
    pub meta: BTreeMap<String, String>,
    /// If set, a task can run no other program of the machine's, beyond those that every machine has.
    pub programs: Option<Vec<String>>,
    /// Likewise for users.
    pub users: Option<Vec<String>>,
    /// Its client's config is not fully known, so it is taken to allow and to have what tasks need.
    pub is_permissive: bool,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            cpu_mhz: 4000,
            memory_mb: 8192,
            disk_mb: 102_400,
            cores: None,
            interfaces: Vec::new(),
            default_interface: None,
            drivers: ["docker", "exec", "mock_driver"].map(String::from).into(),
            cni_plugins: REFERENCE_CNI_PLUGINS.split(' ').map(|name| (name.into(), "v1.6.2".into())).collect(),
            cni_networks: Vec::new(),
            consul: Some("1.21.5".into()),
            vault: Some("1.20.4".into()),
            assume_vault: false,
            attributes: BTreeMap::new(),
            cloud: None,
            devices: Vec::new(),
            datacenter: None,
            node_class: None,
            node_pool: None,
            meta: BTreeMap::new(),
            programs: None,
            users: None,
            is_permissive: false,
        }
    }
}

impl Host {
    /// This host with the interfaces of a pasted `ip addr`.
    #[must_use]
    pub fn with_listing(self, listing: Listing) -> Self {
        Self { interfaces: listing.interfaces, default_interface: listing.default_interface, ..self }
    }

    /// The interfaces of the `ordinal`-th machine in the kernel's order, and the one with the default route.
    pub fn wiring(&self, ordinal: u32) -> (Vec<Interface>, &str) {
        let lacks = |name: &str| self.interfaces.iter().all(|interface| interface.name != name);
        let mut interfaces = Vec::with_capacity(self.interfaces.len() + 2);
        if lacks("lo") {
            let addresses = vec![Address::new(Ipv4Addr::LOCALHOST, 8), Address::new(Ipv6Addr::LOCALHOST, 128)];
            interfaces.push(Interface::new("lo", addresses));
        }
        if self.default_interface.is_none() && lacks("eth0") {
            let ip = Ipv4Addr::from(u32::from(Ipv4Addr::new(172, 20, 0, 10)).wrapping_add(ordinal));
            interfaces.push(Interface::new("eth0", vec![Address::new(ip, 16)]));
        }
        interfaces.extend(self.interfaces.iter().cloned());
        interfaces.sort_by_key(|interface| interface.name != "lo");
        for interface in &mut interfaces {
            interface.addresses.sort_by_key(|address| address.ip.is_ipv6());
        }
        (interfaces, self.default_interface.as_deref().unwrap_or("eth0"))
    }
}

/// What tells one machine from others of its kind.
#[derive(Clone, Debug)]
pub struct Identity {
    /// A UUID, or empty for the cluster to draw one.
    pub id: String,
    pub hostname: String,
    /// From 1. It picks the address of an assumed `eth0`: 172.20.0.(10 + ordinal).
    pub ordinal: u32,
}
