//! Orders functions so that each has most in common with those just before it.
//!
//! The constants are those that gave the smallest download.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use wasm_encoder::Instruction;

use super::code::{Code, Function};

/// What two functions have in common is counted in phrases of this many bytes.
const PHRASE_BYTES: usize = 7;
/// A phrase that more functions hold is always near.
const MOST_HOLDERS: usize = 2_000;
const WINDOW_BYTES: usize = 16_000;
/// So many indexes of functions take one byte. They go to those that are called most.
const SHORT_INDEXES: u32 = 128;

pub fn arrange(code: &mut Code) {
    let bodies: Vec<Vec<u8>> = code.functions.iter().map(Function::bytes).collect();
    let mut window = Window::new(&bodies);
    // A little less than the length, so that a long function is not left until its likes are gone.
    let scales: Vec<f64> =
        bodies.iter().map(|body| (body.len() as f64).sqrt().sqrt().sqrt() / body.len() as f64).collect();
    let mut left = by_calls(code);
    let mut order: Vec<usize> = left.drain(..SHORT_INDEXES.saturating_sub(code.imported) as usize).collect();
    left.sort_unstable();
    let merit = |window: &Window, function: usize| (window.shared[function] as f64 * scales[function]).to_bits();
    while let Some(best) = (0..left.len()).max_by_key(|&place| merit(&window, left[place])) {
        let function = left.remove(best);
        window.push(function, bodies[function].len());
        order.push(function);
    }
    code.rearrange(&order, |position| position);
}

/// The positions of all functions, the most called first.
fn by_calls(code: &Code) -> Vec<usize> {
    let mut calls = vec![0; code.functions.len()];
    for instruction in code.functions.iter().flat_map(|function| &function.body) {
        if let Instruction::Call(index) = instruction
            && let Some(position) = index.checked_sub(code.imported)
        {
            calls[position as usize] += 1;
        }
    }
    let mut positions = Vec::from_iter(0..calls.len());
    positions.sort_by_key(|&position| Reverse(calls[position]));
    positions
}

/// The latest functions, and what each function has in common with them.
struct Window {
    functions: VecDeque<(usize, usize)>,
    bytes: usize,
    phrases: Vec<Phrase>,
    /// By function: the phrases that it shares with another.
    held: Vec<Vec<usize>>,
    /// By function: the worth of its phrases that are in the window.
    shared: Vec<i64>,
}

#[derive(Default)]
struct Phrase {
    holders: Vec<usize>,
    holders_in_window: i64,
}

impl Window {
    fn new(bodies: &[Vec<u8>]) -> Window {
        let mut by_text: HashMap<&[u8], Phrase> = HashMap::new();
        for (function, body) in bodies.iter().enumerate() {
            for text in body.windows(PHRASE_BYTES) {
                let holders = &mut by_text.entry(text).or_default().holders;
                if holders.last() != Some(&function) {
                    holders.push(function);
                }
            }
        }
        let phrases: Vec<_> =
            by_text.into_values().filter(|it| (2..=MOST_HOLDERS).contains(&it.holders.len())).collect();
        let mut held = vec![Vec::new(); bodies.len()];
        for (index, phrase) in phrases.iter().enumerate() {
            phrase.holders.iter().for_each(|&function| held[function].push(index));
        }
        Window { functions: VecDeque::new(), bytes: 0, phrases, held, shared: vec![0; bodies.len()] }
    }

    fn push(&mut self, function: usize, bytes: usize) {
        self.count(function, 1);
        self.bytes += bytes;
        while self.bytes > WINDOW_BYTES {
            let Some((oldest, bytes)) = self.functions.pop_front() else { break };
            self.count(oldest, -1);
            self.bytes -= bytes;
        }
        self.functions.push_back((function, bytes));
    }

    fn count(&mut self, function: usize, change: i64) {
        for &index in &self.held[function] {
            let phrase = &mut self.phrases[index];
            let was_in = phrase.holders_in_window > 0;
            phrase.holders_in_window += change;
            if was_in != (phrase.holders_in_window > 0) {
                // A rare phrase has fewer other chances to be near.
                let worth = (1e6 / (phrase.holders.len() as f64).sqrt().sqrt()) as i64;
                phrase.holders.iter().for_each(|&holder| self.shared[holder] += change * worth);
            }
        }
    }
}
