//! The editor's messages, and the outcomes of runs, in the order in which they come.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, Sender, select};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};
use url::Url;

use crate::findings::Shown;
use crate::player::{self, Edit, Outcome};
use crate::protocol::Params;
use crate::{Buffers, Load, keys};

type Served = Result<(), Box<dyn Error>>;

pub struct Server<'a> {
    connection: &'a Connection,
    edits: Sender<Edit>,
    outcomes: Receiver<Outcome>,
    /// The workspace's folder or, without one, that of the first file to be opened.
    root: Option<PathBuf>,
    refreshes_hints: bool,
    buffers: Buffers,
    in_hand: PathBuf,
    last_edit: u64,
    outcome: Outcome,
    /// The files that have diagnostics.
    marked: BTreeSet<PathBuf>,
    requests_sent: i32,
}

impl<'a> Server<'a> {
    pub fn new(connection: &'a Connection, beginning: &Value, load: Load) -> Server<'a> {
        let (edits, outcomes) = player::start(load);
        let root = beginning["workspaceFolders"][0]["uri"].as_str().or(beginning["rootUri"].as_str());
        Server {
            connection,
            edits,
            outcomes,
            root: root.and_then(|uri| Url::parse(uri).ok()?.to_file_path().ok()),
            refreshes_hints: beginning["capabilities"]["workspace"]["inlayHint"]["refreshSupport"] == true,
            buffers: Buffers::new(),
            in_hand: PathBuf::new(),
            last_edit: 0,
            outcome: Outcome::default(),
            marked: BTreeSet::new(),
            requests_sent: 0,
        }
    }

    pub fn run(mut self) -> Served {
        loop {
            select! {
                recv(self.outcomes) -> outcome => self.publish(outcome?)?,
                recv(self.connection.receiver) -> message => match message {
                    Err(_) => return Ok(()),
                    Ok(Message::Request(request)) if self.connection.handle_shutdown(&request)? => return Ok(()),
                    Ok(Message::Request(request)) => self.send(self.answer(request))?,
                    Ok(Message::Notification(notification)) => self.hear(notification),
                    Ok(Message::Response(_)) => {}
                },
            }
        }
    }

    fn send(&self, message: impl Into<Message>) -> Served {
        Ok(self.connection.sender.send(message.into())?)
    }

    fn shown(&self) -> Shown<'_> {
        Shown { outcome: &self.outcome, root: self.root.as_deref().unwrap_or(Path::new("")), in_hand: &self.in_hand }
    }

    fn hear(&mut self, Notification { method, params }: Notification) {
        if let Ok(mut params) = serde_json::from_value::<Params>(params)
            && let Some(path) = params.text_document.path()
        {
            if method == "textDocument/didClose" {
                self.buffers.remove(&path);
            } else if let Some(text) = params.content_changes.pop().map(|it| it.text).or(params.text_document.text) {
                self.root = self.root.take().or(path.parent().map(Path::to_owned));
                self.buffers.insert(path.clone(), text);
                self.in_hand = path;
            }
        } else if method != "workspace/didChangeWatchedFiles" {
            return;
        }
        let Some(root) = self.root.clone() else { return };
        self.last_edit += 1;
        // If the player has gone, the loop learns of it.
        let _ = self.edits.send(Edit { number: self.last_edit, root, buffers: self.buffers.clone() });
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let document = serde_json::from_value::<Params>(params).ok().and_then(|params| {
            let (path, text) = self.buffers.get_key_value(&params.text_document.path()?)?;
            Some((path, text, params))
        });
        let Some((path, text, params)) = document else { return Response::new_ok(id, Value::Null) };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let answer = match method.as_str() {
            "textDocument/completion" => keys::completions(&name, text, params.position),
            "textDocument/hover" => keys::hover(&name, text, params.position),
            "textDocument/formatting" => keys::formatting(&name, text),
            "textDocument/inlayHint" => self.shown().hints(path),
            // A fix is a whole text, so one from before the last edit would undo that edit.
            "textDocument/codeAction" if self.outcome.edit != self.last_edit => json!([]),
            "textDocument/codeAction" => self.shown().quick_fixes(path, params.range),
            _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("{method} is not served")),
        };
        Response::new_ok(id, answer)
    }

    fn publish(&mut self, outcome: Outcome) -> Served {
        if outcome.edit != self.last_edit {
            return Ok(());
        }
        self.outcome = outcome;
        let mut by_file = self.shown().diagnostics();
        for path in std::mem::replace(&mut self.marked, by_file.keys().cloned().collect()) {
            by_file.entry(path).or_default();
        }
        for (path, diagnostics) in by_file {
            let Ok(uri) = Url::from_file_path(path) else { continue };
            let params = json!({ "uri": uri, "diagnostics": diagnostics });
            self.send(Notification::new("textDocument/publishDiagnostics".to_owned(), params))?;
        }
        if self.refreshes_hints {
            self.requests_sent += 1;
            self.send(Request::new(self.requests_sent.into(), "workspace/inlayHint/refresh".to_owned(), Value::Null))?;
        }
        Ok(())
    }
}
