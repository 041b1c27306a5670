//! Splits the files into objects, each of which is parsed only while it is read, and knows its line.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Refusal;
use crate::json::Fields;

/// The version of `state.json`.
pub const FORMAT: u64 = 1;
const LISTS: [&str; 11] = [
    "namespaces",
    "node_pools",
    "nodes",
    "jobs",
    "job_versions",
    "allocations",
    "evaluations",
    "deployments",
    "volumes",
    "csi_volumes",
    "claims",
];
const SETTINGS: [&str; 5] = ["format", "time", "region", "scheduler_config", "label"];

#[derive(Clone, Debug)]
pub struct RestoreError {
    pub file: String,
    /// In bytes.
    pub offset: usize,
    pub message: String,
}

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    file: (&'a str, &'a str),
    list: &'static str,
    /// A part of the file's text.
    text: &'a str,
}

/// What a `state.json` says besides its lists.
pub(super) struct Head<'a>(Item<'a>, Map<String, Value>);

#[derive(Default)]
pub(super) struct Document<'a> {
    pub heads: Vec<Head<'a>>,
    lists: BTreeMap<&'static str, Vec<Item<'a>>>,
}

impl<'a> Item<'a> {
    pub fn error(&self, cause: &str) -> RestoreError {
        let offset = self.text.as_ptr().addr() - self.file.1.as_ptr().addr();
        let message =
            if self.list.is_empty() { cause.to_owned() } else { format!("an entry of {}: {cause}", self.list) };
        RestoreError { file: self.file.0.to_owned(), offset, message }
    }

    fn broken(&self, error: &serde_json::Error) -> RestoreError {
        let above: usize = self.text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let cause = error.to_string();
        let whole = self.error(&format!("invalid JSON: {}", cause.split(" at line ").next().unwrap_or_default()));
        let within = (above + error.column().saturating_sub(1)).min(self.text.len());
        let within = (0..=within).rfind(|&offset| self.text.is_char_boundary(offset)).unwrap_or(0);
        RestoreError { offset: whole.offset + within, ..whole }
    }

    fn parse<T: serde::Deserialize<'a>>(&self) -> Result<T, RestoreError> {
        serde_json::from_str(self.text).map_err(|error| self.broken(&error))
    }

    pub fn value(&self) -> Result<Value, RestoreError> {
        self.parse()
    }

    pub fn read<T>(&self, read: impl FnOnce(Fields) -> Result<T, Refusal>) -> Result<T, RestoreError> {
        Fields::of("it", &self.value()?).and_then(read).map_err(|refusal| self.error(&refusal.message))
    }
}

impl Head<'_> {
    pub fn read(&self, read: impl FnOnce(Fields) -> Result<(), Refusal>) -> Result<(), RestoreError> {
        read(Fields::new(&self.1)).map_err(|refusal| self.0.error(&refusal.message))
    }
}

impl<'a> Document<'a> {
    /// A file may hold several values, one after another, as a loop over `nomad node status -json` prints them.
    pub fn read(files: &[(&'a str, &'a str)]) -> Result<Document<'a>, RestoreError> {
        let mut document = Document::default();
        for &file in files {
            let whole = Item { file, list: "", text: file.1 };
            if file.1.trim().is_empty() {
                return Err(whole.error("the file is empty; `sandtable import` writes one"));
            }
            for value in serde_json::Deserializer::from_str(file.1).into_iter::<&RawValue>() {
                document.add(Item { text: value.map_err(|error| whole.broken(&error))?.get(), ..whole })?;
            }
        }
        Ok(document)
    }

    pub fn list(&self, name: &str) -> &[Item<'a>] {
        self.lists.get(name).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, top: Item<'a>) -> Result<(), RestoreError> {
        if top.text.starts_with('[') {
            return self.extend(Item { list: "nodes", ..top });
        }
        let fields: BTreeMap<String, &RawValue> = top.parse()?;
        if fields.contains_key("ID") {
            self.lists.entry("nodes").or_default().push(Item { list: "nodes", ..top });
            return Ok(());
        }
        match fields.get("format").map(|format| Item { text: format.get(), ..top }) {
            Some(format) if format.value()? != FORMAT => {
                return Err(
                    format.error(&format!("this sandtable reads format {FORMAT} only; a newer one may read this"))
                );
            }
            None if !fields.contains_key("nodes") => {
                return Err(top.error("this is neither what `sandtable import` writes nor a node in JSON"));
            }
            _ => {}
        }
        let mut settings = Map::new();
        for (key, value) in fields {
            let item = Item { text: value.get(), ..top };
            match LISTS.into_iter().find(|list| *list == key) {
                Some(list) => self.extend(Item { list, ..item })?,
                None if SETTINGS.contains(&key.as_str()) => drop(settings.insert(key, item.value()?)),
                None => return Err(item.error(&format!("unknown key {key:?}; the lists are {}", LISTS.join(", ")))),
            }
        }
        self.heads.push(Head(top, settings));
        Ok(())
    }

    fn extend(&mut self, list: Item<'a>) -> Result<(), RestoreError> {
        let entries = list.parse::<Option<Vec<&RawValue>>>()?.into_iter().flatten();
        self.lists.entry(list.list).or_default().extend(entries.map(|entry| Item { text: entry.get(), ..list }));
        Ok(())
    }
}
