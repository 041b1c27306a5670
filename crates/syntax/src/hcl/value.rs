//! What an expression gives.

use std::collections::BTreeMap;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::Number;

/// Cloning is cheap. The order of two values of one type is the order in which a set holds them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Bool(bool),
    Number(Number),
    String(Arc<str>),
    Sequence(Sequence, Arc<Weighed<Vec<Value>>>),
    Mapping(Mapping, Arc<Weighed<Entries>>),
    Null,
}

pub type Entries = BTreeMap<String, Value>;

/// A tuple's items may differ in type; those of a list or set may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sequence {
    Tuple,
    List,
    Set,
}

/// An object's values may differ in type; those of a map may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mapping {
    Object,
    Map,
}

/// A collection that knows its full size. Values share their parts, so a small file can describe a vast one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Weighed<T> {
    content: T,
    weight: Weight,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Weight {
    pub elements: u64,
    pub bytes: u64,
    pub depth: u32,
}

impl Weight {
    fn with(self, key: &str, item: &Value) -> Weight {
        let item = item.weight();
        Weight {
            elements: self.elements.saturating_add(item.elements).saturating_add(1),
            bytes: self.bytes.saturating_add(item.bytes).saturating_add(key.len() as u64),
            depth: self.depth.max(item.depth + 1),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::String(if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() })
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        text.as_str().into()
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Value {
        Value::Number(number)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Value {
        Value::Number(number.into())
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value::Bool(truth)
    }
}

impl Value {
    pub fn sequence(kind: Sequence, mut content: Vec<Value>) -> Value {
        if kind == Sequence::Set {
            content.sort();
            content.dedup();
        }
        let weight = content.iter().fold(Weight::default(), |weight, item| weight.with("", item));
        Value::Sequence(kind, Arc::new(Weighed { content, weight }))
    }

    pub fn mapping(kind: Mapping, content: Entries) -> Value {
        let weight = content.iter().fold(Weight::default(), |weight, (key, item)| weight.with(key, item));
        Value::Mapping(kind, Arc::new(Weighed { content, weight }))
    }

    pub(super) fn insert(&mut self, key: &str, item: Value) {
        if let Value::Mapping(_, entries) = self {
            let entries = Arc::make_mut(entries);
            entries.weight = entries.weight.with(key, &item);
            entries.content.insert(key.to_owned(), item);
        }
    }

    pub(super) fn weight(&self) -> Weight {
        match self {
            Value::String(text) => Weight { bytes: text.len() as u64, ..Weight::default() },
            // Stands for the cost of printing it.
            Value::Number(number) if number.as_i64().is_none() => Weight { bytes: 4096, ..Weight::default() },
            Value::Sequence(_, items) => items.weight,
            Value::Mapping(_, entries) => entries.weight,
            _ => Weight::default(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The `as_` methods convert nothing; the `to_` methods convert as HCL does.
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(truth) = self { Some(*truth) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Value::Number(number) = self { number.as_i64() } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Value::Number(number) = self { Some(number.as_f64()) } else { None }
    }

    /// The items of a tuple, list or set.
    pub fn as_list(&self) -> Option<&[Value]> {
        if let Value::Sequence(_, items) = self { Some(&items.content) } else { None }
    }

    /// The entries of an object or map.
    pub fn as_map(&self) -> Option<&Entries> {
        if let Value::Mapping(_, entries) = self { Some(&entries.content) } else { None }
    }

    pub fn to_text(&self) -> Option<String> {
        match self {
            Value::String(text) => Some((**text).to_owned()),
            Value::Number(number) => Some(number.to_string()),
            Value::Bool(truth) => Some(truth.to_string()),
            _ => None,
        }
    }

    pub fn to_number(&self) -> Option<Number> {
        match self {
            Value::Number(number) => Some(number.clone()),
            Value::String(text) => Number::parse(text),
            _ => None,
        }
    }

    pub fn to_bool(&self) -> Option<bool> {
        match self.as_str() {
            Some("true" | "1") => Some(true),
            Some("false" | "0") => Some(false),
            _ => self.as_bool(),
        }
    }

    /// The keys and values that a loop visits, or `None` if this is no collection.
    pub fn pairs(&self) -> Option<Vec<(Value, Value)>> {
        Some(match self {
            Value::Sequence(Sequence::Set, items) => {
                items.content.iter().map(|item| (item.clone(), item.clone())).collect()
            }
            Value::Sequence(_, items) => (0_i64..).map(Value::from).zip(items.content.iter().cloned()).collect(),
            _ => self.as_map()?.iter().map(|(key, item)| (key.as_str().into(), item.clone())).collect(),
        })
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "bool",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Sequence(Sequence::Tuple, _) => "tuple",
            Value::Sequence(Sequence::List, _) => "list",
            Value::Sequence(Sequence::Set, _) => "set",
            Value::Mapping(Mapping::Object, _) => "object",
            Value::Mapping(Mapping::Map, _) => "map",
        }
    }

    /// Whole numbers that fit in 64 bits stay exact, others become doubles, and an infinity becomes null.
    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Value::Null => serde_json::Value::Null,
            Value::Bool(truth) => (*truth).into(),
            Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Into::into),
            Value::String(text) => (**text).into(),
            Value::Sequence(_, items) => items.content.iter().map(Value::to_json).collect(),
            Value::Mapping(_, entries) => {
                entries.content.iter().map(|(key, item)| (key.clone(), item.to_json())).collect()
            }
        }
    }

    /// As it would be written in HCL, on one line.
    pub fn to_hcl(&self) -> String {
        match self {
            Value::String(text) => super::quote(text),
            Value::Sequence(_, items) => {
                format!("[{}]", items.content.iter().map(Value::to_hcl).collect::<Vec<_>>().join(", "))
            }
            Value::Mapping(_, entries) => {
                let entry = |(key, item): (&String, &Value)| format!("{} = {}", super::quote(key), item.to_hcl());
                format!("{{{}}}", entries.content.iter().map(entry).collect::<Vec<_>>().join(", "))
            }
            _ => self.to_text().unwrap_or_else(|| "null".to_owned()),
        }
    }
}
