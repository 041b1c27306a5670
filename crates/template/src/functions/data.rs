//! Nomad's functions on numbers, lists and JSON.

use serde_json::Value as Json;

use super::{Called, Fault, afford};
use crate::run::Pass;
use crate::value::{Value, quoted};

pub fn call(pass: &Pass, name: &str, arguments: &[Value]) -> Called {
    let text = arguments.first().map_or("", Value::text);
    let unparsable =
        |how: &str| Fault::from(format!("{name}: strconv.{how}: parsing {}: invalid syntax", quoted(text)));
    Ok(match (name, arguments) {
        // An empty text parses, since that is what a query gives before it has its answer.
        ("parseBool", _) if text.is_empty() => Value::Bool(false),
        ("parseInt" | "parseUint", _) if text.is_empty() => Value::Int(0),
        ("parseFloat", _) if text.is_empty() => Value::Float(0.0),
        ("parseJSON" | "parseYAML", _) if text.is_empty() && !pass.noted.is_empty() => Value::Pending,
        ("parseJSON" | "parseYAML", _) if text.is_empty() => Value::map([]),
        ("parseBool", _) => Value::Bool(sandtable_model::parse_go_bool(text).ok_or_else(|| unparsable("ParseBool"))?),
        ("parseInt", _) => Value::Int(text.parse().map_err(|_| unparsable("ParseInt"))?),
        ("parseUint", _) => {
            let number: u64 = text.parse().map_err(|_| unparsable("ParseUint"))?;
            Value::Int(number.try_into().or(Err(Fault::Unevaluated))?)
        }
        ("parseFloat", _) => Value::Float(text.parse().map_err(|_| unparsable("ParseFloat"))?),
        ("parseJSON", _) => from_json(&serde_json::from_str(text).map_err(|error| error.to_string())?),
        ("toJSON", [value]) => escaped(&to_json(value)?.to_string()).into(),
        ("toJSONPretty", [value]) => escaped(&format!("{:#}", to_json(value)?)).into(),
        ("toUnescapedJSON", [value]) => to_json(value)?.to_string().into(),
        ("toUnescapedJSONPretty", [value]) => format!("{:#}", to_json(value)?).into(),
        ("contains", [item, of]) | ("in", [of, item]) => Value::Bool(match (of, item) {
            (Value::List(items), _) => items.contains(item),
            (Value::Text(text), Value::Text(part)) => text.contains(&**part),
            _ => false,
        }),
        ("containsAll" | "containsAny" | "containsNone" | "containsNotAll", [Value::List(wanted), Value::List(of)]) => {
            afford(wanted.len(), of.len())?;
            let found = wanted.iter().filter(|item| of.contains(item)).count();
            Value::Bool(match name {
                "containsAll" => found == wanted.len(),
                "containsAny" => found > 0,
                "containsNone" => found == 0,
                _ => found < wanted.len(),
            })
        }
        ("loop", [end]) => count(0, whole(end)?)?,
        ("loop", [start, end]) => count(whole(start)?, whole(end)?)?,
        ("add" | "subtract" | "multiply" | "divide" | "modulo" | "minimum" | "maximum", [b, a]) => {
            arithmetic(pass, name, a, b)?
        }
        _ => return Err(Fault::Unevaluated),
    })
}

pub fn whole(value: &Value) -> Result<i64, Fault> {
    match value {
        Value::Int(number) => Ok(*number),
        _ => value.text().parse().or(Err(Fault::Unevaluated)),
    }
}

pub fn count(start: i64, end: i64) -> Called {
    afford(usize::try_from(end.saturating_sub(start).max(0)).or(Err(Fault::TooLarge))?, size_of::<u128>())?;
    Ok((start..end).map(Value::Int).collect())
}

fn arithmetic(pass: &Pass, name: &str, a: &Value, b: &Value) -> Called {
    if let (&Value::Int(a), &Value::Int(b)) = (a, b) {
        return Ok(Value::Int(match name {
            "add" => a.wrapping_add(b),
            "subtract" => a.wrapping_sub(b),
            "multiply" => a.wrapping_mul(b),
            "minimum" => a.min(b),
            "maximum" => a.max(b),
            _ if b == 0 => return Err("runtime error: integer divide by zero".to_owned().into()),
            "divide" => a.wrapping_div(b),
            _ => a.wrapping_rem(b),
        }));
    }
    let real = |value: &Value| match value {
        Value::Int(number) => Ok(*number as f64),
        Value::Float(number) => Ok(*number),
        Value::Text(_) => Err(format!("{name}: unknown type for {} (string)", quoted(&pass.show(value))).into()),
        _ => Err(Fault::Unevaluated),
    };
    let (a, b) = (real(a)?, real(b)?);
    Ok(Value::Float(match name {
        "add" => a + b,
        "subtract" => a - b,
        "multiply" => a * b,
        "divide" => a / b,
        "minimum" => a.min(b),
        "maximum" => a.max(b),
        _ => return Err(Fault::Unevaluated),
    }))
}

/// Go writes these three as escapes.
pub fn escaped(json: &str) -> String {
    json.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e")
}

fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(is_true) => Value::Bool(*is_true),
        Json::Number(number) => Value::Float(number.as_f64().unwrap_or_default()),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(from_json).collect(),
        Json::Object(entries) => Value::map(entries.iter().map(|(key, value)| (key.clone(), from_json(value)))),
    }
}

pub fn to_json(value: &Value) -> Result<Json, Fault> {
    Ok(match value {
        Value::Absent | Value::Nil => Json::Null,
        Value::Bool(is_true) => (*is_true).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => (*number as i64).into(),
        Value::Float(number) => (*number).into(),
        Value::Text(text) | Value::Item { text, .. } => (**text).into(),
        Value::List(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        Value::Map(all) => all.iter().map(|(key, it)| Ok((key.clone(), to_json(it)?))).collect::<Result<_, Fault>>()?,
        Value::Items(Some(items)) => items.iter().map(|(key, text)| (key.clone(), text.clone())).collect(),
        _ => return Err(Fault::Unevaluated),
    })
}
