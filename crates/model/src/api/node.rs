//! Nodes, volumes, pools and namespaces.

use serde::Serialize;

use super::json::{Entries, List, Map, NULL, OrEmpty, list, map, object, timestamp};
use super::stamp;
use crate::State;
use crate::node::{DeviceGroup, Node};
use crate::spec::{Capability, Namespace, NodePool};
use crate::state::NodeEntry;
use crate::volume::{Claim, CsiVolume, HostVolume};

fn common<'a>(entry: &'a NodeEntry, more: impl Entries + 'a) -> impl Entries + 'a {
    let node = &entry.node;
    let drivers = node.drivers.iter().map(|(name, driver)| {
        (
            name,
            object! {
                "Detected": driver.detected,
                "Healthy": driver.healthy,
                "HealthDescription": &driver.description,
                "UpdateTime": timestamp(Some(entry.stamp.create_time)),
            },
        )
    });
    let last_drain = entry.last_drain.as_ref().map(|last| {
        object! {
            "Status": last.status,
            "StartedAt": timestamp(Some(last.started_at)),
            "UpdatedAt": timestamp(Some(last.updated_at)),
            "AccessorID": "",
            "Meta": map(last.meta.iter()),
        }
    });
    object! {
        "ID": &node.id,
        "Name": &node.name,
        "Datacenter": &node.datacenter,
        "NodeClass": &node.class,
        "NodePool": &node.pool,
        "Status": entry.status,
        "StatusDescription": "",
        "SchedulingEligibility": entry.eligibility(),
        "Drain": entry.drain.is_some(),
        "LastDrain": last_drain,
        "Drivers": Map(drivers),
        "CreateIndex": entry.stamp.create_index,
        "ModifyIndex": entry.stamp.modify_index,
        ..more
    }
}

/// The short form, as in lists.
pub fn node_stub(entry: &NodeEntry, has_resources: bool) -> impl Serialize + '_ {
    let attribute = |key| OrEmpty(entry.node.attributes.get(key));
    common(
        entry,
        object! {
            "Address": attribute("unique.network.ip-address"),
            "Version": attribute("nomad.version"),
            "Attributes": object! { "os.name": attribute("os.name") },
            ..has_resources.then(|| resources(&entry.node))
        },
    )
}

pub fn node<'a>(state: &'a State, entry: &'a NodeEntry) -> impl Serialize + 'a {
    let node = &entry.node;
    let drain = entry.drain.as_ref().map(|drain| {
        object! {
            "Deadline": drain.deadline,
            "IgnoreSystemJobs": drain.ignore_system_jobs,
            "ForceDeadline": timestamp(drain.force_at),
            "StartedAt": timestamp(Some(drain.started_at)),
        }
    });
    let events = entry.events.iter().map(|event| object! {
        "Message": event.message, "Subsystem": event.subsystem, "Timestamp": timestamp(Some(event.at)), "Details": NULL,
    });
    let host_networks = node.host_networks.iter().map(|network| {
        (&network.name, object! {
            "Name": &network.name, "CIDR": &network.cidr, "Interface": &network.interface, "ReservedPorts": &network.reserved_ports,
        })
    });
    let fixed = node.host_volumes.iter().map(|(name, volume)| (name, volume.path.as_str(), volume.read_only, None));
    let dynamic = entry.volumes.iter().map(|(name, &id)| {
        (name, state.host_volumes().get(id).map_or("", |volume| &volume.spec.host_path), false, Some(state.uuid(id)))
    });
    let volumes = fixed.filter(|(name, ..)| !entry.volumes.contains_key(*name)).chain(dynamic).map(
        |(name, path, read_only, id)| {
            (name, object! { "Name": name, "Path": path, "ReadOnly": read_only, "ID": OrEmpty(id) })
        },
    );
    let plugins = entry.csi_plugins.iter().map(|(id, plugin)| {
        let info = object! { "MaxVolumes": plugin.max_volumes, "AccessibleTopology": object! { "Segments": &plugin.topology } };
        (id, object! { "PluginID": id, "Healthy": plugin.healthy, "NodeInfo": info })
    });
    common(
        entry,
        object! {
            "HTTPAddr": OrEmpty(node.attributes.get("unique.advertise.address")),
            "TLSEnabled": false,
            "Attributes": Map(node.attributes.iter()),
            "Meta": &node.meta,
            "ComputedClass": format!("v1:{}", entry.class),
            "DrainStrategy": drain,
            "StatusUpdatedAt": entry.status_updated_at.unix_secs(),
            "Events": List(events),
            "HostNetworks": map(host_networks),
            "HostVolumes": map(volumes),
            "CSINodePlugins": Map(plugins),
            "NodeMaxAllocs": node.max_allocs,
            "GCVolumesOnNodeGC": node.gc_volumes_on_node_gc,
            ..resources(node)
        },
    )
}

