//! The commands that show a job.

use std::sync::Arc;

use sandtable_model::api;
use sandtable_model::diff::diff;
use sandtable_model::eval::EvalStatus;
use sandtable_model::job::Job;
use sandtable_model::state::JobEntry;

use super::submit::launch_time;
use crate::call::{Call, Done, Exit, json, json_list, pretty, to_value};
use crate::text::{self, Row, row};
use crate::{alloc, deployment, eval};

fn subject<'c>(call: &'c Call) -> Result<(&'c JobEntry, &'c Arc<Job>), Exit> {
    let entry = call.state().job_entry(call.job(call.subject())?);
    Ok((entry, entry.job().ok_or("job not found")?))
}

fn kind(job: &Job) -> String {
    let periodic = if job.periodic.is_some() { "/periodic" } else { "" };
    format!("{}{periodic}{}", job.kind, if job.is_parameterized() { "/parameterized" } else { "" })
}

fn status_text(job: &Job) -> String {
    format!("{}{}", job.status, if job.stop { " (stopped)" } else { "" })
}

pub(crate) fn listing<'a>(call: &Call, jobs: impl Iterator<Item = (&'a JobEntry, &'a Arc<Job>)>) -> String {
    let jobs = jobs.filter(|(_, job)| call.sees(&job.namespace));
    if call.wants_json() {
        return json_list(jobs.map(|(entry, job)| api::job_stub(entry, job, false)));
    }
    let spans_namespaces = call.namespace() == "*";
    let rows = jobs.map(|(_, job)| {
        let names = if spans_namespaces { row![job.id, job.namespace] } else { row![job.id] };
        [names, row![kind(job), job.priority, status_text(job), job.submit_time.to_rfc3339()]].concat()
    });
    let header = format!("ID|{}Type|Priority|Status|Submit Date", if spans_namespaces { "Namespace|" } else { "" });
    text::listing_or(&header, rows, "No running jobs")
}

pub(super) fn status(call: &mut Call) -> Done {
    if call.operand(0).is_none() {
        return call.finish(listing(call, call.state().jobs()));
    }
    let (state, (entry, job)) = (call.state(), subject(call)?);
    if call.wants_json() {
        let parts = [
            ("Summary", to_value(api::job_summary(entry, job))),
            (
                "Allocations",
                state.allocs_of(entry.id).rev().map(|alloc| to_value(api::alloc_stub(state, alloc, false))).collect(),
            ),
            (
                "LatestDeployment",
                to_value(state.latest_deployment(entry.id).map(|latest| api::deployment(state, latest))),
            ),
            ("Evaluations", state.evals_of(entry.id).rev().map(|eval| to_value(api::eval(state, eval))).collect()),
        ];
        return call.finish(pretty(&vec![parts.into_iter().collect::<serde_json::Value>()].into()));
    }
    let mut sections = vec![text::pairs(overview(call, job))];
    match (call.flags.is_on("short"), job.is_parent()) {
        (true, _) => {}
        (false, true) => sections.extend(children(call, entry, job)),
        (false, false) => sections.extend(work(call, entry)),
    }
    call.finish(sections.join("\n\n"))
}

fn overview(call: &Call, job: &Job) -> Vec<Row> {
    let mut rows = vec![
        row!["ID", job.id],
        row!["Name", job.name],
        row!["Submit Date", job.submit_time.to_rfc3339()],
        row!["Type", job.kind],
        row!["Priority", job.priority],
        row!["Datacenters", job.datacenters.join(",")],
        row!["Namespace", job.namespace],
        row!["Node Pool", job.node_pool],
        row!["Status", status_text(job)],
        row!["Periodic", job.periodic.is_some()],
        row!["Parameterized", job.is_parameterized()],
    ];
    rows.extend(
        (!job.dispatch_idempotency_token.is_empty()).then(|| row!["Idempotency Token", job.dispatch_idempotency_token]),
    );
    if job.periodic.is_some() && !job.is_parameterized() {
        let launch = call.cluster.next_launch(job).map(|launch| launch_time(launch, call.cluster.now()));
        rows.push(row![
            "Next Periodic Launch",
            launch.as_deref().unwrap_or(if job.stop { "none (job stopped)" } else { "none (job disabled)" })
        ]);
    }
    rows
}

fn children(call: &Call, entry: &JobEntry, job: &Job) -> Vec<String> {
    let counts = text::listing("Pending|Running|Dead", [entry.children.iter().map(u32::to_string).collect()]);
    let children = call.state().jobs_by_prefix(&job.namespace, &job.id).filter(|(_, child)| child.parent_id == job.id);
    let rows: Vec<Row> = children.map(|(_, child)| row![child.id, child.status]).collect();
    let listed = |title: &str, none: &str| {
        if rows.is_empty() { none.to_owned() } else { format!("{title}\n{}", text::listing("ID|Status", rows.clone())) }
    };
    let (Some(parameters), true) = (&job.parameterized_job, job.is_parameterized()) else {
        return vec![
            format!("Children Job Summary\n{counts}"),
            listed("Previously Launched Jobs", "No instances of periodic job found"),
        ];
    };
    let (required, optional) = (parameters.meta_required.join(", "), parameters.meta_optional.join(", "));
    let terms = text::pairs([
        row!["Payload", parameters.payload],
        row!["Required Metadata", required],
        row!["Optional Metadata", optional],
    ]);
    let dispatched = listed("Dispatched Jobs", "No dispatched instances of parameterized job found");
    vec![format!("Parameterized Job\n{terms}"), format!("Parameterized Job Summary\n{counts}"), dispatched]
}

