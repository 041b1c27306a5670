//! Expressions to values, by Nomad's rules.

use std::collections::BTreeMap;

use super::ast::{For, Kind, Loop, Operator, Part, Reference, Step, StepKind};
use super::budget::Budget;
use super::{Entries, Expr, Fault, Files, Mapping, Number, Sequence, Type, Value};
use crate::{Diagnostic, Source, Span, did_you_mean, limits};

/// What an expression may use besides the names that are defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowed {
    Nothing,
    Functions,
    /// Functions, and any other name, which becomes the text `${name}` for Nomad to resolve later.
    RunTimeNames,
}

/// Evaluates the expressions of one file, within one set of limits.
pub struct Evaluator<'a> {
    source: &'a Source,
    pub allowed: Allowed,
    /// Without these, `file()` and its family are refused.
    pub files: Option<&'a dyn Files>,
    /// The innermost is last.
    names: Vec<(String, Value)>,
    depth: usize,
    pub(super) budget: Budget,
    /// Calls of functions whose real result is random.
    pub(super) random_calls: Vec<Span>,
}

pub(super) type Outcome = Result<Value, Fault>;

impl<'a> Evaluator<'a> {
    pub fn new(source: &'a Source, allowed: Allowed) -> Evaluator<'a> {
        let (names, random_calls) = (Vec::new(), Vec::new());
        Evaluator { source, allowed, files: None, names, depth: 0, budget: Budget::default(), random_calls }
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Result<Value, Diagnostic> {
        let value = self.eval(expr).and_then(|value| self.budget.read(&value, expr.span).map(|()| value));
        value.map_err(|fault| fault.in_source(self.source))
    }

    /// Defines `name` until the matching `unbind`.
    pub fn bind(&mut self, name: &str, value: Value) {
        self.names.push((name.to_owned(), value));
    }

    pub fn unbind(&mut self) {
        self.names.pop();
    }

    /// Adds to an object that is bound, such as `local`.
    pub fn define(&mut self, object: &str, member: &str, value: Value) {
        if let Some((_, object)) = self.names.iter_mut().rfind(|(name, _)| name == object) {
            object.insert(member, value);
        }
    }

    /// Counts things that the caller makes from the file, such as generated blocks, against its limits.
    pub fn produce(&mut self, elements: u64, span: Span) -> Result<(), Diagnostic> {
        self.budget.elements(elements, span).map_err(|fault| fault.in_source(self.source))
    }

    /// Whether a limit has been passed, after which nothing more can be evaluated.
    pub fn is_exhausted(&self) -> bool {
        self.budget.passed.is_some()
    }

    /// What the reader of the result should know.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let message = "Random function; Nomad gives this a new value each time it reads the job, so every `job run` \
                       makes a new version. Here it has one fixed stand-in.";
        self.random_calls.first().map(|span| self.source.warning(*span, message)).into_iter().collect()
    }

    /// Runs `inner` one level deeper. Operators and templates nest inside brackets, so the parser's limits multiply.
    fn descend<T>(&mut self, span: Span, inner: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        self.budget.work(1, span)?;
        if self.depth > limits::NESTING + limits::CHAIN {
            self.budget.passed = Some(Fault::new(span, limits::TOO_DEEP));
            return Err(Fault::new(span, limits::TOO_DEEP));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    pub(super) fn eval(&mut self, expr: &Expr) -> Outcome {
        let span = expr.span;
        self.descend(span, |this| match &expr.kind {
            Kind::Literal(value) => Ok(value.clone()),
            Kind::Wrapped(inner) => this.eval(inner),
            Kind::Template(parts) => {
                let mut text = String::new();
                this.render(parts, span, &mut text).map(|()| text.into())
            }
            Kind::Tuple(items) => this.tuple(items, span),
            Kind::Object(entries) => this.object(entries, span),
            Kind::Reference(reference) => this.reference(reference, span),
            Kind::Traversal(subject, steps) => this.eval(subject).and_then(|value| this.traverse(value, steps)),
            Kind::Call(call) => this.call(call, span),
            Kind::Not(operand) => this.truth(operand, "Invalid operand").map(|truth| Value::Bool(!truth)),
            Kind::Negate(operand) => this.number(operand).map(|number| number.negated().into()),
            Kind::Binary(operator, operands) => this.binary(*operator, operands, span),
            Kind::Conditional(operands) => this.conditional(operands),
            Kind::For(each) => this.comprehension(each, span),
        })
    }

    /// Evaluates `expr`, which must not be null, and converts it.
    fn typed(&mut self, expr: &Expr, wanted: &Type, summary: &str) -> Outcome {
        let value = self.eval(expr)?;
        let converted = if value.is_null() { Err("it must not be null".to_owned()) } else { wanted.convert(&value) };
        let converted =
            converted.map_err(|reason| Fault::new(expr.span, format!("{summary}; Unsuitable value: {reason}.")))?;
        if converted != value || *wanted == Type::Number {
            self.budget.read(&value, expr.span)?;
        }
        Ok(converted)
    }

    fn truth(&mut self, expr: &Expr, summary: &str) -> Result<bool, Fault> {
        Ok(self.typed(expr, &Type::Bool, summary)? == Value::Bool(true))
    }

    fn number(&mut self, expr: &Expr) -> Result<Number, Fault> {
        Ok(self.typed(expr, &Type::Number, "Invalid operand")?.to_number().unwrap_or_else(|| 0.into()))
    }

    fn text(&mut self, expr: &Expr, summary: &str) -> Result<String, Fault> {
        let text = self.typed(expr, &Type::String, summary)?.to_text().unwrap_or_default();
        self.budget.bytes(text.len() as u64, expr.span).map(|()| text)
    }

    fn tuple(&mut self, items: &[Expr], span: Span) -> Outcome {
        self.budget.elements(items.len() as u64, span)?;
        let items = items.iter().map(|item| self.eval(item)).collect::<Result<_, _>>()?;
        self.budget.admit(Value::sequence(Sequence::Tuple, items), span)
    }

    fn object(&mut self, written: &[(Expr, Expr)], span: Span) -> Outcome {
        self.budget.elements(written.len() as u64, span)?;
        let mut entries = Entries::new();
        for (key, value) in written {
            if matches!(&key.kind, Kind::Reference(reference) if !reference.steps.is_empty()) {
                let message = "Ambiguous attribute key; If this expression is intended to be a reference, wrap it in \
                               parentheses. If it's instead intended as a literal name containing periods, wrap it in \
                               quotes to create a string literal.";
                return Err(Fault::new(key.span, message));
            }
            entries.insert(self.text(key, "Incorrect key type")?, self.eval(value)?);
        }
        self.budget.admit(Value::mapping(Mapping::Object, entries), span)
    }

    fn reference(&mut self, reference: &Reference, span: Span) -> Outcome {
        match self.names.iter().rfind(|(name, _)| *name == reference.root) {
            Some((_, value)) => self.traverse(value.clone(), &reference.steps),
            None if self.allowed == Allowed::RunTimeNames => {
                self.budget.bytes(reference.deferred.len() as u64, span)?;
                Ok(reference.deferred.as_str().into())
            }
            None => Err(Fault::new(span, "Variables not allowed; Variables may not be used here.")
                .with_help("text needs quotes, and inside them a literal ${ is written $${")),
        }
    }

    fn traverse(&mut self, mut value: Value, mut steps: &[Step]) -> Outcome {
        while let Some((step, later)) = steps.split_first() {
            steps = later;
            self.budget.work(1, step.span)?;
            value = match &step.kind {
                StepKind::Attribute(name) => self.member(&value, name, step.span, "Unsupported attribute")?,
                StepKind::Index(key) => self.eval(key).and_then(|key| self.index(&value, &key, step.span))?,
                StepKind::Splat(count) => {
                    let (each, after) = later.split_at(later.len().min(*count));
                    steps = after;
                    self.descend(step.span, |this| this.splat(&value, each, step.span))?
                }
            };
        }
        Ok(value)
    }

    fn splat(&mut self, value: &Value, each: &[Step], span: Span) -> Outcome {
        let (kind, items) = match value {
            Value::Null => (Sequence::Tuple, &[][..]),
            Value::Sequence(Sequence::List | Sequence::Set, _) => (Sequence::List, value.as_list().unwrap_or_default()),
            _ => (Sequence::Tuple, value.as_list().unwrap_or(std::slice::from_ref(value))),
        };
        self.budget.elements(items.len() as u64, span)?;
        let items = items.iter().map(|item| self.traverse(item.clone(), each)).collect::<Result<_, _>>()?;
        self.budget.admit(Value::sequence(kind, items), span)
    }

    fn member(&mut self, value: &Value, name: &str, span: Span, summary: &str) -> Outcome {
        let Some(entries) = value.as_map() else {
            return Err(Fault::new(
                span,
                format!("{summary}; This {} value does not have any attributes.", value.type_name()),
            ));
        };
        if let Some(member) = entries.get(name) {
            return Ok(member.clone());
        }
        self.budget.work(10 * entries.len().min(100) as u64, span)?;
        let fault = Fault::new(span, format!("{summary}; This object does not have an attribute named \"{name}\"."));
        Err(match did_you_mean(name, entries.keys().take(100).map(String::as_str)) {
            Some(near) => fault.with_help(format!("did you mean \"{near}\"?")),
            None => fault,
        })
    }

    fn index(&mut self, value: &Value, key: &Value, span: Span) -> Outcome {
        self.budget.read(key, span)?;
        let invalid = |detail: &str| Fault::new(span, format!("Invalid index; {detail}"));
        let missing = || invalid("The given key does not identify an element in this collection value.");
        match value {
            Value::Mapping(..) => self.member(value, &key.to_text().ok_or_else(missing)?, span, "Invalid index"),
            Value::Sequence(Sequence::Set, _) => Err(invalid("Elements of a set are identified only by their value.")),
            Value::Sequence(..) => {
                let position = key.to_number().and_then(|number| usize::try_from(number.as_i64()?).ok());
                position.and_then(|position| value.as_list()?.get(position).cloned()).ok_or_else(missing)
            }
            _ => Err(invalid("This value does not have any indices.")),
        }
    }

    fn binary(&mut self, operator: Operator, [left, right]: &[Expr; 2], span: Span) -> Outcome {
        match operator {
            Operator::Eq | Operator::NotEq => {
                let (left, right) = (self.eval(left)?, self.eval(right)?);
                self.budget.read(&left, span)?;
                Ok(Value::Bool((left == right) == (operator == Operator::Eq)))
            }
            Operator::And | Operator::Or => {
                let (left, right) = (self.truth(left, "Invalid operand")?, self.truth(right, "Invalid operand")?);
                Ok(Value::Bool(if operator == Operator::And { left && right } else { left || right }))
            }
            _ => arithmetic(operator, &self.number(left)?, &self.number(right)?).ok_or_else(|| {
                Fault::new(span, "Operation failed; Error during operation: the result is not a number.")
            }),
        }
    }

    fn conditional(&mut self, [condition, then, otherwise]: &[Expr; 3]) -> Outcome {
        let (taken, other) =
            if self.truth(condition, "Incorrect condition type")? { (then, otherwise) } else { (otherwise, then) };
        let value = self.eval(taken)?;
        let Ok(other) = self.eval(other) else { return Ok(value) };
        let span = then.span.to(otherwise.span);
        self.budget.read(&value, span).and_then(|()| self.budget.read(&other, span))?;
        let common = Type::unify(&[Type::of(&value), Type::of(&other)]);
        common.and_then(|common| common.convert(&value).ok()).ok_or_else(|| {
            let types = format!("The given expressions are {} and {}.", value.type_name(), other.type_name());
            let detail = "The true and false result expressions must have consistent types.";
            Fault::new(span, format!("Inconsistent conditional result types; {detail} {types}"))
        })
    }

    fn repeat(&mut self, over: &Loop, body: &mut dyn FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        let (collection, span) = (self.eval(&over.collection)?, over.collection.span);
        let pairs = collection.pairs().ok_or_else(|| {
            let detail = format!(
                "A value of type {} cannot be used as the collection in a 'for' expression.",
                collection.type_name()
            );
            Fault::new(span, format!("Iteration over non-iterable value; {detail}"))
        })?;
        self.budget.elements(pairs.len() as u64, span)?;
        self.budget.work(pairs.iter().map(|(key, _)| key.weight().bytes / 16).sum(), span)?;
        let outer = self.names.len();
        self.bind(over.key_name.as_deref().unwrap_or_default(), Value::Null);
        self.bind(&over.value_name, Value::Null);
        let result = pairs.into_iter().try_for_each(|(key, value)| {
            (self.names[outer].1, self.names[outer + 1].1) = (key, value);
            body(self)
        });
        self.names.truncate(outer);
        result
    }

    fn comprehension(&mut self, each: &For, span: Span) -> Outcome {
        let mut items = Vec::new();
        let mut groups: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        self.repeat(&each.over, &mut |this| {
            if let Some(filter) = &each.filter
                && !this.truth(filter, "Invalid 'for' condition")?
            {
                return Ok(());
            }
            let Some(key_expr) = &each.key else { return this.eval(&each.value).map(|item| items.push(item)) };
            let key = this.text(key_expr, "Invalid object key")?;
            if !each.groups && groups.contains_key(&key) {
                let detail = format!("Two different items produced the key \"{key}\" in this 'for' expression.");
                let fault = Fault::new(key_expr.span, format!("Duplicate object key; {detail}"));
                return Err(fault.with_help("to group items by key, put ... after the value"));
            }
            this.eval(&each.value).map(|item| groups.entry(key).or_default().push(item))
        })?;
        let entry = |(key, mut group): (String, Vec<Value>)| {
            (key, if each.groups { Value::sequence(Sequence::Tuple, group) } else { group.remove(0) })
        };
        let value = match each.key {
            None => Value::sequence(Sequence::Tuple, items),
            Some(_) => Value::mapping(Mapping::Object, groups.into_iter().map(entry).collect()),
        };
        self.budget.admit(value, span)
    }

    fn render(&mut self, parts: &[Part], span: Span, text: &mut String) -> Result<(), Fault> {
        self.descend(span, |this| {
            for part in parts {
                match part {
                    Part::Text(literal) => {
                        this.budget.bytes(literal.len() as u64, span).map(|()| text.push_str(literal))?
                    }
                    Part::Value(expr) => text.push_str(&this.text(expr, "Invalid template interpolation value")?),
                    Part::If(condition, then, otherwise) => {
                        let taken = if this.truth(condition, "Incorrect condition type")? { then } else { otherwise };
                        this.render(taken, span, text)?;
                    }
                    Part::For(over, body) => this.repeat(over, &mut |this| this.render(body, span, text))?,
                }
            }
            Ok(())
        })
    }
}

fn arithmetic(operator: Operator, left: &Number, right: &Number) -> Option<Value> {
    Some(match operator {
        Operator::Plus => left.plus(right)?.into(),
        Operator::Minus => left.plus(&right.negated())?.into(),
        Operator::Mul => left.times(right)?.into(),
        Operator::Div => left.over(right)?.into(),
        Operator::Mod => left.modulo(right)?.into(),
        Operator::Less => (left < right).into(),
        Operator::LessEq => (left <= right).into(),
        Operator::Greater => (left > right).into(),
        Operator::GreaterEq => (left >= right).into(),
        Operator::Eq | Operator::NotEq | Operator::And | Operator::Or => return None,
    })
}
