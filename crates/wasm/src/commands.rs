//! The command line under Node, whose files and terminal are an object that `pkg/src/host.ts` makes.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sandtable_commands::host::{self, Host, Kind, Stream};
use sandtable_commands::load::{self, ScenarioArgs};
use sandtable_commands::output::fail;
use wasm_bindgen::prelude::*;

use crate::{Refusal, json};

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type NodeHost;
    /// A file's size, `"folder"` or `"other"`.
    #[wasm_bindgen(method, catch)]
    fn kind(this: &NodeHost, path: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch, js_name = isLink)]
    fn is_link(this: &NodeHost, path: &str) -> Result<bool, JsValue>;
    #[wasm_bindgen(method, catch, js_name = realPath)]
    fn real_path(this: &NodeHost, path: &str) -> Result<String, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn list(this: &NodeHost, folder: &str) -> Result<Vec<String>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn read(this: &NodeHost, path: Option<&str>, most_bytes: usize) -> Result<Vec<u8>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn write(this: &NodeHost, path: &str, bytes: &[u8]) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = makeLink)]
    fn make_link(this: &NodeHost, target: &str, path: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = makeFolder)]
    fn make_folder(this: &NodeHost, path: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = makeTemporaryFolder)]
    fn make_temporary_folder(this: &NodeHost) -> Result<String, JsValue>;
    #[wasm_bindgen(method, catch, js_name = removeFolder)]
    fn remove_folder(this: &NodeHost, path: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(method, js_name = workingFolder)]
    fn working_folder(this: &NodeHost) -> String;
    #[wasm_bindgen(method, js_name = homeFolder)]
    fn home_folder(this: &NodeHost) -> String;
    #[wasm_bindgen(method)]
    fn environment(this: &NodeHost) -> JsValue;
    #[wasm_bindgen(method, catch)]
    fn git(this: &NodeHost, words: Vec<String>, input: &[u8]) -> Result<Option<Vec<u8>>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn print(this: &NodeHost, descriptor: u8, bytes: &[u8]) -> Result<(), JsValue>;
    #[wasm_bindgen(method, js_name = isStderrATerminal)]
    fn is_stderr_a_terminal(this: &NodeHost) -> bool;

    /// Node's `SystemError`.
    type SystemError;
    #[wasm_bindgen(method, getter)]
    fn code(this: &SystemError) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn message(this: &SystemError) -> String;
}

thread_local! {
    static NODE: RefCell<Option<NodeHost>> = const { RefCell::new(None) };
}

/// Runs the words after `sandtable`, and returns the exit code.
#[wasm_bindgen]
pub fn command(node: NodeHost, words: Vec<String>) -> u8 {
    install(node);
    let needs_binary = |_| {
        fail(&format!(
            "`sandtable {}` needs the native binary; the npm package has run, diff, whatif, job, config, fmt and explain",
            words[0]
        ))
    };
    sandtable_commands::main(words.iter().map(Into::into).collect(), needs_binary).0
}

/// The scenario that `sandtable run` would read there.
#[wasm_bindgen]
pub fn read_folder(node: NodeHost, folder: &str, exclude: Vec<String>) -> Result<String, Refusal> {
    install(node);
    let loaded = load::scenario(&[folder.into()], &ScenarioArgs { exclude, ..ScenarioArgs::default() })?;
    json(&(loaded.files, loaded.options.found, loaded.options.passed_over))
}

fn install(node: NodeHost) {
    NODE.set(Some(node));
    host::install(&Node);
}

fn node() -> NodeHost {
    NODE.with_borrow(Clone::clone).expect("it was installed with the host")
}

fn io_error(failure: JsValue) -> io::Error {
    let error: SystemError = failure.unchecked_into();
    let kind = match error.code().as_deref() {
        Some("ENOENT") => ErrorKind::NotFound,
        Some("EACCES" | "EPERM") => ErrorKind::PermissionDenied,
        Some("EISDIR") => ErrorKind::IsADirectory,
        Some("ENOTDIR") => ErrorKind::NotADirectory,
        Some("EPIPE") => ErrorKind::BrokenPipe,
        _ => ErrorKind::Other,
    };
    io::Error::new(kind, error.message())
}

/// Every path here was made of JavaScript's strings.
fn text(path: &Path) -> &str {
    path.to_str().unwrap_or_default()
}

struct Node;

impl Host for Node {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        let kind = node().kind(text(path)).map_err(io_error)?;
        Ok(match kind.as_f64() {
            Some(bytes) => Kind::File { bytes: bytes as u64 },
            None if kind == "folder" => Kind::Folder,
            None => Kind::Other,
        })
    }

    fn is_link(&self, path: &Path) -> bool {
        node().is_link(text(path)).unwrap_or(false)
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        node().real_path(text(path)).map(PathBuf::from).map_err(io_error)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(node().list(text(folder)).map_err(io_error)?.into_iter().map(PathBuf::from).collect())
    }

    fn read(&self, path: Option<&Path>, most_bytes: usize) -> io::Result<Vec<u8>> {
        node().read(path.map(text), most_bytes).map_err(io_error)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        node().write(text(path), bytes).map_err(io_error)
    }

    fn make_link(&self, target: &str, path: &Path) -> io::Result<()> {
        node().make_link(target, text(path)).map_err(io_error)
    }

    fn make_folder(&self, path: &Path) -> io::Result<()> {
        node().make_folder(text(path)).map_err(io_error)
    }

    fn make_temporary_folder(&self) -> io::Result<PathBuf> {
        node().make_temporary_folder().map(PathBuf::from).map_err(io_error)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        node().remove_folder(text(path)).map_err(io_error)
    }

    fn working_folder(&self) -> PathBuf {
        node().working_folder().into()
    }

    fn home_folder(&self) -> PathBuf {
        node().home_folder().into()
    }

    fn environment(&self) -> Vec<(String, String)> {
        serde_wasm_bindgen::from_value(node().environment()).unwrap_or_default()
    }

    fn git(&self, words: &[&str], input: &[u8]) -> io::Result<Option<Vec<u8>>> {
        node().git(words.iter().map(ToString::to_string).collect(), input).map_err(io_error)
    }

    fn print(&self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        node().print(if stream == Stream::Stdout { 1 } else { 2 }, bytes).map_err(io_error)
    }

    fn is_stderr_a_terminal(&self) -> bool {
        node().is_stderr_a_terminal()
    }
}
