//! Rewrites a linked wasm module so that it compresses better. What it computes stays the same.
//!
//! gzip pays for every byte that it has not seen, in the same company, within the last 32 kB. So these passes make like
//! code identical and put it side by side. `wasm-opt` does the opposite: it leaves fewer bytes, and a larger download.

mod code;
mod copies;
mod frames;
mod likeness;
mod merge;

use anyhow::Result;

use code::Code;

/// The names of functions are dropped.
pub fn compact(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut code = Code::read(wasm)?;
    copies::unroll(&mut code)?;
    code.functions.iter_mut().for_each(frames::standardise);
    merge::equivalents(&mut code);
    likeness::arrange(&mut code);
    let compacted = code.write()?;
    wasmparser::validate(&compacted)?;
    Ok(compacted)
}
