//! What someone waits for while the binary keeps running: a write to the server, and a verdict in an editor.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use wait4::Wait4;

use crate::figure;
use crate::measure::Scenario;

const WRITES: u32 = 1_000;

fn sandtable(words: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sandtable"));
    command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

pub fn readers() {
    figure("times the CPU time", cost_of_writes(200) / cost_of_writes(0));
}

/// The server's CPU time while it registers new jobs, one after another.
fn cost_of_writes(readers: u32) -> f64 {
    let mut server = sandtable(&["serve", "--bind", "127.0.0.1:0", "--speed", "0"]).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address = lines.find_map(|line| Some(line.strip_prefix("export NOMAD_ADDR=http://")?.to_owned())).unwrap();
    let send = |line: &str, body: &str| {
        let mut connection = TcpStream::connect(&address).unwrap();
        let request = format!("{line} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        connection.write_all(request.as_bytes()).unwrap();
        connection
    };
    for _ in 0..readers {
        let mut stream = send("GET /v1/event/stream", "");
        thread::spawn(move || io::copy(&mut stream, &mut io::sink()));
    }
    for number in 0..WRITES {
        let resources = json!({ "CPU": 10, "MemoryMB": 10 });
        let task = json!({ "Name": "t", "Driver": "docker", "Config": { "image": "x" }, "Resources": resources });
        let group = json!({ "Name": "g", "Tasks": [task] });
        let job = json!({ "Job": { "ID": format!("j{number}"), "TaskGroups": [group] } });
        let mut reply = String::new();
        send("PUT /v1/jobs", &job.to_string()).read_to_string(&mut reply).unwrap();
        assert!(reply.contains("EvalID"), "{reply}");
    }
    thread::sleep(Duration::from_secs(1));
    server.kill().unwrap();
    let used = server.wait4().unwrap().rusage;
    let seconds = (used.utime + used.stime).as_secs_f64();
    println!("  {readers} readers: {:.2} ms of CPU for each write", seconds * 1e3 / f64::from(WRITES));
    seconds
}

/// From an edit of one job of the fleet to the diagnostics that tell of it.
pub fn keystroke() {
    let folder = Scenario::fleet(50).folder;
    let path = folder.join("jobs/huge-99.nomad.hcl");
    let (uri, text) = (format!("file://{}", path.display()), fs::read_to_string(&path).unwrap());
    let mut server = sandtable(&["lsp"]).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let mut send = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        write!(input, "Content-Length: {}\r\n\r\n{message}", message.to_string().len()).unwrap();
    };
    let root = format!("file://{}", folder.display());
    send(json!({ "id": 1, "method": "initialize", "params": { "rootUri": root, "capabilities": {} } }));
    send(json!({ "method": "initialized", "params": {} }));
    let opened = json!({ "uri": uri, "languageId": "hcl", "version": 0, "text": text });
    send(json!({ "method": "textDocument/didOpen", "params": { "textDocument": opened } }));
    let mut times = Vec::new();
    for version in 1..=11 {
        let (memory, began) = ((500_000 + version).to_string(), Instant::now());
        let changes = json!([{ "text": text.replace("500000", &memory) }]);
        let params = json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": changes });
        send(json!({ "method": "textDocument/didChange", "params": params }));
        let mut message = Vec::new();
        while !String::from_utf8_lossy(&message).contains(&format!("{memory} MB")) {
            message.clear();
            assert!(output.read_until(b'}', &mut message).unwrap() > 0, "the server has ended");
        }
        times.push(began.elapsed());
    }
    server.kill().unwrap();
    server.wait().unwrap();
    times.sort();
    figure("median, in ms", times[times.len() / 2].as_secs_f64() * 1e3);
}
