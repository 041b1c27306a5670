//! Inheritance, and the defaults that depend on something else. Constant ones are declared with their fields.

use sandtable_model::written::{
    Artifact, Group, Identity, Job, Reschedule, Resources, Restart, Service, Task, Update, Written,
};
use sandtable_model::{Dur, Quirk, Release};

use crate::{Context, text, value};

pub(crate) fn fill(job: &mut Job, context: &Context) {
    let mut groups = std::mem::take(&mut job.groups);
    for field in [&mut job.name, &mut job.namespace, &mut job.region, &mut job.node_pool] {
        field.take_if(|text| text.is_empty());
    }
    job.name.inherit(&job.id);
    job.id.inherit(&job.name);
    job.region = job.region.take().filter(|region| region != "global").or(Some(context.server.region.clone()));
    job.priority = job.priority.filter(|priority| *priority != 0).or(Some(context.server.job_default_priority.into()));
    if job.datacenters.as_ref().is_none_or(Vec::is_empty) && !context.release.has(Quirk::LiteralDatacenters) {
        job.datacenters = Some(vec!["*".to_owned()]);
    }
    if job
        .kind
        .as_deref()
        .is_none_or(|kind| kind == "service" || (kind == "system" && !context.release.has(Quirk::SystemNoDeployment)))
    {
        job.update.get_or_insert_default();
    }
    // A migrate block on the job counts only as far as it is written.
    let migrate = job.migrate.take();
    job.fill_defaults();
    for group in &mut groups {
        group.migrate.inherit(&migrate);
        fill_group(group, job);
        fold_disconnect(group, context.release);
    }
    job.groups = groups;
}

/// A stored job that has no update policy shows one of zeros.
fn is_blank(update: &Update) -> bool {
    let durations = [update.stagger, update.min_healthy_time, update.healthy_deadline, update.progress_deadline];
    durations.map(value) == [Dur::ZERO; 4] && value(update.max_parallel) == 0 && text(&update.health_check).is_empty()
}

fn fill_group(group: &mut Group, job: &Job) {
    let kind = text(&job.kind);
    group.count = group.count.or(group.scaling.as_ref().and_then(|scaling| scaling.min)).or(Some(1));
    if let Some(scaling) = &mut group.scaling {
        scaling.min = scaling.min.or(group.count);
        scaling.kind.inherit(&"horizontal".to_owned());
    }
    group.update.inherit(&job.update.clone().filter(|update| !is_blank(update)));
    group.reschedule.inherit(&job.reschedule);
    group.reschedule.inherit(&default_reschedule(kind));
    group.restart.inherit(&Some(default_restart(kind)));
    if kind == "service" {
        group.migrate.get_or_insert_default();
    }
    group.ephemeral_disk.get_or_insert_default();
    group.volumes.retain(|_, volume| matches!(volume.kind.as_str(), "host" | "csi"));
    let names = |task| Names { job: text(&job.name), group: &group.name, task };
    for task in &mut group.tasks {
        task.restart.inherit(&group.restart);
        fill_task(task);
        for service in &mut task.services {
            fill_service(service, &Names { job: text(&job.name), group: &group.name, task: Some(&task.name) });
        }
    }
    for service in &mut group.services {
        fill_service(service, &names(None));
    }
    group.fill_defaults();
}

fn default_restart(kind: &str) -> Restart {
    let (attempts, interval) =
        if matches!(kind, "batch" | "sysbatch") { (3, Dur::hours(24)) } else { (2, Dur::minutes(30)) };
    Restart { attempts: Some(attempts), interval: Some(interval), delay: Some(Dur::secs(15)), ..Restart::default() }
}

fn default_reschedule(kind: &str) -> Option<Reschedule> {
    let (attempts, interval, delay, function, max_delay) = match kind {
        "system" | "sysbatch" => return None,
        "service" => (0, Dur::ZERO, Dur::secs(30), "exponential", Dur::hours(1)),
        "batch" => (1, Dur::hours(24), Dur::secs(5), "constant", Dur::ZERO),
        _ => return Some(Reschedule::default()),
    };
    Some(Reschedule {
        attempts: Some(attempts),
        interval: Some(interval),
        delay: Some(delay),
        delay_function: Some(function.to_owned()),
        max_delay: Some(max_delay),
        unlimited: Some(kind == "service"),
    })
}

