//! Reads from Nomad's API. It can send nothing but `GET`, follows no redirect and uses no proxy.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::time::Duration;

use base64::Engine;
use sandtable_scenario::limits;
use serde_json::Value;
use ureq::config::Config;
use ureq::http::{HeaderValue, Uri};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Error};

use super::Source;

const LONGEST_CONNECTING: Duration = Duration::from_secs(10);
const LONGEST_REQUEST: Duration = Duration::from_secs(120);
const PAGE_SIZE: usize = 500;

pub(super) struct Client {
    agent: Agent,
    source: Source,
    /// The address's host and port.
    host: String,
    /// The address, with `source.server_name` in place of its host if there is one.
    base: String,
}

/// Leads every connection to this address, so that a URL can name the host that the certificate must be for.
#[derive(Debug)]
struct FixedAddress(Uri);

impl Resolver for FixedAddress {
    fn resolve(&self, _: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        DefaultResolver::default().resolve(&self.0, config, timeout)
    }
}

/// A request that failed. `status` is 0 if there was no answer.
pub(super) struct Failure {
    pub status: u16,
    pub message: String,
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure { status: 0, message }
    }
}

struct Answer {
    status: u16,
    next_token: String,
    body: Vec<u8>,
}

impl Client {
    pub fn new(source: Source) -> Result<Client, String> {
        let is_plain =
            |uri: &Uri| uri.authority().is_some_and(|it| !it.as_str().contains('@')) && uri.query().is_none();
        let uri = source.address.parse().ok().filter(|uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.filter(is_plain).ok_or("the address must be one such as https://nomad.example.com:4646")?;
        if HeaderValue::from_str(&source.token).is_err() {
            return Err("NOMAD_TOKEN is not a token".to_owned());
        }
        let (scheme, host) = (uri.scheme_str().unwrap_or_default(), uri.authority().map_or("", |it| it.as_str()));
        let name = if scheme == "https" && !source.server_name.is_empty() { &source.server_name } else { host };
        let (host, base) = (host.to_owned(), format!("{scheme}://{name}{}", uri.path().trim_end_matches('/')));
        let mut config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(LONGEST_CONNECTING))
            .timeout_global(Some(LONGEST_REQUEST));
        match &source.tls {
            Some(tls) => config = config.tls_config(tls.clone()),
            None if scheme == "https" => return Err("TLS is not set up".to_owned()),
            None => {}
        }
        let agent = Agent::with_parts(config.build(), DefaultConnector::new(), FixedAddress(uri));
        Ok(Client { agent, source, host, base })
    }

    pub fn get(&mut self, route: &str, query: &[(&str, &str)]) -> Result<Value, Failure> {
        self.page(route, query).map(|(value, _)| value)
    }

    /// `None` for what has gone since it was listed.
    pub fn get_if_there(&mut self, route: &str, query: &[(&str, &str)]) -> Result<Option<Value>, Failure> {
        match self.get(route, query) {
            Err(Failure { status: 404, .. }) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// A whole list, by pages if the server can keep its place.
    ///
    /// Nomad compares a page's token as text, which is not always the order of the list: not for evaluations and
    /// deployments before 1.10.2, nor for namespaces such as `team` and `team-a`. A page then starts from the top again.
    pub fn list(&mut self, route: &str, query: &[(&str, &str)]) -> Result<Vec<Value>, Failure> {
        let (mut all, mut token, mut seen, size) = (Vec::new(), String::new(), BTreeSet::new(), PAGE_SIZE.to_string());
        loop {
            let (page, next) = self.page(route, &[query, &[("per_page", &size), ("next_token", &token)]].concat())?;
            let page = objects(route, page)?;
            let mut is_new = |item: &Value| seen.insert(["Namespace", "ID", "Name"].map(|key| item[key].to_string()));
            if !page.iter().all(&mut is_new) || page.is_empty() && !next.is_empty() {
                return objects(route, self.get(route, query)?);
            }
            all.extend(page);
            if next.is_empty() {
                return Ok(all);
            }
            token = next;
        }
    }

    fn page(&mut self, route: &str, query: &[(&str, &str)]) -> Result<(Value, String), Failure> {
        let region = [("region", self.source.region.as_str())];
        let given = query.iter().chain(&region).filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        let url = format!("{}/v1/{route}?{query}", self.base);
        let url = url.trim_end_matches('?');
        let answer = match self.ask(url) {
            // The other side may have closed a connection that was kept open.
            Err(Error::Io(_)) => self.ask(url),
            answer => answer,
        };
        let Answer { status, next_token, body } =
            answer.map_err(|error| format!("GET /v1/{route}: {}", self.cause(&error)))?;
        if status != 200 {
            let said: String = String::from_utf8_lossy(&body).chars().take(200).collect();
            return Err(Failure {
                status,
                message: format!("GET /v1/{route} was answered with {status}: {}", said.trim()),
            });
        }
        // This is how releases before 1.10 answer for host volumes.
        if body.is_empty() && route.starts_with("volumes") {
            return Ok((Value::Null, next_token));
        }
        let value = serde_json::from_slice(&body);
        Ok((value.map_err(|error| format!("GET /v1/{route} did not give JSON ({error}); is this Nomad?"))?, next_token))
    }

    fn ask(&self, url: &str) -> Result<Answer, Error> {
        let mut request = self.agent.get(url).header("host", &self.host);
        if !self.source.token.is_empty() {
            request = request.header("x-nomad-token", &self.source.token);
        }
        if !self.source.basic_auth.is_empty() {
            let credentials = base64::prelude::BASE64_STANDARD.encode(&self.source.basic_auth);
            request = request.header("authorization", format!("Basic {credentials}"));
        }
        let (head, body) = request.call()?.into_parts();
        let body = body.into_with_config().limit(limits::STATE_BYTES as u64).read_to_vec()?;
        let next_token = head.headers.get("x-nomad-nexttoken").map(|token| String::from_utf8_lossy(token.as_bytes()));
        Ok(Answer { status: head.status.as_u16(), next_token: next_token.unwrap_or_default().into_owned(), body })
    }

    fn cause(&self, error: &Error) -> String {
        let address = &self.source.address;
        match error {
            Error::Timeout(_) => format!("there was no answer from {address} in time"),
            // This is how a failed handshake comes.
            Error::Io(error) if error.kind() == ErrorKind::InvalidData && self.source.tls.is_some() => {
                format!("cannot connect to {address}: {error}; see NOMAD_CACERT and NOMAD_TLS_SERVER_NAME")
            }
            Error::Io(error) => format!("cannot connect to {address}: {error}"),
            other => format!("cannot read from {address}: {other}"),
        }
    }
}

fn objects(route: &str, list: Value) -> Result<Vec<Value>, Failure> {
    match list {
        Value::Array(items) if items.iter().all(Value::is_object) => Ok(items),
        Value::Null => Ok(Vec::new()),
        _ => Err(format!("GET /v1/{route} did not give a list of objects; is this Nomad?").into()),
    }
}

/// An id as a part of a path.
pub(super) fn escaped(id: &Value) -> String {
    const KEPT: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(id.as_str().unwrap_or_default(), KEPT).to_string()
}
