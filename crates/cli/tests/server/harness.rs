//! A folder to work in, a server on a free port, and the clients that talk to it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

pub const SANDTABLE: &str = env!("CARGO_BIN_EXE_sandtable");
/// Only a test that would otherwise hang meets this.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Desk {
    pub folder: PathBuf,
    pub environment: BTreeMap<String, String>,
}

/// The tests that call this are ignored unless asked for, as `cargo xtask test` does when it has the program.
pub fn real_nomad() -> PathBuf {
    std::env::var_os("SANDTABLE_NOMAD").expect("SANDTABLE_NOMAD names the real Nomad CLI").into()
}

impl Desk {
    /// With the files of `files/`.
    pub fn new(name: &str) -> Desk {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("server-{name}"));
        fs::remove_dir_all(&folder).ok();
        fs::create_dir_all(&folder).expect("a folder");
        let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/server/files")).expect("the files");
        for file in files.flatten() {
            fs::copy(file.path(), folder.join(file.file_name())).expect("a copy");
        }
        Desk { folder, environment: BTreeMap::new() }
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().expect("a folder")).and_then(|()| fs::write(path, text)).expect("a file");
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).expect(name)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.environment.insert(name.to_owned(), value.to_owned());
    }

    /// Nothing of the user's own environment comes along, so no test can reach a real cluster.
    pub fn command(&self, program: impl AsRef<Path>, words: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(words.split_whitespace()).current_dir(&self.folder).stdin(Stdio::null());
        command.env_clear().env("HOME", &self.folder).env("CHECKPOINT_DISABLE", "1").envs(&self.environment);
        command
    }

    /// Checks the exit code, and that the output has `wanted`, with runs of white space as one space.
    #[track_caller]
    pub fn expect(&self, program: impl AsRef<Path>, words: &str, code: i32, wanted: &str) -> String {
        let done = self.command(program, words).output().expect("the program starts");
        let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
        let spaced = output.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(done.status.code() == Some(code) && spaced.contains(wanted), "`{words}`: {}\n{output}", done.status);
        output
    }

    /// Starts a server, and points `NOMAD_ADDR` at it.
    pub fn serve(&mut self, words: &str) -> Server {
        let mut command = self.command(SANDTABLE, &format!("serve {words} --bind 127.0.0.1:0"));
        let mut server =
            Server { process: command.stdout(Stdio::piped()).spawn().expect("a server"), address: String::new() };
        let mut line = String::new();
        BufReader::new(server.process.stdout.take().expect("its output")).read_line(&mut line).expect("a line");
        assert!(line.contains("State is in memory"), "{line}");
        let url = line.split(' ').nth(1).unwrap_or_default();
        self.set("NOMAD_ADDR", url);
        url.rsplit('/').next().unwrap_or_default().clone_into(&mut server.address);
        server
    }
}

pub struct Server {
    pub process: Child,
    pub address: String,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

pub struct Response {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Response {
    pub fn from(mut connection: TcpStream) -> Response {
        let mut text = String::new();
        connection.read_to_string(&mut text).expect("a response");
        let (head, body) = text.split_once("\r\n\r\n").expect("a head");
        Response { status: head[9..12].parse().expect("a status"), head: head.to_owned(), body: body.to_owned() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn index(&self) -> u64 {
        self.header("x-nomad-index").and_then(|index| index.parse().ok()).expect("an index")
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

impl Server {
    /// Sends a request such as `GET /v1/jobs`, and leaves the response unread. HTTP/1.0 has no chunks to undo.
    pub fn send(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut connection = TcpStream::connect(&self.address).expect("a connection");
        connection.set_read_timeout(Some(PATIENCE)).expect("a timeout");
        let request = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        connection.write_all(request.as_bytes()).expect("a request");
        connection
    }

    pub fn get(&self, route: &str) -> Response {
        Response::from(self.send(&format!("GET /v1/{route}"), "", ""))
    }

    #[track_caller]
    pub fn put(&self, route: &str, body: &Value) -> Value {
        Response::from(self.send(&format!("PUT /v1/{route}"), "", &body.to_string())).json()
    }

    /// The id of the last entry of a list.
    #[track_caller]
    pub fn last_id(&self, route: &str) -> String {
        let list = self.get(route).json();
        list.as_array().and_then(|all| all.last()?["ID"].as_str()).expect("an entry").to_owned()
    }

    pub fn settle(&self) {
        self.put("sandtable/clock/settle", &Value::Null);
    }
}
