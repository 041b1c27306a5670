//! Keeps one of the functions that do the same. The compiler leaves each crate its own copy of a small generic one.

use std::collections::HashMap;

use wasm_encoder::Instruction;

use super::code::{Code, Function};

pub fn equivalents(code: &mut Code) {
    // Merging two functions can make their callers the same too.
    loop {
        let mut first_like = HashMap::new();
        let firsts: Vec<usize> = (code.functions.iter().enumerate())
            .map(|(position, it)| *first_like.entry((it.type_index, it.bytes())).or_insert(position))
            .collect();
        let stand_ins: Vec<usize> = (0..firsts.len())
            .map(|position| {
                let callee = forwards_to(code, &code.functions[position]);
                firsts[callee.filter(|&it| forwards_to(code, &code.functions[it]).is_none()).unwrap_or(position)]
            })
            .collect();
        let kept: Vec<usize> = (0..stand_ins.len()).filter(|&position| stand_ins[position] == position).collect();
        if kept.len() == stand_ins.len() {
            return;
        }
        code.rearrange(&kept, |position| stand_ins[position]);
    }
}

/// The position of the function of the same type to which this one only hands its arguments.
fn forwards_to(code: &Code, function: &Function) -> Option<usize> {
    let [arguments @ .., Instruction::Call(callee), Instruction::End] = &function.body[..] else { return None };
    let position = callee.checked_sub(code.imported)? as usize;
    let is_own = |(index, argument): (u32, &Instruction)| matches!(argument, Instruction::LocalGet(it) if *it == index);
    let are_own = arguments.len() == function.parameters as usize && (0..).zip(arguments).all(is_own);
    (are_own && code.functions[position].type_index == function.type_index).then_some(position)
}
