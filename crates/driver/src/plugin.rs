//! What a client's config lets the tasks of one driver do.

use sandtable_model::failure::Permission;
use sandtable_model::job::Opaque;
use sandtable_model::node::Node;
use sandtable_model::{Provenance, Quirk, Release, glob_matches};

use crate::names::{items, text};

const USUAL_CAPABILITIES: [&str; 13] = [
    "audit_write",
    "chown",
    "dac_override",
    "fowner",
    "fsetid",
    "kill",
    "mknod",
    "net_bind_service",
    "setfcap",
    "setgid",
    "setpcap",
    "setuid",
    "sys_chroot",
];

/// The rest of what `all` stands for.
const OTHER_CAPABILITIES: [&str; 28] = [
    "audit_control",
    "audit_read",
    "block_suspend",
    "bpf",
    "checkpoint_restore",
    "dac_read_search",
    "ipc_lock",
    "ipc_owner",
    "lease",
    "linux_immutable",
    "mac_admin",
    "mac_override",
    "net_admin",
    "net_broadcast",
    "net_raw",
    "perfmon",
    "sys_admin",
    "sys_boot",
    "sys_module",
    "sys_nice",
    "sys_pacct",
    "sys_ptrace",
    "sys_rawio",
    "sys_resource",
    "sys_time",
    "sys_tty_config",
    "syslog",
    "wake_alarm",
];

pub(crate) const VOLUMES_ATTRIBUTE: &str = "driver.docker.volumes.enabled";
pub(crate) const PRIVILEGED_ATTRIBUTE: &str = "driver.docker.privileged.enabled";

pub(crate) fn capability(written: &str) -> String {
    let name = written.trim().to_ascii_lowercase();
    name.strip_prefix("cap_").map(str::to_owned).unwrap_or(name)
}

/// What `all` stands for.
pub(crate) fn all_capabilities() -> impl Iterator<Item = &'static str> {
    USUAL_CAPABILITIES.into_iter().chain(OTHER_CAPABILITIES)
}

#[derive(Clone, Copy)]
pub struct Plugin<'a> {
    node: &'a Node,
    driver: &'a str,
    release: Release,
    /// Null if no `plugin` block has one.
    config: &'a Opaque,
}

impl<'a> Plugin<'a> {
    pub fn on(node: &'a Node, driver: &'a str, release: Release) -> Plugin<'a> {
        Plugin { node, driver, release, config: node.client.plugins.get(driver).unwrap_or(&Opaque::Null) }
    }

    /// The files do not tell whether the client allows this.
    pub(crate) fn is_silent_on(&self, permission: &Permission) -> bool {
        match self.node.client.provenance {
            Provenance::Described => false,
            Provenance::Imported => !matches!(permission, Permission::Volumes | Permission::Privileged),
            Provenance::Assumed => self.config.is_null(),
        }
    }

    pub fn allows(&self, permission: &Permission) -> bool {
        // The fingerprint has read these two from the plugin's block or the client's options.
        let is_on = |key| matches!(self.node.attributes.get(key), Some("true" | "1"));
        match permission {
            Permission::Volumes => is_on(VOLUMES_ATTRIBUTE),
            Permission::Privileged => is_on(PRIVILEGED_ATTRIBUTE),
            Permission::Capabilities(wanted) => {
                let allowed = self.capabilities();
                allowed.iter().any(|name| name == "all") || wanted.iter().all(|name| allowed.contains(name))
            }
            Permission::Runtime(name) => self.runtimes().contains(&&**name),
            Permission::Mode(kind, mode) => {
                let patterns = items(&self.config["allowed_modes"][kind]);
                is_on(PRIVILEGED_ATTRIBUTE) || patterns.iter().any(|pattern| glob_matches(text(pattern), mode))
            }
            Permission::PidsLimit(wanted) => self.pids_limit().is_none_or(|limit| *wanted <= limit),
            Permission::ImagePath(path) => {
                self.image_paths().into_iter().any(|folder| crate::check::is_within(path, folder))
            }
            Permission::User(_) => false,
        }
    }

    fn list(&self, key: &str) -> Option<Vec<&'a str>> {
        Some(self.config[key].as_array()?.iter().map(text).collect())
    }

    /// A plugin block's `config` replaces all that the client's `options` say of the driver.
    pub fn capabilities(&self) -> Vec<String> {
        let options = &self.node.client.options;
        let option = options.get("docker.caps.allowlist").or(options.get("docker.caps.whitelist"));
        let given = match option {
            Some(names) if self.driver == "docker" && self.config.is_null() => Some(names.split(',').collect()),
            _ => self.list("allow_caps"),
        };
        let raw = if self.release.has(Quirk::NetRawAllowed) { &["net_raw"][..] } else { &[] };
        given.unwrap_or_else(|| [&USUAL_CAPABILITIES, raw].concat()).into_iter().map(capability).collect()
    }

    pub fn runtimes(&self) -> Vec<&'a str> {
        self.list("allow_runtimes").unwrap_or_else(|| vec!["runc", "nvidia"])
    }

    pub fn image_paths(&self) -> Vec<&'a str> {
        self.list("image_paths").unwrap_or_default()
    }

    pub(crate) fn pids_limit(&self) -> Option<i64> {
        text(&self.config["pids_limit"]).parse().ok().filter(|&limit| limit > 0)
    }
}
