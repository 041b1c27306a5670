//! A task's environment on its node, and the replacing of `${name}`.
//!
//! Nothing is built for an allocation until it is asked for, and then only that one value.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::SocketAddr;

use sandtable_model::alloc::{Alloc, TaskGrant};
use sandtable_model::job::{Group, Job, Task};
use sandtable_model::node::Node;
use sandtable_model::{Quirk, Release, Uuid};

use crate::names::{BRIDGE_IP, Names, Origin, Side};

/// Stands for a value that the files do not tell. No text that holds it is ever judged.
pub const STAND_IN: &str = "assumed-value";

/// Whether a text holds a stand-in, or is the digest that `import` left in place of a value.
pub fn is_unsure(text: &str) -> bool {
    text.contains(STAND_IN) || sandtable_model::job::holds_digest(text)
}

const ENVOY_VERSION: &str = "${NOMAD_envoy_version}";

const NODE_NAMES: [&str; 6] =
    ["node.unique.id", "node.unique.name", "node.datacenter", "node.region", "node.class", "node.pool"];

/// One task of one allocation, where it was placed.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub job: &'a Job,
    pub group: &'a Group,
    pub task: &'a Task,
    pub alloc: &'a Alloc,
    pub alloc_id: Uuid,
    pub node: &'a Node,
    pub release: Release,
}

/// What a task gains on its way to the driver.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Added {
    /// From templates with `env = true`. They win over the `env` block, which cannot see them.
    pub variables: BTreeMap<String, String>,
    /// By their whole names: `secret.BLOCK.ITEM`.
    pub secrets: BTreeMap<String, String>,
    /// There may be more variables than these, so an unknown name is no mistake.
    pub may_have_more_variables: bool,
    /// Likewise for the items of secrets.
    pub may_have_more_secrets: bool,
}

impl Added {
    pub const NOTHING: &Added = &Added {
        variables: BTreeMap::new(),
        secrets: BTreeMap::new(),
        may_have_more_variables: false,
        may_have_more_secrets: false,
    };
}

#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub placement: Placement<'a>,
    pub names: &'a Names,
    pub added: &'a Added,
}

impl<'a> Placement<'a> {
    /// The allocation's folder on the machine.
    pub fn alloc_dir(&self) -> String {
        format!("{}/{}", self.node.client.alloc_dir, self.alloc_id)
    }

    /// The task's folder on the machine.
    pub fn task_dir(&self) -> String {
        format!("{}/{}", self.alloc_dir(), self.task.name)
    }

    /// The task has a root folder of its own, and sees its folders as `/alloc`, `/local` and `/secrets`.
    pub fn has_own_root(&self) -> bool {
        !matches!(&*self.task.driver, "raw_exec" | "exec2" | "mock_driver")
    }

    /// It has none of the agent's own environment.
    pub fn runs_image(&self) -> bool {
        matches!(&*self.task.driver, "docker" | "podman" | "qemu")
    }

    /// It is a proxy, a gateway or a native service of Consul's mesh.
    pub(crate) fn is_in_mesh(&self) -> bool {
        self.task.kind.starts_with("connect-")
    }

    fn grant(&self) -> Option<&'a TaskGrant> {
        self.alloc.resources.tasks.iter().find(|grant| grant.name == self.task.name)
    }

    fn of_node(&self, name: &str) -> Option<&'a str> {
        let node = self.node;
        match name {
            "node.unique.id" => Some(&node.id),
            "node.unique.name" => Some(&node.name),
            "node.datacenter" => Some(&node.datacenter),
            "node.region" => Some(&self.job.region),
            "node.class" => Some(&node.class),
            "node.pool" => Some(&node.pool),
            _ => match name.split_once('.')? {
                ("attr", key) => node.attributes.get(key),
                ("meta", key) => node.meta.get(key).map(String::as_str),
                _ => None,
            },
        }
    }

    fn port(&self, label: &str, task: Option<&str>, side: Side) -> Option<String> {
        let resources = &self.alloc.resources;
        let owner = |position: u16| resources.tasks.get(usize::from(position)).map(|grant| &*grant.name);
        let port = resources.ports.iter().find(|port| *port.label == *label && port.task.and_then(owner) == task)?;
        let inner = if port.to > 0 { port.to } else { port.value.into() };
        Some(match side {
            Side::Inner => inner.to_string(),
            Side::Host => port.value.to_string(),
            Side::HostIp => port.address.to_string(),
            Side::HostAddress => SocketAddr::new(port.address, port.value).to_string(),
            Side::InnerAddress => format!("{BRIDGE_IP}:{inner}"),
        })
    }

    fn value(&self, origin: &'a Origin) -> Option<Cow<'a, str>> {
        let positive = |amount: i64| if amount > 0 { Some(amount.to_string()) } else { None };
        let owned = match origin {
            Origin::Fixed(text) | Origin::Meta(text) => return Some(text.into()),
            Origin::Datacenter => return Some(self.node.datacenter.as_str().into()),
            Origin::AllocDir if self.has_own_root() => "/alloc".to_owned(),
            Origin::AllocDir => format!("{}/alloc", self.alloc_dir()),
            Origin::TaskDir(folder) if self.has_own_root() => format!("/{folder}"),
            Origin::TaskDir(folder) => format!("{}/{folder}", self.task_dir()),
            Origin::ApiSocket => format!("unix://{}", self.value(&Origin::TaskDir("secrets/api.sock"))?),
            Origin::AllocId => self.alloc_id.to_string(),
            Origin::ShortAllocId if self.release.has(Quirk::NoShortAllocId) => return None,
            Origin::ShortAllocId => self.alloc_id.to_string()[..8].to_owned(),
            Origin::AllocName => self.alloc.name(),
            Origin::AllocIndex => self.alloc.index.to_string(),
            Origin::CpuLimit => positive(self.grant()?.cpu)?,
            Origin::MemoryLimit => positive(self.grant()?.memory_mb)?,
            Origin::MemoryMaxLimit => positive(self.grant()?.memory_max_mb)?,
            Origin::CpuCores => core_ranges(&self.grant()?.cores)?,
            Origin::Port { label, task, side } => self.port(label, task.as_deref(), *side)?,
        };
        Some(owned.into())
    }
}

