//! The commands that read a jobspec: `run`, `plan` and `validate`.

use sandtable_admission::Warnings;
use sandtable_cluster::{DryRun, Refusal, RefusalCause, RegisterOptions};
use sandtable_jobspec::Options;
use sandtable_model::diff::{DiffType, diff};
use sandtable_model::job::JobType;
use sandtable_model::{Dur, SimTime, written};

use crate::call::{Call, Done, Exit, pretty, refusal_text, to_value};
use crate::text::{self, row};
use crate::{JobAction, LoadedJob, eval};

/// `job plan` keeps 1 for "there are changes".
const PLAN_ERROR: i32 = 255;

fn load(call: &mut Call, action: JobAction) -> Result<written::Job, Exit> {
    let path = call.subject();
    let unreadable = |error| format!("Error getting job struct: {error}");
    let (name, text) = call.read(path).map_err(unreadable)?;
    let var_file = |path| call.read(path).map(|(name, text)| (name.to_owned(), text.to_owned())).map_err(unreadable);
    let options = Options {
        vars: call.pairs("var")?,
        var_files: call.flags.values("var-file").map(var_file).collect::<Result<_, _>>()?,
        lenient: call.flags.switch("hcl2-strict") == Some(false),
        release: call.state().release,
        ..Options::default()
    };
    let heading = format!("Error getting job struct: Error parsing job file from {path}:");
    let mut parsed =
        call.workspace.parse_job(name, text, options).map_err(|errors| call.unparsable(&heading, errors))?;
    let job = &mut parsed.job;
    let overrides =
        [("namespace", &mut job.namespace), ("region", &mut job.region), ("vault-namespace", &mut job.vault_namespace)];
    for (flag, field) in overrides.into_iter().chain([("consul-namespace", &mut job.consul_namespace)]) {
        *field = call.flags.value(flag).map(str::to_owned).or(field.take());
    }
    let (job, file, (refusal, warnings, id, stored, failures)) = (job.clone(), name.to_owned(), Default::default());
    call.outcome.job = Some(LoadedJob { file, action, parsed, refusal, warnings, id, stored, failures });
    Ok(job)
}

fn note(call: &mut Call, change: impl FnOnce(&mut LoadedJob)) {
    if let Some(job) = &mut call.outcome.job {
        change(job);
    }
}

fn note_refusal<T>(call: &mut Call, answer: Result<T, Refusal>) -> Result<T, Refusal> {
    answer.inspect_err(|refusal| note(call, |job| job.refusal = Some(refusal.clone())))
}

fn warn(call: &mut Call, warnings: &Warnings) {
    note(call, |job| job.warnings = warnings.clone());
    if !warnings.is_empty() {
        call.say(format!("Job Warnings:\n{}\n", warnings.to_string().trim_end()));
    }
}

pub(super) fn launch_time(launch: SimTime, now: SimTime) -> String {
    format!("{} ({} from now)", launch.to_rfc3339(), (launch - now).truncated(Dur::secs(1)))
}

pub(super) fn run(call: &mut Call) -> Done {
    let options = RegisterOptions {
        check_index: call.parsed("check-index")?,
        preserve_counts: call.flags.is_on("preserve-counts"),
        preserve_resources: call.flags.is_on("preserve-resources"),
        eval_priority: call.parsed("eval-priority")?,
    };
    let job = load(call, JobAction::Run)?;
    if call.flags.is_on("output") {
        call.outcome.job = None;
        return call.finish(pretty(&[("Job", to_value(&job))].into_iter().collect()));
    }
    let answer = call.cluster.register(&job, &options);
    let registered = note_refusal(call, answer).map_err(|refusal| match refusal.cause {
        RefusalCause::IndexConflict => format!("{refusal}\nJob not updated").into(),
        _ => Exit::Refused("Error submitting job", refusal),
    })?;
    let stored = call.state().job(registered.job).cloned();
    let launch = stored.as_ref().and_then(|job| call.cluster.next_launch(job));
    note(call, |job| (job.id, job.stored) = (Some(registered.job), stored));
    warn(call, &registered.warnings);
    if registered.eval.is_none() || call.flags.is_on("detach") {
        call.say("Job registration successful");
    }
    if let Some(launch) = launch {
        call.say(format!("Approximate next launch time: {}", launch_time(launch, call.cluster.now())));
    }
    call.follow(registered.eval, crate::deployment::evaluation_id)
}

