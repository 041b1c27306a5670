//! Seeded choices for the generators.

use sandtable_model::Rng;

pub struct Dice(pub Rng);

impl Dice {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.below(choices.len() as u32) as usize]
    }

    /// `text` one time in `odds`.
    pub fn maybe(&mut self, odds: u32, text: impl Into<String>) -> String {
        if self.0.below(odds) == 0 { text.into() + "\n" } else { String::new() }
    }
}