fn resources(node: &Node) -> impl Entries + '_ {
    let networks = node.networks.iter().map(|network| {
        let addresses = network.addresses.iter().map(|address| object! {
            "Family": if address.address.is_ipv4() { "ipv4" } else { "ipv6" },
            "Alias": &address.alias,
            "Address": address.address,
            "ReservedPorts": address.reserved_ports.as_str(),
        });
        object! { "Mode": &network.mode, "Device": &network.device, "Speed": network.speed, "Addresses": list(addresses) }
    });
    let defaults = node.networks.iter().flat_map(|network| {
        network.addresses.iter().filter(|address| address.alias == "default").map(|address| {
            object! {
                "Mode": &network.mode, "Device": &network.device, "IP": address.address, "MBits": network.speed,
            }
        })
    });
    let cores = |usable: bool| list(node.cores.iter().filter(move |core| core.usable == usable).map(|core| core.id));
    let speeds =
        node.cores.iter().map(|core| object! { "ID": core.id, "BaseSpeed": core.mhz, "Disable": !core.usable });
    object! {
        "NodeResources": object! {
            "Cpu": object! { "CpuShares": node.total.cpu, "TotalCpuCores": node.cores.len(), "ReservableCpuCores": cores(true) },
            "Processors": object! { "Topology": object! { "Cores": List(speeds) } },
            "Memory": object! { "MemoryMB": node.total.memory },
            "Disk": object! { "DiskMB": node.total.disk },
            "Networks": list(defaults),
            "NodeNetworks": list(networks),
            "Devices": list(node.devices.iter().map(devices)),
            "MinDynamicPort": node.min_dynamic_port,
            "MaxDynamicPort": node.max_dynamic_port,
        },
        "ReservedResources": object! {
            "Cpu": object! { "CpuShares": node.reserved.cpu, "ReservedCpuCores": cores(false) },
            "Memory": object! { "MemoryMB": node.reserved.memory },
            "Disk": object! { "DiskMB": node.reserved.disk },
            "Networks": object! { "ReservedHostPorts": node.reserved_ports.as_str() },
        },
    }
}

fn devices(group: &DeviceGroup) -> impl Serialize + '_ {
    let attributes = group.attributes.iter().map(|(key, text)| {
        let (number, unit) = text.split_once(' ').unwrap_or((text, ""));
        let (whole, flag) = (number.parse::<i64>().ok(), text.parse::<bool>().ok());
        let fraction = number.parse::<f64>().ok().filter(|number| whole.is_none() && number.is_finite());
        let is_number = whole.is_some() || fraction.is_some();
        let string = (!is_number && flag.is_none()).then_some(text);
        (key, object! { "Int": whole, "Float": fraction, "Bool": flag, "String": string, "Unit": if is_number { unit } else { "" } })
    });
    object! {
        "Vendor": &group.vendor,
        "Type": &group.kind,
        "Name": &group.model,
        "Attributes": Map(attributes),
        "Instances": List(group.instances.iter().map(|instance| object! { "ID": &instance.id, "Healthy": instance.healthy })),
    }
}

fn capabilities(capabilities: &[Capability]) -> impl Serialize + '_ {
    List(
        capabilities
            .iter()
            .map(|one| object! { "AccessMode": &one.access_mode, "AttachmentMode": &one.attachment_mode }),
    )
}

