//! Which of a folder's files are ours. One is if its name says so or it parses as ours. Of the others, those that look
//! like ours are set aside, so that the report can name them.

use sandtable_fingerprint::{AgentConfig, looks_like_ip_addr, parse_ip_addr};
use sandtable_model::Release;
use sandtable_syntax::{Diagnostic, Source, hcl, hcl1, paste};

use crate::files::{base_name, stem};
use crate::kind::{after_prompt, top_level};
use crate::layout::Layout;
use crate::steps::{self, Action};
use crate::{FileKind, placeholders};

/// The blocks of an ACL policy. Some share their names with those of configs and specs.
const POLICY_BLOCKS: [&str; 8] =
    ["namespace", "node", "node_pool", "agent", "operator", "quota", "host_volume", "plugin"];

/// Why a file that looks like ours has no part in the run.
#[derive(Clone, Debug, PartialEq)]
pub enum Aside {
    Template,
    Broken(Diagnostic),
    /// The job is inside a file of some other language.
    Embedded,
    /// Its name is that of this file, with a further ending.
    BackupOf(String),
    /// The job is an example in a document.
    Quoted,
}

/// Whether a file that was found in a folder could have a bearing on a run even if nothing refers to it.
pub fn may_matter(name: &str, text: &str) -> bool {
    name.ends_with(".hcl")
        || placeholders::rendered_by(name, text).next().is_some()
        || looks_like_ours(name, text)
        || kind(name, text) != FileKind::Data
}

/// Whether the name alone makes it an error for the file to be broken.
pub fn is_named_as_ours(name: &str) -> bool {
    is_named_as_job(name) || FileKind::reserved(name).is_some() && !name.contains('/')
}

pub(crate) fn is_named_as_job(name: &str) -> bool {
    [".nomad", ".nomad.hcl", ".nomad.json"].iter().any(|ending| name.ends_with(ending))
}

/// The kind of a file that was found in a folder.
pub fn kind(name: &str, text: &str) -> FileKind {
    let guess = FileKind::of_text(text);
    let text = paste::clean(text);
    match FileKind::reserved(name) {
        Some(kind) if !has_job(&text) && (!name.contains('/') || kind == guess || is_part_of(kind, &text)) => kind,
        _ if text.trim().is_empty() || is_policy(&text) => FileKind::Data,
        _ if parses_as(guess, name, &text) => guess,
        _ if guess == FileKind::AgentConfig && is_named_as_config(name) && has_role(&text) => guess,
        _ if is_named_as_job(name) => FileKind::Jobspec,
        _ if [".vars.hcl", ".vars.json"].iter().any(|ending| name.ends_with(ending)) => FileKind::Variables,
        _ => FileKind::Data,
    }
}

/// For a file with a reserved name, whose first lines do not give it away.
fn is_part_of(kind: FileKind, text: &str) -> bool {
    match kind {
        FileKind::Cluster => Layout::parse("", text).is_ok(),
        FileKind::Steps => text.lines().any(|line| matches!(steps::Line::parse(line), Ok(Some(_)))),
        _ => false,
    }
}

fn parses_as(kind: FileKind, name: &str, text: &str) -> bool {
    let is_json = hcl::is_json(text);
    match kind {
        FileKind::Jobspec => has_job(text) && syntax_error(name, text).is_none(),
        FileKind::AgentConfig => AgentConfig::parse(name, text, &Release::default())
            .is_ok_and(|config| config.has_client() || config.has_server() || !is_of_a_sibling(name)),
        FileKind::IpAddr => {
            after_prompt(text).lines().take(2).any(looks_like_ip_addr) && parse_ip_addr(name, text).is_ok()
        }
        FileKind::Cluster => Layout::parse(name, text).is_ok(),
        // A shell script or a crib sheet may well hold nothing but `nomad` and `sleep`.
        FileKind::Steps => steps::parse(name, text).is_ok_and(|lines| {
            lines.iter().any(|line| matches!(line.action, Action::Expect(_) | Action::Settle | Action::Snapshot(_)))
        }),
        FileKind::State => text.contains("\"SchedulingEligibility\""),
        FileKind::Variables => (name.ends_with(".hcl") || name.contains("var")) && syntax_error(name, text).is_none(),
        // Any manifest has a name and a description.
        FileKind::Namespace if !name.contains("namespace") && (is_json || top_level(text).len() == 1) => false,
        FileKind::Volume | FileKind::NodePool | FileKind::Namespace => hcl1::parse(text).is_ok(),
        FileKind::Data => false,
    }
}

