//! The text of a policy, in HCL1 or JSON, as rules.

use std::collections::BTreeMap;

use sandtable_syntax::hcl1::{self, Item, Key, Kind};

/// What has one level for the whole cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    Agent,
    Node,
    Operator,
    Plugin,
    Quota,
    Sentinel,
}

/// Among several policies the greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    List,
    Read,
    Write,
    Deny,
}

#[derive(Debug, Default)]
pub struct Rules {
    pub(super) namespaces: Vec<Rule>,
    pub(super) host_volumes: Vec<Rule>,
    pub(super) node_pools: Vec<Rule>,
    pub(super) areas: BTreeMap<Area, Level>,
}

#[derive(Debug)]
pub(super) struct Rule {
    pub pattern: String,
    pub capabilities: Vec<&'static str>,
    /// A namespace's rules for variables.
    pub paths: Vec<Rule>,
}

impl Rule {
    pub fn denies(&self) -> bool {
        self.capabilities.contains(&"deny")
    }
}

/// What a kind of labelled block may say. Lists are words between spaces.
struct Vocabulary {
    noun: &'static str,
    /// What a name may hold besides letters and digits. `None` is anything.
    punctuation: Option<&'static str>,
    /// What `policy = "read"` stands for, what `"write"` adds, and what only `capabilities` can give.
    read: &'static str,
    write: &'static str,
    other: &'static str,
}

const NAMESPACE: Vocabulary = Vocabulary {
    noun: "namespace",
    punctuation: Some("-*"),
    read: "list-jobs parse-job read-job csi-list-volume csi-read-volume read-job-scaling list-scaling-policies \
           read-scaling-policy host-volume-read",
    write: "scale-job submit-job dispatch-job read-logs read-fs alloc-exec alloc-lifecycle csi-mount-volume \
            csi-write-volume submit-recommendation host-volume-create",
    other: "alloc-node-exec csi-register-plugin sentinel-override host-volume-register host-volume-write \
            host-volume-delete register-job revert-job deregister-job purge-job evaluate-job plan-job tag-job-version \
            stable-job fail-deployment pause-deployment promote-deployment unblock-deployment cancel-deployment \
            set-alloc-health-deployment gc-allocation pause-allocation force-periodic-job delete-service-registration",
};
const SCALE: &str =
    "list-scaling-policies read-scaling-policy read-job-scaling scale-job read-job submit-recommendation";
const HOST_VOLUME: Vocabulary = Vocabulary {
    noun: "host volume",
    punctuation: Some("-*"),
    read: "mount-readonly",
    write: "mount-readwrite",
    other: "",
};
const NODE_POOL: Vocabulary =
    Vocabulary { noun: "node pool", punctuation: Some("-_*"), read: "read", write: "write delete", other: "" };
const PATH: Vocabulary =
    Vocabulary { noun: "variable", punctuation: None, read: "read list", write: "write destroy", other: "" };

/// Capabilities that bring others with them.
const IMPLIED: [(&str, &str); 3] = [
    ("host-volume-write", "host-volume-register host-volume-delete host-volume-create host-volume-read"),
    ("host-volume-register", "host-volume-create host-volume-read"),
    ("host-volume-create", "host-volume-read"),
];

impl Rules {
    pub fn parse(text: &str) -> Result<Rules, String> {
        let file = hcl1::parse(text).map_err(|error| {
            let at = sandtable_syntax::Source::new("", text).locate(error.span);
            format!("Failed to parse ACL Policy: At {}:{}: {}", at.line, at.column, error.message.text)
        })?;
        if file.dropped.is_some() {
            return Err("Failed to parse ACL Policy: a value or a comma is missing".to_owned());
        }
        let mut rules = Rules::default();
        for item in &file.items {
            let area = match &*item.keys[0].text {
                "namespace" => {
                    rules.namespaces.extend(labelled(item, &NAMESPACE)?);
                    continue;
                }
                "host_volume" => {
                    rules.host_volumes.extend(labelled(item, &HOST_VOLUME)?);
                    continue;
                }
                "node_pool" => {
                    rules.node_pools.extend(labelled(item, &NODE_POOL)?);
                    continue;
                }
                "agent" => Some(Area::Agent),
                "node" => Some(Area::Node),
                "operator" => Some(Area::Operator),
                "plugin" => Some(Area::Plugin),
                "quota" => Some(Area::Quota),
                "sentinel" => Some(Area::Sentinel),
                _ => None,
            };
            let area = area.filter(|area| !rules.areas.contains_key(area));
            let area = area.ok_or_else(|| format!("Invalid or duplicate policy keys: {}", item.keys[0].text))?;
            rules.areas.extend(level(item, area)?.map(|level| (area, level)));
        }
        Ok(rules)
    }
}

/// The items inside a block. Keys after the first, as JSON has them, stand for blocks within blocks.
fn inside(item: &Item) -> Result<Vec<Item>, String> {
    let of = |value: &hcl1::Value| match &value.kind {
        Kind::Object(object) => Ok(object.items.clone()),
        _ => Err(format!("Failed to parse ACL Policy: {} must be a block", item.keys[0].text)),
    };
    match (&item.keys[1..], &item.value.kind) {
        ([], Kind::List(blocks)) => Ok(blocks.iter().map(of).collect::<Result<Vec<_>, _>>()?.concat()),
        ([], _) => of(&item.value),
        (keys, _) => Ok(vec![Item { keys: keys.to_vec(), value: item.value.clone() }]),
    }
}

