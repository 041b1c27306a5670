//! What the commands ask of the system. The binary answers with `std`, and the npm package with Node.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

static HOST: OnceLock<&dyn Host> = OnceLock::new();

pub trait Host: Sync {
    /// Of what a link leads to.
    fn kind(&self, path: &Path) -> io::Result<Kind>;
    fn is_link(&self, path: &Path) -> bool;
    /// With every link followed.
    fn real_path(&self, path: &Path) -> io::Result<PathBuf>;
    /// The names in a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;
    /// The first bytes of a file, or else of standard input.
    fn read(&self, path: Option<&Path>, most_bytes: usize) -> io::Result<Vec<u8>>;

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    fn make_link(&self, target: &str, path: &Path) -> io::Result<()>;
    /// And those above it.
    fn make_folder(&self, path: &Path) -> io::Result<()>;
    fn make_temporary_folder(&self) -> io::Result<PathBuf>;
    /// With all that is in it.
    fn remove_folder(&self, path: &Path) -> io::Result<()>;

    fn working_folder(&self) -> PathBuf;
    fn home_folder(&self) -> PathBuf;
    fn environment(&self) -> Vec<(String, String)>;
    /// What `git` printed, or `None` if it failed.
    fn git(&self, words: &[&str], input: &[u8]) -> io::Result<Option<Vec<u8>>>;

    fn print(&self, stream: Stream, bytes: &[u8]) -> io::Result<()>;
    fn is_stderr_a_terminal(&self) -> bool;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File { bytes: u64 },
    Folder,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl io::Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        host().print(*self, bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A program calls this before any command.
pub fn install(host: &'static dyn Host) {
    HOST.get_or_init(|| host);
}

pub(crate) fn host() -> &'static dyn Host {
    *HOST.get().expect("a host is installed first")
}

pub(crate) fn is_folder(path: &Path) -> bool {
    matches!(host().kind(path), Ok(Kind::Folder))
}

pub(crate) fn is_file(path: &Path) -> bool {
    file_bytes(path).is_some()
}

pub(crate) fn exists(path: &Path) -> bool {
    host().kind(path).is_ok()
}

pub(crate) fn file_bytes(path: &Path) -> Option<u64> {
    match host().kind(path) {
        Ok(Kind::File { bytes }) => Some(bytes),
        _ => None,
    }
}

/// Whether a walk goes into it. Links to folders are not followed.
pub(crate) fn is_subfolder(path: &Path) -> bool {
    is_folder(path) && !host().is_link(path)
}

/// The paths in a folder, by name.
pub(crate) fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = host().list(folder)?;
    names.sort();
    Ok(names.iter().map(|name| folder.join(name)).collect())
}

/// In the same words on every host.
pub(crate) fn reason(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file or directory".to_owned(),
        kind @ (io::ErrorKind::PermissionDenied | io::ErrorKind::IsADirectory | io::ErrorKind::NotADirectory) => {
            kind.to_string()
        }
        _ => error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase(),
    }
}
