//! Those of Sprig's functions that jobs use.

use super::data::{count, escaped, to_json, whole};
use super::{Called, Fault, Signature, afford, text};
use crate::run::Pass;
use crate::value::{Value, quoted};

pub fn signature(name: &str) -> Signature {
    Signature(match name.trim_start_matches("sprig_") {
        "upper" | "lower" | "title" | "trim" | "nospace" | "b64enc" | "b64dec" | "sha256sum" | "atoi" => "s",
        "trimPrefix" | "trimSuffix" | "trimAll" | "contains" | "hasPrefix" | "hasSuffix" | "splitList" => "ss",
        "replace" => "sss",
        "trunc" | "indent" | "nindent" => "is",
        _ => "a*",
    })
}

pub fn call(pass: &Pass, name: &str, arguments: &[Value]) -> Called {
    let same_as = |own| text::call(pass, own, arguments);
    let present = || arguments.iter().filter(|it| !matches!(it, Value::Absent | Value::Nil)).map(|it| pass.show(it));
    let spaced = |words: Vec<String>| Value::from(words.join(" "));
    Ok(match (name, arguments) {
        ("upper", _) => same_as("toUpper")?,
        ("lower", _) => same_as("toLower")?,
        ("title", _) => same_as("toTitle")?,
        ("trim", _) => same_as("trimSpace")?,
        ("replace", _) => same_as("replaceAll")?,
        ("b64enc", _) => same_as("base64Encode")?,
        ("b64dec", _) => same_as("base64Decode")?,
        ("sha256sum", _) => same_as("sha256Hex")?,
        ("trimPrefix" | "trimSuffix", _) | ("join", [_, Value::List(_)]) => same_as(name)?,
        ("trimAll", [cut, text]) => text.text().trim_matches(|letter| cut.text().contains(letter)).into(),
        ("nospace", [text]) => text.text().split_whitespace().collect::<String>().into(),
        ("contains", [part, text]) => Value::Bool(text.text().contains(part.text())),
        ("hasPrefix", [part, text]) => Value::Bool(text.text().starts_with(part.text())),
        ("hasSuffix", [part, text]) => Value::Bool(text.text().ends_with(part.text())),
        ("splitList", [by, text]) if by.is_true() => text.text().split(by.text()).collect(),
        ("trunc", [Value::Int(most @ 0..), text]) => {
            text.text().chars().take(usize::try_from(*most).unwrap_or(usize::MAX)).collect::<String>().into()
        }
        ("indent" | "nindent", [Value::Int(width @ 0..1000), text]) => {
            afford(text.text().lines().count(), *width as usize)?;
            let gap = format!("\n{}", " ".repeat(*width as usize));
            format!("{}{}", &gap[usize::from(name == "indent")..], text.text().replace('\n', &gap)).into()
        }
        ("cat", _) => spaced(present().collect()),
        ("quote", _) => spaced(present().map(|word| quoted(&word)).collect()),
        ("squote", _) => spaced(present().map(|word| format!("'{word}'")).collect()),
        ("toString", [value]) => pass.show(value).into(),
        ("toJson", [value]) => escaped(&to_json(value)?.to_string()).into(),
        ("default", [default, given]) => if given.is_true() { given } else { default }.clone(),
        ("empty", [value]) => Value::Bool(!value.is_true()),
        ("coalesce", _) => arguments.iter().find(|value| value.is_true()).cloned().unwrap_or(Value::Nil),
        ("ternary", [yes, no, Value::Bool(is_true)]) => if *is_true { yes } else { no }.clone(),
        ("int" | "int64" | "atoi", [value]) => Value::Int(whole(value)?),
        ("add1", [value]) => Value::Int(whole(value)?.wrapping_add(1)),
        ("add", [a, b]) => Value::Int(whole(a)?.wrapping_add(whole(b)?)),
        ("sub", [a, b]) => Value::Int(whole(a)?.wrapping_sub(whole(b)?)),
        ("mul", [a, b]) => Value::Int(whole(a)?.wrapping_mul(whole(b)?)),
        ("until", [Value::Int(end @ 0..)]) => count(0, *end)?,
        _ => collections(pass, name, arguments)?,
    })
}

fn collections(pass: &Pass, name: &str, arguments: &[Value]) -> Called {
    Ok(match (name, arguments) {
        ("list", _) => arguments.iter().cloned().collect(),
        ("append", [Value::Unknown, _]) => Value::Unknown,
        ("append", [Value::List(items), item]) => items.iter().chain([item]).cloned().collect(),
        ("first", [Value::List(items)]) => items.first().cloned().unwrap_or(Value::Nil),
        ("last", [Value::List(items)]) => items.last().cloned().unwrap_or(Value::Nil),
        ("has", [item, Value::List(items)]) => Value::Bool(items.contains(item)),
        ("uniq", [Value::List(items)]) => {
            afford(items.len(), items.len())?;
            let firsts = items.iter().enumerate().filter(|(at, item)| !items[..*at].contains(item));
            firsts.map(|(_, item)| item.clone()).collect()
        }
        ("dict", _) => {
            let entry = |pair: &[Value]| (pass.show(&pair[0]), pair.get(1).cloned().unwrap_or_else(|| "".into()));
            Value::map(arguments.chunks(2).map(entry))
        }
        ("hasKey", [Value::Map(entries), key]) => Value::Bool(entries.contains_key(key.text())),
        ("get", [Value::Map(entries), key]) => entries.get(key.text()).cloned().unwrap_or_else(|| "".into()),
        _ => return Err(Fault::Unevaluated),
    })
}
