//! HCL2 as Nomad reads it: parsing, evaluation, formatting and small edits.
//!
//! Give these the text as the user has it. They pass over a byte order mark, a code fence and no-break spaces
//! themselves, so that every span indexes that text.

mod ast;
mod budget;
pub mod edit;
mod eval;
mod format;
mod functions;
mod json;
mod memo;
mod number;
mod parse;
mod scan;
mod types;
mod value;

use std::fmt::Write;
use std::sync::Arc;

pub use ast::{Attribute, Block, Body, Expr, Label, Mention};
pub use eval::{Allowed, Evaluator};
pub use functions::{Files, function_signatures};
pub use number::Number;
pub use scan::is_name;
pub use types::Type;
pub use value::{Entries, Mapping, Sequence, Value};

use self::scan::{Trivia, Whole};
use crate::{Diagnostic, Message, Source, Span, limits, paste};

/// A diagnostic that is not yet tied to its file. `try` discards many, so it is cheap to make.
#[derive(Clone, Debug)]
struct Fault {
    span: Span,
    message: Message,
    help: Option<String>,
}

impl Fault {
    fn new(span: Span, message: impl Into<Message>) -> Fault {
        Fault { span, message: message.into(), help: None }
    }

    fn with_help(self, help: impl Into<String>) -> Fault {
        Fault { help: Some(help.into()), ..self }
    }

    fn in_source(self, source: &Source) -> Diagnostic {
        let mut diagnostic = source.error(self.span, self.message);
        diagnostic.help = self.help;
        diagnostic
    }
}

fn unfenced(source: &Source) -> Result<String, Diagnostic> {
    if source.text().len() > limits::FILE_BYTES {
        return Err(Diagnostic::error(source.name(), limits::TOO_LARGE));
    }
    if !source.text().contains('\n') && source.text().contains('\r') && !is_json(source.text()) {
        return Err(Diagnostic::error(
            source.name(),
            "Invalid line endings; Lines end with CR alone. Save the file with LF or CRLF.",
        ));
    }
    Ok(paste::without_fence(source.text()))
}

/// Parses the native syntax. Only the first mistake is reported, as what follows it cannot be trusted.
pub fn parse(source: &Source) -> Result<Arc<Body>, Diagnostic> {
    memo::remembered(source.text(), || {
        parse::body(&unfenced(source)?).map_err(|fault| name_the_tool(source, fault.in_source(source)))
    })
}

/// Parses a text that is one expression, such as the value of a `-var`.
pub fn parse_expression(source: &Source) -> Result<Expr, Diagnostic> {
    parse::expression(source.text().trim_end(), Whole::Expression, None).map_err(|fault| fault.in_source(source))
}

/// Whether the text opens as a JSON object does.
pub fn is_json(text: &str) -> bool {
    paste::without_fence(text).trim_start_matches('\u{feff}').trim_start().starts_with('{')
}

/// Parses JSON to objects, tuples and literals. Strings are left as they are.
pub fn parse_json(source: &Source) -> Result<Expr, Diagnostic> {
    json::read(&unfenced(source)?).map_err(|fault| fault.in_source(source))
}

/// Reads the strings in a part of a JSON file as templates, as HCL's JSON syntax does.
pub fn json_templates(source: &Source, expr: &Expr) -> Result<Expr, Diagnostic> {
    json::with_templates(expr).map_err(|fault| fault.in_source(source))
}

/// The type that `expr` names: `list(string)`, or in JSON a string holding that.
pub fn written_type(source: &Source, expr: &Expr) -> Result<Type, Diagnostic> {
    let read = || match expr.as_literal().and_then(Value::as_str) {
        Some(text) if source.text()[..expr.span.start as usize].trim_end().ends_with(':') => {
            Type::written(&parse::expression(text, Whole::Expression, Some(expr.span))?, false)
        }
        _ => Type::written(expr, false),
    };
    read().map_err(|fault| fault.in_source(source))
}

/// The value of an expression that may call functions but use no names.
pub fn constant(source: &Source, expr: &Expr) -> Result<Value, Diagnostic> {
    Evaluator::new(source, Allowed::Functions).evaluate(expr)
}

/// The file as `nomad fmt` lays it out.
pub fn format(source: &Source) -> Result<String, Diagnostic> {
    parse(source)?;
    format::format(&paste::without_fence(source.text())).map_err(|fault| fault.in_source(source))
}

/// Warnings of what `parse` passed over and Nomad itself would refuse.
pub fn paste_warnings(source: &Source) -> Vec<Diagnostic> {
    let warning = |span: Span, summary: &str| {
        source.warning(span, format!("{summary}; It is passed over here, but Nomad refuses a file that has one."))
    };
    let fence = paste::fence(source.text()).first().map(|span| warning(*span, "Markdown code fence"));
    let text = paste::without_fence(source.text());
    let tokens = (!text.is_ascii()).then(|| scan::scan(&text, Whole::Body, Trivia::Drop).ok()).flatten();
    fence.into_iter().chain(tokens.and_then(|tokens| Some(warning(tokens.odd_space?, "No-break space")))).collect()
}

/// Adds to an error that the file is some other tool's template, if it looks like one.
pub fn name_the_tool(source: &Source, error: Diagnostic) -> Diagnostic {
    let Some((span, tool)) = paste::placeholder(source.text()) else { return error };
    let placeholder: String = source.slice(span).lines().next().unwrap_or_default().chars().take(60).collect();
    let line = source.locate(span).line;
    error.with_help(format!(
        "`{placeholder}` on line {line} is a placeholder of {tool}: render the file with that tool first"
    ))
}

/// `text` as a quoted string that reads back unchanged.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.replace("${", "$${").replace("%{", "%%{").chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            _ if character.is_control() => _ = write!(quoted, "\\u{:04x}", character as u32),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
