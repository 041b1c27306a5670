//! The `job` block to the API's JSON, led by the written job's schema.

use std::sync::Arc;

use sandtable_model::written::{self, Field, Job, Record, Shape};
use sandtable_model::{Quirk, Release};
use sandtable_syntax::hcl::{Attribute, Block, Body, Evaluator, Expr, Label, Mapping, Value};
use sandtable_syntax::{Diagnostic, Severity, Source, Span};
use serde_json::{Map, Value as Json};

use crate::dynamic::{Dynamic, kind_of};
use crate::names::{labels_fit, missing_argument, unsupported_argument, unsupported_block};
use crate::source_map::{Content, Node, SourceMap};
use crate::{MOST_ERRORS, Parsed, fold, help, or_errors, values};

pub(crate) fn job(
    source: &Arc<Source>,
    block: &Block,
    evaluator: Evaluator,
    release: Release,
) -> Result<Parsed, Vec<Diagnostic>> {
    let (errors, late_errors, warnings) = (Vec::new(), Vec::new(), Vec::new());
    let mut decoder = Decoder { source, evaluator, release, errors, late_errors, warnings };
    let (json, mut node) = decoder.record("job", Job::RECORD, &Instance::written(block));
    let Decoder { mut errors, late_errors, mut warnings, evaluator, .. } = decoder;
    errors.extend(late_errors);
    errors.dedup();
    or_errors(errors)?;
    fold::group_lone_tasks(&mut node);
    let job = written::Written::from_json(&json)
        .map_err(|mismatch| vec![source.error(block.header(), mismatch.to_string())])?;
    warnings.extend(evaluator.warnings());
    warnings.dedup();
    Ok(Parsed { job, source_map: SourceMap::new(source, node), warnings })
}

struct Decoder<'a> {
    source: &'a Source,
    evaluator: Evaluator<'a>,
    release: Release,
    errors: Vec<Diagnostic>,
    /// Nomad evaluates free-form blocks last, so their errors come last.
    late_errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

/// A block as it is written, or one of those that a `dynamic` stands for.
struct Instance<'a> {
    kind: &'a str,
    labels: Vec<Label>,
    body: &'a Body,
    header: Span,
    span: Span,
}

impl Instance<'_> {
    fn written(block: &Block) -> Instance<'_> {
        Instance {
            kind: &block.kind,
            labels: block.labels.clone(),
            body: &block.body,
            header: block.header(),
            span: block.span,
        }
    }
}

/// A record while it is being read.
struct Reading {
    record: &'static Record,
    object: Map<String, Json>,
    nodes: Vec<Node>,
}

