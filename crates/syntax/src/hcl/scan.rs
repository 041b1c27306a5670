//! Text to tokens, with brackets, quotes and heredocs paired. The parser's front end and the formatter share it.

use super::Fault;
use crate::{Span, limits, paste};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tok {
    Name,
    Number,
    Newline,
    Comment,
    /// An operator or separator, told from the others by its text.
    Symbol,
    OpenBlock,
    OpenObject,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParen,
    CloseParen,
    OpenQuote,
    CloseQuote,
    OpenHeredoc,
    CloseHeredoc,
    /// Literal text of a template. In a heredoc it never runs past a line's end.
    Text,
    OpenInterpolation,
    OpenDirective,
    CloseSequence,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Tok,
    pub span: Span,
    /// The innermost opening token around this one.
    pub parent: Option<u32>,
    /// The other half of a pair, if it has one.
    pub partner: Option<u32>,
}

pub(super) struct Tokens<'a> {
    pub text: &'a str,
    /// Ends with `Tok::End`.
    pub list: Vec<Token>,
    /// The first no-break space or the like that was read as a space.
    pub odd_space: Option<Span>,
}

impl<'a> Tokens<'a> {
    pub fn at(&self, index: usize) -> Token {
        self.list[index.min(self.list.len() - 1)]
    }

    pub fn text_of(&self, index: usize) -> &'a str {
        &self.text[self.at(index).span.range()]
    }

    pub fn is(&self, index: usize, word: &str) -> bool {
        matches!(self.at(index).kind, Tok::Name | Tok::Symbol) && self.text_of(index) == word
    }

    /// The last token of the pair that opens at `index`, or else that token itself.
    pub fn last_of(&self, index: usize) -> usize {
        self.at(index).partner.map_or(index, |partner| index.max(partner as usize))
    }

    /// The next token that is neither a comment nor a line's end.
    pub fn after(&self, index: usize) -> usize {
        (index + 1..).find(|&next| !matches!(self.at(next).kind, Tok::Comment | Tok::Newline)).unwrap_or(index)
    }

    /// Whether the token is directly inside an object literal that is not a `for`.
    pub fn in_object(&self, index: usize) -> bool {
        self.at(index).parent.is_some_and(|parent| {
            let parent = parent as usize;
            self.at(parent).kind == Tok::OpenObject && !self.is(parent + 1, "for")
        })
    }
}

/// What a text is, as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Whole {
    Body,
    Expression,
    Template,
}

/// Whether to keep the tokens that only a formatter wants: comments, and line ends that end nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trivia {
    Keep,
    Drop,
}

const SYMBOLS: [&str; 22] = [
    "...", "=>", "==", "!=", "<=", ">=", "&&", "||", "::", "=", "<", ">", "!", "+", "-", "*", "/", "%", "?", ":", ",",
    ".",
];

pub(super) fn scan(text: &str, whole: Whole, trivia: Trivia) -> Result<Tokens<'_>, Fault> {
    if text.len() > limits::FILE_BYTES {
        return Err(Fault::new(Span::default(), limits::TOO_LARGE));
    }
    let tokens = Tokens { text, list: Vec::new(), odd_space: None };
    let mut scanner = Scanner { tokens, trivia, at: 0, open: Vec::new(), in_value: whole != Whole::Body };
    match whole {
        Whole::Template => scanner.open(Tok::OpenHeredoc, 0)?,
        _ if text.starts_with('\u{feff}') => scanner.at = 3,
        _ => {}
    }
    while scanner.at < text.len() {
        match scanner.innermost() {
            Some(Tok::OpenQuote) => scanner.quoted()?,
            Some(Tok::OpenHeredoc) => scanner.heredoc()?,
            _ => scanner.code()?,
        }
    }
    if whole == Whole::Template && scanner.open.len() == 1 {
        scanner.close(Tok::CloseHeredoc, 0, &[Tok::OpenHeredoc]);
    }
    scanner.push(Tok::End, 0);
    Ok(scanner.tokens)
}

