//! Nodes, each with a machine behind it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use sandtable_model::alloc::ClientStatus;
use sandtable_model::job::JobType;
use sandtable_model::job::Meta;
use sandtable_model::node::{
    Amount, Core, CsiNodePlugin, DeviceGroup, DeviceInstance, Driver, HostNetwork, Node, NodeAddress, NodeNetwork,
    StaticVolume,
};
use sandtable_model::state::{Drain, DrainStatus, LastDrain, NodeStatus};
use sandtable_model::{ClientSettings, Dur, PortList, Provenance, Uuid, VolumeId};

use super::{Restorer, or_usual, time, uuid, word};
use crate::Refusal;
use crate::json::Fields;

/// For a node from a list, which says nothing of resources.
const USUAL_SIZE: Amount = Amount { cpu: 4000, memory: 8192, disk: 102_400 };

impl Restorer {
    /// It is ready until `set_node_condition`, so that its client can take up its allocations.
    pub(super) fn add_node(&mut self, fields: Fields) -> Result<(), Refusal> {
        let short_id = uuid(fields)?.short();
        let mut node = described(fields)?;
        for (name, volume) in fields.entries("HostVolumes")? {
            // A dynamic volume that is not among the objects serves as a static one.
            if self.link::<VolumeId>(volume, "ID")?.is_none() {
                let fixed = StaticVolume { path: volume.get("Path")?, read_only: volume.get("ReadOnly")? };
                node.host_volumes.insert(name.clone(), fixed);
            }
        }
        if node.attributes.get("vault.version").is_some() && !self.cluster.server.vault_enabled {
            Arc::make_mut(&mut self.cluster.server).vault_enabled = true;
        }
        let names = [node.name.clone(), format!("{}-{short_id}", node.name), node.id.clone()];
        let name = names.iter().find(|name| !name.is_empty() && self.cluster.machine(name).is_none());
        self.cluster.add_machine(name.unwrap_or(&names[2]), Ok(node), true)
    }

    /// A stand-in for the node of finished batch work, which must be remembered although its node is gone.
    pub(super) fn add_gone_node(&mut self, alloc: Fields) -> Result<(), Refusal> {
        let job = self.job_of(alloc)?.and_then(|id| self.cluster.state.job(id));
        let is_done_work = job.is_some_and(|job| job.kind == JobType::Batch)
            && matches!(
                ClientStatus::from_word(alloc.text("ClientStatus")?),
                Some(ClientStatus::Complete | ClientStatus::Failed)
            );
        let id = alloc.text("NodeID")?;
        if !is_done_work || Uuid::parse(id).is_none() || self.node_of(alloc, "NodeID")?.is_some() {
            return Ok(());
        }
        let node =
            Node { id: id.to_owned(), name: or_usual(alloc.text("NodeName")?, id).to_owned(), ..Node::default() };
        self.cluster.add_machine(id, Ok(node), true)?;
        self.cluster.stop_machine(id)
    }

    pub(super) fn set_node_condition(&mut self, fields: Fields) -> Result<(), Refusal> {
        let Some(node) = self.node_of(fields, "ID")? else { return Ok(()) };
        let (cluster, strategy) = (&mut self.cluster, fields.object("DrainStrategy")?);
        let (name, now) = (cluster.machine_of(node).name.clone(), cluster.now());
        let status = word(fields, "Status", "ready", NodeStatus::from_word)?;
        match status {
            NodeStatus::Down => cluster.stop_machine(&name)?,
            NodeStatus::Disconnected => cluster.partition(&name)?,
            NodeStatus::Initializing | NodeStatus::Ready => {}
        }
        let drain = Drain {
            deadline: Dur(strategy.get("Deadline")?),
            ignore_system_jobs: strategy.get("IgnoreSystemJobs")?,
            started_at: time(strategy, "StartedAt")?.unwrap_or(now),
            force_at: time(strategy, "ForceDeadline")?,
        };
        let last = fields.object("LastDrain")?;
        let last_drain = LastDrain {
            status: word(last, "Status", "complete", DrainStatus::from_word)?,
            started_at: time(last, "StartedAt")?.unwrap_or(now),
            updated_at: time(last, "UpdatedAt")?.unwrap_or(now),
            meta: last.get("Meta")?,
        };
        let is_eligible = fields.text("SchedulingEligibility")? != "ineligible";
        cluster.state.update_node(node, |entry| {
            // One that was starting up has done so by now.
            entry.status = if status == NodeStatus::Initializing { NodeStatus::Ready } else { status };
            entry.is_eligible = is_eligible;
            entry.drain = strategy.is_given().then(|| Box::new(drain));
            entry.last_drain = last.is_given().then(|| Box::new(last_drain));
        });
        if strategy.is_given() {
            cluster.resume_drain(node);
        }
        Ok(())
    }
}

