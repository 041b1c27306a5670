//! Errors and warnings: nested lists as Nomad prints them, whose leaves know where in the job they lie.

use std::fmt;

use sandtable_model::Dur;
use sandtable_model::written::Path;

/// One error or warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// In Nomad's words, without the headings of the lists around it.
    pub message: String,
    pub path: Path,
    pub kind: ProblemKind,
}

/// The problems that callers tell apart, with what they need to know of each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    UnknownNamespace(String),
    UnknownNodePool(String),
    NoDatacenters,
    /// A constraint's attribute, as written.
    UnsupportedAttribute(String),
    ProgressDeadlineTooShort {
        healthy_deadline: Dur,
    },
    MemoryMaxTooLow,
    VaultNotEnabled,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Item {
    One(Problem),
    /// A heading, which may be empty, and a list.
    Nested(String, Vec<Item>),
}

/// Why a job is refused. It displays as Nomad's list: `2 errors occurred:` and so on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    items: Vec<Item>,
    /// Nomad gave up while adding to the job, and prints the one error bare.
    is_bare: bool,
}

/// It displays as Nomad's list: `2 warnings:` and so on, or as nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Warnings(Vec<Item>);

impl Rejection {
    pub(crate) fn bare(path: Path, message: String) -> Rejection {
        Rejection { items: vec![Item::One(Problem { message, path, kind: ProblemKind::Other })], is_bare: true }
    }

    pub fn problems(&self) -> Vec<Problem> {
        leaves(&self.items)
    }

    /// The outermost list's entries, each with all that is under it.
    pub fn entries(&self) -> Vec<String> {
        self.items.iter().map(Item::to_string).collect()
    }
}

impl Warnings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn problems(&self) -> Vec<Problem> {
        leaves(&self.0)
    }
}

fn leaves(items: &[Item]) -> Vec<Problem> {
    let of = |item: &Item| match item {
        Item::One(problem) => vec![problem.clone()],
        Item::Nested(_, inner) => leaves(inner),
    };
    items.iter().flat_map(of).collect()
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

fn write_list(items: &[Item], formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    writeln!(formatter, "{} error{} occurred:", items.len(), plural(items.len()))?;
    items.iter().try_for_each(|item| writeln!(formatter, "\t* {item}"))?;
    writeln!(formatter)
}

impl fmt::Display for Item {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Item::One(problem) => formatter.write_str(&problem.message),
            Item::Nested(heading, items) => formatter.write_str(heading).and_then(|()| write_list(items, formatter)),
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.items[..] {
            [only] if self.is_bare => only.fmt(formatter),
            items => write_list(items, formatter),
        }
    }
}

impl std::error::Error for Rejection {}

impl fmt::Display for Warnings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_empty() {
            writeln!(formatter, "{} warning{}:", self.0.len(), plural(self.0.len()))?;
        }
        self.0.iter().try_for_each(|item| write!(formatter, "\n* {}", item.to_string().trim_end()))
    }
}

/// Gathers the problems of one block.
#[derive(Default)]
pub(crate) struct List {
    pub path: Path,
    items: Vec<Item>,
}

impl List {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// `part` is the attribute or block at fault, or empty for this block itself.
    pub fn add(&mut self, part: &'static str, message: impl fmt::Display) {
        self.add_at(if part.is_empty() { self.path.clone() } else { self.path.child(part) }, &message);
    }

    pub fn add_at(&mut self, path: Path, message: &dyn fmt::Display) {
        self.items.push(Item::One(Problem { message: message.to_string(), path, kind: ProblemKind::Other }));
    }

    /// Adds a problem that callers tell apart, with the attribute or block `part`.
    pub fn add_kind(&mut self, kind: ProblemKind, part: &'static str, message: impl fmt::Display) {
        self.add_kind_at(kind, self.path.child(part), message);
    }

    pub fn add_kind_at(&mut self, kind: ProblemKind, path: Path, message: impl fmt::Display) {
        self.items.push(Item::One(Problem { message: message.to_string(), path, kind }));
    }

    pub fn refuse(&mut self, is_wrong: bool, part: &'static str, message: fmt::Arguments) {
        if is_wrong {
            self.add(part, message);
        }
    }

    fn gather(path: Path, check: impl FnOnce(&mut List)) -> Vec<Item> {
        let mut inner = List { path, items: Vec::new() };
        check(&mut inner);
        inner.items
    }

    /// The problems of the block at `path`, as a list of their own after `heading`.
    pub fn under(&mut self, path: Path, heading: fmt::Arguments, check: impl FnOnce(&mut List)) {
        let items = List::gather(path, check);
        if !items.is_empty() {
            self.items.push(Item::Nested(heading.to_string(), items));
        }
    }

    /// The problems of the block at `path`, in this list, each after `prefix`.
    pub fn each(&mut self, path: Path, prefix: fmt::Arguments, check: impl FnOnce(&mut List)) {
        self.extend(List::gather(path, check), prefix);
    }

    /// The problems of the block `name` inside this one, in this list.
    pub fn within(&mut self, name: &'static str, check: impl FnOnce(&mut List)) {
        self.items.extend(List::gather(self.path.child(name), check));
    }

    /// Only the first problem of the block at `path`, after `prefix`.
    pub fn first(&mut self, path: Path, prefix: fmt::Arguments, check: impl FnOnce(&mut List)) {
        let mut items = List::gather(path, check);
        items.truncate(1);
        self.extend(items, prefix);
    }

    fn extend(&mut self, mut items: Vec<Item>, prefix: fmt::Arguments) {
        for Item::One(Problem { message, .. }) | Item::Nested(message, _) in &mut items {
            message.insert_str(0, &prefix.to_string());
        }
        self.items.append(&mut items);
    }

    pub fn into_result(self) -> Result<(), Rejection> {
        if self.is_empty() { Ok(()) } else { Err(Rejection { items: self.items, is_bare: false }) }
    }

    pub fn into_warnings(self) -> Warnings {
        Warnings(self.items)
    }
}

/// `refuse!(list, condition, "attribute", "message {with} arguments")`
macro_rules! refuse {
    ($list:expr, $is_wrong:expr, $part:expr, $($message:tt)+) => {
        $list.refuse($is_wrong, $part, format_args!($($message)+))
    };
}

pub(crate) use refuse;
