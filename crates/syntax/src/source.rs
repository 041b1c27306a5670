//! A named text, and positions in it.

use std::ops::Range;

use serde::Serialize;

use crate::{Diagnostic, Message, Severity};

/// A range of bytes in a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Span {
        let narrow = |offset| u32::try_from(offset).unwrap_or(u32::MAX);
        Span { start: narrow(start), end: narrow(end) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Span {
        Span::new(range.start, range.end)
    }
}

/// A span as an editor shows it. Lines and columns count from 1, columns in characters, and the end is exclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Location {
    #[serde(skip)]
    pub span: Span,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}

/// A file's name and text.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<u32>,
    /// The characters before each block of the text, so that a column in a very long line is soon found.
    characters: Vec<u32>,
}

const BLOCK_BYTES: usize = 256;

fn count_characters(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() as u32
}

impl Source {
    pub fn new(name: &str, text: &str) -> Source {
        let first = if text.starts_with('\u{feff}') { 3 } else { 0 };
        let later = text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
        let line_starts = [first].into_iter().chain(later).collect();
        let mut characters = vec![0];
        for block in text.as_bytes().chunks(BLOCK_BYTES) {
            characters.push(characters[characters.len() - 1] + count_characters(block));
        }
        Source { name: name.to_owned(), text: text.to_owned(), line_starts, characters }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text under `span`, which is first cut to fit.
    pub fn slice(&self, span: Span) -> &str {
        &self.text[self.fit(span).range()]
    }

    pub fn locate(&self, span: Span) -> Location {
        let span = self.fit(span);
        let ((line, column), (end_line, end_column)) = (self.position(span.start), self.position(span.end));
        Location { span, line, column, end_line, end_column }
    }

    pub fn error(&self, span: impl Into<Span>, message: impl Into<Message>) -> Diagnostic {
        Diagnostic::at(Severity::Error, self, span.into(), message.into())
    }

    pub fn warning(&self, span: impl Into<Span>, message: impl Into<Message>) -> Diagnostic {
        Diagnostic::at(Severity::Warning, self, span.into(), message.into())
    }

    /// The line numbered `line`, without its ending.
    pub(crate) fn line_text(&self, line: u32) -> &str {
        let rest = &self.text[self.line_starts[line as usize - 1] as usize..];
        rest.lines().next().unwrap_or_default()
    }

    fn fit(&self, span: Span) -> Span {
        let floor = |offset: u32| {
            let offset = (offset.max(self.line_starts[0]) as usize).min(self.text.len());
            (0..=offset).rev().find(|&at| self.text.is_char_boundary(at)).unwrap_or(0)
        };
        Span::new(floor(span.start), floor(span.end.max(span.start)))
    }

    fn position(&self, offset: u32) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset).max(1);
        (line as u32, self.characters_before(offset) - self.characters_before(self.line_starts[line - 1]) + 1)
    }

    fn characters_before(&self, offset: u32) -> u32 {
        let block = offset as usize / BLOCK_BYTES;
        self.characters[block] + count_characters(&self.text.as_bytes()[block * BLOCK_BYTES..offset as usize])
    }
}
