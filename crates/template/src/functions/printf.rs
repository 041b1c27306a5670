//! The verbs of Go's `printf` that jobs use. Any other is not evaluated.

use super::{Fault, afford};
use crate::run::Pass;
use crate::value::{Value, quoted};

pub fn format(pass: &Pass, format: &str, arguments: &[Value]) -> Result<String, Fault> {
    let (mut text, mut rest, mut arguments) = (String::new(), format, arguments.iter());
    while let Some((plain, directive)) = rest.split_once('%') {
        text.push_str(plain);
        let length = directive.find(|letter: char| !"-.0123456789".contains(letter)).ok_or(Fault::Unevaluated)?;
        let (layout, verb) = (&directive[..length], directive[length..].chars().next().unwrap_or('%'));
        rest = &directive[length + verb.len_utf8()..];
        if verb == '%' {
            text.push('%');
            continue;
        }
        let (width, precision) = layout.split_once('.').map_or((layout, None), |(a, b)| (a, Some(b)));
        let number = |digits: &str| format!("0{digits}").parse::<u16>().map(usize::from).or(Err(Fault::Unevaluated));
        let precision = precision.map(number).transpose()?;
        let shown = shown(pass, verb, precision, arguments.next().ok_or(Fault::Unevaluated)?)?;
        let gap = number(width.trim_start_matches('-'))?.saturating_sub(shown.chars().count());
        if width.starts_with('-') {
            text.extend([shown, " ".repeat(gap)]);
        } else if width.starts_with('0') {
            let (sign, digits) = shown.split_at(usize::from(shown.starts_with('-')));
            text.extend([sign, &"0".repeat(gap), digits]);
        } else {
            text.extend([" ".repeat(gap), shown]);
        }
        afford(text.len(), 1)?;
    }
    if arguments.next().is_some() {
        return Err(Fault::Unevaluated);
    }
    Ok(text + rest)
}

fn shown(pass: &Pass, verb: char, precision: Option<usize>, value: &Value) -> Result<String, Fault> {
    Ok(match (verb, value, precision) {
        (_, Value::Unknown, _) | ('v', _, None) | ('d', Value::Int(_), None) | ('t', Value::Bool(_), None) => {
            pass.show(value)
        }
        ('s', Value::Text(text) | Value::Item { text, .. } | Value::Record(_, Some(text)), _) => match precision {
            Some(most) if !pass.world.is_unsure(text) => text.chars().take(most).collect(),
            _ => text.to_string(),
        },
        ('q', Value::Text(text) | Value::Item { text, .. }, None) => quoted(text),
        ('x', Value::Int(number @ 0..), None) => format!("{number:x}"),
        ('f', Value::Float(number), _) => format!("{number:.*}", precision.unwrap_or(6)),
        ('s', Value::Int(_), None) | ('d', Value::Text(_), None) => {
            format!("%!{verb}({}={})", value.type_name(), pass.show(value))
        }
        _ => return Err(Fault::Unevaluated),
    })
}
