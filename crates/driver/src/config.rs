//! A task's `config` against its driver's schema, as the client reads it: by the rules of HCL's JSON syntax.

use sandtable_model::Release;
use sandtable_model::failure::{Cause, Key, Mistake, Part};
use sandtable_model::job::{Opaque, holds_digest};
use sandtable_syntax::did_you_mean;
use sandtable_syntax::hcl::Value;
use serde_json::Map;

use crate::interpolate::{Scope, hint};
use crate::is_unsure;
use crate::schema::{Field, Shape};

type Body = Map<String, Opaque>;

pub(crate) struct Decoder<'a> {
    pub scope: Scope<'a>,
    pub mistakes: Vec<Mistake>,
    release: Release,
    /// The way to what is being read.
    path: Vec<Key>,
}

impl<'a> Decoder<'a> {
    pub fn new(scope: Scope<'a>, release: Release) -> Decoder<'a> {
        Decoder { scope, mistakes: Vec::new(), release, path: Vec::new() }
    }

    /// The config with each value in its key's type. A map and a single block become one object each. What is wrong
    /// stays as it is written.
    pub fn config(&mut self, config: &Opaque, fields: &'static [Field]) -> Opaque {
        match config.as_object().filter(|body| !body.is_empty()) {
            Some(body) => self.body(body, fields),
            None => {
                let message = "Root value must be object: The root value in a JSON-based configuration must be either \
                               a JSON object or a JSON array of objects.";
                let wanted = fields.iter().find(|field| field.is_required).unwrap_or(&fields[0]);
                self.refuse(message.to_owned(), Cause::MissingKey(wanted.name));
                Opaque::Null
            }
        }
    }

    fn refuse(&mut self, message: String, cause: Cause) {
        self.mistakes.push(Mistake { message, part: Part::Config(self.path.clone()), cause });
    }

    fn at<T>(&mut self, key: Key, read: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(key);
        let result = read(self);
        self.path.pop();
        result
    }

    fn body(&mut self, body: &Body, fields: &'static [Field]) -> Opaque {
        let release = self.release;
        let known = || fields.iter().filter(move |field| field.exists_in(release));
        for field in known().filter(|field| field.is_required && !body.contains_key(field.name)) {
            let detail = format!("The argument {:?} is required, but no definition was found.", field.name);
            self.refuse(format!("Missing required argument: {detail}"), Cause::MissingKey(field.name));
        }
        let mut decoded = Body::new();
        for (name, value) in body {
            let value = self.at(Key::Name(name.clone()), |this| match known().find(|field| field.name == name) {
                // It was imported, and so runs as it is.
                _ if value.as_str().is_some_and(holds_digest) => value.clone(),
                Some(field) => this.field(field, value),
                None => {
                    let unused = || known().map(|field| field.name).filter(|name| !body.contains_key(*name));
                    let later = fields.iter().find(|field| field.name == name).and_then(|field| field.since);
                    let cause =
                        later.map_or_else(|| Cause::UnknownKey { near: did_you_mean(name, unused()) }, Cause::NewerKey);
                    let hint = hint(name, unused());
                    this.refuse(format!("Invalid label: No argument or block type is named {name:?}.{hint}"), cause);
                    value.clone()
                }
            });
            decoded.insert(name.clone(), value);
        }
        decoded.into()
    }

    fn field(&mut self, field: &Field, value: &Opaque) -> Opaque {
        match field.shape {
            Shape::Blocks(fields) => self.blocks(field.name, value, |this, body| this.body(body, fields)).into(),
            Shape::Block(fields) => self.block(field.name, value, |this, body| this.body(body, fields)),
            Shape::OpenBlock => self.block(field.name, value, |this, body| {
                let read = |(name, value): (&String, &Opaque)| {
                    (name.clone(), this.at(Key::Name(name.clone()), |this| this.attribute(name, Shape::Text, value)))
                };
                body.iter().map(read).collect()
            }),
            shape => self.attribute(field.name, shape, value),
        }
    }

    fn block(&mut self, name: &str, value: &Opaque, read: impl Fn(&mut Self, &Body) -> Opaque) -> Opaque {
        let blocks = self.blocks(name, value, read);
        if blocks.len() > 1 {
            let message = format!("Duplicate {name} block: Only one block of type {name:?} is allowed.");
            self.at(Key::Item(1), |this| this.refuse(message, Cause::BadValue { meant: None }));
        }
        blocks.into_iter().next().unwrap_or_default()
    }

    fn blocks(&mut self, name: &str, value: &Opaque, read: impl Fn(&mut Self, &Body) -> Opaque) -> Vec<Opaque> {
        let items = match value {
            Opaque::Null => &[],
            Opaque::Array(items) => &items[..],
            Opaque::Object(_) => std::slice::from_ref(value),
            _ => {
                let message = format!(
                    "Incorrect JSON value type: Either a JSON object or a JSON array is required, representing the \
                     contents of one or more {name:?} blocks."
                );
                self.refuse(message, Cause::BadValue { meant: None });
                &[]
            }
        };
        let one = |(position, item): (usize, &Opaque)| {
            self.at(Key::Item(position), |this| match merged(item) {
                Some(body) => read(this, &body),
                None => {
                    let message = "Incorrect JSON value type: Either a JSON object or JSON array of objects is \
                                   required here, to define arguments and child blocks.";
                    this.refuse(message.to_owned(), Cause::BadValue { meant: None });
                    item.clone()
                }
            })
        };
        items.iter().enumerate().map(one).collect()
    }

    fn attribute(&mut self, name: &str, shape: Shape, written: &Opaque) -> Opaque {
        let before = self.mistakes.len();
        let value = self.interpolated(written);
        if self.mistakes.len() > before {
            return value;
        }
        convert(shape, &value).unwrap_or_else(|reason| {
            let is_one_item = matches!(shape, Shape::List) && (value.is_string() || value.is_number());
            self.refuse(
                format!(
                    "Incorrect attribute value type: Inappropriate value for attribute {name:?}: {}.",
                    reason.text()
                ),
                if is_one_item { Cause::ListWanted } else { Cause::BadValue { meant: None } },
            );
            value
        })
    }

    /// For a driver that is not known, this is all that is done.
    pub fn interpolated(&mut self, value: &Opaque) -> Opaque {
        match value {
            Opaque::String(text) => self.text(text),
            Opaque::Array(items) => {
                let one = |(position, item)| self.at(Key::Item(position), |this| this.interpolated(item));
                items.iter().enumerate().map(one).collect()
            }
            Opaque::Object(entries) => {
                let one = |(name, item): (&String, &Opaque)| {
                    self.at(Key::Name(name.clone()), |this| {
                        (this.text(name).as_str().unwrap_or(name).to_owned(), this.interpolated(item))
                    })
                };
                entries.iter().map(one).collect()
            }
            _ => value.clone(),
        }
    }

    fn text(&mut self, text: &str) -> Opaque {
        self.scope.evaluate(text).map(|value| value.to_json()).unwrap_or_else(|problems| {
            for (message, cause) in problems {
                self.refuse(message, cause);
            }
            text.into()
        })
    }
}

/// An object, or a list of them as one.
fn merged(value: &Opaque) -> Option<Body> {
    match value {
        Opaque::Null => Some(Body::new()),
        Opaque::Object(body) => Some(body.clone()),
        Opaque::Array(items) => {
            let bodies: Option<Vec<&Body>> = items.iter().map(Opaque::as_object).collect();
            Some(bodies?.into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())).collect())
        }
        _ => None,
    }
}

