//! A template's text to tokens. A mistake is the last token, so that the parser meets mistakes in the order of the text.

use crate::Syntax;
use crate::value::quoted;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Text,
    Open,
    Close,
    Space,
    Word,
    Keyword,
    Field,
    Variable,
    Dot,
    Quoted,
    Character,
    Number,
    Sign,
    End,
    Mistake(String),
    /// The action runs to the end of the text.
    Unclosed,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub at: usize,
    pub text: &'a str,
}

impl std::fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.kind {
            Kind::End => out.write_str("EOF"),
            Kind::Keyword | Kind::Dot => write!(out, "<{}>", self.text),
            _ if self.text.len() > 10 => write!(out, "{}...", quoted(&self.text.chars().take(10).collect::<String>())),
            _ => out.write_str(&quoted(self.text)),
        }
    }
}

const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];
const KEYWORDS: [&str; 11] =
    ["block", "break", "continue", "define", "else", "end", "if", "nil", "range", "template", "with"];

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    right: &'a str,
    tokens: Vec<Token<'a>>,
}

pub fn tokens<'a>(text: &'a str, syntax: Syntax<'a>) -> Vec<Token<'a>> {
    let or = |given: &'a str, usual| if given.is_empty() { usual } else { given };
    let mut lexer = Lexer { text, at: 0, right: or(syntax.right, "}}"), tokens: Vec::new() };
    let last = lexer.all(or(syntax.left, "{{")).err().unwrap_or(Kind::End);
    lexer.take(last, 0);
    lexer.tokens
}

fn mistake<T>(message: impl Into<String>) -> Result<T, Kind> {
    Err(Kind::Mistake(message.into()))
}

fn is_letter(letter: char) -> bool {
    letter == '_' || letter.is_alphanumeric()
}

