//! The bounds on input. Past one of them the answer is a refusal that names it.

use crate::Message;

/// A limit that has been passed, with the words that name it.
#[derive(Clone, Copy, Debug)]
pub struct Limit(pub &'static str);

impl From<Limit> for Message {
    fn from(limit: Limit) -> Message {
        Message::past_limit(limit.0)
    }
}

pub const FILE_BYTES: usize = 4 << 20;
/// Blocks, brackets and templates inside one another, and likewise the levels of a value.
pub const NESTING: usize = 64;
/// Operators, attribute steps or indexes in a row.
pub const CHAIN: usize = 128;
pub const OBJECT_KEYS: usize = 5_000;
/// Elements that the expressions of one file may produce.
pub const ELEMENTS: u64 = 1_000_000;
/// Text that the expressions of one file may produce.
pub const PRODUCED_BYTES: u64 = 64 << 20;

pub const TOO_LARGE: Limit = Limit("File too large; The limit on one file is 4 MiB.");
pub(crate) const TOO_DEEP: Limit = Limit("Nesting too deep; The limit on nesting is 64 levels.");
pub(crate) const TOO_LONG: Limit = Limit("Chain too long; The limit on a chain of operators or traversals is 128.");
pub(crate) const TOO_MANY_KEYS: Limit = Limit("Object too large; The limit on keys in one object literal is 5,000.");
pub(crate) const TOO_MANY_ELEMENTS: Limit =
    Limit("Too many values; The limit on what one file's expressions may produce is 1,000,000 elements.");
pub(crate) const TOO_MUCH_TEXT: Limit =
    Limit("Too much text; The limit on what one file's expressions may produce is 64 MiB.");
