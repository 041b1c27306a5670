//! The checks of `nomad config validate`, in Nomad's order. They look at no host.

use base64::Engine;
use sandtable_model::PortList;

use super::{AgentConfig, Settings};

/// A setting that the agent refuses.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Invalid {
    /// Nomad's words.
    pub message: String,
    /// A path for [`AgentConfig::place`].
    pub setting: String,
}

impl Invalid {
    pub(crate) fn new(setting: impl Into<String>, message: impl Into<String>) -> Self {
        Self { message: message.into(), setting: setting.into() }
    }
}

/// Each directory's path, and the flag by which Nomad names it.
const DIRECTORIES: [(&str, &str); 7] = [
    ("data_dir", "data-dir"),
    ("plugin_dir", "plugin-dir"),
    ("client.alloc_dir", "alloc-dir"),
    ("client.alloc_mounts_dir", "alloc-mounts-dir"),
    ("client.host_volumes_dir", "host-volumes-dir"),
    ("client.host_volume_plugin_dir", "host-volume-plugin-dir"),
    ("client.state_dir", "state-dir"),
];

impl AgentConfig {
    /// The first check to fail, if these files were all that the agent is given.
    pub fn validate(&self) -> Result<(), Invalid> {
        let (client, server) = (self.settings.block("client"), self.settings.block("server"));
        if !client.flag("enabled") && !server.flag("enabled") {
            return Err(Invalid::new("", "Must specify either server, client or dev mode for the agent."));
        }
        self.validate_settings()?;
        if self.settings.text("data_dir").is_some() {
            return Ok(());
        }
        if server.flag("enabled") {
            return Err(Invalid::new("server", r#"Must specify "data_dir" config option or "data-dir" CLI flag"#));
        }
        let needed = ["client.state_dir", "client.alloc_dir", "client.alloc_mounts_dir", "plugin_dir"];
        if needed.iter().any(|path| self.text(path).is_none_or(str::is_empty)) {
            let message = "Must specify the state, alloc-dir, alloc-mounts-dir and plugin-dir if data-dir is omitted.";
            return Err(Invalid::new("client", message));
        }
        Ok(())
    }

    /// What Nomad prints above its verdict.
    pub fn validation_warnings(&self) -> Vec<&'static str> {
        let (tls, server) = (self.settings.block("tls"), self.settings.block("server"));
        let verdict = self.validate();
        let mut warnings = Vec::new();
        let stopped_early = verdict.as_ref().is_err_and(|invalid| matches!(&*invalid.setting, "" | "datacenter"));
        let has_mtls = tls.flag("http") && tls.flag("rpc");
        if !stopped_early && !has_mtls {
            warnings.push("WARNING: mTLS is not configured - Nomad is not secure without mTLS!");
        }
        if verdict.is_ok() && server.flag("enabled") {
            match server.integer("bootstrap_expect").unwrap_or(0) {
                1 => warnings.push("WARNING: Bootstrap mode enabled! Potentially unsafe operation."),
                count if count % 2 == 0 => {
                    warnings.push("WARNING: Number of bootstrap servers should ideally be set to an odd number.");
                }
                _ => {}
            }
        }
        warnings
    }

    /// The checks that hold for a config which leaves out `enabled` and `data_dir`, as a scenario's may.
    pub(crate) fn validate_settings(&self) -> Result<(), Invalid> {
        let (client, server) = (self.settings.block("client"), self.settings.block("server"));
        check_datacenter(self.datacenter())?;
        for (path, flag) in DIRECTORIES {
            if let Some(directory) = self.text(path).filter(|text| !text.is_empty() && !text.starts_with('/')) {
                return Err(Invalid::new(path, format!("{flag} must be given as an absolute path: got {directory}")));
            }
        }
        client.block("meta").texts().try_for_each(|(key, _)| check_meta_key(key))?;
        let algorithm = server.block("default_scheduler_config").text("scheduler_algorithm");
        if let Some(algorithm) = algorithm.filter(|name| !matches!(*name, "binpack" | "spread")) {
            let setting = "server.default_scheduler_config.scheduler_algorithm";
            return Err(Invalid::new(setting, format!("invalid scheduler algorithm: {algorithm}")));
        }
        check_pool(client.text("node_pool"))?;
        if let Some((name, ..)) = client.block("host_volume").labelled().find(|volume| volume.1.text("path").is_none())
        {
            return Err(Invalid::new(format!("client.host_volume.{name}"), "Missing path in host_volume config"));
        }
        check_ports(client)?;
        if let Some(family) = client.text("preferred_address_family").filter(|name| !matches!(*name, "ipv4" | "ipv6")) {
            let message = format!("Invalid preferred-address-family value: {family} (valid values: ipv4, ipv6)");
            return Err(Invalid::new("client.preferred_address_family", message));
        }
        if server.flag("enabled") { check_gossip_key(&server.string("encrypt")) } else { Ok(()) }
    }
}

pub(crate) fn check_datacenter(name: Option<&str>) -> Result<(), Invalid> {
    if name.is_some_and(|name| name.contains(['\0', '*'])) {
        return Err(Invalid::new("datacenter", "Datacenter contains invalid characters (null or '*')"));
    }
    Ok(())
}

pub(crate) fn check_meta_key(key: &str) -> Result<(), Invalid> {
    if key.split('.').any(str::is_empty) {
        return Err(Invalid::new(format!("client.meta.{key}"), format!("Invalid Client.Meta key: {key}")));
    }
    Ok(())
}

pub(crate) fn check_pool(name: Option<&str>) -> Result<(), Invalid> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let why = match name {
        Some("all") => r#"node is not allowed to register in node pool "all""#.to_owned(),
        Some(name) if name.len() > 128 || !name.chars().all(allowed) => {
            format!("invalid name {name:?}, must match regex ^[a-zA-Z0-9-_]{{1,128}}$")
        }
        _ => return Ok(()),
    };
    Err(Invalid::new("client.node_pool", format!("Invalid node pool: {why}")))
}

