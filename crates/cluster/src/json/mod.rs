//! The API's JSON, read as Nomad reads it: keys in any case, unknown keys passed over, and null as unset.
//!
//! Requests to the server and imported clusters both come through here.

mod specs;

use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::specs::{csi_volume, host_volume, namespace, node_pool, scheduler_config};
use crate::Refusal;

/// An object. An absent one has no fields.
#[derive(Clone, Copy, Default)]
pub struct Fields<'a>(Option<&'a Map<String, Value>>);

impl<'a> Fields<'a> {
    pub fn new(object: &'a Map<String, Value>) -> Fields<'a> {
        Fields(Some(object))
    }

    pub fn is_given(self) -> bool {
        self.0.is_some()
    }

    pub fn raw(self, key: &str) -> Option<&'a Value> {
        self.0?.iter().find(|(found, value)| found.eq_ignore_ascii_case(key) && !value.is_null()).map(|(_, it)| it)
    }

    /// An unset field reads as its type's default.
    pub fn get<T: Deserialize<'a> + Default>(self, key: &str) -> Result<T, Refusal> {
        self.raw(key).map_or_else(|| Ok(T::default()), T::deserialize).map_err(|error| mismatch(key, &error))
    }

    pub fn text(self, key: &str) -> Result<&'a str, Refusal> {
        self.get(key)
    }

    pub fn object(self, key: &str) -> Result<Fields<'a>, Refusal> {
        self.raw(key).map_or(Ok(Fields(None)), |value| Fields::of(key, value))
    }

    pub fn objects(self, key: &str) -> Result<Vec<Fields<'a>>, Refusal> {
        match self.raw(key) {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) => items.iter().map(|item| Fields::of(key, item)).collect(),
            Some(_) => Err(mismatch(key, &"expected a list")),
        }
    }

    /// The entries of a map whose values are objects. One that is null has no fields.
    pub fn entries(self, key: &str) -> Result<Vec<(&'a String, Fields<'a>)>, Refusal> {
        let read = |(name, value): (&'a String, &'a Value)| match value {
            Value::Null => Ok((name, Fields(None))),
            _ => Ok((name, Fields::of(name, value)?)),
        };
        self.object(key)?.0.into_iter().flatten().map(read).collect()
    }

    /// Reads each object of a list.
    pub fn each<T>(self, key: &str, read: impl FnMut(Fields<'a>) -> Result<T, Refusal>) -> Result<Vec<T>, Refusal> {
        self.objects(key)?.into_iter().map(read).collect()
    }

    pub fn of(key: &str, value: &'a Value) -> Result<Fields<'a>, Refusal> {
        value.as_object().map(|object| Fields(Some(object))).ok_or_else(|| mismatch(key, &"expected an object"))
    }
}

fn mismatch(key: &str, cause: &dyn std::fmt::Display) -> Refusal {
    Refusal::bad_request(format!("json: cannot unmarshal {key}: {cause}"))
}
