//! The parts of the protocol that are read, and its way of counting within a text.

use std::path::PathBuf;

use sandtable_scenario::Place;
use serde::{Deserialize, Serialize};
use url::Url;

/// The editor sends all of a text with each change.
pub const WHOLE_TEXT: u8 = 1;

/// Lines and UTF-16 units, from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

/// What any message about one document may hold.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    pub text_document: Document,
    #[serde(default)]
    pub content_changes: Vec<Change>,
    #[serde(default)]
    pub position: Position,
    #[serde(default)]
    pub range: Range,
}

#[derive(Deserialize)]
pub struct Document {
    pub uri: Url,
    pub text: Option<String>,
}

#[derive(Deserialize)]
pub struct Change {
    pub text: String,
}

impl Document {
    pub fn path(&self) -> Option<PathBuf> {
        self.uri.to_file_path().ok()
    }
}

impl Position {
    /// Of a line and a column in characters, both from 1.
    pub fn of(text: &str, line: u32, column: u32) -> Position {
        let line = line.saturating_sub(1);
        let before =
            text.lines().nth(line as usize).unwrap_or_default().chars().take(column.saturating_sub(1) as usize);
        Position { line, character: before.map(char::len_utf16).sum::<usize>() as u32 }
    }

    /// In bytes. A position past the end of its line is that end.
    pub fn offset(self, text: &str) -> usize {
        let start: usize = text.split_inclusive('\n').take(self.line as usize).map(str::len).sum();
        let mut units = 0;
        let before = text[start..].lines().next().unwrap_or_default().chars().take_while(|character| {
            units += character.len_utf16();
            units <= self.character as usize
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }
}

impl Range {
    pub fn of(text: &str, place: &Place) -> Range {
        let start = Position::of(text, place.line, place.column);
        Range { start, end: Position::of(text, place.end_line, place.end_column) }
    }

    pub fn whole(text: &str) -> Range {
        let line = text.matches('\n').count() as u32;
        Range { start: Position::default(), end: Position::of(text, line + 1, u32::MAX) }
    }

    pub fn shares_a_line_with(self, other: Range) -> bool {
        self.start.line <= other.end.line && other.start.line <= self.end.line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_utf16_units() {
        let text = "a\r\n🦀é = 1\n";
        let equals = Position { line: 1, character: 4 };
        assert_eq!(Position::of(text, 2, 4), equals);
        assert_eq!(&text[equals.offset(text)..], "= 1\n");
        assert_eq!(Position { line: 0, character: 9 }.offset(text), 1);
        assert_eq!(Position { line: 9, character: 9 }.offset(text), text.len());
    }
}
