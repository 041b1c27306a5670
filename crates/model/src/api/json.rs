//! Builds JSON views that are written straight to the serializer, with no tree in between.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::SimTime;

/// `object! { "Key": value, ..more }` is a JSON object. `more` is another such object, whose entries follow.
macro_rules! object {
    () => { $crate::api::json::End };
    (..$more:expr $(,)?) => { $more };
    ($key:literal : $value:expr $(, $($rest:tt)*)?) => {
        $crate::api::json::Entry($key, $value, object!($($($rest)*)?))
    };
}

pub(crate) use object;

/// The entries of a JSON object.
pub trait Entries: Serialize {
    fn count(&self) -> usize;

    fn write<M: SerializeStruct>(&self, map: &mut M) -> Result<(), M::Error>;
}

pub(crate) struct Entry<V, Rest>(pub &'static str, pub V, pub Rest);

#[derive(serde::Serialize)]
pub(crate) struct End;

impl Entries for End {
    fn count(&self) -> usize {
        0
    }

    fn write<M: SerializeStruct>(&self, _: &mut M) -> Result<(), M::Error> {
        Ok(())
    }
}

impl<E: Entries> Entries for Option<E> {
    fn count(&self) -> usize {
        self.as_ref().map_or(0, E::count)
    }

    fn write<M: SerializeStruct>(&self, map: &mut M) -> Result<(), M::Error> {
        self.as_ref().map_or(Ok(()), |entries| entries.write(map))
    }
}

impl<V: Serialize, Rest: Entries> Entries for Entry<V, Rest> {
    fn count(&self) -> usize {
        1 + self.2.count()
    }

    fn write<M: SerializeStruct>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_field(self.0, &self.1)?;
        self.2.write(map)
    }
}

impl<V: Serialize, Rest: Entries> Serialize for Entry<V, Rest> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_struct("object", self.count())?;
        self.write(&mut map)?;
        map.end()
    }
}

/// An iterator as a JSON list.
pub(crate) struct List<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// An iterator of pairs as a JSON object.
pub(crate) struct Map<I>(pub I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Map<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// Inside objects, Nomad writes an empty list as `null`.
pub(crate) fn list<I: Iterator + Clone>(items: I) -> Option<List<I>> {
    items.clone().next().map(|_| List(items))
}

pub(crate) fn map<I: Iterator + Clone>(entries: I) -> Option<Map<I>> {
    entries.clone().next().map(|_| Map(entries))
}

/// A reference that is `""` when there is none.
pub(crate) struct OrEmpty<T>(pub Option<T>);

impl<T: Serialize> Serialize for OrEmpty<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(value) => value.serialize(serializer),
            None => serializer.serialize_str(""),
        }
    }
}

pub(crate) const NULL: Option<bool> = None;

/// A time in RFC 3339, with Go's zero time for "never".
pub(crate) fn timestamp(time: Option<SimTime>) -> String {
    time.map_or_else(|| "0001-01-01T00:00:00Z".to_owned(), SimTime::to_rfc3339_millis)
}
