//! From HTTP to a [`Request`] and back: who may call, how much they may send, and waiting.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CONNECTION, CONTENT_TYPE, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use sandtable_cluster::Refusal;
use sandtable_model::Dur;
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use crate::request::{Method, Reply, Request, refusal};
use crate::stream::Subscription;
use crate::world::World;
use crate::{page, routes};

const MOST_BODY_BYTES: usize = 8 << 20;
/// A client that is still sending would miss its refusal, so up to this much is read and thrown away first.
const MOST_DISCARDED_BYTES: usize = 256 << 20;
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const HEARTBEAT: Duration = Duration::from_secs(10);
const SECOND: Duration = Duration::from_secs(1);

pub(crate) struct Shared {
    world: Mutex<World>,
    /// The latest index, and how the clock runs.
    changes: watch::Sender<(u64, bool, f64)>,
    is_loopback: bool,
}

impl Shared {
    pub fn new(world: World, is_loopback: bool) -> Shared {
        Shared { world: Mutex::new(world), changes: watch::Sender::default(), is_loopback }
    }

    pub fn changes(&self) -> watch::Receiver<(u64, bool, f64)> {
        self.changes.subscribe()
    }

    /// Acts on the world as it is at this moment, then wakes all who wait if it has changed.
    pub fn with<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.world.lock().unwrap_or_else(PoisonError::into_inner);
        world.catch_up();
        let result = act(&mut world);
        let now = (world.cluster().state().index(), world.clock.is_paused(), world.clock.speed());
        self.changes.send_if_modified(|known| std::mem::replace(known, now) != now);
        result
    }
}

pub(crate) async fn handle(State(shared): State<Arc<Shared>>, request: axum::extract::Request) -> Response {
    let (head, body) = request.into_parts();
    let mut response = respond(shared, &head, body).await.unwrap_or_else(|refusal| render(refusal.into(), false));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

async fn respond(shared: Arc<Shared>, head: &Parts, body: Body) -> Result<Response, Refusal> {
    let body = read(body).await?;
    check_origin(head, shared.is_loopback)?;
    let method = match head.method.as_str() {
        "GET" | "HEAD" => Some(Method::Get),
        "PUT" | "POST" => Some(Method::Put),
        "DELETE" => Some(Method::Delete),
        _ => None,
    };
    let path = percent_encoding::percent_decode_str(head.uri.path()).decode_utf8();
    let path = path.map_err(|_| Refusal::bad_request("the path is not UTF-8"))?;
    let Some(path) = path.strip_prefix("/v1/") else {
        return if method == Some(Method::Get) { Ok(page::serve(&path)) } else { Err(refusal(405, "Invalid method")) };
    };
    let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let request = Request { method, path: path.to_owned(), query, secret: secret(head), body };
    if (method, path) == (Some(Method::Get), "event/stream") {
        let subscription = shared.with(|world| Subscription::new(world, &request))?;
        return Ok(stream(shared, subscription));
    }
    let mut reply = answer(&shared, &request).await?;
    if reply.is_json && request.has("pretty") && !matches!(request.switch("pretty"), Ok(Some(false))) {
        let value: serde_json::Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        reply.body = format!("{value:#}\n").into_bytes();
    }
    Ok(render(reply, method == Some(Method::Get)))
}

/// Keeps out other sites' pages, which reach a loopback address through the user's browser.
fn check_origin(head: &Parts, is_loopback: bool) -> Result<(), Refusal> {
    let text = |name| head.headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or("?"));
    let is_local = |host: &str| {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host().trim_matches(['[', ']']);
        !host.contains('@')
            && (name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()))
    };
    if is_loopback && !text(HOST).is_none_or(is_local) {
        return Err(refusal(403, "foreign Host header: this server answers to localhost and loopback addresses only"));
    }
    match text(ORIGIN).map(|origin| origin.split_once("://").map(|(_, host)| host)) {
        Some(host) if host.is_none() || host != text(HOST) => {
            Err(refusal(403, "foreign Origin header: this server answers its own page only"))
        }
        _ => Ok(()),
    }
}

