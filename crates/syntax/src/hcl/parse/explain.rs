//! Why a file that hcl-rs refused is wrong, in Nomad's words and at Nomad's position.
//!
//! hcl-rs says only what it expected, often at the start of the statement. This looks for the first token that cannot
//! follow the one before it. It decides nothing: a file that hcl-rs accepts never gets here.

use std::collections::BTreeMap;

use super::skeleton::directive_head;
use crate::hcl::Fault;
use crate::hcl::scan::{Tok, Tokens, Whole};

pub(super) const INVALID_EXPRESSION: &str =
    "Invalid expression; Expected the start of an expression, but found an invalid expression token.";
const DEFINITION_REQUIRED: &str =
    "Argument or block definition required; An argument or block definition is required here.";
const UNCLOSED_BLOCK: &str = "Unclosed configuration block; There is no closing brace for this block before the end of \
    the file. This may be caused by incorrect brace nesting elsewhere in this file.";
const ONE_LINE: &str = "Invalid single-argument block definition; A single-line block definition must end with a closing \
    brace immediately after its single argument definition.";
const COLON_IN_TEMPLATE: &str = "Extra characters after interpolation expression; Template interpolation doesn't expect a \
    colon at this location. Did you intend this to be a literal sequence to be processed as part of another language? If \
    so, you can escape it by starting with \"$${\" instead of just \"${\".";

/// Each check gives the token after what it passed over.
type Checked = Result<usize, Fault>;

pub(super) fn first_mistake(tokens: &Tokens, whole: Whole) -> Option<Fault> {
    if whole == Whole::Body { body(tokens, 0).err() } else { value(tokens, 0).err() }
}

fn fault(tokens: &Tokens, index: usize, message: &str) -> Checked {
    Err(Fault::new(tokens.at(index).span, message))
}

fn body(tokens: &Tokens, mut index: usize) -> Checked {
    let opener = tokens.at(index.saturating_sub(1)).kind == Tok::OpenBlock && index > 0;
    let opener = opener.then(|| index - 1);
    let mut seen = BTreeMap::new();
    loop {
        match (tokens.at(index).kind, opener) {
            (Tok::Newline, _) => index += 1,
            (Tok::End, Some(opener)) => return fault(tokens, opener, UNCLOSED_BLOCK),
            (Tok::End, None) | (Tok::CloseBrace, Some(_)) => return Ok(index + 1),
            (Tok::Name, _) if tokens.is(index + 1, "=") => {
                let name = index;
                index = attribute_end(tokens, value(tokens, index + 2)?)?;
                if let Some(earlier) = seen.insert(tokens.text_of(name), name) {
                    return redefined(tokens, name, earlier);
                }
            }
            (Tok::Name, _) => index = block(tokens, index)?,
            (Tok::OpenQuote, _) => {
                let fault =
                    Fault::new(tokens.at(index).span, "Invalid argument name; Argument names must not be quoted.");
                return Err(fault.with_help("a key that needs quotes goes in an object: name = { \"a.b\" = \"c\" }"));
            }
            (Tok::OpenBlock, None) if seen.is_empty() && tokens.at(tokens.after(index)).kind == Tok::OpenQuote => {
                return Err(Fault::new(tokens.at(index).span, DEFINITION_REQUIRED)
                    .with_help("if this is JSON, nothing may come before its first brace, not even a comment"));
            }
            _ => return fault(tokens, index, DEFINITION_REQUIRED),
        }
    }
}

fn redefined(tokens: &Tokens, name: usize, earlier: usize) -> Checked {
    let line = tokens.text[..tokens.at(earlier).span.start as usize].matches('\n').count() + 1;
    let detail = format!("The argument \"{}\" was already set on line {line}.", tokens.text_of(name));
    fault(tokens, name, &format!("Attribute redefined; {detail} Each argument may be set only once."))
}

fn attribute_end(tokens: &Tokens, index: usize) -> Checked {
    match tokens.at(index).kind {
        Tok::Newline | Tok::End => Ok(index),
        _ if tokens.is(index, ",") => {
            let message = "Unexpected comma after argument; Argument definitions must be separated by newlines, not \
                           commas. An argument definition must end with a newline.";
            fault(tokens, index, message)
        }
        _ => fault(tokens, index, "Missing newline after argument; An argument definition must end with a newline."),
    }
}

