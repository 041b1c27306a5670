//! Makes all functions number their locals, and leave their stack frames, in the same words.

use wasm_encoder::Instruction::{self, GlobalGet, GlobalSet, I32Add, I32Const, I32Sub, LocalGet, LocalSet, LocalTee};
use wasm_encoder::ValType;

use super::code::Function;

/// Locals follow the parameters. With unused ones between, they begin at this index in nearly every function.
const FIRST_LOCAL: u32 = 8;

pub fn standardise(function: &mut Function) {
    let parameters = function.parameters;
    let gap = if function.locals.is_empty() { 0 } else { FIRST_LOCAL.saturating_sub(parameters) };
    function.locals.splice(0..0, vec![ValType::I32; gap as usize]);
    for instruction in &mut function.body {
        if let LocalGet(local) | LocalSet(local) | LocalTee(local) = instruction {
            *local += if *local < parameters { 0 } else { gap };
        }
    }
    if !function.locals.is_empty() && function.locals.iter().all(|kind| *kind == ValType::I32) {
        // Fewer counts make fewer declarations.
        let total = (parameters as usize + function.locals.len()).next_multiple_of(4);
        function.locals.resize(total - parameters as usize, ValType::I32);
    }
    if gap > 0 {
        remember_stack_pointer(&mut function.body, FIRST_LOCAL - 1);
    }
}

/// A function returns by adding the size of its frame to the frame's address. The sum is kept in `spare` instead.
fn remember_stack_pointer(body: &mut Vec<Instruction>, spare: u32) {
    let [GlobalGet(stack), I32Const(size), I32Sub, LocalTee(frame), ..] = body[..] else { return };
    if body[4..].iter().any(|it| matches!(it, LocalSet(local) | LocalTee(local) if *local == frame)) {
        return;
    }
    let mut rewritten = vec![GlobalGet(stack), LocalTee(spare)];
    for instruction in body.drain(1..) {
        if matches!(instruction, GlobalSet(global) if global == stack)
            && matches!(rewritten[..], [.., LocalGet(local), I32Const(added), I32Add] if (local, added) == (frame, size))
        {
            rewritten.splice(rewritten.len() - 3.., [LocalGet(spare)]);
        }
        rewritten.push(instruction);
    }
    *body = rewritten;
}
