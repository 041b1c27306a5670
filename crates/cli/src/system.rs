//! The commands' host, on `std`.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use sandtable_commands::host::{Host, Kind, Stream};

pub struct System;

impl Host for System {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        Ok(match path.metadata()? {
            about if about.is_file() => Kind::File { bytes: about.len() },
            about if about.is_dir() => Kind::Folder,
            _ => Kind::Other,
        })
    }

    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().into())).collect()
    }

    fn read(&self, path: Option<&Path>, most_bytes: usize) -> io::Result<Vec<u8>> {
        let reader: Box<dyn Read> = match path {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(io::stdin()),
        };
        let mut bytes = Vec::new();
        reader.take(most_bytes as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        fs::write(path, bytes)
    }

    #[cfg(unix)]
    fn make_link(&self, target: &str, path: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }

    /// As Git does where links need privileges.
    #[cfg(not(unix))]
    fn make_link(&self, target: &str, path: &Path) -> io::Result<()> {
        fs::write(path, target)
    }

    fn make_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn make_temporary_folder(&self) -> io::Result<PathBuf> {
        Ok(tempfile::tempdir()?.keep())
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir_all(path)
    }

    fn working_folder(&self) -> PathBuf {
        env::current_dir().unwrap_or_default()
    }

    fn home_folder(&self) -> PathBuf {
        env::home_dir().unwrap_or_default()
    }

    fn environment(&self) -> Vec<(String, String)> {
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
    }

    fn git(&self, words: &[&str], input: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let mut git = Command::new("git")
            .args(words)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let stdin = git.stdin.take();
        // Git answers while it reads, so one pipe would fill while the other waits.
        let output = thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            git.wait_with_output()
        })?;
        Ok(output.status.success().then_some(output.stdout))
    }

    fn print(&self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        match stream {
            Stream::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Stream::Stderr => io::stderr().write_all(bytes),
        }
    }

    fn is_stderr_a_terminal(&self) -> bool {
        io::stderr().is_terminal()
    }
}
