//! An answer as plain text. Long lists are cut short; the JSON has them whole.

use std::collections::BTreeMap;

use sandtable_scenario::words::{count, duration, list};
use sandtable_whatif::of_seconds;
use sandtable_whatif::{Answer, AnswerBody, Comparison, Headroom, Loss, Odds, SeedOutcome};

use crate::{capacity, printable};

const MOST_ENTRIES: usize = 20;

pub fn text(answer: &Answer) -> String {
    let mut entries = match &answer.body {
        AnswerBody::Loss { outcomes } => losses(outcomes),
        AnswerBody::Headroom(room) => headroom(room),
        AnswerBody::Seeds { outcomes, problems } => seeds(outcomes, problems),
        AnswerBody::Versions(comparison) => versions(comparison),
        AnswerBody::Size(size) => capacity::size(size),
        AnswerBody::Roll(roll) => [capacity::roll(roll), losses(&roll.outcomes)].concat(),
        AnswerBody::Usage(usage) => capacity::usage(usage),
    };
    if entries.len() > MOST_ENTRIES {
        let hidden = entries.split_off(MOST_ENTRIES).len();
        entries.push(format!("and {hidden} more, which --json lists"));
    }
    let part = answer.shard.as_ref().map(|shard| format!(" (shard {}/{})", shard.number, shard.count));
    let body: String = entries.iter().flat_map(|entry| ["\n", entry]).collect();
    printable(&format!(
        "{}{}.\n{body}{}",
        answer.summary,
        part.unwrap_or_default(),
        if body.is_empty() { "" } else { "\n" }
    ))
}

/// Lists together the names that have the same text, in order of first appearance.
fn gathered<'a>(pairs: impl Iterator<Item = (&'a str, String)>) -> Vec<(String, String)> {
    let mut alike: BTreeMap<String, (usize, Vec<&str>)> = BTreeMap::new();
    for (position, (name, text)) in pairs.enumerate() {
        alike.entry(text).or_insert((position, Vec::new())).1.push(name);
    }
    let mut alike: Vec<_> = alike.into_iter().collect();
    alike.sort_by_key(|(_, (position, _))| *position);
    alike.into_iter().map(|(text, (_, names))| (list(names, 4), text)).collect()
}

fn losses(outcomes: &[Loss]) -> Vec<String> {
    let time = |seconds: f64| duration(of_seconds(seconds));
    let harms = |loss: &Loss| {
        let stranded = loss.strandings().map(|(group, allocs, cause)| match allocs {
            Some(allocs) => format!("\n  {group}: {} unplaced: {cause}", count(allocs, "allocation")),
            None => format!("\n  {group}: {cause}"),
        });
        let down = loss.outage_seconds.iter().map(|(group, seconds)| match seconds {
            Some(seconds) => format!("\n  {group}: nothing running for {}", time(*seconds)),
            None => format!("\n  {group}: nothing running, and it stays so"),
        });
        let slow = loss
            .drain_seconds
            .filter(|seconds| *seconds >= 3600.0)
            .map(|_| "\n  the drain runs to its deadline".to_owned());
        stranded.chain(down).chain(slow).collect::<String>()
    };
    let harmful = outcomes.iter().filter(|loss| !loss.is_harmless()).map(|loss| (loss.name.as_str(), harms(loss)));
    let mut entries: Vec<String> =
        gathered(harmful).into_iter().map(|(names, harms)| format!("{names}:{harms}")).collect();
    let before = outcomes.iter().take(1).flat_map(|loss| &loss.unplaced_before);
    let before = list(before.map(|(group, allocs)| format!("{} of {group}", count(*allocs, "allocation"))), 4);
    entries
        .splice(0..0, (!before.is_empty()).then(|| format!("Unplaced to begin with, and not counted below: {before}")));
    if let Some(failing) = outcomes.first().map(|loss| &loss.failing_before).filter(|groups| !groups.is_empty()) {
        entries
            .insert(0, format!("Failing to begin with, as `run` tells, and not counted below: {}", list(failing, 4)));
    }
    let borne: std::collections::BTreeSet<&String> = outcomes.iter().flat_map(|loss| &loss.borne).collect();
    if !borne.is_empty() {
        entries.push(format!("Outages that are borne: {}", list(borne, 6)));
    }
    let harmless = || outcomes.iter().filter(|loss| loss.is_harmless());
    let longest = harmless().filter_map(|loss| loss.drain_seconds).reduce(f64::max);
    let longest = longest.map(|seconds| format!("; the longest drain takes {}", time(seconds))).unwrap_or_default();
    entries
        .extend(harmless().next().map(|_| format!("No harm: {}{longest}", list(harmless().map(|loss| &loss.name), 6))));
    entries
}

fn headroom(answer: &Headroom) -> Vec<String> {
    let mut nodes: Vec<_> = answer.nodes.iter().collect();
    nodes.sort_by_key(|node| std::cmp::Reverse(node.more));
    let line = |node: &&sandtable_whatif::NodeHeadroom| match (node.more, list(&node.stopped_by, 4)) {
        (0, checks) => format!("none; stopped by {checks}"),
        (more, checks) if checks.is_empty() => format!("{more} more"),
        (more, checks) => format!("{more} more, then stopped by {checks}"),
    };
    gathered(nodes.iter().map(|node| (node.node.as_str(), line(node))))
        .into_iter()
        .map(|(names, text)| format!("{names}: {text}"))
        .collect()
}

fn seeds(outcomes: &[SeedOutcome], problems: &[Odds]) -> Vec<String> {
    let line = |Odds { problem, odds, seed }: &Odds| match *odds >= 1.0 {
        true => format!("certain: {problem}"),
        false => format!("luck, {:.0}%: {problem} (--seed {seed} shows it)", (odds * 100.0).clamp(1.0, 99.0)),
    };
    let total: usize = outcomes.iter().map(|outcome| outcome.seeds.len()).sum();
    let well = outcomes.iter().find(|outcome| outcome.problems.is_empty() && !problems.is_empty()).map(|outcome| {
        let share = (outcome.seeds.len() as f64 * 100.0 / total as f64).clamp(1.0, 99.0);
        format!("luck, {share:.0}%: all is well (--seed {} shows it)", outcome.seeds[0])
    });
    problems.iter().map(line).chain(well).collect()
}

fn versions(Comparison { from, to, changes, rows }: &Comparison) -> Vec<String> {
    let width = from.len().max(to.len());
    let changes =
        changes.iter().map(|it| format!("{}:\n  {from:width$}  {}\n  {to:width$}  {}", it.subject, it.from, it.to));
    rows.iter().map(|row| format!("{}, on {}:\n  {}", row.id, row.affects, row.behaviour)).chain(changes).collect()
}
