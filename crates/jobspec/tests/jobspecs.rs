//! Jobspecs and other specs, from text to what Nomad's CLI would send.

use sandtable_jobspec::{
    Files, Options, Parsed, parse_job, parse_namespace, parse_node_pool, parse_volume, schema, variables,
};
use sandtable_model::spec::VolumeSpec;
use sandtable_model::written::Path;
use serde_json::{Value, json};

/// A job `web` around `body`. A semicolon stands for a line's end, so the body starts on line 2.
fn job(body: &str) -> String {
    format!("job \"web\" {{\n{}\n}}\n", body.replace(';', "\n"))
}

fn parse(text: &str) -> Parsed {
    parse_job("f", text, &Options::default()).unwrap()
}

fn sent(text: &str, pointer: &str) -> Value {
    json!(parse(text).job).pointer(pointer).unwrap().clone()
}

fn errors(text: &str, options: &Options) -> String {
    parse_job("f", text, options).unwrap_err().iter().map(|error| format!("{error}\n")).collect()
}

fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
}

#[test]
fn shorthands_ports_and_lone_tasks_are_folded() {
    let text = job(r#"constraint { distinct_hosts = true };vault { role = "r" }
        group "g" {;network {;port "a" { static = "80" };port "b" {};};};task "t" {}"#);
    assert_eq!(sent(&text, "/Constraints"), json!([{"LTarget": "", "Operand": "distinct_hosts", "RTarget": "true"}]));
    assert_eq!(sent(&text, "/TaskGroups/0/Name"), "t");
    assert_eq!(sent(&text, "/TaskGroups/0/Tasks/0/Vault/ChangeMode"), "restart");
    assert_eq!(sent(&text, "/TaskGroups/1/Networks/0/ReservedPorts/0/Value"), 80);
    assert_eq!(sent(&text, "/TaskGroups/1/Networks/0/DynamicPorts/0/Label"), "b");
}

#[test]
fn a_config_turns_blocks_and_written_objects_into_lists() {
    let text = job(r#"task "t" {;config {;a = { b = 1 };c = merge({ b = 1 });d = null;e "x" { f = 1.5 };};}"#);
    assert_eq!(
        sent(&text, "/TaskGroups/0/Tasks/0/Config"),
        json!({"a": [{"b": 1}], "c": {"b": 1}, "e": [{"x": [{"f": 1.5}]}]})
    );
}

#[test]
fn dynamic_blocks_stand_among_their_siblings_and_locals_in_any_order() {
    let text = job(r#"group "first" {};dynamic "group" {;for_each = local.counts;iterator = each;labels = [each.key]
        content { count = each.value };};group "last" {}"#)
        + "locals {\ncounts = { b = local.two, a = 1 }\ntwo = 2\n}";
    let groups: Vec<_> = parse(&text).job.groups.into_iter().map(|group| (group.name, group.count)).collect();
    assert_eq!(json!(groups), json!([["first", null], ["a", 1], ["b", 2], ["last", null]]));
    assert!(
        errors(&(job("") + "locals {\na = local.b\nb = local.a\n}"), &Options::default())
            .contains("local.a depends on itself")
    );
}

#[test]
fn later_sources_of_a_variable_win() {
    let text = job("datacenters = concat([var.a, var.b, var.c], var.d)")
        + "variables {\na = \"default\"\nb = \"default\"\nc = \"default\"\n}\nvariable \"d\" { type = list(string) }";
    let options = Options {
        env_vars: pairs(&[("a", "env"), ("b", "env"), ("other", "x")]),
        var_files: pairs(&[("v.hcl", "b = \"file\"\nc = \"file\""), ("v.json", "{\"d\": [\"json\"]}")]),
        vars: pairs(&[("c", "flag"), ("d", "[1]")]),
        ..Options::default()
    };
    assert_eq!(parse_job("f", &text, &options).unwrap().job.datacenters.unwrap(), ["env", "file", "flag", "1"]);
    assert!(errors(&text, &Options::default()).contains("supply it with -var d=VALUE"));
    assert!(errors(&text, &Options { vars: pairs(&[("dd", "1")]), ..options }).contains("Undefined -var variable"));
    let listed: Vec<_> = variables("f", &text).into_iter().map(|it| (it.name, it.kind, it.default)).collect();
    assert_eq!(json!(listed[2..]), json!([["c", "string", "default"], ["d", "list(string)", null]]));
}

#[test]
fn only_the_winning_value_is_validated() {
    let text = job("")
        + "variable \"n\" {\ndefault = 9\nvalidation {\ncondition = var.n < 5\nerror_message = \"Too many.\"\n}\n}";
    assert!(errors(&text, &Options::default()).contains("Too many."));
    assert!(parse_job("f", &text, &Options { vars: pairs(&[("n", "2")]), ..Options::default() }).is_ok());
    assert!(
        errors(&text.replace("condition = var.n < 5", ""), &Options::default()).contains("\"condition\" is required")
    );
}

#[test]
fn files_come_from_the_resolver() {
    struct One;
    impl Files for One {
        fn read(&self, path: &str) -> Option<Vec<u8>> {
            (path == "conf/a.txt").then(|| b"text".to_vec())
        }
        fn list(&self, _: &str) -> Vec<String> {
            vec!["conf/a.txt".to_owned(), "b.md".to_owned()]
        }
    }
    let text = job(r#"datacenters = [for name in fileset(".", "**/*.txt") : file("./x/../${name}")]"#);
    assert_eq!(
        parse_job("f", &text, &Options { files: Some(&One), ..Options::default() }).unwrap().job.datacenters.unwrap(),
        ["text"]
    );
    assert!(errors(&text, &Options::default()).contains("filesystem function disabled"));
}

#[test]
fn mistakes_are_reported_together_with_their_cure() {
    let report = errors(
        &job(r#"datacenter = ["a"];group "g" {;resources {};count = "${n}";update { stagger = "1d" };}"#),
        &Options::default(),
    );
    for expected in [
        "f:2:1",
        "Did you mean \"datacenters\"?",
        "`resources` belongs in a `task`",
        "templatefile()",
        "no unit for days",
    ] {
        assert!(report.contains(expected), "{expected} is not in\n{report}");
    }
    assert!(errors(&job("priority = [[ var \"p\" . ]]"), &Options::default()).contains("placeholder of nomad-pack"));
    assert!(parse(&job("region = \"[[ .region ]]\"")).warnings[0].to_string().contains("Levant"));
}

#[test]
fn an_older_release_refuses_newer_fields() {
    let options = Options { release: "1.5.6".parse().unwrap(), ..Options::default() };
    assert!(errors(&job("node_pool = \"a\""), &options).contains("it arrived in 1.6.0"));
    let hookless = job("task \"t\" {;lifecycle {};}");
    assert!(parse_job("f", &hookless, &options).is_ok());
    assert!(errors(&hookless, &Options::default()).contains("\"hook\" is required"));
}

#[test]
fn both_kinds_of_json_give_the_same_job_as_hcl() {
    let native = parse(&job(r#"group "g" {;count = 2;task "t" {;env { A = "${NOMAD_X}" };};}"#)).job;
    let syntax =
        r#"{"job": {"web": {"group": {"g": {"count": "${1 + 1}", "task": {"t": {"env": {"A": "${NOMAD_X}"}}}}}}}}"#;
    let api = r#"{"job": {"id": "web", "Name": "web", "Meta": null, "TaskGroups": [
        {"Name": "g", "count": 2, "Tasks": [{"Name": "t", "Env": {"A": "${NOMAD_X}"}, "Drivr": "x"}]}]}}"#;
    assert_eq!(parse(syntax).job, native);
    let config = syntax.replace("env", "config").replace("\"${NOMAD_X}\"", "{\"b\": 1}");
    assert_eq!(sent(&config, "/TaskGroups/0/Tasks/0/Config/A"), json!({"b": 1}));
    assert_eq!(parse(api).job, native);
    assert!(parse(api).warnings[0].message.contains("Did you mean \"Driver\"?"));
    assert_eq!(parse(api).source_map.find(&Path::job().labelled("group", "g").child("count")).location.line, 2);
    let report = errors(&api.replace("2,", "\"2\","), &Options::default());
    assert!(report.contains("f:2:") && report.contains("job.TaskGroups.0.count must be a whole number"), "{report}");
}

#[test]
fn the_source_map_finds_and_edits_by_path() {
    let text = "job \"web\" {\n  vault {}\n  group \"g\" {\n    count = 3\n    task \"t\" {\n    }\n  }\n}\n";
    let map = parse(text).source_map;
    let group = Path::job().labelled("group", "g");
    let memory = group.labelled("task", "t").child("resources").child("memory");
    let found = |path: &Path| (map.find(path).location.line, map.find(path).is_exact);
    assert_eq!(
        [found(&group.child("count")), found(&memory), found(&group.labelled("task", "t").child("vault"))],
        [(4, true), (5, false), (2, true)]
    );
    assert_eq!(map.set(&group.child("count"), "2").unwrap(), text.replace('3', "2"));
    assert_eq!(
        map.set(&memory, "64").unwrap(),
        text.replace("\"t\" {\n", "\"t\" {\n      resources {\n        memory = 64\n      }\n")
    );
    assert_eq!(map.remove(&group.child("count")).unwrap(), text.replace("    count = 3\n", ""));
    assert_eq!(map.set(&Path::job().labelled("group", "other").child("count"), "1"), None);
}

#[test]
fn every_name_in_the_schema_has_help_and_every_block_a_schema() {
    let blocks = schema();
    for entry in blocks.iter().flat_map(|block| &block.entries) {
        assert!(entry.help.ends_with('.'), "{}", entry.name);
        assert!(entry.block.is_none_or(|id| blocks.iter().any(|block| block.id == id)), "{}", entry.name);
    }
}

#[test]
fn volume_pool_and_namespace_specs() {
    let host = "# note\rtype = \"host\"\rname = \"a\"\rcapacity_min = \"1.5GiB\"\rcapacity_max = \"20G\"\rconstraint { attribute = \"${meta.x}\", value = 1 }";
    let VolumeSpec::Host(host) = parse_volume("f", host).unwrap() else { panic!("not a host volume") };
    assert_eq!((host.capacity_min_bytes, host.capacity_max_bytes), (3 << 29, 20_000_000_000));
    assert_eq!(host.constraints[0].to_string(), "${meta.x} = 1");
    let csi = r#"{"type": "csi", "PluginID": "p", "topology_request": {"required": {"topology": [{"segments": {"rack": "1"}}]}}}"#;
    let VolumeSpec::Csi(csi) = parse_volume("f", csi).unwrap() else { panic!("not a CSI volume") };
    assert_eq!(json!([csi.plugin_id, csi.topologies]), json!(["p", [{"rack": "1"}]]));
    assert_eq!(parse_volume("f", "type = \"csi\"\ncapability { mode = 1 }").unwrap_err()[0].line(), Some(2));
    let pool = parse_node_pool("f", "node_pool \"gpu\" {\n  meta { a = \"b\" }\n}").unwrap();
    assert_eq!(json!([pool.name, pool.meta]), json!(["gpu", {"a": "b"}]));
    let namespace = parse_namespace("f", "name = \"a\"\ncapabilities { enabled_task_drivers = [\"exec\"] }").unwrap();
    assert_eq!(namespace.enabled_task_drivers, ["exec"]);
}
