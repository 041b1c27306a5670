//! HCL1 tokens to a tree.

use super::scanner::{Scanner, Token};
use super::{Error, Item, Key, Kind, Object, Value};
use crate::{Span, limits};

pub(super) fn parse(text: &str) -> Result<Object, Error> {
    let mut scanner = Scanner::hcl(text);
    let (token, span) = scanner.next()?;
    let mut parser = Parser { scanner, token, span };
    let mut file = Object::default();
    while parser.token != Token::End {
        let start = parser.span;
        match parser.item(0)? {
            Some(item) => file.items.push(item),
            None => file.dropped = Some(parser.scanner.rest_from(start)),
        }
    }
    Ok(file)
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    token: Token,
    span: Span,
}

impl Parser<'_> {
    fn advance(&mut self) -> Result<(), Error> {
        (self.token, self.span) = self.scanner.next()?;
        Ok(())
    }

    fn eat(&mut self, mark: char) -> Result<bool, Error> {
        let found = self.token == Token::Mark(mark);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    /// `None` when the file ends right after `KEY =`, which Nomad takes for the end of the file.
    fn item(&mut self, depth: usize) -> Result<Option<Item>, Error> {
        let keys = self.keys()?;
        self.eat('=')?;
        if self.token == Token::End {
            return Ok(None);
        }
        let value = self.value(depth + keys.len())?;
        self.eat(',')?;
        Ok(Some(Item { keys, value }))
    }

    fn keys(&mut self) -> Result<Vec<Key>, Error> {
        let mut keys = Vec::<Key>::new();
        loop {
            let text = match (&self.token, keys.as_slice()) {
                (Token::Word, _) => self.scanner.slice(self.span).into(),
                (Token::Text(text), _) => text.as_str().into(),
                (Token::Mark('{'), [_, ..]) | (Token::Mark('='), [_]) => return Ok(keys),
                (Token::Mark('{'), []) => {
                    let error = Error::new(self.span, "expected: IDENT | STRING got: LBRACE");
                    return Err(error.with_help("this block has no name"));
                }
                (Token::Mark('='), []) => return Err(Error::new(self.span, "no object keys found!")),
                (Token::Mark('='), [first, ..]) => {
                    let help = format!("`{}` needs `=` or `{{` after it", first.text);
                    return Err(Error::new(self.span, "nested object expected: LBRACE got: ASSIGN").with_help(help));
                }
                (Token::Mark('}') | Token::End, [first, ..]) => {
                    let written: Vec<_> = keys.iter().map(|key| self.scanner.slice(key.span)).collect();
                    let message =
                        format!("key '{}' expected start of object ('{{') or assignment ('=')", written.join(" "));
                    return Err(Error::new(first.span, message));
                }
                (other, _) => {
                    let message = format!("expected: IDENT | STRING | ASSIGN | LBRACE got: {}", other.name());
                    let error = Error::new(self.span, message);
                    return Err(match other {
                        Token::Mark('}') => error.with_help("this brace closes nothing"),
                        _ => error,
                    });
                }
            };
            if keys.len() > limits::NESTING {
                return Err(Error::too_deep(self.span));
            }
            keys.push(Key { text, span: self.span });
            self.advance()?;
        }
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        let start = self.span;
        if depth > limits::NESTING {
            return Err(Error::too_deep(start));
        }
        let written = self.scanner.slice(start);
        let kind = match &mut self.token {
            Token::Text(text) | Token::Heredoc(text) => Kind::Text(std::mem::take(text)),
            Token::Integer => Kind::Integer(written.to_owned()),
            Token::Fraction => Kind::Fraction(written.to_owned()),
            Token::Bool(value) => Kind::Bool(*value),
            Token::Mark('{') => Kind::Object(self.object(depth)?),
            Token::Mark('[') => Kind::List(self.list(depth)?),
            other => {
                let (line, column) = self.scanner.line_and_column(start);
                let error = Error::new(start, format!("Unknown token: {line}:{column} {} {written}", other.name()));
                return Err(match other {
                    Token::Word => error.with_help(format!(
                        "text needs quotes, as in \"{written}\"; an agent config has no variables or functions"
                    )),
                    _ => error.with_help("a value is missing here"),
                });
            }
        };
        let span = start.to(self.span);
        self.advance()?;
        Ok(Value { kind, span })
    }

    /// Stops on the closing brace.
    fn object(&mut self, depth: usize) -> Result<Object, Error> {
        let opening = self.span;
        self.advance()?;
        let mut object = Object::default();
        while self.token != Token::Mark('}') {
            if self.token == Token::End {
                let error = Error::new(opening, "object expected closing RBRACE got: EOF");
                return Err(error.with_help("this brace is never closed"));
            }
            object.items.extend(self.item(depth)?);
        }
        Ok(object)
    }

    /// Stops on the closing bracket.
    fn list(&mut self, depth: usize) -> Result<Vec<Value>, Error> {
        self.advance()?;
        let mut values = Vec::new();
        while self.token != Token::Mark(']') {
            if self.eat(',')? {
                continue;
            }
            values.push(self.value(depth + 1)?);
            if !matches!(self.token, Token::Mark(',' | ']')) {
                let message = format!("error parsing list, expected comma or list end, got: {}", self.token.name());
                return Err(Error::new(self.span, message));
            }
        }
        Ok(values)
    }
}
