//! Locals, which may use each other in any order.

use std::collections::BTreeMap;

use sandtable_syntax::hcl::{Attribute, Body, Entries, Evaluator, Mapping, Value};
use sandtable_syntax::{Diagnostic, Source};

use crate::variables::attributes_only;
use crate::{MOST_ERRORS, or_errors};

/// Binds `local`.
pub(crate) fn define(source: &Source, body: &Body, evaluator: &mut Evaluator) -> Result<(), Vec<Diagnostic>> {
    or_errors(
        body.blocks_of("locals")
            .filter_map(|block| attributes_only(source, &block.body).err())
            .take(MOST_ERRORS)
            .collect(),
    )?;
    let locals: Vec<&Attribute> = body.blocks_of("locals").flat_map(|block| &block.body.attributes).collect();
    evaluator.bind("local", Value::mapping(Mapping::Object, Entries::new()));
    for index in in_order(&locals) {
        let local = locals[index];
        // Those that use a failed local would only repeat its error, so the first is the last.
        let value = evaluator.evaluate(&local.expr).map_err(|error| vec![name_the_cycle(error, &locals)])?;
        evaluator.define("local", &local.name, value);
    }
    Ok(())
}

/// Each local after those that it uses, and otherwise as written. One that picks from `local` by a computed name
/// could use any, so those start last.
fn in_order(locals: &[&Attribute]) -> Vec<usize> {
    let mut by_name = BTreeMap::new();
    for (index, local) in locals.iter().enumerate() {
        by_name.entry(local.name.as_str()).or_insert(index);
    }
    let uses =
        |index: usize| locals[index].expr.mentions().into_iter().filter(|it| it.root == "local").map(|it| it.member);
    let mut starts: Vec<usize> = (0..locals.len()).collect();
    starts.sort_by_cached_key(|&index| uses(index).any(|member| member.is_none()));
    // The flag says that the local's own needs have been pushed above it already.
    let mut stack: Vec<(usize, bool)> = starts.into_iter().rev().map(|index| (index, false)).collect();
    let (mut seen, mut order) = (vec![false; locals.len()], Vec::new());
    while let Some((index, is_ready)) = stack.pop() {
        if is_ready {
            order.push(index);
        } else if !std::mem::replace(&mut seen[index], true) {
            stack.push((index, true));
            stack.extend(uses(index).filter_map(|member| Some((*by_name.get(member?)?, false))));
        }
    }
    order
}

fn name_the_cycle(error: Diagnostic, locals: &[&Attribute]) -> Diagnostic {
    let at = error.location.map(|location| location.span).unwrap_or_default();
    let mentions = locals.iter().flat_map(|local| local.expr.mentions());
    let wanted = mentions.filter(|it| it.root == "local" && it.span.start + 5 == at.start).find_map(|it| it.member);
    match locals.iter().find(|local| Some(local.name.as_str()) == wanted) {
        Some(local) => error.with_help(format!("local.{} depends on itself", local.name)),
        None => error,
    }
}
