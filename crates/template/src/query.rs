//! What a template asks of a store, and what it may be told.

use std::collections::BTreeMap;
use std::fmt::{Display, Formatter, Result};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Query {
    /// With `waits`, there is no answer until it exists.
    Variable {
        path: String,
        namespace: String,
        region: String,
        waits: bool,
    },
    Variables {
        prefix: String,
        namespace: String,
        region: String,
        waits: bool,
    },
    NomadService {
        name: String,
        tag: Option<String>,
    },
    NomadServices,
    Key {
        path: String,
        waits: bool,
    },
    Keys {
        prefix: String,
        waits: bool,
    },
    ConsulService {
        name: String,
        tag: Option<String>,
    },
    ConsulServices,
    /// Something else of Consul's, by the function's name.
    Catalog(String),
    Secret(String),
    /// A write to Vault or a listing of it, whose result no file tells.
    VaultCall(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The store is not described, so the read is taken to succeed.
    Assumed,
    Missing,
    /// The store cannot be reached.
    Unreachable,
    /// The task may not read it.
    Forbidden,
    Text(String),
    /// The items of a variable or a secret, or the keys or paths under a prefix.
    Items(BTreeMap<String, String>),
    Instances(Vec<Instance>),
}

/// One registration of a service.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instance {
    pub id: String,
    pub name: String,
    pub address: String,
    pub port: u16,
    pub node: String,
    pub datacenter: String,
    pub tags: Vec<String>,
    pub job: String,
    pub alloc: String,
}

impl Query {
    pub fn is_of_consul(&self) -> bool {
        use Query::{Catalog, ConsulService, ConsulServices, Key, Keys};
        matches!(self, Key { .. } | Keys { .. } | ConsulService { .. } | ConsulServices | Catalog(_))
    }

    pub fn is_of_vault(&self) -> bool {
        matches!(self, Query::Secret(_) | Query::VaultCall(_))
    }

    /// Whether a template that made this query has to go on waiting.
    pub fn is_held_up_by(&self, answer: &Answer) -> bool {
        match (answer, self) {
            (Answer::Unreachable | Answer::Forbidden, _) | (Answer::Missing, Query::Secret(_)) => true,
            (Answer::Missing, Query::Variable { waits, .. } | Query::Variables { waits, .. }) => *waits,
            (Answer::Missing, Query::Key { waits, .. } | Query::Keys { waits, .. }) => *waits,
            _ => false,
        }
    }
}

/// As in the event that says what is missing.
impl Display for Query {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let verb = |waits: &bool| if *waits { "block" } else { "get" };
        let tagged = |tag: &Option<String>| tag.as_ref().map(|tag| format!("{tag}.")).unwrap_or_default();
        match self {
            Query::Variable { path, namespace, region, waits } => {
                write!(out, "nomad.var.{}({path}@{namespace}.{region})", verb(waits))
            }
            Query::Variables { prefix, namespace, region, .. } => {
                write!(out, "nomad.var.list({prefix}@{namespace}.{region})")
            }
            Query::NomadService { name, tag } => write!(out, "nomad.service({}{name})", tagged(tag)),
            Query::NomadServices => write!(out, "nomad.services"),
            Query::Key { path, waits } => write!(out, "kv.{}({path})", verb(waits)),
            Query::Keys { prefix, .. } => write!(out, "kv.list({prefix})"),
            Query::ConsulService { name, tag } => write!(out, "health.service({}{name}|passing)", tagged(tag)),
            Query::ConsulServices => write!(out, "catalog.services"),
            Query::Catalog(what) => write!(out, "catalog.{what}"),
            Query::Secret(path) => write!(out, "vault.read({path})"),
            Query::VaultCall(path) => write!(out, "vault.write({path})"),
        }
    }
}
