//! What an editor asks about a scenario's files: the keys that fit at the cursor, and small edits.

mod arrivals;
mod drivers;
mod references;

use sandtable_syntax::{Diagnostic, Source, hcl};
use serde::Serialize;

use crate::kind::token_length;
use crate::setup::Setup;
use crate::{FileKind, Files, Options};

pub use self::arrivals::closed_steps;
pub use self::arrivals::with_applied;
pub use self::references::relative;
pub use self::references::{follow_removal, follow_rename};

/// An attribute or a block that may be written somewhere.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Key {
    pub name: String,
    /// `text`, `number`, `boolean`, `duration`, `list`, `map`, `block` or `labelled block`.
    pub takes: String,
    pub about: Option<String>,
}

/// Block path, key, what it takes, and what it means.
const CLUSTER_KEYS: &str = include_str!("editor/cluster.tsv");
/// Block path, key and meaning, for the keys that bear on scheduling.
const AGENT_KEYS: &str = include_str!("editor/agent.tsv");

/// The keys that may follow `before`, which is a file up to the cursor.
pub fn keys_at(kind: FileKind, before: &str) -> Vec<Key> {
    let open = open_blocks(before);
    let blocks: Vec<&str> = open.iter().map(|block| block.name).collect();
    let path = blocks.join(".");
    let rows = |table: &'static str| table.lines().map(|row| row.split('\t').collect::<Vec<_>>());
    let key = |name: &str, takes: &str, about: Option<&str>| Key {
        name: name.to_owned(),
        takes: takes.to_owned(),
        about: about.map(String::from),
    };
    match kind {
        FileKind::Jobspec => drivers::of_task(&open).or_else(|| jobspec_keys(&blocks)).unwrap_or_default(),
        FileKind::Cluster => {
            rows(CLUSTER_KEYS).filter(|row| row[0] == path).map(|row| key(row[1], row[2], Some(row[3]))).collect()
        }
        FileKind::AgentConfig => drivers::of_plugin(&open).unwrap_or_else(|| {
            let block = blocks.last().copied().unwrap_or_default();
            let about = |name| rows(AGENT_KEYS).find(|row| row[..2] == [block, name]).map(|row| row[2]);
            let keys = sandtable_fingerprint::keys_at(&blocks).into_iter();
            keys.map(|(name, takes)| key(name, takes, about(name))).collect()
        }),
        _ => Vec::new(),
    }
}

fn jobspec_keys(blocks: &[&str]) -> Option<Vec<Key>> {
    let schema = sandtable_jobspec::schema();
    let mut block = schema.iter().find(|block| block.id == "File")?;
    for name in blocks {
        let id = block.entries.iter().find(|entry| entry.name == *name)?.block?;
        block = schema.iter().find(|block| block.id == id)?;
    }
    let keys = block.entries.iter().map(|entry| {
        let takes = match entry.kind {
            "block" if entry.labelled => "labelled block",
            "string" => "text",
            "bool" => "boolean",
            other => other,
        };
        let default = entry.default.map(|default| format!(" Default: {default}.")).unwrap_or_default();
        let about = format!("{}{default}", entry.help).trim().to_owned();
        Key { name: entry.name.to_owned(), takes: takes.to_owned(), about: Some(about).filter(|it| !it.is_empty()) }
    });
    Some(keys.collect())
}

#[derive(Clone, Copy, Default)]
struct OpenBlock<'a> {
    name: &'a str,
    label: Option<&'a str>,
    /// What its `driver` attribute says, so far.
    driver: Option<&'a str>,
}