fn described(fields: Fields) -> Result<Node, Refusal> {
    let (total, reserved) = (fields.object("NodeResources")?, fields.object("ReservedResources")?);
    let usual = Node::default();
    let port = |key, usual| Ok::<u16, Refusal>(Some(total.get(key)?).filter(|&port| port > 0).unwrap_or(usual));
    let mut node = Node {
        id: fields.get("ID")?,
        name: fields.get("Name")?,
        datacenter: or_usual(fields.text("Datacenter")?, &usual.datacenter).to_owned(),
        class: fields.get("NodeClass")?,
        pool: or_usual(fields.text("NodePool")?, &usual.pool).to_owned(),
        meta: Arc::new(fields.get("Meta")?),
        drivers: Arc::new(map(fields, "Drivers", driver)?),
        total: if total.is_given() { amount(total)? } else { USUAL_SIZE },
        reserved: amount(reserved)?,
        reserved_ports: ports(reserved.object("Networks")?, "ReservedHostPorts")?,
        cores: cores(total, reserved)?.into(),
        networks: total.each("NodeNetworks", network)?,
        host_networks: map(fields, "HostNetworks", host_network)?.into_values().collect(),
        min_dynamic_port: port("MinDynamicPort", usual.min_dynamic_port)?,
        max_dynamic_port: port("MaxDynamicPort", usual.max_dynamic_port)?,
        devices: total.each("Devices", devices)?.into(),
        csi_plugins: map(fields, "CSINodePlugins", csi_plugin)?,
        max_allocs: fields.get("NodeMaxAllocs")?,
        gc_volumes_on_node_gc: fields.get("GCVolumesOnNodeGC")?,
        client: Arc::new(ClientSettings { provenance: Provenance::Imported, ..ClientSettings::default() }),
        ..Node::default()
    };
    if node.min_dynamic_port > node.max_dynamic_port {
        return Err(Refusal::bad_request("its MinDynamicPort is above its MaxDynamicPort"));
    }
    if total.raw("NodeNetworks").is_none() {
        node.networks = total.each("Networks", default_network)?;
        add_host_networks(&mut node);
    }
    if fields.raw("Version").is_some() {
        fill_in_short_form(&mut node, fields)?;
    }
    for (key, value) in fields.get::<Meta>("Attributes")? {
        node.attributes.insert(key, value);
    }
    Ok(node)
}

/// The least that lets ordinary jobs run on a node of which a list says little.
fn fill_in_short_form(node: &mut Node, fields: Fields) -> Result<(), Refusal> {
    let (version, address) = (fields.text("Version")?, fields.text("Address")?);
    for (key, value) in [
        ("kernel.name", "linux"),
        ("nomad.service_discovery", "true"),
        ("nomad.version", version),
        ("unique.network.ip-address", address),
    ] {
        node.attributes.insert(key, value);
    }
    for (name, _) in node.drivers.iter().filter(|(_, driver)| driver.detected) {
        node.attributes.insert(format!("driver.{name}"), "1");
    }
    if node.networks.is_empty()
        && let Ok(address) = address.parse()
    {
        let addresses = vec![NodeAddress { address, alias: "default".to_owned(), reserved_ports: PortList::default() }];
        node.networks.push(NodeNetwork { mode: "host".to_owned(), device: "eth0".to_owned(), speed: 1000, addresses });
    }
    Ok(())
}

fn map<T>(fields: Fields, key: &str, read: fn(Fields) -> Result<T, Refusal>) -> Result<BTreeMap<String, T>, Refusal> {
    let mut map = BTreeMap::new();
    for (name, entry) in fields.entries(key)? {
        map.insert(name.clone(), read(entry)?);
    }
    Ok(map)
}

/// A size in MHz or MB.
pub(super) fn size(fields: Fields, key: &str) -> Result<i64, Refusal> {
    fields.get::<u32>(key).map(i64::from)
}

fn amount(resources: Fields) -> Result<Amount, Refusal> {
    Ok(Amount {
        cpu: size(resources.object("Cpu")?, "CpuShares")?,
        memory: size(resources.object("Memory")?, "MemoryMB")?,
        disk: size(resources.object("Disk")?, "DiskMB")?,
    })
}

fn ports(fields: Fields, key: &str) -> Result<PortList, Refusal> {
    fields.text(key)?.parse().map_err(|_| Refusal::bad_request(format!("its {key} is not a list of ports")))
}

pub(super) fn address(fields: Fields, key: &str) -> Result<IpAddr, Refusal> {
    fields.text(key)?.parse().map_err(|_| Refusal::bad_request(format!("its {key} is not an IP address")))
}

/// Without a topology, which the CLI and releases before 1.7 leave out, the cores are all alike.
fn cores(total: Fields, reserved: Fields) -> Result<Vec<Core>, Refusal> {
    let cpu = total.object("Cpu")?;
    let reservable: Vec<u16> = cpu.get("ReservableCpuCores")?;
    let withheld: Vec<u16> = reserved.object("Cpu")?.get("ReservedCpuCores")?;
    let cores = total.object("Processors")?.object("Topology")?.each("Cores", |core| {
        let (id, speeds) =
            (core.get("ID")?, [size(core, "MaxSpeed")?, size(core, "BaseSpeed")?, size(core, "GuessSpeed")?]);
        let usable = !core.get::<bool>("Disable")? && !withheld.contains(&id);
        Ok(Core { id, mhz: speeds.into_iter().find(|&speed| speed > 0).unwrap_or(0), usable })
    })?;
    let (count, compute) = (cpu.get::<u16>("TotalCpuCores")?, size(cpu, "CpuShares")?);
    let ids = if reservable.is_empty() { (0..count).collect() } else { reservable.clone() };
    let usable = |id| reservable.contains(&id) && !withheld.contains(&id);
    let alike = |id| Core { id, mhz: compute / i64::from(count.max(1)), usable: usable(id) };
    Ok(if cores.is_empty() { ids.into_iter().map(alike).collect() } else { cores })
}

