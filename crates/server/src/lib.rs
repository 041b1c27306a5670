//! Nomad's HTTP API over a simulated cluster, on the wall clock; and the client that imports a real one.
//!
//! A route turns JSON into one of the cluster's typed requests and renders the answer. It holds no rule of scheduling,
//! reads no file and opens no connection.

mod acl;
mod body;
mod call;
mod clock;
mod events;
mod filter;
mod http;
pub mod import;
mod last_indexes;
mod list;
mod listen;
mod page;
mod registry;
mod request;
mod routes;
mod stored;
mod stream;
pub mod tls;
mod world;

pub use clock::check_speed;
pub use listen::{Server, Settings};
pub use page::is_embedded as has_page;
