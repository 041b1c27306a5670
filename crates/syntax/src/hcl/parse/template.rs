//! The text of strings and heredocs: escapes, strip markers, indents and the nesting of directives.

use super::skeleton::directive_head;
use crate::hcl::ast::{Kind, Loop, Part};
use crate::hcl::scan::{Tok, Tokens};
use crate::hcl::{Expr, Fault};
use crate::{Span, limits};

enum Piece {
    Text(String),
    /// An interpolation or a directive, by its opening token.
    Sequence(usize),
}

/// The template that opens at token `open`. `exprs` are the expressions directly inside it, in order.
pub(super) fn read(tokens: &Tokens, open: usize, exprs: Vec<Expr>) -> Result<Kind, Fault> {
    let mut pieces = pieces(tokens, open)?;
    if tokens.text_of(open).starts_with("<<-") {
        remove_indent(&mut pieces);
    }
    let is_alone = pieces.len() == 1;
    let mut nester = Nester { tokens, pieces: pieces.into_iter(), exprs: exprs.into_iter() };
    let (mut parts, stray) = nester.parts(0)?;
    if let Some(stray) = stray {
        return Err(unexpected(tokens, stray));
    }
    Ok(match (parts.pop(), parts.is_empty()) {
        (None, _) => Kind::Literal("".into()),
        (Some(Part::Text(text)), true) => Kind::Literal(text.into()),
        (Some(Part::Value(expr)), true) if is_alone => Kind::Wrapped(Box::new(expr)),
        (Some(last), _) => {
            parts.push(last);
            Kind::Template(parts)
        }
    })
}

fn pieces(tokens: &Tokens, open: usize) -> Result<Vec<Piece>, Fault> {
    let mut pieces = Vec::new();
    let mut index = open + 1;
    while index < tokens.last_of(open) {
        if tokens.at(index).kind == Tok::Text {
            let whole = unescape(tokens, index, tokens.at(open).kind == Tok::OpenQuote)?;
            let mut text = whole.as_str();
            if tokens.at(index - 1).kind == Tok::CloseSequence && tokens.text_of(index - 1).starts_with('~') {
                text = text.trim_start();
            }
            if matches!(tokens.text_of(index + 1), "${~" | "%{~") {
                text = text.trim_end();
            }
            pieces.push(Piece::Text(text.to_owned()));
        } else {
            pieces.push(Piece::Sequence(index));
        }
        index = tokens.last_of(index) + 1;
    }
    Ok(pieces)
}

fn remove_indent(pieces: &mut [Piece]) {
    let mut starts_line = true;
    let mut least = usize::MAX;
    let mut indented = Vec::new();
    for piece in pieces {
        let Piece::Text(text) = piece else {
            least = if starts_line { 0 } else { least };
            starts_line = false;
            continue;
        };
        let ends_line = text.ends_with('\n');
        if starts_line && !(ends_line && text.trim().is_empty()) {
            least = least.min(text.chars().take_while(|character| character.is_whitespace()).count());
            indented.push(text);
        }
        starts_line = ends_line;
    }
    for text in indented {
        *text = text.chars().skip(least).collect();
    }
}

struct Nester<'a> {
    tokens: &'a Tokens<'a>,
    pieces: std::vec::IntoIter<Piece>,
    exprs: std::vec::IntoIter<Expr>,
}

