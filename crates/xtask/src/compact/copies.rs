//! Does short copies with loads and stores. For each `memory.copy`, V8 leaves wasm and calls C.

use std::collections::HashMap;
use std::mem;

use anyhow::{Context, Result};
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{BlockType, MemArg};
use wasmparser::{FuncType, ValType};

use super::code::{Code, Function};

const COPY: Instruction = MemoryCopy { src_mem: 0, dst_mem: 0 };
/// Copies whose length is fixed, and within these bounds, get a function for that length.
const FIXED_BYTES: std::ops::RangeInclusive<i32> = 1..=256;
const WIDTHS: [i32; 5] = [16, 8, 4, 2, 1];
/// The parameters of the functions that are added.
const TARGET: Instruction = LocalGet(0);
const SOURCE: Instruction = LocalGet(1);
const LENGTH: Instruction = LocalGet(2);

pub fn unroll(code: &mut Code) -> Result<()> {
    let function = |parameters: u32, body| {
        let signature = FuncType::new(vec![ValType::I32; parameters as usize], []);
        let type_index = code.types.iter().position(|it| *it == signature).context("the wasm lacks a type")? as u32;
        anyhow::Ok(Function { type_index, parameters, locals: Vec::new(), body })
    };
    let first_added = code.imported + code.functions.len() as u32;
    let mut added = vec![function(3, of_any_length())?];
    let mut by_length = HashMap::new();
    for Function { body, .. } in &mut code.functions {
        for instruction in mem::take(body) {
            match (&instruction, body.last()) {
                (MemoryCopy { .. }, Some(&I32Const(length))) if FIXED_BYTES.contains(&length) => {
                    let next = added.len();
                    let position = *by_length.entry(length).or_insert(next);
                    if position == next {
                        added.push(function(2, of_length(length))?);
                    }
                    body.splice(body.len() - 1.., [Call(first_added + position as u32)]);
                }
                (MemoryCopy { .. }, _) => body.push(Call(first_added)),
                _ => body.push(instruction),
            }
        }
    }
    code.functions.extend(added);
    Ok(())
}

/// The load and the store of `width` bytes, which is one of `WIDTHS`.
fn piece(width: i32, offset: i32) -> (Instruction<'static>, Instruction<'static>) {
    let at = MemArg { offset: offset as u64, align: 0, memory_index: 0 };
    match width {
        16 => (V128Load(at), V128Store(at)),
        8 => (I64Load(at), I64Store(at)),
        4 => (I32Load(at), I32Store(at)),
        2 => (I32Load16U(at), I32Store16(at)),
        _ => (I32Load8U(at), I32Store8(at)),
    }
}

// Both read everything before they write anything, so the two ranges may overlap.

fn of_length(length: i32) -> Vec<Instruction<'static>> {
    // The pieces do not overlap: a load is slow when it spans two recent stores.
    let (mut body, mut stores, mut offset) = (Vec::new(), Vec::new(), 0);
    while let Some(width) = WIDTHS.into_iter().find(|width| offset + width <= length) {
        let (load, store) = piece(width, offset);
        body.extend([TARGET, SOURCE, load]);
        stores.push(store);
        offset += width;
    }
    body.extend(stores.into_iter().rev().chain([End]));
    body
}

fn of_any_length() -> Vec<Instruction<'static>> {
    let mut body = vec![LENGTH, I32Const(32), I32GtU, If(BlockType::Empty), TARGET, SOURCE, LENGTH, COPY, Return, End];
    for width in WIDTHS {
        // From `width` bytes up to twice that, the first piece and the last cover them all.
        let (load, store) = piece(width, 0);
        let last_piece = |start| [start, LENGTH, I32Add, I32Const(width), I32Sub];
        body.extend([LENGTH, I32Const(width), I32GeU, If(BlockType::Empty), TARGET, SOURCE, load.clone()]);
        body.extend([last_piece(TARGET), last_piece(SOURCE)].concat());
        body.extend([load, store.clone(), store, Return, End]);
    }
    body.push(End);
    body
}
