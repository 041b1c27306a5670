//! `sandtable run`: plays a scenario and reports on it.

use std::io::Write;
use std::path::PathBuf;

use sandtable_advice::{Session, Status};
use sandtable_report::Notes;
use sandtable_report::view;

use crate::host::Stream;
use crate::load::{self, Origins, ScenarioArgs};
use crate::output::{Exit, Format, fail, finish, print, print_json, results};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Args {
    /// A folder, files, a txtar bundle, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print the whole report as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Show every node against every check for this group, in place of the report
    #[arg(long, value_name = "JOB.GROUP", conflicts_with = "format")]
    why: Option<String>,
    /// Show this task's environment, driver config and rendered files, in place of the report
    #[arg(long, value_name = "JOB.GROUP.TASK", conflicts_with_all = ["why", "transcript", "print_cluster"])]
    render: Option<String>,
    /// Show each step with what it printed, before the report
    #[arg(long, conflicts_with_all = ["json", "format", "why"])]
    transcript: bool,
    /// Print a cluster.hcl that says all that was assumed, in place of the report
    #[arg(long, conflicts_with_all = ["json", "format", "why", "transcript"])]
    print_cluster: bool,
    /// List every note and finding, in place of one line for the notes of each kind
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn main(args: &Args) -> Exit {
    let (session, origins) = load::play(&args.paths, &args.scenario);
    let (run, verdict) = (session.run(), session.verdict());
    let locate = |file: &str, line| origins.locate(file, line);
    let notes = if args.verbose { Notes::Listed } else { Notes::Folded };
    let is_readable = verdict.status != Status::Unreadable;
    if is_readable && let Some(task) = &args.render {
        return render(&session, task, args);
    }
    let written = match (&args.why, args.format) {
        (Some(group), _) if is_readable => match view::explain(session.run(), group) {
            Ok(grid) if args.json => print_json(&grid),
            Ok(grid) => print(&grid.text()),
            Err(message) => return fail(&message),
        },
        _ if args.json => print_json(&sandtable_report::json::report(&session)),
        (_, Format::Markdown) => print(&sandtable_report::markdown::markdown_at(&session, &locate, notes)),
        (_, Format::Github) => print(&sandtable_report::github::annotations(&session, &locate, notes)),
        (_, Format::Sarif) => print_json(&results(run, &session.findings_with_fixes(), &verdict.text, &locate).sarif()),
        (_, Format::Junit) => print(&results(run, &session.findings_with_fixes(), &verdict.text, &locate).junit()),
        (_, Format::Gitlab) => print_json(&results(run, &session.findings(), &verdict.text, &locate).gitlab()),
        _ if !is_readable => return refuse(&session, &origins),
        _ if args.print_cluster => match session.run().written_assumptions() {
            Some(files) => return finish(print(&files.iter().map(|(_, text)| text).collect::<String>()), 0),
            None => return fail("nothing was assumed: the scenario describes its machines"),
        },
        _ => {
            let transcript =
                if args.transcript { sandtable_report::text::transcript(&session) + "\n" } else { String::new() };
            print(&(transcript + &sandtable_report::text::overview(&session))).and_then(|()| {
                // Trying fixes means more runs, for which the verdict does not wait.
                let progress = Progress::on_terminal();
                progress.announce(&sandtable_report::conclusion(&session));
                let account = sandtable_report::text::account(&session, &locate, notes);
                drop(progress);
                print(&account)
            })
        }
    };
    // Freeing millions of allocations one by one would take a good part of the run's own time.
    std::mem::forget(session);
    finish(written, verdict.exit_code)
}

/// What is meant for a pull request or a CI log has no value from a store.
fn render(session: &Session, task: &str, args: &Args) -> Exit {
    let values = if args.format == Format::Text { view::StoredValues::Shown } else { view::StoredValues::Masked };
    let written = match (view::task(session.run(), task, values), args.format) {
        (Err(message), _) => return fail(&message),
        (Ok(contents), _) if args.json => print_json(&contents),
        (Ok(contents), Format::Text) => print(&contents.text()),
        (Ok(contents), Format::Markdown) => print(&contents.markdown()),
        (Ok(contents), Format::Github) => print(&contents.github()),
        (Ok(_), _) => {
            return fail("--render takes the formats text, markdown and github; the others hold only findings");
        }
    };
    finish(written, session.verdict().exit_code)
}

/// Tells why the input cannot be read.
pub fn refuse(session: &Session, origins: &Origins) -> Exit {
    let _ = Stream::Stderr
        .write_all(sandtable_report::text::refusal(session, &|file, line| origins.locate(file, line)).as_bytes());
    Exit::FAILURE
}
