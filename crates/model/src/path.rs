//! Names for the parts of a job, which a source map can find in its file.

use std::fmt;

/// The way from the `job` block to a block or attribute inside it, in a jobspec's own names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub name: &'static str,
    pub which: Which,
}

/// Which of the blocks with one name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Which {
    Nth(usize),
    Labelled(String),
}

impl Path {
    pub fn job() -> Path {
        Path::default()
    }

    /// An attribute, or a block of which there is one.
    #[must_use]
    pub fn child(&self, name: &'static str) -> Path {
        self.nth(name, 0)
    }

    #[must_use]
    pub fn nth(&self, name: &'static str, index: usize) -> Path {
        self.then(Step { name, which: Which::Nth(index) })
    }

    #[must_use]
    pub fn labelled(&self, name: &'static str, label: &str) -> Path {
        self.then(Step { name, which: Which::Labelled(label.to_owned()) })
    }

    fn then(&self, step: Step) -> Path {
        Path(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }
}

/// As `job.group["web"].constraint[1].value`.
impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("job")?;
        self.0.iter().try_for_each(|Step { name, which }| match which {
            Which::Nth(0) => write!(formatter, ".{name}"),
            Which::Nth(index) => write!(formatter, ".{name}[{index}]"),
            Which::Labelled(label) => write!(formatter, ".{name}[{label:?}]"),
        })
    }
}
