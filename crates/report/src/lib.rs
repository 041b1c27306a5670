//! Runs, findings and answers as JSON, text, Markdown, CI formats and the page's views.
//!
//! It decides nothing: whatever it shows, the crates before it have worked out.

pub mod answer;
mod capacity;
pub mod ci;
pub mod diff;
pub mod github;
pub mod json;
pub mod manual;
pub mod markdown;
mod printable;
mod shown;
mod table;
pub mod text;
pub mod view;

pub use printable::printable;
pub use shown::{Locate, Notes, conclusion};
