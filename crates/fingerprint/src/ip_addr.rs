//! Pasted output of `ip addr`: the long form, `-brief` or `-oneline`, with or without prompts and `ip route`.

use sandtable_syntax::{Diagnostic, Message, Source, Span, limits, paste};

use crate::{Address, Interface};

/// Prefixes of the interfaces that container runtimes and VPNs make. They rarely have the default route.
const VIRTUAL: [&str; 13] =
    ["docker", "br-", "veth", "nomad", "cni", "virbr", "podman", "wg", "tun", "tailscale", "nebula", "zt", "flannel"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub interfaces: Vec<Interface>,
    /// Named by a pasted `default via` line. Otherwise a listing that includes `lo` is taken to be whole, and this
    /// is its first physical interface with a routable address. An excerpt leaves it unset.
    pub default_interface: Option<String>,
}

pub fn looks_like_ip_addr(text: &str) -> bool {
    let mut has_interface = false;
    plain(text).lines().any(|line| match Line::read(line) {
        Line::Header { .. } => std::mem::replace(&mut has_interface, true),
        Line::Whole { .. } => true,
        Line::Address(word) => has_interface || word.parse::<Address>().is_ok(),
        _ => false,
    }) || has_interface
}

pub fn parse_ip_addr(file: &str, text: &str) -> Result<Listing, Diagnostic> {
    if text.len() > limits::FILE_BYTES {
        return Err(Diagnostic::error(file, limits::TOO_LARGE));
    }
    let source = Source::new(file, &plain(text));
    let mut reader = Reader::default();
    let mut offset = 0;
    for line in source.text().split_inclusive('\n') {
        reader.take(line).map_err(|(word, message)| {
            let start = offset + line.find(word).unwrap_or(0);
            source.error(Span::new(start, start + word.len()), message)
        })?;
        offset += line.len();
    }
    let Reader { interfaces, route, .. } = reader;
    if interfaces.is_empty() {
        let help = "paste the output of `ip addr`, which has lines such as `2: eth0: <BROADCAST,UP>`";
        return Err(Diagnostic::error(file, "no interface is listed").with_help(help));
    }
    let route = route.filter(|route| interfaces.iter().any(|interface| &interface.name == route));
    Ok(Listing { default_interface: route.or_else(|| likely_default(&interfaces)), interfaces })
}

fn likely_default(interfaces: &[Interface]) -> Option<String> {
    interfaces.iter().find(|interface| interface.name == "lo")?;
    let routable = |address: &Address| !address.ip.is_loopback() && !address.is_link_local();
    let candidates = interfaces.iter().filter(|each| each.name != "lo" && each.addresses.iter().any(routable));
    let is_virtual = |name: &str| VIRTUAL.iter().any(|prefix| name.starts_with(prefix));
    candidates.min_by_key(|each| (!each.up, is_virtual(&each.name))).map(|each| each.name.clone())
}

/// The text without a terminal's colour codes.
fn plain(text: &str) -> String {
    let cleaned = paste::clean(text);
    let mut pieces = cleaned.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| {
        let after_codes = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        after_codes.strip_prefix('m').unwrap_or(piece)
    });
    [first].into_iter().chain(rest).collect()
}

enum Line<'a> {
    /// `2: eth0: <BROADCAST,UP> mtu 1500`
    Header {
        name: &'a str,
        up: bool,
    },
    /// `link/ether 08:00:27:9b:e1:25`
    Mac(&'a str),
    /// `inet 10.0.1.5/24 scope global eth0`
    Address(&'a str),
    /// `eth0 UP 10.0.1.5/24 fe80::1/64`, or `2: eth0 inet 10.0.1.5/24`
    Whole {
        name: &'a str,
        up: bool,
        addresses: Vec<&'a str>,
    },
    /// `default via 10.0.1.1 dev eth0`
    DefaultRoute(&'a str),
    Other,
}

impl<'a> Line<'a> {
    fn read(line: &'a str) -> Self {
        let words: Vec<_> = line.split_whitespace().collect();
        let is_index = |word: &str| word.strip_suffix(':').is_some_and(|digits| digits.parse::<u32>().is_ok());
        // A VLAN or one end of a pair is listed as NAME@PARENT.
        let bare = |name: &'a str| name.trim_end_matches(':').split('@').next().unwrap_or_default();
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "@._-".contains(c));
        match words[..] {
            [index, name, flags, ..] if is_index(index) && flags.starts_with('<') => {
                Self::Header { name: bare(name), up: flags.split(['<', ',', '>']).any(|flag| flag == "UP") }
            }
            [index, name, "inet" | "inet6", address, ..] if is_index(index) => {
                Self::Whole { name: bare(name), up: true, addresses: vec![address] }
            }
            [name, state @ ("UP" | "DOWN" | "UNKNOWN"), ref rest @ ..] if is_name(name) => {
                let addresses = rest.iter().copied().filter(|word| word.contains('/')).collect();
                Self::Whole { name: bare(name), up: state != "DOWN", addresses }
            }
            ["link/ether", mac, ..] => Self::Mac(mac),
            ["inet" | "inet6", address, ..] if address != "=" => Self::Address(address),
            ["default", ref rest @ ..] => {
                rest.windows(2).find(|pair| pair[0] == "dev").map_or(Self::Other, |pair| Self::DefaultRoute(pair[1]))
            }
            _ => Self::Other,
        }
    }
}

#[derive(Default)]
struct Reader {
    interfaces: Vec<Interface>,
    current: Option<usize>,
    route: Option<String>,
}

/// The word at fault, and why.
type Fault<'a> = (&'a str, Message);

