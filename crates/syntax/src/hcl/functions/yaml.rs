//! YAML in both directions.

use std::collections::BTreeMap;
use std::fmt::Write;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::{Answer, Arguments, Failure, Function, room_for_bytes, room_for_elements};
use crate::hcl::{Entries, Mapping, Number, Sequence, Value};
use crate::limits;

pub(super) const FUNCTIONS: &[Function] = &[("yamldecode(src)", decode), ("yamlencode(value)", encode)];

/// A long quoted string is folded at the first space past this column.
const WIDTH: usize = 80;

fn decode(args: &Arguments) -> Answer {
    let text = args.text(0)?;
    room_for_elements(text.len() as u64 / 8)?;
    args.extra_work.set(text.len() as u64);
    // Each open collection's anchor and members. A mapping's keys and values alternate.
    let mut open: Vec<(usize, Vec<Value>)> = vec![(0, Vec::new())];
    let mut anchors: BTreeMap<usize, Value> = BTreeMap::new();
    let mut aliased = 0;
    for event in Parser::new_from_str(&text) {
        let (anchor, value) = match event.map_err(|error| error.to_string())?.0 {
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() > limits::NESTING => {
                return Err(limits::Limit("the limit on nesting is 64 levels").into());
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, Vec::new()));
                continue;
            }
            Event::SequenceEnd => open
                .pop()
                .map(|(anchor, items)| (anchor, Value::sequence(Sequence::Tuple, items)))
                .ok_or("unbalanced")?,
            Event::MappingEnd => {
                let (anchor, members) = open.pop().ok_or("unbalanced")?;
                (anchor, mapping(&members)?)
            }
            Event::Scalar(text, ScalarStyle::Plain, anchor, tag)
                if tag.as_ref().is_none_or(|tag| tag.suffix != "str") =>
            {
                (anchor, plain(&text))
            }
            Event::Scalar(text, _, anchor, _) => (anchor, (&*text).into()),
            Event::Alias(anchor) => {
                let value = anchors.get(&anchor).ok_or("an alias cannot refer to what holds it")?;
                aliased += value.weight().elements + u64::from(value.weight().depth).pow(4);
                room_for_elements(aliased)?;
                (0, value.clone())
            }
            _ => continue,
        };
        anchors.insert(anchor, value.clone());
        open.last_mut().ok_or("unbalanced")?.1.push(value);
    }
    match &open.pop().unwrap_or_default().1[..] {
        [document] => Ok(document.clone()),
        _ => Err("the text must hold exactly one document".into()),
    }
}

fn mapping(members: &[Value]) -> Answer {
    let mut entries = Entries::new();
    for pair in members.chunks_exact(2) {
        match (pair[0].to_text().ok_or("only strings are allowed as mapping keys")?, pair[1].as_map()) {
            (key, Some(merged)) if key == "<<" => entries.extend(merged.clone()),
            (key, _) => _ = entries.insert(key, pair[1].clone()),
        }
    }
    Ok(Value::mapping(Mapping::Object, entries))
}

/// An unquoted scalar, by the rules of YAML 1.1.
fn plain(text: &str) -> Value {
    let radix =
        |prefix: &str, radix: u32| i64::from_str_radix(text.strip_prefix(prefix)?, radix).ok().map(Number::from);
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Value::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Value::Bool(false),
        _ => radix("0x", 16)
            .or_else(|| radix("0o", 8))
            .or_else(|| Number::parse(text))
            .map_or_else(|| text.into(), Value::from),
    }
}

fn encode(args: &Arguments) -> Answer {
    let mut text = String::new();
    let value = &args.values[0];
    write_value(&mut text, value, 0)?;
    end_line(&mut text, 0);
    let is_plain = matches!(value, Value::Null | Value::Bool(_) | Value::Number(_));
    Ok(if is_plain { text + "...\n" } else { text }.into())
}

fn end_line(text: &mut String, indent: usize) {
    if !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(&" ".repeat(indent));
}

/// Writes `value` from the current position. Its later lines start at `indent`.
fn write_value(text: &mut String, value: &Value, indent: usize) -> Result<(), Failure> {
    room_for_bytes(text.len() as u64)?;
    for (index, item) in value.as_list().into_iter().flatten().enumerate() {
        if index > 0 {
            end_line(text, indent);
        }
        text.push_str("- ");
        write_value(text, item, indent + 2)?;
    }
    for (index, (key, item)) in value.as_map().into_iter().flatten().enumerate() {
        if index > 0 {
            end_line(text, indent);
        }
        write_quoted(text, key, None);
        let inner = if item.as_list().is_some() { indent } else { indent + 2 };
        text.push(':');
        if item.weight().elements > 0 {
            end_line(text, inner)
        } else {
            text.push(' ')
        }
        write_value(text, item, inner)?;
    }
    match value {
        Value::String(string) if string.contains('\n') && fits_a_block(string) => {
            write_block(text, string, indent.max(2))
        }
        Value::String(string) => write_quoted(text, string, Some(indent.max(2))),
        _ if value.weight().elements == 0 => text.push_str(&value.to_hcl()),
        _ => {}
    }
    Ok(())
}

fn needs_escape(character: char) -> bool {
    character.is_control() || character > '\u{ffff}'
}

fn fits_a_block(string: &str) -> bool {
    !string.contains(" \n") && !string.ends_with(' ') && !string.contains(|next| next != '\n' && needs_escape(next))
}

fn write_block(text: &mut String, string: &str, indent: usize) {
    let keeps_more = string == "\n" || string.ends_with("\n\n");
    let chomping = if keeps_more {
        "+"
    } else if string.ends_with('\n') {
        ""
    } else {
        "-"
    };
    _ = writeln!(text, "|{}{chomping}", if string.starts_with([' ', '\n']) { "2" } else { "" });
    for line in string.split_inclusive('\n') {
        text.extend([&" ".repeat(if line == "\n" { 0 } else { indent }), line]);
    }
}

fn write_quoted(text: &mut String, string: &str, fold_to: Option<usize>) {
    text.push('"');
    let mut column = text.chars().rev().take_while(|character| *character != '\n').count();
    for (offset, character) in string.char_indices() {
        let (before, after, length) = (&string[..offset], &string[offset + character.len_utf8()..], text.len());
        match (character, fold_to) {
            (' ', Some(indent)) if column > WIDTH && offset > 0 && !before.ends_with(' ') && !after.is_empty() => {
                end_line(text, indent);
                text.push_str(if after.starts_with(' ') { "\\" } else { "" });
                column = 0;
            }
            ('"' | '\\', _) => text.extend(['\\', character]),
            ('\n', _) => text.push_str("\\n"),
            ('\r', _) => text.push_str("\\r"),
            ('\t', _) => text.push_str("\\t"),
            ('\u{10000}'.., _) => _ = write!(text, "\\U{:08X}", character as u32),
            _ if needs_escape(character) => _ = write!(text, "\\x{:02X}", character as u32),
            _ => text.push(character),
        }
        column += text[length..].trim_start_matches('\n').chars().count();
    }
    text.push('"');
}
