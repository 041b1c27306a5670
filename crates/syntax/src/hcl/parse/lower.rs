//! The tree that hcl-rs made of a skeleton, to ours.

use hcl::edit::expr::{self, Expression, ObjectKey, TraversalOperator, UnaryOperator};
use hcl::edit::structure::{self, Structure};

use super::skeleton::{PART_MARK, Skeleton};
use super::template::unescape;
use crate::hcl::ast::{Call, For, Kind, Loop, Reference, Step, StepKind};
use crate::hcl::scan::{Tok, Tokens};
use crate::hcl::{Attribute, Block, Body, Expr, Fault, Label, Number, Value};
use crate::{Span, limits};

pub(super) struct Lowering<'a> {
    pub tokens: &'a Tokens<'a>,
    pub skeleton: &'a Skeleton,
    pub pinned: Option<Span>,
}

impl Lowering<'_> {
    fn first_token(&self, node: &dyn hcl::edit::Span) -> usize {
        self.skeleton.token_at(node.span().unwrap_or_default().start)
    }

    fn last_token(&self, node: &dyn hcl::edit::Span) -> usize {
        let range = node.span().unwrap_or_default();
        let written = self.skeleton.text[..range.end].trim_end().len();
        self.tokens.last_of(self.skeleton.token_at(written.saturating_sub(1)))
    }

    fn between(&self, first: usize, last: usize) -> Span {
        self.tokens.at(first).span.to(self.tokens.at(last).span)
    }

    fn span(&self, node: &dyn hcl::edit::Span) -> Span {
        self.pinned.unwrap_or_else(|| self.between(self.first_token(node), self.last_token(node)))
    }

    pub fn body(&self, parsed: &structure::Body, span: Span) -> Result<Body, Fault> {
        let mut body = Body { span, ..Body::default() };
        for item in parsed {
            match item {
                Structure::Attribute(attribute) => {
                    let (name_span, expr) = (self.span(&attribute.key), self.expr(&attribute.value)?);
                    let (name, span) = (attribute.key.as_str().to_owned(), name_span.to(expr.span));
                    body.attributes.push(Attribute { name, name_span, expr, span });
                }
                Structure::Block(block) => body.blocks.push(self.block(block)?),
            }
        }
        Ok(body)
    }

    fn block(&self, block: &structure::Block) -> Result<Block, Fault> {
        let first = self.first_token(&block.ident);
        let mut labels = Vec::new();
        let mut index = first + 1;
        for _ in &block.labels {
            let last = self.tokens.last_of(index);
            labels.push(Label { text: self.word(index)?, span: self.between(index, last) });
            index = last + 1;
        }
        let close = self.tokens.last_of(index);
        let inside = Span { start: self.tokens.at(index).span.end, end: self.tokens.at(close).span.start };
        Ok(Block {
            kind: block.ident.as_str().to_owned(),
            kind_span: self.tokens.at(first).span,
            labels,
            body: self.body(&block.body, inside)?,
            span: self.between(first, close),
        })
    }

    /// The text of a name, or of the plain string that opens at `index`.
    fn word(&self, index: usize) -> Result<String, Fault> {
        match (self.tokens.at(index).kind, self.tokens.at(index + 1).kind) {
            (Tok::OpenQuote, Tok::Text) => unescape(self.tokens, index + 1, true),
            (Tok::OpenQuote, _) => Ok(String::new()),
            _ => Ok(self.tokens.text_of(index).to_owned()),
        }
    }

    fn number(&self, index: usize) -> Result<Number, Fault> {
        Number::parse(self.tokens.text_of(index)).ok_or_else(|| {
            let message = "Invalid number literal; Failed to recognize the value of this number literal.";
            Fault::new(self.tokens.at(index).span, message).with_help("a version or an address needs quotes")
        })
    }

    fn all(&self, parsed: &mut dyn Iterator<Item = &Expression>) -> Result<Vec<Expr>, Fault> {
        parsed.map(|item| self.expr(item)).collect()
    }

    fn optional(&self, parsed: Option<&Expression>) -> Result<Option<Expr>, Fault> {
        parsed.map(|item| self.expr(item)).transpose()
    }

    pub fn expr(&self, parsed: &Expression) -> Result<Expr, Fault> {
        let kind = match parsed {
            Expression::Parenthesis(inner) => Kind::Wrapped(Box::new(self.expr(inner.inner())?)),
            Expression::UnaryOp(unary) => {
                let operand = Box::new(self.expr(&unary.expr)?);
                if *unary.operator == UnaryOperator::Not { Kind::Not(operand) } else { Kind::Negate(operand) }
            }
            Expression::BinaryOp(binary) => {
                let operands = [self.expr(&binary.lhs_expr)?, self.expr(&binary.rhs_expr)?];
                let span = operands[0].span.to(operands[1].span);
                return Ok(Expr { kind: Kind::Binary(*binary.operator, Box::new(operands)), span });
            }
            Expression::Conditional(choice) => {
                let (condition, then) = (self.expr(&choice.cond_expr)?, self.expr(&choice.true_expr)?);
                Kind::Conditional(Box::new([condition, then, self.expr(&choice.false_expr)?]))
            }
            _ => self.term(parsed)?,
        };
        Ok(Expr { kind, span: self.span(parsed) })
    }

    /// Apart from `expr` so that a long chain of operators recurses through small stack frames.
    #[inline(never)]
    fn term(&self, parsed: &Expression) -> Result<Kind, Fault> {
        let first = self.first_token(parsed);
        Ok(match parsed {
            Expression::Null(_) => Kind::Literal(Value::Null),
            Expression::Bool(value) => Kind::Literal(Value::Bool(**value)),
            Expression::Number(_) => {
                let number = self.number(self.last_token(parsed))?;
                Kind::Literal(Value::Number(if self.tokens.is(first, "-") { number.negated() } else { number }))
            }
            Expression::String(_) => Kind::Literal(self.word(first)?.into()),
            Expression::Array(items) if self.tokens.at(first).kind == Tok::OpenBracket => {
                Kind::Tuple(self.all(&mut items.iter())?)
            }
            Expression::Array(items) => {
                let mut inner = items.iter().filter_map(|item| Some(item.as_parenthesis()?.inner()));
                super::template::read(self.tokens, first, self.all(&mut inner)?)?
            }
            Expression::Object(object) => Kind::Object(self.entries(object)?),
            Expression::Variable(_) => self.reference(first, first, Vec::new()),
            Expression::Traversal(traversal) => self.traversal(traversal)?,
            Expression::FuncCall(call) => Kind::Call(Box::new(Call {
                name: call
                    .name
                    .namespace
                    .iter()
                    .chain([&call.name.name])
                    .map(|it| it.as_str())
                    .collect::<Vec<_>>()
                    .join("::"),
                name_span: self.pinned.unwrap_or(self.tokens.at(first).span),
                arguments: self.all(&mut call.args.iter())?,
                expands_last: call.args.expand_final(),
            })),
            Expression::ForExpr(each) => Kind::For(Box::new(For {
                over: Loop {
                    key_name: each.intro.key_var.as_ref().map(|name| name.as_str().to_owned()),
                    value_name: each.intro.value_var.as_str().to_owned(),
                    collection: self.expr(&each.intro.collection_expr)?,
                },
                key: self.optional(each.key_expr.as_ref())?,
                value: self.expr(&each.value_expr)?,
                groups: each.grouping,
                filter: self.optional(each.cond.as_ref().map(|filter| &filter.expr))?,
            })),
            _ => return Err(Fault::new(self.span(parsed), super::explain::INVALID_EXPRESSION)),
        })
    }

    fn entries(&self, object: &expr::Object) -> Result<Vec<(Expr, Expr)>, Fault> {
        let mut entries = Vec::new();
        for (key, value) in object.iter() {
            let key = match key {
                ObjectKey::Expression(Expression::String(key)) if key.starts_with(PART_MARK) => {
                    entries.extend(value.expr().as_object().map_or(Ok(Vec::new()), |part| self.entries(part))?);
                    continue;
                }
                ObjectKey::Ident(name) => Expr::literal(name.as_str().into(), self.span(name)),
                ObjectKey::Expression(key) => self.expr(key)?,
            };
            entries.push((key, self.expr(value.expr())?));
        }
        Ok(entries)
    }

    fn traversal(&self, traversal: &expr::Traversal) -> Result<Kind, Fault> {
        let (first, mut last) = (self.first_token(&traversal.expr), self.last_token(&traversal.expr));
        if traversal.operators.len() > limits::CHAIN {
            return Err(Fault::new(self.span(&traversal.expr), limits::TOO_LONG));
        }
        let (mut steps, mut ends) = (Vec::new(), vec![last]);
        for (position, operator) in traversal.operators.iter().enumerate() {
            let start = last + 1;
            last = if self.tokens.is(start, ".") { start + 1 } else { self.tokens.last_of(start) };
            let span = self.pinned.unwrap_or(self.between(start, last));
            let later = &traversal.operators[position + 1..];
            let kind = match operator.value() {
                TraversalOperator::GetAttr(name) => StepKind::Attribute(name.as_str().to_owned()),
                TraversalOperator::Index(key) => StepKind::Index(self.expr(key)?),
                TraversalOperator::LegacyIndex(_) if self.tokens.text_of(last).contains('.') => {
                    let message = "Invalid legacy index syntax; Two indexes cannot be chained with dots. Write [1][2].";
                    return Err(Fault::new(span, message));
                }
                TraversalOperator::LegacyIndex(_) => StepKind::Index(Expr::literal(self.number(last)?.into(), span)),
                TraversalOperator::FullSplat(_) => StepKind::Splat(later.len()),
                TraversalOperator::AttrSplat(_) => {
                    StepKind::Splat(later.iter().take_while(|step| is_dotted(step.value())).count())
                }
            };
            steps.push(Step { kind, span });
            ends.push(last);
        }
        if !traversal.expr.is_variable() {
            return Ok(Kind::Traversal(Box::new(self.expr(&traversal.expr)?), steps));
        }
        let computed = steps.split_off(steps.iter().take_while(|step| is_constant(step)).count());
        let last = ends[steps.len()];
        let kind = self.reference(first, last, steps);
        let span = self.pinned.unwrap_or(self.between(first, last));
        Ok(if computed.is_empty() { kind } else { Kind::Traversal(Box::new(Expr { kind, span }), computed) })
    }

    fn reference(&self, first: usize, last: usize, steps: Vec<Step>) -> Kind {
        let deferred = deferred_text(self.tokens.text, self.between(first, last));
        Kind::Reference(Box::new(Reference { root: self.tokens.text_of(first).to_owned(), steps, deferred }))
    }
}

fn is_dotted(operator: &TraversalOperator) -> bool {
    matches!(operator, TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_))
}

fn is_constant(step: &Step) -> bool {
    match &step.kind {
        StepKind::Attribute(_) => true,
        StepKind::Index(key) => key.as_literal().is_some(),
        StepKind::Splat(_) => false,
    }
}

/// A name that is left for run time keeps the spaces inside its braces. Nomad has a bug here, which this copies: where
/// more closing braces follow, it takes in the text up to each of them, so that text appears again.
fn deferred_text(text: &str, name: Span) -> String {
    let (start, end) = (name.start as usize, name.end as usize);
    let opening = text[..start].trim_end_matches(' ').strip_suffix("${").map(str::len);
    let tail = text[end..].bytes().take(limits::CHAIN).take_while(|byte| matches!(byte, b' ' | b'}'));
    let repeats: String =
        tail.enumerate().filter(|(_, byte)| *byte == b'}').map(|(at, _)| &text[end..end + at]).collect();
    match opening {
        Some(opening) if text[end..].trim_start_matches(' ').starts_with('}') => {
            format!("{}{repeats}}}", &text[opening..end])
        }
        _ => format!("${{{}}}", &text[start..end]),
    }
}
