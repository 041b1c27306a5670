//! Which addresses of a machine a node offers, and under which host networks' names.

use ipnet::IpNet;
use sandtable_model::node::{HostNetwork, NodeAddress, NodeNetwork};
use sandtable_model::{PortList, Quirk, Release};

use crate::config::Settings;
use crate::{Address, Interface, StartupError, sockaddr};

/// A `host_network` block, read once for any number of machines.
#[derive(Clone, Debug)]
struct Rule {
    name: String,
    interface: String,
    /// `None` without a `cidr`. A range that does not parse is left out, and so matches nothing.
    ranges: Option<Vec<IpNet>>,
    reserved_ports: PortList,
}

#[derive(Clone, Debug)]
pub(crate) struct NetworkRules {
    rules: Vec<Rule>,
    network_interface: Option<String>,
    prefers_ipv6: Option<bool>,
    disallow_link_local: bool,
    names_hide_default: bool,
    speed: i64,
}

impl NetworkRules {
    pub fn new(client: &Settings, networks: &[HostNetwork], release: &Release) -> Self {
        let rule = |network: &HostNetwork| Rule {
            name: network.name.clone(),
            interface: network.interface.clone(),
            ranges: (!network.cidr.is_empty()).then(|| network.cidr.split(',').flat_map(str::parse).collect()),
            reserved_ports: network.reserved_ports.parse().unwrap_or_default(),
        };
        Self {
            rules: networks.iter().map(rule).collect(),
            network_interface: client.text("network_interface").map(String::from),
            prefers_ipv6: client.text("preferred_address_family").map(|family| family == "ipv6"),
            disallow_link_local: client.block("options").says_yes("fingerprint.network.disallow_link_local"),
            names_hide_default: release.has(Quirk::HostNetworkHidesDefault),
            speed: client.integer("network_speed").unwrap_or(1000),
        }
    }

    /// The interface whose addresses are named `default`.
    pub fn default_interface<'a>(&self, all: &'a [Interface], route: &str) -> Result<&'a Interface, StartupError> {
        let written = self.network_interface.as_deref().unwrap_or(route);
        let name =
            sockaddr::render(written, all, route).map_err(|why| format!("unable to parse template {written:?}: {why}"));
        let interface = name.and_then(|name| match all.iter().find(|interface| interface.name == name) {
            Some(interface) => Ok(interface),
            None if name.is_empty() => Err(format!("template {written:?} evaluated to empty result")),
            None => Err(format!("invalid interface name {name:?}")),
        });
        interface.map_err(StartupError::NetworkInterface)
    }

    /// The address in `unique.network.ip-address`.
    pub fn first_address(&self, default: &Interface) -> Option<Address> {
        let mut addresses = default.addresses.clone();
        self.sift(&mut addresses, |address| *address);
        addresses.first().copied()
    }

    pub fn networks(&self, all: &[Interface], route: &str, default: &Interface) -> Vec<NodeNetwork> {
        // A template that fails matches nothing.
        let wanted = |rule: &Rule| sockaddr::render(&rule.interface, all, route).unwrap_or_default();
        let rules: Vec<_> = self.rules.iter().map(|rule| (rule, wanted(rule))).collect();
        let mut networks = Vec::new();
        for interface in all {
            let mut addresses = Vec::new();
            for &Address { ip: address, .. } in &interface.addresses {
                let named_before = addresses.len();
                for (rule, wanted) in &rules {
                    let in_range =
                        rule.ranges.as_ref().is_none_or(|all| all.iter().any(|range| range.contains(&address)));
                    if in_range && (rule.interface.is_empty() || *wanted == interface.name) {
                        let (alias, reserved_ports) = (rule.name.clone(), rule.reserved_ports.clone());
                        addresses.push(NodeAddress { address, alias, reserved_ports });
                    }
                }
                let names = &addresses[named_before..];
                let is_hidden = names.iter().any(|named| self.names_hide_default || named.alias == "default");
                if interface.name == default.name && !is_hidden {
                    let reserved_ports = self.rules.iter().find(|rule| rule.name == "default");
                    let reserved_ports = reserved_ports.map(|rule| rule.reserved_ports.clone()).unwrap_or_default();
                    addresses.push(NodeAddress { address, alias: "default".into(), reserved_ports });
                }
            }
            self.sift(&mut addresses, |named| Address::new(named.address, 0));
            if !addresses.is_empty() {
                let device = interface.name.clone();
                networks.push(NodeNetwork { mode: "host".into(), device, speed: self.speed, addresses });
            }
        }
        if let Some(ipv6) = self.prefers_ipv6 {
            networks.sort_by_key(|network| network.addresses[0].address.is_ipv6() != ipv6);
        }
        networks
    }

    /// Drops link-local addresses unless they are all there is, and puts the preferred family first.
    fn sift<T>(&self, items: &mut Vec<T>, address: fn(&T) -> Address) {
        if self.disallow_link_local || items.iter().any(|item| !address(item).is_link_local()) {
            items.retain(|item| !address(item).is_link_local());
        }
        if let Some(ipv6) = self.prefers_ipv6 {
            items.sort_by_key(|item| address(item).ip.is_ipv6() != ipv6);
        }
    }
}
