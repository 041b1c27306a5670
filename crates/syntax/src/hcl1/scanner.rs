//! HCL1 text to tokens.

use super::Error;
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Word,
    Bool(bool),
    Integer,
    Fraction,
    Text(String),
    Heredoc(String),
    Mark(char),
    End,
}

impl Token {
    /// The name that Nomad's messages use.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Word => "IDENT",
            Self::Bool(_) => "BOOL",
            Self::Integer => "NUMBER",
            Self::Fraction => "FLOAT",
            Self::Text(_) => "STRING",
            Self::Heredoc(_) => "HEREDOC",
            Self::Mark('{') => "LBRACE",
            Self::Mark('}') => "RBRACE",
            Self::Mark('[') => "LBRACK",
            Self::Mark(']') => "RBRACK",
            Self::Mark(',') => "COMMA",
            Self::Mark('.') => "PERIOD",
            Self::Mark('=') => "ASSIGN",
            Self::Mark('+') => "ADD",
            Self::Mark(':') => "COLON",
            Self::Mark(_) => "SUB",
            Self::End => "EOF",
        }
    }
}

pub(super) struct Scanner<'a> {
    text: &'a str,
    at: usize,
    json: bool,
}

impl<'a> Scanner<'a> {
    pub(super) fn hcl(text: &'a str) -> Self {
        Self { text, at: 0, json: false }
    }

    /// JSON has colons, and lacks comments and heredocs.
    pub(super) fn json(text: &'a str) -> Self {
        Self { text, at: 0, json: true }
    }

    pub(super) fn slice(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    pub(super) fn rest_from(&self, start: Span) -> Span {
        Span::new(start.start as usize, self.text.len())
    }

    pub(super) fn line_and_column(&self, at: Span) -> (usize, usize) {
        let before = &self.text[..at.start as usize];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1)
    }

