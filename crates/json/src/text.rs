//! JSON text as it is written, a token at a time.

use std::fmt::Write;

use crate::Unwritable;

/// Each value is followed by a comma, and the last in a list or an object is taken back.
#[derive(Default)]
pub struct Text(String);

impl Text {
    #[inline(never)]
    pub fn word(&mut self, word: &str) {
        self.0.push_str(word);
        self.0.push(',');
    }

    pub fn string(&mut self, text: &str) {
        self.quoted(text);
        self.0.push(',');
    }

    pub fn key(&mut self, key: &str) {
        self.quoted(key);
        self.0.push(':');
    }

    pub fn position(&self) -> usize {
        self.0.len()
    }

    /// Turns the value that was written from `start` on into a key.
    pub fn make_key(&mut self, start: usize) -> Result<(), Unwritable> {
        self.0.pop();
        match self.0.as_bytes().get(start) {
            Some(b'"') => {}
            Some(b'[' | b'{' | b'n') | None => return Err(Unwritable),
            Some(_) => {
                self.0.insert(start, '"');
                self.0.push('"');
            }
        }
        self.0.push(':');
        Ok(())
    }

    pub fn open(&mut self, bracket: char) {
        self.0.push(bracket);
    }

    pub fn close(&mut self, bracket: char) {
        if self.0.ends_with(',') {
            self.0.pop();
        }
        self.0.push(bracket);
        self.0.push(',');
    }

    pub fn finish(mut self) -> String {
        self.0.pop();
        self.0
    }

    #[inline(never)]
    fn quoted(&mut self, text: &str) {
        if needs_escapes(text.as_bytes()) {
            // Writing to a string cannot fail.
            let _ = write!(self.0, "{}", serde_json::Value::from(text));
        } else {
            self.0.push('"');
            self.0.push_str(text);
            self.0.push('"');
        }
    }
}

fn needs_escapes(text: &[u8]) -> bool {
    let is_special = |byte: &u8| (*byte < b' ') | (*byte == b'"') | (*byte == b'\\');
    // The compiler tests the bytes of a block all at once.
    let in_block = |block: &[u8; 8]| block.iter().fold(false, |found, byte| found | is_special(byte));
    match text.last_chunk() {
        Some(last) => in_block(last) || text.as_chunks().0.iter().any(in_block),
        None => text.iter().any(is_special),
    }
}
