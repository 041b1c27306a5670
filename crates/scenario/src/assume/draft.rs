//! An assumed machine, on its way to becoming a block of `cluster.hcl`. What is assumed is always written as that
//! text and read back, so writing the assumptions out cannot change a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use sandtable_syntax::hcl::quote;

/// With more machines than this, alike ones share a block even when some differ.
const MOST_BLOCKS: usize = 12;
const PERMISSIVE: &str = "permissive";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Draft {
    /// Set where a file or a step decides it.
    pub name: Option<String>,
    /// Values are HCL.
    pub settings: Vec<(&'static str, String)>,
    pub meta: BTreeMap<String, String>,
    pub attributes: BTreeMap<String, String>,
    /// Blocks of the agent's `client` block.
    pub client: BTreeSet<String>,
    pub blocks: BTreeSet<String>,
}

impl Draft {
    pub fn set(&mut self, key: &'static str, value: String) {
        self.settings.retain(|(known, _)| *known != key);
        self.settings.push((key, value));
    }

    /// For a machine whose client's config was not given whole. A note of its own lists what tasks make of that.
    pub fn make_permissive(&mut self) {
        self.set(PERMISSIVE, "true".to_owned());
    }

    pub fn has(&self, key: &str) -> bool {
        self.settings.iter().any(|(known, _)| *known == key)
    }

    fn write(&self, name: &str, count: Option<usize>, Written { text: out, summaries }: &mut Written) {
        let object = |key, map: &BTreeMap<String, String>| {
            let pairs: Vec<String> =
                map.iter().map(|(key, value)| format!("{} = {}", quote(key), quote(value))).collect();
            (!pairs.is_empty()).then(|| (key, format!("{{ {} }}", pairs.join(", "))))
        };
        let count = count.map(|count| ("count", count.to_string()));
        let objects = [object("meta", &self.meta), object("attributes", &self.attributes)].into_iter().flatten();
        let settings: Vec<(&str, String)> = count.into_iter().chain(self.settings.clone()).chain(objects).collect();
        let facts =
            settings.iter().filter(|(key, _)| *key != PERMISSIVE).map(|(key, value)| format!("{key} = {value}"));
        let parts = self.blocks.iter().map(|block| crate::words::spaced(block));
        let heads = self.client.iter().map(|block| block.split(" {").next().unwrap_or_default().to_owned());
        summaries.push(format!("{name}: {}", facts.chain(parts).chain(heads).take(16).collect::<Vec<_>>().join(", ")));
        let width = settings.iter().map(|(key, _)| key.len()).max().unwrap_or(0);
        let _ = writeln!(out, "\nmachine {} {{", quote(name));
        for (key, value) in settings {
            let _ = writeln!(out, "  {key:width$} = {value}");
        }
        for block in &self.blocks {
            let _ = writeln!(out, "\n  {}", block.replace('\n', "\n  "));
        }
        if !self.client.is_empty() {
            out.push_str("\n  extra_config = <<-EOF\n    client {\n");
            for block in &self.client {
                let _ = writeln!(out, "      {}", block.replace("${", "$${").replace("%{", "%%{"));
            }
            out.push_str("    }\n  EOF\n");
        }
        out.push_str("}\n");
    }
}

#[derive(Default)]
pub(super) struct Written {
    pub text: String,
    /// Each block on one line.
    pub summaries: Vec<String>,
}

/// Machines without a name of their own become `STEM-1`, `STEM-2` and so on.
pub(super) fn write(drafts: &[Draft], stem: &str) -> Written {
    let mut kinds: BTreeMap<&Draft, (usize, usize)> = BTreeMap::new();
    for (index, draft) in drafts.iter().enumerate().filter(|(_, draft)| draft.name.is_none()) {
        kinds.entry(draft).or_insert((index, 0)).1 += 1;
    }
    let mut taken = BTreeSet::new();
    let mut unique = |wish: &str| {
        let mut names = [wish.to_owned()].into_iter().chain((2..).map(|number| format!("{wish}.{number}")));
        names.find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    let is_plain = drafts.iter().all(|draft| draft.name.as_ref().is_none_or(|name| !name.starts_with(stem)));
    let stem = if is_plain { stem } else { "host" };
    let mut out = Written::default();
    for (index, draft) in drafts.iter().enumerate() {
        match (&draft.name, kinds.get(draft)) {
            (Some(name), _) => draft.write(&unique(name), None, &mut out),
            _ if kinds.len() > 1 && drafts.len() <= MOST_BLOCKS => {
                draft.write(&unique(&format!("{stem}-{}", index + 1)), None, &mut out);
            }
            (None, Some(&(first, count))) if first == index => {
                let name = if kinds.len() == 1 { stem.to_owned() } else { format!("{stem}{}", index + 1) };
                draft.write(&unique(&name), Some(count), &mut out);
            }
            _ => {}
        }
    }
    out
}

pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("[{}]", items.into_iter().map(|item| quote(item.as_ref())).collect::<Vec<_>>().join(", "))
}

pub(super) fn interface(name: &str, addresses: &[String]) -> String {
    format!("interface {} {{ addresses = {} }}", quote(name), list(addresses))
}

pub fn volume(kind: &str, name: &str, namespace: &str) -> String {
    let body = if namespace == "default" { String::new() } else { format!(" namespace = {} ", quote(namespace)) };
    format!("{kind} {} {{{body}}}", quote(name))
}
