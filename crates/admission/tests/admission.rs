//! Jobspecs to stored jobs and refusals. The expected jobs and words are those of Nomad 1.11.3.

use sandtable_admission::{Admitted, Context, Rejection, admit, admit_anywhere, check_update, next_launch};
use sandtable_jobspec::{Options, parse_job};
use sandtable_model::job::{Job, Periodic};
use sandtable_model::spec::Namespace;
use sandtable_model::{Dur, Release, ServerConfig, written};
use serde_json::json;

/// What goes in the job, its group and its task, between bars. A semicolon stands for a line's end.
fn written(parts: &str) -> written::Job {
    let parts = parts.replace(';', "\n");
    let [job, group, task] = parts.split('|').collect::<Vec<_>>()[..] else { panic!("not three parts") };
    let text =
        format!("job \"j\" {{\n{job}\ngroup \"g\" {{\n{group}\ntask \"t\" {{\ndriver = \"docker\"\n{task}\n}}\n}}\n}}");
    parse_job("f", &text, &Options::default()).unwrap().job
}

fn admitted(parts: &str) -> Result<Admitted, Rejection> {
    admit_anywhere(&written(parts), Release::default())
}

/// Also checks that the stored job's JSON is admitted to the same job.
fn stored(parts: &str) -> Job {
    let job = admitted(parts).unwrap().job;
    let again = admit_anywhere(&written::Job::from_json(&json!(job)).unwrap(), Release::default());
    assert_eq!(again.unwrap().job, job);
    job
}

#[test]
fn policies_merge_field_by_field_over_the_defaults() {
    let job = stored(
        "update { max_parallel = 2 }|update { canary = 1 };restart { attempts = 5 };scaling {;min = 2;max = 4;}|restart { delay = \"1s\" }",
    );
    let (group, task) = (&job.task_groups[0], &job.task_groups[0].tasks[0]);
    let update = group.update.as_ref().unwrap();
    assert_eq!(
        (group.count, update.max_parallel, update.canary, update.progress_deadline),
        (2, 2, 1, Dur::minutes(10))
    );
    assert_eq!(
        (task.restart_policy.attempts, task.restart_policy.delay, task.restart_policy.interval),
        (5, Dur::secs(1), Dur::minutes(30))
    );
    assert_eq!(
        json!([job.datacenters, job.priority, task.resources.cpu, task.resources.memory_mb]),
        json!([["*"], 50, 100, 300])
    );
}

#[test]
fn vault_policies_are_not_stored() {
    assert_eq!(stored("||vault { policies = [\"a\"] }"), stored("||vault {}"));
}

#[test]
fn each_type_has_its_own_policies() {
    let policies = |kind: &str| {
        let group = stored(&format!("type = \"{kind}\"||")).task_groups.remove(0);
        (
            group.update.is_some(),
            group.migrate.is_some(),
            group.reschedule_policy.map(|it| it.unlimited),
            group.restart_policy.attempts,
        )
    };
    assert_eq!(policies("service"), (true, true, Some(true), 2));
    assert_eq!(policies("system"), (true, false, None, 2));
    assert_eq!(policies("batch"), (false, false, Some(false), 3));
    assert_eq!(policies("sysbatch"), (false, false, None, 3));
}

#[test]
fn a_sidecar_brings_a_task_and_a_port_and_any_override_resets_its_size() {
    let sidecar = |extra: &str| {
        let parts = format!(
            "|network {{ mode = \"bridge\" }};service {{;name = \"api\";connect {{;sidecar_service {{}};{extra};}};}}|"
        );
        let group = stored(&parts).task_groups.remove(0);
        json!([
            group.tasks[1].name,
            group.networks[0].dynamic_ports[0].label,
            group.tasks[1].resources.cpu,
            group.tasks[1].resources.memory_mb
        ])
    };
    assert_eq!(sidecar(""), json!(["connect-proxy-api", "connect-proxy-api", 250, 128]));
    assert_eq!(sidecar("sidecar_task {}"), json!(["connect-proxy-api", "connect-proxy-api", 100, 300]));
}

