//! A module's functions in a form that can be changed, and the module written again around them.

use std::convert::Infallible;

use anyhow::{Context, Result};
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Instruction, MemArg, Module, ValType};
use wasmparser::{CodeSectionReader, CustomSectionReader, FuncType, FunctionSectionReader, Parser, Payload, TypeRef};

pub struct Code<'a> {
    wasm: &'a [u8],
    pub types: Vec<FuncType>,
    /// Imports come first among the indexes of functions.
    pub imported: u32,
    pub functions: Vec<Function<'a>>,
    /// Today's index of each function of the original, for the exports and the table.
    indexes: Vec<u32>,
}

pub struct Function<'a> {
    pub type_index: u32,
    pub parameters: u32,
    pub locals: Vec<ValType>,
    pub body: Vec<Instruction<'a>>,
}

impl Function<'_> {
    pub fn bytes(&self) -> Vec<u8> {
        let mut encoded = wasm_encoder::Function::new_with_locals_types(self.locals.iter().copied());
        for instruction in &self.body {
            encoded.instruction(instruction);
        }
        encoded.into_raw_body()
    }
}

impl<'a> Code<'a> {
    pub fn read(wasm: &'a [u8]) -> Result<Self> {
        let mut code = Code { wasm, types: Vec::new(), imported: 0, functions: Vec::new(), indexes: Vec::new() };
        let mut type_indexes: Vec<u32> = Vec::new();
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::TypeSection(types) => {
                    code.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?
                }
                Payload::ImportSection(section) => {
                    let imports = section.into_imports().flatten();
                    code.imported = imports.filter(|it| matches!(it.ty, TypeRef::Func(_))).count() as u32;
                }
                Payload::FunctionSection(section) => {
                    type_indexes = section.into_iter().collect::<Result<_, _>>()?;
                    code.indexes = (0..code.imported + type_indexes.len() as u32).collect();
                }
                Payload::CodeSectionEntry(entry) => {
                    let type_index = *type_indexes.get(code.functions.len()).context("a function has no type")?;
                    let parameters = code.types[type_index as usize].params().len() as u32;
                    let mut function = Function { type_index, parameters, locals: Vec::new(), body: Vec::new() };
                    for declaration in entry.get_locals_reader()? {
                        let (count, kind) = declaration?;
                        function.locals.extend(vec![code.val_type(kind)?; count as usize]);
                    }
                    for operator in entry.get_operators_reader()? {
                        function.body.push(code.instruction(operator?)?);
                    }
                    code.functions.push(function);
                }
                _ => {}
            }
        }
        Ok(code)
    }

    /// Keeps the functions at the positions in `kept`, in that order. Every function is from now on stood for by the
    /// one at the position that `stand_in` gives, which must be kept.
    pub fn rearrange(&mut self, kept: &[usize], stand_in: impl Fn(usize) -> usize) {
        let mut places = vec![u32::MAX; self.functions.len()];
        for (place, &position) in (self.imported..).zip(kept) {
            places[position] = place;
        }
        let mut old: Vec<Option<Function>> = self.functions.drain(..).map(Some).collect();
        self.functions = kept.iter().filter_map(|&position| old[position].take()).collect();

        let instructions = self.functions.iter_mut().flat_map(|function| &mut function.body);
        let named = instructions.filter_map(|instruction| match instruction {
            Instruction::Call(index) | Instruction::ReturnCall(index) | Instruction::RefFunc(index) => Some(index),
            _ => None,
        });
        for index in named.chain(&mut self.indexes).filter(|index| **index >= self.imported) {
            *index = places[stand_in((*index - self.imported) as usize)];
        }
    }

    pub fn write(mut self) -> Result<Vec<u8>> {
        let (mut module, wasm) = (Module::new(), self.wasm);
        self.parse_core_module(&mut module, Parser::new(0), wasm)?;
        Ok(module.finish())
    }
}

impl Reencode for Code<'_> {
    type Error = Infallible;

    fn function_index(&mut self, original: u32) -> Result<u32, Error> {
        Ok(self.indexes[original as usize])
    }

    /// An alignment is only a hint, which costs least when it is always the same.
    fn mem_arg(&mut self, argument: wasmparser::MemArg) -> Result<MemArg, Error> {
        Ok(MemArg { offset: argument.offset, align: 0, memory_index: argument.memory })
    }

    fn parse_function_section(&mut self, out: &mut FunctionSection, _: FunctionSectionReader) -> Result<(), Error> {
        for function in &self.functions {
            out.function(function.type_index);
        }
        Ok(())
    }

    fn parse_code_section(&mut self, out: &mut CodeSection, _: CodeSectionReader) -> Result<(), Error> {
        for function in &self.functions {
            out.raw(&function.bytes());
        }
        Ok(())
    }

    fn parse_custom_section(&mut self, _: &mut Module, _: CustomSectionReader) -> Result<(), Error> {
        Ok(())
    }
}
