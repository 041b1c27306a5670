//! The files of a folder, less those that `.gitignore` or `--exclude` leaves out.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sandtable_syntax::Diagnostic;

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
        // Outside a repository, nothing says how far up a `.gitignore` would reach.
        let is_in_git = folder.canonicalize().is_ok_and(|real| real.ancestors().any(|it| it.join(".git").exists()));
        let (excluded, top) = (self.excluded.clone(), folder.to_owned());
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(false).git_ignore(scope == Scope::Tracked).parents(is_in_git).require_git(is_in_git);
        walk.sort_by_file_name(|one, other| {
            natural_order(&one.to_string_lossy()).cmp(&natural_order(&other.to_string_lossy()))
        });
        walk.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            // A glob may be written from the working folder or from the one that is walked.
            let mut spellings =
                [Path::new("."), &top].into_iter().map(|it| entry.path().strip_prefix(it).unwrap_or(entry.path()));
            let is_excluded = spellings.any(|path| excluded.matched(path, is_folder).is_ignore());
            !is_excluded && !FETCHED.iter().any(|name| entry.file_name() == *name)
        });
        let mut files = Vec::new();
        for entry in walk.build() {
            self.entries += 1;
            if self.entries > MOST_ENTRIES {
                let message =
                    sandtable_syntax::limits::Limit("the folder is too large: the limit on its entries is 100,000");
                return Err(
                    Diagnostic::error(&folder.to_string_lossy(), message).with_help("leave some out with --exclude")
                );
            }
            // A folder that cannot be listed is handed on, to be named as one that cannot be opened.
            let path = match entry {
                Ok(entry) if entry.path().is_file() => entry.into_path(),
                Err(ignore::Error::WithPath { path, .. }) if path.is_dir() => path,
                _ => continue,
            };
            let inside = path.strip_prefix(folder).unwrap_or(&path);
            let is_hidden = inside.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
            files.push(Entry { path, is_hidden });
        }
        Ok(files)
    }
}

/// Whether `path` is spelt as if within `folder`, and a link takes it elsewhere.
pub fn leads_outside(path: &Path, folder: &Path) -> bool {
    match (path.canonicalize(), Path::new(".").join(folder).canonicalize()) {
        (Ok(real), Ok(folder)) => !real.starts_with(folder),
        _ => false,
    }
}

/// Puts `web.hcl` before `web-2.hcl`, and that before `web-10.hcl`.
fn natural_order(name: &str) -> (&str, u64, &str) {
    let stem = name.split('.').next().unwrap_or_default();
    let word = stem.trim_end_matches(|character: char| character.is_ascii_digit());
    (word, stem[word.len()..].parse().unwrap_or(0), name)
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
