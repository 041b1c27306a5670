//! A job in the API's JSON, with its source map.

use std::sync::Arc;

use sandtable_model::written::{Field, Job, Record, Shape};
use sandtable_syntax::hcl::{Expr, Value};
use sandtable_syntax::{Diagnostic, Source, Span};
use serde_json::Value as Json;

use crate::source_map::{Content, Node, SourceMap};
use crate::{MOST_ERRORS, Parsed, suggestion};

pub(crate) fn read(source: &Arc<Source>, file: &Expr) -> Result<Parsed, Diagnostic> {
    let job = Job::from_json(&to_json(file)).map_err(|mismatch| {
        let at = mismatch.keys.iter().fold(file, |at, key| {
            member(at, key).or_else(|| at.as_tuple()?.get(key.parse::<usize>().ok()?)).unwrap_or(at)
        });
        source.error(at.span, format!("Failed to parse JSON job; {mismatch}."))
    })?;
    if job.id.is_none() && job.groups.is_empty() {
        let message = "Missing job block; This JSON has neither the API's \"ID\" and \"TaskGroups\" nor HCL's \"job\".";
        return Err(Diagnostic::error(source.name(), message));
    }
    let mut mapper = Mapper { source, warnings: Vec::new() };
    let node =
        mapper.node("job", Job::RECORD, member(file, "Job").filter(|job| job.as_object().is_some()).unwrap_or(file));
    Ok(Parsed { job, source_map: SourceMap::new(source, node), warnings: mapper.warnings })
}

fn text(expr: &Expr) -> &str {
    expr.as_literal().and_then(Value::as_str).unwrap_or_default()
}

fn member<'a>(object: &'a Expr, key: &str) -> Option<&'a Expr> {
    object.as_object()?.iter().rfind(|(found, _)| text(found).eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

fn to_json(expr: &Expr) -> Json {
    match (expr.as_object(), expr.as_tuple()) {
        (Some(entries), _) => entries.iter().map(|(key, value)| (text(key).to_owned(), to_json(value))).collect(),
        (_, Some(items)) => items.iter().map(to_json).collect(),
        _ => expr.as_literal().map(Value::to_json).unwrap_or_default(),
    }
}

struct Mapper<'a> {
    source: &'a Source,
    warnings: Vec<Diagnostic>,
}

impl Mapper<'_> {
    fn node(&mut self, name: &'static str, record: &'static Record, object: &Expr) -> Node {
        let mut children = Vec::new();
        for (key, value) in object.as_object().unwrap_or_default() {
            match record
                .fields
                .iter()
                .find(|field| field.key.eq_ignore_ascii_case(text(key)) && field.key != field.name)
            {
                _ if value.as_literal().is_some_and(Value::is_null) => {}
                Some(field) => self.children(field, key, value, &mut children),
                None => self.warn_of_slip(record, key),
            }
        }
        let label = record.label().and_then(|field| member(object, field.key));
        let header = label.map_or(Span { end: object.span.start + 1, ..object.span }, |label| label.span);
        Node {
            name,
            label: label.map(|label| text(label).to_owned()),
            header,
            span: object.span,
            content: Content::Body(object.span, children.into()),
        }
    }

    fn children(&mut self, field: &'static Field, key: &Expr, value: &Expr, nodes: &mut Vec<Node>) {
        let name = if field.name == "reserved_ports" { "port" } else { field.name };
        let Some(record) = field.shape.record() else {
            return nodes.push(Node::attribute(name, key.span.to(value.span), value.span));
        };
        let items: Vec<&Expr> = match field.shape.required() {
            Shape::List(_) => value.as_tuple().unwrap_or_default().iter().collect(),
            Shape::Map(_) => value.as_object().unwrap_or_default().iter().map(|(_, item)| item).collect(),
            _ => vec![value],
        };
        nodes.extend(items.into_iter().map(|item| self.node(name, record, item)));
    }

    /// Nomad passes over unknown keys, and a stored job has several. Only a near miss or a jobspec's name is a slip.
    fn warn_of_slip(&mut self, record: &Record, key: &Expr) {
        if self.warnings.len() >= MOST_ERRORS || text(key) == "Path" {
            return;
        }
        let fields = || record.fields.iter().filter(|field| field.key != field.name);
        let meant = match fields().find(|field| field.name.eq_ignore_ascii_case(text(key))) {
            Some(field) => format!(" Did you mean \"{}\"?", field.key),
            None => suggestion(text(key), &fields().map(|field| field.key).collect::<Vec<_>>()),
        };
        if !meant.is_empty() {
            self.warnings.push(
                self.source.warning(key.span, format!("Ignored key; Nomad passes over \"{}\".{meant}", text(key))),
            );
        }
    }
}
