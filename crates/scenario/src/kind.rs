//! What a file is, from its name and content. The guess must hold for a broken file too, so that the right reader
//! gets to say what is wrong with it.

use sandtable_fingerprint::{looks_like_agent_config, looks_like_ip_addr};
use sandtable_syntax::paste;
use serde::{Deserialize, Serialize};

use crate::files::base_name;
use crate::{sift, steps};

pub(crate) const CLUSTER: &str = "cluster.hcl";
pub(crate) const STEPS: &str = "steps.txt";
pub(crate) const STATE: &str = "state.json";
/// The var file that every job reads, whatever the steps say.
pub const INPUTS: &str = "inputs.vars.hcl";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum FileKind {
    Jobspec,
    AgentConfig,
    IpAddr,
    Cluster,
    Steps,
    State,
    Variables,
    Volume,
    NodePool,
    Namespace,
    /// Anything else, such as a template for `file()` to read.
    Data,
}

impl FileKind {
    /// The kind of a file that was named or pasted: by the reserved names, then by content. Within a scenario, what
    /// refers to a file comes before both.
    pub fn of(name: &str, text: &str) -> FileKind {
        if let Some(kind) = FileKind::reserved(name) {
            return kind;
        }
        let (base, guess) = (base_name(name), FileKind::of_text(text));
        let has_our_ending =
            [".hcl", ".json"].iter().any(|ending| base.ends_with(ending)) || sift::is_named_as_job(base);
        let is_nameless = !base.contains('.') || base.ends_with(".txt");
        let opens_a_block = || top_level(text).first().is_some_and(|item| item.is_block && !item.rest.starts_with(':'));
        match guess {
            _ if FileKind::begins_as_job(text) => FileKind::Jobspec,
            _ if !has_our_ending && (!is_nameless || text.starts_with("#!")) => sift::kind(name, text),
            FileKind::Jobspec => FileKind::Jobspec,
            _ if base.contains(".vars") || base.contains("vars.") => FileKind::Variables,
            FileKind::Data if base.contains(".nomad") && !text.trim().is_empty() => FileKind::Jobspec,
            FileKind::AgentConfig if is_nameless && !opens_a_block() => sift::kind(name, text),
            kind => kind,
        }
    }

    pub fn reserved(name: &str) -> Option<FileKind> {
        match base_name(name) {
            CLUSTER => Some(FileKind::Cluster),
            STEPS => Some(FileKind::Steps),
            STATE => Some(FileKind::State),
            _ => None,
        }
    }

    /// Whether it has a job, and nothing before it that a jobspec could not have.
    pub(crate) fn begins_as_job(text: &str) -> bool {
        let text = paste::clean(text);
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '/']));
        let first = lines.next().and_then(|line| line.split([' ', '"', '{']).next());
        first.is_some_and(|word| ["job", "variable", "variables", "locals"].contains(&word))
            && top_level(&text).iter().any(|item| item.is_block && item.name == "job")
    }

    pub(crate) fn of_text(text: &str) -> FileKind {
        let text = paste::clean(text);
        let items = top_level(&text);
        let has_block = |names: &[&str]| items.iter().any(|item| item.is_block && names.contains(&item.name));
        let has_value = |names: &[&str]| items.iter().any(|item| !item.is_block && names.contains(&item.name));
        let has_only = |names: &str| items.iter().all(|item| names.split(' ').any(|name| name == item.name));
        let has = |names: &[&str]| has_block(names) || has_value(names);
        if has_block(&["job", "Job"]) || has(&["TaskGroups"]) {
            FileKind::Jobspec
        } else if is_state(&text) {
            FileKind::State
        } else if is_steps(&text) {
            FileKind::Steps
        } else if looks_like_ip_addr(&text) {
            FileKind::IpAddr
        } else if has_block(&["machine", "workload"]) || has_value(&["nomad_version"]) && has_only(CLUSTER_KEYS) {
            FileKind::Cluster
        } else if has_block(&["node_pool"]) {
            FileKind::NodePool
        } else if has(&["type", "Type"]) && has(&["plugin_id", "PluginID", "capability", "host_path", "node_id"]) {
            FileKind::Volume
        } else if has_value(&["name", "Name"]) && has_only(NAMESPACE_KEYS) && !has_block(&["consul", "vault"]) {
            FileKind::Namespace
        } else if looks_like_agent_config(&text) || has_block(&["client", "server", "host_network", "host_volume"]) {
            FileKind::AgentConfig
        } else if has_block(&["variable", "variables", "locals", "group", "task"]) {
            FileKind::Jobspec
        } else if !items.is_empty() && items.iter().all(|item| !item.is_block) && !text.trim_start().starts_with('{') {
            FileKind::Variables
        } else {
            FileKind::Data
        }
    }
}