/// The blocks that are still open at the end of `text`, which need not parse.
fn open_blocks(text: &str) -> Vec<OpenBlock<'_>> {
    let (mut blocks, mut item, mut rest) = (Vec::<OpenBlock>::new(), OpenBlock::default(), text);
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(token_length(rest, first));
        match (first, blocks.last_mut()) {
            ('{' | '[' | '(', _) => blocks.push(std::mem::take(&mut item)),
            ('}' | ']' | ')', _) => drop(blocks.pop()),
            ('\n' | ',', _) => item = OpenBlock::default(),
            ('a'..='z' | 'A'..='Z' | '_', _) if item.name.is_empty() => item.name = token,
            ('"', Some(block)) if item.name == "driver" => block.driver = Some(token.trim_matches('"')),
            ('"', _) => item.label = Some(token.trim_matches('"')),
            _ => {}
        }
        rest = after;
    }
    blocks
}

/// The file with a top-level attribute set to an expression, and all else as it was.
pub fn set_attribute(name: &str, text: &str, attribute: &str, expression: &str) -> Result<String, Diagnostic> {
    let body = hcl::parse(&Source::new(name, text))?;
    let edited = hcl::edit::set_attribute(text, &body, attribute, expression);
    hcl::parse(&Source::new(name, &edited))?;
    Ok(edited)
}

/// The file without a top-level attribute.
pub fn remove_attribute(name: &str, text: &str, attribute: &str) -> Result<String, Diagnostic> {
    let body = hcl::parse(&Source::new(name, text))?;
    Ok(body.attribute(attribute).map_or_else(|| text.to_owned(), |found| hcl::edit::remove(text, found.span)))
}

/// The names under which a scenario keeps, or would keep, its `cluster.hcl` and its `steps.txt`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct OwnFiles {
    pub cluster: String,
    pub steps: String,
}

pub fn own_files(files: &Files) -> OwnFiles {
    let setup = survey(files);
    OwnFiles { cluster: setup.cluster_name().to_owned(), steps: setup.steps_name().to_owned() }
}

/// Which file is which, as far as they can be read. What is wrong with them is for a run to say.
fn survey(files: &Files) -> Setup {
    Setup::survey(files.clone(), Options::default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::Layout;

    fn find(kind: FileKind, before: &str, name: &str) -> Option<Key> {
        keys_at(kind, before).into_iter().find(|key| key.name == name)
    }

    #[test]
    fn the_keys_are_those_of_the_open_block() {
        let job = "job \"a\" {\n  meta { x = \"}\" } # {\n  group \"b\" {\n    ";
        assert_eq!(find(FileKind::Jobspec, job, "task").unwrap().takes, "labelled block");
        assert_eq!(find(FileKind::Jobspec, job, "datacenters"), None);
        assert_eq!(keys_at(FileKind::Jobspec, "job \"a\" {\n datacenters = ["), []);
        assert!(find(FileKind::AgentConfig, "host_network \"a\" { ", "cidr").unwrap().about.is_some());
    }

    #[test]
    fn every_key_offered_for_a_cluster_is_read() {
        for row in CLUSTER_KEYS.lines() {
            let [path, name, takes, _] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
            let item = match takes {
                "labelled block" => format!("{name} \"a\" {{}}"),
                "block" => format!("{name} {{}}"),
                _ => format!("{name} = 1"),
            };
            let wrap = |inner: String, block: &str| match block {
                "" => inner,
                "server" => format!("server {{\n{inner}\n}}"),
                _ => format!("{block} \"a\" {{\n{inner}\n}}"),
            };
            let complaints = |item: String| {
                let errors = Layout::parse("cluster.hcl", &path.rsplit('.').fold(item, wrap)).err().unwrap_or_default();
                errors.into_iter().map(|error| error.message).collect::<Vec<_>>()
            };
            let as_unknown = complaints(item.replacen(name, "qqqqqq", 1));
            let as_unknown: Vec<_> = as_unknown.iter().map(|message| message.replace("qqqqqq", name)).collect();
            assert_ne!(complaints(item), as_unknown, "{row}");
        }
    }

    #[test]
    fn an_edit_that_would_break_the_file_is_refused() {
        assert_eq!(set_attribute("f", "# mine\nseed = 1\n", "seed", "2").unwrap(), "# mine\nseed = 2\n");
        assert!(set_attribute("f", "", "zones", "[\"a\"").is_err());
    }
}
