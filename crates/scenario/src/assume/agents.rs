//! Which agent configs make one agent, for a scenario that does not say.

use sandtable_fingerprint::AgentConfig;
use sandtable_syntax::Diagnostic;

use crate::FileKind;
use crate::files::{parent, shared_folders};
use crate::setup::Setup;

/// An agent's config, with the files that have no role of their own merged beneath it.
pub(super) struct Agent {
    pub files: Vec<String>,
    pub config: AgentConfig,
}

pub(super) struct Agents {
    pub clients: Vec<Agent>,
    /// The first, if there are several.
    pub server: Option<Agent>,
}

type File<'a> = (&'a str, AgentConfig);

pub(super) fn agents(setup: &Setup) -> Result<Agents, Vec<Diagnostic>> {
    let files = parsed(setup)?;
    let has_role = |file: &&File| (file.1.has_client() || file.1.has_server()) && !is_supplement(file, &files);
    let (roles, bases): (Vec<&File>, Vec<&File>) = files.iter().partition(has_role);
    // A folder may hold several clusters, so a base goes only to the agents that lie nearest to it.
    let nearest = |base: &File| roles.iter().map(|role| shared_folders(base.0, role.0)).max();
    let bases: Vec<_> = bases.into_iter().map(|base| (base, nearest(base))).collect();
    let with_bases = |own: &&File| {
        let near = bases.iter().filter(|(base, nearest)| Some(shared_folders(base.0, own.0)) == *nearest);
        merged(near.map(|(base, _)| *base).chain([*own]))
    };
    let mut clients: Vec<Agent> = roles.iter().filter(|(_, it)| it.has_client()).map(with_bases).collect();
    // A config without a role says too little to stand for a cluster, unless the user has chosen it.
    if roles.is_empty() && files.iter().any(|(name, _)| !setup.options.found.contains(*name)) {
        clients.push(merged(files.iter()));
    }
    Ok(Agents { clients, server: roles.iter().find(|(_, it)| it.has_server()).map(with_bases) })
}

fn parsed(setup: &Setup) -> Result<Vec<File<'_>>, Vec<Diagnostic>> {
    let mut names = setup.all(FileKind::AgentConfig);
    names.sort();
    let (mut parsed, mut errors) = (Vec::new(), Vec::new());
    for name in names {
        match AgentConfig::parse(name, setup.text(name), &setup.release) {
            Ok(config) => parsed.push((name, config)),
            Err(error) => errors.push(*error.diagnostic),
        }
    }
    if errors.is_empty() { Ok(parsed) } else { Err(errors) }
}

/// A `client` block that enables nothing, beside a file that does, is more of that client's: its volumes, say.
fn is_supplement((name, config): &File, files: &[File]) -> bool {
    let is_enabled = |config: &AgentConfig| config.flag("client.enabled");
    let is_silent = config.place("client.enabled").is_none() && !config.has_server() && config.name().is_none();
    is_silent && files.iter().any(|(other, config)| parent(other) == parent(name) && is_enabled(config))
}

fn merged<'a>(files: impl Iterator<Item = &'a File<'a>>) -> Agent {
    let mut agent = Agent { files: Vec::new(), config: AgentConfig::default() };
    for (name, config) in files {
        agent.files.push((*name).to_owned());
        agent.config.merge(config);
    }
    agent
}
