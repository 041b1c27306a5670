//! `podman`, which is released apart from Nomad. These are the keys of 0.6.5.

use super::Shape::{Any, Block, Blocks, Bool, List, Map, Number, NumberMap, Text};
use super::{Field, Schema, key};

pub(super) static SCHEMA: Schema = Schema { driver: "podman", task: TASK, plugin: PLUGIN };

const TASK: &[Field] = &[
    key("image", Text, "The image to run, with its registry.").required(),
    key("args", List, "Arguments for the command.").passed_on(),
    key("command", Text, "What to run in place of the image's command.").passed_on(),
    key("entrypoint", Any, "Replaces the image's entry point.").passed_on(),
    key("working_dir", Text, "The working directory in the container.").passed_on(),
    key("ports", List, "Labels of the group's ports to publish."),
    key("port_map", NumberMap, "Container ports by label, for a network block inside the task."),
    key("volumes", List, "Bind mounts, as \"SOURCE:TARGET\".").passed_on(),
    key("tmpfs", List, "Paths to mount a tmpfs at."),
    key("devices", List, "Host devices to expose."),
    key("auth", Block(AUTH), "Credentials for the registry."),
    key("auth_soft_fail", Bool, "Pull without credentials if they cannot be had."),
    key("force_pull", Bool, "Pull the image even if the machine has it."),
    key("image_pull_timeout", Text, "How long a pull may take; 5m if unset."),
    key("arch", Text, "The image's architecture."),
    key("os", Text, "The image's system."),
    key("variant", Text, "The architecture's variant."),
    key("network_mode", Text, "Such as bridge, host or task:NAME."),
    key("hostname", Text, "The container's host name.").passed_on(),
    key("extra_hosts", List, "Lines for /etc/hosts, as \"NAME:ADDRESS\".").passed_on(),
    key("ipv4_address", Text, "A fixed address."),
    key("ipv6_address", Text, "A fixed IPv6 address."),
    key("static_ips", List, "Fixed addresses."),
    key("static_mac", Text, "A fixed MAC address."),
    key("privileged", Bool, "Give it all devices and capabilities."),
    key("cap_add", List, "Capabilities to add."),
    key("cap_drop", List, "Capabilities to drop."),
    key("security_opt", List, "Security options."),
    key("selinux_opts", List, "SELinux options."),
    key("apparmor_profile", Text, "The AppArmor profile."),
    key("readonly_rootfs", Bool, "Mount the root read-only."),
    key("ipc_mode", Text, "The IPC namespace."),
    key("userns", Text, "The user namespace."),
    key("cpu_hard_limit", Bool, "Cap CPU at the task's share."),
    key("cpu_cfs_period", Number, "The period of that cap, in microseconds."),
    key("memory_reservation", Text, "A soft limit, such as 100m."),
    key("memory_swap", Text, "The limit on memory and swap together."),
    key("memory_swappiness", Number, "From 0 to 100."),
    key("oom_score_adj", Number, "How readily the kernel kills it for memory."),
    key("pids_limit", Number, "The most processes."),
    key("shm_size", Text, "The size of /dev/shm, such as 64m."),
    key("ulimit", Map, "Limits by name."),
    key("sysctl", Map, "Kernel parameters."),
    key("labels", Map, "Container labels.").passed_on(),
    key("logging", Block(LOGGING), "The logging driver.").passed_on(),
    key("init", Bool, "Run an init process that reaps children."),
    key("init_path", Text, "That process's program."),
    key("tty", Bool, "Give it a terminal."),
    key("socket", Text, "Which of the client's sockets; default if unset."),
];

const AUTH: &[Field] = &[
    key("username", Text, "The account."),
    key("password", Text, "Its password."),
    key("tls_verify", Bool, "Check the registry's certificate; true if unset."),
];

const LOGGING: &[Field] = &[key("driver", Text, "nomad or journald."), key("options", Map, "That driver's options.")];

const PLUGIN: &[Field] = &[
    key("socket_path", Text, "Podman's socket."),
    key("socket", Blocks(SOCKET), "One of several sockets."),
    key("volumes", Block(VOLUMES), "Mounts from outside the allocation's directory."),
    key("auth", Block(PLUGIN_AUTH), "Credentials for registries."),
    key("gc", Block(GC), "What is removed after a task."),
    key("logging", Block(LOGGING), "The logging driver of tasks that name none."),
    key("networking", Block(NETWORKING), "Defaults for networks."),
    key("dns_servers", List, "Name servers for every task."),
    key("extra_labels", List, "Facts of the job to put in each container's labels."),
    key("recover_stopped", Bool, "Start stopped containers again after the client restarts."),
    key("disable_log_collection", Bool, "Do not collect containers' output."),
    key("client_http_timeout", Text, "How long a request to Podman may take."),
];

const SOCKET: &[Field] =
    &[key("name", Text, "What tasks call it."), key("socket_path", Text, "Its address.").required()];

const VOLUMES: &[Field] = &[
    key("enabled", Bool, "Let tasks mount host paths; true if unset."),
    key("selinuxlabel", Text, "The SELinux label for mounts."),
];

const PLUGIN_AUTH: &[Field] = &[key("config", Text, "An auth.json."), key("helper", Text, "A credential helper.")];

const GC: &[Field] = &[key("container", Bool, "Remove containers that have ended; true if unset.")];

const NETWORKING: &[Field] = &[key("default_rootless_mode", Text, "The network mode of rootless containers.")];