/// As `0-2,5`.
fn core_ranges(cores: &[u16]) -> Option<String> {
    let range = |run: &[u16]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let ranges: Vec<String> = cores.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(range).collect();
    if ranges.is_empty() { None } else { Some(ranges.join(",")) }
}

impl<'a> Environment<'a> {
    /// The value of a variable, or of a name such as `meta.rack`.
    pub fn get(&self, name: &str) -> Option<Cow<'a, str>> {
        if let Some(value) = self.added.variables.get(name) {
            return Some(value.into());
        }
        match self.placement.task.env.get(name) {
            Some(value) => {
                // Nomad resolves the block in random order, so one value sees another only by luck. Here it does.
                let other = |name: &str| Some(replace(self.placement.task.env.get(name)?, |name| self.given(name)));
                Some(replace(value, |name| self.given(name).or_else(|| other(name))))
            }
            None => self.given(name),
        }
    }

    /// What the values of the `env` block can see.
    fn given(&self, name: &str) -> Option<Cow<'a, str>> {
        match self.names.origins(&self.placement).get(name) {
            Some(Origin::Meta(text)) => Some(replace(text, |name| self.unreplaced(name))),
            _ => self.unreplaced(name),
        }
    }

    fn unreplaced(&self, name: &str) -> Option<Cow<'a, str>> {
        match self.names.origins(&self.placement).get(name) {
            Some(origin) => self.placement.value(origin),
            None => {
                let value = self.placement.of_node(name).or_else(|| Some(self.added.secrets.get(name)?))?;
                // In Envoy's image, the client fills in the version that Consul asks for.
                let has_version = value.contains(ENVOY_VERSION) && self.placement.is_in_mesh();
                Some(if has_version { value.replace(ENVOY_VERSION, STAND_IN).into() } else { value.into() })
            }
        }
    }

    /// Replaces each `${name}` that is known, and leaves the others as they are written.
    pub fn replace<'t>(&self, text: &'t str) -> Cow<'t, str> {
        replace(text, |name| self.get(name))
    }

    /// The variables that the task's process gets from Nomad.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let names = self
            .names
            .origins(&self.placement)
            .keys()
            .chain(self.placement.task.env.keys())
            .chain(self.added.variables.keys());
        names.filter_map(|name| Some((name.clone(), self.get(name)?.into_owned()))).collect()
    }

    /// Those, the node's names and the secrets: all that `get` knows.
    pub fn all(&self) -> BTreeMap<String, String> {
        let node = self.placement.node;
        let fixed = NODE_NAMES.iter().map(|name| (*name).to_owned());
        let attributes = node.attributes.iter().map(|(key, _)| format!("attr.{key}"));
        let meta = node.meta.keys().map(|key| format!("meta.{key}"));
        let others = fixed.chain(attributes).chain(meta).chain(self.added.secrets.keys().cloned());
        let mut all = self.variables();
        all.extend(others.filter_map(|name| self.get(&name).map(|value| (name, value.into_owned()))));
        all
    }
}

/// The name that `text` begins with, if a `}` follows it.
fn plain_name(text: &str) -> Option<&str> {
    let end = text.find(|letter: char| !letter.is_ascii_alphanumeric() && !"_-.".contains(letter))?;
    if end > 0 && text[end..].starts_with('}') { Some(&text[..end]) } else { None }
}

fn replace<'t, 'v>(text: &'t str, value_of: impl Fn(&str) -> Option<Cow<'v, str>>) -> Cow<'t, str> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices("${") {
        if let Some(name) = plain_name(&text[start + 2..])
            && let Some(value) = value_of(name)
        {
            replaced.extend([&text[copied..start], &value]);
            copied = start + name.len() + 3;
        }
    }
    if copied == 0 { text.into() } else { (replaced + &text[copied..]).into() }
}