    pub(super) fn next(&mut self) -> Result<(Token, Span), Error> {
        self.skip_blanks()?;
        let start = self.at;
        let Some(first) = self.rest().chars().next() else {
            return Ok((Token::End, Span::new(start, start)));
        };
        let digit_follows = self.rest()[first.len_utf8()..].starts_with(|c: char| c.is_ascii_digit());
        let token = match first {
            '"' => Token::Text(self.string()?),
            '<' if !self.json => Token::Heredoc(self.heredoc()?),
            '0'..='9' => self.number()?,
            '-' | '.' if digit_follows => self.number()?,
            ':' if self.json => self.mark(first),
            '{' | '}' | '[' | ']' | ',' | '.' | '=' | '+' | '-' => self.mark(first),
            _ if first.is_alphabetic() || first == '_' => {
                match self.take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.')) {
                    "true" => Token::Bool(true),
                    "false" => Token::Bool(false),
                    _ => Token::Word,
                }
            }
            _ => return Err(self.illegal(first)),
        };
        Ok((token, Span::new(start, self.at)))
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn mark(&mut self, mark: char) -> Token {
        self.at += 1;
        Token::Mark(mark)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        if found {
            self.at += prefix.len();
        }
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn illegal(&self, found: char) -> Error {
        let help = match found {
            '#' | '/' if self.json => "JSON has no comments".into(),
            '\'' | '`' | '“' | '”' | '‘' | '’' => "write text in straight double quotes".into(),
            ':' => "write `key = value`; a colon is for JSON".into(),
            ';' => "items need no semicolon".into(),
            '$' | '%' | '(' | '*' | '?' => {
                "an agent config has no expressions or variables; write the value itself".into()
            }
            _ => format!("`{}` (U+{:04X}) cannot stand outside quotes", found.escape_debug(), u32::from(found)),
        };
        Error::new(Span::new(self.at, self.at + found.len_utf8()), "illegal char").with_help(help)
    }

    fn skip_blanks(&mut self) -> Result<(), Error> {
        loop {
            self.take_while(|c| matches!(c, ' ' | '\t' | '\r' | '\n'));
            let start = self.at;
            if self.json {
                return Ok(());
            } else if self.eat("#") || self.eat("//") {
                self.take_while(|c| c != '\n');
            } else if self.eat("/*") {
                let unclosed = || Error::new(Span::new(start, start + 2), "comment not terminated");
                self.at += self.rest().find("*/").ok_or_else(unclosed)? + 2;
            } else {
                return Ok(());
            }
        }
    }

    fn number(&mut self) -> Result<Token, Error> {
        let start = self.at;
        self.eat("-");
        if self.eat("0x") || self.eat("0X") {
            if self.take_while(|c| c.is_ascii_hexdigit()).is_empty() {
                return Err(Error::new(Span::new(start, self.at), "illegal hexadecimal number"));
            }
            return Ok(Token::Integer);
        }
        let whole = self.take_while(|c| c.is_ascii_digit());
        let whole_end = self.at;
        if self.eat(".") {
            self.take_while(|c| c.is_ascii_digit());
        }
        if self.eat("e") || self.eat("E") {
            let _ = self.eat("+") || self.eat("-");
            self.take_while(|c| c.is_ascii_digit());
        }
        if self.at > whole_end {
            Ok(Token::Fraction)
        } else if whole.starts_with('0') && whole.contains(['8', '9']) {
            Err(Error::new(Span::new(start, self.at), "illegal octal number")
                .with_help("a leading 0 makes a number octal"))
        } else {
            Ok(Token::Integer)
        }
    }

    /// Inside `${ }` quotes and line ends are ordinary, and escapes stay as written.
    fn string(&mut self) -> Result<String, Error> {
        let start = self.at;
        self.at += 1;
        let mut bytes = Vec::new();
        let mut open_braces = 0u32;
        loop {
            let next = self.rest().chars().next().filter(|&c| c != '\n' || open_braces > 0);
            let Some(c) = next else {
                let help =
                    if open_braces > 0 { "a `${` in it is never closed" } else { "the closing quote is missing" };
                return Err(Error::new(Span::new(start, start + 1), "literal not terminated").with_help(help));
            };
            let from = self.at;
            self.at += c.len_utf8();
            match c {
                '"' if open_braces == 0 => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
                '$' if open_braces == 0 && self.eat("{") => open_braces = 1,
                '{' if open_braces > 0 => open_braces += 1,
                '}' if open_braces > 0 => open_braces -= 1,
                '\\' if open_braces == 0 => {
                    self.escape(&mut bytes)?;
                    continue;
                }
                '\\' => self.escape(&mut Vec::new())?,
                _ => {}
            }
            bytes.extend_from_slice(&self.text.as_bytes()[from..self.at]);
        }
    }

    fn escape(&mut self, bytes: &mut Vec<u8>) -> Result<(), Error> {
        let backslash = Span::new(self.at - 1, self.at);
        let illegal = || Error::new(backslash, "illegal char escape").with_help(r"write a backslash as `\\`");
        let rest = self.rest();
        let letter = rest.chars().next().ok_or_else(illegal)?;
        if let Some(index) = "abfnrtv\\\"".find(letter) {
            bytes.push(b"\x07\x08\x0c\n\r\t\x0b\\\""[index]);
            self.at += 1;
            return Ok(());
        }
        let (digits, radix) = match letter {
            '0'..='7' => (0..3, 8),
            'x' => (1..3, 16),
            'u' => (1..5, 16),
            'U' => (1..9, 16),
            _ => return Err(illegal()),
        };
        self.at += digits.end;
        let digits = rest.get(digits).filter(|digits| digits.chars().all(|digit| digit.is_digit(radix)));
        let code = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok()).ok_or_else(illegal)?;
        if matches!(letter, 'u' | 'U') {
            let c = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
            bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
        } else {
            bytes.push(u8::try_from(code).map_err(|_| illegal())?);
        }
        Ok(())
    }

    fn heredoc(&mut self) -> Result<String, Error> {
        let start = self.at;
        if !self.eat("<<") {
            return Err(self.illegal('<'));
        }
        let indented = self.eat("-");
        let anchor = self.take_while(|c| c.is_alphanumeric() || c == '_');
        let opening = Span::new(start, self.at);
        if !self.eat("\n") && !self.eat("\r\n") {
            return Err(Error::new(opening, "invalid characters in heredoc anchor"));
        }
        if anchor.is_empty() {
            return Err(Error::new(opening, "zero-length heredoc anchor"));
        }
        let body_start = self.at;
        for line in self.rest().split_inclusive('\n') {
            let line_start = self.at;
            self.at += line.len();
            if line.trim_end_matches(['\r', '\n']).trim_start() == anchor {
                let indent = &line[..line.len() - line.trim_start().len()];
                self.at = line_start + indent.len() + anchor.len();
                let body = &self.text[body_start..line_start];
                let lines = || body.split_inclusive('\n');
                // The anchor's own indentation is text unless it is removed from every line.
                return Ok(if indented && lines().all(|line| line.starts_with(indent)) {
                    lines().map(|line| &line[indent.len()..]).collect()
                } else {
                    format!("{body}{indent}")
                });
            }
        }
        Err(Error::new(opening, "heredoc not terminated").with_help(format!("end it with a line `{anchor}`")))
    }
}
