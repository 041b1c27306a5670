//! `docker`.

use super::Shape::{Block, Blocks, Bool, List, Map, Number, NumberMap, OpenBlock, Text};
use super::{Field, Schema, key};

pub(super) static SCHEMA: Schema = Schema { driver: "docker", task: TASK, plugin: PLUGIN };

const TASK: &[Field] = &[
    key("image", Text, "The image to run, as NAME:TAG.").required(),
    key("args", List, "Arguments for the command.").passed_on(),
    key("command", Text, "What to run in place of the image's command. Arguments go in args."),
    key("entrypoint", List, "Replaces the image's entry point.").passed_on(),
    key("ports", List, "Labels of the group's ports to publish."),
    key("port_map", NumberMap, "Container ports by label, for a network block inside the task."),
    key("volumes", List, "Bind mounts, as \"SOURCE:TARGET\". Host paths need volumes enabled on the client."),
    key("volume_driver", Text, "The Docker volume driver. Needs volumes enabled on the client."),
    key("mount", Blocks(MOUNT), "A bind, volume or tmpfs mount.").since(1, 0, 1),
    key("mounts", Blocks(MOUNT), "The older name of mount."),
    key("devices", Blocks(DEVICE), "A host device to expose."),
    key("auth", Block(AUTH), "Credentials for the registry."),
    key("auth_soft_fail", Bool, "Pull without credentials if they cannot be had."),
    key("force_pull", Bool, "Pull the image even if the machine has it."),
    key("image_pull_timeout", Text, "How long a pull may take."),
    key("load", Text, "An image archive in local/ to load instead of pulling."),
    key("network_mode", Text, "bridge, host, none, container:NAME or a Docker network."),
    key("network_aliases", List, "Further names on a Docker network.").passed_on(),
    key("hostname", Text, "The container's host name.").passed_on(),
    key("extra_hosts", List, "Lines for /etc/hosts, as \"NAME:ADDRESS\".").passed_on(),
    key("dns_servers", List, "Name servers.").passed_on(),
    key("dns_search_domains", List, "Search domains.").passed_on(),
    key("dns_options", List, "Resolver options.").passed_on(),
    key("ipv4_address", Text, "A fixed address on a Docker network.").passed_on(),
    key("ipv6_address", Text, "A fixed IPv6 address on a Docker network.").passed_on(),
    key("advertise_ipv6_address", Bool, "Register services with the IPv6 address."),
    key("mac_address", Text, "The container's MAC address.").passed_on(),
    key("privileged", Bool, "Give it all devices and capabilities. Needs allow_privileged on the client."),
    key("cap_add", List, "Capabilities to add. Each must be in the client's allow_caps."),
    key("cap_drop", List, "Capabilities to drop."),
    key("security_opt", List, "Security options, as \"KEY=VALUE\"."),
    key("group_add", List, "Further groups for its user.").passed_on().since(1, 5, 7),
    key("readonly_rootfs", Bool, "Mount the root read-only."),
    key("runtime", Text, "The OCI runtime. It must be in the client's allow_runtimes."),
    key("isolation", Text, "On Windows: hyperv or process.").since(1, 5, 0),
    key("pid_mode", Text, "host shares the machine's processes."),
    key("ipc_mode", Text, "host shares the machine's IPC."),
    key("uts_mode", Text, "host shares the machine's host name."),
    key("userns_mode", Text, "host turns user remapping off."),
    key("cgroupns", Text, "host or private.").since(1, 10, 3),
    key("cpu_hard_limit", Bool, "Cap CPU at the task's share."),
    key("cpu_cfs_period", Number, "The period of that cap, in microseconds; 100000 if unset."),
    key("cpuset_cpus", Text, "The CPUs that it may run on.").passed_on(),
    key("memory_hard_limit", Number, "In MB. Makes the task's memory a soft limit."),
    key("oom_score_adj", Number, "How readily the kernel kills it for memory.").since(1, 8, 1),
    key("pids_limit", Number, "The most processes; no more than the client's pids_limit."),
    key("shm_size", Number, "The size of /dev/shm, in bytes."),
    key("ulimit", Map, "Limits by name, as \"N\" or \"SOFT:HARD\"."),
    key("sysctl", Map, "Kernel parameters.").passed_on(),
    key("storage_opt", OpenBlock, "Options for the storage driver.").passed_on(),
    key("labels", Map, "Docker labels.").passed_on(),
    key("logging", Block(LOGGING), "Docker's logging driver.").passed_on(),
    key("healthchecks", Block(HEALTHCHECKS), "The image's own health check.").since(1, 3, 4),
    key("init", Bool, "Run an init process that reaps children.").since(1, 2, 0),
    key("interactive", Bool, "Keep standard input open."),
    key("tty", Bool, "Give it a terminal."),
    key("work_dir", Text, "The working directory in the container.").passed_on(),
    key("container_exists_attempts", Number, "How often to try when a container of its name is left over.")
        .since(1, 8, 1),
];

const AUTH: &[Field] = &[
    key("username", Text, "The account."),
    key("password", Text, "Its password."),
    key("email", Text, "Ignored from Nomad 1.11.1."),
    key("server_address", Text, "The registry."),
];

