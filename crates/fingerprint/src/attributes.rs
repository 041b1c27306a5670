//! The attributes and drivers that alike machines share.
//!
//! What neither the config nor the machine says is that of a current Debian host on amd64.

use std::collections::BTreeMap;

use sandtable_model::node::{Amount, Core, Driver};
use sandtable_model::{Quirk, Release};

use crate::config::Settings;
use crate::{AgentConfig, Host};

/// By fingerprinter: `KEY=VALUE` between spaces. Unique attributes may hold `{host}` and `{ip}`.
const FIXED: [(&str, &str); 8] = [
    ("arch", "cpu.arch=amd64"),
    ("cgroup", "os.cgroups.version=2"),
    ("cpu", "cpu.modelname=Simulated numa.node.count=1"),
    ("host", "kernel.name=linux kernel.version=6.1.0 kernel.arch=x86_64 os.name=debian os.version=12.11"),
    ("host", "unique.hostname={host}"),
    ("landlock", "kernel.landlock=v2"),
    ("secrets_plugins", "plugins.secrets.nomad.version=1.0.0 plugins.secrets.vault.version=1.0.0"),
    ("storage", "unique.storage.volume=/dev/sda1"),
];

const SIGNALS: &str = "SIGABRT,SIGALRM,SIGBUS,SIGCONT,SIGFPE,SIGHUP,SIGILL,SIGINT,SIGIO,SIGIOT,SIGKILL,SIGNULL,\
    SIGPIPE,SIGPROF,SIGQUIT,SIGSEGV,SIGSTOP,SIGSYS,SIGTERM,SIGTRAP,SIGTSTP,SIGTTIN,SIGTTOU,SIGUSR1,SIGUSR2,SIGWINCH,\
    SIGXCPU,SIGXFSZ";

const CONSUL: &str = "consul.server=false consul.sku=oss consul.connect=true consul.grpc=8502 \
    consul.ft.namespaces=false consul.dns.port=8600 unique.consul.name={host} unique.consul.dns.addr={ip}";

/// Whether the `allowlist` and `denylist` options of a subject, `fingerprint` or `driver`, let `name` run.
pub(crate) fn is_allowed(client: &Settings, subject: &str, name: &str) -> bool {
    let list = |spellings: [&str; 2]| -> Vec<&str> {
        let texts = spellings.map(|spelling| client.block("options").text(&format!("{subject}.{spelling}")));
        texts.into_iter().flatten().flat_map(|text| text.split(',')).map(str::trim).collect()
    };
    let allowed = list(["allowlist", "whitelist"]);
    (allowed.is_empty() || allowed.contains(&name)) && !list(["denylist", "blacklist"]).contains(&name)
}

/// Attributes in the making.
pub(crate) struct Survey<'a> {
    pub config: &'a AgentConfig,
    pub host: &'a Host,
    pub release: &'a Release,
    pub found: BTreeMap<String, String>,
}

