//! The socket, and the task that keeps time.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::{Listener, ListenerExt};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use sandtable_scenario::Run;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::http::{self, Shared};
use crate::world::World;

const LONGEST_HANDSHAKE: Duration = Duration::from_secs(10);
/// A connection that sends no whole head of a request for this long is closed.
const LONGEST_HEAD: Duration = Duration::from_secs(30);
const MALFORMED_TARGET: &[u8] = b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n\
    malformed path or query: spaces, quotes and angle brackets must be percent-encoded, as by `curl -G --data-urlencode`\n";
/// Timers that are nearly due together are fired together.
const SHORTEST_SLEEP: Duration = Duration::from_millis(2);

pub struct Settings {
    /// `HOST:PORT`. Port 0 takes any that is free.
    pub bind: String,
    /// Virtual seconds to each of the wall's. 0 starts paused.
    pub speed: f64,
    pub tls: Option<rustls::ServerConfig>,
}

/// A server that listens, and answers once it is run.
pub struct Server {
    runtime: Runtime,
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
    shared: Arc<Shared>,
}

impl Server {
    pub fn bind(run: Run, settings: Settings) -> io::Result<Server> {
        // Every request needs the one cluster, so more threads would only add hand-overs.
        // Once glibc has seen a block this large freed, it keeps the memory of one request for the next.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind(&settings.bind))?;
        let address = listener.local_addr()?;
        let world = World::new(run, settings.speed, address, settings.tls.is_some());
        let shared = Arc::new(Shared::new(world, address.ip().to_canonical().is_loopback()));
        let tls = settings.tls.map(|config| TlsAcceptor::from(Arc::new(config)));
        Ok(Server { runtime, listener, address, tls, shared })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the process is interrupted or told to end.
    pub fn run(self) -> io::Result<()> {
        let Server { runtime, listener, tls, shared, .. } = self;
        let app = Router::new().fallback(http::handle).with_state(shared.clone());
        let serving = async {
            match tls {
                Some(acceptor) => accept_all(Secured { listener, acceptor, handshakes: JoinSet::new() }, app).await,
                None => accept_all(listener.tap_io(send_at_once), app).await,
            }
        };
        let result = runtime.block_on(async {
            tokio::select! {
                () = serving => Ok(()),
                result = interrupted() => result,
                () = keep_time(&shared) => Ok(()),
            }
        });
        // Freeing millions of allocations one by one would only delay the exit.
        std::mem::forget(shared);
        result
    }
}

async fn accept_all(mut listener: impl Listener, app: Router) {
    let mut settings = http1::Builder::new();
    settings.timer(TokioTimer::new()).header_read_timeout(LONGEST_HEAD);
    loop {
        let (stream, _) = listener.accept().await;
        let (settings, service) = (settings.clone(), TowerToHyperService::new(app.clone()));
        // A connection that fails concerns its own client alone.
        tokio::spawn(async move {
            let mut stream = BufReader::new(stream);
            let start = tokio::time::timeout(LONGEST_HEAD, stream.fill_buf()).await.ok()?.ok()?;
            if has_malformed_target(start) {
                stream.write_all(MALFORMED_TARGET).await.ok()?;
                return stream.shutdown().await.ok();
            }
            settings.serve_connection(TokioIo::new(stream), service).await.ok()
        });
    }
}

/// hyper refuses such a request without a word. One that was typed by hand is the first of its connection.
fn has_malformed_target(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let target = start.lines().next().and_then(|line| line.split_once(' ')?.1.rsplit_once(" HTTP/1."));
    target.is_some_and(|(target, _)| target.parse::<axum::http::Uri>().is_err())
}

fn send_at_once(stream: &mut TcpStream) {
    // Without it, replies are only slower.
    let _ = stream.set_nodelay(true);
}

async fn keep_time(shared: &Shared) {
    let mut changes = shared.changes();
    loop {
        let idle = shared.with(|world| world.idle_time());
        let _ = tokio::time::timeout(idle.max(SHORTEST_SLEEP), changes.changed()).await;
        tokio::task::yield_now().await;
    }
}

#[cfg(unix)]
async fn interrupted() -> io::Result<()> {
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        result = tokio::signal::ctrl_c() => result,
    }
}

#[cfg(not(unix))]
async fn interrupted() -> io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// Handshakes run side by side, so that a silent client keeps nobody out.
struct Secured {
    listener: TcpListener,
    acceptor: TlsAcceptor,
    handshakes: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl Listener for Secured {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                (stream, peer) = Listener::accept(&mut self.listener) => {
                    let handshake = tokio::time::timeout(LONGEST_HANDSHAKE, secure(stream, self.acceptor.clone()));
                    self.handshakes.spawn(async move { Some((handshake.await.ok()??, peer)) });
                }
                Some(finished) = self.handshakes.join_next() => {
                    if let Ok(Some(connection)) = finished {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

async fn secure(mut stream: TcpStream, acceptor: TlsAcceptor) -> Option<TlsStream<TcpStream>> {
    send_at_once(&mut stream);
    let mut first = [0];
    stream.peek(&mut first).await.ok()?;
    if first[0].is_ascii_uppercase() {
        // Closing with the request unread would reset the connection, and the advice would be lost.
        let _ = stream.try_read(&mut [0; 8192]);
        let _ = stream.try_write(b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n");
        return None;
    }
    acceptor.accept(stream).await.ok()
}
