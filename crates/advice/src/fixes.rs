//! Fixes: ideas for edits, of which only those are offered that work when the scenario is run again with them.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::Release;
use sandtable_scenario::{Code, Files, Fix, Severity};

use crate::Session;
use crate::allowance::Allowance;
use crate::edit::{Edit, Editor, Idea, TradeOff};
use crate::problem::{Key, Problem};

const MOST_FIXES: usize = 3;
const OTHER_SEEDS: u64 = 3;
/// How many edits one fix may chain, for a group that fails several checks at once.
const LONGEST_CHAIN: usize = 4;
/// What an `expect` holds when it describes a failure, which a fix is meant to take away. The text is the user's
/// own, so words are all that there is to go by.
const FAILURE_WORDS: [&str; 9] =
    ["excluded", "exhausted", "collision", "missing", "fail", "deadline", "unhealthy", "not running", "no nodes"];

/// Tries each problem's ideas, errors first, until the allowance is spent.
pub(crate) fn search(session: &Session, problems: &mut [Problem]) {
    let mut allowance = Allowance::for_fixes();
    if problems.iter().all(|problem| problem.ideas.is_empty()) || !allowance.can_afford(session) {
        return;
    }
    let mut known: BTreeMap<(String, Code), Severity> = BTreeMap::new();
    for problem in session.problems().iter().chain(session.settled().problems()) {
        let gravest = known.entry((problem.subject.clone(), problem.finding.code)).or_insert(Severity::Note);
        *gravest = problem.finding.severity.min(*gravest);
    }
    let mut lucky = Vec::new();
    for index in 0..problems.len() {
        if !allowance.can_afford(session) {
            break;
        }
        let (target, mut has_worked) = (problems[index].clone(), false);
        for idea in &target.ideas {
            has_worked &= idea.is_fallback;
            if has_worked || problems[index].finding.fixes.len() >= MOST_FIXES || !allowance.can_afford(session) {
                continue;
            }
            let mut trial = Trial { base: session, target: &target, known: &known, allowance: &mut allowance };
            let Some((mut fix, served)) = trial.run(idea) else { continue };
            if let Some(seed) = trial.failing_seed(&fix) {
                fix.gives_up += &format!(" It works by luck: with seed {seed} the problem stays.");
                lucky.extend(target.is_error().then_some((fix, served)));
            } else {
                has_worked = true;
                offer(problems, &fix, &served);
            }
        }
    }
    lucky.retain(|(_, served)| problems.iter().any(|it| served.contains(&it.key()) && it.finding.fixes.is_empty()));
    lucky.iter().for_each(|(fix, served)| offer(problems, fix, served));
}

fn offer(problems: &mut [Problem], fix: &Fix, served: &BTreeSet<Key>) {
    for fixes in problems.iter_mut().filter(|it| served.contains(&it.key())).map(|it| &mut it.finding.fixes) {
        if fixes.len() < MOST_FIXES && fixes.iter().all(|other| other.files != fix.files) {
            fixes.push(fix.clone());
        }
    }
}

struct Trial<'a> {
    base: &'a Session,
    target: &'a Problem,
    /// What was wrong before, by subject and code.
    known: &'a BTreeMap<(String, Code), Severity>,
    allowance: &'a mut Allowance,
}