#[test]
fn implied_constraints_say_what_implied_them() {
    let group = stored("|service {}|vault {};kill_signal = \"SIGINT\"").task_groups.remove(0);
    let described: Vec<_> =
        group.constraints.iter().map(|it| format!("{it} from {}", it.implied_by.0.as_ref().unwrap().path)).collect();
    let expected = [
        r#"${attr.vault.version} semver >= 0.6.1 from job.group["g"].task["t"].vault"#,
        r#"${attr.os.signals} set_contains SIGINT from job.group["g"].task["t"].kill_signal"#,
        r#"${attr.consul.version} semver >= 1.8.0 from job.group["g"].service"#,
    ];
    assert_eq!(described, expected);
    let own = stored("|service {};constraint {;attribute = \"${attr.consul.version}\";operator = \"is_set\";}|");
    assert_eq!(own.task_groups[0].constraints.len(), 1);
}

#[test]
fn errors_nest_as_nomad_prints_them_and_know_their_place() {
    let rejection = admitted("||resources {;cpu = 1;cores = 1;}").unwrap_err();
    let expected = "1 error occurred:\n\t* Task group g validation failed: 1 error occurred:\n\t* Task t validation failed: \
        1 error occurred:\n\t* 1 error occurred:\n\t* Task can only ask for 'cpu' or 'cores' resource, not both.\n\n\n\n\n\n\n\n";
    assert_eq!(rejection.to_string(), expected);
    assert_eq!(rejection.problems()[0].path.to_string(), r#"job.group["g"].task["t"].resources.cores"#);
}

#[test]
fn each_mistake_has_nomads_words() {
    let table = r#"
        type = "system"|count = 2|  --> Job task group g has count 2. Count cannot exceed 1 with system scheduler
        type = "batch";update {}||  --> Job type "batch" does not allow update block
        type = "batch";periodic {}|| --> Must specify a spec
        type = "batch";periodic { crons = ["61 * * * *"] }|| --> Invalid cron spec "61 * * * *": syntax error in minute field: '61'
        priority = 101||            --> job priority must be between [1, 100]
        constraint {;attribute = "${node.name}";value = "a";}|| --> unsupported attribute "${node.name}"
        update { max_parallel = 0 }||kill_timeout = "20m" --> KillTimout (20m0s) longer than the group's ProgressDeadline (10m0s)
        |update { healthy_deadline = "10m" }| --> Healthy deadline must be less than progress deadline: 10m0s > 10m0s
        |reschedule {;unlimited = false;attempts = 3;interval = "2m";}| --> Set the interval to at least 2m0s to accommodate 3 attempts
        |reschedule {;unlimited = false;attempts = 10;interval = "5m";delay_function = "fibonacci";max_delay = "2m";}| --> Set the interval to at least 12m0s to accommodate 10 attempts
        |network {;port "a" { static = 80 };port "b" { static = 80 };}| --> Static port 80 already reserved by taskgroup network:a
        |volume "v" {;type = "csi";source = "s";attachment_mode = "file-system";}| --> CSI volumes must have an access mode
        |service {;connect {;sidecar_service {};};}| --> connect sidecar: must have exactly one network for Consul Connect: group "g" has 0 networks
        |service {;port = 80;check { type = "tcp" };}| --> Check service: "j-g" check invalid: missing required value interval. Interval cannot be less than 1s
        |consul { partition = "p" }|consul { partition = "q" } --> task.consul.partition "q" must match group.consul.partition "p" if both are set
        ||service { port = "http" }  --> port label "http" referenced by services j-g-t does not exist
        ||logs { max_files = 30 }    --> log storage (300 MB) must be less than requested disk capacity (300 MB)
        ||template {;data = "x";destination = "../../x";} --> destination escapes allocation directory
        ||volume_mount { volume = "v" } --> Volume Mount (0) references undefined volume v"#;
    for (parts, message) in table.trim().lines().map(|line| line.split_once("--> ").unwrap()) {
        assert_eq!(admitted(parts).unwrap_err().problems().pop().unwrap().message, message);
    }
}

#[test]
fn warnings_do_not_fail_a_job() {
    let warnings = admitted("||resources { memory_max = 500 }").unwrap().warnings.to_string();
    assert!(warnings.starts_with("1 warning:\n\n* Memory oversubscription is not enabled; Task \"g.t\""), "{warnings}");
    assert_eq!(admitted("||").unwrap().warnings.to_string(), "");
}

#[test]
fn the_cluster_has_its_say() {
    let namespace = |name: &str| {
        (name == "default").then(|| Namespace { enabled_task_drivers: vec!["exec".to_owned()], ..Namespace::default() })
    };
    let (release, server) = (Release::default(), &ServerConfig::default());
    let context =
        Context { release, server, memory_oversubscription: false, namespace: &namespace, has_node_pool: &|_| false };
    let problems = admit(&written("||vault {}"), &context).unwrap_err().problems();
    let expected = [
        "Vault \"default\" not enabled but used in the job",
        "used task driver \"docker\" is not allowed in namespace \"default\"",
        "job \"j\" is in nonexistent node pool \"default\"",
    ];
    assert_eq!(problems.iter().map(|problem| &problem.message).collect::<Vec<_>>(), expected);
    let refusal = check_update(&stored("||"), &stored("type = \"batch\"||"));
    assert_eq!(refusal.unwrap_err(), "cannot update job from type \"service\" to \"batch\"");
}

#[test]
fn older_releases_differ() {
    let on = |release: &str, parts: &str| {
        admit_anywhere(&written(parts), release.parse().unwrap()).map(|it| it.job.task_groups[0].clone())
    };
    assert_eq!(on("1.4.9", "||").unwrap_err().problems()[0].message, "Missing job datacenters");
    assert!(on("1.7.7", "|network { mode = \"bridge\" }|").unwrap().constraints.is_empty());
    assert_eq!(on("1.9.7", "|max_client_disconnect = \"1h\"|").unwrap().lost_after(), Some(Dur::hours(1)));
    assert_eq!(on("1.10.0", "|max_client_disconnect = \"1h\"|").unwrap().lost_after(), None);
}

#[test]
fn cron_finds_the_next_launch() {
    const NEW_YEAR_2026: i64 = 1_767_225_600;
    let next = |spec: &str, zone: &str, after_hours: i64| {
        let periodic =
            Periodic { enabled: true, specs: vec![spec.to_owned()], time_zone: zone.to_owned(), ..Periodic::default() };
        next_launch(&periodic, NEW_YEAR_2026 + after_hours * 3600)
            .map(|time| sandtable_model::SimTime::from_unix_secs(time).to_rfc3339())
    };
    for (spec, zone, after_hours, expected) in [
        ("*/15 * * * * * *", "UTC", 0, "2026-01-01T00:00:15Z"),
        ("@daily", "UTC", 0, "2026-01-02T00:00:00Z"),
        ("30 9 * * MON#2", "Asia/Kolkata", 0, "2026-01-12T04:00:00Z"),
        ("0 0 L 2 *", "Australia/Sydney", 0, "2026-02-27T13:00:00Z"),
        ("0 0 1W 2,8 *", "UTC", 24 * 60, "2026-08-03T00:00:00Z"),
        ("0 0 29 2 *", "UTC", 0, "2028-02-29T00:00:00Z"),
        // On 8 March New York has no 02:30, and on 25 October Berlin has two.
        ("30 2 * * *", "America/New_York", 24 * 66, "2026-03-09T06:30:00Z"),
        ("30 2 * * *", "Europe/Berlin", 24 * 297, "2026-10-25T00:30:00Z"),
        ("30 2 * * *", "Europe/Berlin", 24 * 297 + 1, "2026-10-25T01:30:00Z"),
    ] {
        assert_eq!(next(spec, zone, after_hours).as_deref(), Some(expected), "{spec} in {zone}");
    }
    assert_eq!(next("0 0 30 2 *", "Europe/Berlin", 0), None);
}
