//! A parsed template. Each part prints as Go prints it in an error.

use std::collections::BTreeMap;
use std::fmt::{Display, Formatter, Result};

#[derive(Debug, Default)]
pub struct Tree {
    pub root: Vec<Node>,
    pub defined: BTreeMap<String, Vec<Node>>,
}

#[derive(Debug)]
pub enum Node {
    Text(String),
    Action(Pipeline),
    Block { kind: Block, pipeline: Pipeline, body: Vec<Node>, otherwise: Vec<Node> },
    Call { at: usize, name: String, pipeline: Option<Pipeline> },
    Break,
    Continue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Block {
    If,
    With,
    Range,
}

#[derive(Debug, Default)]
pub struct Pipeline {
    pub variables: Vec<String>,
    pub is_assignment: bool,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub struct Command {
    pub at: usize,
    /// Never empty.
    pub operands: Vec<Operand>,
}

#[derive(Debug)]
pub struct Operand {
    /// An offset in the text.
    pub at: usize,
    pub term: Term,
    pub fields: Vec<String>,
}

#[derive(Debug)]
pub enum Term {
    Dot,
    Variable(String),
    Function(String),
    Brackets(Pipeline),
    /// With its spelling.
    Literal(Literal, String),
}

#[derive(Debug)]
pub enum Literal {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

impl Display for Operand {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match &self.term {
            Term::Dot if self.fields.is_empty() => out.write_str(".")?,
            Term::Dot => {}
            Term::Variable(text) | Term::Function(text) | Term::Literal(_, text) => out.write_str(text)?,
            Term::Brackets(pipeline) => write!(out, "({pipeline})")?,
        }
        self.fields.iter().try_for_each(|field| write!(out, ".{field}"))
    }
}

impl Display for Command {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        out.write_str(&self.operands.iter().map(Operand::to_string).collect::<Vec<_>>().join(" "))
    }
}

impl Display for Pipeline {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        if !self.variables.is_empty() {
            write!(out, "{} {} ", self.variables.join(", "), if self.is_assignment { "=" } else { ":=" })?;
        }
        out.write_str(&self.commands.iter().map(Command::to_string).collect::<Vec<_>>().join(" | "))
    }
}

/// The line, from 1, and the byte in that line, from 0.
pub fn locate(text: &str, at: usize) -> (usize, usize) {
    let before = &text[..at];
    (before.matches('\n').count() + 1, at - before.rfind('\n').map_or(0, |newline| newline + 1))
}