pub(super) fn validate(call: &mut Call) -> Done {
    let job = load(call, JobAction::Validate)?;
    let answer = call.cluster.admit(&job);
    let admitted = note_refusal(call, answer)
        .map_err(|refusal| format!("Job validation errors:\n{}", refusal.message.trim_end()))?;
    warn(call, &admitted.warnings);
    call.finish("Job validation successful")
}

pub(super) fn plan(call: &mut Call) -> Done {
    let job = load(call, JobAction::Plan).map_err(|exit| match exit {
        Exit::Failed(_, message) => Exit::Failed(PLAN_ERROR, message),
        other => other,
    })?;
    let answer = call.cluster.plan(&job);
    let dry_run = note_refusal(call, answer)
        .map_err(|refusal| Exit::Failed(PLAN_ERROR, refusal_text("Error during plan", &refusal)))?;
    note(call, |job| job.failures = dry_run.failures.clone());
    let difference = diff(dry_run.old.as_deref(), &dry_run.new, Some(&dry_run.annotations));
    if call.flags.switch("diff") != Some(false) {
        call.say(super::diff::render(&difference, call.is_verbose()) + "\n");
    }
    call.say(format!("Scheduler dry-run:\n{}\n", verdict(&dry_run, call.cluster.now())));
    warn(call, &dry_run.warnings);
    let victims = dry_run.annotations.preempted.iter().map(|&id| &dry_run.state.allocs()[id]);
    let rows: Vec<_> =
        victims.map(|alloc| row![dry_run.state.uuid(alloc.id), alloc.job.id, alloc.group().name]).collect();
    if !rows.is_empty() {
        call.say(format!("Preemptions:\n\n{}", text::listing("Alloc ID|Job ID|Task Group", rows)));
    }
    let index = dry_run.old.as_ref().map_or(0, |old| old.job_modify_index);
    let repeated = ["var", "var-file", "namespace"]
        .into_iter()
        .flat_map(|flag| call.flags.values(flag).map(move |value| format!("-{flag}={value:?} ")));
    call.say(format!(
        "Job Modify Index: {index}\nTo submit the job with version verification run:\n\nnomad job run -check-index {index} {}{}\n\n\
         When running the job with the check-index flag, the job will only be run if the\n\
         job modify index given matches the server-side version. If the index has\n\
         changed, another user has modified the job and the plan's results are\npotentially invalid.",
        repeated.collect::<String>(),
        call.subject()
    ));
    let moves_allocs = dry_run
        .annotations
        .updates
        .values()
        .any(|n| n.place + n.stop + n.migrate + n.destructive_update + n.canary > 0);
    call.outcome.exit_code = i32::from(moves_allocs && difference.kind != DiffType::None);
    Ok(())
}

fn verdict(dry_run: &DryRun, now: SimTime) -> String {
    let headline = match (dry_run.failures.is_empty(), dry_run.new.kind) {
        (true, _) => "- All tasks successfully allocated.",
        (false, JobType::System) => "- WARNING: Failed to place allocations on all nodes.",
        (false, _) => "- WARNING: Failed to place all allocations.",
    };
    let failures = dry_run
        .failures
        .iter()
        .map(|failure| format!("\n  {}\n{}", failure.heading(), text::indented(&eval::bullets(failure), 4)));
    let launch = dry_run
        .next_launch
        .map(|launch| format!("\n- If submitted now, next periodic launch would be at {}.", launch_time(launch, now)));
    format!("{headline}{}{}", failures.collect::<Vec<_>>().join("\n"), launch.unwrap_or_default())
}
