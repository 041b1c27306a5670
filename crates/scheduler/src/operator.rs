//! The operators of constraints and affinities.

use std::cmp::Ordering;

use regex_lite::Regex;
use sandtable_model::Quirk;
use sandtable_model::node::Node;
use sandtable_model::version::{Dialect, Requirement, Version};

use crate::draft::Draft;

/// A comparison of two targets, with a literal pattern or version range compiled once.
pub(crate) struct Comparison<'a> {
    pub left: &'a str,
    operator: &'a str,
    right: &'a str,
    compiled: Option<Compiled>,
}

enum Compiled {
    Pattern(Regex),
    Range(Requirement),
}

fn compile(operator: &str, right: &str) -> Option<Compiled> {
    match operator {
        "regexp" => Regex::new(right).ok().map(Compiled::Pattern),
        "version" => Requirement::parse(right, Dialect::Version).ok().map(Compiled::Range),
        "semver" => Requirement::parse(right, Dialect::Semver).ok().map(Compiled::Range),
        _ => None,
    }
}

impl Compiled {
    fn allows(&self, left: &str) -> bool {
        match self {
            Compiled::Pattern(pattern) => pattern.is_match(left),
            Compiled::Range(range) => Version::parse(left).is_some_and(|version| range.allows(&version)),
        }
    }
}

impl<'a> Comparison<'a> {
    pub fn new(left: &'a str, operator: &'a str, right: &'a str) -> Comparison<'a> {
        let compiled = if right.starts_with("${") { None } else { compile(operator, right) };
        Comparison { left, operator, right, compiled }
    }

    /// Its outcome can differ between nodes of one computed class.
    pub fn escapes(&self) -> bool {
        is_unique(self.left) || is_unique(self.right)
    }

    pub fn holds_on(&self, node: &Node, draft: &Draft) -> bool {
        match (self.operator, node.resolve(self.left), node.resolve(self.right)) {
            ("is_set", left, _) => left.is_some(),
            ("is_not_set", left, _) => left.is_none(),
            ("!=" | "not", left, right) => left.unwrap_or("") != right.unwrap_or(""),
            ("<" | "<=" | ">" | ">=", Some(left), Some(right)) => {
                let holds = |order| is_in_order(self.operator, order);
                let (as_text, as_numbers) = (holds(Some(left.cmp(right))), holds(numeric_order(left, right)));
                if as_text != as_numbers && draft.meets(Quirk::LexicalOrder) { as_text } else { as_numbers }
            }
            (operator, Some(left), Some(right)) => match &self.compiled {
                Some(compiled) => compiled.allows(left),
                None => holds_for_text(left, operator, right),
            },
            _ => false,
        }
    }
}

pub(crate) fn is_unique(target: &str) -> bool {
    ["${node.unique.", "${attr.unique.", "${meta.unique.", "${unique."].iter().any(|prefix| target.starts_with(prefix))
}

/// Equality, sets, patterns and versions.
pub(crate) fn holds_for_text(left: &str, operator: &str, right: &str) -> bool {
    let is_on_left = |item: &str| left.split(',').any(|other| other.trim() == item.trim());
    match operator {
        "=" | "==" | "is" => left == right,
        "set_contains" | "set_contains_all" => right.split(',').all(is_on_left),
        "set_contains_any" => right.split(',').any(is_on_left),
        _ => compile(operator, right).is_some_and(|compiled| compiled.allows(left)),
    }
}

fn numeric_order(left: &str, right: &str) -> Option<Ordering> {
    if let (Ok(left), Ok(right)) = (left.parse::<i64>(), right.parse::<i64>()) {
        Some(left.cmp(&right))
    } else if let (Ok(left), Ok(right)) = (left.parse::<f64>(), right.parse::<f64>()) {
        left.partial_cmp(&right)
    } else {
        Some(left.cmp(right))
    }
}

/// `order` is `None` for values that cannot be compared.
pub(crate) fn is_in_order(operator: &str, order: Option<Ordering>) -> bool {
    order.is_some_and(|order| match operator {
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "!=" | "not" => order.is_ne(),
        _ => order.is_eq(),
    })
}
