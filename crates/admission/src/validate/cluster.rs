//! The rules that depend on the cluster: its Vault, namespaces, node pools, limits and licence.

use sandtable_model::Quirk;
use sandtable_model::spec::Namespace;
use sandtable_model::written::{Job, Path, Task};

use super::mesh;
use crate::problems::{List, ProblemKind, refuse};
use crate::{Context, group_path, services, text, value};

fn tasks(job: &Job) -> impl Iterator<Item = (Path, &Task)> {
    job.groups
        .iter()
        .flat_map(|group| group.tasks.iter().map(|task| (group_path(group).labelled("task", &task.name), task)))
}

/// Each of these reports its first failure only.
pub(super) fn before(job: &Job, context: &Context, list: &mut List) {
    let mut first = |check: &dyn Fn(&mut List)| list.first(Path::job(), format_args!(""), check);
    first(&|list| job.groups.iter().for_each(|group| mesh::group(group, list)));
    first(&|list| job.groups.iter().for_each(|group| mesh::exposed_checks(group, list)));
    first(&|list| vault(job, context, list));
    first(&|list| consul(job, list));
    let (id, namespace, pool) = (text(&job.id), text(&job.namespace), text(&job.node_pool));
    first(&|list| match (context.namespace)(namespace) {
        Some(found) => capabilities(job, &found, list),
        None => list.add_kind(
            ProblemKind::UnknownNamespace(namespace.to_owned()),
            "namespace",
            format_args!("job {id:?} is in nonexistent namespace {namespace:?}"),
        ),
    });
    if !(context.has_node_pool)(pool) {
        let message = format!("job {id:?} is in nonexistent node pool {pool:?}");
        list.add_kind(ProblemKind::UnknownNodePool(pool.to_owned()), "node_pool", message);
    }
}

fn vault(job: &Job, context: &Context, list: &mut List) {
    for (path, task) in tasks(job) {
        match task.vault.as_ref().map(|vault| vault.cluster.as_str()) {
            Some(cluster) if cluster != "default" || !context.server.vault_enabled => {
                let message = format!("Vault {cluster:?} not enabled but used in the job");
                list.add_kind_at(ProblemKind::VaultNotEnabled, path.child("vault"), message);
            }
            _ => {}
        }
        if let Some(namespace) = task.vault.as_ref().map(|vault| text(&vault.namespace)).filter(|name| !name.is_empty())
        {
            let message = format!("multiple Vault namespaces requires Nomad Enterprise, Namespaces: {namespace}");
            list.add_at(path.child("vault").child("namespace"), &message);
        }
    }
}

fn consul(job: &Job, list: &mut List) {
    for group in &job.groups {
        for task in &group.tasks {
            let [inner, outer] =
                [&task.consul, &group.consul].map(|consul| consul.as_ref().map_or("", |it| &it.partition));
            if !inner.is_empty() && !outer.is_empty() && inner != outer {
                let message = format!(
                    "task.consul.partition {inner:?} must match group.consul.partition {outer:?} if both are set"
                );
                list.add_at(group_path(group).labelled("task", &task.name).child("consul"), &message);
            }
        }
    }
    let of_groups = job.groups.iter().map(|group| (group_path(group), &group.consul));
    let blocks = of_groups.chain(tasks(job).map(|(path, task)| (path, &task.consul)));
    let blocks = blocks.filter_map(|(path, consul)| Some((path.child("consul"), &consul.as_ref()?.cluster)));
    let services = job.groups.iter().flat_map(services).filter(|(.., service)| service.provider == "consul");
    for (path, cluster) in blocks.chain(services.map(|(path, _, service)| (path, &service.cluster))) {
        if cluster != "default" {
            list.add_at(path.child("cluster"), &"non-default Consul cluster requires Nomad Enterprise");
        }
    }
}

fn capabilities(job: &Job, namespace: &Namespace, list: &mut List) {
    let mut check = |noun: &str, used: Vec<(Path, String)>, enabled: &[String], disabled: &[String]| {
        let is_barred = |name: &String| disabled.contains(name) || !(enabled.is_empty() || enabled.contains(name));
        let (paths, names): (Vec<_>, Vec<_>) = used
            .into_iter()
            .filter(|(_, name)| is_barred(name))
            .map(|(path, name)| (path, format!("{name:?}")))
            .unzip();
        let subject = if names.len() == 1 {
            format!("{noun} {} is", names[0])
        } else {
            format!("{noun}s [{}] are", names.join(" "))
        };
        if let Some(path) = paths.into_iter().next() {
            list.add_at(path, &format_args!("used {subject} not allowed in namespace {:?}", text(&job.namespace)));
        }
    };
    let drivers = tasks(job).map(|(path, task)| (path.child("driver"), task.driver.clone()));
    check("task driver", drivers.collect(), &namespace.enabled_task_drivers, &namespace.disabled_task_drivers);
    let modes = job.groups.iter().flat_map(|group| {
        let modes = group.networks.iter().map(|network| if network.mode.is_empty() { "host" } else { &network.mode });
        modes.enumerate().map(|(index, mode)| (group_path(group).nth("network", index).child("mode"), mode.to_owned()))
    });
    check("group network mode", modes.collect(), &namespace.enabled_network_modes, &namespace.disabled_network_modes);
}

pub(super) fn after(job: &Job, context: &Context, list: &mut List) {
    let (highest, most) = (context.server.job_max_priority, context.server.job_max_count);
    refuse!(
        list,
        !(1..=highest.into()).contains(&value(job.priority)),
        "priority",
        "job priority must be between [1, {highest}]"
    );
    let total = job.groups.iter().fold(0_i64, |total, group| total.saturating_add(value(group.count)));
    let largest = job.groups.iter().max_by_key(|group| group.count);
    if let Some(group) = largest
        && most > 0
        && total > most
        && !context.release.has(Quirk::NoJobMaxCount)
    {
        let message = format!("total count was greater than configured job_max_count: {total} > {most}");
        list.add_at(group_path(group).child("count"), &message);
    }
    let wants_numa = |task: &Task| task.resources.iter().flat_map(|it| &it.numa).any(|numa| numa.affinity != "none");
    if let Some((path, _)) = tasks(job).find(|(_, task)| wants_numa(task)) {
        list.add_at(path.child("resources").child("numa"), &"numa scheduling requires Nomad Enterprise");
    }
    if let Some((path, _)) = tasks(job).find(|(_, task)| task.schedule.is_some()) {
        list.add_at(path.child("schedule"), &"task schedules requires Nomad Enterprise");
    }
}