const CLUSTER_KEYS: &str = "format nomad_version seed namespace node_pool server accept";
const NAMESPACE_KEYS: &str = "name description quota meta capabilities node_pool_config vault consul \
                              Name Description Quota Meta Capabilities";

/// A name for pasted text. The caller makes it unique.
pub fn suggested_name(text: &str) -> String {
    let label = || {
        let text = paste::clean(text);
        let rest = top_level(&text).into_iter().find(|item| item.name == "job")?.rest;
        let label = rest.split('"').nth(1)?;
        let is_safe = label.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character));
        (is_safe && (1..=60).contains(&label.len())).then(|| label.to_owned())
    };
    let ending = if text.trim_start().starts_with('{') { "json" } else { "hcl" };
    match FileKind::of_text(text) {
        FileKind::Jobspec => format!("{}.nomad.{ending}", label().as_deref().unwrap_or("job")),
        FileKind::AgentConfig => format!("client.{ending}"),
        FileKind::IpAddr => "ip-addr.txt".to_owned(),
        FileKind::Cluster => CLUSTER.to_owned(),
        FileKind::Steps => STEPS.to_owned(),
        FileKind::State => STATE.to_owned(),
        FileKind::Variables => "job.vars.hcl".to_owned(),
        FileKind::Volume => format!("data.volume.{ending}"),
        FileKind::NodePool => format!("pool.{ending}"),
        FileKind::Namespace => format!("namespace.{ending}"),
        FileKind::Data => "pasted.txt".to_owned(),
    }
}

/// An imported cluster, a node in JSON, or a list of nodes.
fn is_state(text: &str) -> bool {
    let text = after_prompt(text);
    let has = |items: &[Item], name: &str| items.iter().any(|item| item.name == name);
    match text.trim_start().split_at_checked(1) {
        Some(("[", entries)) => has(&top_level(entries), "SchedulingEligibility"),
        Some(("{", _)) => {
            let items = top_level(text);
            has(&items, "SchedulingEligibility") || has(&items, "nodes") && has(&items, "allocations")
        }
        _ => false,
    }
}

/// A command's output, without the prompt or comments that were copied above it.
pub(crate) fn after_prompt(text: &str) -> &str {
    let is_above = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with(['$', '#', '/']);
    &text[text.split_inclusive('\n').take_while(is_above).map(str::len).sum()..]
}

fn is_steps(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.next().is_some_and(|line| {
        let mut words = line.trim_start_matches("$ ").split_whitespace();
        words.next().is_some_and(|verb| steps::VERBS.contains(&verb)) && !matches!(words.next(), Some("=" | "{"))
    })
}

pub(crate) struct Item<'a> {
    pub name: &'a str,
    pub is_block: bool,
    /// What follows the name on its line.
    pub rest: &'a str,
}

/// The outermost items of HCL or JSON, found without parsing it.
pub(crate) fn top_level(text: &str) -> Vec<Item<'_>> {
    let is_json = text.trim_start().starts_with('{');
    let (mut items, mut depth, mut expects_item) = (Vec::new(), -i32::from(is_json), true);
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = token_length(rest, first);
        let (token, after) = rest.split_at(length);
        match first {
            '{' | '[' | '(' => (depth, expects_item) = (depth + 1, is_json && depth < 0),
            '}' | ']' | ')' => depth = (depth - 1).max(0),
            '\n' if !is_json => expects_item = true,
            ',' => expects_item = true,
            '"' | 'a'..='z' | 'A'..='Z' | '_' if depth == 0 && expects_item => {
                expects_item = false;
                items.extend(item(token.trim_matches('"'), after));
            }
            _ => {}
        }
        rest = after;
    }
    items
}

