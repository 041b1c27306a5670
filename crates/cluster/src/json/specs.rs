//! Namespaces, pools, volumes and the scheduler's settings.

use sandtable_model::job::Constraint;
use sandtable_model::spec::{Capability, CsiVolumeSpec, HostVolumeSpec, Namespace, NodePool};
use sandtable_model::{Preemption, SchedulerConfig};

use super::Fields;
use crate::{Refusal, scheduler_algorithm};

pub fn namespace(fields: Fields) -> Result<Namespace, Refusal> {
    let capabilities = fields.object("Capabilities")?;
    Ok(Namespace {
        name: fields.get("Name")?,
        description: fields.get("Description")?,
        meta: fields.get("Meta")?,
        enabled_task_drivers: capabilities.get("EnabledTaskDrivers")?,
        disabled_task_drivers: capabilities.get("DisabledTaskDrivers")?,
        enabled_network_modes: capabilities.get("EnabledNetworkModes")?,
        disabled_network_modes: capabilities.get("DisabledNetworkModes")?,
        ..Namespace::default()
    })
}

pub fn node_pool(fields: Fields) -> Result<NodePool, Refusal> {
    Ok(NodePool {
        name: fields.get("Name")?,
        description: fields.get("Description")?,
        meta: fields.get("Meta")?,
        has_scheduler_config: fields.object("SchedulerConfiguration")?.is_given(),
        ..NodePool::default()
    })
}

pub fn scheduler_config(fields: Fields) -> Result<SchedulerConfig, Refusal> {
    let preemption = fields.object("PreemptionConfig")?;
    Ok(SchedulerConfig {
        scheduler_algorithm: scheduler_algorithm(fields.text("SchedulerAlgorithm")?)?,
        preemption_config: Preemption {
            system_scheduler_enabled: preemption.get("SystemSchedulerEnabled")?,
            sys_batch_scheduler_enabled: preemption.get("SysBatchSchedulerEnabled")?,
            batch_scheduler_enabled: preemption.get("BatchSchedulerEnabled")?,
            service_scheduler_enabled: preemption.get("ServiceSchedulerEnabled")?,
        },
        memory_oversubscription_enabled: fields.get("MemoryOversubscriptionEnabled")?,
        reject_job_registration: fields.get("RejectJobRegistration")?,
        pause_eval_broker: fields.get("PauseEvalBroker")?,
        node_limit_for_feasibility_checks: fields.get("NodeLimitForFeasibilityChecks")?,
        ..SchedulerConfig::default()
    })
}

fn capabilities(volume: Fields) -> Result<Vec<Capability>, Refusal> {
    volume.each("RequestedCapabilities", |it| {
        Ok(Capability { access_mode: it.get("AccessMode")?, attachment_mode: it.get("AttachmentMode")? })
    })
}

fn namespace_or(volume: Fields, usual: &str) -> Result<String, Refusal> {
    Ok(Some(volume.text("Namespace")?).filter(|name| !name.is_empty()).unwrap_or(usual).to_owned())
}

/// It is in `namespace` unless it names its own.
pub fn host_volume(volume: Fields, namespace: &str) -> Result<HostVolumeSpec, Refusal> {
    let constraint = |it: Fields| Ok(Constraint::new(it.text("LTarget")?, it.text("Operand")?, it.text("RTarget")?));
    Ok(HostVolumeSpec {
        id: volume.get("ID")?,
        name: volume.get("Name")?,
        namespace: namespace_or(volume, namespace)?,
        plugin_id: volume.get("PluginID")?,
        node_id: volume.get("NodeID")?,
        node_pool: volume.get("NodePool")?,
        constraints: volume.each("Constraints", constraint)?,
        capabilities: capabilities(volume)?,
        capacity_min_bytes: volume.get("RequestedCapacityMinBytes")?,
        capacity_max_bytes: volume.get("RequestedCapacityMaxBytes")?,
        capacity_bytes: volume.get("CapacityBytes")?,
        host_path: volume.get("HostPath")?,
        parameters: volume.get("Parameters")?,
    })
}

/// It is in `namespace` unless it names its own.
pub fn csi_volume(volume: Fields, namespace: &str) -> Result<CsiVolumeSpec, Refusal> {
    let granted = volume.raw("Topologies").and_then(|list| list.as_array()).into_iter().flatten();
    // Nomad shows a volume that can be reached from anywhere with one topology, which is null.
    let granted: Vec<_> = granted.filter_map(|it| it.as_object()).map(Fields::new).collect();
    let required = volume.object("RequestedTopologies")?.objects("Required")?;
    let topologies = if granted.is_empty() { required } else { granted };
    Ok(CsiVolumeSpec {
        id: volume.get("ID")?,
        name: volume.get("Name")?,
        namespace: namespace_or(volume, namespace)?,
        plugin_id: volume.get("PluginID")?,
        external_id: volume.get("ExternalID")?,
        capabilities: capabilities(volume)?,
        capacity_min_bytes: volume.get("RequestedCapacityMin")?,
        capacity_max_bytes: volume.get("RequestedCapacityMax")?,
        topologies: topologies.into_iter().map(|topology| topology.get("Segments")).collect::<Result<_, _>>()?,
        secrets: volume.get("Secrets")?,
        parameters: volume.get("Parameters")?,
        context: volume.get("Context")?,
    })
}
