//! HCL's JSON syntax to the tree of the native one. Only the schema can tell a block from an attribute there.

use std::collections::BTreeSet;

use sandtable_model::written::{Job, Record};
use sandtable_syntax::hcl::{self, Attribute, Block, Body, Expr, Label, Value};
use sandtable_syntax::{Diagnostic, Source};

use crate::help::label_count;

/// What an object is the inside of.
#[derive(Clone, Copy)]
enum Inside {
    File,
    Variable,
    Record(&'static Record),
    /// With what its `content` is the inside of.
    Dynamic(Option<&'static Record>),
    Attributes,
    /// Attributes whose strings are not templates.
    Constants,
}

fn text(key: &Expr) -> &str {
    key.as_literal().and_then(Value::as_str).unwrap_or_default()
}

/// Whether the JSON is in HCL's syntax, where the API's would have an id and groups directly in the job.
pub(crate) fn is_jobspec(json: &Expr) -> bool {
    let is_api_key = |(key, value): &(Expr, Expr)| {
        value.as_object().is_none() && ["id", "name", "taskgroups"].contains(&&*text(key).to_ascii_lowercase())
    };
    json.as_object().unwrap_or_default().iter().any(|(key, value)| match text(key) {
        "job" => !value.as_object().unwrap_or_default().iter().any(is_api_key),
        name => ["variable", "variables", "locals"].contains(&name),
    })
}

pub(crate) fn file(source: &Source, json: &Expr) -> Result<Body, Diagnostic> {
    body(source, json, Inside::File)
}

/// A var file.
pub(crate) fn values(source: &Source, json: &Expr) -> Result<Body, Diagnostic> {
    body(source, json, Inside::Constants)
}

impl Inside {
    /// The label count and the inside of the blocks called `name`, if there are such.
    fn block(self, name: &str) -> Option<(usize, Inside)> {
        Some(match (self, name) {
            (Inside::File, "job") => (1, Inside::Record(Job::RECORD)),
            (Inside::File, "variable") => (1, Inside::Variable),
            (Inside::File, "variables") => (0, Inside::Constants),
            (Inside::File, "locals") | (Inside::Variable, "validation") => (0, Inside::Attributes),
            (Inside::Dynamic(record), "content") => (0, record.map_or(Inside::Attributes, Inside::Record)),
            (Inside::Record(_), "dynamic") => (1, self),
            (Inside::Record(record), _) => {
                let field = record.fields.iter().find(|field| field.name == name && field.is_block())?;
                (label_count(record.name, field), field.shape.record().map_or(Inside::Attributes, Inside::Record))
            }
            _ => return None,
        })
    }
}

fn entries<'a>(source: &Source, json: &'a Expr) -> Result<&'a [(Expr, Expr)], Diagnostic> {
    json.as_object()
        .ok_or_else(|| source.error(json.span, "Incorrect JSON value type; A JSON object is required here."))
}

/// One object or a list of them. Null is none.
fn each(json: &Expr) -> &[Expr] {
    if json.as_literal().is_some_and(Value::is_null) {
        &[]
    } else {
        json.as_tuple().unwrap_or(std::slice::from_ref(json))
    }
}

fn body(source: &Source, json: &Expr, inside: Inside) -> Result<Body, Diagnostic> {
    let mut body = Body { span: json.span, ..Body::default() };
    let mut names = BTreeSet::new();
    for (key, value) in entries(source, json)?.iter().filter(|(key, _)| text(key) != "//") {
        let name = text(key);
        if let Some((labels, inner)) = inside.block(name) {
            for item in each(value) {
                blocks(source, key, item, labels, inner, &mut body.blocks)?;
            }
            continue;
        }
        if !names.insert(name) {
            return Err(source.error(key.span, format!("Duplicate argument; The argument \"{name}\" was already set.")));
        }
        let expr = match inside {
            Inside::Variable | Inside::Constants => value.clone(),
            Inside::Dynamic(_) if name == "iterator" => {
                hcl::parse_expression(&Source::new(source.name(), text(value)))?
            }
            _ => hcl::json_templates(source, value)?,
        };
        body.attributes.push(Attribute {
            name: name.to_owned(),
            name_span: key.span,
            expr,
            span: key.span.to(value.span),
        });
    }
    Ok(body)
}

fn blocks(
    source: &Source,
    key: &Expr,
    json: &Expr,
    labels: usize,
    inside: Inside,
    found: &mut Vec<Block>,
) -> Result<(), Diagnostic> {
    let mut add = |labels: Vec<Label>, json: &Expr, inside: Inside| {
        let kind_span = labels.first().map_or(key.span, |label| label.span);
        let body = body(source, json, inside)?;
        found.push(Block { kind: text(key).to_owned(), kind_span, labels, body, span: kind_span.to(json.span) });
        Ok(())
    };
    if labels == 0 {
        return add(Vec::new(), json, inside);
    }
    for (label, value) in entries(source, json)? {
        let inside = match (text(key), inside.block(text(label))) {
            ("dynamic", Some((_, Inside::Record(record)))) => Inside::Dynamic(Some(record)),
            ("dynamic", _) => Inside::Dynamic(None),
            _ => inside,
        };
        for item in each(value) {
            add(vec![Label { text: text(label).to_owned(), span: label.span }], item, inside)?;
        }
    }
    Ok(())
}