impl Reader {
    fn take<'a>(&mut self, line: &'a str) -> Result<(), Fault<'a>> {
        match Line::read(line) {
            Line::Header { name, up } => self.open(name, up)?,
            Line::Whole { name, up, addresses } => {
                self.open(name, up)?;
                addresses.into_iter().try_for_each(|address| self.add(address))?;
            }
            Line::Mac(mac) => {
                if let Some(current) = self.current {
                    mac.clone_into(&mut self.interfaces[current].mac);
                }
            }
            Line::Address(address) => self.add(address)?,
            Line::DefaultRoute(name) => drop(self.route.get_or_insert_with(|| name.to_owned())),
            Line::Other => {}
        }
        Ok(())
    }

    fn open<'a>(&mut self, name: &'a str, up: bool) -> Result<(), Fault<'a>> {
        let known = self.interfaces.iter().position(|interface| interface.name == name);
        self.current = known.or(Some(self.interfaces.len()));
        if known.is_none() {
            self.interfaces.push(Interface { up, ..Interface::new(name, Vec::new()) });
        }
        within_limit(name, self.interfaces.len())
    }

    fn add<'a>(&mut self, word: &'a str) -> Result<(), Fault<'a>> {
        let orphan = "this address has no interface above it: paste the line such as `2: eth0: <BROADCAST,UP>` too";
        let addresses = &mut self.interfaces[self.current.ok_or_else(|| (word, Message::from(orphan)))?].addresses;
        let address = word.parse::<Address>().map_err(|message| (word, Message::from(message)))?;
        if !addresses.contains(&address) {
            addresses.push(address);
        }
        within_limit(word, addresses.len())
    }
}

fn within_limit(word: &str, count: usize) -> Result<(), Fault<'_>> {
    if count > limits::OBJECT_KEYS {
        return Err((word, Message::past_limit("the limit on interfaces, and on the addresses of one, is 5,000")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXCERPT: &str = "\
4: eth2@if9: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 state UP
    link/ether 08:00:27:00:00:01 brd ff:ff:ff:ff:ff:ff
    inet 10.0.1.9/24 brd 10.0.1.255 scope global eth2
       valid_lft forever preferred_lft forever
    inet6 fe80::1/64 scope link
";

    fn read(text: &str) -> String {
        assert!(looks_like_ip_addr(text), "{text}");
        let listing = parse_ip_addr("ip.txt", text).unwrap();
        let show = |interface: &Interface| {
            let addresses: Vec<_> = interface.addresses.iter().map(Address::to_string).collect();
            format!("{}[{}] ", interface.name, addresses.join(" "))
        };
        listing.interfaces.iter().map(show).collect::<String>() + listing.default_interface.as_deref().unwrap_or("-")
    }

    #[test]
    fn every_form_gives_the_same_interfaces() {
        for text in [
            EXCERPT.to_owned(),
            format!("```console\r\nroot@db:~# ip addr\r\n{}root@db:~#\r\n```", EXCERPT.replace('\n', "\r\n")),
            EXCERPT.replace("10.0.1.9", "\x1b[35m10.0.1.9\x1b[0m").replace(' ', "\u{a0}"),
            "$ ip -br a\neth2@if9   UP   10.0.1.9/24 metric 100 fe80::1/64".to_owned(),
            "4: eth2 inet 10.0.1.9/24 scope global\\ valid_lft\n4: eth2 inet6 fe80::1/64 scope link".to_owned(),
        ] {
            assert_eq!(read(&text), "eth2[10.0.1.9/24 fe80::1/64] -");
        }
    }

    #[test]
    fn a_whole_listing_has_a_default_route() {
        let whole = "lo UNKNOWN 127.0.0.1/8\ndocker0 UP 172.17.0.1/16\nens3 UP 10.0.0.2/24\nens4 UP 10.1.0.2/24\n";
        assert!(read(whole).ends_with(" ens3"));
        assert!(read(&format!("{whole}$ ip r\ndefault via 10.1.0.1 dev ens4 proto dhcp")).ends_with(" ens4"));
    }

    #[test]
    fn a_masked_address_is_an_error_at_its_line() {
        let error = parse_ip_addr("ip.txt", &EXCERPT.replace("10.0.1.9", "10.x.x.9")).unwrap_err();
        assert_eq!(error.one_line(), "ip.txt:3,10-21: `10.x.x.9/24` is not an address such as 10.0.1.5/24");
        assert!(!looks_like_ip_addr("client {\n  enabled = true\n}"));
    }
}
