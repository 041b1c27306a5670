//! Small changes to a file that leave the rest of it as it was. Each takes the text that was parsed and gives the new.

use super::Body;
use crate::Span;

pub fn replace(text: &str, span: Span, new: &str) -> String {
    [&text[..span.start as usize], new, &text[span.end as usize..]].concat()
}

/// Removes an attribute or a block, and its line too if nothing else is on it.
pub fn remove(text: &str, span: Span) -> String {
    let before = text[..span.start as usize].trim_end_matches([' ', '\t']);
    let after = text[span.end as usize..].trim_start_matches([' ', '\t']);
    match after.strip_prefix('\n').or(after.strip_prefix("\r\n")) {
        Some(rest) if before.is_empty() || before.ends_with('\n') => [before, rest].concat(),
        _ => [before, &text[span.end as usize..]].concat(),
    }
}

/// Gives the attribute `name` of `body` a value, which is HCL text. A new attribute goes after the others.
pub fn set_attribute(text: &str, body: &Body, name: &str, value: &str) -> String {
    if let Some(attribute) = body.attribute(name) {
        return replace(text, attribute.expr.span, value);
    }
    let line = format!("{name} = {value}");
    let line_after = |offset: u32| {
        let rest = &text[offset as usize..body.span.end as usize];
        rest.find('\n').filter(|&length| !rest[..length].contains("/*")).map(|length| offset as usize + length + 1)
    };
    let at = match body.attributes.last() {
        Some(last) => line_after(last.span.end),
        None if body.span.start == 0 => body.blocks.first().map(|first| line_start(text, first.span.start)),
        None => line_after(body.span.start),
    };
    match at {
        Some(at) => replace(text, Span::new(at, at), &indented(text, &line, &inner_indent(text, body))),
        None => append(text, body, &line),
    }
}

/// Adds attributes or blocks at the end of `body`. Write `lines` at the margin: they are indented to suit.
pub fn append(text: &str, body: &Body, lines: &str) -> String {
    let (indent, ending) = (inner_indent(text, body), line_ending(text));
    let added = indented(text, lines, &indent);
    if body.span.start == 0 {
        let fence = crate::paste::fence(text).into_iter().find(|span| !text[..span.start as usize].trim().is_empty());
        let (before, after) = text.split_at(fence.map_or(text.len(), |span| span.start as usize));
        return [before, if before.is_empty() || before.ends_with('\n') { "" } else { ending }, &added, after].concat();
    }
    let inside = &text[body.span.range()];
    if inside.trim_end_matches([' ', '\t']).ends_with('\n') {
        let at = line_start(text, body.span.end);
        return replace(text, Span::new(at, at), &added);
    }
    let kept = if inside.trim().is_empty() { String::new() } else { format!("{indent}{}{ending}", inside.trim()) };
    replace(text, body.span, &[ending, &kept, &added, indent_at(text, body.span.start)].concat())
}

fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn line_start(text: &str, offset: u32) -> usize {
    let first = if text.starts_with('\u{feff}') { 3 } else { 0 };
    text[..offset as usize].rfind('\n').map_or(first, |newline| newline + 1)
}

fn indent_at(text: &str, offset: u32) -> &str {
    let line = &text[line_start(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn inner_indent(text: &str, body: &Body) -> String {
    let first = body.attributes.first().map(|attribute| attribute.span).or(body.blocks.first().map(|block| block.span));
    match first {
        _ if body.span.start == 0 => String::new(),
        Some(first) if line_start(text, first.start) > body.span.start as usize => {
            indent_at(text, first.start).to_owned()
        }
        _ => format!("{}  ", indent_at(text, body.span.start)),
    }
}

fn indented(text: &str, lines: &str, indent: &str) -> String {
    let ending = line_ending(text);
    lines.lines().map(|line| [if line.is_empty() { "" } else { indent }, line, ending].concat()).collect()
}
