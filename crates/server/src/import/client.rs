//! Reads from Nomad's API. It can send nothing but `GET`, follows no redirect and uses no proxy.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{AUTHORIZATION, HOST};
use axum::http::{HeaderValue, Request, Uri};
use base64::Engine;
use http_body_util::{BodyExt, Limited};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use sandtable_scenario::limits;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::Source;

const LONGEST_CONNECTING: Duration = Duration::from_secs(10);
const LONGEST_REQUEST: Duration = Duration::from_secs(120);
const PAGE_SIZE: usize = 500;

pub(super) struct Client {
    runtime: Runtime,
    link: Link,
}

struct Link {
    uri: Uri,
    source: Source,
    connection: Option<SendRequest<Body>>,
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
    body: axum::body::Bytes,
}

impl Client {
    pub fn new(source: Source) -> Result<Client, String> {
        let is_plain =
            |uri: &Uri| uri.authority().is_some_and(|it| !it.as_str().contains('@')) && uri.query().is_none();
        let uri = source.address.parse().ok().filter(|uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.filter(is_plain).ok_or("the address must be one such as https://nomad.example.com:4646")?;
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|it| it.to_string())?;
        Ok(Client { runtime, link: Link { uri, source, connection: None } })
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

    /// Every page of a list.
    pub fn list(&mut self, route: &str, query: &[(&str, &str)]) -> Result<Vec<Value>, Failure> {
        let (mut all, mut token, mut seen, size) = (Vec::new(), String::new(), BTreeSet::new(), PAGE_SIZE.to_string());
        while seen.insert(token.clone()) {
            let (page, next) = self.page(route, &[query, &[("per_page", &size), ("next_token", &token)]].concat())?;
            match page {
                Value::Array(items) if items.iter().all(Value::is_object) => all.extend(items),
                Value::Null => {}
                _ => return Err(format!("GET /v1/{route} did not give a list of objects; is this Nomad?").into()),
            }
            if next.is_empty() {
                return Ok(all);
            }
            token = next;
        }
        Err(format!("GET /v1/{route} gives the same page again and again").into())
    }

    fn page(&mut self, route: &str, query: &[(&str, &str)]) -> Result<(Value, String), Failure> {
        let link = &mut self.link;
        let region = [("region", link.source.region.as_str())];
        let given = query.iter().chain(&region).filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        let target = format!("{}/v1/{route}?{query}", link.uri.path().trim_end_matches('/'));
        let answer = self.runtime.block_on(async {
            let answer = timeout(LONGEST_REQUEST, link.ask(target.trim_end_matches('?'))).await;
            answer.unwrap_or_else(|_| Err("there was no answer in time".to_owned()))
        });
        let Answer { status, next_token, body } = answer.map_err(|cause| format!("GET /v1/{route}: {cause}"))?;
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
}

impl Link {
    /// The other side may have closed a connection that was kept open, so a failure on one is tried again.
    async fn ask(&mut self, target: &str) -> Result<Answer, String> {
        if let Some(connection) = self.connection.take()
            && let Ok(answer) = self.ask_on(connection, target).await
        {
            return Ok(answer);
        }
        let connection = timeout(LONGEST_CONNECTING, self.connect()).await.unwrap_or(Err("timed out".into()));
        let connection = connection.map_err(|cause| format!("cannot connect to {}: {cause}", self.source.address))?;
        self.ask_on(connection, target).await.map_err(|cause| cause.to_string())
    }

    async fn ask_on(&mut self, mut connection: SendRequest<Body>, target: &str) -> Result<Answer, axum::BoxError> {
        let mut request = Request::get(target).header(HOST, self.uri.authority().map_or("", |it| it.as_str()));
        if !self.source.token.is_empty() {
            let token = HeaderValue::from_str(&self.source.token).map_err(|_| "NOMAD_TOKEN is not a token")?;
            request = request.header("x-nomad-token", token);
        }
        if !self.source.basic_auth.is_empty() {
            let credentials = base64::prelude::BASE64_STANDARD.encode(&self.source.basic_auth);
            request = request.header(AUTHORIZATION, format!("Basic {credentials}"));
        }
        connection.ready().await?;
        let (head, body) = connection.send_request(request.body(Body::empty())?).await?.into_parts();
        let body = Limited::new(body, limits::STATE_BYTES).collect().await?.to_bytes();
        self.connection = Some(connection);
        let next_token = head.headers.get("x-nomad-nexttoken").map(|token| String::from_utf8_lossy(token.as_bytes()));
        Ok(Answer { status: head.status.as_u16(), next_token: next_token.unwrap_or_default().into_owned(), body })
    }

    async fn connect(&self) -> Result<SendRequest<Body>, axum::BoxError> {
        let (host, is_secure) =
            (self.uri.host().unwrap_or_default().trim_matches(['[', ']']), self.uri.scheme_str() == Some("https"));
        let stream =
            TcpStream::connect((host, self.uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 }))).await?;
        stream.set_nodelay(true)?;
        let Some(config) = self.source.tls.clone().filter(|_| is_secure) else {
            return if is_secure { Err("TLS is not set up".into()) } else { speak_http(stream).await };
        };
        let name = Some(self.source.server_name.as_str()).filter(|name| !name.is_empty()).unwrap_or(host);
        let secured =
            TlsConnector::from(Arc::new(config)).connect(ServerName::try_from(name.to_owned())?, stream).await;
        speak_http(secured.map_err(|error| format!("{error}; see NOMAD_CACERT and NOMAD_TLS_SERVER_NAME"))?).await
    }
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> Result<SendRequest<Body>, axum::BoxError> {
    let (sender, connection) = handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

/// An id as a part of a path.
pub(super) fn escaped(id: &Value) -> String {
    const KEPT: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(id.as_str().unwrap_or_default(), KEPT).to_string()
}
