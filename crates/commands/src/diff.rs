//! `sandtable diff`: what a change does to a running cluster.

use std::path::{Path, PathBuf};

use sandtable_advice::{Session, Status};
use sandtable_model::Dur;
use sandtable_report::{Notes, diff as report};
use sandtable_scenario::{Files, Finding};
use sandtable_whatif::diff::{self, Diff, DiffOptions};

use crate::git::Checkout;
use crate::host::{exists, host, is_folder};
use crate::load::{self, Loaded, Origins, ScenarioArgs};
use crate::output::{Exit, Format, fail, finish, print, print_json, results};
use crate::run::refuse;
use crate::terraform;

#[derive(clap::Args)]
pub struct Args {
    /// OLD and NEW, each a folder, a file or a bundle. With --base or --terraform, one path at most
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take OLD from this git revision, and NEW from the working tree
    #[arg(long, value_name = "REF", conflicts_with = "terraform")]
    base: Option<String>,
    /// Take the jobs from the output of `terraform show -json PLAN`, and the cluster from PATH
    #[arg(long, value_name = "PLAN.json")]
    terraform: Option<PathBuf>,
    /// Fail if a service has nothing serving for longer than this
    #[arg(long, value_name = "DURATION", value_parser = load::duration)]
    max_outage: Option<Dur>,
    /// Play the change on this many seeds
    #[arg(long, value_name = "N", default_value_t = DiffOptions::default().seeds, value_parser = clap::value_parser!(u32).range(1..=1000))]
    seeds: u32,
    /// Print the whole answer as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// List every note and finding, and the steps that make the change
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

enum Refusal {
    Usage(String),
    /// Which side, and why.
    Unreadable(&'static str, Box<Session>, Origins),
}

impl From<String> for Refusal {
    fn from(message: String) -> Refusal {
        Refusal::Usage(message)
    }
}

pub fn main(args: &Args) -> Exit {
    let (session, origins, unknown) = match play(args) {
        Ok(played) => played,
        Err(Refusal::Usage(message)) => return fail(&message),
        Err(Refusal::Unreadable(side, session, origins)) => {
            fail(&format!("the {side} files cannot be read"));
            return refuse(&session, &origins);
        }
    };
    let mut diff = Diff::of(&session, DiffOptions { max_outage: args.max_outage, seeds: args.seeds });
    if !unknown.is_empty() {
        let title = format!("known only after apply, and so not checked: {}", unknown.join(", "));
        diff.add_unchecked(Finding::not_checked(title, unknown.iter().map(String::as_str)));
    }
    let locate = |file: &str, line| origins.locate(file, line);
    let notes = if args.verbose { Notes::Listed } else { Notes::Folded };
    let results = results(session.run(), &diff.findings, &diff.verdict.text, &locate);
    let written = match args.format {
        _ if args.json => print_json(&diff),
        Format::Markdown => print(&report::markdown(&diff, &locate, notes)),
        Format::Github => print(&report::annotations(&diff, &locate, notes)),
        Format::Sarif => print_json(&results.sarif()),
        Format::Junit => print(&results.junit()),
        Format::Gitlab => print_json(&results.gitlab()),
        Format::Text if diff.verdict.status == Status::Unreadable => return refuse(&session, &origins),
        Format::Text => print(&report::text(&diff, session.run(), &locate, notes)),
    };
    finish(written, diff.verdict.exit_code)
}

/// The change, where its new files are, and what a Terraform plan leaves open.
fn play(args: &Args) -> Result<(Session, Origins, Vec<String>), Refusal> {
    let read = |side, path: &Path| {
        let loaded = load::scenario(&[path.to_owned()], &args.scenario);
        loaded.map_err(|error| Refusal::Unreadable(side, Box::new(Session::unreadable(&error)), Origins::default()))
    };
    let mut unknown = Vec::new();
    let (mut old, new) = match (&args.base, &args.terraform, &args.paths[..]) {
        (None, None, [old, new]) => {
            let sides = (read("old", old)?, read("new", new)?);
            if sides.0.files.is_empty() {
                return Err(format!("there is nothing to simulate in {}", old.display()).into());
            }
            sides
        }
        (Some(revision), _, [] | [_]) => {
            let path = args.paths.first().map_or(Path::new("."), PathBuf::as_path);
            let new = read("new", path)?;
            (at_revision(path, revision, &args.scenario)?, new)
        }
        (_, Some(plan), [] | [_]) => {
            let sides = terraform::read(plan)?;
            unknown = sides.unknown;
            let cluster = match args.paths.first() {
                Some(path) => read("cluster's", path)?,
                None => Loaded::empty(&args.scenario),
            };
            let with = |jobs: &Files| Loaded { files: cluster.files.with(jobs), ..cluster.clone() };
            (with(&sides.before), with(&sides.after))
        }
        _ => {
            return Err("diff takes OLD and NEW, or --base REF or --terraform PLAN.json with one path at most"
                .to_owned()
                .into());
        }
    };
    old.forget_undeclared_variables();
    match diff::play((old.files, old.options), (new.files, new.options)) {
        Ok(session) => Ok((session, new.origins, unknown)),
        Err(before) => Err(Refusal::Unreadable("old", before, old.origins)),
    }
}

/// The folder or file at `path` as a revision has it. One that is new has no files.
fn at_revision(path: &Path, revision: &str, args: &ScenarioArgs) -> Result<Loaded, Refusal> {
    let folder =
        if is_folder(path) { path } else { path.parent().filter(|it| is_folder(it)).unwrap_or(Path::new(".")) };
    let checkout = Checkout::new(folder, revision)?;
    let absolute = |path: &Path| host().working_folder().join(path);
    let then = |now: &Path| Some(checkout.folder().join(absolute(now).strip_prefix(absolute(folder)).ok()?));
    let Some(old) = then(path).filter(|old| exists(old)) else { return Ok(Loaded::empty(args)) };
    // A var file that the revision has is taken from there, since the change may be in it.
    let var_file = args.var_file.iter().map(|now| then(now).filter(|it| exists(it)).unwrap_or(now.clone())).collect();
    let mut loaded = load::scenario(&[old], &ScenarioArgs { var_file, ..args.clone() })
        .map_err(|error| Refusal::Unreadable("old", Box::new(Session::unreadable(&error)), Origins::default()))?;
    loaded.origins.rename(&checkout.folder(), Path::new(&format!("{revision}:.")));
    Ok(loaded)
}