fn item<'a>(name: &'a str, after: &'a str) -> Option<Item<'a>> {
    let end = after.char_indices().take(200).find(|(_, character)| *character == '\n');
    let rest = after[..end.or(after.char_indices().nth(200)).map_or(after.len(), |(offset, _)| offset)].trim();
    let is_block = match rest.strip_prefix(':') {
        Some(value) => value.trim_start().starts_with('{') || value.trim_start().starts_with("[{"),
        None if rest.starts_with('=') => false,
        None if rest.contains('{') || rest.starts_with('"') => true,
        None => return None,
    };
    Some(Item { name, is_block, rest })
}

/// The length of the comment, string, heredoc, word or single character at the start of `text`.
pub(crate) fn token_length(text: &str, first: char) -> usize {
    let line_end = || text.find('\n').unwrap_or(text.len());
    let is_word = |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    match first {
        '#' => line_end(),
        '/' if text.starts_with("//") => line_end(),
        '/' if text.starts_with("/*") => text.find("*/").map_or(text.len(), |end| end + 2),
        '<' if text.starts_with("<<") => {
            let marker = text[2..line_end()].trim_start_matches('-').trim();
            let body = text.split_inclusive('\n').skip(1).take_while(|line| line.trim() != marker);
            line_end() + body.map(str::len).sum::<usize>()
        }
        '"' => {
            let mut is_escaped = false;
            let closes = |character: char| {
                let closes = character == '\n' || character == '"' && !is_escaped;
                is_escaped = character == '\\' && !is_escaped;
                closes
            };
            text[1..].find(closes).map_or(text.len(), |end| end + 1 + usize::from(text[end + 1..].starts_with('"')))
        }
        _ if is_word(first) => text.find(|character| !is_word(character)).unwrap_or(text.len()),
        _ => first.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_text_needs_no_name() {
        for (text, kind) in [
            ("locals {\n a = <<EOF\nclient {\nEOF\n}\njob \"x\" {\n  group", FileKind::Jobspec),
            ("```hcl\n# machine \"a\" {}\njob \"x\" {}\n```", FileKind::Jobspec),
            (r#"{"Job":{"ID":"x"}}"#, FileKind::Jobspec),
            ("{\n \"ID\": \"x\",\n \"TaskGroups\": []}", FileKind::Jobspec),
            ("  host_network \"a\" {\n cidr = \"10.0.0.0/8\"\n", FileKind::AgentConfig),
            (r#"{"client": {"enabled": true}}"#, FileKind::AgentConfig),
            ("2: eth0: <BROADCAST,UP> mtu 1500\n    inet 10.0.0.1/24 scope global eth0", FileKind::IpAddr),
            ("machine \"a\" {}", FileKind::Cluster),
            ("nomad_version = \"1.8.0\"", FileKind::Cluster),
            ("# go\n$ nomad job run x.hcl", FileKind::Steps),
            ("name = \"v\"\ntype = \"host\"\nplugin_id = \"mkdir\"", FileKind::Volume),
            (r#"[ {"ID": "a", "SchedulingEligibility": "eligible"}]"#, FileKind::State),
            ("$ nomad node status -json 0a\n{\"SchedulingEligibility\": \"\"}", FileKind::State),
            ("node_pool \"gpu\" {}", FileKind::NodePool),
            ("name = \"prod\"\ndescription = \"x\"", FileKind::Namespace),
            ("image = \"x\"\nsizes = {\n job = 1 }", FileKind::Variables),
            ("Dear reader, the job is {done}", FileKind::Data),
        ] {
            assert_eq!(FileKind::of("pasted", text), kind, "{text}");
        }
    }

    #[test]
    fn names_decide_before_content() {
        assert_eq!(FileKind::of("dir/steps.txt", "job \"x\" {}"), FileKind::Steps);
        assert_eq!(FileKind::of("README.md", "Run this:\n\njob \"x\" {}"), FileKind::Data);
        assert_eq!(FileKind::of("web.nomad.hcl", "jbo \"x\" {}"), FileKind::Jobspec);
        assert_eq!(FileKind::of("prod.vars.hcl", "datacenter = \"x\""), FileKind::Variables);
    }

    #[test]
    fn a_pasted_job_is_named_after_itself_if_that_is_safe() {
        assert_eq!(suggested_name("job \"web\" {}"), "web.nomad.hcl");
        assert_eq!(suggested_name("job \"<img>\" {}"), "job.nomad.hcl");
    }
}
