//! What a config says once it is read: a tree of typed values, each with the place that set it.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::job::Opaque;
use sandtable_syntax::Span;

use super::schema::{Kind, Schema};

/// Where a setting is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
    /// From the key to the end of the value, in the text as `paste::clean` leaves it.
    pub span: Span,
    /// The value alone, with its quotes or braces.
    pub value: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Text(String),
    Integer(i64),
    Bool(bool),
    List(Vec<String>),
    /// A block, a map, or labelled blocks by label.
    Block(Settings),
}

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub value: Value,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings(pub BTreeMap<String, Setting>);

static EMPTY: Settings = Settings(BTreeMap::new());

impl Settings {
    fn value(&self, name: &str) -> Option<&Value> {
        self.0.get(name).map(|setting| &setting.value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// An absent block reads as an empty one.
    pub fn block(&self, name: &str) -> &Settings {
        match self.value(name) {
            Some(Value::Block(block)) => block,
            _ => &EMPTY,
        }
    }

    /// Empty text counts as unset.
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.value(name) {
            Some(Value::Text(text)) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn string(&self, name: &str) -> String {
        self.text(name).unwrap_or_default().to_owned()
    }

    pub fn count(&self, name: &str) -> Option<i64> {
        match self.value(name) {
            Some(&Value::Integer(value)) => Some(value),
            _ => None,
        }
    }

    /// Zero counts as unset.
    pub fn integer(&self, name: &str) -> Option<i64> {
        self.count(name).filter(|&value| value != 0)
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        match self.value(name) {
            Some(&Value::Bool(value)) => Some(value),
            _ => None,
        }
    }

    pub fn flag(&self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    /// A boolean that is kept as text, as those of `options` are.
    pub fn says_yes(&self, name: &str) -> bool {
        self.text(name).and_then(sandtable_model::parse_go_bool) == Some(true)
    }

    pub fn list(&self, name: &str) -> Option<&[String]> {
        match self.value(name) {
            Some(Value::List(list)) => Some(list),
            _ => None,
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().map(|key| (key.as_str(), self.text(key).unwrap_or_default()))
    }

    pub fn labelled(&self) -> impl Iterator<Item = (&str, &Settings, &Place)> {
        self.0.iter().map(|(label, setting)| (label.as_str(), self.block(label), &setting.place))
    }

    pub fn to_json(&self) -> Opaque {
        let json = |value: &Value| match value {
            Value::Text(text) => text.as_str().into(),
            Value::Integer(number) => (*number).into(),
            Value::Bool(truth) => (*truth).into(),
            Value::List(items) => items.as_slice().into(),
            Value::Block(block) => block.to_json(),
        };
        self.0.iter().map(|(name, setting)| -> (&str, Opaque) { (name, json(&setting.value)) }).collect()
    }

    /// Labels and map keys may hold dots themselves, so every way to cut the path is tried.
    pub fn find(&self, path: &str) -> Option<&Setting> {
        self.0.get(path).or_else(|| {
            let mut cuts = path.match_indices('.').map(|(dot, _)| (&path[..dot], &path[dot + 1..]));
            cuts.find_map(|(name, rest)| self.0.contains_key(name).then(|| self.block(name).find(rest))?)
        })
    }

    /// Lays a later file over this one.
    pub fn merge(&mut self, later: &Settings, schema: &Schema) {
        for (name, new) in &later.0 {
            let (Some(old), Some((_, kind))) = (self.0.get_mut(name), schema.field(name)) else {
                self.0.insert(name.clone(), new.clone());
                continue;
            };
            match (kind, &mut old.value, &new.value) {
                (Kind::Text | Kind::Duration, _, Value::Text(text)) if text.is_empty() => {}
                (Kind::Integer, _, Value::Integer(0)) | (Kind::Flag, _, Value::Bool(false)) => {}
                (Kind::List, Value::List(old), Value::List(new)) => old.extend_from_slice(new),
                (Kind::Block(schema), Value::Block(old), Value::Block(new)) => old.merge(new, schema),
                (Kind::Map | Kind::Labelled(_), Value::Block(old), Value::Block(new)) => {
                    // A plugin block without a config leaves the earlier config standing.
                    let replaces = |key: &str| name != "plugin" || new.block(key).has("config") || !old.has(key);
                    let entries: Vec<_> = new.0.iter().filter(|(key, _)| replaces(key)).collect();
                    old.0.extend(entries.into_iter().map(|(key, setting)| (key.clone(), setting.clone())));
                }
                _ => *old = new.clone(),
            }
        }
    }
}
