//! Puts a wasm module's functions in an order that compresses well, and drops their names.
//!
//! wasm-bindgen writes functions by size. gzip looks back only 32 kB, so it then misses that the copies of a generic
//! function, and the functions of one Rust module, are much alike. In order of name they are neighbours.

use std::collections::HashMap;
use std::convert::Infallible;

use anyhow::{Result, ensure};
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{
    CodeSectionReader, CustomSectionReader, FunctionSectionReader, KnownCustom, Name, Parser, Payload, TypeRef,
};

pub fn by_name(wasm: &[u8]) -> Result<Vec<u8>> {
    let (mut imported, mut sizes, mut names) = (0, Vec::new(), HashMap::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(section) => {
                imported = section.into_imports().flatten().filter(|it| matches!(it.ty, TypeRef::Func(_))).count();
            }
            Payload::CodeSectionEntry(body) => sizes.push(body.range().len()),
            Payload::CustomSection(section) => names.extend(function_names(&section)),
            _ => {}
        }
    }
    ensure!(!names.is_empty(), "the wasm has no function names");

    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|&own| (names.get(&(imported + own)), sizes[own]));
    let mut indexes: Vec<u32> = (0..(imported + order.len()) as u32).collect();
    for (place, own) in order.iter().enumerate() {
        indexes[imported + own] = (imported + place) as u32;
    }
    let mut module = Module::new();
    Arrangement { order, indexes }.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

/// By function index, without the hashes that tell the copies of a generic function apart.
fn function_names<'a>(section: &CustomSectionReader<'a>) -> Vec<(usize, &'a str)> {
    let KnownCustom::Name(parts) = section.as_known() else { return Vec::new() };
    let maps = parts.flatten().filter_map(|part| if let Name::Function(map) = part { Some(map) } else { None });
    let unhashed = |name: &'a str| name.rsplit_once("::h").map_or(name, |(path, _)| path);
    maps.flatten().flatten().map(|naming| (naming.index as usize, unhashed(naming.name))).collect()
}

struct Arrangement {
    /// The module's own functions, by their old positions, in the new order.
    order: Vec<usize>,
    /// The new index of each function, imports included.
    indexes: Vec<u32>,
}

impl Reencode for Arrangement {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Result<u32, Error> {
        Ok(self.indexes[old as usize])
    }

    fn parse_function_section(&mut self, out: &mut FunctionSection, types: FunctionSectionReader) -> Result<(), Error> {
        let types = types.into_iter().collect::<Result<Vec<_>, _>>()?;
        for &own in &self.order {
            out.function(types[own]);
        }
        Ok(())
    }

    fn parse_code_section(&mut self, out: &mut CodeSection, bodies: CodeSectionReader) -> Result<(), Error> {
        let bodies = bodies.into_iter().collect::<Result<Vec<_>, _>>()?;
        self.order.clone().into_iter().try_for_each(|own| self.parse_function_body(out, bodies[own].clone()))
    }

    fn parse_custom_section(&mut self, _: &mut Module, _: CustomSectionReader) -> Result<(), Error> {
        Ok(())
    }
}
