//! The indexes and times that every stored object carries.

use crate::SimTime;

/// When an object was made and last changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub create_index: u64,
    pub modify_index: u64,
    pub create_time: SimTime,
    pub modify_time: SimTime,
}

impl Stamp {
    pub(crate) fn touch(&mut self, now: Stamp) {
        (self.modify_index, self.modify_time) = (now.modify_index, now.modify_time);
    }
}
