//! Reads one file, and never much more of it than its limit.

use std::io;
use std::path::Path;

use sandtable_scenario::limits;
use sandtable_syntax::{Diagnostic, paste};

use crate::host::{host, reason};

/// Each is past its limit, which is enough for the file to be refused by name. That holds for UTF-16 too.
pub const ONE_FILE: usize = 4 * limits::FILE_BYTES;
const WHOLE_SCENARIO: usize = limits::SCENARIO_BYTES + 5;

/// How much is read of a file of this name, which may be a bundle.
pub fn most_of(name: &str) -> usize {
    if is_state(name) { limits::STATE_BYTES + 1 } else { WHOLE_SCENARIO }
}

pub fn is_state(name: &str) -> bool {
    Path::new(name).ends_with("state.json")
}

pub fn read(path: &Path, most_bytes: usize) -> Result<Vec<u8>, Diagnostic> {
    host().read(Some(path), most_bytes).map_err(|error| cannot_read(path, &error))
}

/// A file that is not part of a scenario, up to the size of one.
pub fn read_whole(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    read(path, WHOLE_SCENARIO)
}

pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    decode(path, &read_whole(path)?)
}

/// The file that an operand names, where `-` is standard input.
pub fn read_operand(path: &Path, most_bytes: usize) -> io::Result<Vec<u8>> {
    host().read((path != Path::new("-")).then_some(path), most_bytes)
}

pub fn decode(path: &Path, bytes: &[u8]) -> Result<String, Diagnostic> {
    paste::decode(&path.display().to_string(), bytes)
}

pub fn cannot_read(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error("", format!("cannot read {}: {}", path.display(), reason(error)))
}
