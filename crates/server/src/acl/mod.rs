//! Access control: policies, roles and tokens, and the rights that a secret stands for.

mod rights;
mod rules;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use sandtable_cluster::Refusal;
use sandtable_fingerprint::AgentConfig;
use sandtable_model::{Dur, SimTime, Uuid};

pub(crate) use rights::Rights;
pub(crate) use rules::{Area, Level, Rules};

use crate::request::denied;

pub(crate) struct Acl {
    pub is_enabled: bool,
    pub shortest_life: Dur,
    pub longest_life: Dur,
    pub bootstrap_index: Option<u64>,
    pub policies: BTreeMap<String, Policy>,
    /// By id.
    pub roles: BTreeMap<String, Role>,
    /// By secret.
    pub tokens: BTreeMap<String, Arc<Token>>,
}

pub(crate) struct Policy {
    pub name: String,
    pub description: String,
    pub text: String,
    pub rules: Arc<Rules>,
    /// The workloads that it is attached to. None ever calls.
    pub job_acl: serde_json::Value,
    pub indexes: Indexes,
}

pub(crate) struct Role {
    pub id: String,
    pub name: String,
    pub description: String,
    pub policies: Vec<String>,
    pub indexes: Indexes,
}

#[derive(Clone, Default)]
pub(crate) struct Token {
    pub accessor: String,
    pub secret: String,
    pub name: String,
    pub is_management: bool,
    pub is_global: bool,
    pub policies: Vec<String>,
    /// Their ids.
    pub roles: Vec<String>,
    pub created_at: SimTime,
    pub lifetime: Option<Lifetime>,
    pub indexes: Indexes,
}

#[derive(Clone, Copy)]
pub(crate) struct Lifetime {
    pub length: Dur,
    pub began_on_wall: Instant,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Indexes {
    pub create: u64,
    pub modify: u64,
}

impl Indexes {
    pub fn after(old: Option<Indexes>, index: u64) -> Indexes {
        Indexes { create: old.map_or(index, |old| old.create), modify: index }
    }
}

pub(crate) struct Caller {
    /// `None` for the anonymous, and when ACLs are off.
    pub token: Option<Arc<Token>>,
    pub rights: Rights,
}

impl Token {
    /// By whichever clock gets there first, so that a pause lengthens no token's life.
    fn has_expired(&self, now: SimTime) -> bool {
        self.lifetime.is_some_and(|Lifetime { length, began_on_wall }| {
            now >= self.created_at + length || began_on_wall.elapsed().as_secs_f64() >= length.as_secs_f64()
        })
    }
}

impl Acl {
    pub fn new(config: &AgentConfig) -> Acl {
        let duration = |path| config.text(path).and_then(|text| text.parse::<Dur>().ok()).filter(|it| it.is_positive());
        Acl {
            is_enabled: config.acl_enabled(),
            shortest_life: duration("acl.token_min_expiration_ttl").unwrap_or(Dur::minutes(1)),
            longest_life: duration("acl.token_max_expiration_ttl").unwrap_or(Dur::hours(24)),
            bootstrap_index: None,
            policies: BTreeMap::new(),
            roles: BTreeMap::new(),
            tokens: BTreeMap::new(),
        }
    }

    pub fn caller(&self, secret: &str, now: SimTime) -> Result<Caller, Refusal> {
        if !self.is_enabled {
            return Ok(Caller { token: None, rights: Rights::All });
        }
        let valid = || self.tokens.get(secret).filter(|token| !token.has_expired(now)).cloned().ok_or_else(denied);
        let token = (!secret.is_empty()).then(valid).transpose()?;
        let rights = match &token {
            Some(token) if token.is_management => Rights::All,
            _ => Rights::Of(self.policies_of(token.as_deref()).map(|policy| policy.rules.clone()).collect()),
        };
        Ok(Caller { token, rights })
    }

    /// Those that exist among a token's own and its roles'. Without a token, the one named `anonymous`.
    pub fn policies_of<'a>(&'a self, token: Option<&'a Token>) -> impl Iterator<Item = &'a Policy> {
        let roles = token.into_iter().flat_map(|token| &token.roles).filter_map(|id| self.roles.get(id));
        let names = token.into_iter().flat_map(|token| &token.policies).chain(roles.flat_map(|role| &role.policies));
        let names: std::collections::BTreeSet<&str> =
            names.map(String::as_str).chain(token.is_none().then_some("anonymous")).collect();
        names.into_iter().filter_map(|name| self.policies.get(name))
    }

    pub fn token(&self, accessor: &str) -> Option<&Arc<Token>> {
        self.tokens.values().find(|token| token.accessor == accessor)
    }

    pub fn role_named(&self, name: &str) -> Option<&Role> {
        self.roles.values().find(|role| role.name == name)
    }
}

/// From the operating system, so that no seed foretells it.
pub(crate) fn random_uuid() -> Result<String, Refusal> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Refusal::failed(format!("no source of randomness: {error}")))?;
    Ok(Uuid(u128::from_le_bytes(bytes)).to_string())
}
