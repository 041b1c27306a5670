//! The exports that the npm package wraps. They convert and nothing else: no rule about Nomad lives here.
//!
//! Small arguments come in as JavaScript values. Answers go out as JSON text, which is quicker to parse than objects
//! are to build one call at a time.

mod commands;
mod editor;
mod refusal;
mod run;

use std::cell::RefCell;

use wasm_bindgen::prelude::*;

pub use commands::{command, read_folder};
pub use editor::*;
pub use refusal::{Problem, Refusal};
pub use run::{Overview, Run, Sweep, parse_job, sleep_step};

thread_local! {
    static LAST_PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| {
        LAST_PANIC.set(Some(panic.to_string()));
        console_error_panic_hook::hook(panic);
    }));
}

/// A panic reaches JavaScript as a trap that says only `unreachable`. This is what it had to say.
#[wasm_bindgen]
pub fn last_panic() -> Option<String> {
    LAST_PANIC.take()
}

fn json(value: &impl serde::Serialize) -> Result<String, Refusal> {
    serde_json::to_string(value).map_err(Refusal::argument)
}

fn given<T: serde::de::DeserializeOwned>(value: JsValue, what: &str) -> Result<T, Refusal> {
    serde_wasm_bindgen::from_value(value)
        .map_err(|error| Refusal::argument(format!("{what}: {}", error.to_string().trim_start_matches("Error: "))))
}
