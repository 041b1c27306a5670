//! The address templates of go-sockaddr, as far as they choose an interface: `{{ GetAllInterfaces | ... }}`.

use std::cmp::Ordering;
use std::net::IpAddr;

use ipnet::IpNet;
use regex_lite::Regex;

use crate::{Address, Interface};

/// The special-purpose ranges of RFC 6890, which the templates call private.
const SPECIAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::1/128 ::/128 \
    64:ff9b::/96 100::/64 2001::/16 2002::/16 fc00::/7 fe80::/10";
/// Those of them that routers do not forward.
const UNROUTED: &str = "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 192.0.0.0/24 192.0.2.0/24 198.51.100.0/24 \
    203.0.113.0/24 240.0.0.0/4 ::1/128 ::/128 2001:db8::/32 2001:10::/28 fe80::/10";

#[derive(Clone, Copy)]
struct Entry<'a> {
    interface: &'a Interface,
    address: Address,
    on_default_route: bool,
}

enum Piped<'a> {
    Entries(Vec<Entry<'a>>),
    Text(String),
}

/// Text without `{{` comes back as it is.
pub(crate) fn render(template: &str, interfaces: &[Interface], default_route: &str) -> Result<String, String> {
    if !template.contains("{{") {
        return Ok(template.to_owned());
    }
    let mut all = Vec::new();
    for interface in interfaces {
        let on_default_route = interface.name == default_route;
        all.extend(interface.addresses.iter().map(|&address| Entry { interface, address, on_default_route }));
    }
    let (mut rendered, mut rest) = (String::new(), template);
    while let Some((before, opened)) = rest.split_once("{{") {
        let (pipeline, after) = opened.split_once("}}").ok_or("unclosed action")?;
        let mut piped = None;
        for call in calls(pipeline.trim_matches('-'))? {
            piped = Some(apply(&call, piped, &all)?);
        }
        let Some(Piped::Text(text)) = piped else {
            return Err("the pipeline must end with `attr \"name\"`".into());
        };
        rendered = rendered + before + &text;
        rest = after;
    }
    Ok((rendered + rest).trim().to_owned())
}

/// The words of each call in a pipeline, with quotes removed.
fn calls(pipeline: &str) -> Result<Vec<Vec<String>>, String> {
    let (mut calls, mut words) = (Vec::new(), Vec::new());
    let mut rest = pipeline.trim_start();
    while let Some(first) = rest.chars().next() {
        let end = match first {
            '|' => {
                calls.push(std::mem::take(&mut words));
                1
            }
            '"' | '`' => {
                let (quoted, _) = rest[1..].split_once(first).ok_or("unterminated quoted string")?;
                words.push(if first == '"' { quoted.replace("\\\\", "\\") } else { quoted.to_owned() });
                quoted.len() + 2
            }
            _ => {
                let end = rest.find(|c: char| c.is_whitespace() || c == '|').unwrap_or(rest.len());
                words.push(rest[..end].to_owned());
                end
            }
        };
        rest = rest[end..].trim_start();
    }
    calls.push(words);
    Ok(calls)
}

fn apply<'a>(call: &[String], piped: Option<Piped<'a>>, all: &[Entry<'a>]) -> Result<Piped<'a>, String> {
    let words: Vec<_> = call.iter().map(String::as_str).collect();
    let Some(Piped::Entries(mut entries)) = piped else {
        return start(&words, all);
    };
    match words[..] {
        [verb @ ("include" | "exclude"), key, wanted] => {
            let matches = selector(key, wanted)?;
            entries.retain(|entry| matches(entry) == (verb == "include"));
        }
        ["sort", keys] => sort(&mut entries, keys)?,
        ["limit", count] => entries.truncate(number(count)?),
        ["offset", count] => drop(entries.drain(..number(count)?.min(entries.len()))),
        ["unique", key] => entries.dedup_by_key(|entry| attribute(entry, key)),
        ["attr", key] => {
            return Ok(Piped::Text(entries.first().map_or(Ok(String::new()), |first| attribute(first, key))?));
        }
        ["join", key, separator] => {
            let values: Result<Vec<_>, _> = entries.iter().map(|entry| attribute(entry, key)).collect();
            return Ok(Piped::Text(values?.join(separator)));
        }
        _ => return Err(unknown(&words)),
    }
    Ok(Piped::Entries(entries))
}

fn start<'a>(words: &[&str], all: &[Entry<'a>]) -> Result<Piped<'a>, String> {
    let routable = |private: bool| -> Result<Vec<Entry<'a>>, String> {
        let wanted = |entry: &&Entry| {
            let ip = entry.address.ip;
            entry.interface.up && !within(UNROUTED, ip) && within(SPECIAL, ip) == private
        };
        let mut entries: Vec<_> = all.iter().filter(wanted).copied().collect();
        sort(&mut entries, "default,type,size")?;
        Ok(entries)
    };
    let first_ip = |entries: Vec<Entry>| entries.first().map(|entry| entry.address.ip.to_string()).unwrap_or_default();
    Ok(match words {
        ["GetAllInterfaces"] => Piped::Entries(all.to_vec()),
        ["GetDefaultInterfaces"] => {
            Piped::Entries(all.iter().filter(|entry| entry.on_default_route).copied().collect())
        }
        ["GetPrivateInterfaces"] => Piped::Entries(routable(true)?),
        ["GetPublicInterfaces"] => Piped::Entries(routable(false)?),
        ["GetPrivateIP"] => Piped::Text(first_ip(routable(true)?)),
        ["GetPublicIP"] => Piped::Text(first_ip(routable(false)?)),
        ["GetInterfaceIP", name] => {
            let matches = selector("name", name)?;
            let wanted = |entry: &&Entry| matches(entry) && !within(UNROUTED, entry.address.ip);
            Piped::Text(first_ip(all.iter().filter(wanted).copied().collect()))
        }
        _ => return Err(unknown(words)),
    })
}

