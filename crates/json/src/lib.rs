//! Writes the JSON that `serde_json` writes, with less code for each type, or a tape of the same value. It knows
//! nothing of Nomad.
//!
//! `serde_json` is generic down to the byte and counts on being inlined, so a build for size makes it both large and
//! slow. Here each field costs one call into `Writer`, and this crate alone is built for speed in wasm.

mod serializer;
mod tape;
mod text;
mod writer;

use serde::{Deserialize, Serialize};

pub use tape::Tape;
use writer::Writer;

/// The value refused to be serialised, or is of a kind that JSON has no form for.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the value cannot be written as JSON")]
pub struct Unwritable;

pub fn to_string(value: &(impl Serialize + ?Sized)) -> Result<String, Unwritable> {
    let mut text = text::Text::default();
    value.serialize(&mut Writer::Text(&mut text))?;
    Ok(text.finish())
}

/// The keys of maps must be strings.
pub fn to_tape(value: &(impl Serialize + ?Sized)) -> Result<Tape, Unwritable> {
    let mut recorder = tape::Recorder::new();
    value.serialize(&mut Writer::Tape(&mut recorder))?;
    Ok(recorder.finish())
}

/// The value as a tree. `serde_json::to_value` would compile its fields a second time.
pub fn to_value(value: &(impl Serialize + ?Sized)) -> Result<serde_json::Value, Unwritable> {
    parse(&to_string(value)?)
}

fn parse(text: &str) -> Result<serde_json::Value, Unwritable> {
    let mut reader = serde_json::Deserializer::from_str(text);
    // The value was there already, so it is no deeper than the stack allows.
    reader.disable_recursion_limit();
    Deserialize::deserialize(&mut reader).map_err(|_| Unwritable)
}