impl<'a> Survey<'a> {
    fn client(&self) -> &'a Settings {
        self.config.settings.block("client")
    }

    pub fn runs(&self, fingerprinter: &str) -> bool {
        is_allowed(self.client(), "fingerprint", fingerprinter)
    }

    fn set(&mut self, key: &str, value: &(impl ToString + ?Sized)) {
        self.found.insert(key.to_owned(), value.to_string());
    }

    fn set_all(&mut self, pairs: &str) {
        for (key, value) in pairs.split(' ').filter_map(|pair| pair.split_once('=')) {
            self.set(key, value);
        }
    }

    pub fn system(&mut self) {
        let client = self.client();
        for (fingerprinter, pairs) in FIXED {
            if self.runs(fingerprinter) {
                self.set_all(pairs);
            }
        }
        if self.runs("host") && self.host.attributes.get("cpu.arch").is_some_and(|arch| arch == "arm64") {
            self.set("kernel.arch", "aarch64");
        }
        if self.runs("signal") {
            self.set("os.signals", SIGNALS);
        }
        if self.runs("bridge") {
            self.set("nomad.bridge.hairpin_mode", &client.flag("bridge_network_hairpin_mode"));
        }
        if self.runs("host_volume_plugins") && !self.release.has(Quirk::NoDynamicHostVolumes) {
            self.set("plugins.host_volume.mkdir.version", "0.0.1");
        }
        if self.runs("plugins_cni") && !self.release.has(Quirk::NoCniAttributes) {
            for (name, version) in &self.host.cni_plugins {
                self.set(&format!("plugins.cni.version.{name}"), version);
            }
        }
        if self.runs("nomad") {
            self.set("nomad.version", self.release);
            self.set("nomad.revision", "sandtable");
            if !self.release.has(Quirk::NoNomadServices) {
                self.set("nomad.service_discovery", &client.switch("nomad_service_discovery").unwrap_or(true));
            }
            let prefix = if self.release.has(Quirk::NoUniqueAdvertiseAddress) { "nomad" } else { "unique" };
            let port = self.config.settings.block("ports").integer("http").unwrap_or(4646);
            self.set(&format!("{prefix}.advertise.address"), &format!("{{bracketed_ip}}:{port}"));
        }
        if self.runs("network") {
            self.set("unique.network.ip-address", "{ip}");
        }
    }

    pub fn consul_and_vault(&mut self, datacenter: &str) {
        if let Some(version) = self.host.consul.as_ref()
            && self.runs("consul")
        {
            self.set_all(CONSUL);
            self.set("consul.version", version);
            self.set("consul.datacenter", datacenter);
        }
        let settings = &self.config.settings;
        let is_assumed = settings.0.is_empty() || (self.host.assume_vault && !settings.has("vault"));
        let is_asked = (is_assumed || settings.block("vault").flag("enabled")) && self.runs("vault");
        if let Some(version) = self.host.vault.as_ref()
            && is_asked
        {
            self.set_all("vault.accessible=true vault.cluster_name=vault-cluster");
            self.set("vault.cluster_id", "00000000-0000-4000-8000-000000000000");
            self.set("vault.version", version);
        }
    }

    pub fn resources(&mut self, total: Amount, reserved: Amount, cores: &[Core]) {
        if let [first, ..] = cores {
            let is_overridden = self.client().integer("cpu_total_compute").is_some();
            self.set("cpu.frequency", &first.mhz);
            self.set("cpu.numcores", &cores.len());
            self.set("cpu.reservablecores", &cores.iter().filter(|core| core.usable).count());
            self.set("cpu.totalcompute", &total.cpu);
            self.set("cpu.usablecompute", &if is_overridden { total.cpu } else { (total - reserved).cpu });
            self.set("numa.node0.cores", &if cores.len() > 1 { format!("0-{}", cores.len() - 1) } else { "0".into() });
        }
        if self.runs("memory") {
            self.set("memory.totalbytes", &total.memory.saturating_mul(1 << 20));
        }
        if self.runs("storage") {
            self.set("unique.storage.bytestotal", &total.disk.saturating_mul(1 << 20));
        }
    }

    pub fn drivers(&mut self) -> BTreeMap<String, Driver> {
        let mut drivers = BTreeMap::new();
        let host = self.host;
        for name in host.drivers.iter().map(String::as_str).chain(["raw_exec"]) {
            if !is_allowed(self.client(), "driver", name) {
                continue;
            }
            let detected = name != "raw_exec" || self.has_raw_exec();
            let description = if detected { "Healthy" } else { "disabled" }.to_owned();
            drivers.insert(name.to_owned(), Driver { detected, healthy: detected, description });
            if detected {
                self.driver_attributes(name);
            }
        }
        drivers
    }

    /// A machine that lists `raw_exec` as installed has it, unless its config says otherwise.
    fn has_raw_exec(&self) -> bool {
        let listed = || self.host.drivers.iter().any(|name| name == "raw_exec");
        self.driver_switch("raw_exec", &["enabled"], "driver.raw_exec.enable").unwrap_or_else(listed)
    }

    /// A plugin block's `config` replaces all that `options` says about the driver.
    fn driver_switch(&self, driver: &str, path: &[&str], option: &str) -> Option<bool> {
        let plugin = self.config.settings.block("plugin").block(driver);
        let (key, blocks) = path.split_last()?;
        if plugin.has("config") {
            return Some(blocks.iter().fold(plugin.block("config"), |block, name| block.block(name)).says_yes(key));
        }
        let options = self.client().block("options");
        options.has(option).then(|| options.says_yes(option))
    }

    fn driver_attributes(&mut self, name: &str) {
        self.set(&format!("driver.{name}"), "1");
        match name {
            "docker" => {
                self.set_all(
                    "driver.docker.version=28.5.1 driver.docker.os_type=linux driver.docker.bridge_ip=172.17.0.1",
                );
                self.set("driver.docker.runtimes", "io.containerd.runc.v2,runc");
                for (path, option) in [
                    (&["allow_privileged"][..], "docker.privileged.enabled"),
                    (&["volumes", "enabled"], "docker.volumes.enabled"),
                ] {
                    if self.driver_switch("docker", path, option) == Some(true) {
                        self.set(&format!("driver.{option}"), "true");
                    }
                }
            }
            "java" => self.set_all("driver.java.version=21.0.8 driver.java.runtime=OpenJDK driver.java.vm=OpenJDK"),
            "qemu" => self.set("driver.qemu.version", "7.2.0"),
            _ => {}
        }
    }
}
