//! JSON with spans. serde_json keeps no positions, and rounds numbers that HCL holds exactly.

use super::ast::Kind;
use super::scan::Whole;
use super::{Expr, Fault, Number, Value, parse};
use crate::{Span, limits};

/// Objects, tuples and literals. A repeated key is kept.
pub(super) fn read(text: &str) -> Result<Expr, Fault> {
    let mut reader = Reader { text, at: if text.starts_with('\u{feff}') { 3 } else { 0 } };
    let value = reader.value(0)?;
    match reader.peek() {
        None => Ok(value),
        Some(_) => Err(reader.fault("Extra characters appear after the value.")),
    }
}

/// Reads each string as a template, as HCL's JSON syntax does.
pub(super) fn with_templates(expr: &Expr) -> Result<Expr, Fault> {
    let kind = match &expr.kind {
        Kind::Literal(Value::String(text)) if text.contains("${") || text.contains("%{") => {
            return parse::expression(text, Whole::Template, Some(expr.span));
        }
        Kind::Tuple(items) => Kind::Tuple(items.iter().map(with_templates).collect::<Result<_, _>>()?),
        Kind::Object(entries) => {
            let entry = |(key, value): &(Expr, Expr)| Ok((with_templates(key)?, with_templates(value)?));
            let object = Kind::Object(entries.iter().map(entry).collect::<Result<_, Fault>>()?);
            // Nomad treats it as computed, not as written in the native syntax, and a driver's config shows the difference.
            Kind::Wrapped(Box::new(Expr { kind: object, span: expr.span }))
        }
        other => other.clone(),
    };
    Ok(Expr { kind, span: expr.span })
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl Reader<'_> {
    fn peek(&mut self) -> Option<char> {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest.chars().next()
    }

    fn take(&mut self, wanted: char) -> bool {
        let found = self.peek() == Some(wanted);
        self.at += usize::from(found);
        found
    }

    fn fault(&mut self, detail: &str) -> Fault {
        let next = self.peek();
        let detail = match next {
            Some('“' | '”') => "\"Curly quotes\" are not valid here; replace them with straight quotes.",
            None => "The text ends too early.",
            _ => detail,
        };
        Fault::new(Span::new(self.at, self.at + next.map_or(0, char::len_utf8)), format!("Invalid JSON; {detail}"))
    }

    fn value(&mut self, depth: usize) -> Result<Expr, Fault> {
        let (first, start) = (self.peek(), self.at);
        let kind = match first {
            Some('{' | '[') if depth >= limits::NESTING => {
                return Err(Fault::new(Span::new(start, start + 1), limits::TOO_DEEP));
            }
            Some('{') => {
                let mut entries = Vec::new();
                self.separated('}', &mut |reader| reader.entry(depth).map(|entry| entries.push(entry)))?;
                Kind::Object(entries)
            }
            Some('[') => {
                let mut items = Vec::new();
                self.separated(']', &mut |reader| reader.value(depth + 1).map(|item| items.push(item)))?;
                Kind::Tuple(items)
            }
            Some('"') => Kind::Literal(self.string()?),
            _ => Kind::Literal(self.word()?),
        };
        Ok(Expr { kind, span: Span::new(start, self.at) })
    }

    fn separated(&mut self, closer: char, item: &mut dyn FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        self.at += 1;
        if self.take(closer) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.take(closer) {
                return Ok(());
            }
            let comma = self.at;
            if !self.take(',') {
                return Err(self.fault(&format!("Expected a comma or {closer} here.")));
            }
            if self.peek() == Some(closer) {
                return Err(Fault::new(
                    Span::new(comma, comma + 1),
                    "Invalid JSON; No comma may follow the last item.",
                ));
            }
        }
    }

    fn entry(&mut self, depth: usize) -> Result<(Expr, Expr), Fault> {
        if self.peek() != Some('"') {
            return Err(self.fault("Expected a key in double quotes here."));
        }
        let key = self.value(depth + 1)?;
        if !self.take(':') {
            return Err(self.fault("Expected a colon after the key."));
        }
        Ok((key, self.value(depth + 1)?))
    }

    fn string(&mut self) -> Result<Value, Fault> {
        let mut strings = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter::<String>();
        let Some(Ok(text)) = strings.next() else {
            return Err(
                self.fault("This string is not closed on its line, or holds a bad escape or a control character.")
            );
        };
        self.at += strings.byte_offset();
        Ok(text.into())
    }

    fn word(&mut self) -> Result<Value, Fault> {
        let rest = &self.text[self.at..];
        let length = rest.find(|next: char| !next.is_ascii_alphanumeric() && !"+-.".contains(next));
        let word = &rest[..length.unwrap_or(rest.len())];
        let value = match word {
            "null" => Value::Null,
            "true" | "false" => Value::Bool(word == "true"),
            _ => Number::parse(word)
                .filter(Number::is_finite)
                .ok_or_else(|| self.fault("Expected a value here."))?
                .into(),
        };
        self.at += word.len();
        Ok(value)
    }
}