fn driver(fields: Fields) -> Result<Driver, Refusal> {
    Ok(Driver {
        detected: fields.get("Detected")?,
        healthy: fields.get("Healthy")?,
        description: fields.get("HealthDescription")?,
    })
}

fn network(fields: Fields) -> Result<NodeNetwork, Refusal> {
    let addresses = fields.each("Addresses", |it| {
        Ok(NodeAddress {
            address: address(it, "Address")?,
            alias: it.get("Alias")?,
            reserved_ports: ports(it, "ReservedPorts")?,
        })
    })?;
    Ok(NodeNetwork { mode: fields.get("Mode")?, device: fields.get("Device")?, speed: fields.get("Speed")?, addresses })
}

/// The CLI prints only the default address of a node.
fn default_network(fields: Fields) -> Result<NodeNetwork, Refusal> {
    let address = (!fields.text("IP")?.is_empty()).then(|| address(fields, "IP")).transpose()?;
    let named = |address| NodeAddress { address, alias: "default".to_owned(), reserved_ports: PortList::default() };
    Ok(NodeNetwork {
        mode: or_usual(fields.text("Mode")?, "host").to_owned(),
        device: fields.get("Device")?,
        speed: fields.get("MBits")?,
        addresses: address.map(named).into_iter().collect(),
    })
}

/// Each host network gets the default address if that matches it, and else a stand-in of its own.
fn add_host_networks(node: &mut Node) {
    for (wanted, number) in node.host_networks.iter().zip((1..=u8::MAX).cycle()) {
        let range: Option<(IpAddr, u32)> =
            wanted.cidr.split_once('/').and_then(|(base, bits)| base.parse().ok().zip(bits.parse().ok()));
        let is_in_range = |address: IpAddr| match (address, range) {
            (IpAddr::V4(own), Some((IpAddr::V4(base), bits))) => {
                (own.to_bits() ^ base.to_bits()).leading_zeros() >= bits
            }
            (IpAddr::V6(own), Some((IpAddr::V6(base), bits))) => {
                (own.to_bits() ^ base.to_bits()).leading_zeros() >= bits
            }
            _ => wanted.cidr.is_empty(),
        };
        let reserved_ports = wanted.reserved_ports.parse().unwrap_or_default();
        let mut own = NodeAddress { address: [192, 0, 2, number].into(), alias: wanted.name.clone(), reserved_ports };
        let is_match = |network: &&mut NodeNetwork| {
            ["", &network.device].contains(&&*wanted.interface)
                && network.addresses.iter().any(|it| is_in_range(it.address))
        };
        if let Some(network) = node.networks.iter_mut().find(is_match) {
            network.addresses.push(NodeAddress { address: network.addresses[0].address, ..own });
        } else {
            own.address = range.map_or(own.address, |(base, _)| base);
            let (mode, device) = ("host".to_owned(), wanted.interface.clone());
            node.networks.push(NodeNetwork { mode, device, speed: 1000, addresses: vec![own] });
        }
    }
}

fn host_network(fields: Fields) -> Result<HostNetwork, Refusal> {
    Ok(HostNetwork {
        name: fields.get("Name")?,
        cidr: fields.get("CIDR")?,
        interface: fields.get("Interface")?,
        reserved_ports: fields.get("ReservedPorts")?,
    })
}

fn devices(fields: Fields) -> Result<DeviceGroup, Refusal> {
    let attribute = |it: Fields| {
        let value = ["Int", "Float", "Bool", "String", "IntVal", "FloatVal", "BoolVal", "StringVal"]
            .into_iter()
            .find_map(|key| it.raw(key));
        let text = value.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        Ok(format!("{} {}", text.unwrap_or_default(), it.text("Unit")?).trim_end().to_owned())
    };
    Ok(DeviceGroup {
        vendor: fields.get("Vendor")?,
        kind: fields.get("Type")?,
        model: fields.get("Name")?,
        attributes: map(fields, "Attributes", attribute)?,
        instances: fields
            .each("Instances", |it| Ok(DeviceInstance { id: it.get("ID")?, healthy: it.get("Healthy")? }))?,
    })
}

fn csi_plugin(fields: Fields) -> Result<CsiNodePlugin, Refusal> {
    let info = fields.object("NodeInfo")?;
    Ok(CsiNodePlugin {
        healthy: fields.get("Healthy")?,
        max_volumes: info.get::<i64>("MaxVolumes")?.try_into().unwrap_or(0),
        topology: info.object("AccessibleTopology")?.get("Segments")?,
    })
}
