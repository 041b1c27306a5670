//! Typed ids, and the UUIDs that stand for them outside.
//!
//! Ids are counters, so their order is the order of creation.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::random::mix;

pub trait Id: Copy + Ord {
    /// Tells the kinds apart in UUIDs.
    const KIND: usize;
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident = $kind:literal),*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(NonZeroU32);

        impl Id for $name {
            const KIND: usize = $kind;

            #[inline]
            fn from_index(index: usize) -> $name {
                $name(NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}

ids! {
    AllocId = 0,
    EvalId = 1,
    DeploymentId = 2,
    VolumeId = 3,
    ClaimId = 4,
    /// A node's place in the state. Its UUID is in its description.
    NodeId = 5,
    /// A namespace and a job's name in it. It outlives a purge.
    JobId = 6
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Uuid(pub u128);

impl Uuid {
    pub fn parse(text: &str) -> Option<Uuid> {
        text.parse::<uuid::fmt::Hyphenated>().ok().map(|uuid| Uuid(uuid.as_uuid().as_u128()))
    }

    /// The first eight digits, as the CLI shows ids.
    pub fn short(self) -> String {
        format!("{:08x}", self.0 >> 96)
    }

    /// Whether the digits of `prefix`, hyphens aside, begin this UUID.
    pub fn starts_with(self, prefix: &str) -> bool {
        let mut digits = prefix.chars().filter(|&c| c != '-').enumerate();
        digits.all(|(n, c)| n < 32 && c.to_digit(16) == Some((self.0 >> (124 - 4 * n)) as u32 & 15))
    }

    fn text(self, buffer: &mut [u8]) -> &str {
        uuid::Uuid::from_u128(self.0).hyphenated().encode_lower(buffer)
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.text(&mut uuid::Uuid::encode_buffer()))
    }
}

impl Serialize for Uuid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.text(&mut uuid::Uuid::encode_buffer()))
    }
}

/// Gives each id its UUID without storing one.
///
/// The first eight digits are a permutation of the counter, so short ids never clash and can be read back.
#[derive(Clone, Debug)]
pub struct Uuids {
    salt: u64,
    /// By kind and index: UUIDs that came from outside.
    given: Arc<[Vec<Option<Uuid>>; 7]>,
}

const SCRAMBLE: u32 = 0x9e37_79b1;
const UNSCRAMBLE: u32 = 0x0e8b_2f51;

impl Uuids {
    pub(crate) fn new(seed: u64) -> Uuids {
        Uuids { salt: mix(seed ^ 0x5a4d), given: Arc::default() }
    }

    pub fn of<I: Id>(&self, id: I) -> Uuid {
        if let Some(&Some(given)) = self.given[I::KIND].get(id.index()) {
            return given;
        }
        let key = mix(self.salt.wrapping_add(I::KIND as u64));
        let spread = (id.index() as u32 ^ key as u32).wrapping_mul(SCRAMBLE);
        let head = (spread ^ spread >> 16).wrapping_mul(SCRAMBLE);
        let tail = mix(key ^ u64::from(head));
        Uuid(u128::from(head) << 96 | u128::from(mix(tail) as u32) << 64 | u128::from(tail))
    }

    /// A random number for `id`, which is the same throughout a run for the same `occasion`.
    pub fn lot<I: Id>(&self, id: I, occasion: u64) -> u32 {
        mix(mix(self.salt ^ occasion) ^ id.index() as u64) as u32
    }

    /// Makes `id` go by a UUID from outside, such as an imported allocation's.
    pub fn give<I: Id>(&mut self, id: I, uuid: Uuid) {
        let given = &mut Arc::make_mut(&mut self.given)[I::KIND];
        given.resize(given.len().max(id.index() + 1), None);
        given[id.index()] = Some(uuid);
    }

    /// The ids below `count` whose UUID starts with `prefix`.
    pub(crate) fn find<I: Id>(&self, prefix: &str, count: usize) -> Vec<I> {
        let head = prefix.get(..8).and_then(|head| u32::from_str_radix(head, 16).ok());
        let drawn = head.map(|head| {
            let folded = head.wrapping_mul(UNSCRAMBLE);
            let key = mix(self.salt.wrapping_add(I::KIND as u64));
            ((folded ^ folded >> 16).wrapping_mul(UNSCRAMBLE) ^ key as u32) as usize
        });
        let scanned = if head.is_some() { self.given[I::KIND].len() } else { count };
        let indexes = (0..scanned).chain(drawn.filter(|index| (scanned..count).contains(index)));
        indexes.map(I::from_index).filter(|&id| self.of(id).starts_with(prefix)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_by_any_prefix_of_its_uuid() {
        let mut uuids = Uuids::new(7);
        uuids.give(AllocId::from_index(1), Uuid::parse("ba9ba0be-b1e7-0d74-fea1-35dd3e14d3a1").unwrap());
        for id in [0, 1, 999].map(AllocId::from_index) {
            let text = uuids.of(id).to_string();
            assert_eq!(Uuid::parse(&text), Some(uuids.of(id)));
            for length in [6, 8, 11, 36] {
                assert_eq!(uuids.find::<AllocId>(&text[..length], 1000), [id]);
            }
        }
    }
}