fn named<'a>(items: &'a [Item], name: &'a str) -> impl Iterator<Item = &'a Item> {
    items.iter().filter(move |item| item.keys.first().is_some_and(|key: &Key| key.text.eq_ignore_ascii_case(name)))
}

fn word(value: &hcl1::Value) -> &str {
    match &value.kind {
        Kind::Text(text) | Kind::Integer(text) | Kind::Fraction(text) => text,
        _ => "?",
    }
}

fn level(item: &Item, area: Area) -> Result<Option<Level>, String> {
    let items = inside(item)?;
    Ok(Some(match named(&items, "policy").last().map_or("", |policy| word(&policy.value)) {
        "deny" => Level::Deny,
        "write" => Level::Write,
        "read" => Level::Read,
        "list" if area == Area::Plugin => Level::List,
        // They are all about snapshots, licences and keyrings.
        "" if area == Area::Operator && named(&items, "capabilities").next().is_some() => return Ok(None),
        other => return Err(format!("Invalid {} policy: {other:?}", item.keys[0].text)),
    }))
}

fn labelled(item: &Item, vocabulary: &Vocabulary) -> Result<Vec<Rule>, String> {
    let blocks = inside(item)?;
    let is_block = |item: &Item| matches!(item.value.kind, Kind::Object(_) | Kind::List(_)) || item.keys.len() > 1;
    if blocks.is_empty() || !blocks.iter().all(is_block) {
        return Err(format!("Invalid {} name: the block needs one", vocabulary.noun));
    }
    blocks.iter().map(|block| rule(&block.keys[0].text, &inside(block)?, vocabulary)).collect()
}

fn rule(name: &str, items: &[Item], vocabulary: &Vocabulary) -> Result<Rule, String> {
    let Vocabulary { noun, punctuation, read, write, other } = *vocabulary;
    let is_allowed = |it: char| punctuation.is_none_or(|allowed| it.is_ascii_alphanumeric() || allowed.contains(it));
    if !(1..=128).contains(&name.len()) || !name.chars().all(is_allowed) || name.starts_with('/') {
        return Err(format!("Invalid {noun} name: {name:?}"));
    }
    let policy = named(items, "policy").last().map_or("", |policy| word(&policy.value));
    let granted = match policy {
        "" => ["", ""],
        "deny" => ["deny", ""],
        "read" => [read, ""],
        "write" => [read, write],
        "scale" if noun == NAMESPACE.noun => [SCALE, ""],
        _ => return Err(format!("Invalid {noun} policy: {policy:?} for {name:?}")),
    };
    let mut capabilities: Vec<&'static str> = granted.into_iter().flat_map(str::split_whitespace).collect();
    for list in named(items, "capabilities") {
        let Kind::List(values) = &list.value.kind else { return Err("capabilities must be a list".to_owned()) };
        for wanted in values.iter().map(word) {
            let known =
                [read, write, other, "deny"].into_iter().flat_map(str::split_whitespace).find(|it| *it == wanted);
            capabilities.push(known.ok_or_else(|| format!("Invalid {noun} capability '{wanted}' for '{name}'"))?);
            let implied = IMPLIED.iter().filter(|(by, _)| *by == wanted);
            capabilities.extend(implied.flat_map(|(_, more)| more.split(' ')));
            capabilities.extend((noun == PATH.noun && wanted == "read").then_some("list"));
        }
    }
    let mut paths = Vec::new();
    if noun == NAMESPACE.noun {
        for variables in named(items, "variables") {
            for path in named(&inside(variables)?, "path") {
                paths.extend(labelled(path, &PATH)?);
            }
            if paths.is_empty() {
                return Err(format!("Invalid variable policy: no variable paths in namespace {name}"));
            }
        }
    }
    Ok(Rule { pattern: name.to_owned(), capabilities, paths })
}

#[cfg(test)]
mod tests {
    use super::Rules;

    #[test]
    fn policies_are_judged_as_nomad_judges_them() {
        for valid in ["", r#"namespace "default" { nope = 1 }"#, r#"operator { capabilities = ["snapshot-save"] }"#] {
            assert!(Rules::parse(valid).is_ok(), "{valid}");
        }
        for invalid in [
            "x = 1",
            "namespace {",
            r#"namespace "default" { policy = "x" }"#,
            r#"namespace "default" { policy = 1 }"#,
            r#"namespace "default" { capabilities = ["x"] }"#,
            r#"namespace "default" { variables { } }"#,
            r#"namespace "a b" { policy = "read" }"#,
            r#"namespace { policy = "read" }"#,
            r#"host_volume "a" { policy = "scale" }"#,
            r#"node { policy = "list" }"#,
            "node {}",
            "node { policy = \"read\" }\nnode { policy = \"write\" }",
        ] {
            assert!(Rules::parse(invalid).is_err(), "{invalid}");
        }
    }
}
