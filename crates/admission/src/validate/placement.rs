//! Constraints, affinities and spreads.

use std::collections::BTreeSet;

use regex_lite::Regex;
use sandtable_model::version::{Dialect, Requirement};
use sandtable_model::written::{Affinity, Constraint, Spread};
use sandtable_model::{Quirk, Release};

use super::Setting;
use crate::problems::{List, ProblemKind, refuse};
use crate::value;

const COMPARISONS: [&str; 9] = ["=", "==", "is", "!=", "not", "<", "<=", ">", ">="];
const NODE_FIELDS: [&str; 5] = ["node.unique.id", "node.unique.name", "node.datacenter", "node.class", "node.pool"];

pub(super) fn constraints(constraints: &[Constraint], release: Release, list: &mut List) {
    for (index, each) in constraints.iter().enumerate() {
        numbered_constraint(index, each, release, list);
    }
}

pub(super) fn numbered_constraint(index: usize, each: &Constraint, release: Release, list: &mut List) {
    let path = list.path.nth("constraint", index);
    list.under(path, format_args!("Constraint {} validation failed: ", index + 1), |list| {
        constraint(each, release, list)
    });
}

pub(super) fn constraint(constraint: &Constraint, release: Release, list: &mut List) {
    let Constraint { attribute, value, operator } = constraint;
    refuse!(list, operator.is_empty(), "operator", "Missing constraint operand");
    match operator.as_str() {
        "distinct_hosts" => {}
        "distinct_property" if value.is_empty() => {}
        "distinct_property" => match value.parse::<u64>() {
            Ok(count) => refuse!(list, count < 1, "value", "Distinct Property must have an allowed count of 1 or greater: {count} < 1"),
            Err(_) => list.add("value", format_args!("Failed to convert RTarget {value:?} to uint64: strconv.ParseUint: parsing {value:?}: invalid syntax")),
        },
        "is_set" | "is_not_set" => refuse!(list, !value.is_empty(), "value", "Operator {operator:?} does not support an RTarget"),
        "set_contains" | "set_contains_all" | "set_contains_any" => {
            refuse!(list, value.is_empty(), "value", "Set contains constraint requires an RTarget");
        }
        _ if check_operand(operator, value, "constraint", list) => {}
        _ => list.add("operator", format_args!("Unknown constraint type {operator:?}")),
    }
    if operator != "distinct_hosts" {
        refuse!(list, attribute.is_empty(), "attribute", "no attribute provided but is required by operator");
        if attribute.starts_with('$') && !release.has(Quirk::ConstraintTargetUnchecked) {
            target(attribute, list);
        }
    }
}

fn target(attribute: &str, list: &mut List) {
    let Some(rest) = attribute.strip_prefix("${") else {
        return list.add("attribute", format_args!("attribute {attribute:?} is missing an opening brace"));
    };
    let Some(name) = rest.strip_suffix('}') else {
        return list.add("attribute", format_args!("attribute {attribute:?} is missing a closing brace"));
    };
    let is_known =
        NODE_FIELDS.contains(&name) || ["attr.", "meta.", "device."].iter().any(|family| name.starts_with(family));
    if !is_known {
        let kind = ProblemKind::UnsupportedAttribute(attribute.to_owned());
        list.add_kind(kind, "attribute", format!("unsupported attribute {attribute:?}"));
    }
}

/// Checks the value of an operator that constraints and affinities share. Says whether it is one.
fn check_operand(operator: &str, value: &str, noun: &str, list: &mut List) -> bool {
    match operator {
        // regex-lite has no Unicode classes, which Nomad accepts.
        "regexp" if value.contains("\\p") || value.contains("\\P") => {}
        "regexp" => {
            if let Err(reason) = Regex::new(value) {
                list.add(
                    "value",
                    format_args!("Regular expression failed to compile: error parsing regexp: {reason}: `{value}`"),
                );
            }
        }
        "version" | "semver" => {
            let (title, dialect) =
                if operator == "version" { ("Version", Dialect::Version) } else { ("Semver", Dialect::Semver) };
            if let Err(clause) = Requirement::parse(value, dialect) {
                let malformed = if operator == "version" { "malformed" } else { "Malformed" };
                list.add("value", format_args!("{title} {noun} is invalid: {malformed} constraint: {clause}"));
            }
        }
        _ if COMPARISONS.contains(&operator) => {
            refuse!(list, value.is_empty(), "value", "Operator {operator:?} requires an RTarget")
        }
        _ => return false,
    }
    true
}

pub(super) fn affinities(affinities: &[Affinity], setting: Setting, list: &mut List) {
    if setting.kind == "system" {
        return refuse!(list, !affinities.is_empty(), "affinity", "System jobs may not have an affinity block");
    }
    for (index, each) in affinities.iter().enumerate() {
        list.under(
            list.path.nth("affinity", index),
            format_args!("Affinity {} validation failed: ", index + 1),
            |list| affinity(each, list),
        );
    }
}

pub(super) fn affinity(affinity: &Affinity, list: &mut List) {
    let (operator, weight) = (affinity.operator.as_str(), value(affinity.weight));
    refuse!(list, operator.is_empty(), "operator", "Missing affinity operand");
    if matches!(operator, "set_contains" | "set_contains_all" | "set_contains_any") {
        refuse!(list, affinity.value.is_empty(), "value", "Set contains operators require an RTarget");
    } else if !check_operand(operator, &affinity.value, "affinity", list) {
        list.add("operator", format_args!("Unknown affinity operator {operator:?}"));
    }
    refuse!(list, affinity.attribute.is_empty(), "attribute", "No LTarget provided but is required");
    refuse!(list, weight == 0, "weight", "Affinity weight cannot be zero");
    refuse!(list, !(-100..=100).contains(&weight), "weight", "Affinity weight must be within the range [-100,100]");
}

pub(super) fn spreads(spreads: &[Spread], setting: Setting, list: &mut List) {
    if setting.kind == "system" {
        return refuse!(list, !spreads.is_empty(), "spread", "System jobs may not have a spread block");
    }
    for (index, each) in spreads.iter().enumerate() {
        list.under(list.path.nth("spread", index), format_args!("Spread {} validation failed: ", index + 1), |list| {
            spread(each, list)
        });
    }
}

fn spread(spread: &Spread, list: &mut List) {
    refuse!(list, spread.attribute.is_empty(), "attribute", "Missing spread attribute");
    refuse!(
        list,
        !(1..=100).contains(&value(spread.weight)),
        "weight",
        "Spread block must have a positive weight from 0 to 100"
    );
    let mut seen = BTreeSet::new();
    for target in &spread.targets {
        let name = &target.value;
        refuse!(list, !seen.insert(name), "target", "Spread target value {name:?} already defined");
        refuse!(
            list,
            target.percent > 100,
            "target",
            "Spread target percentage for value {name:?} must be between 0 and 100"
        );
    }
    let sum: u64 = spread.targets.iter().map(|target| u64::from(target.percent)).sum();
    refuse!(list, sum > 100, "", "Sum of spread target percentages must not be greater than 100%; got {sum}%");
}
