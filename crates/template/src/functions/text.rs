//! Nomad's functions on texts, and those that read the task's environment.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use regex_lite::Regex;
use sha2::Digest;

use super::{Called, Fault, afford};
use crate::run::Pass;
use crate::value::Value;

/// Go's syntax is wider than ours, so a pattern that we cannot read may still be right.
fn regex(pattern: &str) -> Result<Regex, Fault> {
    Regex::new(pattern).or(Err(Fault::Unevaluated))
}

pub fn call(pass: &Pass, name: &str, arguments: &[Value]) -> Called {
    let texts: Vec<&str> = arguments.iter().map(Value::text).collect();
    let alphabet = if name.starts_with("base64URL") { URL_SAFE } else { STANDARD };
    Ok(match (name, &texts[..]) {
        ("env", [name]) => pass.world.env(name).unwrap_or_default().into(),
        ("envOrDefault", [name, default]) => pass.world.env(name).unwrap_or_else(|| (*default).to_owned()).into(),
        ("mustEnv", [name]) => match pass.world.env(name) {
            Some(value) if !value.is_empty() => value.into(),
            _ => return Err(format!("required environment variable {name} is empty").into()),
        },
        ("scratch", []) => Value::Scratch,
        ("toLower", [text]) => text.to_lowercase().into(),
        ("toUpper", [text]) => text.to_uppercase().into(),
        ("toTitle", [text]) => {
            let words = text.split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let capital = |word: &str| {
                let mut letters = word.chars();
                letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
            };
            words.map(capital).collect::<String>().into()
        }
        ("trimSpace", [text]) => text.trim().into(),
        ("trimPrefix", [prefix, text]) => text.strip_prefix(prefix).unwrap_or(text).into(),
        ("trimSuffix", [suffix, text]) => text.strip_suffix(suffix).unwrap_or(text).into(),
        ("split", [_, text]) if text.trim().is_empty() => Value::List([].into()),
        ("split", [separator, text]) if !separator.is_empty() => text.trim().split(separator).collect(),
        ("join", [separator, _]) => {
            let Value::List(items) = &arguments[1] else { return Ok("".into()) };
            afford(items.len(), separator.len())?;
            items.iter().map(|item| pass.show(item)).collect::<Vec<_>>().join(separator).into()
        }
        ("replaceAll", [from, to, text]) => {
            afford(text.matches(from).count(), to.len())?;
            text.replace(from, to).into()
        }
        ("regexMatch", [pattern, text]) => Value::Bool(regex(pattern)?.is_match(text)),
        ("regexReplaceAll", [pattern, to, text]) => {
            let pattern = regex(pattern)?;
            afford(pattern.find_iter(text).count(), to.len())?;
            afford(to.matches('$').count(), text.len())?;
            pattern.replace_all(text, *to).as_ref().into()
        }
        ("indent", [_, text]) => {
            let Value::Int(width @ 0..) = arguments[0] else { return Err(Fault::Unevaluated) };
            let width = usize::try_from(width).or(Err(Fault::TooLarge))?;
            afford(text.lines().count() + 1, width)?;
            let indented = |line: &str| if line == "\n" { line.to_owned() } else { " ".repeat(width) + line };
            text.split_inclusive('\n').map(indented).collect::<String>().into()
        }
        ("base64Encode" | "base64URLEncode", [text]) => alphabet.encode(text).into(),
        ("base64Decode" | "base64URLDecode", [text]) => {
            let bytes = alphabet.decode(text.replace(['\r', '\n'], "")).or(Err(Fault::Unevaluated))?;
            String::from_utf8_lossy(&bytes).as_ref().into()
        }
        ("md5sum", [text]) => format!("{:x}", md5::Md5::digest(text)).into(),
        ("sha256Hex", [text]) => format!("{:x}", sha2::Sha256::digest(text)).into(),
        _ => return Err(Fault::Unevaluated),
    })
}
