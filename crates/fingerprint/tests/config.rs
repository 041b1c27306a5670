//! Reading, merging and validating. The expected messages are those of `nomad config validate` 1.11.3.

use sandtable_fingerprint::{AgentConfig, looks_like_agent_config};
use sandtable_model::{Algorithm, Dur, Release};

fn read(text: &str) -> AgentConfig {
    AgentConfig::parse("a.hcl", text, &Release::default()).unwrap()
}

fn merged(texts: &[&str]) -> AgentConfig {
    let mut config = AgentConfig::default();
    for text in texts.iter() {
        config.merge(&read(text));
    }
    config
}

#[test]
fn files_that_do_not_load() {
    for (text, end) in [
        ("client { node_class = web }", "a.hcl: At 1:23: Unknown token: 1:23 IDENT web"),
        ("client { node_class = [1] }", "At 1:23: root.client.node_class: unknown type for string *ast.ListType"),
        ("client { meta { a { b = 1 } } }", "root.client.meta.a: unknown type for string *ast.ObjectType"),
        ("client { servers = \"a\" }", "At 1:20: unknown slice type: *ast.LiteralType"),
        ("client { cpu_total_compute = 1.5 }", "root.client.cpu_total_compute: unknown type *ast.LiteralType"),
        ("client { cpu_total_compute = \"2GHz\" }", "a.hcl: strconv.ParseInt: parsing \"2GHz\": invalid syntax"),
        ("client { enabled = \"yes\" }", "a.hcl: decodeBool: Unknown value for boolean: \"yes\""),
        ("client = 1", "root.client: not an object type for struct (*ast.LiteralType)"),
        ("server { heartbeat_grace = 30 }", "server.heartbeat_grace can't parse time duration 30"),
        ("colour = 1 client { zeta = 1 alpha \"x\" {} }", "client unexpected keys alpha, x, zeta"),
        ("client { reserved { gpu = 1 } }", "reserved.client unexpected keys gpu"),
        ("client { meta {} meta {} }", "client unexpected keys meta"),
        ("client \"x\" {}", "client unexpected keys x"),
        ("tls {} tls {}", "unexpected keys tls"),
        ("host_network \"a\" {}", "unexpected keys a, host_network"),
        (r#"{"client": {"reserved": {"cpu": 1}}}"#, "unexpected keys reserved"),
    ] {
        let error = AgentConfig::parse_whole("a.hcl", text, &Release::default()).unwrap_err();
        assert!(error.nomad.ends_with(end), "{text}: {error}");
        assert_eq!(error.diagnostic.line(), Some(1));
    }
}

#[test]
fn a_key_from_a_newer_release_is_unexpected() {
    let text = "client { fingerprint \"env_aws\" { exit_on_failure = false } }";
    let error = AgentConfig::parse("a.hcl", text, &"1.9.7".parse().unwrap()).unwrap_err();
    assert_eq!(error.nomad, "client unexpected keys env_aws, fingerprint");
    assert_eq!(error.diagnostic.help.as_deref(), Some("`fingerprint` is newer than Nomad 1.9.7"));
    assert!(read(text).has_client());
}

#[test]
fn settings_that_do_not_validate() {
    let whole = "data_dir = \"/x\" client { enabled = true }";
    assert_eq!(read(whole).validate(), Ok(()));
    for (text, message) in [
        ("datacenter = \"a*\"", "Datacenter contains invalid characters (null or '*')"),
        ("client { alloc_dir = \"x\" }", "alloc-dir must be given as an absolute path: got x"),
        ("client { meta { a..b = 1 } }", "Invalid Client.Meta key: a..b"),
        ("client { node_pool = \"all\" }", "Invalid node pool: node is not allowed to register in node pool \"all\""),
        ("client { host_volume a {} }", "Missing path in host_volume config"),
        (
            "client { max_dynamic_port = 5 }",
            "Invalid dynamic port range: min_dynamic_port=20000 and max_dynamic_port=5",
        ),
        ("client { min_dynamic_port = -1 }", "Invalid dynamic port range: min_dynamic_port=-1"),
        (
            "client { host_network a { reserved_ports = 0 } }",
            "host_network[\"a\"].reserved_ports \"0\" invalid: port must be > 0",
        ),
        ("server { enabled = true encrypt = \"x\" }", "Invalid encryption key: illegal base64 data at input byte 0"),
    ] {
        let config = merged(&[whole, text]);
        let invalid = config.validate().unwrap_err();
        assert_eq!(invalid.message, message);
        assert!(config.place(&invalid.setting).is_some(), "{text}");
    }
}

#[test]
fn silent_mistakes_draw_warnings() {
    let config = read(
        "client {\n host_network b { cdir = \"10.0.0.0/8\" }\n options { fingerprint.denylst = \"x\" }\n}\nmeta { a = 1 }",
    );
    let warnings: Vec<_> = config.warnings().iter().map(|w| (w.line().unwrap(), w.help.as_deref().unwrap())).collect();
    assert_eq!(
        warnings,
        [
            (2, "did you mean `cidr`?"),
            (3, "did you mean `fingerprint.denylist`?"),
            (5, "`meta` belongs inside `client`")
        ]
    );
}

#[test]
fn a_fragment_is_read_inside_client() {
    let text = "\u{feff}```hcl\r\n  host_network “a.b” {\r\n    cidr = \"10.0.1.248/30\"\r\n  }\r\n```";
    assert!(looks_like_agent_config(text));
    let config = read(text);
    assert!(config.is_fragment() && config.has_client());
    assert_eq!(config.client().host_networks[0].cidr, "10.0.1.248/30");
    assert_eq!(config.place("client.host_network.a.b.cidr").unwrap().line, 3);
}

#[test]
fn other_files_are_not_taken_for_configs() {
    for text in ["job \"a\" {}", "datacenter = \"a\"", "server { config = \"s\" }\nmachine \"a\" {}", "job {\nvault {"]
    {
        assert!(!looks_like_agent_config(text), "{text}");
    }
    assert!(looks_like_agent_config("client\n  options = {\n  }\n}"));
}

#[test]
fn later_files_merge_as_in_nomad() {
    let config = merged(&[
        "client { enabled = true node_class = \"a\" meta { x = 1 y = 1 } host_network n { cidr = \"c\" } }",
        "Client { enabled = false node_class = \"\" meta { y = 2 } host_network n { interface = \"i\" } }",
    ]);
    let client = config.client();
    assert!(config.has_client());
    assert_eq!(client.node_class.as_deref(), Some("a"));
    assert_eq!(client.meta.into_values().collect::<Vec<_>>(), ["1", "2"]);
    assert_eq!((&*client.host_networks[0].cidr, &*client.host_networks[0].interface), ("", "i"));
}

#[test]
fn a_scheduler_block_replaces_the_defaults_whole() {
    let server = read("server { heartbeat_grace = \"1m\" job_max_count = 0 }").server();
    assert_eq!((server.heartbeat_grace, server.job_max_count), (Dur::minutes(1), 0));
    assert!(server.scheduler.preemption_config.system_scheduler_enabled);

    let scheduler = read("server { default_scheduler_config { scheduler_algorithm = \"spread\" } }").server().scheduler;
    assert_eq!(scheduler.scheduler_algorithm, Algorithm::Spread);
    assert!(!scheduler.preemption_config.system_scheduler_enabled);

    let error = read("server { job_max_priority = 10 }").check_server().unwrap_err();
    assert!(error.to_string().ends_with("setup failed: job_max_priority cannot be 10. Must be between 100 and 32766"));
}
