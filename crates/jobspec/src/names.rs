//! Nomad's words for a name or a label that is missing or out of place.

use sandtable_model::written::Field;
use sandtable_syntax::hcl::{Attribute, Block, Label};
use sandtable_syntax::{Diagnostic, Source, Span};

use crate::{help, suggestion};

pub(crate) fn check_labels(source: &Source, block: &Block, wanted: usize) -> Result<(), Diagnostic> {
    labels_fit(source, &block.kind, &block.labels, block.header(), wanted)
}

pub(crate) fn labels_fit(
    source: &Source,
    kind: &str,
    labels: &[Label],
    header: Span,
    wanted: usize,
) -> Result<(), Diagnostic> {
    match labels.get(wanted) {
        Some(extra) => {
            let expected = if wanted == 0 { "No labels are" } else { "Only 1 labels (name) are" };
            Err(source
                .error(extra.span, format!("Extraneous label for {kind}; {expected} expected for {kind} blocks.")))
        }
        None if labels.len() < wanted => {
            Err(source.error(header, format!("Missing name for {kind}; All {kind} blocks must have 1 labels (name).")))
        }
        None => Ok(()),
    }
}

pub(crate) fn missing_argument(source: &Source, span: Span, name: &str) -> Diagnostic {
    source.error(
        span,
        format!("Missing required argument; The argument \"{name}\" is required, but no definition was found."),
    )
}

pub(crate) fn unsupported_argument(
    source: &Source,
    attribute: &Attribute,
    attributes: &[&str],
    blocks: &[&str],
) -> Diagnostic {
    let name = attribute.name.as_str();
    let hint = if blocks.contains(&name) {
        format!(" Did you mean to define a block of type \"{name}\"?")
    } else {
        suggestion(name, attributes)
    };
    source.error(
        attribute.name_span,
        format!("Unsupported argument; An argument named \"{name}\" is not expected here.{hint}"),
    )
}

/// `owner` names the record in which the block stands.
pub(crate) fn unsupported_block(
    source: &Source,
    kind: &str,
    span: Span,
    attributes: &[&str],
    blocks: &[&str],
    owner: &str,
) -> Diagnostic {
    let hint = if attributes.contains(&kind) {
        format!(" Did you mean to define argument \"{kind}\"? If so, use the equals sign to assign it a value.")
    } else {
        suggestion(kind, blocks)
    };
    let error =
        source.error(span, format!("Unsupported block type; Blocks of type \"{kind}\" are not expected here.{hint}"));
    if attributes.contains(&kind) {
        return error;
    }
    help::with_homes(error, kind, owner, Field::is_block)
}
