//! The language server. It plays the workspace's scenario, with the editor's unsaved texts laid on top, after each
//! edit. It holds no rule about Nomad, and reads no file itself.

mod findings;
mod keys;
mod player;
mod protocol;
mod server;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};

use lsp_server::Connection;
use sandtable_scenario::{Files, Options};
use sandtable_syntax::Diagnostic;
use serde_json::json;

/// The texts that the editor has open.
pub type Buffers = BTreeMap<PathBuf, String>;
/// Reads a folder's scenario, with these texts in place of those on disk.
pub type Load = fn(&Path, &Buffers) -> Result<(Files, Options), Diagnostic>;

/// Serves on standard input and output until the editor says to exit.
pub fn serve(load: Load) -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    let beginning = connection.initialize(json!({
        "textDocumentSync": { "openClose": true, "change": protocol::WHOLE_TEXT, "save": true },
        "completionProvider": {},
        "hoverProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "documentFormattingProvider": true,
        "inlayHintProvider": true,
    }))?;
    server::Server::new(&connection, &beginning, load).run()?;
    drop(connection);
    Ok(threads.join()?)
}
