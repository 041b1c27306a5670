//! Has the playground embedded anew whenever `cargo xtask dist` has built it.

fn main() {
    // Cargo would rerun this script on every build if the path that it watches were missing.
    let _ = std::fs::create_dir("../../dist");
    println!("cargo::rerun-if-changed=../../dist");
}
