//! `sandtable whatif`: runs a sweep on every core, or a shard of one, or merges shards.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::ArgGroup;
use rayon::prelude::*;
use sandtable_advice::Status;
use sandtable_whatif::{Answer, Question, Sizing, Sweep};

use crate::load::{self, ScenarioArgs};
use crate::output::{Exit, fail, finish, print, print_json};
use crate::progress::Progress;
use crate::read::{decode, read_whole};
use crate::run::refuse;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("question").required(true)))]
pub struct Args {
    /// A folder, files or a txtar bundle; with --merge, the JSON of each shard
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Cut the power to each in turn: what is stranded, and what goes down?
    #[arg(long, group = "question", value_name = "node|datacenter|meta.KEY")]
    lose_each: Option<String>,
    /// Drain each in turn
    #[arg(long, group = "question", value_name = "node|datacenter|meta.KEY")]
    drain_each: Option<String>,
    /// How many more allocations fit, and what stops each node?
    #[arg(long, group = "question", value_name = "JOB.GROUP")]
    headroom: Option<String>,
    /// Run on this many seeds: what is certain, and what is luck?
    #[arg(long, group = "question", value_name = "N")]
    seeds: Option<u32>,
    /// What changes on this release, and why?
    #[arg(long, group = "question", value_name = "V")]
    against_version: Option<String>,
    /// The least count of this machine block at which everything is placed
    #[arg(long, group = "question", value_name = "MACHINE")]
    size: Option<String>,
    /// With --size: also after losing any one of these
    #[arg(long, requires = "size", value_name = "node|datacenter|meta.KEY")]
    survive: Option<String>,
    /// Drain, restart and bring back each in turn, in one run
    #[arg(long, group = "question", value_name = "node|datacenter|meta.KEY")]
    roll: Option<String>,
    /// What is reserved, what is free, and what of that can be used
    #[arg(long, group = "question")]
    usage: bool,
    /// Put the answers of all shards together
    #[arg(long, group = "question", conflicts_with = "shard")]
    merge: bool,
    /// Run only the K-th of N parts of the sweep
    #[arg(long, value_name = "K/N", value_parser = fraction)]
    shard: Option<(u32, u32)>,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 2 if the answer shows a problem
    #[arg(long)]
    check: bool,
    /// An outage that is no longer than this is no problem
    #[arg(long, value_name = "DURATION", value_parser = load::duration)]
    max_outage: Option<sandtable_model::Dur>,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

fn fraction(text: &str) -> Result<(u32, u32), String> {
    let numbers = text.split_once('/').and_then(|(number, count)| Some((number.parse().ok()?, count.parse().ok()?)));
    numbers.ok_or_else(|| "write it as K/N, such as 1/4".to_owned())
}

impl Args {
    fn question(&self) -> Option<Question> {
        let Args { lose_each, drain_each, headroom, seeds, against_version, size, survive, roll, usage, .. } = self;
        (lose_each.clone().map(Question::LoseEach))
            .or_else(|| drain_each.clone().map(Question::DrainEach))
            .or_else(|| headroom.clone().map(Question::Headroom))
            .or_else(|| seeds.map(Question::Seeds))
            .or_else(|| against_version.clone().map(Question::AgainstVersion))
            .or_else(|| size.clone().map(|machine| Question::Size(Sizing { machine, survive: survive.clone() })))
            .or_else(|| roll.clone().map(Question::Roll))
            .or_else(|| usage.then_some(Question::Usage(true)))
    }
}

pub fn main(args: &Args) -> Exit {
    let answer = match args.question() {
        None => args.paths.iter().map(|path| read_shard(path)).collect::<Result<_, _>>().and_then(Answer::merge),
        Some(question) => {
            let (session, origins) = load::play(&args.paths, &args.scenario);
            match Sweep::new(&session, question) {
                Err(_) if session.verdict().status == Status::Unreadable => return refuse(&session, &origins),
                sweep => sweep.and_then(|sweep| run(&sweep.bearing(args.max_outage), args.shard)),
            }
        }
    };
    match answer {
        Ok(answer) => {
            let written = if args.json { print_json(&answer) } else { print(&sandtable_report::answer::text(&answer)) };
            finish(written, if args.check && answer.has_problem { 2 } else { 0 })
        }
        Err(message) => fail(&message),
    }
}

fn run(sweep: &Sweep, shard: Option<(u32, u32)>) -> Result<Answer, String> {
    let (shard, numbers) = match shard.map(|(number, count)| sweep.shard(number, count)).transpose()? {
        Some((shard, numbers)) => (Some(shard), numbers),
        None => (None, (0..sweep.len()).collect()),
    };
    let (progress, done) = (Progress::on_terminal(), AtomicUsize::new(0));
    let trial = |number: &usize| {
        let trial = sweep.run(*number);
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        progress.show(|| format!("{done} of {} trials", numbers.len()));
        trial
    };
    Ok(Answer { shard, ..sweep.answer(numbers.par_iter().map(trial).collect()) })
}

fn read_shard(path: &Path) -> Result<Answer, String> {
    let bytes = read_whole(path).map_err(|error| error.message)?;
    let text = decode(path, &bytes).map_err(|error| error.one_line())?;
    serde_json::from_str(&text)
        .map_err(|error| format!("{} is not the output of `whatif --shard K/N --json`: {error}", path.display()))
}
