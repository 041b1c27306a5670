//! Which rows of the version table decide a run, learnt by running it again with rows switched.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::release::RowKind;
use sandtable_model::{Quirk, Release};
use sandtable_scenario::words::list;
use sandtable_scenario::{Code, Finding, Severity};

use crate::allowance::Allowance;
use crate::ideas::escape;
use crate::problem::{Key, Problem};
use crate::tally::{Ending, ending};
use crate::{Session, ideas};

/// How a run ended, as far as a row could change it.
#[derive(Clone, PartialEq)]
pub struct Outcome {
    /// Each problem's title.
    problems: BTreeMap<Key, String>,
    errors: BTreeSet<Key>,
    ending: BTreeMap<String, Ending>,
}

impl Outcome {
    pub fn of(session: &Session) -> Outcome {
        let problems = session.problems().iter().filter(|it| it.matters() && it.finding.code != Code::FileWarning);
        Outcome {
            errors: problems.clone().filter(|it| it.is_error()).map(Problem::key).collect(),
            problems: problems.map(|it| (it.key(), it.finding.title.clone())).collect(),
            ending: ending(&session.run),
        }
    }

    pub fn differs_from(&self, other: &Outcome) -> bool {
        self.ending != other.ending || !self.problems.keys().eq(other.problems.keys())
    }

    /// The title of an error whose subject has none in `other`.
    fn error_beyond(&self, other: &Outcome) -> Option<&String> {
        let is_new = |key: &&Key| other.errors.iter().all(|known| known.0 != key.0);
        let key =
            self.errors.iter().filter(|key| !matches!(key.1, Code::ExpectFailed | Code::StepFailed)).find(is_new)?;
        self.problems.get(key)
    }

    /// The titles of the problems whose subject has none in `other`.
    fn beyond<'a>(&'a self, other: &Outcome) -> Vec<&'a String> {
        let subjects: BTreeSet<&String> = other.problems.keys().map(|key| &key.0).collect();
        let is_new = |key: &Key| !subjects.contains(&key.0) && key.1 != Code::ExpectFailed;
        self.problems.iter().filter(|(key, _)| is_new(key)).map(|(_, title)| title).collect()
    }
}

/// The rows among `rows` that make a difference when switched alone, each with the outcome that it then gives.
/// All are switched together first, since usually none does. `None` if the allowance ran out.
pub fn deciding(
    session: &Session,
    rows: &[Quirk],
    matters: &dyn Fn(&Outcome) -> bool,
    allowance: &mut Allowance,
) -> Option<Vec<(Quirk, Outcome)>> {
    if rows.is_empty() {
        return Some(Vec::new());
    }
    let base = session.run.setup.release;
    let release = rows.iter().fold(base, |release, &row| release.with(row, !base.has(row)));
    let outcome = Outcome::of(&allowance.replay(session, session.run.setup.files.clone(), release.into())?);
    match rows {
        _ if !matters(&outcome) => Some(Vec::new()),
        [row] => Some(vec![(*row, outcome)]),
        _ => {
            let (first, second) = rows.split_at(rows.len() / 2);
            Some(
                [deciding(session, first, matters, allowance)?, deciding(session, second, matters, allowance)?]
                    .concat(),
            )
        }
    }
}

