//! The functions that Go's templates have of their own.

use std::cmp::Ordering;

use super::{Called, Fault, printf};
use crate::ErrorKind;
use crate::run::Pass;
use crate::value::Value;

pub fn call(pass: &Pass, name: &str, arguments: &[Value]) -> Called {
    Ok(match (name, arguments) {
        ("and" | "or", [.., last]) => last.clone(),
        ("not", [value]) => Value::Bool(!value.is_true()),
        ("eq", [_]) => return Err("missing argument for comparison".to_owned().into()),
        ("eq", [first, others @ ..]) => {
            for other in others {
                if equal(first, other)? {
                    return Ok(Value::Bool(true));
                }
            }
            Value::Bool(false)
        }
        ("ne", [a, b]) => Value::Bool(!equal(a, b)?),
        ("lt", [a, b]) => Value::Bool(order(a, b)?.is_lt()),
        ("le", [a, b]) => Value::Bool(order(a, b)?.is_le()),
        ("gt", [a, b]) => Value::Bool(order(a, b)?.is_gt()),
        ("ge", [a, b]) => Value::Bool(order(a, b)?.is_ge()),
        ("len", [value @ (Value::Int(_) | Value::Bool(_) | Value::Item { .. })]) => {
            return Err(format!("len of type {}", value.type_name()).into());
        }
        ("len", [value]) => Value::Int(value.length().ok_or(Fault::Unevaluated)? as i64),
        ("index", [first, keys @ ..]) => keys.iter().try_fold(first.clone(), |of, key| index(pass, &of, key))?,
        ("slice", [of, bounds @ ..]) => slice(of, bounds).ok_or(Fault::Unevaluated)?,
        ("print", _) => print(pass, arguments).into(),
        ("println", _) => (arguments.iter().map(|it| pass.show(it)).collect::<Vec<_>>().join(" ") + "\n").into(),
        ("printf", [Value::Unknown, ..]) => Value::Unknown,
        ("printf", [format, rest @ ..]) => printf::format(pass, format.text(), rest)?.into(),
        ("html", _) => {
            let escapes = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&#34;"), ("'", "&#39;")];
            escapes.into_iter().fold(print(pass, arguments), |text, (from, to)| text.replace(from, to)).into()
        }
        ("urlquery", _) => {
            let escaped = |byte: u8| match byte {
                b' ' => "+".to_owned(),
                _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).to_string(),
                _ => format!("%{byte:02X}"),
            };
            print(pass, arguments).bytes().map(escaped).collect::<String>().into()
        }
        _ => return Err(Fault::Unevaluated),
    })
}

/// A space goes between two values of which neither is a text.
fn print(pass: &Pass, values: &[Value]) -> String {
    let is_text = |value: &Value| matches!(value, Value::Text(_) | Value::Unknown);
    let mut text = String::new();
    for (position, value) in values.iter().enumerate() {
        if position > 0 && !is_text(value) && !is_text(&values[position - 1]) {
            text.push(' ');
        }
        text.push_str(&pass.show(value));
    }
    text
}

fn is_simple(value: &Value) -> bool {
    matches!(value, Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Text(_))
}

fn incompatible(a: &Value, b: &Value) -> Fault {
    format!("incompatible types for comparison: {} and {}", a.type_name(), b.type_name()).into()
}

fn equal(a: &Value, b: &Value) -> Result<bool, Fault> {
    let is_nothing = |value: &Value| matches!(value, Value::Absent | Value::Nil);
    if is_nothing(a) || is_nothing(b) {
        Ok(is_nothing(a) && is_nothing(b))
    } else if !is_simple(a) && !is_simple(b) {
        Err(Fault::Unevaluated)
    } else if a.type_name() != b.type_name() {
        Err(incompatible(a, b))
    } else {
        Ok(a == b)
    }
}

fn order(a: &Value, b: &Value) -> Result<Ordering, Fault> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Ok(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => Ok(a.total_cmp(b)),
        (Value::Text(a), Value::Text(b)) => Ok(a.cmp(b)),
        _ if is_simple(a) && is_simple(b) && a.type_name() != b.type_name() => Err(incompatible(a, b)),
        _ => Err("invalid type for comparison".to_owned().into()),
    }
}

fn index(pass: &Pass, of: &Value, key: &Value) -> Called {
    Ok(match (of, key) {
        (Value::Items(None), Value::Text(key)) => Value::item(key, pass.world.stand_in()),
        _ if pass.is_unsure(of) || pass.is_unsure(key) => Value::Unknown,
        (Value::List(items), Value::Int(at)) => match usize::try_from(*at).ok().and_then(|at| items.get(at)) {
            Some(item) => item.clone(),
            // The list may have been made by splitting a text that is not known.
            None if items.iter().any(|item| pass.is_unsure(item)) => Value::Unknown,
            None => {
                let kind = if pass.noted.is_empty() { ErrorKind::Execution } else { ErrorKind::IndexBeforeAnswer };
                let is_next = *at == items.len() as i64;
                let beyond = format!("index out of range: {at}");
                return Err(Fault::Error(
                    kind,
                    if is_next { "reflect: slice index out of range".into() } else { beyond },
                ));
            }
        },
        (Value::List(_), _) => return Err(format!("cannot index slice/array with type {}", key.type_name()).into()),
        (Value::Map(entries), Value::Text(key)) => entries.get(&**key).cloned().unwrap_or(Value::Nil),
        (Value::Items(Some(items)), Value::Text(key)) => Value::item(key, items.get(&**key).map_or("", |text| text)),
        (Value::Absent, _) => return Err("index of untyped nil".to_owned().into()),
        _ => return Err(Fault::Unevaluated),
    })
}

fn slice(of: &Value, bounds: &[Value]) -> Option<Value> {
    let bound = |position: usize, usual: usize| match bounds.get(position) {
        Some(Value::Int(at)) => usize::try_from(*at).ok(),
        Some(_) => None,
        None => Some(usual),
    };
    let range = bound(0, 0)?..bound(1, of.length()?)?;
    match of {
        Value::Text(text) => Some(text.get(range)?.into()),
        Value::List(items) => Some(items.get(range)?.iter().cloned().collect()),
        _ => None,
    }
}
