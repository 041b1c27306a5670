//! A value for each index, stored only near the indexes that are written.

use std::ops::{Index, IndexMut};

const PAGE: usize = 128;

/// An evaluation that visits a dozen nodes should not pay for a hundred thousand. What was never written is the default.
#[derive(Default)]
pub(crate) struct Sparse<T> {
    pages: Vec<Option<Box<[T; PAGE]>>>,
    blank: T,
}

impl<T: Copy> Sparse<T> {
    /// Every index that was written, and some that were not, in order.
    pub fn iter(&self) -> impl Iterator<Item = (usize, T)> {
        let pages = self.pages.iter().enumerate().filter(|(_, page)| page.is_some());
        pages.flat_map(|(page, _)| page * PAGE..(page + 1) * PAGE).map(|index| (index, self[index]))
    }

    #[cold]
    fn add_page(&mut self, page: usize) {
        self.pages.resize(self.pages.len().max(page + 1), None);
        self.pages[page] = Some(Box::new([self.blank; PAGE]));
    }
}

impl<T> Index<usize> for Sparse<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        match self.pages.as_slice().get(index / PAGE) {
            Some(Some(page)) => &page[index % PAGE],
            _ => &self.blank,
        }
    }
}

impl<T: Copy> IndexMut<usize> for Sparse<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        if !matches!(self.pages.as_slice().get(index / PAGE), Some(Some(_))) {
            self.add_page(index / PAGE);
        }
        match self.pages.as_mut_slice().get_mut(index / PAGE) {
            Some(Some(page)) => &mut page[index % PAGE],
            _ => unreachable!(),
        }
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
}