const LOGGING: &[Field] = &[
    key("type", Text, "The logging driver, such as journald."),
    key("driver", Text, "The older name of type."),
    key("config", Map, "That driver's options."),
];

const HEALTHCHECKS: &[Field] = &[key("disable", Bool, "Do not run it.")];

const DEVICE: &[Field] = &[
    key("host_path", Text, "The device on the machine."),
    key("container_path", Text, "Its path in the container; host_path if unset."),
    key("cgroup_permissions", Text, "Some of r, w and m; rwm if unset."),
];

const MOUNT: &[Field] = &[
    key("type", Text, "bind, volume or tmpfs; volume if unset."),
    key("source", Text, "A path for bind, a name for volume, and nothing for tmpfs."),
    key("target", Text, "The path in the container."),
    key("readonly", Bool, "Only read it."),
    key("bind_options", Block(BIND_OPTIONS), "For a bind mount."),
    key("tmpfs_options", Block(TMPFS_OPTIONS), "For a tmpfs mount."),
    key("volume_options", Block(VOLUME_OPTIONS), "For a volume mount."),
];

const BIND_OPTIONS: &[Field] = &[key("propagation", Text, "Such as rprivate or rshared.")];

const TMPFS_OPTIONS: &[Field] = &[key("size", Number, "In bytes."), key("mode", Number, "The file mode, in decimal.")];

const VOLUME_OPTIONS: &[Field] = &[
    key("no_copy", Bool, "Do not fill a new volume from the image."),
    key("labels", Map, "The volume's labels."),
    key("driver_config", Block(DRIVER_CONFIG), "The volume driver."),
];

const DRIVER_CONFIG: &[Field] = &[key("name", Text, "The volume driver's name."), key("options", Map, "Its options.")];

const PLUGIN: &[Field] = &[
    key("allow_privileged", Bool, "Let tasks set privileged."),
    key("allow_caps", List, "The capabilities that tasks may have, or all. Replaces the default list."),
    key("allow_runtimes", List, "The runtimes that tasks may ask for. Replaces runc and nvidia."),
    key("allowed_modes", Block(ALLOWED_MODES), "The namespace modes that tasks may set without allow_privileged.")
        .since(2, 0, 4),
    key("volumes", Block(VOLUMES), "Mounts from outside the allocation's directory."),
    key("pids_limit", Number, "The most processes that a task may ask for.").since(1, 2, 4),
    key("endpoint", Text, "The Docker daemon's address."),
    key("tls", Block(TLS), "How to reach that address."),
    key("auth", Block(PLUGIN_AUTH), "Credentials for registries."),
    key("gc", Block(GC), "What is removed after a task."),
    key("logging", Block(PLUGIN_LOGGING), "The logging driver of tasks that name none.").since(1, 1, 0),
    key("extra_labels", List, "Facts of the job to put in each container's labels.").since(1, 1, 0),
    key("disable_log_collection", Bool, "Do not collect containers' output."),
    key("nvidia_runtime", Text, "The runtime for GPUs; nvidia if unset."),
    key("infra_image", Text, "The image that holds a group's network."),
    key("infra_image_pull_timeout", Text, "How long its pull may take; 5m if unset."),
    key("image_pull_timeout", Text, "How long a pull may take; 5m if unset.").since(1, 10, 0),
    key("pull_activity_timeout", Text, "How long a pull may stall; 2m if unset."),
    key("container_exists_attempts", Number, "How often to try when a container is left over; 5 if unset.")
        .since(1, 8, 1),
    key("oom_score_adj", Number, "For tasks that set none.").since(1, 8, 1),
    key("windows_allow_insecure_container_admin", Bool, "Let Windows tasks run as ContainerAdmin.").since(1, 8, 2),
];

const ALLOWED_MODES: &[Field] = &[
    key("pid", List, "Patterns for pid_mode."),
    key("ipc", List, "Patterns for ipc_mode."),
    key("userns", List, "Patterns for userns_mode."),
    key("uts", List, "Patterns for uts_mode."),
];

const VOLUMES: &[Field] = &[
    key("enabled", Bool, "Let tasks mount host paths and Docker volumes."),
    key("selinuxlabel", Text, "The SELinux label for mounts."),
];

const TLS: &[Field] = &[
    key("cert", Text, "The client certificate's file."),
    key("key", Text, "Its key's file."),
    key("ca", Text, "The authority's file."),
];

const PLUGIN_AUTH: &[Field] = &[
    key("config", Text, "A Docker config.json."),
    key("helper", Text, "A credential helper, without docker-credential-."),
];

const GC: &[Field] = &[
    key("image", Bool, "Remove unused images; true if unset."),
    key("image_delay", Text, "How long after their last use; 3m if unset."),
    key("container", Bool, "Remove containers that have ended; true if unset."),
    key("dangling_containers", Block(DANGLING), "Containers that Nomad has lost track of."),
];

const DANGLING: &[Field] = &[
    key("enabled", Bool, "Remove them; true if unset."),
    key("dry_run", Bool, "Only log them."),
    key("period", Text, "How often to look; 5m if unset."),
    key("creation_grace", Text, "The least age; 5m if unset."),
];

const PLUGIN_LOGGING: &[Field] =
    &[key("type", Text, "json-file if unset."), key("config", OpenBlock, "That driver's options.")];
