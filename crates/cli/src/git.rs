//! The files of a git revision, fetched by calling `git`. Nothing is written to the repository.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use sandtable_scenario::limits;
use tempfile::TempDir;

/// A folder as a revision has it, in a temporary place.
pub struct Checkout {
    root: TempDir,
    /// The way from the top of the repository to the folder.
    prefix: PathBuf,
}

struct Blob {
    id: String,
    path: PathBuf,
    is_link: bool,
}

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
    git
}

/// What git printed, or `None` if it failed.
fn ask(folder: &Path, words: &[&str]) -> Result<Option<Vec<u8>>, String> {
    let output =
        git(folder).args(words).output().map_err(|error| format!("--base needs git, which did not start: {error}"))?;
    Ok(output.status.success().then_some(output.stdout))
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
        let root = tempfile::tempdir().map_err(|error| format!("no temporary folder can be made: {error}"))?;
        let checkout = Checkout { root, prefix: prefix.into() };
        let listing = String::from_utf8_lossy(&listing);
        let mut blobs: Vec<Blob> = listing.split('\0').filter_map(|entry| checkout.wanted(entry)).collect();
        // No file is then written through a link.
        blobs.sort_by_key(|blob| blob.is_link);
        checkout.write(folder, &blobs).map_err(|error| format!("the files of {revision} cannot be read: {error}"))?;
        Ok(checkout)
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join(&self.prefix)
    }

    /// The folder's files, and the `.gitignore` files above it, so that both sides leave out the same.
    fn wanted(&self, entry: &str) -> Option<Blob> {
        let (about, path) = entry.split_once('\t')?;
        let [mode, "blob", id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let path = PathBuf::from(path);
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
        let is_rule_above = path.ends_with(".gitignore") && path.parent().is_some_and(|it| self.prefix.starts_with(it));
        let most = if path.ends_with("state.json") { limits::STATE_BYTES } else { limits::SCENARIO_BYTES };
        let is_wanted =
            is_plain && (path.starts_with(&self.prefix) || is_rule_above) && size.parse::<usize>().ok()? <= most;
        is_wanted.then(|| Blob { id: id.to_owned(), path, is_link: mode == "120000" })
    }

    fn write(&self, folder: &Path, blobs: &[Blob]) -> std::io::Result<()> {
        fs::create_dir(self.root.path().join(".git"))?;
        fs::create_dir_all(self.folder())?;
        for blob in blobs {
            fs::create_dir_all(self.root.path().join(&blob.path).parent().unwrap_or(self.root.path()))?;
        }
        let mut reader =
            git(folder).args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (Some(mut asked), Some(answers)) = (reader.stdin.take(), reader.stdout.take()) else { return Ok(()) };
        let mut answers = BufReader::new(answers);
        for blob in blobs {
            writeln!(asked, "{}", blob.id)?;
            let mut header = String::new();
            answers.read_line(&mut header)?;
            let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<usize>().ok());
            let mut bytes = vec![0; size.ok_or_else(|| std::io::Error::other(header.trim().to_owned()))? + 1];
            answers.read_exact(&mut bytes)?;
            bytes.pop();
            let path = self.root.path().join(&blob.path);
            if blob.is_link {
                #[cfg(unix)]
                std::os::unix::fs::symlink(String::from_utf8_lossy(&bytes).as_ref(), path)?;
            } else {
                fs::write(path, bytes)?;
            }
        }
        drop(asked);
        reader.wait().map(drop)
    }
}
