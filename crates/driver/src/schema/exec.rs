//! `exec`.

use super::Shape::{Bool, List, Text};
use super::{Field, Schema, key};

pub(super) static SCHEMA: Schema = Schema { driver: "exec", task: TASK, plugin: PLUGIN };

const TASK: &[Field] = &[
    key("command", Text, "The program. No shell reads it, so arguments go in args.").required(),
    key("args", List, "Its arguments.").passed_on(),
    key("pid_mode", Text, "private or host.").since(1, 0, 4),
    key("ipc_mode", Text, "private or host.").since(1, 0, 4),
    key("cap_add", List, "Capabilities to add. Each must be in the client's allow_caps.").since(1, 1, 0),
    key("cap_drop", List, "Capabilities to drop.").since(1, 1, 0),
    key("work_dir", Text, "The working directory, as an absolute path.").since(1, 9, 2),
];

const PLUGIN: &[Field] = &[
    key("allow_caps", List, "The capabilities that tasks may have, or all. Replaces the default list.").since(1, 1, 0),
    key("default_pid_mode", Text, "For tasks that set none; private if unset.").since(1, 0, 4),
    key("default_ipc_mode", Text, "For tasks that set none; private if unset.").since(1, 0, 4),
    key("no_pivot_root", Bool, "For a root that is a RAM disk."),
    key("denied_host_uids", Text, "Users that tasks may not run as, such as \"0,10-20\".").since(1, 9, 2),
    key("denied_host_gids", Text, "Likewise for groups.").since(1, 9, 2),
];
