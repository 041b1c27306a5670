//! A value for each index, stored only near the indexes that are written.

use std::ops::{Index, IndexMut};

const PAGE: usize = 128;

/// An evaluation that visits a dozen nodes should not pay for a hundred thousand. What was never written is the default.
/// Once a quarter of the pages are in use they are joined, which makes reading them quicker.
#[derive(Default)]
pub(crate) struct Sparse<T> {
    /// The lowest indexes.
    joined: Vec<T>,
    /// By page number, for the indexes above those.
    pages: Vec<Option<Box<[T; PAGE]>>>,
    page_count: usize,
    blank: T,
}

impl<T: Copy> Sparse<T> {
    /// Every index that was written, and some that were not, in order.
    pub fn iter(&self) -> impl Iterator<Item = (usize, T)> {
        let pages = self.pages.iter().enumerate().filter(|(_, page)| page.is_some());
        let paged = pages.flat_map(|(page, _)| page * PAGE..(page + 1) * PAGE);
        (0..self.joined.len()).chain(paged).map(|index| (index, self[index]))
    }

    #[inline(never)]
    fn beyond_mut(&mut self, index: usize) -> &mut T {
        let page = index / PAGE;
        self.pages.resize(self.pages.len().max(page + 1), None);
        self.page_count += usize::from(self.pages[page].is_none());
        if 4 * self.page_count < self.pages.len() {
            return &mut self.pages[page].get_or_insert_with(|| Box::new([self.blank; PAGE]))[index % PAGE];
        }
        self.joined.resize(self.pages.len() * PAGE, self.blank);
        for (number, page) in self.pages.iter_mut().enumerate() {
            if let Some(page) = page.take() {
                self.joined[number * PAGE..][..PAGE].copy_from_slice(&*page);
            }
        }
        self.page_count = 0;
        &mut self.joined[index]
    }
}

impl<T> Index<usize> for Sparse<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        if let Some(value) = self.joined.as_slice().get(index) {
            return value;
        }
        match self.pages.as_slice().get(index / PAGE) {
            Some(Some(page)) => &page[index % PAGE],
            _ => &self.blank,
        }
    }
}

impl<T: Copy> IndexMut<usize> for Sparse<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        if index < self.joined.len() { &mut self.joined.as_mut_slice()[index] } else { self.beyond_mut(index) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_is_written_and_defaults_the_rest() {
        let mut sparse = Sparse::<u32>::default();
        (sparse[5_000], sparse[127], sparse[128]) = (1, 2, 3);
        assert_eq!([0, 127, 128, 300, 5_000, 9_000].map(|index| sparse[index]), [0, 2, 3, 0, 1, 0]);
        let written: Vec<_> = sparse.iter().filter(|&(_, value)| value > 0).collect();
        assert_eq!(written, [(127, 2), (128, 3), (5_000, 1)]);
    }

    #[test]
    fn joining_pages_loses_nothing() {
        let (mut sparse, mut plain) = (Sparse::<usize>::default(), vec![0; 30_000]);
        for step in 1..300 {
            let index = step * 7_919 % (100 * step);
            (sparse[index], plain[index]) = (step, step);
            let written = plain.iter().copied().enumerate().filter(|&(_, value)| value > 0);
            assert!(sparse.iter().filter(|&(_, value)| value > 0).eq(written));
        }
        assert!(!sparse.joined.is_empty());
    }
}
