//! The entries of a map, in order.

use std::borrow::Borrow;
use std::iter::{Flatten, Map};
use std::{slice, vec};

use super::{Place, SortedMap};

pub type IntoIter<K, V> = Counted<Flatten<vec::IntoIter<Vec<(K, V)>>>>;
pub type IterMut<'a, K, V> =
    Map<Counted<Flatten<slice::IterMut<'a, Vec<(K, V)>>>>, fn(&'a mut (K, V)) -> (&'a K, &'a mut V)>;

/// Knows its length, and hides `Flatten`'s own ways to fold, which would be compiled for each closure.
#[derive(Clone)]
pub struct Counted<I> {
    items: I,
    left: usize,
}

impl<I: Iterator> Iterator for Counted<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.left = self.left.checked_sub(1)?;
        self.items.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Counted<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        self.left = self.left.checked_sub(1)?;
        self.items.next_back()
    }
}

impl<I: Iterator> ExactSizeIterator for Counted<I> {}

pub struct Iter<'a, K, V> {
    /// From the run of the next entry to that of the last.
    runs: &'a [Vec<(K, V)>],
    /// How many entries are gone from the front of the first run, and from the back of the last.
    gone: (usize, usize),
    left: usize,
}

impl<K, V> Clone for Iter<'_, K, V> {
    fn clone(&self) -> Self {
        Iter { ..*self }
    }
}

impl<'a, K, V> Iterator for Iter<'a, K, V> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let (run, later) = self.runs.split_first()?;
        let (key, value) = run.get(self.gone.0)?;
        self.gone.0 += 1;
        if self.gone.0 == run.len() {
            (self.runs, self.gone.0) = (later, 0);
        }
        Some((key, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<K, V> DoubleEndedIterator for Iter<'_, K, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let (run, earlier) = self.runs.split_last()?;
        self.gone.1 += 1;
        let (key, value) = run.get(run.len() - self.gone.1)?;
        if self.gone.1 == run.len() {
            (self.runs, self.gone.1) = (earlier, 0);
        }
        Some((key, value))
    }
}

impl<K, V> ExactSizeIterator for Iter<'_, K, V> {}

impl<K, V> SortedMap<K, V> {
    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter { runs: &self.runs, gone: (0, 0), left: self.len }
    }

    /// The entries whose keys are not less than `key`.
    pub fn iter_from<'a, Q: Ord + ?Sized>(
        &'a self,
        key: &Q,
    ) -> impl Iterator<Item = (&'a K, &'a V)> + Clone + use<'a, K, V, Q>
    where
        K: Borrow<Q>,
    {
        let (Ok(Place { run, index }) | Err(Place { run, index })) = self.find(key);
        self.runs[run..].iter().flatten().skip(index).map(|(key, value)| (key, value))
    }

    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> {
        Counted { items: self.runs.iter_mut().flatten(), left: self.len }.map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> + ExactSizeIterator + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> + ExactSizeIterator + Clone {
        self.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.iter_mut().map(|(_, value)| value)
    }

    pub fn into_values(self) -> impl DoubleEndedIterator<Item = V> + ExactSizeIterator {
        self.into_iter().map(|(_, value)| value)
    }
}

impl<K, V> IntoIterator for SortedMap<K, V> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    fn into_iter(self) -> IntoIter<K, V> {
        Counted { items: self.runs.into_iter().flatten(), left: self.len }
    }
}

impl<'a, K, V> IntoIterator for &'a SortedMap<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    fn into_iter(self) -> Iter<'a, K, V> {
        self.iter()
    }
}

impl<'a, K, V> IntoIterator for &'a mut SortedMap<K, V> {
    type Item = (&'a K, &'a mut V);
    type IntoIter = IterMut<'a, K, V>;

    fn into_iter(self) -> IterMut<'a, K, V> {
        self.iter_mut()
    }
}
