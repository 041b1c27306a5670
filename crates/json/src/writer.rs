//! One writer for both forms, so that each type's `Serialize` is compiled once.

use crate::Unwritable;
use crate::tape::Recorder;
use crate::text::Text;

pub enum Writer<'a> {
    Text(&'a mut Text),
    Tape(&'a mut Recorder),
}

impl Writer<'_> {
    /// `None` is null.
    #[inline(never)]
    pub fn literal(&mut self, truth: Option<bool>) {
        match self {
            Self::Text(text) => text.word(truth.map_or("null", |truth| if truth { "true" } else { "false" })),
            Self::Tape(tape) => tape.literal(truth),
        }
    }

    #[inline(never)]
    pub fn signed(&mut self, number: i64) {
        match self {
            Self::Text(text) => text.word(itoa::Buffer::new().format(number)),
            Self::Tape(tape) => tape.number(number as f64),
        }
    }

    #[inline(never)]
    pub fn unsigned(&mut self, number: u64) {
        match self {
            Self::Text(text) => text.word(itoa::Buffer::new().format(number)),
            Self::Tape(tape) => tape.number(number as f64),
        }
    }

    #[inline(never)]
    pub fn float(&mut self, number: f64) {
        match self {
            _ if !number.is_finite() => self.literal(None),
            Self::Text(text) => text.word(zmij::Buffer::new().format_finite(number)),
            Self::Tape(tape) => tape.number(number),
        }
    }

    #[inline(never)]
    pub fn string(&mut self, string: &str) {
        match self {
            Self::Text(text) => text.string(string),
            Self::Tape(tape) => tape.string(string),
        }
    }

    #[inline(never)]
    pub fn field(&mut self, key: &'static str) {
        match self {
            Self::Text(text) => text.key(key),
            Self::Tape(tape) => tape.field(key),
        }
    }

    #[inline(never)]
    pub fn position(&self) -> usize {
        match self {
            Self::Text(text) => text.position(),
            Self::Tape(tape) => tape.position(),
        }
    }

    /// Takes the value that was written from `start` on for a key.
    #[inline(never)]
    pub fn make_key(&mut self, start: usize) -> Result<(), Unwritable> {
        match self {
            Self::Text(text) => text.make_key(start),
            Self::Tape(tape) => tape.check_key(start),
        }
    }

    #[inline(never)]
    pub fn open(&mut self, bracket: char) {
        match self {
            Self::Text(text) => text.open(bracket),
            Self::Tape(tape) => tape.open(),
        }
    }

    #[inline(never)]
    pub fn close(&mut self, bracket: char) {
        match self {
            Self::Text(text) => text.close(bracket),
            Self::Tape(tape) => tape.close(bracket == ']'),
        }
    }
}
