//! A config and a machine in, a node or a startup error out.

use std::sync::Arc;
use std::time::Duration;

use sandtable_fingerprint::{
    AgentConfig, Cloud, Fingerprinter, Host, Identity, Provider, StartupError, fingerprint, parse_ip_addr,
};
use sandtable_model::Release;
use sandtable_model::node::Node;

fn identity(ordinal: u32) -> Identity {
    Identity { id: String::new(), hostname: format!("m{ordinal}"), ordinal }
}

fn boot(config: &str, host: &Host, release: &str) -> Result<Node, StartupError> {
    let release = release.parse().unwrap();
    fingerprint(&AgentConfig::parse("client.hcl", config, &release).unwrap(), host, &identity(1), &release)
}

fn addresses(config: &str, release: &str) -> String {
    let listing = "eth1 UP fe80::5/64 fd00::5/64 10.1.0.5/24\neth2 UP 169.254.7.7/16";
    let host = Host::default().with_listing(parse_ip_addr("ip", listing).unwrap());
    let node = boot(config, &host, release).unwrap();
    node.addresses().map(|named| format!("{}={}", named.alias, named.address)).collect::<Vec<_>>().join(" ")
}

#[test]
fn addresses_get_the_names_that_match_them() {
    for (config, expected) in [
        ("host_network a { interface = \"eth1\" }", "default=172.20.0.11 a=10.1.0.5 a=fd00::5"),
        ("host_network a { cidr = \"10.1.0.4/30,169.254.0.0/16\" }", "default=172.20.0.11 a=10.1.0.5 a=169.254.7.7"),
        ("host_network a { cidr = \"10.1.0.5\" }", "default=172.20.0.11"),
        ("host_network a { cidr = \"172.20.0.0/16\" }", "a=172.20.0.11 default=172.20.0.11"),
        ("network_interface = \"eth1\" preferred_address_family = \"ipv6\"", "default=fd00::5 default=10.1.0.5"),
        (
            r#"network_interface = "{{ GetAllInterfaces | include \"network\" \"10.0.0.0/8\" | attr \"name\" }}""#,
            "default=10.1.0.5 default=fd00::5",
        ),
        ("network_interface = \"eth2\" options { fingerprint.network.disallow_link_local = true }", ""),
        ("options { fingerprint.denylist = \"cpu, network\" }", ""),
    ] {
        assert_eq!(addresses(config, "1.11.3"), expected, "{config}");
    }
    assert_eq!(addresses("host_network a { cidr = \"172.20.0.0/16\" }", "1.5.6"), "a=172.20.0.11");
}

#[test]
fn a_missing_interface_stops_the_agent() {
    let error = boot("network_interface = \"eth9\"", &Host::default(), "1.11.3").unwrap_err();
    assert_eq!(error.to_string(), "Failed to parse network-interface: invalid interface name \"eth9\"");
}

#[test]
fn a_slow_metadata_service_stops_the_affected_releases() {
    let outcome = |config: &str, latency_ms, release| {
        let cloud = Some(Cloud { provider: Provider::OpenStack, metadata_latency: Duration::from_millis(latency_ms) });
        match boot(config, &Host { cloud, ..Host::default() }, release) {
            Ok(node) if node.attributes.get("platform.aws.ami-id").is_some() => "aws",
            Ok(_) => "plain",
            Err(StartupError::MetadataDeadline { .. }) => "exits",
            Err(_) => "other",
        }
    };
    assert_eq!([0, 150, 170, 400, 1200].map(|ms| outcome("", ms, "1.9.7")), ["aws", "aws", "exits", "exits", "plain"]);
    assert_eq!(outcome("", 400, "1.8.3"), "aws");
    assert_eq!(outcome("options { fingerprint.denylist = \"env_aws\" }", 400, "1.9.7"), "plain");
    assert_eq!(outcome("fingerprint env_aws { exit_on_failure = false }", 400, "1.11.3"), "aws");
    assert_eq!(outcome("fingerprint env_gce { exit_on_failure = true }", 0, "1.11.3"), "other");
    assert_eq!(outcome("fingerprint cpu {}", 0, "1.11.3"), "other");
}

#[test]
fn reservations_leave_the_rest() {
    let host = Host { cpu_mhz: 8000, cores: Some(4), ..Host::default() };
    let config = "memory_total_mb = 0x1000 reserved { cpu = 500 memory = 96 cores = \"0-1\" }";
    let node = boot(config, &host, "1.11.3").unwrap();
    assert_eq!((node.capacity().cpu, node.capacity().memory), (3500, 4000));
    assert_eq!(node.cores.iter().map(|core| core.usable).collect::<Vec<_>>(), [false, false, true, true]);
    assert_eq!(boot(config, &host, "1.7.7").unwrap().capacity().cpu, 3000);
}

#[test]
fn plugin_blocks_and_options_decide_the_drivers() {
    let has = |config: &str, attribute: &str| {
        boot(config, &Host::default(), "1.11.3").unwrap().attributes.get(attribute).is_some()
    };
    let by_option = "client { options { driver.raw_exec.enable = 1 } }";
    assert!(!has("", "driver.raw_exec") && has(by_option, "driver.raw_exec"));
    assert!(!has(&format!("{by_option} plugin raw_exec {{ config {{}} }}"), "driver.raw_exec"));
    assert!(has("plugin docker { config { volumes { enabled = true } } }", "driver.docker.volumes.enabled"));
    assert!(!has("options { driver.allowlist = \"exec\" }", "driver.docker"));
    assert!(
        has("", "vault.version") && !has("client {}", "vault.version") && has("vault { enabled = 1 }", "vault.version")
    );
}

#[test]
fn alike_machines_share_their_attributes() {
    for release in [Release::default(), "1.5.6".parse().unwrap()] {
        let maker = Fingerprinter::new(&AgentConfig::default(), &Host::default(), &release).unwrap();
        let [first, later] = [1, 300].map(|ordinal| maker.node(&identity(ordinal)).unwrap());
        assert!(Arc::ptr_eq(&first.attributes.shared, &later.attributes.shared));
        assert_eq!(later.attributes.get("unique.network.ip-address"), Some("172.20.1.54"));
        assert_eq!(later.attributes.get("unique.hostname"), Some("m300"));
    }
}
