//! Many runs to one answer: sweeps, sizing, and the difference between two scenarios. It knows no output format.
//!
//! A sweep is a list of independent trials. The caller runs them as it likes, on threads or in slices, and the answer
//! is the same.

mod answer;
pub mod diff;
mod loss;
mod roll;
mod service;
mod size;
mod types;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use sandtable_advice::allowance::Allowance;
use sandtable_advice::causes::wording::check_label;
use sandtable_advice::site::{Site, family_name, job_name};
use sandtable_advice::tally::{Ending, ending};
use sandtable_advice::versions::{Outcome, deciding};
use sandtable_advice::{Session, Status};
use sandtable_model::{Dur, Quirk, Release};
use sandtable_scenario::words::thousands;
use sandtable_scenario::{Code, Run, Variation, limits};

use crate::loss::{Event, Losses};

pub use service::of_seconds;
pub use types::*;

pub struct Sweep {
    session: Session,
    question: Question,
    cases: Cases,
}

enum Cases {
    Loss(Losses),
    Headroom(String),
    Seeds { first: u64, count: u32 },
    Version(Release),
    Size(Sizing),
    Roll(Losses),
    Usage,
}

/// The result of one of a sweep's trials.
#[derive(Clone, Debug)]
pub struct Trial(Part);

#[derive(Clone, Debug)]
enum Part {
    Loss(Loss),
    Headroom(Headroom),
    Seed(SeedOutcome),
    Versions(Comparison),
    Size(Size),
    Roll(Roll),
    Usage(Box<Usage>),
}

impl Sweep {
    pub fn new(session: &Session, question: Question) -> Result<Sweep, String> {
        let verdict = session.verdict();
        let is_across_versions = matches!(question, Question::AgainstVersion(_)) && session.run().is_whole();
        if verdict.status == Status::Unreadable && !is_across_versions {
            return Err(format!("the scenario cannot be run: {}", verdict.text));
        }
        let session =
            if matches!(question, Question::Headroom(_) | Question::Usage(_)) { session.settled() } else { session }
                .clone();
        let cases = match &question {
            Question::LoseEach(by) => Cases::Loss(Losses::new(&session, Event::PowerCut, by)?),
            Question::DrainEach(by) => Cases::Loss(Losses::new(&session, Event::Drain, by)?),
            Question::Roll(by) => Cases::Roll(Losses::new(&session, Event::Drain, by)?),
            Question::Size(sizing) => size::check(&session, sizing).map(|()| Cases::Size(sizing.clone()))?,
            Question::Usage(_) => Cases::Usage,
            Question::Headroom(group) => match Site::named(session.run(), group)? {
                site if site.job.kind.is_per_node() => {
                    return Err(format!("{} runs once on each node, so it has no headroom to speak of", site.name()));
                }
                site => Cases::Headroom(site.name()),
            },
            Question::Seeds(count @ 1..=limits::SEEDS) => {
                Cases::Seeds { first: session.run().setup.options.seed.unwrap_or(1), count: *count }
            }
            Question::Seeds(_) => {
                return Err(format!("the limit on seeds is {}, and the least is 1", thousands(limits::SEEDS.into())));
            }
            Question::AgainstVersion(version) => Cases::Version(version.parse().map_err(|error| format!("{error}"))?),
        };
        Ok(Sweep { session, question, cases })
    }

    /// An outage that is no longer than this is no problem.
    #[must_use]
    pub fn bearing(mut self, max_outage: Option<Dur>) -> Sweep {
        if let Cases::Loss(losses) | Cases::Roll(losses) = &mut self.cases {
            losses.max_outage = max_outage;
        }
        self
    }

    #[expect(clippy::len_without_is_empty, reason = "a sweep always has a trial")]
    pub fn len(&self) -> usize {
        match &self.cases {
            Cases::Loss(losses) => losses.len(),
            Cases::Seeds { count, .. } => *count as usize,
            _ => 1,
        }
    }

