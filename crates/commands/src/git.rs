//! The files of a git revision, fetched by calling `git`. Nothing is written to the repository.

use std::io::{self, BufRead};
use std::path::{Component, Path, PathBuf};

use sandtable_scenario::limits;

use crate::host::{host, reason};

/// Git is asked for about so much at a time.
const BATCH_BYTES: usize = 32 << 20;

/// A folder as a revision has it, in a temporary place.
pub struct Checkout {
    root: PathBuf,
    /// The way from the top of the repository to the folder.
    prefix: PathBuf,
}

struct Blob {
    id: String,
    path: PathBuf,
    is_link: bool,
    bytes: usize,
}

fn git(folder: &Path, words: &[&str], input: &str) -> io::Result<Option<Vec<u8>>> {
    host().git(&[&["--no-optional-locks", "-C", &folder.to_string_lossy()], words].concat(), input.as_bytes())
}

/// What git printed, or `None` if it failed.
fn ask(folder: &Path, words: &[&str]) -> Result<Option<Vec<u8>>, String> {
    git(folder, words, "").map_err(|error| format!("--base needs git, which did not start: {}", reason(&error)))
}

impl Checkout {
    pub fn new(folder: &Path, revision: &str) -> Result<Checkout, String> {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim_end_matches('\n').to_owned();
        let prefix = ask(folder, &["rev-parse", "--show-prefix"])?;
        let prefix = text(prefix.ok_or_else(|| format!("{} is not in a git repository", folder.display()))?);
        let tree =
            ask(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{tree}}")])?;
        let missing =
            || format!("the repository has no revision {revision}; a shallow clone may have to fetch it first");
        let tree = text(tree.ok_or_else(missing)?);
        let listing = ask(folder, &["ls-tree", "-r", "-z", "-l", "--full-tree", &tree])?.ok_or_else(missing)?;
        let root = host()
            .make_temporary_folder()
            .map_err(|error| format!("no temporary folder can be made: {}", reason(&error)))?;
        let checkout = Checkout { root, prefix: prefix.into() };
        let listing = String::from_utf8_lossy(&listing);
        let mut blobs: Vec<Blob> = listing.split('\0').filter_map(|entry| checkout.wanted(entry)).collect();
        // No file is then written through a link.
        blobs.sort_by_key(|blob| blob.is_link);
        checkout
            .write(folder, &blobs)
            .map_err(|error| format!("the files of {revision} cannot be read: {}", reason(&error)))?;
        Ok(checkout)
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join(&self.prefix)
    }

    /// The folder's files, and the `.gitignore` files above it, so that both sides leave out the same.
    fn wanted(&self, entry: &str) -> Option<Blob> {
        let (about, path) = entry.split_once('\t')?;
        let [mode, "blob", id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let path = PathBuf::from(path);
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
        let is_rule_above = path.ends_with(".gitignore") && path.parent().is_some_and(|it| self.prefix.starts_with(it));
        let most = if path.ends_with("state.json") { limits::STATE_BYTES } else { limits::SCENARIO_BYTES };
        let bytes = size.parse().ok()?;
        let is_wanted = is_plain && (path.starts_with(&self.prefix) || is_rule_above) && bytes <= most;
        is_wanted.then(|| Blob { id: id.to_owned(), path, is_link: mode == "120000", bytes })
    }

    fn write(&self, folder: &Path, blobs: &[Blob]) -> io::Result<()> {
        host().make_folder(&self.root.join(".git"))?;
        host().make_folder(&self.folder())?;
        for blob in blobs {
            host().make_folder(self.root.join(&blob.path).parent().unwrap_or(&self.root))?;
        }
        let (mut start, mut bytes) = (0, 0);
        for (blob, end) in blobs.iter().zip(1..) {
            bytes += blob.bytes;
            if bytes >= BATCH_BYTES || end == blobs.len() {
                self.write_batch(folder, &blobs[start..end])?;
                (start, bytes) = (end, 0);
            }
        }
        Ok(())
    }

    fn write_batch(&self, folder: &Path, blobs: &[Blob]) -> io::Result<()> {
        let ids: String = blobs.iter().flat_map(|blob| [&blob.id, "\n"]).collect();
        let answers = git(folder, &["cat-file", "--batch"], &ids)?.unwrap_or_default();
        let mut rest = &answers[..];
        for blob in blobs {
            let mut header = String::new();
            rest.read_line(&mut header)?;
            if header != format!("{} blob {}\n", blob.id, blob.bytes) || rest.len() <= blob.bytes {
                return Err(io::Error::other(format!("git has no {}", blob.path.display())));
            }
            let (path, bytes) = (self.root.join(&blob.path), &rest[..blob.bytes]);
            if blob.is_link {
                host().make_link(&String::from_utf8_lossy(bytes), &path)?;
            } else {
                host().write(&path, bytes)?;
            }
            rest = &rest[blob.bytes + 1..];
        }
        Ok(())
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        let _ = host().remove_folder(&self.root);
    }
}