pub fn host_volume<'a>(state: &'a State, volume: &'a HostVolume) -> impl Entries + 'a {
    let spec = &volume.spec;
    object! {
        "ID": state.uuid(volume.id),
        "Name": &spec.name,
        "Namespace": &spec.namespace,
        "PluginID": &spec.plugin_id,
        "NodeID": &spec.node_id,
        "NodePool": &spec.node_pool,
        "State": volume.state,
        "HostPath": &spec.host_path,
        "Constraints": list(spec.constraints.iter()),
        "Parameters": map(spec.parameters.iter()),
        "RequestedCapabilities": capabilities(&spec.capabilities),
        "RequestedCapacityMinBytes": spec.capacity_min_bytes,
        "RequestedCapacityMaxBytes": spec.capacity_max_bytes,
        "CapacityBytes": spec.capacity_bytes,
        ..stamp(volume.stamp)
    }
}

pub fn claim<'a>(state: &'a State, claim: &'a Claim) -> impl Serialize + 'a {
    let entry = state.job_entry(claim.job);
    object! {
        "ID": state.uuid(claim.id),
        "Namespace": &entry.namespace,
        "JobID": &entry.name,
        "TaskGroupName": &entry.groups[claim.slot as usize].name,
        "AllocID": state.uuid(claim.alloc),
        "VolumeID": state.uuid(claim.volume),
        "VolumeName": &claim.volume_name,
        ..stamp(claim.stamp)
    }
}

/// Its secrets are left out, as Nomad leaves them out.
pub fn csi_volume<'a>(state: &'a State, volume: &'a CsiVolume) -> impl Entries + 'a {
    let spec = &volume.spec;
    let plugins = state.nodes().filter_map(|entry| entry.csi_plugins.get(&spec.plugin_id));
    let (expected, healthy) = (plugins.clone().count(), plugins.filter(|plugin| plugin.healthy).count());
    let users = |read_only: bool| volume.users.iter().filter(move |user| user.read_only == read_only);
    object! {
        "ID": &spec.id,
        "Name": &spec.name,
        "Namespace": &spec.namespace,
        "ExternalID": &spec.external_id,
        "PluginID": &spec.plugin_id,
        "Topologies": list(spec.topologies.iter().map(|segments| object! { "Segments": segments })),
        "AccessMode": OrEmpty(volume.users.first().map(|user| &user.access_mode)),
        "RequestedCapabilities": capabilities(&spec.capabilities),
        "RequestedCapacityMin": spec.capacity_min_bytes,
        "RequestedCapacityMax": spec.capacity_max_bytes,
        "Parameters": &spec.parameters,
        "Context": &spec.context,
        "CurrentReaders": users(true).count(),
        "CurrentWriters": users(false).count(),
        "Schedulable": healthy > 0,
        "NodesHealthy": healthy,
        "NodesExpected": expected,
        ..stamp(volume.stamp)
    }
}

pub fn node_pool(pool: &NodePool) -> impl Serialize + '_ {
    object! {
        "Name": &pool.name,
        "Description": &pool.description,
        "Meta": map(pool.meta.iter()),
        "SchedulerConfiguration": NULL,
        "CreateIndex": pool.create_index,
        "ModifyIndex": pool.modify_index,
    }
}

pub fn namespace(namespace: &Namespace) -> impl Serialize + '_ {
    object! {
        "Name": &namespace.name,
        "Description": &namespace.description,
        "Quota": "",
        "Meta": map(namespace.meta.iter()),
        "Capabilities": object! {
            "EnabledTaskDrivers": list(namespace.enabled_task_drivers.iter()),
            "DisabledTaskDrivers": list(namespace.disabled_task_drivers.iter()),
            "EnabledNetworkModes": list(namespace.enabled_network_modes.iter()),
            "DisabledNetworkModes": list(namespace.disabled_network_modes.iter()),
        },
        "CreateIndex": namespace.create_index,
        "ModifyIndex": namespace.modify_index,
    }
}