impl Decoder<'_> {
    fn has_given_up(&self) -> bool {
        self.errors.len() >= MOST_ERRORS || self.evaluator.is_exhausted()
    }

    fn fail(&mut self, span: Span, message: impl Into<String>) {
        if !self.has_given_up() {
            self.errors.push(self.source.error(span, message));
        }
    }

    fn warn(&mut self, span: Span, message: &str, help: &str) {
        if self.warnings.len() < MOST_ERRORS {
            self.warnings.push(self.source.warning(span, message).with_help(help));
        }
    }

    fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    fn evaluate(&mut self, expr: &Expr) -> Option<Value> {
        let result = (!self.has_given_up()).then(|| self.evaluator.evaluate(expr))?;
        self.keep(result)
    }

    fn record(&mut self, name: &'static str, record: &'static Record, block: &Instance) -> (Json, Node) {
        let mut reading = Reading { record, object: Map::new(), nodes: Vec::new() };
        self.check_names(record, block);
        for attribute in &block.body.attributes {
            if let Some(field) = record.fields.iter().find(|field| field.name == attribute.name && field.is_attribute())
            {
                self.attribute(&mut reading, field, attribute);
            }
        }
        for inner in &block.body.blocks {
            match record.fields.iter().find(|field| field.name == kind_of(inner).0 && field.is_block()) {
                Some(field) if inner.kind == "dynamic" => _ = self.dynamic(&mut reading, field, inner),
                Some(field) => self.block(&mut reading, field, &Instance::written(inner)),
                None => {}
            }
        }
        let label = block.labels.first().map(|label| label.text.clone());
        if let Err(message) =
            fold::finish(record, label.as_deref(), &mut reading.object, &mut self.evaluator, block.header)
        {
            self.errors.push(self.source.error(block.header, message));
        }
        let content = Content::Body(block.body.span, reading.nodes.into());
        (Json::Object(reading.object), Node { name, label, header: block.header, span: block.span, content })
    }

    fn check_names(&mut self, record: &'static Record, block: &Instance) {
        let names = |test: fn(&Field) -> bool| {
            record.fields.iter().filter(|field| test(field)).map(|field| field.name).collect()
        };
        let (attributes, blocks): (Vec<_>, Vec<_>) = (names(Field::is_attribute), names(Field::is_block));
        for field in
            record.fields.iter().filter(|field| field.is_required && block.body.attribute(field.name).is_none())
        {
            if !(field.name == "hook" && self.release.has(Quirk::LifecycleWithoutHook)) {
                self.errors.push(missing_argument(self.source, block.header, field.name));
            }
        }
        for attribute in &block.body.attributes {
            if !attributes.contains(&attribute.name.as_str()) && !self.has_given_up() {
                let error = unsupported_argument(self.source, attribute, &attributes, &blocks);
                if blocks.contains(&attribute.name.as_str()) {
                    self.errors.push(error);
                } else {
                    self.errors.push(help::with_homes(error, &attribute.name, record.name, Field::is_attribute));
                }
            }
        }
        for (kind, span) in block.body.blocks.iter().map(kind_of) {
            if !blocks.contains(&kind) && !self.has_given_up() {
                self.errors.push(unsupported_block(self.source, kind, span, &attributes, &blocks, record.name));
            }
        }
    }

    fn check_release(&mut self, field: &Field, span: Span) {
        let Some(row) = field.unknown_with.filter(|row| self.release.has(*row) && !self.has_given_up()) else { return };
        let message = if field.is_block() {
            format!("Unsupported block type; Blocks of type \"{}\" are not expected here.", field.name)
        } else {
            format!("Unsupported argument; An argument named \"{}\" is not expected here.", field.name)
        };
        let arrival = self.release.next_without(row).map(|next| format!("; it arrived in {next}")).unwrap_or_default();
        self.errors.push(
            self.source.error(span, message).with_help(format!("Nomad {} does not have it{arrival}", self.release)),
        );
    }

    fn attribute(&mut self, reading: &mut Reading, field: &'static Field, attribute: &Attribute) {
        self.check_release(field, attribute.name_span);
        if let Some(advice) = fold::ignored(reading.record, field, self.release) {
            self.warn(
                attribute.name_span,
                &format!("Ignored argument; Nomad accepts \"{}\" here and does nothing with it.", field.name),
                advice,
            );
        }
        let is_weight = reading.record.name == "Affinity" && field.name == "weight";
        let takes_null = matches!(reading.record.name, "Constraint" | "Affinity") && matches!(field.shape, Shape::Text);
        let shape = if takes_null { Shape::Optional(&Shape::Text) } else { field.shape };
        let json = if is_weight { self.weight(&attribute.expr) } else { self.value(&attribute.expr, shape) };
        reading.object.insert(field.key.to_owned(), json.unwrap_or_default());
        reading.nodes.push(Node::attribute(field.name, attribute.span, attribute.expr.span));
    }

    fn value(&mut self, expr: &Expr, shape: Shape) -> Option<Json> {
        let value = self.evaluate(expr)?;
        let converted = values::convert(&value, shape).map_err(|detail| {
            let error = self.source.error(expr.span, format!("Unsuitable value type; {detail}"));
            match (shape.required(), value.as_str()) {
                (_, Some(text)) if text.contains("${") => error.with_help(crate::placeholders::UNRESOLVED),
                (Shape::List(_), Some(_)) => error.with_help("put it in brackets"),
                (Shape::Duration, _) => {
                    error.with_help("write a duration as \"30s\", \"5m\" or \"24h\"; there is no unit for days")
                }
                _ => error,
            }
        });
        self.keep(converted)
    }

    /// Nomad cuts an affinity's weight to a whole number and wraps it to 8 bits.
    fn weight(&mut self, expr: &Expr) -> Option<Json> {
        let value = self.evaluate(expr)?;
        let number = value.to_number().map(|number| number.as_f64() as i64);
        if number.is_none() && !value.is_null() {
            self.fail(expr.span, "Unsuitable value type; Unsuitable value: a number is required");
        }
        let wrapped = number? as i8;
        if number != Some(wrapped.into()) {
            self.warn(expr.span, &format!("Weight out of range; Nomad reads this as {wrapped}."), "use -100 to 100");
        }
        Some(wrapped.into())
    }

    fn block(&mut self, reading: &mut Reading, field: &'static Field, block: &Instance) {
        let size = 1
            + block.body.attributes.len()
            + block.body.blocks.len()
            + field.shape.record().map_or(0, |it| it.fields.len() / 4);
        if self.has_given_up()
            || self.evaluator.produce(size as u64, block.header).map_err(|error| self.errors.push(error)).is_err()
        {
            return;
        }
        self.check_release(field, block.header);
        let owner = reading.record.name;
        if let Err(error) =
            labels_fit(self.source, block.kind, &block.labels, block.header, help::label_count(owner, field))
        {
            return self.errors.push(error);
        }
        // Nomad reports no mistake in a group's own vault and secret blocks.
        let is_unchecked = owner == "Group" && matches!(field.name, "vault" | "secret");
        let is_single = (!field.repeats() && !is_unchecked) || field.name == "scaling";
        let is_same =
            |node: &&Node| node.name == field.name && node.label.as_ref() == block.labels.first().map(|it| &it.text);
        if let Some(earlier) = is_single.then(|| reading.nodes.iter().find(is_same)).flatten() {
            let (kind, earlier) = (block.kind, self.source.locate(earlier.header).in_file(self.source.name()));
            return self.fail(
                block.header,
                format!("Duplicate {kind} block; Only one {kind} block is allowed. Another was defined at {earlier}."),
            );
        }
        let errors_before = self.errors.len();
        let (json, node) = match field.shape.record() {
            Some(record) => self.record(field.name, record, block),
            None => self.schemaless(field, block),
        };
        if is_unchecked && !self.has_given_up() {
            let passed_over = self.errors.drain(errors_before..).map(|mut error| {
                error.severity = Severity::Warning;
                error.with_help("Nomad passes over mistakes in a group's vault and secret blocks")
            });
            self.warnings.extend(passed_over.take(MOST_ERRORS.saturating_sub(self.warnings.len())));
        }
        store(&mut reading.object, field, node.label.as_deref(), json);
        reading.nodes.push(node);
    }

    fn schemaless(&mut self, field: &'static Field, block: &Instance) -> (Json, Node) {
        let json = match field.shape.required() {
            Shape::Map(item) => self.entries(block, *item),
            _ if self.late_errors.len() >= MOST_ERRORS => Json::Null,
            _ => values::free_form(self.source, block.body, &mut self.evaluator).unwrap_or_else(|error| {
                self.late_errors.push(error);
                Json::Null
            }),
        };
        // Of a driver's settings, findings point at these.
        let known: &[&str] =
            if field.name == "config" { &["image", "command", "args", "ports", "network_mode"] } else { &[] };
        let nodes = known
            .iter()
            .filter_map(|&name| block.body.attribute(name).map(|it| Node::attribute(name, it.span, it.expr.span)));
        let content = Content::Body(block.body.span, Vec::from_iter(nodes).into());
        (json, Node { name: field.name, label: None, header: block.header, span: block.span, content })
    }

    fn entries(&mut self, block: &Instance, item: Shape) -> Json {
        if let Some(inner) = block.body.blocks.first() {
            self.fail(inner.kind_span, format!("Unexpected \"{}\" block; Blocks are not allowed here.", inner.kind));
        }
        let entry = |attribute: &Attribute| Some((attribute.name.clone(), self.value(&attribute.expr, item)?));
        block.body.attributes.iter().filter_map(entry).collect()
    }

    fn dynamic(&mut self, reading: &mut Reading, field: &'static Field, block: &Block) -> Option<()> {
        let parts = (!self.has_given_up())
            .then(|| Dynamic::of(self.source, block, help::label_count(reading.record.name, field)))?;
        let Dynamic { for_each, iterator, labels, content } = self.keep(parts)?;
        let collection = self.evaluate(for_each)?;
        let Some(pairs) = collection.pairs() else {
            let needed = if collection.is_null() { "" } else { " An iterable collection is required." };
            let detail = format!("Cannot use a {} value in for_each.{needed}", collection.type_name());
            self.fail(for_each.span, format!("Invalid dynamic for_each value; {detail}"));
            return None;
        };
        for (key, value) in pairs {
            let errors_before = self.errors.len();
            let entries = [("key".to_owned(), key), ("value".to_owned(), value)];
            self.evaluator.bind(iterator, Value::mapping(Mapping::Object, entries.into()));
            let label = |expr: &Expr| {
                Some(Label { text: self.value(expr, Shape::Text)?.as_str()?.to_owned(), span: expr.span })
            };
            if let Some(labels) = labels.iter().map(label).collect() {
                let (header, span) = (block.header(), block.span);
                self.block(reading, field, &Instance { kind: field.name, labels, body: &content.body, header, span });
            }
            self.evaluator.unbind();
            if errors_before < self.errors.len() || self.has_given_up() {
                break;
            }
        }
        Some(())
    }
}

fn store(object: &mut Map<String, Json>, field: &Field, label: Option<&str>, json: Json) {
    let slot = object.entry(field.key).or_insert(Json::Null);
    match (field.shape.required(), slot) {
        (Shape::List(_), Json::Array(earlier)) => earlier.push(json),
        (Shape::List(_), slot) => *slot = Json::Array(vec![json]),
        (Shape::Map(_), slot) if field.repeats() => slot[label.unwrap_or_default()] = json,
        (_, slot) => *slot = json,
    }
}
