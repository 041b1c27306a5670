//! `qemu`.

use super::Shape::{Bool, List, NumberMap, Text};
use super::{Field, Schema, key};

pub(super) static SCHEMA: Schema = Schema { driver: "qemu", task: TASK, plugin: PLUGIN };

const TASK: &[Field] = &[
    key("image_path", Text, "The disk image: in the allocation, or under the client's image_paths.").required(),
    key("args", List, "Arguments for QEMU.").passed_on(),
    key("accelerator", Text, "tcg if unset, or kvm."),
    key("drive_interface", Text, "ide if unset.").since(1, 3, 4),
    key("emulator", Text, "The architecture; x86_64 if unset.").since(1, 11, 1),
    key("machine_type", Text, "pc if unset.").since(1, 11, 1),
    key("graceful_shutdown", Bool, "Ask the guest to shut down first."),
    key("guest_agent", Bool, "Open a socket for the guest agent.").since(1, 3, 2),
    key("port_map", NumberMap, "Guest ports by label."),
];

const PLUGIN: &[Field] = &[
    key("image_paths", List, "Folders outside the allocation that images may be in."),
    key("args_allowlist", List, "The flags that tasks may pass.").since(1, 2, 1),
    key("emulators_allowlist", List, "The emulators that tasks may use.").since(1, 11, 2),
];
