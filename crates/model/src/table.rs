//! Objects by id, in storage that clones cheaply.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::Id;

const CHUNK: usize = 16;

/// A clone shares its chunks with the original until one of them is written to.
/// That is what makes a dry run or a what-if cost only what it changes.
#[derive(Clone, Debug)]
pub struct Table<I, T> {
    chunks: Vec<Option<Arc<[Option<T>; CHUNK]>>>,
    /// One past the highest index ever used. Ids are not given twice.
    end: usize,
    len: usize,
    id: PhantomData<I>,
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Table { chunks: Vec::new(), end: 0, len: 0, id: PhantomData }
    }
}

impl<I: Id, T: Clone> Table<I, T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn next_id(&self) -> I {
        I::from_index(self.end)
    }

    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        self.chunks.get(id.index() / CHUNK)?.as_ref()?[id.index() % CHUNK].as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, id: I) -> Option<&mut T> {
        Arc::make_mut(self.chunks.get_mut(id.index() / CHUNK)?.as_mut()?)[id.index() % CHUNK].as_mut()
    }

    pub fn insert(&mut self, id: I, value: T) {
        self.end = self.end.max(id.index() + 1);
        self.chunks.resize(self.end.div_ceil(CHUNK), None);
        let chunk = self.chunks[id.index() / CHUNK].get_or_insert_with(|| Arc::new([const { None }; CHUNK]));
        let replaced = Arc::make_mut(chunk)[id.index() % CHUNK].replace(value);
        self.len += usize::from(replaced.is_none());
    }

    pub fn remove(&mut self, id: I) -> Option<T> {
        let slot = self.chunks.get_mut(id.index() / CHUNK)?;
        let chunk = Arc::make_mut(slot.as_mut()?);
        let removed = chunk[id.index() % CHUNK].take()?;
        if chunk.iter().all(Option::is_none) {
            *slot = None;
        }
        self.len -= 1;
        Some(removed)
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.chunks.iter().flatten().flat_map(|chunk| chunk.iter().flatten())
    }
}

impl<I: Id, T: Clone> Index<I> for Table<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        self.get(id).expect("an id that is indexed by is in its table")
    }
}

impl<I: Id, T: Clone> IndexMut<I> for Table<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        self.get_mut(id).expect("an id that is indexed by is in its table")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::AllocId;

    #[test]
    fn a_clone_keeps_its_values_and_ids_are_not_reused() {
        let mut table = Table::<AllocId, usize>::default();
        for n in 0..40 {
            table.insert(table.next_id(), n);
        }
        let before = table.clone();
        table[AllocId::from_index(3)] = 99;
        for n in 16..40 {
            assert_eq!(table.remove(AllocId::from_index(n)), Some(n));
        }
        assert!(before.iter().copied().eq(0..40));
        assert_eq!((table.len(), table.next_id().index(), table[AllocId::from_index(3)]), (16, 40, 99));
    }
}
