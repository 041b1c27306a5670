//! The compiler's flags for wasm, all of which are for a smaller download.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use crate::tools::Run;

/// SIMD moves 16 bytes at once.
const STABLE: &str = "-Ctarget-feature=+simd128";

/// Any release of Rust may lack these. Each is used if the compiler takes it; without it the wasm is only larger.
const UNSTABLE: [&str; 9] = [
    // A panic keeps its message and loses its file and line. The CLI gives those, on the same scenario.
    "-Zlocation-detail=none",
    // An inlined function gets the stack offsets of its caller, after which gzip no longer knows it for one of its kind.
    "-Cllvm-args=-inline-max-stacksize=0",
    // A move or a fill stays one instruction. `compact` turns each move into a call.
    "-Cllvm-args=-max-store-memcpy=1",
    "-Cllvm-args=-max-store-memset=1",
    // These passes trade repeated instructions, which compress, for more locals, which do not.
    "-Cllvm-args=-disable-lsr",
    "-Cllvm-args=-disable-machine-licm",
    "-Cllvm-args=-disable-machine-cse",
    "-Cllvm-args=-enable-pre=false",
    "-Cllvm-args=-enable-load-pre=false",
];

pub fn set(cargo: &mut Command) {
    // This lets a stable compiler take a `-Z` flag.
    cargo.env("RUSTC_BOOTSTRAP", "1");
    let taken = UNSTABLE.into_iter().filter(|flag| is_taken(flag, cargo));
    let mut flags = OsString::from([STABLE].into_iter().chain(taken).collect::<Vec<_>>().join("\x1f"));
    // Source paths should not name the builder's home.
    if let Some(home) = env::var_os("CARGO_HOME") {
        flags.extend(["\x1f--remap-path-prefix=".into(), home, "=cargo".into()]);
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags);
}

/// Asks the compiler that `cargo` would find.
fn is_taken(flag: &str, cargo: &Command) -> bool {
    let mut rustc = Command::new("rustc");
    for (name, value) in cargo.get_envs() {
        match value {
            Some(value) => rustc.env(name, value),
            None => rustc.env_remove(name),
        };
    }
    rustc.args([flag, "--print", "cfg"]).read().is_some()
}