struct Scanner<'a> {
    tokens: Tokens<'a>,
    trivia: Trivia,
    at: usize,
    open: Vec<u32>,
    /// Whether an attribute's `=` has been passed, so that a brace opens an object.
    in_value: bool,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.tokens.text[self.at..]
    }

    fn innermost(&self) -> Option<Tok> {
        self.open.last().map(|&index| self.tokens.list[index as usize].kind)
    }

    fn push(&mut self, kind: Tok, length: usize) {
        let span = Span::new(self.at, self.at + length);
        self.tokens.list.push(Token { kind, span, parent: self.open.last().copied(), partner: None });
        self.at += length;
    }

    fn open(&mut self, kind: Tok, length: usize) -> Result<(), Fault> {
        if self.open.len() >= limits::NESTING {
            return Err(self.fault(length, limits::TOO_DEEP));
        }
        self.push(kind, length);
        self.open.push(self.tokens.list.len() as u32 - 1);
        Ok(())
    }

    fn close(&mut self, kind: Tok, length: usize, openers: &[Tok]) {
        let opener = self.innermost().filter(|innermost| openers.contains(innermost)).and_then(|_| self.open.pop());
        self.push(kind, length);
        let index = self.tokens.list.len() - 1;
        self.tokens.list[index].partner = opener;
        if let Some(opener) = opener {
            self.tokens.list[opener as usize].partner = Some(index as u32);
        }
    }

    fn fault(&self, length: usize, message: impl Into<crate::Message>) -> Fault {
        Fault::new(Span::new(self.at, self.at + length), message)
    }

    fn trivia(&mut self, kind: Tok, length: usize) {
        match self.trivia {
            Trivia::Keep => self.push(kind, length),
            Trivia::Drop => self.at += length,
        }
    }

    fn code(&mut self) -> Result<(), Fault> {
        let rest = self.rest();
        let first = rest.chars().next().unwrap_or_default();
        match first {
            ' ' | '\t' => self.at += 1,
            '\n' => self.newline(1),
            '\r' if rest.starts_with("\r\n") => self.newline(2),
            '#' | '/' if first == '#' || rest.starts_with("//") => {
                self.trivia(Tok::Comment, rest.lines().next().unwrap_or_default().len());
            }
            '/' if rest.starts_with("/*") => match rest[2..].find("*/") {
                Some(length) => self.trivia(Tok::Comment, length + 4),
                None => return Err(self.fault(2, "Unterminated comment; There is no */ to end this comment.")),
            },
            '"' => self.open(Tok::OpenQuote, 1)?,
            '(' => self.open(Tok::OpenParen, 1)?,
            '[' => self.open(Tok::OpenBracket, 1)?,
            '{' => self.open(if self.in_value { Tok::OpenObject } else { Tok::OpenBlock }, 1)?,
            ')' => self.close(Tok::CloseParen, 1, &[Tok::OpenParen]),
            ']' => self.close(Tok::CloseBracket, 1, &[Tok::OpenBracket]),
            '}' => self.close_brace(1),
            '~' if rest.starts_with("~}") => self.close_brace(2),
            '0'..='9' => self.push(Tok::Number, number_length(rest)),
            _ if is_name_start(first) => self.push(Tok::Name, name_length(rest)),
            _ if paste::is_odd_space(first) => {
                self.tokens.odd_space.get_or_insert(Span::new(self.at, self.at + first.len_utf8()));
                self.at += first.len_utf8();
            }
            _ => match (heredoc_opening(rest), SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol))) {
                (Some(length), _) => self.open(Tok::OpenHeredoc, length)?,
                (None, Some(symbol)) => {
                    self.in_value |= *symbol == "=";
                    self.push(Tok::Symbol, symbol.len());
                }
                (None, None) => return Err(self.fault(first.len_utf8(), invalid_character(first))),
            },
        }
        Ok(())
    }

    fn newline(&mut self, length: usize) {
        let opener = self.open.last().map_or(0, |&index| index as usize);
        let ends_something = match self.innermost() {
            None | Some(Tok::OpenBlock) => {
                self.in_value = false;
                true
            }
            Some(Tok::OpenObject) => opener + 1 < self.tokens.list.len() && !self.tokens.is(opener + 1, "for"),
            Some(_) => false,
        };
        if ends_something { self.push(Tok::Newline, length) } else { self.trivia(Tok::Newline, length) }
    }

    fn close_brace(&mut self, length: usize) {
        // An unclosed bracket must not swallow the end of a template, or all that follows would be misread.
        while matches!(self.innermost(), Some(Tok::OpenParen | Tok::OpenBracket)) {
            self.open.pop();
        }
        match self.innermost() {
            Some(opener @ (Tok::OpenInterpolation | Tok::OpenDirective)) => {
                self.close(Tok::CloseSequence, length, &[opener]);
            }
            _ if length == 1 => self.close(Tok::CloseBrace, 1, &[Tok::OpenBlock, Tok::OpenObject]),
            _ => self.close(Tok::CloseSequence, length, &[]),
        }
    }

    fn quoted(&mut self) -> Result<(), Fault> {
        match self.rest().as_bytes()[0] {
            b'"' => self.close(Tok::CloseQuote, 1, &[Tok::OpenQuote]),
            b'\r' | b'\n' => return Err(self.fault(0, MULTI_LINE)),
            _ => self.template(true)?,
        }
        Ok(())
    }

    fn heredoc(&mut self) -> Result<(), Fault> {
        let opener = self.open.last().map_or(0, |&index| index as usize);
        let marker = self.tokens.text_of(opener).trim_start_matches(['<', '-']).trim_end();
        if !marker.is_empty() && self.tokens.text[..self.at].ends_with('\n') {
            let line = self.rest().lines().next().unwrap_or_default();
            if line.trim() == marker {
                self.close(Tok::CloseHeredoc, line.len(), &[Tok::OpenHeredoc]);
                return Ok(());
            }
        }
        self.template(false)
    }

    fn template(&mut self, quoted: bool) -> Result<(), Fault> {
        let rest = self.rest().as_bytes();
        let mut length = 0;
        loop {
            length += match rest[length..] {
                [] | [b'$' | b'%', b'{', ..] => break,
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
                [b'"' | b'\r' | b'\n', ..] if quoted => break,
                [b'\\', b'"' | b'\\', ..] if quoted => 2,
                _ => 1,
            };
            if rest[length - 1] == b'\n' {
                break;
            }
        }
        if length > 0 {
            self.push(Tok::Text, length);
            return Ok(());
        }
        let kind = if rest[0] == b'$' { Tok::OpenInterpolation } else { Tok::OpenDirective };
        self.open(kind, if rest.get(2) == Some(&b'~') { 3 } else { 2 })
    }
}