/// The three fields that came before the `disconnect` block are either dropped or folded into one.
fn fold_disconnect(group: &mut Group, release: Release) {
    if release.has(Quirk::OldDisconnectFields) {
        (group.max_client_disconnect, group.stop_after_client_disconnect, group.prevent_reschedule_on_lost) =
            (None, None, None);
    }
    let keeps_lost = value(group.prevent_reschedule_on_lost);
    if group.max_client_disconnect.is_some() || group.stop_after_client_disconnect.is_some() || keeps_lost {
        let disconnect = group.disconnect.get_or_insert_default();
        disconnect.lost_after = group.max_client_disconnect.or(disconnect.lost_after);
        disconnect.stop_on_client_after = group.stop_after_client_disconnect.or(disconnect.stop_on_client_after);
        disconnect.replace = Some(!keeps_lost && disconnect.replace.unwrap_or(true));
        disconnect.fill_defaults();
    }
}

fn fill_resources(resources: &mut Resources) {
    resources.cpu.get_or_insert(if value(resources.cores) == 0 { 100 } else { 0 });
    for unset in [
        &mut resources.cores,
        &mut resources.memory_max,
        &mut resources.secrets,
        &mut resources.disk,
        &mut resources.iops,
    ] {
        unset.get_or_insert(0);
    }
}

/// The caller applies the constant defaults afterwards.
pub(crate) fn fill_task(task: &mut Task) {
    fill_resources(task.resources.get_or_insert_default());
    task.logs.get_or_insert_default();
    task.kill_timeout.take_if(|timeout| *timeout == Dur::ZERO);
    for template in &mut task.templates {
        let unset = (text(&template.change_mode) == "signal").then(|| "SIGHUP".to_owned());
        template.change_signal = template.change_signal.as_deref().map(str::to_ascii_uppercase).or(unset);
    }
    if let Some(vault) = &mut task.vault {
        vault.change_signal = vault.change_signal.as_deref().map(str::to_ascii_uppercase);
        vault.policies = None;
    }
    task.artifacts.iter_mut().for_each(fill_artifact);
    for policy in &mut task.scaling_policies {
        (policy.min, policy.max) = (policy.min.or(Some(0)), policy.max.or(Some(-1)));
    }
    let is_default = |identity: &Identity| matches!(identity.name.as_str(), "" | "default");
    let (mut defaults, named): (Vec<_>, Vec<_>) = task.identities.take().into_iter().flatten().partition(is_default);
    let default = defaults.pop().or(task.identity.take()).unwrap_or_default();
    task.identity =
        Some(Identity { name: "default".to_owned(), aud: Some(vec!["nomadproject.io".to_owned()]), ..default });
    task.identities = Some(named).filter(|named| !named.is_empty());
    for identity in task.identity.iter_mut().chain(task.identities.iter_mut().flatten()) {
        identity.change_signal = identity.change_signal.to_ascii_uppercase();
    }
}

fn fill_artifact(artifact: &mut Artifact) {
    let file = if text(&artifact.mode) == "file" {
        text(&artifact.source).trim_end_matches('/').rsplit('/').next()
    } else {
        None
    };
    artifact.destination.get_or_insert(format!("local/{}", file.unwrap_or_default()));
}

struct Names<'a> {
    job: &'a str,
    group: &'a str,
    task: Option<&'a str>,
}

fn fill_service(service: &mut Service, names: &Names) {
    let (Names { job, group, .. }, task) = (names, names.task.unwrap_or("group"));
    let base = format!("{job}-{group}-{task}");
    service.name.inherit(&if names.task.is_some() { base.clone() } else { format!("{job}-{group}") });
    for (placeholder, name) in [("${JOB}", *job), ("${TASKGROUP}", *group), ("${TASK}", task), ("${BASE}", &base)] {
        service.name = service.name.replace(placeholder, name);
    }
    service.task.inherit(&names.task.unwrap_or_default().to_owned());
    service.on_update.inherit(&"require_healthy".to_owned());
    let check_restart = service.check_restart.take();
    for check in &mut service.checks {
        check.name.inherit(&format!("service: {:?} check", service.name));
        check.task = names.task.map_or(std::mem::take(&mut check.task), str::to_owned);
        check.task.inherit(&service.task);
        check.on_update.inherit(&service.on_update);
        check.check_restart.inherit(&check_restart);
        for count in
            [&mut check.success_before_passing, &mut check.failures_before_critical, &mut check.failures_before_warning]
        {
            *count = (*count).max(0);
        }
    }
    if let Some(identity) = &mut service.identity {
        let owner = names.task.map(|task| format!("{task}-")).unwrap_or_default();
        identity.name = format!("consul-service_{owner}{}-{}", service.name, service.port);
        identity.service_name.clone_from(&service.name);
    }
    let Some(connect) = &mut service.connect else { return };
    if let Some(task) = &mut connect.sidecar_task {
        fill_resources(task.resources.get_or_insert_default());
        task.logs.get_or_insert_default();
    }
    for upstream in
        connect.sidecar_service.iter_mut().flat_map(|sidecar| &mut sidecar.proxy).flat_map(|proxy| &mut proxy.upstreams)
    {
        upstream.mesh_gateway.get_or_insert_default();
    }
}