impl Trial<'_> {
    /// The fix, and the problems whose ideas went into it.
    fn run(&mut self, first: &Idea) -> Option<(Fix, BTreeSet<Key>)> {
        let (mut current, mut idea) = (None::<Session>, first.clone());
        let (mut changed, mut release) = (Files::default(), None);
        let (mut ideas, mut served) = (Vec::new(), BTreeSet::from([self.target.key()]));
        for _ in 0..LONGEST_CHAIN {
            let mut editor = Editor::new(&current.as_ref().unwrap_or(self.base).run.setup);
            idea.edits.iter().try_for_each(|edit| editor.apply(edit))?;
            (changed, release) = (changed.with(&editor.changed), editor.release.or(release));
            ideas.push(idea);
            let trial = self.allowance.replay(self.base, self.base.run.setup.files.with(&changed), release)?;
            let Some(left) = trial.problems().iter().find(|it| self.remains(it)) else {
                return self.conclude(&trial, changed, release, &ideas).map(|fix| (fix, served));
            };
            let mut remaining = trial.problems().iter().filter(|it| self.remains(it));
            if remaining.any(|it| served.contains(&it.key())) {
                return None;
            }
            served.insert(left.key());
            // Machines made for the group are a fix by themselves, and make what came before them pointless.
            idea = left.ideas.first().filter(|it| !matches!(it.edits[0], Edit::Cluster(_)))?.clone();
            current = Some(trial);
        }
        None
    }

    /// Nomad shuffles, so what worked once is tried on some other seeds, as far as the allowance goes.
    fn failing_seed(&mut self, fix: &Fix) -> Option<u64> {
        let release = fix.nomad_version.as_ref().and_then(|version| version.parse().ok());
        let files = self.base.run.setup.files.with(&fix.files);
        (1..=OTHER_SEEDS).map(|offset| self.base.run.setup.seed.wrapping_add(offset)).find(|seed| {
            let trial = self.allowance.vary(self.base, files.clone(), release, Some(*seed));
            trial.is_some_and(|trial| trial.problems().iter().any(|problem| self.remains(problem)))
        })
    }

    /// Whether the target's subject is still as badly off. Steps added at the end cure an error although it stays in
    /// the run's past, as a warning.
    fn remains(&self, problem: &Problem) -> bool {
        let Problem { subject, finding, .. } = self.target;
        let is_of_another_time = |known: &Problem| {
            !self.target.is_error() && known.finding.time_ms != finding.time_ms && known.key() == problem.key()
        };
        problem.subject == *subject
            && !self.base.problems().iter().any(is_of_another_time)
            && (self.target.is_error() || self.is_new(problem) || !self.is_apart(problem))
            && problem.finding.severity <= finding.severity
            && problem.finding.code != Code::ExpectFailed
    }

    /// Some warnings of a group have nothing to do with its others.
    fn is_apart(&self, problem: &Problem) -> bool {
        let codes = [self.target.finding.code, problem.finding.code];
        codes[0] != codes[1] && codes.iter().any(|code| matches!(code, Code::CapacityDropped | Code::OutdatedSetting))
    }

    fn is_new(&self, problem: &Problem) -> bool {
        let was = self.known.get(&(problem.subject.clone(), problem.finding.code)).copied().unwrap_or(Severity::Note);
        let is_in_the_past = problem.subject == self.target.subject && self.target.is_error() && !problem.is_error();
        // Preferences are not held against assumed machines, which a fix may write out.
        let is_of_preference = matches!(problem.finding.code, Code::SpreadIneffective | Code::AffinityIneffective);
        if is_of_preference && !self.base.run.setup.assumed.is_empty() {
            return false;
        }
        let waits = problem.finding.code == Code::NotSettled;
        problem.finding.severity < was && (!is_in_the_past || waits) && problem.finding.code != Code::ExpectFailed
    }

    /// Time is let run on past the last step, or a deadline that was merely put off would pass for a cure.
    fn conclude(&self, trial: &Session, mut files: Files, release: Option<Release>, ideas: &[Idea]) -> Option<Fix> {
        let settled = trial.settled();
        if trial.problems().iter().chain(settled.problems()).any(|it| self.is_new(it) || self.remains(it)) {
            return None;
        }
        if shared_addresses(trial) > shared_addresses(self.base) {
            return None;
        }
        let mut trade_offs: Vec<&TradeOff> = ideas.iter().map(|idea| &idea.gives_up).collect();
        trade_offs.dedup();
        if trade_offs.len() > 1 {
            trade_offs.retain(|it| matches!(it, TradeOff::Some(_)));
        }
        let mut gives_up: Vec<&str> = trade_offs.into_iter().map(TradeOff::text).collect();
        let outdated = self.outdated_expectations(trial)?;
        if !outdated.is_empty() {
            let name = trial.run.setup.steps_name();
            let text = trial.run.setup.text(name);
            let lines = text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }).zip(1..);
            files.insert(
                name,
                &lines
                    .flat_map(|(line, at)| [if outdated.contains(&at) { "# " } else { "" }, line])
                    .collect::<String>(),
            );
            gives_up.push("It comments out the expect lines of the failure.");
        }
        let files: Files =
            files.iter().filter(|(name, text)| self.base.run.setup.files.get(name) != Some(text)).collect();
        let lowered = |title: &str| {
            title.chars().take(1).map(|first| first.to_ascii_lowercase()).chain(title.chars().skip(1)).collect()
        };
        let titles =
            ideas.iter().enumerate().map(|(index, it)| if index == 0 { it.title.clone() } else { lowered(&it.title) });
        Some(Fix {
            title: sandtable_scenario::words::list(titles, LONGEST_CHAIN),
            gives_up: gives_up.join(" "),
            diff: files.iter().map(|(name, text)| diff(name, self.base.run.setup.text(name), text)).collect(),
            files,
            nomad_version: release.map(|release| release.to_string()),
        })
    }

    /// The lines of the `expect` steps that the fix makes fail, provided that they all expected a failure.
    fn outdated_expectations(&self, trial: &Session) -> Option<Vec<u32>> {
        let (mut lines, mut had_failed) = (Vec::new(), false);
        for ((before, after), played) in self.base.run.steps.iter().zip(trial.run.steps.iter()).zip(&trial.run.played) {
            if !before.command.starts_with("expect") {
                had_failed = before.exit_code != 0;
            } else if before.exit_code == 0 && after.exit_code != 0 {
                let text = before.command.to_ascii_lowercase();
                let is_of_failure = had_failed || FAILURE_WORDS.iter().any(|word| text.contains(word));
                if !is_of_failure {
                    return None;
                }
                lines.push(played.line.number?);
            }
        }
        Some(lines)
    }
}

/// How many times a machine has an address that an earlier one has too.
fn shared_addresses(session: &Session) -> usize {
    let (mut seen, mut shared) = (BTreeSet::new(), 0);
    for node in session.run.cluster.machines().filter_map(|machine| machine.node.as_ref()) {
        let own: BTreeSet<_> = node.addresses().map(|it| it.address).filter(|it| !it.is_loopback()).collect();
        shared += own.into_iter().filter(|address| !seen.insert(*address)).count();
    }
    shared
}

fn diff(name: &str, old: &str, new: &str) -> String {
    let patch = diffy::DiffOptions::new().set_context_len(2).create_patch(old, new).to_string();
    let hunks = patch.find("@@").map_or("", |start| &patch[start..]);
    format!("--- a/{name}\n+++ b/{name}\n{hunks}")
}
