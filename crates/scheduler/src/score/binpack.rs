//! The `binpack` score: how full a node would be, in CPU and memory.

use sandtable_model::Algorithm;
use sandtable_model::node::Amount;

/// Scores nodes, remembering recent powers, since many nodes are equally full.
pub(crate) struct Packer {
    algorithm: Algorithm,
    /// What is used, the capacity, and ten to the power of the fraction left free.
    powers: [(i64, i64, f64); 64],
}

impl Packer {
    pub fn new(algorithm: Algorithm) -> Packer {
        Packer { algorithm, powers: [(-1, -1, 0.0); 64] }
    }

    #[inline]
    pub fn score(&mut self, used: Amount, capacity: Amount) -> f64 {
        let total = self.power(used.cpu, capacity.cpu) + self.power(used.memory, capacity.memory);
        let score = match self.algorithm {
            Algorithm::Binpack => 20.0 - total,
            Algorithm::Spread => total - 2.0,
        };
        score.clamp(0.0, 18.0) / 18.0
    }

    #[inline]
    fn power(&mut self, used: i64, capacity: i64) -> f64 {
        let key = (used as u64 ^ (capacity as u64).rotate_left(20)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let entry = &mut self.powers[(key >> 58) as usize];
        if (entry.0, entry.1) != (used, capacity) {
            // `f64::powf` rounds differently natively and in wasm, and one bit can decide a near tie between nodes.
            *entry = (used, capacity, libm::pow(10.0, 1.0 - used as f64 / capacity.max(1) as f64));
        }
        entry.2
    }
}
