//! Ways to come near each limit, as bundles. In them `¤` is the size, and `«text»` is repeated so many times, with `§`
//! counting from 1. A semicolon ends a line.

pub enum Size {
    Of(usize),
    /// As many as fit in one file.
    FullFile,
}

use Size::{FullFile, Of};

/// The limit, what there is much of, how much, and the bundle.
type Shape = (&'static str, &'static str, Size, String);

const TASK: &str = r#"{;driver = "docker";resources {;cpu = 1;memory = 10;};};"#;
const HUGE: &str = "cpu = 100000000;memory = 100000000;disk = 1000000000;";
const RUN: &str = "-- steps.txt --;nomad job run a.nomad.hcl;";
const UPDATE: &str = "nomad job run -var v=2 a.nomad.hcl;";

/// The job `a`, with more at its top, in its job, in its group and in its task.
fn job(top: &str, job: &str, group: &str, task: &str) -> String {
    format!(
        r#"-- a.nomad.hcl --;{top}job "a" {{;{job}group "g" {{;{group}task "t" {{;driver = "docker";{task}}};}};}};"#
    )
}

fn versioned(own: &str, group: &str) -> String {
    job(r#"variable "v" { default = 1 };"#, &format!("meta {{ v = var.v }};{own}"), group, "")
}

fn machines(count: &str, body: &str) -> String {
    format!(r#"-- cluster.hcl --;machine "m" {{;count = {count};{body}}};"#)
}

/// So many locals, each of this expression.
fn locals(count: u32, expression: &str) -> String {
    job(
        &format!("locals {{;{}}};", (0..count).map(|n| format!("a{n} = {expression};")).collect::<String>()),
        "",
        "",
        "",
    )
}

pub fn shapes() -> impl Iterator<Item = Shape> {
    let all = [jobspecs(), other_files(), expressions(), clusters(), many_evaluations()].into_iter().flatten();
    all.map(|(limit, name, size, bundle)| (limit, name, size, bundle.replace(';', "\n")))
}

fn jobspecs() -> Vec<Shape> {
    let (huge, groups) = (machines("3", HUGE), format!(r#"«group "g§" {{;task "t" {TASK}}};»"#));
    let constraints = r#"«constraint {;attribute = "${meta.k§}";value = "a";};»"#;
    let connect =
        r#"network { mode = "bridge" };«service {;name = "s§";port = "80";connect {;sidecar_service {};};};»"#;
    let json = r#"{"Name":"g§","Tasks":[{"Name":"t","Driver":"docker"}]}"#;
    [
        ("locals that lean on the next", FullFile, job("locals {;«a§ = local.b§;»«b§ = 1;»};", "", "", "")),
        ("variables", FullFile, job(r#"«variable "v§" {};»"#, "", "", "") + "-- a.vars.hcl --;«v§ = 1;»"),
        ("meta keys", FullFile, job("", r#"meta {;«k§ = "v";»};"#, "", "")),
        ("lines of a heredoc", FullFile, job("locals {;a = <<-E;«  line ${§};»E;};", "", "", "")),
        ("datacenters", FullFile, job("", r#"datacenters = [«"dc§",»];"#, "", "")),
        ("failing constraints", FullFile, job("", constraints, "", "") + &huge),
        ("groups", Of(24_000), versioned(&groups, "") + &huge + RUN + UPDATE),
        ("unplaced groups", Of(24_000), job("", &groups, "", "") + &machines("3", "memory = 1;")),
        (
            "groups on one line of JSON",
            FullFile,
            format!(r#"-- a.json --;{{"ID":"a","TaskGroups":[«{json},»{}]}};{huge}"#, json.replace('§', "")),
        ),
        ("tasks", FullFile, job("", r#"type = "batch";"#, &format!(r#"«task "t§" {TASK}»"#), "") + &huge),
        ("sidecars", FullFile, job("", "", connect, "")),
        ("static ports", Of(65_000), job("", "", r#"network {;«port "p§" { static = § };»};"#, "")),
        ("dynamic ports", FullFile, job("", "", r#"network {;«port "p§" {};»};"#, "")),
    ]
    .map(|(name, size, bundle)| ("a file", name, size, bundle))
    .into()
}

fn other_files() -> Vec<Shape> {
    let plain = job("", "", "", "");
    let client = |body: &str| format!("-- client.hcl --;client {{;enabled = true;{body}}};{plain}");
    let steps = |lines: &str| format!("{plain}{}{RUN}{lines}", machines("3", ""));
    let numbered =
        |job: String| format!("«{}»", job.replace("a.nomad", "a§.nomad").replace(r#"job "a""#, r#"job "a§""#));
    vec![
        ("a file", "a client's meta keys", FullFile, client(r#"meta {;«k§ = "v";»};"#)),
        ("a file", "host networks", FullFile, client(r#"«host_network "n§" { cidr = "10.0.0.0/8" };»"#)),
        (
            "a file",
            "interfaces",
            FullFile,
            machines("1", r#"«interface "e§" { addresses = ["fd00::1/64"] };»"#) + &plain,
        ),
        ("a file", "volumes", FullFile, machines("1", r#"«dynamic_volume "v§" {};»"#) + &plain),
        ("a file", "commands", FullFile, steps("«nomad job status a;»")),
        ("a file", "expectations", FullFile, steps(r#"«expect "not §";»"#)),
        ("all files", "full files", Of(16), numbered(job(&"# padding;".repeat(410_000), "", "", ""))),
        ("all files", "jobs", Of(99_000), numbered(job("", "", "", "resources { cpu = 1 };")) + &machines("3", HUGE)),
    ]
}

fn expressions() -> Vec<Shape> {
    let list = r#"flatten([for a in range(¤): [for b in range(100): "${a * 7919 % 1009}-${b}"]])"#;
    let over = |expression: &str| locals(1, &format!("[for r in [{list}]: {expression}]"));
    let doubled =
        (0..10).fold(r#""«abcdefgh»""#.to_owned(), |text, _| format!(r#"[for s in [{text}]: "${{s}}${{s}}"][0]"#));
    vec![
        ("nesting", "lists", Of(62), locals(5_000, "«[»1«]»")),
        ("nesting", "objects", Of(62), locals(5_000, "«{a=»1«}»")),
        (
            "nesting",
            "an agent's blocks",
            Of(60),
            format!("-- c.hcl --;client {{ enabled = true }};{}", r#"plugin "p" {;«b {;»«};»};"#.repeat(5_000)),
        ),
        ("a chain", "additions", Of(127), locals(5_000, "1«+1»")),
        ("keys", "in each of 60 objects", Of(5_000), locals(60, "{«k§=1,»}")),
        ("elements", "thousands, by setproduct", Of(300), locals(1, "setproduct(range(¤), range(1000))")),
        ("elements", "hundreds, by distinct", Of(1_000), over("distinct(r)")),
        ("elements", "hundreds, by merge", Of(1_000), over("merge([for x in r: {(x) = 1}]...)")),
        ("text", "doubled ten times", Of(3_800), locals(1, &doubled)),
    ]
}

fn clusters() -> Vec<Shape> {
    let (plain, system) = (job("", "", "", ""), job("", r#"type = "system";"#, "", ""));
    let crashing = r#"workload "*" { run_for = "20s" };-- steps.txt --;nomad job run -detach a.nomad.hcl;sleep ¤h;"#;
    let reconnecting = job("", "", r#"count = ¤;disconnect { lost_after = "1h" };"#, "");
    vec![
        ("machines", "alike", Of(100_000), machines("¤", "") + &system),
        (
            "machines",
            "all different",
            Of(100_000),
            format!(r#"-- cluster.hcl --;«machine "m§" {{ memory = 1§00 }};»{plain}"#),
        ),
        ("machines", "with a volume", Of(100_000), machines("¤", r#"dynamic_volume "v" {};"#) + &plain),
        ("machines", "too small", Of(100_000), machines("¤", "memory = 100;") + &system),
        (
            "machines",
            "under a spread",
            Of(100_000),
            machines("¤", "") + &job("", "", r#"count = 1000;spread { attribute = "${node.datacenter}" };"#, ""),
        ),
        (
            "allocations",
            "of one job, reconnecting",
            Of(50_000),
            machines("2", HUGE) + &reconnecting + RUN + "partition m-1;sleep 10m;heal m-1;sleep 10m;",
        ),
        (
            "events",
            "hours of a crash loop",
            Of(9_000),
            job("", "", r#"restart { mode = "delay" };"#, "") + &machines("3", "") + crashing,
        ),
    ]
}

/// Each copy or machine causes an evaluation of its own. A job has 50,000 copies at most, unless the servers allow more.
fn many_evaluations() -> Vec<Shape> {
    let (copies, system) =
        (versioned("", "count = ¤;"), versioned(r#"type = "system";update { max_parallel = 1 };"#, ""));
    let (many, outage) = (machines("¤", ""), format!("{RUN}stop m;sleep 2h;start m;sleep 10m;"));
    let drain = "nomad node drain -enable -no-deadline -yes m-1;";
    let batch = job("", r#"type = "batch";"#, "count = ¤;", "");
    vec![
        ("a job's copies", "updated one by one", Of(50_000), [&copies, &machines("100", HUGE), RUN, UPDATE].concat()),
        ("a job's copies", "updated on as many machines", Of(50_000), [&copies, &many, RUN, UPDATE].concat()),
        ("a job's copies", "drained one by one", Of(50_000), [&copies, &machines("2", HUGE), RUN, drain].concat()),
        (
            "a job's copies",
            "waiting for two machines",
            Of(50_000),
            [&batch, &machines("2", ""), r#"workload "*" { run_for = "20s" };"#, RUN, "sleep 100h;"].concat(),
        ),
        ("machines", "with a system job updated one by one", Of(100_000), [&system, &many, RUN, UPDATE].concat()),
        ("machines", "with a system job, all lost and back", Of(100_000), [&system[..], &many, &outage].concat()),
        (
            "machines",
            "in pairs with a copy each, half lost and back",
            Of(50_000),
            [&copies, &many, r#"machine "x" { count = ¤ };"#, &outage].concat(),
        ),
    ]
}
