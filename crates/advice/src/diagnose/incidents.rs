//! What goes wrong with one step: a file that cannot be read, a job that is refused, a command or an `expect` that fails.

use std::collections::BTreeSet;
use std::sync::Arc;

use sandtable_cluster::{Halt, RefusalCause, RegisterOptions};
use sandtable_console::LoadedJob;
use sandtable_model::Dur;
use sandtable_model::alloc::Alloc;
use sandtable_model::eval::EvalStatus;
use sandtable_model::written::Path;
use sandtable_scenario::setup::unreadable;
use sandtable_scenario::steps::Line;
use sandtable_scenario::words::count;
use sandtable_scenario::words::{list, spaced};
use sandtable_scenario::{Code, Finding, Origin, Place, Run, Severity};
use sandtable_syntax::{Cause, Diagnostic};

use super::placement;
use crate::ideas::for_refusal;
use crate::problem::Problem;

/// How much of a command's output a finding quotes.
const MOST_LINES: usize = 12;

/// The subject of the problems of a file, which pass when a later step runs that file.
pub(crate) fn of_file(file: &str) -> String {
    format!("file {file}")
}

fn faceted(subject: String, finding: Finding) -> Problem {
    Problem { facet: format!("{:?} {}", finding.line, finding.title), ..Problem::new(subject, finding) }
}

pub(crate) fn diagnostic(run: &Run, line: &Line, diagnostic: &Diagnostic) -> Problem {
    let finding = match (diagnostic.severity, &diagnostic.cause) {
        (sandtable_syntax::Severity::Error, Cause::UnsetVariable(name)) => {
            let help = format!("give it a default, add a var file that sets it, or pass --var {name}=VALUE");
            Finding::from_diagnostic(Code::UnsetVariable, &diagnostic.clone().with_help(help))
        }
        (sandtable_syntax::Severity::Error, _) => unreadable(diagnostic),
        _ => Finding::from_diagnostic(Code::FileWarning, diagnostic),
    };
    let is_in_scenario = run.setup.files.get(&diagnostic.file).is_some();
    faceted(of_file(&diagnostic.file), if is_in_scenario { finding } else { finding.at(run.step_place(line)) })
}

/// Why the servers refuse a job, and what they warn of.
pub(crate) fn admission(run: &Run, job: &LoadedJob, origin: &Arc<Origin>) -> Vec<Problem> {
    let map = &origin.source_map;
    let at = |path: &Path| Some(Place::new(map.file(), map.find(path).location));
    let name = job.parsed.job.id.as_deref().unwrap_or_default();
    let refused = |code, message: &str, path: &Path| {
        Finding::new(Severity::Error, code, format!("{name} is refused: {}", message.trim())).at(at(path))
    };
    let mut problems = Vec::new();
    if let Some(refusal) = &job.refusal {
        if let RefusalCause::InvalidJob(rejection) = &refusal.cause {
            for problem in rejection.problems().iter().take(20) {
                let finding = refused(Code::InvalidJob, &problem.message, &problem.path).nomad_says(&refusal.message);
                let ideas = for_refusal(run, job, origin, problem).into_iter().collect();
                problems.push(Problem { ideas, ..faceted(of_file(map.file()), finding) });
            }
        } else {
            let code = if matches!(refusal.cause, RefusalCause::Limit) { Code::Limit } else { Code::InvalidJob };
            problems.push(faceted(of_file(map.file()), refused(code, &refusal.message, &Path::job())));
        }
    }
    let warnings = job.warnings.problems();
    let mut told = BTreeSet::new();
    for warning in warnings.iter().filter(|it| told.insert(&it.message)).take(20) {
        let others = warnings.iter().filter(|it| it.message == warning.message).skip(1);
        let lines = Some(list(others.filter_map(|it| Some(at(&it.path)?.line)), 6)).filter(|lines| !lines.is_empty());
        let finding =
            Finding::new(Severity::Warning, Code::FileWarning, format!("Nomad warns of {name}: {}", warning.message))
                .details(lines.map(|lines| format!("Likewise at line {lines}.")));
        problems.push(faceted(of_file(map.file()), finding.at(at(&warning.path))));
    }
    problems
}