fn secret(head: &Parts) -> String {
    let text = |name: &str| head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let authorization = || {
        let header = text(AUTHORIZATION.as_str())?;
        let (scheme, secret) = header.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim().to_owned())
    };
    text("x-nomad-token")
        .filter(|secret| !secret.is_empty())
        .map(String::from)
        .or_else(authorization)
        .unwrap_or_default()
}

async fn read(mut body: Body) -> Result<Vec<u8>, Refusal> {
    let (mut bytes, mut total) = (Vec::new(), 0);
    let mut is_too_large = body.size_hint().lower() > MOST_BODY_BYTES as u64;
    while total <= MOST_DISCARDED_BYTES {
        let data = match timeout(if is_too_large { SECOND } else { LONGEST_SILENCE }, body.frame()).await {
            Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
            Ok(None) => break,
            _ if is_too_large => break,
            Ok(Some(Err(_))) => return Err(Refusal::bad_request("the request's body is broken")),
            Err(_) => return Err(refusal(408, "the request's body did not arrive")),
        };
        total += data.len();
        is_too_large |= total > MOST_BODY_BYTES;
        if !is_too_large {
            bytes.extend_from_slice(&data);
        }
    }
    if is_too_large { Err(refusal(413, "the request is too large: the limit on a body is 8 MiB")) } else { Ok(bytes) }
}

/// A blocking query is asked again after each change, until its answer is newer or its time is up.
async fn answer(shared: &Shared, request: &Request) -> Result<Reply, Refusal> {
    let seen = request.number::<u64>("index").map_err(|_| Refusal::bad_request("Invalid index"))?;
    let mut seen = seen.filter(|&index| index > 0 && request.method == Some(Method::Get));
    let wait = Some(request.text("wait")).filter(|text| !text.is_empty()).map(str::parse::<Dur>).transpose();
    let wait = wait.map_err(|_| Refusal::bad_request("Invalid wait time"))?.filter(|wait| wait.is_positive());
    let deadline = Instant::now() + wait.map_or(LONGEST_WAIT, |it| Duration::from_nanos(it.0 as u64).min(LONGEST_WAIT));
    let mut changes = shared.changes();
    loop {
        if let Some(reply) = shared.with(|world| routes::answer(world, request, seen)) {
            return Ok(reply);
        }
        if timeout_at(deadline, changes.changed()).await.is_err() || Instant::now() >= deadline {
            seen = None;
        }
    }
}

/// Lines are made only when the connection has room for them.
fn stream(shared: Arc<Shared>, subscription: Subscription) -> Response {
    let reader = (shared.changes(), shared, subscription, Instant::now());
    let lines = futures_util::stream::unfold(Some(reader), |reader| async {
        let (mut changes, shared, mut subscription, heartbeat) = reader?;
        let lines = loop {
            if Instant::now() >= heartbeat {
                break "{}\n".to_owned();
            }
            match shared.with(|world| subscription.read(world)) {
                Ok(lines) if lines.is_empty() => drop(timeout(SECOND, changes.changed()).await),
                Ok(lines) => break lines,
                Err(cause) => return Some((Ok(format!("{}\n", serde_json::json!({ "Error": cause }))), None)),
            }
        };
        Some((Ok::<_, Infallible>(lines), Some((changes, shared, subscription, Instant::now() + HEARTBEAT))))
    });
    ([(CONTENT_TYPE, "application/json"), (CONNECTION, "close")], Body::from_stream(lines)).into_response()
}

fn render(reply: Reply, is_read: bool) -> Response {
    let mut response = Response::new(Body::from(reply.body));
    *response.status_mut() = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = response.headers_mut();
    let media_type = if reply.is_json { "application/json" } else { "text/plain; charset=utf-8" };
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    if let Some(index) = reply.index {
        headers.insert("x-nomad-index", index.into());
    }
    if reply.index.is_some() && is_read {
        headers.insert("x-nomad-lastcontact", 0.into());
        headers.insert("x-nomad-knownleader", HeaderValue::from_static("true"));
    }
    if let Some(token) = reply.next_token.and_then(|token| HeaderValue::from_bytes(token.as_bytes()).ok()) {
        headers.insert("x-nomad-nexttoken", token);
    }
    response
}
