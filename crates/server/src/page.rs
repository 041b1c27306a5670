//! The playground, as it was built into the binary.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::response::{IntoResponse, Response};

#[derive(rust_embed::Embed)]
#[folder = "../../dist"]
#[allow_missing = true]
struct Files;

const ABSENT: &str = "This binary was built without the playground. Nomad's API is served under /v1/.\n\
    To get the page, run `cargo xtask dist` in a checkout of sandtable, then `cargo install --locked --path crates/cli`.\n";

pub fn is_embedded() -> bool {
    Files::get("index.html").is_some()
}

pub(crate) fn serve(path: &str) -> Response {
    let name = if path == "/" { "index.html" } else { path.strip_prefix('/').unwrap_or(path) };
    match Files::get(name) {
        Some(file) => ([(CONTENT_TYPE, media_type(name))], file.data).into_response(),
        None if path == "/" => ABSENT.into_response(),
        // Where Nomad has its own page.
        None if path == "/ui" || path.starts_with("/ui/") => {
            (StatusCode::TEMPORARY_REDIRECT, [(LOCATION, "/")]).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("wasm") => "application/wasm",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("json" | "map") => "application/json",
        _ => "text/plain; charset=utf-8",
    }
}
