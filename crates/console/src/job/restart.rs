//! `nomad job restart`.

use sandtable_cluster::{Cluster, RestartScope};
use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::job::JobType;
use sandtable_model::{AllocId, Dur};

use crate::call::{Call, Done, Exit, OrRefused};

pub(super) fn restart(call: &mut Call) -> Done {
    let id = call.job(call.subject())?;
    let (groups, tasks): (Vec<_>, Vec<_>) = (call.flags.values("group").collect(), call.flags.values("task").collect());
    let job = call.state().job(id).ok_or("job not found")?;
    if let Some(group) = groups.iter().find(|group| job.group(group).is_none()) {
        return Err(format!("Group {group:?} not found in job").into());
    }
    if let Some(task) = tasks.iter().find(|task| job.task_groups.iter().all(|group| group.task(task).is_none())) {
        return Err(format!("Task {task:?} not found in job").into());
    }
    if !tasks.is_empty() && (call.flags.is_on("all-tasks") || call.flags.is_on("reschedule")) {
        return Err("The -task option cannot be used with -all-tasks or -reschedule".into());
    }
    let is_chosen = |alloc: &&Alloc| {
        (groups.is_empty() || groups.contains(&alloc.group().name.as_str()))
            && (tasks.is_empty() || tasks.iter().any(|task| alloc.group().task(task).is_some()))
    };
    let running =
        call.state().allocs_of(id).filter(|alloc| alloc.client == ClientStatus::Running && !alloc.is_stopped());
    let allocs: Vec<AllocId> = running.filter(is_chosen).map(|alloc| alloc.id).collect();
    if allocs.is_empty() {
        return call.finish("No allocations to restart");
    }
    let size = batch_size(call.flags.value("batch-size").unwrap_or("1"), allocs.len())?;
    let pause = if call.flags.value("batch-wait") == Some("ask") { None } else { call.parsed::<Dur>("batch-wait")? };
    call.headline(format!("Restarting {} allocation{}", allocs.len(), if allocs.len() == 1 { "" } else { "s" }));
    for (position, batch) in allocs.chunks(size).enumerate() {
        if let Some(pause) = pause
            && position > 0
        {
            call.detail(format!("Waiting {pause} before restarting the next batch"));
            call.cluster.advance(pause)?;
        }
        if call.flags.is_on("reschedule") { reschedule(call, batch) } else { restart_in_place(call, batch, &tasks) }?;
    }
    call.headline("Job restart finished");
    call.finish("\nJob restarted successfully!")
}

fn batch_size(text: &str, total: usize) -> Result<usize, Exit> {
    let size = match text.strip_suffix('%') {
        Some(percent) => percent.parse::<u8>().ok().map(|percent| (total * usize::from(percent)).div_ceil(100)),
        None => text.parse::<u32>().ok().map(|size| size as usize),
    };
    size.filter(|&size| size > 0).ok_or_else(|| {
        format!("Invalid -batch-size value {text:?}: it must be a number or a percentage above 0").into()
    })
}

fn restart_in_place(call: &mut Call, batch: &[AllocId], tasks: &[&str]) -> Done {
    for &id in batch {
        let Some(alloc) = call.state().allocs().get(id).filter(|alloc| !alloc.is_terminal()) else { continue };
        let named = tasks.iter().filter(|task| alloc.group().task(task).is_some());
        let scopes: Vec<(RestartScope, String)> = match (tasks.is_empty(), call.flags.is_on("all-tasks")) {
            (true, true) => vec![(RestartScope::All, "all tasks".to_owned())],
            (true, false) => vec![(RestartScope::Running, "running tasks".to_owned())],
            (false, _) => named.map(|task| (RestartScope::Task(task), format!("task {task:?}"))).collect(),
        };
        let place = format!("in allocation {:?} for group {:?}", call.id(id), alloc.group().name);
        for (scope, what) in scopes {
            call.detail(format!("Restarting {what} {place}"));
            call.cluster.restart_alloc(id, scope).or_refused("Failed to restart allocation")?;
        }
    }
    Ok(())
}

/// Stops the batch, and waits until each replacement runs.
fn reschedule(call: &mut Call, batch: &[AllocId]) -> Done {
    for &id in batch {
        let Some(alloc) = call.state().allocs().get(id) else { continue };
        let (job, is_system) = (alloc.job_id, alloc.job.kind == JobType::System);
        call.detail(format!("Rescheduling allocation {:?} for group {:?}", call.id(id), alloc.group().name));
        call.cluster
            .stop_alloc(id, call.flags.is_on("no-shutdown-delay"), false)
            .or_refused("Failed to stop allocation")?;
        if is_system {
            call.cluster.evaluate(job, false).or_refused("Failed to evaluate job")?;
        }
    }
    let is_replaced = |cluster: &Cluster, id: AllocId| {
        let allocs = cluster.state().allocs();
        let next = |alloc: &&Alloc| allocs.get(alloc.next?);
        std::iter::successors(allocs.get(id), next)
            .skip(1)
            .any(|alloc| matches!(alloc.client, ClientStatus::Running | ClientStatus::Complete))
    };
    if call.wait(None, |cluster| batch.iter().all(|&id| is_replaced(cluster, id)))? {
        Ok(())
    } else {
        Err("Job restart failed: a rescheduled allocation has no running replacement".into())
    }
}
