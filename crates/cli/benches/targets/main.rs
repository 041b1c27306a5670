//! Measures the figures of `docs/performance.md`, on whole runs of the release binary.
//!
//! Arguments narrow it to the benchmarks with those names. It reports, and never fails for being slow.
//! `SANDTABLE_BEFORE` names another binary, to measure beside this one on the largest fleet.

mod measure;
mod waiting;

use std::process::Command;

use measure::{Scenario, measure};

const BENCHMARKS: [(&str, fn()); 10] = [
    ("fleet", fleet),
    ("fleet-fixes", fleet_fixes),
    ("fleet-lose-each", fleet_lose_each),
    ("blocked", blocked),
    ("scaling", scaling),
    ("two-million", two_million),
    ("idle-day", idle_day),
    ("lose-each", lose_each),
    ("readers", waiting::readers),
    ("keystroke", waiting::keystroke),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|name| BENCHMARKS.iter().all(|(known, _)| known != name)) {
        eprintln!("no benchmark is named {unknown}; there are {}", BENCHMARKS.map(|(name, _)| name).join(", "));
        std::process::exit(1);
    }
    for (name, run) in BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        println!("{name}");
        run();
    }
}

fn figure(what: &str, value: f64) {
    println!("  {what}: {value:.2}");
}

fn fleet() {
    let run = |nodes, rounds| {
        measure(&format!("{nodes} nodes"), rounds, Scenario::fleet(nodes).command(&["run", "--no-fixes"])).cpu_seconds
    };
    let (small, middle, large) = (run(50, 9), run(500, 5), run(5_000, 3));
    figure("500 against 50", middle / small);
    figure("5,000 against 500", large / middle);
    if let Some(binary) = std::env::var_os("SANDTABLE_BEFORE") {
        let mut before = Command::new(binary);
        before.arg("run").arg(Scenario::fleet(5_000).folder);
        figure("share of the other binary's", large / measure("the other binary", 1, before).cpu_seconds);
    }
}

fn fleet_fixes() {
    let scenario = Scenario::fleet(50);
    let plain = measure("50 nodes", 9, scenario.command(&["run", "--no-fixes"]));
    figure("times the CPU time", measure("with fixes", 5, scenario.run()).cpu_seconds / plain.cpu_seconds);
}

fn fleet_lose_each() {
    let sweep = |nodes, rounds| {
        let command = Scenario::fleet(nodes).command(&["whatif", "--json", "--lose-each", "node"]);
        measure(&format!("each of {nodes} nodes lost"), rounds, command).cpu_seconds
    };
    figure("500 against 50", sweep(500, 2) / sweep(50, 5));
    figure("2,000 against 200", sweep(2_000, 1) / sweep(200, 3));
}

fn blocked() {
    let run = |nodes| measure(&format!("{nodes} nodes"), 3, Scenario::blocked(nodes).command(&["run", "--no-fixes"]));
    figure("times the CPU time", run(2_000).cpu_seconds / run(1_000).cpu_seconds);
}

fn scaling() {
    let small = measure("500 machines, 100,000 allocations", 5, Scenario::new(500, 10, 10_000).run());
    let large = measure("5,000 machines, 1,000,000 allocations", 3, Scenario::new(5_000, 100, 10_000).run());
    figure("times the CPU time", large.cpu_seconds / small.cpu_seconds);
    figure("kB for each allocation", large.peak_bytes / 1e6 / 1e3);
}

fn two_million() {
    let cost = measure("6,100 machines, 2,000,000 allocations", 1, Scenario::new(6_100, 50, 40_000).run());
    figure("GB", cost.peak_bytes / 1e9);
}

fn idle_day() {
    let minute = measure("1,000 machines, then a minute", 9, Scenario::new(1_000, 10, 1_000).then("sleep 1m").run());
    let day = measure("1,000 machines, then a day", 9, Scenario::new(1_000, 10, 1_000).then("sleep 24h").run());
    figure("times the CPU time", day.cpu_seconds / minute.cpu_seconds);
}

fn lose_each() {
    let scenario = Scenario::new(1_000, 10, 1_000);
    let one = measure("one run on 1,000 machines", 9, scenario.run());
    let sweep = measure("each of them lost", 3, scenario.command(&["whatif", "--json", "--lose-each", "node"]));
    figure("times the CPU time", sweep.cpu_seconds / one.cpu_seconds);
}
