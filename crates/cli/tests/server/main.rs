//! `serve`, `import` and `tls`, through the binary: by raw HTTP, and with the real Nomad CLI where there is one.

mod api;
mod harness;
mod import;
mod manual;
mod operator;
