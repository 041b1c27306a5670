//! `java`.

use super::Shape::{List, Text};
use super::{Field, Schema, key};

pub(super) static SCHEMA: Schema = Schema { driver: "java", task: TASK, plugin: PLUGIN };

const TASK: &[Field] = &[
    key("jar_path", Text, "The archive to run. This or class is needed."),
    key("class", Text, "The class to run."),
    key("class_path", Text, "Where classes are looked for.").passed_on(),
    key("jvm_options", List, "Arguments for java itself.").passed_on(),
    key("args", List, "Arguments for the program.").passed_on(),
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
];