fn work(call: &Call, entry: &JobEntry) -> Vec<String> {
    let state = call.state();
    let mut groups: Vec<_> = entry.groups.iter().map(|group| (&group.name, group.summary)).collect();
    groups.sort_by_key(|(name, _)| *name);
    let rows = groups
        .iter()
        .map(|(name, n)| row![name, n.queued, n.starting, n.running, n.failed, n.complete, n.lost, n.unknown]);
    let mut sections = vec![format!(
        "Summary\n{}",
        text::listing("Task Group|Queued|Starting|Running|Failed|Complete|Lost|Unknown", rows)
    )];
    let evals = state.evals_of(entry.id).rev();
    if call.is_verbose() || call.flags.is_on("evals") {
        let rows = evals
            .clone()
            .map(|eval| row![call.id(eval.id), eval.priority, eval.trigger, eval.status, eval::has_failures(eval)]);
        sections.push(format!(
            "Evaluations\n{}",
            text::listing("ID|Priority|Triggered By|Status|Placement Failures", rows)
        ));
    }
    let is_blocked = evals.clone().any(|eval| eval.status == EvalStatus::Blocked);
    if let Some(failed) = evals.clone().find(|eval| is_blocked && !eval.failures.is_empty()) {
        let mut parts: Vec<_> = failed
            .failures
            .iter()
            .map(|f| format!("Task Group {:?}:\n{}", f.group, text::indented(&eval::bullets(f), 2)))
            .collect();
        parts.sort();
        sections.push(format!("Placement Failure\n{}", parts.join("\n\n")));
    }
    let waiting = state.allocs_of(entry.id).filter(|alloc| alloc.next.is_none() && !alloc.is_stopped());
    let followups = waiting.filter_map(|alloc| Some((alloc, state.evals().get(alloc.disruptions().followup_eval?)?)));
    let mut delayed: Vec<Row> = followups
        .filter_map(|(alloc, eval)| {
            let wait = eval.wait_until.filter(|&due| due > state.now())? - state.now();
            Some(row![alloc.group().name, call.id(eval.id), text::ago(wait).replace("ago", "from now")])
        })
        .collect();
    delayed.dedup();
    sections.extend(
        (!delayed.is_empty()).then(|| {
            format!("Future Rescheduling Attempts\n{}", text::listing("Task Group|Eval ID|Eval Time", delayed))
        }),
    );
    sections.extend(
        state
            .latest_deployment(entry.id)
            .map(|latest| format!("Latest Deployment\n{}", deployment::describe(call, latest, false))),
    );
    sections.push(format!("Allocations\n{}", alloc::listing(call, state.allocs_of(entry.id).rev())));
    sections
}

pub(super) fn inspect(call: &mut Call) -> Done {
    let (entry, job) = subject(call)?;
    let missing = |version| format!("Error inspecting job: job {:?} with version {version} couldn't be found", job.id);
    let job =
        call.parsed("version")?.map_or(Ok(job), |version| entry.version(version).ok_or_else(|| missing(version)))?;
    call.finish(if call.wants_json() { json(job) } else { pretty(&[("Job", to_value(job))].into_iter().collect()) })
}

pub(super) fn history(call: &mut Call) -> Done {
    let ((entry, _), only) = (subject(call)?, call.parsed::<u64>("version")?);
    let shown = entry.versions.iter().enumerate().filter(|(_, job)| only.is_none_or(|version| version == job.version));
    if call.wants_json() {
        return call.finish(json_list(shown.map(|(_, job)| job)));
    }
    let sections = shown.map(|(position, job)| {
        let mut rows = vec![
            row!["Version", job.version],
            row!["Stable", job.stable],
            row!["Submit Date", job.submit_time.to_rfc3339()],
        ];
        rows.extend(
            job.version_tag
                .iter()
                .flat_map(|tag| [row!["Tag Name", tag.name], row!["Tag Description", tag.description]]),
        );
        let older = if call.flags.is_on("p") { entry.versions.get(position + 1) } else { None };
        rows.extend(
            older.map(|older| row!["Diff", format!("\n{}", super::diff::render(&diff(Some(older), job, None), false))]),
        );
        rows.extend(call.flags.is_on("full").then(|| row!["Full", format!("\n{}", json(job))]));
        text::pairs(rows)
    });
    call.finish(sections.collect::<Vec<_>>().join("\n\n"))
}

pub(super) fn allocs(call: &mut Call) -> Done {
    let (state, (entry, _)) = (call.state(), subject(call)?);
    let allocs = state.allocs_of(entry.id).rev();
    call.finish(if call.wants_json() {
        json_list(allocs.map(|one| api::alloc_stub(state, one, false)))
    } else {
        alloc::listing(call, allocs)
    })
}

pub(super) fn deployments(call: &mut Call) -> Done {
    let (state, (entry, _)) = (call.state(), subject(call)?);
    let latest = if call.flags.is_on("latest") { state.latest_deployment(entry.id) } else { None };
    call.finish(match latest {
        Some(latest) if call.wants_json() => json(api::deployment(state, latest)),
        Some(latest) => deployment::describe(call, latest, true),
        None => deployment::listing(call, state.deployments_of(entry.id).rev()),
    })
}

pub(super) fn scaling_events(call: &mut Call) -> Done {
    let events = subject(call)?.0.scaling_events.iter().rev();
    let rows = events.map(|event| {
        row![
            event.group,
            event.count.map(|n| n.to_string()).unwrap_or_default(),
            event.previous_count,
            event.at.to_rfc3339()
        ]
    });
    call.finish(text::listing_or("Task Group|Count|PrevCount|Date", rows, "No events found"))
}
