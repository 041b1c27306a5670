//! What a change does to a running cluster: the old files are played until they settle, and the new ones applied.

mod groups;
mod rollback;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use sandtable_advice::site::{Site, job_name};
use sandtable_advice::{Session, Status, Verdict};
use sandtable_model::Dur;
use sandtable_scenario::words::{count, duration, list};
use sandtable_scenario::{Code, Files, Finding, Options, Severity, Variation, change};

pub use types::*;

use crate::service::of_seconds;

/// Seeds and rollbacks each cost a run. They stop when they have taken this many events.
const MOST_EVENTS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct DiffOptions {
    /// A longer outage is an error.
    pub max_outage: Option<Dur>,
    pub seeds: u32,
}

impl Default for DiffOptions {
    fn default() -> DiffOptions {
        DiffOptions { max_outage: None, seeds: 5 }
    }
}

/// The session of the change or, if the old files cannot be read, theirs as the error. With no old files at all, the
/// old side is the new one's cluster with nothing running.
pub fn play(old: (Files, Options), new: (Files, Options)) -> Result<Session, Box<Session>> {
    let ((mut old_files, mut old_options), (new_files, mut new_options)) = (old, new);
    if old_files.is_empty() {
        (old_files, old_options) =
            (new_files.with(&Files::from_iter([("steps.txt", "settle\n")])), new_options.clone());
    }
    let jobs = change::jobs_of_both([(&old_files, &old_options), (&new_files, &new_options)]);
    (old_options.suited_to, new_options.suited_to) = (Some(jobs.clone()), Some(jobs));
    let before = Session::open(old_files, old_options);
    if before.verdict().status == Status::Unreadable {
        return Err(Box::new(before));
    }
    Ok(before.changed_to(new_files, new_options, &Variation::default()))
}

impl Diff {
    /// `session` is what `play` gave.
    pub fn of(session: &Session, options: DiffOptions) -> Diff {
        let (run, state) = (session.run(), session.run().cluster.state());
        let mut diff = Diff {
            format: 1,
            verdict: session.verdict(),
            groups: Vec::new(),
            findings: session.findings_with_fixes(),
            resolved: session.resolved(),
            steps: run.steps.iter().map(|step| step.command.clone()).collect(),
            promoted: run.promoted.iter().filter_map(|id| Some(job_name(state.job(*id)?))).collect(),
            rollbacks: Vec::new(),
            seeds: 1,
        };
        let Some(before) = session.before() else { return diff };
        if diff.verdict.status == Status::Unreadable {
            return diff;
        }
        diff.groups = groups::changes(before.run(), run);
        let runs = (MOST_EVENTS / (run.cluster.events() + 4 * state.listings().len() as u64 + 1)) as usize;
        diff.try_seeds(session, options.seeds.min(runs as u32).max(1));
        diff.try_rollbacks(before, session, runs.max(1));
        diff.judge_outages(session, options.max_outage);
        diff.groups.sort_by(|one, other| (one.change, &one.group).cmp(&(other.change, &other.group)));
        diff.findings.sort_by_key(|finding| finding.severity);
        diff.verdict = Verdict::of(&diff.findings, || diff.summary(), diff.verdict.not_checked, diff.verdict.accepted);
        diff
    }

    /// Counts something that the caller could not hand in.
    pub fn add_unchecked(&mut self, finding: Finding) {
        let not_checked = self.verdict.not_checked + finding.not_checked.len() as u32;
        self.findings.push(finding);
        self.verdict = Verdict::of(&self.findings, || self.summary(), not_checked, self.verdict.accepted);
    }