/// What a `job plan` says would not be placed, learnt by running the job on a clone of the cluster.
pub(crate) fn plan(run: &Run, job: &LoadedJob, origin: &Arc<Origin>) -> Vec<Problem> {
    let mut trial = run.fork();
    let Ok(registered) = trial.cluster.register(&job.parsed.job, &RegisterOptions::default()) else {
        return Vec::new();
    };
    trial.record_origin(registered.job, origin);
    let name =
        trial.cluster.state().job(registered.job).map(|job| crate::site::job_name(job) + ".").unwrap_or_default();
    let mut problems = trial.cluster.advance(Dur::ZERO).map_or(Vec::new(), |()| placement::problems(&trial));
    problems.retain(|problem| problem.subject.starts_with(&name));
    for problem in &mut problems {
        problem.finding.severity = Severity::Warning;
        problem.finding.title.insert_str(0, "in the plan, ");
        problem.finding.time_ms = Some(run.now_ms());
    }
    problems
}

fn excerpt(output: &str) -> String {
    let lines: Vec<&str> = output.trim().lines().collect();
    lines[lines.len().saturating_sub(MOST_LINES)..].join("\n")
}

pub(crate) fn failed_step(run: &Run, line: &Line, exit_code: i32, output: &str) -> Problem {
    let first = output.trim().lines().next().unwrap_or_default();
    let finding =
        Finding::new(Severity::Error, Code::StepFailed, format!("`{}` exits with {exit_code}: {first}", line.text));
    let rest = output.trim().split_once('\n').map(|(_, rest)| excerpt(rest));
    of_step(run, &line.text, finding.details(rest).at(run.step_place(line)))
}

/// Its facet is the step as it was written, which holds no id that differs from seed to seed.
fn of_step(run: &Run, step: &str, finding: Finding) -> Problem {
    Problem { facet: step.to_owned(), ..Problem::new(format!("step {}", run.steps.len()), finding) }
}

pub(crate) fn failed_expectation(run: &Run, line: &Line, text: &str, command: &str, output: &str) -> Problem {
    let finding = Finding::new(Severity::Error, Code::ExpectFailed, format!("`{command}` did not print {text:?}"));
    let first = text.split_whitespace().next().unwrap_or_default();
    let alike = output.lines().map(spaced).find(|line| line.trim_start_matches("* ").starts_with(first));
    let finding = finding.details(alike.map(|line| format!("The first line that begins alike: {line}")));
    of_step(run, &line.text, finding.nomad_says(&excerpt(output)).at(run.step_place(line)))
}

pub(crate) fn halt(run: &Run, line: &Line, halt: &Halt) -> Option<Problem> {
    let help = match halt {
        Halt::Horizon => return None,
        Halt::Budget { .. } => Some(format!("{}--max-events raises the limit.", source_of_events(run))),
        Halt::Limit(_) => None,
    };
    let finding = Finding::new(Severity::Error, Code::Limit, format!("the run stops at `{}`: {halt}", line.text));
    Some(Problem::new("limit", finding.details(help).at(run.step_place(line))))
}

/// Only what the state shows is blamed.
fn source_of_events(run: &Run) -> String {
    let state = run.cluster.state();
    let has_failed = |alloc: &Alloc| alloc.tasks.iter().any(|task| task.failed || task.restarts > 0);
    let blocked = state.evals().iter().filter(|eval| eval.status == EvalStatus::Blocked).count();
    if state.allocs().iter().any(has_failed) {
        "A task that keeps failing makes events without end. ".to_owned()
    } else if blocked > 1 {
        format!("{} wait for room, and each allocation that ends wakes them all. ", count(blocked, "job"))
    } else {
        String::new()
    }
}

/// Time could not be let run on after the last step.
pub(super) fn unplayed(run: &Run) -> Problem {
    let title = format!(
        "the steps end at {} with work under way, which was not played to its end",
        run.clock(run.cluster.now())
    );
    let finding = Finding::new(Severity::Warning, Code::NotSettled, title);
    Problem::new("limit", finding.detail("Letting it settle reaches a limit. A last step `settle` shows which."))
}
