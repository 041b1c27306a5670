//! HCL's native syntax to a tree.
//!
//! hcl-rs parses, but it alters the text of heredocs, rounds numbers and refuses repeated keys. So it is given a
//! skeleton of the file, with stand-ins for strings, numbers and keys, and `lower` reads those from the real text.

mod explain;
mod lower;
mod skeleton;
mod template;

use hcl::edit::parser;

use self::lower::Lowering;
use self::skeleton::Skeleton;
use super::scan::{Tokens, Trivia, Whole, scan};
use super::{Body, Expr, Fault};
use crate::{Span, limits};

pub(super) fn body(text: &str) -> Result<Body, Fault> {
    let tokens = scan(text, Whole::Body, Trivia::Drop)?;
    let (skeleton, parsed) = parse(&tokens, Whole::Body, parser::parse_body)?;
    Lowering { tokens: &tokens, skeleton: &skeleton, pinned: None }.body(&parsed, Span::new(0, text.len()))
}

/// With `pinned`, the text came out of a JSON string there, and every span is that one.
pub(super) fn expression(text: &str, whole: Whole, pinned: Option<Span>) -> Result<Expr, Fault> {
    let read = || {
        let tokens = scan(text, whole, Trivia::Drop)?;
        let (skeleton, parsed) = parse(&tokens, whole, parser::parse_expr)?;
        Lowering { tokens: &tokens, skeleton: &skeleton, pinned }.expr(&parsed)
    };
    read().map_err(|fault: Fault| Fault { span: pinned.unwrap_or(fault.span), ..fault })
}

fn parse<T>(tokens: &Tokens, whole: Whole, read: fn(&str) -> Result<T, parser::Error>) -> Result<(Skeleton, T), Fault> {
    let mut skeleton = Skeleton::of(tokens, true)?;
    let mut parsed = read(&skeleton.text);
    // The parts of a wide object are a level that the user did not write.
    if parsed.as_ref().is_err_and(is_too_deep) {
        skeleton = Skeleton::of(tokens, false)?;
        parsed = read(&skeleton.text);
    }
    let parsed = parsed.map_err(|error| refusal(tokens, &skeleton, &error, whole))?;
    Ok((skeleton, parsed))
}

/// hcl-rs has no type for its errors, so here and below its words must do.
fn is_too_deep(error: &parser::Error) -> bool {
    error.message().contains("nesting depth")
}

fn refusal(tokens: &Tokens, skeleton: &Skeleton, error: &parser::Error, whole: Whole) -> Fault {
    let span = tokens.at(skeleton.token_at(error.location().offset())).span;
    if is_too_deep(error) {
        return Fault::new(span, limits::TOO_DEEP);
    }
    if error.message().contains("at most") {
        return Fault::new(span, limits::TOO_LONG);
    }
    let explained = explain::first_mistake(tokens, whole);
    explained.unwrap_or_else(|| Fault::new(span, format!("Invalid syntax; {}.", error.message())))
}
