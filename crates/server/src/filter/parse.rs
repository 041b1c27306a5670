//! Reads a filter. `not` binds tighter than `and`, and `and` than `or`.

use regex_lite::Regex;

use super::{Filter, Test};

const MOST_DEPTH: usize = 64;

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
}

/// One side of a test, which is a selector or a value depending on the operator.
enum Operand {
    Quoted(String),
    Bare(Vec<String>),
}

pub(super) fn filter(text: &str) -> Result<Filter, String> {
    let mut parser = Parser { text, rest: text, depth: 0 };
    let filter = parser.alternatives()?;
    if parser.rest.trim().is_empty() { Ok(filter) } else { Err(parser.expected("\"and\", \"or\" or the end")) }
}

fn is_of_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-/".contains(character)
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> String {
        let offset = self.text.len() - self.rest.len();
        format!("1:{} ({offset}): no match found, expected: {what}", offset + 1)
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_whole = |rest: &&str| !(token.ends_with(is_of_word) && rest.starts_with(is_of_word));
        self.rest.trim_start().strip_prefix(token).filter(is_whole).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("{token:?}"))) }
    }

    fn word(&mut self) -> Result<String, String> {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|character| !is_of_word(character)).unwrap_or(text.len()));
        self.rest = rest;
        if word.is_empty() { Err(self.expected("a name, a number or a string")) } else { Ok(word.to_owned()) }
    }

    fn joined(&mut self, word: &str, part: fn(&mut Self) -> Result<Filter, String>) -> Result<Vec<Filter>, String> {
        let mut parts = vec![part(self)?];
        while self.eat(word) {
            parts.push(part(self)?);
        }
        Ok(parts)
    }

    fn alternatives(&mut self) -> Result<Filter, String> {
        self.joined("or", |parser| parser.joined("and", Parser::term).map(Filter::All)).map(Filter::Any)
    }

    fn term(&mut self) -> Result<Filter, String> {
        self.depth += 1;
        let filter = if self.depth > MOST_DEPTH {
            return Err(format!("the filter is nested past the limit of {MOST_DEPTH} levels"));
        } else if self.eat("not") {
            Filter::Not(Box::new(self.term()?))
        } else if self.eat("(") {
            self.enclosed(")")?
        } else if self.eat("any") {
            self.each(false)?
        } else if self.eat("all") {
            self.each(true)?
        } else {
            self.test()?
        };
        self.depth -= 1;
        Ok(filter)
    }

    fn enclosed(&mut self, end: &str) -> Result<Filter, String> {
        let filter = self.alternatives()?;
        self.expect(end).map(|()| filter)
    }

    fn each(&mut self, needs_all: bool) -> Result<Filter, String> {
        let path = self.operand()?.path()?;
        self.expect("as")?;
        let names = (self.word()?, self.eat(",").then(|| self.word()).transpose()?);
        self.expect("{")?;
        Ok(Filter::Each { needs_all, path, names, body: Box::new(self.enclosed("}")?) })
    }

    fn test(&mut self) -> Result<Filter, String> {
        let left = self.operand()?;
        let is_state = self.eat("is");
        let mut is_negated = self.eat("not");
        let (selector, test) = if is_state && self.eat("nil") {
            (left, Test::IsNil)
        } else if is_state {
            (left, self.expect("empty").map(|()| Test::IsEmpty)?)
        } else if self.eat("in") {
            (self.operand()?, Test::Contains(left.value()))
        } else if self.eat("contains") {
            (left, Test::Contains(self.operand()?.value()))
        } else if self.eat("matches") {
            (left, Test::Matches(Regex::new(&self.operand()?.value()).map_err(|error| error.to_string())?))
        } else if !is_negated && self.eat("==") {
            (left, Test::Equals(self.operand()?.value()))
        } else if !is_negated && self.eat("!=") {
            is_negated = true;
            (left, Test::Equals(self.operand()?.value()))
        } else {
            return Err(self.expected(r#""!=", "==", "contains", "in", "is", "matches" or "not""#));
        };
        let test = Filter::Test(selector.path()?, test);
        Ok(if is_negated { Filter::Not(Box::new(test)) } else { test })
    }

    fn operand(&mut self) -> Result<Operand, String> {
        if self.rest.trim_start().starts_with(['"', '`']) {
            return self.string().map(Operand::Quoted);
        }
        let mut parts = vec![self.word()?];
        loop {
            if self.eat(".") {
                parts.push(self.word()?);
            } else if self.eat("[") {
                parts.push(self.string()?);
                self.expect("]")?;
            } else {
                return Ok(Operand::Bare(parts));
            }
        }
    }

    fn string(&mut self) -> Result<String, String> {
        let text: &'a str = self.rest.trim_start();
        let raw = || text.strip_prefix('`')?.split_once('`').map(|(inside, rest)| (inside.to_owned(), rest));
        let quoted = || {
            let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
            strings.next()?.ok().map(|string| (string, &text[strings.byte_offset()..]))
        };
        let (string, rest) = raw().or_else(quoted).ok_or_else(|| self.expected("a whole string"))?;
        self.rest = rest;
        Ok(string)
    }
}

impl Operand {
    fn value(self) -> String {
        match self {
            Operand::Quoted(text) => text,
            Operand::Bare(parts) => parts.join("."),
        }
    }

    /// A quoted selector is a JSON pointer.
    fn path(self) -> Result<Vec<String>, String> {
        match self {
            Operand::Bare(parts) => Ok(parts),
            Operand::Quoted(pointer) => match pointer.strip_prefix('/') {
                Some(parts) => Ok(parts.split('/').map(|part| part.replace("~1", "/").replace("~0", "~")).collect()),
                None => Err(format!("{pointer:?} is not a selector")),
            },
        }
    }
}