pub(crate) fn syntax_error(name: &str, text: &str) -> Option<Diagnostic> {
    let source = Source::new(name, text);
    if hcl::is_json(text) { hcl::parse_json(&source).err() } else { hcl::parse(&source).err() }
}

/// Consul's and Vault's configs share many settings with Nomad's.
fn is_of_a_sibling(name: &str) -> bool {
    let last = |word| name.rfind(word);
    let folder_is_nomads = crate::files::parent(name).rsplit('/').next().is_some_and(|it| it.contains("nomad"));
    !folder_is_nomads && last("consul").max(last("vault")) > last("nomad")
}

fn is_named_as_config(name: &str) -> bool {
    name.ends_with(".hcl") && ["client", "server", "agent", "nomad"].contains(&stem(name))
}

fn is_policy(text: &str) -> bool {
    let items = top_level(text);
    let grants = |word| text.split(word).skip(1).any(|rest: &str| rest.trim_start().starts_with('='));
    items.iter().all(|item| item.is_block && POLICY_BLOCKS.contains(&item.name))
        && (grants("policy") || grants("capabilities"))
        && !text.contains("config")
}

fn has_job(text: &str) -> bool {
    if hcl::is_json(text) {
        text.contains("\"TaskGroups\"") || ["\"job\"", "\"task\"", "\"driver\""].iter().all(|key| text.contains(key))
    } else {
        top_level(text).iter().any(|item| item.is_block && item.name == "job")
    }
}

fn has_role(text: &str) -> bool {
    let opens = |line: &str| {
        let rest = ["client", "server"].into_iter().find_map(|role| line.trim_start().strip_prefix(role));
        rest.is_some_and(|rest| rest.trim_start().starts_with('{'))
    };
    text.lines().any(opens) && text.contains("enabled")
}

/// Goes by lines, so that it holds for a template, and for a job inside a script.
pub(crate) fn looks_like_job(name: &str, text: &str) -> bool {
    let has_block = |kind: &str| {
        let mut rests = text.lines().filter_map(|line| line.trim_start().strip_prefix(kind));
        rests.any(|rest| {
            rest.starts_with([' ', '\t', '"']) && rest.contains('{') && !rest.trim_start().starts_with(['=', ':'])
        })
    };
    has_block("job") && (has_block("group") || has_block("task") || name.contains("nomad"))
        || hcl::is_json(text) && has_job(text)
        || base_name(name).contains(".nomad.") && paste::placeholder(text).is_some()
}

/// Whether the file has the look of a job or an agent's config, whatever else it is.
pub fn looks_like_ours(name: &str, text: &str) -> bool {
    looks_like_job(name, text) || has_role(text)
}

/// What to say of a file that is neither ours nor a template.
pub fn aside(name: &str, text: &str) -> Option<Aside> {
    let is_hcl = name.ends_with(".hcl");
    if looks_like_job(name, text) {
        let is_meant_as_one = is_hcl || hcl::is_json(text) || FileKind::begins_as_job(text);
        match syntax_error(name, text) {
            Some(error) if is_meant_as_one => Some(Aside::Broken(error)),
            _ if text.lines().any(|line| line.trim_start().starts_with("```")) => Some(Aside::Quoted),
            _ => Some(Aside::Embedded),
        }
    } else if is_hcl && has_role(text) {
        AgentConfig::parse(name, text, &Release::default()).err().map(|error| Aside::Broken(*error.diagnostic))
    } else {
        None
    }
}

/// The name of which this one would be a backup, as `web.nomad.orig` and `web.nomad~` are of `web.nomad`.
pub(crate) fn original(name: &str) -> Option<&str> {
    let is_plain = [".hcl", ".json"].iter().any(|ending| name.ends_with(ending));
    name.strip_suffix('~')
        .or(name.rsplit_once('.').map(|(head, _)| head).filter(|head| !is_plain && head.contains('.')))
}
