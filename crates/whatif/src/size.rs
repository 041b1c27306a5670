//! The fewest machines of one block at which everything is placed.

use sandtable_advice::{Session, Status};
use sandtable_scenario::steps::quote;
use sandtable_scenario::words::list;
use sandtable_scenario::{Severity, Variation, limits};
use sandtable_syntax::did_you_mean;

use crate::loss::{Event, Losses, unplaced};
use crate::{Size, Sizing};

/// A count must do on this many seeds, since Nomad may pack the same work better or worse.
const SEEDS: u64 = 5;

/// Why a count is too few.
struct Shortage {
    reasons: Vec<String>,
    /// The run that lacks room, or from which a loss does.
    session: Session,
    lost: Vec<String>,
}

pub(crate) fn check(session: &Session, sizing: &Sizing) -> Result<(), String> {
    let names = || session.run().setup.layout.machines.iter().map(|machine| machine.name.as_str());
    if !names().any(|name| name == sizing.machine) {
        let help = match did_you_mean(&sizing.machine, names()) {
            Some(near) => format!("did you mean {near}?"),
            None if names().next().is_none() => "describe one in cluster.hcl".to_owned(),
            None => format!("the blocks are {}", list(names(), 8)),
        };
        return Err(format!("there is no machine block named {}; {help}", sizing.machine));
    }
    if session.with_machines(&sizing.machine, 1).is_none() {
        return Err(format!("the count of {} cannot be set in this cluster.hcl", sizing.machine));
    }
    sizing.survive.as_ref().map_or(Ok(()), |by| Losses::new(session, Event::PowerCut, by).map(drop))
}

/// More machines are taken never to do harm, so the count is found by halving.
pub(crate) fn run(session: &Session, sizing: &Sizing) -> Size {
    let block = session.run().setup.layout.machines.iter().find(|machine| machine.name == sizing.machine);
    let now = block.map_or(0, |block| block.count.unwrap_or(1));
    // With a machine for each allocation and each canary, and as many to lose, nothing more can be gained.
    let groups = session.run().cluster.state().jobs().flat_map(|(_, job)| &job.task_groups);
    let wanted: u64 =
        groups.map(|it| u64::from(it.count) + it.update.as_ref().map_or(0, |it| u64::from(it.canary))).sum();
    let others = session.run().cluster.machines().count() as u64 - u64::from(now);
    let most = (wanted + 1).max(now.into()).min(limits::MACHINES.saturating_sub(others)) as u32;
    let (mut too_few, mut enough): (Option<(u32, Shortage)>, u32) = (None, now.max(1));
    while let Some(shortage) = shortage(session, sizing, enough) {
        if enough >= most {
            return Size { machines: None, now, decided_by: shortage.reasons, one_fewer: Vec::new() };
        }
        too_few = Some((enough, shortage));
        enough = enough.saturating_mul(2).min(most);
    }
    loop {
        let least = too_few.as_ref().map_or(0, |(count, _)| count + 1);
        if least >= enough {
            break;
        }
        let middle = least + (enough - least) / 2;
        match shortage(session, sizing, middle) {
            Some(shortage) => too_few = Some((middle, shortage)),
            None => enough = middle,
        }
    }
    let (decided_by, one_fewer) = too_few.map(|(_, it)| (it.reasons.clone(), savings(it))).unwrap_or_default();
    Size { machines: Some(enough), now, decided_by, one_fewer }
}

fn shortage(session: &Session, sizing: &Sizing, count: u32) -> Option<Shortage> {
    let files = session.with_machines(&sizing.machine, count)?;
    (0..SEEDS).find_map(|offset| {
        let seed = Some(session.run().setup.seed.wrapping_add(offset));
        let trial = session.replay(files.clone(), &Variation { seed, ..Variation::default() });
        let (reasons, lost) =
            lack(&trial).map(|reasons| (reasons, Vec::new())).or_else(|| lack_after_loss(&trial, sizing))?;
        Some(Shortage { reasons, session: trial, lost })
    })
}

fn lack(trial: &Session) -> Option<Vec<String>> {
    let settled = trial.settled();
    if !settled.run().is_whole() || trial.problems().iter().any(|it| it.is_error() && it.finding.code.stops_the_run()) {
        let verdict = trial.verdict();
        return (verdict.status == Status::Unreadable).then(|| vec![verdict.text]);
    }
    let groups = unplaced(settled.run());
    if groups.is_empty() {
        return settled.run().cluster.state().nodes().next().is_none().then(|| vec!["there is no node".to_owned()]);
    }
    let problems = settled.problems().iter().filter(|it| it.matters() && groups.contains_key(&it.subject));
    let reasons: Vec<String> = problems.map(|problem| problem.finding.title.clone()).collect();
    Some(if reasons.is_empty() {
        groups.keys().map(|group| format!("{group} is not fully placed")).collect()
    } else {
        reasons
    })
}

/// The first loss that strands something, and the nodes that it takes.
fn lack_after_loss(trial: &Session, sizing: &Sizing) -> Option<(Vec<String>, Vec<String>)> {
    let losses = match Losses::new(trial, Event::PowerCut, sizing.survive.as_ref()?) {
        Ok(losses) => losses,
        Err(message) => return Some((vec![message], Vec::new())),
    };
    let loss = (0..losses.len()).map(|index| losses.run(trial.run(), index)).find(|loss| !loss.unplaced.is_empty())?;
    let reason = |(group, allocs): (&String, &u32)| {
        let cause = loss.causes.get(group).map(|cause| format!(": {cause}")).unwrap_or_default();
        format!("without {}, {group}: {allocs} not placed{cause}", loss.name)
    };
    Some((loss.unplaced.iter().map(reason).collect(), loss.nodes.clone()))
}

/// The changes to jobs that were tried and let one machine fewer do.
fn savings(Shortage { mut session, lost, .. }: Shortage) -> Vec<String> {
    if !lost.is_empty() {
        for node in &lost {
            session.exec(&format!("stop {}", quote(node)));
        }
        session.exec("settle");
    }
    let setup = session.run().setup.clone();
    let mut savings = Vec::new();
    for finding in session.findings_with_fixes().into_iter().filter(|finding| finding.severity == Severity::Error) {
        let is_of_jobs = |name: &str| name != setup.cluster_name() && name != setup.steps_name();
        let fixes = finding.fixes.iter().filter(|fix| fix.files.names().all(is_of_jobs));
        let group = finding.group.as_ref().map(|group| format!("{group}: ")).unwrap_or_default();
        savings.extend(fixes.map(|fix| format!("{group}{}", fix.title)));
    }
    savings.dedup();
    savings
}