/// Adds to each problem the row that causes it, and adds findings for rows that matter otherwise.
pub(crate) fn annotate(session: &Session, problems: &mut Vec<Problem>) {
    let release = session.run.setup.release;
    let has_problem = problems.iter().any(|problem| problem.matters());
    let mut allowance = Allowance::for_versions(has_problem);
    let rows = |keep: &dyn Fn(Quirk) -> bool| Quirk::ALL.iter().copied().filter(|row| keep(*row)).collect::<Vec<_>>();
    let is_bug = |row: Quirk| row.row().kind == RowKind::Bug;
    let active = rows(&|row| release.has(row) && (has_problem || row.row().kind != RowKind::Missing));
    let base = allowance.can_afford(session).then(|| Outcome::of(session));
    let found = base.as_ref().and_then(|base| deciding(session, &active, &|it| it.differs_from(base), &mut allowance));
    let (Some(base), Some(found)) = (base, found) else {
        let met = session.run.cluster.met().keys().filter(|row| release.has(**row) && is_bug(**row));
        let untried = "The run is too large to try again without it, so it may have changed nothing.";
        problems.extend(met.map(|row| standalone(release, *row, untried.to_owned())));
        return;
    };
    for (row, outcome) in found {
        let is_cured = |problem: &&mut Problem| {
            base.problems.contains_key(&problem.key()) && outcome.problems.keys().all(|key| key.0 != problem.subject)
        };
        let mut cured: Vec<&mut Problem> = problems.iter_mut().filter(is_cured).collect();
        cured.iter_mut().for_each(|problem| blame(problem, release, row));
        let change =
            base.ending.iter().find(|(subject, text)| outcome.ending.get(*subject).is_some_and(|it| it != *text));
        if !cured.is_empty() {
            continue;
        }
        if let Some(error) = outcome.error_beyond(&base)
            && row.row().kind != RowKind::Missing
            && release.next_without(row).is_some()
        {
            problems.push(let_in(release, row, error));
        } else if let Some((subject, _)) = change
            && is_bug(row)
        {
            problems.push(standalone(
                release,
                row,
                format!("Without it, {subject} would end {}.", outcome.ending[subject]),
            ));
        }
    }
    // With this row, deleting the one stale claim is not enough, even where a later release would block too.
    let is_held_by_claims =
        |it: &&mut Problem| it.finding.code == Code::VolumeClaimed && it.finding.try_version.is_none();
    if release.has(Quirk::StickyClaimsBlock) {
        for problem in problems.iter_mut().filter(is_held_by_claims) {
            let lines = account("It is made worse by", release, Quirk::StickyClaimsBlock);
            problem.finding = problem.finding.clone().details(lines);
        }
    }
    let dormant = rows(&|row| !release.has(row) && is_bug(row));
    let found = deciding(session, &dormant, &|it| !it.beyond(&base).is_empty(), &mut allowance);
    problems
        .extend(found.into_iter().flatten().map(|(row, outcome)| elsewhere(release, row, outcome.beyond(&base)[0])));
}

fn account(opening: &str, release: Release, quirk: Quirk) -> Vec<String> {
    let row = quirk.row();
    let issue = if row.issue == 0 { String::new() } else { format!(", Nomad issue {}", row.issue) };
    let (what, ended) = match row.kind {
        RowKind::Bug => ("a known bug of", "Fixed"),
        RowKind::Change => ("the behaviour of", "Changed"),
        RowKind::Missing => ("a limit of", "Added"),
    };
    let later = row.until.iter().filter(|number| **number > release.number());
    let cure = match list(later, 3).as_str() {
        "" => format!("No release ends it yet; it began in {}.", row.from),
        releases => format!("{ended} in {releases}."),
    };
    let workaround = Some(row.workaround).filter(|text| !text.is_empty()).map(|text| format!(" Workaround: {text}"));
    vec![
        format!("{opening} {what} Nomad {release} ({}{issue}). {}", row.id, row.behaviour),
        cure + &workaround.unwrap_or_default(),
    ]
}

fn blame(problem: &mut Problem, release: Release, row: Quirk) {
    let mut finding = problem.finding.clone();
    if !row.row().workaround.is_empty() && std::mem::take(&mut problem.ends_with_workaround) {
        finding.details.pop();
    }
    finding.try_version = escape(release, row).map(|it| it.to_string());
    problem.finding = finding.details(account("This is", release, row));
    let is_upgrade = release.next_without(row).is_some();
    let at = if is_upgrade && row.row().kind == RowKind::Bug { 0 } else { problem.ideas.len() };
    problem.ideas.splice(at..at, ideas::for_row(release, row));
}

fn standalone(release: Release, row: Quirk, effect: String) -> Problem {
    let title = format!("the run meets a known bug of Nomad {release}: {}", row.row().id);
    let finding =
        Finding::new(Severity::Note, Code::VersionBug, title).details(account("This is", release, row)).detail(effect);
    Problem::new(row.row().id, Finding { try_version: escape(release, row).map(|it| it.to_string()), ..finding })
}

/// The row hides an error, which an upgrade brings out.
fn let_in(release: Release, row: Quirk, error: &str) -> Problem {
    let title = format!("Nomad {release} lets in what later releases keep out: {}", row.row().id);
    let finding = Finding::new(Severity::Warning, Code::VersionBug, title)
        .details(account("This is", release, row))
        .detail(format!("Without it: {error}."));
    Problem::new(row.row().id, Finding { try_version: escape(release, row).map(|it| it.to_string()), ..finding })
}

fn elsewhere(release: Release, quirk: Quirk, consequence: &str) -> Problem {
    let row = quirk.row();
    let affected = || Release::all().filter(|it| it.has(quirk));
    let nearest = affected().take_while(|it| it.number() < release.number()).last().or_else(|| affected().next());
    let title = format!("on Nomad {} these files would meet a known bug: {}", row.affected_text(), row.id);
    let finding = Finding::new(Severity::Note, Code::OtherVersions, title)
        .detail(row.behaviour)
        .detail(format!("There: {consequence}."));
    Problem::new(row.id, Finding { try_version: nearest.map(|it| it.to_string()), ..finding })
}
