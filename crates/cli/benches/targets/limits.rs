//! Input just below each limit, against a quarter of it.

use crate::measure::{Cost, Scenario, least};
use crate::shapes::{Size, shapes};

/// Four times the input may cost four times as much, with the margin that `scaling` has for logarithms and caches.
const MOST_GROWTH: f64 = 4.0 * 1.6;
const FILE_BYTES: usize = 4 << 20;

pub fn limits() {
    for (limit, name, size, template) in shapes() {
        let size = match size {
            Size::Of(size) => size,
            Size::FullFile => (0..3).fold(20_000, |size, _| size * (FILE_BYTES / 100 * 99) / largest(&template, size)),
        };
        compare(&format!("{limit}: {name}"), size, 2, |size| Scenario::of("limit", files(&template, size)));
    }
    compare("allocations: in 100 jobs", 4_990_000, 1, |size| Scenario::new(5_000, 100, size as u32 / 100));
    // A child's peak memory is never less than this process's, which holds the whole file. So it comes last.
    compare("state.json: allocations", 170_000, 2, |size| Scenario::new(1_000, 10, size as u32 / 10).imported());
}

fn compare(label: &str, size: usize, rounds: u32, scenario: impl Fn(usize) -> Scenario) {
    // Problems in the cluster are allowed, but not a refusal: that would be input past a limit.
    let [quarter, whole]: [Cost; 2] = [size / 4, size].map(|size| least(rounds, &[0, 2], scenario(size).run()));
    let growth = (whole.cpu_seconds / quarter.cpu_seconds).max(whole.peak_bytes / quarter.peak_bytes);
    let (seconds, megabytes) = (whole.cpu_seconds, whole.peak_bytes / 1e6);
    crate::verdict(
        &format!("{label}, {size}: {seconds:.2} s, {megabytes:.0} MB; times a quarter"),
        growth,
        MOST_GROWTH,
    );
}

fn largest(template: &str, size: usize) -> usize {
    files(template, size).iter().map(|(_, text)| text.len()).max().unwrap()
}

fn files(template: &str, size: usize) -> Vec<(String, String)> {
    let mut bundle = String::from("\n");
    for (index, piece) in template.replace('¤', &size.to_string()).split(['«', '»']).enumerate() {
        let times = if index % 2 == 1 { size } else { 1 };
        bundle.extend((1..=times).map(|number| piece.replace('§', &number.to_string())));
    }
    let files = bundle.split("\n-- ").skip(1).map(|file| file.split_once(" --\n").unwrap());
    files.map(|(name, text)| (name.to_owned(), format!("{text}\n"))).collect()
}
