//! `format` and `formatlist`: printf-style verbs.

use super::encodings::{encode_json, json_string};
use super::strings::graphemes;
use super::{Answer, Arguments, Failure, Function, list, room_for_bytes};
use crate::hcl::{Number, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    ("format(format, args...)", |args| Ok(format(&args.text(0)?, &args.values[1..])?.into())),
    ("formatlist(format, args...)", format_each),
];

const MOST_PLACES: usize = 1000;

struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// Which argument it takes, from 1, if it says.
    argument: Option<usize>,
    letter: char,
}

fn format_each(args: &Arguments) -> Answer {
    let (pattern, values) = (args.text(0)?, &args.values[1..]);
    let mut lengths = values.iter().filter_map(|value| Some(value.as_list()?.len()));
    let count = lengths.next().unwrap_or(1);
    if lengths.any(|length| length != count) {
        return Err("the lists must all have the same length".into());
    }
    let (mut texts, mut bytes) = (Vec::new(), 0);
    for index in 0..count {
        let row: Vec<Value> =
            values.iter().map(|value| value.as_list().map_or(value, |items| &items[index]).clone()).collect();
        let text = format(&pattern, &row)?;
        bytes += (text.len() + pattern.len() + row.len()) as u64;
        room_for_bytes(bytes)?;
        texts.push(text);
    }
    Ok(list(texts))
}

fn format(mut pattern: &str, values: &[Value]) -> Result<String, Failure> {
    let mut text = String::new();
    let (mut position, mut highest, mut read) = (0, 0, 0);
    while let Some((before, after)) = pattern.split_once('%') {
        text.push_str(before);
        let (verb, rest) = verb(after).ok_or("invalid format string")?;
        pattern = rest;
        if verb.letter == '%' {
            text.push('%');
            continue;
        }
        position = verb.argument.unwrap_or(position + 1);
        highest = highest.max(position);
        let value = position.checked_sub(1).and_then(|index| values.get(index)).ok_or("not enough arguments")?;
        read += value.weight().bytes + value.weight().elements + verb.width as u64;
        room_for_bytes(read)?;
        let unsupported = || format!("unsupported value for \"%{}\": {}", verb.letter, value.type_name());
        text.push_str(&verb.pad(&verb.render(value).ok_or_else(unsupported)?));
    }
    if highest < values.len() {
        return Err(format!("too many arguments; only {highest} used by format string").into());
    }
    Ok(text + pattern)
}

fn verb(text: &str) -> Option<(Verb<'_>, &str)> {
    fn digits(text: &str) -> Option<(usize, &str)> {
        let (digits, rest) = text.split_at(text.find(|next: char| !next.is_ascii_digit())?);
        Some((if digits.is_empty() { 0 } else { digits.parse::<u32>().ok()? as usize }, rest))
    }
    let (flags, rest) = text.split_at(text.find(|next| !"#0-+ ".contains(next))?);
    let (width, mut rest) = digits(rest)?;
    let (mut precision, mut argument) = (None, None);
    if let Some(after) = rest.strip_prefix('.') {
        (precision, rest) = digits(after).map(|(places, rest)| (Some(places), rest))?;
    }
    if let Some(after) = rest.strip_prefix('[') {
        (argument, rest) = digits(after).and_then(|(index, rest)| Some((Some(index), rest.strip_prefix(']')?)))?;
    }
    let letter = rest.chars().next().filter(char::is_ascii)?;
    Some((Verb { flags, width, precision, argument, letter }, &rest[1..]))
}

impl Verb<'_> {
    fn render(&self, value: &Value) -> Option<String> {
        match (self.letter, value) {
            ('v', Value::String(text)) if !self.flags.contains('#') => Some((**text).to_owned()),
            ('v', Value::Number(number)) if !self.flags.contains('#') => Some(general(number, None)),
            ('v', _) => encode_json(value).ok(),
            ('t', _) => Some(value.to_bool()?.to_string()),
            ('s' | 'q', _) => {
                let limit = self.precision.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
                let text: String = graphemes(&value.to_text()?).take(limit).collect();
                Some(if self.letter == 'q' { json_string(&text) } else { text })
            }
            _ => {
                let number = value.to_number().filter(Number::is_finite)?;
                let plus = ["+", " "].into_iter().find(|flag| self.flags.contains(flag)).unwrap_or_default();
                let sign = if number < 0.into() { "-" } else { plus };
                Some(format!("{sign}{}", self.magnitude(&number.negated().max(number))?))
            }
        }
    }

    fn magnitude(&self, number: &Number) -> Option<String> {
        let precision = self.precision.map(|places| places.min(MOST_PLACES));
        let whole = |radix: u32, prefix: &str| {
            let prefix = if self.flags.contains('#') { prefix } else { "" };
            Some(format!("{prefix}{:0>1$}", number.as_whole()?.to_str_radix(radix), precision.unwrap_or(0)))
        };
        let text = match self.letter {
            'b' => whole(2, "0b")?,
            'o' => whole(8, "0")?,
            'd' => whole(10, "")?,
            'x' | 'X' => whole(16, "0x")?,
            'f' => format!("{:.1$}", number.as_f64(), precision.unwrap_or(6)),
            'e' | 'E' => scientific(&format!("{:.1$e}", number.as_f64(), precision.unwrap_or(6))),
            'g' | 'G' => general(number, precision),
            _ => return None,
        };
        Some(if self.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text })
    }

    fn pad(&self, text: &str) -> String {
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(graphemes(text).count()) };
        let is_number = !"vtsq".contains(self.letter);
        let is_left = self.flags.contains('-');
        let fill = if self.flags.contains('0') && !(is_left && is_number) { "0" } else { " " };
        let signed = is_number && fill == "0" && text.starts_with(['-', '+', ' ']);
        let (before, after) = text.split_at(if is_left { text.len() } else { usize::from(signed) });
        [before, &fill.repeat(missing), after].concat()
    }
}

/// Rust's `1.5e3` as C's `1.5e+03`.
fn scientific(text: &str) -> String {
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

/// `%g`: an exponent for large and small numbers only.
fn general(number: &Number, precision: Option<usize>) -> String {
    let rounded = precision.map(|digits| format!("{:.1$e}", number.as_f64(), digits.max(1) - 1));
    let number = rounded.and_then(|text| Number::parse(&text)).unwrap_or_else(|| number.clone());
    let short = format!("{:e}", number.as_f64());
    let exponent: i64 = short.split_once('e').and_then(|(_, exponent)| exponent.parse().ok()).unwrap_or(0);
    let largest = precision.map_or(6, |digits| digits.max(1) as i64);
    if exponent < -4 || exponent >= largest { scientific(&short) } else { number.to_string() }
}
