//! Lists in a client's `options` that keep a driver or a fingerprinter from running.

use sandtable_model::state::NodeEntry;
use sandtable_scheduler::Rejection;

use crate::site::Site;

/// An allowlist or a denylist in a client's `options` that keeps a driver or a fingerprinter from running.
pub(crate) struct Ban<'a> {
    pub option: String,
    pub name: &'a str,
    /// It is on a denylist, as opposed to missing from an allowlist.
    pub is_denied: bool,
    /// The option's value without the ban.
    pub lifted: String,
    pub sentence: String,
}

impl<'a> Ban<'a> {
    pub fn behind(site: Site, entry: &NodeEntry, rejection: &'a Rejection) -> Option<Ban<'a>> {
        let (subject, name) = match rejection {
            Rejection::MissingDriver { driver, .. } => ("driver", driver.as_str()),
            Rejection::MissingNetworkMode { mode } if mode == "bridge" => ("fingerprint", "bridge"),
            Rejection::MissingNetworkMode { mode } if mode.starts_with("cni/") => ("fingerprint", "cni"),
            Rejection::MissingNetworkMode { .. } | Rejection::MissingHostNetwork { .. } => ("fingerprint", "network"),
            Rejection::Constraint { constraint, found: None, .. } => {
                ("fingerprint", fingerprinter(&constraint.l_target)?)
            }
            _ => return None,
        };
        let config = site.run.config_of(entry.id)?;
        ["denylist", "blacklist", "allowlist", "whitelist"].into_iter().enumerate().find_map(|(index, spelling)| {
            let (option, is_denied) = (format!("{subject}.{spelling}"), index < 2);
            let path = format!("client.options.{option}");
            let (names, place) = (config.text(&path)?.split(',').map(str::trim), config.place(&path)?);
            let lifted: Vec<&str> =
                names.clone().filter(|it| *it != name).chain((!is_denied).then_some(name)).collect();
            let sentence =
                format!("On {}, {option} ({}:{}) turns {name} off.", entry.node.name, place.file, place.line);
            let is_banned = names.clone().any(|it| it == name) == is_denied;
            is_banned.then(|| Ban { option, name, is_denied, lifted: lifted.join(","), sentence })
        })
    }
}

/// The fingerprinter that finds an attribute.
fn fingerprinter(target: &str) -> Option<&'static str> {
    let key = target.strip_prefix("${attr.")?.trim_start_matches("unique.");
    let finders = "cpu.arch=arch cpu.=cpu memory.=memory kernel.=host os.signals=signal os.=host hostname=host \
                   consul.=consul vault.=vault plugins.cni.=plugins_cni platform.aws.=env_aws platform.gce.=env_gce \
                   platform.azure.=env_azure nomad.=nomad";
    finders.split(' ').filter_map(|pair| pair.split_once('=')).find(|(start, _)| key.starts_with(start)).map(|it| it.1)
}
