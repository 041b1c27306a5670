//! `raw_exec`.

use super::Shape::{Bool, List, Map, Number, Text};
use super::{Field, Schema, key};

pub(super) static SCHEMA: Schema = Schema { driver: "raw_exec", task: TASK, plugin: PLUGIN };

const TASK: &[Field] = &[
    key("command", Text, "The program. No shell reads it, so arguments go in args.").required(),
    key("args", List, "Its arguments.").passed_on(),
    key("work_dir", Text, "The working directory, as an absolute path.").since(1, 9, 2),
    key("denied_envvars", List, "Patterns of variables to keep from it.").since(1, 10, 0),
    key("oom_score_adj", Number, "How readily the kernel kills it for memory; not negative.").since(1, 8, 1),
    key("cgroup_v1_override", Map, "Its cgroup, by controller.").since(1, 8, 0),
    key("cgroup_v2_override", Text, "Its cgroup.").since(1, 8, 0),
];

const PLUGIN: &[Field] = &[
    key("enabled", Bool, "Turn the driver on."),
    key("no_cgroups", Bool, "Before Nomad 1.8.0: do not track processes by cgroup."),
    key("denied_envvars", List, "Patterns of variables to keep from tasks.").since(1, 10, 0),
    key("denied_host_uids", Text, "Users that tasks may not run as, such as \"0,10-20\".").since(1, 9, 2),
    key("denied_host_gids", Text, "Likewise for groups.").since(1, 9, 2),
];
