//! A sorted map, a sorted set and a stable sort that compile to little code. It knows nothing of Nomad.
//!
//! The standard library's `BTreeMap` and `sort` bring several kilobytes for each type that they are used with, and the
//! core uses them with over a hundred. The sorted vectors on crates.io are small too, but a user's file could make
//! filling one take quadratic time.

mod map;
mod serial;
mod set;
mod sort;
#[cfg(feature = "ts")]
mod typescript;

pub use map::SortedMap;
pub use set::SortedSet;
pub use sort::Sort;
