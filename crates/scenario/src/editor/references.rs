//! The places where one file names another, so that they can follow it when it is renamed.

use std::ops::Range;

use sandtable_syntax::{Source, hcl};

use crate::files::parent;
use crate::references::{named_by_step, read_by_job};
use crate::setup::Setup;
use crate::steps::{self, Action, Line};
use crate::{FileKind, Files};

/// A path, and the stretch of text that spells it.
struct Reference {
    path: String,
    range: Range<usize>,
    /// What stands before the path in a step's word, such as `-var-file=`. `None` in HCL.
    flag: Option<String>,
}

/// The texts that change when the file `from` becomes `to`, under their present names.
pub fn follow_rename(files: &Files, from: &str, to: &str) -> Files {
    let setup = super::survey(files);
    let (from, to) = (Files::spelling(from), Files::spelling(to));
    let new_name = |name| if name == from { to.as_str() } else { name };
    let renamed: Files = files.names().map(|name| (new_name(name), "")).collect();
    let mut changed = Files::default();
    for (name, text) in files.iter() {
        let mut edited = text.to_owned();
        let resolve = if setup.inventory.kind(name) == FileKind::Jobspec { Files::read_by } else { Files::resolve };
        for reference in references(&setup, name, text).into_iter().rev() {
            let Some((target, _)) = resolve(files, name, &reference.path) else { continue };
            let (name, target) = (new_name(name), new_name(target));
            if resolve(&renamed, name, &reference.path).is_some_and(|(found, _)| found == target) {
                continue;
            }
            let path = relative(name, target);
            let spelt = reference.flag.map_or_else(|| hcl::quote(&path), |flag| steps::quote(&(flag + &path)));
            edited.replace_range(reference.range, &spelt);
        }
        if edited != text {
            changed.insert(name, &edited);
        }
    }
    changed
}

/// The steps, if they change, with a file that is about to go taken out of each `apply`. Any other step that names it
/// stays, to say that the file is missing.
pub fn follow_removal(files: &Files, name: &str) -> Files {
    let setup = super::survey(files);
    let (steps_name, text) = (setup.steps_name(), setup.text(setup.steps_name()));
    let is_it = |path: &str| files.resolve(steps_name, path).is_some_and(|(found, _)| found == name);
    let mut edited = text.to_owned();
    for (range, line) in lines(text).into_iter().rev() {
        let Action::Apply(paths) = &line.action else { continue };
        if !paths.iter().any(|path| is_it(path)) {
            continue;
        }
        let rest: Vec<&str> = paths.iter().map(String::as_str).filter(|path| !is_it(path)).collect();
        replace_apply(&mut edited, range, &rest);
    }
    if edited == text { Files::default() } else { Files::from_iter([(steps_name, edited)]) }
}

/// Makes the step in `range` apply these paths. With none it goes, since a bare `apply` means every file.
pub(super) fn replace_apply(text: &mut String, range: Range<usize>, paths: &[&str]) {
    if paths.is_empty() {
        text.replace_range(range, "");
        return;
    }
    let end = words(text, range.clone()).last().map_or(range.end, |(word, _)| word.end);
    text.replace_range(range.start..end, &apply_step(paths));
}

pub(super) fn apply_step(paths: &[&str]) -> String {
    paths.iter().fold("apply".to_owned(), |step, path| step + " " + &steps::quote(path))
}

/// The path by which the file `from` names `target`.
pub fn relative(from: &str, target: &str) -> String {
    let mut folder = parent(from);
    let mut ups = String::new();
    while !folder.is_empty() {
        if let Some(inside) = target.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/')) {
            return ups + inside;
        }
        folder = parent(folder);
        ups.push_str("../");
    }
    ups + target
}

/// In the order of the text.
fn references(setup: &Setup, name: &str, text: &str) -> Vec<Reference> {
    let mut found = match setup.inventory.kind(name) {
        FileKind::Steps => in_steps(text),
        FileKind::Cluster => in_cluster(name, text),
        FileKind::Jobspec => in_jobspec(text),
        _ => Vec::new(),
    };
    found.sort_by_key(|reference| reference.range.start);
    found.dedup_by_key(|reference| reference.range.start);
    found
}

fn in_steps(text: &str) -> Vec<Reference> {
    let mut found = Vec::new();
    for (range, line) in lines(text) {
        let named: Vec<&str> = match &line.action {
            Action::Apply(paths) => paths.iter().map(String::as_str).collect(),
            _ => named_by_step(&line).into_iter().map(|(path, _)| path).collect(),
        };
        for (range, word) in words(text, range) {
            let path = word.split_once("-var-file=").map_or(word.as_str(), |(_, path)| path);
            if named.contains(&path) {
                let flag = Some(word[..word.len() - path.len()].to_owned());
                found.push(Reference { path: path.to_owned(), range, flag });
            }
        }
    }
    found
}

/// Each step that can be read, with the whole lines that hold it.
pub(super) fn lines(text: &str) -> Vec<(Range<usize>, Line)> {
    let logical = steps::logical_lines(text);
    let ends = logical.iter().skip(1).map(|(_, start, _)| *start).chain([text.len()]);
    let read = |((_, start, joined), end): (&(u32, usize, String), usize)| {
        Some((*start..end, Line::parse(&sandtable_syntax::paste::clean(joined)).ok()??))
    };
    logical.iter().zip(ends).filter_map(read).collect()
}

/// The words of a step, each with where it stands: the shortest stretches between spaces that close their quotes.
fn words(text: &str, range: Range<usize>) -> Vec<(Range<usize>, String)> {
    let mut found = Vec::new();
    let (mut start, mut offset) = (range.start, range.start);
    for piece in text[range].split_inclusive(char::is_whitespace) {
        let end = offset + piece.trim_end().len();
        offset += piece.len();
        let spelt = &text[start..end];
        if spelt.starts_with('#') {
            break;
        }
        if spelt == "\\" && piece.ends_with(['\r', '\n']) {
            start = offset;
        } else if let Some(mut split) = shlex::split(spelt) {
            found.extend(split.pop().map(|word| (start..end, word)));
            start = offset;
        }
    }
    found
}

fn in_cluster(name: &str, text: &str) -> Vec<Reference> {
    let Ok(file) = hcl::parse(&Source::new(name, text)) else { return Vec::new() };
    let settings = file.blocks.iter().flat_map(|block| ["config", "ip_addr"].map(|key| block.body.attribute(key)));
    let values = settings.flatten().map(|attribute| &text[attribute.expr.span.range()]);
    values.flat_map(|value| value.split('"').skip(1).step_by(2)).map(|path| quoted(text, path)).collect()
}

fn in_jobspec(text: &str) -> Vec<Reference> {
    read_by_job(text).map(|path| quoted(text, path)).collect()
}

/// `path` is a slice of `text` that stands between quotes.
fn quoted(text: &str, path: &str) -> Reference {
    let start = path.as_ptr().addr() - text.as_ptr().addr();
    Reference { path: path.to_owned(), range: start - 1..(start + path.len() + 1).min(text.len()), flag: None }
}
