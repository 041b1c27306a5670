//! The schema as an editor wants it, and where a misplaced name belongs.

use sandtable_model::written::{Field, Form, Job, Record, Shape};
use sandtable_syntax::Diagnostic;
use serde::Serialize;

/// What may stand inside one kind of block.
#[derive(Clone, Debug, Serialize)]
pub struct BlockHelp {
    /// The top level of a file is `File`.
    pub id: &'static str,
    pub entries: Vec<EntryHelp>,
}

#[derive(Clone, Debug, Serialize)]
pub struct EntryHelp {
    pub name: &'static str,
    /// `string`, `number`, `bool`, `duration`, `list`, `map`, `any` or `block`.
    pub kind: &'static str,
    pub help: &'static str,
    pub default: Option<&'static str>,
    /// The id of a block's own schema. A block without one takes any names.
    pub block: Option<&'static str>,
    pub labelled: bool,
    pub repeats: bool,
}

/// How many labels the blocks of `field` take inside the record named `owner`.
pub(crate) fn label_count(owner: &str, field: &Field) -> usize {
    usize::from(
        field.shape.record().is_some_and(|record| record.label().is_some())
            || (owner, field.name) == ("Task", "scaling"),
    )
}

/// Every record that a jobspec can hold, with the name of the outermost block that has it.
fn records() -> Vec<(&'static str, &'static Record)> {
    let mut found = vec![("job", Job::RECORD)];
    let mut next = 0;
    while let Some(&(_, record)) = found.get(next) {
        for field in record.fields.iter().filter(|field| field.is_block()) {
            let unseen = field.shape.record().filter(|inner| found.iter().all(|(_, seen)| seen.name != inner.name));
            found.extend(unseen.map(|inner| (field.name, inner)));
        }
        next += 1;
    }
    found
}

/// Adds to an error about `name` inside the record `owner` where that name is allowed, if in only a few places.
pub(crate) fn with_homes(error: Diagnostic, name: &str, owner: &str, is_kind: fn(&Field) -> bool) -> Diagnostic {
    let has_it = |record: &Record| record.fields.iter().any(|field| field.name == name && is_kind(field));
    let homes: Vec<_> = records()
        .into_iter()
        .filter(|(_, record)| record.name != owner && has_it(record))
        .map(|(block, _)| block)
        .collect();
    if homes.is_empty() || homes.len() > 3 {
        return error;
    }
    error.with_help(format!("`{name}` belongs in a `{}` block", homes.join("` or `")))
}

pub fn schema() -> Vec<BlockHelp> {
    let plain =
        |name, kind, help| EntryHelp { name, kind, help, default: None, block: None, labelled: false, repeats: false };
    let block = |name, id, labelled, help| EntryHelp {
        block: id,
        labelled,
        repeats: name != "job",
        ..plain(name, "block", help)
    };
    let file = vec![
        block("job", Some("Job"), true, "The one job of this file. The label is its id."),
        block("variable", Some("Variable"), true, "An input, read as var.NAME."),
        block("variables", None, false, "Inputs with their defaults, one to a line."),
        block("locals", None, false, "Named values, read as local.NAME."),
    ];
    let variable = vec![
        plain("type", "any", "string, number, bool, or list, set, map, tuple or object of them."),
        plain("default", "any", "A constant. Without one, a value must be supplied."),
        plain("description", "string", "What it is for."),
        block("validation", Some("Validation"), false, "A rule that the value must meet."),
    ];
    let validation = vec![
        plain("condition", "bool", "It may use this variable and functions."),
        plain("error_message", "string", "A whole sentence, shown when the condition is false."),
    ];
    let language = [("File", file), ("Variable", variable), ("Validation", validation)]
        .map(|(id, entries)| BlockHelp { id, entries });
    language.into_iter().chain(records().into_iter().map(|(_, record)| block_help(record))).collect()
}

fn block_help(record: &'static Record) -> BlockHelp {
    let entry = |field: &'static Field| EntryHelp {
        name: field.name,
        kind: match field.shape.required() {
            _ if field.is_block() => "block",
            Shape::Bool => "bool",
            Shape::Int { .. } => "number",
            Shape::Duration => "duration",
            Shape::List(_) => "list",
            Shape::Map(_) => "map",
            _ => "string",
        },
        help: field.help,
        default: field.default.filter(|default| !default.is_empty()),
        block: field.shape.record().map(|inner| inner.name),
        labelled: label_count(record.name, field) > 0,
        repeats: field.repeats(),
    };
    let written = record.fields.iter().filter(|field| !matches!(field.form, Form::Label | Form::ApiOnly));
    BlockHelp { id: record.name, entries: written.map(entry).collect() }
}
