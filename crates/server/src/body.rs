//! A request's JSON.

use sandtable_cluster::Refusal;
pub(crate) use sandtable_cluster::json::Fields;
use serde_json::{Map, Value};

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
        Fields::new(&self.0)
    }
}
