//! `exec2`, which is released apart from Nomad. These are its keys in 2026.

use super::Shape::{Bool, List, Number, Text};
use super::{Field, Schema, key};

pub(super) static SCHEMA: Schema = Schema { driver: "exec2", task: TASK, plugin: PLUGIN };

const TASK: &[Field] = &[
    key("command", Text, "The program. No shell reads it, so arguments go in args.").required(),
    key("args", List, "Its arguments.").passed_on(),
    key("unveil", List, "Paths that it may see, as \"MODE:PATH\".").passed_on(),
    key("work_dir", Text, "The working directory."),
    key("cap_add", List, "Capabilities to add."),
    key("cap_drop", List, "Capabilities to drop."),
    key("oom_score_adj", Number, "How readily the kernel kills it for memory."),
];

const PLUGIN: &[Field] = &[
    key("unveil_defaults", Bool, "Show tasks the usual system paths; true if unset."),
    key("unveil_by_task", Bool, "Let tasks set unveil."),
    key("unveil_paths", List, "Paths that every task may see."),
    key("allow_caps", List, "The capabilities that tasks may have."),
];
