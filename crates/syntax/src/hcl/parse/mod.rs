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
    let skeleton = Skeleton::of(&tokens)?;
    let parsed =
        parser::parse_body(&skeleton.text).map_err(|error| refusal(&tokens, &skeleton, &error, Whole::Body))?;
    Lowering { tokens: &tokens, skeleton: &skeleton, pinned: None }.body(&parsed, Span::new(0, text.len()))
}

/// With `pinned`, the text came out of a JSON string there, and every span is that one.
pub(super) fn expression(text: &str, whole: Whole, pinned: Option<Span>) -> Result<Expr, Fault> {
    let read = || {
        let tokens = scan(text, whole, Trivia::Drop)?;
        let skeleton = Skeleton::of(&tokens)?;
        let parsed = parser::parse_expr(&skeleton.text).map_err(|error| refusal(&tokens, &skeleton, &error, whole))?;
        Lowering { tokens: &tokens, skeleton: &skeleton, pinned }.expr(&parsed)
    };
    read().map_err(|fault: Fault| Fault { span: pinned.unwrap_or(fault.span), ..fault })
}

fn refusal(tokens: &Tokens, skeleton: &Skeleton, error: &parser::Error, whole: Whole) -> Fault {
    let span = tokens.at(skeleton.token_at(error.location().offset())).span;
    if error.message().contains("nesting depth") {
        return Fault::new(span, limits::TOO_DEEP);
    }
    if error.message().contains("at most") {
        return Fault::new(span, limits::TOO_LONG);
    }
    let explained = explain::first_mistake(tokens, whole);
    explained.unwrap_or_else(|| Fault::new(span, format!("Invalid syntax; {}.", error.message())))
}
