//! The parts of a `dynamic` block, which stands for one block for each item of a collection.

use sandtable_syntax::hcl::{Block, Expr};
use sandtable_syntax::{Diagnostic, Source, Span};

use crate::names::{check_labels, missing_argument, unsupported_argument, unsupported_block};

/// The type of the blocks that `block` stands for, and where that is written.
pub(crate) fn kind_of(block: &Block) -> (&str, Span) {
    match &block.labels[..] {
        [label] if block.kind == "dynamic" => (&label.text, label.span),
        _ => (&block.kind, block.kind_span),
    }
}

pub(crate) struct Dynamic<'a> {
    pub for_each: &'a Expr,
    pub iterator: &'a str,
    pub labels: &'a [Expr],
    pub content: &'a Block,
}

impl<'a> Dynamic<'a> {
    pub fn of(source: &Source, block: &'a Block, label_count: usize) -> Result<Dynamic<'a>, Diagnostic> {
        let known = &["for_each", "iterator", "labels"][..2 + label_count];
        let body = &block.body;
        let required = |name| {
            body.attribute(name).map(|it| &it.expr).ok_or_else(|| missing_argument(source, block.header(), name))
        };
        let for_each = required("for_each")?;
        let labels = match (label_count > 0).then(|| required("labels")).transpose()? {
            Some(expr) => expr
                .as_tuple()
                .ok_or_else(|| source.error(expr.span, "Invalid expression; A static list expression is required."))?,
            None => &[],
        };
        if let Some(unknown) = body.attributes.iter().find(|attribute| !known.contains(&attribute.name.as_str())) {
            return Err(unsupported_argument(source, unknown, known, &["content"]));
        }
        if let Some(unknown) = body.blocks.iter().find(|inner| inner.kind != "content") {
            return Err(unsupported_block(source, &unknown.kind, unknown.kind_span, known, &["content"], ""));
        }
        let iterator = match body.attribute("iterator") {
            Some(attribute) => attribute.expr.as_keyword().ok_or_else(|| {
                source.error(
                    attribute.expr.span,
                    "Invalid dynamic iterator name; Dynamic iterator must be a single variable name.",
                )
            })?,
            None => kind_of(block).0,
        };
        let [content] = &body.blocks[..] else {
            let span = body.blocks.get(1).map_or(block.header(), Block::header);
            return Err(source.error(
                span,
                "Invalid dynamic block; A dynamic block must have exactly one nested block of type \"content\".",
            ));
        };
        check_labels(source, content, 0).map(|()| Dynamic { for_each, iterator, labels, content })
    }
}
