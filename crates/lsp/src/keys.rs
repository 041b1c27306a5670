//! Completion, hover and formatting, which need only the one text.

use sandtable_scenario::FileKind;
use sandtable_scenario::editor::{Key, keys_at};
use sandtable_syntax::{Source, hcl};
use serde_json::{Value, json};

use crate::protocol::{Position, Range};

const PROPERTY: u8 = 10;

fn is_of_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The word at the position, and the keys that may start where it does.
fn word_and_keys<'a>(name: &str, text: &'a str, position: Position) -> (&'a str, Vec<Key>) {
    let before = text[..position.offset(text)].trim_end_matches(is_of_word);
    let word = text[before.len()..].split(|character| !is_of_word(character)).next().unwrap_or_default();
    let line = before.rsplit('\n').next().unwrap_or_default().trim();
    let opens_item = line.is_empty() || line.ends_with('{');
    (word, if opens_item { keys_at(FileKind::of(name, text), before) } else { Vec::new() })
}

pub fn completions(name: &str, text: &str, position: Position) -> Value {
    let item =
        |key: Key| json!({ "label": key.name, "kind": PROPERTY, "detail": key.takes, "documentation": key.about });
    word_and_keys(name, text, position).1.into_iter().map(item).collect()
}

pub fn hover(name: &str, text: &str, position: Position) -> Value {
    let (word, keys) = word_and_keys(name, text, position);
    let Some(key) = keys.into_iter().find(|key| key.name == word) else { return Value::Null };
    let value = format!("`{}`: {}\n\n{}", key.name, key.takes, key.about.unwrap_or_default());
    json!({ "contents": { "kind": "markdown", "value": value.trim_end() } })
}

/// No edit for a text that does not parse.
pub fn formatting(name: &str, text: &str) -> Value {
    match hcl::format(&Source::new(name, text)) {
        Ok(formatted) if formatted != text => json!([{ "range": Range::whole(text), "newText": formatted }]),
        _ => json!([]),
    }
}
