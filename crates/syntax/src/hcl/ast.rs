//! The tree of a file, in which everything has a span.

use super::Value;
use crate::Span;

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    /// What lies between the braces, or the whole file.
    pub span: Span,
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    /// The innermost block, at any depth, that is or holds `span`.
    pub fn block_around(&self, span: Span) -> Option<&Block> {
        let block = self.blocks.iter().find(|block| block.span.start <= span.start && span.end <= block.span.end)?;
        block.body.block_around(span).or(Some(block))
    }
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub name_span: Span,
    pub expr: Expr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: String,
    pub kind_span: Span,
    pub labels: Vec<Label>,
    pub body: Body,
    pub span: Span,
}

impl Block {
    /// The kind and the labels.
    pub fn header(&self) -> Span {
        self.labels.last().map_or(self.kind_span, |label| self.kind_span.to(label.span))
    }
}

#[derive(Clone, Debug)]
pub struct Label {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub(super) kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Literal(Value),
    Template(Vec<Part>),
    /// Parentheses, or a string that is one interpolation and nothing else.
    Wrapped(Box<Expr>),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Reference(Box<Reference>),
    Traversal(Box<Expr>, Vec<Step>),
    Call(Box<Call>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
}

pub(super) use hcl::edit::expr::BinaryOperator as Operator;

/// A name with the attribute steps and constant indexes that follow it.
#[derive(Clone, Debug)]
pub(super) struct Reference {
    pub root: String,
    pub steps: Vec<Step>,
    /// What it becomes if nothing defines the root.
    pub deferred: String,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub kind: StepKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(super) enum StepKind {
    Attribute(String),
    Index(Expr),
    /// `[*]` or `.*`, and how many of the following steps apply to each item.
    Splat(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    pub name: String,
    pub name_span: Span,
    pub arguments: Vec<Expr>,
    pub expands_last: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Loop {
    pub key_name: Option<String>,
    pub value_name: String,
    pub collection: Expr,
}

#[derive(Clone, Debug)]
pub(super) struct For {
    pub over: Loop,
    pub key: Option<Expr>,
    pub value: Expr,
    pub groups: bool,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    Text(String),
    Value(Expr),
    If(Expr, Vec<Part>, Vec<Part>),
    For(Loop, Vec<Part>),
}

/// A use of a name: `var.image` has the root `var` and the member `image`.
#[derive(Clone, Debug)]
pub struct Mention<'a> {
    pub root: &'a str,
    pub member: Option<&'a str>,
    /// The root, and each step after it for as long as they are written out as names.
    pub path: Vec<&'a str>,
    pub span: Span,
}

impl Expr {
    pub fn literal(value: Value, span: Span) -> Expr {
        Expr { kind: Kind::Literal(value), span }
    }

    /// The value, if it is written out as one string, number, bool or null.
    pub fn as_literal(&self) -> Option<&Value> {
        if let Kind::Literal(value) = &self.kind { Some(value) } else { None }
    }

    /// The items, if it is written as `[...]`.
    pub fn as_tuple(&self) -> Option<&[Expr]> {
        if let Kind::Tuple(items) = &self.kind { Some(items) } else { None }
    }

    /// The keys and values, if it is written as `{...}`.
    pub fn as_object(&self) -> Option<&[(Expr, Expr)]> {
        if let Kind::Object(entries) = &self.kind { Some(entries) } else { None }
    }

    /// The word, if it is one bare name.
    pub fn as_keyword(&self) -> Option<&str> {
        match &self.kind {
            Kind::Reference(reference) if reference.steps.is_empty() => Some(&reference.root),
            _ => None,
        }
    }

    /// The names that it uses and does not itself bind, in written order.
    pub fn mentions(&self) -> Vec<Mention<'_>> {
        let mut finder = Finder::default();
        finder.expr(self);
        finder.found
    }

    /// The functions that it calls.
    pub fn calls(&self) -> Vec<&str> {
        let mut finder = Finder::default();
        finder.expr(self);
        finder.calls
    }
}

#[derive(Default)]
struct Finder<'a> {
    bound: Vec<&'a str>,
    found: Vec<Mention<'a>>,
    calls: Vec<&'a str>,
}

impl<'a> Finder<'a> {
    fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            Kind::Literal(_) => {}
            Kind::Template(parts) => self.parts(parts),
            Kind::Wrapped(inner) | Kind::Not(inner) | Kind::Negate(inner) => self.expr(inner),
            Kind::Tuple(items) => self.all(items),
            Kind::Object(entries) => entries.iter().flat_map(|(key, value)| [key, value]).for_each(|it| self.expr(it)),
            Kind::Reference(reference) if self.bound.contains(&reference.root.as_str()) => {}
            Kind::Reference(reference) => {
                let members = reference.steps.iter().map_while(|step| match &step.kind {
                    StepKind::Attribute(name) => Some(name.as_str()),
                    StepKind::Index(key) => key.as_literal()?.as_str(),
                    StepKind::Splat(_) => None,
                });
                let path: Vec<&str> = [reference.root.as_str()].into_iter().chain(members).collect();
                self.found.push(Mention { root: &reference.root, member: path.get(1).copied(), path, span: expr.span });
            }
            Kind::Traversal(subject, steps) => {
                self.expr(subject);
                for step in steps {
                    if let StepKind::Index(key) = &step.kind {
                        self.expr(key);
                    }
                }
            }
            Kind::Call(call) => {
                self.calls.push(&call.name);
                self.all(&call.arguments);
            }
            Kind::Binary(_, operands) => self.all(&operands[..]),
            Kind::Conditional(operands) => self.all(&operands[..]),
            Kind::For(each) => {
                let outer = self.enter(&each.over);
                for inner in each.key.iter().chain([&each.value]).chain(&each.filter) {
                    self.expr(inner);
                }
                self.bound.truncate(outer);
            }
        }
    }

    fn all(&mut self, exprs: &'a [Expr]) {
        for expr in exprs.iter() {
            self.expr(expr);
        }
    }

    fn enter(&mut self, over: &'a Loop) -> usize {
        self.expr(&over.collection);
        let outer = self.bound.len();
        self.bound.extend(over.key_name.as_deref().into_iter().chain([over.value_name.as_str()]));
        outer
    }

    fn parts(&mut self, parts: &'a [Part]) {
        for part in parts {
            match part {
                Part::Text(_) => {}
                Part::Value(expr) => self.expr(expr),
                Part::If(condition, then, otherwise) => {
                    self.expr(condition);
                    self.parts(then);
                    self.parts(otherwise);
                }
                Part::For(over, body) => {
                    let outer = self.enter(over);
                    self.parts(body);
                    self.bound.truncate(outer);
                }
            }
        }
    }
}