    /// Runs one of the trials numbered from 0 to below `len`.
    pub fn run(&self, index: usize) -> Trial {
        Trial(match &self.cases {
            Cases::Loss(losses) => Part::Loss(losses.run(self.session.run(), index)),
            Cases::Headroom(group) => Part::Headroom(headroom(self.session.run(), group).unwrap_or_default()),
            Cases::Seeds { first, .. } => Part::Seed(on_seed(&self.session, first.wrapping_add(index as u64))),
            Cases::Size(sizing) => Part::Size(size::run(&self.session, sizing)),
            Cases::Roll(losses) => Part::Roll(roll::run(self.session.run(), losses)),
            Cases::Usage => Part::Usage(Box::new(usage::of(self.session.run()))),
            Cases::Version(release) => Part::Versions(compare(&self.session, *release)),
        })
    }

    /// `trials` are in the order of their numbers.
    pub fn answer(&self, trials: Vec<Trial>) -> Answer {
        answer::of(self.question.clone(), trials.into_iter().map(|trial| trial.0).collect())
    }

    /// One of `count` equal parts of the sweep, and the numbers of its trials.
    pub fn shard(&self, number: u32, count: u32) -> Result<(Shard, Vec<usize>), String> {
        if !matches!(self.cases, Cases::Loss(_) | Cases::Seeds { .. }) {
            return Err("this question is one trial, so it cannot be split into shards".to_owned());
        } else if !(1..=count).contains(&number) {
            return Err(format!("there is no shard {number} of {count}: they are numbered from 1"));
        }
        let setup = &self.session.run().setup;
        let mut files: Vec<_> = setup.files.iter().filter(|(name, _)| setup.inventory.matters(name)).collect();
        files.sort();
        let options = format!("{} {} {:?}", setup.release, setup.seed, setup.options.vars);
        let texts = files.into_iter().flat_map(|(name, text)| [name, text]).chain([options.as_str()]);
        // FNV-1a: it guards against a mix-up, not against a forgery.
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let digest = texts.flat_map(|text| text.bytes().chain([0])).fold(0xcbf2_9ce4_8422_2325, mix);
        let trials = (number as usize - 1..self.len()).step_by(count as usize).collect();
        Ok((Shard { number, count, scenario: format!("{digest:016x}") }, trials))
    }
}

fn headroom(run: &Run, group: &str) -> Option<Headroom> {
    let site = Site::named(run, group).ok()?;
    let full = run.cluster.headroom(site.id, &site.group.name)?;
    let node = |verdict: &sandtable_scheduler::NodeVerdict| {
        let checks: BTreeSet<usize> = verdict.rejections.iter().map(|(position, _)| *position).collect();
        NodeHeadroom {
            node: run.node_name(verdict.node).to_owned(),
            more: full.by_node.get(&verdict.node).copied().unwrap_or(0),
            stopped_by: checks.into_iter().map(|position| check_label(&full.explanation.checks[position])).collect(),
        }
    };
    let placed = site.state().allocs_of(site.id).filter(|alloc| site.owns(alloc) && !alloc.is_terminal()).count();
    Some(Headroom {
        headroom: full.count,
        placed: placed as u32,
        nodes: full.explanation.nodes.iter().map(node).collect(),
    })
}