enum Unsuitable {
    /// No value of its type would do. Nomad says where it stands.
    Type(String),
    Text(&'static str),
}

impl Unsuitable {
    fn of(wanted: &str, value: &Opaque) -> Unsuitable {
        let found = match value {
            Opaque::Array(_) => "tuple",
            Opaque::Object(_) => "object",
            Opaque::Bool(_) => "bool",
            Opaque::Number(_) => "number",
            Opaque::String(_) | Opaque::Null => "string",
        };
        Unsuitable::Type(format!("{wanted} required, but have {found}"))
    }

    fn within(self, element: impl std::fmt::Debug) -> Unsuitable {
        match self {
            Unsuitable::Type(text) => Unsuitable::Type(format!("element {element:?}: {text}")),
            other => other,
        }
    }

    fn text(&self) -> &str {
        match self {
            Unsuitable::Type(text) => text,
            Unsuitable::Text(text) => text,
        }
    }
}

fn convert(shape: Shape, value: &Opaque) -> Result<Opaque, Unsuitable> {
    match (shape, value) {
        (Shape::Text, Opaque::Number(_) | Opaque::Bool(_)) => Ok(value.to_string().into()),
        (_, Opaque::Null)
        | (Shape::Text, Opaque::String(_))
        | (Shape::Bool, Opaque::Bool(_))
        | (Shape::Number, Opaque::Number(_)) => Ok(value.clone()),
        (Shape::Bool | Shape::Number, Opaque::String(text)) if is_unsure(text) => Ok(value.clone()),
        (Shape::Bool, Opaque::String(text)) => {
            Value::from(&**text).to_bool().map(Opaque::from).ok_or(Unsuitable::Text("a bool is required"))
        }
        (Shape::Number, Opaque::String(text)) => {
            let number = Value::from(&**text).to_number().ok_or(Unsuitable::Text("a number is required"))?;
            Ok(Value::from(number).to_json())
        }
        (Shape::List, Opaque::Array(items)) => {
            let one = |(position, item)| convert(Shape::Text, item).map_err(|reason| reason.within(position));
            items.iter().enumerate().map(one).collect()
        }
        (Shape::Map, _) => convert_maps(Shape::Text, "string", value),
        (Shape::NumberMap, _) => convert_maps(Shape::Number, "number", value),
        (Shape::Text, _) => Err(Unsuitable::of("string", value)),
        (Shape::Bool, _) => Err(Unsuitable::of("bool", value)),
        (Shape::Number, _) => Err(Unsuitable::of("number", value)),
        (Shape::List, _) => Err(Unsuitable::of("list of string", value)),
        (Shape::Any | Shape::Block(_) | Shape::Blocks(_) | Shape::OpenBlock, _) => Ok(value.clone()),
    }
}

fn convert_maps(shape: Shape, type_name: &str, value: &Opaque) -> Result<Opaque, Unsuitable> {
    let maps = value.as_array().ok_or_else(|| Unsuitable::of(&format!("list of map of {type_name}"), value))?;
    let mut all = Body::new();
    for (position, map) in maps.iter().enumerate().filter(|(_, map)| !map.is_null()) {
        let entries =
            map.as_object().ok_or_else(|| Unsuitable::of(&format!("map of {type_name}"), map).within(position))?;
        for (name, item) in entries {
            all.insert(name.clone(), convert(shape, item).map_err(|reason| reason.within(name).within(position))?);
        }
    }
    Ok(all.into())
}
