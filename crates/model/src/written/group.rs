//! A group and the blocks that only it has.

use std::collections::BTreeMap;

use super::Form::{ApiOnly, Attribute, BlockOrAttribute, Label};
use super::schema::{self, Field, Mismatch, Record, Shape, Written, records};
use super::{Affinity, Constraint, Migrate, Reschedule, Secret, Service, Spread, Task, TextMap, Texts, Update, Vault};
use crate::job::Opaque;
use crate::{Dur, Quirk};

records! {
    Group {
        name: String = "Name".form(Label),
        /// How many allocations to run; the scaling minimum or 1, if unset.
        count: Option<i64> = "Count",
        /// One process or container.
        tasks: Vec<Task> = "Tasks".named("task"),
        /// Rules nodes out.
        constraints: Vec<Constraint> = "Constraints".named("constraint"),
        /// Prefers or avoids some nodes.
        affinities: Vec<Affinity> = "Affinities".named("affinity"),
        /// Shares the allocations among the values of an attribute.
        spreads: Vec<Spread> = "Spreads".named("spread"),
        /// The network mode and ports that the tasks share.
        networks: Vec<Network> = "Networks".named("network"),
        /// Registers a service with Consul or Nomad.
        services: Vec<Service> = "Services".named("service"),
        /// A host or CSI volume that the node must provide.
        volumes: BTreeMap<String, Volume> = "Volumes".named("volume"),
        /// How failed tasks are restarted on their node.
        restart: Option<Restart> = "RestartPolicy",
        /// When a failed allocation is placed again.
        reschedule: Option<Reschedule> = "ReschedulePolicy",
        /// How new versions roll out.
        update: Option<Update> = "Update",
        /// How allocations leave a draining node.
        migrate: Option<Migrate> = "Migrate",
        /// What happens when the node stops answering.
        disconnect: Option<Disconnect> = "Disconnect".unless(Quirk::NoDisconnectBlock),
        /// The scratch space that the tasks share.
        ephemeral_disk: Option<EphemeralDisk> = "EphemeralDisk",
        /// The bounds on count, and a policy for the autoscaler.
        scaling: Option<Scaling> = "Scaling",
        /// Where in Consul the group's services go.
        consul: Option<Consul> = "Consul",
        /// Labels, which tasks see as NOMAD_META_ variables.
        meta: TextMap = "Meta".form(BlockOrAttribute),
        /// The wait between removing the group's services and stopping its tasks.
        shutdown_delay: Option<Dur> = "ShutdownDelay",
        /// The longest that a batch allocation may run.
        max_run_duration: Option<Dur> = "MaxRunDuration".unless(Quirk::NoMaxRunDuration),
        /// Does nothing from Nomad 1.10. Use disconnect's lost_after.
        max_client_disconnect: Option<Dur> = "MaxClientDisconnect".unless(Quirk::NoDisconnectedClients),
        /// Does nothing from Nomad 1.10. Use disconnect's stop_on_client_after.
        stop_after_client_disconnect: Option<Dur> = "StopAfterClientDisconnect",
        /// Does nothing from Nomad 1.10. Use disconnect's replace.
        prevent_reschedule_on_lost: Option<bool> = "PreventRescheduleOnLost".unless(Quirk::NoPreventReschedule),
    } [folded
        /// Vault access for tasks that have no vault block.
        "vault": Option<Vault>,
        /// A secret for the group's tasks.
        "secret": Vec<Secret> where unless Quirk::NoSecretBlock,
    ]

    Restart {
        /// How many restarts are allowed within the interval.
        attempts: Option<i64> = "Attempts",
        /// The window in which attempts are counted.
        interval: Option<Dur> = "Interval",
        /// The wait before each restart.
        delay: Option<Dur> = "Delay",
        /// When attempts run out: fail the allocation, or delay until the next interval.
        mode: Option<String> = "Mode".or("fail"),
        /// Render the templates again at each restart.
        render_templates: Option<bool> = "RenderTemplates".or("false").unless(Quirk::NoRenderTemplates),
    }

    Disconnect {
        /// How long allocations stay unknown before they count as lost.
        lost_after: Option<Dur> = "LostAfter",
        /// The node stops them itself after this long without a server.
        stop_on_client_after: Option<Dur> = "StopOnClientAfter",
        /// Whether replacements start meanwhile.
        replace: Option<bool> = "Replace".or("true"),
        /// Which stays if the node returns: best_score, longest_running, keep_original or keep_replacement.
        reconcile: Option<String> = "Reconcile".or("best_score"),
    }

    EphemeralDisk {
        /// In MB. It must be more than any task's logs can take.
        size: Option<i64> = "SizeMB".or("300"),
        /// Prefer the same node for a replacement, and keep the data there.
        sticky: Option<bool> = "Sticky".or("false"),
        /// Copy the data to the replacement's node.
        migrate: Option<bool> = "Migrate".or("false"),
    }

    Network {
        /// host, bridge, none or cni/NAME. Unset acts as host.
        mode: String = "Mode",
        /// The host name inside a bridge or CNI network.
        hostname: String = "Hostname",
        /// No longer used.
        device: String = "Device",
        /// No longer used.
        cidr: String = "CIDR",
        /// No longer used.
        ip: String = "IP",
        /// Bandwidth. Deprecated; remove it.
        mbits: Option<i64> = "MBits",
        /// The tasks' resolver settings.
        dns: Option<Dns> = "DNS",
        /// Settings for the CNI plugins.
        cni: Option<Cni> = "CNI".unless(Quirk::NoCniArgs),
        /// An old spelling of a static port. It is lost if the network has any port block.
        reserved_ports: Vec<Port> = "ReservedPorts",
        /// A port on the node: static, or else chosen from the dynamic range.
        dynamic_ports: Vec<Port> = "DynamicPorts".named("port"),
    }

    Dns {
        /// Name servers.
        servers: Texts = "Servers",
        /// Domains to search.
        searches: Texts = "Searches",
        /// Resolver options.
        options: Texts = "Options",
    }

    Cni {
        /// Passed to the plugins as CNI_ARGS.
        args: TextMap = "Args".form(Attribute),
    }

    Port {
        label: String = "Label".form(Label),
        /// A fixed number. Each address of a node can give it once.
        value: i64 = "Value".named("static"),
        /// The port inside the network namespace or container; -1 is the node's own number.
        to: i64 = "To",
        /// Which of the client's host networks it is on.
        host_network: String = "HostNetwork".or("default"),
        /// Let several allocations take this static port.
        ignore_collision: bool = "IgnoreCollision".unless(Quirk::NoIgnoreCollision),
    }

    Volume {
        name: String = "Name".form(Label),
        /// host or csi. With anything else Nomad drops the volume.
        kind: String = "Type".named("type"),
        /// The host volume's name, or the CSI volume's id.
        source: String = "Source",
        /// Only read it.
        read_only: bool = "ReadOnly",
        /// Keep replacements on the same dynamic host volume.
        sticky: bool = "Sticky".unless(Quirk::NoDynamicHostVolumes),
        /// Each allocation takes a volume of its own, named with its index in brackets.
        per_alloc: bool = "PerAlloc",
        /// Who may use it at once, such as single-node-writer.
        access_mode: String = "AccessMode",
        /// file-system or block-device.
        attachment_mode: String = "AttachmentMode",
        /// How a CSI volume is mounted.
        mount_options: Option<MountOptions> = "MountOptions",
    }

    MountOptions {
        /// The file system, such as ext4.
        fs_type: String = "FSType",
        /// Flags for mount.
        mount_flags: Texts = "MountFlags",
    }

    Scaling {
        /// The least; the group's count, if unset.
        min: Option<i64> = "Min",
        /// The most. A group's policy must have it.
        max: Option<i64> = "Max",
        /// Whether the autoscaler acts on the policy.
        enabled: Option<bool> = "Enabled".or("true"),
        /// horizontal, for a group.
        kind: String = "Type".named("type"),
        /// Settings that only the autoscaler reads.
        policy: Opaque = "Policy",
        id: String = "ID".form(ApiOnly),
        namespace: String = "Namespace".form(ApiOnly),
        target: TextMap = "Target".form(ApiOnly),
        create_index: i64 = "CreateIndex".form(ApiOnly),
        modify_index: i64 = "ModifyIndex".form(ApiOnly),
    }

    Consul {
        /// The Consul namespace.
        namespace: String = "Namespace",
        /// The admin partition; only nodes in it qualify.
        partition: String = "Partition",
        /// Which configured Consul. Others than the default need Nomad Enterprise.
        cluster: String = "Cluster".or("default"),
    }
}
