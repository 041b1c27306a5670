//! HCL values to the JSON of a field, and free-form blocks to theirs.

use sandtable_model::Dur;
use sandtable_model::written::{Shape, Written};
use sandtable_syntax::hcl::{Body, Evaluator, Type, Value};
use sandtable_syntax::{Diagnostic, Source};
use serde_json::{Map, Value as Json, json};

/// The error is the detail that follows `Unsuitable value type; `.
pub(crate) fn convert(value: &Value, shape: Shape) -> Result<Json, String> {
    match (shape.required(), value) {
        (Shape::Duration, Value::String(text)) => {
            text.parse().map(|dur: Dur| dur.0.into()).map_err(|error| format!("Unsuitable duration value: {error}"))
        }
        (Shape::Duration, Value::Number(_)) => convert(value, i64::SHAPE),
        (Shape::Duration, _) => Err(format!("Unsuitable value: expected a string but found {}", value.type_name())),
        _ => {
            let converted = type_of(shape).convert(value).and_then(|value| checked(&value, shape));
            converted.map_err(|reason| format!("Unsuitable value: {reason}"))
        }
    }
}

fn type_of(shape: Shape) -> Type {
    match shape {
        Shape::Text => Type::String,
        Shape::Bool => Type::Bool,
        Shape::Int { .. } => Type::Number,
        Shape::Optional(inner) => type_of(*inner),
        Shape::List(inner) => Type::List(Box::new(type_of(*inner))),
        Shape::Map(inner) => Type::Map(Box::new(type_of(*inner))),
        Shape::Duration | Shape::Free | Shape::Record(_) => Type::Any,
    }
}

fn checked(value: &Value, shape: Shape) -> Result<Json, String> {
    match (shape, value) {
        (Shape::Optional(_), Value::Null) => Ok(Json::Null),
        (_, Value::Null) => Err("null value is not allowed".to_owned()),
        (Shape::Optional(inner), _) => checked(value, *inner),
        (Shape::Int { min, max }, _) => {
            let whole = value.as_i64().filter(|whole| (min..=max).contains(whole));
            whole.map(Json::from).ok_or_else(|| format!("value must be a whole number, between {min} and {max}"))
        }
        (Shape::List(inner), _) => value.as_list().into_iter().flatten().map(|item| checked(item, *inner)).collect(),
        (Shape::Map(inner), _) => {
            value.as_map().into_iter().flatten().map(|(key, item)| Ok((key.clone(), checked(item, *inner)?))).collect()
        }
        _ => Ok(value.to_json()),
    }
}

/// A block with no schema, such as `config`. Blocks in it, and attributes written as objects, become lists of objects.
pub(crate) fn free_form(source: &Source, body: &Body, evaluator: &mut Evaluator) -> Result<Json, Diagnostic> {
    let mut object = Map::new();
    for attribute in &body.attributes {
        let value = evaluator.evaluate(&attribute.expr)?;
        if has_infinity(&value) {
            return Err(
                source.error(attribute.expr.span, "Unsuitable value type; An infinite number cannot be part of a job.")
            );
        }
        if attribute.expr.as_object().is_some() {
            object.insert(attribute.name.clone(), json!([value.to_json()]));
        } else if !value.is_null() {
            object.insert(attribute.name.clone(), value.to_json());
        }
    }
    let mut blocks = Map::new();
    for block in &body.blocks {
        let label_bytes: usize = block.labels.iter().map(|label| label.text.len()).sum();
        evaluator.produce((1 + block.labels.len() + (block.kind.len() + label_bytes) / 64) as u64, block.header())?;
        if block.labels.len() > MOST_LABELS {
            return Err(source.error(
                block.header(),
                sandtable_syntax::limits::Limit("Nesting too deep; The limit on labels of one block is 8."),
            ));
        }
        let mut content = free_form(source, &block.body, evaluator)?;
        for label in block.labels.iter().rev() {
            content = Json::Object(Map::from_iter([(label.text.clone(), Json::Array(vec![content]))]));
        }
        if let Json::Array(siblings) = blocks.entry(&block.kind).or_insert_with(|| json!([])) {
            siblings.push(content);
        }
    }
    object.append(&mut blocks);
    Ok(Json::Object(object))
}

/// Each label is two more levels of the result.
const MOST_LABELS: usize = 8;

fn has_infinity(value: &Value) -> bool {
    value.as_f64().is_some_and(f64::is_infinite)
        || value.as_list().into_iter().flatten().any(has_infinity)
        || value.as_map().is_some_and(|entries| entries.values().any(has_infinity))
}
