//! Places and edits inside a task's `config` block, whose keys the source map does not hold.

use sandtable_jobspec::SourceMap;
use sandtable_model::failure::Key;
use sandtable_model::written::Path;
use sandtable_scenario::files::line_ending;
use sandtable_syntax::Span;
use sandtable_syntax::hcl::{self, Block, Body, Expr, Value, edit};

/// Values are HCL.
#[derive(Clone, Debug)]
pub enum ConfigChange {
    Rename(&'static str),
    Set(String),
    /// Puts the value in a list.
    Wrap,
    /// Changes the first of these texts that the value holds, as it is written, wherever it stands in it.
    Substitute(Vec<(String, String)>),
    /// Removes the attribute or the block.
    Remove,
    /// Moves it out of `config`, into the task.
    Lift,
    /// Sets an attribute of the `config` block itself.
    Add(&'static str, String),
}

/// Where something in a config is written.
pub(crate) struct Spot {
    /// The last key on the way.
    pub key: Span,
    /// That key with its value or its body.
    pub entry: Span,
    pub value: Option<Span>,
    /// If not, the way goes on through a variable or a function, and this is where it enters that.
    pub is_exact: bool,
}

enum Inside<'a> {
    Body(&'a Body),
    Blocks(Vec<&'a Block>),
    Value(&'a Expr),
}

fn config_block<'a>(file: &'a Body, map: &SourceMap, config: &Path) -> Option<&'a Block> {
    let place = map.find(config);
    file.block_around(place.span).filter(|block| place.is_exact && block.span == place.span)
}

/// `None` for a file in JSON, and for a task without the block.
pub(crate) fn find(map: &SourceMap, config: &Path, keys: &[Key]) -> Option<Spot> {
    let file = hcl::parse(map.source()).ok()?;
    let block = config_block(&file, map, config)?;
    let mut spot = Spot { key: block.kind_span, entry: block.span, value: None, is_exact: true };
    let mut inside = Inside::Body(&block.body);
    for key in keys {
        match enter(inside, key, &mut spot) {
            Some(inner) => inside = inner,
            None => return Some(Spot { is_exact: false, ..spot }),
        }
    }
    Some(spot)
}

fn enter<'a>(inside: Inside<'a>, key: &Key, spot: &mut Spot) -> Option<Inside<'a>> {
    let of_block = |block: &Block| Spot { key: block.kind_span, entry: block.span, value: None, is_exact: true };
    let value = match (inside, key) {
        (Inside::Body(body), Key::Name(name)) => match body.attribute(name) {
            Some(attribute) => {
                (spot.key, spot.entry) = (attribute.name_span, attribute.span);
                &attribute.expr
            }
            None => {
                let blocks: Vec<&Block> = body.blocks.iter().filter(|block| block.kind == *name).collect();
                *spot = of_block(blocks.first()?);
                return Some(Inside::Blocks(blocks));
            }
        },
        (Inside::Blocks(blocks), Key::Item(position)) => {
            let block = *blocks.get(*position)?;
            *spot = of_block(block);
            return Some(Inside::Body(&block.body));
        }
        (Inside::Value(object), Key::Item(0)) if object.as_object().is_some() => object,
        (Inside::Value(list), Key::Item(position)) => list.as_tuple()?.get(*position)?,
        (Inside::Value(object), Key::Name(name)) => {
            let is_named = |key: &Expr| key.as_keyword().or(key.as_literal().and_then(Value::as_str)) == Some(name);
            let (key, value) = object.as_object()?.iter().find(|(key, _)| is_named(key))?;
            (spot.key, spot.entry) = (key.span, key.span.to(value.span));
            value
        }
        _ => return None,
    };
    spot.value = Some(value.span);
    Some(Inside::Value(value))
}

/// The file with the change made.
pub(super) fn changed(map: &SourceMap, config: &Path, keys: &[Key], change: &ConfigChange) -> Option<String> {
    let (text, spot) = (map.source().text(), find(map, config, keys)?);
    let written = spot.value.map(|value| map.source().slice(value));
    Some(match change {
        ConfigChange::Substitute(pairs) => {
            let (old, new) = pairs.iter().find(|(old, _)| written.is_some_and(|written| written.contains(old)))?;
            edit::replace(text, spot.value?, &written?.replace(old, new))
        }
        ConfigChange::Add(name, value) => {
            edit::set_attribute(text, &config_block(&*hcl::parse(map.source()).ok()?, map, config)?.body, name, value)
        }
        _ if !spot.is_exact => return None,
        ConfigChange::Rename(name) => edit::replace(text, spot.key, name),
        ConfigChange::Set(value) => edit::replace(text, spot.value?, value),
        ConfigChange::Wrap => edit::replace(text, spot.value?, &format!("[{}]", written?)),
        ConfigChange::Lift => {
            let (end, newline) = (map.find(config).span.end, line_ending(text));
            let line = text[..end as usize].rsplit('\n').next().unwrap_or_default();
            let indent = &line[..line.len() - line.trim_start().len()];
            let entry = map.source().slice(spot.entry).replace(&format!("\n{indent}  "), &format!("\n{indent}"));
            let added = edit::replace(text, Span { start: end, end }, &format!("{newline}{newline}{indent}{entry}"));
            edit::remove(&added, spot.entry)
        }
        ConfigChange::Remove => edit::remove(text, spot.entry),
    })
}
