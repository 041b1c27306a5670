//! Commands about the cluster as a whole: namespaces, services, the scheduler's settings and collection.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::spec::Namespace;
use sandtable_model::{Algorithm, api};

use crate::Command;
use crate::call::{Call, Done, Exit, OrRefused, json, json_list};
use crate::text::{self, row};

pub(crate) const COMMANDS: &[Command] = &[
    Command::new(
        "namespace apply",
        "<name|path>",
        "description= json",
        apply_namespace,
        "Create or update a namespace",
    ),
    Command::new("namespace delete", "<name>", "", delete_namespace, "Delete a namespace"),
    Command::new("namespace list", "", "json", list_namespaces, "List namespaces"),
    Command::new("namespace status", "<name>", "json", namespace_status, "Show a namespace"),
    Command::new("namespace inspect", "<name>", "json", inspect_namespace, "Print a namespace as JSON"),
    Command::new("service list", "", "", list_services, "List the services in Nomad's own registry"),
    Command::new("service info", "<service>", "", service_info, "Show where a service runs"),
    Command::new("operator scheduler get-config", "", "json", get_config, "Show the scheduler's settings"),
    Command::new(
        "operator scheduler set-config",
        "",
        "check-index= scheduler-algorithm= memory-oversubscription= reject-job-registration= pause-eval-broker= \
         preempt-system-scheduler= preempt-sysbatch-scheduler= preempt-service-scheduler= preempt-batch-scheduler= \
         node-limit-for-feasibility-checks=",
        set_config,
        "Change the scheduler's settings",
    ),
    Command::new("system gc", "", "", collect, "Collect all that has ended, whatever its age"),
    Command::new("system reconcile summaries", "", "", |_| Ok(()), "Do nothing, since summaries never drift here"),
    Command::new("version", "", "", version, "Print the release that is simulated"),
];

fn apply_namespace(call: &mut Call) -> Done {
    let name = call.subject();
    let mut namespace = match call.workspace.read(name) {
        Some(_) => call.read_spec(sandtable_jobspec::parse_namespace)?,
        None => call
            .state()
            .namespaces()
            .get(name)
            .cloned()
            .unwrap_or_else(|| Namespace { name: name.to_owned(), ..Namespace::default() }),
    };
    namespace.description = call.flags.value("description").map_or(namespace.description, str::to_owned);
    let done = format!("Successfully applied namespace {:?}!", namespace.name);
    call.cluster.put_namespace(namespace).or_refused("Error applying namespace")?;
    call.finish(done)
}

fn delete_namespace(call: &mut Call) -> Done {
    call.cluster.delete_namespace(call.subject()).or_refused("Error deleting namespace")?;
    call.finish(format!("Successfully deleted namespace {:?}!", call.subject()))
}

fn list_namespaces(call: &mut Call) -> Done {
    let namespaces = call.state().namespaces().values();
    call.finish(if call.wants_json() {
        json_list(namespaces.map(api::namespace))
    } else {
        text::listing("Name|Description", namespaces.map(|namespace| row![namespace.name, namespace.description]))
    })
}

fn namespace<'c>(call: &'c Call) -> Result<&'c Namespace, Exit> {
    let missing =
        || format!("Error retrieving namespaces: Namespace {:?} matched no namespaces", call.subject()).into();
    call.state().namespaces().get(call.subject()).ok_or_else(missing)
}

fn inspect_namespace(call: &mut Call) -> Done {
    call.finish(json(api::namespace(namespace(call)?)))
}

fn namespace_status(call: &mut Call) -> Done {
    if call.wants_json() {
        return inspect_namespace(call);
    }
    let namespace = namespace(call)?;
    let enabled = |names: &[String]| if names.is_empty() { "*".to_owned() } else { names.join(",") };
    call.finish(text::pairs([
        row!["Name", namespace.name],
        row!["Description", namespace.description],
        row!["Quota", ""],
        row!["Enabled Drivers", enabled(&namespace.enabled_task_drivers)],
        row!["Disabled Drivers", namespace.disabled_task_drivers.join(",")],
        row!["Enabled Network Modes", enabled(&namespace.enabled_network_modes)],
        row!["Disabled Network Modes", namespace.disabled_network_modes.join(",")],
    ]))
}

