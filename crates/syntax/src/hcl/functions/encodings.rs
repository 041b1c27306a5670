//! Base64, URLs, JSON and CSV.

use std::fmt::Write;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex_lite::Regex;

use super::{Answer, Arguments, Failure, Function, list, room_for_bytes, room_for_elements};
use crate::Message;
use crate::hcl::{Entries, Expr, Mapping, Sequence, Value, json};

pub(super) const FUNCTIONS: &[Function] = &[
    ("base64decode(str)", |args| text_from(decode_base64(&args.text(0)?)?)),
    ("base64encode(str)", |args| Ok(STANDARD.encode(args.text(0)?).into())),
    ("csvdecode(str)", decode_csv),
    ("jsondecode(str)", decode_json),
    ("jsonencode(val)", |args| Ok(encode_json(&args.values[0])?.into())),
    ("urlencode(str)", encode_url),
];

pub(super) fn decode_base64(text: &str) -> Result<Vec<u8>, Failure> {
    Ok(STANDARD.decode(text.replace(['\r', '\n'], "")).map_err(|_| "failed to decode base64 data")?)
}

pub(super) fn text_from(bytes: Vec<u8>) -> Answer {
    Ok(String::from_utf8(bytes).map_err(|_| "the result is not valid UTF-8")?.into())
}

fn encode_url(args: &Arguments) -> Answer {
    let mut encoded = String::new();
    for byte in args.text(0)?.bytes() {
        match byte {
            b' ' => encoded.push('+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => encoded.push(byte.into()),
            _ => _ = write!(encoded, "%{byte:02X}"),
        }
    }
    Ok(encoded.into())
}

fn decode_json(args: &Arguments) -> Answer {
    fn value(expr: &Expr) -> Value {
        if let Some(entries) = expr.as_object() {
            let entry = |(key, item): &(Expr, Expr)| (value(key).to_text().unwrap_or_default(), value(item));
            return Value::mapping(Mapping::Object, entries.iter().map(entry).collect());
        }
        match expr.as_tuple() {
            Some(items) => Value::sequence(Sequence::Tuple, items.iter().map(value).collect()),
            None => expr.as_literal().cloned().unwrap_or(Value::Null),
        }
    }
    let text = args.text(0)?;
    room_for_elements(text.len() as u64 / 8)?;
    let as_clause =
        |message: Message| Message { text: message.text.trim_end_matches('.').replace("; ", ": "), ..message };
    Ok(value(&json::read(&text).map_err(|fault| as_clause(fault.message))?))
}

/// Compact, with keys in order and the characters that matter to HTML escaped.
pub(super) fn encode_json(value: &Value) -> Result<String, Failure> {
    if let Some(entries) = value.as_map() {
        let entry = |(key, item): (&String, &Value)| Ok(format!("{}:{}", json_string(key), encode_json(item)?));
        return Ok(format!("{{{}}}", entries.iter().map(entry).collect::<Result<Vec<_>, Failure>>()?.join(",")));
    }
    if let Some(items) = value.as_list() {
        return Ok(format!("[{}]", items.iter().map(encode_json).collect::<Result<Vec<_>, _>>()?.join(",")));
    }
    match value {
        Value::String(text) => Ok(json_string(text)),
        Value::Number(number) if !number.is_finite() => Err("cannot serialize infinity as JSON".into()),
        _ => Ok(value.to_hcl()),
    }
}

pub(super) fn json_string(text: &str) -> String {
    let mut escaped = String::new();
    for character in serde_json::Value::from(text).to_string().chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => _ = write!(escaped, "\\u{:04x}", character as u32),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn decode_csv(args: &Arguments) -> Answer {
    let text = args.text(0)?.replace("\r\n", "\n");
    room_for_elements(text.matches([',', '\n']).count() as u64)?;
    args.extra_work.set(text.len() as u64 / 4);
    let mut rows = csv_rows(&text)?.into_iter();
    let header = rows.next().ok_or("missing header line")?;
    room_for_bytes(header.concat().len() as u64 * rows.len() as u64)?;
    let record = |row: Vec<String>| {
        let has_every_field = row.len() == header.len();
        let entries: Entries = header.iter().cloned().zip(row.into_iter().map(Value::from)).collect();
        if !has_every_field || entries.len() != header.len() {
            return Err("each record needs one field for each column, and each column a name of its own".into());
        }
        Ok(Value::mapping(Mapping::Object, entries))
    };
    Ok(list(rows.map(record).collect::<Result<Vec<_>, Failure>>()?))
}

/// Fields that are either wholly quoted or hold no quote. Nomad refuses the rest, which the csv crate lets pass.
static WELL_QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    let field = r#"(?:"(?:[^"]|"")*"|[^",\n]*)"#;
    Regex::new(&format!(r"^{field}(?:[,\n]{field})*$")).expect("a valid pattern")
});

fn csv_rows(text: &str) -> Result<Vec<Vec<String>>, Failure> {
    if text.contains('"') && !WELL_QUOTED.is_match(text) {
        return Err("extraneous or missing \" in a field".into());
    }
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).terminator(csv::Terminator::Any(b'\n'));
    let mut rows = Vec::new();
    for record in builder.from_reader(text.as_bytes()).into_records() {
        rows.push(record.map_err(|error| error.to_string())?.iter().map(str::to_owned).collect());
    }
    Ok(rows)
}
