//! Measures the targets of `docs/performance.md`, on whole runs of the release binary.
//!
//! Arguments narrow it to the benchmarks with those names. It reports, and never fails for being slow.

mod measure;

use measure::{Scenario, measure};

const BENCHMARKS: [(&str, fn()); 4] =
    [("scaling", scaling), ("two-million", two_million), ("idle-day", idle_day), ("lose-each", lose_each)];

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

fn verdict(what: &str, value: f64, most: f64) {
    println!("  {what}: {value:.2}, target at most {most:.1} ({})", if value <= most { "met" } else { "MISSED" });
}

fn scaling() {
    let small = measure("500 machines, 100,000 allocations", 5, Scenario::new(500, 10, 10_000).run());
    let large = measure("5,000 machines, 1,000,000 allocations", 3, Scenario::new(5_000, 100, 10_000).run());
    verdict("times the CPU time", large.cpu_seconds / small.cpu_seconds, 16.0);
    verdict("kB for each allocation", large.peak_bytes / 1e6 / 1e3, 1.5);
}

fn two_million() {
    let cost = measure("6,100 machines, 2,000,000 allocations", 1, Scenario::new(6_100, 50, 40_000).run());
    verdict("GB", cost.peak_bytes / 1e9, 3.0);
}

fn idle_day() {
    let minute = measure("1,000 machines, then a minute", 9, Scenario::new(1_000, 10, 1_000).then("sleep 1m").run());
    let day = measure("1,000 machines, then a day", 9, Scenario::new(1_000, 10, 1_000).then("sleep 24h").run());
    verdict("times the CPU time", day.cpu_seconds / minute.cpu_seconds, 2.0);
}

fn lose_each() {
    let scenario = Scenario::new(1_000, 10, 1_000);
    let one = measure("one run on 1,000 machines", 9, scenario.run());
    let sweep = measure("each of them lost", 3, scenario.command(&["whatif", "--json", "--lose-each", "node"]));
    verdict("times the CPU time", sweep.cpu_seconds / one.cpu_seconds, 50.0);
}