fn registrations(call: &Call) -> Vec<sandtable_cluster::Registration> {
    call.cluster.services().into_iter().filter(|service| service.is_nomad && call.sees(&service.namespace)).collect()
}

const NO_SERVICES: &str = "No service registrations found";

fn list_services(call: &mut Call) -> Done {
    let mut tags: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for service in registrations(call) {
        tags.entry(service.name).or_default().extend(service.tags);
    }
    let rows = tags.into_iter().map(|(name, tags)| row![name, format!("[{}]", Vec::from_iter(tags).join(","))]);
    call.finish(text::listing_or("Service Name|Tags", rows, NO_SERVICES))
}

fn service_info(call: &mut Call) -> Done {
    let state = call.state();
    let rows = registrations(call).into_iter().filter(|service| service.name == call.subject()).map(|service| {
        let alloc = &state.allocs()[service.alloc];
        let host = if service.address.contains(':') { format!("[{}]", service.address) } else { service.address };
        let address = if service.port == 0 { host } else { format!("{host}:{}", service.port) };
        row![
            alloc.job.id,
            address,
            format!("[{}]", service.tags.join(",")),
            call.shorten(&state.node(alloc.node).node.id),
            call.id(alloc.id)
        ]
    });
    call.finish(text::listing_or("Job ID|Address|Tags|Node ID|Alloc ID", rows, NO_SERVICES))
}

fn get_config(call: &mut Call) -> Done {
    let config = call.state().scheduler_config();
    if call.wants_json() {
        return call.finish(json(BTreeMap::from([("SchedulerConfig", config)])));
    }
    let preempts = config.preemption_config;
    call.finish(text::pairs([
        row!["Scheduler Algorithm", if config.scheduler_algorithm == Algorithm::Spread { "spread" } else { "binpack" }],
        row!["Memory Oversubscription", config.memory_oversubscription_enabled],
        row!["Reject Job Registration", config.reject_job_registration],
        row!["Pause Eval Broker", config.pause_eval_broker],
        row!["Preemption System Scheduler", preempts.system_scheduler_enabled],
        row!["Preemption Service Scheduler", preempts.service_scheduler_enabled],
        row!["Preemption Batch Scheduler", preempts.batch_scheduler_enabled],
        row!["Preemption SysBatch Scheduler", preempts.sys_batch_scheduler_enabled],
        row!["Modify Index", config.modify_index],
    ]))
}

fn set_config(call: &mut Call) -> Done {
    let mut config = call.state().scheduler_config().clone();
    if let Some(index) = call.parsed::<u64>("check-index")?.filter(|&index| index != config.modify_index) {
        return Err(format!("check-index {index} does not match current state value {}", config.modify_index).into());
    }
    if let Some(name) = call.flags.value("scheduler-algorithm") {
        config.scheduler_algorithm =
            sandtable_cluster::scheduler_algorithm(name).or_refused("Error setting scheduler configuration")?;
    }
    config.node_limit_for_feasibility_checks =
        call.parsed("node-limit-for-feasibility-checks")?.unwrap_or(config.node_limit_for_feasibility_checks);
    let preempts = &mut config.preemption_config;
    for (flag, setting) in [
        ("memory-oversubscription", &mut config.memory_oversubscription_enabled),
        ("reject-job-registration", &mut config.reject_job_registration),
        ("pause-eval-broker", &mut config.pause_eval_broker),
        ("preempt-system-scheduler", &mut preempts.system_scheduler_enabled),
        ("preempt-sysbatch-scheduler", &mut preempts.sys_batch_scheduler_enabled),
        ("preempt-service-scheduler", &mut preempts.service_scheduler_enabled),
        ("preempt-batch-scheduler", &mut preempts.batch_scheduler_enabled),
    ] {
        if let Some(text) = call.flags.value(flag) {
            *setting = sandtable_model::parse_go_bool(text)
                .ok_or_else(|| format!("invalid boolean value {text:?} for -{flag}"))?;
        }
    }
    call.cluster.set_scheduler_config(config);
    call.finish("Scheduler configuration updated!")
}

fn collect(call: &mut Call) -> Done {
    call.cluster.collect_garbage();
    Ok(())
}

fn version(call: &mut Call) -> Done {
    call.finish(format!("Nomad v{} (simulated by sandtable)", call.state().release))
}
