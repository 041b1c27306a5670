//! Access control: roles and tokens, and the rights that a secret stands for. The cluster has the policies.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use sandtable_cluster::{Cluster, Refusal};
use sandtable_fingerprint::AgentConfig;
use sandtable_model::{Dur, SimTime, Uuid};

pub(crate) use sandtable_cluster::acl::{Area, Indexes, Level, Policy, Rights, Rules};

use crate::request::denied;

pub(crate) struct Acl {
    pub is_enabled: bool,
    pub shortest_life: Dur,
    pub longest_life: Dur,
    /// The token of the bootstrap has been made, or never will be.
    pub is_bootstrapped: bool,
    /// By id.
    pub roles: BTreeMap<String, Role>,
    /// By secret.
    pub tokens: BTreeMap<String, Arc<Token>>,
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

pub(crate) struct Caller {
    /// `None` for the anonymous, and when ACLs are off.
    pub token: Option<Arc<Token>>,
    pub rights: Rights,
}

impl Token {
    pub fn of_bootstrap(self) -> Token {
        Token { name: "Bootstrap Token".to_owned(), is_management: true, is_global: true, ..self }
    }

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
            is_bootstrapped: false,
            roles: BTreeMap::new(),
            tokens: BTreeMap::new(),
        }
    }

    /// Makes the token of a `nomad acl bootstrap` step, if that chose its secret.
    pub fn follow_bootstrap(&mut self, cluster: &Cluster) {
        let Some(bootstrap) = &cluster.access().bootstrap else { return };
        if !std::mem::replace(&mut self.is_bootstrapped, true)
            && let (Some(secret), Ok(accessor)) = (bootstrap.secret.clone(), random_uuid())
        {
            let (indexes, created_at) = (Indexes::after(None, bootstrap.index), cluster.now());
            let token = Token { accessor, secret, created_at, indexes, ..Token::default() }.of_bootstrap();
            self.tokens.insert(token.secret.clone(), Arc::new(token));
        }
    }

    pub fn caller(&self, secret: &str, cluster: &Cluster) -> Result<Caller, Refusal> {
        let now = cluster.now();
        if !self.is_enabled {
            return Ok(Caller { token: None, rights: Rights::All });
        }
        let valid = || self.tokens.get(secret).filter(|token| !token.has_expired(now)).cloned().ok_or_else(denied);
        let token = (!secret.is_empty()).then(valid).transpose()?;
        let rights = match &token {
            Some(token) if token.is_management => Rights::All,
            _ => Rights::Of(self.policies_of(token.as_deref(), cluster).map(|policy| policy.rules.clone()).collect()),
        };
        Ok(Caller { token, rights })
    }

    /// Those that exist among a token's own and its roles'. Without a token, the one named `anonymous`.
    pub fn policies_of<'a>(
        &'a self,
        token: Option<&'a Token>,
        cluster: &'a Cluster,
    ) -> impl Iterator<Item = &'a Policy> {
        let roles = token.into_iter().flat_map(|token| &token.roles).filter_map(|id| self.roles.get(id));
        let names = token.into_iter().flat_map(|token| &token.policies).chain(roles.flat_map(|role| &role.policies));
        let names: std::collections::BTreeSet<&str> =
            names.map(String::as_str).chain(token.is_none().then_some("anonymous")).collect();
        names.into_iter().filter_map(|name| cluster.access().policies.get(name))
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
