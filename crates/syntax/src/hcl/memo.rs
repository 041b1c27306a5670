//! The files that were parsed lately. A run reads each several times, and a fix or a keystroke leaves most as they were.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::Body;

/// Of text. Past it, all is forgotten.
const MOST_BYTES: usize = 6 << 20;

static MEMO: LazyLock<Mutex<Memo>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Memo {
    bodies: HashMap<String, Arc<Body>>,
    bytes: usize,
}

pub(super) fn remembered<E>(text: &str, parse: impl FnOnce() -> Result<Body, E>) -> Result<Arc<Body>, E> {
    let lock = || MEMO.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = lock().bodies.get(text) {
        return Ok(known.clone());
    }
    let body = Arc::new(parse()?);
    let mut memo = lock();
    if memo.bytes + text.len() > MOST_BYTES {
        *memo = Memo::default();
    }
    memo.bytes += text.len();
    memo.bodies.insert(text.to_owned(), body.clone());
    Ok(body)
}
