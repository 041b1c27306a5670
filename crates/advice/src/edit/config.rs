//! Edits to agent configs, which are HCL1 and have a parser of their own.

use sandtable_fingerprint::AgentConfig;
use sandtable_scenario::files::{append_to_file, line_ending};
use sandtable_scenario::inventory::configs_at;
use sandtable_syntax::hcl::{edit, is_json};
use sandtable_syntax::{Span, paste};

use super::Editor;

/// `item` inside the blocks of `path`.
pub(super) fn nested(path: &[&str], item: &str) -> String {
    path.iter().rev().fold(item.to_owned(), |inner, block| format!("{block} {{\n  {}\n}}", inner.replace('\n', "\n  ")))
}

/// `plugin.docker.config`, for the blocks `plugin "docker"` and `config`.
fn dotted(path: &[&str]) -> String {
    path.join(".").replace(' ', ".").replace('"', "")
}

/// A machine's config files, last first, each with the text that its spans index.
fn files<'a>(editor: &Editor<'a>, machine: usize) -> Vec<(&'a str, String, AgentConfig)> {
    let setup = editor.setup;
    let paths = setup.layout.machines[machine].agent.config.iter();
    let names = paths.flat_map(|path| configs_at(&setup.files, &path.place.file, &path.text));
    let read = |name: &'a str| {
        let config = AgentConfig::parse(name, editor.text(name), &setup.release).ok()?;
        Some((name, paste::clean(editor.text(name)), config))
    };
    names.rev().filter_map(read).collect()
}

fn put(editor: &mut Editor, name: &str, cleaned: &str) {
    let text = cleaned.replace('\n', line_ending(editor.text(name)));
    editor.put(name, &text);
}

pub(super) fn replace(editor: &mut Editor, machine: usize, path: &str, value: &str) -> Option<()> {
    let (name, text, place) =
        files(editor, machine).into_iter().find_map(|(name, text, it)| Some((name, text, it.place(path)?)))?;
    put(editor, name, &edit::replace(&text, place.value, value));
    Some(())
}

/// Adds to the innermost block of `path` that a file has. `None` if the machine has no config in HCL.
pub(super) fn insert(editor: &mut Editor, machine: usize, path: &[&str], item: &str) -> Option<()> {
    let mut files = files(editor, machine);
    files.retain(|(_, text, _)| !is_json(text));
    files.sort_by_key(|(.., config)| !config.has_client());
    let (name, text, config) = files.first()?;
    // A fragment has no braces around what is read as its client block.
    let outermost = usize::from(config.is_fragment() && path.first() == Some(&"client"));
    let found =
        (outermost + 1..=path.len()).rev().find_map(|depth| Some((depth, config.place(&dotted(&path[..depth]))?)));
    let Some((depth, place)) = found else {
        put(editor, name, &append_to_file(text, &format!("\n{}", nested(&path[outermost..], item))));
        return Some(());
    };
    let inside = text.get(place.value.range())?.strip_prefix('{')?.strip_suffix('}')?;
    let line = text[..place.span.start as usize].rsplit('\n').next().unwrap_or_default();
    let indent = &line[..line.len() - line.trim_start().len()];
    let kept = if inside.contains('\n') || inside.trim().is_empty() {
        inside.trim_end().to_owned()
    } else {
        format!("\n{indent}  {}", inside.trim())
    };
    let added = nested(&path[depth..], item).replace('\n', &format!("\n{indent}  "));
    let gap = if added.contains('{') && !kept.is_empty() { "\n" } else { "" };
    let span = Span { start: place.value.start + 1, end: place.value.end - 1 };
    put(editor, name, &edit::replace(text, span, &format!("{kept}{gap}\n{indent}  {added}\n{indent}")));
    Some(())
}
