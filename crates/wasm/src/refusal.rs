//! Errors that are the caller's, as opposed to traps.

use std::fmt::Display;

use sandtable_syntax::Diagnostic;
use serde::Serialize;
use wasm_bindgen::JsValue;

/// One mistake in a file. Lines and columns count from 1.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Problem {
    pub message: String,
    pub file: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub help: Option<String>,
}

/// It is thrown as an `Error` named `Refusal`, with `code`, and with `problems` as JSON.
#[derive(Debug)]
pub struct Refusal {
    pub code: &'static str,
    pub message: String,
    pub problems: Vec<Problem>,
}

impl Refusal {
    pub(crate) fn argument(message: impl Display) -> Self {
        Self { code: "argument", message: message.to_string(), problems: Vec::new() }
    }
}

impl From<Vec<Diagnostic>> for Refusal {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        let line = |diagnostic: &Diagnostic| match diagnostic.location {
            Some(_) => diagnostic.one_line(),
            None => format!("{}: {}", diagnostic.file, diagnostic.message),
        };
        let message = diagnostics.iter().map(line).collect::<Vec<_>>().join("\n");
        let problem = |Diagnostic { message, file, location, help, .. }| Problem {
            message,
            file,
            line: location.map(|at| at.line),
            column: location.map(|at| at.column),
            help,
        };
        Self { code: "parse", message, problems: diagnostics.into_iter().map(problem).collect() }
    }
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic].into()
    }
}

impl From<Refusal> for JsValue {
    fn from(refusal: Refusal) -> Self {
        let error = js_sys::Error::new(&refusal.message);
        error.set_name("Refusal");
        let problems = serde_json::to_string(&refusal.problems).unwrap_or_default();
        for (key, value) in [("code", refusal.code), ("problems", &problems)] {
            // A new error is neither frozen nor a proxy, so this cannot fail.
            let _ = js_sys::Reflect::set(&error, &key.into(), &value.into());
        }
        error.into()
    }
}
