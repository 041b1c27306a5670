//! The answers about capacity and maintenance, as text.

use sandtable_scenario::words::{count, duration, list, thousands};
use sandtable_whatif::{Roll, Share, Size, Usage, of_seconds};

use crate::text::columns;

/// A longer table is cut short; the JSON has it whole.
const MOST_ROWS: usize = 20;

pub(crate) fn size(size: &Size) -> Vec<String> {
    let block = |heading: String, lines: &[String]| {
        (!lines.is_empty()).then(|| lines.iter().take(8).fold(heading, |text, line| format!("{text}\n  {line}")))
    };
    let fewer = size.machines.map(|machines| machines.saturating_sub(1));
    let why = fewer.map_or("However many there are:".to_owned(), |fewer| format!("With {fewer}:"));
    let blocks = [
        block(why, &size.decided_by),
        block(format!("{} would do with any of these:", fewer.unwrap_or(0)), &size.one_fewer),
    ];
    blocks.into_iter().flatten().collect()
}

/// What follows the entries for each turn.
pub(crate) fn roll(roll: &Roll) -> Vec<String> {
    let mut entries = Vec::new();
    if !roll.worst.is_empty() {
        let mut worst: Vec<_> = roll.worst.iter().collect();
        worst.sort_by_key(|moment| moment.least_running * 100 / moment.running.max(1));
        let lines = worst.iter().take(MOST_ROWS).map(|moment| {
            let outage = match moment.outage_seconds {
                0.0 => String::new(),
                seconds => format!(", and none for {} in all", duration(of_seconds(seconds))),
            };
            format!(
                "\n  {}: {} of {} serving during {}{outage}",
                moment.group, moment.least_running, moment.running, moment.during
            )
        });
        entries.push(format!("The worst moments:{}", lines.collect::<String>()));
    }
    let range = |of: fn(&sandtable_whatif::NodeLoad) -> u32| {
        let held = || roll.load.iter().map(of);
        format!("{} to {}", held().min().unwrap_or(0), held().max().unwrap_or(0))
    };
    let emptiest = roll.load.iter().map(|load| load.after).min();
    let names = roll.load.iter().filter(|load| Some(load.after) == emptiest).map(|load| &load.node);
    entries.push(format!(
        "Nodes held {} allocations before, and hold {} afterwards; the emptiest: {}. Nomad does not even that out.",
        range(|load| load.before),
        range(|load| load.after),
        list(names, 3)
    ));
    entries
}

pub(crate) fn usage(usage: &Usage) -> Vec<String> {
    let of =
        |part: u64, whole: u64| format!("{} of {} ({}%)", thousands(part), thousands(whole), part * 100 / whole.max(1));
    let table = |heading: &str, shares: &[Share], has_room: bool| {
        let row = |share: &Share| {
            let stranded = format!("{} MHz, {} MB", thousands(share.stranded.cpu), thousands(share.stranded.memory));
            vec![
                share.name.clone(),
                thousands(share.allocations.into()),
                of(share.reserved.cpu, share.total.cpu),
                of(share.reserved.memory, share.total.memory),
                if has_room { stranded } else { String::new() },
            ]
        };
        let header = [heading, "ALLOCS", "CPU (MHz)", "MEMORY (MB)", if has_room { "STRANDED" } else { "" }];
        let rows: Vec<_> =
            [header.map(String::from).to_vec()].into_iter().chain(shares.iter().take(MOST_ROWS).map(row)).collect();
        let hidden = shares.len().saturating_sub(MOST_ROWS);
        columns(&rows) + &if hidden > 0 { format!("and {hidden} more, which --json lists\n") } else { String::new() }
    };
    let mut jobs = usage.jobs.clone();
    jobs.sort_by_key(|job| std::cmp::Reverse(job.reserved.memory));
    let mut entries = vec![table("NODE", &usage.nodes, true)];
    for (heading, shares) in [("POOL", &usage.pools), ("DATACENTER", &usage.datacenters)] {
        if shares.len() > 1 {
            entries.push(table(heading, shares, true));
        }
    }
    if !jobs.is_empty() {
        entries.push(table("JOB", &jobs, false));
        entries.push(format!(
            "Stranded is what a node has left once it is filled with allocations of the mean size of these {}: {} MHz and {} MB.",
            count(usage.cluster.allocations, "allocation"),
            thousands(usage.usual.cpu),
            thousands(usage.usual.memory)
        ));
    }
    entries.push(match (&usage.largest, &usage.largest_on) {
        (Some(room), Some(node)) => {
            format!(
                "The largest allocation that still fits has {} MB and {} MHz, on {node}.",
                thousands(room.memory),
                thousands(room.cpu)
            )
        }
        _ => "No allocation fits any more.".to_owned(),
    });
    entries
}
