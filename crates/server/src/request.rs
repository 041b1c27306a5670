//! A request to the API and its reply, apart from how they travel.

use sandtable_cluster::Refusal;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Get,
    /// `PUT` or `POST`, which Nomad takes alike.
    Put,
    Delete,
}

#[derive(Debug)]
pub(crate) struct Request {
    /// `None` for a method that no route takes.
    pub method: Option<Method>,
    /// Decoded, without `/v1/`.
    pub path: String,
    pub query: Vec<(String, String)>,
    /// The ACL token; empty for none.
    pub secret: String,
    pub body: Vec<u8>,
}

impl Request {
    pub fn has(&self, name: &str) -> bool {
        self.query.iter().any(|(key, _)| key == name)
    }

    /// A parameter's first value. An absent one reads as empty.
    pub fn text(&self, name: &str) -> &str {
        self.query.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn switch(&self, name: &str) -> Result<Option<bool>, Refusal> {
        match self.text(name) {
            "" => Ok(None),
            text => sandtable_model::parse_go_bool(text)
                .map(Some)
                .ok_or_else(|| Refusal::bad_request(format!("Failed to parse value of {name:?} ({text}) as a bool"))),
        }
    }

    pub fn flag(&self, name: &str) -> Result<bool, Refusal> {
        Ok(self.switch(name)?.unwrap_or(false))
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let refusal = |_| Refusal::bad_request(format!("Expect a number for `{name}` query string parameter"));
        Some(self.text(name)).filter(|text| !text.is_empty()).map(str::parse).transpose().map_err(refusal)
    }

    /// `*` stands for all.
    pub fn namespace(&self) -> &str {
        Some(self.text("namespace")).filter(|name| !name.is_empty()).unwrap_or("default")
    }
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub status: u16,
    pub is_json: bool,
    pub body: Vec<u8>,
    /// `X-Nomad-Index`.
    pub index: Option<u64>,
    pub next_token: Option<String>,
}

impl Reply {
    pub fn empty() -> Reply {
        Reply { status: 200, is_json: false, body: Vec::new(), index: None, next_token: None }
    }

    pub fn json(value: &impl Serialize) -> Reply {
        match serde_json::to_vec(value) {
            Ok(body) => Reply { is_json: true, body, ..Reply::empty() },
            Err(error) => Refusal::failed(error.to_string()).into(),
        }
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Reply {
        Reply { status: refusal.status, body: refusal.message.into_bytes(), ..Reply::empty() }
    }
}

pub(crate) fn refusal(status: u16, message: impl Into<String>) -> Refusal {
    Refusal { status, ..Refusal::bad_request(message) }
}

pub(crate) fn denied() -> Refusal {
    refusal(403, "Permission denied")
}

/// Errors as Nomad lists them.
pub(crate) fn error_list(errors: &[String]) -> String {
    let noun = if errors.len() == 1 { "error" } else { "errors" };
    format!("{} {noun} occurred:\n\t* {}\n\n", errors.len(), errors.join("\n\t* "))
}