fn is_name_start(character: char) -> bool {
    character == '_' || unicode_ident::is_xid_start(character)
}

fn name_length(text: &str) -> usize {
    text.find(|character| character != '-' && !unicode_ident::is_xid_continue(character)).unwrap_or(text.len())
}

/// Whether `text` can be written without quotes as an attribute's name or an object's key.
pub fn is_name(text: &str) -> bool {
    text.starts_with(is_name_start) && name_length(text) == text.len()
}

/// Takes in all of `1.2.3`, so that an unquoted version is refused as one bad number.
fn number_length(text: &str) -> usize {
    let mut length = 0;
    loop {
        length += match text.as_bytes()[length..] {
            [b'0'..=b'9', ..] => 1,
            [b'.' | b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
            _ => return length,
        };
    }
}

fn heredoc_opening(text: &str) -> Option<usize> {
    let marker = text.strip_prefix("<<-").or(text.strip_prefix("<<")).filter(|rest| rest.starts_with(is_name_start))?;
    let after = &marker[name_length(marker)..];
    after.strip_prefix('\n').or(after.strip_prefix("\r\n")).map(|rest| text.len() - rest.len())
}

const MULTI_LINE: &str = "Invalid multi-line string; Quoted strings may not be split over multiple lines. To produce a \
    multi-line string, either use the \\n escape to represent a newline character or use the \"heredoc\" multi-line \
    template syntax.";

fn invalid_character(character: char) -> &'static str {
    match character {
        '“' | '”' | '‘' | '’' | '„' => {
            "Invalid character; \"Curly quotes\" are not valid here. Web pages and word processors put them in; \
             replace them with straight quotes."
        }
        '\'' => "Invalid character; Single quotes are not valid. Use double quotes (\") to enclose strings.",
        '`' => {
            "Invalid character; The \"`\" character is not valid. For a multi-line string, use a heredoc: \"<<EOT\"."
        }
        ';' => "Invalid character; The \";\" character is not valid. Use newlines to separate arguments and blocks.",
        '&' | '|' | '^' | '~' => "Unsupported operator; Bitwise operators are not supported.",
        '$' => {
            "Invalid character; ${...} has no meaning outside quotes. If it is a placeholder for Terraform's \
             templatefile() or envsubst, render the file with that first."
        }
        '\u{1b}' => "Invalid character; This is a terminal's colour code. Copy the text again without colours.",
        '\0' | '\u{fffd}' => "Invalid character encoding; All input files must be UTF-8 encoded.",
        _ => "Invalid character; This character is not used within the language.",
    }
}