fn named(letter: char) -> String {
    let code = format!("U+{:04X}", u32::from(letter));
    if letter.is_control() || letter.is_whitespace() { code } else { format!("{code} '{letter}'") }
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, kind: Kind, length: usize) {
        self.tokens.push(Token { kind, at: self.at, text: &self.rest()[..length] });
        self.at += length;
    }

    fn all(&mut self, left: &str) -> Result<(), Kind> {
        while let Some(length) = self.rest().find(left) {
            let (start, before) = (self.at + length, &self.rest()[..length]);
            let trims = self.text[start + left.len()..].strip_prefix('-').is_some_and(|rest| rest.starts_with(SPACES));
            self.take(Kind::Text, if trims { before.trim_end_matches(SPACES).len() } else { length });
            let opening = left.len() + if trims { 2 } else { 0 };
            self.at = start;
            if self.rest()[opening..].starts_with("/*") {
                let Some(length) = self.rest()[opening + 2..].find("*/") else { return mistake("unclosed comment") };
                self.at += opening + length + 4;
                let Some(closing) = self.closing() else {
                    self.at = start;
                    return mistake("comment ends before closing delimiter");
                };
                self.at += closing;
            } else {
                self.take(Kind::Open, opening);
                self.action()?;
            }
        }
        self.take(Kind::Text, self.rest().len());
        Ok(())
    }

    /// The length of the right delimiter that stands here, with its trim mark and what that eats.
    fn closing(&self) -> Option<usize> {
        let rest = self.rest();
        match rest.strip_prefix(SPACES).and_then(|rest| rest.strip_prefix('-')?.strip_prefix(self.right)) {
            Some(after) => Some(rest.len() - after.trim_start_matches(SPACES).len()),
            None => rest.strip_prefix(self.right).map(|_| self.right.len()),
        }
    }

    fn action(&mut self) -> Result<(), Kind> {
        let mut brackets = 0;
        loop {
            if let Some(length) = self.closing() {
                if brackets > 0 {
                    return mistake("unclosed left paren");
                }
                self.tokens.push(Token { kind: Kind::Close, at: self.at, text: self.right });
                self.at += length;
                return Ok(());
            }
            let rest = self.rest();
            let first = rest.chars().next().ok_or(Kind::Unclosed)?;
            match first {
                _ if SPACES.contains(&first) => match self.tokens.last() {
                    Some(last) if last.kind == Kind::Space => self.at += 1,
                    _ => self.take(Kind::Space, 1),
                },
                ':' if rest.starts_with(":=") => self.take(Kind::Sign, 2),
                ':' => return mistake("expected :="),
                '"' => self.quotation(Kind::Quoted, '"', "unterminated quoted string")?,
                '\'' => self.quotation(Kind::Character, '\'', "unterminated character constant")?,
                '`' => match rest[1..].find('`') {
                    Some(length) => self.take(Kind::Quoted, length + 2),
                    None => return mistake("unterminated raw quoted string"),
                },
                '.' if rest[1..].starts_with(|next: char| next.is_ascii_digit()) => self.number()?,
                '+' | '-' | '0'..='9' => self.number()?,
                '.' | '$' => self.word(1)?,
                _ if is_letter(first) => self.word(0)?,
                ')' if brackets == 0 => return mistake("unexpected right paren"),
                _ if first.is_ascii_graphic() => {
                    brackets += i32::from(first == '(') - i32::from(first == ')');
                    self.take(Kind::Sign, 1);
                }
                _ => return mistake(format!("unrecognized character in action: {}", named(first))),
            }
        }
    }

    fn quotation(&mut self, kind: Kind, mark: char, unterminated: &str) -> Result<(), Kind> {
        let mut is_escaped = false;
        for (at, letter) in self.rest().char_indices().skip(1).take_while(|(_, letter)| *letter != '\n') {
            if letter == mark && !is_escaped {
                self.take(kind, at + 1);
                return Ok(());
            }
            is_escaped = letter == '\\' && !is_escaped;
        }
        mistake(unterminated)
    }

    fn word(&mut self, sigil: usize) -> Result<(), Kind> {
        let after = self.rest()[sigil..].trim_start_matches(is_letter);
        if let Some(next) = after.chars().next()
            && !SPACES.contains(&next)
            && !".,|:()".contains(next)
            && !after.starts_with(self.right)
        {
            return mistake(format!("bad character {}", named(next)));
        }
        let word = &self.rest()[..self.rest().len() - after.len()];
        let kind = match word {
            "." => Kind::Dot,
            _ if word.starts_with('.') => Kind::Field,
            _ if word.starts_with('$') => Kind::Variable,
            _ if KEYWORDS.contains(&word) => Kind::Keyword,
            _ => Kind::Word,
        };
        self.take(kind, word.len());
        Ok(())
    }

    fn number(&mut self) -> Result<(), Kind> {
        let rest = self.rest();
        let unsigned = rest.strip_prefix(['+', '-']).unwrap_or(rest);
        let based = unsigned.strip_prefix('0').and_then(|rest| rest.strip_prefix(['x', 'X', 'o', 'O', 'b', 'B']));
        let is_digit = |letter: char| letter == '_' || letter.is_digit(if based.is_some() { 16 } else { 10 });
        let mut after = based.unwrap_or(unsigned).trim_start_matches(is_digit);
        if let Some(fraction) = after.strip_prefix('.') {
            after = fraction.trim_start_matches(is_digit);
        }
        if let Some(exponent) = after.strip_prefix(['e', 'E']) {
            after = exponent.strip_prefix(['+', '-']).unwrap_or(exponent).trim_start_matches(is_digit);
        }
        let length = rest.len() - after.len();
        if let Some(next) = after.chars().next().filter(|&next| is_letter(next)) {
            return mistake(format!("bad number syntax: {}", quoted(&rest[..length + next.len_utf8()])));
        }
        self.take(Kind::Number, length);
        Ok(())
    }
}

/// What stands between the marks of a quotation, or `None` if it has an escape that Go does not know.
pub fn unquote(spelling: &str) -> Option<String> {
    let (mark, inner) = (spelling.chars().next()?, &spelling[1..spelling.len() - 1]);
    if mark == '`' {
        return Some(inner.replace('\r', ""));
    }
    let (mut bytes, mut rest) = (Vec::new(), inner);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let letter = escape.chars().next()?;
        let (digits, radix) = match letter {
            'x' => (1..3, 16),
            'u' => (1..5, 16),
            'U' => (1..9, 16),
            '0'..='7' => (0..3, 8),
            _ => {
                let simple = "abfnrtv\\".find(letter).map(|at| b"\x07\x08\x0c\n\r\t\x0b\\"[at]);
                bytes.push(if letter == mark { mark as u8 } else { simple? });
                rest = &escape[1..];
                continue;
            }
        };
        let code = u32::from_str_radix(escape.get(digits.clone())?, radix).ok()?;
        match letter {
            'u' | 'U' => bytes.extend(char::from_u32(code)?.to_string().bytes()),
            _ => bytes.push(u8::try_from(code).ok()?),
        }
        rest = &escape[digits.end..];
    }
    bytes.extend(rest.bytes());
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
