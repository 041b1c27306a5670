//! One pass over a template.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::functions::{self, Fault, Signature};
use crate::tree::{Block, Command, Literal, Node, Operand, Pipeline, Term, Tree, locate};
use crate::value::{Value, quoted};
use crate::{Answer, Error, ErrorKind, MOST_BYTES, MOST_DEPTH, MOST_STEPS, Query, Unchecked, World};

#[derive(Clone, Debug)]
pub enum Stop {
    Error(Error),
    Unchecked(Unchecked),
}

type Ran<T> = Result<T, Stop>;

/// A step is counted for each so many bytes or parts that a function is given or gives.
const SIZE_OF_A_STEP: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

pub struct Pass<'a> {
    text: &'a str,
    tree: &'a Tree,
    pub world: &'a dyn World,
    pub answers: &'a BTreeMap<Query, (usize, Answer)>,
    pub is_strict: bool,
    pub output: String,
    /// The queries that have no answer yet, each with its line.
    pub noted: BTreeMap<Query, usize>,
    pub unchecked: Option<Unchecked>,
    pub has_guessed: bool,
    pub scratch: BTreeMap<String, Value>,
    /// How many of the blocks around here were entered on a value that is not known.
    guesses: usize,
    variables: Vec<(&'a str, Value)>,
    /// What an error would be reported at.
    place: (usize, &'a dyn Display),
    name: &'a str,
    steps: u64,
    depth: usize,
}

fn limit<T>(what: &'static str) -> Ran<T> {
    Err(Stop::Unchecked(Unchecked::Limit(what)))
}

impl<'a> Pass<'a> {
    pub fn new(
        text: &'a str,
        tree: &'a Tree,
        world: &'a dyn World,
        answers: &'a BTreeMap<Query, (usize, Answer)>,
        is_strict: bool,
    ) -> Self {
        Pass {
            text,
            tree,
            world,
            answers,
            is_strict,
            output: String::new(),
            noted: BTreeMap::new(),
            unchecked: None,
            has_guessed: false,
            scratch: BTreeMap::new(),
            guesses: 0,
            variables: vec![("$", Value::Absent)],
            place: (0, &""),
            name: "",
            steps: 0,
            depth: 0,
        }
    }

    pub fn run(&mut self) -> Ran<()> {
        self.list(&self.tree.root, &Value::Absent).map(drop)
    }

    pub fn line(&self) -> usize {
        locate(self.text, self.place.0).0
    }

    pub fn is_guessing(&self) -> bool {
        self.guesses > 0
    }

    pub fn show(&self, value: &Value) -> String {
        value.show(self.world.stand_in())
    }

    /// Whether its truth, its length or its text is not known.
    pub fn is_unsure(&self, value: &Value) -> bool {
        match value {
            Value::Unknown => true,
            Value::Text(text) | Value::Item { text, .. } => self.world.is_unsure(text),
            _ => false,
        }
    }

    pub fn fail<T>(&self, kind: ErrorKind, cause: impl Display) -> Ran<T> {
        let ((line, column), node) = (locate(self.text, self.place.0), self.place.1);
        let message = format!("template: :{line}:{column}: executing {} at <{node}>: {cause}", quoted(self.name));
        // A function that was not evaluated may have changed a map that the failing action reads.
        if let Some(why) = &self.unchecked {
            return Err(Stop::Unchecked(why.clone()));
        }
        if self.is_guessing() {
            return Err(Stop::Unchecked(Unchecked::Guess(line)));
        }
        Err(Stop::Error(Error { message, cause: cause.to_string(), line, kind }))
    }

    fn spend(&mut self, steps: usize) -> Ran<()> {
        self.steps += steps as u64;
        if self.steps > MOST_STEPS { limit("steps") } else { Ok(()) }
    }

    fn weigh(&mut self, value: &Value) -> Ran<()> {
        let mut room = MOST_BYTES;
        if !value.fits(&mut room, MOST_DEPTH) {
            return limit("output");
        }
        self.spend((MOST_BYTES - room) / SIZE_OF_A_STEP)
    }

    fn write(&mut self, text: &str) -> Ran<()> {
        self.output.push_str(text);
        if self.output.len() > MOST_BYTES { limit("output") } else { Ok(()) }
    }

    fn list(&mut self, nodes: &'a [Node], dot: &Value) -> Ran<Flow> {
        if self.depth > MOST_DEPTH {
            return limit("nesting");
        }
        self.spend(1 + nodes.len())?;
        self.depth += 1;
        let mut flow = Flow::Next;
        for node in nodes {
            flow = self.node(node, dot)?;
            if flow != Flow::Next {
                break;
            }
        }
        self.depth -= 1;
        Ok(flow)
    }

    fn node(&mut self, node: &'a Node, dot: &Value) -> Ran<Flow> {
        match node {
            Node::Text(text) => self.write(text)?,
            Node::Break => return Ok(Flow::Break),
            Node::Continue => return Ok(Flow::Continue),
            Node::Action(pipeline) => match self.pipeline(pipeline, dot)? {
                _ if !pipeline.variables.is_empty() => {}
                Value::Absent => self.write("<no value>")?,
                value => self.write(&self.show(&value))?,
            },
            Node::Block { kind, pipeline, body, otherwise } => {
                let variables = self.variables.len();
                let value = self.pipeline(pipeline, dot)?;
                let is_guess = self.is_unsure(&value) || *kind == Block::Range && value == Value::Items(None);
                self.has_guessed |= is_guess;
                self.guesses += usize::from(is_guess);
                let flow = match kind {
                    Block::Range => match self.range(pipeline, body, &value)? {
                        0 => self.list(otherwise, dot)?,
                        _ => Flow::Next,
                    },
                    _ if !value.is_true() => self.list(otherwise, dot)?,
                    Block::If => self.list(body, dot)?,
                    Block::With => self.list(body, &value)?,
                };
                self.guesses -= usize::from(is_guess);
                self.variables.truncate(variables);
                return Ok(flow);
            }
            Node::Call { at, name, pipeline } => {
                let Some(body) = self.tree.defined.get(name) else {
                    self.place = (*at, name);
                    return self.fail(ErrorKind::Execution, format_args!("template {} not defined", quoted(name)));
                };
                let dot = pipeline.as_ref().map_or(Ok(Value::Absent), |pipeline| self.pipeline(pipeline, dot))?;
                let outer = (std::mem::replace(&mut self.variables, vec![("$", dot.clone())]), self.name);
                self.name = name;
                self.list(body, &dot)?;
                (self.variables, self.name) = outer;
            }
        }
        Ok(Flow::Next)
    }

    /// Returns how many items there were.
    fn range(&mut self, pipeline: &'a Pipeline, body: &'a [Node], value: &Value) -> Ran<usize> {
        let stand_in = self.world.stand_in();
        let turns: Vec<(Value, Value)> = match value {
            Value::Absent | Value::Pending => Vec::new(),
            Value::List(items) => (0..).map(Value::Int).zip(items.iter().cloned()).collect(),
            Value::Map(entries) => entries.iter().map(|(key, value)| (key.as_str().into(), value.clone())).collect(),
            Value::Items(Some(items)) => {
                items.iter().map(|(key, text)| (key.as_str().into(), Value::item(key, text))).collect()
            }
            Value::Items(None) => vec![(stand_in.into(), Value::item(stand_in, stand_in))],
            Value::Unknown | Value::Record(..) => vec![(Value::Unknown, Value::Unknown)],
            Value::Int(count) if *count > MOST_STEPS.cast_signed() => return limit("steps"),
            Value::Int(count) => (0..*count).map(|turn| (Value::Int(turn), Value::Int(turn))).collect(),
            _ => return self.fail(ErrorKind::Execution, format_args!("range can't iterate over {}", self.show(value))),
        };
        self.spend(turns.len())?;
        let variables = self.variables.len();
        for (key, item) in &turns {
            for (name, value) in pipeline.variables.iter().rev().zip([item, key]) {
                self.assign(name, value.clone());
            }
            let flow = self.list(body, item)?;
            self.variables.truncate(variables);
            if flow == Flow::Break {
                break;
            }
        }
        Ok(turns.len())
    }

    fn assign(&mut self, name: &str, value: Value) {
        if let Some((_, held)) = self.variables.iter_mut().rfind(|(known, _)| *known == name) {
            *held = value;
        }
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline, dot: &Value) -> Ran<Value> {
        let mut piped = None;
        for command in &pipeline.commands {
            let value = self.operand(&command.operands[0], Some(command), piped, dot)?;
            piped = Some(if value == Value::Nil { Value::Absent } else { value });
        }
        let value = piped.unwrap_or(Value::Absent);
        for name in &pipeline.variables {
            if !pipeline.is_assignment {
                self.variables.push((name, value.clone()));
            } else if self.variables.iter().all(|(known, _)| known != name) {
                return self.fail(ErrorKind::Execution, format_args!("undefined variable: {name}"));
            } else {
                // What is set on a guess is not known after the block.
                self.assign(name, if self.is_guessing() { Value::Unknown } else { value.clone() });
            }
        }
        Ok(value)
    }

    /// `command` is given for the operand that stands first in it.
    fn operand(
        &mut self,
        operand: &'a Operand,
        command: Option<&'a Command>,
        piped: Option<Value>,
        dot: &Value,
    ) -> Ran<Value> {
        self.spend(1)?;
        self.place = (operand.at, operand);
        let arguments = command.map_or(&[][..], |command| &command.operands[1..]);
        let is_given_more = !arguments.is_empty() || piped.is_some();
        let mut value = match &operand.term {
            Term::Function(name) if operand.fields.is_empty() => return self.call(name, command, piped, dot),
            _ if operand.fields.is_empty() && is_given_more => {
                return self.fail(ErrorKind::Execution, format_args!("can't give argument to non-function {operand}"));
            }
            Term::Function(name) => self.call(name, None, None, dot)?,
            Term::Dot => dot.clone(),
            Term::Variable(name) => match self.variables.iter().rfind(|(known, _)| known == name) {
                Some((_, value)) => value.clone(),
                None => return self.fail(ErrorKind::Execution, format_args!("undefined variable: {name}")),
            },
            Term::Brackets(pipeline) => self.pipeline(pipeline, dot)?,
            Term::Literal(Literal::Nil, _) if command.is_some() => {
                return self.fail(ErrorKind::Execution, "nil is not a command");
            }
            Term::Literal(Literal::Nil, _) => Value::Nil,
            Term::Literal(Literal::Bool(is_true), _) => Value::Bool(*is_true),
            Term::Literal(Literal::Int(number), _) => Value::Int(*number),
            Term::Literal(Literal::Float(number), _) => Value::Float(*number),
            Term::Literal(Literal::Text(text), _) => text.as_str().into(),
        };
        let Some((last, way)) = operand.fields.split_last() else { return Ok(value) };
        for name in way {
            value = self.field(&value, name, &[])?;
        }
        let mut given: Vec<Value> =
            arguments.iter().map(|argument| self.operand(argument, None, None, dot)).collect::<Ran<_>>()?;
        given.extend(piped);
        given.iter().try_for_each(|value| self.weigh(value))?;
        self.field(&value, last, &given)
    }

    fn call(&mut self, name: &'a str, command: Option<&'a Command>, piped: Option<Value>, dot: &Value) -> Ran<Value> {
        let operands = command.map_or(&[][..], |command| &command.operands[1..]);
        let is_denied = self.world.denies(name);
        let signature = if is_denied { Signature::ANY } else { functions::signature(name) };
        if let Some(wanted) = signature.refuses(operands.len() + usize::from(piped.is_some())) {
            return self.fail(ErrorKind::Execution, format_args!("wrong number of args for {name}: {wanted}"));
        }
        let (mut arguments, guesses) = (Vec::new(), self.guesses);
        for operand in operands {
            let value = self.operand(operand, None, None, dot)?;
            if matches!(name, "and" | "or") {
                if self.is_unsure(&value) {
                    self.guesses += 1;
                } else if value.is_true() == (name == "or") && self.guesses == guesses {
                    return Ok(value);
                }
            }
            self.check(signature, arguments.len(), &value, Some(operand))?;
            arguments.push(value);
        }
        self.guesses = guesses;
        if let Some(value) = piped {
            self.check(signature, arguments.len(), &value, None)?;
            arguments.push(value);
        }
        let last_place = self.place;
        if let Some(command) = command {
            self.place = (command.at, command);
        }
        if is_denied {
            return self
                .fail(ErrorKind::Denied(name.to_owned()), format_args!("error calling {name}: function is disabled"));
        }
        arguments.iter().try_for_each(|value| self.weigh(value))?;
        match functions::call(self, name, &arguments) {
            Ok(value) => {
                self.place = last_place;
                self.weigh(&value).map(|()| value)
            }
            Err(Fault::Error(kind, message)) => self.fail(kind, format_args!("error calling {name}: {message}")),
            Err(Fault::TooLarge) => limit("output"),
            Err(Fault::Unevaluated) => {
                self.unchecked.get_or_insert_with(|| Unchecked::Function(name.to_owned()));
                Ok(Value::Unknown)
            }
        }
    }

    fn check(&self, signature: Signature, position: usize, value: &Value, operand: Option<&Operand>) -> Ran<()> {
        let Some(wanted) = signature.mismatch(position, value) else { return Ok(()) };
        let message = match (operand, value) {
            (Some(literal @ Operand { term: Term::Literal(..), .. }), _) => {
                format!("expected {}; found {literal}", if wanted == "int" { "integer" } else { wanted })
            }
            (_, Value::Absent | Value::Nil) => format!("invalid value; expected {wanted}"),
            _ => format!("wrong type for value; expected {wanted}; got {}", value.type_name()),
        };
        match value {
            Value::Item { key, .. } if wanted == "string" => {
                self.fail(ErrorKind::ItemForText(key.to_string()), message)
            }
            _ => self.fail(ErrorKind::Execution, message),
        }
    }
}
