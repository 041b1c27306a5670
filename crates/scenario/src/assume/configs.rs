//! A machine for each client config, for a scenario that has configs and describes no machine.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use sandtable_fingerprint::{Address, AgentConfig, ClientConfig};
use sandtable_model::job::Job;
use sandtable_syntax::hcl::quote;

use super::agents::Agent;
use super::draft::{self, Draft};
use super::equip::{add_drivers, drivers};
use super::suit;
use super::values::{Rule, solve};
use crate::files::stem;

/// `listings` are the names of the files that hold `ip addr` text.
pub(super) fn machines(clients: &[Agent], listings: &[&str], jobs: &[Job]) -> Vec<Draft> {
    let datacenters = datacenters(jobs);
    let members = suit::members(jobs);
    let mut homeless = 0;
    let mut drafts = Vec::new();
    for (client, listing) in pair(clients, listings) {
        let own = client.files.last().map_or("", String::as_str);
        let name = match listing {
            // Several machines share the config, so only their listings tell them apart.
            Some(listing) if listings.len() > clients.len() => stem(listing),
            _ => client.config.name().unwrap_or(stem(own)),
        };
        let mut draft = Draft { name: Some(name.to_owned()), ..Draft::default() };
        draft.set("config", if let [only] = &client.files[..] { quote(only) } else { draft::list(&client.files) });
        if client.config.datacenter().is_none() && !datacenters.is_empty() {
            draft.set("datacenter", quote(&datacenters[homeless % datacenters.len()]));
            homeless += 1;
        }
        if client.config.is_fragment() {
            draft.make_permissive();
        }
        add_drivers(&mut draft, client.config.plugins().chain(drivers(&members)).filter_map(driver));
        match listing {
            Some(listing) => draft.set("ip_addr", quote(listing)),
            None => draft.blocks.extend(interfaces(&client.config.client(), drafts.len() as u32)),
        }
        drafts.push(draft);
    }
    drafts
}

/// A datacenter that every job accepts or, failing that, one for each job.
fn datacenters(jobs: &[Job]) -> Vec<String> {
    let rules: Vec<Rule> = jobs.iter().map(|job| Rule::AnyOf(job.datacenters.clone())).collect();
    let mut shared = solve(&rules, []);
    if shared.is_empty() {
        shared = rules.chunks(1).filter_map(|rule| solve(rule, []).into_iter().next()).collect();
        shared.sort();
        shared.dedup();
    }
    shared
}

/// Whether the config says which drivers run, or whether `raw_exec` does.
pub fn speaks_of_drivers(config: &AgentConfig) -> bool {
    let options = ["raw_exec.enable", "allowlist", "denylist", "whitelist", "blacklist"];
    config.place("plugin.raw_exec").is_some()
        || options.iter().any(|option| config.place(&format!("client.options.driver.{option}")).is_some())
}

/// The driver that a task or a `plugin` block names. `raw_exec` is left to its config, which may have it off.
fn driver(plugin: &str) -> Option<&str> {
    let driver = plugin.strip_prefix("nomad-driver-").unwrap_or(plugin);
    Some(driver).filter(|driver| *driver != "raw_exec" && !driver.contains("device"))
}

/// A listing goes to the config whose name it shares, and the rest go in order. Listings that are left over are more
/// machines with the last config.
fn pair<'a>(clients: &'a [Agent], listings: &[&'a str]) -> Vec<(&'a Agent, Option<&'a str>)> {
    let mut free = listings.to_vec();
    let words = |text: &'a str| text.split(|character: char| !character.is_alphanumeric());
    let mut namesake = |client: &'a Agent| {
        let names = [client.config.name(), client.files.last().map(|file| stem(file))];
        let names = |listing: &&'a str| {
            names.iter().flatten().any(|name| words(name).all(|it| words(listing).any(|word| word == it)))
        };
        free.iter().position(names).map(|position| free.remove(position))
    };
    let mut pairs: Vec<_> = clients.iter().map(|client| (client, namesake(client))).collect();
    let mut free = free.into_iter();
    for (_, listing) in pairs.iter_mut().filter(|(_, listing)| listing.is_none()) {
        *listing = free.next();
    }
    pairs.extend(free.filter_map(|listing| Some((clients.last()?, Some(listing)))));
    pairs
}