fn check_ports(client: &Settings) -> Result<(), Invalid> {
    let (min, max) = (client.integer("min_dynamic_port"), client.integer("max_dynamic_port"));
    for (name, bound) in [("min_dynamic_port", min), ("max_dynamic_port", max)] {
        if let Some(bound) = bound.filter(|bound| !(0..=65536).contains(bound)) {
            return Err(Invalid::new(format!("client.{name}"), format!("Invalid dynamic port range: {name}={bound}")));
        }
    }
    let setting = if min.is_some() { "client.min_dynamic_port" } else { "client.max_dynamic_port" };
    let (min, max) = (min.unwrap_or(20_000), max.unwrap_or(32_000));
    if min > max {
        let message = format!("Invalid dynamic port range: min_dynamic_port={min} and max_dynamic_port={max}");
        return Err(Invalid::new(setting, message));
    }
    let check = |block: &Settings, path: String, name: String| {
        let ports = block.string("reserved_ports");
        ports.parse::<PortList>().map(drop).map_err(|why| {
            let message = format!("{name}.reserved_ports {ports:?} invalid: {why}");
            Invalid::new(format!("client.{path}.reserved_ports"), message)
        })
    };
    check(client.block("reserved"), "reserved".into(), "reserved".into())?;
    let mut networks = client.block("host_network").labelled();
    networks.try_for_each(|(name, block, _)| {
        check(block, format!("host_network.{name}"), format!("host_network[{name:?}]"))
    })
}

fn check_gossip_key(key: &str) -> Result<(), Invalid> {
    use base64::engine::general_purpose::{GeneralPurpose, PAD};
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    let key = key.replace(['\r', '\n'], "");
    let offset = match engine.decode(&key) {
        Ok(_) => return Ok(()),
        Err(_) => key.find(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)).unwrap_or(key.len() / 4 * 4),
    };
    Err(Invalid::new("server.encrypt", format!("Invalid encryption key: illegal base64 data at input byte {offset}")))
}
