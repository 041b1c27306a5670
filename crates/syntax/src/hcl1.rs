//! HCL1, the language of agent configs, and its JSON form.
//!
//! Both are read into one tree. Nothing is evaluated: `${x}` is text. Error messages are Nomad's.

mod json;
mod parser;
mod scanner;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use crate::{Message, Span, limits};

/// A file, or what stands between a pair of braces.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    pub items: Vec<Item>,
    /// On a file: text that Nomad drops without a word, such as all that follows a missing comma in JSON.
    pub dropped: Option<Span>,
}

/// `KEY = VALUE` or `KEY KEY... { items }`. There is always at least one key.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub keys: Vec<Key>,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// Shared, because JSON repeats a key for each member under it.
    pub text: Arc<str>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub kind: Kind,
    pub span: Span,
}

/// Numbers keep their spelling, because they also serve as text.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Text(String),
    Integer(String),
    Fraction(String),
    Bool(bool),
    /// JSON only.
    Null,
    List(Vec<Value>),
    Object(Object),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub span: Span,
    /// Nomad's wording, without the position.
    pub message: Message,
    /// The cause in plain words, where Nomad's leave it out.
    pub help: Option<String>,
}

impl Error {
    fn new(span: Span, message: impl Into<Message>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    fn too_deep(span: Span) -> Self {
        Self::new(span, limits::TOO_DEEP)
    }
}

/// Whether Nomad reads `text` as JSON, which it decides by content and not by file name.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

/// Reads HCL1 or JSON. Spans index `text`.
pub fn parse(text: &str) -> Result<Object, Error> {
    if text.len() > limits::FILE_BYTES {
        return Err(Error::new(Span::default(), limits::TOO_LARGE));
    }
    if is_json(text) { json::parse(text) } else { parser::parse(text) }
}

/// Reads an integer as Go does with base 0: `0x1000` is 4096 and `0100` is 64. The error is Go's.
pub fn parse_integer(text: &str) -> Result<i64, String> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    let error = |why| format!("strconv.ParseInt: parsing {text:?}: {why}");
    let well_separated = !text.starts_with('_') && !text.ends_with('_') && !text.contains("__");
    let digits = digits.replace('_', "");
    if !well_separated || digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(error("invalid syntax"));
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    i64::from_str_radix(&format!("{sign}{digits}"), radix).map_err(|_| error("value out of range"))
}
