//! Why something is as it is, as data and in our words. Findings and ideas for fixes both build on these.

pub(crate) mod ban;
pub(crate) mod fault;
pub mod lack;
pub mod shortfall;
pub(crate) mod start;
pub(crate) mod template;
pub mod wording;
