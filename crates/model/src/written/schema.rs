//! What each field of a written job is, as data. One declaration gives a field its Rust type, its names in a jobspec
//! and in the API, its default and its sentence of help.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::{Dur, Quirk};

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Text,
    Bool,
    Int {
        min: i64,
        max: i64,
    },
    Duration,
    /// Anything at all, such as a driver's config.
    Free,
    Optional(&'static Shape),
    List(&'static Shape),
    Map(&'static Shape),
    Record(&'static Record),
}

impl Shape {
    pub fn required(self) -> Shape {
        if let Shape::Optional(inner) = self { *inner } else { self }
    }

    /// The record that this is, or that it holds any number of.
    pub fn record(self) -> Option<&'static Record> {
        match self {
            Shape::Record(record) => Some(record),
            Shape::Optional(inner) | Shape::List(inner) | Shape::Map(inner) => inner.record(),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Record {
    pub name: &'static str,
    pub fields: &'static [Field],
}

impl Record {
    pub fn label(&self) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.form == Form::Label)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// In a jobspec.
    pub name: &'static str,
    /// In the API. A field that the jobspec's reader folds into others has its jobspec name here too.
    pub key: &'static str,
    pub shape: Shape,
    pub form: Form,
    pub help: &'static str,
    pub is_required: bool,
    /// As it would be written, without quotes.
    pub default: Option<&'static str>,
    /// The default is applied when a jobspec is read, not only by the server.
    pub defaults_early: bool,
    /// Releases with this row do not know the field.
    pub unknown_with: Option<Quirk>,
}

/// How a jobspec spells a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A block for records, maps and free-form values, and an attribute for the rest.
    Usual,
    Attribute,
    BlockOrAttribute,
    Label,
    ApiOnly,
}

impl Field {
    pub(super) const fn new(name: &'static str, key: &'static str, shape: Shape, help: &'static str) -> Field {
        let (default, unknown_with, help) = (None, None, help.trim_ascii());
        Field {
            name,
            key,
            shape,
            form: Form::Usual,
            help,
            is_required: false,
            default,
            defaults_early: false,
            unknown_with,
        }
    }

    pub(super) const fn named(self, name: &'static str) -> Field {
        Field { name, ..self }
    }

    pub(super) const fn form(self, form: Form) -> Field {
        Field { form, ..self }
    }

    pub(super) const fn required(self) -> Field {
        Field { is_required: true, ..self }
    }

    pub(super) const fn or(self, default: &'static str) -> Field {
        Field { default: Some(default), ..self }
    }

    pub(super) const fn early(self, default: &'static str) -> Field {
        Field { defaults_early: true, ..self.or(default) }
    }

    pub(super) const fn unless(self, row: Quirk) -> Field {
        Field { unknown_with: Some(row), ..self }
    }

    pub fn is_block(&self) -> bool {
        let is_nested = self.shape.record().is_some() || matches!(self.shape.required(), Shape::Map(_) | Shape::Free);
        is_nested && matches!(self.form, Form::Usual | Form::BlockOrAttribute)
    }

    pub fn is_attribute(&self) -> bool {
        matches!(self.form, Form::Attribute | Form::BlockOrAttribute) || (self.form == Form::Usual && !self.is_block())
    }

    pub fn repeats(&self) -> bool {
        self.shape.record().is_some() && !matches!(self.shape.required(), Shape::Record(_))
    }
}

/// JSON that does not fit its field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} must be {wanted}", if keys.is_empty() { "a job".to_owned() } else { keys.join(".") })]
pub struct Mismatch {
    /// The keys and indexes that lead to it, outermost first.
    pub keys: Vec<String>,
    pub wanted: &'static str,
}

impl Mismatch {
    pub(super) fn wanted(wanted: &'static str) -> Mismatch {
        Mismatch { keys: Vec::new(), wanted }
    }

    fn within(mut self, key: &str) -> Mismatch {
        self.keys.insert(0, key.to_owned());
        self
    }
}

/// A type that a written job is made of.
pub trait Written: Clone + Default + PartialEq {
    const SHAPE: Shape;

    /// Reads API JSON as Nomad does: keys in any case, unknown keys passed over, and null as unset.
    fn from_json(json: &Json) -> Result<Self, Mismatch>;

    fn to_json(&self) -> Json;

    /// Takes from `outer` whatever this leaves unset.
    fn inherit(&mut self, outer: &Self) {
        if *self == Self::default() {
            self.clone_from(outer);
        }
    }

    /// Gives every unset field inside this its default.
    fn fill_defaults(&mut self) {}

    /// The value that a default's text stands for.
    fn from_default(_text: &str) -> Self {
        Self::default()
    }
}

fn or_unset<T: Written>(json: &Json) -> Result<T, Mismatch> {
    if json.is_null() { Ok(T::default()) } else { T::from_json(json) }
}

pub(super) fn member<T: Written>(object: &serde_json::Map<String, Json>, key: &str) -> Result<T, Mismatch> {
    find_member(object, key)
        .map_or_else(|| Ok(T::default()), |(key, json)| T::from_json(json).map_err(|it| it.within(key)))
}

/// Reads the fields of a record one after another, up to the first that does not fit.
pub(super) struct Members<'a> {
    object: &'a serde_json::Map<String, Json>,
    fields: std::slice::Iter<'static, Field>,
    outcome: Result<(), Mismatch>,
}

impl<'a> Members<'a> {
    pub fn of(record: &'static Record, json: &'a Json) -> Result<Self, Mismatch> {
        let object = json.as_object().ok_or(Mismatch::wanted("an object"))?;
        Ok(Members { object, fields: record.fields.iter(), outcome: Ok(()) })
    }

    #[inline(never)]
    pub fn read<T: Written>(&mut self, field: &mut T) {
        let (Some(Field { key, .. }), Ok(())) = (self.fields.next(), &self.outcome) else { return };
        self.outcome = member(self.object, key).map(|value| *field = value);
    }

    pub fn finish(self) -> Result<(), Mismatch> {
        self.outcome
    }
}

fn find_member<'a>(object: &'a serde_json::Map<String, Json>, key: &str) -> Option<(&'a String, &'a Json)> {
    let older = match key {
        "Expose" => "ExposeConfig",
        "Paths" => "Path",
        _ => key,
    };
    let find = |key: &str| object.iter().find(|(found, json)| found.eq_ignore_ascii_case(key) && !json.is_null());
    find(key).or_else(|| find(older))
}

pub(super) fn fill_field<T: Written>(value: &mut T, field: Option<&Field>) {
    if let Some(default) = field.and_then(|field| field.default) {
        value.inherit(&T::from_default(default));
    }
    value.fill_defaults();
}

pub(super) fn object(record: &Record, values: &mut [Json]) -> Json {
    record.fields.iter().zip(values).map(|(field, value)| (field.key.to_owned(), value.take())).collect()
}

macro_rules! scalar {
    ($type:ty, $shape:expr, $wanted:literal, $read:expr, $write:expr) => {
        impl Written for $type {
            const SHAPE: Shape = $shape;

            fn from_json(json: &Json) -> Result<Self, Mismatch> {
                let read: fn(&Json) -> Option<Self> = $read;
                read(json).ok_or(Mismatch::wanted($wanted))
            }

            fn to_json(&self) -> Json {
                let write: fn(&Self) -> Json = $write;
                write(self)
            }

            fn from_default(text: &str) -> Self {
                text.parse().unwrap_or_default()
            }
        }
    };
    ($($type:ty),*) => {$(
        scalar!(
            $type,
            Shape::Int { min: <$type>::MIN as i64, max: <$type>::MAX as i64 },
            "a whole number in range",
            |json| json.as_i64()?.try_into().ok(),
            |number| (*number).into()
        );
    )*};
}

scalar!(i64, i8, u8, u16, u32);
scalar!(String, Shape::Text, "a string", |json| json.as_str().map(str::to_owned), |text| text.as_str().into());
scalar!(bool, Shape::Bool, "true or false", Json::as_bool, |truth| (*truth).into());
scalar!(Dur, Shape::Duration, "a number of nanoseconds", |json| json.as_i64().map(Dur), |dur| dur.0.into());
scalar!(Json, Shape::Free, "an object", |json| json.is_object().then(|| json.clone()), Json::clone);

impl<T: Written> Written for Option<T> {
    const SHAPE: Shape = Shape::Optional(&T::SHAPE);

    fn from_json(json: &Json) -> Result<Self, Mismatch> {
        T::from_json(json).map(Some)
    }

    fn to_json(&self) -> Json {
        match (self.as_ref().map(T::to_json), T::SHAPE) {
            (Some(Json::Null), Shape::List(_)) => Json::Array(Vec::new()),
            (Some(Json::Null), Shape::Map(_)) => Json::Object(serde_json::Map::new()),
            (json, _) => json.unwrap_or_default(),
        }
    }

    fn inherit(&mut self, outer: &Self) {
        match (self, outer) {
            (Some(inner), Some(outer)) if matches!(T::SHAPE, Shape::Record(_)) => inner.inherit(outer),
            (unset @ None, _) => unset.clone_from(outer),
            _ => {}
        }
    }

    fn fill_defaults(&mut self) {
        self.iter_mut().for_each(T::fill_defaults);
    }

    fn from_default(text: &str) -> Self {
        Some(T::from_default(text))
    }
}

/// An empty list or map is written as null. Inside an `Option` it is written as it is.
impl<T: Written> Written for Vec<T> {
    const SHAPE: Shape = Shape::List(&T::SHAPE);

    fn from_json(json: &Json) -> Result<Self, Mismatch> {
        let mut items = Vec::new();
        for item in json.as_array().ok_or(Mismatch::wanted("a list"))? {
            items.push(or_unset(item).map_err(|mismatch| mismatch.within(&items.len().to_string()))?);
        }
        Ok(items)
    }

    fn to_json(&self) -> Json {
        if self.is_empty() { Json::Null } else { self.iter().map(T::to_json).collect() }
    }

    fn fill_defaults(&mut self) {
        self.iter_mut().for_each(T::fill_defaults);
    }
}

impl<T: Written> Written for BTreeMap<String, T> {
    const SHAPE: Shape = Shape::Map(&T::SHAPE);

    fn from_json(json: &Json) -> Result<Self, Mismatch> {
        let mut entries = BTreeMap::new();
        for (key, item) in json.as_object().ok_or(Mismatch::wanted("an object"))? {
            entries.insert(key.clone(), or_unset(item).map_err(|mismatch| mismatch.within(key))?);
        }
        Ok(entries)
    }

    fn to_json(&self) -> Json {
        if self.is_empty() {
            Json::Null
        } else {
            self.iter().map(|(key, item)| (key.clone(), item.to_json())).collect()
        }
    }

    fn fill_defaults(&mut self) {
        self.values_mut().for_each(T::fill_defaults);
    }
}

/// Declares records. A field is `name: Type = "ApiKey"` and then any of `Field`'s builder calls; its doc comment is its
/// help in the editor. Fields under `folded` exist only in a jobspec, whose reader turns them into the others.
macro_rules! records {
    ($(
        $(#[doc = $about:literal])* $record:ident {
            $($(#[doc = $help:literal])* $field:ident: $type:ty = $key:literal $(.$call:ident($($argument:expr)?))*,)*
        }
        $([folded $($(#[doc = $extra_help:literal])* $extra:literal: $extra_type:ty $(where unless $row:path)?,)*])?
    )*) => {$(
        $(#[doc = $about])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $record {
            $($(#[doc = $help])* pub $field: $type,)*
        }

        impl $record {
            pub const RECORD: &'static Record = &Record {
                name: stringify!($record),
                fields: &[
                    $(Field::new(stringify!($field), $key, <$type>::SHAPE, concat!($($help),*))$(.$call($($argument)?))*,)*
                    $($(Field::new($extra, $extra, <$extra_type>::SHAPE, concat!($($extra_help),*))$(.unless($row))?,)*)?
                ],
            };
        }

        #[allow(unused_variables, unused_mut, reason = "a record may have no fields")]
        impl Written for $record {
            const SHAPE: Shape = Shape::Record($record::RECORD);

            fn from_json(json: &serde_json::Value) -> Result<Self, Mismatch> {
                let (mut members, mut record) = (schema::Members::of($record::RECORD, json)?, $record::default());
                $(members.read(&mut record.$field);)*
                members.finish().map(|()| record)
            }

            fn to_json(&self) -> serde_json::Value {
                schema::object($record::RECORD, &mut [$(self.$field.to_json(),)*])
            }

            fn inherit(&mut self, outer: &Self) {
                $(self.$field.inherit(&outer.$field);)*
            }

            fn fill_defaults(&mut self) {
                let mut fields = $record::RECORD.fields.iter();
                $(schema::fill_field(&mut self.$field, fields.next());)*
            }
        }
    )*};
}

pub(super) use records;