fn block(tokens: &Tokens, kind: usize) -> Checked {
    if !matches!(tokens.at(kind + 1).kind, Tok::Name | Tok::OpenQuote | Tok::OpenBlock) {
        let advice = "To set an argument, use the equals sign \"=\" to introduce the argument value.";
        let mistake = Fault::new(tokens.at(kind).span, format!("{DEFINITION_REQUIRED} {advice}"));
        let is_dotted = tokens.is(kind + 1, ".");
        return Err(if is_dotted {
            mistake.with_help("a key with a dot goes in an object: name = { \"a.b\" = \"c\" }")
        } else {
            mistake
        });
    }
    let mut index = kind + 1;
    while matches!(tokens.at(index).kind, Tok::Name | Tok::OpenQuote) {
        let is_sequence = |inner: &usize| matches!(tokens.at(*inner).kind, Tok::OpenInterpolation | Tok::OpenDirective);
        if let Some(sequence) = (index..tokens.last_of(index)).find(is_sequence) {
            let message = "Invalid string literal; Template sequences are not allowed in this string. To include a \
                           literal \"$\", double it (as \"$$\") to escape it.";
            return fault(tokens, sequence, message);
        }
        index = tokens.last_of(index) + 1;
    }
    if tokens.at(index).kind != Tok::OpenBlock {
        let message = "Invalid block definition; A block definition must have block content delimited by \"{\" and \
                       \"}\", starting on the same line as the block header.";
        return fault(tokens, index, message);
    }
    let end = match tokens.at(index + 1).kind {
        Tok::Newline | Tok::End | Tok::CloseBrace => body(tokens, index + 1)?,
        Tok::Name if tokens.is(index + 2, "=") => match value(tokens, index + 3)? {
            end if tokens.at(end).kind == Tok::CloseBrace => end + 1,
            end => return fault(tokens, end, ONE_LINE),
        },
        _ => {
            let message = "Argument definition required; A single-line block definition can contain only a single \
                           argument. To define a nested block, place it on a line of its own within its parent block.";
            return fault(tokens, index + 1, message);
        }
    };
    match tokens.at(end).kind {
        Tok::Newline | Tok::End => Ok(end),
        _ => fault(tokens, end, "Missing newline after block definition; A block definition must end with a newline."),
    }
}

/// Operands with operators between them. Precedence cannot make a value wrong, so there is none here.
fn value(tokens: &Tokens, mut index: usize) -> Checked {
    let mut unanswered = 0;
    loop {
        while tokens.is(index, "-") || tokens.is(index, "!") {
            index += 1;
        }
        index = steps(tokens, operand(tokens, index)?)?;
        let symbol = if tokens.at(index).kind == Tok::Symbol { tokens.text_of(index) } else { "" };
        match symbol {
            "?" => unanswered += 1,
            ":" if unanswered > 0 => unanswered -= 1,
            "+" | "-" | "*" | "/" | "%" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "&&" | "||" => {}
            _ if unanswered == 0 => return Ok(index),
            _ => {
                let message = "Missing false expression in conditional; The conditional operator (...?...:...) requires \
                               a false expression, delimited by a colon.";
                return fault(tokens, index, message);
            }
        }
        index += 1;
    }
}

fn operand(tokens: &Tokens, index: usize) -> Checked {
    match tokens.at(index).kind {
        Tok::Name if tokens.at(index + 1).kind == Tok::OpenParen => {
            let message =
                "Missing argument separator; A comma is required to separate each function argument from the next.";
            items(tokens, index + 2, Tok::CloseParen, message)
        }
        Tok::Name | Tok::Number => Ok(index + 1),
        Tok::OpenQuote | Tok::OpenHeredoc => template(tokens, index),
        Tok::OpenParen => {
            let message = "Unbalanced parentheses; Expected a closing parenthesis to terminate the expression.";
            expect(tokens, value(tokens, index + 1)?, Tok::CloseParen, message)
        }
        Tok::OpenBracket | Tok::OpenObject if tokens.is(index + 1, "for") => comprehension(tokens, index),
        Tok::OpenBracket => {
            let message = "Missing item separator; Expected a comma to mark the beginning of the next item.";
            items(tokens, index + 1, Tok::CloseBracket, message)
        }
        Tok::OpenObject => object(tokens, index),
        _ if tokens.is(index, "<") && tokens.is(index + 1, "<") => {
            Err(Fault::new(tokens.at(index).span, INVALID_EXPRESSION).with_help(
                "a heredoc's marker is a bare word, and nothing may follow it on its line, not even a space",
            ))
        }
        _ => fault(tokens, index, INVALID_EXPRESSION),
    }
}

fn expect(tokens: &Tokens, index: usize, kind: Tok, message: &str) -> Checked {
    if tokens.at(index).kind == kind { Ok(index + 1) } else { fault(tokens, index, message) }
}

