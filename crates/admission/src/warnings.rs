//! What Nomad warns of. None of it fails a job.

use sandtable_model::Dur;
use sandtable_model::written::{Group, Identity, Job, Task};

use crate::problems::{List, refuse as warn};
use crate::{Context, Warnings, group_path, text, value};

pub(crate) fn of(job: &Job, context: &Context) -> Warnings {
    let mut list = List::default();
    for each in &job.groups {
        list.under(group_path(each), format_args!("Group {:?} has warnings: ", each.name), |list| group(each, list));
    }
    let updates =
        || job.groups.iter().filter_map(|group| group.update.as_ref().filter(|update| value(update.max_parallel) > 0));
    let is_mixed = updates().any(|update| value(update.auto_promote))
        && updates().any(|update| value(update.canary) > 0 && !value(update.auto_promote));
    warn!(list, is_mixed, "update", "auto_promote must be true for all groups to enable automatic promotion");
    if let Some(periodic) = &job.periodic {
        list.within("periodic", |list| {
            warn!(
                list,
                !text(&periodic.cron).is_empty(),
                "cron",
                "cron is deprecated and may be removed in a future release. Use crons instead"
            );
        });
    }
    for group in &job.groups {
        if context.memory_oversubscription {
            break;
        }
        for task in
            group.tasks.iter().filter(|task| task.resources.as_ref().is_some_and(|it| value(it.memory_max) != 0))
        {
            let message = format!(
                "Memory oversubscription is not enabled; Task \"{}.{}\" memory_max value will be ignored. Update the \
                 Scheduler Configuration to allow oversubscription.",
                group.name, task.name
            );
            list.add_at(
                group_path(group).labelled("task", &task.name).child("resources").child("memory_max"),
                &message,
            );
        }
    }
    list.into_warnings()
}

fn group(group: &Group, list: &mut List) {
    let (count, parallel) = (value(group.count), value(group.update.as_ref().and_then(|update| update.max_parallel)));

    warn!(
        list,
        count > 1 && parallel > count,
        "update",
        "Update max parallel count is greater than task group count ({parallel} > {count}). A destructive change would \
         result in the simultaneous replacement of all allocations."
    );
    let has_mbits = group.networks.first().is_some_and(|network| value(network.mbits) > 0);
    warn!(
        list,
        has_mbits,
        "network",
        "mbits has been deprecated as of Nomad 0.12.0. Please remove mbits from the network block"
    );
    for each in &group.tasks {
        list.under(
            list.path.labelled("task", &each.name),
            format_args!("Task {:?} has warnings: ", each.name),
            |list| task(each, list),
        );
    }
}

fn task(task: &Task, list: &mut List) {
    if let Some(resources) = &task.resources {
        list.within("resources", |list| {
            warn!(
                list,
                value(resources.iops) != 0,
                "iops",
                "IOPS has been deprecated as of Nomad 0.9.0. Please remove IOPS from resource block."
            );
            let advice = "Please configure networking via group network block.";
            warn!(
                list,
                !resources.networks.is_empty(),
                "network",
                "task network resources have been deprecated as of Nomad 0.12.0. {advice}"
            );
        });
    }
    for (index, _) in task.templates.iter().enumerate().filter(|(_, it)| value(it.vault_grace) != Dur::ZERO) {
        list.each(list.path.nth("template", index), format_args!("Template[{index}] "), |list| {
            list.add("vault_grace", "VaultGrace has been deprecated as of Nomad 0.11 and ignored since Vault 0.5. Please remove VaultGrace / vault_grace from template block.");
        });
    }
    for (index, each) in task.identities.iter().flatten().enumerate() {
        list.each(list.path.nth("identity", index), format_args!("Identity[{}] ", each.name), |list| {
            identity(each, list)
        });
    }
}

fn identity(identity: &Identity, list: &mut List) {
    let audiences = identity.aud.as_ref().map_or(0, Vec::len);
    warn!(list, audiences == 0, "aud", "identities without an audience are insecure");
    warn!(
        list,
        audiences > 1,
        "aud",
        "while multiple audiences is allowed, it is more secure to use 1 audience per identity"
    );
    warn!(list, identity.ttl == Dur::ZERO, "ttl", "identities without an expiration are insecure");
    let may_go_stale = identity.env && identity.change_mode != "restart";
    warn!(
        list,
        may_go_stale,
        "env",
        "using env=true without change_mode=\"restart\" may result in task not getting updated identity"
    );
}
