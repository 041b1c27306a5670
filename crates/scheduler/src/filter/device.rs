//! Which devices match a request. Device values are typed, and numbers may carry a unit.

use std::borrow::Cow;
use std::cmp::Ordering;

use sandtable_model::Quirk;
use sandtable_model::job::{DeviceRequest, Group};
use sandtable_model::node::{DeviceGroup, Node};

use crate::Rejection;
use crate::draft::Draft;
use crate::operator::{holds_for_text, is_in_order};

const IDS: &str = "${device.ids}";

#[derive(Debug, PartialEq)]
enum Value<'a> {
    /// In its dimension's smallest unit. The dimension of a bare number is empty.
    Number(f64, &'static str),
    Bool(bool),
    Text(Cow<'a, str>),
}

impl Value<'_> {
    fn parse(text: &str) -> Value<'_> {
        let split = text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len());
        let number = text[..split].trim().parse::<f64>().ok().zip(unit(&text[split..]));
        match (number, sandtable_model::parse_go_bool(text)) {
            (Some((number, (factor, dimension))), _) => Value::Number(number * factor, dimension),
            (_, Some(truth)) => Value::Bool(truth),
            _ => Value::Text(text.into()),
        }
    }

    fn order(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Value::Number(a, of_a), Value::Number(b, of_b)) if of_a == of_b => a.partial_cmp(b),
            (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
            (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
            _ => None,
        }
    }
}

fn unit(name: &str) -> Option<(f64, &'static str)> {
    let (size, dimension) = name.strip_suffix("/s").map_or((name, "bytes"), |size| (size, "byte rate"));
    let power = |prefix: u8| b"KMGTPE".iter().position(|&known| known == prefix).map(|n| n as u32 + 1);
    match (name, size.as_bytes()) {
        ("", _) => Some((1.0, "")),
        ("MHz", _) => Some((1.0, "frequency")),
        ("GHz", _) => Some((1e3, "frequency")),
        ("mW", _) => Some((1.0, "power")),
        ("W", _) => Some((1e3, "power")),
        ("kW", _) => Some((1e6, "power")),
        ("MW", _) => Some((1e9, "power")),
        ("GW", _) => Some((1e12, "power")),
        (_, b"kB") => Some((1e3, dimension)),
        (_, &[prefix, b'B']) => Some((1000u64.pow(power(prefix)?) as f64, dimension)),
        (_, &[prefix, b'i', b'B']) => Some((1024u64.pow(power(prefix)?) as f64, dimension)),
        _ => None,
    }
}

fn resolve<'a>(target: &'a str, devices: &'a DeviceGroup, draft: &Draft) -> Option<Value<'a>> {
    let text = |text: &'a str| Some(Value::Text(text.into()));
    match target {
        "${device.vendor}" => text(&devices.vendor),
        "${device.type}" => text(&devices.kind),
        "${device.model}" => text(&devices.model),
        IDS if draft.meets(Quirk::NoDeviceIds) => None,
        IDS => Some(Value::Text(devices.instances.iter().map(|one| &*one.id).collect::<Vec<_>>().join(",").into())),
        _ if !target.starts_with("${") => Some(Value::parse(target)),
        _ => devices
            .attributes
            .get(target.strip_prefix("${device.attr.")?.strip_suffix('}')?)
            .map(|text| Value::parse(text)),
    }
}

fn holds(left: Option<Value>, operator: &str, right: Option<Value>) -> bool {
    match (left, operator, right) {
        (left, "is_set", _) => left.is_some(),
        (left, "is_not_set", _) => left.is_none(),
        (Some(left), "=" | "==" | "is" | "!=" | "not" | "<" | "<=" | ">" | ">=", Some(right)) => {
            is_in_order(operator, left.order(&right))
        }
        (left, "!=" | "not", right) => left.is_some() != right.is_some(),
        (Some(Value::Text(left)), _, Some(Value::Text(right))) => holds_for_text(&left, operator, &right),
        (Some(Value::Number(left, "")), "version" | "semver", Some(Value::Text(right))) if left.fract() == 0.0 => {
            holds_for_text(&(left as i64).to_string(), operator, &right)
        }
        _ => false,
    }
}

