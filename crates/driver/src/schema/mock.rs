//! `mock_driver`, which runs nothing and behaves as its config says.

use super::Shape::{Block, Bool, Number, Text};
use super::{Field, Schema, key};

pub(super) static SCHEMA: Schema = Schema { driver: "mock_driver", task: TASK, plugin: &[] };

const TASK: &[Field] = &[
    key("run_for", Text, "How long it runs."),
    key("exit_code", Number, "What it exits with."),
    key("exit_signal", Number, "The signal that ends it."),
    key("exit_err_msg", Text, "The message of its exit."),
    key("signal_error", Text, "The error that a signal gives."),
    key("stdout_string", Text, "What it prints.").passed_on(),
    key("stdout_repeat", Number, "How many more times."),
    key("stdout_repeat_duration", Text, "How long between them."),
    key("stderr_string", Text, "What it prints as an error.").passed_on(),
    key("stderr_repeat", Number, "How many more times."),
    key("stderr_repeat_duration", Text, "How long between them."),
    key("start_error", Text, "Fail to start, with this message."),
    key("start_error_recoverable", Bool, "Let the restart policy apply to that failure."),
    key("start_block_for", Text, "How long starting takes."),
    key("kill_after", Text, "How long it takes to die."),
    key("plugin_exit_after", Text, "When the driver itself exits."),
    key("driver_ip", Text, "The address of its own network."),
    key("driver_advertise", Bool, "Register services with that address."),
    key("driver_port_map", Text, "Its ports, as \"LABEL:NUMBER\"."),
    key("exec_command", Block(COMMAND), "How a command run inside it behaves."),
];

const COMMAND: &[Field] = &[
    key("run_for", Text, "How long it runs."),
    key("exit_code", Number, "What it exits with."),
    key("exit_signal", Number, "The signal that ends it."),
    key("exit_err_msg", Text, "The message of its exit."),
    key("signal_error", Text, "The error that a signal gives."),
    key("stdout_string", Text, "What it prints.").passed_on(),
    key("stdout_repeat", Number, "How many more times."),
    key("stdout_repeat_duration", Text, "How long between them."),
    key("stderr_string", Text, "What it prints as an error.").passed_on(),
    key("stderr_repeat", Number, "How many more times."),
    key("stderr_repeat_duration", Text, "How long between them."),
];
