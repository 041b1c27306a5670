//! Embeds the playground, if `cargo xtask dist` has built it.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |name| PathBuf::from(env::var_os(name).unwrap_or_default());
    let site = folder("CARGO_MANIFEST_DIR").join("../../dist");
    // Cargo would rerun this script on every build if the path that it watches were missing.
    let _ = fs::create_dir(&site);
    println!("cargo::rerun-if-changed={}", site.display());
    let mut entries = String::new();
    if site.join("index.html").is_file() {
        list(&site, "", &mut entries)?;
    }
    fs::write(folder("OUT_DIR").join("page.rs"), format!("&[{entries}]"))
}

fn list(folder: &Path, prefix: &str, entries: &mut String) -> io::Result<()> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        let name = format!("{prefix}/{}", path.file_name().unwrap_or_default().to_string_lossy());
        if path.is_dir() {
            list(&path, &name, entries)?;
        } else {
            let _ = writeln!(entries, "({name:?}, include_bytes!({path:?})),");
        }
    }
    Ok(())
}