pub(crate) fn matches(request: &DeviceRequest, devices: &DeviceGroup, draft: &Draft) -> bool {
    let fits_name = match request.name.splitn(3, '/').collect::<Vec<_>>()[..] {
        [kind] => kind == devices.kind,
        [vendor, kind] => vendor == devices.vendor && kind == devices.kind,
        [vendor, kind, model] => vendor == devices.vendor && kind == devices.kind && model == devices.model,
        _ => false,
    };
    let resolve = |target| resolve(target, devices, draft);
    fits_name && request.constraints.iter().all(|c| holds(resolve(&c.l_target), &c.operand, resolve(&c.r_target)))
}

/// Whether the request's constraints on `${device.ids}` leave this instance usable.
pub(crate) fn allows_instance(request: &DeviceRequest, devices: &DeviceGroup, id: &str, draft: &Draft) -> bool {
    request.constraints.iter().all(|constraint| {
        let ((IDS, other) | (other, IDS)) = (&*constraint.l_target, &*constraint.r_target) else { return true };
        holds(resolve(other, devices, draft), &constraint.operand, Some(Value::Text(id.into())))
    })
}

/// The sum of the weights of the request's affinities that these devices meet.
pub(crate) fn matching_weight(request: &DeviceRequest, devices: &DeviceGroup, draft: &Draft) -> i32 {
    let resolve = |target| resolve(target, devices, draft);
    let met = request.affinities.iter().filter(|a| holds(resolve(&a.l_target), &a.operand, resolve(&a.r_target)));
    met.map(|affinity| affinity.weight).sum()
}

/// The group's requests draw in turn on the node's healthy instances, whether or not they are in use.
pub(crate) fn check_inventory(group: &Group, node: &Node, draft: &Draft) -> Option<Rejection> {
    let healthy = |devices: &DeviceGroup| devices.instances.iter().filter(|instance| instance.healthy).count() as u64;
    let mut left: Vec<u64> = node.devices.iter().map(healthy).collect();
    for task in &group.tasks {
        for request in &task.resources.devices {
            let offers = || node.devices.iter().zip(&left).filter(|(devices, _)| matches(request, devices, draft));
            let most = offers().map(|(_, &left)| left).max().unwrap_or(0);
            let needs_several = most < request.count && offers().map(|(_, left)| left).sum::<u64>() >= request.count;
            if needs_several && draft.meets(Quirk::DevicesOfOneModel) {
                let (task, device) = (task.name.clone(), request.name.clone());
                return Some(Rejection::MissingDevices { task, device, wanted: request.count, found: most });
            }
            let mut found = 0;
            for (devices, left) in node.devices.iter().zip(&mut left) {
                let drawn = if matches(request, devices, draft) { (request.count - found).min(*left) } else { 0 };
                (*left, found) = (*left - drawn, found + drawn);
            }
            if found < request.count {
                let (task, device) = (task.name.clone(), request.name.clone());
                return Some(Rejection::MissingDevices { task, device, wanted: request.count, found });
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(left: &str, operator: &str, right: &str) -> bool {
        holds(Some(Value::parse(left)), operator, Some(Value::parse(right)))
    }

    #[test]
    fn numbers_compare_within_a_dimension() {
        assert!(check("16 GiB", ">", "17GB"));
        assert!(check("1500 MHz", "=", "1.5 GHz"));
        assert!(check("2 GiB/s", ">=", "2048 MiB/s"));
        assert!(!check("2 GiB", "=", "2 GiB/s"));
        assert!(!check("2 GiB", "!=", "2"));
    }

    #[test]
    fn text_operators_need_text() {
        assert!(check("Tesla T4", "regexp", "^Tesla"));
        assert!(!check("4", "set_contains", "4"));
        assert!(check("12", "version", ">= 11.2"));
        assert!(holds(None, "!=", Some(Value::parse("a"))));
        assert!(!holds(None, "!=", None));
    }
}
