//! Network interfaces and their addresses.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub name: String,
    pub addresses: Vec<Address>,
    pub up: bool,
    /// Empty when unknown.
    pub mac: String,
}

impl Interface {
    pub fn new(name: &str, addresses: Vec<Address>) -> Self {
        Self { name: name.to_owned(), addresses, up: true, mac: String::new() }
    }
}

/// An address with its prefix length, such as `10.0.1.5/24`. A bare address is a network of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub ip: IpAddr,
    pub prefix: u8,
}

impl Address {
    pub fn new(ip: impl Into<IpAddr>, prefix: u8) -> Self {
        Self { ip: ip.into(), prefix }
    }

    pub(crate) fn is_link_local(self) -> bool {
        match self.ip {
            IpAddr::V4(ip) => ip.is_link_local(),
            IpAddr::V6(ip) => ip.is_unicast_link_local(),
        }
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let network = text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        let network = network.map_err(|_| format!("`{text}` is not an address such as 10.0.1.5/24"))?;
        Ok(Self::new(network.addr(), network.prefix_len()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.ip, self.prefix)
    }
}