    /// Takes in the worst that other seeds bring, and says what is luck.
    fn try_seeds(&mut self, session: &Session, seeds: u32) {
        let key = |finding: &Finding| (finding.code, finding.group.clone(), finding.file.clone());
        let is_error = |finding: &&Finding| finding.severity == Severity::Error;
        let setup = &session.run().setup;
        let mut met: BTreeMap<_, Vec<u64>> =
            self.findings.iter().filter(is_error).map(|finding| (key(finding), vec![setup.seed])).collect();
        let mut touched: BTreeMap<String, u32> = self.groups.iter().map(|change| (change.group.clone(), 1)).collect();
        for seed in (1..seeds).map(|offset| setup.seed.wrapping_add(offset.into())) {
            let other = session.replay(setup.files.clone(), &Variation { seed: Some(seed), ..Variation::default() });
            let mut seen = BTreeSet::new();
            for finding in other.findings().iter().filter(is_error).filter(|finding| seen.insert(key(finding))) {
                if !met.contains_key(&key(finding)) {
                    self.findings.push(finding.clone());
                }
                met.entry(key(finding)).or_default().push(seed);
            }
            for change in other.before().map(|before| groups::changes(before.run(), other.run())).unwrap_or_default() {
                *touched.entry(change.group.clone()).or_default() += 1;
                match self.groups.iter_mut().find(|known| known.group == change.group) {
                    Some(known) => {
                        known.least_running = known.least_running.min(change.least_running);
                        known.outage_seconds = known.outage_seconds.max(change.outage_seconds);
                        known.stays_down |= change.stays_down;
                    }
                    None => self.groups.push(change),
                }
            }
        }
        for change in &mut self.groups {
            change.is_luck = touched[&change.group] < seeds;
        }
        for finding in self.findings.iter_mut().filter(|finding| finding.severity == Severity::Error) {
            let met = &met[&key(finding)];
            if met.len() < seeds as usize {
                finding.title += &format!(" (luck: on {} of {seeds} seeds)", met.len());
                *finding = finding.clone().detail(format!("--seed {} shows it.", met[0]));
            }
        }
        self.seeds = seeds;
    }

    /// For the jobs whose allocations are replaced, unless their rollout fails as it is.
    fn try_rollbacks(&mut self, before: &Session, session: &Session, most: usize) {
        let site = |group: &str| Site::named(session.run(), group).ok();
        let errors = self.findings.iter().filter(|finding| finding.severity == Severity::Error);
        let failing: BTreeSet<_> = errors.filter_map(|finding| Some(site(finding.group.as_ref()?)?.id)).collect();
        let replaced =
            self.groups.iter().filter(|change| change.change == ChangeKind::Destructive && change.before > 0);
        let jobs: BTreeMap<_, Site> =
            replaced.filter_map(|change| site(&change.group)).map(|site| (site.id, site)).collect();
        for (id, site) in jobs.into_iter().filter(|(id, _)| !failing.contains(id)).take(most) {
            let Some(rollback) = rollback::try_it(before, session, id) else { continue };
            if let Some(problem) = &rollback.problem {
                let title = format!("{}: if the new version crashed, the old one could not come back", rollback.job);
                let finding =
                    Finding::new(Severity::Warning, Code::NoRollback, title).detail(format!("Then: {problem}."));
                self.add(session, Finding { group: Some(site.name()), ..finding.at(site.place(&site.path())) });
            }
            self.rollbacks.push(rollback);
        }
    }

    fn judge_outages(&mut self, session: &Session, most: Option<Dur>) {
        let Some(most) = most else { return };
        for change in self.groups.clone() {
            let outage = of_seconds(change.outage_seconds);
            if outage <= most && !change.stays_down {
                continue;
            }
            let length = if change.stays_down { "good".to_owned() } else { duration(outage) };
            let title = format!(
                "{}: nothing serves for {length}, and the most that is borne is {}",
                change.group,
                duration(most)
            );
            let place =
                Site::named(session.run(), &change.group).ok().and_then(|it| it.place(&it.path().child("count")));
            let mut finding = Finding::new(Severity::Error, Code::Outage, title).at(place);
            finding.group = Some(change.group);
            if let Some(told) = self.findings.iter().position(|it| it.code == Code::Outage && it.group == finding.group)
            {
                finding.fixes = self.findings.remove(told).fixes;
            }
            self.add(session, finding);
        }
    }

    fn add(&mut self, session: &Session, finding: Finding) {
        if !session.run().setup.layout.accepts(&finding) {
            self.findings.push(finding);
        }
    }

    fn summary(&self) -> String {
        let mut kinds: BTreeMap<ChangeKind, usize> = BTreeMap::new();
        for change in &self.groups {
            *kinds.entry(change.change).or_default() += 1;
        }
        if kinds.is_empty() {
            return "no group is touched".to_owned();
        }
        let kinds = list(kinds.iter().map(|(kind, groups)| format!("{groups} {}", kind.as_str())), 6);
        let worst = self.groups.iter().max_by(|one, other| one.outage_seconds.total_cmp(&other.outage_seconds));
        let outage = match worst.filter(|change| change.outage_seconds > 0.0) {
            Some(change) => format!("{} is down for {}", change.group, duration(of_seconds(change.outage_seconds))),
            None => "no outage".to_owned(),
        };
        format!("{} touched ({kinds}), {outage}", count(self.groups.len(), "group"))
    }
}