/// Blocks that give each host network one address, and the default interface its own.
fn interfaces(client: &ClientConfig, machine: u32) -> Vec<String> {
    let mut devices: BTreeMap<String, Vec<Address>> = BTreeMap::new();
    let networks = client.host_networks.iter().map(|network| (network.interface.as_str(), network.cidr.as_str()));
    let mut wanted: Vec<_> = networks.chain(client.network_interface.as_deref().map(|name| (name, ""))).collect();
    // The narrowest range first, so that a wider one around it is served by the same address.
    wanted.sort_by_key(|(interface, cidr)| std::cmp::Reverse(range(interface, cidr).map(|range| range.prefix)));
    for (interface, cidr) in wanted {
        let named = Some(interface).filter(|name| !name.is_empty() && !name.contains("{{"));
        let range = range(interface, cidr);
        let mut known = devices.iter().filter(|(name, _)| named.is_none_or(|named| named == *name)).flat_map(|it| it.1);
        let is_served = known.any(|address| range.is_none_or(|range| contains(range, address.ip)));
        let is_built_in = match (named, range) {
            (Some(name), range) => name == "lo" || name == "eth0" && range.is_none(),
            (None, Some(range)) => range.ip.is_loopback() || contains(range, Ipv4Addr::new(172, 20, 0, 11).into()),
            (None, None) => true,
        };
        if !is_served && !is_built_in {
            let spare = (1..)
                .map(|number| format!("eth{number}"))
                .find(|name| !is_named(client, name) && !devices.contains_key(name));
            let private = Address::new(Ipv4Addr::new(10, 200, devices.len() as u8, 0), 24);
            let address = host_in(range.unwrap_or(private), machine);
            devices.entry(named.map(str::to_owned).or(spare).unwrap_or_default()).or_default().push(address);
        }
    }
    let block = |(name, addresses): (&String, &Vec<Address>)| {
        draft::interface(name, &addresses.iter().map(Address::to_string).collect::<Vec<_>>())
    };
    devices.iter().map(block).collect()
}

fn is_named(client: &ClientConfig, device: &str) -> bool {
    client.network_interface.as_deref() == Some(device) || client.host_networks.iter().any(|it| it.interface == device)
}

/// The first range of `cidr`, or one that an interface's template filters by.
fn range(interface: &str, cidr: &str) -> Option<Address> {
    let filter = if interface.contains("include") { interface } else { "" };
    let words = cidr.split(',').chain(filter.split(['"', '`', '\\']));
    words.filter(|word| word.contains('/')).find_map(|word| word.parse().ok())
}

/// The address as a number, and how many of its bits the prefix leaves to hosts.
fn bits(address: Address) -> (u128, u32) {
    match address.ip {
        IpAddr::V4(ip) => (ip.to_bits().into(), 32 - u32::from(address.prefix)),
        IpAddr::V6(ip) => (ip.to_bits(), 128 - u32::from(address.prefix)),
    }
}

fn contains(range: Address, ip: IpAddr) -> bool {
    let ((base, free), (other, _)) = (bits(range), bits(Address::new(ip, 0)));
    range.ip.is_ipv4() == ip.is_ipv4() && base.checked_shr(free) == other.checked_shr(free)
}

fn host_in(range: Address, machine: u32) -> Address {
    let (base, free) = bits(range);
    let mask = u128::MAX.checked_shr(128 - free).unwrap_or(0);
    let number = base & !mask | (u128::from(machine) + 1).min(mask);
    let ip: IpAddr =
        if range.ip.is_ipv4() { Ipv4Addr::from_bits(number as u32).into() } else { Ipv6Addr::from_bits(number).into() };
    Address::new(ip, range.prefix)
}

#[cfg(test)]
mod tests {
    use sandtable_model::Release;

    use super::*;

    #[test]
    fn each_host_network_gets_one_address() {
        let text = r#"
            network_interface = "ens3"
            host_network "wide"   { cidr = "10.0.0.0/8" }
            host_network "narrow" { cidr = "10.0.1.248/30" }
            host_network "single" { cidr = "fd00::7/128" }
            host_network "mesh"   { interface = "wg0" }
            host_network "local"  { cidr = "127.0.0.1/32" }"#;
        let client = AgentConfig::parse("c", text, &Release::default()).unwrap().client();
        let expected = [
            r#"interface "ens3" { addresses = ["10.200.3.1/24"] }"#,
            r#"interface "eth1" { addresses = ["fd00::7/128"] }"#,
            r#"interface "eth2" { addresses = ["10.0.1.249/30"] }"#,
            r#"interface "wg0" { addresses = ["10.200.2.1/24"] }"#,
        ];
        assert_eq!(interfaces(&client, 0), expected);
    }
}
