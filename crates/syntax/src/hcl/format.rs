//! The canonical layout: two spaces a level, even spacing, and `=` and comments aligned down each run of lines.

use super::Fault;
use super::scan::{Tok, Tokens, Trivia, Whole, scan};

/// A line in three columns. A heredoc belongs to the line on which it opens.
#[derive(Default)]
struct Line {
    lead: String,
    assignment: Option<String>,
    comment: Option<String>,
    ending: String,
}

pub(super) fn format(text: &str) -> Result<String, Fault> {
    let tokens = scan(text, Whole::Body, Trivia::Keep)?;
    let mut lines = Vec::new();
    let mut levels = Vec::new();
    let mut start = 0;
    for (end, token) in
        tokens.list.iter().enumerate().filter(|(_, token)| matches!(token.kind, Tok::Newline | Tok::End))
    {
        let mut line = split(&tokens, start, end);
        let indent = indent(&mut levels, net_opened(&tokens, start, end));
        if start < end {
            line.lead.insert_str(0, &"  ".repeat(indent));
        }
        line.ending = text[token.span.range()].to_owned();
        lines.push(line);
        start = end + 1;
    }
    align(&mut lines, |line| &mut line.assignment);
    align(&mut lines, |line| &mut line.comment);
    // Nomad leaves white space at the very end of a file.
    let last_end = tokens.list.iter().rev().nth(1).map_or(text.len(), |last| last.span.end as usize);
    let trailing = " ".repeat(text.len() - last_end);
    Ok(lines.into_iter().map(|line| line.lead + &line.ending).chain([trailing]).collect())
}

fn opened(kind: Tok) -> i32 {
    match kind {
        Tok::OpenBlock
        | Tok::OpenObject
        | Tok::OpenBracket
        | Tok::OpenParen
        | Tok::OpenInterpolation
        | Tok::OpenDirective => 1,
        Tok::CloseBrace | Tok::CloseBracket | Tok::CloseParen | Tok::CloseSequence => -1,
        _ => 0,
    }
}

fn net_opened(tokens: &Tokens, start: usize, end: usize) -> i32 {
    let kinds = tokens.list[start..end].iter().map(|token| token.kind);
    kinds.take_while(|kind| *kind != Tok::OpenHeredoc).map(opened).sum()
}

/// A line indents what follows by one level, however many brackets it opens. `levels` holds how many each opened.
fn indent(levels: &mut Vec<i32>, net: i32) -> usize {
    if net > 0 {
        levels.push(net);
        return levels.len() - 1;
    }
    let mut closing = -net;
    while closing > 0
        && let Some(open) = levels.pop()
    {
        if open > closing {
            levels.push(open - closing);
        }
        closing -= open;
    }
    levels.len()
}

fn split(tokens: &Tokens, start: usize, mut end: usize) -> Line {
    let mut line = Line::default();
    let is_trailing = |index: usize| tokens.at(index).kind == Tok::Comment && !tokens.text_of(index).starts_with("/*");
    if start + 1 < end && is_trailing(end - 1) {
        end -= 1;
        line.comment = Some(tokens.text_of(end).to_owned());
    }
    let equals = (start + 1..end).find(|&index| tokens.is(index, "="));
    if let Some(equals) = equals.filter(|&equals| net_opened(tokens, equals, end) == 0) {
        line.assignment = Some(spaced(tokens, equals, end));
        end = equals;
    }
    line.lead = spaced(tokens, start, end);
    line
}

fn spaced(tokens: &Tokens, start: usize, end: usize) -> String {
    let mut text = String::new();
    for index in start..end {
        text.push_str(tokens.text_of(index));
        if index + 1 < end && has_space_after(tokens, index, index == start) {
            text.push(' ');
        }
    }
    text
}

fn has_space_after(tokens: &Tokens, index: usize, starts_line: bool) -> bool {
    let (this, next) = (tokens.at(index).kind, tokens.at(index + 1).kind);
    let before = if starts_line { Tok::Newline } else { tokens.at(index - 1).kind };
    let either = |symbol| tokens.is(index, symbol) || tokens.is(index + 1, symbol);
    match (this, next) {
        (Tok::Name, Tok::OpenParen) => false,
        _ if either(".") || either("::") || tokens.is(index + 1, ",") || tokens.is(index + 1, "...") => false,
        _ if tokens.is(index, ",") => true,
        (Tok::Text | Tok::OpenQuote | Tok::OpenHeredoc, _) | (_, Tok::Text | Tok::CloseQuote | Tok::CloseHeredoc) => {
            false
        }
        _ if tokens.is(index, "in") && before == Tok::Name => true,
        (_, Tok::OpenBracket) if matches!(this, Tok::Name | Tok::Number) || opened(this) < 0 => false,
        _ if tokens.is(index, "!") => false,
        _ if tokens.is(index, "-") => {
            !matches!(before, Tok::Newline | Tok::Symbol | Tok::OpenParen | Tok::OpenBracket | Tok::OpenObject)
        }
        (Tok::OpenBlock | Tok::OpenObject, _) => next != Tok::CloseBrace,
        (_, Tok::CloseBrace)
        | (Tok::OpenInterpolation | Tok::OpenDirective, Tok::OpenObject)
        | (Tok::CloseBrace, Tok::CloseSequence) => true,
        (Tok::CloseSequence, Tok::OpenInterpolation | Tok::OpenDirective) => false,
        _ => opened(this) <= 0 && opened(next) >= 0,
    }
}

/// Moves a column onto the lead of each line, at one position for each run of lines that have it.
fn align(lines: &mut [Line], column: fn(&mut Line) -> &mut Option<String>) {
    let width = |line: &Line| line.lead.chars().count();
    let mut start = 0;
    while start < lines.len() {
        let length = lines[start..].iter_mut().map(column).take_while(|cell| cell.is_some()).count();
        let run = &mut lines[start..start + length];
        // One vast line must not pad thousands of others to its own size.
        let widest = run.iter().map(width).max().unwrap_or(0).min(crate::limits::FILE_BYTES / length.max(1));
        for line in run {
            let (padding, cell) = (widest.saturating_sub(width(line)) + 1, column(line).take().unwrap_or_default());
            line.lead.extend([" ".repeat(padding), cell]);
        }
        start += length + 1;
    }
}
