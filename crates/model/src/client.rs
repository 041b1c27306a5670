//! What a client and its machine mean for the tasks that start there. The servers know none of it.

use std::collections::{BTreeMap, BTreeSet};

use crate::job::Opaque;

#[derive(Clone, Debug, PartialEq)]
pub struct ClientSettings {
    /// The folder that holds each allocation's own.
    pub alloc_dir: String,
    /// `client.options`.
    pub options: BTreeMap<String, String>,
    /// The `config` of each `plugin` block that has one, by its label. A block is an object, and every scalar is text.
    pub plugins: BTreeMap<String, Opaque>,
    /// The programs on the machine, by name or by path. `None` if nothing says, and any is taken to be there.
    pub programs: Option<BTreeSet<String>>,
    /// Likewise, its users.
    pub users: Option<BTreeSet<String>>,
    /// Where `chroot_env` puts the machine's folders, if it is given.
    pub chroot: Option<Vec<String>>,
    /// `client.template`, in the same form as a plugin's config.
    pub template: Opaque,
    pub provenance: Provenance,
}

/// How much is known of a client's config. A task is not failed for what is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    /// All of it: what it does not say has Nomad's default.
    Described,
    /// What its node's meta and attributes show.
    Imported,
    /// Only what it says.
    Assumed,
}

impl Default for ClientSettings {
    fn default() -> ClientSettings {
        ClientSettings {
            alloc_dir: "/opt/nomad/data/alloc".to_owned(),
            options: BTreeMap::new(),
            plugins: BTreeMap::new(),
            programs: None,
            users: None,
            chroot: None,
            template: Opaque::Null,
            provenance: Provenance::Described,
        }
    }
}
