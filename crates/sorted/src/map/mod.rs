//! A map in order of its keys.

mod entry;
mod iter;

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt::{self, Debug};
use std::mem;
use std::ops::Index;

use entry::Entry;
pub(crate) use iter::{IntoIter, Iter};

/// An insertion moves at most this many entries, and now and then one word in every few hundred.
const LONGEST_RUN: usize = 128;

/// Its methods do what those of `BTreeMap` do.
#[derive(Clone)]
pub struct SortedMap<K, V> {
    /// The entries in order, cut into runs. No run is empty.
    runs: Vec<Vec<(K, V)>>,
    len: usize,
}

/// Where an entry is, or would be put.
#[derive(Clone, Copy)]
struct Place {
    run: usize,
    index: usize,
}

impl<K, V> SortedMap<K, V> {
    pub const fn new() -> Self {
        SortedMap { runs: Vec::new(), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.get_key_value(key).map(|(_, value)| value)
    }

    pub(crate) fn get_key_value<Q: Ord + ?Sized>(&self, key: &Q) -> Option<(&K, &V)>
    where
        K: Borrow<Q>,
    {
        let place = self.find(key).ok()?;
        self.runs.get(place.run)?.get(place.index).map(|(key, value)| (key, value))
    }

    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        self.find(key).ok().map(|place| self.value_at(place))
    }

    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.find(key).is_ok()
    }

    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.find(key).ok().map(|place| self.remove_at(place).1)
    }

    pub fn pop_first(&mut self) -> Option<(K, V)> {
        (!self.is_empty()).then(|| self.remove_at(Place { run: 0, index: 0 }))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        let mut len = 0;
        self.runs.retain_mut(|run| {
            run.retain_mut(|(key, value)| keep(key, value));
            len += run.len();
            !run.is_empty()
        });
        self.len = len;
    }

    // These two index slices, because a build for size makes a call of each index into a `Vec`.

    #[cfg_attr(target_family = "wasm", inline(never))]
    fn find<Q: Ord + ?Sized>(&self, key: &Q) -> Result<Place, Place>
    where
        K: Borrow<Q>,
    {
        // The last run that begins at or before the key, or else the first.
        let (runs, mut run, mut end) = (self.runs.as_slice(), 0, self.runs.len());
        while end - run > 1 {
            let middle = run + (end - run) / 2;
            if runs[middle].as_slice()[0].0.borrow().cmp(key).is_le() { run = middle } else { end = middle }
        }
        let entries = runs.get(run).map_or(&[][..], Vec::as_slice);
        let (mut index, mut end) = (0, entries.len());
        while index < end {
            let middle = index + (end - index) / 2;
            match entries[middle].0.borrow().cmp(key) {
                Ordering::Less => index = middle + 1,
                Ordering::Equal => return Ok(Place { run, index: middle }),
                Ordering::Greater => end = middle,
            }
        }
        Err(Place { run, index })
    }

    fn value_at(&mut self, place: Place) -> &mut V {
        &mut self.runs.as_mut_slice()[place.run].as_mut_slice()[place.index].1
    }

    /// Gives the place where the entry ended up.
    fn insert_at(&mut self, mut place: Place, entry: (K, V)) -> Place {
        if self.runs.is_empty() {
            self.runs = vec![Vec::new()];
        } else if self.runs[place.run].len() == LONGEST_RUN {
            // Keys that come in order leave full runs behind them.
            let is_last = place.run + 1 == self.runs.len() && place.index == LONGEST_RUN;
            let cut = if is_last { LONGEST_RUN } else { LONGEST_RUN / 2 };
            let rest = self.runs[place.run].split_off(cut);
            self.runs.insert(place.run + 1, rest);
            if place.index >= cut {
                place = Place { run: place.run + 1, index: place.index - cut };
            }
        }
        self.runs[place.run].insert(place.index, entry);
        self.len += 1;
        place
    }

    fn remove_at(&mut self, place: Place) -> (K, V) {
        let entry = self.runs[place.run].remove(place.index);
        if self.runs[place.run].is_empty() {
            self.runs.remove(place.run);
        }
        self.len -= 1;
        entry
    }
}

impl<K: Ord, V> SortedMap<K, V> {
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.find(&key) {
            Ok(place) => Some(mem::replace(self.value_at(place), value)),
            Err(place) => {
                self.insert_at(place, (key, value));
                None
            }
        }
    }

    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        Entry { place: self.find(&key), key, map: self }
    }
}

impl<K, V> Default for SortedMap<K, V> {
    fn default() -> Self {
        SortedMap::new()
    }
}

impl<K: Borrow<Q>, V, Q: Ord + ?Sized> Index<&Q> for SortedMap<K, V> {
    type Output = V;

    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("the key is in the map")
    }
}

impl<K: Ord, V> Extend<(K, V)> for SortedMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for SortedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = SortedMap::new();
        map.extend(entries);
        map
    }
}

impl<K: Ord, V, const N: usize> From<[(K, V); N]> for SortedMap<K, V> {
    fn from(entries: [(K, V); N]) -> Self {
        entries.into_iter().collect()
    }
}

// These go by the entries alone: where the runs are cut depends on the order of insertion.

impl<K: PartialEq, V: PartialEq> PartialEq for SortedMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && self.iter().zip(other).all(|(own, other)| own == other)
    }
}

impl<K: Eq, V: Eq> Eq for SortedMap<K, V> {}

impl<K: PartialOrd, V: PartialOrd> PartialOrd for SortedMap<K, V> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.iter().partial_cmp(other)
    }
}

impl<K: Ord, V: Ord> Ord for SortedMap<K, V> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().cmp(other)
    }
}

impl<K: Debug, V: Debug> Debug for SortedMap<K, V> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_map().entries(self).finish()
    }
}