fn steps(tokens: &Tokens, mut index: usize) -> Checked {
    loop {
        if tokens.is(index, ".") {
            if !matches!(tokens.at(index + 1).kind, Tok::Name | Tok::Number) && !tokens.is(index + 1, "*") {
                return fault(tokens, index + 1, "Invalid attribute name; An attribute name is required after a dot.");
            }
            index += 2;
        } else if tokens.at(index).kind == Tok::OpenBracket {
            let end = if tokens.is(index + 1, "*") { index + 2 } else { value(tokens, index + 1)? };
            let message = "Missing close bracket on index; The index operator must end with a closing bracket (\"]\").";
            index = expect(tokens, end, Tok::CloseBracket, message)?;
        } else {
            return Ok(index);
        }
    }
}

fn items(tokens: &Tokens, mut index: usize, closer: Tok, unseparated: &str) -> Checked {
    while tokens.at(index).kind != closer {
        index = value(tokens, index)?;
        if !tokens.is(index, ",") && !tokens.is(index, "...") {
            return expect(tokens, index, closer, unseparated);
        }
        index += 1;
    }
    Ok(index + 1)
}

fn object(tokens: &Tokens, open: usize) -> Checked {
    let mut index = tokens.after(open);
    while tokens.at(index).kind != Tok::CloseBrace {
        if tokens.at(index).kind == Tok::End {
            return fault(
                tokens,
                index,
                "Missing expression; Expected the start of an expression, but found the end of the file.",
            );
        }
        index = value(tokens, index)?;
        if !tokens.is(index, "=") && !tokens.is(index, ":") {
            let message = "Missing key/value separator; Expected an equals sign (\"=\") to mark the beginning of the attribute value.";
            return fault(tokens, index, message);
        }
        index = value(tokens, index + 1)?;
        if tokens.at(index).kind != Tok::Newline && !tokens.is(index, ",") {
            let message =
                "Missing attribute separator; Expected a newline or comma to mark the beginning of the next attribute.";
            return expect(tokens, index, Tok::CloseBrace, message);
        }
        index = tokens.after(index);
    }
    Ok(index + 1)
}

fn comprehension(tokens: &Tokens, open: usize) -> Checked {
    let invalid = |index, detail: &str| fault(tokens, index, &format!("Invalid 'for' expression; {detail}"));
    let mut index = if tokens.is(open + 3, ",") { open + 5 } else { open + 3 };
    if !tokens.is(index, "in") {
        return invalid(index, "For expression requires the 'in' keyword after its name declarations.");
    }
    index = value(tokens, index + 1)?;
    if !tokens.is(index, ":") {
        return invalid(index, "For expression requires a colon after the collection expression.");
    }
    index = value(tokens, index + 1)?;
    match (tokens.at(open).kind == Tok::OpenObject, tokens.is(index, "=>")) {
        (true, true) => index = value(tokens, index + 1)?,
        (true, false) => return invalid(index, "Key expression is required when building an object."),
        (false, true) => return invalid(index, "Key expression is not valid when building a tuple."),
        (false, false) => {}
    }
    index += usize::from(tokens.is(index, "..."));
    if tokens.is(index, "if") {
        index = value(tokens, index + 1)?;
    }
    if index != tokens.last_of(open) {
        return invalid(index, "Extra characters after the end of the 'for' expression.");
    }
    Ok(index + 1)
}

fn template(tokens: &Tokens, open: usize) -> Checked {
    let mut index = open + 1;
    loop {
        let last = match tokens.at(index).kind {
            Tok::CloseQuote | Tok::CloseHeredoc => return Ok(index + 1),
            Tok::Text => index,
            Tok::OpenInterpolation => sequence(tokens, index + 1)?,
            Tok::OpenDirective => match directive_head(tokens, index)? {
                last if tokens.at(last).kind == Tok::CloseSequence => last,
                last => sequence(tokens, last + 1)?,
            },
            _ => {
                let line = tokens.text[..tokens.at(open).span.start as usize].matches('\n').count() + 1;
                let message = "Unterminated template string; No closing marker was found for the string.";
                return Err(Fault::new(tokens.at(index).span, message).with_help(format!("it begins on line {line}")));
            }
        };
        index = last + 1;
    }
}

/// The expression of a `${` or `%{`. Gives its closing brace.
fn sequence(tokens: &Tokens, start: usize) -> Checked {
    let escape = |fault: Fault| match fault.help {
        None => fault.with_help("if the ${ is meant for a shell or a template, write $${"),
        Some(_) => fault,
    };
    let end = value(tokens, start).map_err(escape)?;
    match tokens.at(end).kind {
        Tok::CloseSequence => Ok(end),
        _ if tokens.is(end, ":") => fault(tokens, end, COLON_IN_TEMPLATE),
        _ => {
            let message = "Extra characters after interpolation expression; Expected a closing brace to end the \
                           interpolation expression, but found extra characters.";
            fault(tokens, end, message).map_err(escape)
        }
    }
}
