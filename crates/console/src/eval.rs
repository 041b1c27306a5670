//! `nomad eval`.

use sandtable_model::api;
use sandtable_model::metrics::Failure;

use crate::call::{Call, Done, json, json_list};
use crate::text::{self, row};
use crate::{Command, alloc};

pub(crate) const COMMANDS: &[Command] = &[
    Command::new("eval list", "", "json job= status= per-page=", list, "List evaluations"),
    Command::new(
        "eval status",
        "<evaluation>",
        "json monitor",
        status,
        "Show an evaluation and its placement failures",
    ),
];

/// The reasons of a placement failure, one to a line.
pub(crate) fn bullets(failure: &Failure) -> String {
    failure.metrics.lines().iter().map(|line| format!("* {line}")).collect::<Vec<_>>().join("\n")
}

fn list(call: &mut Call) -> Done {
    let state = call.state();
    let matches = |flag: &str, value: &str| call.flags.value(flag).is_none_or(|wanted| wanted == value);
    let evals = state.evals().iter().rev().map(|eval| (eval, state.job_entry(eval.job)));
    let evals = evals.filter(|(eval, job)| {
        call.sees(&job.namespace) && matches("job", &job.name) && matches("status", eval.status.as_str())
    });
    let evals = evals.take(call.parsed("per-page")?.filter(|&size| size > 0).unwrap_or(usize::MAX));
    if call.wants_json() {
        return call.finish(json_list(evals.map(|(eval, _)| api::eval(state, eval))));
    }
    let rows = evals.map(|(eval, job)| {
        let node = eval.node.map(|node| call.shorten(&state.node(node).node.id)).unwrap_or_default();
        row![
            call.id(eval.id),
            eval.priority,
            eval.trigger,
            job.name,
            job.namespace,
            node,
            eval.status,
            has_failures(eval)
        ]
    });
    call.finish(text::listing_or(
        "ID|Priority|Triggered By|Job ID|Namespace|Node ID|Status|Placement Failures",
        rows,
        "No evals found",
    ))
}

pub(crate) fn has_failures(eval: &sandtable_model::eval::Eval) -> String {
    match eval.status {
        sandtable_model::eval::EvalStatus::Blocked => "N/A - In Progress".to_owned(),
        _ => (!eval.failures.is_empty()).to_string(),
    }
}

fn status(call: &mut Call) -> Done {
    let id = call.eval(call.subject())?;
    let state = call.state();
    let (eval, job) = (&state.evals()[id], state.job_entry(state.evals()[id].job));
    if call.flags.is_on("monitor") {
        return call.monitor(id);
    } else if call.wants_json() {
        return call.finish(json(api::eval(state, eval)));
    }
    let link = |id: Option<sandtable_model::EvalId>| id.map(|id| call.id(id)).unwrap_or_default();
    let mut rows = vec![
        row!["ID", call.id(id)],
        row!["Create Time", call.age(eval.stamp.create_time)],
        row!["Modify Time", call.age(eval.stamp.modify_time)],
        row!["Status", eval.status],
        row!["Status Description", if eval.description.is_empty() { eval.status.as_str() } else { &eval.description }],
        row!["Type", eval.kind],
        row!["TriggeredBy", eval.trigger],
        row!["Job ID", job.name],
        row!["Namespace", job.namespace],
    ];
    rows.extend(eval.node.map(|node| row!["Node ID", call.shorten(&state.node(node).node.id)]));
    rows.extend([row!["Priority", eval.priority], row!["Placement Failures", has_failures(eval)]]);
    rows.extend(eval.wait_until.map(|time| row!["Wait Until", time.to_rfc3339()]));
    rows.extend([
        row!["Previous Eval", link(eval.previous)],
        row!["Next Eval", link(eval.next)],
        row!["Blocked Eval", link(eval.blocked)],
    ]);
    let mut sections = vec![text::pairs(rows)];
    let placed = state.allocs_of(eval.job).rev().filter(|alloc| alloc.eval == id);
    sections.extend(placed.clone().next().map(|_| format!("Placed Allocations\n{}", alloc::listing(call, placed))));
    let failures =
        eval.failures.iter().map(|failure| format!("{}\n{}", failure.heading(), text::indented(&bullets(failure), 2)));
    sections.extend(
        (!eval.failures.is_empty())
            .then(|| format!("Failed Placements\n{}", failures.collect::<Vec<_>>().join("\n\n"))),
    );
    sections.extend(eval.blocked.map(|blocked| {
        format!("Evaluation {:?} waiting for additional capacity to place remainder", call.id(blocked))
    }));
    call.finish(sections.join("\n\n"))
}
