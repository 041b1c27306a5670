//! What a pipeline gives, and how Go prints it.

use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Go's "no value". Any field of it is absent too.
    Absent,
    /// What a map gives for a key that it lacks. It has no fields.
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Rc<str>),
    List(Rc<[Value]>),
    Map(Rc<BTreeMap<String, Value>>),
    /// A structure of which only these fields are simulated, and what it prints as.
    Record(Rc<BTreeMap<String, Value>>, Option<Rc<str>>),
    /// The items of a Nomad variable, unless it is only assumed to exist.
    Items(Option<Rc<BTreeMap<String, String>>>),
    Item {
        key: Rc<str>,
        text: Rc<str>,
    },
    Scratch,
    /// It comes from a query that has no answer yet, so the text of this pass will not be used.
    Pending,
    /// The files do not tell it.
    Unknown,
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value::Text(text.into())
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}

impl Value {
    pub fn map(entries: impl IntoIterator<Item = (String, Value)>) -> Value {
        Value::Map(Rc::new(entries.into_iter().collect()))
    }

    pub fn record<const N: usize>(fields: [(&str, Value); N], shown: Option<&str>) -> Value {
        let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value));
        Value::Record(Rc::new(fields.collect()), shown.map(Rc::from))
    }

    pub fn item(key: &str, text: &str) -> Value {
        Value::Item { key: key.into(), text: text.into() }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Value::Absent | Value::Nil | Value::Pending => false,
            Value::Bool(is_true) => *is_true,
            Value::Int(number) => *number != 0,
            Value::Float(number) => *number != 0.0,
            _ => self.length() != Some(0),
        }
    }

    pub fn length(&self) -> Option<usize> {
        match self {
            Value::Text(text) => Some(text.len()),
            Value::List(items) => Some(items.len()),
            Value::Map(entries) => Some(entries.len()),
            Value::Items(Some(items)) => Some(items.len()),
            _ => None,
        }
    }

    /// Empty for what is not a text.
    pub fn text(&self) -> &str {
        if let Value::Text(text) = self { text } else { "" }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Float(_) => "float64",
            Value::Text(_) => "string",
            Value::List(_) => "[]string",
            Value::Map(_) => "map[string]interface {}",
            Value::Items(_) => "dependency.NomadVarItems",
            Value::Item { .. } => "dependency.NomadVarItem",
            _ => "interface {}",
        }
    }

    /// Takes its bytes and parts from `room`, and says whether it fits there and within `depth`. Lists share their
    /// parts, so a loop can make one that is far larger than the memory it takes.
    pub fn fits(&self, room: &mut usize, depth: usize) -> bool {
        let Some(left) = room.checked_sub(1 + self.text().len()) else { return false };
        *room = left;
        match self {
            Value::List(items) => depth > 0 && items.iter().all(|item| item.fits(room, depth - 1)),
            Value::Map(entries) => depth > 0 && entries.values().all(|item| item.fits(room, depth - 1)),
            _ => true,
        }
    }

    /// As `%v` prints it.
    pub fn show(&self, stand_in: &str) -> String {
        let map = |pairs: Vec<String>| format!("map[{}]", pairs.join(" "));
        match self {
            Value::Absent | Value::Nil => "<nil>".to_owned(),
            Value::Bool(is_true) => is_true.to_string(),
            Value::Int(number) => number.to_string(),
            Value::Float(number) => show_float(*number),
            Value::Text(text) | Value::Item { text, .. } | Value::Record(_, Some(text)) => text.to_string(),
            Value::List(items) => {
                format!("[{}]", items.iter().map(|item| item.show(stand_in)).collect::<Vec<_>>().join(" "))
            }
            Value::Map(all) => map(all.iter().map(|(key, value)| format!("{key}:{}", value.show(stand_in))).collect()),
            Value::Items(Some(items)) => map(items.iter().map(|(key, text)| format!("{key}:{text}")).collect()),
            _ => stand_in.to_owned(),
        }
    }
}

fn show_float(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..21).contains(&power) => format!("{digits}e{power:+03}"),
        _ => number.to_string(),
    }
}

/// As `%q` prints it.
pub fn quoted(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '"' | '\\' | '\n' | '\r' | '\t' => letter.escape_default().to_string(),
        _ if letter.is_ascii_control() => format!("\\x{:02x}", u32::from(letter)),
        _ => letter.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