impl Nester<'_> {
    /// The parts up to the template's end, or up to an `else`, `endif` or `endfor`, which is returned too.
    fn parts(&mut self, depth: usize) -> Result<(Vec<Part>, Option<usize>), Fault> {
        let mut parts = Vec::new();
        while let Some(piece) = self.pieces.next() {
            match (piece, parts.last_mut()) {
                (Piece::Text(text), Some(Part::Text(earlier))) => earlier.push_str(&text),
                (Piece::Text(text), _) => parts.push(Part::Text(text)),
                (Piece::Sequence(open), _) if self.tokens.at(open).kind == Tok::OpenInterpolation => {
                    parts.push(Part::Value(self.expr(open)?));
                }
                (Piece::Sequence(open), _) if matches!(self.tokens.text_of(open + 1), "if" | "for") => {
                    parts.push(self.directive(open, depth + 1)?);
                }
                (Piece::Sequence(open), _) => return Ok((parts, Some(open))),
            }
        }
        Ok((parts, None))
    }

    fn expr(&mut self, open: usize) -> Result<Expr, Fault> {
        self.exprs.next().ok_or_else(|| Fault::new(self.tokens.at(open).span, super::explain::INVALID_EXPRESSION))
    }

    fn directive(&mut self, open: usize, depth: usize) -> Result<Part, Fault> {
        let tokens = self.tokens;
        let enclosing = std::iter::successors(tokens.at(open).parent, |&outer| tokens.at(outer as usize).parent);
        if depth + enclosing.count() > limits::NESTING {
            return Err(Fault::new(tokens.at(open).span, limits::TOO_DEEP));
        }
        let (keyword, expr) = (tokens.text_of(open + 1), self.expr(open)?);
        let (body, mut end) = self.parts(depth)?;
        let mut otherwise = Vec::new();
        if keyword == "if" && end.is_some_and(|end| tokens.is(end + 1, "else")) {
            (otherwise, end) = self.parts(depth)?;
        }
        let Some(end) = end else {
            let template = tokens.at(open).parent.map_or(open, |template| tokens.last_of(template as usize));
            let detail = format!("The {keyword} directive is missing its corresponding end{keyword} directive.");
            return Err(Fault::new(tokens.at(template).span, format!("Unexpected end of template; {detail}")));
        };
        if tokens.text_of(end + 1).strip_prefix("end") != Some(keyword) {
            return Err(unexpected(tokens, end));
        }
        if keyword == "if" {
            return Ok(Part::If(expr, body, otherwise));
        }
        let value_name = directive_head(tokens, open)? - 1;
        let key_name = (value_name != open + 2).then(|| tokens.text_of(open + 2).to_owned());
        Ok(Part::For(Loop { key_name, value_name: tokens.text_of(value_name).to_owned(), collection: expr }, body))
    }
}

fn unexpected(tokens: &Tokens, open: usize) -> Fault {
    let span = tokens.at(open).span.to(tokens.at(tokens.last_of(open)).span);
    let keyword = tokens.text_of(open + 1);
    Fault::new(
        span,
        format!("Unexpected {keyword} directive; The control directives within this template are unbalanced."),
    )
}

/// What the text token at `index` stands for. Backslashes count only between quotes.
pub(super) fn unescape(tokens: &Tokens, index: usize, quoted: bool) -> Result<String, Fault> {
    let mut rest = tokens.text_of(index);
    let mut text = String::with_capacity(rest.len());
    while let Some(special) = rest.find(['\\', '$', '%']) {
        text.push_str(&rest[..special]);
        rest = &rest[special..];
        let (character, length) = match *rest.as_bytes() {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => (char::from(rest.as_bytes()[0]), 2),
            [b'\\', ..] if quoted => escape(rest).ok_or_else(|| {
                let start = tokens.at(index).span.end as usize - rest.len();
                bad_escape(rest[1..].chars().next().unwrap_or(' '), start)
            })?,
            _ => (char::from(rest.as_bytes()[0]), 1),
        };
        text.push(character);
        rest = &rest[length..];
    }
    Ok(text + rest)
}

fn escape(text: &str) -> Option<(char, usize)> {
    let code_point = |end: usize| {
        let digits = text.get(2..end).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, end))
    };
    match text.as_bytes().get(1)? {
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        b'"' => Some(('"', 2)),
        b'\\' => Some(('\\', 2)),
        b'u' => code_point(6),
        b'U' => code_point(10),
        _ => None,
    }
}

fn bad_escape(selector: char, start: usize) -> Fault {
    let detail = match selector {
        'u' => "The \\u escape sequence must be followed by four hexadecimal digits of a valid character.".to_owned(),
        'U' => "The \\U escape sequence must be followed by eight hexadecimal digits of a valid character.".to_owned(),
        _ => format!("The symbol \"{selector}\" is not a valid escape sequence selector."),
    };
    let help = if selector == '$' { "for a literal ${, write $${" } else { "for a literal backslash, write \\\\" };
    Fault::new(Span::new(start, start + 1 + selector.len_utf8()), format!("Invalid escape sequence; {detail}"))
        .with_help(help)
}
