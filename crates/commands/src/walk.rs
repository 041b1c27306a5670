//! The files of a folder, less those that `.gitignore` or `--exclude` leaves out.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sandtable_syntax::Diagnostic;
use sandtable_syntax::limits::Limit;

use crate::host::{entries, exists, host, is_file, is_subfolder};
use crate::read::read_whole;

/// Folders that hold what tools have fetched, whether or not a `.gitignore` says so.
const FETCHED: [&str; 4] = [".git", ".terraform", ".venv", "node_modules"];
const MOST_ENTRIES: usize = 100_000;

pub struct Walker {
    excluded: Gitignore,
    entries: usize,
}

pub struct Entry {
    pub path: PathBuf,
    /// Its name begins with a dot, or that of a folder on the way to it does.
    pub is_hidden: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The user has named the folder.
    Tracked,
    /// A file refers to the folder, so it makes no difference what Git thinks of it.
    Whole,
}

impl Walker {
    /// The globs are read as lines of a `.gitignore`.
    pub fn new(excluded: &[String]) -> Result<Walker, Diagnostic> {
        let refuse = |error: ignore::Error| Diagnostic::error("", format!("--exclude: {error}"));
        let mut builder = GitignoreBuilder::new("");
        for glob in excluded {
            builder.add_line(None, glob.trim_start_matches("./")).map_err(refuse)?;
        }
        Ok(Walker { excluded: builder.build().map_err(refuse)?, entries: 0 })
    }

    /// In the order in which files of one job are run. Links to folders are not followed.
    pub fn files(&mut self, folder: &Path, scope: Scope) -> Result<Vec<Entry>, Diagnostic> {
        let real = host().real_path(folder).unwrap_or_else(|_| folder.to_owned());
        let mut walk = Walk { top: folder, real_top: &real, scope, rules: Vec::new(), files: Vec::new() };
        // Outside a repository, nothing says how far up a `.gitignore` would reach.
        if let Some(depth) = real.ancestors().position(|it| exists(&it.join(".git"))) {
            let above: Vec<&Path> = real.ancestors().skip(1).take(depth).collect();
            walk.rules.extend(above.into_iter().rev().map(gitignore));
        }
        self.visit(folder, &mut walk)?;
        Ok(walk.files)
    }

    fn visit(&mut self, folder: &Path, walk: &mut Walk) -> Result<(), Diagnostic> {
        let Ok(mut paths) = entries(folder) else {
            // It is handed on, to be named as one that cannot be opened.
            walk.keep(folder.to_owned());
            return Ok(());
        };
        self.entries += paths.len();
        if self.entries > MOST_ENTRIES {
            let message = Limit("the folder is too large: the limit on its entries is 100,000");
            return Err(
                Diagnostic::error(&walk.top.to_string_lossy(), message).with_help("leave some out with --exclude")
            );
        }
        paths.sort_by_cached_key(|path| natural_order(&path.file_name().unwrap_or_default().to_string_lossy()));
        walk.rules.push(gitignore(&walk.real(folder)));
        for path in paths {
            let is_folder = is_subfolder(&path);
            // A glob may be written from the working folder or from the one that is walked.
            let spellings = [Path::new("."), walk.top].map(|it| path.strip_prefix(it).unwrap_or(&path));
            let is_excluded = spellings.iter().any(|path| self.excluded.matched(path, is_folder).is_ignore());
            if is_excluded || FETCHED.iter().any(|name| path.ends_with(name)) || walk.ignores(&path, is_folder) {
                continue;
            }
            if is_folder {
                self.visit(&path, walk)?;
            } else if is_file(&path) {
                walk.keep(path);
            }
        }
        walk.rules.pop();
        Ok(())
    }
}

/// `ignore`'s own walker reads the disk through `std`, which the npm package cannot.
struct Walk<'a> {
    top: &'a Path,
    real_top: &'a Path,
    scope: Scope,
    /// Of each folder down to the one in hand.
    rules: Vec<Gitignore>,
    files: Vec<Entry>,
}

impl Walk<'_> {
    fn inside<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.top).unwrap_or(path)
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.real_top.join(self.inside(path))
    }

    /// The nearest `.gitignore` that names a path decides.
    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let real = self.real(path);
        let nearest = self.rules.iter().rev().map(|rules| rules.matched(&real, is_folder)).find(|it| !it.is_none());
        self.scope == Scope::Tracked && nearest.is_some_and(|it| it.is_ignore())
    }

    fn keep(&mut self, path: PathBuf) {
        let is_hidden = self.inside(&path).iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        self.files.push(Entry { path, is_hidden });
    }
}

/// As Git does, this passes over a line that it cannot read, and a `.gitignore` that is a link.
fn gitignore(folder: &Path) -> Gitignore {
    let (path, mut builder) = (folder.join(".gitignore"), GitignoreBuilder::new(folder));
    if is_file(&path) && !host().is_link(&path) {
        for line in
            String::from_utf8_lossy(&read_whole(&path).unwrap_or_default()).trim_start_matches('\u{feff}').lines()
        {
            let _ = builder.add_line(None, line);
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Whether `path` is spelt as if within `folder`, and a link takes it elsewhere.
pub fn leads_outside(path: &Path, folder: &Path) -> bool {
    match (host().real_path(path), host().real_path(&Path::new(".").join(folder))) {
        (Ok(real), Ok(folder)) => !real.starts_with(folder),
        _ => false,
    }
}

/// Puts `web.hcl` before `web-2.hcl`, and that before `web-10.hcl`.
fn natural_order(name: &str) -> (String, u64, String) {
    let stem = name.split('.').next().unwrap_or_default();
    let word = stem.trim_end_matches(|character: char| character.is_ascii_digit());
    (word.to_owned(), stem[word.len()..].parse().unwrap_or(0), name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::natural_order;

    #[test]
    fn numbered_files_sort_by_number() {
        let mut names = ["web-10.hcl", "web-2.hcl", "web.hcl"];
        names.sort_by_key(|name| natural_order(name));
        assert_eq!(names, ["web.hcl", "web-2.hcl", "web-10.hcl"]);
    }
}
