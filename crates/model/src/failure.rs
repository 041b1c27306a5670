//! Why a task did not start: Nomad's words, and the same as data.

use crate::release::Number;

/// What the event of a failed start carries.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Failure {
    /// As Nomad words it.
    pub message: String,
    /// Those that Nomad names, then any that it would find next. Empty for a failure that was scripted or imported.
    pub mistakes: Vec<Mistake>,
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure { message, mistakes: Vec::new() }
    }
}

impl Failure {
    /// A failure whose message is that of its one mistake, after `prefix`.
    pub fn of(prefix: &str, mistake: Mistake) -> Failure {
        Failure { message: format!("{prefix}{}", mistake.message), mistakes: vec![mistake] }
    }
}

/// One thing that keeps a task from starting.
#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    /// Its own part of Nomad's message.
    pub message: String,
    pub part: Part,
    pub cause: Cause,
}

/// A part of a task or of its group. A number is a position among the blocks of that name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The way into the `config` block, which is empty for the block itself.
    Config(Vec<Key>),
    User,
    Memory,
    Artifact(usize),
    VolumeMount(usize),
    Service {
        is_of_group: bool,
        service: usize,
        check: Option<usize>,
        attribute: &'static str,
    },
    Network,
}

/// A step into a driver's config.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Name(String),
    /// An item of a list, or one of several blocks.
    Item(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    UnknownKey {
        near: Option<&'static str>,
    },
    /// The driver has this key from that release on.
    NewerKey(Number),
    MissingKey(&'static str),
    /// One text stands where a list of them belongs.
    ListWanted,
    /// `${name}` stands for nothing. `near` is a whole name too.
    UnknownName {
        name: String,
        near: Option<String>,
    },
    /// A `${` or `%{` that is not HCL, and so probably meant for a shell.
    NotAnExpression,
    UnknownPort(String),
    /// `port_map` names the group's ports.
    PortMap,
    /// `command` holds a whole command line.
    ArgumentsInCommand,
    /// The client's config does not allow it.
    Refused(Permission),
    /// A value that the client can do nothing with, and the one that was probably meant.
    BadValue {
        meant: Option<String>,
    },
    /// It names a file of the allocation that nothing has put there.
    NotWritten,
    /// It names a file of the machine that the task's root folder leaves out.
    OutsideChroot,
    /// The machine does not have this program, user or plugin.
    NotOnMachine,
    /// The task's driver cannot do it.
    Unsupported,
}

/// Something that a client allows only if its config says so.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Volumes,
    Privileged,
    /// In lower case, without `cap_`.
    Capabilities(Vec<String>),
    Runtime(String),
    /// `pid`, `ipc`, `uts` or `userns`, and the mode.
    Mode(&'static str, String),
    PidsLimit(i64),
    /// The folder that the image is in.
    ImagePath(String),
    User(String),
}
