//! `cluster.hcl`: the machines and the workloads, as declared. The files that it names are read at boot.

mod accept;
mod fields;
mod read;
mod stores;

use sandtable_fingerprint::Host;
use sandtable_model::{Release, Workload};

pub use accept::Accepted;
pub(crate) use read::is_uuid;
pub use stores::Stores;

use crate::{Finding, Place};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub release: Option<Release>,
    pub seed: Option<u64>,
    pub namespaces: Vec<String>,
    pub node_pools: Vec<String>,
    pub server: Option<Agent>,
    pub machines: Vec<Machine>,
    pub workloads: Vec<(Workload, Place)>,
    pub accepted: Vec<Accepted>,
    pub stores: Stores,
}

/// Where an agent's configuration comes from.
#[derive(Clone, Debug, Default)]
pub struct Agent {
    /// Files or folders, in the order of merging.
    pub config: Vec<Located>,
    /// Text that is merged after them.
    pub extra_config: Option<Located>,
}

/// A string of `cluster.hcl`, and where it stands.
#[derive(Clone, Debug)]
pub struct Located {
    pub text: String,
    pub place: Place,
}

/// A `machine` block.
#[derive(Clone, Debug)]
pub struct Machine {
    pub name: String,
    pub count: Option<u32>,
    pub id: Option<String>,
    pub started: bool,
    pub agent: Agent,
    pub ip_addr: Option<Located>,
    pub host: Host,
    /// The block itself says that there is a Vault, so its config need not.
    pub names_vault: bool,
    pub csi_plugins: Vec<String>,
    pub volumes: Vec<Volume>,
    pub place: Place,
}

/// A volume that exists as soon as its machine does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Volume {
    pub name: String,
    pub namespace: String,
    pub is_csi: bool,
}

impl Machine {
    pub fn names(&self) -> impl Iterator<Item = String> {
        let numbered = (1..=self.count.unwrap_or(0)).map(|number| format!("{}-{number}", self.name));
        self.count.is_none().then(|| self.name.clone()).into_iter().chain(numbered)
    }

    pub fn has(&self, name: &str) -> bool {
        let number = name.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('-')?.parse::<u32>().ok());
        match self.count {
            Some(count) => number.is_some_and(|number| (1..=count).contains(&number)),
            None => name == self.name,
        }
    }
}

impl Layout {
    pub fn accepts(&self, finding: &Finding) -> bool {
        self.accepted.iter().any(|block| block.covers(finding))
    }

    pub fn machine_of(&self, name: &str) -> Option<&Machine> {
        self.machines.iter().find(|machine| machine.has(name))
    }

    /// `wish`, or something like it that no machine's name begins with.
    pub fn unused_name(&self, wish: &str) -> String {
        let mut names = [wish.to_owned()].into_iter().chain((2..).map(|number| format!("{wish}{number}")));
        names.find(|name| self.machines.iter().all(|machine| !machine.name.starts_with(name))).unwrap_or_default()
    }

    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.server.iter().chain(self.machines.iter().map(|machine| &machine.agent))
    }
}
