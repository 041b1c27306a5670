//! Text.

use std::collections::BTreeSet;

use regex_lite::RegexBuilder;
use unicode_normalization::char::is_combining_mark;

use super::{Answer, Arguments, Failure, Function, list, room_for_bytes, room_for_elements};

pub(super) const FUNCTIONS: &[Function] = &[
    ("chomp(str)", |args| Ok(args.text(0)?.trim_end_matches(['\r', '\n']).into())),
    ("indent(spaces, str)", indent),
    ("join(separator, lists...)", join),
    ("lower(str)", |args| Ok(args.text(0)?.chars().map(small).collect::<String>().into())),
    ("regex_replace(str, pattern, replace)", regex_replace),
    ("replace(str, substr, replace)", |args| replace(&args.text(0)?, &args.text(1)?, &args.text(2)?)),
    ("reverse(str)", reverse),
    ("split(separator, str)", split),
    ("strlen(str)", |args| Ok((graphemes(&args.text(0)?).count() as i64).into())),
    ("strrev(str)", reverse),
    ("substr(str, offset, length)", substring),
    ("title(str)", title),
    ("trim(str, cutset)", trim),
    ("trimprefix(str, prefix)", |args| without(args, |text, prefix| text.strip_prefix(prefix))),
    ("trimspace(str)", |args| Ok(args.text(0)?.trim().into())),
    ("trimsuffix(str, suffix)", |args| without(args, |text, suffix| text.strip_suffix(suffix))),
    ("upper(str)", |args| Ok(args.text(0)?.chars().map(capital).collect::<String>().into())),
];

/// What a reader takes for one character: a base with its accents, a joined emoji, a flag, or CRLF.
pub(super) fn graphemes(mut text: &str) -> impl Iterator<Item = &str> {
    let is_flag_half = |character: char| ('\u{1f1e6}'..='\u{1f1ff}').contains(&character);
    std::iter::from_fn(move || {
        let mut characters = text.chars();
        let mut last = characters.next()?;
        let mut length = last.len_utf8();
        for next in characters {
            let extends = is_combining_mark(next) || matches!(next, '\u{200d}' | '\u{1f3fb}'..='\u{1f3ff}');
            let completes = (last, next) == ('\r', '\n') || (length == 4 && is_flag_half(last) && is_flag_half(next));
            if !(extends || completes || last == '\u{200d}') {
                break;
            }
            (last, length) = (next, length + next.len_utf8());
        }
        let (first, rest) = text.split_at(length);
        text = rest;
        Some(first)
    })
}

fn indent(args: &Arguments) -> Answer {
    let spaces = u64::try_from(args.whole(0)?).map_err(|_| "the number of spaces must not be negative")?;
    room_for_bytes(spaces)?;
    args.extra_work.set(spaces / 16);
    replace(&args.text(1)?, "\n", &format!("\n{}", " ".repeat(spaces as usize)))
}

fn join(args: &Arguments) -> Answer {
    if args.values.len() < 2 {
        return Err("at least one list is required".into());
    }
    let texts = args.positions().skip(1).map(|index| args.texts(index)).collect::<Result<Vec<_>, _>>()?.concat();
    let separator = args.text(0)?;
    room_for_bytes(separator.len() as u64 * texts.len() as u64)?;
    Ok(texts.join(&separator).into())
}

fn replace(text: &str, old: &str, new: &str) -> Answer {
    room_for_bytes(text.matches(old).count() as u64 * new.len() as u64)?;
    Ok(text.replace(old, new).into())
}

fn regex_replace(args: &Arguments) -> Answer {
    let (text, pattern, replacement) = (args.text(0)?, args.text(1)?, args.text(2)?);
    let invalid = |error| Failure::Argument(1, format!("invalid regular expression: {error}"));
    let regex = RegexBuilder::new(&pattern).size_limit(1 << 18).build().map_err(invalid)?;
    // A search can cost the pattern's length for each byte; a counted repeat can make the pattern far longer.
    let size = if pattern.contains('{') { pattern.len().max(256) } else { pattern.len() };
    let work = (text.len() as u64 + 16) * size as u64 / 16;
    args.extra_work.set(work + 100);
    room_for_elements(work / 12)?;
    let references = replacement.matches('$').count() as u64;
    let (mut result, mut copied) = (String::new(), 0);
    for captures in regex.captures_iter(&text) {
        let Some(whole) = captures.get(0) else { continue };
        room_for_bytes(result.len() as u64 + references * whole.len() as u64)?;
        // Each search may have read all the rest of the text.
        args.extra_work.set(args.extra_work.get() + ((text.len() - copied) / 8) as u64 + references);
        room_for_elements(args.extra_work.get() / 12)?;
        result.push_str(&text[copied..whole.start()]);
        captures.expand(&replacement, &mut result);
        copied = whole.end();
    }
    Ok((result + &text[copied..]).into())
}

fn reverse(args: &Arguments) -> Answer {
    Ok(graphemes(&args.text(0)?).collect::<Vec<_>>().into_iter().rev().collect::<String>().into())
}

fn split(args: &Arguments) -> Answer {
    let (separator, text) = (args.text(0)?, args.text(1)?);
    room_for_elements(text.matches(&separator).count() as u64)?;
    Ok(list(text.split(&separator).filter(|part| !separator.is_empty() || !part.is_empty())))
}

fn substring(args: &Arguments) -> Answer {
    let (text, offset, length) = (args.text(0)?, args.whole(1)?, args.whole(2)?);
    let count = graphemes(&text).count() as i64;
    let start = if offset < 0 { count.saturating_add(offset).max(0) } else { offset.min(count) };
    let length = if length < 0 { count } else { length.min(count) };
    Ok(graphemes(&text).skip(start as usize).take(length as usize).collect::<String>().into())
}

fn title(args: &Arguments) -> Answer {
    let mut in_word = false;
    let cased = |character: char| {
        let cased = if in_word { character } else { capital(character) };
        in_word =
            character.is_alphanumeric() || character == '_' || !(character.is_ascii() || character.is_whitespace());
        cased
    };
    Ok(args.text(0)?.chars().map(cased).collect::<String>().into())
}

fn trim(args: &Arguments) -> Answer {
    let cut: BTreeSet<char> = args.text(1)?.chars().collect();
    Ok(args.text(0)?.trim_matches(|character| cut.contains(&character)).into())
}

fn without(args: &Arguments, strip: for<'a> fn(&'a str, &str) -> Option<&'a str>) -> Answer {
    let text = args.text(0)?;
    Ok(strip(&text, &args.text(1)?).unwrap_or(&text).into())
}

/// One character for one, as in Go, so `ß` stays as it is.
fn capital(character: char) -> char {
    let mut capitals = character.to_uppercase();
    match (capitals.next(), capitals.next()) {
        (Some(capital), None) => capital,
        _ => character,
    }
}

/// One character for one, as in Go, so `İ` becomes `i`.
fn small(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}