/// Problems are worded without the details that differ from seed to seed.
fn on_seed(session: &Session, seed: u64) -> SeedOutcome {
    let session =
        session.replay(session.run().setup.files.clone(), &Variation { seed: Some(seed), ..Variation::default() });
    let (run, settled) = (session.run(), session.settled().run());
    let state = run.cluster.state();
    let mut unplaced: BTreeMap<String, u32> = BTreeMap::new();
    for lack in sandtable_advice::causes::lack::unplaced(run) {
        if let Some(job) = state.job(lack.job) {
            *unplaced.entry(family_name(job, &lack.group)).or_default() += lack.count;
        }
    }
    let allocs = settled.cluster.jobs_with_collected().flat_map(|id| settled.cluster.collected(id));
    let sites = Site::all(run).chain(Site::all(settled)).chain(allocs.map(|alloc| Site::of_alloc(settled, alloc)));
    let families: BTreeMap<String, String> =
        sites.map(|site| (site.name(), family_name(site.job, &site.group.name))).collect();
    let accepted = session.problems().iter().filter(|it| it.is_error() && run.setup.layout.accepts(&it.finding));
    let accepted: BTreeSet<&String> = accepted.filter_map(|it| families.get(&it.subject)).collect();
    let lacking = unplaced.keys().filter(|group| !accepted.contains(group));
    let mut problems: BTreeSet<String> = lacking.map(|group| format!("{group} is not fully placed")).collect();
    let errors = || session.problems().iter().filter(|it| it.is_error() && !run.setup.layout.accepts(&it.finding));
    for problem in errors() {
        let group = problem.finding.group.as_ref().map(|group| families.get(group).unwrap_or(group));
        problems.insert(match (group, problem.finding.code) {
            (Some(group), _) if unplaced.contains_key(group) => format!("{group} is not fully placed"),
            (Some(group), Code::Unhealthy | Code::DeploymentFailed) => format!("{group} does not roll out"),
            (Some(group), Code::TaskFailed) => format!("{group} has a failed task"),
            (Some(group), Code::WorkKilled) => format!("{group} is killed before its work is done"),
            (Some(group), Code::NotRunning) => format!("{group} is not fully running"),
            (Some(group), _) => format!("{group} is not fully placed"),
            (None, Code::StepFailed | Code::ExpectFailed) => format!("{} fails: {}", problem.subject, problem.facet),
            (None, _) => problem.finding.title.clone(),
        });
    }
    let state = settled.cluster.state();
    let troubled: BTreeSet<_> =
        errors().filter_map(|it| Site::named(settled, it.finding.group.as_ref()?).ok()).map(|it| it.id).collect();
    for (entry, job) in state.jobs().filter(|(entry, _)| !troubled.contains(&entry.id)) {
        if state.latest_deployment(entry.id).is_some_and(|deployment| deployment.is_active()) {
            problems.insert(format!("the deployment of {} does not finish by itself", job_name(job)));
        }
    }
    SeedOutcome { seeds: vec![seed], unplaced, problems: problems.into_iter().collect() }
}

fn compare(session: &Session, release: Release) -> Comparison {
    let own = session.run().setup.release;
    let other = session
        .replay(session.run().setup.files.clone(), &Variation { release: Some(release), ..Variation::default() });
    let endings = |session: &Session| {
        let text = |(subject, Ending::Counts(text) | Ending::Status(text))| (subject, text);
        ending(session.run()).into_iter().map(text).collect()
    };
    let problems = |session: &Session| {
        let problems = session.problems().iter().rev().filter(|problem| problem.matters());
        problems.map(|it| (format!("the problem with {}", it.subject), it.finding.title.clone())).collect()
    };
    let (had, has): (BTreeMap<String, String>, _) = (problems(session), problems(&other));
    let mut changes = differences(&had, &has);
    // Where the two runs end alike, a problem that is only worded otherwise is no change.
    if !Outcome::of(session).differs_from(&Outcome::of(&other)) {
        changes.retain(|change| !had.contains_key(&change.subject) || !has.contains_key(&change.subject));
    }
    changes.extend(differences(&endings(session), &endings(&other)));
    changes.sort_by(|one, other| one.subject.cmp(&other.subject));
    let differing: Vec<Quirk> =
        Quirk::ALL.iter().copied().filter(|row| own.has(*row) != release.has(*row) && !changes.is_empty()).collect();
    // One row may hide behind another on one side, so each side is asked.
    let mut rows = BTreeSet::new();
    for side in [session, &other] {
        let base = Outcome::of(side);
        let found = deciding(side, &differing, &|outcome| outcome.differs_from(&base), &mut Allowance::unbounded());
        rows.extend(found.into_iter().flatten().map(|(row, _)| row));
    }
    let row = |quirk: Quirk| RowChange {
        id: quirk.row().id.to_owned(),
        affects: if own.has(quirk) { own } else { release }.to_string(),
        behaviour: quirk.row().behaviour.to_owned(),
    };
    Comparison { from: own.to_string(), to: release.to_string(), changes, rows: rows.into_iter().map(row).collect() }
}

fn differences(before: &BTreeMap<String, String>, after: &BTreeMap<String, String>) -> Vec<Change> {
    let subjects: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let change = |subject: &String| {
        let [from, to] = [before, after].map(|texts| texts.get(subject).map_or("none", String::as_str).to_owned());
        Change { subject: subject.clone(), from, to }
    };
    subjects.into_iter().map(change).filter(|change| change.from != change.to).collect()
}
