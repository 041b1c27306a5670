//! Input past a limit gets a short refusal that names the limit, in 2 GB of memory.

use crate::{folder, job, shell};

fn assert_refused(name: &str, files: &[(&str, &str)], options: &str, limit: &str) {
    let cap = if cfg!(target_os = "linux") { "ulimit -v 2000000;" } else { "" };
    let done = shell(&folder(&format!("limit-{name}"), files), &format!("{cap} sandtable run . {options}"));
    assert!(done.code == 1 && done.errors.contains(limit) && done.errors.len() < 1000, "{name}: {:.1000}", done.errors);
}

#[test]
fn an_expression_cannot_outgrow_its_limits() {
    let doubled = |first: &str, next: &str| {
        let locals = (0..60).map(|n| format!("l{} = {}\n", n + 1, next.replace('@', &format!("local.l{n}"))));
        format!("l0 = {first}\n{}", locals.collect::<String>())
    };
    let keys: String = (0..6000).map(|key| format!("k{key} = 1,")).collect();
    for (name, locals, limit) in [
        ("deep", format!("a = {}{}", "[".repeat(10_000), "]".repeat(10_000)), "nesting is 64"),
        ("chain", format!("a = 1{}", "+1".repeat(10_000)), "traversals is 128"),
        ("wide", format!("a = {{{keys}}}"), "literal is 5,000"),
        ("text", doubled("\"ab\"", "\"${@}${@}\""), "64 MiB"),
        ("list", doubled("[1]", "concat(@, @)"), "1,000,000 elements"),
        ("product", "a = setproduct(range(1000), range(1000), range(1000))".into(), "1,000,000 elements"),
        ("cycle", "a = local.b\nb = local.a".into(), "attribute named"),
    ] {
        assert_refused(name, &[("web.nomad.hcl", &format!("locals {{\n{locals}\n}}\n{}", job("")))], "", limit);
    }
}

#[test]
fn files_have_a_size() {
    assert_refused("file", &[("web.nomad.hcl", &"#".repeat(5 << 20))], "", "one file is 4 MiB");
    let (names, text): (Vec<String>, _) = ((0..17).map(|n| format!("{n}.hcl")).collect(), "#".repeat(4 << 20));
    assert_refused("files", &names.iter().map(|name| (&**name, &*text)).collect::<Vec<_>>(), "", "together is 64 MiB");
}

#[test]
fn a_cluster_has_a_size() {
    assert_refused("machines", &[("cluster.hcl", "machine \"m\" { count = 4000000000 }")], "", "machines is 100,000");
    // Later releases refuse such a count themselves.
    let files = [("cluster.hcl", "machine \"m\" {}"), ("web.nomad.hcl", &job("count = 4000000000"))];
    assert_refused("allocations", &files, "--nomad-version 1.9.7", "5000000");
}

#[test]
fn a_crash_loop_does_not_run_for_ever() {
    let files = [
        ("web.nomad.hcl", &*job("restart { mode = \"delay\" }")),
        ("cluster.hcl", "workload \"*\" { run_for = \"20s\" }"),
        ("steps.txt", "nomad job run -detach web.nomad.hcl\nsleep 2562047h"),
    ];
    assert_refused("loop", &files, "--max-events 5000", "--max-events raises the limit");
}
