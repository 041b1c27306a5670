//! A task's template and what it may read, to its text, or to what it waits for, or to its error.
//!
//! The language is Go's `text/template`, with the functions that Nomad adds. This crate knows nothing of tasks, time
//! or where an answer comes from. A value that the files do not tell is carried along, and never causes an error.

mod env_file;
mod field;
mod functions;
mod lex;
mod parse;
mod query;
mod run;
mod tree;
mod value;

use std::collections::BTreeMap;

pub use env_file::{EnvError, EnvFile, parse_env_file};
pub use query::{Answer, Instance, Query};

/// Actions, turns of loops and calls in one pass.
pub const MOST_STEPS: u64 = 1_000_000;
/// Bytes in a rendered file, or in any text on the way to it.
pub const MOST_BYTES: usize = 4 << 20;
/// Blocks, brackets and `template` calls inside one another.
pub const MOST_DEPTH: usize = 50;
/// Rounds of queries that each depend on the round before.
pub const MOST_PASSES: usize = 20;

/// What a template can see.
pub trait World {
    fn env(&self, name: &str) -> Option<String>;
    fn answer(&self, query: &Query) -> Answer;
    /// The namespace and the region of a query that names none.
    fn home(&self) -> (&str, &str);
    fn denies(&self, function: &str) -> bool;
    /// The text that is printed for a value that is not known.
    fn stand_in(&self) -> &str;
    /// Whether a text is, or was made from, such a value.
    fn is_unsure(&self, text: &str) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Syntax<'a> {
    pub left: &'a str,
    pub right: &'a str,
    /// Sprig's functions that read the clock, the environment or the network exist.
    pub has_impure_sprig: bool,
    pub has_nomad_services: bool,
    pub has_variables: bool,
}

impl Default for Syntax<'_> {
    fn default() -> Self {
        Syntax { left: "{{", right: "}}", has_impure_sprig: false, has_nomad_services: true, has_variables: true }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    /// As Go words it, from `template:` on.
    pub message: String,
    /// Its end, without the place.
    pub cause: String,
    /// From 1.
    pub line: usize,
    pub kind: ErrorKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ErrorKind {
    /// It was found by parsing, and no change of a word is known to mend it.
    Syntax,
    /// Parsing met a function that does not exist, or a variable that was never set.
    Undefined {
        name: String,
        near: Option<String>,
    },
    /// Parsing met a field with a dash in its name, which only `index` can read.
    DashedField(String),
    /// It was found by running.
    Execution,
    MissingKey {
        name: String,
        near: Option<String>,
    },
    /// This field is an item of a variable, where its text is wanted.
    ItemForText(String),
    /// A list was indexed while a query had no answer yet.
    IndexBeforeAnswer,
    Denied(String),
}

impl ErrorKind {
    pub fn is_of_parsing(&self) -> bool {
        matches!(self, ErrorKind::Syntax | ErrorKind::Undefined { .. } | ErrorKind::DashedField(_))
    }
}

/// Why nothing can be said of some part of a template.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unchecked {
    /// It calls this function, in a way that is not evaluated.
    Function(String),
    /// It passes the limit on this.
    Limit(&'static str),
    /// It fails at this line, in a branch that a value which is not known chose.
    Guess(usize),
    /// Its text comes from a file that is not known.
    Source,
}

impl std::fmt::Display for Unchecked {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Unchecked::Function(name) => write!(out, "it calls `{name}`, which sandtable does not evaluate"),
            Unchecked::Limit(what) => write!(out, "it passes sandtable's limit on {what}"),
            Unchecked::Guess(line) => write!(out, "its line {line} fails if a value from a store leads there"),
            Unchecked::Source => write!(out, "its `source` is a file that sandtable cannot see"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Text(String),
    /// For these queries, in order.
    Waits(Vec<Query>),
    Fails(Error),
}

#[derive(Clone, Debug)]
pub struct Rendering {
    pub outcome: Outcome,
    /// Each query that it made, with the line that made it first, and the answer.
    pub reads: BTreeMap<Query, (usize, Answer)>,
    pub unchecked: Option<Unchecked>,
    /// A value that is not known chose a branch, so the text may lack whole lines.
    pub has_guessed: bool,
}

#[derive(Debug)]
pub struct Template {
    text: String,
    tree: Result<tree::Tree, run::Stop>,
}

impl Template {
    /// An error shows when it is rendered, as on Nomad.
    pub fn new(text: &str, syntax: Syntax) -> Template {
        Template { text: text.to_owned(), tree: parse::parse(text, syntax) }
    }

    pub fn syntax_error(&self) -> Option<&Error> {
        if let Err(run::Stop::Error(error)) = &self.tree { Some(error) } else { None }
    }

    /// Runs it in passes. In each, a query that no earlier pass made gives an empty value, and an error is fatal.
    pub fn render(&self, world: &dyn World, is_strict: bool) -> Rendering {
        let mut reads = BTreeMap::new();
        let ended = |stop, reads| {
            let (outcome, unchecked) = match stop {
                run::Stop::Error(error) => (Outcome::Fails(error), None),
                run::Stop::Unchecked(why) => (Outcome::Text(world.stand_in().to_owned()), Some(why)),
            };
            Rendering { outcome, reads, has_guessed: unchecked.is_some(), unchecked }
        };
        let tree = match &self.tree {
            Ok(tree) => tree,
            Err(stop) => return ended(stop.clone(), reads),
        };
        for _ in 0..MOST_PASSES {
            let mut pass = run::Pass::new(&self.text, tree, world, &reads, is_strict);
            let result = pass.run();
            let run::Pass { output, noted, unchecked, has_guessed, .. } = pass;
            let new: Vec<_> = noted.iter().filter(|(query, _)| !reads.contains_key(*query)).collect();
            let is_last = new.is_empty();
            reads.extend(new.into_iter().map(|(query, line)| (query.clone(), (*line, world.answer(query)))));
            if let Err(stop) = result {
                return ended(stop, reads);
            }
            if is_last {
                let outcome =
                    if noted.is_empty() { Outcome::Text(output) } else { Outcome::Waits(noted.into_keys().collect()) };
                return Rendering { outcome, reads, has_guessed: has_guessed || unchecked.is_some(), unchecked };
            }
        }
        ended(run::Stop::Unchecked(Unchecked::Limit("passes")), reads)
    }
}

/// The candidate that `word` is most likely a slip for.
pub fn near<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distances = candidates.into_iter().map(|candidate| (strsim::osa_distance(word, candidate), candidate));
    let (distance, nearest) = distances.min()?;
    if distance <= (word.len() / 3).clamp(1, 2) { Some(nearest) } else { None }
}
