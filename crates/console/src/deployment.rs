//! `nomad deployment`.

use sandtable_model::deployment::{Deployment, GroupRollout, Revert};
use sandtable_model::{DeploymentId, Dur, api};

use crate::Command;
use crate::call::{Call, Done, OrRefused, json, json_list};
use crate::text::{self, row};

pub(crate) const COMMANDS: &[Command] = &[
    Command::new("deployment list", "", "json", list, "List deployments"),
    Command::new(
        "deployment status",
        "[<deployment>]",
        "json monitor wait=",
        status,
        "Show a deployment, or follow it to its end",
    ),
    Command::new("deployment promote", "<deployment>", "group= detach", promote, "Promote canaries"),
    Command::new("deployment fail", "<deployment>", "detach", fail, "Fail a deployment by hand"),
    Command::new("deployment pause", "<deployment>", "", pause, "Hold a rollout back"),
    Command::new("deployment resume", "<deployment>", "detach", resume, "Let a paused rollout go on"),
    Command::new("deployment unblock", "<deployment>", "detach", unblock, "Does nothing in a single region"),
];

pub(crate) fn evaluation_id(id: String) -> String {
    format!("Evaluation ID: {id}")
}

fn list(call: &mut Call) -> Done {
    let state = call.state();
    let visible =
        state.deployments().iter().rev().filter(|deployment| call.sees(&state.job_entry(deployment.job).namespace));
    call.finish(listing(call, visible.map(|deployment| &**deployment)))
}

pub(crate) fn listing<'a>(call: &Call, deployments: impl Iterator<Item = &'a Deployment>) -> String {
    if call.wants_json() {
        return json_list(deployments.map(|deployment| api::deployment(call.state(), deployment)));
    }
    let rows = deployments.map(|one| {
        row![call.id(one.id), call.state().job_entry(one.job).name, one.job_version, one.status(), one.description()]
    });
    text::listing_or("ID|Job ID|Job Version|Status|Description", rows, "No deployments found")
}

fn status(call: &mut Call) -> Done {
    let Some(word) = call.operand(0) else { return list(call) };
    let id = call.deployment(word)?;
    // It is the length of each poll, and so changes nothing here.
    call.parsed::<Dur>("wait")?;
    let deployment = &call.state().deployments()[id];
    match (call.wants_json(), call.flags.is_on("monitor")) {
        (true, true) => Err("The monitor flag cannot be used with the '-json' or '-t' flags".into()),
        (true, false) => call.finish(json(api::deployment(call.state(), deployment))),
        (false, false) => call.finish(describe(call, deployment, true)),
        // Unlike the commands that submit, this one exits 0 however the deployment ends.
        (false, true) => call.monitor_deployment(id).map(drop),
    }
}

pub(crate) fn describe(call: &Call, deployment: &Deployment, names_job: bool) -> String {
    let job =
        [row!["Job ID", call.state().job_entry(deployment.job).name], row!["Job Version", deployment.job_version]];
    let mut head = vec![row!["ID", call.id(deployment.id)]];
    if names_job {
        head.extend(job);
    }
    head.extend([row!["Status", deployment.status()], row!["Description", deployment.description()]]);
    let head = text::pairs(head);
    let mut groups: Vec<&GroupRollout> = deployment.groups.iter().collect();
    groups.sort_by_key(|group| &group.name);
    let any = |has: fn(&&GroupRollout) -> bool| groups.iter().any(has);
    let (reverts, canaries, deadlines) =
        (any(|g| g.auto_revert), any(|g| g.desired_canaries > 0), any(|g| g.progress_deadline.is_positive()));
    let is_shown = [true, reverts, canaries, true, canaries, true, true, true, deadlines];
    let header = row![
        "Task Group",
        "Auto Revert",
        "Promoted",
        "Desired",
        "Canaries",
        "Placed",
        "Healthy",
        "Unhealthy",
        "Progress Deadline"
    ];
    let rows = groups.iter().map(|g| {
        let promoted = if g.desired_canaries > 0 { g.is_promoted().to_string() } else { "N/A".to_owned() };
        row![
            g.name,
            g.auto_revert,
            promoted,
            g.desired_total,
            g.desired_canaries,
            g.placed,
            g.healthy,
            g.unhealthy,
            text::time(g.require_progress_by)
        ]
    });
    let shown = [header].into_iter().chain(rows).map(|row| text::only(row, &is_shown));
    format!("{head}\n\nDeployed\n{}", text::table(shown))
}

fn promote(call: &mut Call) -> Done {
    promote_by_id(call, call.deployment(call.subject())?)
}

pub(crate) fn promote_by_id(call: &mut Call, id: DeploymentId) -> Done {
    let groups: Vec<String> = call.flags.values("group").map(str::to_owned).collect();
    let eval = call.cluster.promote_deployment(id, &groups).or_refused("Error promoting deployment")?;
    call.follow(Some(eval), evaluation_id)
}

fn fail(call: &mut Call) -> Done {
    let id = call.deployment(call.subject())?;
    let eval = call.cluster.fail_deployment(id).or_refused("Error failing deployment")?;
    let reverted = match call.state().deployments()[id].revert {
        Some(Revert::To(version)) => format!(". Auto-reverted to job version {version}."),
        _ => String::new(),
    };
    call.say(format!("Deployment \"{}\" failed{reverted}", call.state().uuid(id)));
    call.follow(Some(eval), evaluation_id)
}

fn pause(call: &mut Call) -> Done {
    let id = call.deployment(call.subject())?;
    call.cluster.pause_deployment(id, true).or_refused("Error pausing deployment")?;
    call.finish(format!("Deployment \"{}\" paused", call.state().uuid(id)))
}

fn unblock(call: &mut Call) -> Done {
    let id = call.deployment(call.subject())?;
    call.cluster.unblock_deployment(id).or_refused("Error unblocking deployment")?;
    call.finish(format!("Deployment \"{}\" unblocked", call.state().uuid(id)))
}

fn resume(call: &mut Call) -> Done {
    let id = call.deployment(call.subject())?;
    let eval = call.cluster.pause_deployment(id, false).or_refused("Error resuming deployment")?;
    call.say(format!("Deployment \"{}\" resumed", call.state().uuid(id)));
    call.follow(eval, evaluation_id)
}
