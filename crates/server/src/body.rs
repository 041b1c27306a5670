//! A request's JSON, read as Nomad reads it: keys in any case, unknown keys passed over, and null as unset.

use sandtable_cluster::Refusal;
use serde::Deserialize;
use serde_json::{Map, Value};

/// An object of a request. An absent one has no fields.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fields<'a>(Option<&'a Map<String, Value>>);

pub(crate) struct Body(Map<String, Value>);

impl Body {
    pub fn parse(bytes: &[u8]) -> Result<Body, Refusal> {
        if bytes.is_empty() {
            return Err(Refusal::bad_request("Request body is empty"));
        }
        match serde_json::from_slice::<Option<_>>(bytes) {
            Ok(object) => Ok(Body(object.unwrap_or_default())),
            Err(error) if error.is_eof() => Err(Refusal::bad_request("unexpected EOF")),
            Err(error) => Err(Refusal::bad_request(format!("json: {error}"))),
        }
    }

    /// For a route whose body may be left out.
    pub fn parse_or_empty(bytes: &[u8]) -> Result<Body, Refusal> {
        Body::parse(if bytes.is_empty() { b"{}" } else { bytes })
    }

    pub fn fields(&self) -> Fields<'_> {
        Fields(Some(&self.0))
    }
}

impl<'a> Fields<'a> {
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

    fn of(key: &str, value: &'a Value) -> Result<Fields<'a>, Refusal> {
        value.as_object().map(|object| Fields(Some(object))).ok_or_else(|| mismatch(key, &"expected an object"))
    }
}

fn mismatch(key: &str, cause: &dyn std::fmt::Display) -> Refusal {
    Refusal::bad_request(format!("json: cannot unmarshal {key}: {cause}"))
}
