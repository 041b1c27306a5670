//! The file of a template with `env = true`, to its variables.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EnvFile {
    pub variables: BTreeMap<String, String>,
    /// A value that is not known stands where a name or a whole line does.
    pub may_have_more: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EnvError {
    /// In the rendered file, from 1.
    pub line: usize,
    pub message: String,
}

/// A line for which `is_unsure` holds is never an error.
pub fn parse_env_file(text: &str, is_unsure: impl Fn(&str) -> bool) -> Result<EnvFile, EnvError> {
    let mut file = EnvFile::default();
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match entry(line) {
            Ok((key, value)) => drop(file.variables.insert(key.to_owned(), value)),
            Err(_) if is_unsure(line) => file.may_have_more = true,
            Err(message) => return Err(EnvError { line: number, message }),
        }
    }
    Ok(file)
}

fn entry(line: &str) -> Result<(&str, String), String> {
    let (key, rest) = line.split_once('=').ok_or("missing =")?;
    let key = key.trim().strip_prefix("export ").unwrap_or(key).trim();
    let first = key.chars().next().ok_or("empty key")?;
    if !first.is_ascii_alphabetic() && first != '_' {
        return Err(format!("key must start with [A-Za-z_] but found {first:?}"));
    }
    if let Some(odd) = key.chars().find(|letter| !letter.is_ascii_alphanumeric() && !"/_.".contains(*letter)) {
        return Err(format!("key characters must be [A-Za-z0-9/_.] but found {odd:?}"));
    }
    Ok((key, value(rest.trim_start())?))
}

fn value(text: &str) -> Result<String, String> {
    // Spaces after `kept` are dropped unless more follows them.
    let (mut value, mut kept, mut rest) = (String::new(), 0, text);
    while let Some(letter) = rest.chars().next().filter(|&letter| letter != '#') {
        let mut length = letter.len_utf8();
        match letter {
            '\'' => {
                let (inner, _) = rest[1..].split_once('\'').ok_or("unmatched '")?;
                value.push_str(inner);
                length = inner.len() + 2;
            }
            '"' => {
                let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
                match strings.next() {
                    Some(Ok(inner)) => value.push_str(&inner),
                    Some(Err(error)) if !error.is_eof() => return Err("invalid escape sequence".to_owned()),
                    _ => return Err("unmatched \"".to_owned()),
                }
                length = strings.byte_offset();
            }
            _ => value.push(letter),
        }
        if !letter.is_whitespace() {
            kept = value.len();
        }
        rest = &rest[length..];
    }
    value.truncate(kept);
    Ok(value)
}