fn unknown(words: &[&str]) -> String {
    format!("function {:?} not defined", words.first().unwrap_or(&""))
}

fn number(word: &str) -> Result<usize, String> {
    word.parse::<u32>().map(|count| count as usize).map_err(|_| format!("expected integer; found {word}"))
}

fn within(ranges: &str, ip: IpAddr) -> bool {
    ranges.split([' ', '|']).filter_map(|range| range.parse::<IpNet>().ok()).any(|range| range.contains(&ip))
}

type Selector<'a> = Box<dyn Fn(&Entry) -> bool + 'a>;

fn selector<'a>(key: &str, wanted: &'a str) -> Result<Selector<'a>, String> {
    let pattern = || Regex::new(wanted).map_err(|error| format!("unable to compile regexp {wanted:?}: {error}"));
    let choices = move || wanted.split('|').map(str::to_ascii_lowercase);
    Ok(match key.to_ascii_lowercase().as_str() {
        "name" => pattern().map(|pattern| Box::new(move |entry: &Entry| pattern.is_match(&entry.interface.name)))?,
        "address" => {
            pattern().map(|pattern| Box::new(move |entry: &Entry| pattern.is_match(&entry.address.to_string())))?
        }
        "network" => Box::new(move |entry| within(wanted, entry.address.ip)),
        "size" => Box::new(move |entry| choices().any(|size| size == entry.address.prefix.to_string())),
        "type" => {
            Box::new(move |entry| choices().any(|kind| kind == "ip" || kind == family(entry).to_ascii_lowercase()))
        }
        "flag" | "flags" => Box::new(move |entry| choices().all(|flag| has_flag(entry, &flag))),
        "rfc" | "rfcs" => Box::new(move |entry| choices().any(|rfc| within(ranges_of_rfc(&rfc), entry.address.ip))),
        _ => return Err(format!("invalid selector {key:?}")),
    })
}

fn ranges_of_rfc(number: &str) -> &'static str {
    match number {
        "1918" => "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16",
        "3927" => "169.254.0.0/16",
        "4193" => "fc00::/7",
        "6598" => "100.64.0.0/10",
        "6890" => SPECIAL,
        _ => "",
    }
}

fn has_flag(entry: &Entry, flag: &str) -> bool {
    let Entry { interface, address, .. } = entry;
    match flag {
        "up" => interface.up,
        "down" => !interface.up,
        "loopback" => interface.name == "lo",
        "broadcast" | "multicast" => interface.name != "lo",
        "forwardable" => !within(UNROUTED, address.ip),
        "link-local unicast" => address.is_link_local(),
        "global unicast" => !address.is_link_local() && !address.ip.is_loopback(),
        _ => false,
    }
}

fn family(entry: &Entry) -> &'static str {
    if entry.address.ip.is_ipv4() { "IPv4" } else { "IPv6" }
}

fn attribute(entry: &Entry, key: &str) -> Result<String, String> {
    match key.to_ascii_lowercase().as_str() {
        "name" => Ok(entry.interface.name.clone()),
        "address" => Ok(entry.address.ip.to_string()),
        "type" => Ok(family(entry).to_owned()),
        _ => Err(format!("unsupported attribute name {key:?}")),
    }
}

fn sort(entries: &mut [Entry], keys: &str) -> Result<(), String> {
    // The sort is stable, so sorting by the last key first leaves the first one in charge.
    for key in keys.rsplit(',').map(str::trim) {
        let compare: fn(&Entry, &Entry) -> Ordering = match key.trim_start_matches(['+', '-']) {
            "address" => |a, b| a.address.ip.cmp(&b.address.ip),
            "default" => |a, b| b.on_default_route.cmp(&a.on_default_route),
            "name" => |a, b| a.interface.name.cmp(&b.interface.name),
            "private" => |a, b| within(SPECIAL, b.address.ip).cmp(&within(SPECIAL, a.address.ip)),
            "size" => |a, b| a.address.prefix.cmp(&b.address.prefix),
            "type" => |a, b| family(a).cmp(family(b)),
            _ => return Err(format!("unknown sort type: {key:?}")),
        };
        entries.sort_by(|a, b| if key.starts_with('-') { compare(b, a) } else { compare(a, b) });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn pipelines_choose_interfaces() {
        let listing = "lo UNKNOWN 127.0.0.1/8\nens3 UP 10.0.0.2/24\nens4 UP 8.1.0.2/24\nwg0 UP 100.64.0.1/10";
        let interfaces = crate::parse_ip_addr("ip", listing).unwrap().interfaces;
        let render = |pipeline| super::render(&format!("{{{{ {pipeline} }}}}"), &interfaces, "ens3");
        for (pipeline, expected) in [
            (r#"GetDefaultInterfaces | attr "name""#, "ens3"),
            (r#"GetPublicInterfaces | limit 1 | attr "name""#, "ens4"),
            (r#"GetPrivateInterfaces | exclude "rfc" "1918" | attr "name""#, "wg0"),
            (r#"GetAllInterfaces | include "name" `^(ens|x)` | sort "-name" | attr "address""#, "8.1.0.2"),
            (r#"GetAllInterfaces | include "network" "192.168.0.0/16" | attr "name""#, ""),
            (r#"GetInterfaceIP "wg0""#, "100.64.0.1"),
        ] {
            assert_eq!(render(pipeline).as_deref(), Ok(expected), "{pipeline}");
        }
        assert_eq!(render("GetAll").unwrap_err(), "function \"GetAll\" not defined");
    }
}
