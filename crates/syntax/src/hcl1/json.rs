//! JSON to the same tree as HCL1.
//!
//! JSON has no labels, so an object whose members are all objects becomes one item for each member,
//! with the member's name as a further key. A list of objects becomes one item for each.

use super::scanner::{Scanner, Token};
use super::{Error, Item, Key, Kind, Object, Value};
use crate::{Span, limits};

pub(super) fn parse(text: &str) -> Result<Object, Error> {
    let mut parser = Parser { scanner: Scanner::json(text), dropped: None, ended: false };
    parser.scanner.next()?;
    let (file, _) = parser.object(0)?;
    Ok(Object { dropped: parser.dropped, ..file })
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    dropped: Option<Span>,
    /// Nomad keeps what it has read when a comma or a closing brace is missing.
    ended: bool,
}

impl Parser<'_> {
    /// Reads what follows an opening brace, and gives the last token's span too.
    fn object(&mut self, depth: usize) -> Result<(Object, Span), Error> {
        let mut object = Object::default();
        loop {
            let key = match self.scanner.next()? {
                (Token::Text(text), span) => Key { text: text.into(), span },
                (Token::Mark('}') | Token::End, span) => return Ok((object, span)),
                (other, span) => return Err(expected("STRING", &other, span)),
            };
            match self.scanner.next()? {
                (Token::Mark(':'), _) => {}
                (other, span) => return Err(expected("STRING", &other, span).with_help("a colon is missing")),
            }
            let first = self.scanner.next()?;
            let value = self.value(first, depth + 1)?;
            let last = value.span;
            flatten(vec![key], value, &mut object.items);
            if object.items.len() > limits::OBJECT_KEYS {
                return Err(Error::new(last, limits::TOO_MANY_KEYS));
            }
            if self.ended {
                return Ok((object, last));
            }
            match self.scanner.next()? {
                (Token::Mark(','), _) => {}
                (Token::Mark('}') | Token::End, span) => return Ok((object, span)),
                (_, span) => {
                    self.dropped = Some(self.scanner.rest_from(span));
                    self.ended = true;
                    return Ok((object, last));
                }
            }
        }
    }

    fn list(&mut self, depth: usize) -> Result<(Vec<Value>, Span), Error> {
        let mut values = Vec::new();
        loop {
            match self.scanner.next()? {
                (Token::Mark(']'), span) => return Ok((values, span)),
                (Token::Mark(','), _) => {}
                first => {
                    let value = self.value(first, depth + 1)?;
                    let last = value.span;
                    values.push(value);
                    if self.ended {
                        return Ok((values, last));
                    }
                }
            }
        }
    }

    fn value(&mut self, (token, start): (Token, Span), depth: usize) -> Result<Value, Error> {
        if depth > limits::NESTING {
            return Err(Error::too_deep(start));
        }
        let written = self.scanner.slice(start);
        let (kind, last) = match token {
            Token::Text(text) => (Kind::Text(text), start),
            Token::Integer => (Kind::Integer(written.to_owned()), start),
            Token::Fraction => (Kind::Fraction(written.to_owned()), start),
            Token::Bool(value) => (Kind::Bool(value), start),
            Token::Word if written == "null" => (Kind::Null, start),
            Token::Word => return Err(Error::new(start, "illegal char").with_help("text needs quotes")),
            Token::Mark('{') => self.object(depth).map(|(object, last)| (Kind::Object(object), last))?,
            Token::Mark('[') => self.list(depth).map(|(values, last)| (Kind::List(values), last))?,
            other => return Err(expected("a value", &other, start)),
        };
        Ok(Value { kind, span: start.to(last) })
    }
}

fn expected(wanted: &str, found: &Token, span: Span) -> Error {
    Error::new(span, format!("expected: {wanted} got: {}", found.name()))
}

fn flatten(keys: Vec<Key>, value: Value, items: &mut Vec<Item>) {
    let is_object = |value: &Value| matches!(value.kind, Kind::Object(_));
    match value.kind {
        Kind::List(values) if !values.is_empty() && values.iter().all(is_object) => {
            for value in values {
                flatten(keys.clone(), value, items);
            }
        }
        Kind::Object(object) if !object.items.is_empty() && object.items.iter().all(|item| is_object(&item.value)) => {
            for member in object.items {
                items.push(Item { keys: [keys.clone(), member.keys].concat(), value: member.value });
            }
        }
        kind => items.push(Item { keys, value: Value { kind, span: value.span } }),
    }
}
